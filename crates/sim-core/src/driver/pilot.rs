//! Works the wheel and the pedals: pure pursuit of a point on the path, and a pull towards the wanted speed.

use super::path::Path;
use super::{Driver, Mode, Scene, Stall, inputs};
use crate::vehicle::{InputChange, Pedals};
use crate::{DEFAULT_GRAVITY_MPS2, Vehicle, VehicleSpec};

const LOOKAHEAD_S: f64 = 0.4;
const LEAST_LOOKAHEAD_M: f64 = 4.5;
/// The throttle for each m/s of error.
const THROTTLE_PER_MPS: f64 = 0.25;
/// The deceleration for each m/s of error.
pub(super) const BRAKING_PER_S: f64 = 5.0;
/// Below this the arcade gearbox would take the brake for reverse, so the parking brake is used.
pub(super) const CRAWL_MPS: f64 = 0.8;
pub(super) const TURNING_AROUND_MPS: f64 = 3.0;
const STUCK_AFTER_S: f64 = 2.0;

/// Where a vehicle is on its path.
#[derive(Debug, Clone, Copy)]
pub(super) struct Progress {
    /// How far along its front is.
    pub front_m: f64,
    /// Positive along the path, also in reverse.
    pub speed_mps: f64,
}

impl Driver {
    /// The inputs for this step, unless it has nothing to do.
    pub(super) fn pilot(&mut self, vehicle: &Vehicle, scene: &Scene, dt_s: f64) -> Option<InputChange> {
        let (spec, own, ahead_mps) = (&*vehicle.spec, scene.own, vehicle.body.forward_speed_mps());
        let Some(mut path) = self.trip.path.take() else {
            // One that loses its route must not leave the pedals as they were.
            let is_idle = self.mode == Mode::Disabled || (self.mode == Mode::Manual && self.own_shift_mode.is_none());
            return (!is_idle).then(|| self.halt(spec, 0.0, ahead_mps));
        };
        let rear_axle = own.place - own.heading * spec.cog_to_rear_axle_m();
        let along_m = self.advance(&mut path, rear_axle);
        let is_reversing = self.mode == Mode::Marks && path.points[path.passed].tangent.dot(own.heading) < -0.5;
        let sign = if is_reversing { -1.0 } else { 1.0 };
        let front_m = along_m + sign * (spec.cog_to_rear_axle_m() - spec.hull_m().0.y);
        let progress = Progress { front_m, speed_mps: sign * ahead_mps };

        let aim = path.place_at(along_m + (LOOKAHEAD_S * ahead_mps.abs()).max(LEAST_LOOKAHEAD_M)) - rear_axle;
        let (is_behind, left_m) = (sign * aim.dot(own.heading) < 0.0, own.heading.perp_dot(aim));
        // Far from the path, it first turns to face it.
        let curvature_per_m = 2.0 * left_m / aim.length().max(1.0) / aim.length().clamp(1.0, 10.0 + ahead_mps.abs());
        let wheel_rad =
            libm::atan(curvature_per_m * (spec.wheelbase_m + spec.understeer_s2_per_m * ahead_mps * ahead_mps));
        let steering =
            if is_behind { -left_m.signum() } else { -wheel_rad / spec.road_wheel_lock_deg.max(1.0).to_radians() };

        self.look_out(&mut path, progress, self.braking_mps2(spec), scene, dt_s);
        let mut wanted_mps = self.wanted_mps(&path, progress, spec, scene);
        if is_behind || steering.abs() > 1.0 {
            wanted_mps = wanted_mps.min(TURNING_AROUND_MPS);
        }
        let has_arrived = path.end_m.is_some_and(|end_m| front_m >= end_m - 0.2) && !is_behind;
        if has_arrived && ahead_mps.abs() < CRAWL_MPS {
            self.trip.stops.clear();
            self.trip.outlook = Default::default();
            self.trip.path = self.trip.legs.pop_front();
            if self.mode.wanders() {
                self.stall(Stall::DeadEnd);
            }
            let is_over = self.mode.wanders() || (self.mode == Mode::Marks && self.trip.path.is_none());
            self.mode = if is_over { Mode::Disabled } else { self.mode };
            return Some(self.halt(spec, 0.0, 0.0));
        }
        self.trip.path = Some(path);
        if self.trip.stuck_s < 0.0 && self.mode != Mode::Stop {
            self.trip.stuck_s = (self.trip.stuck_s + dt_s).min(0.0);
            return Some(inputs(-steering, 0.0, 0.2, false));
        }
        if has_arrived || self.mode == Mode::Stop || wanted_mps < 0.2 || progress.speed_mps < -CRAWL_MPS {
            return Some(self.halt(spec, steering, ahead_mps));
        }

        let stuck_s = &mut self.trip.stuck_s;
        *stuck_s = if ahead_mps.abs() < 0.2 && wanted_mps > 1.0 && !is_reversing { *stuck_s + dt_s } else { 0.0 };
        if *stuck_s > STUCK_AFTER_S {
            self.back_up(own.place);
        }
        // Marks have to be met, and a target kept up with, so there it presses harder.
        let eagerness = if matches!(self.mode, Mode::Marks | Mode::Follow) { 4.0 } else { 1.0 };
        let Pedals { throttle, brake } = pedals(vehicle, sign, wanted_mps, eagerness);
        // In reverse the arcade gearbox swaps the pedals.
        Some(if is_reversing {
            inputs(steering, brake, throttle, false)
        } else {
            inputs(steering, throttle, brake, false)
        })
    }

