//! The cruise control of release 0.39: from the gap to an acceleration, and from that to the pedals
//! (`vehicle/extensions/tech/ACC.lua`).

use super::lead::{self, Lead};
use crate::math::{smooth, smoothstep};
use crate::vehicle::driver::control::throttle_model::{ModelLimits, ThrottleModel};
use crate::vehicle::driver::{CarState, WorldView};
use crate::vehicle::{Pedals, STANDSTILL_MPS, ShiftMode};
use crate::{DEFAULT_GRAVITY_MPS2, VehicleId};

/// The deceleration that the cruise control expects of the full brake.
pub(super) const FULL_BRAKE_MPS2: f64 = 9.0;
/// The game divides a frame's change in speed by at least this time.
pub(super) const MIN_DIFFERENCING_S: f64 = 0.1;
const MAX_ACCELERATION_MPS2: f64 = 2.0;
/// The hardest braking on a free road, and the braking with which an approach is planned.
const COMFORTABLE_BRAKING_MPS2: f64 = 1.2;
/// The acceleration for each m/s of error in speed.
const SPEED_GAIN_PER_S: f64 = 0.4;
/// Below this desired speed the throttle stays closed.
const MIN_DESIRED_SPEED_MPS: f64 = 0.5;
/// A throttle below this does not count as driving the car.
const MIN_DRIVING_THROTTLE: f64 = 0.03;
/// The time in which the pedals fade back in after the driver has used the throttle.
const FADE_IN_S: f64 = 1.0;

/// The figures in which a platoon's follower differs from a car on its own.
pub(super) struct GapTuning {
    standstill_gap_m: f64,
    headway_s: f64,
    /// The most that the headway adds to the gap.
    max_headway_m: f64,
    /// The fraction of the comfortable braking with which an approach is planned.
    approach_fraction: f64,
    /// The speed at which the car falls back, for each metre by which it is too near.
    opening_per_s: f64,
    /// The fraction of the lead's braking that the car copies.
    copied_braking: f64,
    /// The time constant of the lag on the desired acceleration.
    lag_s: f64,
}

impl GapTuning {
    pub const ALONE: Self = Self {
        standstill_gap_m: 3.0,
        headway_s: 1.0,
        max_headway_m: 90.0,
        approach_fraction: 1.0,
        opening_per_s: 0.9,
        copied_braking: 0.2,
        lag_s: 0.3,
    };

    const IN_PLATOON: Self = Self {
        standstill_gap_m: 2.0,
        headway_s: 0.32,
        max_headway_m: 38.0,
        approach_fraction: 0.4,
        opening_per_s: 1.0,
        copied_braking: 0.8,
        lag_s: 0.2,
    };

    /// The gap to keep behind a vehicle at the given speed.
    pub fn gap_m(&self, lead_speed_mps: f64) -> f64 {
        self.standstill_gap_m + (lead_speed_mps * self.headway_s).min(self.max_headway_m)
    }
}

/// The speed and the acceleration that the cruise control wants.
struct Demand {
    speed_mps: f64,
    acceleration_mps2: f64,
}

/// The state of a cruise control that is on.
#[derive(Debug, Clone, Default, PartialEq)]
pub(in crate::vehicle::driver) struct AdaptiveCruise {
    pub set_speed_mps: f64,
    lead: Option<Lead>,
    /// The desired acceleration, after its lag.
    acceleration_mps2: f64,
    model: ThrottleModel,
    last_throttle: f64,
    last_brake: f64,
    /// The time until the pedals have faded back in.
    fade_remaining_s: f64,
}

impl AdaptiveCruise {
    pub(super) fn new(set_speed_mps: f64) -> Self {
        Self {
            set_speed_mps,
            ..Self::default()
        }
    }

    /// Leaves the car to the driver for a frame. Only the set speed and the learned model stay.
    pub(super) fn stand_aside(&mut self) {
        *self = Self {
            model: self.model.clone(),
            fade_remaining_s: FADE_IN_S,
            ..Self::new(self.set_speed_mps)
        };
    }

