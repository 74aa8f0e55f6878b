//! The world: the level, the vehicles and time.

mod parking;
mod placing;
mod towing;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use placing::Placement;

use crate::collision::collide;
use crate::driver::{self, Claimants, Scene, Sighting};
use crate::grid::Grid;
use crate::optics::TimeOfDay;
use crate::vehicle::MAX_STEP_S;
use crate::{GameRelease, Land, Vehicle};

/// Along Z.
pub const DEFAULT_GRAVITY_MPS2: f64 = -9.807;
/// About as far as a driver looks.
const SIGHT_CELL_M: f64 = 100.0;
/// The AI decides once a frame, but the game's frames last at most 50 ms.
const LONGEST_DECISION_S: f64 = 0.0501;

/// A list that each step makes anew. With few vehicles, allocating it would be a tenth of the step.
type PerVehicle<T> = smallvec::SmallVec<[T; 2]>;
/// Ids start high, as in the game, so that a program cannot mistake them for indexes.
const FIRST_ID: u32 = 10_001;

/// A vehicle's number. It is never used again in the same world.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VehicleId(pub u32);

/// Everything that is simulated. A clone is a snapshot.
#[derive(Debug, Clone, PartialEq)]
pub struct World {
    /// Along Z, so negative.
    pub gravity_mps2: f64,
    /// Decides where the drivers wander.
    pub seed: u64,
    /// The release of the game whose behaviour the world has.
    pub release: &'static GameRelease,
    /// What lights it.
    pub time_of_day: TimeOfDay,
    edits: u64,
    /// Shared between snapshots until one changes it.
    land: Arc<Land>,
    loaded_at_s: f64,
    vehicles: BTreeMap<VehicleId, Vehicle>,
    next_id: u32,
    time: Time,
}

/// Counts equal frames, so that sixty frames of 1/60 s are exactly one second.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct Time {
    start_s: f64,
    frame_s: f64,
    frames: u64,
}

impl World {
    /// An empty world at time zero.
    pub fn new(land: Arc<Land>) -> Self {
        let (seed, time_of_day, edits, loaded_at_s, vehicles, time) = Default::default();
        let (gravity_mps2, next_id) = (DEFAULT_GRAVITY_MPS2, FIRST_ID);
        Self {
            gravity_mps2,
            seed,
            release: GameRelease::newest(),
            time_of_day,
            edits,
            land,
            loaded_at_s,
            vehicles,
            next_id,
            time,
        }
    }

    /// Removes all vehicles, replaces the level and restores gravity and the time of day. Time and
    /// ids go on.
    pub fn load(&mut self, land: Arc<Land>) {
        let Self {
            next_id,
            time,
            seed,
            release,
            ..
        } = *self;
        *self = Self {
            next_id,
            time,
            seed,
            release,
            edits: self.edits + 1,
            loaded_at_s: self.time_s(),
            ..Self::new(land)
        };
    }

    /// The simulated time since the world was made.
    pub fn time_s(&self) -> f64 {
        self.time.start_s + self.time.frames as f64 * self.time.frame_s
    }

    /// The simulated time since the level was loaded.
    pub fn level_time_s(&self) -> f64 {
        self.time_s() - self.loaded_at_s
    }

    /// The level.
    pub fn land(&self) -> &Land {
        &self.land
    }

    pub(crate) fn shared_land(&self) -> Arc<Land> {
        self.land.clone()
    }

    /// How often what can be seen has changed other than by a frame.
    pub fn edits(&self) -> u64 {
        self.edits
    }

    /// Counts such a change. The world's own methods do so themselves.
    pub fn note_edit(&mut self) {
        self.edits += 1;
    }

    /// The level, to change it.
    pub fn land_mut(&mut self) -> &mut Land {
        self.note_edit();
        Arc::make_mut(&mut self.land)
    }

    /// All vehicles, oldest first.
    pub fn vehicles(&self) -> impl ExactSizeIterator<Item = (VehicleId, &Vehicle)> {
        self.vehicles.iter().map(|(id, vehicle)| (*id, vehicle))
    }

    /// All vehicles, oldest first.
    pub fn vehicles_mut(&mut self) -> impl Iterator<Item = &mut Vehicle> {
        self.vehicles.values_mut()
    }

