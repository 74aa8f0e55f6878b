//! Driving around a vehicle that will not move on.

use glam::DVec2;

use super::perception::{PULL_OUT_GAP_M, SIDE_CLEARANCE_M};
use crate::math::smoothstep;
use crate::vehicle::driver::planning::Plan;
use crate::vehicle::driver::{Neighbour, WorldView};

/// The distance over which a car pulls out, and over which it pulls back in.
const RAMP_M: f64 = 11.0;
/// The look-ahead of a passing car. With the plan's own target, which lies farther ahead, the car
/// would pull out too slowly.
const LOOK_AHEAD_M: f64 = 3.0;

/// A way around a stationary vehicle, as a sideways shift of the planned path.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::vehicle::driver) struct PassingManoeuvre {
    /// The distance along the path at which the full shift begins.
    full_shift_start_m: f64,
    /// The distance along the path at which the full shift ends.
    full_shift_end_m: f64,
    /// The full shift, to the left.
    pub(super) shift_m: f64,
    /// The position of a virtual barrier beyond the manoeuvre, at which oncoming traffic has to
    /// wait.
    pub(super) barrier: DVec2,
    /// The direction of the path at the barrier.
    pub heading: DVec2,
}

impl PassingManoeuvre {
    /// The highest speed of a passing car.
    pub(super) const SPEED_MPS: f64 = 5.0;

    /// The distance along the path at which the car is back on the path.
    pub(super) fn end_m(&self) -> f64 {
        self.full_shift_end_m + RAMP_M
    }

    /// The shift to the left at a distance along the path.
    pub(super) fn shift_at(&self, along_m: f64) -> f64 {
        let from_full_shift_m =
            (self.full_shift_start_m - along_m).max(along_m - self.full_shift_end_m);
        self.shift_m * smoothstep(1.0 - from_full_shift_m / RAMP_M)
    }

    /// The position on the shifted path that the car steers towards.
    pub fn steering_target(&self, plan: &Plan) -> DVec2 {
        let along_m = plan.progress_m() + LOOK_AHEAD_M;
        PathSample::at(plan, along_m).shifted_left(self.shift_at(along_m))
    }

    /// Plans a way around `blocker`, whose near end lies `rear_m` along the path. Returns `None` if
    /// another vehicle is in that way, or is coming towards it.
    pub(super) fn around(
        blocker: &Neighbour,
        rear_m: f64,
        plan: &Plan,
        view: &WorldView,
    ) -> Option<Self> {
        /// An oncoming vehicle must be farther away than it drives in this time.
        const ONCOMING_S: f64 = 6.0;
        let own = view.own;
        let beside_blocker = PathSample::at(plan, rear_m + blocker.half_length_m);
        let heading = beside_blocker.heading;
        let blocker_left_m = heading.perp_dot(blocker.position - beside_blocker.position);
        // The car's middle has to stay outside this outline.
        let grown_blocker = Neighbour {
            half_length_m: blocker.half_length_m + own.half_width_m + 2.0 * SIDE_CLEARANCE_M,
            half_width_m: blocker.half_width_m + own.half_width_m + 2.0 * SIDE_CLEARANCE_M,
            ..*blocker
        };

        // The car passes towards the middle of the road, unless the blocker is well on that side
        // itself or faces the car. A side is 1 for the left.
        let link = plan.route.nodes[plan.next_route_index()].link;
        let keeps_left = link.is_some_and(|link| link.keeps_left);
        let middle_side = if keeps_left { -1.0 } else { 1.0 };
        let passes_on_kerb_side =
            middle_side * blocker_left_m > 1.0 || blocker.heading.dot(heading) < -0.5;
        let side = if passes_on_kerb_side {
            -middle_side
        } else {
            middle_side
        };
        let shift_m = blocker_left_m + grown_blocker.extent_m(heading.perp()) * side;

        // The car steers for a point ahead, and so turns back in early by the look-ahead.
        let full_shift_end_m =
            rear_m + 2.0 * blocker.extent_m(heading) + 2.0 * own.half_length_m + LOOK_AHEAD_M;
        let end = PathSample::at(plan, full_shift_end_m + RAMP_M);
        let barrier = end.position + end.heading * own.half_length_m + end.heading.perp() * shift_m;
        let passing = Self {
            full_shift_start_m: rear_m - 3.0 * own.half_width_m,
            full_shift_end_m,
            shift_m,
            barrier,
            heading: end.heading,
        };

        let detour = passing.sample_detour(plan);
        for other in view.neighbours_within(f64::INFINITY) {
            if other.id == blocker.id {
                continue;
            }
            let is_on_detour = detour
                .iter()
                .any(|position| other.contains(*position, own.half_width_m));
            let is_oncoming = other.heading.dot(heading) < -0.5
                && (other.position - own.position).dot(own.heading) > 0.0
                && !passes_on_kerb_side;
            let is_approaching = !other.is_stationary() || other.intent.passing.is_some();
            let safe_distance_m = own.position.distance(barrier)
                + PULL_OUT_GAP_M
                + other.velocity_mps.length() * ONCOMING_S;
            let is_too_near = other.position.distance(own.position) < safe_distance_m;
            if is_on_detour || (is_oncoming && is_approaching && is_too_near) {
                return None;
            }
        }
        Some(passing)
    }

    /// Samples the shifted path wherever it lies more than a metre off the planned one.
    fn sample_detour(&self, plan: &Plan) -> Vec<DVec2> {
        const SPACING_M: f64 = 2.0;
        let count = ((self.end_m() - plan.progress_m()) / SPACING_M) as u32;
        let mut positions = Vec::new();
        for index in 0..count {
            let along_m = plan.progress_m() + f64::from(index) * SPACING_M;
            let shift_m = self.shift_at(along_m);
            if shift_m.abs() > 1.0 {
                positions.push(PathSample::at(plan, along_m).shifted_left(shift_m));
            }
        }
        positions
    }
}

/// A position on the planned path, with the path's direction there.
struct PathSample {
    position: DVec2,
    heading: DVec2,
}

impl PathSample {
    /// Samples a plan's path at a distance along it. Beyond its end, the path runs straight on.
    fn at(plan: &Plan, along_m: f64) -> Self {
        let last_begun = plan
            .segments()
            .take_while(|segment| segment.start_m <= along_m)
            .last();
        let Some(segment) = last_begun else {
            return Self {
                position: plan.points[0].position,
                heading: plan.points[1].direction,
            };
        };
        let heading = segment.to.direction;
        Self {
            position: segment.from.position + heading * (along_m - segment.start_m),
            heading,
        }
    }

    fn shifted_left(&self, shift_m: f64) -> DVec2 {
        self.position + self.heading.perp() * shift_m
    }
}
