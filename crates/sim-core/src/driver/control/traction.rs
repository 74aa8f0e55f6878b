//! The factors by which the AI eases its pedals when the tyres slip or the car runs wide.

use crate::DrivingLaws;
use crate::driver::Car;
use crate::math::{approach, smooth};
use crate::vehicle::Pedals;

/// Slip is compared with the car's speed, but with no less than this.
const LEAST_SPEED_MPS: f64 = 3.0;

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Traction {
    /// The smoothed factor for wheelspin, once the AI has driven.
    wheelspin_factor: Option<f64>,
    /// How far the car has been outside its line of late, from -1 to 1.
    wideness: f64,
}

/// The older script's factor on the brake, which is a half at 7 % of slip.
pub(super) fn brake_factor(car: &Car) -> f64 {
    (1.0 - 4.0 * car.slip.mean_mps / car.forward_mps.abs().max(LEAST_SPEED_MPS))
        .max(0.0)
        .powi(2)
}

/// The factor on the throttle for wheelspin, before any smoothing.
pub(super) fn wheelspin_factor(car: &Car) -> f64 {
    (1.0 - car.slip.driven_mps.powi(2) / car.forward_mps.abs().max(LEAST_SPEED_MPS)).max(0.0)
}

/// The factor on the throttle while the car slides towards the side of its target.
pub(super) fn oversteer_factor(car: &Car, bearing_rad: f64, dt_s: f64) -> f64 {
    let sideways_mps = car.right().dot(car.velocity_mps);
    if car.speed_mps <= 1.0 || sideways_mps * bearing_rad <= 0.0 {
        return 1.0;
    }
    let turning = (10_000.0 * car.yaw_rate_rad_per_s.abs() * dt_s * dt_s).min(1.0);
    let steering = (6.0 * bearing_rad * bearing_rad * car.speed_mps).min(1.0);
    (1.0 - 0.05 * sideways_mps.abs() * car.speed_mps * steering * turning).max(0.0)
}

impl Traction {
    pub fn after_reset() -> Self {
        Self {
            wheelspin_factor: Some(1.0),
            wideness: 0.0,
        }
    }

    /// The factors that multiply the two pedals.
    pub fn factors(
        &mut self,
        car: &Car,
        bearing_rad: f64,
        outside_m: Option<f64>,
        laws: &DrivingLaws,
        dt_s: f64,
    ) -> Pedals {
        const WHEELSPIN_RISE_PER_S: f64 = 0.9;
        let understeer = self.understeer(car, bearing_rad, outside_m, dt_s);
        let wide = Pedals {
            throttle: (1.0 - understeer).max(0.0),
            brake: (1.0 - understeer * understeer).max(0.0),
        };
        let oversteer = oversteer_factor(car, bearing_rad, dt_s);
        if car.forward_mps.abs() <= 0.05 {
            return Pedals {
                throttle: 1.0,
                brake: 1.0,
            };
        }
        if car.is_airborne {
            return Pedals {
                throttle: 0.0,
                brake: 0.0,
            };
        }

        let wheelspin = wheelspin_factor(car);
        let old = self
            .wheelspin_factor
            .unwrap_or(if laws.keeps_smallest_factor { 1.0 } else { 0.0 });
        let rate_per_s = if wheelspin >= old {
            WHEELSPIN_RISE_PER_S
        } else {
            laws.wheelspin_fall_per_s
        };
        let smoothed = *self
            .wheelspin_factor
            .insert(smooth(old, wheelspin, rate_per_s, dt_s));
        if laws.keeps_smallest_factor {
            let rolling =
                (1.0 - car.slip.mean_mps / car.forward_mps.abs().max(LEAST_SPEED_MPS)).max(0.0);
            Pedals {
                throttle: oversteer.min(wide.throttle).min(smoothed),
                brake: wide.brake.min(1.5 * rolling.powi(8)),
            }
        } else {
            Pedals {
                throttle: oversteer * wide.throttle * wheelspin.min(smoothed),
                brake: wide.brake * brake_factor(car),
            }
        }
    }

    fn understeer(
        &mut self,
        car: &Car,
        bearing_rad: f64,
        outside_m: Option<f64>,
        dt_s: f64,
    ) -> f64 {
        let Some(outside_m) = outside_m.filter(|_| car.forward_mps > LEAST_SPEED_MPS) else {
            self.wideness = 0.0;
            return 0.0;
        };
        let wideness = (self.wideness + outside_m * dt_s / 2.0).clamp(-1.0, 1.0);
        self.wideness = approach(wideness, 0.0, dt_s);
        wideness.max(0.0)
            * car.forward_mps
            * car.forward_mps
            * (4.0 * bearing_rad * bearing_rad).min(1.0)
    }
}
