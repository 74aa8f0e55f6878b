//! Sensor configuration files. The server only unpacks a file, and the client then opens the
//! sensors that it lists.

use std::fmt::Display;
use std::io::ErrorKind;

use glam::{DMat3, DVec3};
use sim_core::Pose;
use tcom_protocol::messages::SensorConfigurationMessage;
use tcom_protocol::requests::{Filepath, Vid};
use tcom_protocol::{Failure, Table, Value, table};

use super::{Context, Handled, Handler, HandlerResult};
use crate::geometry::named_vector;
use crate::sensors::config_file;

/// The old and the new name of each key that clients from 1.34 read under another name
/// (beamngpy/sensors/vehicle_sensor_configuration.py). Both are sent, whichever the file has.
const RENAMED_KEYS: [(&str, &str); 5] = [
    ("updateTime", "requestedUpdateTime"),
    ("isRenderColours", "renderColours"),
    ("isRenderAnnotations", "renderAnnotations"),
    ("isRenderInstance", "renderInstance"),
    ("isRenderDepth", "renderDepth"),
];

/// The defaults for an IMU's smoothing. Newer clients require the strength and older ones the
/// widths (beamngpy/sensors/vehicle_sensor_configuration.py, in 1.36 and in 1.33.1), but a file has
/// only the keys of its own time.
const IMU_SMOOTHING_DEFAULTS: [(&str, i32); 3] = [
    ("smootherStrength", 1),
    ("accelWindowWidth", 50),
    ("gyroWindowWidth", 50),
];

pub(super) const ALL: &[(&str, Handler)] = &[
    ("UnpackMapSensorConfiguration", |context| {
        unpack(context, None)
    }),
    ("UnpackVehicleSensorConfiguration", |context| {
        let Vid { vid } = context.parse()?;
        let (_, vehicle) = context
            .named_vehicle(vid)
            .map_err(|_| Failure::error(format!("Vehicle {vid} not found.")))?;
        unpack(context, Some(vehicle.pose()))
    }),
];

/// Replies with the sensors in a file: those of a vehicle at `vehicle_pose`, or else those of a
/// map.
fn unpack(context: &Context, vehicle_pose: Option<Pose>) -> HandlerResult {
    let Filepath { filepath } = context.parse()?;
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
    Ok(table! { "data" => data.into_iter().collect::<Value>() })
}

/// Returns the items of a list of tables, or `None` for any other value. An empty table counts as
/// an empty list, since Lua does not tell the two apart.
fn as_list_of_tables(value: &Value) -> Option<Vec<&Table>> {
    if let Some(items) = value.as_list() {
        return items.iter().map(Value::as_table).collect();
    }
    value.as_table()?.is_empty().then(Vec::new)
}

/// Adds the keys that some release of the client requires, and that the file may lack.
fn add_keys_for_all_clients(sensor: &mut Table) {
    for (old_key, new_key) in RENAMED_KEYS {
        if let Some(value) = sensor.get(new_key).or(sensor.get(old_key)).cloned() {
            sensor.set(old_key, value.clone());
            sensor.set(new_key, value);
        }
    }

    let sensor_type = sensor["type"].as_text().unwrap_or_default();
    if sensor_type.eq_ignore_ascii_case("imu") {
        for (key, default) in IMU_SMOOTHING_DEFAULTS {
            if sensor.get(key).is_none() {
                sensor.push(key, default);
            }
        }
    }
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
            sensor.set(key, named_vector(matrix * DVec3::new(x, y, z)));
        }
    }
}

pub(super) fn handle(context: &mut Context, _: SensorConfigurationMessage) -> Handled {
    super::serve_by_name(context, ALL)
}
