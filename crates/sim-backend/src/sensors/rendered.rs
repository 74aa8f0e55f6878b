//! The position and the schedule of a rendered sensor.

use std::sync::Arc;

use glam::DVec3;
use sim_core::render::{SensorPose, WorldSnapshot};
use sim_core::sensors::{Mount, Noise, RenderInput, Snapping};
use sim_core::{Pose, VehicleId, World};

use super::PendingReading;

/// Two times that are closer than this count as equal, so that rounding delays no reading.
const TIME_TOLERANCE_S: f64 = 1e-9;

/// Where a sensor is attached, and how to interpret the vectors that its client sends.
#[derive(Debug, Clone, Copy)]
pub struct Attachment {
    /// The vehicle that carries the sensor, or `None` for a static sensor.
    pub vehicle: Option<VehicleId>,
    /// The position and orientation in vehicle space, or in world space for a static sensor.
    pub mount: Mount,
    /// Whether the client's vectors are along the world's axes and not along the vehicle's.
    pub uses_world_axes: bool,
    /// How the sensor is moved onto the vehicle's mesh, if the client has asked for that.
    pub snapping: Option<Snapping>,
}

impl Attachment {
    /// Converts a mount as the client gives it into the mount that the sensor gets.
    pub fn resolve_mount(&self, requested: Mount, world: &World) -> Mount {
        let Some(vehicle) = self.vehicle.and_then(|id| world.vehicle(id)) else {
            return requested;
        };
        let mount = if self.uses_world_axes {
            requested.from_world_axes(vehicle)
        } else {
            requested
        };
        match self.snapping {
            Some(snapping) => mount.snapped(vehicle, snapping),
            None => mount,
        }
    }

    /// Returns the sensor's current pose in the world.
    pub fn pose(&self, world: &World) -> SensorPose {
        let (pose, _) = self.pose_and_velocity(world);
        pose
    }

    fn pose_and_velocity(&self, world: &World) -> (SensorPose, DVec3) {
        let Some(vehicle) = self.vehicle.and_then(|id| world.vehicle(id)) else {
            return (self.mount.sensor_pose(Pose::at(DVec3::ZERO)), DVec3::ZERO);
        };
        let motion = vehicle.motion();
        let pose = self.mount.sensor_pose(motion.pose);
        (pose, motion.velocity_at(pose.position))
    }
}

/// The cause of a reading that has yet to be written to a streaming client's shared memory.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum StreamUpdate {
    /// The sensor was due in a frame.
    FromFrame,
    /// A request has opened the sensor, changed it, or edited the world. The reading is written
    /// before that request is answered.
    FromRequest,
}

/// A sensor that looks at the world, such as a camera or a lidar.
#[derive(Debug, Clone)]
pub struct RenderedSensor {
    /// The id by which Lua knows the sensor.
    pub id: u32,
    pub attachment: Attachment,
    /// The latest reading, which is rendered only when somebody asks for it.
    pub latest: PendingReading,
    /// The time between two readings. A negative interval means that the sensor is never due.
    pub update_interval_s: f64,
    /// The update priority, which is only stored for the client to read back.
    pub priority: f64,
    /// The limit of pending GPU requests, which is only stored for the client to read back.
    pub max_pending_requests: f64,
    /// Whether the game would draw the sensor, which is only stored for the client to read back.
    pub is_visualised: bool,
    /// Whether the client reads shared memory without polling.
    pub is_streaming: bool,
    /// Whether the latest reading has been discarded, and has yet to be taken again.
    pub(super) is_stale: bool,
    /// Why shared memory lacks the latest reading, or `None` once the reading has been streamed.
    pub(super) stream_update: Option<StreamUpdate>,
    noise: Noise,
    due_at_s: f64,
    ad_hoc_count: u64,
}

impl RenderedSensor {
    /// Creates a sensor without a reading. [`Self::restart`] takes the first one.
    pub fn new(
        attachment: Attachment,
        latest: PendingReading,
        update_interval_s: f64,
        noise: Noise,
    ) -> Self {
        Self {
            id: 0,
            attachment,
            latest,
            update_interval_s,
            priority: 0.0,
            max_pending_requests: 10.0,
            is_visualised: false,
            is_streaming: false,
            is_stale: false,
            stream_update: Some(StreamUpdate::FromRequest),
            noise,
            due_at_s: 0.0,
            ad_hoc_count: 0,
        }
    }

    /// Takes a reading at once, and counts the update interval from this time.
    pub fn restart(&mut self, world: &World) {
        self.due_at_s = world.time_s() + self.update_interval_s;
        self.take_reading(world, &Arc::new(WorldSnapshot::of(world)));
    }

    pub(super) fn is_due(&self, world: &World) -> bool {
        self.update_interval_s >= 0.0 && world.time_s() + TIME_TOLERANCE_S >= self.due_at_s
    }

    /// Takes the reading that is due, and schedules the next one.
    pub(super) fn take_scheduled_reading(&mut self, world: &World, snapshot: &Arc<WorldSnapshot>) {
        // An interval shorter than a frame must not build up a backlog of readings.
        self.due_at_s = (self.due_at_s + self.update_interval_s).max(world.time_s());
        self.take_reading(world, snapshot);
        self.stream_update = Some(StreamUpdate::FromFrame);
    }

    /// Replaces the latest reading, unless the sensor is never due.
    fn take_reading(&mut self, world: &World, snapshot: &Arc<WorldSnapshot>) {
        self.mark_stale();
        self.refresh_if_stale(world, snapshot);
    }

    /// Discards the latest reading, unless the sensor is never due.
    pub(super) fn mark_stale(&mut self) {
        if self.update_interval_s >= 0.0 {
            self.latest.sequence += 1;
            self.latest.input = None;
            self.is_stale = true;
        }
    }

    /// Takes a new reading if the latest one has been discarded.
    pub fn refresh_if_stale(&mut self, world: &World, snapshot: &Arc<WorldSnapshot>) {
        if self.is_stale {
            self.is_stale = false;
            let input = self.render_input(world, snapshot.clone(), self.latest.sequence);
            self.latest.input = Some(input);
            self.stream_update = Some(StreamUpdate::FromRequest);
        }
    }

    /// Takes a reading outside the schedule. The scheduled readings are not affected.
    pub fn take_ad_hoc_reading(&mut self, world: &World) -> PendingReading {
        self.ad_hoc_count += 1;
        // Counting down from the top keeps the noise apart from that of scheduled readings.
        let noise_stream = !self.ad_hoc_count;
        let input = self.render_input(world, Arc::new(WorldSnapshot::of(world)), noise_stream);
        PendingReading {
            input: Some(input),
            shared_memory: None,
            ..self.latest.clone()
        }
    }

    fn render_input(
        &self,
        world: &World,
        snapshot: Arc<WorldSnapshot>,
        noise_stream: u64,
    ) -> RenderInput {
        let (pose, velocity_mps) = self.attachment.pose_and_velocity(world);
        RenderInput {
            snapshot,
            sensor_pose: pose,
            velocity_mps,
            noise: self.noise.substream(noise_stream),
        }
    }

    /// Returns the latest reading if the sensor is streaming and has not yet streamed it.
    pub(super) fn take_stream_update(&mut self) -> Option<PendingReading> {
        if !self.is_streaming || self.stream_update.is_none() {
            return None;
        }
        self.stream_update = None;
        Some(self.latest.clone())
    }
}
