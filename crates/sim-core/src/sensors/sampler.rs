//! Samples a physics sensor at a steady rate, which may be higher than the frame rate.

use std::collections::VecDeque;

use super::Noise;
use crate::vehicle::Motion;
use crate::{GameRelease, Vehicle, VehicleId, World};

/// The game's physics step, which is the shortest time between two samples.
pub(super) const PHYSICS_STEP_S: f64 = 0.0005;
/// Two times that differ by less than this count as equal.
const TIME_TOLERANCE_S: f64 = 1e-9;

/// A kind of physics sensor, with its settings and its state. A [`Sampler`] decides when it is
/// read.
pub trait SensorModel: Clone + Send + Sync + 'static {
    /// The values that the sensor measures. A large reading is boxed, so that the spare room in a
    /// sampler's buffer takes little memory.
    type Reading: Clone + Send + Sync + 'static;

    /// The most samples that are worth keeping between two drains.
    const MAX_SAMPLES: usize = usize::MAX;

    /// The time after its opening for which the sensor takes no samples.
    const WARM_UP_S: f64 = 0.0;

    /// Whether the sensor is free of the two flaws that [`Sampler`] describes.
    fn keeps_all_samples(_release: &GameRelease) -> bool {
        false
    }

    /// Takes a reading. Returns `None` if the sensor has nothing to measure.
    fn measure(&mut self, input: &SampleInput) -> Option<Self::Reading>;

    /// Tells the sensor that its vehicle has had `motion` for `dt_s`. The calls cover all of each
    /// frame, including the part after the frame's last sample.
    fn on_motion(&mut self, _motion: &Motion, _dt_s: f64) {}

    /// Shows the sensor its vehicle after the last sample of a frame.
    fn on_frame_end(&mut self, _vehicle: &Vehicle) {}

    /// Tells the sensor that the world's time has jumped.
    fn on_restart(&mut self) {}
}

/// Everything that one sample depends on, apart from the sensor itself.
///
/// A sample can fall between two frames. The world and the vehicle are as the later one left them.
pub struct SampleInput<'a> {
    /// The world at the end of the frame.
    pub world: &'a World,
    /// The id of the vehicle that carries the sensor.
    pub vehicle_id: VehicleId,
    /// The vehicle that carries the sensor, at the end of the frame.
    pub vehicle: &'a Vehicle,
    /// The vehicle's motion at the time of the sample.
    pub motion: &'a Motion,
    /// The time from the sample to the end of the frame.
    pub ago_s: f64,
    /// The length of the frame.
    pub frame_s: f64,
    /// The time between two samples that the sensor was opened with.
    pub period_s: f64,
    /// The actual time between two samples.
    pub interval_s: f64,
    /// The source of noise for this sample.
    pub noise: Noise,
}

/// A reading with its time.
#[derive(Debug, Clone, PartialEq)]
pub struct Sample<R> {
    /// The world's time at which the reading was taken.
    pub time_s: f64,
    /// The measured values.
    pub reading: R,
}

/// A physics sensor on a vehicle, with a buffer of the samples that have not been collected.
///
/// Samples are taken at one rate and *published* in batches at another. Only published samples can
/// be drained.
///
/// Most of the game's sensors have two flaws, which the sampler shares. Their timer stands still in
/// the physics step that takes a sample, so each period is one step too long
/// (`vehicle/controller/tech/GPS.lua`). And each batch overwrites the last sample that waits for a
/// poll (`ge/extensions/tech/sensors.lua`).
#[derive(Clone)]
pub struct Sampler<M: SensorModel> {
    /// The sensor that is sampled.
    pub model: M,
    /// The minimum time between two publications of samples.
    publish_period_s: f64,
    vehicle: VehicleId,
    /// The time between two samples that the sensor was opened with.
    period_s: f64,
    /// The actual time between two samples.
    interval_s: f64,
    keeps_all_samples: bool,
    noise: Noise,
    /// The time at which the warm-up ends and the schedule begins.
    starts_at_s: f64,
    /// The time up to which the vehicle has been sampled.
    sampled_until_s: f64,
    /// The time that counts towards the next publication.
    publish_timer_s: f64,
    /// The number of samples that have fallen due since `starts_at_s`.
    sample_count: u64,
    /// The newest sample as of the last drain, which [`Self::newest`] falls back on.
    newest_at_drain: Option<Sample<M::Reading>>,
    /// The samples that have not been drained, oldest first.
    buffer: VecDeque<Sample<M::Reading>>,
    /// The number of samples at the back of `buffer` that have not been published.
    unpublished_count: usize,
    lost_count: u64,
}

