//! Minds the other vehicles on the way: keeps behind them, and drives around those that will not move on.

use glam::DVec2;

use super::junction::Claim;
use super::path::{Path, Point};
use super::pilot::Progress;
use super::speed::sight_m;
use super::{Driver, Mode, Scene, Sighting};
use crate::math::smoothstep;

/// A driver looks around this often, and in between takes all to go on as they were.
const LOOK_S: f64 = 0.1;
/// What it leaves between its side and another vehicle.
const CLEARANCE_M: f64 = 0.4;
/// The gap at rest: in a queue, and to a vehicle that it may have to drive around.
const QUEUE_GAP_M: f64 = 3.0;
const PULL_OUT_GAP_M: f64 = 9.0;
const PASSING_MPS: f64 = 5.0;

/// What a driver saw when it last looked around.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Outlook {
    pub lead: Option<Lead>,
    /// How far along the path it has to wait for a junction.
    pub stop_line_m: Option<f64>,
    pub claim: Option<Claim>,
    pub passing: Option<Passing>,
    next_look_s: f64,
    stood_s: f64,
}

impl Outlook {
    /// Distances mean nothing on a new path.
    pub fn look_again(&mut self) {
        (self.next_look_s, self.passing) = (0.0, None);
    }
}

/// The first vehicle on the path.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Lead {
    /// How far along the path its nearer end is.
    pub rear_m: f64,
    pub speed_mps: f64,
    pub standing_gap_m: f64,
}

/// A way around a standing vehicle.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Passing {
    end_m: f64,
    /// Where oncoming traffic has to wait.
    barrier: DVec2,
    heading: DVec2,
}

impl Driver {
    pub(super) fn look_out(
        &mut self,
        path: &mut Path,
        progress: Progress,
        braking_mps2: f64,
        scene: &Scene,
        dt_s: f64,
    ) {
        let (own, Progress { front_m, speed_mps }) = (scene.own, progress);
        let avoids = self.mode != Mode::Marks
            && (self.settings.avoids_cars.unwrap_or(self.mode != Mode::Manual) || self.cruise_mps.is_some());
        let outlook = &mut self.trip.outlook;
        outlook.stood_s = if own.stands() { outlook.stood_s + dt_s } else { 0.0 };
        outlook.next_look_s -= dt_s;
        if outlook.next_look_s > 0.0 {
            outlook.lead.iter_mut().for_each(|lead| lead.rear_m += lead.speed_mps * dt_s);
            return;
        }
        outlook.next_look_s = LOOK_S;
        outlook.passing.take_if(|passing| front_m > passing.end_m);

        let sight_m = sight_m(speed_mps, braking_mps2);
        let is_prey = |other: &Sighting| {
            matches!(self.mode, Mode::Chase | Mode::Follow) && Some(other.id) == self.settings.target
        };
        // Oncoming vehicles need their own braking distance too.
        let others: Vec<_> = scene.around(2.0 * sight_m).filter(|other| avoids && !is_prey(other)).collect();
        let is_oncoming =
            |other: &&Sighting| other.velocity_mps.dot(own.heading) < -1.0 || other.intent.claim.is_some();
        self.trip.gives_way |= others.iter().any(is_oncoming);
        let ahead = path.ahead(front_m + sight_m);
        let ahead = &ahead[ahead.partition_point(|point| point.along_m < front_m - own.half_m.x)..];
        let found = others.iter().filter_map(|other| Some((in_the_way(other, ahead, own)?, *other)));
        let first = found.min_by(|one, other| one.0.rear_m.total_cmp(&other.0.rear_m));
        outlook.lead = first.map(|(lead, _)| lead);

        let obeys_lights = self.mode == Mode::Traffic;
        let is_held_by_light =
            outlook.mind_junction(path, progress, braking_mps2, (avoids, obeys_lights), first, scene, LOOK_S);
        let is_due = |other: &Sighting| {
            /// Two drivers that face each other would wait for ever.
            const DEADLOCK_S: f64 = 10.0;
            const PATIENCE_S: f64 = 1.0;
            let is_deadlock = other.heading.dot(own.heading) < 0.5 && outlook.stood_s > DEADLOCK_S;
            other.stands() && (is_deadlock || (!other.intent.is_under_way && outlook.stood_s > PATIENCE_S))
        };
        let may_pass = !is_held_by_light && self.cruise_mps.is_none() && !path.route.is_empty();
        if let Some((lead, blocker)) =
            first.filter(|(lead, other)| may_pass && is_due(other) && lead.rear_m - front_m < 2.0 * PULL_OUT_GAP_M)
        {
            outlook.passing = pass(path, front_m, lead.rear_m, blocker, scene).or(outlook.passing);
        }
    }
}

