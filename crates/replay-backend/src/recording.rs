//! The index of a recording: 16 bytes in memory for each exchange, which itself lies in a temporary
//! file.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use tcom_capture::{
    Capture, CaptureError, Comparison, Exchange, Exchanges, Handle, Progress, Store,
};
use tcom_protocol::catalogue::{self, Purpose, ReplyKind};
use tcom_protocol::{Request, Value, table};

use crate::Matching;
use crate::matching::sensor_names;
use crate::opening::Opening;
use crate::streams::Streams;

/// After these, the same poll of a vehicle at the same step sees another world.
const JUMPS: &str =
    "LoadScenario RestartScenario StopScenario SpawnVehicle DespawnVehicle Teleport Recover";
/// These change no answer before the next frame.
const TIMELESS: &str = "Control Pause Resume";

#[derive(Debug, Clone, Copy)]
pub(crate) struct Entry {
    pub handle: Handle,
    /// Of its request's [`tcom_capture::Fingerprint`].
    pub sum: f32,
    /// The steps before it, and two flags.
    packed: u32,
}

impl Entry {
    const USED: u32 = 1 << 31;
    const EVER_USED: u32 = 1 << 30;
    const MAX_STEPS: u32 = Self::EVER_USED - 1;

    pub fn steps(self) -> u64 {
        (self.packed & Self::MAX_STEPS).into()
    }

    /// Since its run last began.
    pub fn is_used(self) -> bool {
        self.packed & Self::USED != 0
    }

    pub fn was_ever_used(self) -> bool {
        self.packed & Self::EVER_USED != 0
    }

    pub fn mark_used(&mut self) {
        self.packed |= Self::USED | Self::EVER_USED;
    }
}

/// Which exchanges are searched together.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    pub vehicle: Option<Arc<str>>,
    /// A hash of the `type`, or zero in a sequence.
    pub kind: u64,
    /// The request's shape, or the lane in a sequence.
    pub variant: u64,
}

impl Key {
    pub fn new(vehicle: Option<&Arc<str>>, kind: Option<&str>, variant: u64) -> Self {
        let kind = kind.map_or(0, hash);
        Self {
            vehicle: vehicle.cloned(),
            kind,
            variant,
        }
    }

    /// Where only replies are known. `sensors` holds the names of a poll's sensors.
    pub fn of_reply(vehicle: Option<&Arc<str>>, kind: &str, sensors: &Value) -> Self {
        Self::new(
            vehicle,
            Some(kind),
            if kind == "SensorData" {
                hash(sensor_names(sensors))
            } else {
                0
            },
        )
    }

    /// All variants of its type.
    pub fn family(&self) -> std::ops::RangeInclusive<Self> {
        Self {
            variant: 0,
            ..self.clone()
        }..=Self {
            variant: u64::MAX,
            ..self.clone()
        }
    }
}

fn hash(what: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(what)
}

#[derive(Debug, Default)]
pub(crate) struct Group {
    pub entries: Vec<Entry>,
    /// Unless in a sequence: whether they are sent for their effect.
    pub holds_commands: bool,
    /// No entry before this one is still to come.
    pub next: usize,
    /// In a sequence: the next entry was missed by a request of its own type, which may have stood
    /// for it.
    pub may_skip: bool,
    /// In a sequence: the live socket that last took from it.
    pub socket: Option<u64>,
}

/// What lies between two `Quit`s.
#[derive(Debug, Default)]
pub(crate) struct Run {
    pub has_requests: bool,
    /// Whether the run comes from the game's own capture format, which leaves some data out.
    pub is_games_capture: bool,
    pub streams: Streams,
    pub groups: BTreeMap<Key, Group>,
    /// By time: the commands that part the polls of one step, and those that part its other
    /// queries.
    pub jumps: Vec<Entry>,
    pub changes: Vec<Entry>,
    /// How often a client said `Hello` to the game engine.
    pub hellos: usize,
    pub vehicles: BTreeSet<Arc<str>>,
}

impl Run {
    pub fn rewind(&mut self) {
        for group in self.groups.values_mut() {
            group
                .entries
                .iter_mut()
                .for_each(|entry| entry.packed &= !Entry::USED);
            (group.next, group.may_skip, group.socket) = (0, false, None);
        }
    }
}

/// Captures, ready to be replayed one after the other.
pub struct Recording {
    pub(crate) store: Store,
    pub(crate) runs: Vec<Run>,
    pub(crate) opening: Opening,
    pub(crate) matching: Matching,
    pub(crate) comparison: Comparison,
    pub(crate) has_memory: bool,
}

