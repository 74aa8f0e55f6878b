//! Chooses the route or the target of each mode in one frame.

use glam::DVec2;

use super::ManualCommand;
use super::pursuit::{self, DIRECT_PURSUIT_RANGE_M};
use super::wandering::{WanderOptions, WanderState};
use crate::vehicle::driver::planning::Route;
use crate::vehicle::driver::{CarState, Driver, DriverMode, Neighbour, StallReason, WorldView};

/// A driver's task in one frame.
#[derive(Debug, Clone, PartialEq)]
pub(in crate::vehicle::driver) enum DrivingTask {
    /// Leave the controls as they are, as the game's AI does when it has nothing to drive towards
    /// (`updateGFX` in `vehicle/ai.lua`).
    Idle,
    /// Stand with the parking brake on.
    Park,
    /// Follow the present plan, or a new plan if there is a new route, at no more than the given
    /// speed.
    FollowPlan {
        new_route: Option<Route>,
        max_speed_mps: f64,
    },
    /// Head straight for a position, without a plan.
    HeadFor {
        target: DVec2,
        desired_speed_mps: f64,
    },
}

impl DrivingTask {
    /// Follow the present plan, with no extra limit on the speed.
    const KEEP_PLAN: Self = Self::FollowPlan {
        new_route: None,
        max_speed_mps: f64::INFINITY,
    };

    /// Follow a new route, with no extra limit on the speed.
    fn start_route(route: Route) -> Self {
        Self::FollowPlan {
            new_route: Some(route),
            max_speed_mps: f64::INFINITY,
        }
    }
}

impl Driver {
    /// Chooses this frame's task by the driver's mode, and reports a stall if the mode has no way
    /// to go.
    pub(in crate::vehicle::driver) fn choose_task(
        &mut self,
        car: &CarState,
        view: &WorldView,
        dt_s: f64,
    ) -> DrivingTask {
        // A route that is still to be extended needs the ids of its nodes, which a new graph
        // changes.
        let revision = view.scene.graph_revision();
        if self.wandering.graph_revision != revision {
            self.wandering.graph_revision = revision;
            self.wandering.driven_links.clear();
            if !matches!(
                self.mode,
                DriverMode::Manual | DriverMode::Span | DriverMode::Stop
            ) {
                self.discard_plan();
            }
        }

        let task = match self.mode {
            DriverMode::Manual => self.execute_pending_command(car, view),
            DriverMode::Random | DriverMode::Traffic => self.wander(car, view, None),
            DriverMode::Span if self.mode_state.plan.is_none() => {
                let route =
                    self.wandering
                        .span_route(view.scene.graph(), car, self.settings.keeps_lane);
                route.map(DrivingTask::start_route)
            }
            DriverMode::Chase | DriverMode::Follow | DriverMode::Flee => {
                self.pursue_or_flee(car, view, dt_s)
            }
            DriverMode::Span | DriverMode::Stop => Ok(DrivingTask::KEEP_PLAN),
            DriverMode::Disabled | DriverMode::Script | DriverMode::Unknown => {
                Ok(DrivingTask::Idle)
            }
        };
        task.unwrap_or_else(|reason| self.give_up(reason))
    }

    /// Reports a stall, and returns the task of a driver that has no way to go.
    fn give_up(&mut self, reason: StallReason) -> DrivingTask {
        let parks = self.mode == DriverMode::Traffic || reason == StallReason::DeadEnd;
        // The game switches the AI off when one of these modes finds no road (`updateGFX` in
        // `vehicle/ai.lua`).
        if matches!(self.mode, DriverMode::Random | DriverMode::Span) {
            self.mode = DriverMode::Disabled;
        }
        self.report_stall(reason);
        if parks {
            DrivingTask::Park
        } else {
            DrivingTask::Idle
        }
    }

    /// The task of `manual` mode: a new route if a client has given a command, and otherwise the
    /// present plan.
    fn execute_pending_command(
        &mut self,
        car: &CarState,
        view: &WorldView,
    ) -> Result<DrivingTask, StallReason> {
        let Some(command) = self.pending_command.take() else {
            return Ok(DrivingTask::KEEP_PLAN);
        };
        self.mode_state.follows_given_line = matches!(command, ManualCommand::Line(_));
        let route = command.route(view.scene.graph(), car, self.settings.keeps_lane)?;
        Ok(DrivingTask::start_route(route))
    }

    /// Starts or extends an open-ended route, which is random, or leads away from `threat` if there
    /// is one.
    fn wander(
        &mut self,
        car: &CarState,
        view: &WorldView,
        threat: Option<DVec2>,
    ) -> Result<DrivingTask, StallReason> {
        let options = WanderOptions {
            keeps_lane: self.settings.keeps_lane,
            threat,
            world_seed: view.seed,
            name_hash: self.name_hash,
        };
        if let Some(plan) = &mut self.mode_state.plan {
            if WanderState::needs_extension(plan) {
                self.wandering
                    .extend_route(&mut plan.route, view.scene.graph(), &options);
            }
            return Ok(DrivingTask::KEEP_PLAN);
        }
        let graph = view.scene.graph();
        let mut route = WanderState::start_route(graph, car, &options)?;
        self.wandering.extend_route(&mut route, graph, &options);
        Ok(DrivingTask::start_route(route))
    }

