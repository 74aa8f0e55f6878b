//! The shapes that wheels and bumpers meet.
//!
//! Objects and raised roads are cut into convex pieces, each an upright box with a shaped top.

use std::f64::consts::TAU;

use glam::{DQuat, DVec2, DVec3};
use rstar::{AABB, RTree, RTreeObject};

use super::{
    MAX_STEP_HEIGHT_M, MIN_DRIVABLE_NORMAL_Z, SURVEYED_TOLERANCE_M, SceneObject, Shape, StaticScene,
};
use crate::Pose;
use crate::math::direction;
use crate::roads::{Road, RoadSurface};

/// The number of straight segments that stand for a circle.
const CIRCLE_SEGMENTS: u32 = 24;

/// One convex piece of an object or a road: an upright box or cylinder, cut off by its top faces.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct UprightBox {
    /// The id of the object or road that the collider belongs to.
    pub owner_id: u32,
    pub centre: DVec3,
    /// The direction of the first extent, seen from above, or `None` for an upright cylinder.
    pub axis: Option<DVec2>,
    /// Half the size of the collider: along `axis`, across it, and up.
    pub half_extents_m: DVec3,
    /// Whether this is a piece of a surveyed road, which carries vehicles even under the ground,
    /// and is never a wall.
    pub is_surveyed: bool,
    /// The faces that are level enough to be driven on.
    top_faces: Vec<TopFace>,
}

/// A plane that bounds a collider from above.
#[derive(Debug, Clone, Copy, PartialEq)]
struct TopFace {
    /// The rise for each metre along X and along Y.
    gradient: DVec2,
    /// The height of the plane above the collider's centre.
    above_centre_m: f64,
}

/// The top of a collider over one point.
pub(crate) struct TopSample {
    pub height_m: f64,
    /// The rise for each metre in the steepest direction.
    pub slope: f64,
}

impl RTreeObject for UprightBox {
    type Envelope = AABB<[f64; 2]>;

    fn envelope(&self) -> Self::Envelope {
        let axis = self.axis.unwrap_or(DVec2::X);
        let half_size_m =
            axis.abs() * self.half_extents_m.x + axis.perp().abs() * self.half_extents_m.y;
        let centre = self.centre.truncate();
        AABB::from_corners((centre - half_size_m).into(), (centre + half_size_m).into())
    }
}

impl UprightBox {
    /// The colliders of an object that has `shape` and stands at `pose`.
    pub fn from_shape(owner_id: u32, shape: Shape, pose: Pose) -> Vec<Self> {
        match shape {
            Shape::Block {
                bottom_size_m,
                top_size_m,
                height_m,
            } => {
                let rectangle = |size_m: DVec2| {
                    [(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)]
                        .map(|signs| size_m * DVec2::from(signs) / 2.0)
                };
                let bottom = rectangle(bottom_size_m);
                let top = rectangle(top_size_m);
                vec![Self::prism(owner_id, pose, &bottom, &top, height_m)]
            }
            Shape::StandingBox(size_m) => {
                let position = pose.to_world(DVec3::Z * size_m.z / 2.0);
                Self::from_shape(owner_id, Shape::cuboid(size_m), Pose { position, ..pose })
            }
            Shape::Cylinder {
                bottom_radius_m,
                top_radius_m,
                height_m,
            } => {
                let circle = |radius_m: f64| {
                    (0..CIRCLE_SEGMENTS)
                        .map(|segment| direction(segment_angle_rad(segment)) * radius_m)
                        .collect::<Vec<_>>()
                };
                let bottom = circle(bottom_radius_m);
                let top = circle(top_radius_m);
                let mut collider = Self::prism(owner_id, pose, &bottom, &top, height_m);
                let is_upright = pose.up().z.abs() > 0.99;
                if is_upright {
                    collider.axis = None;
                }
                vec![collider]
            }
            Shape::Ring {
                radius_m,
                thickness_m,
            } => {
                // A ring is not convex, so each of its segments becomes a box.
                let size_m = DVec3::new(thickness_m, radius_m * segment_angle_rad(1), thickness_m);
                let segment_colliders = |segment| {
                    let rotation =
                        pose.rotation * DQuat::from_rotation_x(segment_angle_rad(segment));
                    let position = pose.position + rotation * DVec3::Z * radius_m;
                    Self::from_shape(owner_id, Shape::cuboid(size_m), Pose { position, rotation })
                };
                (0..CIRCLE_SEGMENTS).flat_map(segment_colliders).collect()
            }
        }
    }

