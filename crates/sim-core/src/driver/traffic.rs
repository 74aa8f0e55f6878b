//! Minds the other vehicles on the way: keeps behind them, and decides when to drive around one.

use glam::DVec2;

use super::junction::{Approach, Claim};
use super::passing::{Passing, pass};
use super::path::{Path, Point, Stake};
use super::pilot::Progress;
use super::speed::sight_m;
use super::{Driver, Mode, Scene, Sighting};

/// A driver looks around this often, and in between takes all to go on as they were.
const LOOK_S: f64 = 0.1;
/// What it leaves between its side and another vehicle.
pub(super) const CLEARANCE_M: f64 = 0.4;
/// The gap at rest: in a queue, and to a vehicle that it may have to drive around.
const QUEUE_GAP_M: f64 = 3.0;
pub(super) const PULL_OUT_GAP_M: f64 = 9.0;

/// What a driver saw when it last looked around.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Outlook {
    pub lead: Option<Lead>,
    /// How far along the path it has to wait for a junction.
    pub stop_line_m: Option<f64>,
    pub claim: Option<Claim>,
    pub passing: Option<Passing>,
    next_look_s: f64,
    pub stood_s: f64,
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
        let behind = own.place - own.heading * (own.half_m.x + 2.0 * own.half_m.y);
        let is_clear_behind = !others.iter().any(|other| other.covers(behind, own.half_m.y + CLEARANCE_M));
        self.trip.stuck_s = if is_clear_behind { self.trip.stuck_s } else { self.trip.stuck_s.max(0.0) };
        let ahead = path.ahead(front_m + sight_m);
        let skipped = path.stakes_ahead(front_m - own.half_m.x).count().min(ahead.len());
        let ahead = (&ahead[skipped..], &path.stakes[path.passed..][skipped..ahead.len()]);
        let found = others.iter().filter_map(|other| Some((in_the_way(other, ahead, own)?, *other)));
        let first = found.min_by(|one, other| one.0.rear_m.total_cmp(&other.0.rear_m));
        outlook.lead = first.map(|(lead, _)| lead);

        let approach =
            Approach { progress, braking_mps2, yields: avoids, obeys_lights: self.mode == Mode::Traffic, lead: first };
        let is_held_by_light = outlook.mind_junction(path, approach, scene, LOOK_S);
        let is_due = |other: &Sighting| {
            /// Two drivers that face each other would wait for ever.
            const DEADLOCK_S: f64 = 10.0;
            const PATIENCE_S: f64 = 1.0;
            let is_deadlock = other.heading.dot(own.heading) < 0.5 && outlook.stood_s > DEADLOCK_S;
            other.stands()
                && other.intent.passing.is_none_or(|_| outlook.stood_s > 3.0 * DEADLOCK_S)
                && (is_deadlock || (!other.intent.is_under_way && outlook.stood_s > PATIENCE_S))
        };
        let may_pass = !is_held_by_light && self.cruise_mps.is_none() && !path.route.is_empty();
        if let Some((lead, blocker)) =
            first.filter(|(lead, other)| may_pass && is_due(other) && lead.rear_m - front_m < 2.0 * PULL_OUT_GAP_M)
        {
            const LEAST_GAP_M: f64 = 4.0;
            const BACKING_UP_S: f64 = 1.5;
            if lead.rear_m - front_m > LEAST_GAP_M {
                outlook.passing = pass(path, lead.rear_m, blocker, scene).or(outlook.passing);
            } else if is_clear_behind {
                (self.trip.stuck_s, outlook.stood_s) = (-BACKING_UP_S, 0.0);
            }
        }
    }
}

fn in_the_way(other: &Sighting, (points, stakes): (&[Point], &[Stake]), own: &Sighting) -> Option<Lead> {
    /// A vehicle that no AI drives claims no junction, so it is taken to be where it will be within this time too.
    const FORESEEN_S: [f64; 3] = [0.5, 1.0, 1.5];
    const BARRIER_M: f64 = 3.0;
    let meets = |other: &Sighting| {
        // One that is only beside or behind the driver is its own concern.
        let stakes = Some(stakes).filter(|_| (other.place - own.place).dot(own.heading) > 0.0)?;
        let point = &points[stakes.iter().position(|stake| other.covers(stake.place, own.half_m.y + CLEARANCE_M))?];
        let rear_m = point.along_m + point.tangent.dot(other.place - point.mark.place) - other.extent_m(point.tangent);
        let is_parked = other.stands() && !other.intent.is_under_way;
        let standing_gap_m = if is_parked { PULL_OUT_GAP_M } else { QUEUE_GAP_M };
        Some(Lead { rear_m, speed_mps: other.velocity_mps.dot(point.tangent), standing_gap_m })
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
