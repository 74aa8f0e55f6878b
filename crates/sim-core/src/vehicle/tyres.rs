//! What the tyres do to the body: a bicycle model with understeer and a limit on grip.
//!
//! The yaw rate lags behind the steady-state value of the single-track model, v·tan δ / (L + K·v²).
//! Forces are applied as bounded changes of velocity, which is stable at any speed and lets a
//! braked car stand exactly still.

use glam::{DVec2, DVec3};

use super::Body;
use super::engine::WheelForces;
use crate::math::{approach, blend, lag_share, saturate};
use crate::{DEFAULT_GRAVITY_MPS2, Drive, VehicleSpec};

/// The lag from the front wheels' angle to the yaw rate.
const YAW_LAG_S: f64 = 0.11;
/// The rear tyres' slip angle for each m/s² of cornering.
const REAR_SLIP_RAD_S2_PER_M: f64 = 0.005;
/// The deceleration for each (m/s²)² of cornering.
const CORNERING_DRAG_S2_PER_M: f64 = 0.014;
const ROLLING_RESISTANCE: f64 = 0.013;
/// What each flat tyre adds to that, and the share of the grip that it takes away.
const FLAT_ROLLING_RESISTANCE: f64 = 0.02;
const FLAT_GRIP_SHARE: f64 = 0.12;
/// How fast a wheel spins that passes on none of the engine's force, and the lag with which it gets
/// there.
const FULL_WHEELSPIN_MPS: f64 = 5.0;
const WHEELSPIN_LAG_S: f64 = 0.3;
/// The wheels' inertia, as a share of the vehicle's mass.
const WHEEL_INERTIA_SHARE: f64 = 0.03;
/// Shares of the best grip: in a steady turn, with locked wheels, and with only the rear wheels
/// locked.
const CORNERING_SHARE: f64 = 0.92;
const SLIDING_SHARE: f64 = 0.85;
const PARKING_BRAKE_SHARE: f64 = 0.4;

/// What the vehicle asks of its tyres.
#[derive(Debug, Clone, Copy)]
pub(super) struct Demand {
    pub engine: WheelForces,
    pub steering: f64,
    pub brake: f64,
    pub parking_brake: f64,
    /// Held by the parking pawl, or frozen.
    pub is_locked: bool,
    pub has_abs: bool,
    pub flat_tyres: u8,
    /// A trailer has to be pulled and stopped too, but adds no grip.
    pub towed_kg: f64,
}

/// How the tyres coped in the last step.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Tyres {
    /// The speed of the treads; negative when reversing.
    pub tread_speed_mps: f64,
    /// The share of the engine's force that the tyres could not pass on.
    pub excess_drive: f64,
    /// Whether the brakes asked for more than the tyres could give.
    pub is_brake_limited: bool,
    /// Whether the steering did.
    pub is_cornering_limited: bool,
    /// The heat going into the brakes.
    pub brake_power_w: f64,
    /// How much faster than the ground the driven treads would run, if the model let them spin.
    wheelspin_mps: f64,
    /// The acceleration that the driven wheels pass on, in either direction.
    drive_mps2: f64,
}

/// How fast the treads slide over the ground.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Slip {
    /// The mean over all wheels.
    pub mean_mps: f64,
    /// The largest of the driven wheels.
    pub driven_mps: f64,
}

impl Tyres {
    /// The model has no wheel speeds, so this takes the tyres to be as stiff along the road as they
    /// are across it.
    pub(super) fn slip(
        &self,
        spec: &VehicleSpec,
        body: &Body,
        steering: f64,
        acceleration_mps2: DVec3,
    ) -> Slip {
        /// The slip at which anti-lock brakes hold a wheel.
        const ANTI_LOCK_SLIP: f64 = 0.12;
        let (forward, left) = (body.pose.forward(), body.pose.left());
        let (ahead_mps, aside_mps) = (body.velocity_mps.dot(forward), body.velocity_mps.dot(left));
        let wheel_rad = -steering * spec.road_wheel_lock_deg.to_radians();
        // The first two terms of the tangent are within 3 % of it at full lock.
        let steered_mps = ahead_mps * wheel_rad * (1.0 + wheel_rad * wheel_rad / 3.0);
        let rear_mps = aside_mps - body.yaw_rate_rad_per_s * spec.cog_to_rear_axle_m();
        let front_mps = rear_mps + body.yaw_rate_rad_per_s * spec.wheelbase_m - steered_mps;

        let creep = REAR_SLIP_RAD_S2_PER_M * acceleration_mps2.dot(forward).abs();
        let along_mps = if self.is_brake_limited {
            ahead_mps.abs()
                * if self.tread_speed_mps == 0.0 {
                    1.0
                } else {
                    ANTI_LOCK_SLIP
                }
        } else {
            ahead_mps.abs() * creep
        };
        let combined = |along_mps: f64, across_mps: f64| DVec2::new(along_mps, across_mps).length();
        // The driven wheels push alone, and in a bend the inner one does its half with less weight
        // on it.
        let weight_share = driven_weight_share(spec, self.drive_mps2)
            * inner_wheel_load(spec, acceleration_mps2.dot(left));
        let pushing_mps =
            ahead_mps.abs() * REAR_SLIP_RAD_S2_PER_M * self.drive_mps2 / weight_share.max(0.1);
        let driven_across_mps = if spec.drive == Drive::Rear {
            rear_mps
        } else {
            front_mps
        };
        Slip {
            mean_mps: combined(along_mps, front_mps).midpoint(combined(along_mps, rear_mps)),
            driven_mps: combined(
                along_mps.max(pushing_mps) + self.wheelspin_mps,
                driven_across_mps,
            ),
        }
    }

