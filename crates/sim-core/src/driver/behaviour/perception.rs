//! Minds the other vehicles on the line: keeps behind them, swerves where there is room, and
//! decides when to pass.

use glam::DVec2;

use super::behind;
use super::junction::{Approach, Claim};
use super::passing::Passing;
use crate::driver::planning::{Plan, Point};
use crate::driver::{Car, Driver, Mode, Scene, Sighting};

/// A driver looks around this often, and in between takes all to go on as they were.
const LOOK_S: f64 = 0.1;
/// The time gap to a vehicle ahead, beyond the gap at rest.
const HEADWAY_S: f64 = 1.0;
/// The gap that a driver leaves between its side and another vehicle.
pub(super) const CLEARANCE_M: f64 = 0.4;
/// The gap at rest: in a queue, and to a vehicle that the driver may have to drive around.
const QUEUE_GAP_M: f64 = 3.0;
pub(super) const PULL_OUT_GAP_M: f64 = 9.0;
/// A driver plans to brake for other vehicles with this share of its budget, since the brakes lag.
const BRAKING_SHARE: f64 = 0.7;

/// The vehicles and the junction that a driver saw when it last looked around.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(in crate::driver) struct Outlook {
    lead: Option<Lead>,
    /// How far along the line the driver has to wait for a junction.
    pub(super) stop_line_m: Option<f64>,
    pub claim: Option<Claim>,
    pub passing: Option<Passing>,
    next_look_s: f64,
    /// How long the car has been standing.
    pub(super) stood_s: f64,
}

/// The first vehicle on the line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Lead {
    /// How far along the line the vehicle's nearer end is.
    pub rear_m: f64,
    speed_mps: f64,
    standing_gap_m: f64,
}

/// How far ahead anything matters.
pub(super) fn sight_m(speed_mps: f64, braking_mps2: f64) -> f64 {
    speed_mps * speed_mps / (2.0 * braking_mps2) + speed_mps * HEADWAY_S + 30.0
}

impl Outlook {
    /// The highest speed from which the driver can still stop for what it has seen.
    pub fn most_mps(&self, car: &Car, front_m: f64, budget_mps2: f64) -> f64 {
        const BRAKE_LAG_S: f64 = 0.3;
        let braking_mps2 = BRAKING_SHARE * budget_mps2;
        let mut most_mps = if self.passing.is_some() {
            Passing::SPEED_MPS
        } else {
            f64::INFINITY
        };
        if let Some(line_m) = self.stop_line_m {
            most_mps = most_mps.min(behind(
                line_m - front_m - BRAKE_LAG_S * car.speed_mps,
                0.0,
                braking_mps2,
            ));
        }
        if let Some(lead) = self.lead {
            let room_m = lead.rear_m - front_m - lead.standing_gap_m - HEADWAY_S * car.speed_mps;
            most_mps = most_mps.min(behind(room_m, lead.speed_mps, braking_mps2));
        }
        most_mps
    }
}

impl Driver {
    /// Whether the driver minds other vehicles. The game's does so in all modes but `manual`,
    /// unless it is told.
    pub(in crate::driver) fn avoids_cars(&self) -> bool {
        self.settings
            .avoids_cars
            .unwrap_or(self.mode != Mode::Manual)
            || self.cruise_mps.is_some()
    }

    /// Whether a vehicle is the one that the driver is after.
    pub(in crate::driver) fn is_prey(&self, other: &Sighting) -> bool {
        matches!(self.mode, Mode::Chase | Mode::Follow) && Some(other.id) == self.settings.target
    }

