//! The speed at each point of the line: as fast as its bend allows, and slow enough to brake for
//! the points beyond.

use std::f64::consts::FRAC_PI_2;

use glam::DVec2;

use super::line::LONGEST_PLAN_M;
use super::{Plan, Point, Rules};
use crate::driver::SpeedMode;
use crate::math::smooth;

/// The settings that the speeds of a plan depend on.
#[derive(Debug, Clone, Copy)]
pub(in crate::driver) struct SpeedRules {
    pub mode: SpeedMode,
    /// The speed of the modes `limit` and `set`.
    pub speed_mps: f64,
    pub aggression: f64,
    /// The acceleration that the plan may use for braking and cornering together.
    pub budget_mps2: f64,
    /// Whether braking and cornering add up to the budget. Otherwise they form a friction circle.
    pub adds_up_forces: bool,
}

/// The curvature of the circle through the ends of two pieces that follow each other.
pub(super) fn curvature_per_m(mut arriving: DVec2, mut leaving: DVec2) -> f64 {
    let dot = arriving.dot(leaving);
    let cosine_squared =
        (dot * dot / (arriving.length_squared() * leaving.length_squared()).max(1e-30)).min(1.0);
    if dot < 0.0 {
        // In a corner that turns back, a long piece would make the circle large, so the game
        // shortens that piece.
        if arriving.length_squared() > leaving.length_squared() {
            std::mem::swap(&mut arriving, &mut leaving);
        }
        let most_squared =
            arriving.length_squared() * (1.0 + 1.0 / cosine_squared.max(1e-30)) / 2.0;
        leaving = leaving.clamp_length_max(most_squared.sqrt());
    }
    2.0 * ((1.0 - cosine_squared) / (arriving + leaving).length_squared().max(1e-30)).sqrt()
}

/// The square of the speed from which a car that brakes within a friction circle is down to
/// `end_mps` after a piece.
pub(super) fn squared_in_circle(
    end_mps: f64,
    length_m: f64,
    curvature_per_m: f64,
    budget_mps2: f64,
) -> f64 {
    let curvature_per_m = curvature_per_m.max(1e-5);
    let cornering = budget_mps2 / curvature_per_m;
    let (used, turn_rad) = (
        end_mps * end_mps / cornering,
        2.0 * curvature_per_m * length_m,
    );
    if used >= 1.0 || turn_rad >= FRAC_PI_2 {
        return cornering;
    }
    // This is sin(min(asin(used) + turn, π / 2)), by the sum of angles.
    let ((sine, cosine), unused) = (libm::sincos(turn_rad), (1.0 - used * used).sqrt());
    let is_past_right_angle = unused * cosine <= used * sine;
    if is_past_right_angle {
        cornering
    } else {
        cornering * (used * cosine + unused * sine)
    }
}

/// The same where braking and cornering add up, by the game's estimate from both ends of the piece.
fn squared_in_diamond(from: &Point, to: &Point, budget_mps2: f64) -> f64 {
    let (cornering, end) = (
        budget_mps2 / from.curvature_per_m.abs().max(1e-30),
        to.speed_mps * to.speed_mps,
    );
    if cornering < end {
        return cornering;
    }
    let start = |squared: f64, at: &Point| {
        end + 2.0 * from.length_m * (budget_mps2 - squared * at.curvature_per_m.abs()).max(0.0)
    };
    let mut squared = start(end, to);
    let second = start(squared, from);
    if second < squared {
        squared = squared.min(start(second, from));
    }
    squared.min(cornering)
}

impl Plan {
    pub(super) fn update_curvatures(&mut self, rules: &Rules, dt_s: f64) {
        let (last, mut ahead_m) = (self.points.len() - 1, 0.0);
        for index in 1..last {
            let point = &self.points[index];
            // The circle that skips the next point counts if it is flatter.
            let leaving = [
                self.points[index + 1].arrival,
                self.points[(index + 2).min(last)].place - point.place,
            ];
            let [near_per_m, far_per_m] =
                leaving.map(|leaving| curvature_per_m(point.arrival, leaving));
            let (new_per_m, leaving) = if near_per_m <= far_per_m {
                (near_per_m, leaving[0])
            } else {
                (far_per_m, leaving[1])
            };
            let squared: f64 = ahead_m * ahead_m;
            ahead_m += point.length_m;
            self.points[index].curvature_per_m = if rules.laws.follows_far_curvature_faster {
                let to_the_right_per_m = new_per_m.copysign(leaving.perp_dot(point.arrival));
                smooth(
                    point.curvature_per_m,
                    to_the_right_per_m,
                    (5.0 + 0.005 * squared).min(100.0),
                    dt_s,
                )
            } else {
                // The older script weighs the old value as a filter would weigh the new one, once a
                // frame.
                let frame_s = if rules.is_traffic { 0.0 } else { dt_s };
                smooth(
                    new_per_m,
                    point.curvature_per_m,
                    (25.0 + 4.5e-5 * squared * squared).min(1000.0),
                    frame_s,
                )
            };
        }
    }