impl<M: SensorModel> Sampler<M> {
    /// Creates a sampler whose first sample is due one period after the sensor's warm-up.
    pub fn new(
        model: M,
        world: &World,
        vehicle: VehicleId,
        [period_s, publish_period_s]: [f64; 2],
        noise: Noise,
    ) -> Self {
        let keeps_all_samples = M::keeps_all_samples(world.release);
        let (interval_s, publish_period_s) = if keeps_all_samples {
            (
                period_s.max(PHYSICS_STEP_S),
                publish_period_s.max(PHYSICS_STEP_S),
            )
        } else {
            (period_s.max(0.0) + PHYSICS_STEP_S, publish_period_s)
        };
        Self {
            model,
            publish_period_s,
            vehicle,
            period_s: period_s.max(PHYSICS_STEP_S),
            interval_s,
            keeps_all_samples,
            noise,
            starts_at_s: world.time_s() + M::WARM_UP_S,
            sampled_until_s: world.time_s(),
            publish_timer_s: 0.0,
            sample_count: 0,
            newest_at_drain: None,
            buffer: VecDeque::new(),
            unpublished_count: 0,
            lost_count: 0,
        }
    }

    /// Discards all samples and starts the schedule again, for a world whose time has jumped.
    pub fn restart(&mut self, world: &World) {
        self.model.on_restart();
        let warm_up_left_s = (self.starts_at_s - self.sampled_until_s).max(0.0);
        self.starts_at_s = world.time_s() + warm_up_left_s;
        self.sampled_until_s = world.time_s();
        self.publish_timer_s = 0.0;
        self.sample_count = 0;
        self.newest_at_drain = None;
        self.buffer = VecDeque::new();
        self.unpublished_count = 0;
        self.lost_count = 0;
    }

    /// The vehicle that carries the sensor.
    pub fn vehicle(&self) -> VehicleId {
        self.vehicle
    }

    /// Takes the samples that fell due during the frame that has just ended.
    ///
    /// If the buffer then holds more than `capacity` or [`SensorModel::MAX_SAMPLES`] samples, the
    /// oldest are lost.
    pub fn sample_frame(&mut self, world: &World, capacity: usize) {
        let Some(vehicle) = world.vehicle(self.vehicle) else {
            return;
        };
        let now_s = world.time_s();
        let frame_s = now_s - self.sampled_until_s;
        let motion = vehicle.motion();
        loop {
            // Multiplying, unlike adding up periods, lets no rounding error accumulate.
            let due_s = self.starts_at_s + (self.sample_count + 1) as f64 * self.interval_s;
            let until_s = due_s.min(now_s);
            self.model
                .on_motion(&motion, (until_s - self.sampled_until_s).max(0.0));
            self.sampled_until_s = until_s;
            if due_s > now_s + TIME_TOLERANCE_S {
                break;
            }

            self.sample_count += 1;
            let ago_s = now_s - until_s;
            let input = SampleInput {
                world,
                vehicle_id: self.vehicle,
                vehicle,
                motion: &motion.earlier(ago_s),
                ago_s,
                frame_s,
                period_s: self.period_s,
                interval_s: self.interval_s,
                noise: self.noise.substream(self.sample_count),
            };
            if let Some(reading) = self.model.measure(&input) {
                self.buffer.push_back(Sample {
                    time_s: due_s,
                    reading,
                });
                self.unpublished_count += 1;
            }
        }
        self.model.on_frame_end(vehicle);
        self.publish_if_due(frame_s);

        let overflow = self
            .buffer
            .len()
            .saturating_sub(capacity.min(M::MAX_SAMPLES));
        self.buffer.drain(..overflow);
        self.lost_count += overflow as u64;
        self.unpublished_count = self.unpublished_count.min(self.buffer.len());
    }

