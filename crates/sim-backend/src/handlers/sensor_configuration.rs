//! Sensor configuration files. The server only unpacks a file, and the client then opens the
//! sensors that it lists.

use std::fmt::Display;
use std::io::ErrorKind;

use glam::{DMat3, DVec3};
use sim_core::Pose;
use tcom_protocol::messages::{
    Data, MapSensorFileArgs, SensorConfigurationMessage, VehicleSensorFileArgs,
};
use tcom_protocol::{Failure, Table, Value};

use super::compat::sensor_file_keys::add_keys_for_all_clients;
use super::{Context, Handled};
use crate::geometry::xyz_map;
use crate::sensors::config_file;

pub(super) fn handle(context: &mut Context, message: SensorConfigurationMessage) -> Handled {
    use SensorConfigurationMessage::*;
    match message {
        UnpackVehicleSensorConfiguration(message) => context.serve(message, unpack_vehicle_file),
        UnpackMapSensorConfiguration(message) => context.serve(message, unpack_map_file),
    }
}

fn unpack_vehicle_file(
    context: &mut Context,
    args: VehicleSensorFileArgs,
) -> Result<Data<Vec<Table>>, Failure> {
    let (_, vehicle) = context
        .named_vehicle(args.vid)
        .map_err(|_| Failure::error(format!("Vehicle {} not found.", args.vid)))?;
    unpack(context, args.filepath, Some(vehicle.pose())).map(Data)
}

fn unpack_map_file(
    context: &mut Context,
    args: MapSensorFileArgs,
) -> Result<Data<Vec<Table>>, Failure> {
    unpack(context, args.filepath, None).map(Data)
}

/// Returns the sensors in a file: those of a vehicle at `vehicle_pose`, or else those of a
/// map.
fn unpack(
    context: &Context,
    filepath: &str,
    vehicle_pose: Option<Pose>,
) -> Result<Vec<Table>, Failure> {
    let unreadable =
        |cause: &dyn Display| Failure::error(format!("File {filepath} cannot be read: {cause}."));
    let folder = &context.installation.user_folder;
    let text = folder.read(filepath).map_err(|error| match error.kind() {
        ErrorKind::NotFound => Failure::error(format!("File {filepath} not found.")),
        _ => unreadable(&error),
    })?;
    let file = config_file::read(&text).map_err(|cause| unreadable(&cause))?;

    // A vehicle's file has its list under `sensors`, and a map's file is the list itself
    // (ge/extensions/tech/techCore.lua).
    let (list, owner) = match vehicle_pose {
        Some(_) => (&file["sensors"], "a vehicle"),
        None => (&file, "a map"),
    };
    let Some(sensors) = as_list_of_tables(list) else {
        return Err(unreadable(&format!(
            "it does not hold the sensors of {owner}"
        )));
    };

    let mut data = Vec::new();
    for sensor in sensors {
        let mut sensor = sensor.clone();
        add_keys_for_all_clients(&mut sensor);
        if let Some(pose) = vehicle_pose {
            rotate_with_vehicle(&mut sensor, pose);
        }
        data.push(sensor);
    }
    Ok(data)
}

/// Returns the items of a list of tables, or `None` for any other value. An empty table counts as
/// an empty list, since Lua does not tell the two apart.
fn as_list_of_tables(value: &Value) -> Option<Vec<&Table>> {
    if let Some(items) = value.as_list() {
        return items.iter().map(Value::as_table).collect();
    }
    value.as_table()?.is_empty().then(Vec::new)
}

/// Converts a sensor's vectors from the file's axes, which are the vehicle's forward, right and up,
/// to the world's axes.
fn rotate_with_vehicle(sensor: &mut Table, vehicle_pose: Pose) {
    let forward_right_up =
        DMat3::from_quat(vehicle_pose.rotation) * DMat3::from_cols(-DVec3::Y, -DVec3::X, DVec3::Z);
    // The game projects the directions onto these axes, where it should combine the axes as it does
    // for the position (ge/extensions/tech/techCore.lua). On a level car the result is the same.
    let projection = forward_right_up.transpose();

    for (key, matrix) in [
        ("pos", forward_right_up),
        ("dir", projection),
        ("up", projection),
    ] {
        let components = ["x", "y", "z"].map(|axis| sensor[key][axis].as_number());
        if let [Some(x), Some(y), Some(z)] = components {
            sensor.set(key, xyz_map(matrix * DVec3::new(x, y, z)));
        }
    }
}
