//! The rays of a sensor.
//!
//! In a sensor's own axes, X is right, Y is ahead and Z is up.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use glam::{DMat3, DVec2, DVec3, Vec2, Vec3};

use crate::math::direction;

/// The position and orientation of a sensor in the world.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SensorPose {
    /// The sensor's position.
    pub position: DVec3,
    /// The sensor's right, forward and up directions, as columns.
    pub axes: DMat3,
}

/// The way in which a grid's rays are spaced.
#[derive(Debug, Clone, Copy)]
enum Projection {
    /// The rays pass through evenly spaced points of a plane 1 m ahead.
    Pinhole { focal_length_px: f64 },
    /// The rays lie at even angles around the up axis. Azimuths are clockwise from straight ahead.
    Sweep {
        first_azimuth_rad: f64,
        step_rad: f64,
    },
}

/// A grid of rays, each of which takes its X and Y from its column and its Z from its row.
///
/// The rays are not of unit length. The *depth* of a hit is its distance in lengths of its ray.
#[derive(Debug, Clone)]
pub(crate) struct RayGrid {
    /// The X and Y of each column, from the left.
    pub columns: Vec<Vec2>,
    /// The Z of each row, from the top.
    pub rows: Vec<f32>,
    projection: Projection,
}

/// The part of a [`RayGrid`] outside which no ray hits a given triangle.
pub(super) struct GridBounds {
    pub rows: Range<usize>,
    /// The runs of columns. The second is used only where a triangle wraps round a sweep's ends.
    pub columns: [Range<usize>; 2],
}

impl RayGrid {
    /// The rays through the middle of each pixel of a pinhole camera. Their depth is the distance
    /// along the optical axis.
    pub fn pinhole([width, height]: [usize; 2], fov_y_rad: f64) -> Self {
        let focal_length_px = Self::focal_length_px(height, fov_y_rad);
        let offset = |index: usize, count: usize| {
            ((index as f64 + 0.5 - count as f64 / 2.0) / focal_length_px) as f32
        };
        Self {
            columns: (0..width)
                .map(|column| Vec2::new(offset(column, width), 1.0))
                .collect(),
            rows: (0..height).map(|row| -offset(row, height)).collect(),
            projection: Projection::Pinhole { focal_length_px },
        }
    }

    /// The focal length of a pinhole camera whose image is `height` pixels high.
    pub fn focal_length_px(height: usize, fov_y_rad: f64) -> f64 {
        height as f64 / 2.0 / libm::tan(fov_y_rad / 2.0)
    }

    /// The rays through the middle of each cell of a sector, which is centred `azimuth_rad` to the
    /// right of straight ahead.
    pub fn sweep(
        [width, height]: [usize; 2],
        [fov_x_rad, fov_y_rad]: [f64; 2],
        azimuth_rad: f64,
    ) -> Self {
        let step_rad = fov_x_rad / width as f64;
        let first_azimuth_rad = azimuth_rad + (step_rad - fov_x_rad) / 2.0;
        let column =
            |index| direction(PI / 2.0 - first_azimuth_rad - index as f64 * step_rad).as_vec2();
        let row =
            |index| libm::tan(fov_y_rad * (0.5 - (index as f64 + 0.5) / height as f64)) as f32;
        Self {
            columns: (0..width).map(column).collect(),
            rows: (0..height).map(row).collect(),
            projection: Projection::Sweep {
                first_azimuth_rad,
                step_rad,
            },
        }
    }

    /// The ray at a column and a row, in the sensor's axes.
    pub fn ray(&self, column: usize, row: usize) -> Vec3 {
        self.columns[column].extend(self.rows[row])
    }

    /// The length of the longest ray, which is one at a corner of the grid.
    pub fn max_ray_length(&self) -> f64 {
        self.ray(0, 0).length().into()
    }

    /// The inward normals of some planes through the sensor that enclose all rays, in its axes.
    pub(super) fn enclosing_normals(&self) -> Vec<DVec3> {
        /// The margin that allows for the rays' single precision.
        const MARGIN: f64 = 1e-3;
        match self.projection {
            Projection::Pinhole { .. } => {
                let corner = self.ray(0, 0).as_dvec3().abs() + MARGIN;
                let sides = [-1.0, 1.0].map(|sign| {
                    [
                        DVec3::new(sign, corner.x, 0.0),
                        DVec3::new(0.0, corner.z, sign),
                    ]
                });
                sides.concat()
            }
            Projection::Sweep { step_rad, .. } => {
                let width = self.columns.len();
                if step_rad * width as f64 > PI - MARGIN {
                    return Vec::new();
                }
                let [left, right] = [0, width - 1].map(|column| self.columns[column].as_dvec2());
                let normals = [left * MARGIN - left.perp(), right * MARGIN + right.perp()];
                normals.map(|normal| normal.extend(0.0)).into()
            }
        }
    }

    /// Bounds the rays that may hit a triangle at `min_depth` or deeper. The corners are in the
    /// sensor's axes.
    pub(super) fn bounds(&self, corners: [DVec3; 3], min_depth: f64) -> GridBounds {
        match self.projection {
            Projection::Pinhole { focal_length_px } => {
                self.pinhole_bounds(corners, min_depth, focal_length_px)
            }
            Projection::Sweep {
                first_azimuth_rad,
                step_rad,
            } => self.sweep_bounds(corners, min_depth, first_azimuth_rad, step_rad),
        }
    }