fn in_the_way(other: &Sighting, ahead: &[Point], own: &Sighting) -> Option<Lead> {
    /// A vehicle that no AI drives claims no junction, so it is taken to be where it will be within this time too.
    const FORESEEN_S: [f64; 3] = [0.5, 1.0, 1.5];
    const BARRIER_M: f64 = 3.0;
    let meets = |other: &Sighting| {
        let point = ahead.iter().find(|point| other.covers(point.mark.place, own.half_m.y + CLEARANCE_M))?;
        // One that is only beside or behind the driver is its own concern.
        let rear_m = point.along_m + point.tangent.dot(other.place - point.mark.place) - other.extent_m(point.tangent);
        let is_parked = other.stands() && !other.intent.is_under_way;
        let standing_gap_m = if is_parked { PULL_OUT_GAP_M } else { QUEUE_GAP_M };
        Some(Lead { rear_m, speed_mps: other.velocity_mps.dot(point.tangent), standing_gap_m })
            .filter(|_| (other.place - own.place).dot(own.heading) > 0.0)
    };
    let is_crossing = !other.intent.is_under_way && !other.stands() && other.heading.dot(own.heading).abs() < 0.7;
    let foreseen = FORESEEN_S
        .into_iter()
        .filter(|_| is_crossing)
        .map(|time_s| Sighting { place: other.place + other.velocity_mps * time_s, ..*other });
    let barrier =
        other.intent.passing.filter(|passing| passing.heading.dot(own.heading) < 0.0).map(|passing| Sighting {
            place: passing.barrier,
            heading: passing.heading,
            velocity_mps: DVec2::ZERO,
            half_m: DVec2::new(1.0, BARRIER_M),
            ..*other
        });
    let all = [*other].into_iter().chain(foreseen).chain(barrier).filter_map(|other| meets(&other));
    all.min_by(|one, other| one.rear_m.total_cmp(&other.rear_m))
}

/// Bends the path around `blocker`, if there is room and nobody is coming.
fn pass(path: &mut Path, front_m: f64, rear_m: f64, blocker: &Sighting, scene: &Scene) -> Option<Passing> {
    const RAMP_M: f64 = 11.0;
    const LEAST_GAP_M: f64 = 3.0;
    const ONCOMING_S: f64 = 6.0;
    let own = scene.own;
    let beside = *path.ahead(rear_m + blocker.half_m.x).last().filter(|_| rear_m - front_m > LEAST_GAP_M)?;
    let (left, offset) = (beside.tangent.perp(), blocker.place - beside.mark.place);
    let (blocker_left_m, reach_m) =
        (left.dot(offset) + beside.shift_m, blocker.extent_m(left) + own.half_m.y + 2.0 * CLEARANCE_M);
    // On the left, as the rules want, unless it is well to the left itself or faces this way.
    let goes_right = blocker_left_m > 1.0 || blocker.heading.dot(beside.tangent) < -0.5;
    let shift_m = blocker_left_m + if goes_right { -reach_m } else { reach_m };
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
        let is_oncoming =
            other.heading.dot(beside.tangent) < -0.5 && (other.place - own.place).dot(own.heading) > 0.0 && !goes_right;
        let reach_m = own.place.distance(barrier) + PULL_OUT_GAP_M + other.velocity_mps.length() * ONCOMING_S;
        let is_coming = !other.stands() || other.intent.passing.is_some();
        is_on_it || (is_oncoming && is_coming && other.place.distance(own.place) < reach_m)
    };
    if scene.around(f64::INFINITY).any(|other| other.id != blocker.id && hinders(other)) {
        return None;
    }
    path.points[path.passed..][..points.len()].copy_from_slice(&points);
    Some(Passing { end_m, barrier, heading: last.tangent })
}
