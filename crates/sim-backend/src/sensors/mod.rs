//! The automated sensors that clients have open, and when each is due.
//!
//! An automated sensor is opened by name and then takes readings on a schedule of its own. There
//! are two families. A [`PhysicsSensor`], such as an IMU or a GPS, samples its vehicle during each
//! frame and keeps the samples for the next poll. A [`RenderedSensor`], such as a camera or a
//! lidar, looks at the world. When it is due it only stores a [`PendingReading`]: a snapshot of the
//! world, with the [`Device`] to render it by. A reading that nobody asks for is never
//! rendered.
//!
//! This module knows no kind of sensor. Each kind is a module in `handlers::sensors`, which
//! implements [`Device`] or sim-core's `SensorModel`.
//!
//! [`Sensors`] holds the sensors of both families, and is called in this order:
//!
//! 1. [`Sensors::on_frame`], after each frame, takes the samples and readings that are due.
//! 2. [`Sensors::apply_world_edits`], after each request, marks the readings as stale if the
//!    request has edited the world.
//! 3. [`Sensors::refresh_stale`], before a sensor is used or time moves on, takes the stale
//!    readings again.
//! 4. A poll renders the sensor's latest reading on the [`RenderPool`], into the reply or into the
//!    client's [`SharedMemory`]. A streaming client does not poll, so [`write_streams`] writes each
//!    new reading into its memory unasked.

pub mod config_file;
mod device;
mod physics;
mod reading;
mod render_pool;
mod rendered;
mod shared_memory;

use std::collections::BTreeMap;
use std::sync::Arc;

use backend_api::{Effect, Notice, NoticeKind};
pub use device::Device;
use glam::DVec3;
pub use physics::{AnySampler, AnySamples, PhysicsSensor};
pub use reading::PendingReading;
pub use render_pool::RenderPool;
use rendered::StreamUpdate;
pub use rendered::{Attachment, RenderedSensor};
pub use shared_memory::{SharedBuffers, SharedMemory};
use sim_core::render::WorldSnapshot;
use sim_core::sensors::Noise;
use sim_core::{VehicleId, World};
use tcom_protocol::messages::SensorKind;
use tcom_protocol::name_hash;

/// The maximum number of ad-hoc readings that wait to be collected. Beyond it, the oldest are
/// dropped.
const MAX_AD_HOC_READINGS: usize = 256;
/// The maximum number of items that waiting ad-hoc readings keep in memory: samples, and objects of
/// scenes that have since been edited. Beyond it, the oldest readings are dropped.
const MAX_AD_HOC_ITEMS: usize = 200_000;
/// The maximum number of samples that one physics sensor keeps for its next poll.
const MAX_SAMPLES_PER_SENSOR: usize = 30_000;
/// The maximum number of samples that all physics sensors keep together.
const MAX_TOTAL_SAMPLES: usize = 600_000;

/// Identifies an open sensor. Sensors of different kinds may have the same name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct SensorKey {
    pub kind: SensorKind,
    pub name: String,
}

/// A reading that a client has requested outside the schedule, and collects with a later request.
#[derive(Debug, Clone)]
pub enum AdHocReading {
    Rendered(Box<PendingReading>),
    Sampled {
        sensor_name: String,
        samples: AnySamples,
    },
}

/// An ad-hoc reading that waits to be collected.
#[derive(Debug, Clone)]
struct StoredAdHoc {
    kind: SensorKind,
    reading: AdHocReading,
    /// The number of items that the reading counts against [`MAX_AD_HOC_ITEMS`].
    items: usize,
}

/// All open sensors, and the ad-hoc readings that wait to be collected.
#[derive(Debug, Clone, Default)]
pub struct Sensors {
    pub is_noiseless: bool,
    pub rendered: BTreeMap<SensorKey, RenderedSensor>,
    pub physics: BTreeMap<SensorKey, PhysicsSensor>,
    /// The positions, in vehicle space, of the IMUs of clients up to 1.28, by vehicle and name.
    pub legacy_imus: BTreeMap<(VehicleId, String), DVec3>,
    /// The ad-hoc readings, by request id and therefore oldest first.
    ad_hoc_readings: BTreeMap<u32, StoredAdHoc>,
    /// The world's count of edits when the last rendered ad-hoc reading was stored.
    edits_at_last_ad_hoc: u64,
    next_sensor_id: u32,
    next_request_id: u32,
    /// The world's count of edits when the sensors last caught up with them.
    applied_edits: u64,
}

