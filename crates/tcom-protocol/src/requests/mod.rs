//! The arguments of requests, under the names and in the units that the game uses.
//!
//! Each struct is named after its request's `type`. Unknown keys are ignored, as in the game.
#![allow(missing_docs, reason = "the fields are the protocol's own")]

mod ai;
mod logging;
mod scene;
mod screen;
mod sensors;
mod traffic;

use std::collections::BTreeMap;

pub use ai::*;
pub use logging::*;
pub use scene::*;
pub use screen::*;
pub use sensors::*;
use serde::Deserialize;
use serde::de::IgnoredAny;
pub use traffic::*;

pub use crate::messages::{Count, NameOrId, Within};

// System and time

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct GetSystemInfo {
    pub os: bool,
    pub cpu: bool,
    pub gpu: bool,
    pub power: bool,
}

// Levels and scenarios

#[derive(Debug, Deserialize)]
pub struct GetScenarios<'a> {
    #[serde(borrow)]
    pub levels: Option<Vec<&'a str>>,
}

#[derive(Debug, Deserialize)]
pub struct CreateScenario<'a> {
    pub name: Option<&'a str>,
    pub level: Option<&'a str>,
    pub prefab: Option<&'a str>,
    pub info: Option<BTreeMap<&'a str, IgnoredAny>>,
    #[serde(default)]
    pub json: bool,
}

#[derive(Debug, Deserialize)]
pub struct DeleteScenario<'a> {
    pub path: &'a str,
}

#[derive(Debug, Deserialize)]
pub struct LoadScenario<'a> {
    pub path: Option<&'a str>,
}

// Vehicles, from outside

/// The arguments of any request that only names a vehicle.
#[derive(Debug, Deserialize)]
pub struct Vid<'a> {
    #[serde(borrow)]
    pub vid: NameOrId<'a>,
}

#[derive(Debug, Deserialize)]
pub struct SpawnVehicle<'a> {
    pub name: &'a str,
    pub model: &'a str,
    #[serde(rename = "licenseText")]
    pub license_text: Option<&'a str>,
    #[serde(default)]
    pub replace: bool,
    pub replace_vid: Option<NameOrId<'a>>,
}

/// Where a `SpawnVehicle` puts a vehicle that replaces no other.
#[derive(Debug, Deserialize)]
pub struct SpawnPlacement {
    pub pos: [f64; 3],
    pub rot: Option<[f64; 4]>,
    /// What clients up to 1.35 call `safe_spawn`.
    pub cling: Option<bool>,
    pub safe_spawn: Option<bool>,
}

/// Also the arguments of `WaitForVehicleReconnect`.
#[derive(Debug, Deserialize)]
pub struct WaitForSpawn<'a> {
    #[serde(borrow)]
    pub name: NameOrId<'a>,
}

#[derive(Debug, Deserialize)]
pub struct StartVehicleConnection<'a> {
    #[serde(borrow)]
    pub vid: NameOrId<'a>,
    #[serde(default)]
    pub exts: Vec<&'a str>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct GetCurrentVehicles {
    pub include_config: bool,
}

#[derive(Debug, Deserialize)]
pub struct Teleport<'a> {
    #[serde(borrow)]
    pub vehicle: NameOrId<'a>,
    pub pos: [f64; 3],
    pub rot: Option<[f64; 4]>,
    pub reset: Option<bool>,
    #[serde(default)]
    pub safe_spawn: bool,
}

#[derive(Debug, Deserialize)]
pub struct UpdateScenario<'a> {
    #[serde(borrow)]
    pub vehicles: Vec<NameOrId<'a>>,
}

#[derive(Debug, Deserialize)]
pub struct SetLicensePlate<'a> {
    #[serde(borrow)]
    pub vid: NameOrId<'a>,
    pub text: &'a str,
}

// Driving and body

#[derive(Debug, Deserialize)]
pub struct Control {
    pub steering: Option<f64>,
    pub throttle: Option<f64>,
    pub brake: Option<f64>,
    pub parkingbrake: Option<f64>,
    pub clutch: Option<f64>,
    pub gear: Option<i64>,
    #[serde(default)]
    pub is_adas: bool,
}

#[derive(Debug, Deserialize)]
pub struct SetShiftMode {
    pub mode: i64,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetLights {
    pub left_signal: Option<bool>,
    pub right_signal: Option<bool>,
    pub hazard_signal: Option<bool>,
    pub head_lights: Option<Count<0, 2>>,
    pub fog_lights: Option<Count<0, 2>>,
    pub light_bar: Option<Count<0, 2>>,
}

#[derive(Debug, Deserialize)]
pub struct SetColor {
    pub r: f64,
    pub g: f64,
    pub b: f64,
    pub a: f64,
}

#[derive(Debug, Deserialize)]
pub struct SetVelocity {
    pub velocity: Within<-1000, 1000>,
    pub dt: Option<Within<0, 1_000_000>>,
}

#[derive(Debug, Deserialize)]
pub struct SensorRequest<'a> {
    /// By the user's own name for each sensor.
    #[serde(borrow)]
    pub sensors: BTreeMap<&'a str, SensorQuery<'a>>,
}

#[derive(Debug, Deserialize)]
pub struct SensorQuery<'a> {
    #[serde(rename = "type")]
    pub kind: &'a str,
    /// That of an IMU.
    pub name: Option<&'a str>,
}

/// A chart adds this field to a `Control` whose `gear` was typed as a letter of an automatic's
/// lever. The game ignores it.
pub const LEVER_FIELD: &str = "chartLever";

/// Why such a `Control` must not reach a manual gearbox, which would take its number for a gear.
pub fn lever_on_manual(letter: &str) -> String {
    format!(
        "gear '{letter}' is a position of an automatic's lever, and this vehicle has a manual gearbox; write a number"
    )
}
