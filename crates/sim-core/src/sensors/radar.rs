//! A radar: one return for each ray that meets something, and two pictures of them.

use std::f64::consts::TAU;

use glam::DVec3;

use super::Shot;
use super::lidar::rainbow;
use crate::math::direction;
use crate::optics::Fan;

/// Of the range, and of the Doppler velocity.
const NOISE: [f64; 2] = [0.002, 0.002];
/// The cross-section of each square metre that faces the radar: of the ground, of an object and of
/// a vehicle.
const REFLECTIVITY: [f64; 3] = [0.1, 10.0, 1000.0];
/// The signal-to-noise ratio of a cross-section of 1 m² at 1 m. It falls with the fourth power of
/// the range.
const GAIN: f64 = 1e16;

/// A radar's rays.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Radar {
    /// Its rays side by side, and one above the other. Neither is zero.
    pub size: [usize; 2],
    /// How high its beam is; under half a turn. Rays are as far apart sideways.
    pub fov_y_rad: f64,
    /// Nearer surfaces are seen through.
    pub near_m: f64,
    /// The ranges between which it reports.
    pub ranges_m: [f64; 2],
}

/// What one ray has met.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Return {
    /// From the sensor.
    pub range_m: f64,
    /// How fast that shrinks.
    pub closing_mps: f64,
    /// Positive to the right.
    pub azimuth_rad: f64,
    /// Positive upwards.
    pub elevation_rad: f64,
    /// Above zero.
    pub cross_section_m2: f64,
    /// Above zero.
    pub signal_to_noise: f64,
    /// From 0, for a surface that is grazed, to 1.
    pub facing: f64,
}

impl Radar {
    /// Row by row, from the top left.
    pub fn render(&self, shot: &Shot) -> Vec<Return> {
        let [width, height] = self.size.map(|count| count as f64);
        let (wide_rad, high_rad) = ((self.fov_y_rad * width / height).min(TAU), self.fov_y_rad);
        let fan = Fan::sweep(self.size, [wide_rad, high_rad], 0.0);
        shot.scan(&fan, self.near_m, self.ranges_m[1], |hit| {
            let (offset_m, range_m, thing) = (
                hit.offset_m.as_dvec3(),
                f64::from(hit.range_m),
                hit.surface.thing,
            );
            let own_mps = thing.motion.map_or(DVec3::ZERO, |motion| {
                motion.velocity_at(shot.eye.position + offset_m)
            });
            let (noise, facing, range_m2) = (
                hit.noise.vector(1.0),
                f64::from(hit.facing()),
                range_m * range_m,
            );
            let reflectivity =
                REFLECTIVITY[usize::from(!thing.is_ground) + usize::from(thing.motion.is_some())];
            let cell_m2 = range_m2 * (wide_rad / width) * (high_rad / height);
            let cross_section_m2 = (reflectivity * cell_m2 * facing).max(1e-12);
            (range_m >= self.ranges_m[0]).then(|| Return {
                range_m: (range_m + NOISE[0] * noise.x).max(0.0),
                closing_mps: (shot.velocity_mps - own_mps).dot(offset_m) / range_m
                    + NOISE[1] * noise.y,
                azimuth_rad: wide_rad * ((hit.cell[0] as f64 + 0.5) / width - 0.5),
                elevation_rad: high_rad * (0.5 - (hit.cell[1] as f64 + 0.5) / height),
                cross_section_m2,
                signal_to_noise: GAIN * cross_section_m2 / (range_m2 * range_m2),
                facing,
            })
        })
    }
}

/// What the two pictures show. Each is RGBA on black, with its bottom row first.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bins {
    /// The width of both.
    pub ranges: usize,
    /// The height of the plan.
    pub azimuths: usize,
    /// The height of the other.
    pub velocities: usize,
    /// The ranges that are shown.
    pub ranges_m: [f64; 2],
    /// The closing speeds that are shown.
    pub closing_mps: [f64; 2],
    /// How far to each side is shown.
    pub half_angle_rad: f64,
}

impl Bins {
    /// The view from above, with the radar in the middle of the bottom edge. What closes is red,
    /// what leaves blue.
    pub fn plan(&self, returns: &[Return]) -> Vec<[u8; 4]> {
        let half_width_m = self.ranges_m[1] * libm::sin(self.half_angle_rad.min(TAU / 4.0));
        self.picture(self.azimuths, returns, |echo| {
            let place = direction(echo.azimuth_rad) * echo.range_m;
            let colour =
                rainbow(1.0 - share(echo.closing_mps, self.closing_mps).clamp(0.0, 1.0) as f32);
            (
                [
                    0.5 + 0.5 * place.y / half_width_m,
                    place.x / self.ranges_m[1],
                ],
                colour,
            )
        })
    }

    /// Range to the right and closing speed upwards. The stronger a return, the brighter.
    pub fn range_doppler(&self, returns: &[Return]) -> Vec<[u8; 4]> {
        self.picture(self.velocities, returns, |echo| {
            let level = (15.0 * libm::log10(echo.signal_to_noise)).clamp(32.0, 255.0) as u8;
            (
                [
                    share(echo.range_m, self.ranges_m),
                    share(echo.closing_mps, self.closing_mps),
                ],
                [level; 3],
            )
        })
    }

    /// Each pixel shows the strongest return in it.
    fn picture(
        &self,
        height: usize,
        returns: &[Return],
        mark: impl Fn(&Return) -> ([f64; 2], [u8; 3]),
    ) -> Vec<[u8; 4]> {
        let mut pixels = vec![(0.0, [0, 0, 0, 255]); self.ranges * height];
        let is_within = |share: f64| (0.0..1.0).contains(&share);
        let is_shown = |echo: &&Return| {
            echo.azimuth_rad.abs() <= self.half_angle_rad
                && is_within(share(echo.range_m, self.ranges_m))
        };
        for echo in returns.iter().filter(is_shown) {
            let ([x, y], [red, green, blue]) = mark(echo);
            let index =
                || (y * height as f64) as usize * self.ranges + (x * self.ranges as f64) as usize;
            let pixel = (is_within(x) && is_within(y))
                .then(index)
                .and_then(|index| pixels.get_mut(index));
            if let Some(pixel) = pixel.filter(|(strongest, _)| echo.signal_to_noise > *strongest) {
                *pixel = (echo.signal_to_noise, [red, green, blue, 255]);
            }
        }
        pixels.into_iter().map(|(_, pixel)| pixel).collect()
    }
}

fn share(value: f64, [least, most]: [f64; 2]) -> f64 {
    (value - least) / (most - least)
}
