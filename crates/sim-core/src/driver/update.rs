//! One frame of a driver: behaviour, then planning, then control.

use glam::DVec2;

use super::behaviour::{Course, swerve};
use super::control::{self, Demand, LEAST_WANTED_MPS, STOPPED_MPS, SpeedDemand, braking, parked};
use super::planning::{Plan, Rules, SpeedRules};
use super::surroundings::Surroundings;
use super::{Car, Driver, Mode, Scene, SpeedMode, Stall, Trip};
use crate::Vehicle;
use crate::vehicle::Inputs;

pub(crate) fn drive(vehicle: &mut Vehicle, scene: &Scene, dt_s: f64) {
    if !vehicle.driver.is_busy() || vehicle.is_frozen {
        return;
    }
    if vehicle.driver.recording.is_some() {
        vehicle.driver.record(vehicle.front(), dt_s);
    }
    let (mode, mut inputs) = (vehicle.driver.mode, None);
    if mode != Mode::Disabled {
        let car = Car::of(vehicle);
        let room = Surroundings {
            spec: &vehicle.spec,
            centre: vehicle.body.pose,
            scene,
        };
        inputs = vehicle.driver.inputs(&car, &room, dt_s);
    }
    match inputs {
        // A script steers through the same filter as a client does.
        Some(inputs) if mode == Mode::Script => vehicle.controls.command(inputs.into()),
        Some(inputs) => vehicle.controls.command_as_driver(inputs),
        None => {}
    }
    vehicle.driver.controller.last = inputs.unwrap_or(vehicle.driver.controller.last);
    // While the AI drives, it minds the cruise control itself.
    let cruise_mps = vehicle.driver.cruise_mps.filter(|_| inputs.is_none());
    vehicle.controls.cruise =
        cruise_mps.map(|set_mps| control::cruise::pedals(set_mps, vehicle, scene));

    if vehicle.driver.mode == Mode::Disabled && mode != Mode::Disabled {
        if mode == Mode::Script && !scene.laws.restores_gearbox_after_script {
            vehicle.driver.own_shift_mode = None;
        }
        vehicle.hand_back_gearbox();
    }
}

impl Driver {
    /// The inputs for this frame, or `None` to leave the controls as they are.
    fn inputs(&mut self, car: &Car, room: &Surroundings, dt_s: f64) -> Option<Inputs> {
        /// Below this speed `stop` parks the car and ends.
        const STILL_MPS: f64 = 0.08;
        const GENTLE_BRAKING_G: f64 = 0.3;
        if let Some(script) = &mut self.script {
            return script.drive(car, dt_s).or_else(|| Some(self.finish()));
        }
        if self.mode == Mode::Stop && car.speed_mps < STILL_MPS {
            return Some(self.finish());
        }
        let inputs = self.drive_course(car, room, dt_s);
        if self.mode != Mode::Stop || (inputs.is_some() && !self.trip.pulls_up) {
            return inputs;
        }
        let pedal = if self.trip.pulls_up {
            (GENTLE_BRAKING_G / room.spec.brake_g).min(1.0)
        } else {
            0.5
        };
        let steering = inputs.map_or(0.0, |inputs| inputs.steering);
        // Only arcade mode holds a slow car by itself.
        let parking_brake = if car.speed_mps < 1.0 { 1.0 } else { 0.0 };
        Some(Inputs {
            steering,
            parking_brake,
            ..braking(car, pedal)
        })
    }

    /// Parks, and switches the AI off.
    fn finish(&mut self) -> Inputs {
        self.mode = Mode::Disabled;
        self.script = None;
        self.trip = Trip::default();
        parked()
    }

