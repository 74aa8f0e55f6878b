//! The time of day and the weather.

use crate::GameRelease;
use crate::math::blend;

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
    pub(crate) fn advance(&mut self, dt_s: f64, release: &GameRelease) {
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
            let scale = if release.has_astronomical_sky {
                1.0
            } else if is_night {
                self.night_scale
            } else {
                self.day_scale
            };
            self.time = (self.time + scale * dt_s / self.day_length_s).rem_euclid(1.0);
        }
    }
}
