//! The triangles of the ground, and the slabs of roads that do not lie on it.

use std::cell::Cell;

use glam::DVec3;

use super::frustum::Frustum;
use crate::Ground;
use crate::roads::{Road, RoadSurface};

/// Ground that would need more triangles than this is drawn with less accuracy.
const MAX_GROUND_TRIANGLES: usize = 1_000_000;
/// The limit on the number of triangles times that of the anchors, since each corner visits every anchor.
const MAX_ANCHOR_VISITS: usize = 20_000_000;
/// Ground with more anchors than this is drawn with less accuracy.
const MAX_ACCURATE_ANCHORS: f64 = 32.0;
/// The thickness of a bridge, and also the height above the ground from which a surveyed road is
/// drawn as one.
const BRIDGE_DEPTH_M: f64 = 0.4;

/// The greatest height between the ground that a sensor sees at a distance and the ground that the
/// wheels find there. Beyond the range of most lidars, the tolerance grows towards a camera's pixel.
/// A `coarseness` above 1 makes the tolerance grow faster.
pub(super) fn ground_tolerance_m(distance_m: f64, coarseness: f64) -> f64 {
    let angle_rad = (distance_m * 1e-6).clamp(2e-4, 2e-3);
    0.005 + coarseness * angle_rad * distance_m
}

/// Calls `add_triangle` for each triangle of the ground in `frustum`, and returns true, unless there
/// are too many. A greater `coarseness` gives fewer.
pub(super) fn tessellate_ground(
    ground: &Ground,
    frustum: &Frustum,
    coarseness: f64,
    mut add_triangle: impl FnMut([DVec3; 3]),
) -> bool {
    // Anchors make the ground both bumpy and slow to evaluate.
    let anchor_count = ground.anchor_count().max(1);
    let coarseness = coarseness
        * (anchor_count as f64 / MAX_ACCURATE_ANCHORS)
            .max(1.0)
            .powi(2);
    let max_count = (MAX_ANCHOR_VISITS / anchor_count).clamp(1000, MAX_GROUND_TRIANGLES);
    let count = Cell::new(0);
    ground.triangulate(
        frustum.position.truncate(),
        frustum.range_m,
        &|bounds| count.get() < max_count && frustum.may_see(bounds),
        &|distance_m| ground_tolerance_m(distance_m, coarseness),
        &mut |triangle| {
            count.set(count.get() + 1);
            add_triangle(triangle);
        },
    );
    count.get() < max_count
}

/// The thickness of the slab that carries `road` between two neighbouring sections, or `None` where
/// the road lies on the ground.
pub(super) fn slab_depth_m(ground: &Ground, road: &Road, sections: [usize; 2]) -> Option<f64> {
    let is_raised = |index: &usize| {
        let section = road.sections[*index];
        section.height_m - ground.height_m(section.middle) > BRIDGE_DEPTH_M
    };
    match road.surface {
        RoadSurface::Mesh { depth_m } => Some(depth_m),
        RoadSurface::Surveyed if road.is_drivable() && sections.iter().any(is_raised) => {
            Some(BRIDGE_DEPTH_M)
        }
        _ => None,
    }
}