    fn drive_course(&mut self, car: &Car, room: &Surroundings, dt_s: f64) -> Option<Inputs> {
        let scene = room.scene;
        let course = self.course(car, scene, dt_s);
        let rules = self.rules(car, scene);
        let mut demand = Demand {
            target: DVec2::ZERO,
            speed: SpeedDemand {
                wanted_mps: 0.0,
                legal_mps: f64::INFINITY,
                aggression: rules.speed.aggression,
                budget_mps2: rules.speed.budget_mps2,
                gravity_mps2: scene.gravity_mps2,
                is_stopping: self.mode == Mode::Stop,
            },
            outside_m: None,
            has_plan: false,
            laws: scene.laws,
        };
        match course {
            Course::Idle => return None,
            Course::Parked => return Some(parked()),
            Course::Direct { target, wanted_mps } => {
                demand.target = target;
                demand.speed.wanted_mps = wanted_mps;
            }
            Course::Planned {
                new_route,
                most_mps,
            } => {
                if let Some(route) = new_route {
                    self.drop_plan();
                    self.trip.plan = Some(Box::new(Plan::new(route, car, &rules)));
                }
                let mut plan = self.trip.plan.take()?;
                self.follow_plan(&mut plan, car, &rules, scene, &mut demand, dt_s);
                demand.speed.wanted_mps = demand.speed.wanted_mps.min(most_mps);
                let has_arrived = plan.is_on_last_piece() && has_reached_end(&plan, car);
                self.trip.plan = Some(plan);
                if has_arrived {
                    return Some(self.arrive(car, scene));
                }
            }
        }
        let inputs = self.controller.drive(car, &demand, room, dt_s);
        // A chaser pushes its target on purpose.
        if self.controller.manoeuvres.is_blocked() && self.mode != Mode::Chase {
            self.report(Stall::Blocked);
        }
        Some(inputs)
    }

    fn rules(&self, car: &Car, scene: &Scene) -> Rules {
        /// The game's plan is not a number without any aggression.
        const LEAST_AGGRESSION: f64 = 1e-3;
        let aggression = self.aggression(car, scene).max(LEAST_AGGRESSION);
        let (mode, speed_mps) = match self.cruise_mps {
            Some(cruise_mps) => (SpeedMode::Limit, cruise_mps),
            None => (self.settings.speed_mode, self.settings.speed_mps),
        };
        let is_on_roads = !self.trip.is_on_line && !self.trip.pursuit.is_on_trail;
        Rules {
            laws: scene.laws,
            keeps_lane: self.settings.keeps_lane && is_on_roads,
            is_traffic: self.mode == Mode::Traffic,
            is_flexible: is_on_roads && !self.controller.manoeuvres.is_turning(),
            gives_way: self.trip.outlook.passing.is_none(),
            gravity_mps2: scene.gravity_mps2,
            speed: SpeedRules {
                mode,
                speed_mps,
                aggression,
                budget_mps2: aggression.min(car.usable_grip()) * scene.gravity_mps2,
                adds_up_forces: self.has_been_traffic && scene.laws.traffic_adds_up_forces,
            },
        }
    }

    fn follow_plan(
        &mut self,
        plan: &mut Plan,
        car: &Car,
        rules: &Rules,
        scene: &Scene,
        demand: &mut Demand,
        dt_s: f64,
    ) {
        const SWERVING_REACH_M: f64 = 200.0;
        let swerves = self.avoids_cars() && !rules.is_traffic && scene.others.len() > 1;
        let avoid_others = |points: &mut [_]| {
            if swerves {
                let others: Vec<_> = scene
                    .around(SWERVING_REACH_M)
                    .filter(|other| !self.is_prey(other))
                    .collect();
                swerve(points, car, &others);
            }
        };
        plan.update(car, rules, &avoid_others, dt_s);
        self.look_out(plan, car, rules.speed.budget_mps2, scene, dt_s);

        let outlook = &self.trip.outlook;
        demand.has_plan = true;
        demand.target = plan.target;
        demand.speed.wanted_mps = plan.wanted_mps;
        demand.speed.legal_mps = plan.legal_mps;
        match outlook.passing {
            Some(passing) => demand.target = passing.target(plan),
            None => demand.outside_m = plan.outside_m(car),
        }
        // The game holds a set speed whatever is in the way.
        if rules.speed.mode != SpeedMode::Set {
            demand.speed.wanted_mps =
                plan.wanted_mps
                    .min(outlook.most_mps(car, plan.front_m(), rules.speed.budget_mps2));
        }
    }

    fn arrive(&mut self, car: &Car, scene: &Scene) -> Inputs {
        if scene.laws.brakes_at_route_end && car.speed_mps >= STOPPED_MPS {
            return braking(car, self.controller.last.brake.max(0.3));
        }
        self.drop_plan();
        parked()
    }
}

/// Whether a car on the last piece of its route has come to rest, or has passed the end.
fn has_reached_end(plan: &Plan, car: &Car) -> bool {
    (plan.wanted_mps < LEAST_WANTED_MPS && car.speed_mps < STOPPED_MPS)
        || (plan.target - car.place()).dot(car.heading) < 0.0
}
