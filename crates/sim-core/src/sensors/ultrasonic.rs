//! An ultrasonic sensor: the range of the nearest surface in a cone.

use super::RenderInput;
use crate::render::RayGrid;

/// The standard deviation of the noise on the range, and also the shortest range that is reported.
const NOISE_M: f64 = 0.001;
/// The ground sends no echo back to a ray that meets it at less than 45°.
const MIN_GROUND_FACING: f32 = 0.7;

/// The settings of an ultrasonic sensor.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ultrasonic {
    /// The numbers of columns and rows of rays. Neither may be zero.
    pub size: [usize; 2],
    /// The vertical field of view, which must be under half a turn.
    pub fov_y_rad: f64,
    /// The sensor sees through surfaces that are nearer than this.
    pub near_m: f64,
    /// The minimum and the maximum range that the sensor reports.
    pub ranges_m: [f64; 2],
    /// The number of nearest hits that make up [`UltrasonicReading::window_m`].
    pub window_rays: usize,
}

/// One reading of an ultrasonic sensor.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct UltrasonicReading {
    /// The range of the nearest surface.
    pub range_m: f64,
    /// The minimum and the maximum range among the nearest [`Ultrasonic::window_rays`] hits.
    pub window_m: [f64; 2],
}

impl Ultrasonic {
    /// Returns the reading, or `None` if nothing is in range.
    pub fn render(&self, input: &RenderInput) -> Option<UltrasonicReading> {
        let [columns, rows] = self.size;
        let [min_range_m, max_range_m] = self.ranges_m;
        // Maps a column or a row to between -1 and 1.
        let normalised = |index: usize, count: usize| (2 * index + 1) as f64 / count as f64 - 1.0;
        let rays = RayGrid::pinhole(self.size, self.fov_y_rad);
        let mut ranges_m = input.scan(&rays, self.near_m, max_range_m, |hit| {
            let x = normalised(hit.column, columns);
            let y = normalised(hit.row, rows);
            let is_in_cone = x * x + y * y <= 1.0;
            let echoes = !hit.shading.instance.is_ground || hit.facing() > MIN_GROUND_FACING;
            let range_m = f64::from(hit.range_m);
            (is_in_cone && echoes && range_m >= min_range_m).then_some(range_m)
        });
        if ranges_m.is_empty() {
            return None;
        }

        let last_in_window = self.window_rays.clamp(1, ranges_m.len()) - 1;
        let (nearer_m, farthest_m, _) =
            ranges_m.select_nth_unstable_by(last_in_window, f64::total_cmp);
        let nearest_m = nearer_m.iter().copied().fold(*farthest_m, f64::min);
        let with_noise = |range_m: f64| (range_m + input.noise.vector(NOISE_M).x).max(NOISE_M);
        Some(UltrasonicReading {
            range_m: with_noise(nearest_m),
            window_m: [with_noise(nearest_m), with_noise(*farthest_m)],
        })
    }
}
