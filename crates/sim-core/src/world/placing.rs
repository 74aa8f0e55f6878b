//! Putting vehicles into the world. A stand-in level forms under them.

use std::sync::Arc;

use glam::{DVec2, DVec3};
use rand::seq::SliceRandom;

use super::{VehicleId, World};
use crate::collision::is_free;
use crate::math::{dice, direction};
use crate::roads::MAIN_ROAD_DRIVABILITY;
use crate::vehicle::{Body, DEEPLY_BURIED_M, Identity};
use crate::{Drive, Pose, Vehicle, VehicleSpec};

/// [`Placement::OnNearGround`] leaves a vehicle that is higher than this in the air.
const NEAR_GROUND_M: f64 = 20.0;
/// A car climbs no steeper slope with any speed.
const DRIVABLE_GRADE: f64 = 0.5;

/// What happens to a vehicle that is put above or below the ground, or into something.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// It stays there, and then falls, comes up or is pushed out.
    Exact,
    /// It is set on its wheels, at the nearest free spot.
    OnGround,
    /// The same, unless it is far up.
    OnNearGround,
    /// As [`Self::OnGround`], for a place that no client has chosen. The level does not form under
    /// it.
    OnLevelAsItIs,
}

impl World {
    /// Adds a vehicle. Its name must be free.
    pub fn spawn(
        &mut self,
        identity: Identity,
        spec: Arc<VehicleSpec>,
        pose: Pose,
        placement: Placement,
    ) -> VehicleId {
        // The roads of a real map bring their own ids.
        while self.land.object(self.next_id).is_some()
            || self
                .land
                .map()
                .roads()
                .iter()
                .any(|road| road.id == self.next_id)
        {
            self.next_id += 1;
        }
        let id = VehicleId(self.next_id);
        self.next_id += 1;
        let pose = self.place(id, &spec, pose, placement);
        self.vehicles.insert(
            id,
            Vehicle::new(identity, spec, pose, &self.land, self.gravity_mps2),
        );
        id
    }

    /// Puts a new vehicle in the place of an old one, under the same id.
    pub fn replace(&mut self, id: VehicleId, identity: Identity, spec: Arc<VehicleSpec>) {
        self.note_edit();
        self.uncouple(id);
        let Some(old) = self.vehicles.get_mut(&id) else {
            return;
        };
        let stands = old.body.is_on_wheels();
        let pose = if stands {
            Vehicle::grounded(&spec, old.pose(), &self.land)
        } else {
            old.pose()
        };
        let was_frozen = old.is_frozen;
        *old = Vehicle::new(identity, spec, pose, &self.land, self.gravity_mps2);
        old.is_frozen = was_frozen;
    }

    /// Removes a vehicle.
    pub fn despawn(&mut self, id: VehicleId) {
        self.note_edit();
        self.uncouple(id);
        self.vehicles.remove(&id);
    }

    /// Moves a vehicle, without its trailer. With `reset` it arrives stopped and as new; without,
    /// it keeps its speed.
    pub fn teleport(&mut self, id: VehicleId, pose: Pose, placement: Placement, reset: bool) {
        let Some(spec) = self.vehicle(id).map(|vehicle| vehicle.spec.clone()) else {
            return;
        };
        self.uncouple(id);
        let mut pose = self.place(id, &spec, pose, placement);
        // The ground pushes a corner that a tilt has dug into it out at once.
        let [tilted_m, upright_m] = [pose, Pose::facing(pose.position, pose.heading())]
            .map(|pose| Body::depth_m(&spec, pose, &self.land));
        pose.position.z += if tilted_m > upright_m + 1e-6 {
            tilted_m - upright_m
        } else {
            0.0
        };
        let Some(vehicle) = self.vehicles.get_mut(&id) else {
            return;
        };
        if reset {
            vehicle.reset_at(pose, &self.land, self.gravity_mps2);
        } else {
            vehicle.move_to(pose, &self.land);
        }
    }

    /// Offers the ground some points that vehicles are going to drive through. If they `cling` to
    /// it, their heights are only hints, and one that would make a cliff is passed over.
    pub fn anchor_ground(&mut self, points: &[DVec3], cling: bool) {
        if self.land.ground.takes_anchors() {
            let land = Arc::make_mut(&mut self.land);
            let places = || {
                self.vehicles
                    .values()
                    .map(|vehicle| vehicle.body.pose.position.truncate())
            };
            for point in points {
                if !cling || land.ground.grade_to(*point, places()) < DRIVABLE_GRADE / 2.0 {
                    land.add_anchor(*point, places());
                }
            }
        }
    }

    /// The slope that would lead to a vehicle put at `pose`, if that is too steep to drive.
    pub fn cliff_grade(&self, spec: &VehicleSpec, pose: Pose) -> Option<f64> {
        let places = self
            .vehicles
            .values()
            .map(|other| other.body.pose.position.truncate());
        Some(self.land.ground.grade_to(footing(spec, pose), places))
            .filter(|grade| *grade > DRIVABLE_GRADE)
    }

    /// How far under the ground a vehicle put exactly at `pose` would be, if the game would let it
    /// fall from there.
    pub fn deep_burial_m(&self, spec: &VehicleSpec, pose: Pose) -> Option<f64> {
        let mut ground = self.land.ground.clone();
        ground.add_anchor(
            footing(spec, pose),
            self.vehicles
                .values()
                .map(|other| other.body.pose.position.truncate()),
        );
        let surface_m = if ground == self.land.ground {
            self.land.surface_m(pose.position)
        } else {
            ground.height_m(pose.position.truncate())
        };
        Some(surface_m - pose.position.z).filter(|depth_m| *depth_m > DEEPLY_BURIED_M)
    }

