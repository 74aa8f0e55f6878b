//! Watches the other vehicles on the planned path: keeps behind them, and decides when to pass one.

use glam::DVec2;

use super::following_speed_mps;
use super::junction::{JunctionApproach, JunctionClaim};
use super::passing::PassingManoeuvre;
use crate::vehicle::driver::planning::{Plan, Segment};
use crate::vehicle::driver::{
    CarState, Driver, DriverMode, Neighbour, StallReason, WorldView, is_clear_of_vehicles,
};

/// The time between two scans of a driver's surroundings. In between, the driver assumes that the
/// lead vehicle keeps its speed.
const SCAN_PERIOD_S: f64 = 0.1;
/// The time gap to a vehicle ahead, on top of the gap at rest.
const HEADWAY_S: f64 = 1.0;
/// The gap that a driver leaves between its side and another vehicle.
pub(super) const SIDE_CLEARANCE_M: f64 = 0.4;
/// The gap at rest to the vehicle ahead in a queue.
const QUEUE_GAP_M: f64 = 3.0;
/// The gap at rest to a parked vehicle, which the driver may have to drive around.
pub(super) const PULL_OUT_GAP_M: f64 = 9.0;
/// A driver plans to brake for other vehicles with only this fraction of its maximum acceleration,
/// since the brakes lag.
const BRAKING_FRACTION: f64 = 0.7;

/// The vehicle and the junction that a driver found in its last scan, and its response to them.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(in crate::vehicle::driver) struct Perception {
    /// The first obstacle on the path.
    obstacle: Option<Obstacle>,
    /// The distance along the path at which the driver has to wait for a junction.
    pub(super) stop_line_m: Option<f64>,
    pub claim: Option<JunctionClaim>,
    pub passing: Option<PassingManoeuvre>,
    until_scan_s: f64,
    /// How long the driver's own car has been stationary.
    pub(super) stationary_s: f64,
}

/// The place at which a vehicle obstructs the path, and how fast that place moves on.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Obstacle {
    /// The distance along the path of the vehicle's nearer end.
    pub rear_m: f64,
    /// The vehicle's speed along the path.
    speed_mps: f64,
    /// The gap to keep to the vehicle at rest.
    standstill_gap_m: f64,
}

/// The first vehicle on the path.
#[derive(Clone, Copy)]
pub(super) struct Lead<'a> {
    pub vehicle: &'a Neighbour,
    pub obstacle: Obstacle,
}

/// How far ahead a driver has to look: its stopping distance, its headway and a margin.
pub(super) fn sight_distance_m(speed_mps: f64, braking_mps2: f64) -> f64 {
    speed_mps * speed_mps / (2.0 * braking_mps2) + speed_mps * HEADWAY_S + 30.0
}

impl Perception {
    /// The highest speed from which a car at `progress_m` along its path can still stop for what
    /// the driver has seen.
    pub fn safe_speed_mps(
        &self,
        car: &CarState,
        progress_m: f64,
        max_acceleration_mps2: f64,
    ) -> f64 {
        const BRAKE_LAG_S: f64 = 0.3;
        let braking_mps2 = BRAKING_FRACTION * max_acceleration_mps2;
        let mut safe_mps = if self.passing.is_some() {
            PassingManoeuvre::SPEED_MPS
        } else {
            f64::INFINITY
        };
        if let Some(stop_line_m) = self.stop_line_m {
            let spare_gap_m = stop_line_m - progress_m - BRAKE_LAG_S * car.speed_mps;
            safe_mps = safe_mps.min(following_speed_mps(spare_gap_m, 0.0, braking_mps2));
        }
        if let Some(obstacle) = self.obstacle {
            let spare_gap_m = obstacle.rear_m
                - progress_m
                - obstacle.standstill_gap_m
                - HEADWAY_S * car.speed_mps;
            safe_mps = safe_mps.min(following_speed_mps(
                spare_gap_m,
                obstacle.speed_mps,
                braking_mps2,
            ));
        }
        safe_mps
    }
}

impl Driver {
    /// Whether the driver avoids other vehicles. Unless it is told, the game's AI does so in all
    /// modes but `manual` (`setAvoidCars` in `vehicle/ai.lua`).
    pub(in crate::vehicle::driver) fn avoids_cars(&self) -> bool {
        let by_default = self.mode != DriverMode::Manual;
        self.settings.avoids_cars.unwrap_or(by_default)
            || self.cruise.planning_limit_mps().is_some()
    }

