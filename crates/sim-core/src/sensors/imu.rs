//! An inertial measurement unit (IMU), with the game's axes and filters.

use glam::{DMat3, DVec3};

use super::{Mount, Noise, SampleInput, SensorModel};
use crate::GameRelease;
use crate::vehicle::Motion;

/// The standard deviation of the accelerometer's noise.
const NOISE_MPS2: f64 = 0.005;
/// The standard deviation of the gyroscope's noise.
const NOISE_RAD_PER_S: f64 = 1e-4;

/// The filter through which an IMU's smoothed readings follow the raw ones.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Smoothing {
    /// The filter of the game up to 0.36, which has one stage. The values are the window widths for
    /// the acceleration and for the angular velocity.
    Windows([f64; 2]),
    /// The filter of the game from 0.37, which has two stages. The value is a strength from 0 to 5.
    Strength(f64),
}

impl Smoothing {
    /// The window width that gives a low-pass filter with the cutoff `cutoff_hz`.
    ///
    /// A window of width `w` has a time constant of `w / 4000` s.
    pub fn window_width(cutoff_hz: f64) -> f64 {
        4000.0 / (std::f64::consts::TAU * cutoff_hz.max(1e-6))
    }
}

/// An inertial measurement unit, with the state of its filters.
#[derive(Debug, Clone, PartialEq)]
pub struct Imu {
    /// Whether gravity is added to the acceleration. As in the game
    /// (`vehicle/controller/tech/advancedIMU.lua`), gravity points down, unlike in the reading of a
    /// real accelerometer.
    pub adds_gravity: bool,
    /// The unit's position and orientation on its vehicle.
    pub mount: Mount,
    smoothing: Smoothing,
    since_last_sample: Deltas,
    /// The output of each stage of the filter, or `None` before the first sample.
    filter_stages: Option<[Measurement; 2]>,
}

/// The changes of velocity and of angular velocity over some time, in world axes.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct Deltas {
    velocity_mps: DVec3,
    angular_velocity_rad_per_s: DVec3,
    duration_s: f64,
}

/// The two quantities that an IMU filters.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Measurement {
    acceleration_mps2: DVec3,
    angular_velocity_rad_per_s: DVec3,
}

/// One reading of an IMU.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ImuReading {
    /// The unit's position in the world.
    pub position: DVec3,
    /// The unit's forward, up and right directions in the world, as columns.
    pub axes: DMat3,
    /// The raw and the smoothed acceleration, along the unit's own [`axes`](Self::axes).
    pub acceleration_mps2: [DVec3; 2],
    /// The raw and the smoothed angular velocity, in world axes.
    pub angular_velocity_rad_per_s: [DVec3; 2],
    /// The raw angular acceleration, in world axes.
    pub angular_acceleration_rad_per_s2: DVec3,
}

impl SensorModel for Imu {
    type Reading = Box<ImuReading>;

    fn keeps_all_samples(release: &GameRelease) -> bool {
        release.imu_keeps_all_samples
    }

    fn measure(&mut self, input: &SampleInput) -> Option<Self::Reading> {
        let gravity_mps2 = input.world.gravity_mps2;
        let reading = self.read(input.motion, gravity_mps2, input.period_s, input.noise);
        Some(Box::new(reading))
    }

    fn on_motion(&mut self, motion: &Motion, dt_s: f64) {
        self.integrate(motion, dt_s);
    }
}

impl Imu {
    /// Creates a unit that has measured nothing yet.
    pub fn new(mount: Mount, smoothing: Smoothing, adds_gravity: bool) -> Self {
        Self {
            adds_gravity,
            mount,
            smoothing,
            since_last_sample: Deltas::default(),
            filter_stages: None,
        }
    }

    /// Integrates the accelerations over `dt_s`.
    ///
    /// A sample is the mean since the one before, so an impact that lasts one frame counts exactly
    /// once.
    fn integrate(&mut self, motion: &Motion, dt_s: f64) {
        let position = motion.pose.to_world(self.mount.position);
        let deltas = &mut self.since_last_sample;
        deltas.velocity_mps += motion.acceleration_at(position) * dt_s;
        deltas.angular_velocity_rad_per_s += motion.angular_acceleration_rad_per_s2 * dt_s;
        deltas.duration_s += dt_s;
    }

