//! Picks the route or the target of each mode in one frame.

use glam::DVec2;

use super::pursuit::{self, SIGHT_M};
use super::wandering::{Taste, Wandering};
use crate::driver::planning::Route;
use crate::driver::{Car, Driver, Mode, Scene, Sighting, Stall};

/// A driver's task in this frame.
#[derive(Debug, Clone, PartialEq)]
pub(in crate::driver) enum Course {
    /// Leave the controls as they are, as the game's AI does when it has nothing to drive towards.
    Idle,
    /// Stand with the parking brake on.
    Parked,
    /// Go on with the plan, or make one for a new route, at no more than that speed.
    Planned {
        new_route: Option<Route>,
        most_mps: f64,
    },
    /// Head straight for a place.
    Direct { target: DVec2, wanted_mps: f64 },
}

impl Course {
    const GO_ON: Self = Self::Planned {
        new_route: None,
        most_mps: f64::INFINITY,
    };

    fn along(route: Route) -> Self {
        Self::Planned {
            new_route: Some(route),
            most_mps: f64::INFINITY,
        }
    }
}

impl Driver {
    pub(in crate::driver) fn course(&mut self, car: &Car, scene: &Scene, dt_s: f64) -> Course {
        // A route that is still to be extended needs the numbers of its nodes, which a new graph
        // changes.
        let revision = scene.land.graph_revision();
        if std::mem::replace(&mut self.wandering.graph_revision, revision) != revision {
            self.wandering.driven.clear();
            if !matches!(self.mode, Mode::Manual | Mode::Span | Mode::Stop) {
                self.drop_plan();
            }
        }
        let found = match self.mode {
            Mode::Manual => self.follow_order(car, scene),
            Mode::Random | Mode::Traffic => self.wander(car, scene, None),
            Mode::Span if self.trip.plan.is_none() => self
                .wandering
                .span(scene.land.graph(), car, self.settings.keeps_lane)
                .map(Course::along),
            Mode::Chase | Mode::Follow | Mode::Flee => self.mind_target(car, scene, dt_s),
            Mode::Span | Mode::Stop => Ok(Course::GO_ON),
            Mode::Disabled | Mode::Script | Mode::Unknown => Ok(Course::Idle),
        };
        found.unwrap_or_else(|cause| {
            let is_parked = self.mode == Mode::Traffic || cause == Stall::DeadEnd;
            if matches!(self.mode, Mode::Random | Mode::Span) {
                self.mode = Mode::Disabled;
            }
            self.report(cause);
            if is_parked {
                Course::Parked
            } else {
                Course::Idle
            }
        })
    }

    fn follow_order(&mut self, car: &Car, scene: &Scene) -> Result<Course, Stall> {
        let Some(order) = self.order.take() else {
            return Ok(Course::GO_ON);
        };
        self.trip.is_on_line = matches!(order, super::Order::Line(_));
        order
            .route(scene.land.graph(), car, self.settings.keeps_lane)
            .map(Course::along)
    }

    fn wander(&mut self, car: &Car, scene: &Scene, threat: Option<DVec2>) -> Result<Course, Stall> {
        let taste = Taste {
            keeps_lane: self.settings.keeps_lane,
            threat,
            seed: [scene.seed, self.name_key],
        };
        if let Some(plan) = &mut self.trip.plan {
            if Wandering::is_running_out(plan) {
                self.wandering
                    .extend(&mut plan.route, scene.land.graph(), &taste);
            }
            return Ok(Course::GO_ON);
        }
        let mut route = Wandering::start(scene.land.graph(), car, &taste)?;
        self.wandering
            .extend(&mut route, scene.land.graph(), &taste);
        Ok(Course::along(route))
    }

    fn mind_target(&mut self, car: &Car, scene: &Scene, dt_s: f64) -> Result<Course, Stall> {
        /// Orders come in several requests, so a driver waits a little before it complains.
        const PATIENCE_S: f64 = 2.0;
        let pursuit = &mut self.trip.pursuit;
        let Some(target) = scene.find(self.settings.target) else {
            pursuit.lost_s += dt_s;
            return if pursuit.lost_s > PATIENCE_S {
                Err(Stall::NoTarget)
            } else {
                Ok(Course::Idle)
            };
        };
        pursuit.lost_s = 0.0;
        pursuit.target_stood_s = if target.velocity_mps.length() < 1.0 {
            pursuit.target_stood_s + dt_s
        } else {
            0.0
        };
        pursuit.replan_in_s -= dt_s;
        Ok(if self.mode == Mode::Flee {
            self.flee(car, scene, target)
        } else {
            self.pursue(car, scene, target)
        })
    }

