//! Spawning, replacing, moving and removing vehicles.
//!
//! On a stand-in level, placing a vehicle also bends the ground to meet it and lays a street under
//! it.

use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::sync::Arc;

use glam::{DVec2, DVec3};

use super::World;
use crate::collision::is_free;
use crate::math::direction;
use crate::vehicle::footing::{grounded_pose, lift_to_rest_m};
use crate::vehicle::{DEEPLY_BURIED_M, VehicleIdentity};
use crate::{Drive, Pose, Vehicle, VehicleId, VehicleSpec};

/// [`Placement::OnNearGround`] leaves a vehicle that is higher than this in the air.
const NEAR_GROUND_M: f64 = 20.0;
/// A body that pitches or rolls on its springs seems to reach up to this deep into the ground.
const MAX_SPRING_DEPTH_M: f64 = 0.1;
/// The steepest slope that a car climbs with any speed.
const MAX_DRIVABLE_GRADE: f64 = 0.5;

/// The treatment of a vehicle that is put above or below the ground, or into an obstacle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// The vehicle starts exactly at the pose, and then falls, comes up or is pushed out.
    Exact,
    /// The vehicle is set on its wheels at the nearest free spot.
    OnGround,
    /// Like [`Self::OnGround`], except that a vehicle far above the ground stays in the air.
    OnNearGround,
    /// Like [`Self::OnGround`], except that the level does not form under the vehicle. This is for
    /// poses that no client has chosen.
    OnExistingGround,
}

impl World {
    /// Adds a vehicle, and returns its id. No other vehicle may have the same name.
    pub fn spawn(
        &mut self,
        identity: VehicleIdentity,
        spec: Arc<VehicleSpec>,
        pose: Pose,
        placement: Placement,
    ) -> VehicleId {
        let id = self.allocate_id();
        let pose = self.prepare_pose(id, &spec, pose, placement);
        let mut vehicle = Vehicle::new(
            identity,
            spec,
            self.physics,
            pose,
            &self.scene,
            self.gravity_mps2,
        );
        self.spawn_settings.apply_to_new(&mut vehicle);
        self.vehicles.insert(id, vehicle);
        id
    }

    fn allocate_id(&mut self) -> VehicleId {
        // The roads of a real map bring their own ids, which may lie among those of vehicles.
        let roads = self.scene.road_map().roads();
        while self.scene.object(self.next_id).is_some()
            || roads.iter().any(|road| road.id == self.next_id)
        {
            self.next_id += 1;
        }
        let id = VehicleId(self.next_id);
        self.next_id += 1;
        id
    }

    /// Puts a new vehicle in the place of an old one, under the same id.
    pub fn replace(&mut self, id: VehicleId, identity: VehicleIdentity, spec: Arc<VehicleSpec>) {
        self.note_edit();
        self.uncouple(id);
        let Some(vehicle) = self.vehicles.get_mut(&id) else {
            return;
        };
        let pose = if vehicle.body.is_on_wheels() {
            grounded_pose(&spec, vehicle.pose(), &self.scene)
        } else {
            vehicle.pose()
        };
        let was_frozen = vehicle.is_frozen;
        *vehicle = Vehicle::new(
            identity,
            spec,
            vehicle.physics(),
            pose,
            &self.scene,
            self.gravity_mps2,
        );
        self.spawn_settings.apply_to_new(vehicle);
        vehicle.is_frozen = was_frozen;
    }

    /// Removes a vehicle.
    pub fn despawn(&mut self, id: VehicleId) {
        self.note_edit();
        self.uncouple(id);
        self.vehicles.remove(&id);
    }

    /// Moves a vehicle, and leaves its trailer behind.
    ///
    /// With `reset`, the vehicle arrives stopped and as new. Otherwise it keeps its speed.
    pub fn teleport(&mut self, id: VehicleId, pose: Pose, placement: Placement, reset: bool) {
        let Some(spec) = self.vehicle(id).map(|vehicle| vehicle.spec.clone()) else {
            return;
        };
        self.uncouple(id);
        let mut pose = self.prepare_pose(id, &spec, pose, placement);

        // If a tilt digs a corner into the ground, the vehicle is lifted by that much at once.
        let upright_pose = Pose::facing(pose.position, pose.heading());
        let tilted_depth_m = lift_to_rest_m(&spec, pose, &self.scene).max(0.0);
        let upright_depth_m = lift_to_rest_m(&spec, upright_pose, &self.scene).max(0.0);
        let lift_m = if tilted_depth_m > upright_depth_m + MAX_SPRING_DEPTH_M {
            tilted_depth_m - upright_depth_m
        } else {
            0.0
        };
        pose.position.z += lift_m;

        let Some(vehicle) = self.vehicles.get_mut(&id) else {
            return;
        };
        if reset {
            vehicle.reset_at(pose, &self.scene, self.gravity_mps2);
            self.spawn_settings.apply_ignition(vehicle);
        } else {
            vehicle.move_to(pose, &self.scene);
        }
    }

