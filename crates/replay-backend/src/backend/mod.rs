//! The replay as the server sees it.
//!
//! [`ReplayBackend::answer`] handles `Hello` and `Quit` itself, since they move the replay from one
//! run to the next. Any other request goes to the fallback, if there is one, and then to
//! `recorded`, which finds its exchange and builds the replies. If that is a miss,
//! [`ReplayBackend::answer_miss`] gives the fallback's replies or an error.
//!
//! Between requests, the server calls [`Backend::follow_wall_clock`], which plays the recorded
//! sensor streams into the client's shared memory.

mod recorded;

use std::time::Instant;

use backend_api::{Backend, Call, Effect, Host, Matching, Notice, NoticeKind, Origin, Pace};
use tcom_capture::port_name;
use tcom_protocol::messages::{DEFAULT_FRAMES_PER_S, Hello, Purpose, Quit};
use tcom_protocol::sensors::sensor_of;
use tcom_protocol::{Failure, Reply, Table, printable, table};

use crate::fallback::Fallback;
use crate::live_sensors::{LiveSensors, open_segments};
use crate::matching::{Cursor, Miss};
use crate::streams::StreamPlayer;
use crate::vehicle_ports::VehiclePorts;
use crate::{Recording, ReplayMonitor, Summary};
use recorded::ReplayError;

/// A [`Backend`] that answers from a [`Recording`].
pub struct ReplayBackend {
    /// The recording and the counts of misses, which the server's owner can read too.
    shared: ReplayMonitor,
    /// Whether replies take as long as they did in the recording.
    keeps_timing: bool,
    fallback: Option<Fallback>,
    cursor: Cursor,
    vehicle_ports: VehiclePorts,
    sensors: LiveSensors,
    stream_player: StreamPlayer,
}

impl ReplayBackend {
    /// Creates a backend that starts at the recording's first run.
    ///
    /// With `keeps_timing`, replies take as long as they did in the recording. A `fallback` answers
    /// the misses.
    pub fn new(
        recording: Recording,
        keeps_timing: bool,
        fallback: Option<Box<dyn Backend>>,
    ) -> Self {
        Self {
            shared: ReplayMonitor::new(recording, fallback.is_some()),
            keeps_timing,
            fallback: fallback.map(Fallback::new),
            cursor: Cursor::default(),
            vehicle_ports: VehiclePorts::default(),
            sensors: LiveSensors::default(),
            stream_player: StreamPlayer::default(),
        }
    }

    /// Returns a handle through which this replay's misses and unused records can be read.
    pub fn monitor(&self) -> ReplayMonitor {
        self.shared.clone()
    }

    /// Returns the replies to a request. A failure becomes an error reply.
    fn answer(
        &mut self,
        call: Call,
        host: &mut dyn Host,
        effects: &mut Vec<Effect>,
    ) -> Result<Vec<Reply>, Failure> {
        if call.request.kind().is_none() {
            // The game answers with this text (common/tech/techCommunication.lua).
            return Err(Failure::error("Got message without message type."));
        }
        match call.request.message_type() {
            Some(Hello::TYPE) => {
                if call.origin == Origin::Ge {
                    self.on_hello(host, effects);
                }
                let fields = table! { "protocolVersion" => call.dialect.version.to_string() };
                return Ok(Hello::TYPE
                    .declaration()
                    .replies(fields, call.dialect)
                    .collect());
            }
            Some(Quit::TYPE) => {
                host.allow_quit()?;
                effects.push(Effect::Quit);
                self.shared.lock().on_quit();
                return Ok(Quit::TYPE
                    .declaration()
                    .replies(table! {}, call.dialect)
                    .collect());
            }
            _ => {}
        }

        let vehicle = self.vehicle_ports.vehicle_at(call.origin);
        let simulated = self
            .fallback
            .as_mut()
            .map(|fallback| fallback.handle(vehicle.as_deref(), call, effects));
        let mut replies = match self.answer_from_recording(vehicle.as_ref(), call, host, effects) {
            Ok(replies) => replies,
            Err(ReplayError::Failure(failure)) => return Err(failure),
            Err(ReplayError::Miss(miss)) => {
                self.answer_miss(miss, simulated, vehicle.as_deref(), call, host)?
            }
        };

        if let Some(reply) = successful_reply(&mut replies) {
            self.vehicle_ports.on_reply(call, reply, host, effects)?;
            crate::empty_maps::restore(reply, call.dialect);
        }
        Ok(replies)
    }