    pub(in crate::driver) fn look_out(
        &mut self,
        plan: &Plan,
        car: &Car,
        budget_mps2: f64,
        scene: &Scene,
        dt_s: f64,
    ) {
        let (own, front_m, braking_mps2) = (scene.own, plan.front_m(), BRAKING_SHARE * budget_mps2);
        let outlook = &mut self.trip.outlook;
        outlook.stood_s = if own.stands() {
            outlook.stood_s + dt_s
        } else {
            0.0
        };
        outlook.next_look_s -= dt_s;
        if outlook.next_look_s > 0.0 {
            if let Some(lead) = &mut outlook.lead {
                lead.rear_m += lead.speed_mps * dt_s;
            }
            return;
        }
        outlook.next_look_s = LOOK_S;
        outlook.passing.take_if(|passing| front_m > passing.end_m());

        // The game's `random` and `flee` steer around other vehicles, and never brake for them.
        let brakes = self.avoids_cars() && !matches!(self.mode, Mode::Random | Mode::Flee);
        let (sight_m, passing) = (
            sight_m(car.speed_mps, braking_mps2),
            self.trip.outlook.passing,
        );
        let mut first: Option<(Lead, &Sighting)> = None;
        if brakes {
            for other in scene
                .around(sight_m + 2.0 * own.half_m.x)
                .filter(|other| !self.is_prey(other))
            {
                let lead = in_the_way(other, plan, passing.as_ref(), own);
                if let Some(lead) = lead
                    .filter(|lead| first.is_none_or(|(nearest, _)| lead.rear_m < nearest.rear_m))
                {
                    first = Some((lead, other));
                }
            }
        }
        let outlook = &mut self.trip.outlook;
        outlook.lead = first.map(|(lead, _)| lead);
        let approach = Approach {
            braking_mps2,
            yields: brakes,
            obeys_lights: self.mode == Mode::Traffic,
            lead: first,
        };
        let is_held_by_light = outlook.mind_junction(plan, car, approach, scene, LOOK_S);
        if let Some((lead, blocker)) =
            first.filter(|_| !is_held_by_light && self.cruise_mps.is_none())
        {
            self.mind_blocker(plan, lead, blocker, scene);
        }
    }

    /// Traffic drives around a vehicle that will not move on. Any other driver waits, and says so.
    fn mind_blocker(&mut self, plan: &Plan, lead: Lead, blocker: &Sighting, scene: &Scene) {
        /// Two drivers that face each other would wait for ever.
        const DEADLOCK_S: f64 = 10.0;
        const PATIENCE_S: f64 = 1.0;
        const LEAST_GAP_M: f64 = 4.0;
        const BACKING_UP_S: f64 = 1.5;
        let (own, stood_s, gap_m) = (
            scene.own,
            self.trip.outlook.stood_s,
            lead.rear_m - plan.front_m(),
        );
        let is_deadlock = blocker.heading.dot(own.heading) < 0.5 && stood_s > DEADLOCK_S;
        let is_due = blocker.stands()
            && (blocker.intent.passing.is_none() || stood_s > 3.0 * DEADLOCK_S)
            && (is_deadlock || (!blocker.intent.is_under_way && stood_s > PATIENCE_S));
        if !is_due || gap_m > 2.0 * PULL_OUT_GAP_M {
            return;
        }
        if self.mode != Mode::Traffic {
            if stood_s > DEADLOCK_S {
                self.report(crate::driver::Stall::VehicleAhead);
            }
        } else if gap_m > LEAST_GAP_M {
            let outlook = &mut self.trip.outlook;
            outlook.passing =
                Passing::around(blocker, lead.rear_m, plan, scene).or(outlook.passing);
        } else if crate::driver::is_clear_of_vehicles(scene, -2.0 * own.half_m.y) {
            self.controller.manoeuvres.reverse_for(BACKING_UP_S);
            self.trip.outlook.stood_s = 0.0;
        }
    }
}

/// Pushes the line away from where other vehicles will be when the car gets there, in a lane that
/// has room for that.
pub(in crate::driver) fn swerve(points: &mut [Point], car: &Car, others: &[&Sighting]) {
    /// The width of one and a half lanes.
    const WIDE_LANE_M: f64 = 5.175;
    const STRENGTH_S: f64 = 0.25;
    if points[1].lane_m[1] - points[1].lane_m[0] <= WIDE_LANE_M {
        return;
    }
    for other in others {
        let (mut ahead_m, mut side) = (0.0, None);
        let is_ahead = (other.place - car.place()).dot(car.heading) > -other.half_m.x;
        for index in 1..points.len() - 1 {
            let (from, direction, length_m) = (
                points[index].place,
                points[index + 1].direction,
                points[index].length_m,
            );
            let arrival_s = if is_ahead {
                ahead_m / car.speed_mps.max(1.0)
            } else {
                0.0
            };
            let offset = other.place + other.velocity_mps * arrival_s - from;
            let (along_m, left_m) = (offset.dot(direction), direction.perp_dot(offset));
            let reach_m = other.extent_m(direction) + car.width_m;
            let gap_m = (left_m.abs() - other.extent_m(direction.perp()) + other.half_m.y).max(0.0);
            if (-reach_m..length_m + reach_m).contains(&along_m)
                && gap_m < 0.8 * (car.width_m + 2.0 * other.half_m.y)
            {
                let closing_mps =
                    (car.speed_mps - other.velocity_mps.dot(direction).max(0.0)).max(0.0);
                let urgency = 1.0 / (1.0 + ahead_m * (0.5 / closing_mps).min(0.1));
                // A vehicle dead ahead is passed on the right.
                let side = *side.get_or_insert(if left_m > -0.05 { 1.0 } else { -1.0 });
                let force_m = side * STRENGTH_S * closing_mps * urgency / (1.0 + gap_m * gap_m);
                points[index].force_m += force_m;
                points[index + 1].force_m += force_m;
            }
            ahead_m += length_m;
        }
    }
}

