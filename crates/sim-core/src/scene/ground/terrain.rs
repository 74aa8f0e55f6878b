//! A heightmap that is ready to be cut into triangles.

use glam::{DVec2, DVec3, I64Vec2};
use parry3d_f64::bounding_volume::Aabb;

use super::Heightmap;
use super::bisection::{Lattice, Request, SQUARE_CORNERS, split_square};
use crate::scene::MIN_DRIVABLE_NORMAL_Z;
use crate::scene::ray::{plane_height_m, triangle_normal};

/// The error of the samples on and beyond the border. Being more than any tolerance, it keeps all
/// of the border's samples, which the ground outside joins.
const BORDER_ERROR_M: f32 = 1e9;
/// A body meets at most this many squares along each axis. Finer squares are taken in blocks.
const MAX_SQUARES_ACROSS_BODY: f64 = 64.0;

/// A finished heightmap, and what is known about its shape.
#[derive(Debug, PartialEq)]
pub(super) struct Terrain {
    pub heightmap: Heightmap,
    /// For each sample, the error of leaving it out, as [`Lattice::error_m`] defines it.
    errors_m: Vec<f32>,
    /// Whether any triangle is too steep to drive on.
    pub has_cliffs: bool,
}

impl Terrain {
    pub fn new(heightmap: Heightmap) -> Self {
        let size = heightmap.last_sample() + 1;
        let mut terrain = Self {
            has_cliffs: heightmap.min_normal_z() < MIN_DRIVABLE_NORMAL_Z,
            errors_m: vec![BORDER_ERROR_M; size.element_product() as usize],
            heightmap,
        };
        // The errors are summed from the shortest edges up.
        let mut step = 1;
        while step < size.max_element() {
            terrain.measure_edges(I64Vec2::new(step, 2 * step), step);
            terrain.measure_edges(I64Vec2::new(2 * step, step), step);
            terrain.measure_edges(I64Vec2::splat(step), step);
            step *= 2;
        }
        terrain
    }

    /// Sets the errors of the inner samples from `first` on, at every second `step`.
    fn measure_edges(&mut self, first: I64Vec2, step: i64) {
        let last = self.heightmap.last_sample();
        let stride = 2 * step as usize;
        for y in (first.y..last.y).step_by(stride) {
            for x in (first.x..last.x).step_by(stride) {
                let middle = I64Vec2::new(x, y);
                // The sample halves a side of a square, or else a diagonal.
                let (to_end, to_inner_middle) = if first.x < first.y {
                    (I64Vec2::X * step, I64Vec2::splat(step / 2))
                } else if first.y < first.x {
                    (I64Vec2::Y * step, I64Vec2::splat(step / 2))
                } else if (x ^ y) & (2 * step) == 0 {
                    (I64Vec2::splat(step), I64Vec2::X * step)
                } else {
                    (I64Vec2::new(step, -step), I64Vec2::X * step)
                };
                let mut inner_error_m = 0.0_f32;
                if to_inner_middle != I64Vec2::ZERO {
                    for offset in [to_inner_middle, to_inner_middle.perp()] {
                        inner_error_m = inner_error_m
                            .max(self.stored_error_m(middle + offset))
                            .max(self.stored_error_m(middle - offset));
                    }
                }
                let [from_m, middle_m, to_m] = [middle - to_end, middle, middle + to_end]
                    .map(|sample| self.heightmap.sample_height_m(sample));
                let own_error_m = (middle_m - from_m.midpoint(to_m)).abs() as f32;
                self.errors_m[(y * (last.x + 1) + x) as usize] = own_error_m + inner_error_m;
            }
        }
    }

    fn stored_error_m(&self, sample: I64Vec2) -> f32 {
        let last = self.heightmap.last_sample();
        let sample = sample.clamp(I64Vec2::ZERO, last);
        self.errors_m[(sample.y * (last.x + 1) + sample.x) as usize]
    }

    /// Covers at least the ground within `radius_m` of the request's centre.
    pub fn triangulate(&self, radius_m: f64, request: &mut Request) {
        let last = self.heightmap.last_sample();
        let side = (last.max_element() as u64).next_power_of_two();
        request.cover_square(self, I64Vec2::ZERO, side as i64);

        // Outside, each stretch of the border runs on as a strip, and each corner as a plain.
        let [min, max] =
            [-1.0, 1.0].map(|sign| self.heightmap.square_at(request.centre + sign * radius_m));
        let outer_min = min.min(I64Vec2::NEG_ONE);
        let outer_max = max.max(last) + 1;
        let mut cover = |from: I64Vec2, to: I64Vec2| {
            let corners = SQUARE_CORNERS.map(|corner| self.vertex(from + (to - from) * corner));
            for triangle in split_square(from, corners) {
                request.offer(triangle);
            }
        };
        let outside = |axis: usize| {
            let before = (min[axis] < 0).then_some([outer_min[axis], 0]);
            let after = (max[axis] >= last[axis]).then_some([last[axis], outer_max[axis]]);
            before.into_iter().chain(after)
        };
        let inside = |axis: usize| {
            (min[axis].max(0)..last[axis].min(max[axis] + 1)).map(|index| [index, index + 1])
        };
        for [left, right] in outside(0) {
            for [bottom, top] in inside(1).chain(outside(1)) {
                cover(I64Vec2::new(left, bottom), I64Vec2::new(right, top));
            }
        }
        for [bottom, top] in outside(1) {
            for [left, right] in inside(0) {
                cover(I64Vec2::new(left, bottom), I64Vec2::new(right, top));
            }
        }
    }

    /// Visits the triangles over and under `bounds`, except in squares that lie wholly below it.
    pub fn for_each_triangle_in(&self, bounds: &Aabb, mut visit: impl FnMut([DVec3; 3])) {
        let [min, max] =
            [bounds.mins, bounds.maxs].map(|corner| self.heightmap.square_at(corner.truncate()));
        let squares_across = (max - min).max_element() as f64 + 1.0;
        let side = (squares_across / MAX_SQUARES_ACROSS_BODY).ceil() as i64;
        for y in min.y.div_euclid(side)..=max.y.div_euclid(side) {
            for x in min.x.div_euclid(side)..=max.x.div_euclid(side) {
                let square = I64Vec2::new(x, y);
                let corners = SQUARE_CORNERS.map(|corner| self.vertex((square + corner) * side));
                if corners.iter().any(|corner| corner.z >= bounds.mins.z) {
                    for triangle in split_square(square, corners) {
                        visit(triangle);
                    }
                }
            }
        }
    }

    /// The height and the upward unit normal at `point`.
    pub fn height_and_normal(&self, point: DVec2) -> (f64, DVec3) {
        let triangle = self.heightmap.triangle_at(point);
        let height_m = plane_height_m(triangle, point);
        (height_m, triangle_normal(triangle))
    }
}

impl Lattice for Terrain {
    fn vertex(&self, point: I64Vec2) -> DVec3 {
        self.heightmap.vertex(point)
    }

    fn error_m(&self, middle: I64Vec2, _: f64) -> f64 {
        self.stored_error_m(middle).into()
    }

    fn overlaps(&self, min: I64Vec2, _: I64Vec2) -> bool {
        min.cmplt(self.heightmap.last_sample()).all()
    }
}
