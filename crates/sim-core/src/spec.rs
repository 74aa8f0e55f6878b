//! The parameters that make one vehicle differ from another.

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::math::RAD_PER_S_PER_RPM;
use crate::{Lever, Pose};

/// The driven axles.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Drive {
    /// The front wheels.
    Front,
    /// The rear wheels.
    Rear,
    /// All wheels.
    All,
    /// None: a prop or a trailer.
    None,
}

/// The energy source of the engine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fuel {
    /// Petrol, in litres.
    Petrol,
    /// Diesel, in litres.
    Diesel,
    /// A battery, in kilowatt hours.
    Electric,
}

/// How the engine is coupled to the wheels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GearboxKind {
    /// The driver picks a ratio. The clutch works by itself.
    Manual,
    /// A lever and a torque converter.
    Automatic,
    /// A lever and clutches, so no creeping.
    DualClutch,
    /// A manual gearbox that shifts only one gear up or down at a time.
    Sequential,
}

impl GearboxKind {
    /// Whether the driver selects gears by number and has a clutch pedal, in place of a lever.
    pub fn is_manual(self) -> bool {
        matches!(self, Self::Manual | Self::Sequential)
    }
}

/// The shape of a vehicle as cameras see it, within its bounding box.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BodyStyle {
    /// A car with a boot.
    Saloon,
    /// A car whose cabin reaches its tail.
    Estate,
    /// A short cabin, and a bed.
    Pickup,
    /// Windows all round.
    Bus,
    /// A plain box; on wheels if it is a trailer.
    Box,
    /// A traffic cone.
    Cone,
}

/// One configuration of a vehicle. The fields are the keys of a vehicle file; the defaults are a
/// mid-size saloon.
#[derive(Debug, Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct VehicleSpec {
    /// The mass with a full tank.
    pub mass_kg: f64,
    /// The length of the bounding box.
    pub length_m: f64,
    /// The width of the bounding box.
    pub width_m: f64,
    /// The height from the ground to the roof.
    pub height_m: f64,
    /// The shape that cameras see.
    pub body: BodyStyle,
    /// The distance from axle to axle.
    pub wheelbase_m: f64,
    /// The share of the weight that the front axle carries at rest.
    pub front_weight_share: f64,
    /// The height of the centre of gravity above the ground. The default is 37 % of the height.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cog_height_m: Option<f64>,
    /// The distance between the middles of the left and the right tyres. The default is 80 % of the
    /// width.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub track_width_m: Option<f64>,
    /// The frequency at which the body bounces on its springs. A lower one rolls and pitches more.
    pub suspension_frequency_hz: f64,
    /// How far the point that is reported as the position lies behind the front end, as a share of
    /// the length.
    pub reference_behind_front_share: f64,
    /// How far the point that is reported as the position lies right of the centre line.
    pub reference_right_m: f64,
    /// How far the point that is reported as the position rests above the ground.
    pub reference_height_m: f64,
    /// The radius of the driven wheels.
    pub tyre_radius_m: f64,
    /// The tyres' coefficient of friction.
    pub grip: f64,
    /// The rear tyres' grip divided by the front tyres'. Below 1, the car tends to spin at its limit.
    pub rear_grip_ratio: f64,
    /// The share of the grip that the driven wheels pass on under power. In the dynamic model,
    /// this is the share that traction control aims for while the car pulls away.
    pub traction_share: f64,
    /// The drag coefficient times the frontal area.
    pub drag_area_m2: f64,
    /// The steering wheel's travel each way.
    pub steering_wheel_lock_deg: f64,
    /// The front wheels' angle at full lock.
    pub road_wheel_lock_deg: f64,
    /// The extra wheel angle, in radians, that each m/s² of cornering takes.
    pub understeer_s2_per_m: f64,
    /// The deceleration that a full brake pedal asks for, in g. Grip may allow less.
    pub brake_g: f64,
    /// The share of the braking force that goes to the front axle. By default the front wheels lock
    /// just before the rear ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub front_brake_share: Option<f64>,
    /// Whether the wheels keep turning under a full brake.
    pub abs: bool,
    /// Whether there is traction and stability control.
    pub esc: bool,
    /// The hardest that stability control brakes a wheel, as a deceleration of the vehicle in g.
    pub esc_brake_g: f64,
    /// The wheelspin that traction control allows, as a multiple of the slip at which a tyre grips
    /// best.
    pub esc_wheelspin_ratio: f64,
    /// Whether the light bar has a siren.
    pub siren: bool,
    /// Whether the vehicle is a trailer, which couples to the rear of another.
    pub trailer: bool,
    /// The driven axles.
    pub drive: Drive,
    /// The share of an axle's torque that its differential can move to the slower wheel. Zero is an
    /// open differential.
    pub differential_lock: f64,
    /// The energy source of the engine.
    pub fuel: Fuel,
    /// The capacity of the tank or the battery, in the unit of [`Fuel`].
    pub fuel_capacity: f64,
    /// Full-throttle torque, as pairs of rpm and Nm.
    pub torque_curve: Vec<[f64; 2]>,
    /// The idle speed. Zero for an electric motor.
    pub idle_rpm: f64,
    /// The engine speed at which the limiter cuts in.
    pub max_rpm: f64,
    /// The highest boost pressure. Zero without a turbocharger.
    pub max_boost_psi: f64,
    /// How the engine is coupled to the wheels.
    pub gearbox: GearboxKind,
    /// The lever's positions in order, out of `PRNDS21M`. A manual gearbox has none.
    pub lever: String,
    /// The forward gears, from first up.
    pub gear_ratios: Vec<f64>,
    /// The ratio of the reverse gear, without its sign.
    pub reverse_ratio: f64,
    /// The ratio between the gearbox and the wheels.
    pub final_drive: f64,
    /// How long an upshift interrupts the drive.
    pub shift_time_s: f64,
}