    fn flee(&mut self, car: &Car, scene: &Scene, target: &Sighting) -> Course {
        let away = car.place() + (car.place() - target.place).normalize_or(car.heading) * 1000.0;
        self.wander(car, scene, Some(target.place))
            .unwrap_or(Course::Direct {
                target: away,
                wanted_mps: f64::INFINITY,
            })
    }

    fn pursue(&mut self, car: &Car, scene: &Scene, target: &Sighting) -> Course {
        /// A chaser pulls up behind a target that has stood on a road for this long.
        const SURRENDER_S: f64 = 5.0;
        let distance_m = car.place().distance(target.place);
        let has_surrendered = || {
            self.trip.pursuit.target_stood_s > SURRENDER_S
                && pursuit::link_under(scene.land.graph(), target).is_some()
        };
        let keeps_distance = self.mode == Mode::Follow || has_surrendered();
        let most_mps = if keeps_distance {
            pursuit::keeping_distance_mps(car, target)
        } else {
            f64::INFINITY
        };

        let is_on_trail = self.trip.pursuit.is_on_trail && self.trip.plan.is_some();
        if distance_m > if is_on_trail { 2.0 * SIGHT_M } else { SIGHT_M }
            && let Some(course) = self.course_by_road(car, scene, target, most_mps)
        {
            self.trip.pursuit.is_on_trail = false;
            return course;
        }
        if self.mode == Mode::Chase || distance_m > 2.0 * SIGHT_M {
            self.drop_plan();
            let lead_s = (distance_m / car.speed_mps.max(1.0)).min(1.0);
            return Course::Direct {
                target: target.place + target.velocity_mps * lead_s,
                wanted_mps: most_mps,
            };
        }
        if let Some(plan) = self.trip.plan.as_mut().filter(|_| is_on_trail) {
            pursuit::extend_trail(&mut plan.route, target);
            return Course::Planned {
                new_route: None,
                most_mps,
            };
        }
        let mut route = Route::default();
        pursuit::extend_trail(&mut route, target);
        self.trip.pursuit.is_on_trail = true;
        Course::Planned {
            new_route: Some(route),
            most_mps,
        }
    }

    /// The course along the roads to the target, if any leads there. The present route is kept
    /// while it serves.
    fn course_by_road(
        &mut self,
        car: &Car,
        scene: &Scene,
        target: &Sighting,
        most_mps: f64,
    ) -> Option<Course> {
        const REPLAN_S: f64 = 0.5;
        let (graph, keeps_lane) = (scene.land.graph(), self.settings.keeps_lane);
        let road_plan = self
            .trip
            .plan
            .as_mut()
            .filter(|_| !self.trip.pursuit.is_on_trail);
        let go_on = Course::Planned {
            new_route: None,
            most_mps,
        };
        if self.trip.pursuit.replan_in_s > 0.0 {
            return road_plan.is_some().then_some(go_on);
        }
        self.trip.pursuit.replan_in_s = REPLAN_S;
        let goal = pursuit::link_under(graph, scene.own).and(pursuit::link_under(graph, target))?;
        if road_plan.is_some_and(|plan| pursuit::redirect(plan, graph, goal, keeps_lane)) {
            return Some(go_on);
        }
        let route = pursuit::route_to(graph, car, target, goal, keeps_lane)?;
        Some(Course::Planned {
            new_route: Some(route),
            most_mps,
        })
    }

    /// The aggression that the driver plans with. The game sets that of a pursuit by the distance
    /// to the target.
    pub(in crate::driver) fn aggression(&self, car: &Car, scene: &Scene) -> f64 {
        let distance_m = || {
            scene
                .find(self.settings.target)
                .map_or(0.0, |target| target.place.distance(car.place()))
        };
        match self.mode {
            Mode::Chase => (0.8 + 0.0015 * distance_m()).min(0.95),
            Mode::Follow => (0.3 + 0.0025 * distance_m()).min(0.75),
            Mode::Flee => (0.95 - 0.0015 * distance_m()).max(0.3),
            _ => self.settings.aggression,
        }
    }
}
