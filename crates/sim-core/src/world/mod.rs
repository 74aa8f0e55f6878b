//! The world: the static scene, the vehicles and time.
//!
//! Vehicles enter the world through `placement`, which also lets a stand-in level form under them.
//! `spawn_poses` suggests where traffic can be put.
//!
//! [`World::run_frame`] cuts a frame into equal steps, and each step does the following in order:
//!
//! 1. The world records what the drivers can see of each vehicle.
//! 2. The parking assistant (`parking`) decides whether to brake, and couplers latch (`towing`).
//! 3. Each vehicle's driver decides, and the vehicle sets its controls.
//! 4. All vehicles move together, held by their hitches and stopped by their collisions.
//!
//! After the last step, each vehicle updates its gauges and the rates that sensors read.

mod parking;
mod placement;
mod spawn_poses;
mod spawn_settings;
mod time_of_day;
mod towing;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use placement::Placement;
pub use spawn_settings::SpawnSettings;
pub use time_of_day::{TimeOfDay, Weather};

use crate::collision::{is_free, move_vehicles};
use crate::grid::SpatialGrid;
use crate::vehicle::driver::{self, ClaimIndex, Neighbour, WorldView};
use crate::vehicle::{Environment, MAX_STEP_S, Physics};
use crate::{DEFAULT_GRAVITY_MPS2, GameRelease, StaticScene, Vehicle, VehicleId};

/// The cell size of the grid in which drivers find other vehicles: about as far as a driver looks.
const NEIGHBOUR_CELL_M: f64 = 100.0;
/// The longest time between two decisions of the AI. The game's AI decides once a frame, and the
/// game's frames last at most 50 ms.
const MAX_DECISION_PERIOD_S: f64 = 0.0501;
/// The id of the first vehicle. Ids start high, as in the game, so that a program cannot mistake
/// them for indexes.
const FIRST_ID: u32 = 10_001;

/// A list with an entry for each vehicle, which is rebuilt in every step. With few vehicles, a heap
/// allocation would take a tenth of the step.
type PerVehicle<T> = smallvec::SmallVec<[T; 2]>;

/// Everything that is simulated. A clone is a snapshot.
#[derive(Debug, Clone, PartialEq)]
pub struct World {
    /// The acceleration of gravity along Z, so normally negative.
    pub gravity_mps2: f64,
    /// The seed of the world's random choices, such as where the drivers wander.
    pub seed: u64,
    /// The release of the game whose behaviour the world has.
    pub release: &'static GameRelease,
    /// The time of day and the weather, which light the world.
    pub time_of_day: TimeOfDay,
    /// The state in which new vehicles start.
    pub spawn_settings: SpawnSettings,
    /// The model that moves new vehicles.
    pub physics: Physics,
    edit_count: u64,
    /// The edit count and the gravity of the last frame. A change wakes the sleeping vehicles.
    last_conditions: (u64, f64),
    /// The level, which snapshots share until one of them changes it.
    scene: Arc<StaticScene>,
    /// The simulated time at which the level was loaded.
    loaded_at_s: f64,
    vehicles: BTreeMap<VehicleId, Vehicle>,
    parking_assistant: Option<parking::ParkingAssistant>,
    next_id: u32,
    clock: FrameClock,
}

/// Keeps time by counting equal frames, so that sixty frames of 1/60 s are exactly one second.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct FrameClock {
    /// The time at which the frame length last changed.
    start_s: f64,
    frame_s: f64,
    /// The number of frames since `start_s`.
    frame_count: u64,
}

impl World {
    /// Creates a world without vehicles, at time zero.
    pub fn new(scene: Arc<StaticScene>) -> Self {
        Self {
            gravity_mps2: DEFAULT_GRAVITY_MPS2,
            seed: 0,
            release: GameRelease::newest(),
            time_of_day: TimeOfDay::default(),
            spawn_settings: SpawnSettings::default(),
            physics: Physics::default(),
            edit_count: 0,
            last_conditions: (0, DEFAULT_GRAVITY_MPS2),
            scene,
            loaded_at_s: 0.0,
            vehicles: BTreeMap::new(),
            parking_assistant: None,
            next_id: FIRST_ID,
            clock: FrameClock::default(),
        }
    }

