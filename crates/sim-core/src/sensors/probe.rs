//! Samples a vehicle at a steady rate, which may be finer than the frames.

use std::collections::VecDeque;

use super::powertrain::Powertrain;
use super::{Fix, Gps, Imu, Inertia, Lane, Noise, Track, ideal_radar, lane};
use crate::vehicle::Motion;
use crate::{Vehicle, VehicleId, World};

/// The game's physics step.
const LEAST_PERIOD_S: f64 = 0.0005;
/// Two times this close are the same.
const SLACK_S: f64 = 1e-9;

/// What is measured.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs, reason = "each is documented on its reading")]
pub enum Gauge {
    Imu(Box<Imu>),
    Gps(Gps),
    Powertrain,
    IdealRadar,
    Lane,
    Motion,
}

/// What a [`Gauge`] gives.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs, reason = "each is documented on its type")]
pub enum Reading {
    Imu(Box<Inertia>),
    Gps(Fix),
    Powertrain(Powertrain),
    IdealRadar(Vec<Track>),
    Lane(Box<Lane>),
    Motion(Box<Motion>),
}

/// A reading with its time.
#[derive(Debug, Clone, PartialEq)]
pub struct Sample {
    /// The world's.
    pub time_s: f64,
    /// What was measured.
    pub reading: Reading,
}

/// A gauge on a vehicle, and the samples that nobody has fetched.
#[derive(Debug, Clone, PartialEq)]
pub struct Probe {
    /// What it measures.
    pub gauge: Gauge,
    /// Samples can be drained only once they are handed over, which happens at most this often.
    pub hand_over_s: f64,
    vehicle: VehicleId,
    period_s: f64,
    noise: Noise,
    opened_at_s: f64,
    followed_to_s: f64,
    handed_over_at_s: f64,
    taken: u64,
    powertrain: Option<Powertrain>,
    newest: Option<Sample>,
    /// Oldest first. The last `withheld` have not been handed over.
    ring: VecDeque<Sample>,
    withheld: usize,
    lost: u64,
}

impl Probe {
    /// Its first sample is due one period from now.
    pub fn new(
        gauge: Gauge,
        world: &World,
        vehicle: VehicleId,
        [period_s, hand_over_s]: [f64; 2],
        noise: Noise,
    ) -> Self {
        Self {
            gauge,
            hand_over_s,
            vehicle,
            period_s: period_s.max(LEAST_PERIOD_S),
            noise,
            opened_at_s: world.time_s(),
            followed_to_s: world.time_s(),
            handed_over_at_s: world.time_s(),
            taken: 0,
            powertrain: None,
            newest: None,
            ring: VecDeque::new(),
            withheld: 0,
            lost: 0,
        }
    }

    /// Starts over in a world whose time has jumped.
    pub fn restart(&mut self, world: &World) {
        *self = Self::new(
            self.gauge.clone(),
            world,
            self.vehicle,
            [self.period_s, self.hand_over_s],
            self.noise,
        );
    }

    /// What it sits on.
    pub fn vehicle(&self) -> VehicleId {
        self.vehicle
    }

    /// Takes the samples of the frame that has just ended. Of more than `capacity`, the oldest are
    /// lost.
    pub fn follow(&mut self, world: &World, capacity: usize) {
        let Some(vehicle) = world.vehicle(self.vehicle) else {
            return;
        };
        let (now_s, frame_s, motion) = (
            world.time_s(),
            world.time_s() - self.followed_to_s,
            vehicle.motion(),
        );
        loop {
            let due_s = self.opened_at_s + (self.taken + 1) as f64 * self.period_s;
            if let Gauge::Imu(imu) = &mut self.gauge {
                imu.feel(&motion, (due_s.min(now_s) - self.followed_to_s).max(0.0));
            }
            self.followed_to_s = due_s.min(now_s);
            if due_s > now_s + SLACK_S {
                break;
            }
            self.taken += 1;
            let ago_s = now_s - self.followed_to_s;
            if let Some(reading) =
                self.read(world, vehicle, &motion.earlier(ago_s), [ago_s, frame_s])
            {
                self.ring.push_back(Sample {
                    time_s: due_s,
                    reading,
                });
                self.withheld += 1;
            }
        }
        self.powertrain = (self.gauge == Gauge::Powertrain).then(|| Powertrain::of(vehicle));
        self.lost += self
            .ring
            .drain(..self.ring.len().saturating_sub(capacity))
            .count() as u64;
        self.withheld = self.withheld.min(self.ring.len());
        if now_s - self.handed_over_at_s + SLACK_S >= self.hand_over_s {
            (self.withheld, self.handed_over_at_s) = (0, now_s);
        }
    }

    fn read(
        &mut self,
        world: &World,
        vehicle: &Vehicle,
        motion: &Motion,
        [ago_s, frame_s]: [f64; 2],
    ) -> Option<Reading> {
        Some(match &mut self.gauge {
            Gauge::Imu(imu) => Reading::Imu(
                imu.read(
                    motion,
                    world.gravity_mps2,
                    self.period_s,
                    self.noise.part(self.taken),
                )
                .into(),
            ),
            Gauge::Gps(gps) => Reading::Gps(gps.fix(motion)),
            Gauge::Powertrain => {
                let now = Powertrain::of(vehicle);
                Reading::Powertrain(
                    self.powertrain
                        .map_or(now, |before| now.towards(&before, ago_s / frame_s)),
                )
            }
            Gauge::IdealRadar => {
                Reading::IdealRadar(ideal_radar::tracks(world, self.vehicle, vehicle, ago_s))
            }
            Gauge::Lane => Reading::Lane(lane::lane(world.land(), &vehicle.spec, motion)?.into()),
            Gauge::Motion => Reading::Motion((*motion).into()),
        })
    }

    /// The last sample that was taken.
    pub fn newest(&self) -> Option<&Sample> {
        self.ring.back().or(self.newest.as_ref())
    }

    /// A sample of this moment, outside the schedule. It changes no later one.
    pub fn now(&self, world: &World) -> Option<Sample> {
        let (vehicle, gauge) = (world.vehicle(self.vehicle)?, self.gauge.clone());
        let mut spare = Self {
            gauge,
            newest: None,
            ring: VecDeque::new(),
            ..*self
        };
        Some(Sample {
            time_s: world.time_s(),
            reading: spare.read(world, vehicle, &vehicle.motion(), [0.0, 1.0])?,
        })
    }

    /// How many samples have been lost since the last drain.
    pub fn lost(&self) -> u64 {
        self.lost
    }

    /// Takes out the samples that have been handed over.
    pub fn drain(&mut self) -> Vec<Sample> {
        (self.newest, self.lost) = (self.newest().cloned(), 0);
        self.ring.drain(..self.ring.len() - self.withheld).collect()
    }

    /// Hands over at once. Gives a copy of what that adds, or else one sample.
    pub fn hand_over(&mut self, world: &World) -> Vec<Sample> {
        self.handed_over_at_s = world.time_s();
        match std::mem::take(&mut self.withheld) {
            0 => self
                .newest()
                .cloned()
                .or_else(|| self.now(world))
                .into_iter()
                .collect(),
            withheld => self
                .ring
                .range(self.ring.len() - withheld..)
                .cloned()
                .collect(),
        }
    }
}
