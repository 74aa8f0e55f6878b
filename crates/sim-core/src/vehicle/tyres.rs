//! The tyres' effect on the body: a bicycle model with understeer and a limit on grip.
//!
//! The yaw rate lags behind the steady-state value of the single-track model, v·tan δ / (L + K·v²).
//! Forces are applied as bounded changes of velocity, which is stable at any speed and lets a
//! braked car stand exactly still.

use glam::{DVec2, DVec3};

use super::Body;
use super::engine::WheelForces;
use crate::math::{approach, blend, lag_fraction, saturate};
use crate::{DEFAULT_GRAVITY_MPS2, Drive, VehicleSpec};

/// The lag from the front wheels' angle to the yaw rate.
const YAW_LAG_S: f64 = 0.11;
/// The rear tyres' slip angle for each m/s² of cornering.
const REAR_SLIP_RAD_S2_PER_M: f64 = 0.005;
/// The deceleration for each (m/s²)² of cornering.
const CORNERING_DRAG_S2_PER_M: f64 = 0.014;
/// The coefficient of rolling resistance.
const ROLLING_RESISTANCE: f64 = 0.013;
/// The rolling resistance that each flat tyre adds.
const FLAT_ROLLING_RESISTANCE: f64 = 0.02;
/// The fraction of the grip that each flat tyre takes away.
const FLAT_GRIP_LOSS: f64 = 0.12;
/// The slip speed of a wheel that passes on none of the engine's force.
const FULL_WHEELSPIN_MPS: f64 = 5.0;
/// The lag with which wheelspin builds up and dies down.
const WHEELSPIN_LAG_S: f64 = 0.3;
/// The wheels' inertia, as a fraction of the vehicle's mass.
const WHEEL_INERTIA_FRACTION: f64 = 0.03;
/// The fraction of the peak grip that is available in a steady turn.
const CORNERING_GRIP_FRACTION: f64 = 0.92;
/// The fraction of the peak grip that remains with all wheels locked.
const SLIDING_GRIP_FRACTION: f64 = 0.85;
/// The fraction of the peak grip that brakes the vehicle when only the rear wheels are locked.
const PARKING_BRAKE_GRIP_FRACTION: f64 = 0.4;

/// The demands that the vehicle makes of its tyres in one step.
#[derive(Debug, Clone, Copy)]
pub(super) struct TyreInputs {
    pub engine: WheelForces,
    pub steering: f64,
    pub brake: f64,
    pub parking_brake: f64,
    /// Whether the wheels cannot turn, because the lever is in park or the vehicle is frozen.
    pub is_locked: bool,
    pub has_abs: bool,
    pub flat_tyre_count: u8,
    /// The mass of a trailer, which has to be pulled and stopped too, but adds no grip.
    pub towed_mass_kg: f64,
}

/// The state of a vehicle's tyres after the last step.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Tyres {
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

