//! Questions about the room around a vehicle, which move nothing.

use glam::DVec3;

use super::hull::Hull;
use super::sweep::Solid;
use crate::scene::{GroundFaces, MIN_DRIVABLE_NORMAL_Z};
use crate::vehicle::Physics;
use crate::{Pose, StaticScene, Vehicle, VehicleSpec};

/// How far a vehicle with its reference point at `pose` can move along `travel_m` before it touches
/// one of `others` or a wall. The result is `None` if the whole way is free.
pub(crate) fn distance_to_obstacle_m(
    spec: &VehicleSpec,
    pose: Pose,
    travel_m: DVec3,
    others: &[&Vehicle],
    scene: &StaticScene,
) -> Option<f64> {
    // The kinematic hull passes over whatever is low enough to be driven onto.
    let hull = Hull::new(spec, Physics::Kinematic, spec.cog_pose(pose));
    let solid = hull.as_solid();
    let mut distances_m = Vec::new();
    for other in others {
        let other_hull = Hull::of(other);
        if !hull.stays_clear_of(&other_hull, travel_m, 0.0)
            && let Some(meeting) = solid.first_meeting(&other_hull.as_solid(), travel_m, 0.0)
        {
            distances_m.push(meeting.travel_m.length());
        }
    }
    let bounds = hull.swept_bounds(travel_m, 0.0);
    scene.for_each_collider(bounds, GroundFaces::Steep, |collider| {
        if let Some(meeting) = solid.first_meeting(&Solid::from(&collider), travel_m, 0.0) {
            let normal = collider.ground_normal.unwrap_or(meeting.normal);
            // A solid that reaches far into the hull is in the way, even if its top is level.
            if normal.z < MIN_DRIVABLE_NORMAL_Z || meeting.depth_m > spec.height_m / 2.0 {
                distances_m.push(meeting.travel_m.length());
            }
        }
    });
    distances_m.into_iter().reduce(f64::min)
}

/// Whether a vehicle with its reference point at `pose` would touch neither `others` nor a wall.
pub(crate) fn is_free(
    spec: &VehicleSpec,
    pose: Pose,
    others: &[&Vehicle],
    scene: &StaticScene,
) -> bool {
    distance_to_obstacle_m(spec, pose, DVec3::ZERO, others, scene).is_none()
}
