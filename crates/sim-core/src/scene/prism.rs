//! The convex piece from which every solid is built, for collisions, rays and pictures alike.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use glam::{DQuat, DVec2, DVec3};
use parry3d_f64::bounding_volume::{Aabb, BoundingVolume};
use parry3d_f64::shape::{PackedFeatureId, PolygonalFeature, PolygonalFeatureMap, SupportMap};

use super::Shape;
use super::ray::RayHit;
use crate::Pose;
use crate::math::direction;

/// The number of sides that stand for a circle. With this many, the error is under 0.3 % of the
/// radius.
const CIRCLE_SIDES: u32 = 48;

// All prisms share these outlines, which run anticlockwise.
static TRIANGLE: [DVec2; 3] = [DVec2::ZERO, DVec2::X, DVec2::Y];
static SQUARE: [DVec2; 4] = [
    DVec2::new(-0.5, -0.5),
    DVec2::new(0.5, -0.5),
    DVec2::new(0.5, 0.5),
    DVec2::new(-0.5, 0.5),
];
static OCTAGON: LazyLock<Vec<DVec2>> = LazyLock::new(|| regular_polygon(8));
static CIRCLE: LazyLock<Vec<DVec2>> = LazyLock::new(|| regular_polygon(CIRCLE_SIDES));

fn regular_polygon(side_count: u32) -> Vec<DVec2> {
    (0..side_count)
        .map(|side| direction(TAU * f64::from(side) / f64::from(side_count)))
        .collect()
}

/// Places an outline in space, as one end of a prism.
#[derive(Debug, Clone, Copy)]
struct End {
    origin: DVec3,
    x_axis: DVec3,
    y_axis: DVec3,
}

impl End {
    /// A level end at the height `z`, which stretches the outline by `scale`.
    fn level(z: f64, scale: DVec2) -> Self {
        Self {
            origin: DVec3::Z * z,
            x_axis: DVec3::X * scale.x,
            y_axis: DVec3::Y * scale.y,
        }
    }

    fn rotated(self, rotation: DQuat) -> Self {
        Self {
            origin: rotation * self.origin,
            x_axis: rotation * self.x_axis,
            y_axis: rotation * self.y_axis,
        }
    }

    fn place(&self, point: DVec2) -> DVec3 {
        self.origin + self.x_axis * point.x + self.y_axis * point.y
    }
}

/// The convex body between two copies of an outline. The copies may differ in size and in tilt, as
/// long as the sides between them are flat.
///
/// The faces are numbered: first the sides, then the bottom, and then the top.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Prism {
    /// The point in the world from which the corners are measured, along the world's axes.
    pub position: DVec3,
    outline: &'static [DVec2],
    bottom: End,
    top: End,
}

impl Shape {
    /// The smallest axis-aligned box around the shape when it stands at `pose`.
    pub(super) fn bounds(self, pose: Pose) -> Aabb {
        let mut bounds = Aabb::new_invalid();
        self.for_each_prism(pose, |prism| bounds.merge(&prism.bounds()));
        bounds
    }

    /// Visits the convex pieces of the shape when it stands at `pose`.
    pub(crate) fn for_each_prism(self, pose: Pose, mut visit: impl FnMut(Prism)) {
        let mut add = |outline: &'static [DVec2], bottom: End, top: End| {
            visit(Prism {
                position: pose.position,
                outline,
                bottom: bottom.rotated(pose.rotation),
                top: top.rotated(pose.rotation),
            });
        };
        match self {
            Self::Block {
                bottom_size_m,
                top_size_m,
                height_m,
            } => add(
                &SQUARE,
                End::level(-height_m / 2.0, bottom_size_m),
                End::level(height_m / 2.0, top_size_m),
            ),
            Self::StandingBox(size_m) => add(
                &SQUARE,
                End::level(0.0, size_m.truncate()),
                End::level(size_m.z, size_m.truncate()),
            ),
            Self::Cylinder {
                bottom_radius_m,
                top_radius_m,
                height_m,
            } => add(
                &CIRCLE,
                End::level(-height_m / 2.0, DVec2::splat(bottom_radius_m)),
                End::level(height_m / 2.0, DVec2::splat(top_radius_m)),
            ),
            Self::Ring {
                radius_m,
                thickness_m,
            } => {
                // A ring is not convex, so each stretch of its tube is a piece. A tube that is
                // thicker than the ring ends at the axis, where the pieces would turn inside out.
                let outer_m = radius_m + thickness_m / 2.0;
                let inner_m = (radius_m - thickness_m / 2.0).max(0.0);
                let cross_section = |index: usize| {
                    let spoke = CIRCLE[index % CIRCLE.len()];
                    let outwards = DVec3::new(0.0, spoke.y, spoke.x);
                    End {
                        origin: outwards * outer_m.midpoint(inner_m),
                        x_axis: outwards * (outer_m - inner_m) / 2.0,
                        y_axis: DVec3::X * thickness_m / 2.0,
                    }
                };
                for index in 0..CIRCLE.len() {
                    add(&OCTAGON, cross_section(index), cross_section(index + 1));
                }
            }
        }
    }
}

impl Prism {
    /// The slab that reaches `depth_m` down from a triangle that faces up.
    pub fn under_triangle([a, b, c]: [DVec3; 3], depth_m: f64) -> Self {
        let end = |z: f64| End {
            origin: DVec3::Z * z,
            x_axis: b - a,
            y_axis: c - a,
        };
        Self {
            position: a,
            outline: &TRIANGLE,
            bottom: end(-depth_m),
            top: end(0.0),
        }
    }

