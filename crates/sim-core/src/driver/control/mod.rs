//! Control: from a target and a wanted speed to the wheel and the pedals, by the laws of the game's
//! `vehicle/ai.lua`.
//!
//! The steering input is the target's bearing. `pedals` answers the error in speed, and `traction`
//! takes some of that back when the tyres slip. `manoeuvres` takes over when the car is stuck or
//! faces away. Timed scripts and the cruise control have controllers of their own in `script` and
//! `cruise`.

pub(super) mod cruise;
mod manoeuvres;
mod pedals;
mod script;
#[cfg(test)]
mod tests;
mod traction;

use glam::DVec2;

pub(super) use manoeuvres::Room;
pub(super) use pedals::{LEAST_WANTED_MPS, SpeedDemand};
pub(super) use script::Script;
pub use script::ScriptNode;

use super::Car;
use crate::DrivingLaws;
use crate::math::approach;
use crate::vehicle::{Inputs, Pedals, STANDSTILL_MPS};
use manoeuvres::Manoeuvres;
use pedals::SpeedControl;
use traction::Traction;

/// Below this speed the AI takes its car to have stopped.
pub(super) const STOPPED_MPS: f64 = 0.15;

/// The target and the speed that the controller is asked for in one frame.
#[derive(Debug, Clone, Copy)]
pub(super) struct Demand {
    pub target: DVec2,
    pub speed: SpeedDemand,
    /// How far the car runs outside its line.
    pub outside_m: Option<f64>,
    /// Whether the car follows a plan. Otherwise it heads straight for another vehicle, or away
    /// from one.
    pub has_plan: bool,
    pub laws: &'static DrivingLaws,
}

/// The memory of the controller.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Controller {
    speed: SpeedControl,
    traction: Traction,
    pub manoeuvres: Manoeuvres,
    /// The throttle after its rate limit.
    throttle: f64,
    /// The inputs of the last frame.
    pub last: Inputs,
}

/// The inputs of a car that is left standing.
pub(super) fn parked() -> Inputs {
    Inputs {
        parking_brake: 1.0,
        ..Inputs::default()
    }
}

/// The inputs that slow a car in either direction. Arcade mode swaps the pedals in reverse, and
/// holds a standing car.
pub(super) fn braking(car: &Car, pedal: f64) -> Inputs {
    Inputs {
        throttle: if car.forward_mps < -STANDSTILL_MPS {
            pedal
        } else {
            0.0
        },
        brake: if car.forward_mps > STANDSTILL_MPS {
            pedal
        } else {
            0.0
        },
        ..Inputs::default()
    }
}

impl Controller {
    /// Starts afresh for a new mode.
    pub fn engage(&mut self) {
        self.speed.engage();
        self.manoeuvres = Manoeuvres::default();
    }

    /// Starts afresh after the vehicle was reset.
    pub fn reset(&mut self) {
        self.engage();
        self.traction = Traction::after_reset();
        self.throttle = 0.0;
        self.last = Inputs::default();
    }

    /// The inputs for one frame.
    pub fn drive(&mut self, car: &Car, demand: &Demand, room: &dyn Room, dt_s: f64) -> Inputs {
        /// The cosine of 75°.
        const LEAST_UPRIGHTNESS: f64 = 0.2588;
        if car.uprightness <= LEAST_UPRIGHTNESS {
            return Inputs::default();
        }
        let towards = (demand.target - car.place()).normalize_or(car.heading);
        let mut bearing_rad = libm::asin(car.right().dot(towards).clamp(-1.0, 1.0));
        let pedals = if demand.has_plan {
            self.speed
                .pedals(car, &demand.speed, &self.last, demand.laws, dt_s)
        } else {
            if towards.dot(car.heading) < 0.0 {
                bearing_rad = 1.0_f64.copysign(bearing_rad);
            }
            pedals::direct(car, demand.speed.wanted_mps)
        };
        let factors = self
            .traction
            .factors(car, bearing_rad, demand.outside_m, demand.laws, dt_s);
        let mut pedals = Pedals {
            throttle: pedals.throttle * factors.throttle,
            brake: pedals.brake * factors.brake,
        };

        self.manoeuvres
            .watch_for_being_stuck(car, demand, &self.last, dt_s);
        if let Some(inputs) = self.manoeuvres.back_out(car, towards, pedals, dt_s) {
            return inputs;
        }
        if demand.has_plan
            && let Some(inputs) =
                self.manoeuvres
                    .turn_around(car, towards, demand.speed.aggression, room, dt_s)
        {
            return inputs;
        }

        let is_rolling_back = car.forward_mps < 0.0 && car.speed_mps > 0.1;
        if is_rolling_back {
            // In reverse gear the throttle brakes.
            pedals = Pedals {
                throttle: 0.5 * factors.throttle,
                brake: 0.0,
            };
        }
        let is_sharp_turn = demand.laws.pulls_parking_brake_in_turns
            && bearing_rad.abs() > 0.97
            && (4.0..30.0).contains(&car.forward_mps)
            && pedals.brake == 0.0;
        let is_waiting = car.speed_mps < STOPPED_MPS && demand.speed.wanted_mps < LEAST_WANTED_MPS;
        Inputs {
            steering: bearing_rad,
            throttle: self.limit_throttle(
                pedals.throttle,
                demand.speed.aggression + car.climb.max(0.0),
                dt_s,
            ),
            brake: pedals.brake,
            parking_brake: if is_sharp_turn || is_waiting {
                1.0
            } else {
                0.0
            },
            clutch: 0.0,
        }
    }

    /// The throttle closes at once, and opens the faster the more aggressive the driver is.
    fn limit_throttle(&mut self, wanted: f64, aggression: f64, dt_s: f64) -> f64 {
        let squared = aggression * aggression;
        let rate_per_s = (10.0 * squared * squared).max(0.2);
        self.throttle = approach(self.throttle, wanted, rate_per_s * dt_s).min(wanted);
        self.throttle
    }
}
