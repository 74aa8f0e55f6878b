//! The pedals and the steering wheel: the driver's inputs, and the filters through which they reach
//! the car.

use super::Pedals;
use crate::VehicleSpec;
use crate::math::approach;

/// The clutch and the parking brake travel this many full strokes a second.
const LEVER_RATE_PER_S: f64 = 10.0;
/// The fastest that the steering wheel turns away from the centre. It returns twice as fast.
const STEERING_RATE_DEG_PER_S: f64 = 1100.0;
/// The steering wheel slows near its target, and then closes the gap at this rate.
const STEERING_CLOSING_PER_S: f64 = 25.0;
/// The AI's steering has a filter of its own, which turns the wheel at this even rate
/// (`vehicle/input.lua`).
const AI_STEERING_RATE_DEG_PER_S: f64 = 1800.0;

/// The position of each control.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Inputs {
    /// The steering, from -1 (full left) to 1 (full right).
    pub steering: f64,
    /// The throttle pedal, from 0 to 1.
    pub throttle: f64,
    /// The brake pedal, from 0 to 1.
    pub brake: f64,
    /// The parking brake, from 0 to 1.
    pub parking_brake: f64,
    /// The clutch pedal, from 0 (released) to 1 (pressed).
    pub clutch: f64,
}

/// New positions for some controls. A control that is `None` keeps its position.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[allow(missing_docs, reason = "as in `Inputs`")]
pub struct InputChange {
    pub steering: Option<f64>,
    pub throttle: Option<f64>,
    pub brake: Option<f64>,
    pub parking_brake: Option<f64>,
    pub clutch: Option<f64>,
}

impl From<Inputs> for InputChange {
    fn from(inputs: Inputs) -> Self {
        Self {
            steering: Some(inputs.steering),
            throttle: Some(inputs.throttle),
            brake: Some(inputs.brake),
            parking_brake: Some(inputs.parking_brake),
            clutch: Some(inputs.clutch),
        }
    }
}

/// The sender of an input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InputSource {
    /// A client, Lua or a timed script.
    Driver,
    /// The AI, in any mode but `script`.
    Ai,
    /// The cruise control, the parking assistant, or a client's own assistance system.
    Assistant,
}

/// The sources that a pedal obeys (`vehicle/input.lua`). A pedal without such a list obeys all.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct AllowedSources {
    driver: bool,
    ai: bool,
    assistant: bool,
}

/// The state by which a pedal chooses between its sources.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct PedalSources {
    allowed: Option<AllowedSources>,
    /// The driver's last input since the last reset, even if the pedal did not obey it.
    last_driver_input: Option<f64>,
}

impl PedalSources {
    fn obeys(&self, source: InputSource) -> bool {
        self.allowed.is_none_or(|allowed| match source {
            InputSource::Driver => allowed.driver,
            InputSource::Ai => allowed.ai,
            InputSource::Assistant => allowed.assistant,
        })
    }

    /// Notes an input, and returns it if the pedal obeys its source.
    fn receive(&mut self, source: InputSource, value: Option<f64>) -> Option<f64> {
        if source == InputSource::Driver && value.is_some() {
            self.last_driver_input = value;
        }
        value.filter(|_| self.obeys(source))
    }

    /// Gives the pedal to the assistant or to the driver. A new list does not include the AI.
    fn choose(&mut self, is_assistant_chosen: bool) {
        let allowed = self.allowed.get_or_insert_default();
        allowed.assistant = is_assistant_chosen;
        allowed.driver = !is_assistant_chosen;
    }
}

/// The controls of one vehicle.
#[derive(Debug, Clone, PartialEq)]
pub struct Controls {
    /// The last input that each control has obeyed.
    commanded: Inputs,
    throttle_sources: PedalSources,
    brake_sources: PedalSources,
    parking_brake_sources: PedalSources,
    /// The inputs that have reached the car, after the rate limits.
    pub filtered: Inputs,
    /// The throttle and the brake that the cruise control of an older release lays over the inputs.
    pub(crate) cruise: Option<Pedals>,
    /// Whether the first use of the throttle will release the parking brake.
    is_auto_release_armed: bool,
    /// Whether the last steering command came from the AI.
    is_steered_by_ai: bool,
}

