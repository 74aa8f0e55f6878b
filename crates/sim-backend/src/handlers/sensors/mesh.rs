//! The mesh sensor: its sampler, its handlers, and the layout of its samples.

use sim_core::sensors::{MeshNode, NodeBeamMesh, Sample};
use sim_core::vehicle::Motion;
use sim_core::{VehicleId, World};
use tcom_protocol::Failure;
use tcom_protocol::messages::{
    Ack, AdHocReadingArgs, Data, Map, MeshLayout, MeshMessage, MeshNodeReading, MeshSample,
    NamedSensorArgs, OpenPhysicsArgs, OrEmpty, OrFalse, SensorIdArgs, VehicleArgs, keyed_from_zero,
};

use super::{ad_hoc, close, opening, physics};
use crate::handlers::compat::sensors::{self as compat, SensorDialect};
use crate::handlers::{Context, Handled};
use crate::sensors::{AnySampler, AnySamples};

pub(super) fn handle(context: &mut Context, message: MeshMessage) -> Handled {
    use MeshMessage::*;
    match message {
        OpenMesh(message) => context.serve(message, open),
        CloseMesh(message) => context.serve(message, close),
        PollMeshGE(message) => context.serve(message, poll_on_engine_port),
        PollMeshVE(message) => context.serve(message, poll_on_vehicle_port),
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
    opening::open_with_sampler(context, args.sensor, |_, settings| MeshSampler {
        vehicle: settings.vehicle,
        layout,
        interval_s: settings.delivery_interval_s,
        timer_s: 0.0,
        newest: None,
    })
}

fn poll_on_vehicle_port(
    context: &mut Context,
    args: SensorIdArgs,
) -> Result<Data<OrEmpty<MeshSample>>, Failure> {
    let is_paused = context.game.is_paused;
    let Some((sensor, world)) = physics::find_on_port_vehicle(context, args.sensor_id)? else {
        return Ok(Data(OrEmpty(None)));
    };
    let sample = sensor.sampler_as::<MeshSampler>().read(world, is_paused);
    if sample.is_none() {
        let reason = "sensor is empty until a frame has run after its gfx_update_time";
        physics::explain_silence(context, Some(reason))?;
    }
    Ok(Data(OrEmpty(sample)))
}

fn poll_on_engine_port(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<Data<Map<OrEmpty<MeshSample>>>, Failure> {
    let is_paused = context.game.is_paused;
    let sample = physics::find(context, args.name)?
        .map(|(sensor, world)| OrEmpty(sensor.sampler_as::<MeshSampler>().read(world, is_paused)));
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

/// A mesh sensor, which keeps only its newest sample (vehicle/extensions/tech/mesh.lua).
#[derive(Clone)]
struct MeshSampler {
    vehicle: VehicleId,
    layout: MeshLayout,
    /// The time that must have passed before a frame takes a sample.
    interval_s: f64,
    /// The time that has passed since the last sample.
    timer_s: f64,
    /// The body is rigid, so a sample is only its motion, from which the nodes follow.
    newest: Option<Sample<Motion>>,
}

impl MeshSampler {
    fn is_due(&self) -> bool {
        const TIME_TOLERANCE_S: f64 = 1e-9;
        self.timer_s + TIME_TOLERANCE_S >= self.interval_s
    }

    fn sample_now(&self, world: &World) -> Option<Sample<Motion>> {
        Some(Sample {
            time_s: world.time_s(),
            reading: world.vehicle(self.vehicle)?.motion(),
        })
    }

    /// Returns the sample that a poll gets.
    fn read(&self, world: &World, is_paused: bool) -> Option<MeshSample> {
        // A running game has frames between any two requests, so a sample that is due has been
        // taken. The physics steps in which older releases sample are shorter than a frame.
        let is_current = !world.release.samples_mesh_in_frames
            || (self.newest.is_none() && self.is_due() && !is_paused);
        let sample = if is_current {
            self.sample_now(world)?
        } else {
            self.newest.clone()?
        };

        let mesh = NodeBeamMesh::of(&world.vehicle(self.vehicle)?.spec);
        let nodes = mesh.nodes(&sample.reading);
        // All that a beam of a rigid body is known to carry is the difference between the forces on
        // its two nodes.
        let stress_n = |[from, to]: [u32; 2]| {
            nodes[from as usize]
                .force_n
                .distance(nodes[to as usize].force_n)
        };
        Some(MeshSample {
            nodes: nodes.iter().map(describe_node).collect(),
            beam_stresses_n: mesh.beams().into_iter().map(stress_n).collect(),
            time_s: sample.time_s,
            layout: self.layout,
        })
    }
}

impl AnySampler for MeshSampler {
    fn vehicle(&self) -> VehicleId {
        self.vehicle
    }

    /// A frame either advances the timer or samples, so any interval above zero lasts one frame
    /// longer.
    fn sample_frame(&mut self, world: &World, _capacity: usize) {
        if self.is_due() {
            self.newest = self.sample_now(world);
            self.timer_s = 0.0;
        } else {
            self.timer_s += world.last_frame_s().unwrap_or_default();
        }
    }

    fn restart(&mut self, _world: &World) {
        self.newest = None;
        self.timer_s = 0.0;
    }

    fn publish_now(&mut self, _world: &World) -> AnySamples {
        AnySamples::none()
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
