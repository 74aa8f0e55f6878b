//! What can be done to a simulated world that no request of the protocol does.

use std::any::Any;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::scene::{Scene, SensorSign, SightWork};
use crate::{Failure, Overview, VehicleKey};

/// A copy of a world, which only its own kind of backend can read.
pub type Snapshot = Arc<dyn Any + Send + Sync>;

/// A side of a vehicle.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "they are directions")]
pub enum BodySide {
    #[default]
    Front,
    Rear,
    Left,
    Right,
    Roof,
    Floor,
}

/// Damage without a collision.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Blow {
    /// What the Damage sensor gains.
    pub energy_j: f64,
    /// Where.
    pub side: BodySide,
}

/// A backend's world.
pub trait Simulation {
    /// Its time.
    fn time_s(&self) -> f64;

    /// Its state, in brief.
    fn overview(&self) -> Overview;

    /// Its roads and objects.
    fn scene(&self) -> Scene;

    /// Changes whenever those may have.
    fn scene_revision(&self) -> u64;

    /// Its open cameras and lidars.
    fn sensors(&self) -> Vec<SensorSign>;

    /// The last reading of one, small enough for a screen. Clients get the same readings with or
    /// without it.
    fn sight(&self, sensor: &str) -> Option<SightWork>;

    /// Damages the vehicle of that name.
    fn damage(&mut self, vehicle: &str, blow: Blow) -> Result<(), Failure>;

    /// A copy of it.
    fn snapshot(&self) -> Snapshot;

    /// Returns to a copy. Gives the vehicles that are gone.
    fn restore(&mut self, snapshot: &Snapshot) -> Result<Vec<VehicleKey>, Failure>;
}
