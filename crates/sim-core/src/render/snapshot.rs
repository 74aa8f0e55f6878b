//! Everything that is visible at one moment.

use std::sync::Arc;

use super::bodywork::Appearance;
use crate::vehicle::Motion;
use crate::{StaticScene, TimeOfDay, VehicleId, VehicleSpec, World};

/// The visible state of a world. A snapshot is cheap to take, and can be rendered later on any
/// thread.
#[derive(Debug)]
pub struct WorldSnapshot {
    pub(super) scene: Arc<StaticScene>,
    pub(super) vehicles: Vec<VehicleInstance>,
    pub(super) time_of_day: TimeOfDay,
    pub(crate) level_time_s: f64,
}

/// The visible state of one vehicle.
#[derive(Debug)]
pub(super) struct VehicleInstance {
    pub id: VehicleId,
    pub spec: Arc<VehicleSpec>,
    pub motion: Motion,
    pub appearance: Appearance,
}

impl WorldSnapshot {
    /// Captures the world without its vehicles.
    pub fn without_vehicles(world: &World) -> Self {
        Self {
            scene: world.shared_scene(),
            vehicles: Vec::new(),
            time_of_day: world.time_of_day,
            level_time_s: world.level_time_s(),
        }
    }

    /// Captures the world with its vehicles.
    pub fn of(world: &World) -> Self {
        let vehicles = world.vehicles().map(|(id, vehicle)| VehicleInstance {
            id,
            spec: vehicle.spec.clone(),
            motion: vehicle.motion(),
            appearance: Appearance::of(vehicle),
        });
        Self {
            vehicles: vehicles.collect(),
            ..Self::without_vehicles(world)
        }
    }
}