    /// Whether `other` is the vehicle that the driver chases or follows.
    pub(in crate::vehicle::driver) fn is_pursuing(&self, other: &Neighbour) -> bool {
        matches!(self.mode, DriverMode::Chase | DriverMode::Follow)
            && Some(other.id) == self.settings.target
    }

    /// Advances the perception by one frame, and scans for vehicles and junctions if a scan is due.
    pub(in crate::vehicle::driver) fn update_perception(
        &mut self,
        plan: &Plan,
        car: &CarState,
        max_acceleration_mps2: f64,
        view: &WorldView,
        dt_s: f64,
    ) {
        let perception = &mut self.mode_state.perception;
        if view.own.is_stationary() {
            perception.stationary_s += dt_s;
        } else {
            perception.stationary_s = 0.0;
        }
        perception.until_scan_s -= dt_s;
        if perception.until_scan_s > 0.0 {
            if let Some(obstacle) = &mut perception.obstacle {
                obstacle.rear_m += obstacle.speed_mps * dt_s;
            }
            return;
        }
        perception.until_scan_s = SCAN_PERIOD_S;
        if perception
            .passing
            .is_some_and(|passing| plan.progress_m() > passing.end_m())
        {
            perception.passing = None;
        }

        // The game's `random` and `flee` steer around other vehicles, and never brake for them
        // (`planAhead` in `vehicle/ai.lua`).
        let yields =
            self.avoids_cars() && !matches!(self.mode, DriverMode::Random | DriverMode::Flee);
        let braking_mps2 = BRAKING_FRACTION * max_acceleration_mps2;
        let lead = if yields {
            self.find_lead(plan, view, sight_distance_m(car.speed_mps, braking_mps2))
        } else {
            None
        };

        let perception = &mut self.mode_state.perception;
        perception.obstacle = lead.map(|lead| lead.obstacle);
        let approach = JunctionApproach {
            braking_mps2,
            yields,
            obeys_lights: self.mode == DriverMode::Traffic,
            lead,
        };
        let is_held_by_light = perception.update_junction(plan, car, approach, view, SCAN_PERIOD_S);
        if !is_held_by_light
            && self.cruise.planning_limit_mps().is_none()
            && let Some(lead) = lead
        {
            self.handle_blockage(plan, lead, view);
        }
    }

    /// Finds the first vehicle that obstructs the path within `range_m`, other than a pursued one.
    fn find_lead<'a>(&self, plan: &Plan, view: &'a WorldView, range_m: f64) -> Option<Lead<'a>> {
        let passing = self.mode_state.perception.passing.as_ref();
        let mut nearest: Option<Lead> = None;
        for vehicle in view.neighbours_within(range_m + 2.0 * view.own.half_length_m) {
            if !self.is_pursuing(vehicle)
                && let Some(obstacle) = nearest_obstacle_from(vehicle, plan, passing, view.own)
                && nearest.is_none_or(|lead| obstacle.rear_m < lead.obstacle.rear_m)
            {
                nearest = Some(Lead { vehicle, obstacle });
            }
        }
        nearest
    }

    /// Reacts if the lead vehicle will not move on. Traffic drives around it, and any other driver
    /// waits and reports a stall.
    fn handle_blockage(&mut self, plan: &Plan, lead: Lead, view: &WorldView) {
        /// How long a driver waits for a vehicle that faces it or stands across its path. Two such
        /// drivers would otherwise wait for ever.
        const DEADLOCK_TIMEOUT_S: f64 = 10.0;
        /// How long a driver waits behind a parked vehicle.
        const PARKED_TIMEOUT_S: f64 = 1.0;
        /// A car needs more than this gap to pull out, and backs up otherwise.
        const MIN_GAP_M: f64 = 4.0;
        const BACKING_UP_S: f64 = 1.5;
        let own = view.own;
        let blocker = lead.vehicle;
        let waited_s = self.mode_state.perception.stationary_s;
        let gap_m = lead.obstacle.rear_m - plan.progress_m();

        let is_deadlock = blocker.heading.dot(own.heading) < 0.5 && waited_s > DEADLOCK_TIMEOUT_S;
        let is_parked = !blocker.intent.is_en_route && waited_s > PARKED_TIMEOUT_S;
        // A vehicle that is itself passing gets longer to finish.
        let has_had_its_time =
            blocker.intent.passing.is_none() || waited_s > 3.0 * DEADLOCK_TIMEOUT_S;
        let is_blocked = blocker.is_stationary() && has_had_its_time && (is_deadlock || is_parked);
        if !is_blocked || gap_m > 2.0 * PULL_OUT_GAP_M {
            return;
        }

        if self.mode != DriverMode::Traffic {
            if waited_s > DEADLOCK_TIMEOUT_S {
                self.report_stall(StallReason::VehicleAhead);
            }
        } else if gap_m > MIN_GAP_M {
            if let Some(passing) =
                PassingManoeuvre::around(blocker, lead.obstacle.rear_m, plan, view)
            {
                self.mode_state.perception.passing = Some(passing);
            }
        } else if is_clear_of_vehicles(view, -2.0 * own.half_width_m) {
            self.controller.manoeuvres.reverse_for(BACKING_UP_S);
            self.mode_state.perception.stationary_s = 0.0;
        }
    }
}

