//! One frame of a driver: behaviour, then planning, then control.

use glam::DVec2;

use super::behaviour::{DrivingTask, add_swerving_forces};
use super::control::{
    self, MIN_DESIRED_SPEED_MPS, STOPPED_MPS, Setpoint, SpeedSetpoint, braking_inputs,
    parked_inputs,
};
use super::planning::{PathPoint, Plan, PlanParameters, SpeedParameters};
use super::surroundings::Surroundings;
use super::{CarState, Driver, DriverMode, ModeState, SpeedMode, StallReason, WorldView};
use crate::Vehicle;
use crate::vehicle::Inputs;

/// Runs a vehicle's driver for one frame, and applies its inputs to the vehicle's controls.
pub(crate) fn drive(vehicle: &mut Vehicle, view: &WorldView, dt_s: f64) {
    if !vehicle.driver.is_active() || vehicle.is_frozen {
        return;
    }
    if vehicle.driver.is_recording {
        vehicle.driver.record(vehicle.front(), dt_s);
    }

    // The driver may disable itself during the frame.
    let initial_mode = vehicle.driver.mode;
    let mut inputs = None;
    if initial_mode != DriverMode::Disabled {
        let car = CarState::from_vehicle(vehicle);
        let surroundings = Surroundings {
            spec: &vehicle.spec,
            body_pose: vehicle.body.pose,
            view,
        };
        inputs = vehicle.driver.compute_inputs(&car, &surroundings, dt_s);
    }

    if let Some(inputs) = inputs {
        if initial_mode == DriverMode::Script {
            // A script steers through the same filter as a client does.
            vehicle.controls.command(inputs.into());
        } else {
            vehicle.controls.command_from_ai(inputs);
        }
        vehicle.driver.controller.last_inputs = inputs;
    }
    control::cruise::update(vehicle, view, inputs.is_some(), dt_s);

    let has_finished =
        vehicle.driver.mode == DriverMode::Disabled && initial_mode != DriverMode::Disabled;
    if has_finished {
        // Release 0.33 leaves the gearbox in arcade mode when a script ends (`scriptStop` in
        // `vehicle/ai.lua`).
        if initial_mode == DriverMode::Script && !view.laws.restores_gearbox_after_script {
            vehicle.driver.saved_shift_mode = None;
        }
        vehicle.restore_shift_mode();
    }
}

impl Driver {
    /// Returns the inputs for this frame, or `None` to leave the controls as they are.
    fn compute_inputs(
        &mut self,
        car: &CarState,
        surroundings: &Surroundings,
        dt_s: f64,
    ) -> Option<Inputs> {
        /// The speed below which `stop` mode parks the car and ends (`vehicle/ai.lua`).
        const PARKING_SPEED_MPS: f64 = 0.08;
        const GENTLE_BRAKING_G: f64 = 0.3;
        if let Some(script) = &mut self.script {
            let inputs = script.drive(car, dt_s);
            return Some(inputs.unwrap_or_else(|| self.park_and_disable()));
        }
        if self.mode == DriverMode::Stop && car.speed_mps < PARKING_SPEED_MPS {
            return Some(self.park_and_disable());
        }
        let inputs = self.perform_task(car, surroundings, dt_s);
        if self.mode != DriverMode::Stop || (inputs.is_some() && !self.mode_state.stops_gently) {
            return inputs;
        }

        // A gentle stop, or a stop without a plan, brakes with a fixed pedal.
        let pedal = if self.mode_state.stops_gently {
            (GENTLE_BRAKING_G / surroundings.spec.brake_g).min(1.0)
        } else {
            0.5
        };
        let steering = inputs.map_or(0.0, |inputs| inputs.steering);
        // Only arcade mode holds a slow car by itself.
        let parking_brake = if car.speed_mps < 1.0 { 1.0 } else { 0.0 };
        Some(Inputs {
            steering,
            parking_brake,
            ..braking_inputs(car, pedal)
        })
    }

    /// Switches the AI off, and returns the inputs that park the car.
    fn park_and_disable(&mut self) -> Inputs {
        self.mode = DriverMode::Disabled;
        self.script = None;
        self.mode_state = ModeState::default();
        parked_inputs()
    }

