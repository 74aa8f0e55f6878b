//! The tyres' effect on the body: a bicycle model with understeer and a limit on grip.
//!
//! The yaw rate lags behind the steady-state value of the single-track model, v·tan δ / (L + K·v²).
//! Forces are applied as bounded changes of velocity, which is stable at any speed and lets a
//! braked car stand exactly still.

use glam::{DVec2, DVec3};

use crate::math::{approach, blend, lag_fraction, saturate};
use crate::vehicle::Body;
use crate::vehicle::engine::WheelForces;
use crate::vehicle::wheels::{Friction, Slip, WHEEL_INERTIA_FRACTION, WheelCommands};
use crate::{DEFAULT_GRAVITY_MPS2, Drive, VehicleSpec};

/// The lag from the front wheels' angle to the yaw rate.
const YAW_LAG_S: f64 = 0.11;
/// The rear tyres' slip angle for each m/s² of cornering.
const REAR_SLIP_RAD_S2_PER_M: f64 = 0.005;
/// The deceleration for each (m/s²)² of cornering.
const CORNERING_DRAG_S2_PER_M: f64 = 0.014;
/// The slip speed of a wheel that passes on none of the engine's force.
const FULL_WHEELSPIN_MPS: f64 = 5.0;
/// The lag with which wheelspin builds up and dies down.
const WHEELSPIN_LAG_S: f64 = 0.3;
/// The fraction of the peak grip that is available in a steady turn.
const CORNERING_GRIP_FRACTION: f64 = 0.92;
/// The fraction of the peak grip that brakes the vehicle when only the rear wheels are locked.
const PARKING_BRAKE_GRIP_FRACTION: f64 = 0.4;

/// The conditions under which the tyres work in one step.
pub(super) struct TyreInputs<'a> {
    pub commands: &'a WheelCommands,
    pub engine: WheelForces,
    /// The mean friction of the four tyres.
    pub friction: Friction,
}

/// The state of a vehicle's tyres after the last step.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Tyres {
    /// The speed of the treads, negative when reversing.
    pub tread_speed_mps: f64,
    /// The fraction of the engine's force that the tyres could not pass on.
    pub excess_drive_fraction: f64,
    /// Whether the brakes asked for more grip than the tyres could give.
    pub is_brake_limited: bool,
    /// Whether the steering asked for more grip than the tyres could give.
    pub is_cornering_limited: bool,
    /// The heat going into the brakes.
    pub brake_power_w: f64,
    /// How much faster than the ground the driven treads would run, if the model let them spin.
    wheelspin_mps: f64,
    /// The magnitude of the acceleration that the driven wheels pass on.
    drive_mps2: f64,
}

impl Tyres {
    /// Estimates the slip speeds.
    ///
    /// The model has no wheel speeds, so the tyres are taken to be as stiff along the road as they
    /// are across it.
    pub(super) fn slip(
        &self,
        spec: &VehicleSpec,
        body: &Body,
        steering_tangent: f64,
        acceleration_mps2: DVec3,
    ) -> Slip {
        /// The slip ratio at which anti-lock brakes hold a wheel.
        const ANTI_LOCK_SLIP_RATIO: f64 = 0.12;
        let forward = body.pose.forward();
        let left = body.pose.left();
        let forward_mps = body.velocity_mps.dot(forward);
        let lateral_mps = body.velocity_mps.dot(left);

        // The lateral slip of each axle.
        let yaw_rate = body.yaw_rate_rad_per_s();
        let rear_mps = lateral_mps - yaw_rate * spec.cog_to_rear_axle_m();
        let front_mps = rear_mps + yaw_rate * spec.wheelbase_m - forward_mps * steering_tangent;

        // The longitudinal slip that all wheels share.
        let slip_ratio = if !self.is_brake_limited {
            REAR_SLIP_RAD_S2_PER_M * acceleration_mps2.dot(forward).abs()
        } else if self.tread_speed_mps == 0.0 {
            1.0
        } else {
            ANTI_LOCK_SLIP_RATIO
        };
        let longitudinal_mps = forward_mps.abs() * slip_ratio;

        // The driven wheels push alone, and in a bend the inner one does its half with less weight
        // on it.
        let load_fraction = driven_weight_fraction(spec, self.drive_mps2)
            * inner_wheel_load(spec, acceleration_mps2.dot(left));
        let traction_slip_mps =
            forward_mps.abs() * REAR_SLIP_RAD_S2_PER_M * self.drive_mps2 / load_fraction.max(0.1);
        let driven_longitudinal_mps = longitudinal_mps.max(traction_slip_mps) + self.wheelspin_mps;
        let driven_lateral_mps = if spec.drive == Drive::Rear {
            rear_mps
        } else {
            front_mps
        };

        let front_slip_mps = DVec2::new(longitudinal_mps, front_mps).length();
        let rear_slip_mps = DVec2::new(longitudinal_mps, rear_mps).length();
        Slip {
            mean_mps: front_slip_mps.midpoint(rear_slip_mps),
            driven_mps: DVec2::new(driven_longitudinal_mps, driven_lateral_mps).length(),
        }
    }

