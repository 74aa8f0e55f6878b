//! Cuts objects and roads into the parts that the scene's spatial indexes hold.

use glam::DVec3;
use parry3d_f64::bounding_volume::{Aabb, BoundingVolume};

use super::index::Entry;
use super::prism::Prism;
use super::{GroundModel, SceneObject, Shape};
use crate::Pose;
use crate::roads::{Road, RoadEdge, RoadSurface};

/// Something other than the ground that carries wheels and stops rays.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Solid {
    /// The collider of an object.
    Object { shape: Shape, pose: Pose },
    /// The slab under one triangle of a mesh road.
    Slab { top: [DVec3; 3], depth_m: f64 },
    /// One triangle of a surveyed road, which has no thickness and is open from below.
    Surveyed([DVec3; 3]),
}

impl Solid {
    /// Visits the convex pieces. A surveyed road has none.
    pub fn for_each_prism(&self, mut visit: impl FnMut(Prism)) {
        match *self {
            Self::Object { shape, pose } => shape.for_each_prism(pose, visit),
            Self::Slab { top, depth_m } => visit(Prism::under_triangle(top, depth_m)),
            Self::Surveyed(_) => {}
        }
    }

    fn into_entry(self, owner_id: u32) -> Entry<Self> {
        let mut bounds = match self {
            Self::Surveyed(triangle) => Aabb::from_points(triangle),
            _ => Aabb::new_invalid(),
        };
        self.for_each_prism(|prism| bounds.merge(&prism.bounds()));
        Entry {
            owner_id,
            // The margin keeps rounding from hiding a surface from a point on its edge.
            bounds: bounds.loosened(1e-6),
            item: self,
        }
    }
}

/// One triangle of a road that has a ground model of its own.
#[derive(Debug, Clone, Copy)]
pub(super) struct Paving {
    pub triangle: [DVec3; 3],
    pub ground_model: GroundModel,
}

/// The solid of an object, if it has a collider.
pub(super) fn object_solid(id: u32, object: &SceneObject) -> Option<Entry<Solid>> {
    let shape = object.shape.filter(|_| !object.is_roadside)?;
    let pose = object.pose;
    Some(Solid::Object { shape, pose }.into_entry(id))
}

/// The solids of a road. A road that is only paint has none.
pub(super) fn road_solids(road: &Road) -> Vec<Entry<Solid>> {
    let triangles = road_triangles(road);
    let entry = |solid: Solid| solid.into_entry(road.id);
    match road.surface {
        RoadSurface::Paint | RoadSurface::PaintOverObjects => Vec::new(),
        RoadSurface::Surveyed => triangles.map(Solid::Surveyed).map(entry).collect(),
        RoadSurface::Mesh { depth_m } => triangles
            .map(|top| entry(Solid::Slab { top, depth_m }))
            .collect(),
    }
}

/// The paving of a road, if it has a ground model. The bounds lie around the height zero, since
/// paving is looked up from above.
pub(super) fn road_paving(road: &Road) -> Vec<Entry<Paving>> {
    let Some(ground_model) = road.ground_model else {
        return Vec::new();
    };
    let entry = |triangle: [DVec3; 3]| Entry {
        owner_id: road.id,
        bounds: Aabb::from_points(triangle.map(|corner| corner.with_z(0.0))).loosened(0.5),
        item: Paving {
            triangle,
            ground_model,
        },
    };
    road_triangles(road).map(entry).collect()
}

/// The surface of a road, as triangles that face up.
pub(super) fn road_triangles(road: &Road) -> impl Iterator<Item = [DVec3; 3]> {
    let stretches = (0..road.sections.len())
        .filter_map(|index| Some([index, road.next_section_index(index, false)?]));
    let triangles = stretches.flat_map(|sections| {
        let [from, to] = sections.map(|index| surface_edge(road, index));
        [
            [from.left, from.right, to.right],
            [from.left, to.right, to.left],
        ]
    });
    // On the inside of a tight bend, an edge runs backwards and turns its triangle over.
    triangles.filter_map(|[a, b, c]| {
        let double_area_m2 = (b - a).cross(c - a).z;
        let facing_up = if double_area_m2 > 0.0 {
            [a, b, c]
        } else {
            [a, c, b]
        };
        (double_area_m2.abs() > 1e-9).then_some(facing_up)
    })
}

/// The edge of a road's surface at a section.
///
/// The ends of a surveyed road reach a little further. Two such roads that meet in a bend would
/// otherwise leave a wedge open, through which a wheel drops off a bridge.
fn surface_edge(road: &Road, index: usize) -> RoadEdge {
    const MIN_OVERLAP_M: f64 = 0.05;
    let edge = road.edge_at(index);
    let neighbours = [false, true].map(|is_backwards| road.next_section_index(index, is_backwards));
    let (RoadSurface::Surveyed, [Some(inner), None] | [None, Some(inner)]) =
        (road.surface, neighbours)
    else {
        return edge;
    };
    let bend = road.tangent(inner).perp_dot(road.tangent(index)).abs();
    let overlap_m = MIN_OVERLAP_M + bend * road.sections[index].width_m / 2.0;
    let outwards = edge.middle - road.edge_at(inner).middle;
    let shift = outwards / outwards.truncate().length() * overlap_m;
    RoadEdge {
        left: edge.left + shift,
        middle: edge.middle + shift,
        right: edge.right + shift,
    }
}
