//! The wheels and the driving aids as sensors and drivers read them, whichever model moves them.

use glam::{DVec2, DVec3};

use crate::{DEFAULT_GRAVITY_MPS2, Drive, GroundModel, VehicleSpec};

/// The coefficient of rolling resistance on a hard surface.
const ROLLING_RESISTANCE: f64 = 0.013;
/// The coefficient of rolling resistance that a flat tyre adds.
const FLAT_ROLLING_RESISTANCE: f64 = 0.08;
/// The coefficient of rolling resistance that each metre of loose sand or mud adds.
const ROLLING_RESISTANCE_PER_M: f64 = 1.0;
/// The fraction of its grip that a flat tyre keeps.
const FLAT_GRIP_FRACTION: f64 = 0.52;
/// The fraction of its peak grip that a tyre keeps while it slides on asphalt.
const SLIDING_GRIP_FRACTION: f64 = 0.85;
/// The inertia of all wheels, as a mass at their treads and as a fraction of the vehicle's mass.
pub(super) const WHEEL_INERTIA_FRACTION: f64 = 0.03;

/// The place of a wheel on its vehicle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WheelPlace {
    /// Whether the wheel is on the front axle.
    pub is_front: bool,
    /// Whether the wheel is on the left side.
    pub is_left: bool,
}

impl WheelPlace {
    /// The order of all lists of wheels, which is that of the game's wheel numbers: rear right, rear
    /// left, front right, front left.
    pub const ALL: [Self; 4] = [
        Self::new(false, false),
        Self::new(false, true),
        Self::new(true, false),
        Self::new(true, true),
    ];

    const fn new(is_front: bool, is_left: bool) -> Self {
        Self { is_front, is_left }
    }

    /// 1 for a left wheel, and -1 for a right one.
    pub(super) fn left_sign(self) -> f64 {
        if self.is_left { 1.0 } else { -1.0 }
    }

    /// Whether the engine drives this wheel.
    pub fn is_driven(self, spec: &VehicleSpec) -> bool {
        match spec.drive {
            Drive::Front => self.is_front,
            Drive::Rear => !self.is_front,
            Drive::All => true,
            Drive::None => false,
        }
    }

    /// The wheel's share of the engine's force, while the differentials are open.
    pub(super) fn drive_share(self, spec: &VehicleSpec) -> f64 {
        if !self.is_driven(spec) {
            0.0
        } else if spec.drive == Drive::All {
            0.25
        } else {
            0.5
        }
    }

    /// The wheel's share of something of which the front axle has `front_share`.
    fn share(self, front_share: f64) -> f64 {
        if self.is_front {
            front_share / 2.0
        } else {
            (1.0 - front_share) / 2.0
        }
    }

    /// The mass that the wheel carries at rest.
    pub(super) fn carried_mass_kg(self, spec: &VehicleSpec) -> f64 {
        spec.mass_kg * self.share(spec.front_weight_share)
    }

    /// The force at the tread with which a full brake pedal brakes this wheel.
    pub fn full_brake_force_n(self, spec: &VehicleSpec) -> f64 {
        // The brakes have to stop the wheels' own spin too.
        let mass_kg = spec.mass_kg * (1.0 + WHEEL_INERTIA_FRACTION);
        -DEFAULT_GRAVITY_MPS2 * spec.brake_g * mass_kg * self.share(spec.front_brake_share())
    }

    /// The point at which the tyre touches level ground at rest, relative to the centre of gravity,
    /// in body axes.
    pub(super) fn rest_point_m(self, spec: &VehicleSpec) -> DVec3 {
        let ahead_of_rear_axle_m = if self.is_front { spec.wheelbase_m } else { 0.0 };
        DVec3::new(
            self.left_sign() * spec.track_width_m() / 2.0,
            spec.cog_to_rear_axle_m() - ahead_of_rear_axle_m,
            -spec.cog_height_m(),
        )
    }
}

/// The state of one wheel. Forces act at the tread, so a torque is a force times the radius.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct WheelState {
    /// The speed at which the tread turns, negative when it turns backwards.
    pub tread_speed_mps: f64,
    /// The velocity of the tread over the ground, forwards and to the left.
    pub slip_mps: DVec2,
    /// The force with which the wheel presses on the ground.
    pub load_n: f64,
    /// The force from the drive shaft, positive forwards. Engine braking counts too.
    pub drive_force_n: f64,
    /// The force that the brake and the parking brake can exert, after the driving aids.
    pub brake_force_n: f64,
    /// The force of rolling resistance.
    pub rolling_resistance_n: f64,
    /// How far the suspension has moved the wheel up from its position at rest.
    pub compression_m: f64,
    /// The surface that the wheel touches, or `None` in the air.
    pub ground_model: Option<GroundModel>,
}

/// The activity of the driving aids in the last step.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct DrivingAids {
    /// Whether the anti-lock brakes eased a brake.
    pub is_abs_active: bool,
    /// Whether the stability control braked a wheel.
    pub is_esc_active: bool,
    /// The fraction of the engine's force that the traction control took away.
    pub drive_cut_fraction: f64,
}

/// The coefficients of friction of one tyre on one surface.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Friction {
    pub peak: f64,
    pub sliding: f64,
    pub rolling: f64,
}

impl Friction {
    pub fn between(spec: &VehicleSpec, is_flat: bool, ground: GroundModel) -> Self {
        let mut grip = spec.grip;
        let mut rolling = ROLLING_RESISTANCE + ROLLING_RESISTANCE_PER_M * ground.depth_m();
        if is_flat {
            grip *= FLAT_GRIP_FRACTION;
            rolling += FLAT_ROLLING_RESISTANCE;
        }
        let peak = grip * ground.static_grip();
        // Loose ground loses less than asphalt to a slide, but a slide never gains grip.
        let sliding = (grip * SLIDING_GRIP_FRACTION * ground.sliding_grip()).min(peak);
        Self {
            peak,
            sliding,
            rolling,
        }
    }
}

/// The demands that a vehicle makes of its wheels in one step.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct WheelCommands {
    /// The tangent of the front wheels' mean angle, positive to the left.
    pub steering_tangent: f64,
    pub brake: f64,
    pub parking_brake: f64,
    /// Whether each wheel is held fast: by the lever's position P, by damage, or because the
    /// vehicle is frozen or is a parked trailer.
    pub is_locked: [bool; 4],
    pub is_flat: [bool; 4],
    pub has_abs: bool,
    pub esc_mode: EscMode,
    /// Whether the vehicle is a trailer that hangs on a hitch.
    pub is_towed: bool,
}

impl WheelCommands {
    /// The yaw rate that the steering asks for, by the single-track model: v·tan δ / (L + K·v²).
    pub fn steady_yaw_rate(&self, spec: &VehicleSpec, forward_mps: f64) -> f64 {
        forward_mps * self.steering_tangent
            / (spec.wheelbase_m + spec.understeer_s2_per_m * forward_mps * forward_mps)
    }
}

/// The setting of the traction and stability control.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum EscMode {
    /// The control steps in early.
    #[default]
    Comfort,
    /// The control allows some sliding.
    Sport,
    /// The control does nothing.
    Off,
}

/// The speeds at which the tyres' treads slide over the ground, as the AI reads them.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Slip {
    /// The mean slip speed of all wheels, weighted by their loads.
    pub mean_mps: f64,
    /// The largest slip speed of the driven wheels.
    pub driven_mps: f64,
}
