//! Sensor set-ups.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query};

messages! {
    pub enum SensorConfigurationMessage: "Sensor set-ups";

    UnpackVehicleSensorConfiguration(NoArgs) -> Table = query(Port::Ge)
        .since(22)
        .keys(&["filepath", "name", "vid"])
        .reply("UnpackVehicleSensorConfiguration");

    UnpackMapSensorConfiguration(NoArgs) -> Table = query(Port::Ge)
        .since(22)
        .keys(&["filepath", "name"])
        .reply("UnpackMapSensorConfiguration");
}
