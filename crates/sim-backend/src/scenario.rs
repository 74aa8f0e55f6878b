//! A scenario, wherever it came from.

use std::collections::BTreeSet;

use backend_api::{MAX_VEHICLES, Notice};
use sim_core::{Placement, Pose};
use tcom_protocol::Table;

use crate::maps::Scenery;
use crate::vehicle_order::VehicleOrder;

/// A scenario that is ready to be loaded.
#[derive(Debug, Clone, Default)]
pub struct Scenario {
    /// Of its info file, as clients name it.
    pub path: String,
    pub level: String,
    /// The contents of its info file.
    pub info: Table,
    /// Whether it only sets up a level, and counts as no scenario.
    pub is_freeroam: bool,
    pub vehicles: Vec<VehiclePlan>,
    pub scenery: Scenery,
    /// What programs have written into the level itself.
    pub level_items: Scenery,
    /// What loading it has to own up to.
    pub notices: Vec<Notice>,
}

impl Scenario {
    /// The name of the vehicle that the player starts in.
    pub fn player(&self) -> Option<&str> {
        let names = || self.vehicles.iter().map(|plan| plan.order.name.as_str());
        names()
            .find(|name| self.info["vehicles"][name]["startFocus"].is_truthy())
            .or_else(|| names().next())
    }
}

/// A vehicle and its place.
#[derive(Debug, Clone)]
pub struct VehiclePlan {
    pub order: VehicleOrder,
    pub pose: Pose,
    pub placement: Placement,
}

/// Finds the first vehicle that cannot join those before it, and says why.
pub fn check_names(plans: &[VehiclePlan]) -> Result<(), (usize, String)> {
    let mut taken = BTreeSet::new();
    plans
        .iter()
        .map(|plan| &plan.order.name)
        .enumerate()
        .try_for_each(|(index, name)| match taken.insert(name) {
            _ if index == MAX_VEHICLES => Err((
                index,
                format!("a world holds at most {MAX_VEHICLES} vehicles"),
            )),
            _ if name.is_empty() => Err((index, "a vehicle has no name".to_owned())),
            false => Err((index, format!("two vehicles are named '{name}'"))),
            true => Ok(()),
        })
}
