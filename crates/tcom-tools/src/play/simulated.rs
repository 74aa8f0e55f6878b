//! Plays against a backend on simulated time, so the wall clock decides only how long it takes.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tcom_capture::{Event, Message, Progress, Record};
use tcom_protocol::{
    Backend, Dialect, Direct, Failure, Notice, ProtocolVersion, Request, ports, table,
};

use super::{Schedule, Script, Transcript};
use crate::ToolError;

/// Two times this close are the same, so that a request at 1.3333 s comes after exactly 80 frames.
const SLACK_FRAMES: f64 = 0.01;
const NAP: Duration = Duration::from_millis(50);

/// The world that is played in.
pub struct Stage<'a> {
    /// It answers the requests.
    pub backend: &'a mut dyn Backend,
    /// Decides whether a notice fails its request.
    pub raise: &'a mut dyn FnMut(Notice) -> Result<(), Failure>,
    /// The one version to report, in place of each client's own.
    pub protocol: Option<ProtocolVersion>,
    /// For a warm-up, which ends before a `Quit`: the time at which to end, which may be infinite.
    pub until_s: Option<f64>,
}

/// Plays to the end, or until the transcript's progress is cancelled.
pub fn against_backend(
    script: Script,
    schedule: Schedule,
    Stage {
        backend,
        raise,
        protocol,
        until_s,
    }: Stage,
    transcript: &mut Transcript,
) -> Result<(), ToolError> {
    let progress = &transcript.progress.clone();
    let (mut direct, mut dialects, mut last_dialect) =
        (Direct::default(), BTreeMap::new(), Dialect::default());
    let mut time = Time {
        now_s: 0.0,
        earned: 0.0,
        frames: 0,
        progress,
    };
    let (started, mut last_sent_s, mut due_frame) = (Instant::now(), None, 0);
    for record in script {
        let record = record?;
        let Event::Request(request) = &record.event else {
            dialects.remove(&record.connection);
            transcript.add(&Record {
                time_s: time.now_s,
                ..record
            })?;
            continue;
        };
        if until_s.is_some_and(|until_s| record.time_s > until_s || request.kind() == "Quit") {
            transcript.last_s = record.time_s;
            break;
        }
        // The mock's own recordings say at which frame each request was served, steps included.
        let frame = record.frame.filter(|_| schedule.gap_s.is_none());
        match frame {
            Some(frame) => {
                time.run(backend, frame.saturating_sub(time.frames));
                time.now_s = record.time_s;
            }
            None => time.pass(
                backend,
                schedule.gap_s.map_or(record.time_s, |gap_s| {
                    last_sent_s.map_or(0.0, |sent_s| sent_s + gap_s)
                }),
            ),
        }
        (last_sent_s, transcript.last_s) = (Some(time.now_s), record.time_s);
        let wall = schedule.wall_time(time.now_s);
        while started.elapsed() < wall && !progress.is_cancelled() {
            std::thread::sleep(wall.saturating_sub(started.elapsed()).min(NAP));
        }
        if progress.is_cancelled() {
            return Ok(());
        }

        let framing = request.frame().framing;
        let dialect = dialects.entry(record.connection).or_insert(last_dialect);
        *dialect = dialect.after(request.as_request(), framing, protocol);
        last_dialect = *dialect;
        let vehicle = match record.vehicle.as_deref() {
            Some("") => Some(player(&mut direct, backend).into()),
            _ => record.vehicle.clone(),
        };
        let answer = direct.call(
            backend,
            vehicle.as_deref(),
            request.as_request(),
            dialect,
            raise,
        );
        let mut played = Record {
            time_s: time.now_s,
            frame: Some(time.frames),
            vehicle,
            ..record.clone()
        };
        transcript.add(&played)?;
        due_frame = due_frame.max(time.frames + u64::from(answer.frames));
        if frame.is_none() {
            time.step(backend, answer.frames);
        }
        (played.time_s, played.frame) = (time.now_s, Some(time.frames));
        for reply in answer.replies {
            let mut reply = reply.with_id(request.as_request().id());
            // As from the game's player, which has no server running either.
            ports::replace_ports(&mut reply, |_, _, _| Some(-1.0));
            transcript
                .add(&played.beside(Event::Reply(Message::encoded(reply, dialect, framing))))?;
        }
    }
    time.run(backend, due_frame.saturating_sub(time.frames));
    until_s
        .filter(|until_s| until_s.is_finite())
        .into_iter()
        .for_each(|until_s| time.pass(backend, until_s));
    Ok(())
}

fn player(direct: &mut Direct, backend: &mut dyn Backend) -> String {
    let request = Request(table! { "type" => "GetPlayerVehicleID" });
    let replies = direct
        .call(
            backend,
            None,
            &request,
            &Dialect::default(),
            &mut |_| Ok(()),
        )
        .replies;
    replies
        .first()
        .and_then(|reply| reply.0["vid"].as_text())
        .unwrap_or("of the player")
        .to_owned()
}

/// The clock of a game that never falls behind.
struct Time<'a> {
    now_s: f64,
    /// The part of a frame that has passed.
    earned: f64,
    frames: u64,
    progress: &'a Progress,
}

impl Time<'_> {
    fn pass(&mut self, backend: &mut dyn Backend, until_s: f64) {
        let (pace, span_s) = (backend.pace(), (until_s - self.now_s).max(0.0));
        self.now_s = self.now_s.max(until_s);
        if pace.running {
            self.earned += span_s * pace.frames_per_s;
            let whole = (self.earned + SLACK_FRAMES).floor();
            self.earned -= whole;
            self.run(backend, whole as u64);
        }
    }

    /// A running game only waits for the frames of a `Step`, so they take the place of those that
    /// time would bring.
    fn step(&mut self, backend: &mut dyn Backend, frames: u32) {
        let pace = backend.pace();
        self.now_s += if pace.running {
            f64::from(frames) / pace.frames_per_s
        } else {
            0.0
        };
        self.run(backend, frames.into());
    }

    fn run(&mut self, backend: &mut dyn Backend, frames: u64) {
        (0..frames)
            .take_while(|_| !self.progress.is_cancelled())
            .for_each(|_| backend.run_frame());
        self.frames = self.frames.saturating_add(frames);
    }
}
