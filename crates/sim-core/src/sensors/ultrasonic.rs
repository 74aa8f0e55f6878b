//! An ultrasonic sensor: the range of the nearest surface in a cone.

use super::Shot;
use crate::optics::Fan;

const NOISE_M: f64 = 0.001;
/// The ground sends no echo back to a ray that meets it at less than 45°.
const LEAST_GROUND_FACING: f32 = 0.7;

/// An ultrasonic sensor's beam.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ultrasonic {
    /// Its rays side by side, and one above the other. Neither is zero.
    pub size: [usize; 2],
    /// How high its beam is; under half a turn.
    pub fov_y_rad: f64,
    /// Nearer surfaces are seen through.
    pub near_m: f64,
    /// The ranges between which it reports.
    pub ranges_m: [f64; 2],
    /// How many of the nearest rays make up the window.
    pub window_rays: usize,
}

/// What it has heard.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Echo {
    /// Of the nearest surface.
    pub range_m: f64,
    /// The least and the greatest range in the window.
    pub window_m: [f64; 2],
}

impl Ultrasonic {
    /// `None` if nothing is in range.
    pub fn render(&self, shot: &Shot) -> Option<Echo> {
        let from_middle = |index: usize, count: usize| (2 * index + 1) as f64 / count as f64 - 1.0;
        let mut ranges_m = shot.scan(
            &Fan::pinhole(self.size, self.fov_y_rad),
            self.near_m,
            self.ranges_m[1],
            |hit| {
                let [x, y] = [0, 1].map(|axis| from_middle(hit.cell[axis], self.size[axis]));
                let echoes = !hit.surface.thing.is_ground || hit.facing() > LEAST_GROUND_FACING;
                Some(f64::from(hit.range_m)).filter(|range_m| {
                    x * x + y * y <= 1.0 && echoes && *range_m >= self.ranges_m[0]
                })
            },
        );
        let last = self
            .window_rays
            .saturating_sub(1)
            .min(ranges_m.len().checked_sub(1)?);
        let (nearer, farthest_m, _) = ranges_m.select_nth_unstable_by(last, f64::total_cmp);
        let [nearest_m, farthest_m] = [
            nearer.iter().copied().fold(*farthest_m, f64::min),
            *farthest_m,
        ]
        .map(|range_m| (range_m + shot.noise.vector(NOISE_M).x).max(NOISE_M));
        Some(Echo {
            range_m: nearest_m,
            window_m: [nearest_m, farthest_m],
        })
    }
}