    /// The tyres after another step, in which they change the body's motion.
    pub(super) fn grip(
        &self,
        spec: &VehicleSpec,
        body: &mut Body,
        demand: &Demand,
        gravity_mps2: f64,
        dt_s: f64,
    ) -> Self {
        let mut tyres = Self {
            tread_speed_mps: body.forward_speed_mps(),
            ..Self::default()
        };
        let Some(normal) = body.contact_normal else {
            return tyres;
        };
        let grip = spec.grip * (1.0 - FLAT_GRIP_SHARE * f64::from(demand.flat_tyres));
        let grip_mps2 = grip * (-gravity_mps2 * normal.z).max(0.0);
        if !body.is_on_wheels() || spec.drive == Drive::None {
            scrape(body, spec, SLIDING_SHARE * grip_mps2, dt_s);
            return Self::default();
        }

        let (forward, left) = (body.pose.forward(), body.pose.left());
        let (ahead_mps, aside_mps) = (tyres.tread_speed_mps, body.velocity_mps.dot(left));
        let new_ahead_mps = tyres.roll(
            spec,
            demand,
            grip_mps2,
            ahead_mps,
            body.yaw_rate_rad_per_s,
            dt_s,
        );
        tyres.wheelspin_mps = blend(
            self.wheelspin_mps,
            FULL_WHEELSPIN_MPS * tyres.excess_drive,
            lag_share(WHEELSPIN_LAG_S, dt_s),
        );
        // Braking and driving use up grip, but some is always left to steer with.
        let used_mps2 = (new_ahead_mps - ahead_mps) / dt_s;
        let spare_mps2 = spare_grip_mps2(grip_mps2, used_mps2);
        let yaw_rate = tyres.steer(
            spec,
            demand,
            spare_mps2,
            new_ahead_mps,
            body.yaw_rate_rad_per_s,
            dt_s,
        );

        // Gripping tyres turn the velocity with the body and do no work. What grip is left stops a
        // slide.
        let speed_mps = libm::hypot(new_ahead_mps, aside_mps).max(1e-9);
        let turn_rad = yaw_rate.clamp(-spare_mps2 / speed_mps, spare_mps2 / speed_mps) * dt_s;
        let rear_slip_mps =
            -REAR_SLIP_RAD_S2_PER_M * new_ahead_mps * yaw_rate * new_ahead_mps.abs();
        let gripping_aside_mps = rear_slip_mps + yaw_rate * spec.cog_to_rear_axle_m();
        let spare_mps = (spare_mps2 * dt_s - turn_rad.abs() * speed_mps).max(0.0);
        let new_aside_mps = approach(aside_mps, gripping_aside_mps, spare_mps);

        let (sin, cos) = libm::sincos(turn_rad);
        let lifting_mps = body.velocity_mps.dot(body.pose.up());
        body.velocity_mps = forward * (new_ahead_mps * cos - new_aside_mps * sin)
            + left * (new_ahead_mps * sin + new_aside_mps * cos)
            + body.pose.up()
                * if lifting_mps.abs() > 1e-9 {
                    lifting_mps
                } else {
                    0.0
                };
        body.yaw_rate_rad_per_s = yaw_rate;
        tyres
    }