impl Default for VehicleSpec {
    fn default() -> Self {
        Self {
            mass_kg: 1500.0,
            length_m: 4.6,
            width_m: 1.9,
            height_m: 1.45,
            body: BodyStyle::Saloon,
            wheelbase_m: 2.7,
            front_weight_share: 0.52,
            cog_height_m: None,
            track_width_m: None,
            suspension_frequency_hz: 1.7,
            reference_behind_front_share: 0.45,
            reference_right_m: 0.0,
            reference_height_m: 0.2,
            tyre_radius_m: 0.32,
            grip: 1.0,
            rear_grip_ratio: 1.06,
            traction_share: 1.0,
            drag_area_m2: 0.7,
            steering_wheel_lock_deg: 450.0,
            road_wheel_lock_deg: 35.0,
            understeer_s2_per_m: 0.003,
            brake_g: 1.3,
            front_brake_share: None,
            abs: true,
            esc: false,
            esc_brake_g: 0.3,
            esc_wheelspin_ratio: 1.1,
            siren: false,
            trailer: false,
            drive: Drive::Rear,
            differential_lock: 0.0,
            fuel: Fuel::Petrol,
            fuel_capacity: 50.0,
            torque_curve: vec![
                [800.0, 140.0],
                [4000.0, 250.0],
                [6000.0, 220.0],
                [6500.0, 190.0],
            ],
            idle_rpm: 800.0,
            max_rpm: 6500.0,
            max_boost_psi: 0.0,
            gearbox: GearboxKind::Automatic,
            lever: "PRNDSM".to_owned(),
            gear_ratios: vec![3.8, 2.2, 1.5, 1.15, 0.9, 0.72],
            reverse_ratio: 3.4,
            final_drive: 3.5,
            shift_time_s: 0.3,
        }
    }
}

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

    /// The number of forward gears.
    pub fn top_gear(&self) -> i32 {
        self.gear_ratios.len() as i32
    }

    /// The ratio of engine speed to road speed in `gear`: negative in reverse, zero in neutral.
    pub(crate) fn engine_rad_per_m(&self, gear: i32) -> f64 {
        let ratio = match gear {
            ..0 => -self.reverse_ratio,
            0 => 0.0,
            1.. => self.gear_ratios[gear as usize - 1],
        };
        ratio * self.final_drive / self.tyre_radius_m
    }

    /// The engine speed that a gear gives at a road speed.
    pub(crate) fn rpm_in_gear(&self, gear: i32, speed_mps: f64) -> f64 {
        self.engine_rad_per_m(gear) * speed_mps / RAD_PER_S_PER_RPM
    }

    /// The full-throttle torque at an engine speed. The curve is level beyond its ends.
    pub(crate) fn full_torque_nm(&self, rpm: f64) -> f64 {
        let curve = &self.torque_curve;
        match curve.partition_point(|point| point[0] < rpm) {
            0 => curve[0][1],
            above if above == curve.len() => curve[above - 1][1],
            above => {
                let [low_rpm, low_nm] = curve[above - 1];
                let [high_rpm, high_nm] = curve[above];
                low_nm + (high_nm - low_nm) * (rpm - low_rpm) / (high_rpm - low_rpm)
            }
        }
    }

    /// The highest torque on the torque curve.
    pub(crate) fn peak_torque_nm(&self) -> f64 {
        self.torque_curve
            .iter()
            .map(|point| point[1])
            .fold(0.0, f64::max)
    }

    /// The point of the torque curve with the most power, as rpm and Nm.
    pub(crate) fn peak_power_point(&self) -> [f64; 2] {
        let mut best = [0.0, 0.0];
        for point in &self.torque_curve {
            if point[0] * point[1] > best[0] * best[1] {
                best = *point;
            }
        }
        best
    }

    /// The height of the centre of gravity above the ground.
    pub fn cog_height_m(&self) -> f64 {
        // A fixed fraction of the roof's height is close enough for road vehicles.
        self.cog_height_m.unwrap_or(0.37 * self.height_m)
    }

    /// The distance between the middles of the left and the right tyres.
    pub fn track_width_m(&self) -> f64 {
        self.track_width_m.unwrap_or(0.8 * self.width_m)
    }

    /// The share of the braking force that goes to the front axle.
    pub(crate) fn front_brake_share(&self) -> f64 {
        self.front_brake_share
            .unwrap_or_else(|| self.front_load_share_in_full_stop())
    }

    /// The share of the weight that the front axle carries in the hardest stop on asphalt.
    pub(crate) fn front_load_share_in_full_stop(&self) -> f64 {
        let transfer = self.grip.min(self.brake_g) * self.cog_height_m() / self.wheelbase_m;
        (self.front_weight_share + transfer).min(0.9)
    }

    /// The pose of the centre of gravity, if the reference point is at `pose`.
    pub(crate) fn cog_pose(&self, pose: Pose) -> Pose {
        Pose {
            position: pose.to_world(-self.reference_offset_m()),
            ..pose
        }
    }

    /// How far the centre of gravity lies ahead of the rear axle.
    pub(crate) fn cog_to_rear_axle_m(&self) -> f64 {
        self.wheelbase_m * self.front_weight_share
    }

    /// The minimum and maximum corners of the bounding box, relative to the centre of gravity, in
    /// body axes.
    pub(crate) fn bounding_box_m(&self) -> (DVec3, DVec3) {
        /// The part of the length outside the wheelbase that lies ahead of the front axle.
        const FRONT_OVERHANG_FRACTION: f64 = 0.45;
        let to_front_axle_m = self.wheelbase_m - self.cog_to_rear_axle_m();
        let to_front_m =
            to_front_axle_m + FRONT_OVERHANG_FRACTION * (self.length_m - self.wheelbase_m);
        let min = DVec3::new(-self.width_m / 2.0, -to_front_m, -self.cog_height_m());
        let max = min + DVec3::new(self.width_m, self.length_m, self.height_m);
        (min, max)
    }

    /// The origin of vehicle space, relative to the centre of gravity, in body axes.
    pub(crate) fn origin_offset_m(&self) -> DVec3 {
        let (min, max) = self.bounding_box_m();
        min.midpoint(max).with_z(min.z)
    }

    /// The Y coordinate of the front axle in vehicle space. Y points backwards, so the value is
    /// usually negative.
    pub(crate) fn front_axle_y_m(&self) -> f64 {
        self.cog_to_rear_axle_m() - self.wheelbase_m - self.origin_offset_m().y
    }

    /// The reference point, relative to the centre of gravity, in body axes.
    pub(crate) fn reference_offset_m(&self) -> DVec3 {
        let (min, _) = self.bounding_box_m();
        let behind_front_m = self.reference_behind_front_share * self.length_m;
        DVec3::new(
            -self.reference_right_m,
            min.y + behind_front_m,
            min.z + self.reference_height_m,
        )
    }
}
