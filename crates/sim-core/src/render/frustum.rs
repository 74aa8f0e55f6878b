//! The part of the world that a sensor can see.

use glam::DVec3;
use parry3d_f64::bounding_volume::Aabb;

use super::{RayGrid, SensorPose};

/// The space within a sensor's range and between the planes that enclose its rays.
pub(super) struct Frustum {
    pub position: DVec3,
    pub range_m: f64,
    /// The inward normals of the enclosing planes, which pass through the sensor.
    normals: Vec<DVec3>,
}

impl Frustum {
    pub fn new(sensor_pose: &SensorPose, rays: &RayGrid, range_m: f64) -> Self {
        let normals = rays.enclosing_normals().into_iter();
        Self {
            position: sensor_pose.position,
            range_m,
            normals: normals.map(|normal| sensor_pose.axes * normal).collect(),
        }
    }

    /// Whether a ray may reach into `bounds`.
    pub fn may_see(&self, bounds: &Aabb) -> bool {
        let min = bounds.mins - self.position;
        let max = bounds.maxs - self.position;
        let reaches_inside =
            |normal: &DVec3| (*normal * min).max(*normal * max).element_sum() >= 0.0;
        self.normals.iter().all(reaches_inside) && self.distance_m(bounds) <= self.range_m
    }

    /// The distance from the sensor to the nearest point of `bounds`.
    pub fn distance_m(&self, bounds: &Aabb) -> f64 {
        let nearest = self.position.max(bounds.mins).min(bounds.maxs);
        nearest.distance(self.position)
    }
}
