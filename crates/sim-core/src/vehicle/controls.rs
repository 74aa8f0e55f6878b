//! Pedals and wheel: what the driver asks for, and the filter through which it reaches the car.

use super::Pedals;
use crate::VehicleSpec;
use crate::math::approach;

/// The clutch and the parking brake travel this many full strokes a second.
const LEVER_RATE_PER_S: f64 = 10.0;
/// The fastest that the steering wheel turns away from the centre. It returns twice as fast.
const STEERING_RATE_DEG_PER_S: f64 = 1100.0;
/// Near its target the wheel slows, closing the gap at this rate.
const STEERING_CLOSING_PER_S: f64 = 25.0;
/// The AI's steering has a filter of its own, which turns the wheel at this even rate
/// (`vehicle/input.lua`).
const AI_STEERING_RATE_DEG_PER_S: f64 = 1800.0;

/// The position of each control.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Inputs {
    /// From -1, full left, to 1, full right.
    pub steering: f64,
    /// From 0 to 1.
    pub throttle: f64,
    /// From 0 to 1.
    pub brake: f64,
    /// From 0 to 1.
    pub parking_brake: f64,
    /// From 0 to 1, which is pressed.
    pub clutch: f64,
}

/// New positions for some controls. The others keep theirs.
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
    commanded: Inputs,
    assist: Assist,
    /// What has reached the car.
    pub filtered: Inputs,
    /// The steering that has reached the car, less an assistant's correction.
    pub unassisted_steering: f64,
    /// What a cruise control asks for in place of the pedals.
    pub(crate) cruise: Option<Pedals>,
    /// Whether the first throttle will release the parking brake.
    auto_release: bool,
    /// Whether the AI has steered last.
    is_steered_by_ai: bool,
}

/// What an assistance system lays over the driver's inputs.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Assist {
    throttle_ceiling: f64,
    brake_floor: f64,
    steering_correction: f64,
}

impl Default for Controls {
    fn default() -> Self {
        let parked = Inputs {
            parking_brake: 1.0,
            ..Inputs::default()
        };
        let assist = Assist {
            throttle_ceiling: 1.0,
            brake_floor: 0.0,
            steering_correction: 0.0,
        };
        Self {
            commanded: parked,
            assist,
            filtered: parked,
            unassisted_steering: 0.0,
            cruise: None,
            auto_release: true,
            is_steered_by_ai: false,
        }
    }
}

fn take(control: &mut f64, value: Option<f64>, min: f64) {
    *control = value.map_or(*control, |value| value.clamp(min, 1.0));
}

impl Controls {
    /// Takes the driver's inputs. Values out of range are clamped.
    pub fn command(&mut self, change: InputChange) {
        self.is_steered_by_ai &= change.steering.is_none();
        let was_parked = self.commanded.parking_brake > 0.0;
        take(&mut self.commanded.steering, change.steering, -1.0);
        take(&mut self.commanded.throttle, change.throttle, 0.0);
        take(&mut self.commanded.brake, change.brake, 0.0);
        take(&mut self.commanded.parking_brake, change.parking_brake, 0.0);
        take(&mut self.commanded.clutch, change.clutch, 0.0);
        // In the game a release by hand overlaps the first throttle, and so uses up the automatic
        // one.
        self.auto_release &= !(was_parked && self.commanded.parking_brake == 0.0);
    }

    /// Takes the inputs of the AI.
    pub(crate) fn command_as_driver(&mut self, inputs: Inputs) {
        self.command(inputs.into());
        self.is_steered_by_ai = true;
    }

    /// What the driver has last asked for.
    pub fn commanded(&self) -> Inputs {
        self.commanded
    }

    /// Takes an assistance system's inputs: a ceiling on the throttle, a floor under the brake, and
    /// a correction to the steering.
    pub fn assist(&mut self, change: InputChange) {
        take(&mut self.assist.steering_correction, change.steering, -1.0);
        take(&mut self.assist.throttle_ceiling, change.throttle, 0.0);
        take(&mut self.assist.brake_floor, change.brake, 0.0);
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

    pub(super) fn filter(&mut self, spec: &VehicleSpec, dt_s: f64) {
        let (commanded, assist, filtered) = (self.commanded, self.assist, &mut self.filtered);
        filtered.throttle = commanded.throttle.min(assist.throttle_ceiling);
        filtered.brake = commanded.brake.max(assist.brake_floor);
        filtered.clutch = approach(filtered.clutch, commanded.clutch, LEVER_RATE_PER_S * dt_s);
        filtered.parking_brake = approach(
            filtered.parking_brake,
            commanded.parking_brake,
            LEVER_RATE_PER_S * dt_s,
        );
        let corrected = (commanded.steering + assist.steering_correction).clamp(-1.0, 1.0);
        let turn = |position, target| {
            if self.is_steered_by_ai {
                approach(
                    position,
                    target,
                    AI_STEERING_RATE_DEG_PER_S / spec.steering_wheel_lock_deg * dt_s,
                )
            } else {
                turn_wheel(position, target, spec, dt_s)
            }
        };
        filtered.steering = turn(filtered.steering, corrected);
        self.unassisted_steering = turn(self.unassisted_steering, commanded.steering);
    }

    /// The driver's brake overrules a cruise control.
    pub(super) fn under_cruise_control(&self) -> Inputs {
        match self.cruise {
            Some(Pedals { throttle, brake }) if self.filtered.brake == 0.0 => Inputs {
                throttle,
                brake,
                ..self.filtered
            },
            _ => self.filtered,
        }
    }

    /// Releases the parking brake of a fresh vehicle. Called while the engine gets throttle.
    pub(super) fn drive_off(&mut self) {
        if self.auto_release && self.commanded.parking_brake > 0.0 {
            self.auto_release = false;
            self.commanded.parking_brake = 0.0;
        }
    }
}

fn turn_wheel(position: f64, target: f64, spec: &VehicleSpec, dt_s: f64) -> f64 {
    const LEAST_RATE_PER_S: f64 = 0.05;
    let gap = target - position;
    let returning = gap * position < 0.0;
    let limit_per_s =
        STEERING_RATE_DEG_PER_S / spec.steering_wheel_lock_deg * if returning { 2.0 } else { 1.0 };
    approach(
        position,
        target,
        (gap.abs() * STEERING_CLOSING_PER_S + LEAST_RATE_PER_S).min(limit_per_s) * dt_s,
    )
}
