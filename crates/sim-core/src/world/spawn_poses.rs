//! Finds free poses on the roads, at which traffic can be spawned.

use std::ops::Range;

use glam::{DVec2, DVec3};
use rand::seq::SliceRandom;
use rstar::RTree;

use super::World;
use crate::Pose;
use crate::math::derive_rng;
use crate::roads::{MAIN_ROAD_DRIVABILITY, RoadGraph};

/// The preferred distances of a pose from the centre of the search.
const PREFERRED_DISTANCE_M: Range<f64> = 50.0..350.0;
/// The minimum distance from a pose to a vehicle or to another pose.
const MIN_SPACING_M: f64 = 18.0;
/// The minimum distance from a pose to a junction.
const JUNCTION_CLEARANCE_M: f64 = 12.0;
/// The distance from the edge of a road to a parked vehicle's position.
const PARKING_OFFSET_M: f64 = 1.5;
/// The maximum distance between two candidates along a road.
const CANDIDATE_SPACING_M: f64 = 4.0;

/// A spot on or beside a road, which may or may not be free.
struct Candidate {
    position: DVec3,
    heading: DVec2,
    drivability: f64,
}

impl World {
    /// Finds up to `count` poses for traffic, clear of junctions, of vehicles and of each other.
    ///
    /// The poses lie in the right lane, or beside it if `are_parked`. Main roads are preferred, and
    /// so are spots near `centre` but not at it. `stream_id` selects among the possible sets.
    pub fn traffic_spawn_poses(
        &self,
        centre: DVec2,
        count: usize,
        are_parked: bool,
        stream_id: u64,
    ) -> Vec<Pose> {
        let graph = self.scene.graph();
        let mut candidates = candidates(graph, are_parked);
        // The sort is stable, so candidates of equal rank stay in random order.
        candidates.shuffle(&mut derive_rng(self.seed, stream_id));
        candidates.sort_by_key(|candidate| {
            let is_minor_road = candidate.drivability < MAIN_ROAD_DRIVABILITY;
            let distance_m = candidate.position.truncate().distance(centre);
            let distance_rank = if distance_m < PREFERRED_DISTANCE_M.start {
                u64::MAX
            } else {
                (distance_m / PREFERRED_DISTANCE_M.end) as u64
            };
            (is_minor_road, distance_rank)
        });

        let mut occupied: RTree<[f64; 2]> = RTree::new();
        for vehicle in self.vehicles.values() {
            occupied.insert(vehicle.pose().position.truncate().into());
        }
        let mut poses = Vec::new();
        for Candidate {
            position, heading, ..
        } in candidates
        {
            if poses.len() == count {
                break;
            }
            let point = position.truncate();
            let is_free = occupied
                .locate_within_distance(point.into(), MIN_SPACING_M * MIN_SPACING_M)
                .next()
                .is_none();
            if is_free && !graph.is_in_junction(point, JUNCTION_CLEARANCE_M) {
                occupied.insert(point.into());
                let on_surface = position.with_z(self.scene.surface_height_m(position));
                poses.push(Pose::facing(on_surface, heading));
            }
        }
        poses
    }
}

/// Lists evenly spaced spots along every link of `graph`, in each direction that may be driven.
fn candidates(graph: &RoadGraph, are_parked: bool) -> Vec<Candidate> {
    let links = graph
        .links()
        .flat_map(|link| [*link, link.reversed()])
        .filter(|link| !link.is_wrong_way());
    let mut candidates = Vec::new();
    for link in links {
        let step_count = (link.length_m() / CANDIDATE_SPACING_M).ceil();
        for step in 0..step_count as u32 {
            let fraction = (f64::from(step) + 0.5) / step_count;
            let position = if are_parked {
                let (middle, half_width_m) = link.middle_and_radius_at(fraction);
                middle + (link.towards_kerb() * (half_width_m + PARKING_OFFSET_M)).extend(0.0)
            } else {
                link.kerb_lane_middle(fraction)
            };
            candidates.push(Candidate {
                position,
                heading: link.heading(),
                drivability: link.drivability,
            });
        }
    }
    candidates
}