    /// The collider of the body between two outlines, which run anticlockwise around the Z axis of
    /// `pose`.
    fn prism(owner_id: u32, pose: Pose, bottom: &[DVec2], top: &[DVec2], height_m: f64) -> Self {
        // From here on, points are offsets from the pose's position, in world axes.
        let to_world_axes = |outline: &[DVec2], z: f64| {
            outline
                .iter()
                .map(|point| pose.rotation * point.extend(z))
                .collect::<Vec<_>>()
        };
        let bottom = to_world_axes(bottom, -height_m / 2.0);
        let top = to_world_axes(top, height_m / 2.0);

        // The upright box is aligned with the most nearly horizontal of the body's axes.
        let mut flattest = pose.left();
        for candidate in [pose.forward(), pose.up()] {
            if candidate.z.abs() < flattest.z.abs() - 1e-9 {
                flattest = candidate;
            }
        }
        let axis = flattest.truncate().normalize();

        let mut min = DVec3::MAX;
        let mut max = DVec3::MIN;
        for point in bottom.iter().chain(&top) {
            let local = to_box_axes(axis, point.truncate()).extend(point.z);
            min = min.min(local);
            max = max.max(local);
        }
        let local_centre = (min + max) / 2.0;
        let centre_offset = axis.rotate(local_centre.truncate()).extend(local_centre.z);

        // Each face is its normal and one of its points.
        let side_faces = (0..bottom.len()).map(|side| {
            let along_bottom = bottom[(side + 1) % bottom.len()] - bottom[side];
            let normal = along_bottom
                .cross(top[side] - bottom[side])
                .normalize_or_zero();
            (normal, bottom[side])
        });
        let top_faces = side_faces
            .chain([(pose.up(), top[0]), (-pose.up(), bottom[0])])
            .filter(|(normal, _)| normal.z > MIN_DRIVABLE_NORMAL_Z)
            .map(|(normal, point)| TopFace {
                gradient: -normal.truncate() / normal.z,
                above_centre_m: normal.dot(point - centre_offset) / normal.z,
            })
            .collect();
        Self {
            owner_id,
            centre: pose.position + centre_offset,
            axis: Some(axis),
            half_extents_m: (max - min) / 2.0,
            is_surveyed: false,
            top_faces,
        }
    }

    /// The colliders of a road, one between each two sections. A road that is only paint has none.
    pub fn from_road(road: &Road) -> Vec<Self> {
        /// The minimum overlap of neighbouring pieces.
        const OVERLAP_M: f64 = 0.05;
        let depth_m = match road.surface {
            RoadSurface::Paint | RoadSurface::PaintOverObjects => return Vec::new(),
            RoadSurface::Surveyed => 0.0,
            RoadSurface::Mesh { depth_m } => depth_m,
        };
        let piece_after = |index: usize| {
            let next = road.next_section_index(index, false)?;
            let from = road.sections[index];
            let to = road.sections[next];
            let (axis, length_m) = (to.middle - from.middle).normalize_and_length();
            let half_width_m = from.width_m.max(to.width_m) / 2.0;
            let rise_m = to.height_m - from.height_m;

            // A bend opens a wedge at the outer edge, which the piece is lengthened to fill.
            let [start_bend, end_bend] =
                [index, next].map(|end| road.tangent(end).perp_dot(axis).abs());
            let half_length_m =
                length_m / 2.0 + OVERLAP_M + half_width_m * start_bend.max(end_bend);
            let cross_slope = from.cross_slope.midpoint(to.cross_slope);
            let half_height_m = (depth_m + rise_m.abs()) / 2.0 + cross_slope.abs() * half_width_m;
            let centre_height_m = from.height_m + (rise_m - depth_m) / 2.0;
            Some(Self {
                owner_id: road.id,
                centre: from.middle.midpoint(to.middle).extend(centre_height_m),
                axis: Some(axis),
                half_extents_m: DVec3::new(half_length_m, half_width_m, half_height_m),
                is_surveyed: road.surface == RoadSurface::Surveyed,
                top_faces: vec![TopFace {
                    gradient: axis * rise_m / length_m + axis.perp() * cross_slope,
                    above_centre_m: depth_m / 2.0,
                }],
            })
        };
        (0..road.sections.len()).filter_map(piece_after).collect()
    }

