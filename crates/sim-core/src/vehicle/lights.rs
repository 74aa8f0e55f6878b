//! Light switches and indicators.

use crate::VehicleSpec;

/// An indicator is on for this long, and then off for as long (`vehicle/electrics.lua`).
const BLINK_S: f64 = 0.4;
/// An indicator cancels itself once the steering wheel has been this far to its side and is back at
/// the centre (`vehicle/electrics.lua`).
const CANCEL_TURN_DEG: f64 = 100.0;
/// The steering wheel counts as back at the centre within this angle.
const CENTRED_DEG: f64 = 10.0;

/// The position of the indicator switch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum TurnSignal {
    /// No indicator blinks.
    #[default]
    Off,
    /// The left indicators blink.
    Left,
    /// The right indicators blink.
    Right,
    /// The indicators on both sides blink.
    Hazard,
}

impl TurnSignal {
    /// Whether the left indicators blink.
    pub fn left(self) -> bool {
        matches!(self, Self::Left | Self::Hazard)
    }

    /// Whether the right indicators blink.
    pub fn right(self) -> bool {
        matches!(self, Self::Right | Self::Hazard)
    }
}

/// The position of each light switch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LightSwitches {
    /// The indicators.
    pub signal: TurnSignal,
    /// The headlights: 0 off, 1 low beam, 2 high beam.
    pub headlights: u32,
    /// The fog lights: 0, 1 or 2.
    pub fog: u32,
    /// The light bar: 0 off, 1 lamps, 2 lamps and siren.
    pub lightbar: u32,
}

/// New positions for some light switches. A switch that is `None` keeps its position.
#[derive(Debug, Clone, Copy, Default)]
#[allow(missing_docs, reason = "as in `LightSwitches`")]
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
    /// The positions that the switches will take in the next step.
    commanded: LightSwitches,
    /// The positions of the switches as of the last step.
    pub switches: LightSwitches,
    /// The time since a switch last changed, which sets the phase of the blinking.
    since_change_s: f64,
    /// Whether the steering wheel has been turned far enough for its return to cancel the
    /// indicator.
    is_cancel_armed: bool,
}

impl Lights {
    /// Sets some switches. The change takes effect in the next step.
    pub fn command(&mut self, change: LightChange, spec: &VehicleSpec) {
        let switches = &mut self.commanded;
        switches.headlights = change.headlights.unwrap_or(switches.headlights);
        switches.fog = change.fog.unwrap_or(switches.fog);
        if let Some(mode) = change.lightbar {
            // Without a siren, the light bar has only two modes, and the number wraps round
            // (`vehicle/electrics.lua`).
            switches.lightbar = if spec.siren { mode } else { mode % 2 };
        }
        // A change of the hazard lights overrules any change to the left or the right indicator
        // (`vehicle/extensions/tech/techCore.lua`).
        switches.signal = match (switches.signal, change.hazard) {
            (TurnSignal::Hazard, Some(false)) => TurnSignal::Off,
            (signal, Some(true)) if signal != TurnSignal::Hazard => TurnSignal::Hazard,
            (signal, _) => {
                let signal = switch_side(signal, TurnSignal::Left, change.left);
                switch_side(signal, TurnSignal::Right, change.right)
            }
        };
    }

    /// The switches as last commanded, which take effect in the next step.
    pub fn commanded(&self) -> LightSwitches {
        self.commanded
    }

    /// Whether a blinking lamp is lit at this moment.
    pub fn is_blink_lit(&self) -> bool {
        self.since_change_s % (2.0 * BLINK_S) < BLINK_S
    }

    /// Switches the indicators off.
    pub(super) fn reset(&mut self) {
        self.commanded.signal = TurnSignal::Off;
        self.switches.signal = TurnSignal::Off;
    }

    /// Applies the commanded switches, and cancels an indicator after a turn.
    ///
    /// `steering_wheel_deg` is positive to the left.
    pub(super) fn update(&mut self, steering_wheel_deg: f64, dt_s: f64) {
        if self.commanded == self.switches {
            self.since_change_s += dt_s;
        } else {
            self.since_change_s = 0.0;
        }
        if self.commanded.signal != self.switches.signal {
            self.is_cancel_armed = false;
        }

        let towards_signal_deg = match self.commanded.signal {
            TurnSignal::Left => steering_wheel_deg,
            TurnSignal::Right => -steering_wheel_deg,
            TurnSignal::Off | TurnSignal::Hazard => 0.0,
        };
        if self.is_cancel_armed && towards_signal_deg < CENTRED_DEG {
            self.commanded.signal = TurnSignal::Off;
        }
        self.is_cancel_armed = self.commanded.signal != TurnSignal::Off
            && (self.is_cancel_armed || towards_signal_deg > CANCEL_TURN_DEG);
        self.switches = self.commanded;
    }
}

/// The indicator switch after a request to turn one `side` on or off.
///
/// The game toggles a side whose state differs from the requested one
/// (`vehicle/extensions/tech/techCore.lua`). A toggle ends the hazard lights and leaves that side
/// on (`vehicle/electrics.lua`).
fn switch_side(signal: TurnSignal, side: TurnSignal, is_on: Option<bool>) -> TurnSignal {
    match (signal, is_on) {
        (TurnSignal::Hazard, Some(false)) => side,
        (TurnSignal::Hazard, _) | (_, None) => signal,
        (_, Some(true)) => side,
        (_, Some(false)) if signal == side => TurnSignal::Off,
        (_, Some(false)) => signal,
    }
}
