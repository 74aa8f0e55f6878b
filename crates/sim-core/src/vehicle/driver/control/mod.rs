//! Control: from a steering target and a desired speed to the wheel and the pedals, by the laws of
//! `driveToTarget` in the game's `vehicle/ai.lua`.
//!
//! [`Controller::drive`] receives a [`Setpoint`] in each frame. The steering input is simply the
//! target's bearing in radians. `pedals` turns the error in speed into throttle and brake, and
//! `traction` scales both down when the tyres slip or the car runs wide. `manoeuvres` then replaces
//! those inputs while the car is stuck or faces away from its target.
//!
//! Timed scripts and the cruise control have controllers of their own, in `script` and `cruise`.

pub(super) mod cruise;
mod manoeuvres;
mod pedals;
mod script;
#[cfg(test)]
mod tests;
mod throttle_model;
mod traction;

use glam::DVec2;

pub(super) use manoeuvres::FreeSpace;
pub(super) use pedals::{MIN_DESIRED_SPEED_MPS, SpeedSetpoint};
pub(super) use script::ScriptFollower;
pub use script::ScriptNode;

use super::CarState;
use crate::DrivingLaws;
use crate::math::approach;
use crate::vehicle::{Inputs, Pedals, STANDSTILL_MPS};
use manoeuvres::Manoeuvres;
use pedals::SpeedController;
use traction::TractionControl;

/// The speed below which the AI takes its car to have stopped.
pub(super) const STOPPED_MPS: f64 = 0.15;

/// The target and the speed that the controller is asked for in one frame.
#[derive(Debug, Clone, Copy)]
pub(super) struct Setpoint {
    /// The position to steer towards.
    pub target: DVec2,
    pub speed: SpeedSetpoint,
    /// How far the car is off its path towards the outside of a bend.
    pub outward_error_m: Option<f64>,
    /// Whether the car follows a plan. Otherwise it heads straight for another vehicle, or away
    /// from one.
    pub has_plan: bool,
    pub laws: &'static DrivingLaws,
}

/// Turns a [`Setpoint`] into inputs, and holds the state that this needs between frames.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Controller {
    speed: SpeedController,
    traction: TractionControl,
    pub manoeuvres: Manoeuvres,
    /// The throttle after its rate limit.
    throttle: f64,
    /// The inputs that were last applied to the vehicle. The caller of [`Self::drive`] sets them.
    pub last_inputs: Inputs,
}

/// The inputs of a parked car: only the parking brake.
pub(super) fn parked_inputs() -> Inputs {
    Inputs {
        parking_brake: 1.0,
        ..Inputs::default()
    }
}

/// The inputs that slow a car in either direction. Arcade mode swaps the pedals in reverse, and
/// holds a stationary car by itself.
pub(super) fn braking_inputs(car: &CarState, pedal: f64) -> Inputs {
    let mut inputs = Inputs::default();
    if car.forward_speed_mps > STANDSTILL_MPS {
        inputs.brake = pedal;
    } else if car.forward_speed_mps < -STANDSTILL_MPS {
        inputs.throttle = pedal;
    }
    inputs
}

impl Controller {
    /// Clears the speed controller's filters, and ends any manoeuvre.
    pub fn on_mode_change(&mut self) {
        self.speed.clear_filters();
        self.manoeuvres = Manoeuvres::default();
    }

    /// Clears all state except the learned model of the throttle.
    pub fn on_vehicle_reset(&mut self) {
        self.on_mode_change();
        self.traction = TractionControl::after_reset();
        self.throttle = 0.0;
        self.last_inputs = Inputs::default();
    }

    /// Computes the inputs for one frame.
    pub fn drive(
        &mut self,
        car: &CarState,
        setpoint: &Setpoint,
        free_space: &dyn FreeSpace,
        dt_s: f64,
    ) -> Inputs {
        /// The game releases all controls beyond a tilt of 75°, which has this cosine
        /// (`vehicle/ai.lua`).
        const MIN_COS_TILT: f64 = 0.2588;
        if car.cos_tilt <= MIN_COS_TILT {
            return Inputs::default();
        }

        let to_target = (setpoint.target - car.position()).normalize_or(car.heading);
        let mut bearing_rad = car.bearing_rad(to_target);
        // A car without a plan does not stop to turn around, and steers at full lock instead.
        if !setpoint.has_plan && to_target.dot(car.heading) < 0.0 {
            bearing_rad = 1.0_f64.copysign(bearing_rad);
        }

        let requested = if setpoint.has_plan {
            self.speed
                .pedals(car, &setpoint.speed, &self.last_inputs, setpoint.laws, dt_s)
        } else {
            pedals::without_plan(car, setpoint.speed.desired_mps)
        };
        let factors = self.traction.pedal_factors(
            car,
            bearing_rad,
            setpoint.outward_error_m,
            setpoint.laws,
            dt_s,
        );
        let mut pedals = Pedals {
            throttle: requested.throttle * factors.throttle,
            brake: requested.brake * factors.brake,
        };

        let aggression = setpoint.speed.aggression;
        self.manoeuvres
            .detect_being_stuck(car, setpoint, &self.last_inputs, dt_s);
        if let Some(inputs) = self.manoeuvres.back_out(car, to_target, pedals, dt_s) {
            return inputs;
        }
        if setpoint.has_plan
            && let Some(inputs) = self
                .manoeuvres
                .turn_around(car, to_target, aggression, free_space, dt_s)
        {
            return inputs;
        }

        let is_rolling_back = car.forward_speed_mps < 0.0 && car.speed_mps > 0.1;
        if is_rolling_back {
            // In reverse gear the throttle brakes.
            pedals = Pedals {
                throttle: 0.5 * factors.throttle,
                brake: 0.0,
            };
        }
        // Release 0.33 makes a handbrake turn towards a target that lies far to one side
        // (`driveToTarget` in `vehicle/ai.lua`).
        let is_handbrake_turn = setpoint.laws.pulls_parking_brake_in_turns
            && bearing_rad.abs() > 0.97
            && (4.0..30.0).contains(&car.forward_speed_mps)
            && pedals.brake == 0.0;
        let is_waiting =
            car.speed_mps < STOPPED_MPS && setpoint.speed.desired_mps < MIN_DESIRED_SPEED_MPS;
        let parking_brake = if is_handbrake_turn || is_waiting {
            1.0
        } else {
            0.0
        };
        // The throttle opens faster uphill.
        let throttle_aggression = aggression + car.sin_pitch.max(0.0);
        Inputs {
            steering: bearing_rad,
            throttle: self.rate_limit_throttle(pedals.throttle, throttle_aggression, dt_s),
            brake: pedals.brake,
            parking_brake,
            clutch: 0.0,
        }
    }

    /// Moves the throttle towards `requested`. It closes at once, and opens at a rate that grows
    /// with the fourth power of the aggression (`driveToTarget` in `vehicle/ai.lua`).
    fn rate_limit_throttle(&mut self, requested: f64, aggression: f64, dt_s: f64) -> f64 {
        let aggression_squared = aggression * aggression;
        let rate_per_s = (10.0 * aggression_squared * aggression_squared).max(0.2);
        self.throttle = approach(self.throttle, requested, rate_per_s * dt_s).min(requested);
        self.throttle
    }
}