    /// Changes the body's velocity and yaw rate as the tyres do in `dt_s`, and returns the tyres'
    /// new state.
    pub(super) fn apply_tyre_forces(
        &self,
        spec: &VehicleSpec,
        body: &mut Body,
        inputs: &TyreInputs,
        gravity_mps2: f64,
        dt_s: f64,
    ) -> Self {
        let forward_mps = body.forward_speed_mps();
        let mut tyres = Self {
            tread_speed_mps: forward_mps,
            ..Self::default()
        };
        let Some(normal) = body.contact_normal else {
            return tyres;
        };
        let weight_mps2 = (-gravity_mps2 * normal.z).max(0.0);
        let grip_mps2 = inputs.friction.peak * weight_mps2;
        if inputs.commands.is_towed {
            hold_trailer_axle(body, spec, grip_mps2, dt_s);
            return tyres;
        }
        if !body.is_on_wheels() || spec.drive == Drive::None {
            apply_sliding_friction(body, spec, inputs.friction.sliding * weight_mps2, dt_s);
            return Self::default();
        }

        let forward = body.pose.forward();
        let left = body.pose.left();
        let up = body.pose.up();
        let lateral_mps = body.velocity_mps.dot(left);
        let old_yaw_rate = body.yaw_rate_rad_per_s();
        let new_forward_mps =
            tyres.next_forward_speed(spec, inputs, weight_mps2, forward_mps, old_yaw_rate, dt_s);
        tyres.wheelspin_mps = blend(
            self.wheelspin_mps,
            FULL_WHEELSPIN_MPS * tyres.excess_drive_fraction,
            lag_fraction(WHEELSPIN_LAG_S, dt_s),
        );

        // Braking and driving use up grip, but some is always left to steer with.
        let used_mps2 = (new_forward_mps - forward_mps) / dt_s;
        let spare_mps2 = spare_grip_mps2(grip_mps2, used_mps2);
        let yaw_rate = tyres.next_yaw_rate(
            spec,
            inputs,
            spare_mps2,
            new_forward_mps,
            old_yaw_rate,
            dt_s,
        );

        // Gripping tyres turn the velocity with the body, and do no work.
        let speed_mps = DVec2::new(new_forward_mps, lateral_mps).length().max(1e-9);
        let turn_rad = yaw_rate.clamp(-spare_mps2 / speed_mps, spare_mps2 / speed_mps) * dt_s;

        // The grip that is still left stops a slide, by moving the lateral speed towards that of a
        // car whose rear tyres hold.
        let rear_slip_mps =
            -REAR_SLIP_RAD_S2_PER_M * new_forward_mps * yaw_rate * new_forward_mps.abs();
        let gripping_lateral_mps = rear_slip_mps + yaw_rate * spec.cog_to_rear_axle_m();
        let max_change_mps = (spare_mps2 * dt_s - turn_rad.abs() * speed_mps).max(0.0);
        let new_lateral_mps = approach(lateral_mps, gripping_lateral_mps, max_change_mps);

        let (sin, cos) = libm::sincos(turn_rad);
        // A vertical speed that comes only from rounding is dropped.
        let vertical_mps = body.velocity_mps.dot(up);
        let vertical_mps = if vertical_mps.abs() > 1e-9 {
            vertical_mps
        } else {
            0.0
        };
        body.velocity_mps = forward * (new_forward_mps * cos - new_lateral_mps * sin)
            + left * (new_forward_mps * sin + new_lateral_mps * cos)
            + up * vertical_mps;
        body.angular_velocity_rad_per_s = up * yaw_rate;
        tyres
    }

