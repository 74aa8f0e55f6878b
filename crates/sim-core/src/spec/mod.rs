//! The parameters that make one vehicle differ from another.

mod derived;
mod validation;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use validation::SpecError;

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
    /// The height of the centre of gravity above the ground. The default is 37 % of the height, or
    /// less if the vehicle would then tip before it slides.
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
