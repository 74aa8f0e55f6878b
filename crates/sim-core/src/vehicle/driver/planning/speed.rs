//! The speed at each point of the path: as fast as its bend allows, and slow enough to brake for
//! the points beyond.

use std::f64::consts::FRAC_PI_2;

use glam::DVec2;

use super::path::MAX_PATH_LENGTH_M;
use super::{PathPoint, Plan, PlanParameters};
use crate::DrivingLaws;
use crate::math::smooth;
use crate::vehicle::driver::SpeedMode;

/// The settings that the speeds of a plan depend on.
#[derive(Debug, Clone, Copy)]
pub(in crate::vehicle::driver) struct SpeedParameters {
    pub mode: SpeedMode,
    /// The speed of the modes `limit` and `set`.
    pub given_speed_mps: f64,
    pub aggression: f64,
    /// The acceleration that the plan may use for braking and cornering together.
    pub max_acceleration_mps2: f64,
    /// Whether braking and cornering simply add up to the maximum acceleration. Otherwise they add
    /// as vectors, in a friction circle.
    pub uses_friction_diamond: bool,
}

/// The curvature of the circle through the three ends of two consecutive segments.
pub(super) fn curvature_per_m(mut arriving: DVec2, mut leaving: DVec2) -> f64 {
    let dot = arriving.dot(leaving);
    let cosine_squared =
        (dot * dot / (arriving.length_squared() * leaving.length_squared()).max(1e-30)).min(1.0);
    if dot < 0.0 {
        // In a corner that turns back, a long segment would make the circle large, so the game
        // shortens the longer one (`inCurvature` in `vehicle/ai.lua`).
        if arriving.length_squared() > leaving.length_squared() {
            std::mem::swap(&mut arriving, &mut leaving);
        }
        let max_length_squared =
            arriving.length_squared() * (1.0 + 1.0 / cosine_squared.max(1e-30)) / 2.0;
        leaving = leaving.clamp_length_max(max_length_squared.sqrt());
    }
    // The curvature is 2 sin(turn) / chord.
    2.0 * ((1.0 - cosine_squared) / (arriving + leaving).length_squared().max(1e-30)).sqrt()
}

/// The square of the highest speed at which a car can enter a segment and be down to
/// `exit_speed_mps` at its end, if it brakes and corners within a friction circle.
pub(super) fn entry_speed_squared_in_circle(
    exit_speed_mps: f64,
    length_m: f64,
    curvature_per_m: f64,
    max_acceleration_mps2: f64,
) -> f64 {
    let curvature_per_m = curvature_per_m.max(1e-5);
    let cornering_squared = max_acceleration_mps2 / curvature_per_m;
    // Cornering takes this fraction of the grip at the exit.
    let lateral = exit_speed_mps * exit_speed_mps / cornering_squared;
    let angle_rad = 2.0 * curvature_per_m * length_m;
    if lateral >= 1.0 || angle_rad >= FRAC_PI_2 {
        return cornering_squared;
    }

    // The game's factor is sin(min(asin(lateral) + angle, π / 2)) (`planAhead` in
    // `vehicle/ai.lua`). The formula for a sum of angles saves the arcsine.
    let (sine, cosine) = libm::sincos(angle_rad);
    let longitudinal = (1.0 - lateral * lateral).sqrt();
    let is_past_right_angle = longitudinal * cosine <= lateral * sine;
    if is_past_right_angle {
        cornering_squared
    } else {
        cornering_squared * (lateral * cosine + longitudinal * sine)
    }
}

/// The square of the highest speed at `from` that gets a car down to the planned speed at `to`, if
/// braking and cornering add up. Release 0.39 estimates the speed from both ends of the segment.
fn entry_speed_squared_in_diamond(
    from: &PathPoint,
    to: &PathPoint,
    max_acceleration_mps2: f64,
) -> f64 {
    let cornering_squared = max_acceleration_mps2 / from.curvature_per_m.abs().max(1e-30);
    let exit_squared = to.speed_mps * to.speed_mps;
    if cornering_squared < exit_squared {
        return cornering_squared;
    }

    // Each estimate brakes with the grip that cornering leaves, at one speed and one point's
    // curvature.
    let estimate = |speed_squared: f64, point: &PathPoint| {
        let braking_mps2 =
            (max_acceleration_mps2 - speed_squared * point.curvature_per_m.abs()).max(0.0);
        exit_squared + 2.0 * from.length_m * braking_mps2
    };
    let mut entry_squared = estimate(exit_squared, to);
    let refined_squared = estimate(entry_squared, from);
    if refined_squared < entry_squared {
        entry_squared = entry_squared.min(estimate(refined_squared, from));
    }
    entry_squared.min(cornering_squared)
}

impl Plan {
    /// Measures the curvature at each inner point, and smooths it over frames.
    pub(super) fn update_curvatures(&mut self, parameters: &PlanParameters, dt_s: f64) {
        let last = self.points.len() - 1;
        let mut ahead_m: f64 = 0.0;
        for index in 1..last {
            let point = &self.points[index];
            // The circle that skips the next point counts if it is flatter (`planAhead` in
            // `vehicle/ai.lua`).
            let to_next = self.points[index + 1].incoming;
            let to_next_but_one = self.points[(index + 2).min(last)].position - point.position;
            let near_per_m = curvature_per_m(point.incoming, to_next);
            let far_per_m = curvature_per_m(point.incoming, to_next_but_one);
            let (measured_per_m, outgoing) = if near_per_m <= far_per_m {
                (near_per_m, to_next)
            } else {
                (far_per_m, to_next_but_one)
            };

            let ahead_squared = ahead_m * ahead_m;
            ahead_m += point.length_m;
            self.points[index].curvature_per_m = if parameters.laws.tracks_far_curvature_faster {
                let rightward_per_m = measured_per_m.copysign(outgoing.perp_dot(point.incoming));
                let rate_per_s = (5.0 + 0.005 * ahead_squared).min(100.0);
                smooth(point.curvature_per_m, rightward_per_m, rate_per_s, dt_s)
            } else {
                // Once a frame, release 0.33 gives the old value the weight that a filter would
                // give the new one (`planAhead` in `vehicle/ai.lua`), so the arguments are swapped.
                // Traffic does not replan in every frame, and takes the new value.
                let frame_s = if parameters.is_traffic { 0.0 } else { dt_s };
                let rate_per_s = (25.0 + 4.5e-5 * ahead_squared * ahead_squared).min(1000.0);
                smooth(measured_per_m, point.curvature_per_m, rate_per_s, frame_s)
            };
        }
    }

