//! Driving around a vehicle that will not move on.

use glam::DVec2;

use super::lookout::{CLEARANCE_M, PULL_OUT_GAP_M};
use crate::driver::planning::Plan;
use crate::driver::{Scene, Sighting};
use crate::math::smoothstep;

/// The distance over which a car pulls out, and back in.
const RAMP_M: f64 = 11.0;
/// A passing car steers for a nearer point than the plan's target, with which it would pull out too
/// slowly.
const LOOK_AHEAD_M: f64 = 3.0;

/// A way around a standing vehicle, as a sideways shift of the planned line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::driver) struct Passing {
    /// How far along the line the full shift begins and ends.
    beside_m: [f64; 2],
    /// The full shift, to the left.
    pub(super) shift_m: f64,
    /// Where oncoming traffic has to wait.
    pub(super) barrier: DVec2,
    pub heading: DVec2,
}

impl Passing {
    pub(super) const SPEED_MPS: f64 = 5.0;

    /// How far along the line the car is back on it.
    pub(super) fn end_m(&self) -> f64 {
        self.beside_m[1] + RAMP_M
    }

    /// The shift to the left, that far along the line.
    pub(super) fn shift_at(&self, along_m: f64) -> f64 {
        self.shift_m
            * smoothstep(
                1.0 - (self.beside_m[0] - along_m).max(along_m - self.beside_m[1]) / RAMP_M,
            )
    }

    /// The point on the shifted line that the car steers towards.
    pub fn target(&self, plan: &Plan) -> DVec2 {
        let along_m = plan.front_m() + LOOK_AHEAD_M;
        let (place, heading) = on_line(plan, along_m);
        place + heading.perp() * self.shift_at(along_m)
    }

    /// The way around `blocker`, whose near end is `rear_m` along the line, if there is room and
    /// nobody is coming.
    pub(super) fn around(
        blocker: &Sighting,
        rear_m: f64,
        plan: &Plan,
        scene: &Scene,
    ) -> Option<Self> {
        const ONCOMING_S: f64 = 6.0;
        const SAMPLE_M: f64 = 2.0;
        let own = scene.own;
        let (beside, heading) = on_line(plan, rear_m + blocker.half_m.x);
        let (left, blocker_left_m) = (heading.perp(), heading.perp_dot(blocker.place - beside));
        let avoided = Sighting {
            half_m: blocker.half_m + own.half_m.y + 2.0 * CLEARANCE_M,
            ..*blocker
        };
        // The car goes towards the middle of the road, unless the other is well on that side itself
        // or faces this way.
        let keeps_left = plan.route.steps[plan.next_step()]
            .link
            .is_some_and(|link| link.keeps_left);
        let inwards = if keeps_left { -1.0 } else { 1.0 };
        let goes_outside = inwards * blocker_left_m > 1.0 || blocker.heading.dot(heading) < -0.5;
        let shift_m =
            blocker_left_m + avoided.extent_m(left) * if goes_outside { -inwards } else { inwards };
        // The car steers for a point ahead, and so turns back in early by that much.
        let clear_m = rear_m + 2.0 * blocker.extent_m(heading) + 2.0 * own.half_m.x + LOOK_AHEAD_M;
        let beside_m = [rear_m - 3.0 * own.half_m.y, clear_m];
        let (end, end_heading) = on_line(plan, beside_m[1] + RAMP_M);
        let barrier = end + end_heading * own.half_m.x + end_heading.perp() * shift_m;
        let passing = Self {
            beside_m,
            shift_m,
            barrier,
            heading: end_heading,
        };

        let count = ((passing.end_m() - plan.front_m()) / SAMPLE_M) as u32;
        let mut way = Vec::new();
        for along_m in (0..count).map(|sample| plan.front_m() + f64::from(sample) * SAMPLE_M) {
            let ((place, heading), shift_m) = (on_line(plan, along_m), passing.shift_at(along_m));
            if shift_m.abs() > 1.0 {
                way.push(place + heading.perp() * shift_m);
            }
        }
        let hinders = |other: &Sighting| {
            let is_on_it = way.iter().any(|place| other.covers(*place, own.half_m.y));
            let is_oncoming = other.heading.dot(heading) < -0.5
                && (other.place - own.place).dot(own.heading) > 0.0
                && !goes_outside;
            let reach_m = own.place.distance(barrier)
                + PULL_OUT_GAP_M
                + other.velocity_mps.length() * ONCOMING_S;
            let is_coming = !other.stands() || other.intent.passing.is_some();
            is_on_it || (is_oncoming && is_coming && other.place.distance(own.place) < reach_m)
        };
        let is_hindered = scene
            .around(f64::INFINITY)
            .any(|other| other.id != blocker.id && hinders(other));
        (!is_hindered).then_some(passing)
    }
}

/// The place and the direction that far along the line. Beyond its end, the line runs straight on.
fn on_line(plan: &Plan, along_m: f64) -> (DVec2, DVec2) {
    let mut found = (plan.points[0].place, plan.points[1].direction);
    for (from, to, start_m) in plan
        .pieces()
        .take_while(|(_, _, start_m)| *start_m <= along_m)
    {
        found = (
            from.place + to.direction * (along_m - start_m),
            to.direction,
        );
    }
    found
}
