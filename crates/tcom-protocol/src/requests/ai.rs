//! The AI.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Count, NameOrId, Within};

pub type Speed = Within<-1000, 1000>;

#[derive(Debug, Deserialize)]
pub struct SetAiMode<'a> {
    pub mode: &'a str,
}

#[derive(Debug, Deserialize)]
pub struct SetAiSpan {
    #[serde(default)]
    pub span: bool,
}

#[derive(Debug, Deserialize)]
pub struct SetAiSpeed<'a> {
    pub speed: Speed,
    pub mode: Option<&'a str>,
}

/// Also `SetAiWaypoint`.
#[derive(Debug, Deserialize)]
pub struct SetAiTarget<'a> {
    #[serde(borrow)]
    pub target: NameOrId<'a>,
}

#[derive(Debug, Deserialize)]
pub struct SetAiAggression {
    pub aggression: Within<-1000, 1000>,
}

#[derive(Debug, Deserialize)]
pub struct SetDriveInLane<'a> {
    pub lane: &'a str,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetAiAvoidCars {
    pub avoid_cars: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DriveUsingPath<'a> {
    #[serde(borrow)]
    pub wp_target_list: Vec<&'a str>,
    pub wp_speeds: Option<BTreeMap<&'a str, Speed>>,
    pub no_of_laps: Option<Count<1, 10_000>>,
    pub route_speed: Option<Speed>,
    pub route_speed_mode: Option<&'a str>,
    #[serde(default)]
    pub drive_in_lane: bool,
    pub aggression: Option<Within<-1000, 1000>>,
    pub avoid_cars: Option<bool>,
}

#[derive(Debug, Deserialize)]
pub struct SetAiLine {
    pub line: Vec<LinePoint>,
}

#[derive(Debug, Deserialize)]
pub struct LinePoint {
    pub pos: [f64; 3],
    pub speed: Option<Speed>,
}

/// Also `ExecuteScript` and `GetInitialSpawnPositionOrientation`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetAiScript {
    pub script: Vec<ScriptNode>,
    pub start_delay: Option<Within<0, 1_000_000>>,
    #[serde(default)]
    pub no_reset: bool,
}

#[derive(Debug, Deserialize)]
pub struct ScriptNode {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub t: Option<Within<-1_000_000_000, 1_000_000_000>>,
    pub v: Option<Speed>,
}

/// The arguments of any request that only names a file.
#[derive(Debug, Deserialize)]
pub struct Filename<'a> {
    pub filename: &'a str,
}
