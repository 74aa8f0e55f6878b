//! The triangles of the ground, and of roads that do not lie on it.

use glam::{DVec2, DVec3};

use super::form::circle;
use crate::roads::{Edge, Road, Surface};
use crate::{Ground, Land};

/// The side of a cell of ground, as a share of its distance.
const CELL_SHARE: f64 = 0.08;
const SECTORS: u32 = 72;

/// Rings of cells around the eye, which grow with their distance and so look about equally large.
pub(super) fn ground(ground: &Ground, eye: DVec3, reach_m: f64, mut add: impl FnMut([DVec3; 3])) {
    let is_level = ground.is_level();
    let spokes = circle(if is_level { 4 } else { SECTORS }, 1.0, 0.0);
    let on_ground = |place: DVec2| place.extend(ground.height_m(place));
    let middle = on_ground(eye.truncate());
    let (mut inner, mut radius_m) = (vec![middle; spokes.len()], 0.0);
    while radius_m < 1.01 * reach_m {
        radius_m += if is_level {
            1.5 * reach_m
        } else {
            CELL_SHARE * libm::hypot(radius_m, eye.z - middle.z).max(4.0)
        };
        let outer: Vec<_> = spokes
            .iter()
            .map(|spoke| on_ground((eye + *spoke * radius_m).truncate()))
            .collect();
        for (this, next) in (0..spokes.len()).map(|index| (index, (index + 1) % spokes.len())) {
            add([inner[this], outer[this], outer[next]]);
            add([inner[this], outer[next], inner[next]]);
        }
        inner = outer;
    }
}

/// The slab from a section to the next, as two outlines; `None` where the road is only paint on the
/// ground.
pub(super) fn deck(land: &Land, road: &Road, ends: [usize; 2]) -> Option<[[DVec3; 4]; 2]> {
    const BRIDGE_M: f64 = 0.4;
    let is_raised = |end: &usize| {
        let section = road.sections[*end];
        section.height_m - land.ground.height_m(section.middle) > BRIDGE_M
    };
    let depth_m = match road.surface {
        Surface::Mesh { depth_m } => depth_m,
        Surface::Surveyed if road.is_drivable() && ends.iter().any(is_raised) => BRIDGE_M,
        _ => return None,
    };
    Some(ends.map(|end| {
        let (Edge { left, right, .. }, down) = (road.edge_at(end), DVec3::NEG_Z * depth_m);
        [right, right + down, left + down, left]
    }))
}
