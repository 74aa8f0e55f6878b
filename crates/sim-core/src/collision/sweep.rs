//! The place at which a moving convex shape meets another, found with parry's queries.

use glam::DVec3;
use parry3d_f64::math::Pose;
use parry3d_f64::query::details::{
    cast_shapes_support_map_support_map, contact_support_map_support_map,
};
use parry3d_f64::query::{ContactManifold, ShapeCastOptions};
use parry3d_f64::shape::{PolygonalFeature, PolygonalFeatureMap};

use crate::scene::Collider;

/// A shape that would clip an edge by less than this slides past it. Without this rule, a car that
/// scrapes along a wall would crash into the joint between two of its blocks.
pub(super) const GRAZE_M: f64 = 0.02;

/// A convex shape at a pose.
#[derive(Clone, Copy)]
pub(super) struct Solid<'a> {
    pub shape: &'a dyn PolygonalFeatureMap,
    pub pose: Pose,
}

/// The way in which a moving solid meets an obstacle.
#[derive(Debug, Clone, Copy)]
pub(super) struct Meeting {
    /// The direction in which the obstacle pushes the moving solid.
    pub normal: DVec3,
    /// How far the moving solid has gone when the two meet.
    pub travel_m: DVec3,
    /// How deep the two are in each other before any motion.
    pub depth_m: f64,
}

impl<'a> From<&Collider<'a>> for Solid<'a> {
    fn from(collider: &Collider<'a>) -> Self {
        Self {
            shape: collider.shape,
            pose: collider.pose,
        }
    }
}

impl Solid<'_> {
    pub fn moved_by(mut self, travel_m: DVec3) -> Self {
        self.pose.translation += travel_m;
        self
    }

    /// The solid's farthest point in `direction`.
    pub fn farthest_point(&self, direction: DVec3) -> DVec3 {
        self.shape.support_point(&self.pose, direction)
    }

    /// The gap to `obstacle` along `normal`, which points from the obstacle to this solid.
    pub fn gap_along_m(&self, obstacle: &Solid, normal: DVec3) -> f64 {
        (self.farthest_point(-normal) - obstacle.farthest_point(normal)).dot(normal)
    }

    /// The gap to `obstacle` and the direction away from it, unless the gap exceeds `max_gap_m`.
    /// Solids that overlap have a negative gap.
    pub fn gap_to(&self, obstacle: &Solid, max_gap_m: f64) -> Option<(f64, DVec3)> {
        let relative_pose = self.pose.inv_mul(&obstacle.pose);
        let contact =
            contact_support_map_support_map(&relative_pose, self.shape, obstacle.shape, max_gap_m)?;
        let normal = (self.pose.rotation * -contact.normal1).try_normalize()?;
        Some((contact.dist, normal))
    }

    /// Finds where this solid first comes within `margin_m` of `obstacle`, on its way of `travel_m`.
    pub fn first_meeting(
        &self,
        obstacle: &Solid,
        travel_m: DVec3,
        margin_m: f64,
    ) -> Option<Meeting> {
        let (gap_m, normal) = self.gap_to(obstacle, margin_m + travel_m.length())?;
        if gap_m <= margin_m {
            return Some(Meeting {
                normal,
                travel_m: DVec3::ZERO,
                depth_m: (-gap_m).max(0.0),
            });
        }
        if gap_m + travel_m.dot(normal) > margin_m {
            return None;
        }

        let options = ShapeCastOptions {
            max_time_of_impact: 1.0,
            target_distance: margin_m,
            ..ShapeCastOptions::default()
        };
        let hit = cast_shapes_support_map_support_map(
            &self.pose.inv_mul(&obstacle.pose),
            self.pose.rotation.inverse() * -travel_m,
            self.shape,
            obstacle.shape,
            options,
        )?;
        Some(Meeting {
            normal: (self.pose.rotation * -hit.normal1).normalize_or(normal),
            travel_m: travel_m * hit.time_of_impact,
            depth_m: 0.0,
        })
    }

    /// Like [`Self::first_meeting`], except that a solid which only grazes an edge meets the side
    /// that it slides along.
    pub fn sweep(&self, obstacle: &Solid, travel_m: DVec3, margin_m: f64) -> Option<Meeting> {
        let meeting = self.first_meeting(obstacle, travel_m, margin_m)?;
        // At the end of its way, a solid that has passed right through a thin wall is near it too,
        // but is pushed the opposite way.
        if travel_m.dot(meeting.normal) < -margin_m
            && let Some((gap_m, normal)) = self.moved_by(travel_m).gap_to(obstacle, margin_m)
            && gap_m > -GRAZE_M
            && normal.dot(meeting.normal) > -0.1
        {
            return Some(Meeting {
                normal,
                travel_m,
                ..meeting
            });
        }
        Some(meeting)
    }

    /// The corners of the patch over which this solid faces `obstacle` along `normal`. Each is a
    /// point of this solid and the point of the obstacle opposite it.
    pub fn patch_corners(&self, obstacle: &Solid, normal: DVec3) -> Vec<[DVec3; 2]> {
        let own_direction = self.pose.rotation.inverse() * -normal;
        let other_direction = obstacle.pose.rotation.inverse() * normal;
        let mut own_face = PolygonalFeature::default();
        let mut other_face = PolygonalFeature::default();
        self.shape
            .local_support_feature(own_direction, &mut own_face);
        obstacle
            .shape
            .local_support_feature(other_direction, &mut other_face);

        let relative_pose = self.pose.inv_mul(&obstacle.pose);
        let mut manifold = ContactManifold::<(), ()>::new();
        PolygonalFeature::contacts(
            &relative_pose,
            &relative_pose.inverse(),
            own_direction,
            other_direction,
            &own_face,
            &other_face,
            &mut manifold,
            false,
        );
        let points = manifold.points.iter();
        points
            .map(|point| [self.pose * point.local_p1, obstacle.pose * point.local_p2])
            .collect()
    }

    /// The point of this solid that is nearest to `obstacle`, and the point opposite it along
    /// `normal`. This serves where two edges or corners meet, and form no patch.
    pub fn nearest_points(&self, obstacle: &Solid, normal: DVec3) -> [DVec3; 2] {
        let relative_pose = self.pose.inv_mul(&obstacle.pose);
        let point =
            contact_support_map_support_map(&relative_pose, self.shape, obstacle.shape, f64::MAX)
                .map_or_else(
                    || self.farthest_point(-normal),
                    |contact| self.pose * contact.point1,
                );
        [point, point - normal * self.gap_along_m(obstacle, normal)]
    }
}
