//! What a driver can be told.

use glam::DVec3;

use crate::VehicleId;

/// What a driver is doing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    /// Nothing.
    #[default]
    Disabled,
    /// Driving to one random place after another.
    Random,
    /// Heading for the farthest place not yet driven through.
    Span,
    /// Wandering, turning at random and obeying the lights.
    Traffic,
    /// Driving to its stops, if it has any.
    Manual,
    /// Ramming its target.
    Chase,
    /// Keeping behind its target.
    Follow,
    /// Driving away from its target.
    Flee,
    /// Braking, and then disabled.
    Stop,
    /// Following given points, with no regard to roads.
    Marks,
}

impl Mode {
    /// Whether it drives on the roads without a goal.
    pub fn wanders(self) -> bool {
        matches!(self, Self::Random | Self::Span | Self::Traffic)
    }
}

/// What [`Settings::speed_mps`] means.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum SpeedMode {
    /// Nothing: it drives as fast as the curves allow.
    #[default]
    Off,
    /// A cap.
    Limit,
    /// The speed to hold, whatever the curves.
    Set,
    /// Nothing: the cap is the road's limit, scaled by aggression.
    Legal,
}

/// These last across modes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Settings {
    /// See [`SpeedMode`].
    pub speed_mps: f64,
    /// How that speed is meant.
    pub speed_mode: SpeedMode,
    /// The cornering and braking that it plans with, in g.
    pub aggression: f64,
    /// Whether it keeps to the right.
    pub keeps_lane: bool,
    /// Whether it minds other vehicles; by default in all modes but manual.
    pub avoids_cars: Option<bool>,
    /// Whom to chase, follow or flee.
    pub target: Option<VehicleId>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            speed_mps: 0.0,
            speed_mode: SpeedMode::Off,
            aggression: 0.3,
            keeps_lane: false,
            avoids_cars: None,
            target: None,
        }
    }
}

/// A place to drive through.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stop {
    /// It is reached by the nearest road.
    pub place: DVec3,
    /// The speed to pass it at, at most.
    pub speed_mps: Option<f64>,
}
