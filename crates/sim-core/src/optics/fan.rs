//! The rays of a sensor. In the eye's own axes X is right, Y is ahead and Z is up.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use glam::{DMat3, DVec2, DVec3, Vec2, Vec3};

use crate::math::direction;

/// Where a sensor is, and how it is turned.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Eye {
    /// In the world.
    pub position: DVec3,
    /// Its right, its forward and its up.
    pub axes: DMat3,
}

#[derive(Debug, Clone, Copy)]
enum Lens {
    /// Rays through a plane 1 m ahead.
    Pinhole { pixels_per_m: f64 },
    /// Rays at even angles, around the up axis.
    Sweep { first_rad: f64, step_rad: f64 },
}

/// A grid of rays, of which each takes its X and Y from its column and its Z from its row.
///
/// The *depth* of a hit is its distance in lengths of its ray.
#[derive(Debug, Clone)]
pub(crate) struct Fan {
    /// From the left.
    pub columns: Vec<Vec2>,
    /// From the top.
    pub rows: Vec<f32>,
    lens: Lens,
}

impl Fan {
    /// Through the middle of each pixel. Depth is measured along the optical axis.
    pub fn pinhole([width, height]: [usize; 2], fov_y_rad: f64) -> Self {
        let pixels_per_m = Self::focal_length_px(height, fov_y_rad);
        let offset = |index: usize, count: usize| {
            ((index as f64 + 0.5 - count as f64 / 2.0) / pixels_per_m) as f32
        };
        Self {
            columns: (0..width)
                .map(|column| Vec2::new(offset(column, width), 1.0))
                .collect(),
            rows: (0..height).map(|row| -offset(row, height)).collect(),
            lens: Lens::Pinhole { pixels_per_m },
        }
    }

    pub fn focal_length_px(height: usize, fov_y_rad: f64) -> f64 {
        height as f64 / 2.0 / libm::tan(fov_y_rad / 2.0)
    }

    /// Through the middle of each cell of a sector, whose own middle lies `turned_rad` to the
    /// right.
    pub fn sweep(
        [width, height]: [usize; 2],
        [wide_rad, high_rad]: [f64; 2],
        turned_rad: f64,
    ) -> Self {
        let step_rad = wide_rad / width as f64;
        let first_rad = turned_rad + (step_rad - wide_rad) / 2.0;
        let column = |index| direction(PI / 2.0 - first_rad - index as f64 * step_rad).as_vec2();
        let row = |index| libm::tan(high_rad * (0.5 - (index as f64 + 0.5) / height as f64)) as f32;
        let (columns, rows) = (
            (0..width).map(column).collect(),
            (0..height).map(row).collect(),
        );
        Self {
            columns,
            rows,
            lens: Lens::Sweep {
                first_rad,
                step_rad,
            },
        }
    }

    pub fn ray(&self, column: usize, row: usize) -> Vec3 {
        self.columns[column].extend(self.rows[row])
    }

    /// The length of the longest ray.
    pub fn longest(&self) -> f64 {
        self.ray(0, 0).length().into()
    }

    /// The rows, and the one or two runs of columns, beyond which no ray meets a triangle deeper
    /// than `near`.
    pub(super) fn bounds(
        &self,
        corners: [DVec3; 3],
        near: f64,
    ) -> (Range<usize>, [Range<usize>; 2]) {
        let edges = [0, 1, 2].map(|index| (corners[index], corners[(index + 1) % 3]));
        let width = self.columns.len();
        match self.lens {
            Lens::Pinhole { pixels_per_m } => {
                let cuts = edges
                    .into_iter()
                    .filter(|(from, to)| (from.y < near) != (to.y < near));
                let cuts = cuts.map(|(from, to)| {
                    from.lerp(to, (near - from.y) / (to.y - from.y))
                        .with_y(near)
                });
                let seen = corners
                    .into_iter()
                    .filter(|corner| corner.y >= near)
                    .chain(cuts);
                let places =
                    seen.map(|point| DVec2::new(point.x, -point.z) * (pixels_per_m / point.y));
                let (least, most) = places
                    .fold((DVec2::MAX, DVec2::MIN), |(least, most), place| {
                        (least.min(place), most.max(place))
                    });
                let middle = (DVec2::new(width as f64, self.rows.len() as f64) - 1.0) / 2.0;
                let (least, most) = (least + middle, most + middle);
                (
                    between(least.y, most.y, self.rows.len()),
                    [between(least.x, most.x, width), 0..0],
                )
            }
            Lens::Sweep {
                first_rad,
                step_rad,
            } => {
                let edges = edges.map(|(from, to)| (from.truncate(), to.truncate()));
                let turns = edges.map(|(from, to)| from.perp_dot(to));
                let is_around =
                    turns.iter().all(|turn| *turn >= 0.0) || turns.iter().all(|turn| *turn <= 0.0);
                let [first, second, third] = edges.map(|(from, to)| {
                    let share =
                        -from.dot(to - from) / from.distance_squared(to).max(f64::MIN_POSITIVE);
                    from.lerp(to, share.clamp(0.0, 1.0)).length()
                });
                let nearest = if is_around {
                    near
                } else {
                    first.min(second).min(third).max(near)
                };
                let farthest = edges
                    .iter()
                    .map(|(from, _)| from.length())
                    .fold(near, f64::max);
                let heights = DVec3::from(corners.map(|corner| corner.z));
                let (low, high) = (heights.min_element(), heights.max_element());
                let (low, high) = (
                    (low / nearest).min(low / farthest),
                    (high / nearest).max(high / farthest),
                );
                let above = |slope: f64| self.rows.partition_point(|row| f64::from(*row) > slope);
                let rows = above(high + 1e-5)..above(low - 1e-5);
                if is_around || rows.is_empty() {
                    return (rows, [0..width, 0..0]);
                }
                // Seen from outside it spans less than half a turn, and one edge leads from its
                // left to its right.
                let is_leftmost =
                    |index: &usize| turns[*index] <= 0.0 && turns[(index + 2) % 3] >= 0.0;
                let is_rightmost =
                    |index: &usize| turns[*index] >= 0.0 && turns[(index + 2) % 3] <= 0.0;
                let [left_rad, right_rad] = [(0..3).find(is_leftmost), (0..3).find(is_rightmost)]
                    .map(|index| {
                        let corner = corners[index.unwrap_or_default()];
                        libm::atan2(corner.x, corner.y)
                    });
                let start_rad = (left_rad - first_rad).rem_euclid(TAU);
                let span_rad = (right_rad - left_rad).rem_euclid(TAU);
                let run = |from_rad: f64| {
                    between(from_rad / step_rad, (from_rad + span_rad) / step_rad, width)
                };
                (rows, [run(start_rad), run(start_rad - TAU)])
            }
        }
    }
}

/// The whole numbers between two, with a margin for rounding.
fn between(least: f64, most: f64, count: usize) -> Range<usize> {
    const MARGIN: f64 = 0.1;
    ((least + 1.0 - MARGIN) as usize).min(count)..((most + 1.0 + MARGIN) as usize).min(count)
}