impl Sensors {
    pub fn count(&self) -> usize {
        self.rendered.len() + self.physics.len() + self.legacy_imus.len()
    }

    pub fn contains(&self, key: &SensorKey) -> bool {
        self.rendered.contains_key(key) || self.physics.contains_key(key)
    }

    /// Returns an id and a source of noise for a new sensor. The noise depends on the sensor's kind
    /// and name, and not on the order in which sensors are opened.
    pub fn allocate_id_and_noise(&mut self, world: &World, key: &SensorKey) -> (u32, Noise) {
        let noise = if self.is_noiseless {
            Noise::OFF
        } else {
            Noise::seeded(world.seed)
        };
        let stream_id = name_hash(format!("{}/{}", key.kind, key.name));
        let id = self.next_sensor_id;
        self.next_sensor_id = id.wrapping_add(1);
        (id, noise.substream(stream_id))
    }

    /// Stores an ad-hoc reading, dropping the oldest ones if there is no room. Returns the request
    /// id by which the client collects it.
    pub fn store_ad_hoc(&mut self, kind: SensorKind, reading: AdHocReading, world: &World) -> u32 {
        let items = match &reading {
            AdHocReading::Sampled { samples, .. } => samples.count,
            // Readings with no edit between them share one scene, so only the first counts it.
            AdHocReading::Rendered(_) if self.edits_at_last_ad_hoc == world.edit_count() => 0,
            AdHocReading::Rendered(_) => {
                self.edits_at_last_ad_hoc = world.edit_count();
                world.scene().objects().len()
            }
        };

        let stored = &mut self.ad_hoc_readings;
        let mut total_items = items + stored.values().map(|entry| entry.items).sum::<usize>();
        while stored.len() == MAX_AD_HOC_READINGS || total_items > MAX_AD_HOC_ITEMS {
            let Some((_, oldest)) = stored.pop_first() else {
                break;
            };
            total_items -= oldest.items;
        }

        let request_id = self.next_request_id;
        self.next_request_id = request_id.wrapping_add(1);
        let entry = StoredAdHoc {
            kind,
            reading,
            items,
        };
        stored.insert(request_id, entry);
        request_id
    }

    /// Returns whether an ad-hoc reading of that kind waits under `request_id`, which may be any
    /// number that a client has sent.
    pub fn has_ad_hoc(&self, kind: SensorKind, request_id: f64) -> bool {
        let is_valid_id = f64::from(request_id as u32) == request_id;
        let entry = self.ad_hoc_readings.get(&(request_id as u32));
        is_valid_id && entry.is_some_and(|entry| entry.kind == kind)
    }

    /// Removes and returns the ad-hoc reading of that kind that waits under `request_id`.
    pub fn take_ad_hoc(&mut self, kind: SensorKind, request_id: f64) -> Option<AdHocReading> {
        if !self.has_ad_hoc(kind, request_id) {
            return None;
        }
        let entry = self.ad_hoc_readings.remove(&(request_id as u32))?;
        Some(entry.reading)
    }

    /// Takes the samples and readings that are due in the frame that has just ended.
    pub fn on_frame(&mut self, world: &World) {
        let max_samples = MAX_SAMPLES_PER_SENSOR.min(MAX_TOTAL_SAMPLES / self.physics.len().max(1));
        for sensor in self.physics.values_mut() {
            sensor.sampler.sample_frame(world, max_samples);
        }

        // The sensors share one snapshot, which is made only if one of them is due.
        let mut snapshot = None;
        for sensor in self.rendered.values_mut() {
            if sensor.is_due(world) {
                let snapshot = snapshot.get_or_insert_with(|| Arc::new(WorldSnapshot::of(world)));
                sensor.take_scheduled_reading(world, snapshot);
            }
        }
    }

