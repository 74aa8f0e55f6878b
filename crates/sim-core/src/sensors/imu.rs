//! An inertial measurement unit, with the game's axes and filters.

use glam::{DMat3, DVec3};

use super::{Mount, Noise};
use crate::vehicle::Motion;

const NOISE_MPS2: f64 = 0.005;
const NOISE_RAD_PER_S: f64 = 1e-4;

/// How the smooth readings follow the raw ones.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Smoothing {
    /// Up to game 0.36: one stage, with a window width for the acceleration and one for the spin.
    Windows([f64; 2]),
    /// From game 0.37: two stages, of a strength from 0 to 5.
    Strength(f64),
}

impl Smoothing {
    /// That of a low-pass filter with this cutoff. A window of width `w` has a time constant of
    /// `w / 4000` s.
    pub fn window_width(cutoff_hz: f64) -> f64 {
        4000.0 / (std::f64::consts::TAU * cutoff_hz.max(1e-6))
    }
}

/// A unit and its filters.
#[derive(Debug, Clone, PartialEq)]
pub struct Imu {
    /// Whether gravity is added. As in the game it points down, unlike the reading of a real
    /// accelerometer.
    pub adds_gravity: bool,
    /// Where it sits.
    pub mount: Mount,
    smoothing: Smoothing,
    /// The changes of velocity and of spin since the last sample, and how long they took.
    changes: ([DVec3; 2], f64),
    /// Each stage's acceleration and spin.
    stages: Option<[[DVec3; 2]; 2]>,
}

/// One reading. Vectors are along the world's axes unless they say otherwise.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Inertia {
    /// Of the unit.
    pub position: DVec3,
    /// Its forward, its up and its right.
    pub axes: DMat3,
    /// Along those axes: raw, and smooth.
    pub acceleration_mps2: [DVec3; 2],
    /// Raw, and smooth.
    pub spin_rad_per_s: [DVec3; 2],
    /// Raw.
    pub spin_change_rad_per_s2: DVec3,
}

impl Imu {
    /// One that has measured nothing yet.
    pub fn new(mount: Mount, smoothing: Smoothing, adds_gravity: bool) -> Self {
        Self {
            adds_gravity,
            mount,
            smoothing,
            changes: Default::default(),
            stages: None,
        }
    }

    /// Sums up what happens between samples, so that a blow that lasts one frame counts exactly
    /// once.
    pub(super) fn feel(&mut self, motion: &Motion, dt_s: f64) {
        let (sums, span_s) = &mut self.changes;
        sums[0] += motion.acceleration_at(motion.pose.to_world(self.mount.position)) * dt_s;
        sums[1] += motion.spin_change_rad_per_s2 * dt_s;
        *span_s += dt_s;
    }

    pub(super) fn read(
        &mut self,
        motion: &Motion,
        gravity_mps2: f64,
        period_s: f64,
        noise: Noise,
    ) -> Inertia {
        if self.changes.1 == 0.0 {
            self.feel(motion, period_s);
        }
        let (sums, span_s) = std::mem::take(&mut self.changes);
        let eye = self.mount.eye(motion.pose);
        let axes = DMat3::from_cols(eye.axes.y_axis, eye.axes.z_axis, eye.axes.x_axis);
        let gravity =
            axes.transpose() * DVec3::Z * if self.adds_gravity { gravity_mps2 } else { 0.0 };
        let raw = [
            axes.transpose() * sums[0] / span_s + gravity + noise.part(0).vector(NOISE_MPS2),
            motion.spin_rad_per_s + noise.part(1).vector(NOISE_RAD_PER_S),
        ];
        let smooth = self.smooth(raw, gravity, period_s);
        Inertia {
            position: eye.position,
            axes,
            acceleration_mps2: [raw[0], smooth[0]],
            spin_rad_per_s: [raw[1], smooth[1]],
            spin_change_rad_per_s2: sums[1] / span_s,
        }
    }

    fn smooth(&mut self, raw: [DVec3; 2], gravity: DVec3, period_s: f64) -> [DVec3; 2] {
        let (gains, stages, start) = match self.smoothing {
            Smoothing::Windows(widths) => {
                let rates = widths.map(|width| 2.0 / width.max(2.0));
                // The game's gain passes 1 for a narrow window, where its filter runs away.
                (
                    rates.map(|rate| {
                        ((2000.0 + rate) * rate * period_s / (1.0 + rate * period_s)).min(1.0)
                    }),
                    1,
                    DVec3::ZERO,
                )
            }
            Smoothing::Strength(strength) => (
                [20.0 * period_s / (strength.clamp(0.0, 5.0) + 20.0 * period_s); 2],
                2,
                gravity,
            ),
        };
        self.stages.get_or_insert([[start, DVec3::ZERO]; 2])[..stages]
            .iter_mut()
            .fold(raw, |input, stage| {
                *stage = [0, 1].map(|index| stage[index].lerp(input[index], gains[index]));
                *stage
            })
    }
}
