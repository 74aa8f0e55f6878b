//! Planning: from a route to a steering target and a wanted speed, by the laws of the game's
//! `vehicle/ai.lua`.
//!
//! A [`Route`] lists the graph's nodes to drive through. A [`Plan`] holds points for the next few
//! seconds of it, which `point` places in their lanes. In each frame `line` straightens the line
//! through them and finds the target on it, and `speed` works out backwards how fast each point can
//! be passed.

mod line;
mod point;
mod route;
mod speed;
#[cfg(test)]
mod tests;

use glam::DVec2;

pub(super) use point::Point;
pub(super) use route::Route;
pub(super) use speed::SpeedRules;

use super::Car;
use crate::DrivingLaws;

/// The laws and the settings that planning depends on.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rules {
    pub laws: &'static DrivingLaws,
    pub keeps_lane: bool,
    /// Traffic plans a shorter way, ten times a second.
    pub is_traffic: bool,
    /// Whether the line may leave the points that it was given.
    pub is_flexible: bool,
    /// Whether the line drifts towards a car that is beside it.
    pub gives_way: bool,
    pub gravity_mps2: f64,
    pub speed: SpeedRules,
}

/// The line that a driver follows.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Plan {
    pub route: Route,
    /// At least two points. The car's front is beside the piece between the first two.
    pub points: Vec<Point>,
    /// The point that the car steers towards.
    pub target: DVec2,
    /// The speed that the plan asks for at the car's front.
    pub wanted_mps: f64,
    /// The speed above which the older `legal` mode closes the throttle.
    pub legal_mps: f64,
    /// The index of the piece that the target lies on.
    target_piece: usize,
    /// Where the foot of the car's front lies on the first piece, as a share of it.
    share: f64,
    /// The length of the pieces that the car has left behind.
    passed_m: f64,
    frames_until_split: u32,
    since_update_s: f64,
}

impl Plan {
    /// The route must have a step.
    pub fn new(route: Route, car: &Car, rules: &Rules) -> Self {
        let mut plan = Self {
            points: vec![Point::at_car(&route, car, rules.keeps_lane)],
            route,
            target: car.place(),
            wanted_mps: car.speed_mps,
            legal_mps: f64::INFINITY,
            target_piece: 0,
            share: 0.0,
            passed_m: 0.0,
            frames_until_split: 0,
            since_update_s: 0.0,
        };
        plan.extend(car, rules);
        plan.aim(car, rules);
        plan.update_speeds(rules);
        plan
    }

    /// Does one frame's planning. `swerve` may add to the points' sideways forces.
    pub fn update(&mut self, car: &Car, rules: &Rules, swerve: &dyn Fn(&mut [Point]), dt_s: f64) {
        const TRAFFIC_PERIOD_S: f64 = 0.1;
        self.since_update_s += dt_s;
        if rules.is_traffic
            && self.since_update_s + dt_s / 2.0 < TRAFFIC_PERIOD_S
            && self.points.len() > 3
        {
            self.aim(car, rules);
        } else {
            let elapsed_s = std::mem::take(&mut self.since_update_s);
            self.extend(car, rules);
            self.split_a_piece(car, rules);
            if rules.is_flexible {
                self.add_straightening_forces();
                swerve(&mut self.points);
                self.apply_forces(car, rules);
            }
            if rules.is_flexible && rules.gives_way {
                self.give_way(car, elapsed_s);
            }
            self.measure();
            self.aim(car, rules);
            self.update_curvatures(rules, elapsed_s);
            self.update_speeds(rules);
        }
        self.update_wanted_speed(rules, dt_s);
    }

    /// How far the car's front has come along the line since the plan was made.
    pub fn front_m(&self) -> f64 {
        self.passed_m + self.share * self.points[0].length_m
    }

    /// Each piece's first point and the next one, with the distance of the first along the line.
    pub fn pieces(&self) -> impl Iterator<Item = (&Point, &Point, f64)> {
        self.points.windows(2).scan(self.passed_m, |along_m, pair| {
            let start_m = *along_m;
            *along_m += pair[0].length_m;
            Some((&pair[0], &pair[1], start_m))
        })
    }

    /// The index of the step that the car is driving towards.
    pub fn next_step(&self) -> usize {
        self.points[1].step
    }

    /// The number of the route's steps that have a point already.
    pub fn planned_steps(&self) -> usize {
        self.points[self.points.len() - 1].step + 1
    }

    /// Whether the car is on the last piece of its route.
    pub fn is_on_last_piece(&self) -> bool {
        self.points.len() == 2
            && !self.route.is_open
            && self.planned_steps() == self.route.steps.len()
    }

    /// How far the car's front is outside the line in the bend ahead. Inside the line it is
    /// negative.
    pub fn outside_m(&self, car: &Car) -> Option<f64> {
        let [first, second, third, ..] = &self.points[..] else {
            return None;
        };
        let ahead = if self.target_piece > 0 {
            self.target
        } else {
            third.place
        };
        let bend = second.direction.perp_dot(ahead - second.place);
        let left_m = second.direction.perp_dot(car.place() - first.place);
        Some(if bend == 0.0 {
            0.0
        } else {
            -left_m * bend.signum()
        })
    }
}
