//! The time of day and the weather, and the light that they give.

use std::f64::consts::TAU;

use fearless_simd::prelude::*;
use glam::{DVec3, Vec3};

use super::lanes::{Floats, Triple};
use crate::math::{blend, direction, smoothstep};

/// The default is a clear sky.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Weather {
    /// From 0 to 1, which hides the sun.
    pub cloud: f64,
    /// What lies `1 / fog_per_m` away has half its contrast in a colour image.
    pub fog_per_m: f64,
}

/// Where the sun stands, and how it moves.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TimeOfDay {
    /// From 0 to 1. As in the game, 0 is noon and 0.5 is midnight.
    pub time: f64,
    /// Whether it advances.
    pub is_playing: bool,
    /// How fast it does by day.
    pub day_scale: f64,
    /// The same by night.
    pub night_scale: f64,
    /// Of a whole day, at a scale of 1.
    pub day_length_s: f64,
    /// Unless zero, the sun's bearing, clockwise from +Y.
    pub azimuth_override_rad: f64,
    /// As it is now.
    pub weather: Weather,
    /// What it turns into, and the seconds that are left until then.
    pub forecast: (Weather, f64),
}

impl Default for TimeOfDay {
    fn default() -> Self {
        Self {
            time: 0.9,
            is_playing: false,
            day_scale: 1.0,
            night_scale: 2.0,
            day_length_s: 1800.0,
            azimuth_override_rad: 0.0,
            weather: Weather::default(),
            forecast: Default::default(),
        }
    }
}

impl TimeOfDay {
    pub(crate) fn advance(&mut self, dt_s: f64) {
        let ((coming, left_s), now) = (self.forecast, self.weather);
        let share = if left_s > dt_s { dt_s / left_s } else { 1.0 };
        self.weather = Weather {
            cloud: blend(now.cloud, coming.cloud, share),
            fog_per_m: blend(now.fog_per_m, coming.fog_per_m, share),
        };
        self.forecast.1 = (left_s - dt_s).max(0.0);
        if self.is_playing {
            let scale = if (0.25..0.75).contains(&self.time) {
                self.night_scale
            } else {
                self.day_scale
            };
            self.time = (self.time + scale * dt_s / self.day_length_s).rem_euclid(1.0);
        }
    }

    /// The sun rises in the east at 6 o'clock, and stands 53° high in the south at noon.
    pub(crate) fn light(&self) -> Daylight {
        let hour = direction(self.time * TAU);
        let mut sun = DVec3::new(-hour.y, -0.6 * hour.x, 0.8 * hour.x);
        if self.azimuth_override_rad != 0.0 {
            let bearing = direction(self.azimuth_override_rad) * sun.truncate().length();
            sun = DVec3::new(bearing.y, bearing.x, sun.z);
        }
        let [day, height] =
            [(sun.z + 0.15) / 0.4, sun.z / 0.4].map(|share| smoothstep(share) as f32);
        let dusk = Vec3::new(1.0, 0.6, 0.35);
        let clear = Daylight {
            fog_per_m: self.weather.fog_per_m as f32,
            sun: sun.as_vec3(),
            direct: dusk.lerp(Vec3::new(1.0, 0.98, 0.92), height)
                * 0.5
                * smoothstep(sun.z / 0.1) as f32,
            ambient: Vec3::new(0.1, 0.11, 0.17).lerp(Vec3::new(0.6, 0.62, 0.66), day),
            zenith: Vec3::new(0.01, 0.02, 0.06).lerp(Vec3::new(0.27, 0.5, 0.87), day),
            horizon: Vec3::new(0.04, 0.05, 0.1)
                .lerp(dusk.lerp(Vec3::new(0.74, 0.84, 0.95), height), day),
        };
        let (cloud, grey) = (self.weather.cloud as f32, 1.15 * clear.ambient);
        let [zenith, horizon] = [clear.zenith, clear.horizon].map(|sky| sky.lerp(grey, cloud));
        Daylight {
            direct: clear.direct * (1.0 - cloud),
            zenith,
            horizon,
            ..clear
        }
    }
}

/// Colours run from 0 to 1.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Daylight {
    sun: Vec3,
    direct: Vec3,
    ambient: Vec3,
    zenith: Vec3,
    horizon: Vec3,
    fog_per_m: f32,
}

impl Daylight {
    /// What falls on a surface. Less of the sky lights one that is turned away from it.
    pub fn on(&self, normal: Vec3) -> Vec3 {
        self.ambient * (0.9 + 0.1 * normal.z) + self.direct * normal.dot(self.sun).max(0.0)
    }

    /// Colours as they show from that far.
    #[inline(always)]
    pub(super) fn through_fog<S: Simd>(
        &self,
        colours: Triple<S>,
        distances_m: Floats<S>,
    ) -> Triple<S> {
        if self.fog_per_m == 0.0 {
            return colours;
        }
        let thickness = distances_m * self.fog_per_m;
        (colours + -self.horizon) * (1.0 / (1.0 + thickness * thickness)) + self.horizon
    }

    /// The sky in directions of any length.
    #[inline(always)]
    pub(super) fn sky<S: Simd>(&self, Triple(x, y, z): Triple<S>) -> Triple<S> {
        let up = z.max(0.0);
        let height = 1.3 * up / (up + 0.3 * (x * x + y * y + z * z).sqrt());
        Triple::splat(x.simd, self.zenith - self.horizon) * height + self.horizon
    }
}
