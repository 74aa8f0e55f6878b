//! Plays against a backend on simulated time. The wall clock decides only how long that takes, and
//! never what is replied.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tcom_capture::{Event, Message, Progress, Record};
use tcom_protocol::{
    Backend, Dialect, Direct, Failure, Notice, ProtocolVersion, Request, ports, table,
};

use super::{MISSING_PLAYER_NAME, RequestStream, Schedule, Transcript};
use crate::ToolError;

/// A frame that lacks at most this fraction counts as complete, so that a request at the rounded
/// time of 1.3333 s comes after exactly 80 frames.
const FRAME_TOLERANCE: f64 = 0.01;
/// The longest single sleep, and so the longest time to notice a cancellation.
const MAX_SLEEP: Duration = Duration::from_millis(50);

/// The backend to play against, and how to treat it.
pub struct PlayTarget<'a> {
    /// The backend that answers the requests.
    pub backend: &'a mut dyn Backend,
    /// Gets each notice, and decides whether it fails its request.
    pub raise_notice: &'a mut dyn FnMut(Notice) -> Result<(), Failure>,
    /// The one protocol version to report, in place of each client's own.
    pub protocol: Option<ProtocolVersion>,
    /// Set for a warm-up: the recorded time at which to stop, which may be infinite. A warm-up also
    /// stops before a `Quit`, which would undo it.
    pub until_s: Option<f64>,
}

/// Plays `requests` to their end, or until the transcript's progress is cancelled.
pub fn against_backend(
    requests: RequestStream,
    schedule: Schedule,
    target: PlayTarget,
    transcript: &mut Transcript,
) -> Result<(), ToolError> {
    let PlayTarget {
        backend,
        raise_notice,
        protocol,
        until_s,
    } = target;
    let progress = &transcript.progress.clone();
    let mut direct = Direct::default();
    let mut clock = SimulatedClock {
        now_s: 0.0,
        accumulator: 0.0,
        frames: 0,
        progress,
    };
    // The dialect of each open connection. A new connection starts with the one used last.
    let mut dialects = BTreeMap::new();
    let mut last_dialect = Dialect::default();
    let started = Instant::now();
    let mut last_sent_s = None;
    // The frame at which the `Step` requests so far are complete.
    let mut steps_end_frame = 0;

    for record in requests {
        let record = record?;
        let Event::Request(request) = &record.event else {
            // The recorded connection has closed.
            dialects.remove(&record.connection);
            transcript.add(&Record {
                time_s: clock.now_s,
                ..record
            })?;
            continue;
        };
        transcript.last_request_s = record.time_s;
        if until_s.is_some_and(|until_s| record.time_s > until_s || request.kind() == "Quit") {
            break;
        }

        // Bring the simulation to the time of the request. The mock's own recordings say at which
        // frame each request was served, and that count includes the frames of steps.
        let recorded_frame = record.world_frame.filter(|_| schedule.min_gap_s.is_none());
        if let Some(frame) = recorded_frame {
            clock.run_frames(backend, frame.saturating_sub(clock.frames));
            clock.now_s = record.time_s;
        } else {
            let due_s = match (schedule.min_gap_s, last_sent_s) {
                (None, _) => record.time_s,
                (Some(gap_s), Some(last_sent_s)) => last_sent_s + gap_s,
                (Some(_), None) => 0.0,
            };
            clock.advance_to(backend, due_s);
        }
        last_sent_s = Some(clock.now_s);

        // Wait for the wall clock to catch up.
        let wall_time = schedule.wall_time(clock.now_s);
        while started.elapsed() < wall_time && !progress.is_cancelled() {
            std::thread::sleep(wall_time.saturating_sub(started.elapsed()).min(MAX_SLEEP));
        }
        if progress.is_cancelled() {
            return Ok(());
        }

        // Serve the request.
        let framing = request.frame().framing;
        let dialect = dialects.entry(record.connection).or_insert(last_dialect);
        *dialect = dialect.after(request.as_request(), framing, protocol);
        last_dialect = *dialect;
        let vehicle = match record.vehicle.as_deref() {
            // An empty name stands for the player's vehicle.
            Some("") => Some(player_vehicle_name(&mut direct, backend).into()),
            _ => record.vehicle.clone(),
        };
        let answer = direct.call(
            backend,
            vehicle.as_deref(),
            request.as_request(),
            dialect,
            raise_notice,
        );
        let mut played = Record {
            time_s: clock.now_s,
            world_frame: Some(clock.frames),
            vehicle,
            ..record.clone()
        };
        transcript.add(&played)?;

        // If the capture has frame numbers, a `Step` runs on the way to the next request's frame.
        steps_end_frame = steps_end_frame.max(clock.frames + u64::from(answer.frames));
        if recorded_frame.is_none() {
            clock.step(backend, answer.frames);
        }

        played.time_s = clock.now_s;
        played.world_frame = Some(clock.frames);
        for reply in answer.replies {
            let mut reply = reply.with_id(request.as_request().id());
            // Under the game's player no server runs either, and a vehicle gives its port as -1
            // (`startConnection` in vehicle/extensions/tech/techCore.lua).
            ports::replace_ports(&mut reply, |_, _, _| Some(-1.0));
            let message = Message::encoded(reply, dialect, framing);
            transcript.add(&played.with_event(Event::Reply(message)))?;
        }
    }

    clock.run_frames(backend, steps_end_frame.saturating_sub(clock.frames));
    if let Some(until_s) = until_s
        && until_s.is_finite()
    {
        clock.advance_to(backend, until_s);
    }
    Ok(())
}

