//! A started scenario: its timer, its checkpoints and its end.
//!
//! The game treats every scenario as a race (ge/extensions/scenario/scenarios.lua and
//! waypoints.lua). The race ends when a vehicle that the player may use has passed all checkpoints
//! in order, or when the scenario's time limit is over. BeamNGpy lets the player use every vehicle.

use glam::DVec3;
use sim_content::Scenario;
use sim_core::{SceneObject, StaticScene, Vehicle, VehicleId, World};
use tcom_protocol::Value;

/// The default time from the end of the race to the end screen.
const END_SCREEN_DELAY_S: f64 = 3.0;
/// The speed of time behind the end screen.
const END_SCREEN_TIME_SCALE: f64 = 1.0 / 8.0;
/// The distance from a vehicle's side to the middle of its wheels.
const WHEEL_INSET_M: f64 = 0.15;

/// The progress of a scenario since its last start or restart.
#[derive(Debug, Clone)]
pub struct Race {
    /// The world's time at the start.
    started_at_s: f64,
    racers: Vec<Racer>,
    time_limit_s: Option<f64>,
    end: Option<End>,
}

#[derive(Debug, Clone, Copy)]
struct End {
    /// The reading at which the timer has stopped.
    timer_s: f64,
    /// The real time that is left until the end screen.
    countdown_s: f64,
}

/// A vehicle on its way through the checkpoints.
#[derive(Debug, Clone)]
struct Racer {
    id: VehicleId,
    /// The number of checkpoints that the vehicle has passed, in all laps.
    passed_count: usize,
    next: Option<Checkpoint>,
    /// The positions of the wheels' hubs after the last frame.
    hubs: [DVec3; 4],
}

/// The sphere around a waypoint.
#[derive(Debug, Clone, Copy)]
struct Checkpoint {
    centre: DVec3,
    radius_m: f64,
    /// Whether only the plan counts, because the level's real heights are not known.
    ignores_height: bool,
}

impl Race {
    /// Starts the race of a loaded scenario.
    pub fn start(scenario: &Scenario, world: &World) -> Self {
        let mut racers = Vec::new();
        if let Some(first) = Checkpoint::find(scenario, world.scene(), 0) {
            for (id, vehicle) in world.vehicles() {
                if is_usable_by_player(scenario, &vehicle.identity.name) {
                    racers.push(Racer {
                        id,
                        passed_count: 0,
                        next: Some(first),
                        hubs: wheel_hubs(vehicle),
                    });
                }
            }
        }
        Self {
            started_at_s: world.time_s(),
            racers,
            time_limit_s: scenario.info["maxTime"].as_number(),
            end: None,
        }
    }

    /// Returns the reading of the Timer sensor.
    pub fn timer_s(&self, world: &World) -> f64 {
        match self.end {
            Some(end) => end.timer_s,
            None => world.time_s() - self.started_at_s,
        }
    }

    /// Returns the game's name for the state of the scenario.
    pub fn state_name(&self) -> &'static str {
        match self.end {
            None => "running",
            Some(end) if end.countdown_s > 0.0 => "finished",
            Some(_) => "post",
        }
    }

    /// Returns the factor by which the end of the race slows time down.
    pub fn time_scale(&self) -> f64 {
        match self.end {
            Some(end) if end.countdown_s <= 0.0 => END_SCREEN_TIME_SCALE,
            _ => 1.0,
        }
    }

    /// Takes in the frame that has just ended, which the game would show for `real_frame_s`.
    pub fn on_frame(&mut self, scenario: &Scenario, world: &World, real_frame_s: f64) {
        if let Some(end) = &mut self.end {
            end.countdown_s -= real_frame_s;
            return;
        }

        let timer_s = self.timer_s(world);
        let mut is_over = self.time_limit_s.is_some_and(|limit_s| timer_s > limit_s);
        for racer in &mut self.racers {
            is_over |= racer.advance(scenario, world);
        }
        if is_over {
            let countdown_s = scenario.info["endCountDownTime"]
                .as_number()
                .unwrap_or(END_SCREEN_DELAY_S);
            tracing::info!(
                "the scenario has ended, as in the game: its timer stops at {timer_s:.2} s, and \
                 in {countdown_s} s time slows to 1/8"
            );
            self.end = Some(End {
                timer_s,
                countdown_s,
            });
        }
    }
}

