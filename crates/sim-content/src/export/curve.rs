//! Rounds the corners of a polyline into the straights and arcs by which OpenDRIVE describes a
//! road.

use glam::{DVec2, DVec3};

/// Segments that are not longer than this are left out.
const MIN_SEGMENT_LENGTH_M: f64 = 1e-4;

/// A point on a road's centre line, with the road's width there.
#[derive(Debug, Clone, Copy)]
pub(super) struct Vertex {
    pub position: DVec3,
    pub width_m: f64,
}

impl Vertex {
    /// Returns the position as seen from above.
    pub fn xy(&self) -> DVec2 {
        self.position.truncate()
    }

    /// Returns the distance to `other` as seen from above.
    pub fn distance_m(&self, other: &Self) -> f64 {
        self.xy().distance(other.xy())
    }

    fn lerp(&self, other: &Self, fraction: f64) -> Self {
        Self {
            position: self.position.lerp(other.position, fraction),
            width_m: self.width_m + (other.width_m - self.width_m) * fraction,
        }
    }
}

/// A straight or an arc of a road's centre line.
pub(super) struct Segment {
    pub from: Vertex,
    pub to: Vertex,
    /// The heading at the start of the segment.
    pub heading_rad: f64,
    pub length_m: f64,
    /// The curvature, which is positive in a turn to the left.
    pub curvature_per_m: f64,
}

/// Returns the length of a polyline as seen from above.
pub(super) fn length_m(polyline: &[Vertex]) -> f64 {
    polyline
        .windows(2)
        .map(|pair| pair[0].distance_m(&pair[1]))
        .sum()
}

/// Cuts `trim_m` off the start of a polyline, which must be longer than that.
pub(super) fn trim_start(polyline: &mut Vec<Vertex>, mut trim_m: f64) {
    // A side of which at most a centimetre would be left is dropped whole.
    while polyline.len() > 2 && length_m(&polyline[..2]) <= trim_m + 0.01 {
        trim_m = (trim_m - length_m(&polyline[..2])).max(0.0);
        polyline.remove(0);
    }
    polyline[0] = polyline[0].lerp(&polyline[1], trim_m / length_m(&polyline[..2]));
}

/// Replaces each corner of a polyline by an arc. No two vertices may lie at the same point.
///
/// `max_tangent_m` gives the greatest distance from a corner at which its arc may begin and end.
pub(super) fn round_corners(
    polyline: &[Vertex],
    max_tangent_m: impl Fn(&Vertex) -> f64,
) -> Vec<Segment> {
    let mut segments = Vec::new();
    let mut add = |from: Vertex, to: Vertex, direction: DVec2, length_m: f64, turn_rad: f64| {
        if length_m > MIN_SEGMENT_LENGTH_M {
            segments.push(Segment {
                from,
                to,
                heading_rad: libm::atan2(direction.y, direction.x),
                length_m,
                curvature_per_m: turn_rad / length_m,
            });
        }
    };

    let mut straight_start = polyline[0];
    for triple in polyline.windows(3) {
        let previous = &triple[0];
        let corner = &triple[1];
        let next = &triple[2];
        let incoming = corner.xy() - previous.xy();
        let outgoing = next.xy() - corner.xy();

        // An arc takes at most half of each side, which leaves the rest to the next corner's arc.
        let tangent_m = max_tangent_m(corner)
            .min(incoming.length() / 2.0)
            .min(outgoing.length() / 2.0);
        let arc_start = corner.lerp(previous, tangent_m / incoming.length());
        let arc_end = corner.lerp(next, tangent_m / outgoing.length());

        // An arc's length is its turn times its radius, `tangent / tan(turn / 2)`. Without a turn,
        // the limit of that product is used.
        let turn_rad = libm::atan2(incoming.perp_dot(outgoing), incoming.dot(outgoing));
        let arc_m = if turn_rad.abs() < 1e-9 {
            2.0 * tangent_m
        } else {
            tangent_m * turn_rad / libm::tan(turn_rad / 2.0)
        };

        let straight_m = straight_start.distance_m(&arc_start);
        add(straight_start, arc_start, incoming, straight_m, 0.0);
        add(arc_start, arc_end, incoming, arc_m, turn_rad);
        straight_start = arc_end;
    }

    if let [.., previous, last] = polyline {
        let direction = last.xy() - previous.xy();
        let straight_m = straight_start.distance_m(last);
        add(straight_start, *last, direction, straight_m, 0.0);
    }
    segments
}
