//! A lidar. All rays of one reading are cast at the same instant.

use std::f64::consts::TAU;

use super::RenderInput;
use crate::render::RayGrid;

/// The standard deviation of the noise on each coordinate of a point.
const NOISE_M: f64 = 0.001;
/// The lidar sees through surfaces that are nearer than this.
const NEAR_M: f64 = 0.01;

/// The settings of a lidar.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Lidar {
    /// The number of rays side by side, and the number of channels. Neither may be zero.
    pub size: [usize; 2],
    /// The width and the height of the scanned sector. The height must be under half a turn.
    pub span_rad: [f64; 2],
    /// The rate at which the sector rotates clockwise, seen from above.
    pub turns_per_s: f64,
    /// The level's time at which the sector was centred on the sensor's direction.
    pub started_at_s: f64,
    /// The maximum range.
    pub range_m: f64,
    /// Whether each point has the colour of its class. Otherwise the colour shows its range.
    pub is_annotated: bool,
}

/// World positions with their colours, from the top channel down, and clockwise in each channel.
pub type PointCloud = Vec<([f32; 3], [u8; 3])>;

impl Lidar {
    /// Returns a point for each ray that hits something.
    pub fn render(&self, input: &RenderInput) -> PointCloud {
        let turns = self.turns_per_s * (input.snapshot.level_time_s - self.started_at_s);
        let rays = RayGrid::sweep(self.size, self.span_rad, TAU * turns.fract());
        input.scan(&rays, NEAR_M, self.range_m, |hit| {
            let point =
                input.sensor_pose.position + hit.offset_m.as_dvec3() + hit.noise.vector(NOISE_M);
            let colour = if self.is_annotated {
                hit.view.class_colour(hit.shading, hit.offset_m)
            } else {
                rainbow(hit.range_m / self.range_m as f32)
            };
            Some((point.as_vec3().into(), colour))
        })
    }
}

/// A colour scale that runs from red at 0, through green, to blue at 1.
pub(super) fn rainbow(fraction: f32) -> [u8; 3] {
    let hue = 4.0 * fraction;
    // The cast saturates, which clamps each channel.
    [2.0 - hue, hue.min(4.0 - hue), hue - 2.0].map(|channel| (255.0 * channel) as u8)
}