    /// The forward speed after the engine, the brakes and the resistances have acted for `dt_s`.
    fn roll(
        &mut self,
        spec: &VehicleSpec,
        demand: &Demand,
        grip_mps2: f64,
        ahead_mps: f64,
        yaw_rate: f64,
        dt_s: f64,
    ) -> f64 {
        let inertial_kg = spec.mass_kg * (1.0 + WHEEL_INERTIA_SHARE)
            + demand.engine.rotating_mass_kg
            + demand.towed_kg;
        let own_share = spec.mass_kg / (spec.mass_kg + demand.towed_kg);
        // The parking brake holds a standing car against any engine.
        let held = if ahead_mps.abs() < 0.2 {
            demand.parking_brake
        } else {
            0.0
        };
        let asked_mps2 = if demand.is_locked {
            0.0
        } else {
            demand.engine.drive_n * (1.0 - held) / inertial_kg
        };
        // Cornering uses up grip, but some is always left to drive with.
        let cornering_mps2 = ahead_mps * yaw_rate;
        let spare_mps2 = spare_grip_mps2(grip_mps2, cornering_mps2);
        let traction_mps2 =
            spec.traction_share * own_share * spare_mps2 * driven_weight_share(spec, asked_mps2);
        let drive_mps2 = asked_mps2.clamp(-traction_mps2, traction_mps2);
        self.drive_mps2 = drive_mps2.abs();
        self.excess_drive = if asked_mps2 == 0.0 {
            0.0
        } else {
            1.0 - drive_mps2 / asked_mps2
        };

        let brake_mps2 = demand.brake * spec.brake_g * -DEFAULT_GRAVITY_MPS2;
        self.is_brake_limited = brake_mps2 > grip_mps2 && ahead_mps.abs() > 1.0;
        let is_sliding = demand.is_locked || (self.is_brake_limited && !demand.has_abs);
        let resisting_mps2 = own_share * brake_mps2
            + demand.parking_brake * PARKING_BRAKE_SHARE * grip_mps2
            + (demand.engine.drag_n / inertial_kg).min(traction_mps2)
            + (ROLLING_RESISTANCE + FLAT_ROLLING_RESISTANCE * f64::from(demand.flat_tyres))
                * grip_mps2
                / spec.grip
            + CORNERING_DRAG_S2_PER_M * cornering_mps2 * cornering_mps2;
        let most_mps2 = own_share * grip_mps2 + drive_mps2.abs();
        let slowing_mps2 = if is_sliding {
            SLIDING_SHARE * most_mps2
        } else {
            resisting_mps2.min(most_mps2)
        };

        let new_ahead_mps = approach(ahead_mps + drive_mps2 * dt_s, 0.0, slowing_mps2 * dt_s);
        self.tread_speed_mps = if is_sliding { 0.0 } else { new_ahead_mps };
        self.brake_power_w = brake_mps2.min(grip_mps2) * spec.mass_kg * self.tread_speed_mps.abs();
        new_ahead_mps
    }

    /// The yaw rate after the steering has acted for `dt_s`.
    fn steer(
        &mut self,
        spec: &VehicleSpec,
        demand: &Demand,
        spare_mps2: f64,
        ahead_mps: f64,
        yaw_rate: f64,
        dt_s: f64,
    ) -> f64 {
        let wheel_rad = -demand.steering * spec.road_wheel_lock_deg.to_radians();
        let asked = ahead_mps * libm::tan(wheel_rad)
            / (spec.wheelbase_m + spec.understeer_s2_per_m * ahead_mps * ahead_mps);
        let most = CORNERING_SHARE * spare_mps2 / ahead_mps.abs().max(0.1);
        self.is_cornering_limited = asked.abs() > most;
        let target = saturate(asked, most);
        let lagged = if ahead_mps == 0.0 {
            f64::INFINITY
        } else {
            (target - yaw_rate).abs() * lag_share(YAW_LAG_S, dt_s)
        };
        approach(
            yaw_rate,
            target,
            lagged.min(2.0 * spare_mps2 / spec.wheelbase_m * dt_s),
        )
    }
}

/// The grip that a friction circle leaves at right angles to the grip that is in use.
fn spare_grip_mps2(grip_mps2: f64, used_mps2: f64) -> f64 {
    (grip_mps2 * grip_mps2 - used_mps2 * used_mps2)
        .max(0.1 * grip_mps2 * grip_mps2)
        .sqrt()
}

/// The share of the weight on the driven wheels when they push as hard as they can, which shifts
/// weight.
fn driven_weight_share(spec: &VehicleSpec, direction: f64) -> f64 {
    let shift = (spec.grip * spec.cog_height_m() / spec.wheelbase_m)
        .min(0.5)
        .copysign(direction);
    match spec.drive {
        Drive::Front => (spec.front_weight_share / (1.0 + shift)).min(1.0),
        Drive::Rear => ((1.0 - spec.front_weight_share) / (1.0 - shift)).min(1.0),
        Drive::All => 1.0,
        Drive::None => 0.0,
    }
}

/// The load on a wheel at the inside of a bend, as a share of its load on a straight.
fn inner_wheel_load(spec: &VehicleSpec, cornering_mps2: f64) -> f64 {
    /// The distance between the left and the right wheels, as a share of the body's width.
    const TRACK_SHARE: f64 = 0.8;
    let tipping_mps2 =
        -DEFAULT_GRAVITY_MPS2 * TRACK_SHARE * spec.width_m / (2.0 * spec.cog_height_m());
    (1.0 - cornering_mps2.abs() / tipping_mps2).max(0.0)
}

/// Friction on a body that has no wheels on the ground.
fn scrape(body: &mut Body, spec: &VehicleSpec, friction_mps2: f64, dt_s: f64) {
    body.velocity_mps = body
        .velocity_mps
        .move_towards(DVec3::ZERO, friction_mps2 * dt_s);
    body.yaw_rate_rad_per_s = approach(
        body.yaw_rate_rad_per_s,
        0.0,
        2.0 * friction_mps2 / spec.length_m * dt_s,
    );
}
