//! The questions that wheels, bodies, rays and sensors ask of the scene.

use glam::{DVec2, DVec3};
use parry3d_f64::bounding_volume::{Aabb, BoundingVolume};
use parry3d_f64::math::Pose;
use parry3d_f64::shape::{PolygonalFeatureMap, Triangle};

use super::parts::{RoadSpan, Solid};
use super::ray::{RayCast, RayHit, covers, plane_height_m, triangle_normal};
use super::{GroundModel, MAX_STEP_HEIGHT_M, SURVEYED_TOLERANCE_M, SceneObject, StaticScene};
use crate::WORLD_EXTENT_M;

/// A face can be driven on if the Z of its unit normal is at least this, which is a slope of 41°.
pub(crate) const MIN_DRIVABLE_NORMAL_Z: f64 = 0.75;

/// The surface under a wheel.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Support {
    pub height_m: f64,
    /// The upward unit normal.
    pub normal: DVec3,
    pub ground_model: GroundModel,
}

/// One convex piece of the scene.
pub(crate) struct Collider<'a> {
    pub shape: &'a dyn PolygonalFeatureMap,
    pub pose: Pose,
    pub ground_model: GroundModel,
    /// The upward normal of a triangle of the ground or of a surveyed road, which is one-sided.
    pub ground_normal: Option<DVec3>,
}

/// Selects the triangles of the ground that a body collides with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum GroundFaces {
    None,
    /// The triangles that are too steep to drive on.
    Steep,
    All,
}

impl StaticScene {
    /// The highest upward-facing surface at `point` that is at most `max_height_m` high.
    ///
    /// The ground always counts, however high, except where a surveyed road carries the wheel under
    /// it. Surveyed roads meet with small steps, so they count a little above the limit too.
    pub(crate) fn support(&self, point: DVec2, max_height_m: f64) -> Support {
        self.support_among(point, max_height_m, |_| true)
    }

    /// Like [`Self::support`], but ignores the solids for which `counts` is false.
    pub(super) fn support_among(
        &self,
        point: DVec2,
        max_height_m: f64,
        counts: impl Fn(&Solid) -> bool,
    ) -> Support {
        let wheel_height_m = max_height_m - MAX_STEP_HEIGHT_M;
        let max_surveyed_m = wheel_height_m + SURVEYED_TOLERANCE_M;
        let min_carrying_m = wheel_height_m - 2.0 * SURVEYED_TOLERANCE_M;

        let mut highest = Support {
            height_m: f64::NEG_INFINITY,
            normal: DVec3::Z,
            ground_model: GroundModel::ASPHALT,
        };
        let mut is_on_surveyed_road = false;
        let column = Aabb::new(point.extend(f64::MIN), point.extend(max_surveyed_m));
        self.solids.search_box(&column, |entry| {
            if !counts(&entry.item) {
                return;
            }
            for triangle in entry.item.surveyed_triangles() {
                let height_m = plane_height_m(triangle, point);
                if height_m > max_surveyed_m || !covers(triangle, point) {
                    continue;
                }
                is_on_surveyed_road |= height_m >= min_carrying_m;
                if height_m > highest.height_m {
                    highest = Support {
                        height_m,
                        normal: triangle_normal(triangle),
                        ground_model: self.ground_model_at(point),
                    };
                }
            }
            let above = point.extend(entry.bounds.maxs.z);
            entry.item.for_each_prism(|prism, ground_model| {
                if let Some(hit) = prism.cast_ray(above, DVec3::NEG_Z)
                    && let height_m = above.z - hit.distance_m
                    && height_m <= max_height_m
                    && height_m > highest.height_m
                {
                    highest = Support {
                        height_m,
                        normal: hit.normal,
                        ground_model,
                    };
                }
            });
        });
        if is_on_surveyed_road {
            return highest;
        }

        // A slab whose top is flush with the ground is what the wheel rolls on.
        const FLUSH_M: f64 = 1e-9;
        let (height_m, normal) = self.ground.height_and_normal(point);
        if highest.height_m >= height_m - FLUSH_M {
            return highest;
        }
        Support {
            height_m,
            normal,
            ground_model: self.ground_model_at(point),
        }
    }

    /// The ground model of the newest road that covers `point` and has one, or else the ground's.
    fn ground_model_at(&self, point: DVec2) -> GroundModel {
        let mut newest = (0, self.ground_model);
        let spot = Aabb::new(point.extend(0.0), point.extend(0.0));
        self.paving.search_box(&spot, |entry| {
            let mut triangles = entry.item.stretch.triangles();
            if entry.owner_id > newest.0 && triangles.any(|triangle| covers(triangle, point)) {
                newest = (entry.owner_id, entry.item.ground_model);
            }
        });
        newest.1
    }