/// The nearest obstacle that `other` puts on the path: its own outline, an outline where it is
/// about to be, or the barrier of its passing manoeuvre.
fn nearest_obstacle_from(
    other: &Neighbour,
    plan: &Plan,
    passing: Option<&PassingManoeuvre>,
    own: &Neighbour,
) -> Option<Obstacle> {
    /// A crossing vehicle that no AI drives claims no junction, so its positions after these times
    /// count too.
    const PREDICTION_TIMES_S: [f64; 3] = [0.5, 1.0, 1.5];
    const BARRIER_HALF_WIDTH_M: f64 = 3.0;
    let mut nearest = first_overlap(other, plan, passing, own);
    let mut consider = |outline: Neighbour| {
        let Some(obstacle) = first_overlap(&outline, plan, passing, own) else {
            return;
        };
        let has_nearer = nearest.is_some_and(|nearest| nearest.rear_m <= obstacle.rear_m);
        if !has_nearer {
            nearest = Some(obstacle);
        }
    };

    let is_crossing = !other.is_stationary() && other.heading.dot(own.heading).abs() < 0.7;
    if is_crossing && !other.intent.is_en_route {
        for time_s in PREDICTION_TIMES_S {
            consider(Neighbour {
                position: other.position + other.velocity_mps * time_s,
                ..*other
            });
        }
    }
    if let Some(their_passing) = other.intent.passing
        && their_passing.heading.dot(own.heading) < 0.0
    {
        consider(Neighbour {
            position: their_passing.barrier,
            heading: their_passing.heading,
            velocity_mps: DVec2::ZERO,
            half_length_m: 1.0,
            half_width_m: BARRIER_HALF_WIDTH_M,
            ..*other
        });
    }
    nearest
}

/// Finds where the path, shifted by any passing manoeuvre, first comes too near to the outline of
/// `other`.
fn first_overlap(
    other: &Neighbour,
    plan: &Plan,
    passing: Option<&PassingManoeuvre>,
    own: &Neighbour,
) -> Option<Obstacle> {
    // A vehicle that is beside or behind the car has to keep clear by itself.
    if (other.position - own.position).dot(own.heading) <= 0.0 {
        return None;
    }
    let margin_m = own.half_width_m + SIDE_CLEARANCE_M;
    let max_shift_m = passing.map_or(0.0, |passing| passing.shift_m.abs());
    // No segment that is farther than this from the vehicle's middle can touch its outline.
    let range_m = other.half_length_m + other.half_width_m + 2.0 * margin_m + max_shift_m;

    for Segment { from, to, start_m } in plan.segments() {
        let direction = to.direction;
        let offset = other.position - from.position;
        let along_m = offset.dot(direction);
        if direction.perp_dot(offset).abs() > range_m
            || along_m < -range_m
            || along_m > from.length_m + range_m
        {
            continue;
        }

        // The segment is tested at five positions, from the vehicle's near end to its far end.
        let extent_m = other.extent_m(direction);
        let overlaps_at = |fraction: f64| {
            let on_segment_m = (along_m + fraction * extent_m).clamp(0.0, from.length_m);
            let on_path_m = start_m + on_segment_m;
            let shift_m = passing.map_or(0.0, |passing| passing.shift_at(on_path_m));
            let position = from.position + direction * on_segment_m + direction.perp() * shift_m;
            on_path_m > plan.progress_m() - own.half_length_m && other.contains(position, margin_m)
        };
        if [-1.0, -0.5, 0.0, 0.5, 1.0].into_iter().any(overlaps_at) {
            let is_parked = other.is_stationary() && !other.intent.is_en_route;
            return Some(Obstacle {
                rear_m: start_m + along_m - extent_m,
                speed_mps: other.velocity_mps.dot(direction),
                standstill_gap_m: if is_parked {
                    PULL_OUT_GAP_M
                } else {
                    QUEUE_GAP_M
                },
            });
        }
    }
    None
}