    /// Clips a triangle to the near plane, and bounds the image of what remains.
    fn pinhole_bounds(
        &self,
        corners: [DVec3; 3],
        min_depth: f64,
        focal_length_px: f64,
    ) -> GridBounds {
        let mut min = DVec2::MAX;
        let mut max = DVec2::MIN;
        let mut include = |point: DVec3| {
            let pixel = DVec2::new(point.x, -point.z) * (focal_length_px / point.y);
            min = min.min(pixel);
            max = max.max(pixel);
        };
        for corner in corners {
            if corner.y >= min_depth {
                include(corner);
            }
        }
        for (from, to) in edges(corners) {
            if (from.y < min_depth) != (to.y < min_depth) {
                let crossing = from.lerp(to, (min_depth - from.y) / (to.y - from.y));
                include(crossing.with_y(min_depth));
            }
        }

        let width = self.columns.len();
        let height = self.rows.len();
        let centre = (DVec2::new(width as f64, height as f64) - 1.0) / 2.0;
        min += centre;
        max += centre;
        GridBounds {
            rows: indexes_between(min.y, max.y, height),
            columns: [indexes_between(min.x, max.x, width), 0..0],
        }
    }

    /// Bounds the elevations and the azimuths of a triangle.
    fn sweep_bounds(
        &self,
        corners: [DVec3; 3],
        min_depth: f64,
        first_azimuth_rad: f64,
        step_rad: f64,
    ) -> GridBounds {
        let width = self.columns.len();
        // Seen from above, an edge with a positive winding runs anticlockwise around the sensor.
        let edges = edges(corners).map(|(from, to)| (from.truncate(), to.truncate()));
        let windings = edges.map(|(from, to)| from.perp_dot(to));
        let surrounds_sensor = windings.iter().all(|winding| *winding >= 0.0)
            || windings.iter().all(|winding| *winding <= 0.0);

        // The depth of a sweep's ray is the horizontal distance.
        let nearest = if surrounds_sensor {
            min_depth
        } else {
            let [first, second, third] = edges.map(|(from, to)| distance_to_segment(from, to));
            first.min(second).min(third).max(min_depth)
        };
        let farthest = edges
            .iter()
            .map(|(from, _)| from.length())
            .fold(min_depth, f64::max);

        // The extreme heights and depths bound the slope, which is the Z of a row.
        let heights = DVec3::from(corners.map(|corner| corner.z));
        let lowest = heights.min_element();
        let highest = heights.max_element();
        let min_slope = (lowest / nearest).min(lowest / farthest);
        let max_slope = (highest / nearest).max(highest / farthest);
        let rows_above = |slope: f64| self.rows.partition_point(|row| f64::from(*row) > slope);
        let rows = rows_above(max_slope + 1e-5)..rows_above(min_slope - 1e-5);
        if surrounds_sensor || rows.is_empty() {
            return GridBounds {
                rows,
                columns: [0..width, 0..0],
            };
        }

        // Seen from outside, the triangle spans less than half a turn. Its leftmost and rightmost
        // corners are the ones at which the winding changes its sign.
        let is_leftmost =
            |index: &usize| windings[*index] <= 0.0 && windings[(index + 2) % 3] >= 0.0;
        let is_rightmost =
            |index: &usize| windings[*index] >= 0.0 && windings[(index + 2) % 3] <= 0.0;
        let azimuth_rad = |index: usize| libm::atan2(corners[index].x, corners[index].y);
        let left_rad = azimuth_rad((0..3).find(is_leftmost).unwrap_or(0));
        let right_rad = azimuth_rad((0..3).find(is_rightmost).unwrap_or(0));
        let start_rad = (left_rad - first_azimuth_rad).rem_euclid(TAU);
        let span_rad = (right_rad - left_rad).rem_euclid(TAU);
        let columns_from = |from_rad: f64| {
            indexes_between(from_rad / step_rad, (from_rad + span_rad) / step_rad, width)
        };
        GridBounds {
            rows,
            columns: [columns_from(start_rad), columns_from(start_rad - TAU)],
        }
    }
}

/// The edges of a triangle, each from one corner to the next.
fn edges([a, b, c]: [DVec3; 3]) -> [(DVec3, DVec3); 3] {
    [(a, b), (b, c), (c, a)]
}

/// The distance from the origin to the segment between two points.
fn distance_to_segment(from: DVec2, to: DVec2) -> f64 {
    let fraction = -from.dot(to - from) / from.distance_squared(to).max(f64::MIN_POSITIVE);
    from.lerp(to, fraction.clamp(0.0, 1.0)).length()
}

/// The indexes below `count` that lie between `min` and `max`, with a margin for rounding.
fn indexes_between(min: f64, max: f64, count: usize) -> Range<usize> {
    const MARGIN: f64 = 0.1;
    // The casts round down, and turn negative values into 0.
    let start = (min + 1.0 - MARGIN) as usize;
    let end = (max + 1.0 + MARGIN) as usize;
    start.min(count)..end.min(count)
}
