//! Rays, and where they meet boxes and triangles.

use std::cell::Cell;

use glam::{DVec2, DVec3};
use parry3d_f64::bounding_volume::Aabb;

/// The place at which a ray meets a surface.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RayHit {
    /// The distance from the ray's origin.
    pub distance_m: f64,
    /// The surface's unit normal, which points against the ray.
    pub normal: DVec3,
}

/// A ray that remembers the nearest hit that it has been offered.
pub(super) struct RayCast {
    pub origin: DVec3,
    /// The unit direction.
    pub direction: DVec3,
    max_distance_m: f64,
    nearest: Cell<Option<RayHit>>,
}

impl RayCast {
    pub fn new(origin: DVec3, direction: DVec3, max_distance_m: f64) -> Self {
        Self {
            origin,
            direction,
            max_distance_m,
            nearest: Cell::new(None),
        }
    }

    pub fn nearest(&self) -> Option<RayHit> {
        self.nearest.get()
    }

    /// The distance beyond which a hit is of no more interest.
    fn reach_m(&self) -> f64 {
        self.nearest()
            .map_or(self.max_distance_m, |hit| hit.distance_m)
    }

    /// Keeps `hit` if it is the nearest so far.
    pub fn offer(&self, hit: Option<RayHit>) {
        if hit.is_some_and(|hit| hit.distance_m <= self.reach_m()) {
            self.nearest.set(hit);
        }
    }

    /// Whether the ray passes through `bounds` before its nearest hit so far.
    pub fn reaches(&self, bounds: &Aabb) -> bool {
        /// The margin that keeps rounding from hiding a box without thickness.
        const MARGIN_M: f64 = 1e-6;
        // Along an axis on which the ray does not move, these distances are infinite.
        let to_min_m = (bounds.mins - MARGIN_M - self.origin) / self.direction;
        let to_max_m = (bounds.maxs + MARGIN_M - self.origin) / self.direction;
        let entry_m = to_min_m.min(to_max_m).max_element().max(0.0);
        let exit_m = to_min_m.max(to_max_m).min_element().min(self.reach_m());
        entry_m <= exit_m
    }

    /// Offers the hit on a triangle that faces up. The ray passes through it from below.
    pub fn offer_triangle(&self, triangle: [DVec3; 3]) {
        let normal = triangle_normal(triangle);
        let approach = -normal.dot(self.direction);
        let distance_m = normal.dot(self.origin - triangle[0]) / approach;
        let point = self.origin + self.direction * distance_m;
        if approach > 0.0 && distance_m >= -1e-9 && covers(triangle, point.truncate()) {
            self.offer(Some(RayHit {
                distance_m: distance_m.max(0.0),
                normal,
            }));
        }
    }
}

/// The unit normal of a triangle, on the side from which its corners run anticlockwise.
pub(super) fn triangle_normal([a, b, c]: [DVec3; 3]) -> DVec3 {
    (b - a).cross(c - a).normalize_or(DVec3::Z)
}

/// Whether `point` lies straight above or below a triangle that faces up.
pub(super) fn covers(triangle: [DVec3; 3], point: DVec2) -> bool {
    /// The slack that keeps a point from slipping between two triangles that share an edge.
    const SLACK_M: f64 = 1e-8;
    let [a, b, c] = triangle.map(DVec3::truncate);
    [(a, b), (b, c), (c, a)].into_iter().all(|(from, to)| {
        let edge = to - from;
        edge.perp_dot(point - from) >= -SLACK_M * edge.abs().element_sum()
    })
}

/// The height at `point` of the plane through a triangle that faces up.
pub(super) fn plane_height_m(triangle: [DVec3; 3], point: DVec2) -> f64 {
    let [a, b, c] = triangle;
    let normal = (b - a).cross(c - a);
    a.z - normal.truncate().dot(point - a.truncate()) / normal.z
}