    /// Advances by one frame, and returns the pedals.
    pub(super) fn pedals(
        &mut self,
        car: &CarState,
        view: &WorldView,
        predecessor: Option<VehicleId>,
        min_braking_speed_mps: f64,
        dt_s: f64,
    ) -> Pedals {
        let tuning = match predecessor {
            Some(_) => &GapTuning::IN_PLATOON,
            None => &GapTuning::ALONE,
        };
        let speed_mps = car.velocity_mps.length();
        self.lead = lead::track(self.lead, predecessor, view, dt_s);
        let demand = match self.lead {
            Some(lead) => self.demand_behind(lead, speed_mps, tuning),
            None => Demand {
                speed_mps: self.set_speed_mps,
                acceleration_mps2: SPEED_GAIN_PER_S * (self.set_speed_mps - speed_mps),
            },
        };

        let min_mps2 = match self.lead {
            Some(_) => f64::NEG_INFINITY,
            None => -COMFORTABLE_BRAKING_MPS2,
        };
        let wanted_mps2 = demand
            .acceleration_mps2
            .clamp(min_mps2, MAX_ACCELERATION_MPS2);
        self.acceleration_mps2 = smooth(
            self.acceleration_mps2,
            wanted_mps2,
            1.0 / tuning.lag_s,
            dt_s,
        );
        let demand = Demand {
            acceleration_mps2: self.acceleration_mps2.max(min_mps2),
            ..demand
        };

        self.learn(car, dt_s);
        let mut pedals = self.pedals_for(&demand, car, dt_s);
        if car.forward_speed_mps <= min_braking_speed_mps {
            pedals.brake = 0.0;
        }

        self.fade_remaining_s = (self.fade_remaining_s - dt_s).max(0.0);
        let authority = smoothstep(1.0 - self.fade_remaining_s / FADE_IN_S);
        pedals.throttle *= authority;
        pedals.brake *= authority;
        self.last_throttle = pedals.throttle;
        self.last_brake = pedals.brake;
        pedals
    }

    /// The demand that brings the car to its gap behind `lead`.
    fn demand_behind(&self, lead: Lead, speed_mps: f64, tuning: &GapTuning) -> Demand {
        /// The fraction of the lead's speeding up that the car copies.
        const COPIED_ACCELERATION: f64 = 0.25;
        const STANDING_MPS: f64 = 0.3;
        /// A standing car does not close a gap that is within this distance of the right one.
        const STANDING_MARGIN_M: f64 = 0.3;
        let lead_speed_mps = lead.speed_mps.min(self.set_speed_mps);
        let spare_m = lead.gap_m - tuning.gap_m(lead_speed_mps);
        let approach_mps = if spare_m >= 0.0 {
            (2.0 * COMFORTABLE_BRAKING_MPS2 * tuning.approach_fraction * spare_m).sqrt()
        } else {
            tuning.opening_per_s * spare_m
        };
        let desired_mps = (lead_speed_mps + approach_mps)
            .min(self.set_speed_mps)
            .max(0.0);

        let copied_fraction = if lead.acceleration_mps2 < 0.0 {
            tuning.copied_braking
        } else {
            COPIED_ACCELERATION
        };
        let mut acceleration_mps2 =
            SPEED_GAIN_PER_S * (desired_mps - speed_mps) + copied_fraction * lead.acceleration_mps2;
        if spare_m < 0.0 && lead.closing_mps > 0.1 {
            // The car is too near, and must stop closing in before it reaches the gap at rest.
            let room_m = (lead.gap_m - tuning.standstill_gap_m).max(0.1);
            let needed_mps2 = lead.closing_mps * lead.closing_mps / (2.0 * room_m);
            acceleration_mps2 = acceleration_mps2.min(-needed_mps2);
        }
        let are_both_standing = speed_mps < STANDING_MPS && lead_speed_mps < STANDING_MPS;
        if are_both_standing && spare_m.abs() <= STANDING_MARGIN_M {
            acceleration_mps2 = acceleration_mps2.min(0.0);
        }
        Demand {
            speed_mps: desired_mps,
            acceleration_mps2,
        }
    }

