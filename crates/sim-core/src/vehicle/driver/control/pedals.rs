//! The throttle and the brake for a desired speed.

use super::throttle_model::{ModelLimits, ThrottleModel};
use crate::DrivingLaws;
use crate::math::smooth;
use crate::vehicle::driver::CarState;
use crate::vehicle::{Inputs, Pedals, STANDSTILL_MPS};

/// Below this desired speed there is no throttle, and at least half the brake (`updateGFX` in
/// `vehicle/ai.lua`).
pub(in crate::vehicle::driver) const MIN_DESIRED_SPEED_MPS: f64 = 0.24;

/// The speed that a driver wants, and how hard it may try.
#[derive(Debug, Clone, Copy)]
pub(in crate::vehicle::driver) struct SpeedSetpoint {
    pub desired_mps: f64,
    /// The speed above which the throttle closes, with no margin and no braking.
    pub legal_mps: f64,
    pub aggression: f64,
    /// The acceleration that the driver may use.
    pub max_acceleration_mps2: f64,
    pub gravity_mps2: f64,
    /// Whether the driver has been told to stop.
    pub is_stopping: bool,
}

/// The pedals of a driver that has no plan: one full pedal for each m/s of error.
pub(super) fn without_plan(car: &CarState, desired_mps: f64) -> Pedals {
    let error_mps = desired_mps - car.speed_mps;
    let brake = if car.forward_speed_mps > STANDSTILL_MPS {
        -error_mps
    } else {
        0.0
    };
    let throttle = if desired_mps > MIN_DESIRED_SPEED_MPS {
        error_mps
    } else {
        0.0
    };
    Pedals {
        throttle: throttle.clamp(0.0, 1.0),
        brake: brake.clamp(0.0, 1.0),
    }
}

/// Works the pedals of a driver that follows a plan.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct SpeedController {
    /// The desired speed minus the car's, after a lag on its growth.
    error_mps: f64,
    model: ThrottleModel,
    /// The throttle that the model asks for, after a lag on its growth. It may lie outside the
    /// pedal's range.
    model_throttle: f64,
}

impl SpeedController {
    /// Clears the lagging values, but keeps the learned model.
    pub fn clear_filters(&mut self) {
        self.error_mps = 0.0;
        self.model_throttle = 0.0;
    }

    /// Advances by one frame, and returns the pedals.
    pub fn pedals(
        &mut self,
        car: &CarState,
        setpoint: &SpeedSetpoint,
        last_inputs: &Inputs,
        laws: &DrivingLaws,
        dt_s: f64,
    ) -> Pedals {
        let max_braking_mps2 = car.usable_grip() * setpoint.gravity_mps2;
        let mut desired_mps = setpoint.desired_mps;
        if setpoint.is_stopping {
            desired_mps = desired_mps
                .min(car.speed_mps - max_braking_mps2 * dt_s)
                .max(0.0);
        }
        let error_mps = desired_mps - car.speed_mps;
        let is_growing = 0.0 <= self.error_mps && self.error_mps <= error_mps;
        self.error_mps = if is_growing {
            smooth(self.error_mps, error_mps, laws.speed_error_rise_per_s, dt_s)
        } else {
            error_mps
        };

        let mut pedals = if laws.learns_throttle {
            let desired_mps2 = if setpoint.is_stopping {
                -max_braking_mps2
            } else {
                self.acceleration_fraction(desired_mps) * setpoint.max_acceleration_mps2
            };
            self.pedals_from_model(car, setpoint, desired_mps2, last_inputs, dt_s)
        } else {
            self.proportional_pedals(car, setpoint)
        };

        if desired_mps < MIN_DESIRED_SPEED_MPS {
            pedals.throttle = 0.0;
            pedals.brake = pedals.brake.max(0.5);
        }
        // Arcade mode holds a stationary car by itself, and would take the brake for reverse.
        if car.forward_speed_mps < STANDSTILL_MPS {
            pedals.brake = 0.0;
        }
        Pedals {
            throttle: pedals.throttle.clamp(0.0, 1.0),
            brake: pedals.brake.clamp(0.0, 1.0),
        }
    }

    /// The unclamped pedals of release 0.33, which are in proportion to the error. The car coasts
    /// within a margin below the desired speed (`updateGFX` in `vehicle/ai.lua`).
    fn proportional_pedals(&self, car: &CarState, setpoint: &SpeedSetpoint) -> Pedals {
        let margin_mps = ((car.speed_mps - 2.0) / 2.0).clamp(0.0, 1.0);
        let shortfall_mps = (self.error_mps - margin_mps).min(setpoint.legal_mps - car.speed_mps);
        Pedals {
            throttle: shortfall_mps / 2.0,
            brake: -self.error_mps,
        }
    }

    /// The fraction of its maximum acceleration that release 0.39 asks for. It is 1 up to three
    /// quarters of the desired speed, and -1 at 4 m/s too fast.
    fn acceleration_fraction(&self, desired_mps: f64) -> f64 {
        if self.error_mps > 0.0 {
            (self.error_mps / (0.25 * desired_mps)).min(1.0)
        } else {
            self.error_mps / 4.0
        }
    }

    /// The unclamped pedals of release 0.39, which updates its model of the car and inverts it for
    /// the desired acceleration.
    fn pedals_from_model(
        &mut self,
        car: &CarState,
        setpoint: &SpeedSetpoint,
        desired_mps2: f64,
        last_inputs: &Inputs,
        dt_s: f64,
    ) -> Pedals {
        // A frame with a brake on, or in the middle of a gear change, says nothing about the
        // throttle.
        let is_valid_sample = last_inputs.brake <= 0.0
            && last_inputs.parking_brake <= 0.0
            && (!car.is_declutched || car.speed_mps < 0.5);
        if is_valid_sample {
            let limits = ModelLimits {
                max_gain_mps2: f64::INFINITY,
                min_coasting_mps2: f64::NEG_INFINITY,
                // No coasting car can outdo the pull of the slope.
                max_coasting_mps2: -car.sin_pitch * setpoint.gravity_mps2,
            };
            self.model
                .learn(last_inputs.throttle, car.acceleration_mps2, limits, dt_s);
        }

        let throttle = self.model.throttle_for(desired_mps2);
        // The rate grows from 0.8 at an aggression of 0.3 to 5 at an aggression of 1.
        let rise_per_s = 0.8 + 4.2 * ((setpoint.aggression - 0.3) / 0.7).clamp(0.0, 1.0);
        self.model_throttle = smooth(self.model_throttle, throttle, rise_per_s, dt_s).min(throttle);
        // The brake gives one full pedal for each m/s² beyond what coasting does.
        let brake = if self.model_throttle < 0.0 {
            self.model.coasting_mps2 - desired_mps2
        } else {
            0.0
        };
        Pedals {
            throttle: self.model_throttle,
            brake,
        }
    }
}
