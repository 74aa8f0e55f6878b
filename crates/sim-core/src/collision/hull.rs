//! The box that stands for a vehicle's body in a collision.

use glam::DVec3;
use parry3d_f64::bounding_volume::Aabb;
use parry3d_f64::math::Pose as ParryPose;
use parry3d_f64::query::sat::cuboid_cuboid_find_local_separating_normal_oneway;
use parry3d_f64::shape::Cuboid;

use super::sweep::{GRAZE_M, Solid};
use crate::scene::MAX_STEP_HEIGHT_M;
use crate::vehicle::Physics;
use crate::{Pose, Vehicle, VehicleSpec};

/// The height of a dynamic vehicle's floor and bumpers above the ground, in tyre radii.
const GROUND_CLEARANCE: f64 = 0.8;

/// A vehicle's bounding box, without the space under its floor.
#[derive(Debug, Clone, Copy)]
pub(super) struct Hull {
    pub shape: Cuboid,
    pub pose: ParryPose,
}

impl Hull {
    /// The hull of a vehicle whose centre of gravity is at `pose`.
    pub fn new(spec: &VehicleSpec, physics: Physics, pose: Pose) -> Self {
        let clearance_m = match physics {
            Physics::Dynamic if spec.has_wheels() => GROUND_CLEARANCE * spec.tyre_radius_m,
            Physics::Dynamic => 0.0,
            Physics::Kinematic => MAX_STEP_HEIGHT_M - GRAZE_M,
        };
        let (mut min, max) = spec.bounding_box_m();
        min.z += clearance_m.min(spec.height_m / 2.0);
        Self {
            shape: Cuboid::new((max - min) / 2.0),
            pose: ParryPose::from_parts(pose.to_world(min.midpoint(max)), pose.rotation),
        }
    }

    pub fn of(vehicle: &Vehicle) -> Self {
        Self::new(&vehicle.spec, vehicle.physics(), vehicle.body.pose)
    }

    pub fn as_solid(&self) -> Solid<'_> {
        Solid {
            shape: &self.shape,
            pose: self.pose,
        }
    }

    /// The distance from the centre to a corner.
    pub fn radius_m(&self) -> f64 {
        self.shape.half_extents.length()
    }

    /// The box along the world's axes that holds the hull while it moves by `travel_m`, with
    /// `margin_m` to spare.
    pub fn swept_bounds(&self, travel_m: DVec3, margin_m: f64) -> Aabb {
        let Aabb { mins, maxs } = self.shape.aabb(&self.pose);
        Aabb::new(
            mins + travel_m.min(DVec3::ZERO) - margin_m,
            maxs + travel_m.max(DVec3::ZERO) + margin_m,
        )
    }

    /// Whether `other` holds a point that is a quarter of the way from this hull's centre to one of
    /// its corners, which only a deep overlap does.
    pub fn is_deep_inside(&self, other: &Self) -> bool {
        let relative_pose = other.pose.inv_mul(&self.pose);
        let inner = Aabb::from_half_extents(DVec3::ZERO, self.shape.half_extents / 4.0);
        let mut points = inner.vertices().into_iter();
        points.any(|point| {
            other
                .shape
                .local_aabb()
                .contains_local_point(relative_pose * point)
        })
    }

    /// Whether one of this hull's faces keeps `other` further than `margin_m` away, while this hull
    /// moves by `travel_m`. This quick test settles most pairs of vehicles.
    pub fn stays_clear_of(&self, other: &Self, travel_m: DVec3, margin_m: f64) -> bool {
        let relative_pose = self.pose.inv_mul(&other.pose);
        let (gap_m, axis) = cuboid_cuboid_find_local_separating_normal_oneway(
            &self.shape,
            &other.shape,
            &relative_pose,
        );
        let closing_m = travel_m.dot(self.pose.rotation * axis).max(0.0);
        gap_m - closing_m > margin_m
    }
}
