//! Objects and raised roads as wheels and bumpers meet them: convex pieces, each an upright box
//! with a shaped top.

use std::f64::consts::TAU;

use glam::{DQuat, DVec2, DVec3};
use rstar::{AABB, RTreeObject};

use super::Shape;
use crate::Pose;
use crate::math::direction;
use crate::roads::{Road, Surface};

/// The highest step that a wheel climbs.
pub(crate) const KERB_M: f64 = 0.3;
/// The upward part of the normal of the steepest face that can be driven on, which is one of 41°.
const DRIVABLE_UP: f64 = 0.75;
/// What a circle is cut into.
const SIDES: u32 = 24;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Solid {
    /// The id of its object or road.
    pub owner: u32,
    pub centre: DVec3,
    /// The direction of its first extent, seen from above; `None` for an upright cylinder.
    pub axis: Option<DVec2>,
    /// Half its size: along that axis, across it, and up.
    pub half_m: DVec3,
    /// A surveyed road carries vehicles, even under the ground, and stops none.
    pub is_surveyed: bool,
    /// The faces that can be driven on: the slope of each, and its height over the centre.
    tops: Vec<(DVec2, f64)>,
}

impl RTreeObject for Solid {
    type Envelope = AABB<[f64; 2]>;

    fn envelope(&self) -> Self::Envelope {
        let axis = self.axis.unwrap_or(DVec2::X);
        let reach_m = axis.abs() * self.half_m.x + axis.perp().abs() * self.half_m.y;
        AABB::from_corners(
            (self.centre.truncate() - reach_m).into(),
            (self.centre.truncate() + reach_m).into(),
        )
    }
}

impl Solid {
    pub fn of_shape(owner: u32, shape: Shape, pose: Pose) -> Vec<Self> {
        match shape {
            Shape::Block {
                foot_m,
                top_m,
                height_m,
            } => {
                let corners = |size_m: DVec2| {
                    [(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)]
                        .map(|signs| size_m * DVec2::from(signs) / 2.0)
                };
                vec![Self::prism(
                    owner,
                    pose,
                    &corners(foot_m),
                    &corners(top_m),
                    height_m,
                )]
            }
            Shape::Standing(size_m) => {
                let position = pose.to_world(DVec3::Z * size_m.z / 2.0);
                Self::of_shape(owner, Shape::cuboid(size_m), Pose { position, ..pose })
            }
            Shape::Round {
                foot_m,
                top_m,
                height_m,
            } => {
                let circle = |radius_m: f64| {
                    (0..SIDES)
                        .map(|side| direction(angle_rad(side)) * radius_m)
                        .collect::<Vec<_>>()
                };
                let mut solid = Self::prism(owner, pose, &circle(foot_m), &circle(top_m), height_m);
                solid.axis.take_if(|_| pose.up().z.abs() > 0.99);
                vec![solid]
            }
            Shape::Ring {
                radius_m,
                thickness_m,
            } => {
                let size_m = DVec3::new(thickness_m, radius_m * angle_rad(1), thickness_m);
                let piece = |side| {
                    let rotation = pose.rotation * DQuat::from_rotation_x(angle_rad(side));
                    let position = pose.position + rotation * DVec3::Z * radius_m;
                    Self::of_shape(owner, Shape::cuboid(size_m), Pose { position, rotation })
                };
                (0..SIDES).flat_map(piece).collect()
            }
        }
    }