    /// Runs behaviour, planning and control. Returns `None` if there is nothing to drive towards.
    fn perform_task(
        &mut self,
        car: &CarState,
        surroundings: &Surroundings,
        dt_s: f64,
    ) -> Option<Inputs> {
        let view = surroundings.view;
        let task = self.choose_task(car, view, dt_s);
        let parameters = self.plan_parameters(car, view);
        let mut setpoint = Setpoint {
            target: DVec2::ZERO,
            speed: SpeedSetpoint {
                desired_mps: 0.0,
                legal_mps: f64::INFINITY,
                aggression: parameters.speed.aggression,
                max_acceleration_mps2: parameters.speed.max_acceleration_mps2,
                gravity_mps2: view.gravity_mps2,
                is_stopping: self.mode == DriverMode::Stop,
            },
            outward_error_m: None,
            has_plan: false,
            laws: view.laws,
        };

        match task {
            DrivingTask::Idle => return None,
            DrivingTask::Park => return Some(parked_inputs()),
            DrivingTask::HeadFor {
                target,
                desired_speed_mps,
            } => {
                setpoint.target = target;
                setpoint.speed.desired_mps = desired_speed_mps;
            }
            DrivingTask::FollowPlan {
                new_route,
                max_speed_mps,
            } => {
                if let Some(route) = new_route {
                    self.discard_plan();
                    self.mode_state.plan = Some(Box::new(Plan::new(route, car, &parameters)));
                }
                // The plan is taken out for a moment, so that it can be borrowed beside `self`.
                let mut plan = self.mode_state.plan.take()?;
                self.follow_plan(&mut plan, car, &parameters, view, &mut setpoint, dt_s);
                setpoint.speed.desired_mps = setpoint.speed.desired_mps.min(max_speed_mps);
                let has_arrived = plan.is_on_last_segment() && has_reached_end(&plan, car);
                self.mode_state.plan = Some(plan);
                if has_arrived {
                    return Some(self.stop_at_route_end(car, view));
                }
            }
        }

        let inputs = self.controller.drive(car, &setpoint, surroundings, dt_s);
        // A chaser pushes against its target on purpose.
        if self.controller.manoeuvres.is_blocked() && self.mode != DriverMode::Chase {
            self.report_stall(StallReason::Blocked);
        }
        Some(inputs)
    }

    /// Gathers the planner's parameters for this frame from the settings, the mode and the game's
    /// laws.
    fn plan_parameters(&self, car: &CarState, view: &WorldView) -> PlanParameters {
        /// With an aggression of zero, the game's formula for the speeds gives NaN.
        const MIN_AGGRESSION: f64 = 1e-3;
        let aggression = self.aggression(car, view).max(MIN_AGGRESSION);
        let cruise_speed_mps = self.cruise.planning_limit_mps();
        let speed_mode = if cruise_speed_mps.is_some() {
            SpeedMode::Limit
        } else {
            self.settings.speed_mode
        };
        let state = &self.mode_state;
        let follows_roads = !state.follows_given_line && !state.pursuit.follows_trail;
        PlanParameters {
            laws: view.laws,
            keeps_lane: self.settings.keeps_lane && follows_roads,
            is_traffic: self.mode == DriverMode::Traffic,
            reshapes_path: follows_roads && !self.controller.manoeuvres.is_turning_around(),
            drifts_towards_car: state.perception.passing.is_none(),
            gravity_mps2: view.gravity_mps2,
            speed: SpeedParameters {
                mode: speed_mode,
                given_speed_mps: cruise_speed_mps.unwrap_or(self.settings.speed_mps),
                aggression,
                max_acceleration_mps2: aggression.min(car.usable_grip()) * view.gravity_mps2,
                uses_friction_diamond: self.has_been_traffic
                    && view.laws.traffic_uses_friction_diamond,
            },
        }
    }

    /// Updates the plan and the perception, and fills in `setpoint` from them.
    fn follow_plan(
        &mut self,
        plan: &mut Plan,
        car: &CarState,
        parameters: &PlanParameters,
        view: &WorldView,
        setpoint: &mut Setpoint,
        dt_s: f64,
    ) {
        const SWERVING_RANGE_M: f64 = 200.0;
        let swerves = self.avoids_cars() && !parameters.is_traffic && view.vehicles.len() > 1;
        let swerve = |points: &mut [PathPoint]| {
            if swerves {
                let others: Vec<_> = view
                    .neighbours_within(SWERVING_RANGE_M)
                    .filter(|other| !self.is_pursuing(other))
                    .collect();
                add_swerving_forces(points, car, &others);
            }
        };
        let max_acceleration_mps2 = parameters.speed.max_acceleration_mps2;
        plan.update(car, parameters, &swerve, dt_s);
        self.update_perception(plan, car, max_acceleration_mps2, view, dt_s);

        let perception = &self.mode_state.perception;
        setpoint.has_plan = true;
        setpoint.target = plan.target;
        setpoint.speed.desired_mps = plan.desired_speed_mps;
        setpoint.speed.legal_mps = plan.legal_speed_mps;
        match perception.passing {
            Some(passing) => setpoint.target = passing.steering_target(plan),
            None => setpoint.outward_error_m = plan.outward_error_m(car),
        }
        // The game holds a set speed whatever is in the way (`planAhead` in `vehicle/ai.lua`).
        if parameters.speed.mode != SpeedMode::Set {
            let safe_speed_mps =
                perception.safe_speed_mps(car, plan.progress_m(), max_acceleration_mps2);
            setpoint.speed.desired_mps = plan.desired_speed_mps.min(safe_speed_mps);
        }
    }

    /// Returns the inputs for a car at the end of its route, and discards the plan once the car
    /// parks.
    fn stop_at_route_end(&mut self, car: &CarState, view: &WorldView) -> Inputs {
        if view.laws.brakes_at_route_end && car.speed_mps >= STOPPED_MPS {
            return braking_inputs(car, self.controller.last_inputs.brake.max(0.3));
        }
        self.discard_plan();
        parked_inputs()
    }
}

/// Whether a car on the last segment of its path has come to rest, or has passed the end.
fn has_reached_end(plan: &Plan, car: &CarState) -> bool {
    let is_at_rest = plan.desired_speed_mps < MIN_DESIRED_SPEED_MPS && car.speed_mps < STOPPED_MPS;
    let is_target_behind = (plan.target - car.position()).dot(car.heading) < 0.0;
    is_at_rest || is_target_behind
}
