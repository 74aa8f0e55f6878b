//! Sensor configuration files. They are only unpacked here; the client opens the sensors.

use std::io::ErrorKind;

use glam::{DMat3, DVec3};
use sim_core::Pose;
use tcom_protocol::requests::{Filepath, Vid};
use tcom_protocol::{Failure, Table, Value, table};

use super::{Context, Handler, Results};
use crate::geometry::named_vector;
use crate::sensors::config_file;

/// The keys that clients from 1.34 read under another name. Both are sent, whichever the file has.
const RENAMED: [[&str; 2]; 5] = [
    ["updateTime", "requestedUpdateTime"],
    ["isRenderColours", "renderColours"],
    ["isRenderAnnotations", "renderAnnotations"],
    ["isRenderInstance", "renderInstance"],
    ["isRenderDepth", "renderDepth"],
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

fn unpack(context: &Context, vehicle: Option<Pose>) -> Results {
    let (Filepath { filepath }, folder) = (context.parse()?, &context.installation.user_folder);
    let unreadable = |cause: &dyn std::fmt::Display| {
        Failure::error(format!("File {filepath} cannot be read: {cause}."))
    };
    let text = folder.read(filepath).map_err(|error| match error.kind() {
        ErrorKind::NotFound => Failure::error(format!("File {filepath} not found.")),
        _ => unreadable(&error),
    })?;
    let file = config_file::read(&text).map_err(|cause| unreadable(&cause))?;
    let (listed, owner) = if vehicle.is_some() {
        (&file["sensors"], "a vehicle")
    } else {
        (&file, "a map")
    };
    let listed = listed.as_list().or(listed
        .as_table()
        .filter(|table| table.is_empty())
        .map(|_| &[][..]));
    let sensors = listed.and_then(|listed| {
        listed
            .iter()
            .map(Value::as_table)
            .collect::<Option<Vec<_>>>()
    });
    let sensors =
        sensors.ok_or_else(|| unreadable(&format!("it does not hold the sensors of {owner}")))?;
    Ok(
        table! { "data" => sensors.into_iter().map(|sensor| describe(sensor.clone(), vehicle)).collect::<Value>() },
    )
}

fn describe(mut sensor: Table, vehicle: Option<Pose>) -> Table {
    for [old, new] in RENAMED {
        if let Some(value) = sensor.get(new).or(sensor.get(old)).cloned() {
            sensor.set(old, value.clone());
            sensor.set(new, value);
        }
    }
    // The files of one era lack the smoothing that the clients of the other insist on.
    if sensor["type"]
        .as_text()
        .is_some_and(|kind| kind.eq_ignore_ascii_case("imu"))
    {
        let defaults = [
            ("smootherStrength", 1),
            ("accelWindowWidth", 50),
            ("gyroWindowWidth", 50),
        ];
        sensor.extend(
            defaults
                .into_iter()
                .filter(|(key, _)| sensor.get(key).is_none())
                .collect::<Vec<_>>(),
        );
    }
    for (pose, key) in vehicle
        .iter()
        .flat_map(|pose| ["pos", "dir", "up"].map(|key| (pose, key)))
    {
        let ahead_right_up =
            DMat3::from_quat(pose.rotation) * DMat3::from_cols(-DVec3::Y, -DVec3::X, DVec3::Z);
        // The game projects directions where it should combine them. On a level car that comes to
        // the same.
        let turn = if key == "pos" {
            ahead_right_up
        } else {
            ahead_right_up.transpose()
        };
        if let [Some(x), Some(y), Some(z)] =
            ["x", "y", "z"].map(|axis| sensor[key][axis].as_number())
        {
            sensor.set(key, named_vector(turn * DVec3::new(x, y, z)));
        }
    }
    sensor
}