    /// Ends a frame of length `frame_s`. As in the game, a frame either advances the timer or
    /// publishes, so any period above zero lasts one frame longer
    /// (`vehicle/extensions/tech/GPS.lua`).
    fn publish_if_due(&mut self, frame_s: f64) {
        let timer_s = self.publish_timer_s + TIME_TOLERANCE_S;
        if timer_s < self.publish_period_s {
            self.publish_timer_s += frame_s;
            return;
        }
        if self.publish_period_s > 0.0 {
            self.publish_timer_s = (timer_s % self.publish_period_s - TIME_TOLERANCE_S).max(0.0);
        }
        self.publish();
    }

    /// Makes all samples available to [`Self::drain`].
    fn publish(&mut self) {
        let published_count = self.buffer.len() - self.unpublished_count;
        if !self.keeps_all_samples && published_count > 0 && self.unpublished_count > 0 {
            self.buffer.remove(published_count - 1);
        }
        self.unpublished_count = 0;
    }

    /// The last sample that was taken, whether or not it has been published or drained.
    pub fn newest(&self) -> Option<&Sample<M::Reading>> {
        self.buffer.back().or(self.newest_at_drain.as_ref())
    }

    /// Whether the sensor is still in its [`SensorModel::WARM_UP_S`].
    pub fn is_warming_up(&self) -> bool {
        self.sampled_until_s + TIME_TOLERANCE_S < self.starts_at_s
    }

    /// Takes a sample at this moment, outside the schedule. Later samples are not affected.
    pub fn sample_now(&self, world: &World) -> Option<Sample<M::Reading>> {
        if self.is_warming_up() {
            return None;
        }
        let vehicle = world.vehicle(self.vehicle)?;
        let input = SampleInput {
            world,
            vehicle_id: self.vehicle,
            vehicle,
            motion: &vehicle.motion(),
            ago_s: 0.0,
            // The sample lies at the very end of the frame, so the frame's length does not matter.
            frame_s: 1.0,
            period_s: self.period_s,
            interval_s: self.interval_s,
            noise: self.noise.substream(self.sample_count),
        };
        // Measuring advances an IMU's filters, so a copy of the sensor is read.
        let reading = self.model.clone().measure(&input)?;
        Some(Sample {
            time_s: world.time_s(),
            reading,
        })
    }

    /// The number of samples that have overflowed the buffer since the last drain.
    pub fn lost_count(&self) -> u64 {
        self.lost_count
    }

    /// Removes and returns the samples that have been published.
    pub fn drain(&mut self) -> Vec<Sample<M::Reading>> {
        self.newest_at_drain = self.newest().cloned();
        self.lost_count = 0;
        let published_count = self.buffer.len() - self.unpublished_count;
        self.buffer.drain(..published_count).collect()
    }

    /// Publishes all samples at once, and returns copies of those that were not yet published.
    ///
    /// If there were none, the result is the newest sample, or failing that, a fresh one.
    pub fn publish_now(&mut self, world: &World) -> Vec<Sample<M::Reading>> {
        let count = self.unpublished_count;
        self.publish();
        if count == 0 {
            let sample = self.newest().cloned().or_else(|| self.sample_now(world));
            return sample.into_iter().collect();
        }
        self.buffer
            .range(self.buffer.len() - count..)
            .cloned()
            .collect()
    }
}
