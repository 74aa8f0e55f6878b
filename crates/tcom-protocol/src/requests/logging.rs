//! Logging and sampling in a vehicle.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Count, NameOrId, Within};

/// A number of the game's physics steps, of 0.5 ms each.
pub type Ticks = Count<1, 100_000_000>;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StartVslLogging<'a> {
    /// From client 1.36.
    #[serde(borrow)]
    pub data: Option<SignalLog<'a>>,
    pub output_dir: Option<&'a str>,
}

#[derive(Debug, Deserialize)]
pub struct SignalLog<'a> {
    pub filepath: &'a str,
    pub signals: Vec<&'a str>,
    pub steps: Option<Ticks>,
}

/// The file of `ApplyVSLSettingsFromJSON`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VslSettings {
    pub output_dir: Option<String>,
    pub update_period: Option<Within<0, 1_000_000>>,
    pub use_module: BTreeMap<String, bool>,
    pub use_stat: BTreeMap<String, BTreeMap<String, bool>>,
}

/// That of the sample recorder.
#[derive(Debug, Deserialize)]
pub struct StartRecording<'a> {
    #[serde(borrow)]
    pub quantities: Vec<Quantity<'a>>,
    pub steps: Option<Ticks>,
}

#[derive(Debug, Deserialize)]
pub struct Quantity<'a> {
    pub name: &'a str,
    pub key: Option<&'a str>,
    #[serde(default)]
    pub data: StructureQuery<'a>,
}

/// Also the arguments of `GetCenterOfGravity`, `GetMassProperties` and `GetNodeInfo`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct StructureQuery<'a> {
    #[serde(alias = "withoutWheels")]
    pub without_wheels: bool,
    #[serde(borrow)]
    pub nodes: Option<Vec<NameOrId<'a>>>,
}