    /// Returns the forward speed after the engine, the brakes and the resistances have acted for
    /// `dt_s`, and records how the tyres coped.
    fn next_forward_speed(
        &mut self,
        spec: &VehicleSpec,
        inputs: &TyreInputs,
        weight_mps2: f64,
        forward_mps: f64,
        yaw_rate: f64,
        dt_s: f64,
    ) -> f64 {
        let commands = inputs.commands;
        let is_locked = commands.is_locked.contains(&true);
        let grip_mps2 = inputs.friction.peak * weight_mps2;
        let inertial_mass_kg =
            spec.mass_kg * (1.0 + WHEEL_INERTIA_FRACTION) + inputs.engine.rotating_mass_kg;

        // The parking brake holds a standing car against any engine.
        let held_fraction = if forward_mps.abs() < 0.2 {
            commands.parking_brake
        } else {
            0.0
        };
        let requested_mps2 = if is_locked {
            0.0
        } else {
            inputs.engine.drive_n * (1.0 - held_fraction) / inertial_mass_kg
        };
        // Cornering uses up grip, but some is always left to drive with.
        let cornering_mps2 = forward_mps * yaw_rate;
        let traction_mps2 = spec.traction_share
            * spare_grip_mps2(grip_mps2, cornering_mps2)
            * driven_weight_fraction(spec, requested_mps2);
        let drive_mps2 = requested_mps2.clamp(-traction_mps2, traction_mps2);
        self.drive_mps2 = drive_mps2.abs();
        self.excess_drive_fraction = if requested_mps2 == 0.0 {
            0.0
        } else {
            1.0 - drive_mps2 / requested_mps2
        };

        // The brakes and the resistances all slow the vehicle, but never reverse it.
        let brake_mps2 = commands.brake * spec.brake_g * -DEFAULT_GRAVITY_MPS2;
        self.is_brake_limited = brake_mps2 > grip_mps2 && forward_mps.abs() > 1.0;
        let is_sliding = is_locked || (self.is_brake_limited && !commands.has_abs);
        let parking_brake_mps2 = commands.parking_brake * PARKING_BRAKE_GRIP_FRACTION * grip_mps2;
        let engine_braking_mps2 = (inputs.engine.drag_n / inertial_mass_kg).min(traction_mps2);
        let resistance_mps2 = brake_mps2
            + parking_brake_mps2
            + engine_braking_mps2
            + inputs.friction.rolling * weight_mps2
            + CORNERING_DRAG_S2_PER_M * cornering_mps2 * cornering_mps2;
        let deceleration_mps2 = if is_sliding {
            inputs.friction.sliding * weight_mps2 + drive_mps2.abs()
        } else {
            resistance_mps2.min(grip_mps2 + drive_mps2.abs())
        };

        let new_forward_mps = approach(
            forward_mps + drive_mps2 * dt_s,
            0.0,
            deceleration_mps2 * dt_s,
        );
        self.tread_speed_mps = if is_sliding { 0.0 } else { new_forward_mps };
        self.brake_power_w = brake_mps2.min(grip_mps2) * spec.mass_kg * self.tread_speed_mps.abs();
        new_forward_mps
    }