/// Asks the backend for the name of the player's vehicle.
fn player_vehicle_name(direct: &mut Direct, backend: &mut dyn Backend) -> String {
    let request = Request(table! { "type" => "GetPlayerVehicleID" });
    let answer = direct.call(
        backend,
        None,
        &request,
        &Dialect::default(),
        &mut |_| Ok(()),
    );
    let name = answer
        .replies
        .first()
        .and_then(|reply| reply.0["vid"].as_text());
    name.unwrap_or(MISSING_PLAYER_NAME).to_owned()
}

/// The clock of a game that never falls behind. The clock turns the capture's time into frames.
struct SimulatedClock<'a> {
    now_s: f64,
    /// The fraction of a frame that has passed since the last whole one.
    accumulator: f64,
    /// The number of frames so far.
    frames: u64,
    /// Once this progress is cancelled, frames are counted but not run.
    progress: &'a Progress,
}

impl SimulatedClock<'_> {
    /// Lets time pass up to `until_s`. Unless the backend is paused, runs the frames of that time.
    fn advance_to(&mut self, backend: &mut dyn Backend, until_s: f64) {
        let pace = backend.pace();
        let span_s = (until_s - self.now_s).max(0.0);
        self.now_s = self.now_s.max(until_s);
        if pace.running {
            self.accumulator += span_s * pace.frames_per_s;
            let whole_frames = (self.accumulator + FRAME_TOLERANCE).floor();
            self.accumulator -= whole_frames;
            self.run_frames(backend, whole_frames as u64);
        }
    }

    /// Runs the frames of a `Step`. A game that is not paused only waits for that many frames to
    /// pass, so there they use up the time that would otherwise bring further frames.
    fn step(&mut self, backend: &mut dyn Backend, frames: u32) {
        let pace = backend.pace();
        if pace.running {
            self.now_s += f64::from(frames) / pace.frames_per_s;
        }
        self.run_frames(backend, frames.into());
    }

    fn run_frames(&mut self, backend: &mut dyn Backend, frames: u64) {
        for _ in 0..frames {
            if self.progress.is_cancelled() {
                break;
            }
            backend.run_frame();
        }
        self.frames = self.frames.saturating_add(frames);
    }
}
