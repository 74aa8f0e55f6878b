//! AI routes.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, setter};

messages! {
    pub enum WaypointsMessage: "AI routes";

    SetAiWaypoint(NoArgs) -> Table = setter(Port::Vehicle)
        .keys(&["target"])
        .reply("AiWaypointSet");

    DriveUsingPath(NoArgs) -> Table = setter(Port::Vehicle)
        .since(24)
        .keys(&[
            "aggression", "noOfLaps", "routeSpeed", "routeSpeedMode", "wpSpeeds", "wpTargetList",
        ])
        .flags(&["avoidCars", "driveInLane"])
        .reply("DriveUsingPath");
}
