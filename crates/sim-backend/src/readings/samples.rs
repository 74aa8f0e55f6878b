//! The samples of physics sensors, under the game's keys.

use std::cell::LazyCell;

use glam::{DVec2, DVec3};
use sim_core::VehicleSpec;
use sim_core::sensors::{
    IdealRadarTarget, ImuReading, LaneReading, MeshNode, NodeBeamMesh, Powertrain,
    PowertrainDevice, Reading, Sample,
};
use tcom_protocol::{Table, Value, table};

use crate::geometry::{named_vector, vector};
use crate::sensors::PhysicsSensor;

/// Returns a map of the items under the keys 0, 1 and so on. The game fills its lists of samples,
/// beams and triangles from index 0, so they arrive as maps (ge/extensions/tech/sensors.lua).
pub fn keyed_from_zero(items: impl IntoIterator<Item = impl Into<Value>>) -> Table {
    (0_u32..).zip(items).collect()
}

/// Describes each of a sensor's samples. `spec` is that of the vehicle which carries the sensor.
pub fn samples(sensor: &PhysicsSensor, spec: &VehicleSpec, samples: &[Sample]) -> Vec<Table> {
    // Only the IMU and the mesh sensor need the mesh.
    let mesh = LazyCell::new(|| NodeBeamMesh::of(spec));
    let describe = |sample: &Sample| {
        let mut fields = match &sample.reading {
            Reading::Imu(reading) => imu(reading, mesh.node_mass_kg()),
            Reading::Gps(fix) => table! {
                "x" => fix.position.x,
                "y" => fix.position.y,
                "lon" => fix.degrees.x,
                "lat" => fix.degrees.y,
            },
            Reading::Powertrain(reading) => powertrain(reading),
            Reading::IdealRadar(targets) => ideal_radar(targets),
            Reading::Lane(reading) => lane(reading),
            Reading::Motion(motion) => nodes_and_beams(&mesh, &mesh.nodes(motion), sensor),
        };
        fields.push("time", sample.time_s);
        fields
    };
    samples.iter().map(describe).collect()
}

/// Describes an IMU's sample, with the keys of vehicle/controller/tech/advancedIMU.lua.
fn imu(reading: &ImuReading, node_mass_kg: f64) -> Table {
    table! {
        // The mass is that of the three nodes of the triangle on which the sensor sits.
        "mass" => 3.0 * node_mass_kg,
        "pos" => vector(reading.position),
        "dirX" => vector(reading.axes.x_axis),
        "dirY" => vector(reading.axes.y_axis),
        "dirZ" => vector(reading.axes.z_axis),
        "accRaw" => vector(reading.acceleration_mps2[0]),
        "accSmooth" => vector(reading.acceleration_mps2[1]),
        "angVel" => vector(reading.angular_velocity_rad_per_s[0]),
        "angVelSmooth" => vector(reading.angular_velocity_rad_per_s[1]),
        "angAccel" => vector(reading.angular_acceleration_rad_per_s2),
    }
}

/// Describes all devices of a powertrain, by name.
pub fn powertrain(powertrain: &Powertrain) -> Table {
    let devices = powertrain.devices();
    devices
        .iter()
        .map(|each| (each.name, powertrain_device(each)))
        .collect()
}

/// Describes one device of a powertrain, with the keys of
/// vehicle/controller/tech/powertrainSensor.lua.
pub fn powertrain_device(device: &PowertrainDevice) -> Table {
    let mut fields = table! {
        "inputAV" => device.input_rad_per_s,
        "gearRatio" => device.ratio,
        "isBroken" => false,
        // A device with two outputs is a differential, and the mock's differentials are open.
        "mode" => (device.output_count > 1).then_some("open"),
        "parentName" => device.parent.map(|(name, _)| name),
        "parentOutputIndex" => device.parent.map(|(_, output)| output),
    };
    if device.output_count >= 1 {
        fields.push("outputTorque1", device.output_nm);
        fields.push("outputAV1", device.output_rad_per_s);
    }
    if device.output_count >= 2 {
        fields.push("outputTorque2", device.output_nm);
        fields.push("outputAV2", device.output_rad_per_s);
    }
    fields
}