    /// Returns the yaw rate after the steering has acted for `dt_s`, and records whether grip
    /// limited it.
    fn next_yaw_rate(
        &mut self,
        spec: &VehicleSpec,
        inputs: &TyreInputs,
        spare_mps2: f64,
        forward_mps: f64,
        yaw_rate: f64,
        dt_s: f64,
    ) -> f64 {
        let steady_yaw_rate = inputs.commands.steady_yaw_rate(spec, forward_mps);
        let max_yaw_rate = CORNERING_GRIP_FRACTION * spare_mps2 / forward_mps.abs().max(0.1);
        self.is_cornering_limited = steady_yaw_rate.abs() > max_yaw_rate;
        let target = saturate(steady_yaw_rate, max_yaw_rate);

        // A standing car has no lag, so that it stops turning altogether.
        let lagged_change = if forward_mps == 0.0 {
            f64::INFINITY
        } else {
            (target - yaw_rate).abs() * lag_fraction(YAW_LAG_S, dt_s)
        };
        let grip_limited_change = 2.0 * spare_mps2 / spec.wheelbase_m * dt_s;
        approach(yaw_rate, target, lagged_change.min(grip_limited_change))
    }
}

/// The grip that a friction circle leaves at right angles to the grip that is in use.
fn spare_grip_mps2(grip_mps2: f64, used_mps2: f64) -> f64 {
    (grip_mps2 * grip_mps2 - used_mps2 * used_mps2)
        .max(0.1 * grip_mps2 * grip_mps2)
        .sqrt()
}

/// The fraction of the weight that is on the driven wheels when they push as hard as they can.
///
/// Pushing transfers weight between the axles. The sign of `direction` tells which way the wheels
/// push.
fn driven_weight_fraction(spec: &VehicleSpec, direction: f64) -> f64 {
    let transfer = (spec.grip * spec.cog_height_m() / spec.wheelbase_m)
        .min(0.5)
        .copysign(direction);
    match spec.drive {
        Drive::Front => (spec.front_weight_share / (1.0 + transfer)).min(1.0),
        Drive::Rear => ((1.0 - spec.front_weight_share) / (1.0 - transfer)).min(1.0),
        Drive::All => 1.0,
        Drive::None => 0.0,
    }
}

/// The load on a wheel at the inside of a bend, as a fraction of its load on a straight.
fn inner_wheel_load(spec: &VehicleSpec, cornering_mps2: f64) -> f64 {
    let tipping_mps2 = -DEFAULT_GRAVITY_MPS2 * spec.track_width_m() / (2.0 * spec.cog_height_m());
    (1.0 - cornering_mps2.abs() / tipping_mps2).max(0.0)
}

/// Slows a body that slides over the ground, such as a prop or a car on its side.
fn apply_sliding_friction(body: &mut Body, spec: &VehicleSpec, friction_mps2: f64, dt_s: f64) {
    body.velocity_mps = body
        .velocity_mps
        .move_towards(DVec3::ZERO, friction_mps2 * dt_s);
    let max_yaw_rate_change = 2.0 * friction_mps2 / spec.length_m * dt_s;
    body.angular_velocity_rad_per_s = body
        .angular_velocity_rad_per_s
        .move_towards(DVec3::ZERO, max_yaw_rate_change);
}

/// Keeps the axle of a towed trailer from sliding sideways, as far as its grip allows.
fn hold_trailer_axle(body: &mut Body, spec: &VehicleSpec, grip_mps2: f64, dt_s: f64) {
    let left = body.pose.left();
    let axle_behind_m = spec.cog_to_rear_axle_m();
    let sliding_mps = body.velocity_mps.dot(left) - body.yaw_rate_rad_per_s() * axle_behind_m;
    // A push at the axle also turns the trailer, by this rate for each m/s of change in its speed.
    let turn_rad_per_m = spec.mass_kg * axle_behind_m / spec.inertia_kg_m2().z;
    let change_mps = (-sliding_mps / (1.0 + turn_rad_per_m * axle_behind_m))
        .clamp(-grip_mps2 * dt_s, grip_mps2 * dt_s);
    body.velocity_mps += left * change_mps;
    body.angular_velocity_rad_per_s -= body.pose.up() * turn_rad_per_m * change_mps;
}