    /// That vehicle, if it still exists.
    pub fn vehicle(&self, id: VehicleId) -> Option<&Vehicle> {
        self.vehicles.get(&id)
    }

    /// That vehicle, if it still exists.
    pub fn vehicle_mut(&mut self, id: VehicleId) -> Option<&mut Vehicle> {
        self.vehicles.get_mut(&id)
    }

    /// The vehicle of that name.
    pub fn find(&self, name: &str) -> Option<VehicleId> {
        self.vehicles()
            .find(|(_, vehicle)| vehicle.identity.name == name)
            .map(|(id, _)| id)
    }

    /// Advances time by one frame.
    pub fn run_frame(&mut self, frame_s: f64) {
        if frame_s != self.time.frame_s {
            self.time = Time {
                start_s: self.time_s(),
                frame_s,
                frames: 0,
            };
        }
        self.time.frames += 1;
        self.time_of_day.advance(frame_s);
        let starts: PerVehicle<_> = self.vehicles.values().map(Vehicle::start_frame).collect();
        let steps = (frame_s / MAX_STEP_S).ceil() as u32;
        let step_s = frame_s / f64::from(steps);
        let steps_per_decision = ((LONGEST_DECISION_S / step_s) as u32).max(1);
        for step in 0..steps {
            let decision_s = f64::from(steps_per_decision.min(steps - step)) * step_s;
            self.step(
                step_s,
                (step % steps_per_decision == 0).then_some(decision_s),
            );
        }
        for (vehicle, start) in self.vehicles.values_mut().zip(starts) {
            vehicle.end_frame(start, self.gravity_mps2, frame_s);
        }
    }

    /// All decide on what they saw before any moved. So each can move at once, while it is in the
    /// processor's cache. The drivers decide only in a step that has `decision_s`, which is the
    /// time until they decide again.
    fn step(&mut self, dt_s: f64, decision_s: Option<f64>) {
        let has_driver = decision_s.is_some()
            && self
                .vehicles
                .values()
                .any(|vehicle| vehicle.driver.is_busy());
        let seen = self
            .vehicles()
            .take(if has_driver { usize::MAX } else { 0 });
        let mut others: PerVehicle<_> = seen
            .map(|(id, vehicle)| Sighting::of(id, vehicle))
            .collect();
        let grid = &Grid::new(others.iter().map(|other| other.place), SIGHT_CELL_M);
        let mut claimants = Claimants::default();
        others
            .iter()
            .enumerate()
            .for_each(|(index, other)| claimants.add(index, &other.intent));
        self.assist_parking();
        self.latch_couplers(dt_s);
        let (land, seed, time_s) = (&*self.land, self.seed, self.level_time_s());
        let (laws, gravity_mps2) = (self.release.driving, self.gravity_mps2.abs().max(1e-3));
        for (index, vehicle) in self.vehicles.values_mut().enumerate() {
            if let Some((own, decision_s)) = others.get(index).zip(decision_s) {
                let scene = Scene {
                    own,
                    others: &others,
                    grid,
                    claimants: &claimants,
                    land,
                    laws,
                    gravity_mps2,
                    seed,
                    time_s,
                };
                driver::drive(vehicle, &scene, decision_s);
                // At once, or two would take the same junction in one step.
                others[index].intent = vehicle.driver.intent();
                claimants.add(index, &others[index].intent);
            }
            if !vehicle.spec.trailer || vehicle.coupler.partner().is_none() {
                vehicle.step(land, self.gravity_mps2, dt_s);
            }
        }
        let rigs = self.rigs();
        rigs.iter().for_each(|rig| self.tow(*rig, dt_s));

        let motion = |id| {
            (
                self.vehicles[&id].body.pose.position,
                self.vehicles[&id].body.velocity_mps,
            )
        };
        let before: Vec<_> = rigs.iter().map(|rig| rig.map(motion)).collect();
        collide(
            &mut self.vehicles.iter_mut().collect::<PerVehicle<_>>(),
            &self.land,
            dt_s,
        );
        rigs.into_iter()
            .zip(before)
            .for_each(|(rig, before)| self.share_blows(rig, before));
    }
}
