//! The classical sensors, which a `SensorRequest` reads without opening them. Among them is the IMU
//! of clients up to 1.28, which is added to its vehicle first.

use backend_api::Origin;
use sim_core::sensors::NodeBeamMesh;
use tcom_protocol::messages::ClassicalSensorsMessage;
use tcom_protocol::requests::{AddImu, SensorName, SensorQuery, SensorRequest};
use tcom_protocol::{Failure, Request, Table, table};

use super::sensors::legacy_camera::{LegacyCameraReading, MAX_PIXELS};
use super::sensors::opening::{check_sensor_limit, checked_position};
use super::{Context, Handled, Handler, HandlerResult};
use crate::readings;

/// The maximum number of sensors in one poll. A reading is far larger than the request for it.
const MAX_SENSORS_PER_POLL: usize = 256;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("SensorRequest", poll),
    ("AddIMUPosition", add_imu),
    ("AddIMUNode", add_imu),
    ("RemoveIMU", remove_imu),
];

fn poll(context: &mut Context) -> HandlerResult {
    let SensorRequest { sensors } = context.parse()?;
    if sensors.len() > MAX_SENSORS_PER_POLL {
        let rule = format!("must hold at most {MAX_SENSORS_PER_POLL} sensors");
        return Err(context.bad_field("sensors", &rule));
    }

    let is_engine_port = context.call.origin == Origin::Ge;
    let mut data = Table::with_capacity(sensors.len());
    let mut cameras = Vec::new();
    for (name, sensor) in sensors {
        if is_engine_port && sensor.kind == "Camera" {
            cameras.push((name.to_owned(), take_camera_reading(context, name)?));
            continue;
        }
        let reading = if is_engine_port {
            read_engine_sensor(context, &sensor)?
        } else {
            read_vehicle_sensor(context, &sensor)?
        };
        if let Some(reading) = reading {
            data.push(name.to_owned(), reading);
            continue;
        }

        // The game also leaves an unknown sensor out (vehicle/extensions/tech/techCore.lua).
        let port = if is_engine_port {
            "the game-engine port"
        } else {
            "a vehicle's port"
        };
        let message = format!("sensor type '{}' gives no reading on {port}", sensor.kind);
        context.raise_sensor_notice(message)?;
    }
    if cameras.is_empty() {
        return Ok(table! { "data" => data });
    }

    let total_pixels: usize = cameras.iter().map(|(_, camera)| camera.pixel_count()).sum();
    if total_pixels > MAX_PIXELS {
        let rule = format!("must have at most {MAX_PIXELS} pixels in all");
        return Err(context.bad_field("sensors", &rule));
    }
    context.defer_rendering(move || {
        for (name, camera) in cameras {
            data.push(name, camera.render());
        }
        Ok(table! { "data" => data })
    })
}

/// Takes a reading with the camera that the request describes under `name`.
fn take_camera_reading(context: &Context, name: &str) -> Result<LegacyCameraReading, Failure> {
    let description = &context.call.request["sensors"][name];
    let mut fields = description.as_table().cloned().unwrap_or_default();
    // The description is parsed as a request of its own, and errors name that request's type.
    fields.set("type", "SensorRequest");
    LegacyCameraReading::take(context, Request::new(fields).parse()?)
}

/// Reads a sensor on the game-engine port. Returns `None` for an unknown type.
fn read_engine_sensor(context: &Context, sensor: &SensorQuery) -> Result<Option<Table>, Failure> {
    if sensor.kind != "Timer" {
        return Ok(None);
    }
    let Some(loaded) = context.game.scenario() else {
        return Err(Failure::error("The Timer sensor needs a scenario."));
    };
    let elapsed_s = match loaded.started_at_s {
        Some(started_at_s) => context.game.world.time_s() - started_at_s,
        None => 0.0,
    };
    Ok(Some(table! { "time" => elapsed_s }))
}

/// Reads a sensor of the port's vehicle. Returns `None` for an unknown type.
fn read_vehicle_sensor(
    context: &mut Context,
    sensor: &SensorQuery,
) -> Result<Option<Table>, Failure> {
    let time_s = context.game.world.time_s();
    let vehicle = context.port_vehicle()?;
    let reading = match sensor.kind {
        "State" => readings::state(vehicle, time_s),
        "GForces" => readings::g_forces(vehicle),
        "Damage" => readings::damage(vehicle),
        "Electrics" => {
            let mut values = readings::electrics(vehicle);
            values.extend(context.port_session()?.custom_electrics.clone());
            table! { "type" => "Electrics", "values" => values }
        }
        "IMU" => read_imu(context, sensor.name.unwrap_or_default())?,
        _ => return Ok(None),
    };
    Ok(Some(reading))
}

/// Adds an IMU at a position or at a node. Clients add their IMUs again at every connect, so a
/// known name is not a mistake.
fn add_imu(context: &mut Context) -> HandlerResult {
    let AddImu { name, pos, node } = context.parse()?;
    let id = context.port_vehicle_id()?;
    let mesh = NodeBeamMesh::of(&context.port_vehicle()?.spec);
    let position = match (pos, node) {
        (Some(pos), _) => checked_position(context, "pos", pos)? + mesh.reference_point(),
        (None, Some(node)) => match mesh.node_position(node) {
            Some(position) => position,
            None => {
                context.raise_sensor_notice(format!(
                    "there is no node {node}, so IMU '{name}' sits at the reference point"
                ))?;
                mesh.reference_point()
            }
        },
        (None, None) => return Err(context.bad_field("pos", "or 'node' must be given")),
    };

    let key = (id, name.to_owned());
    if !context.game.sensors.legacy_imus.contains_key(&key) {
        check_sensor_limit(context)?;
    }
    context.game.sensors.legacy_imus.insert(key, position);
    Ok(table! {})
}

fn remove_imu(context: &mut Context) -> HandlerResult {
    let SensorName { name } = context.parse()?;
    let key = (context.port_vehicle_id()?, name.to_owned());
    if context.game.sensors.legacy_imus.remove(&key).is_none() {
        // The error text is the game's own (vehicle/extensions/tech/techCore.lua).
        return Err(Failure::value_error(format!("Unknown IMU: {name}")));
    }
    Ok(table! {})
}

/// Reads an IMU of the port's vehicle, along the vehicle's axes.
fn read_imu(context: &mut Context, name: &str) -> Result<Table, Failure> {
    let key = (context.port_vehicle_id()?, name.to_owned());
    let motion = context.port_vehicle()?.motion();
    let Some(&local_position) = context.game.sensors.legacy_imus.get(&key) else {
        return Err(Failure::error(format!("Unknown IMU: {name}")));
    };

    let to_vehicle_axes = motion.pose.rotation.conjugate();
    let position = motion.pose.to_world(local_position);
    let angular_velocity = to_vehicle_axes * motion.angular_velocity_rad_per_s;
    let acceleration = to_vehicle_axes * motion.acceleration_at(position);
    // As in the game, `a` is the angular velocity and `g` is the acceleration.
    Ok(table! {
        "name" => name.to_owned(),
        "aX" => angular_velocity.x,
        "aY" => angular_velocity.y,
        "aZ" => angular_velocity.z,
        "gX" => acceleration.x,
        "gY" => acceleration.y,
        "gZ" => acceleration.z,
    })
}

pub(super) fn handle(context: &mut Context, _: ClassicalSensorsMessage) -> Handled {
    super::serve_by_name(context, ALL)
}
