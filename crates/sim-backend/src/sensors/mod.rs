//! The automated sensors that clients have open, and when each is due.

pub mod config_file;
mod delivery;
mod kind;
mod rendered;
mod threads;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use delivery::{Device, Memory, Rendering, Route};
use glam::DVec3;
pub use kind::Kind;
pub use rendered::{Placing, Rendered};
use sim_core::optics::Snapshot;
use sim_core::sensors::{Noise, Probe, Sample};
use sim_core::{VehicleId, World};
use tcom_protocol::{Dialect, Notice, NoticeKind, Outcome, name_hash};
pub use threads::Threads;

/// Of more ad-hoc readings that nobody collects, the oldest are dropped.
const MAX_AD_HOC: usize = 256;
/// The same once they hold more samples, or objects of levels that have since been edited, than
/// this.
const MAX_AD_HOC_ITEMS: usize = 200_000;
/// What one physics sensor keeps for its next poll, and what all of them keep together.
const MAX_SAMPLES: [usize; 2] = [30_000, 600_000];

pub type Key = (Kind, String);

#[derive(Debug, Clone)]
pub struct Physical {
    pub id: u32,
    pub probe: Probe,
    /// That of its `Open` request.
    pub dialect: Dialect,
    /// Whether its client is 1.26.1, whose mesh has a form of its own.
    pub is_oldest: bool,
}

/// A reading that waits to be collected.
#[derive(Debug, Clone)]
pub enum AdHoc {
    Rendering(Box<Rendering>),
    /// With the name of their sensor.
    Samples(String, Vec<Sample>),
}

#[derive(Debug, Clone, Default)]
pub struct Sensors {
    pub is_noiseless: bool,
    pub rendered: BTreeMap<Key, Rendered>,
    pub physical: BTreeMap<Key, Physical>,
    /// The IMUs of clients up to 1.28, each with its place in vehicle space.
    pub old_imus: BTreeMap<(VehicleId, String), DVec3>,
    /// Each with its weight against [`MAX_AD_HOC_ITEMS`].
    ad_hoc: BTreeMap<u32, (Kind, AdHoc, usize)>,
    edits_at_last_ad_hoc: u64,
    next_id: u32,
    next_request: u32,
    seen_edits: u64,
}

impl Sensors {
    pub fn count(&self) -> usize {
        self.rendered.len() + self.physical.len() + self.old_imus.len()
    }

    pub fn has(&self, key: &Key) -> bool {
        self.rendered.contains_key(key) || self.physical.contains_key(key)
    }

    /// An id for a new sensor, and its noise, which follows from its name.
    pub fn enrol(&mut self, world: &World, (kind, name): &Key) -> (u32, Noise) {
        let noise = if self.is_noiseless {
            Noise::OFF
        } else {
            Noise::seeded(world.seed)
        };
        let id = self.next_id;
        self.next_id = id.wrapping_add(1);
        (id, noise.part(name_hash(format!("{kind}/{name}"))))
    }

    pub fn keep_ad_hoc(&mut self, kind: Kind, reading: AdHoc, world: &World) -> u32 {
        let weight = match &reading {
            AdHoc::Samples(_, samples) => samples.len(),
            _ if std::mem::replace(&mut self.edits_at_last_ad_hoc, world.edits())
                == world.edits() =>
            {
                0
            }
            AdHoc::Rendering(_) => world.land().objects().len(),
        };
        let mut total = weight
            + self
                .ad_hoc
                .values()
                .map(|(.., weight)| weight)
                .sum::<usize>();
        while self.ad_hoc.len() == MAX_AD_HOC
            || (total > MAX_AD_HOC_ITEMS && !self.ad_hoc.is_empty())
        {
            total -= self
                .ad_hoc
                .pop_first()
                .map_or(0, |(_, (.., weight))| weight);
        }
        let id = self.next_request;
        self.next_request = id.wrapping_add(1);
        self.ad_hoc.insert(id, (kind, reading, weight));
        id
    }