fn in_the_way(
    other: &Sighting,
    plan: &Plan,
    passing: Option<&Passing>,
    own: &Sighting,
) -> Option<Lead> {
    /// A vehicle that no AI drives claims no junction, so it is taken to be where it will be within
    /// this time too.
    const FORESEEN_S: [f64; 3] = [0.5, 1.0, 1.5];
    const BARRIER_M: f64 = 3.0;
    let mut nearest = meets(other, plan, passing, own);
    let mut consider = |other: Sighting| {
        if let Some(lead) = meets(&other, plan, passing, own) {
            nearest = Some(
                nearest
                    .filter(|nearest| nearest.rear_m <= lead.rear_m)
                    .unwrap_or(lead),
            );
        }
    };
    if !other.intent.is_under_way && !other.stands() && other.heading.dot(own.heading).abs() < 0.7 {
        for time_s in FORESEEN_S {
            consider(Sighting {
                place: other.place + other.velocity_mps * time_s,
                ..*other
            });
        }
    }
    if let Some(theirs) = other
        .intent
        .passing
        .filter(|theirs| theirs.heading.dot(own.heading) < 0.0)
    {
        let (velocity_mps, half_m) = (DVec2::ZERO, DVec2::new(1.0, BARRIER_M));
        consider(Sighting {
            place: theirs.barrier,
            heading: theirs.heading,
            velocity_mps,
            half_m,
            ..*other
        });
    }
    nearest
}

/// Where the line first comes too near to a vehicle.
fn meets(other: &Sighting, plan: &Plan, passing: Option<&Passing>, own: &Sighting) -> Option<Lead> {
    // A vehicle that is only beside or behind the driver is its own concern.
    if (other.place - own.place).dot(own.heading) <= 0.0 {
        return None;
    }
    let margin_m = own.half_m.y + CLEARANCE_M;
    let reach_m = other.half_m.x
        + other.half_m.y
        + 2.0 * margin_m
        + passing.map_or(0.0, |passing| passing.shift_m.abs());
    for (from, to, start_m) in plan.pieces() {
        let (offset, direction) = (other.place - from.place, to.direction);
        let along_m = offset.dot(direction);
        if direction.perp_dot(offset).abs() > reach_m
            || along_m < -reach_m
            || along_m > from.length_m + reach_m
        {
            continue;
        }
        let extent_m = other.extent_m(direction);
        let touches = |share: f64| {
            let on_piece_m = (along_m + share * extent_m).clamp(0.0, from.length_m);
            let shift_m = passing.map_or(0.0, |passing| passing.shift_at(start_m + on_piece_m));
            start_m + on_piece_m > plan.front_m() - own.half_m.x
                && other.covers(
                    from.place + direction * on_piece_m + direction.perp() * shift_m,
                    margin_m,
                )
        };
        if [-1.0, -0.5, 0.0, 0.5, 1.0].into_iter().any(touches) {
            let is_parked = other.stands() && !other.intent.is_under_way;
            return Some(Lead {
                rear_m: start_m + along_m - extent_m,
                speed_mps: other.velocity_mps.dot(direction),
                standing_gap_m: if is_parked {
                    PULL_OUT_GAP_M
                } else {
                    QUEUE_GAP_M
                },
            });
        }
    }
    None
}