    /// Counts a miss, and answers it with the fallback's `simulated` replies. Without a fallback,
    /// the miss is the failure.
    fn answer_miss(
        &mut self,
        Miss(cause): Miss,
        simulated: Option<Vec<Reply>>,
        vehicle: Option<&str>,
        call: Call,
        host: &mut dyn Host,
    ) -> Result<Vec<Reply>, Failure> {
        let request = call.request;
        let kind = request.kind().unwrap_or_default();
        let port = port_name(vehicle);
        let message = format!("Replay miss of {} on {port}: {cause}.", printable(kind));
        self.shared.lock().count_miss(&message);
        let (Some(fallback), Some(mut replies)) = (&mut self.fallback, simulated) else {
            return Err(Failure::error(message));
        };

        // The notice is harmless, because the user has asked for this with `--on-miss sim`.
        host.notice(Notice::harmless(
            NoticeKind::Replay,
            format!("{kind} on {port} is answered by the simulation"),
        ))?;
        fallback.report_notices(host)?;

        // Opening or closing a sensor does not change the world.
        if request.purpose() != Purpose::Query && sensor_of(request).is_none() {
            self.cursor.has_diverged = true;
        }

        if let Some(reply) = successful_reply(&mut replies) {
            self.sensors.on_success(request, open_segments(request)?);
            self.sensors
                .convert_reply(request, reply, &[], call.dialect)
                .map_err(Failure::error)?;
            if self.sensors.is_stream_opened_by(request) {
                let message = format!(
                    "{kind} opens a stream, which the simulation does not fill in a replay"
                );
                host.notice(Notice::new(NoticeKind::Replay, message))?;
            }
        }
        Ok(replies)
    }

    /// Counts a `Hello` to the game engine, and starts the next run if it comes from a new client.
    fn on_hello(&mut self, host: &dyn Host, effects: &mut Vec<Effect>) {
        if self.is_client_of_next_run(host) {
            tracing::info!(
                "a new client has come without a Quit, and starts the next run of the replay"
            );
            self.vehicle_ports.close_all(effects);
            self.restart();
        }
        self.cursor.hello_count += 1;
        self.shared.lock().on_hello();
    }

    /// Whether a client that says `Hello` is one more than the current run has, and follows a
    /// client that has left without `Quit` or has used up its sequence.
    fn is_client_of_next_run(&self, host: &dyn Host) -> bool {
        let state = self.shared.lock();
        let run = &state.recording.runs[state.run_index];
        if self.cursor.hello_count < run.hello_count.max(1) {
            return false;
        }
        let is_used_up = state.recording.matching == Matching::Sequence
            && !run.groups.is_empty()
            && run
                .groups
                .values()
                .all(|lane| lane.next == lane.entries.len());
        host.is_only_client() || is_used_up
    }

    /// Starts a run from its beginning. An index past the last run wraps around.
    fn begin_run(&mut self, run_index: usize) {
        self.shared.lock().switch_to_run(run_index);
        self.cursor = Cursor::default();
        self.vehicle_ports = VehiclePorts::default();
        self.sensors = LiveSensors::default();
        self.stream_player = StreamPlayer::default();
        if let Some(fallback) = &mut self.fallback {
            fallback.server.restart();
        }
    }

    /// Writes the stream updates that are due by `now` into shared memory. Returns when the next
    /// one is due.
    fn play_streams(&mut self, now: Instant) -> Result<Option<Instant>, String> {
        let state = &mut *self.shared.lock();
        let streams = &state.recording.runs[state.run_index].streams;
        let (due, next_due_at) = self
            .stream_player
            .follow_wall_clock(now, streams, &mut state.recording.store)
            .map_err(|error| error.to_string())?;
        self.sensors.write_all(&due)?;
        Ok(next_due_at)
    }
}

/// Returns the first reply, unless it is an error.
fn successful_reply(replies: &mut [Reply]) -> Option<&mut Table> {
    let reply = replies.first_mut()?;
    if reply.error_text().is_some() {
        return None;
    }
    Some(&mut reply.0)
}

impl Backend for ReplayBackend {
    fn handle(&mut self, call: Call, host: &mut dyn Host) -> Vec<Effect> {
        let mut effects = Vec::new();
        match self.answer(call, host, &mut effects) {
            Ok(replies) => effects.extend(replies.into_iter().map(Effect::Reply)),
            Err(failure) => effects.push(failure.into()),
        }
        effects
    }

    fn pace(&self) -> Pace {
        match &self.fallback {
            Some(fallback) => fallback.server.pace(),
            // A recording has no frames to run.
            None => Pace {
                running: false,
                frames_per_s: DEFAULT_FRAMES_PER_S,
            },
        }
    }

    fn run_frame(&mut self) -> Vec<Effect> {
        if let Some(fallback) = &mut self.fallback {
            fallback.server.run_frames(1, || false);
        }
        Vec::new()
    }

    fn follow_wall_clock(&mut self, now: Instant) -> Vec<Effect> {
        if !self.sensors.has_shared_memory() {
            return Vec::new();
        }
        match self.play_streams(now) {
            Ok(next_due_at) => next_due_at.map(Effect::WakeAt).into_iter().collect(),
            Err(cause) => {
                let message = format!("a stream cannot be played: {cause}");
                vec![
                    Effect::Notice(Notice::new(NoticeKind::Replay, message)),
                    Effect::WakeAt(now),
                ]
            }
        }
    }

    fn restart(&mut self) {
        let next_run_index = self.shared.lock().run_index + 1;
        self.begin_run(next_run_index);
    }

    fn reset(&mut self) {
        self.begin_run(0);
        self.shared.lock().since_reset = Summary::default();
    }
}
