//! Planning: from a route to a steering target and a desired speed, by the laws of `planAhead` in
//! the game's `vehicle/ai.lua`.
//!
//! A [`Route`] lists the nodes of the road graph to drive through. A [`Plan`] covers the next few
//! seconds of the route with a path: a chain of [`PathPoint`]s, joined by straight segments. In
//! each frame, [`Plan::update`] does the following:
//!
//! 1. `path` appends points and splits long segments. `point` places each new point in a lane of
//!    the `corridor`, the part of the road that the driver may use.
//! 2. `path` moves the points sideways to straighten the path.
//! 3. `target` drops the points that the car has passed, and finds the steering target.
//! 4. `speed` works backwards from the last point to find how fast each point can be passed.

mod corridor;
mod path;
mod point;
mod route;
mod speed;
mod target;
#[cfg(test)]
mod tests;

use glam::DVec2;

pub(super) use point::PathPoint;
pub(super) use route::Route;
pub(super) use speed::SpeedParameters;

use super::CarState;
use crate::DrivingLaws;

/// The laws and the settings that planning depends on.
#[derive(Debug, Clone, Copy)]
pub(super) struct PlanParameters {
    pub laws: &'static DrivingLaws,
    pub keeps_lane: bool,
    /// Whether the driver is in `traffic` mode, which plans a shorter path, ten times a second.
    pub is_traffic: bool,
    /// Whether the path may move away from the points that it was given.
    pub reshapes_path: bool,
    /// Whether the path drifts towards the car when the car is off it.
    pub drifts_towards_car: bool,
    pub gravity_mps2: f64,
    pub speed: SpeedParameters,
}

/// The path that a driver follows, with the speeds along it.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Plan {
    pub route: Route,
    /// The path, which has at least two points. The car's front is beside the segment between the
    /// first two.
    pub points: Vec<PathPoint>,
    /// The position that the car steers towards.
    pub target: DVec2,
    /// The speed that the plan asks for at the car's front.
    pub desired_speed_mps: f64,
    /// The speed above which `legal` mode closes the throttle in release 0.33.
    pub legal_speed_mps: f64,
    /// The index of the segment that the target lies on.
    target_segment: usize,
    /// The projection of the car's front onto the first segment, as a fraction of that segment.
    car_fraction: f64,
    /// The total length of the segments that the car has left behind.
    passed_m: f64,
    /// The number of frames to wait before the next segment is split.
    frames_until_split: u32,
    /// The time since the path and its speeds were last updated.
    since_update_s: f64,
}

/// A straight part of the path, between two consecutive points.
#[derive(Clone, Copy)]
pub(super) struct Segment<'a> {
    pub from: &'a PathPoint,
    pub to: &'a PathPoint,
    /// The distance of `from` along the path, on the scale of [`Plan::progress_m`].
    pub start_m: f64,
}

impl Plan {
    /// Plans a path from the car along `route`, which must have at least one node.
    pub fn new(route: Route, car: &CarState, parameters: &PlanParameters) -> Self {
        let mut plan = Self {
            points: vec![PathPoint::at_car(&route, car, parameters.keeps_lane)],
            route,
            target: car.position(),
            desired_speed_mps: car.speed_mps,
            legal_speed_mps: f64::INFINITY,
            target_segment: 0,
            car_fraction: 0.0,
            passed_m: 0.0,
            frames_until_split: 0,
            since_update_s: 0.0,
        };
        plan.extend_path(car, parameters);
        plan.update_target(car, parameters);
        plan.update_speeds(parameters);
        plan
    }

    /// Does one frame's planning. `swerve` may add to the points' sideways forces.
    pub fn update(
        &mut self,
        car: &CarState,
        parameters: &PlanParameters,
        swerve: &dyn Fn(&mut [PathPoint]),
        dt_s: f64,
    ) {
        const TRAFFIC_PERIOD_S: f64 = 0.1;
        self.since_update_s += dt_s;
        // Traffic replans in the frame that is nearest to its period, or when its path is about to
        // run out.
        let keeps_path = parameters.is_traffic
            && self.since_update_s + dt_s / 2.0 < TRAFFIC_PERIOD_S
            && self.points.len() > 3;
        if keeps_path {
            self.update_target(car, parameters);
        } else {
            let elapsed_s = std::mem::take(&mut self.since_update_s);
            self.extend_path(car, parameters);
            self.split_first_long_segment(car, parameters);
            if parameters.reshapes_path {
                self.compute_straightening_forces();
                swerve(&mut self.points);
                self.apply_forces(car, parameters);
                if parameters.drifts_towards_car {
                    self.drift_towards_car(car, elapsed_s);
                }
            }
            self.update_segments();
            self.update_target(car, parameters);
            self.update_curvatures(parameters, elapsed_s);
            self.update_speeds(parameters);
        }
        self.update_desired_speed(parameters, dt_s);
    }

    /// How far the car's front has come along the path since the plan was made.
    pub fn progress_m(&self) -> f64 {
        self.passed_m + self.car_fraction * self.points[0].length_m
    }

    /// The segments of the path, beginning with the one beside the car.
    pub fn segments(&self) -> impl Iterator<Item = Segment<'_>> {
        let mut along_m = self.passed_m;
        self.points.windows(2).map(move |pair| {
            let start_m = along_m;
            along_m += pair[0].length_m;
            Segment {
                from: &pair[0],
                to: &pair[1],
                start_m,
            }
        })
    }

    /// The index of the route's node that the car is driving towards.
    pub fn next_route_index(&self) -> usize {
        self.points[1].route_index
    }

    /// The number of the route's nodes that the path has reached so far.
    pub fn planned_node_count(&self) -> usize {
        self.points[self.points.len() - 1].route_index + 1
    }

    /// Whether the car is on the last segment of its whole route.
    pub fn is_on_last_segment(&self) -> bool {
        self.points.len() == 2
            && !self.route.is_open_ended
            && self.planned_node_count() == self.route.nodes.len()
    }

    /// How far the car's front is off the path towards the outside of the bend ahead; negative
    /// towards the inside. Returns `None` on the path's last segment.
    pub fn outward_error_m(&self, car: &CarState) -> Option<f64> {
        let [first, second, third, ..] = &self.points[..] else {
            return None;
        };
        let ahead = if self.target_segment > 0 {
            self.target
        } else {
            third.position
        };
        let leftward_bend = second.direction.perp_dot(ahead - second.position);
        let car_left_m = second.direction.perp_dot(car.position() - first.position);
        Some(if leftward_bend == 0.0 {
            0.0
        } else {
            -car_left_m * leftward_bend.signum()
        })
    }
}
