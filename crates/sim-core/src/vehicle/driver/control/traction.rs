//! The factors by which the AI eases its pedals when the tyres slip or the car runs wide
//! (`driveToTarget` in `vehicle/ai.lua`).

use crate::DrivingLaws;
use crate::math::{approach, smooth};
use crate::vehicle::Pedals;
use crate::vehicle::driver::CarState;

/// Slip is compared with the car's speed, but with no less than this speed.
const MIN_REFERENCE_SPEED_MPS: f64 = 3.0;

/// The AI's own traction and stability control, which works through the pedals.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct TractionControl {
    /// The smoothed factor for wheelspin. It is `None` at first, since its initial value depends on
    /// the release.
    smoothed_wheelspin_factor: Option<f64>,
    /// The decaying integral of the car's error towards the outside of bends, from -1 to 1.
    outward_error_integral: f64,
}

/// The speed that slip is compared with.
fn reference_speed_mps(car: &CarState) -> f64 {
    car.forward_speed_mps.abs().max(MIN_REFERENCE_SPEED_MPS)
}

/// The factor on the brake for wheel slip in release 0.33, which is a half at 7 % of slip.
pub(super) fn brake_slip_factor(car: &CarState) -> f64 {
    (1.0 - 4.0 * car.slip.mean_mps / reference_speed_mps(car))
        .max(0.0)
        .powi(2)
}

/// The factor on the throttle for wheelspin, before any smoothing.
pub(super) fn wheelspin_factor(car: &CarState) -> f64 {
    (1.0 - car.slip.driven_mps.powi(2) / reference_speed_mps(car)).max(0.0)
}

/// The factor on the throttle while the car slides towards the side of its target.
pub(super) fn oversteer_factor(car: &CarState, bearing_rad: f64, dt_s: f64) -> f64 {
    let sideways_mps = car.right().dot(car.velocity_mps);
    if car.speed_mps <= 1.0 || sideways_mps * bearing_rad <= 0.0 {
        return 1.0;
    }
    // The game multiplies the turn within one frame by the frame's length once more
    // (`driveToTarget` in `vehicle/ai.lua`).
    let yaw_weight = (10_000.0 * car.yaw_rate_rad_per_s.abs() * dt_s * dt_s).min(1.0);
    let steering_weight = (6.0 * bearing_rad * bearing_rad * car.speed_mps).min(1.0);
    (1.0 - 0.05 * sideways_mps.abs() * car.speed_mps * steering_weight * yaw_weight).max(0.0)
}

impl TractionControl {
    /// The state after a reset of the vehicle, where the factor for wheelspin is 1 (`reset` in
    /// `vehicle/ai.lua`).
    pub fn after_reset() -> Self {
        Self {
            smoothed_wheelspin_factor: Some(1.0),
            outward_error_integral: 0.0,
        }
    }

    /// Advances by one frame, and returns the factors that multiply the two pedals.
    pub fn pedal_factors(
        &mut self,
        car: &CarState,
        bearing_rad: f64,
        outward_error_m: Option<f64>,
        laws: &DrivingLaws,
        dt_s: f64,
    ) -> Pedals {
        let understeer = self.update_understeer(car, bearing_rad, outward_error_m, dt_s);
        if car.forward_speed_mps.abs() <= 0.05 {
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

        let understeer_factors = Pedals {
            throttle: (1.0 - understeer).max(0.0),
            brake: (1.0 - understeer * understeer).max(0.0),
        };
        let oversteer = oversteer_factor(car, bearing_rad, dt_s);
        let wheelspin = wheelspin_factor(car);
        let smoothed_wheelspin = self.smooth_wheelspin_factor(wheelspin, laws, dt_s);
        if laws.uses_smallest_slip_factor {
            // This factor on the brake takes nothing up to 5 % of slip, and half at 13 %.
            let rolling_fraction = (1.0 - car.slip.mean_mps / reference_speed_mps(car)).max(0.0);
            Pedals {
                throttle: oversteer
                    .min(understeer_factors.throttle)
                    .min(smoothed_wheelspin),
                brake: understeer_factors.brake.min(1.5 * rolling_fraction.powi(8)),
            }
        } else {
            Pedals {
                throttle: oversteer
                    * understeer_factors.throttle
                    * wheelspin.min(smoothed_wheelspin),
                brake: understeer_factors.brake * brake_slip_factor(car),
            }
        }
    }

    /// Moves the smoothed factor for wheelspin towards `factor`, and returns the new value.
    fn smooth_wheelspin_factor(&mut self, factor: f64, laws: &DrivingLaws, dt_s: f64) -> f64 {
        const RISE_PER_S: f64 = 0.9;
        let initial = if laws.uses_smallest_slip_factor {
            1.0
        } else {
            0.0
        };
        let previous = self.smoothed_wheelspin_factor.unwrap_or(initial);
        let rate_per_s = if factor >= previous {
            RISE_PER_S
        } else {
            laws.wheelspin_fall_per_s
        };
        let smoothed = smooth(previous, factor, rate_per_s, dt_s);
        self.smoothed_wheelspin_factor = Some(smoothed);
        smoothed
    }

    /// Integrates the outward error, and returns a measure of understeer. At 1 or more, the AI
    /// lifts off both pedals.
    fn update_understeer(
        &mut self,
        car: &CarState,
        bearing_rad: f64,
        outward_error_m: Option<f64>,
        dt_s: f64,
    ) -> f64 {
        let speed_mps = car.forward_speed_mps;
        if speed_mps > MIN_REFERENCE_SPEED_MPS
            && let Some(error_m) = outward_error_m
        {
            let integral = (self.outward_error_integral + error_m * dt_s / 2.0).clamp(-1.0, 1.0);
            // The integral decays by 1 each second.
            self.outward_error_integral = approach(integral, 0.0, dt_s);
            let steering_weight = (4.0 * bearing_rad * bearing_rad).min(1.0);
            integral.max(0.0) * speed_mps * speed_mps * steering_weight
        } else {
            self.outward_error_integral = 0.0;
            0.0
        }
    }
}
