//! Covers the ground with as few triangles as a tolerance allows.
//!
//! A square is cut along a diagonal, and each right triangle is cut in two at the middle of its
//! longest edge, again and again. This is known as a right-triangulated irregular network. On the
//! finest level, the diagonals alternate exactly as those of the game's terrain do.
//!
//! Whether an edge is cut depends only on that edge, and an edge is always cut if a shorter one
//! inside its triangles is. Neighbouring triangles therefore leave no cracks (Lindstrom and
//! Pascucci, "Visualization of Large Terrains Made Easy", 2001).

use glam::{DVec2, DVec3, I64Vec2};
use parry3d_f64::bounding_volume::Aabb;

/// The radius, in lengths of an edge, of a disc around the edge's middle that contains the like
/// discs of all shorter edges inside its triangles.
pub(super) const NESTED_RADIUS: f64 = 1.21;

/// A surface over a square lattice.
pub(super) trait Lattice {
    /// The point of the surface over a point of the lattice.
    fn vertex(&self, point: I64Vec2) -> DVec3;

    /// An upper bound on the height between the surface and the two triangles on a longest edge.
    /// The bound is at least that of every shorter edge inside those triangles.
    fn error_m(&self, middle: I64Vec2, edge_length_m: f64) -> f64;

    /// Whether any of the surface lies in the rectangle between two points of the lattice.
    fn overlaps(&self, min: I64Vec2, max: I64Vec2) -> bool;
}

/// The triangles that a caller asks for.
pub(super) struct Request<'a> {
    /// The point from which distances are measured. Nearer triangles tend to come first.
    pub centre: DVec2,
    /// Whether the caller has a use for the ground within some bounds.
    pub is_wanted: &'a dyn Fn(&Aabb) -> bool,
    /// The error that is allowed at a distance. The error must not shrink with the distance.
    pub tolerance_m: &'a dyn Fn(f64) -> f64,
    pub visit: &'a mut dyn FnMut([DVec3; 3]),
}

#[derive(Clone, Copy)]
struct Corner {
    point: I64Vec2,
    vertex: DVec3,
}

impl Corner {
    fn new(lattice: &impl Lattice, point: I64Vec2) -> Self {
        Self {
            point,
            vertex: lattice.vertex(point),
        }
    }
}

/// The two triangles of the square at a column and a row, each with its right angle first. The
/// square's corners are given anticlockwise from the one with the least X and Y.
pub(super) fn split_square<T: Copy>(square: I64Vec2, [a, b, c, d]: [T; 4]) -> [[T; 3]; 2] {
    if (square.x + square.y) & 1 == 0 {
        [[b, c, a], [d, a, c]]
    } else {
        [[a, b, d], [c, d, b]]
    }
}

/// The corners of the unit square, in the order that [`split_square`] takes.
pub(super) const SQUARE_CORNERS: [I64Vec2; 4] =
    [I64Vec2::ZERO, I64Vec2::X, I64Vec2::ONE, I64Vec2::Y];

impl Request<'_> {
    /// Covers the square at a column and a row, whose side is a power of two in lattice units.
    pub fn cover_square(&mut self, lattice: &impl Lattice, square: I64Vec2, side: i64) {
        let corners = SQUARE_CORNERS.map(|corner| Corner::new(lattice, (square + corner) * side));
        for triangle in split_square(square, corners) {
            self.cover_triangle(lattice, triangle);
        }
    }

    /// Visits a triangle that needs no cutting, if it is wanted.
    pub fn offer(&mut self, triangle: [DVec3; 3]) {
        if (self.is_wanted)(&Aabb::from_points(triangle)) {
            (self.visit)(triangle);
        }
    }

    fn cover_triangle(&mut self, lattice: &impl Lattice, [apex, from, to]: [Corner; 3]) {
        let min = apex.point.min(from.point).min(to.point);
        let max = apex.point.max(from.point).max(to.point);
        if !lattice.overlaps(min, max) {
            return;
        }
        let triangle = [apex.vertex, from.vertex, to.vertex];
        let is_finest = max - min == I64Vec2::ONE;
        if is_finest {
            return self.offer(triangle);
        }

        let middle = (from.point + to.point) / 2;
        let [start, end] = [from.vertex.truncate(), to.vertex.truncate()];
        let edge_length_m = start.distance(end);
        let error_m = lattice.error_m(middle, edge_length_m);
        let bounds = Aabb::from_points(triangle).add_half_extents(DVec3::Z * error_m);
        if !(self.is_wanted)(&bounds) {
            return;
        }
        let distance_m = start.midpoint(end).distance(self.centre) - NESTED_RADIUS * edge_length_m;
        if error_m <= (self.tolerance_m)(distance_m.max(0.0)) {
            return (self.visit)(triangle);
        }

        let middle = Corner::new(lattice, middle);
        let mut halves = [[middle, apex, from], [middle, to, apex]];
        if end.distance_squared(self.centre) < start.distance_squared(self.centre) {
            halves.reverse();
        }
        for half in halves {
            self.cover_triangle(lattice, half);
        }
    }
}