/// The speeds at which the tyres' treads slide over the ground.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Slip {
    /// The mean slip speed of all wheels.
    pub mean_mps: f64,
    /// The largest slip speed of the driven wheels.
    pub driven_mps: f64,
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
        steering: f64,
        acceleration_mps2: DVec3,
    ) -> Slip {
        /// The slip ratio at which anti-lock brakes hold a wheel.
        const ANTI_LOCK_SLIP_RATIO: f64 = 0.12;
        let forward = body.pose.forward();
        let left = body.pose.left();
        let forward_mps = body.velocity_mps.dot(forward);
        let lateral_mps = body.velocity_mps.dot(left);

        // The lateral slip of each axle.
        let wheel_rad = road_wheel_angle_rad(spec, steering);
        // The first two terms of the tangent are within 3 % of it at full lock.
        let steered_mps = forward_mps * wheel_rad * (1.0 + wheel_rad * wheel_rad / 3.0);
        let rear_mps = lateral_mps - body.yaw_rate_rad_per_s * spec.cog_to_rear_axle_m();
        let front_mps = rear_mps + body.yaw_rate_rad_per_s * spec.wheelbase_m - steered_mps;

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
        let friction = spec.grip * (1.0 - FLAT_GRIP_LOSS * f64::from(inputs.flat_tyre_count));
        let grip_mps2 = friction * (-gravity_mps2 * normal.z).max(0.0);
        if !body.is_on_wheels() || spec.drive == Drive::None {
            apply_sliding_friction(body, spec, SLIDING_GRIP_FRACTION * grip_mps2, dt_s);
            return Self::default();
        }

        let forward = body.pose.forward();
        let left = body.pose.left();
        let up = body.pose.up();
        let lateral_mps = body.velocity_mps.dot(left);
        let old_yaw_rate = body.yaw_rate_rad_per_s;
        let new_forward_mps =
            tyres.next_forward_speed(spec, inputs, grip_mps2, forward_mps, old_yaw_rate, dt_s);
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
        let speed_mps = libm::hypot(new_forward_mps, lateral_mps).max(1e-9);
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
        body.yaw_rate_rad_per_s = yaw_rate;
        tyres
    }

    /// Returns the forward speed after the engine, the brakes and the resistances have acted for
    /// `dt_s`, and records how the tyres coped.
    fn next_forward_speed(
        &mut self,
        spec: &VehicleSpec,
        inputs: &TyreInputs,
        grip_mps2: f64,
        forward_mps: f64,
        yaw_rate: f64,
        dt_s: f64,
    ) -> f64 {
        let inertial_mass_kg = spec.mass_kg * (1.0 + WHEEL_INERTIA_FRACTION)
            + inputs.engine.rotating_mass_kg
            + inputs.towed_mass_kg;
        // Only the vehicle's own weight gives grip, so a trailer dilutes every force of the tyres.
        let own_mass_fraction = spec.mass_kg / (spec.mass_kg + inputs.towed_mass_kg);

        // The parking brake holds a standing car against any engine.
        let held_fraction = if forward_mps.abs() < 0.2 {
            inputs.parking_brake
        } else {
            0.0
        };
        let requested_mps2 = if inputs.is_locked {
            0.0
        } else {
            inputs.engine.drive_n * (1.0 - held_fraction) / inertial_mass_kg
        };
        // Cornering uses up grip, but some is always left to drive with.
        let cornering_mps2 = forward_mps * yaw_rate;
        let traction_mps2 = spec.traction_share
            * own_mass_fraction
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
        let brake_mps2 = inputs.brake * spec.brake_g * -DEFAULT_GRAVITY_MPS2;
        self.is_brake_limited = brake_mps2 > grip_mps2 && forward_mps.abs() > 1.0;
        let is_sliding = inputs.is_locked || (self.is_brake_limited && !inputs.has_abs);
        let parking_brake_mps2 = inputs.parking_brake * PARKING_BRAKE_GRIP_FRACTION * grip_mps2;
        let engine_braking_mps2 = (inputs.engine.drag_n / inertial_mass_kg).min(traction_mps2);
        let rolling_coefficient =
            ROLLING_RESISTANCE + FLAT_ROLLING_RESISTANCE * f64::from(inputs.flat_tyre_count);
        let resistance_mps2 = own_mass_fraction * brake_mps2
            + parking_brake_mps2
            + engine_braking_mps2
            + rolling_coefficient * grip_mps2 / spec.grip
            + CORNERING_DRAG_S2_PER_M * cornering_mps2 * cornering_mps2;
        let max_deceleration_mps2 = own_mass_fraction * grip_mps2 + drive_mps2.abs();
        let deceleration_mps2 = if is_sliding {
            SLIDING_GRIP_FRACTION * max_deceleration_mps2
        } else {
            resistance_mps2.min(max_deceleration_mps2)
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
        let wheel_rad = road_wheel_angle_rad(spec, inputs.steering);
        let steady_yaw_rate = forward_mps * libm::tan(wheel_rad)
            / (spec.wheelbase_m + spec.understeer_s2_per_m * forward_mps * forward_mps);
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

/// The angle of the front wheels for a steering input, positive to the left.
fn road_wheel_angle_rad(spec: &VehicleSpec, steering: f64) -> f64 {
    -steering * spec.road_wheel_lock_deg.to_radians()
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
    /// The distance between the left and the right wheels, as a fraction of the body's width.
    const TRACK_WIDTH_FRACTION: f64 = 0.8;
    let tipping_mps2 =
        -DEFAULT_GRAVITY_MPS2 * TRACK_WIDTH_FRACTION * spec.width_m / (2.0 * spec.cog_height_m());
    (1.0 - cornering_mps2.abs() / tipping_mps2).max(0.0)
}

/// Slows a body that slides over the ground, such as a prop or a car on its side.
fn apply_sliding_friction(body: &mut Body, spec: &VehicleSpec, friction_mps2: f64, dt_s: f64) {
    body.velocity_mps = body
        .velocity_mps
        .move_towards(DVec3::ZERO, friction_mps2 * dt_s);
    let max_yaw_rate_change = 2.0 * friction_mps2 / spec.length_m * dt_s;
    body.yaw_rate_rad_per_s = approach(body.yaw_rate_rad_per_s, 0.0, max_yaw_rate_change);
}