    /// The task of the modes that have another vehicle as their target.
    fn pursue_or_flee(
        &mut self,
        car: &CarState,
        view: &WorldView,
        dt_s: f64,
    ) -> Result<DrivingTask, StallReason> {
        /// The mode and the target come in separate requests, so a driver waits this long before it
        /// reports a missing target.
        const TARGET_TIMEOUT_S: f64 = 2.0;
        let pursuit = &mut self.mode_state.pursuit;
        let Some(target) = view.vehicle(self.settings.target) else {
            pursuit.without_target_s += dt_s;
            if pursuit.without_target_s > TARGET_TIMEOUT_S {
                return Err(StallReason::NoTarget);
            }
            return Ok(DrivingTask::Idle);
        };

        pursuit.without_target_s = 0.0;
        if target.velocity_mps.length() < 1.0 {
            pursuit.target_stationary_s += dt_s;
        } else {
            pursuit.target_stationary_s = 0.0;
        }
        pursuit.until_replan_s -= dt_s;
        if self.mode == DriverMode::Flee {
            Ok(self.flee(car, view, target))
        } else {
            Ok(self.pursue(car, view, target))
        }
    }

    /// Flees along the roads, or straight away from the target if there is no road to take.
    fn flee(&mut self, car: &CarState, view: &WorldView, target: &Neighbour) -> DrivingTask {
        if let Ok(task) = self.wander(car, view, Some(target.position)) {
            return task;
        }
        let away = (car.position() - target.position).normalize_or(car.heading);
        DrivingTask::HeadFor {
            target: car.position() + away * 1000.0,
            desired_speed_mps: f64::INFINITY,
        }
    }

    /// Chases or follows the target: by road while it is far, and otherwise straight at it or along
    /// its trail.
    fn pursue(&mut self, car: &CarState, view: &WorldView, target: &Neighbour) -> DrivingTask {
        /// A chaser stops behind a target that has stood on a road for this long (`chasePlan` in
        /// `vehicle/ai.lua`).
        const SURRENDER_S: f64 = 5.0;
        /// A follower stays on the target's trail up to this distance.
        const TRAIL_RANGE_M: f64 = 2.0 * DIRECT_PURSUIT_RANGE_M;
        let distance_m = car.position().distance(target.position);
        let keeps_distance = self.mode == DriverMode::Follow
            || (self.mode_state.pursuit.target_stationary_s > SURRENDER_S
                && pursuit::link_under(view.scene.graph(), target).is_some());
        let max_speed_mps = if keeps_distance {
            pursuit::distance_keeping_speed_mps(car, target)
        } else {
            f64::INFINITY
        };

        let is_on_trail = self.mode_state.pursuit.follows_trail && self.mode_state.plan.is_some();
        let near_range_m = if is_on_trail {
            TRAIL_RANGE_M
        } else {
            DIRECT_PURSUIT_RANGE_M
        };
        if distance_m > near_range_m
            && let Some(task) = self.pursue_by_road(car, view, target, max_speed_mps)
        {
            self.mode_state.pursuit.follows_trail = false;
            return task;
        }

        if self.mode == DriverMode::Chase || distance_m > TRAIL_RANGE_M {
            self.discard_plan();
            // The car aims at where the target will be when it gets there, but at most a second
            // ahead.
            let lead_time_s = (distance_m / car.speed_mps.max(1.0)).min(1.0);
            return DrivingTask::HeadFor {
                target: target.position + target.velocity_mps * lead_time_s,
                desired_speed_mps: max_speed_mps,
            };
        }

        if is_on_trail && let Some(plan) = &mut self.mode_state.plan {
            pursuit::extend_trail(&mut plan.route, target);
            return DrivingTask::FollowPlan {
                new_route: None,
                max_speed_mps,
            };
        }
        let mut route = Route::default();
        pursuit::extend_trail(&mut route, target);
        self.mode_state.pursuit.follows_trail = true;
        DrivingTask::FollowPlan {
            new_route: Some(route),
            max_speed_mps,
        }
    }

    /// The task that leads along the roads to the target, if any road does. The present route is
    /// kept while it serves.
    fn pursue_by_road(
        &mut self,
        car: &CarState,
        view: &WorldView,
        target: &Neighbour,
        max_speed_mps: f64,
    ) -> Option<DrivingTask> {
        const REPLAN_PERIOD_S: f64 = 0.5;
        let graph = view.scene.graph();
        let keeps_lane = self.settings.keeps_lane;
        let state = &mut self.mode_state;
        let road_plan = if state.pursuit.follows_trail {
            None
        } else {
            state.plan.as_mut()
        };
        let keep_plan = DrivingTask::FollowPlan {
            new_route: None,
            max_speed_mps,
        };
        if state.pursuit.until_replan_s > 0.0 {
            return road_plan.is_some().then_some(keep_plan);
        }
        state.pursuit.until_replan_s = REPLAN_PERIOD_S;

        // Both vehicles have to be on a road.
        pursuit::link_under(graph, view.own)?;
        let goal = pursuit::link_under(graph, target)?;
        if let Some(plan) = road_plan
            && pursuit::try_redirect(plan, graph, goal, keeps_lane)
        {
            return Some(keep_plan);
        }
        let route = pursuit::route_to_target(graph, car, target, goal, keeps_lane)?;
        Some(DrivingTask::FollowPlan {
            new_route: Some(route),
            max_speed_mps,
        })
    }

    /// The aggression that the driver plans with. In the modes with a target, the game derives it
    /// from the distance to the target (`chasePlan` and `fleePlan` in `vehicle/ai.lua`).
    pub(in crate::vehicle::driver) fn aggression(&self, car: &CarState, view: &WorldView) -> f64 {
        let distance_m = || match view.vehicle(self.settings.target) {
            Some(target) => target.position.distance(car.position()),
            None => 0.0,
        };
        match self.mode {
            DriverMode::Chase => (0.8 + 0.0015 * distance_m()).min(0.95),
            DriverMode::Follow => (0.3 + 0.0025 * distance_m()).min(0.75),
            DriverMode::Flee => (0.95 - 0.0015 * distance_m()).max(0.3),
            _ => self.settings.aggression,
        }
    }
}