    /// The smallest axis-aligned box around the prism.
    pub fn bounds(&self) -> Aabb {
        Aabb::from_points(self.corners()).translated(self.position)
    }

    /// The corner with this number. The bottom's corners come first, and then the top's.
    fn corner(&self, number: usize) -> DVec3 {
        match number.checked_sub(self.outline.len()) {
            None => self.bottom.place(self.outline[number]),
            Some(index) => self.top.place(self.outline[index]),
        }
    }

    fn corners(&self) -> impl Iterator<Item = DVec3> {
        (0..2 * self.outline.len()).map(|number| self.corner(number))
    }

    fn face_count(&self) -> usize {
        self.outline.len() + 2
    }

    /// The numbers of four corners of a face, anticlockwise from outside. They are spread evenly
    /// around an end that has more, and one is repeated on an end that has three.
    fn face_corners(&self, face: usize) -> [usize; 4] {
        let sides = self.outline.len();
        if face < sides {
            let next = if face + 1 == sides { 0 } else { face + 1 };
            [face, next, sides + next, sides + face]
        } else if face == sides {
            [3, 2, 1, 0].map(|quarter| quarter * sides / 4)
        } else {
            [0, 1, 2, 3].map(|quarter| sides + quarter * sides / 4)
        }
    }

    /// The outward normal of a face, of any length, and one of its corners. The normal is zero if
    /// the face has no area, like the tip of a cone.
    fn face_plane(&self, face: usize) -> (DVec3, DVec3) {
        let [a, b, c, d] = self.face_corners(face).map(|number| self.corner(number));
        ((c - a).cross(d - b), a)
    }

    /// Visits the triangles of the surface, in world coordinates and anticlockwise from outside.
    pub fn for_each_triangle(&self, mut visit: impl FnMut([DVec3; 3])) {
        let mut add = |numbers: [usize; 3]| {
            let corners @ [a, b, c] = numbers.map(|number| self.position + self.corner(number));
            if a != b && b != c && c != a {
                visit(corners);
            }
        };
        let sides = self.outline.len();
        for index in 1..sides - 1 {
            add([sides, sides + index, sides + index + 1]);
            add([0, index + 1, index]);
        }
        for side in 0..sides {
            let [a, b, c, d] = self.face_corners(side);
            add([a, b, c]);
            add([a, c, d]);
        }
    }

    /// Where a ray enters the prism. A ray that starts inside meets nothing.
    ///
    /// Clipping the ray to each face is exact, where parry's cast for a convex shape iterates.
    pub fn cast_ray(&self, origin: DVec3, direction: DVec3) -> Option<RayHit> {
        /// The slack that keeps a ray from slipping between two prisms that touch.
        const SLACK_M: f64 = 1e-9;
        let origin = origin - self.position;
        let mut entry_m = f64::NEG_INFINITY;
        let mut entry_normal = DVec3::ZERO;
        let mut exit_m = f64::INFINITY;
        for face in 0..self.face_count() {
            let (normal, corner) = self.face_plane(face);
            let outside = normal.dot(origin - corner);
            let approach = -normal.dot(direction);
            if approach.abs() <= 1e-12 * normal.abs().element_sum() {
                // The ray runs along the face.
                if outside > SLACK_M * normal.abs().element_sum() {
                    return None;
                }
            } else if approach < 0.0 {
                exit_m = exit_m.min(outside / approach);
            } else if outside / approach > entry_m {
                entry_m = outside / approach;
                entry_normal = normal;
            }
        }
        (entry_m >= -SLACK_M && entry_m <= exit_m + SLACK_M).then(|| RayHit {
            distance_m: entry_m.max(0.0),
            normal: entry_normal.normalize(),
        })
    }
}

impl SupportMap for Prism {
    fn local_support_point(&self, direction: DVec3) -> DVec3 {
        let mut farthest = self.corner(0);
        for corner in self.corners() {
            if corner.dot(direction) > farthest.dot(direction) {
                farthest = corner;
            }
        }
        farthest
    }
}

impl PolygonalFeatureMap for Prism {
    fn local_support_feature(&self, direction: DVec3, feature: &mut PolygonalFeature) {
        // Only a face at the farthest corner can touch. At the tip of a bump or the rim of a cone,
        // another face may point more nearly along the direction.
        const TOUCHING_M: f64 = 1e-6;
        let farthest = self.local_support_point(direction);
        let mut best_face = 0;
        let mut best_alignment = f64::NEG_INFINITY;
        for face in 0..self.face_count() {
            let (normal, corner) = self.face_plane(face);
            if let Some(normal) = normal.try_normalize()
                && normal.dot(corner - farthest) < TOUCHING_M
                && normal.dot(direction) > best_alignment
            {
                best_face = face;
                best_alignment = normal.dot(direction);
            }
        }

        feature.fid = PackedFeatureId::face(best_face as u32);
        feature.num_vertices = 0;
        let numbers = self.face_corners(best_face);
        for (index, number) in numbers.into_iter().enumerate() {
            let corner = self.corner(number);
            if corner == self.corner(numbers[(index + 1) % 4]) {
                continue;
            }
            // Parry expects the unused places to repeat the last corner.
            let free = feature.num_vertices..;
            feature.vertices[free.clone()].fill(corner);
            feature.vids[free.clone()].fill(PackedFeatureId::vertex(number as u32));
            feature.eids[free].fill(PackedFeatureId::edge((4 * best_face + index) as u32));
            feature.num_vertices += 1;
        }
    }

    fn is_convex_polyhedron(&self) -> bool {
        true
    }
}
