//! A scenario, whether it comes from a data file or from a client.

use std::collections::BTreeSet;

use backend_api::{MAX_VEHICLES, Notice};
use sim_core::{Placement, Pose};
use tcom_protocol::Table;

use crate::scenery::Scenery;
use crate::spawn_request::SpawnRequest;

/// A scenario that is ready to be loaded.
#[derive(Debug, Clone, Default)]
pub struct Scenario {
    /// The path of the scenario's info file, by which clients name the scenario.
    pub path: String,
    /// The name of the level, which need not have a data file.
    pub level: String,
    /// The contents of the info file.
    pub info: Table,
    /// Whether this only sets up a level, and does not count as a scenario for clients.
    pub is_freeroam: bool,
    /// The vehicles, in the order in which they are spawned.
    pub vehicles: Vec<ScenarioVehicle>,
    /// The roads and objects of the scenario's prefabs.
    pub scenery: Scenery,
    /// The roads and objects that programs have written into the level's own files.
    pub level_items: Scenery,
    /// The notices to raise when the scenario is loaded.
    pub notices: Vec<Notice>,
}

impl Scenario {
    /// Returns the path of the info file of a scenario that has a folder of its own name.
    pub fn info_path_in_own_folder(level: &str, name: &str) -> String {
        Self::info_path(level, &format!("{name}/{name}"))
    }

    /// Returns the path of the info file of a scenario that lies directly in the level's folder of
    /// scenarios.
    pub fn info_path(level: &str, name: &str) -> String {
        format!("/levels/{level}/scenarios/{name}.json")
    }

    /// Returns the name of the vehicle that the player starts in: the first that has `startFocus`,
    /// or else the first of all.
    pub fn player_name(&self) -> Option<&str> {
        let has_focus = |vehicle: &&ScenarioVehicle| {
            let name = vehicle.request.name.as_str();
            self.info["vehicles"][name]["startFocus"].is_truthy()
        };
        let focused = self.vehicles.iter().find(has_focus);
        let vehicle = focused.or(self.vehicles.first())?;
        Some(&vehicle.request.name)
    }
}

/// A vehicle that a scenario spawns, and where it is put.
#[derive(Debug, Clone)]
pub struct ScenarioVehicle {
    /// The vehicle to spawn.
    pub request: SpawnRequest,
    /// The position and rotation that the file gives.
    pub pose: Pose,
    /// Whether the vehicle is put exactly at `pose`, or on the ground there.
    pub placement: Placement,
}

/// The first of a scenario's vehicles that cannot be spawned, and why.
pub(crate) struct InvalidVehicle {
    pub index: usize,
    pub cause: String,
}

/// Checks that every vehicle has a name of its own, and that the world has room for all of them.
pub(crate) fn check_vehicles(vehicles: &[ScenarioVehicle]) -> Result<(), InvalidVehicle> {
    let mut used_names = BTreeSet::new();
    for (index, vehicle) in vehicles.iter().enumerate() {
        let name = &vehicle.request.name;
        let invalid = |cause| Err(InvalidVehicle { index, cause });
        if index == MAX_VEHICLES {
            return invalid(format!("a world holds at most {MAX_VEHICLES} vehicles"));
        }
        if name.is_empty() {
            return invalid("a vehicle has no name".to_owned());
        }
        if !used_names.insert(name) {
            return invalid(format!("two vehicles are named '{name}'"));
        }
    }
    Ok(())
}
