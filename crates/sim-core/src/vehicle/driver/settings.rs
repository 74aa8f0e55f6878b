//! The modes and settings that a client can give a driver.

use crate::VehicleId;

/// The activity of a driver.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum DriverMode {
    /// The AI is off.
    #[default]
    Disabled,
    /// The driver wanders along the roads, and turns at random.
    Random,
    /// The driver heads for the farthest road that it has not driven along yet.
    Span,
    /// The driver wanders along the roads, turns at random and obeys traffic lights.
    Traffic,
    /// The driver goes to its waypoints or along its line, if it has any.
    Manual,
    /// The driver rams its target.
    Chase,
    /// The driver keeps behind its target.
    Follow,
    /// The driver gets away from its target.
    Flee,
    /// The driver brakes to rest, and is then disabled.
    Stop,
    /// The driver follows timed points, with no regard to roads.
    Script,
    /// The driver leaves the controls as they are, as the game does in a mode that it does not know
    /// (`vehicle/ai.lua`).
    Unknown,
}

impl DriverMode {
    /// Whether this mode drives on the roads without a goal.
    pub fn is_wandering(self) -> bool {
        matches!(self, Self::Random | Self::Span | Self::Traffic)
    }
}

/// How a driver interprets [`DriverSettings::speed_mps`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum SpeedMode {
    /// The speed is ignored, and the driver goes as fast as the curves allow.
    #[default]
    Off,
    /// The speed is an upper limit.
    Limit,
    /// The driver holds the speed, whatever the curves.
    Set,
    /// The speed is ignored, and the road's speed limit applies.
    Legal,
}

/// The settings of a driver, which last across changes of mode.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DriverSettings {
    /// The speed for [`SpeedMode::Limit`] and [`SpeedMode::Set`].
    pub speed_mps: f64,
    /// How the driver interprets [`Self::speed_mps`].
    pub speed_mode: SpeedMode,
    /// The cornering and braking acceleration that the driver plans with, in g.
    pub aggression: f64,
    /// Whether the driver keeps to a lane on its own side of the road.
    pub keeps_lane: bool,
    /// Whether the driver avoids other vehicles. `None` means that it does in all modes but
    /// `manual`.
    pub avoids_cars: Option<bool>,
    /// The vehicle to chase, follow or flee.
    pub target: Option<VehicleId>,
}

impl Default for DriverSettings {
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