/// Describes the vehicles that an ideal radar has found. The game always sends four, and fills the
/// unused ones with zeros (vehicle/controller/tech/idealRADARSensor.lua).
fn ideal_radar(targets: &[IdealRadarTarget]) -> Table {
    const SLOT_COUNT: usize = 4;
    let mut fields = Table::with_capacity(SLOT_COUNT);
    for index in 0..SLOT_COUNT {
        let target = targets.get(index).copied().unwrap_or_default();
        fields.push(
            format!("closestVehicles{}", index + 1),
            radar_target(target),
        );
    }
    fields
}

fn radar_target(target: IdealRadarTarget) -> Table {
    table! {
        "vehicleID" => target.id,
        "width" => target.size_m.x,
        "length" => target.size_m.y,
        "positionB" => named_vector(target.position),
        "velBB" => named_vector(target.velocity_mps),
        "acc" => named_vector(target.acceleration_mps2),
        "distToPlayerVehicleSq" => target.distance_squared_m2,
        "relDistX" => target.gap_m.x,
        "relDistY" => target.gap_m.y,
        "relVelX" => target.relative_velocity_mps.x,
        "relVelY" => target.relative_velocity_mps.y,
        "relAccX" => target.relative_acceleration_mps2.x,
        "relAccY" => target.relative_acceleration_mps2.y,
    }
}

/// Describes a sample of the roads sensor, in the flat layout of
/// vehicle/controller/tech/roadsSensor.lua. In its keys, `CL` is the centre line, and `RE` is a
/// road edge.
fn lane(lane: &LaneReading) -> Table {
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
    for (index, node) in lane.nodes.iter().enumerate() {
        push_coordinates(&mut fields, &format!("P{index}onCL"), *node);
    }

    // The left edge, the centre line and the right edge each have a start point, and the
    // coefficients A to D of a cubic in u and v. The constant coefficient A is always zero.
    let line_names = [("L", "LeftRE"), ("CL", "CL"), ("R", "RightRE")];
    for (cubic, (short_name, long_name)) in lane.lines.iter().zip(line_names) {
        push_coordinates(&mut fields, &format!("Start{short_name}"), cubic.start);
        let coefficients = std::iter::once(DVec2::ZERO).chain(cubic.coefficients);
        for (letter, coefficient) in "ABCD".chars().zip(coefficients) {
            fields.push(format!("u{letter}of{long_name}"), coefficient.x);
            fields.push(format!("v{letter}of{long_name}"), coefficient.y);
        }
    }
    fields
}

/// Adds a point's coordinates as three fields, named `x`, `y` and `z` followed by `suffix`.
fn push_coordinates(fields: &mut Table, suffix: &str, point: DVec3) {
    fields.push(format!("x{suffix}"), point.x);
    fields.push(format!("y{suffix}"), point.y);
    fields.push(format!("z{suffix}"), point.z);
}

/// Describes a sample of the mesh sensor, in the layout that the sensor's client expects.
fn nodes_and_beams(mesh: &NodeBeamMesh, nodes: &[MeshNode], sensor: &PhysicsSensor) -> Table {
    let is_compact = sensor.dialect.compact_mesh;
    let describe_vector = |value: DVec3| -> Value {
        if sensor.has_list_vectors {
            vector(value)
        } else {
            named_vector(value).into()
        }
    };
    let describe_node = |node: &MeshNode| -> Value {
        let position = describe_vector(node.offset_m);
        let force = describe_vector(node.force_n);
        let velocity = describe_vector(node.velocity_mps);
        if is_compact {
            return vec![
                position,
                force,
                velocity,
                node.mass_kg.into(),
                node.part.into(),
            ]
            .into();
        }
        let fields = table! {
            "pos" => position,
            "force" => force,
            "vel" => velocity,
            "mass" => node.mass_kg,
            "partOrigin" => node.part,
        };
        fields.into()
    };
    // The body is rigid, so all that a beam is known to carry is the difference between the forces
    // on its two nodes.
    let describe_beam = |[from, to]: [u32; 2]| -> Value {
        let stress = nodes[from as usize]
            .force_n
            .distance(nodes[to as usize].force_n);
        if is_compact {
            stress.into()
        } else {
            table! { "stress" => stress }.into()
        }
    };
    table! {
        "nodes" => keyed_from_zero(nodes.iter().map(describe_node)),
        "beams" => keyed_from_zero(mesh.beams().into_iter().map(describe_beam)),
    }
}