    /// Plans the speed at each point, backwards from the last. The game allows nothing for the
    /// brakes' lag or strength (`planAhead` in `vehicle/ai.lua`).
    pub(super) fn update_speeds(&mut self, parameters: &PlanParameters) {
        let SpeedParameters {
            mode,
            given_speed_mps,
            aggression,
            max_acceleration_mps2,
            uses_friction_diamond,
        } = parameters.speed;
        let limit_caps_plan = mode == SpeedMode::Legal && !parameters.laws.scales_legal_speed;
        let limit_caps_throttle = mode == SpeedMode::Legal && parameters.laws.scales_legal_speed;

        // Where the route goes on beyond the path, the last point gets the speed from which the car
        // could stop within a path of the maximum length.
        let route_continues =
            self.route.is_open_ended || self.planned_node_count() < self.route.nodes.len();
        let end_speed_mps = if route_continues {
            (2.0 * MAX_PATH_LENGTH_M * max_acceleration_mps2).sqrt()
        } else {
            0.0
        };
        let last = self.points.len() - 1;
        let end = &mut self.points[last];
        end.speed_mps = end.given_speed_mps.unwrap_or(end_speed_mps);
        end.legal_speed_mps = end.speed_mps.min(end.speed_limit_mps);
        if limit_caps_plan {
            end.speed_mps = end.legal_speed_mps;
        }

        for index in (0..last).rev() {
            let from = &self.points[index];
            let to = &self.points[index + 1];
            let available_mps2 =
                max_acceleration_mps2 * normal_gravity_fraction(from, to, parameters.laws);
            let squared_in_circle = |exit_speed_mps| {
                entry_speed_squared_in_circle(
                    exit_speed_mps,
                    from.length_m,
                    from.curvature_per_m.abs(),
                    available_mps2,
                )
            };
            let entry_squared = if uses_friction_diamond {
                entry_speed_squared_in_diamond(from, to, available_mps2)
            } else {
                squared_in_circle(to.speed_mps)
            };
            let mode_speed_mps = match mode {
                SpeedMode::Set => given_speed_mps,
                SpeedMode::Limit => entry_squared.sqrt().min(given_speed_mps),
                SpeedMode::Legal if limit_caps_plan => {
                    entry_squared.sqrt().min(from.speed_limit_mps)
                }
                SpeedMode::Legal | SpeedMode::Off => entry_squared.sqrt(),
            };
            let speed_mps = from.given_speed_mps.unwrap_or(mode_speed_mps);
            if limit_caps_throttle {
                // The factor is 1 at the default aggression of 0.3 (`planAhead` in
                // `vehicle/ai.lua`).
                let limit_mps = from.speed_limit_mps * (0.4 + 2.0 * aggression);
                self.points[index].legal_speed_mps =
                    squared_in_circle(to.legal_speed_mps).sqrt().min(limit_mps);
            }
            self.points[index].speed_mps = speed_mps;
        }
    }

    /// Interpolates the planned speeds at the car's front.
    pub(super) fn update_desired_speed(&mut self, parameters: &PlanParameters, dt_s: f64) {
        let from = &self.points[0];
        let to = &self.points[1];
        let fraction = self.car_fraction.max(0.0);
        let at_car = |from_mps: f64, to_mps: f64| from_mps + fraction * (to_mps - from_mps);

        let limit_caps_throttle =
            parameters.speed.mode == SpeedMode::Legal && parameters.laws.scales_legal_speed;
        self.legal_speed_mps = if limit_caps_throttle {
            at_car(from.legal_speed_mps, to.legal_speed_mps)
        } else {
            f64::INFINITY
        };

        let planned_mps = at_car(from.speed_mps, to.speed_mps);
        let lag_s = parameters.laws.desired_speed_lag_s;
        self.desired_speed_mps = if lag_s > 0.0 {
            smooth(self.desired_speed_mps, planned_mps, 1.0 / lag_s, dt_s)
        } else {
            planned_mps
        };
    }
}

/// The fraction of gravity that presses a car onto a sloping segment.
fn normal_gravity_fraction(from: &PathPoint, to: &PathPoint, laws: &DrivingLaws) -> f64 {
    let rise_m = to.height_m - from.height_m;
    if rise_m == 0.0 {
        return 1.0;
    }
    let sine_squared = rise_m * rise_m / (rise_m * rise_m + from.length_m * from.length_m);
    // To project gravity onto the segment, release 0.33 divides by the length instead of its square
    // (`planAhead` in `vehicle/ai.lua`). A scale of 1 gives the true cosine.
    let scale = if laws.scales_slope_by_length {
        from.length_m
    } else {
        1.0
    };
    (1.0 - sine_squared * scale * (2.0 - scale))
        .max(1e-6)
        .sqrt()
}