    /// Catches up with the edits that a request has made to the world.
    ///
    /// The sensors of removed vehicles are closed. The readings of the others become stale, so that
    /// a teleport or a new object shows in the next poll even if no time passes.
    pub fn apply_world_edits(&mut self, world: &World) {
        let is_edited = self.applied_edits != world.edit_count();
        self.applied_edits = world.edit_count();
        if !is_edited || self.count() == 0 {
            return;
        }
        self.retain_by_vehicle(|id| world.vehicle(id).is_some());
        for sensor in self.rendered.values_mut() {
            sensor.mark_stale();
        }
        // A streaming client sends no poll that could refresh its reading later.
        self.refresh_stale_where(world, |sensor| sensor.is_streaming);
    }

    /// Closes the sensors of the vehicles for which `keeps_vehicle` is false.
    fn retain_by_vehicle(&mut self, keeps_vehicle: impl Fn(VehicleId) -> bool) {
        self.rendered
            .retain(|_, sensor| sensor.attachment.vehicle.is_none_or(&keeps_vehicle));
        self.physics
            .retain(|_, sensor| keeps_vehicle(sensor.sampler.vehicle()));
        self.legacy_imus.retain(|(id, _), _| keeps_vehicle(*id));
    }

    /// Restarts the sensors in another world. `keeps_vehicle` tells which vehicles are in both
    /// worlds, and the sensors of all other vehicles are closed.
    pub fn move_to_world(&mut self, world: &World, keeps_vehicle: impl Fn(VehicleId) -> bool) {
        self.retain_by_vehicle(keeps_vehicle);
        self.applied_edits = world.edit_count();
        for sensor in self.rendered.values_mut() {
            sensor.restart(world);
        }
        for sensor in self.physics.values_mut() {
            sensor.sampler.restart(world);
        }
    }

    /// Takes the readings that edits have made stale again.
    ///
    /// A reading holds on to the scene, which the next edit would then have to copy. This is
    /// therefore called only when a sensor is used or time moves on, and not after each edit.
    pub fn refresh_stale(&mut self, world: &World) {
        self.refresh_stale_where(world, |_| true);
    }

    fn refresh_stale_where(&mut self, world: &World, is_wanted: impl Fn(&RenderedSensor) -> bool) {
        let mut snapshot = None;
        for sensor in self.rendered.values_mut() {
            if sensor.is_stale && is_wanted(sensor) {
                let snapshot = snapshot.get_or_insert_with(|| Arc::new(WorldSnapshot::of(world)));
                sensor.refresh_if_stale(world, snapshot);
            }
        }
    }

    /// Takes the readings that streaming sensors have yet to write to shared memory.
    pub fn take_all_stream_updates(&mut self) -> Vec<PendingReading> {
        self.rendered
            .values_mut()
            .filter_map(RenderedSensor::take_stream_update)
            .collect()
    }

    /// Takes the unwritten readings of streaming sensors that a request has caused. Readings that a
    /// frame has caused are left for [`Self::take_all_stream_updates`].
    pub fn take_stream_updates_from_requests(&mut self) -> Vec<PendingReading> {
        self.rendered
            .values_mut()
            .filter(|sensor| sensor.stream_update == Some(StreamUpdate::FromRequest))
            .filter_map(RenderedSensor::take_stream_update)
            .collect()
    }
}

/// Renders the readings of streaming sensors into shared memory. No request has asked for them, so
/// a failure becomes a notice.
pub fn write_streams(pool: &RenderPool, readings: Vec<PendingReading>) -> Vec<Effect> {
    let mut effects = Vec::new();
    for reading in readings {
        if let Err(cause) = reading.render_on(pool, PendingReading::write_to_shared_memory) {
            effects.push(Effect::Notice(Notice::new(NoticeKind::Sensor, cause)));
        }
    }
    effects
}
