//! Cuts objects and roads into the parts that the scene's spatial indexes hold.

use std::ops::Range;

use glam::DVec3;
use parry3d_f64::bounding_volume::{Aabb, BoundingVolume};

use super::index::Entry;
use super::prism::Prism;
use super::{CollisionType, GroundModel, SceneObject, Shape};
use crate::roads::{Road, RoadSurface, Stretch};
use crate::{Pose, WORLD_EXTENT_M};

/// Added to bounds, this keeps rounding from hiding a surface from a point on its edge.
const MARGIN_M: f64 = 1e-6;

/// Something other than the ground that carries wheels and stops rays.
#[derive(Debug, Clone, Copy)]
pub(super) enum Solid {
    /// The collider of an object.
    Object {
        shape: Shape,
        pose: Pose,
        ground_model: GroundModel,
    },
    /// A stretch of a mesh road.
    Slab { top: Stretch, depth_m: f64 },
    /// A stretch of a surveyed road, which has no thickness and is open from below.
    Surveyed(Stretch),
}

impl Solid {
    /// Visits the convex pieces, each with its ground model. A surveyed road has none.
    pub fn for_each_prism(&self, mut visit: impl FnMut(Prism, GroundModel)) {
        match *self {
            Self::Object {
                shape,
                pose,
                ground_model,
            } => {
                shape.for_each_prism(pose, |prism| visit(prism, ground_model));
            }
            Self::Slab { top, depth_m } => {
                for triangle in top.triangles() {
                    visit(
                        Prism::under_triangle(triangle, depth_m),
                        GroundModel::ASPHALT,
                    );
                }
            }
            Self::Surveyed(_) => {}
        }
    }

    /// The triangles of a surveyed road. Other solids have none.
    pub fn surveyed_triangles(&self) -> impl Iterator<Item = [DVec3; 3]> {
        let stretch = match self {
            Self::Surveyed(stretch) => Some(*stretch),
            _ => None,
        };
        stretch.into_iter().flat_map(Stretch::triangles)
    }
}

/// A stretch of a road that has a ground model of its own.
#[derive(Debug, Clone, Copy)]
pub(super) struct Paving {
    pub stretch: Stretch,
    pub ground_model: GroundModel,
}

/// Some consecutive stretches of a road, which sensors look up together.
#[derive(Debug, Clone)]
pub(crate) struct RoadSpan {
    /// The road's index in the road map.
    pub road: usize,
    /// The sections at which the stretches begin.
    pub sections: Range<usize>,
    /// The distance along the road to the first of the sections.
    pub along_m: f64,
}

/// Stretches `bounds` to every height. This suits whatever follows the ground, which may move.
fn at_any_height(bounds: Aabb) -> Aabb {
    let limit_m = 2.0 * WORLD_EXTENT_M;
    Aabb::new(bounds.mins.with_z(-limit_m), bounds.maxs.with_z(limit_m))
}

/// The solid of an object, if it has a collider.
pub(super) fn object_solid(id: u32, object: &SceneObject) -> Option<Entry<Solid>> {
    let shape = match object.collision_type {
        CollisionType::VisibleShape => object.shape?,
        CollisionType::None => return None,
    };
    Some(Entry {
        owner_id: id,
        bounds: shape.bounds(object.pose).loosened(MARGIN_M),
        item: Solid::Object {
            shape,
            pose: object.pose,
            ground_model: object.ground_model,
        },
    })
}

/// The space in which an object shows, if it can be seen.
pub(super) fn object_look(id: u32, object: &SceneObject) -> Option<Entry<()>> {
    /// The windows of a roadside house stand out from its box by less than this.
    const TRIM_M: f64 = 0.1;
    let bounds = object.shape?.bounds(object.pose).loosened(TRIM_M);
    Some(Entry {
        owner_id: id,
        bounds: if object.is_roadside {
            at_any_height(bounds)
        } else {
            bounds
        },
        item: (),
    })
}

/// The solids of a road. A road that is only paint has none.
pub(super) fn road_solids(road: &Road) -> Vec<Entry<Solid>> {
    let entry = |stretch: Stretch, depth_m: f64, item: Solid| {
        let mut bounds = Aabb::from_points(stretch.corners).loosened(MARGIN_M);
        bounds.mins.z -= depth_m;
        Entry {
            owner_id: road.id,
            bounds,
            item,
        }
    };
    match road.surface {
        RoadSurface::Paint | RoadSurface::PaintOverObjects => Vec::new(),
        RoadSurface::Surveyed => road
            .stretches()
            .map(|stretch| entry(stretch, 0.0, Solid::Surveyed(stretch)))
            .collect(),
        RoadSurface::Mesh { depth_m } => road
            .stretches()
            .map(|top| entry(top, depth_m, Solid::Slab { top, depth_m }))
            .collect(),
    }
}

/// The paving of a road, if it has a ground model.
pub(super) fn road_paving(road: &Road) -> Vec<Entry<Paving>> {
    let Some(ground_model) = road.ground_model else {
        return Vec::new();
    };
    let entry = |stretch: Stretch| Entry {
        owner_id: road.id,
        bounds: at_any_height(Aabb::from_points(stretch.corners).loosened(MARGIN_M)),
        item: Paving {
            stretch,
            ground_model,
        },
    };
    road.stretches().map(entry).collect()
}

/// The spans of the road that has the index `road_index` in the road map.
pub(super) fn road_spans(road_index: usize, road: &Road) -> Vec<Entry<RoadSpan>> {
    const SECTIONS_PER_SPAN: usize = 8;
    let mut spans = Vec::new();
    let mut along_m = 0.0;
    for start in (0..road.sections.len()).step_by(SECTIONS_PER_SPAN) {
        let span = RoadSpan {
            road: road_index,
            sections: start..road.sections.len().min(start + SECTIONS_PER_SPAN),
            along_m,
        };
        let mut bounds = Aabb::new_invalid();
        for index in span.sections.clone() {
            let next = road.next_section_index(index, false).unwrap_or(index);
            let [from, to] = [index, next].map(|index| road.sections[index]);
            // Mitred corners and overlapping ends reach beyond half the width.
            let reach_m = from.width_m.max(to.width_m) + 0.1;
            let middles = [from, to].map(|section| section.middle.extend(0.0));
            bounds.merge(&Aabb::from_points(middles).add_half_extents(DVec3::splat(reach_m)));
            along_m += from.middle.distance(to.middle);
        }
        spans.push(Entry {
            owner_id: road.id,
            bounds: at_any_height(bounds),
            item: span,
        });
    }
    spans
}