impl Default for Controls {
    fn default() -> Self {
        let parked = Inputs {
            parking_brake: 1.0,
            ..Inputs::default()
        };
        Self {
            commanded: parked,
            throttle_sources: PedalSources::default(),
            brake_sources: PedalSources::default(),
            parking_brake_sources: PedalSources::default(),
            filtered: parked,
            cruise: None,
            is_auto_release_armed: true,
            is_steered_by_ai: false,
        }
    }
}

/// Sets `control` to `value`, if there is one, clamped to between `min` and 1.
fn set_clamped(control: &mut f64, value: Option<f64>, min: f64) {
    if let Some(value) = value {
        *control = value.clamp(min, 1.0);
    }
}

impl Controls {
    /// Sets the driver's inputs. Values out of range are clamped.
    pub fn command(&mut self, change: InputChange) {
        self.command_from(InputSource::Driver, change);
    }

    /// Sets the inputs of those controls that obey `source`.
    pub fn command_from(&mut self, source: InputSource, change: InputChange) {
        if change.steering.is_some() {
            self.is_steered_by_ai = source == InputSource::Ai;
        }
        let throttle = self.throttle_sources.receive(source, change.throttle);
        let brake = self.brake_sources.receive(source, change.brake);
        let parking_brake = self
            .parking_brake_sources
            .receive(source, change.parking_brake);

        let was_parked = self.commanded.parking_brake > 0.0;
        set_clamped(&mut self.commanded.steering, change.steering, -1.0);
        set_clamped(&mut self.commanded.throttle, throttle, 0.0);
        set_clamped(&mut self.commanded.brake, brake, 0.0);
        set_clamped(&mut self.commanded.parking_brake, parking_brake, 0.0);
        set_clamped(&mut self.commanded.clutch, change.clutch, 0.0);
        // In the game, a release by hand overlaps the first throttle, and so uses up the automatic
        // release (`vehicle/controller/vehicleController/vehicleController.lua`).
        if was_parked && self.commanded.parking_brake == 0.0 {
            self.is_auto_release_armed = false;
        }
    }

    /// Sets all inputs on behalf of the AI, whose steering has a filter of its own.
    pub(crate) fn command_from_ai(&mut self, inputs: Inputs) {
        self.command_from(InputSource::Ai, inputs.into());
    }

    /// The last input that each control has obeyed.
    pub fn commanded(&self) -> Inputs {
        self.commanded
    }

    /// How far the driver presses the pedals, whether or not they obey.
    pub(crate) fn driver_pedals(&self) -> Pedals {
        Pedals {
            throttle: self.throttle_sources.last_driver_input.unwrap_or(0.0),
            brake: self.brake_sources.last_driver_input.unwrap_or(0.0),
        }
    }

    /// Offers the inputs of an assistance system (`vehicle/extensions/tech/adasInput.lua`).
    ///
    /// The assistant takes the throttle by asking for less than the driver last did, and the brake
    /// by asking for more. Any other value hands the pedal back, but the pedal stays where it is
    /// until the driver's next input. The steering is only a force on a real wheel, and is ignored.
    pub fn assist(&mut self, change: InputChange) {
        if let Some(throttle) = change.throttle {
            let sources = &mut self.throttle_sources;
            sources.choose(throttle < sources.last_driver_input.unwrap_or(1.0));
        }
        if let Some(brake) = change.brake {
            let sources = &mut self.brake_sources;
            sources.choose(brake > sources.last_driver_input.unwrap_or(0.0));
        }
        let pedals = InputChange {
            steering: None,
            ..change
        };
        self.command_from(InputSource::Assistant, pedals);
    }

