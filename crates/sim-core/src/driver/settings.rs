//! What a driver can be told.

use crate::VehicleId;

/// What a driver is doing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    /// Nothing.
    #[default]
    Disabled,
    /// Wandering, turning at random.
    Random,
    /// Heading for the farthest road not yet driven along.
    Span,
    /// Wandering, turning at random and obeying the lights.
    Traffic,
    /// Driving to its waypoints or along its line, if it has any.
    Manual,
    /// Ramming its target.
    Chase,
    /// Keeping behind its target.
    Follow,
    /// Driving away from its target.
    Flee,
    /// Braking, and then disabled.
    Stop,
    /// Following timed points, with no regard to roads.
    Script,
    /// Holding the controls as they are, which is what the game does for a mode that it does not
    /// know.
    Unknown,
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
    /// Nothing: the cap is the road's limit.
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