    /// The body between two outlines, which run anticlockwise around the pose's Z axis.
    fn prism(owner: u32, pose: Pose, foot: &[DVec2], top: &[DVec2], height_m: f64) -> Self {
        let lift = |outline: &[DVec2], z: f64| {
            outline
                .iter()
                .map(|point| pose.rotation * point.extend(z))
                .collect::<Vec<_>>()
        };
        let (foot, top) = (lift(foot, -height_m / 2.0), lift(top, height_m / 2.0));
        let sides = (0..foot.len()).map(|side| {
            (
                (foot[(side + 1) % foot.len()] - foot[side])
                    .cross(top[side] - foot[side])
                    .normalize_or_zero(),
                foot[side],
            )
        });
        let faces = sides.chain([(pose.up(), top[0]), (-pose.up(), foot[0])]);

        let flatter = |best: DVec3, other: DVec3| {
            if other.z.abs() < best.z.abs() - 1e-9 {
                other
            } else {
                best
            }
        };
        let axis = [pose.forward(), pose.up()]
            .into_iter()
            .fold(pose.left(), flatter)
            .truncate()
            .normalize();
        let local = foot
            .iter()
            .chain(&top)
            .map(|point| unturned(axis, point.truncate()).extend(point.z));
        let (least, most) = local.fold((DVec3::MAX, DVec3::MIN), |(least, most), point| {
            (least.min(point), most.max(point))
        });
        let middle = (least + most) / 2.0;
        let shift = axis.rotate(middle.truncate()).extend(middle.z);
        let tops = faces.filter(|(normal, _)| normal.z > DRIVABLE_UP);
        Self {
            owner,
            centre: pose.position + shift,
            axis: Some(axis),
            half_m: (most - least) / 2.0,
            is_surveyed: false,
            tops: tops
                .map(|(normal, point)| {
                    (
                        -normal.truncate() / normal.z,
                        normal.dot(point - shift) / normal.z,
                    )
                })
                .collect(),
        }
    }

    /// None for a road that is only paint.
    pub fn of_road(road: &Road) -> Vec<Self> {
        /// Pieces overlap at least this much, and by what a bend opens at its outer edge.
        const OVERLAP_M: f64 = 0.05;
        let depth_m = match road.surface {
            Surface::Paint | Surface::PaintOverObjects => return Vec::new(),
            Surface::Surveyed => 0.0,
            Surface::Mesh { depth_m } => depth_m,
        };
        let piece = |index: usize| {
            let next = road.after(index, false)?;
            let (from, to) = (road.sections[index], road.sections[next]);
            let (axis, length_m) = (to.middle - from.middle).normalize_and_length();
            let (half_width_m, rise_m) = (
                from.width_m.max(to.width_m) / 2.0,
                to.height_m - from.height_m,
            );
            let bend = [index, next].map(|end| road.tangent(end).perp_dot(axis).abs());
            let half_length_m = length_m / 2.0 + OVERLAP_M + half_width_m * bend[0].max(bend[1]);
            let cross_slope = from.cross_slope.midpoint(to.cross_slope);
            let half_height_m = (depth_m + rise_m.abs()) / 2.0 + cross_slope.abs() * half_width_m;
            Some(Self {
                owner: road.id,
                centre: from
                    .middle
                    .midpoint(to.middle)
                    .extend(from.height_m + (rise_m - depth_m) / 2.0),
                axis: Some(axis),
                half_m: DVec3::new(half_length_m, half_width_m, half_height_m),
                is_surveyed: road.surface == Surface::Surveyed,
                tops: vec![(
                    axis * rise_m / length_m + axis.perp() * cross_slope,
                    depth_m / 2.0,
                )],
            })
        };
        (0..road.sections.len()).filter_map(piece).collect()
    }

    /// The point of its outline, or within it, that is nearest to `point`.
    pub fn nearest(&self, point: DVec2) -> DVec2 {
        let (offset, half_m) = (point - self.centre.truncate(), self.half_m.truncate());
        let within = match self.axis {
            Some(axis) => axis.rotate(unturned(axis, offset).clamp(-half_m, half_m)),
            None => offset.clamp_length_max(half_m.x),
        };
        self.centre.truncate() + within
    }

    pub fn covers(&self, point: DVec2) -> bool {
        self.nearest(point).distance_squared(point) < 1e-12
    }

    /// The height of its top over a point, and how steep it is there. A steeper face counts as a
    /// wall of full height.
    pub fn top(&self, point: DVec2) -> (f64, f64) {
        let faces = self.tops.iter().map(|(slope, over_m)| {
            (
                over_m + slope.dot(point - self.centre.truncate()),
                slope.length(),
            )
        });
        let (over_m, slope) = faces.fold((self.half_m.z + 1e-9, 0.0), |low, face| {
            if face.0 < low.0 { face } else { low }
        });
        (self.centre.z + over_m, slope)
    }
}

fn angle_rad(side: u32) -> f64 {
    TAU * f64::from(side) / f64::from(SIDES)
}

/// A vector along `axis` and across it.
fn unturned(axis: DVec2, vector: DVec2) -> DVec2 {
    DVec2::new(axis.dot(vector), axis.perp_dot(vector))
}
