//! A camera, a lidar, a radar or an ultrasonic sensor. It keeps the moment at which it was last
//! due.

use std::sync::Arc;

use glam::DVec3;
use sim_core::optics::{Eye, Snapshot};
use sim_core::sensors::{Mount, Noise, Shot, Snapping};
use sim_core::{Pose, VehicleId, World};

use super::Rendering;

/// Two times this close are the same.
const SLACK_S: f64 = 1e-9;

/// Where a sensor is, and how its client's vectors are meant.
#[derive(Debug, Clone, Copy)]
pub struct Placing {
    /// `None` for a static sensor.
    pub carrier: Option<VehicleId>,
    pub mount: Mount,
    pub takes_world_axes: bool,
    pub snapping: Option<Snapping>,
}

impl Placing {
    /// The mount for vectors as the client gives them.
    pub fn resolve(&self, given: Mount, world: &World) -> Mount {
        let Some(vehicle) = self.carrier.and_then(|id| world.vehicle(id)) else {
            return given;
        };
        let mount = if self.takes_world_axes {
            given.from_world_axes(vehicle)
        } else {
            given
        };
        self.snapping
            .map_or(mount, |snapping| mount.snapped(vehicle, snapping))
    }

    /// Where it is now, and how fast it moves.
    pub fn eye(&self, world: &World) -> (Eye, DVec3) {
        let motion = self
            .carrier
            .and_then(|id| Some(world.vehicle(id)?.motion()));
        let eye = self
            .mount
            .eye(motion.map_or(Pose::at(DVec3::ZERO), |motion| motion.pose));
        (
            eye,
            motion.map_or(DVec3::ZERO, |motion| motion.velocity_at(eye.position)),
        )
    }
}

/// Why a stream lacks the last reading.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Lag {
    Frame,
    Request,
}

#[derive(Debug, Clone)]
pub struct Rendered {
    pub placing: Placing,
    /// Its last reading, which is made only when somebody asks.
    pub latest: Rendering,
    /// Negative for never.
    pub update_s: f64,
    pub priority: f64,
    pub max_pending: f64,
    pub is_visualised: bool,
    /// Whether its client reads shared memory without asking.
    pub is_streaming: bool,
    /// Whether its last reading has been dropped, and is yet to be taken anew.
    pub(super) is_outdated: bool,
    noise: Noise,
    due_at_s: f64,
    ad_hocs: u64,
    lag: Option<Lag>,
}

impl Rendered {
    pub fn new(placing: Placing, latest: Rendering, update_s: f64, noise: Noise) -> Self {
        Self {
            placing,
            latest,
            update_s,
            priority: 0.0,
            max_pending: 10.0,
            is_visualised: false,
            is_streaming: false,
            is_outdated: false,
            noise,
            due_at_s: 0.0,
            ad_hocs: 0,
            lag: Some(Lag::Request),
        }
    }

    /// Takes a reading now, and counts the update time from here.
    pub fn restart(&mut self, world: &World) {
        self.due_at_s = world.time_s() + self.update_s;
        self.refresh(world, &Arc::new(Snapshot::of(world)));
    }

    pub(super) fn is_due(&self, world: &World) -> bool {
        self.update_s >= 0.0 && world.time_s() + SLACK_S >= self.due_at_s
    }

    pub(super) fn update(&mut self, world: &World, snapshot: &Arc<Snapshot>) {
        self.due_at_s = (self.due_at_s + self.update_s).max(world.time_s());
        self.refresh(world, snapshot);
        self.lag = Some(Lag::Frame);
    }

    /// Takes a reading outside the schedule, unless it never takes any.
    fn refresh(&mut self, world: &World, snapshot: &Arc<Snapshot>) {
        self.outdate();
        self.catch_up(world, snapshot);
    }

    pub(super) fn outdate(&mut self) {
        if self.update_s >= 0.0 {
            (self.latest.number, self.latest.shot, self.is_outdated) =
                (self.latest.number + 1, None, true);
        }
    }

    pub fn catch_up(&mut self, world: &World, snapshot: &Arc<Snapshot>) {
        if std::mem::take(&mut self.is_outdated) {
            self.latest.shot = Some(self.shot(world, snapshot.clone(), self.latest.number));
            self.lag = Some(Lag::Request);
        }
    }

    /// A reading of this moment that changes no other.
    pub fn ad_hoc(&mut self, world: &World) -> Rendering {
        self.ad_hocs += 1;
        let shot = self.shot(world, Arc::new(Snapshot::of(world)), !self.ad_hocs);
        Rendering {
            shot: Some(shot),
            memory: None,
            ..self.latest.clone()
        }
    }

    fn shot(&self, world: &World, snapshot: Arc<Snapshot>, number: u64) -> Shot {
        let (eye, velocity_mps) = self.placing.eye(world);
        Shot {
            snapshot,
            eye,
            velocity_mps,
            noise: self.noise.part(number),
        }
    }

    pub(super) fn take_stream(&mut self, by_frames: bool) -> Option<Rendering> {
        self.lag
            .take_if(|lag| self.is_streaming && (by_frames || *lag == Lag::Request))
            .map(|_| self.latest.clone())
    }
}
