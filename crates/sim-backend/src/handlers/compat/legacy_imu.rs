//! The IMU of clients up to 1.28. A client adds that IMU to a vehicle, and then reads it with a
//! `SensorRequest`.

use sim_core::sensors::NodeBeamMesh;
use tcom_protocol::Failure;
use tcom_protocol::messages::{Ack, AddLegacyImuArgs, LegacyImuReading, RemoveLegacyImuArgs};

use crate::handlers::Context;
use crate::handlers::sensors::checks::checked_position;
use crate::handlers::sensors::opening::check_sensor_limit;

/// Adds an IMU at a position or at a node. Clients add their IMUs again at every connect, so a
/// known name is not a mistake.
pub fn add_imu(context: &mut Context, args: AddLegacyImuArgs) -> Result<Ack, Failure> {
    let AddLegacyImuArgs { name, pos, node } = args;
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
    Ok(Ack)
}

pub fn remove_imu(context: &mut Context, args: RemoveLegacyImuArgs) -> Result<Ack, Failure> {
    let name = args.name;
    let key = (context.port_vehicle_id()?, name.to_owned());
    if context.game.sensors.legacy_imus.remove(&key).is_none() {
        // The error text is the game's own (vehicle/extensions/tech/techCore.lua).
        return Err(Failure::value_error(format!("Unknown IMU: {name}")));
    }
    Ok(Ack)
}

/// Reads an IMU of the port's vehicle, along the vehicle's axes.
pub fn read_imu(context: &mut Context, name: &str) -> Result<LegacyImuReading, Failure> {
    let key = (context.port_vehicle_id()?, name.to_owned());
    let motion = context.port_vehicle()?.motion();
    let Some(&local_position) = context.game.sensors.legacy_imus.get(&key) else {
        return Err(Failure::error(format!("Unknown IMU: {name}")));
    };

    let to_vehicle_axes = motion.pose.rotation.conjugate();
    let position = motion.pose.to_world(local_position);
    let angular_velocity = to_vehicle_axes * motion.angular_velocity_rad_per_s;
    let acceleration = to_vehicle_axes * motion.acceleration_at(position);
    Ok(LegacyImuReading {
        name: name.to_owned(),
        angular_velocity_x: angular_velocity.x,
        angular_velocity_y: angular_velocity.y,
        angular_velocity_z: angular_velocity.z,
        acceleration_x: acceleration.x,
        acceleration_y: acceleration.y,
        acceleration_z: acceleration.z,
    })
}
