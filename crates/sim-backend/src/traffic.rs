//! The vehicles that the game spawns and drives by itself.

use std::collections::BTreeSet;

use sim_core::VehicleId;

/// The state of the traffic system in the loaded scenario.
#[derive(Debug, Clone, Default)]
pub struct Traffic {
    /// The vehicles that the traffic system drives.
    pub driven: BTreeSet<VehicleId>,
    /// The driven vehicles that are kinematic only until the traffic system releases them.
    pub made_kinematic: BTreeSet<VehicleId>,
    /// The vehicles that the last `SpawnTraffic` has parked.
    pub parked: BTreeSet<VehicleId>,
    /// The id of the next unused stream of random numbers, so that no two requests choose alike.
    pub next_stream_id: u64,
}