    /// Moves on along the path, and ticks off the stops that it has passed.
    fn advance(&mut self, path: &mut Path, rear_axle: glam::DVec2) -> f64 {
        let before = path.stakes[path.passed].source as usize;
        let along_m = path.advance(rear_axle);
        let legs = path.route.get_mut(before..path.stakes[path.passed].source as usize).unwrap_or_default();
        let passed: usize = legs.iter_mut().map(|leg| std::mem::take(&mut leg.stops)).sum();
        self.trip.stops.drain(..passed.min(self.trip.stops.len().saturating_sub(1)));
        along_m
    }

    fn back_up(&mut self, place: glam::DVec2) {
        const SAME_PLACE_M: f64 = 15.0;
        const TRIES: u32 = 3;
        let (last, tries) = self.trip.backed_up;
        let tries = if last.distance(place) < SAME_PLACE_M { tries + 1 } else { 1 };
        (self.trip.stuck_s, self.trip.backed_up) = (-STUCK_AFTER_S, (place, tries));
        // A chaser pushes its target on purpose.
        if tries == TRIES && self.mode != Mode::Chase {
            self.stall(Stall::Blocked);
        }
    }

    fn halt(&mut self, spec: &VehicleSpec, steering: f64, ahead_mps: f64) -> InputChange {
        const STILL_MPS: f64 = 0.08;
        const GENTLE_G: f64 = 0.3;
        let pedal = if self.trip.pulls_up { (GENTLE_G / spec.brake_g).min(1.0) } else { 1.0 };
        if self.mode == Mode::Stop && ahead_mps.abs() < STILL_MPS {
            self.drop_route();
        }
        // Rolling backwards, the throttle is the brake only in reverse gear, so the parking brake helps.
        let [throttle, brake] =
            [ahead_mps < -CRAWL_MPS, ahead_mps > CRAWL_MPS].map(|is_down| if is_down { pedal } else { 0.0 });
        inputs(steering, throttle, brake, ahead_mps <= CRAWL_MPS)
    }
}

/// The pedals that pull a vehicle towards `wanted_mps`. `sign` is -1 in reverse.
pub(super) fn pedals(vehicle: &Vehicle, sign: f64, wanted_mps: f64, eagerness: f64) -> Pedals {
    /// The throttle that a climb takes, for each unit of its sine and each m/s.
    const CLIMBING_S_PER_M: f64 = 0.08;
    let (speed_mps, climb) = (sign * vehicle.body.forward_speed_mps(), sign * vehicle.body.pose.forward().z);
    let (error_mps, g_mps2) = (wanted_mps - speed_mps, -DEFAULT_GRAVITY_MPS2);
    let braking_mps2 = -error_mps * BRAKING_PER_S - climb * g_mps2;
    let brake = if speed_mps > CRAWL_MPS { braking_mps2 / (vehicle.spec.brake_g * g_mps2).max(1.0) } else { 0.0 };
    let throttle = error_mps * THROTTLE_PER_MPS * eagerness + climb.max(0.0) * CLIMBING_S_PER_M * (speed_mps + 10.0);
    Pedals { throttle: if brake > 0.0 { 0.0 } else { throttle.clamp(0.0, 1.0) }, brake: brake.clamp(0.0, 1.0) }
}
