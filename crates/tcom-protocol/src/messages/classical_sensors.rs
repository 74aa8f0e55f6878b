//! Classical sensors.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter};

messages! {
    pub enum ClassicalSensorsMessage: "Classical sensors";

    SensorRequest(NoArgs) -> Table = query(Port::Both)
        .keys(&["sensors"])
        .reply("SensorData");

    AddIMUPosition(NoArgs) -> Table = setter(Port::Vehicle)
        .between(19, 22)
        .keys(&["name", "pos"])
        .flags(&["debug"])
        .reply("IMUPositionAdded");

    AddIMUNode(NoArgs) -> Table = setter(Port::Vehicle)
        .between(19, 22)
        .keys(&["name", "node"])
        .flags(&["debug"])
        .reply("IMUNodeAdded");

    RemoveIMU(NoArgs) -> Table = setter(Port::Vehicle)
        .between(19, 22)
        .keys(&["name"])
        .reply("IMURemoved");

    CloseShmem(NoArgs) -> Table = setter(Port::Ge)
        .between(19, 19)
        .keys(&["name"])
        .reply("ClosedShmem")
        .acknowledged("none can have opened");
}
