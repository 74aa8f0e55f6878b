//! Reconstructs simulated time from a recording, and extracts the vehicles' inputs and readings.

use std::sync::Arc;

use tcom_protocol::messages::{DEFAULT_FRAMES_PER_S, SPEED_FACTOR_FRAME_S};
use tcom_protocol::observer::{Gauges, WorldEvent, observe};
use tcom_protocol::{Request, Table};

use crate::{Event, Exchange, Record};

/// The inputs or the readings of one vehicle, as found in one record.
pub(crate) struct Observation<'a> {
    /// Simulated time since the first observation. In a capture without requests, this is the time
    /// that the State sensor reports.
    pub time_s: f64,
    pub vehicle: Arc<str>,
    /// The fields of a `Control` request.
    pub inputs: Option<&'a Table>,
    /// The reading of the State sensor.
    pub state: Option<&'a Table>,
    /// The reading of the Electrics sensor.
    pub electrics: Option<&'a Table>,
}

/// The time at which a request was recorded.
#[derive(Clone, Copy)]
struct Timestamp {
    wall_s: f64,
    world_frame: Option<u64>,
}

/// Follows simulated time through a recording.
///
/// Wall time is meaningless for a run that the client steps, so the timeline adds up the recorded
/// frame counts, steps and pauses instead.
#[derive(Default)]
pub struct Timeline {
    /// Simulated time since the first request.
    time_s: f64,
    /// The value of `time_s` at the first observation. Observations count their time from there.
    origin_s: Option<f64>,
    last_request: Option<Timestamp>,
    /// The simulated time that the last request asked for, if it was a `Step`.
    pending_step_s: f64,
    is_paused: bool,
    is_loading: bool,
    /// The frame limit that the client has set.
    frames_per_s: Option<f64>,
    /// The speed factor that the client has set, or 0 if it has set no positive one.
    speed_factor: f64,
}

impl Timeline {
    /// Advances to `record`, and returns the inputs or readings that it has for a vehicle.
    pub(crate) fn observe<'a>(&mut self, record: &'a Record) -> Option<Observation<'a>> {
        self.follow(record);

        let (request, reply) = match &record.event {
            Event::Request(request) => (Some(request.as_request()), None),
            Event::Reply(reply) => (None, Some(reply.table())),
            _ => return None,
        };
        let mut inputs = None;
        let mut state = None;
        let mut electrics = None;
        for event in observe(request, reply, record.vehicle.as_deref()) {
            match event {
                WorldEvent::ControlRequested(fields) => inputs = Some(fields),
                WorldEvent::ReadingsPolled { readings, .. } => {
                    state = readings.states().next();
                    electrics = readings.gauges().next();
                }
                _ => {}
            }
        }
        if inputs.is_none() && state.is_none() && electrics.is_none() {
            return None;
        }
        let vehicle = record.vehicle.clone()?;

        let time_s = if self.last_request.is_some() {
            self.time_s - *self.origin_s.get_or_insert(self.time_s)
        } else {
            // Without requests, the vehicle's own clock is the only source of simulated time.
            let vehicle_time_s = state.and_then(|state| state.time_s());
            vehicle_time_s.unwrap_or(record.time_s)
        };
        Some(Observation {
            time_s,
            vehicle,
            inputs,
            state: state.map(|state| state.table()),
            electrics: electrics.map(Gauges::table),
        })
    }

    /// Advances to the request of `exchange`, and returns the simulated time at which it arrived.
    /// The exchanges of a recording must be given in order.
    pub fn advance_to(&mut self, exchange: &Exchange) -> f64 {
        if let Some(request) = &exchange.request {
            let timestamp = Timestamp {
                wall_s: exchange.time_s,
                world_frame: exchange.world_frame,
            };
            self.on_request(timestamp, request.as_request());
        }
        self.time_s
    }

    /// Advances to `record`, without extracting anything from it.
    pub(crate) fn follow(&mut self, record: &Record) {
        if let Event::Request(request) = &record.event {
            let timestamp = Timestamp {
                wall_s: record.time_s,
                world_frame: record.world_frame,
            };
            self.on_request(timestamp, request.as_request());
        }
    }

    fn on_request(&mut self, now: Timestamp, request: &Request) {
        self.time_s += self.elapsed_s(now);
        self.last_request = Some(now);
        self.pending_step_s = 0.0;
        for event in observe(Some(request), None, None) {
            self.apply(event);
        }
    }

    fn apply(&mut self, event: WorldEvent) {
        match event {
            WorldEvent::StepRequested { frames } => {
                self.pending_step_s = frames * self.simulated_frame_s();
            }
            WorldEvent::PauseRequested => self.is_paused = true,
            WorldEvent::ResumeRequested => self.is_paused = false,
            WorldEvent::LoadRequested => self.is_loading = true,
            WorldEvent::StartRequested => self.is_loading = false,
            WorldEvent::FrameLimitRequested { frames_per_s } => self.frames_per_s = frames_per_s,
            WorldEvent::SpeedFactorRequested(factor) => {
                self.speed_factor = factor.unwrap_or_default();
            }
            // The next run starts with the default settings, but the time goes on.
            WorldEvent::QuitRequested => {
                *self = Self {
                    time_s: self.time_s,
                    origin_s: self.origin_s,
                    last_request: self.last_request,
                    ..Self::default()
                };
            }
            _ => {}
        }
    }

    /// Returns the simulated time between the last request and `now`.
    fn elapsed_s(&self, now: Timestamp) -> f64 {
        let Some(last) = self.last_request else {
            return self.pending_step_s;
        };
        let frame_s = self.simulated_frame_s();
        if let (Some(last_frame), Some(frame)) = (last.world_frame, now.world_frame) {
            return frame.saturating_sub(last_frame) as f64 * frame_s;
        }
        if self.is_paused || self.is_loading {
            return self.pending_step_s;
        }
        let free_running_s = (now.wall_s - last.wall_s) * frame_s / self.wall_frame_s();
        self.pending_step_s.max(free_running_s)
    }

    /// Returns the wall time that one frame takes at the current frame limit.
    fn wall_frame_s(&self) -> f64 {
        1.0 / self.frames_per_s.unwrap_or(DEFAULT_FRAMES_PER_S)
    }

    /// Returns the simulated time that passes in one frame.
    fn simulated_frame_s(&self) -> f64 {
        if self.speed_factor > 0.0 {
            self.speed_factor * SPEED_FACTOR_FRAME_S
        } else {
            self.wall_frame_s()
        }
    }
}