    pub fn has_ad_hoc(&self, kind: Kind, id: f64) -> bool {
        f64::from(id as u32) == id
            && self
                .ad_hoc
                .get(&(id as u32))
                .is_some_and(|(own, ..)| *own == kind)
    }

    pub fn collect_ad_hoc(&mut self, kind: Kind, id: f64) -> Option<AdHoc> {
        self.has_ad_hoc(kind, id)
            .then(|| self.ad_hoc.remove(&(id as u32)))?
            .map(|(_, reading, _)| reading)
    }

    pub fn follow_frame(&mut self, world: &World) {
        let capacity = MAX_SAMPLES[0].min(MAX_SAMPLES[1] / self.physical.len().max(1));
        for ((kind, _), sensor) in &mut self.physical {
            // A mesh gives only its newest sample.
            sensor
                .probe
                .follow(world, if *kind == Kind::Mesh { 1 } else { capacity });
        }
        let mut snapshot = None;
        for sensor in self
            .rendered
            .values_mut()
            .filter(|sensor| sensor.is_due(world))
        {
            sensor.update(
                world,
                snapshot.get_or_insert_with(|| Arc::new(Snapshot::of(world))),
            );
        }
    }

    /// After a request. Sensors go with their vehicles, and a jump in the scene shows at once, as
    /// no time need pass.
    pub fn follow_edits(&mut self, world: &World) {
        if std::mem::replace(&mut self.seen_edits, world.edits()) == world.edits()
            || self.count() == 0
        {
            return;
        }
        self.keep_on(|id| world.vehicle(id).is_some());
        self.rendered.values_mut().for_each(Rendered::outdate);
        self.settle(world, |sensor| sensor.is_streaming);
    }

    fn keep_on(&mut self, stays: impl Fn(VehicleId) -> bool) {
        self.rendered
            .retain(|_, sensor| sensor.placing.carrier.is_none_or(&stays));
        self.physical
            .retain(|_, sensor| stays(sensor.probe.vehicle()));
        self.old_imus.retain(|(id, _), _| stays(*id));
    }

    /// Moves into another world, with the vehicles that are in both.
    pub fn move_to(&mut self, world: &World, stays: impl Fn(VehicleId) -> bool) {
        self.keep_on(stays);
        self.seen_edits = world.edits();
        self.rendered
            .values_mut()
            .for_each(|sensor| sensor.restart(world));
        self.physical
            .values_mut()
            .for_each(|sensor| sensor.probe.restart(world));
    }

    /// Takes the readings that edits have outdated. A reading holds the level, which the next edit
    /// would have to copy, so this waits until a sensor is asked or time moves on.
    pub fn settle(&mut self, world: &World, is_wanted: impl Fn(&Rendered) -> bool) {
        let mut snapshot = None;
        for sensor in self
            .rendered
            .values_mut()
            .filter(|sensor| sensor.is_outdated && is_wanted(sensor))
        {
            sensor.catch_up(
                world,
                snapshot.get_or_insert_with(|| Arc::new(Snapshot::of(world))),
            );
        }
    }

    /// The readings that streams still lack. Without `by_frames`, only those that a request has
    /// brought about.
    pub fn take_streams(&mut self, by_frames: bool) -> Vec<Rendering> {
        self.rendered
            .values_mut()
            .filter_map(|sensor| sensor.take_stream(by_frames))
            .collect()
    }
}

/// Writes readings into shared memory. Nobody has asked for them, so what fails becomes a notice.
pub fn fill_streams(threads: &Threads, streams: Vec<Rendering>) -> Outcome {
    let failures = streams
        .into_iter()
        .filter_map(|rendering| rendering.on(threads, Rendering::into_memory).err());
    Outcome {
        replies: Vec::new(),
        notices: failures
            .map(|cause| Notice::new(NoticeKind::Sensor, cause))
            .collect(),
    }
}
