//! The throttle and the brake for a wanted speed.

use crate::DrivingLaws;
use crate::driver::Car;
use crate::math::smooth;
use crate::vehicle::{Inputs, Pedals, STANDSTILL_MPS};

/// Below this wanted speed there is no throttle, and at least half the brake.
pub(in crate::driver) const LEAST_WANTED_MPS: f64 = 0.24;

/// The speed that a driver wants, and how hard it may try.
#[derive(Debug, Clone, Copy)]
pub(in crate::driver) struct SpeedDemand {
    pub wanted_mps: f64,
    /// The speed above which the throttle closes, with no margin and no braking.
    pub legal_mps: f64,
    pub aggression: f64,
    /// The acceleration that the driver may use.
    pub budget_mps2: f64,
    pub gravity_mps2: f64,
    /// Whether the driver has been told to stop.
    pub is_stopping: bool,
}

/// The pedals of a driver that has no plan.
pub(super) fn direct(car: &Car, wanted_mps: f64) -> Pedals {
    let error_mps = wanted_mps - car.speed_mps;
    let brake = if car.forward_mps > STANDSTILL_MPS {
        -error_mps
    } else {
        0.0
    };
    let throttle = if wanted_mps > LEAST_WANTED_MPS {
        error_mps
    } else {
        0.0
    };
    Pedals {
        throttle: throttle.clamp(0.0, 1.0),
        brake: brake.clamp(0.0, 1.0),
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct SpeedControl {
    /// The wanted speed less the car's, after a lag on its growth.
    error_mps: f64,
    model: ThrottleModel,
    /// The throttle that the model asks for, after a lag on its growth. It may lie outside the
    /// pedal's range.
    model_throttle: f64,
}

impl SpeedControl {
    pub fn engage(&mut self) {
        self.error_mps = 0.0;
        self.model_throttle = 0.0;
    }

    pub fn pedals(
        &mut self,
        car: &Car,
        demand: &SpeedDemand,
        last: &Inputs,
        laws: &DrivingLaws,
        dt_s: f64,
    ) -> Pedals {
        let most_braking_mps2 = car.usable_grip() * demand.gravity_mps2;
        let mut wanted_mps = demand.wanted_mps;
        if demand.is_stopping {
            wanted_mps = wanted_mps
                .min(car.speed_mps - most_braking_mps2 * dt_s)
                .max(0.0);
        }
        let error_mps = wanted_mps - car.speed_mps;
        let is_growing = 0.0 <= self.error_mps && self.error_mps <= error_mps;
        self.error_mps = if is_growing {
            smooth(self.error_mps, error_mps, laws.speed_error_rise_per_s, dt_s)
        } else {
            error_mps
        };

        let Pedals {
            mut throttle,
            mut brake,
        } = if laws.learns_throttle {
            let share = if self.error_mps > 0.0 {
                (self.error_mps / (0.25 * wanted_mps)).min(1.0)
            } else {
                self.error_mps / 4.0
            };
            let acceleration_mps2 = if demand.is_stopping {
                -most_braking_mps2
            } else {
                share * demand.budget_mps2
            };
            self.by_model(car, demand, acceleration_mps2, last, dt_s)
        } else {
            let margin_mps = ((car.speed_mps - 2.0) / 2.0).clamp(0.0, 1.0);
            let throttle =
                (self.error_mps - margin_mps).min(demand.legal_mps - car.speed_mps) / 2.0;
            Pedals {
                throttle,
                brake: -self.error_mps,
            }
        };
        if wanted_mps < LEAST_WANTED_MPS {
            throttle = 0.0;
            brake = brake.max(0.5);
        }
        // Arcade mode holds a standing car by itself, and would take the brake for reverse.
        if car.forward_mps < STANDSTILL_MPS {
            brake = 0.0;
        }
        Pedals {
            throttle: throttle.clamp(0.0, 1.0),
            brake: brake.clamp(0.0, 1.0),
        }
    }

    fn by_model(
        &mut self,
        car: &Car,
        demand: &SpeedDemand,
        wanted_mps2: f64,
        last: &Inputs,
        dt_s: f64,
    ) -> Pedals {
        if last.brake <= 0.0
            && last.parking_brake <= 0.0
            && (!car.is_declutched || car.speed_mps < 0.5)
        {
            self.model.learn(
                last.throttle,
                car.acceleration_mps2,
                -car.climb * demand.gravity_mps2,
                dt_s,
            );
        }
        let throttle = (wanted_mps2 - self.model.coasting_mps2) / self.model.full_throttle_mps2;
        let rise_per_s = 0.8 + 4.2 * ((demand.aggression - 0.3) / 0.7).clamp(0.0, 1.0);
        self.model_throttle = smooth(self.model_throttle, throttle, rise_per_s, dt_s).min(throttle);
        // The brake gives one full pedal for each m/s² beyond what coasting does.
        let brake = if self.model_throttle < 0.0 {
            self.model.coasting_mps2 - wanted_mps2
        } else {
            0.0
        };
        Pedals {
            throttle: self.model_throttle,
            brake,
        }
    }
}

/// The car's acceleration as a straight line in the throttle, fitted by least squares over the last
/// few seconds.
#[derive(Debug, Clone, PartialEq)]
struct ThrottleModel {
    /// The slope of the line.
    full_throttle_mps2: f64,
    /// The acceleration with the throttle closed.
    coasting_mps2: f64,
    /// The fading sums over the samples of 1, x, x², y and xy, where x is the throttle and y the
    /// acceleration.
    sums: [f64; 5],
}

impl Default for ThrottleModel {
    fn default() -> Self {
        Self {
            full_throttle_mps2: 0.3,
            coasting_mps2: -0.1,
            sums: [0.0, 0.0, 0.001, 0.0, 0.0],
        }
    }
}

impl ThrottleModel {
    /// `downhill_mps2` is the pull of the slope, which no coasting car can outdo.
    fn learn(&mut self, throttle: f64, acceleration_mps2: f64, downhill_mps2: f64, dt_s: f64) {
        const WINDOW_S: f64 = 3.0;
        const LEAST_SLOPE_MPS2: f64 = 0.05;
        // Under a steady throttle the samples say nothing of the slope, so the old ones are kept.
        let [count, x, xx, ..] = self.sums;
        let is_ill_conditioned =
            (xx * count - x * x).powi(2) < 1e-6 * (xx * xx + x * x) * (x * x + count * count);
        let kept = if is_ill_conditioned {
            0.99998
        } else {
            1.0 - 2.0 * dt_s / (WINDOW_S + dt_s)
        };
        let sample = [
            1.0,
            throttle,
            throttle * throttle,
            acceleration_mps2,
            throttle * acceleration_mps2,
        ];
        for (sum, term) in self.sums.iter_mut().zip(sample) {
            *sum = *sum * kept + term;
        }

        let [count, x, xx, y, xy] = self.sums;
        let determinant = (xx * count - x * x).max(1e-300);
        let slope = ((count * xy - x * y) / determinant).max(LEAST_SLOPE_MPS2);
        let intercept = ((xx * y - x * xy) / determinant).min(downhill_mps2);
        self.full_throttle_mps2 = ((xy - intercept * x) / xx.max(1e-300)).max(LEAST_SLOPE_MPS2);
        self.coasting_mps2 = ((y - slope * x) / count).min(downhill_mps2);
    }
}
