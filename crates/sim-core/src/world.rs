//! The world: ground, vehicles and time.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::vehicle::{DEEPLY_BURIED_M, Identity};
use crate::{Ground, Pose, Vehicle, VehicleSpec};

/// Along Z.
pub const DEFAULT_GRAVITY_MPS2: f64 = -9.807;
/// [`Placement::OnNearGround`] leaves a vehicle that is higher than this in the air.
const NEAR_GROUND_M: f64 = 20.0;
/// Ids start high, as in the game, so that a program cannot mistake them for indexes.
const FIRST_ID: u32 = 10_001;

/// A vehicle's number. It is never used again in the same world.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VehicleId(pub u32);

/// What happens to a vehicle that is put above or below the ground.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// It stays there, and then falls or comes up.
    Exact,
    /// It is set on its wheels.
    OnGround,
    /// It is set on its wheels unless it is far up.
    OnNearGround,
}

/// Everything that is simulated. A clone is a snapshot.
#[derive(Debug, Clone, PartialEq)]
pub struct World {
    /// Along Z, so negative.
    pub gravity_mps2: f64,
    ground: Ground,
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
    pub fn new(ground: Ground) -> Self {
        let vehicles = BTreeMap::new();
        Self { gravity_mps2: DEFAULT_GRAVITY_MPS2, ground, vehicles, next_id: FIRST_ID, time: Time::default() }
    }

    /// Removes all vehicles, replaces the ground and restores gravity. Time and ids go on.
    pub fn load(&mut self, ground: Ground) {
        *self = Self { next_id: self.next_id, time: self.time, ..Self::new(ground) };
    }

    /// The simulated time since the world was made.
    pub fn time_s(&self) -> f64 {
        self.time.start_s + self.time.frames as f64 * self.time.frame_s
    }

    /// The ground.
    pub fn ground(&self) -> &Ground {
        &self.ground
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
        self.vehicles().find(|(_, vehicle)| vehicle.identity.name == name).map(|(id, _)| id)
    }

    /// Adds a vehicle. Its name must be free.
    pub fn spawn(&mut self, identity: Identity, spec: Arc<VehicleSpec>, pose: Pose, placement: Placement) -> VehicleId {
        let id = VehicleId(self.next_id);
        self.next_id += 1;
        let pose = self.place(&spec, pose, placement);
        self.vehicles.insert(id, Vehicle::new(identity, spec, pose, &self.ground, self.gravity_mps2));
        id
    }

    /// Puts a new vehicle in the place of an old one, under the same id.
    pub fn replace(&mut self, id: VehicleId, identity: Identity, spec: Arc<VehicleSpec>) {
        let Some(old) = self.vehicles.get_mut(&id) else { return };
        let stands = old.body.is_on_wheels();
        let pose = if stands { Vehicle::grounded(&spec, old.pose(), &self.ground) } else { old.pose() };
        let was_frozen = old.is_frozen;
        *old = Vehicle::new(identity, spec, pose, &self.ground, self.gravity_mps2);
        old.is_frozen = was_frozen;
    }

    /// Removes a vehicle.
    pub fn despawn(&mut self, id: VehicleId) {
        self.vehicles.remove(&id);
    }

    /// Moves a vehicle. With `reset` it arrives stopped and as new; without, it keeps its speed.
    pub fn teleport(&mut self, id: VehicleId, pose: Pose, placement: Placement, reset: bool) {
        let Some(spec) = self.vehicle(id).map(|vehicle| vehicle.spec.clone()) else { return };
        let pose = self.place(&spec, pose, placement);
        let Some(vehicle) = self.vehicles.get_mut(&id) else { return };
        if reset {
            vehicle.reset_at(pose, &self.ground, self.gravity_mps2);
        } else {
            vehicle.move_to(pose, &self.ground);
        }
    }

    /// How far under the ground a vehicle put exactly at `pose` would be, if the game would let it fall from there.
    pub fn deep_burial_m(&self, spec: &VehicleSpec, pose: Pose) -> Option<f64> {
        let mut ground = self.ground.clone();
        anchor(&mut ground, &self.vehicles, spec, pose);
        Some(ground.height_m(pose.position.truncate()) - pose.position.z).filter(|depth_m| *depth_m > DEEPLY_BURIED_M)
    }

    /// Advances time by one frame.
    pub fn run_frame(&mut self, frame_s: f64) {
        if frame_s != self.time.frame_s {
            self.time = Time { start_s: self.time_s(), frame_s, frames: 0 };
        }
        self.time.frames += 1;
        for vehicle in self.vehicles.values_mut() {
            vehicle.run_frame(&self.ground, self.gravity_mps2, frame_s);
        }
    }

    fn place(&mut self, spec: &VehicleSpec, pose: Pose, placement: Placement) -> Pose {
        anchor(&mut self.ground, &self.vehicles, spec, pose);
        let is_near = || pose.position.z - self.ground.height_m(pose.position.truncate()) <= NEAR_GROUND_M;
        match placement {
            Placement::Exact => pose,
            Placement::OnNearGround if !is_near() => pose,
            Placement::OnGround | Placement::OnNearGround => Vehicle::grounded(spec, pose, &self.ground),
        }
    }
}

/// Offers the ground the point on which a vehicle at `pose` would rest.
fn anchor(ground: &mut Ground, vehicles: &BTreeMap<VehicleId, Vehicle>, spec: &VehicleSpec, pose: Pose) {
    let under = pose.position.with_z(pose.position.z - spec.reference_height_m);
    ground.add_anchor(under, vehicles.values().map(|vehicle| vehicle.body.pose.position.truncate()));
}