    fn place(
        &mut self,
        id: VehicleId,
        spec: &VehicleSpec,
        pose: Pose,
        placement: Placement,
    ) -> Pose {
        self.note_edit();
        if placement != Placement::OnLevelAsItIs {
            self.anchor_ground(&[footing(spec, pose)], false);
            let middle = pose.to_world(DVec3::X * spec.reference_right_m).truncate();
            if spec.drive != Drive::None && self.land.lacks_street(middle, pose.heading()) {
                self.land_mut().invent_street(middle, pose.heading());
            }
        }
        let is_near = || pose.position.z - self.land.surface_m(pose.position) <= NEAR_GROUND_M;
        match placement {
            Placement::Exact => pose,
            Placement::OnNearGround if !is_near() => pose,
            _ => self.free_spot(id, spec, pose),
        }
    }

    /// The nearest pose on its wheels in which a vehicle touches nothing, or else the one under
    /// `pose`.
    fn free_spot(&self, id: VehicleId, spec: &VehicleSpec, pose: Pose) -> Pose {
        const STEP_M: f64 = 1.0;
        const RINGS: u32 = 15;
        const BEARINGS: u32 = 8;
        let reach_m = STEP_M * f64::from(RINGS) + spec.length_m;
        let is_near = |other: &&Vehicle| {
            other
                .pose()
                .position
                .truncate()
                .distance(pose.position.truncate())
                < reach_m + other.spec.length_m
        };
        let others: Vec<_> = self
            .vehicles()
            .filter(|(other, _)| *other != id)
            .map(|(_, other)| other)
            .filter(is_near)
            .collect();
        let offsets = (1..=RINGS).flat_map(|ring| {
            let bearing =
                |step| direction(f64::from(step) * std::f64::consts::TAU / f64::from(BEARINGS));
            (0..BEARINGS).map(move |step| {
                pose.heading().perp().rotate(bearing(step)) * STEP_M * f64::from(ring)
            })
        });
        let at = |offset: DVec2| {
            Vehicle::grounded(
                spec,
                Pose {
                    position: pose.position + offset.extend(0.0),
                    ..pose
                },
                &self.land,
            )
        };
        let mut spots = [DVec2::ZERO].into_iter().chain(offsets).map(at);
        spots
            .find(|spot| is_free(spec, *spot, &others, &self.land))
            .unwrap_or_else(|| at(DVec2::ZERO))
    }

    /// Up to `count` spots on the main roads, clear of junctions, of vehicles and of each other.
    /// They lie in the right lane, or beside it if `are_parked`, and near `centre` but not at it.
    /// `draw` picks among such sets.
    pub fn road_spots(
        &self,
        centre: DVec2,
        count: usize,
        are_parked: bool,
        draw: u64,
    ) -> Vec<Pose> {
        const NEAR_M: std::ops::Range<f64> = 50.0..350.0;
        const APART_M: f64 = 18.0;
        const PARKED_BEYOND_EDGE_M: f64 = 1.5;
        const STEP_M: f64 = 4.0;
        const JUNCTION_CLEARANCE_M: f64 = 12.0;
        let graph = self.land.graph();
        let mut candidates = Vec::new();
        for link in graph
            .links()
            .flat_map(|link| [*link, link.reversed()])
            .filter(|link| !link.is_wrong_way())
        {
            let steps = (link.length_m() / STEP_M).ceil();
            for step in 0..steps as u32 {
                let share = (f64::from(step) + 0.5) / steps;
                let (middle, radius_m) = link.at(share);
                let beside =
                    middle + (link.towards_kerb() * (radius_m + PARKED_BEYOND_EDGE_M)).extend(0.0);
                let position = if are_parked {
                    beside
                } else {
                    link.kerb_lane(share)
                };
                candidates.push((position, link.heading(), link.drivability));
            }
        }
        candidates.shuffle(&mut dice(self.seed, draw));
        candidates.sort_by_key(|(position, _, drivability)| {
            let distance_m = position.truncate().distance(centre);
            let rank = if distance_m < NEAR_M.start {
                u64::MAX
            } else {
                (distance_m / NEAR_M.end) as u64
            };
            (*drivability < MAIN_ROAD_DRIVABILITY, rank)
        });

        let mut taken: rstar::RTree<[f64; 2]> = rstar::RTree::new();
        for vehicle in self.vehicles.values() {
            taken.insert(vehicle.pose().position.truncate().into());
        }
        let mut spots = Vec::new();
        for (position, heading, _) in candidates {
            if spots.len() == count {
                break;
            }
            let place = position.truncate();
            let is_free = taken
                .locate_within_distance(place.into(), APART_M * APART_M)
                .next()
                .is_none();
            if is_free && !graph.is_in_junction(place, JUNCTION_CLEARANCE_M) {
                taken.insert(place.into());
                spots.push(Pose::facing(
                    position.with_z(self.land.surface_m(position)),
                    heading,
                ));
            }
        }
        spots
    }
}

/// The point on which a vehicle at `pose` would rest.
fn footing(spec: &VehicleSpec, pose: Pose) -> DVec3 {
    pose.position
        .with_z(pose.position.z - spec.reference_height_m)
}
