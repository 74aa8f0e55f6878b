//! Samples a physics sensor at a steady rate, which may be higher than the frame rate.

use std::collections::VecDeque;

use super::{
    Gps, GpsFix, IdealRadarTarget, Imu, ImuReading, LaneReading, Noise, Powertrain, ideal_radar,
    lane,
};
use crate::vehicle::Motion;
use crate::{Vehicle, VehicleId, World};

/// The shortest time between two samples, which is the game's physics step.
const MIN_PERIOD_S: f64 = 0.0005;
/// Two times that differ by less than this count as equal.
const TIME_TOLERANCE_S: f64 = 1e-9;

/// The kind of a physics sensor, with its settings and its state.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs, reason = "each is documented on its reading")]
pub enum SensorModel {
    Imu(Box<Imu>),
    Gps(Gps),
    Powertrain,
    IdealRadar,
    Lane,
    Motion,
}

/// One reading of a physics sensor. There is a variant for each [`SensorModel`].
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs, reason = "each is documented on its type")]
pub enum Reading {
    Imu(Box<ImuReading>),
    Gps(GpsFix),
    Powertrain(Powertrain),
    IdealRadar(Vec<IdealRadarTarget>),
    Lane(Box<LaneReading>),
    Motion(Box<Motion>),
}

/// A reading with its time.
#[derive(Debug, Clone, PartialEq)]
pub struct Sample {
    /// The world's time at which the reading was taken.
    pub time_s: f64,
    /// The measured values.
    pub reading: Reading,
}

/// A physics sensor on a vehicle, with a buffer of the samples that have not been collected.
///
/// Samples are taken at one rate and *published* in batches at another. Only published samples can
/// be drained.
#[derive(Debug, Clone, PartialEq)]
pub struct Sampler {
    /// The sensor that is sampled.
    pub model: SensorModel,
    /// The minimum time between two publications of samples.
    pub publish_period_s: f64,
    vehicle: VehicleId,
    /// The time between two samples.
    period_s: f64,
    noise: Noise,
    opened_at_s: f64,
    /// The time up to which the vehicle has been sampled.
    sampled_until_s: f64,
    published_at_s: f64,
    /// The number of samples that have fallen due since `opened_at_s`.
    sample_count: u64,
    /// The powertrain at the end of the last frame, for samples that fall between two frames.
    previous_powertrain: Option<Powertrain>,
    /// The newest sample as of the last drain, which [`Self::newest`] falls back on.
    newest_at_drain: Option<Sample>,
    /// The samples that have not been drained, oldest first.
    buffer: VecDeque<Sample>,
    /// The number of samples at the back of `buffer` that have not been published.
    unpublished_count: usize,
    lost_count: u64,
}

impl Sampler {
    /// Creates a sampler whose first sample is due one `period_s` from now.
    pub fn new(
        model: SensorModel,
        world: &World,
        vehicle: VehicleId,
        [period_s, publish_period_s]: [f64; 2],
        noise: Noise,
    ) -> Self {
        Self {
            model,
            publish_period_s,
            vehicle,
            period_s: period_s.max(MIN_PERIOD_S),
            noise,
            opened_at_s: world.time_s(),
            sampled_until_s: world.time_s(),
            published_at_s: world.time_s(),
            sample_count: 0,
            previous_powertrain: None,
            newest_at_drain: None,
            buffer: VecDeque::new(),
            unpublished_count: 0,
            lost_count: 0,
        }
    }

    /// Discards all samples and starts the schedule again, for a world whose time has jumped.
    pub fn restart(&mut self, world: &World) {
        let periods_s = [self.period_s, self.publish_period_s];
        *self = Self::new(
            self.model.clone(),
            world,
            self.vehicle,
            periods_s,
            self.noise,
        );
    }

    /// The vehicle that carries the sensor.
    pub fn vehicle(&self) -> VehicleId {
        self.vehicle
    }