impl Recording {
    /// Reads the captures through, so that a mistake in them shows now.
    pub fn load(
        captures: &[Capture],
        matching: Matching,
        comparison: Comparison,
        progress: &Progress,
    ) -> Result<Self, CaptureError> {
        let (store, runs, opening) = Default::default();
        let mut recording = Self {
            store,
            runs,
            opening,
            matching,
            comparison,
            has_memory: false,
        };
        for capture in captures {
            let (has_requests, first_run) = (capture.header.has_requests, recording.runs.len());
            let refuse = |cause: &str| Err(CaptureError::in_file(capture.path(), cause));
            if !capture.header.has_replies {
                return refuse(
                    "it holds only requests. Give its response capture too, or make one with \
                    `beamng-mock play FILE --output NAME`, and replay NAME.log",
                );
            }
            if matching == Matching::Request && !has_requests {
                return refuse(
                    "--match request needs the requests; give the request capture too, or match by sequence or time",
                );
            }
            if matching == Matching::Time && !has_requests {
                tracing::warn!(
                    "without the requests, each awaited Step counts as one; keep their number and length"
                );
            }
            if !has_requests {
                let file = capture.path().display();
                tracing::warn!(
                    "{file} holds no requests, so a changed control cannot be noticed; give its request capture too"
                );
            }
            let is_games_capture = capture.header.source == "game";
            for exchange in Exchanges::new(capture.records(progress)?, has_requests).with_streams()
            {
                let exchange = exchange?;
                let run = first_run + exchange.run;
                while recording.runs.len() <= run {
                    recording.runs.push(Run {
                        has_requests,
                        is_games_capture,
                        ..Run::default()
                    });
                }
                recording.add(run, &exchange)?;
            }
            if recording.runs.len() == first_run {
                return refuse("it holds no record");
            }
        }
        Ok(recording)
    }

    fn add(&mut self, run: usize, exchange: &Exchange) -> std::io::Result<()> {
        let (run, vehicle) = (&mut self.runs[run], exchange.vehicle.as_ref());
        if exchange.is_stream() {
            self.has_memory = true;
            run.streams.add_change(exchange, self.store.push(exchange)?);
            return Ok(());
        }
        run.vehicles.extend(vehicle.cloned());
        run.hellos += usize::from(vehicle.is_none() && exchange.kind() == "Hello");
        let is_unreadable = exchange
            .request
            .as_ref()
            .is_some_and(|request| request.table().is_empty());
        if is_unreadable || self.opening.take(exchange) {
            return Ok(());
        }
        self.has_memory |= !exchange.memory.is_empty();
        let (key, [sum, _]) = match (self.matching, &exchange.request) {
            (Matching::Sequence, _) => (Key::new(vehicle, None, exchange.lane as u64), [0.0; 2]),
            (_, None) => {
                let sensors = exchange
                    .reply
                    .as_ref()
                    .map_or(&Value::Nil, |reply| &reply.table()["data"]);
                (Key::of_reply(vehicle, exchange.kind(), sensors), [0.0; 2])
            }
            (_, Some(request)) => locate(
                &self.comparison,
                self.matching,
                vehicle,
                request.as_request(),
            ),
        };
        let packed = exchange.steps.min(Entry::MAX_STEPS.into()) as u32;
        let entry = Entry {
            handle: self.store.push(exchange)?,
            sum: sum as f32,
            packed,
        };
        let group = run.groups.entry(key).or_default();
        group.entries.push(entry);
        let command = if self.matching == Matching::Sequence {
            None
        } else {
            command_of(exchange)
        };
        group.holds_commands |= command.is_some();
        if self.matching == Matching::Sequence || command.is_some() || exchange.kind() == "Step" {
            run.streams.add_barrier(exchange);
        }
        if let Some(command) = command.filter(|_| self.matching == Matching::Time) {
            let is_among = |kinds: &str| kinds.split(' ').any(|kind| kind == command);
            run.jumps.extend(is_among(JUMPS).then_some(entry));
            run.changes.extend((!is_among(TIMELESS)).then_some(entry));
        }
        Ok(())
    }
}

/// The type of its request, if that is sent for its effect and is no `Step`.
fn command_of(exchange: &Exchange) -> Option<&'static str> {
    let guessed;
    let request = match &exchange.request {
        Some(request) => request.as_request(),
        None => {
            let is_its_request = |row: &&catalogue::Entry| matches!(row.reply, ReplyKind::Typed(kind) if kind == exchange.kind());
            guessed = Request(
                table! { "type" => catalogue::entries().iter().find(is_its_request)?.request },
            );
            &guessed
        }
    };
    catalogue::lookup(request)
        .map(|row| row.request)
        .filter(|kind| *kind != "Step" && catalogue::purpose(request) != Purpose::Query)
}

/// The group of a request that is matched by content, and its sum with its slack.
pub(crate) fn locate(
    comparison: &Comparison,
    matching: Matching,
    vehicle: Option<&Arc<str>>,
    request: &Request,
) -> (Key, [f64; 2]) {
    let kind = request.kind().unwrap_or_default();
    // By time, any step can serve for any other.
    if matching == Matching::Time && kind == "Step" {
        return (Key::new(vehicle, Some(kind), 0), [0.0; 2]);
    }
    let print = comparison.fingerprint(&request.0);
    (
        Key::new(vehicle, Some(kind), print.shape),
        [print.sum, print.slack],
    )
}
