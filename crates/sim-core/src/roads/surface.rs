//! The triangles of a road's surface, which wheels, rays and sensors share.

use glam::DVec3;

use super::{Road, RoadEdge, RoadSurface};

/// The surface of a road between two neighbouring sections.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stretch {
    /// The left and the right corner at the start, then the right and the left one at the end.
    pub corners: [DVec3; 4],
}

impl Stretch {
    /// The triangles of the stretch, which face up. There are fewer than two if some have no area.
    pub fn triangles(self) -> impl Iterator<Item = [DVec3; 3]> {
        let [a, b, c, d] = self.corners;
        [[a, b, c], [a, c, d]].into_iter().filter_map(|[a, b, c]| {
            // On the inside of a tight bend, an edge runs backwards and turns its triangle over.
            let double_area_m2 = (b - a).cross(c - a).z;
            let facing_up = if double_area_m2 > 0.0 {
                [a, b, c]
            } else {
                [a, c, b]
            };
            (double_area_m2.abs() > 1e-9).then_some(facing_up)
        })
    }
}

impl Road {
    /// All stretches of the road, in the order of its sections.
    pub(crate) fn stretches(&self) -> impl Iterator<Item = Stretch> {
        (0..self.sections.len()).filter_map(|index| self.stretch_after(index))
    }

    /// The stretch from the section at `index` to the next one, unless the road ends there.
    pub(crate) fn stretch_after(&self, index: usize) -> Option<Stretch> {
        let next = self.next_section_index(index, false)?;
        let [from, to] = [index, next].map(|index| self.surface_edge(index));
        Some(Stretch {
            corners: [from.left, from.right, to.right, to.left],
        })
    }

    /// The edge of the road's surface at a section.
    ///
    /// The ends of a surveyed road reach a little further. Two such roads that meet in a bend would
    /// otherwise leave a wedge open, through which a wheel drops off a bridge.
    fn surface_edge(&self, index: usize) -> RoadEdge {
        const MIN_OVERLAP_M: f64 = 0.05;
        let edge = self.edge_at(index);
        let neighbours =
            [false, true].map(|is_backwards| self.next_section_index(index, is_backwards));
        let (RoadSurface::Surveyed, [Some(inner), None] | [None, Some(inner)]) =
            (self.surface, neighbours)
        else {
            return edge;
        };
        let bend = self.tangent(inner).perp_dot(self.tangent(index)).abs();
        let overlap_m = MIN_OVERLAP_M + bend * self.sections[index].width_m / 2.0;
        let outwards = edge.middle - self.edge_at(inner).middle;
        let shift = outwards / outwards.truncate().length() * overlap_m;
        RoadEdge {
            left: edge.left + shift,
            middle: edge.middle + shift,
            right: edge.right + shift,
        }
    }
}