impl Racer {
    /// Follows the vehicle through the last frame. Returns whether it has finished the last lap.
    fn advance(&mut self, scenario: &Scenario, world: &World) -> bool {
        let (Some(vehicle), Some(checkpoint)) = (world.vehicle(self.id), self.next) else {
            return false;
        };
        let old_hubs = std::mem::replace(&mut self.hubs, wheel_hubs(vehicle));
        let mut moves = old_hubs.into_iter().zip(self.hubs);
        if !moves.any(|(from, to)| checkpoint.is_entered(from, to)) {
            return false;
        }

        self.passed_count += 1;
        self.next = Checkpoint::find(scenario, world.scene(), self.passed_count);
        // A count of 0 makes the race endless.
        let lap_count = scenario.info["lapCount"].as_number().unwrap_or(1.0);
        let finished_laps = self.passed_count / checkpoint_names(scenario).len();
        lap_count != 0.0 && finished_laps as f64 >= lap_count.max(1.0)
    }
}

impl Checkpoint {
    /// Finds the checkpoint that is due after `passed_count` others. It is a waypoint of the scene,
    /// or else a node of the road graph.
    fn find(scenario: &Scenario, scene: &StaticScene, passed_count: usize) -> Option<Self> {
        let names = checkpoint_names(scenario);
        let name = names[passed_count.checked_rem(names.len())?].as_text()?;
        let (centre, radius_m) = match scene.object_named(SceneObject::WAYPOINT, name) {
            Some((_, waypoint)) => (waypoint.pose.position, waypoint.scale.max_element()),
            None => {
                let node = scene.graph().node(scene.graph().find_node(name)?);
                (node.position, node.radius_m)
            }
        };
        Some(Self {
            centre,
            radius_m,
            ignores_height: scene.invents_roads,
        })
    }

    /// Whether a straight move enters the sphere from outside. A teleport is such a move too.
    fn is_entered(&self, from: DVec3, to: DVec3) -> bool {
        let (mut start, mut travel) = (from - self.centre, to - from);
        if self.ignores_height {
            (start.z, travel.z) = (0.0, 0.0);
        }
        if travel == DVec3::ZERO || start.length() < self.radius_m {
            return false;
        }
        let nearest_fraction = (-start.dot(travel) / travel.length_squared()).clamp(0.0, 1.0);
        (start + nearest_fraction * travel).length() < self.radius_m
    }
}

/// Returns the names of one lap's checkpoints.
fn checkpoint_names(scenario: &Scenario) -> &[Value] {
    scenario.info["lapConfig"].as_list().unwrap_or_default()
}

/// Whether the info file lets the player use a vehicle. The entry `*` stands for all vehicles that
/// have no entry of their own.
fn is_usable_by_player(scenario: &Scenario, name: &str) -> bool {
    let entries = &scenario.info["vehicles"];
    if !entries.is_truthy() {
        return name == "scenario_player0";
    }
    let key = if entries[name].is_truthy() { name } else { "*" };
    entries[key]["playerUsable"].is_truthy() || entries[key]["driver"]["player"].is_truthy()
}

/// Returns the positions of the wheels' hubs, with the axles centred in the bounding box.
fn wheel_hubs(vehicle: &Vehicle) -> [DVec3; 4] {
    let (pose, spec) = (vehicle.pose(), &vehicle.spec);
    let [front_bottom_right, .., rear_bottom_left] = vehicle.corners();
    let middle = front_bottom_right.midpoint(rear_bottom_left) + pose.up() * spec.tyre_radius_m;
    let to_front = pose.forward() * spec.wheelbase_m / 2.0;
    let to_left = pose.left() * (spec.width_m / 2.0 - WHEEL_INSET_M);
    [
        middle + to_front + to_left,
        middle + to_front - to_left,
        middle - to_front + to_left,
        middle - to_front - to_left,
    ]
}
