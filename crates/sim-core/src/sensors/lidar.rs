//! A lidar. One reading is taken in an instant.

use std::f64::consts::TAU;

use super::Shot;
use crate::optics::Fan;

const NOISE_M: f64 = 0.001;
const NEAREST_M: f64 = 0.01;

/// A lidar's rays.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Lidar {
    /// Its rays side by side, and its channels. Neither is zero.
    pub size: [usize; 2],
    /// How wide and how high its sector is. The height is under half a turn.
    pub span_rad: [f64; 2],
    /// How often a second the sector turns clockwise, seen from above.
    pub turns_per_s: f64,
    /// The level's time at which the sector was centred on the sensor's direction.
    pub started_at_s: f64,
    /// How far it reaches.
    pub range_m: f64,
    /// Whether points have the colour of their class, and not that of their range.
    pub is_annotated: bool,
}

/// Points in the world, each with a colour: from the top channel down, and clockwise in each.
pub type Cloud = Vec<([f32; 3], [u8; 3])>;

impl Lidar {
    /// A point for each ray that meets something.
    pub fn render(&self, shot: &Shot) -> Cloud {
        let turns = self.turns_per_s * (shot.snapshot.level_time_s - self.started_at_s);
        let fan = Fan::sweep(self.size, self.span_rad, TAU * turns.fract());
        shot.scan(&fan, NEAREST_M, self.range_m, |hit| {
            let point = shot.eye.position + hit.offset_m.as_dvec3() + hit.noise.vector(NOISE_M);
            let colour = match self.is_annotated {
                true => hit.view.class_colour(hit.surface, hit.offset_m),
                false => rainbow(hit.range_m / self.range_m as f32),
            };
            Some((point.as_vec3().into(), colour))
        })
    }
}

/// From red at 0 through green to blue at 1.
pub(super) fn rainbow(share: f32) -> [u8; 3] {
    let hue = 4.0 * share;
    [2.0 - hue, hue.min(4.0 - hue), hue - 2.0].map(|level| (255.0 * level) as u8)
}