    /// Takes the samples that fell due during the frame that has just ended.
    ///
    /// If the buffer then holds more than `capacity` samples, the oldest are lost.
    pub fn sample_frame(&mut self, world: &World, capacity: usize) {
        let Some(vehicle) = world.vehicle(self.vehicle) else {
            return;
        };
        let now_s = world.time_s();
        let frame_s = now_s - self.sampled_until_s;
        let motion = vehicle.motion();
        loop {
            // Multiplying, unlike adding up periods, lets no rounding error accumulate.
            let due_s = self.opened_at_s + (self.sample_count + 1) as f64 * self.period_s;
            let until_s = due_s.min(now_s);
            // An IMU also integrates the end of the frame, after the frame's last sample.
            if let SensorModel::Imu(imu) = &mut self.model {
                imu.integrate(&motion, (until_s - self.sampled_until_s).max(0.0));
            }
            self.sampled_until_s = until_s;
            if due_s > now_s + TIME_TOLERANCE_S {
                break;
            }

            self.sample_count += 1;
            let ago_s = now_s - until_s;
            if let Some(reading) = self.read(world, vehicle, &motion.earlier(ago_s), ago_s, frame_s)
            {
                self.buffer.push_back(Sample {
                    time_s: due_s,
                    reading,
                });
                self.unpublished_count += 1;
            }
        }
        self.previous_powertrain =
            (self.model == SensorModel::Powertrain).then(|| Powertrain::of(vehicle));

        let overflow = self.buffer.len().saturating_sub(capacity);
        self.buffer.drain(..overflow);
        self.lost_count += overflow as u64;
        self.unpublished_count = self.unpublished_count.min(self.buffer.len());

        if now_s - self.published_at_s + TIME_TOLERANCE_S >= self.publish_period_s {
            self.unpublished_count = 0;
            self.published_at_s = now_s;
        }
    }

    /// Reads the sensor at `ago_s` before the end of a frame of `frame_s`, when the vehicle had
    /// `motion`. Returns `None` if the sensor has nothing to measure.
    fn read(
        &mut self,
        world: &World,
        vehicle: &Vehicle,
        motion: &Motion,
        ago_s: f64,
        frame_s: f64,
    ) -> Option<Reading> {
        let reading = match &mut self.model {
            SensorModel::Imu(imu) => {
                let noise = self.noise.substream(self.sample_count);
                let reading = imu.read(motion, world.gravity_mps2, self.period_s, noise);
                Reading::Imu(Box::new(reading))
            }
            SensorModel::Gps(gps) => Reading::Gps(gps.read(motion)),
            SensorModel::Powertrain => {
                let mut powertrain = Powertrain::of(vehicle);
                if let Some(previous) = &self.previous_powertrain {
                    powertrain = powertrain.lerp_speeds(previous, ago_s / frame_s);
                }
                Reading::Powertrain(powertrain)
            }
            SensorModel::IdealRadar => {
                Reading::IdealRadar(ideal_radar::read(world, self.vehicle, vehicle, ago_s))
            }
            SensorModel::Lane => {
                Reading::Lane(Box::new(lane::read(world.scene(), &vehicle.spec, motion)?))
            }
            SensorModel::Motion => Reading::Motion(Box::new(*motion)),
        };
        Some(reading)
    }

    /// The last sample that was taken, whether or not it has been published or drained.
    pub fn newest(&self) -> Option<&Sample> {
        self.buffer.back().or(self.newest_at_drain.as_ref())
    }

    /// Takes a sample at this moment, outside the schedule. Later samples are not affected.
    pub fn sample_now(&self, world: &World) -> Option<Sample> {
        let vehicle = world.vehicle(self.vehicle)?;
        // Reading advances an IMU's filters, so a copy of the sampler is read.
        let mut copy = Self {
            model: self.model.clone(),
            newest_at_drain: None,
            buffer: VecDeque::new(),
            ..*self
        };
        // The sample lies at the very end of the frame, so the frame's length does not matter.
        let reading = copy.read(world, vehicle, &vehicle.motion(), 0.0, 1.0)?;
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
    pub fn drain(&mut self) -> Vec<Sample> {
        self.newest_at_drain = self.newest().cloned();
        self.lost_count = 0;
        let published_count = self.buffer.len() - self.unpublished_count;
        self.buffer.drain(..published_count).collect()
    }

    /// Publishes all samples at once, and returns copies of those that were not yet published.
    ///
    /// If there were none, the result is the newest sample, or failing that, a fresh one.
    pub fn publish_now(&mut self, world: &World) -> Vec<Sample> {
        self.published_at_s = world.time_s();
        let count = std::mem::take(&mut self.unpublished_count);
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
