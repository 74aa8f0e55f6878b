//! The files in which the game's editors save a set of sensors.

use serde::Deserialize;

use super::declaration::{Port, query};
use super::{Data, NameOrId};
use crate::Table;

messages! {
    /// A message that reads a sensor configuration file. The reply holds each sensor's settings,
    /// with whatever keys the file gives them.
    pub enum SensorConfigurationMessage: "Sensor set-ups";

    /// Lists the sensors in a vehicle's file, with their vectors along the world's axes.
    UnpackVehicleSensorConfiguration(VehicleSensorFileArgs<'a>) -> Data<Vec<Table>> =
        query(Port::Ge)
            .since(22)
            .keys(&["filepath", "name", "vid"])
            .reply("UnpackVehicleSensorConfiguration");

    /// Lists the sensors in a map's file.
    UnpackMapSensorConfiguration(MapSensorFileArgs<'a>) -> Data<Vec<Table>> = query(Port::Ge)
        .since(22)
        .keys(&["filepath", "name"])
        .reply("UnpackMapSensorConfiguration");
}

/// The arguments of [`UnpackVehicleSensorConfiguration`].
#[derive(Debug, Deserialize)]
pub struct VehicleSensorFileArgs<'a> {
    /// The vehicle that is to carry the sensors.
    #[serde(borrow)]
    pub vid: NameOrId<'a>,
    /// The file's path in the user folder.
    pub filepath: &'a str,
}

/// The arguments of [`UnpackMapSensorConfiguration`].
#[derive(Debug, Deserialize)]
pub struct MapSensorFileArgs<'a> {
    /// The file's path in the user folder.
    pub filepath: &'a str,
}
