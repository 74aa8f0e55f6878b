//! The mesh sensor: its model, its handlers, and the layout of its samples.

use sim_core::sensors::{MeshNode, NodeBeamMesh, Sample, SampleInput, Sampler, SensorModel};
use sim_core::vehicle::Motion;
use sim_core::{VehicleSpec, World};
use tcom_protocol::Failure;
use tcom_protocol::messages::{
    Ack, AdHocReadingArgs, Data, Map, MeshLayout, MeshMessage, MeshNodeReading, MeshSample,
    NamedSensorArgs, OpenPhysicsArgs, OrEmpty, OrFalse, VehicleArgs, keyed_from_zero,
};

use super::physics::{self, PhysicsKind};
use super::{ad_hoc, close, opening};
use crate::handlers::compat::sensors::{self as compat, SensorDialect};
use crate::handlers::{Context, Handled};

pub(super) fn handle(context: &mut Context, message: MeshMessage) -> Handled {
    use MeshMessage::*;
    match message {
        OpenMesh(message) => context.serve(message, open),
        CloseMesh(message) => context.serve(message, close),
        PollMeshGE(message) => context.serve(message, poll_on_engine_port),
        PollMeshVE(message) => context.serve(message, physics::poll_newest::<MeshSensor>),
        SendAdHocRequestMesh(message) => context.serve(message, ad_hoc::take_reading),
        IsAdHocPollRequestReadyMesh(message) => context.serve(message, ad_hoc::is_ready),
        CollectAdHocPollRequestMesh(message) => context.serve(message, collect_ad_hoc),
        GetBeamData(message) => context.serve(message, get_beams),
        GetClosestMeshPointToGivenPoint(message) => {
            context.serve(message, compat::get_closest_point)
        }
        GetClosestTriangle(message) => context.serve(message, compat::get_closest_triangle),
        GetFullTriangleData(message) => context.serve(message, compat::get_triangles),
        GetMeshId(message) => context.serve(message, physics::get_id),
        GetWheelTriangleData(message) => context.serve(message, compat::get_wheel_triangles),
        SetMeshRequestedUpdateTime(message) => context.serve(message, physics::set_update_time),
    }
}

fn open(context: &mut Context, args: OpenPhysicsArgs) -> Result<Ack, Failure> {
    let layout = SensorDialect::of(&context.call).mesh_layout;
    opening::open_physics(context, args.sensor, |_| MeshSensor { layout })
}

fn poll_on_engine_port(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<Data<Map<OrEmpty<MeshSample>>>, Failure> {
    let sample = physics::find(context, args.name)?
        .map(|(sensor, world)| physics::describe_newest(sensor.sampler_of::<MeshSensor>(), world));
    Ok(Data(keyed_from_zero(sample)))
}

/// Replies that there is no reading. The game sends the request for one to an extension that does
/// not exist (ge/extensions/tech/sensors.lua).
fn collect_ad_hoc(
    context: &mut Context,
    args: AdHocReadingArgs,
) -> Result<Data<OrFalse<Option<MeshSample>>>, Failure> {
    ad_hoc::collect(context, args)?;
    let reason = "sensor never completes an ad-hoc reading; poll it instead";
    physics::explain_silence(context, Some(reason))?;
    Ok(Data(OrFalse(None)))
}

fn get_beams(context: &mut Context, args: VehicleArgs) -> Result<Data<Map<[u32; 4]>>, Failure> {
    let (_, vehicle) = context.named_vehicle(args.vid)?;
    // The game sends four numbers for a beam (ge/extensions/tech/sensors.lua). The mock fills in
    // only the first two, which are its nodes.
    let beams = NodeBeamMesh::of(&vehicle.spec).beams();
    let beams = beams.into_iter().map(|[from, to]| [from, to, 0, 0]);
    Ok(Data(keyed_from_zero(beams)))
}

/// A mesh sensor. The body is rigid, so a sample is only its motion, from which the nodes follow.
#[derive(Clone)]
struct MeshSensor {
    layout: MeshLayout,
}

impl SensorModel for MeshSensor {
    type Reading = Box<Motion>;

    /// A mesh sensor reports only its newest sample.
    const MAX_SAMPLES: usize = 1;

    fn measure(&mut self, input: &SampleInput) -> Option<Self::Reading> {
        Some(Box::new(*input.motion))
    }
}

impl PhysicsKind for MeshSensor {
    type Described = MeshSample;

    fn describe(&self, samples: &[Sample<Self::Reading>], spec: &VehicleSpec) -> Vec<MeshSample> {
        let mesh = NodeBeamMesh::of(spec);
        let describe = |sample: &Sample<Self::Reading>| {
            let nodes = mesh.nodes(&sample.reading);
            // All that a beam of a rigid body is known to carry is the difference between the
            // forces on its two nodes.
            let stress_n = |[from, to]: [u32; 2]| {
                nodes[from as usize]
                    .force_n
                    .distance(nodes[to as usize].force_n)
            };
            MeshSample {
                nodes: nodes.iter().map(describe_node).collect(),
                beam_stresses_n: mesh.beams().into_iter().map(stress_n).collect(),
                time_s: sample.time_s,
                layout: self.layout,
            }
        };
        samples.iter().map(describe).collect()
    }

    /// Samples the mesh on the spot, since old clients fail on an empty reading.
    fn newest_sample(sampler: &Sampler<Self>, world: &World) -> Option<Sample<Self::Reading>> {
        sampler.sample_now(world)
    }
}

fn describe_node(node: &MeshNode) -> MeshNodeReading {
    MeshNodeReading {
        position: node.offset_m.into(),
        force_n: node.force_n.into(),
        velocity_mps: node.velocity_mps.into(),
        mass_kg: node.mass_kg,
        part: node.part,
    }
}