    /// Works backwards from the last point. The game allows nothing for the brakes' lag or
    /// strength.
    pub(super) fn update_speeds(&mut self, rules: &Rules) {
        let SpeedRules {
            mode,
            speed_mps: given_mps,
            aggression,
            budget_mps2,
            adds_up_forces,
        } = rules.speed;
        let caps_plan = mode == SpeedMode::Legal && !rules.laws.scales_legal_speed;
        let caps_throttle = mode == SpeedMode::Legal && rules.laws.scales_legal_speed;
        let goes_on = self.route.is_open || self.planned_steps() < self.route.steps.len();
        let last = self.points.len() - 1;
        let end = &mut self.points[last];
        end.speed_mps = end.given_mps.unwrap_or(if goes_on {
            (2.0 * LONGEST_PLAN_M * budget_mps2).sqrt()
        } else {
            0.0
        });
        end.legal_mps = end.speed_mps.min(end.speed_limit_mps);
        if caps_plan {
            end.speed_mps = end.legal_mps;
        }

        for index in (0..last).rev() {
            let (from, to) = (&self.points[index], &self.points[index + 1]);
            let budget_mps2 = budget_mps2 * share_of_gravity(from, to, rules);
            let in_circle = |end_mps| {
                squared_in_circle(
                    end_mps,
                    from.length_m,
                    from.curvature_per_m.abs(),
                    budget_mps2,
                )
            };
            let squared = if adds_up_forces {
                squared_in_diamond(from, to, budget_mps2)
            } else {
                in_circle(to.speed_mps)
            };
            let speed_mps = from.given_mps.unwrap_or(match mode {
                SpeedMode::Set => given_mps,
                SpeedMode::Limit => squared.sqrt().min(given_mps),
                SpeedMode::Legal if caps_plan => squared.sqrt().min(from.speed_limit_mps),
                SpeedMode::Legal | SpeedMode::Off => squared.sqrt(),
            });
            if caps_throttle {
                let limit_mps = from.speed_limit_mps * (0.4 + 2.0 * aggression);
                self.points[index].legal_mps = in_circle(to.legal_mps).sqrt().min(limit_mps);
            }
            self.points[index].speed_mps = speed_mps;
        }
    }

    /// Interpolates the speeds at the foot of the car's front.
    pub(super) fn update_wanted_speed(&mut self, rules: &Rules, dt_s: f64) {
        let (from, to) = (&self.points[0], &self.points[1]);
        let at_car =
            |from_mps: f64, to_mps: f64| from_mps + self.share.max(0.0) * (to_mps - from_mps);
        let (planned_mps, lag_s) = (
            at_car(from.speed_mps, to.speed_mps),
            rules.laws.wanted_speed_lag_s,
        );
        let caps_throttle = rules.speed.mode == SpeedMode::Legal && rules.laws.scales_legal_speed;
        self.legal_mps = if caps_throttle {
            at_car(from.legal_mps, to.legal_mps)
        } else {
            f64::INFINITY
        };
        self.wanted_mps = if lag_s > 0.0 {
            smooth(self.wanted_mps, planned_mps, 1.0 / lag_s, dt_s)
        } else {
            planned_mps
        };
    }
}

/// The share of gravity that presses a car onto a sloping piece.
fn share_of_gravity(from: &Point, to: &Point, rules: &Rules) -> f64 {
    let rise_m = to.height_m - from.height_m;
    if rise_m == 0.0 {
        return 1.0;
    }
    let sine_squared = rise_m * rise_m / (rise_m * rise_m + from.length_m * from.length_m);
    let scale = if rules.laws.scales_slope_by_length {
        from.length_m
    } else {
        1.0
    };
    (1.0 - sine_squared * scale * (2.0 - scale))
        .max(1e-6)
        .sqrt()
}