    /// The point of the collider's footprint that is nearest to `point`.
    pub fn nearest_point(&self, point: DVec2) -> DVec2 {
        let offset = point - self.centre.truncate();
        let half_size_m = self.half_extents_m.truncate();
        let clamped = match self.axis {
            Some(axis) => axis.rotate(to_box_axes(axis, offset).clamp(-half_size_m, half_size_m)),
            None => offset.clamp_length_max(half_size_m.x),
        };
        self.centre.truncate() + clamped
    }

    /// Whether `point` lies within the collider's footprint.
    pub fn covers(&self, point: DVec2) -> bool {
        self.nearest_point(point).distance_squared(point) < 1e-12
    }

    /// The height and the slope of the collider's top over `point`.
    ///
    /// A face that is too steep to drive on counts as a wall of the collider's full height.
    pub fn top_at(&self, point: DVec2) -> TopSample {
        // The collider is convex, so its top is the lowest of the planes.
        let mut lowest_m = self.half_extents_m.z + 1e-9;
        let mut slope = 0.0;
        for face in &self.top_faces {
            let face_m = face.above_centre_m + face.gradient.dot(point - self.centre.truncate());
            if face_m < lowest_m {
                lowest_m = face_m;
                slope = face.gradient.length();
            }
        }
        TopSample {
            height_m: self.centre.z + lowest_m,
            slope,
        }
    }
}

/// The angle at which a segment of a circle begins.
fn segment_angle_rad(segment: u32) -> f64 {
    TAU * f64::from(segment) / f64::from(CIRCLE_SEGMENTS)
}

/// The components of `vector` along `axis` and across it.
fn to_box_axes(axis: DVec2, vector: DVec2) -> DVec2 {
    DVec2::new(axis.dot(vector), axis.perp_dot(vector))
}

impl StaticScene {
    pub(super) fn add_colliders(&mut self, colliders: Vec<UprightBox>) {
        // Rebuilding the tree is faster than inserting a large batch one by one.
        if colliders.len() > self.colliders.size() {
            let all = self.colliders.iter().cloned().chain(colliders).collect();
            self.colliders = RTree::bulk_load(all);
        } else {
            for collider in colliders {
                self.colliders.insert(collider);
            }
        }
    }

    /// The colliders that may lie within `radius_m` of `point`.
    pub(crate) fn colliders_near(
        &self,
        point: DVec2,
        radius_m: f64,
    ) -> impl Iterator<Item = &UprightBox> {
        let area = AABB::from_corners((point - radius_m).into(), (point + radius_m).into());
        self.colliders.locate_in_envelope_intersecting(area)
    }

    /// The colliders that lie straight above or below `point`.
    fn colliders_at(&self, point: DVec2) -> impl Iterator<Item = &UprightBox> {
        self.colliders_near(point, 0.0)
            .filter(move |collider| collider.covers(point))
    }

    /// The height of the surface that carries a wheel at `point`.
    ///
    /// The wheel was at `wheel_height_m`, and has since rolled on by `rolled_m`. Surfaces that are
    /// too high for it to have climbed, such as a bridge overhead, are ignored.
    pub(crate) fn support_height_m(&self, point: DVec2, wheel_height_m: f64, rolled_m: f64) -> f64 {
        let mut highest_m = f64::MIN;
        let mut is_on_surveyed_road = false;
        for collider in self.colliders_at(point) {
            let top = collider.top_at(point);
            let max_step_m = if collider.is_surveyed {
                SURVEYED_TOLERANCE_M
            } else {
                MAX_STEP_HEIGHT_M
            };
            let max_climb_m = top.slope * rolled_m + max_step_m;
            if top.height_m <= wheel_height_m + max_climb_m {
                highest_m = highest_m.max(top.height_m);
                is_on_surveyed_road |= collider.is_surveyed
                    && top.height_m >= wheel_height_m - max_climb_m - SURVEYED_TOLERANCE_M;
            }
        }

        // A surveyed road carries the wheel even where the ground lies above that road.
        if is_on_surveyed_road {
            highest_m
        } else {
            highest_m.max(self.ground.height_m(point))
        }
    }
}

/// The colliders of an object. Roadside objects and objects without a shape have none.
pub(super) fn object_colliders(id: u32, object: &SceneObject) -> Vec<UprightBox> {
    match object.shape {
        Some(shape) if !object.is_roadside => UprightBox::from_shape(id, shape, object.pose),
        _ => Vec::new(),
    }
}
