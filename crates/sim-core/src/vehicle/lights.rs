//! Light switches and indicators.

use crate::VehicleSpec;

/// An indicator is on for this long, then off for as long.
const BLINK_S: f64 = 0.4;
/// An indicator cancels itself once the steering wheel has been this far to its side and is back at
/// the centre.
const CANCEL_TURN_DEG: f64 = 100.0;
const CENTRED_DEG: f64 = 10.0;

/// Which indicators are switched on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Signal {
    /// Neither.
    #[default]
    Off,
    /// The left one.
    Left,
    /// The right one.
    Right,
    /// Both.
    Hazard,
}

impl Signal {
    /// Whether it includes the left side.
    pub fn left(self) -> bool {
        matches!(self, Self::Left | Self::Hazard)
    }

    /// Whether it includes the right side.
    pub fn right(self) -> bool {
        matches!(self, Self::Right | Self::Hazard)
    }
}

/// The position of each light switch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Switches {
    /// The indicators.
    pub signal: Signal,
    /// 0 off, 1 low beam, 2 high beam.
    pub headlights: u32,
    /// 0, 1 or 2.
    pub fog: u32,
    /// 0 off, 1 lamps, 2 lamps and siren.
    pub lightbar: u32,
}

/// New positions for some switches. The others keep theirs.
#[derive(Debug, Clone, Copy, Default)]
#[allow(missing_docs, reason = "as in `Switches`")]
pub struct LightChange {
    pub left: Option<bool>,
    pub right: Option<bool>,
    pub hazard: Option<bool>,
    pub headlights: Option<u32>,
    pub fog: Option<u32>,
    pub lightbar: Option<u32>,
}

/// The lights of one vehicle.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lights {
    commanded: Switches,
    /// As of the last step.
    pub switches: Switches,
    /// Since the switches last changed.
    blinking_s: f64,
    has_turned: bool,
}

impl Lights {
    /// Takes effect in the next step.
    pub fn command(&mut self, change: LightChange, spec: &VehicleSpec) {
        let switches = &mut self.commanded;
        switches.headlights = change.headlights.unwrap_or(switches.headlights);
        switches.fog = change.fog.unwrap_or(switches.fog);
        switches.lightbar =
            change.lightbar.map_or(
                switches.lightbar,
                |mode| if spec.siren { mode } else { mode % 2 },
            );
        switches.signal = match (switches.signal, change.hazard) {
            (Signal::Hazard, Some(false)) => Signal::Off,
            (signal, Some(true)) if signal != Signal::Hazard => Signal::Hazard,
            (signal, _) => switch_side(
                switch_side(signal, Signal::Left, change.left),
                Signal::Right,
                change.right,
            ),
        };
    }

    /// Whether a lamp that blinks is lit now.
    pub fn is_blink_lit(&self) -> bool {
        self.blinking_s % (2.0 * BLINK_S) < BLINK_S
    }

    /// Clears the indicators.
    pub(super) fn reset(&mut self) {
        self.commanded.signal = Signal::Off;
        self.switches.signal = Signal::Off;
    }

    /// `wheel_deg` is positive to the left.
    pub(super) fn update(&mut self, wheel_deg: f64, dt_s: f64) {
        if self.commanded == self.switches {
            self.blinking_s += dt_s;
        } else {
            self.has_turned &= self.commanded.signal == self.switches.signal;
            self.blinking_s = 0.0;
        }
        let towards_deg = match self.commanded.signal {
            Signal::Left => wheel_deg,
            Signal::Right => -wheel_deg,
            Signal::Off | Signal::Hazard => 0.0,
        };
        if self.has_turned && towards_deg < CENTRED_DEG {
            self.commanded.signal = Signal::Off;
        }
        self.has_turned = self.commanded.signal != Signal::Off
            && (self.has_turned || towards_deg > CANCEL_TURN_DEG);
        self.switches = self.commanded;
    }
}

/// The game toggles a side whose state differs from the one asked for, and a toggle ends the hazard
/// lights.
fn switch_side(signal: Signal, side: Signal, on: Option<bool>) -> Signal {
    match (signal, on) {
        (Signal::Hazard, Some(false)) => side,
        (Signal::Hazard, _) | (_, None) => signal,
        (_, Some(true)) => side,
        (_, Some(false)) if signal == side => Signal::Off,
        (_, Some(false)) => signal,
    }
}