    /// Replaces the level, removes all vehicles, and restores gravity and the time of day.
    ///
    /// The simulated time and the vehicle ids keep counting.
    pub fn load(&mut self, scene: Arc<StaticScene>) {
        *self = Self {
            next_id: self.next_id,
            clock: self.clock,
            seed: self.seed,
            spawn_settings: self.spawn_settings,
            release: self.release,
            physics: self.physics,
            edit_count: self.edit_count + 1,
            loaded_at_s: self.time_s(),
            ..Self::new(scene)
        };
    }

    /// The simulated time since the world was created.
    pub fn time_s(&self) -> f64 {
        self.clock.start_s + self.clock.frame_count as f64 * self.clock.frame_s
    }

    /// The simulated time since the level was loaded.
    pub fn level_time_s(&self) -> f64 {
        self.time_s() - self.loaded_at_s
    }

    /// The static part of the level.
    pub fn scene(&self) -> &StaticScene {
        &self.scene
    }

    /// A handle to the scene as it is now, which later edits leave untouched.
    pub(crate) fn shared_scene(&self) -> Arc<StaticScene> {
        self.scene.clone()
    }

    /// The number of visible changes that were made other than by running a frame.
    pub fn edit_count(&self) -> u64 {
        self.edit_count
    }

    /// Counts a visible change in [`Self::edit_count`]. The world's own methods call this
    /// themselves.
    pub fn note_edit(&mut self) {
        self.edit_count += 1;
    }

    /// The static part of the level, for editing. The scene is copied first if it is shared.
    pub fn scene_mut(&mut self) -> &mut StaticScene {
        self.note_edit();
        Arc::make_mut(&mut self.scene)
    }

    /// All vehicles with their ids, oldest first.
    pub fn vehicles(&self) -> impl ExactSizeIterator<Item = (VehicleId, &Vehicle)> {
        self.vehicles.iter().map(|(id, vehicle)| (*id, vehicle))
    }

    /// All vehicles, oldest first.
    pub fn vehicles_mut(&mut self) -> impl Iterator<Item = &mut Vehicle> {
        self.vehicles.values_mut()
    }

    /// The vehicle with this id, if it still exists.
    pub fn vehicle(&self, id: VehicleId) -> Option<&Vehicle> {
        self.vehicles.get(&id)
    }

    /// The vehicle with this id, if it still exists.
    pub fn vehicle_mut(&mut self, id: VehicleId) -> Option<&mut Vehicle> {
        self.vehicles.get_mut(&id)
    }

    /// Hands a vehicle to another model, without stopping it.
    pub fn set_physics(&mut self, id: VehicleId, physics: Physics) {
        if let Some(vehicle) = self.vehicles.get_mut(&id) {
            vehicle.set_physics(physics, &self.scene);
        }
    }

    /// The id of the vehicle with this name.
    pub fn find_vehicle(&self, name: &str) -> Option<VehicleId> {
        self.vehicles()
            .find(|(_, vehicle)| vehicle.identity.name == name)
            .map(|(id, _)| id)
    }

    /// Returns the length of the last frame, or `None` if none has run.
    pub fn last_frame_s(&self) -> Option<f64> {
        (self.clock.frame_count > 0).then_some(self.clock.frame_s)
    }

