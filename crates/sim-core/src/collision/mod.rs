//! Collisions of vehicles with each other and with walls.
//!
//! [`resolve_collisions`] runs once a step, after the vehicles have moved. It models each vehicle,
//! and each collider that is too high to drive onto, as an upright box: a [`CollisionBody`]. For
//! every nearby pair, [`sweep`] tests the separating axes over the whole motion of the step, so
//! that nothing passes through a thin wall. Where the boxes met, a [`Contact`] holds the impulse
//! that they exchange, the distance by which they part, and the damage that they take.
//!
//! [`is_free`] uses the same boxes to tell whether a vehicle would fit at a pose.

mod body;
mod contact;
mod sweep;

use body::CollisionBody;
use contact::Contact;
use sweep::sweep;

use crate::grid::SpatialGrid;
use crate::{Pose, StaticScene, Vehicle, VehicleId, VehicleSpec};

/// Whether a vehicle with its reference point at `pose` would touch neither `others` nor a wall.
pub(crate) fn is_free(
    spec: &VehicleSpec,
    pose: Pose,
    others: &[&Vehicle],
    scene: &StaticScene,
) -> bool {
    let cog_pose = Pose {
        position: pose.to_world(-spec.reference_offset_m()),
        ..pose
    };
    let body = CollisionBody::fixed(spec, cog_pose);
    let walls = scene
        .colliders_near(body.centre.truncate(), body.swept_radius_m(0.0))
        .filter_map(|collider| CollisionBody::from_wall(collider, spec, cog_pose, &body, 0.0));
    others
        .iter()
        .map(|other| CollisionBody::fixed(&other.spec, other.body.pose))
        .chain(walls)
        .all(|obstacle| {
            body.vertical_gap_m(&obstacle) >= 0.0 || sweep(&body, &obstacle, 0.0).is_none()
        })
}

/// Resolves the collisions that happened during a step of `dt_s`, which has just moved `vehicles`.
pub(crate) fn resolve_collisions(
    vehicles: &mut [(&VehicleId, &mut Vehicle)],
    scene: &StaticScene,
    dt_s: f64,
) {
    let mut bodies: Vec<_> = vehicles
        .iter()
        .map(|(_, vehicle)| CollisionBody::from_vehicle(vehicle))
        .collect();
    let radii_m: Vec<_> = bodies
        .iter()
        .map(|body| body.swept_radius_m(dt_s))
        .collect();
    let max_radius_m = radii_m.iter().copied().fold(1.0, f64::max);
    let centres = bodies.iter().map(|body| body.centre.truncate());
    let grid = SpatialGrid::new(centres, 8.0 * max_radius_m);

    let mut nearby = Vec::new();
    for first in 0..bodies.len().saturating_sub(1) {
        let search_radius_m = radii_m[first] + max_radius_m;
        grid.find_candidates(
            bodies[first].centre.truncate(),
            search_radius_m,
            &mut nearby,
        );
        // Each pair is handled once, from its lower index.
        for &second in nearby.iter().filter(|second| **second > first) {
            let offset_m = (bodies[first].centre - bodies[second].centre).truncate();
            let may_touch = offset_m.abs().max_element() < radii_m[first] + radii_m[second];
            // A trailer does not collide with the vehicle that tows it.
            if may_touch
                && vehicles[first].1.coupler.partner() != Some(*vehicles[second].0)
                && let Some(contact) = Contact::between(&bodies[first], &bodies[second], dt_s)
            {
                contact.apply(vehicles[first].1, &mut bodies[first], -1.0);
                contact.apply(vehicles[second].1, &mut bodies[second], 1.0);
            }
        }
    }

    // Walls come last, so that no vehicle ends the step pushed into a wall by another.
    for ((_, vehicle), body) in vehicles.iter_mut().zip(&mut bodies) {
        for collider in scene.colliders_near(body.centre.truncate(), body.swept_radius_m(dt_s)) {
            let pose = vehicle.body.pose;
            if let Some(wall) = CollisionBody::from_wall(collider, &vehicle.spec, pose, body, dt_s)
                && let Some(contact) = Contact::between(body, &wall, dt_s)
            {
                contact.apply(vehicle, body, -1.0);
            }
        }
    }
}
