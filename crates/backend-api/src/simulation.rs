//! Access to a simulated world beyond what the protocol's requests give, for the HTTP API and
//! rules.

use std::any::Any;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::map_view::{MapView, PreviewJob, SensorInfo};
use crate::{Overview, VehicleKey};
use tcom_protocol::Failure;

/// A copy of a world, which only the kind of backend that made it can read.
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

/// Damage that is done to a vehicle without a collision.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DamageEvent {
    /// The amount by which the Damage sensor's reading grows.
    pub energy_j: f64,
    /// The side that takes the damage.
    pub side: BodySide,
}

/// The world of a backend that simulates one.
pub trait Simulation {
    /// The simulated time.
    fn time_s(&self) -> f64;

    /// A summary of the world and its vehicles.
    fn overview(&self) -> Overview;

    /// The roads and objects, as a map shows them.
    fn map_view(&self) -> MapView;

    /// A number that changes whenever the roads or objects may have changed.
    fn map_revision(&self) -> u64;

    /// The open cameras and lidars.
    fn sensors(&self) -> Vec<SensorInfo>;

    /// A job that shrinks a sensor's last reading for the viewer. The job does not affect what
    /// clients read.
    fn sensor_preview(&self, sensor: &str) -> Option<PreviewJob>;

    /// Damages the named vehicle.
    fn damage(&mut self, vehicle: &str, event: DamageEvent) -> Result<(), Failure>;

    /// Copies the world.
    fn snapshot(&self) -> Snapshot;

    /// Replaces the world by a copy. Returns the vehicles that the copy does not have.
    fn restore(&mut self, snapshot: &Snapshot) -> Result<Vec<VehicleKey>, Failure>;
}