    /// Advances time by one frame of length `frame_s`.
    pub fn run_frame(&mut self, frame_s: f64) {
        if frame_s != self.clock.frame_s {
            self.clock = FrameClock {
                start_s: self.time_s(),
                frame_s,
                frame_count: 0,
            };
        }
        self.clock.frame_count += 1;
        self.time_of_day.advance(frame_s, self.release);
        self.wake_vehicles_if_disturbed();
        let starts: PerVehicle<_> = self.vehicles.values().map(Vehicle::start_frame).collect();

        let step_count = (frame_s / MAX_STEP_S).ceil() as u32;
        let step_s = frame_s / f64::from(step_count);
        let steps_per_decision = ((MAX_DECISION_PERIOD_S / step_s) as u32).max(1);
        for step in 0..step_count {
            let drivers_decide = step % steps_per_decision == 0;
            // The last decision of a frame lasts only until the frame ends.
            let decision_period_s = f64::from(steps_per_decision.min(step_count - step)) * step_s;
            self.step(step_s, drivers_decide.then_some(decision_period_s));
        }

        for (vehicle, start) in self.vehicles.values_mut().zip(starts) {
            vehicle.end_frame(start, self.gravity_mps2, frame_s);
        }
    }

    fn wake_vehicles_if_disturbed(&mut self) {
        let conditions = (self.edit_count, self.gravity_mps2);
        if conditions != self.last_conditions {
            self.last_conditions = conditions;
            for vehicle in self.vehicles.values_mut() {
                vehicle.wake();
            }
        }
    }

    /// Advances every vehicle by `dt_s`.
    ///
    /// The drivers decide only if `decision_period_s` is given, which is the time until they decide
    /// again.
    fn step(&mut self, dt_s: f64, decision_period_s: Option<f64>) {
        // Every driver decides on what it saw before any vehicle moved. Each vehicle can therefore
        // begin its step straight after its decision, while it is still in the processor's cache.
        let any_driver_decides = decision_period_s.is_some()
            && self
                .vehicles
                .values()
                .any(|vehicle| vehicle.driver.is_active());
        let mut neighbours: PerVehicle<_> = if any_driver_decides {
            self.vehicles()
                .map(|(id, vehicle)| Neighbour::from_vehicle(id, vehicle))
                .collect()
        } else {
            PerVehicle::new()
        };
        let grid = SpatialGrid::new(
            neighbours.iter().map(|neighbour| neighbour.position),
            NEIGHBOUR_CELL_M,
        );
        let mut claim_index = ClaimIndex::default();
        for (index, neighbour) in neighbours.iter().enumerate() {
            claim_index.add(index, &neighbour.intent);
        }

        self.update_parking_assistant(dt_s);
        self.latch_couplers(dt_s);

        let time_s = self.level_time_s();
        // Drivers work with the strength of gravity, and need it to be above zero.
        let gravity_strength_mps2 = self.gravity_mps2.abs().max(1e-3);
        let environment = Environment {
            scene: &self.scene,
            gravity_mps2: self.gravity_mps2,
        };
        for (index, vehicle) in self.vehicles.values_mut().enumerate() {
            if let Some(own) = neighbours.get(index)
                && let Some(decision_period_s) = decision_period_s
            {
                let world_view = WorldView {
                    own,
                    vehicles: &neighbours,
                    grid: &grid,
                    claim_index: &claim_index,
                    scene: &self.scene,
                    is_clear_of_walls: |spec, pose, scene| is_free(spec, pose, &[], scene),
                    laws: self.release.driving_laws,
                    gravity_mps2: gravity_strength_mps2,
                    seed: self.seed,
                    time_s,
                };
                driver::drive(vehicle, &world_view, decision_period_s);
                // The new intent is shown at once, or two drivers could take the same junction in
                // one step.
                neighbours[index].intent = vehicle.driver.intent();
                claim_index.add(index, &neighbours[index].intent);
            }
            vehicle.begin_step(environment, dt_s);
        }

        let mut vehicles: PerVehicle<_> = self.vehicles.iter_mut().collect();
        let joints = towing::hitch_joints(&mut vehicles);
        move_vehicles(&mut vehicles, &joints, environment, dt_s);
    }
}
