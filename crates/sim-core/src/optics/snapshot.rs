//! All that can be seen at one moment.

use std::sync::Arc;

use super::TimeOfDay;
use super::bodywork::Livery;
use crate::vehicle::Motion;
use crate::{Land, VehicleId, VehicleSpec, World};

/// It costs little to take, and can be rendered later on any thread.
#[derive(Debug)]
pub struct Snapshot {
    pub(super) land: Arc<Land>,
    pub(super) figures: Vec<Figure>,
    pub(super) time_of_day: TimeOfDay,
    pub(crate) level_time_s: f64,
}

#[derive(Debug)]
pub(super) struct Figure {
    pub id: VehicleId,
    pub spec: Arc<VehicleSpec>,
    pub motion: Motion,
    pub livery: Livery,
}

impl Snapshot {
    /// The world without its vehicles.
    pub fn of_level(world: &World) -> Self {
        let (land, time_of_day, level_time_s) =
            (world.shared_land(), world.time_of_day, world.level_time_s());
        Self {
            land,
            figures: Vec::new(),
            time_of_day,
            level_time_s,
        }
    }

    /// The world as it is now.
    pub fn of(world: &World) -> Self {
        let figures = world.vehicles().map(|(id, vehicle)| Figure {
            id,
            spec: vehicle.spec.clone(),
            motion: vehicle.motion(),
            livery: Livery::of(vehicle),
        });
        Self {
            figures: figures.collect(),
            ..Self::of_level(world)
        }
    }
}