    /// Takes a sample, and advances the filters by `period_s`.
    fn read(
        &mut self,
        motion: &Motion,
        gravity_mps2: f64,
        period_s: f64,
        noise: Noise,
    ) -> ImuReading {
        // If no time has passed since the last sample, the current motion stands for the mean.
        if self.since_last_sample.duration_s == 0.0 {
            self.integrate(motion, period_s);
        }
        let deltas = std::mem::take(&mut self.since_last_sample);

        // The game orders an IMU's axes as forward, up and right
        // (`vehicle/controller/tech/advancedIMU.lua`).
        let pose = self.mount.sensor_pose(motion.pose);
        let axes = DMat3::from_cols(pose.axes.y_axis, pose.axes.z_axis, pose.axes.x_axis);
        let added_gravity_mps2 = if self.adds_gravity { gravity_mps2 } else { 0.0 };
        let local_gravity_mps2 = axes.transpose() * DVec3::Z * added_gravity_mps2;
        let mean_mps2 = axes.transpose() * deltas.velocity_mps / deltas.duration_s;
        let raw = Measurement {
            acceleration_mps2: mean_mps2
                + local_gravity_mps2
                + noise.substream(0).vector(NOISE_MPS2),
            angular_velocity_rad_per_s: motion.angular_velocity_rad_per_s
                + noise.substream(1).vector(NOISE_RAD_PER_S),
        };
        let smoothed = self.filter(raw, local_gravity_mps2, period_s);
        ImuReading {
            position: pose.position,
            axes,
            acceleration_mps2: [raw.acceleration_mps2, smoothed.acceleration_mps2],
            angular_velocity_rad_per_s: [
                raw.angular_velocity_rad_per_s,
                smoothed.angular_velocity_rad_per_s,
            ],
            angular_acceleration_rad_per_s2: deltas.angular_velocity_rad_per_s / deltas.duration_s,
        }
    }

    /// Feeds a raw measurement to the filter, and returns the filter's output.
    fn filter(&mut self, raw: Measurement, gravity_mps2: DVec3, period_s: f64) -> Measurement {
        let [acceleration_gain, angular_gain] = match self.smoothing {
            Smoothing::Windows(widths) => widths.map(|width| window_gain(width, period_s)),
            Smoothing::Strength(strength) => {
                [20.0 * period_s / (strength.clamp(0.0, 5.0) + 20.0 * period_s); 2]
            }
        };
        // The older filter starts from zero, and the newer from the reading of a unit at rest.
        let (stage_count, initial_mps2) = match self.smoothing {
            Smoothing::Windows(_) => (1, DVec3::ZERO),
            Smoothing::Strength(_) => (2, gravity_mps2),
        };
        let initial = Measurement {
            acceleration_mps2: initial_mps2,
            angular_velocity_rad_per_s: DVec3::ZERO,
        };
        let stages = self.filter_stages.get_or_insert([initial; 2]);

        let mut signal = raw;
        for stage in &mut stages[..stage_count] {
            stage.acceleration_mps2 = stage
                .acceleration_mps2
                .lerp(signal.acceleration_mps2, acceleration_gain);
            stage.angular_velocity_rad_per_s = stage
                .angular_velocity_rad_per_s
                .lerp(signal.angular_velocity_rad_per_s, angular_gain);
            signal = *stage;
        }
        signal
    }
}

/// The gain of the game's exponential smoothing for a window of `width` (`common/filters.lua`).
fn window_gain(width: f64, period_s: f64) -> f64 {
    let rate = 2.0 / width.max(2.0);
    // For a narrow window the game's gain passes 1, where its filter runs away.
    ((2000.0 + rate) * rate * period_s / (1.0 + rate * period_s)).min(1.0)
}
