//! Routes for the AI through named waypoints.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::declaration::{Port, setter};
use super::{Ack, AiAggression, AiSpeed, AiTargetArgs, Count};

messages! {
    /// A message that sends a vehicle's AI to waypoints.
    pub enum WaypointsMessage: "AI routes";

    /// Gives the AI one waypoint to drive to.
    SetAiWaypoint(AiTargetArgs<'a>) -> Ack = setter(Port::Vehicle)
        .keys(&["target"])
        .reply("AiWaypointSet");

    /// Makes the AI drive through a list of waypoints, and replaces its settings.
    DriveUsingPath(DriveUsingPathArgs<'a>) -> Ack = setter(Port::Vehicle)
        .since(24)
        .keys(&[
            "aggression", "noOfLaps", "routeSpeed", "routeSpeedMode", "wpSpeeds", "wpTargetList",
        ])
        .flags(&["avoidCars", "driveInLane"])
        .reply("DriveUsingPath");
}

/// The arguments of [`DriveUsingPath`].
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct DriveUsingPathArgs<'a> {
    /// The names of the waypoints of one lap.
    #[serde(borrow, rename = "wpTargetList")]
    pub waypoints: Vec<&'a str>,
    /// The speed at some of the waypoints, by their names.
    #[serde(rename = "wpSpeeds")]
    pub waypoint_speeds: Option<BTreeMap<&'a str, AiSpeed>>,
    #[serde(rename = "noOfLaps")]
    pub lap_count: Option<Count<1, 10_000>>,
    pub route_speed: Option<AiSpeed>,
    /// The name of the speed mode, which counts only with a `route_speed`.
    pub route_speed_mode: Option<&'a str>,
    #[serde(default)]
    pub drive_in_lane: bool,
    pub aggression: Option<AiAggression>,
    pub avoid_cars: Option<bool>,
}
