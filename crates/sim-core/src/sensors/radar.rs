//! A radar: one return for each ray that hits something, and two images of those returns.
//!
//! The game's formulas are not published. The rays, the angles, the cross-section and the
//! signal-to-noise ratio follow frames that were recorded in release 0.28.2.

use std::f64::consts::{PI, TAU};

use glam::DVec3;

use super::RenderInput;
use super::lidar::rainbow;
use super::render_input::RayHit;
use crate::render::RayGrid;

/// The standard deviation of the noise on the range.
const RANGE_NOISE_M: f64 = 0.002;
/// The standard deviation of the noise on the Doppler velocity.
const DOPPLER_NOISE_MPS: f64 = 0.002;
/// The signal-to-noise ratio of a cross-section of 1 m² at 1 m. The ratio falls with the fourth
/// power of the range.
const GAIN: f64 = 8.9242e20;
/// The weight from which the cross-section is computed if a return's own weight is lower.
const MIN_WEIGHT: f64 = 1e-7;

/// The settings of a radar.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Radar {
    /// The numbers of columns and rows of rays. Neither may be zero.
    pub size: [usize; 2],
    /// The vertical field of view, which must be under half a turn. The rays are those of a pinhole
    /// camera with square pixels.
    pub fov_y_rad: f64,
    /// The radar sees through surfaces that are nearer than this.
    pub near_m: f64,
    /// The minimum and the maximum range that the radar reports.
    pub ranges_m: [f64; 2],
}

/// The echo of one of a radar's rays.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RadarReturn {
    /// The distance from the sensor.
    pub range_m: f64,
    /// The rate at which the range shrinks.
    pub closing_mps: f64,
    /// The true horizontal distance to the right, for each metre ahead.
    pub right_per_ahead: f64,
    /// The horizontal angle that is reported, positive to the right. Both angles grow evenly from
    /// ray to ray, although the true angles of a pinhole camera's rays do not.
    pub azimuth_rad: f64,
    /// The vertical angle that is reported, positive downwards.
    pub elevation_rad: f64,
    /// The radar cross-section, which is always above zero.
    pub cross_section_m2: f64,
    /// The signal-to-noise ratio, which is always above zero.
    pub signal_to_noise: f64,
    /// The strength of the reflection, from 0 to 1.
    pub weight: f64,
}

impl Radar {
    /// Returns the echoes row by row, from the top left.
    pub fn render(&self, input: &RenderInput) -> Vec<RadarReturn> {
        let [columns, rows] = self.size.map(|count| count as f64);
        let [min_range_m, max_range_m] = self.ranges_m;
        let fov_y_rad = self.fov_y_rad;
        let fov_x_rad = fov_y_rad * columns / rows;
        let focal_length_px = RayGrid::focal_length_px(self.size[1], fov_y_rad);
        let rays = RayGrid::pinhole(self.size, fov_y_rad);
        input.scan(&rays, self.near_m, max_range_m, |hit| {
            let range_m = f64::from(hit.range_m);
            if range_m < min_range_m {
                return None;
            }

            let offset_m = hit.offset_m.as_dvec3();
            let instance = &hit.shading.instance;
            let target_velocity_mps = match instance.motion {
                Some(motion) => motion.velocity_at(input.sensor_pose.position + offset_m),
                None => DVec3::ZERO,
            };
            let closing_mps = (input.velocity_mps - target_velocity_mps).dot(offset_m) / range_m;

            let noise = hit.noise.vector(1.0);
            let range_m = (range_m + RANGE_NOISE_M * noise.x).max(RANGE_NOISE_M);
            let range_squared = range_m * range_m;
            let weight = weight(&hit);
            let cross_section_m2 = 4.0 * PI * range_squared * weight.max(MIN_WEIGHT);

            let right_px = hit.column as f64 + 0.5 - columns / 2.0;
            let down_px = hit.row as f64 + 0.5 - rows / 2.0;
            Some(RadarReturn {
                range_m,
                closing_mps: closing_mps + DOPPLER_NOISE_MPS * noise.y,
                right_per_ahead: right_px / focal_length_px,
                azimuth_rad: fov_x_rad * right_px / columns,
                elevation_rad: fov_y_rad * down_px / rows,
                cross_section_m2,
                signal_to_noise: GAIN * cross_section_m2 / (range_squared * range_squared),
                weight,
            })
        })
    }
}

