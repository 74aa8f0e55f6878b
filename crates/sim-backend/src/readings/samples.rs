//! The samples of physics sensors, under the game's keys.

use sim_core::VehicleSpec;
use sim_core::sensors::{Device, Inertia, Lane, Mesh, MeshNode, Reading, Sample, Track};
use tcom_protocol::{Table, Value, table};

use crate::geometry::{named_vector, vector};
use crate::sensors::Physical;

/// A map with the keys 0, 1 and so on.
pub fn from_zero(items: impl IntoIterator<Item = impl Into<Value>>) -> Table {
    (0_u32..).zip(items).collect()
}

/// Writes the samples of one sensor on a vehicle of that kind.
pub fn samples<'a>(
    sensor: &Physical,
    spec: &VehicleSpec,
    samples: impl IntoIterator<Item = &'a Sample>,
) -> Vec<Table> {
    let mesh = std::cell::LazyCell::new(|| Mesh::of(spec));
    let written = samples.into_iter().map(|Sample { time_s, reading }| {
        let mut fields = match reading {
            Reading::Imu(inertia) => imu(inertia, mesh.node_kg()),
            Reading::Gps(fix) => {
                table! { "x" => fix.place.x, "y" => fix.place.y, "lon" => fix.degrees.x, "lat" => fix.degrees.y }
            }
            Reading::Powertrain(powertrain) => powertrain.devices().iter().map(|one| (one.name, device(one))).collect(),
            Reading::IdealRadar(tracks) => {
                let slot = |index: usize| {
                    (format!("closestVehicles{}", index + 1), track(tracks.get(index).copied().unwrap_or_default()))
                };
                (0..4).map(slot).collect()
            }
            Reading::Lane(found) => lane(found),
            Reading::Motion(motion) => nodes_and_beams(&mesh, &mesh.nodes(motion), sensor),
        };
        fields.push("time", *time_s);
        fields
    });
    written.collect()
}

fn imu(inertia: &Inertia, node_kg: f64) -> Table {
    table! {
        "mass" => 3.0 * node_kg,
        "pos" => vector(inertia.position),
        "dirX" => vector(inertia.axes.x_axis),
        "dirY" => vector(inertia.axes.y_axis),
        "dirZ" => vector(inertia.axes.z_axis),
        "accRaw" => vector(inertia.acceleration_mps2[0]),
        "accSmooth" => vector(inertia.acceleration_mps2[1]),
        "angVel" => vector(inertia.spin_rad_per_s[0]),
        "angVelSmooth" => vector(inertia.spin_rad_per_s[1]),
        "angAccel" => vector(inertia.spin_change_rad_per_s2),
    }
}

pub fn device(device: &Device) -> Table {
    let mut fields = table! {
        "inputAV" => device.input_rad_per_s,
        "gearRatio" => device.ratio,
        "isBroken" => false,
        "mode" => (device.outputs > 1).then_some("open"),
        "parentName" => device.parent.map(|(name, _)| name),
        "parentOutputIndex" => device.parent.map(|(_, output)| output),
    };
    for (torque, speed) in [
        ("outputTorque1", "outputAV1"),
        ("outputTorque2", "outputAV2"),
    ]
    .into_iter()
    .take(device.outputs.into())
    {
        fields.extend([(torque, device.output_nm), (speed, device.output_rad_per_s)]);
    }
    fields
}

fn track(track: Track) -> Table {
    table! {
        "vehicleID" => track.id,
        "width" => track.size_m.x,
        "length" => track.size_m.y,
        "positionB" => named_vector(track.position),
        "velBB" => named_vector(track.velocity_mps),
        "acc" => named_vector(track.acceleration_mps2),
        "distToPlayerVehicleSq" => track.distance_m2,
        "relDistX" => track.gap_m.x,
        "relDistY" => track.gap_m.y,
        "relVelX" => track.relative_mps.x,
        "relVelY" => track.relative_mps.y,
        "relAccX" => track.relative_mps2.x,
        "relAccY" => track.relative_mps2.y,
    }
}

fn lane(lane: &Lane) -> Table {
    let mut fields = table! {
        "dist2CL" => lane.from_centre_m,
        "dist2Left" => lane.from_edges_m[0],
        "dist2Right" => lane.from_edges_m[1],
        "halfWidth" => lane.half_width_m,
        "roadRadius" => lane.radius_m,
        "headingAngle" => lane.heading_rad,
        "drivability" => lane.drivability,
        "speedLimit" => lane.speed_limit_mps,
        "flag1way" => Value::flag(lane.is_one_way),
        "numlane" => 1,
    };
    let axes = |point: glam::DVec3, name: String| {
        ["x", "y", "z"]
            .map(|axis| format!("{axis}{name}"))
            .into_iter()
            .zip(point.to_array())
    };
    fields.extend(
        lane.nodes
            .iter()
            .enumerate()
            .flat_map(|(index, node)| axes(*node, format!("P{index}onCL"))),
    );
    for (cubic, (short, long)) in
        lane.lines
            .iter()
            .zip([("L", "LeftRE"), ("CL", "CL"), ("R", "RightRE")])
    {
        fields.extend(axes(cubic.start, format!("Start{short}")));
        for (letter, term) in "ABCD"
            .chars()
            .zip([glam::DVec2::ZERO].into_iter().chain(cubic.terms))
        {
            fields.extend([
                (format!("u{letter}of{long}"), term.x),
                (format!("v{letter}of{long}"), term.y),
            ]);
        }
    }
    fields
}

fn nodes_and_beams(mesh: &Mesh, nodes: &[MeshNode], sensor: &Physical) -> Table {
    let is_compact = sensor.dialect.compact_mesh;
    let node = |node: &MeshNode| -> Value {
        let write = if sensor.is_oldest {
            vector
        } else {
            |vector| named_vector(vector).into()
        };
        let [pos, force, vel] = [node.offset_m, node.force_n, node.velocity_mps].map(write);
        match is_compact {
            true => vec![pos, force, vel, node.mass_kg.into(), node.part.into()].into(),
            false => table! { "pos" => pos, "force" => force, "vel" => vel, "mass" => node.mass_kg, "partOrigin" => node.part }.into(),
        }
    };
    // The body is rigid, so all that a beam is known to carry is the difference between what its
    // ends need.
    let beam = |ends: [u32; 2]| -> Value {
        let [from, to] = ends.map(|end| nodes[end as usize].force_n);
        if is_compact {
            from.distance(to).into()
        } else {
            table! { "stress" => from.distance(to) }.into()
        }
    };
    table! { "nodes" => from_zero(nodes.iter().map(node)), "beams" => from_zero(mesh.beams().into_iter().map(beam)) }
}