    /// Visits, in a repeatable order, every piece of a solid whose bounds meet `bounds`, and the
    /// chosen triangles of the ground that reach into `bounds`.
    ///
    /// A surveyed road counts as ground. Such a road is never a wall or a ceiling, and where it
    /// runs under the terrain, a body on it passes through the terrain.
    pub(crate) fn for_each_collider(
        &self,
        bounds: Aabb,
        ground: GroundFaces,
        mut visit: impl FnMut(Collider<'_>),
    ) {
        let centre = bounds.center();
        let mut is_on_surveyed_road = false;
        let mut with_road_below = bounds;
        with_road_below.mins.z -= 2.0 * SURVEYED_TOLERANCE_M;
        self.solids.search_box(&with_road_below, |entry| {
            let is_in_bounds = entry.bounds.intersects(&bounds);
            for triangle in entry.item.surveyed_triangles() {
                let height_m = plane_height_m(triangle, centre.truncate());
                let max_height_m = centre.z.max(bounds.mins.z + SURVEYED_TOLERANCE_M);
                if height_m > max_height_m {
                    continue;
                }
                is_on_surveyed_road |= covers(triangle, centre.truncate());
                if ground == GroundFaces::All
                    && is_in_bounds
                    && triangle_normal(triangle).z >= MIN_DRIVABLE_NORMAL_Z
                {
                    self.visit_ground_triangle(triangle, centre, &mut visit);
                }
            }
            if is_in_bounds {
                entry.item.for_each_prism(|prism, ground_model| {
                    if prism.bounds().intersects(&bounds) {
                        visit(Collider {
                            shape: &prism,
                            pose: Pose::from_translation(prism.position),
                            ground_model,
                            ground_normal: None,
                        });
                    }
                });
            }
        });

        if ground == GroundFaces::None || is_on_surveyed_road {
            return;
        }
        let is_steep_only = ground == GroundFaces::Steep;
        self.ground
            .for_each_triangle_in(&bounds, is_steep_only, |triangle| {
                self.visit_ground_triangle(triangle, centre, &mut visit);
            });
    }

    /// Visits a triangle as a collider of a body at `body_centre`.
    fn visit_ground_triangle(
        &self,
        triangle: [DVec3; 3],
        body_centre: DVec3,
        visit: &mut impl FnMut(Collider<'_>),
    ) {
        let [a, b, c] = triangle.map(|corner| corner - body_centre);
        visit(Collider {
            shape: &Triangle::new(a, b, c),
            pose: Pose::from_translation(body_centre),
            ground_model: self.ground_model_at(body_centre.truncate()),
            ground_normal: Some(triangle_normal(triangle)),
        });
    }

    /// The first collider or piece of ground that a ray meets within `max_distance_m`.
    ///
    /// Surfaces are one-sided, so a ray leaves a solid or the ground unhindered. `direction` may
    /// have any length but zero.
    pub fn cast_ray(&self, origin: DVec3, direction: DVec3, max_distance_m: f64) -> Option<RayHit> {
        let max_distance_m = max_distance_m.min(4.0 * WORLD_EXTENT_M);
        let ray = RayCast::new(origin, direction.try_normalize()?, max_distance_m);
        self.solids.search(
            |bounds| ray.reaches(bounds),
            |entry| {
                for triangle in entry.item.surveyed_triangles() {
                    ray.offer_triangle(triangle);
                }
                entry
                    .item
                    .for_each_prism(|prism, _| ray.offer(prism.cast_ray(origin, ray.direction)));
            },
        );

        /// The greatest distance between a ray's hit and the ground that the wheels find.
        const TOLERANCE_M: f64 = 1e-5;
        self.ground.triangulate(
            origin.truncate(),
            max_distance_m,
            &|bounds| ray.reaches(bounds),
            &|_| TOLERANCE_M,
            &mut |triangle| ray.offer_triangle(triangle),
        );
        ray.nearest()
    }

    /// Visits each visible object whose bounds pass `is_wanted`, with its id and those bounds.
    pub(crate) fn for_each_look<'a>(
        &'a self,
        is_wanted: impl Fn(&Aabb) -> bool,
        mut visit: impl FnMut(u32, &'a SceneObject, &Aabb),
    ) {
        self.looks.search(is_wanted, |entry| {
            visit(
                entry.owner_id,
                &self.objects[&entry.owner_id],
                &entry.bounds,
            );
        });
    }

    /// The spans of road whose bounds pass `is_wanted`, in the order of the roads and their sections.
    pub(crate) fn road_spans(&self, is_wanted: impl Fn(&Aabb) -> bool) -> Vec<&RoadSpan> {
        let mut spans = Vec::new();
        self.road_spans
            .search(is_wanted, |entry| spans.push(&entry.item));
        spans.sort_by_key(|span| (span.road, span.sections.start));
        spans
    }
}