    /// Offers the ground, as anchors, some points that vehicles are going to drive through.
    ///
    /// With `cling`, the vehicles will keep to the ground anyway. The heights are then only hints,
    /// and a point that would make a cliff is skipped.
    pub fn anchor_ground(&mut self, points: &[DVec3], cling: bool) {
        if !self.scene.ground.accepts_anchors() {
            return;
        }
        let scene = Arc::make_mut(&mut self.scene);
        for point in points {
            if !cling
                || scene.ground.grade_to(*point, positions(&self.vehicles))
                    < MAX_DRIVABLE_GRADE / 2.0
            {
                scene.add_anchor(*point, positions(&self.vehicles));
            }
        }
    }

    /// The slope that would lead to a vehicle placed at `pose`, if it is too steep to drive.
    pub fn cliff_grade(&self, spec: &VehicleSpec, pose: Pose) -> Option<f64> {
        let ground = &self.scene.ground;
        let grade = ground.grade_to(ground_point(spec, pose), positions(&self.vehicles));
        (grade > MAX_DRIVABLE_GRADE).then_some(grade)
    }

    /// The depth under the ground of a vehicle placed exactly at `pose`, if the vehicle would be so
    /// deep that the game would let it fall.
    pub fn deep_burial_depth_m(&self, spec: &VehicleSpec, pose: Pose) -> Option<f64> {
        // Placing the vehicle may bend the ground, so that is tried on a copy.
        let mut ground = self.scene.ground.clone();
        ground.add_anchor(ground_point(spec, pose), positions(&self.vehicles));
        let surface_height_m = if ground == self.scene.ground {
            self.scene.surface_height_m(pose.position)
        } else {
            ground.height_m(pose.position.truncate())
        };
        let depth_m = surface_height_m - pose.position.z;
        (depth_m > DEEPLY_BURIED_M).then_some(depth_m)
    }

    /// Lets the level form under a vehicle that is to be placed at `pose`, and returns the pose
    /// that the vehicle should take.
    fn prepare_pose(
        &mut self,
        id: VehicleId,
        spec: &VehicleSpec,
        pose: Pose,
        placement: Placement,
    ) -> Pose {
        self.note_edit();
        if placement != Placement::OnExistingGround {
            self.anchor_ground(&[ground_point(spec, pose)], false);
            // The reference point may lie beside the vehicle's centre line.
            let middle = pose.to_world(DVec3::X * spec.reference_right_m).truncate();
            if spec.drive != Drive::None && self.scene.lacks_street(middle, pose.heading()) {
                self.scene_mut().invent_street(middle, pose.heading());
            }
        }

        let is_near_ground =
            || pose.position.z - self.scene.surface_height_m(pose.position) <= NEAR_GROUND_M;
        match placement {
            Placement::Exact => pose,
            Placement::OnNearGround if !is_near_ground() => pose,
            _ => self.nearest_free_pose(id, spec, pose),
        }
    }

    /// The nearest pose in which a vehicle stands on its wheels and touches nothing. If none is
    /// found, the result is the pose on the ground under `pose`.
    fn nearest_free_pose(&self, id: VehicleId, spec: &VehicleSpec, pose: Pose) -> Pose {
        const RING_SPACING_M: f64 = 1.0;
        const RING_COUNT: u32 = 15;
        const SPOTS_PER_RING: u32 = 8;
        let search_radius_m = RING_SPACING_M * f64::from(RING_COUNT) + spec.length_m;
        let is_nearby = |other: &Vehicle| {
            let distance_m = other
                .pose()
                .position
                .truncate()
                .distance(pose.position.truncate());
            distance_m < search_radius_m + other.spec.length_m
        };
        let others: Vec<_> = self
            .vehicles()
            .filter(|(other_id, other)| *other_id != id && is_nearby(other))
            .map(|(_, other)| other)
            .collect();
        let grounded_at = |offset: DVec2| {
            let position = pose.position + offset.extend(0.0);
            grounded_pose(spec, Pose { position, ..pose }, &self.scene)
        };

        let requested = grounded_at(DVec2::ZERO);
        if is_free(spec, requested, &others, &self.scene) {
            return requested;
        }
        // Search in widening rings, each of which begins at the vehicle's left.
        for ring in 1..=RING_COUNT {
            for spot in 0..SPOTS_PER_RING {
                let bearing = direction(f64::from(spot) * TAU / f64::from(SPOTS_PER_RING));
                let offset =
                    pose.heading().perp().rotate(bearing) * RING_SPACING_M * f64::from(ring);
                let candidate = grounded_at(offset);
                if is_free(spec, candidate, &others, &self.scene) {
                    return candidate;
                }
            }
        }
        requested
    }
}

/// The positions of the vehicles' centres of gravity, seen from above.
fn positions(vehicles: &BTreeMap<VehicleId, Vehicle>) -> impl Iterator<Item = DVec2> {
    vehicles
        .values()
        .map(|vehicle| vehicle.body.pose.position.truncate())
}

/// The point of the ground on which a vehicle with its reference point at `pose` would rest.
fn ground_point(spec: &VehicleSpec, pose: Pose) -> DVec3 {
    pose.position
        .with_z(pose.position.z - spec.reference_height_m)
}
