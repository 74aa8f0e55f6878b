//! Rounds the corners of a line of points into the straights and arcs that OpenDRIVE describes a
//! road by.

use glam::{DVec2, DVec3};

/// A point of a road's middle.
#[derive(Debug, Clone, Copy)]
pub(super) struct Corner {
    pub position: DVec3,
    pub width_m: f64,
}

impl Corner {
    pub fn place(&self) -> DVec2 {
        self.position.truncate()
    }

    fn lerp(&self, other: &Self, share: f64) -> Self {
        Self {
            position: self.position.lerp(other.position, share),
            width_m: self.width_m + (other.width_m - self.width_m) * share,
        }
    }
}

/// A straight or an arc.
pub(super) struct Piece {
    pub from: Corner,
    pub to: Corner,
    pub heading_rad: f64,
    pub length_m: f64,
    /// The curvature is positive to the left.
    pub curvature_per_m: f64,
}

/// The length of the lines between the corners, seen from above.
pub(super) fn length_m(corners: &[Corner]) -> f64 {
    corners
        .windows(2)
        .map(|pair| pair[0].place().distance(pair[1].place()))
        .sum()
}

/// Takes that length off the start of a line, which must be longer.
pub(super) fn shorten(corners: &mut Vec<Corner>, mut by_m: f64) {
    while corners.len() > 2 && length_m(&corners[..2]) <= by_m + 0.01 {
        by_m = (by_m - length_m(&corners[..2])).max(0.0);
        corners.remove(0);
    }
    corners[0] = corners[0].lerp(&corners[1], by_m / length_m(&corners[..2]));
}

/// The pieces along the corners, no two of which may be at the same place. An arc begins at most
/// `cut_m` from its corner.
pub(super) fn pieces(corners: &[Corner], cut_m: impl Fn(&Corner) -> f64) -> Vec<Piece> {
    const SHORTEST_M: f64 = 1e-4;
    let heading_rad = |step: DVec2| libm::atan2(step.y, step.x);
    let (mut pieces, mut from) = (Vec::new(), corners[0]);
    let mut add = |from: Corner, to: Corner, step: DVec2, length_m: f64, turn_rad: f64| {
        if length_m > SHORTEST_M {
            pieces.push(Piece {
                from,
                to,
                heading_rad: heading_rad(step),
                length_m,
                curvature_per_m: turn_rad / length_m,
            });
        }
    };
    for triple in corners.windows(3) {
        let (before, corner, after) = (&triple[0], &triple[1], &triple[2]);
        let (arriving, leaving) = (
            corner.place() - before.place(),
            after.place() - corner.place(),
        );
        let cut_m = cut_m(corner)
            .min(arriving.length() / 2.0)
            .min(leaving.length() / 2.0);
        let (start, end) = (
            corner.lerp(before, cut_m / arriving.length()),
            corner.lerp(after, cut_m / leaving.length()),
        );
        let turn_rad = libm::atan2(arriving.perp_dot(leaving), arriving.dot(leaving));
        let arc_m = if turn_rad.abs() < 1e-9 {
            2.0 * cut_m
        } else {
            cut_m * turn_rad / libm::tan(turn_rad / 2.0)
        };
        add(from, start, arriving, length_m(&[from, start]), 0.0);
        add(start, end, arriving, arc_m, turn_rad);
        from = end;
    }
    if let [.., before, last] = corners {
        add(
            from,
            *last,
            last.place() - before.place(),
            length_m(&[from, *last]),
            0.0,
        );
    }
    pieces
}
