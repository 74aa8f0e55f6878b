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

/// The controls of one vehicle.
#[derive(Debug, Clone, PartialEq)]
pub struct Controls {
    /// The inputs that the driver last asked for.
    commanded: Inputs,
    assist: AssistOverride,
    /// The inputs that have reached the car, after the assistance system and the rate limits.
    pub filtered: Inputs,
    /// The steering that has reached the car, without the assistance system's correction.
    pub unassisted_steering: f64,
    /// The throttle and the brake that a cruise control asks for in place of the driver's.
    pub(crate) cruise: Option<Pedals>,
    /// Whether the first use of the throttle will release the parking brake.
    is_auto_release_armed: bool,
    /// Whether the last steering command came from the AI.
    is_steered_by_ai: bool,
}

/// The limits and the correction that an assistance system lays over the driver's inputs.
#[derive(Debug, Clone, Copy, PartialEq)]
struct AssistOverride {
    max_throttle: f64,
    min_brake: f64,
    steering_correction: f64,
}

impl Default for Controls {
    fn default() -> Self {
        let parked = Inputs {
            parking_brake: 1.0,
            ..Inputs::default()
        };
        Self {
            commanded: parked,
            assist: AssistOverride {
                max_throttle: 1.0,
                min_brake: 0.0,
                steering_correction: 0.0,
            },
            filtered: parked,
            unassisted_steering: 0.0,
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
        if change.steering.is_some() {
            self.is_steered_by_ai = false;
        }
        let was_parked = self.commanded.parking_brake > 0.0;
        set_clamped(&mut self.commanded.steering, change.steering, -1.0);
        set_clamped(&mut self.commanded.throttle, change.throttle, 0.0);
        set_clamped(&mut self.commanded.brake, change.brake, 0.0);
        set_clamped(&mut self.commanded.parking_brake, change.parking_brake, 0.0);
        set_clamped(&mut self.commanded.clutch, change.clutch, 0.0);
        // In the game, a release by hand overlaps the first throttle, and so uses up the automatic
        // release (`vehicle/controller/vehicleController/vehicleController.lua`).
        if was_parked && self.commanded.parking_brake == 0.0 {
            self.is_auto_release_armed = false;
        }
    }

    /// Sets all inputs on behalf of the AI, whose steering has a filter of its own.
    pub(crate) fn command_from_ai(&mut self, inputs: Inputs) {
        self.command(inputs.into());
        self.is_steered_by_ai = true;
    }

    /// The inputs that the driver last asked for.
    pub fn commanded(&self) -> Inputs {
        self.commanded
    }

    /// Sets the inputs of an assistance system.
    ///
    /// The throttle is an upper limit on the driver's, the brake is a lower limit, and the steering
    /// is added to the driver's. The parking brake and the clutch replace the driver's.
    pub fn assist(&mut self, change: InputChange) {
        set_clamped(&mut self.assist.steering_correction, change.steering, -1.0);
        set_clamped(&mut self.assist.max_throttle, change.throttle, 0.0);
        set_clamped(&mut self.assist.min_brake, change.brake, 0.0);
        self.command(InputChange {
            parking_brake: change.parking_brake,
            clutch: change.clutch,
            ..Default::default()
        });
    }

    /// Applies the parking brake and arms its release. Pedals and steering stay as commanded.
    pub(super) fn reset(&mut self) {
        let commanded = Inputs {
            parking_brake: 1.0,
            ..self.commanded
        };
        *self = Self {
            commanded,
            assist: self.assist,
            ..Self::default()
        };
    }

    /// Moves [`Self::filtered`] towards the commanded inputs for `dt_s`.
    pub(super) fn filter(&mut self, spec: &VehicleSpec, dt_s: f64) {
        let commanded = self.commanded;
        let filtered = &mut self.filtered;
        filtered.throttle = commanded.throttle.min(self.assist.max_throttle);
        filtered.brake = commanded.brake.max(self.assist.min_brake);
        let max_travel = LEVER_RATE_PER_S * dt_s;
        filtered.clutch = approach(filtered.clutch, commanded.clutch, max_travel);
        filtered.parking_brake =
            approach(filtered.parking_brake, commanded.parking_brake, max_travel);

        let filter_steering = |position, target| {
            if self.is_steered_by_ai {
                let rate_per_s = AI_STEERING_RATE_DEG_PER_S / spec.steering_wheel_lock_deg;
                approach(position, target, rate_per_s * dt_s)
            } else {
                filter_manual_steering(position, target, spec, dt_s)
            }
        };
        let corrected = (commanded.steering + self.assist.steering_correction).clamp(-1.0, 1.0);
        filtered.steering = filter_steering(filtered.steering, corrected);
        self.unassisted_steering = filter_steering(self.unassisted_steering, commanded.steering);
    }

    /// The filtered inputs with the cruise control's pedals, unless the driver is braking.
    pub(super) fn with_cruise_control(&self) -> Inputs {
        match self.cruise {
            Some(Pedals { throttle, brake }) if self.filtered.brake == 0.0 => Inputs {
                throttle,
                brake,
                ..self.filtered
            },
            _ => self.filtered,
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