    /// Teaches the model what the last frame's throttle did, if that frame is a fair sample.
    fn learn(&mut self, car: &CarState, dt_s: f64) {
        const MIN_SPEED_MPS: f64 = 1.0;
        const MAX_GAIN_MPS2: f64 = 12.0;
        const MIN_COASTING_MPS2: f64 = -4.0;
        /// A sample this far outside what any allowed line gives is an outlier.
        const OUTLIER_MARGIN_MPS2: f64 = 0.5;
        if self.last_brake > 0.0 || car.is_declutched || car.speed_mps <= MIN_SPEED_MPS {
            return;
        }

        let limits = ModelLimits {
            max_gain_mps2: MAX_GAIN_MPS2,
            min_coasting_mps2: MIN_COASTING_MPS2,
            max_coasting_mps2: (car.sin_pitch * DEFAULT_GRAVITY_MPS2).min(0.0),
        };
        let throttle = self.last_throttle;
        let plausible_mps2 = MIN_COASTING_MPS2 - OUTLIER_MARGIN_MPS2
            ..=throttle * MAX_GAIN_MPS2 + OUTLIER_MARGIN_MPS2;
        if throttle <= 0.001 {
            let coasting_mps2 = limits.clamp_coasting(car.acceleration_mps2);
            self.model.learn(throttle, coasting_mps2, limits, dt_s);
        } else if throttle >= MIN_DRIVING_THROTTLE
            && plausible_mps2.contains(&car.acceleration_mps2)
        {
            self.model
                .learn(throttle, car.acceleration_mps2, limits, dt_s);
        }
    }

    /// The pedals that meet `demand`, by the learned model.
    fn pedals_for(&mut self, demand: &Demand, car: &CarState, dt_s: f64) -> Pedals {
        const THROTTLE_RATE_PER_S: f64 = 2.3;
        /// The car coasts while it is to slow down by less than this beyond what coasting does.
        const COASTING_BAND_MPS2: f64 = 0.05;
        /// The least brake with which a car is brought to rest.
        const STOPPING_BRAKE: f64 = 0.3;
        let wanted_mps2 = demand.acceleration_mps2;
        let braking_mps2 = self.model.coasting_mps2 - wanted_mps2;
        let is_stopping = demand.speed_mps < MIN_DESIRED_SPEED_MPS;
        let mut pedals = Pedals {
            throttle: 0.0,
            brake: 0.0,
        };

        if !is_stopping && braking_mps2 <= 0.0 {
            // A model that leaves the car without throttle when it should speed up is discarded.
            let gain_mps2 = car.acceleration_mps2 * (dt_s / MIN_DIFFERENCING_S).min(1.0);
            if wanted_mps2 > 0.5
                && gain_mps2 <= 0.05
                && self.model.throttle_for(wanted_mps2) < MIN_DRIVING_THROTTLE
            {
                self.model = ThrottleModel::default();
            }
            let target = self.model.throttle_for(wanted_mps2).clamp(0.0, 1.0);
            pedals.throttle = smooth(self.last_throttle, target, THROTTLE_RATE_PER_S, dt_s);
        } else if braking_mps2 >= COASTING_BAND_MPS2 {
            let min_brake = if is_stopping { STOPPING_BRAKE } else { 0.0 };
            pedals.brake = (braking_mps2 / FULL_BRAKE_MPS2).clamp(min_brake, 1.0);
        }
        pedals
    }
}

/// The speed below which the cruise control lets go of the brake, because an arcade gearbox holds
/// the car by itself and would take the brake for reverse. The game lets go in realistic mode too.
pub(super) fn min_braking_speed_mps(shift_mode: ShiftMode, tyre_radius_m: f64) -> f64 {
    const MIN_WHEEL_SPEED_RAD_PER_S: f64 = 3.0;
    match shift_mode {
        ShiftMode::Arcade => STANDSTILL_MPS,
        ShiftMode::Realistic => MIN_WHEEL_SPEED_RAD_PER_S * tyre_radius_m,
    }
}
