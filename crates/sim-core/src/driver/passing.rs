//! Driving around a vehicle that will not move on.

use glam::DVec2;

use super::path::{Path, Point};
use super::traffic::{CLEARANCE_M, PULL_OUT_GAP_M};
use super::{Scene, Sighting};
use crate::math::smoothstep;

const PASSING_MPS: f64 = 5.0;

/// A way around a standing vehicle.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Passing {
    /// How far along the path it is over.
    pub end_m: f64,
    /// Where oncoming traffic has to wait.
    pub barrier: DVec2,
    pub heading: DVec2,
}

/// Bends the path around `blocker`, if there is room and nobody is coming.
pub(super) fn pass(path: &mut Path, rear_m: f64, blocker: &Sighting, scene: &Scene) -> Option<Passing> {
    const RAMP_M: f64 = 11.0;
    const ONCOMING_S: f64 = 6.0;
    let own = scene.own;
    let beside = *path.ahead(rear_m + blocker.half_m.x).last()?;
    let (left, offset) = (beside.tangent.perp(), blocker.place - beside.mark.place);
    let avoided = Sighting { half_m: blocker.half_m + own.half_m.y + 2.0 * CLEARANCE_M, ..*blocker };
    let blocker_left_m = left.dot(offset) + beside.shift_m;
    // Towards the middle of the road, unless the other is well on that side itself or faces this way.
    let inwards = if beside.keeps_left { -1.0 } else { 1.0 };
    let goes_outside = inwards * blocker_left_m > 1.0 || blocker.heading.dot(beside.tangent) < -0.5;
    let shift_m = blocker_left_m + avoided.extent_m(left) * if goes_outside { -inwards } else { inwards };
    let (from_m, to_m) = (rear_m - own.half_m.y, rear_m + 2.0 * blocker.extent_m(beside.tangent) + own.half_m.x);
    let shifted = |point: &Point| {
        let wanted_m = shift_m * smoothstep(1.0 - (from_m - point.along_m).max(point.along_m - to_m) / RAMP_M);
        let shift_m = if wanted_m.abs() > point.shift_m.abs() { wanted_m } else { point.shift_m };
        let mut point = *point;
        point.mark.place += point.tangent.perp() * (shift_m - point.shift_m);
        point.mark.speed_mps = point.mark.speed_mps.or(Some(PASSING_MPS));
        Point { shift_m, ..point }
    };
    let end_m = to_m + RAMP_M;
    let points: Vec<_> = path.ahead(end_m).iter().map(shifted).collect();
    let last = *points.last()?;
    let barrier = last.mark.place + last.tangent * 2.0 * own.half_m.x + last.tangent.perp() * shift_m;
    let hinders = |other: &Sighting| {
        let is_on_it =
            points.iter().any(|point| point.shift_m.abs() > 1.0 && other.covers(point.mark.place, own.half_m.y));
        let is_oncoming = other.heading.dot(beside.tangent) < -0.5
            && (other.place - own.place).dot(own.heading) > 0.0
            && !goes_outside;
        let reach_m = own.place.distance(barrier) + PULL_OUT_GAP_M + other.velocity_mps.length() * ONCOMING_S;
        let is_coming = !other.stands() || other.intent.passing.is_some();
        is_on_it || (is_oncoming && is_coming && other.place.distance(own.place) < reach_m)
    };
    if scene.around(f64::INFINITY).any(|other| other.id != blocker.id && hinders(other)) {
        return None;
    }
    path.replace_ahead(&points);
    Some(Passing { end_m, barrier, heading: last.tangent })
}
