//! Plays against a backend on simulated time. The wall clock decides only how long that takes, and
//! never what is replied.

use std::time::{Duration, Instant};

use backend_api::{Backend, Playback};
use server_core::{LocalServer, Notices};
use tcom_capture::{PlayError, Player, Progress, Transcript};
use tcom_protocol::ProtocolVersion;

use super::{RequestStream, Schedule};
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
    /// The list that gets each notice, and decides whether the notice fails its request.
    pub notices: &'a Notices,
    /// The one protocol version to report, in place of each client's own.
    pub protocol: Option<ProtocolVersion>,
    /// Set for a warm-up: the recorded time at which to stop, which may be infinite. A warm-up also
    /// stops before a `Quit`, which would undo it.
    pub until_s: Option<f64>,
}

/// Plays `requests` to their end, or until the transcript's progress is cancelled.
///
/// A warm-up returns the capture that Lua has started, if that has not ended yet.
pub fn against_backend(
    requests: RequestStream,
    schedule: Schedule,
    target: PlayTarget,
    transcript: &mut Transcript,
) -> Result<Option<Playback>, ToolError> {
    let mut server = LocalServer::new(Box::new(target.backend), target.notices.clone());
    let is_warm_up = target.until_s.is_some();
    if is_warm_up {
        server.stop_at_quit();
    }
    let mut player = Player::new(
        Box::new(requests),
        schedule.min_gap_s,
        target.protocol,
        std::mem::take(transcript),
    );
    let result = play_all(&mut server, &mut player, schedule, target.until_s);
    *transcript = player.transcript;
    result?;
    Ok(if is_warm_up {
        server.into_playback()
    } else {
        None
    })
}

fn play_all(
    server: &mut LocalServer,
    player: &mut Player,
    schedule: Schedule,
    until_s: Option<f64>,
) -> Result<(), PlayError> {
    let progress = &player.transcript.progress.clone();
    let mut clock = SimulatedClock {
        now_s: 0.0,
        accumulator: 0.0,
        frames: 0,
        progress,
    };
    let started = Instant::now();
    // The frame at which the `Step` requests so far are complete.
    let mut steps_end_frame = 0;

    while let Some(next) = player.peek(clock.now_s)? {
        player.transcript.last_request_s = next.recorded_s;
        if until_s.is_some_and(|until_s| next.recorded_s > until_s || next.is_quit) {
            break;
        }

        // Bring the simulation to the time of the request. The mock's own recordings say at which
        // frame each request was served, and that count includes the frames of steps.
        if let Some(frame) = next.recorded_frame {
            clock.run_frames(server, frame.saturating_sub(clock.frames));
            clock.now_s = next.recorded_s;
        } else {
            clock.advance_to(server, next.due_s);
        }

        if server.has_stopped() {
            break;
        }

        // Wait for the wall clock to catch up.
        let wall_time = schedule.wall_time(clock.now_s);
        while started.elapsed() < wall_time && !progress.is_cancelled() {
            std::thread::sleep(wall_time.saturating_sub(started.elapsed()).min(MAX_SLEEP));
        }
        if progress.is_cancelled() {
            return Ok(());
        }

        let Some(request) = player.take(clock.now_s, Some(clock.frames)) else {
            break;
        };
        let played = server.play(player, request)?;

        // If the capture has frame numbers, a `Step` runs on the way to the next request's frame.
        steps_end_frame = steps_end_frame.max(clock.frames + u64::from(played.answer.frames));
        if next.recorded_frame.is_none() {
            clock.step(server, played.answer.frames);
        }
        player.write_replies(
            &played.request,
            played.answer.replies,
            clock.now_s,
            Some(clock.frames),
        )?;
    }

    clock.run_frames(server, steps_end_frame.saturating_sub(clock.frames));
    if let Some(until_s) = until_s
        && until_s.is_finite()
    {
        clock.advance_to(server, until_s);
    }
    Ok(())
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
    fn advance_to(&mut self, server: &mut LocalServer, until_s: f64) {
        let pace = server.pace();
        let span_s = (until_s - self.now_s).max(0.0);
        self.now_s = self.now_s.max(until_s);
        if pace.running {
            self.accumulator += span_s * pace.frames_per_s;
            let whole_frames = (self.accumulator + FRAME_TOLERANCE).floor();
            self.accumulator -= whole_frames;
            self.run_frames(server, whole_frames as u64);
        }
    }

    /// Runs the frames of a `Step`. A game that is not paused only waits for that many frames to
    /// pass, so there they use up the time that would otherwise bring further frames.
    fn step(&mut self, server: &mut LocalServer, frames: u32) {
        let pace = server.pace();
        if pace.running {
            self.now_s += f64::from(frames) / pace.frames_per_s;
        }
        self.run_frames(server, frames.into());
    }

    fn run_frames(&mut self, server: &mut LocalServer, frames: u64) {
        server.run_frames(frames, || self.progress.is_cancelled());
        self.frames = self.frames.saturating_add(frames);
    }
}
