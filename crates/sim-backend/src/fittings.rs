//! What the game keeps for a vehicle beside the simulation. A respawn drops all of it.

use std::collections::BTreeMap;

use tcom_protocol::Table;

use crate::logging::{Log, Sampler, StatisticsSettings};
use crate::lua::Interpreter;

#[derive(Debug, Clone, Default)]
pub struct Fittings {
    /// The number of the player's camera mode.
    pub camera_mode: usize,
    /// What clients have set, by the number of the mode.
    pub camera_settings: BTreeMap<usize, Table>,
    /// The number of the stability control's mode.
    pub esc_mode: usize,
    pub log: Option<Log>,
    pub statistics: StatisticsSettings,
    pub sampler: Option<Sampler>,
    pub lua: Option<Interpreter>,
    /// The keys that Lua has added to the Electrics sensor.
    pub own_electrics: Table,
}
