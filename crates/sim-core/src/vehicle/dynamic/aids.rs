//! The driving aids: anti-lock brakes, traction control and stability control.
//!
//! Each aid knows the true speed of the car and the true grip of its tyres, where a real one has to
//! estimate them.

use super::tyre::{ContactPatch, Tyre};
use crate::vehicle::Body;
use crate::vehicle::wheels::{EscMode, WheelCommands, WheelPlace};
use crate::{DEFAULT_GRAVITY_MPS2, VehicleSpec};

/// The time in which a slip controller brings its wheel back to the wanted speed.
const RESPONSE_S: f64 = 0.012;
/// Anti-lock brakes let the wheels lock below this speed.
const MIN_ABS_SPEED_MPS: f64 = 1.0;
/// Traction control always allows this much wheelspin, or the car could not pull away.
const MIN_WHEELSPIN_MPS: f64 = 0.25;
/// Stability control works only above this speed.
const MIN_ESC_SPEED_MPS: f64 = 5.0;
/// The error in the yaw rate that stability control allows in comfort mode.
const YAW_TOLERANCE_RAD_PER_S: f64 = 0.1;
/// The slip angle of the rear axle that stability control allows in comfort mode.
const REAR_SLIP_TOLERANCE_RAD: f64 = 0.14;
/// How many times as much sliding sport mode allows as comfort mode.
const SPORT_TOLERANCE: f64 = 2.0;
/// The force of the brake against running wide, as a fraction of that against a spin.
const UNDERSTEER_BRAKE_FRACTION: f64 = 0.2;

fn tolerance(mode: EscMode) -> f64 {
    if mode == EscMode::Sport {
        SPORT_TOLERANCE
    } else {
        1.0
    }
}

/// The force along the wheel that the friction circle leaves beside the tyre's lateral force.
fn spare_force_n(tyre: &Tyre, patch: &ContactPatch) -> f64 {
    let peak_n = patch.peak_force_n();
    (peak_n * peak_n - tyre.force_n.y * tyre.force_n.y)
        .max(0.0)
        .sqrt()
}

/// The strongest braking force that keeps a wheel near the slip at which it grips best.
pub(super) fn anti_lock_limit_n(tyre: &Tyre, patch: &ContactPatch, inertia_kg: f64) -> f64 {
    let ground_mps = patch.velocity_mps.x;
    if ground_mps.abs() < MIN_ABS_SPEED_MPS {
        return f64::INFINITY;
    }
    let wanted_mps = ground_mps.abs() * (1.0 - patch.peak_slip());
    let margin_mps = tyre.tread_speed_mps * ground_mps.signum() - wanted_mps;
    (spare_force_n(tyre, patch) + inertia_kg * margin_mps / RESPONSE_S).max(0.0)
}

/// The part of the force `drive_n` that traction control lets through to a wheel.
pub(super) fn limit_wheelspin(
    spec: &VehicleSpec,
    tyre: &Tyre,
    patch: &ContactPatch,
    mode: EscMode,
    drive_n: f64,
    inertia_kg: f64,
) -> f64 {
    let peak_slip_mps = patch.velocity_mps.x.abs() * patch.peak_slip();
    let allowed_mps =
        (spec.esc_wheelspin_ratio * peak_slip_mps).max(MIN_WHEELSPIN_MPS) * tolerance(mode);
    let wheelspin_mps = (tyre.tread_speed_mps - patch.velocity_mps.x) * drive_n.signum();
    let limit_n = spec.traction_share * spare_force_n(tyre, patch)
        + inertia_kg * (allowed_mps - wheelspin_mps) / RESPONSE_S;
    drive_n.abs().min(limit_n.max(0.0)).copysign(drive_n)
}

/// The action that stability control takes.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Intervention {
    /// The force of each wheel's brake.
    pub brake_n: [f64; 4],
    /// The fraction of the engine's force that is taken away.
    pub drive_cut_fraction: f64,
}

/// Decides how to bring the car's turning closer to what the steering asks for.
///
/// Against a spin the outer front wheel is braked, and against running wide the inner rear one.
/// `ground_grip` is the static grip of the surface, relative to asphalt.
pub(super) fn stabilise(
    spec: &VehicleSpec,
    body: &Body,
    commands: &WheelCommands,
    ground_grip: f64,
    are_front_tyres_sliding: bool,
) -> Intervention {
    let forward_mps = body.forward_speed_mps();
    // A driver who pulls the parking brake means to slide.
    if commands.esc_mode == EscMode::Off
        || commands.parking_brake > 0.0
        || forward_mps < MIN_ESC_SPEED_MPS
    {
        return Intervention::default();
    }
    // On a slippery surface, tyres let go at smaller angles.
    let tolerance = tolerance(commands.esc_mode) * ground_grip.min(1.0);
    let yaw_rate = body.yaw_rate_rad_per_s();
    let left_sign = yaw_rate.signum();
    let wanted_yaw_rate = commands.steady_yaw_rate(spec, forward_mps);
    let excess_yaw = (yaw_rate - wanted_yaw_rate) * left_sign / YAW_TOLERANCE_RAD_PER_S;
    let rear_mps = body.velocity_mps.dot(body.pose.left()) - yaw_rate * spec.cog_to_rear_axle_m();
    let rear_slip = -rear_mps * left_sign / forward_mps / REAR_SLIP_TOLERANCE_RAD;

    // Each strength runs from 0 at its tolerance to 1. A car whose rear holds is not spinning,
    // even if it lags behind a quick move of the steering.
    let oversteer = (2.0 * (rear_slip.max(excess_yaw.min(2.0 * rear_slip)) - tolerance)).min(1.0);
    let understeer = ((-excess_yaw - tolerance) / 2.0).min(1.0);
    let turns_left = yaw_rate > 0.0;
    let (place, strength, max_brake_g) = if oversteer > 0.0 {
        let outer_front = WheelPlace {
            is_front: true,
            is_left: !turns_left,
        };
        (outer_front, oversteer, spec.esc_brake_g)
    } else if understeer > 0.0 && are_front_tyres_sliding {
        let inner_rear = WheelPlace {
            is_front: false,
            is_left: turns_left,
        };
        (
            inner_rear,
            understeer,
            UNDERSTEER_BRAKE_FRACTION * spec.esc_brake_g,
        )
    } else {
        return Intervention::default();
    };
    let brake_n = strength * max_brake_g * spec.mass_kg * -DEFAULT_GRAVITY_MPS2;
    Intervention {
        brake_n: WheelPlace::ALL.map(|wheel| if wheel == place { brake_n } else { 0.0 }),
        drive_cut_fraction: strength,
    }
}