    /// Lets the pedals and the parking brake obey the driver and the assistant, and the AI if
    /// `is_allowed`.
    pub(crate) fn allow_ai_pedals(&mut self, is_allowed: bool) {
        for (sources, position) in [
            (&mut self.throttle_sources, &mut self.commanded.throttle),
            (&mut self.brake_sources, &mut self.commanded.brake),
            (
                &mut self.parking_brake_sources,
                &mut self.commanded.parking_brake,
            ),
        ] {
            // The game releases the pedal in the AI's name, which works only if a list names the
            // AI.
            if sources.allowed.is_some_and(|allowed| allowed.ai) {
                *position = 0.0;
            }
            sources.allowed = Some(AllowedSources {
                driver: true,
                ai: is_allowed,
                assistant: true,
            });
        }
    }

    /// Whether both the throttle and the brake obey the AI.
    pub fn are_ai_pedals_allowed(&self) -> bool {
        self.throttle_sources.obeys(InputSource::Ai) && self.brake_sources.obeys(InputSource::Ai)
    }

    /// Applies the parking brake and arms its release, and lets every source work the pedals again.
    /// Pedals and steering stay as commanded.
    pub(super) fn reset(&mut self) {
        let has_had_assistant =
            self.throttle_sources.allowed.is_some() || self.brake_sources.allowed.is_some();
        let commanded = Inputs {
            parking_brake: 1.0,
            ..self.commanded
        };
        *self = Self {
            commanded,
            ..Self::default()
        };
        if has_had_assistant {
            self.allow_ai_pedals(true);
        }
    }

    /// Moves [`Self::filtered`] towards the commanded inputs for `dt_s`.
    pub(super) fn filter(&mut self, spec: &VehicleSpec, dt_s: f64) {
        let commanded = self.commanded;
        let filtered = &mut self.filtered;
        filtered.throttle = commanded.throttle;
        filtered.brake = commanded.brake;
        let max_travel = LEVER_RATE_PER_S * dt_s;
        filtered.clutch = approach(filtered.clutch, commanded.clutch, max_travel);
        filtered.parking_brake =
            approach(filtered.parking_brake, commanded.parking_brake, max_travel);

        filtered.steering = if self.is_steered_by_ai {
            let rate_per_s = AI_STEERING_RATE_DEG_PER_S / spec.steering_wheel_lock_deg;
            approach(filtered.steering, commanded.steering, rate_per_s * dt_s)
        } else {
            filter_manual_steering(filtered.steering, commanded.steering, spec, dt_s)
        };
    }

    /// The filtered inputs with the cruise control's pedals, if it overrides them.
    pub(super) fn with_cruise_control(&self) -> Inputs {
        match self.cruise {
            Some(Pedals { throttle, brake }) => Inputs {
                throttle,
                brake,
                ..self.filtered
            },
            None => self.filtered,
        }
    }

    /// Releases the parking brake of a newly spawned or reset vehicle, once. The vehicle calls this
    /// while its engine gets throttle.
    pub(super) fn auto_release_parking_brake(&mut self) {
        if self.is_auto_release_armed && self.commanded.parking_brake > 0.0 {
            self.is_auto_release_armed = false;
            self.commanded.parking_brake = 0.0;
        }
    }
}

/// The steering position after it has moved towards a client's `target` for `dt_s`.
fn filter_manual_steering(position: f64, target: f64, spec: &VehicleSpec, dt_s: f64) -> f64 {
    /// Without a minimum rate, the wheel would never quite reach its target.
    const MIN_RATE_PER_S: f64 = 0.05;
    let gap = target - position;
    let is_returning = gap * position < 0.0;
    let return_factor = if is_returning { 2.0 } else { 1.0 };
    let max_rate_per_s = STEERING_RATE_DEG_PER_S / spec.steering_wheel_lock_deg * return_factor;
    let rate_per_s = (gap.abs() * STEERING_CLOSING_PER_S + MIN_RATE_PER_S).min(max_rate_per_s);
    approach(position, target, rate_per_s * dt_s)
}
