//! The light that the time of day and the weather give.

use std::f64::consts::TAU;

use fearless_simd::prelude::*;
use glam::{DVec3, Vec3};

use super::simd::{Floats, Vec3x16};
use crate::TimeOfDay;
use crate::math::{direction, smoothstep};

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
    /// The light at a time of day and in its weather.
    pub(crate) fn at(time_of_day: &TimeOfDay) -> Self {
        // The sun rises in the east at 6 o'clock, and stands 53° high in the south at noon.
        let hour_angle = direction(time_of_day.time * TAU);
        let mut sun = DVec3::new(-hour_angle.y, -0.6 * hour_angle.x, 0.8 * hour_angle.x);
        if time_of_day.azimuth_override_rad != 0.0 {
            let bearing = direction(time_of_day.azimuth_override_rad) * sun.truncate().length();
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
        let cloud_cover = time_of_day.weather.cloud_cover as f32;
        let grey = 1.15 * ambient;
        Self {
            sun_direction: sun.as_vec3(),
            direct: direct * (1.0 - cloud_cover),
            ambient,
            zenith: zenith.lerp(grey, cloud_cover),
            horizon: horizon.lerp(grey, cloud_cover),
            fog_per_m: time_of_day.weather.fog_per_m as f32,
        }
    }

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
