//! The time of day and the weather, and the light that they give.

use std::f64::consts::TAU;

use fearless_simd::prelude::*;
use glam::{DVec3, Vec3};

use super::simd::{Floats, Vec3x16};
use crate::math::{blend, direction, smoothstep};

/// The cloud and the fog. The default is a clear sky.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Weather {
    /// The cloud cover, from 0 to 1. Full cover hides the sun.
    pub cloud_cover: f64,
    /// The density of the fog. In a colour image, a surface that lies `1 / fog_per_m` away has half
    /// its contrast.
    pub fog_per_m: f64,
}

/// The position and the motion of the sun, and the weather.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TimeOfDay {
    /// The time as a fraction of a day. As in the game, 0 is noon and 0.5 is midnight
    /// (`beamngpy/api/beamng/environment.py`).
    pub time: f64,
    /// Whether the time of day advances.
    pub is_playing: bool,
    /// The factor on the rate at which the time advances by day.
    pub day_scale: f64,
    /// The factor on the rate at which the time advances by night.
    pub night_scale: f64,
    /// The length of a whole day and night, at a scale of 1.
    pub day_length_s: f64,
    /// A fixed bearing for the sun, clockwise from +Y. Zero lets the bearing follow the time.
    pub azimuth_override_rad: f64,
    /// The current weather.
    pub weather: Weather,
    /// The weather that the current one is turning into, and the seconds that remain until then.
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
            forecast: (Weather::default(), 0.0),
        }
    }
}

impl TimeOfDay {
    /// Moves the weather, and the sun if it is playing, on by `dt_s`.
    pub(crate) fn advance(&mut self, dt_s: f64) {
        let (target, remaining_s) = self.forecast;
        let fraction = if remaining_s > dt_s {
            dt_s / remaining_s
        } else {
            1.0
        };
        self.weather = Weather {
            cloud_cover: blend(self.weather.cloud_cover, target.cloud_cover, fraction),
            fog_per_m: blend(self.weather.fog_per_m, target.fog_per_m, fraction),
        };
        self.forecast = (target, (remaining_s - dt_s).max(0.0));

        if self.is_playing {
            let is_night = (0.25..0.75).contains(&self.time);
            let scale = if is_night {
                self.night_scale
            } else {
                self.day_scale
            };
            self.time = (self.time + scale * dt_s / self.day_length_s).rem_euclid(1.0);
        }
    }

    /// The light at this time and in this weather.
    pub(crate) fn daylight(&self) -> Daylight {
        // The sun rises in the east at 6 o'clock, and stands 53° high in the south at noon.
        let hour_angle = direction(self.time * TAU);
        let mut sun = DVec3::new(-hour_angle.y, -0.6 * hour_angle.x, 0.8 * hour_angle.x);
        if self.azimuth_override_rad != 0.0 {
            let bearing = direction(self.azimuth_override_rad) * sun.truncate().length();
            sun = DVec3::new(bearing.y, bearing.x, sun.z);
        }

        // Each weight rises from 0 to 1 with the sun. The sky brightens from before sunrise, the
        // sun itself shines soon after, and the light stays orange while the sun is low.
        let day_weight = smoothstep((sun.z + 0.15) / 0.4) as f32;
        let sunshine_weight = smoothstep(sun.z / 0.1) as f32;
        let high_sun_weight = smoothstep(sun.z / 0.4) as f32;
        let dusk = Vec3::new(1.0, 0.6, 0.35);
        let direct = dusk.lerp(Vec3::new(1.0, 0.98, 0.92), high_sun_weight) * 0.5 * sunshine_weight;
        let ambient = Vec3::new(0.1, 0.11, 0.17).lerp(Vec3::new(0.6, 0.62, 0.66), day_weight);
        let zenith = Vec3::new(0.01, 0.02, 0.06).lerp(Vec3::new(0.27, 0.5, 0.87), day_weight);
        let day_horizon = dusk.lerp(Vec3::new(0.74, 0.84, 0.95), high_sun_weight);
        let horizon = Vec3::new(0.04, 0.05, 0.1).lerp(day_horizon, day_weight);

        // Clouds dim the sun, and turn the sky grey.
        let cloud_cover = self.weather.cloud_cover as f32;
        let grey = 1.15 * ambient;
        Daylight {
            sun_direction: sun.as_vec3(),
            direct: direct * (1.0 - cloud_cover),
            ambient,
            zenith: zenith.lerp(grey, cloud_cover),
            horizon: horizon.lerp(grey, cloud_cover),
            fog_per_m: self.weather.fog_per_m as f32,
        }
    }
}

/// The lighting of one image. Colours run from 0 to 1.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Daylight {
    /// The unit vector towards the sun.
    sun_direction: Vec3,
    /// The light that comes straight from the sun.
    direct: Vec3,
    /// The light that comes from the whole sky.
    ambient: Vec3,
    /// The colour of the sky overhead.
    zenith: Vec3,
    /// The colour of the sky at the horizon, which is also that of fog.
    horizon: Vec3,
    fog_per_m: f32,
}

impl Daylight {
    /// The light that falls on a surface with this unit normal.
    pub fn irradiance(&self, normal: Vec3) -> Vec3 {
        // A surface that is turned away from the sky gets a little less of the ambient light.
        self.ambient * (0.9 + 0.1 * normal.z)
            + self.direct * normal.dot(self.sun_direction).max(0.0)
    }

    /// Fades `colours` into the fog, as they are seen from `distances_m`.
    #[inline(always)]
    pub(super) fn apply_fog<S: Simd>(
        &self,
        colours: Vec3x16<S>,
        distances_m: Floats<S>,
    ) -> Vec3x16<S> {
        if self.fog_per_m == 0.0 {
            return colours;
        }
        let thickness = distances_m * self.fog_per_m;
        let contrast = 1.0 / (1.0 + thickness * thickness);
        (colours + -self.horizon) * contrast + self.horizon
    }

    /// The colours of the sky in `directions`, which may have any length.
    #[inline(always)]
    pub(super) fn sky_colours<S: Simd>(&self, directions: Vec3x16<S>) -> Vec3x16<S> {
        let Vec3x16 { x, y, z } = directions;
        let up = z.max(0.0);
        // The weight rises quickly from 0 at the horizon, and reaches 1 overhead.
        let zenith_weight = 1.3 * up / (up + 0.3 * (x * x + y * y + z * z).sqrt());
        Vec3x16::splat(x.simd, self.zenith - self.horizon) * zenith_weight + self.horizon
    }
}
