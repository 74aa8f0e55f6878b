//! The world as one driver sees it in one step.

use super::{ClaimIndex, Neighbour};
use crate::grid::SpatialGrid;
use crate::{DrivingLaws, Pose, StaticScene, VehicleId, VehicleSpec};

/// Everything outside its own vehicle that a driver can read in one step.
pub(crate) struct WorldView<'a> {
    /// The driver's own vehicle, as the others see it.
    pub own: &'a Neighbour,
    /// All vehicles, the driver's own too, sorted by id.
    pub vehicles: &'a [Neighbour],
    /// The spatial index of `vehicles`.
    pub grid: &'a SpatialGrid,
    pub claim_index: &'a ClaimIndex,
    pub scene: &'a StaticScene,
    /// Tests whether a vehicle with its reference point at a pose would touch no wall.
    pub is_clear_of_walls: fn(&VehicleSpec, Pose, &StaticScene) -> bool,
    pub laws: &'static DrivingLaws,
    /// The strength of gravity, which is positive.
    pub gravity_mps2: f64,
    /// The world's seed for random numbers.
    pub seed: u64,
    /// The time since the level was loaded.
    pub time_s: f64,
}

impl WorldView<'_> {
    /// Looks up a vehicle by its id.
    pub fn vehicle(&self, id: Option<VehicleId>) -> Option<&Neighbour> {
        let index = self
            .vehicles
            .binary_search_by_key(&id?, |other| other.id)
            .ok()?;
        Some(&self.vehicles[index])
    }

    /// The other vehicles within `range_m`, except the driver's own trailer and vehicles on another
    /// level, as on a bridge or under one.
    pub fn neighbours_within(&self, range_m: f64) -> impl Iterator<Item = &Neighbour> + Clone {
        const HEADROOM_M: f64 = 3.5;
        /// The steepest gradient of a road. A greater difference in height means another level.
        const MAX_GRADIENT: f64 = 0.4;
        let own = self.own;
        let mut indexes = Vec::with_capacity(64);
        self.grid
            .find_candidates(own.position, range_m, &mut indexes);

        let candidates = indexes.into_iter().map(|index| &self.vehicles[index]);
        candidates.filter(move |other| {
            other.position.distance_squared(own.position) < range_m * range_m
                && other.id != own.id
                && Some(other.id) != own.coupled_to
                && (other.height_m - own.height_m).abs()
                    < HEADROOM_M + MAX_GRADIENT * other.position.distance(own.position)
        })
    }
}
