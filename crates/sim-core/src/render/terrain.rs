//! The triangles of the ground, and of roads that do not lie on it.

use glam::{DVec2, DVec3};

use super::mesh::circle;
use crate::roads::{Road, RoadEdge, RoadSurface};
use crate::{Ground, StaticScene};

/// The size of a cell of ground, as a fraction of its distance from the sensor.
const CELL_SIZE_FRACTION: f64 = 0.08;
/// The number of cells in each ring around the sensor.
const CELLS_PER_RING: u32 = 72;
/// The thickness of a bridge, and also the height above the ground from which a surveyed road is
/// drawn as one.
const BRIDGE_DEPTH_M: f64 = 0.4;

/// Calls `add_triangle` for each triangle of the ground within `range_m` of the sensor.
///
/// The triangles form rings around the sensor. They grow with their distance, and so all look about
/// equally large.
pub(super) fn tessellate_ground(
    ground: &Ground,
    sensor_position: DVec3,
    range_m: f64,
    mut add_triangle: impl FnMut([DVec3; 3]),
) {
    // Level ground needs only one square, which is large enough to hold the whole range.
    let is_level = ground.is_level();
    let spokes = circle(if is_level { 4 } else { CELLS_PER_RING }, 1.0, 0.0);
    let on_ground = |point: DVec2| point.extend(ground.height_m(point));
    let centre = on_ground(sensor_position.truncate());
    let sensor_height_m = sensor_position.z - centre.z;

    let mut inner_ring = vec![centre; spokes.len()];
    let mut radius_m = 0.0;
    while radius_m < 1.01 * range_m {
        radius_m += if is_level {
            1.5 * range_m
        } else {
            CELL_SIZE_FRACTION * libm::hypot(radius_m, sensor_height_m).max(4.0)
        };
        let outer_ring: Vec<_> = spokes
            .iter()
            .map(|spoke| on_ground((sensor_position + *spoke * radius_m).truncate()))
            .collect();
        for index in 0..spokes.len() {
            let next = (index + 1) % spokes.len();
            add_triangle([inner_ring[index], outer_ring[index], outer_ring[next]]);
            add_triangle([inner_ring[index], outer_ring[next], inner_ring[next]]);
        }
        inner_ring = outer_ring;
    }
}

/// The outlines of both ends of the slab that carries `road` between two neighbouring sections.
///
/// Returns `None` where the road is only a decal on the ground.
pub(super) fn road_slab(
    scene: &StaticScene,
    road: &Road,
    sections: [usize; 2],
) -> Option<[[DVec3; 4]; 2]> {
    let is_raised = |index: &usize| {
        let section = road.sections[*index];
        section.height_m - scene.ground.height_m(section.middle) > BRIDGE_DEPTH_M
    };
    let depth_m = match road.surface {
        RoadSurface::Mesh { depth_m } => depth_m,
        RoadSurface::Surveyed if road.is_drivable() && sections.iter().any(is_raised) => {
            BRIDGE_DEPTH_M
        }
        _ => return None,
    };
    let down = DVec3::NEG_Z * depth_m;
    Some(sections.map(|index| {
        let RoadEdge { left, right, .. } = road.edge_at(index);
        [right, right + down, left + down, left]
    }))
}
