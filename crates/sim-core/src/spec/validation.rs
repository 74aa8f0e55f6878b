//! The limits of a vehicle's parameters.

use super::{Drive, Fuel, VehicleSpec};
use crate::Lever;

/// A parameter of a [`VehicleSpec`] that the model cannot work with.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SpecError {
    /// The name of the invalid field.
    pub key: &'static str,
    /// The requirement that the value fails, such as "from 0.1 to 100".
    pub requirement: String,
}

impl VehicleSpec {
    /// Checks that the parameters keep every later calculation finite.
    pub fn validate(&self) -> Result<(), SpecError> {
        let require = |holds: bool, key, requirement: &str| {
            if holds {
                Ok(())
            } else {
                Err(SpecError {
                    key,
                    requirement: requirement.to_owned(),
                })
            }
        };
        macro_rules! require_ranges {
            ($($field:ident: $min:expr, $max:expr;)+) => {$(
                let value: Option<f64> = self.$field.into();
                let holds = value.is_none_or(|value| ($min..=$max).contains(&value));
                require(holds, stringify!($field), &format!("from {} to {}", $min, $max))?;
            )+};
        }
        require_ranges! {
            mass_kg: 0.1, 1e6;
            length_m: 0.05, 100.0;
            width_m: 0.05, 100.0;
            height_m: 0.05, 100.0;
            wheelbase_m: 0.05, self.length_m;
            front_weight_share: 0.1, 0.9;
            cog_height_m: 0.1 * self.height_m, 0.9 * self.height_m;
            track_width_m: 0.2 * self.width_m, self.width_m;
            suspension_frequency_hz: 0.8, 4.0;
            reference_behind_front_share: 0.0, 1.0;
            reference_right_m: -self.width_m, self.width_m;
            reference_height_m: 0.0, self.height_m;
            tyre_radius_m: 0.01, 5.0;
            grip: 0.01, 5.0;
            rear_grip_ratio: 0.5, 2.0;
            esc_brake_g: 0.0, 1.0;
            esc_wheelspin_ratio: 0.5, 5.0;
            traction_share: 0.1, 1.0;
            drag_area_m2: 0.001, 1000.0;
            steering_wheel_lock_deg: 10.0, 2000.0;
            road_wheel_lock_deg: 0.0, 70.0;
            understeer_s2_per_m: 0.0, 0.1;
            brake_g: 0.0, 10.0;
            front_brake_share: 0.0, 1.0;
            differential_lock: 0.0, 1.0;
            fuel_capacity: 0.1, 1e5;
            max_rpm: 500.0, 30_000.0;
            idle_rpm: 0.0, self.max_rpm / 3.0;
            max_boost_psi: 0.0, 200.0;
            reverse_ratio: 0.1, 100.0;
            final_drive: 0.1, 100.0;
            shift_time_s: 0.0, 5.0;
        }
        require(
            !self.trailer || self.drive == Drive::None,
            "trailer",
            "false unless drive is \"none\"",
        )?;
        require(
            self.fuel == Fuel::Electric || self.idle_rpm >= 100.0,
            "idle_rpm",
            "at least 100 unless electric",
        )?;

        let is_plausible = |&[rpm, torque_nm]: &[f64; 2]| {
            (0.0..=1e5).contains(&rpm) && (0.0..=1e5).contains(&torque_nm)
        };
        let curve = &self.torque_curve;
        require(
            curve.iter().all(is_plausible)
                && curve.is_sorted_by(|point, next| point[0] < next[0])
                && curve.iter().any(|[rpm, torque_nm]| rpm * torque_nm >= 1.0),
            "torque_curve",
            "pairs of rpm and Nm, from 0 to 100000, with rising rpm and some torque",
        )?;
        require(
            (1..=24).contains(&self.gear_ratios.len())
                && self
                    .gear_ratios
                    .iter()
                    .all(|ratio| (0.1..=100.0).contains(ratio))
                && self.gear_ratios.is_sorted_by(|ratio, next| ratio > next),
            "gear_ratios",
            "1 to 24 falling ratios from 0.1 to 100",
        )?;
        require(
            self.lever
                .chars()
                .all(|letter| Lever::from_letter(letter).is_some())
                && "RND".chars().all(|letter| self.lever.contains(letter)),
            "lever",
            "letters out of PRNDS21M, with R, N and D among them",
        )
    }
}