/// The weight of a return, which is half the cosine of the angle of incidence except on the ground.
/// A recorded frame has a weight of 0.49 for the tail of a car.
///
/// In the recorded frames, grazed ground mostly has no weight, and steeper ground is speckled:
/// about half of its rays have a small one.
#[inline]
fn weight(hit: &RayHit) -> f64 {
    const MIN_GROUND_FACING: f64 = 0.2;
    let facing = f64::from(hit.facing());
    if !hit.shading.instance.is_ground {
        facing / 2.0
    } else if facing > MIN_GROUND_FACING && (hit.column + hit.row).is_multiple_of(2) {
        facing * facing * facing / 2.0
    } else {
        0.0
    }
}

/// The sizes and the extents of a radar's two images: the plan view and the range-Doppler image.
///
/// Each image is RGBA on black, with its bottom row first.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RadarBins {
    /// The number of range bins, which is the width of both images.
    pub ranges: usize,
    /// The number of azimuth bins, which is the height of the plan view.
    pub azimuths: usize,
    /// The number of velocity bins, which is the height of the range-Doppler image.
    pub velocities: usize,
    /// The minimum and the maximum range that are shown.
    pub ranges_m: [f64; 2],
    /// The minimum and the maximum closing speed that are shown.
    pub closing_mps: [f64; 2],
    /// The largest azimuth that is shown, to either side.
    pub half_angle_rad: f64,
}

/// The dot with which an image shows one return.
struct Dot {
    /// The position from the left edge, as a fraction of the width.
    x: f64,
    /// The position from the bottom edge, as a fraction of the height.
    y: f64,
    colour: [u8; 3],
}

impl RadarBins {
    /// Draws the view from above, with the radar in the middle of the bottom edge.
    ///
    /// Approaching targets are red, and receding ones are blue.
    pub fn plan_view(&self, returns: &[RadarReturn]) -> Vec<[u8; 4]> {
        let [_, max_range_m] = self.ranges_m;
        let half_width_m = max_range_m * libm::sin(self.half_angle_rad.min(TAU / 4.0));
        self.draw(self.azimuths, returns, |echo| {
            let ahead_m = echo.range_m / (1.0 + echo.right_per_ahead * echo.right_per_ahead).sqrt();
            let right_m = ahead_m * echo.right_per_ahead;
            let closing = fraction_of(echo.closing_mps, self.closing_mps).clamp(0.0, 1.0);
            Dot {
                x: 0.5 + 0.5 * right_m / half_width_m,
                y: ahead_m / max_range_m,
                colour: rainbow(1.0 - closing as f32),
            }
        })
    }

    /// Draws the range to the right and the closing speed upwards. Stronger returns are brighter.
    pub fn range_doppler(&self, returns: &[RadarReturn]) -> Vec<[u8; 4]> {
        self.draw(self.velocities, returns, |echo| {
            // The scale runs from far ground at about 110 dB to a car close by at about 220 dB.
            let level_db = 10.0 * libm::log10(echo.signal_to_noise);
            let brightness =
                (255.0 * fraction_of(level_db, [90.0, 220.0])).clamp(32.0, 255.0) as u8;
            Dot {
                x: fraction_of(echo.range_m, self.ranges_m),
                y: fraction_of(echo.closing_mps, self.closing_mps),
                colour: [brightness; 3],
            }
        })
    }

    /// Draws a dot for each return. A pixel shows the strongest of the returns that fall on it.
    fn draw(
        &self,
        height: usize,
        returns: &[RadarReturn],
        dot_for: impl Fn(&RadarReturn) -> Dot,
    ) -> Vec<[u8; 4]> {
        let width = self.ranges;
        let is_inside = |fraction: f64| (0.0..1.0).contains(&fraction);
        let max_right_per_ahead = libm::tan(self.half_angle_rad.min(TAU / 4.0));
        // Each pixel is kept with the signal-to-noise ratio of the return that it shows.
        let mut pixels = vec![(0.0, [0, 0, 0, 255]); width * height];
        for echo in returns {
            let is_shown = echo.right_per_ahead.abs() <= max_right_per_ahead
                && is_inside(fraction_of(echo.range_m, self.ranges_m));
            if !is_shown {
                continue;
            }
            let Dot {
                x,
                y,
                colour: [red, green, blue],
            } = dot_for(echo);
            if !is_inside(x) || !is_inside(y) {
                continue;
            }
            let index = (y * height as f64) as usize * width + (x * width as f64) as usize;
            if let Some((strongest, pixel)) = pixels.get_mut(index)
                && echo.signal_to_noise > *strongest
            {
                *strongest = echo.signal_to_noise;
                *pixel = [red, green, blue, 255];
            }
        }
        pixels.into_iter().map(|(_, pixel)| pixel).collect()
    }
}

/// The position of `value` within an interval: 0 at `min`, and 1 at `max`.
fn fraction_of(value: f64, [min, max]: [f64; 2]) -> f64 {
    (value - min) / (max - min)
}
