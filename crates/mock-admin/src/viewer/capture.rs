//! A capture or a sample file, read once so that any time in it can be shown without delay.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use backend_api::Overview;
use backend_api::map_view::{MapView, SensorPreview};
use serde_json::json;
use tcom_capture::{
    Capture, Exchange, ExchangeHandle, ExchangeStore, Exchanges, Message, Progress, Timeline,
};
use tcom_protocol::observer::{SensorId, VehicleStates, WorldEvent, vehicle_of};
use tcom_protocol::{Table, Value, error_text};
use tcom_rules::json;

use super::log::{LogLine, MAX_LINES};
use super::observed_level::{ObservedLevel, ReadPrefab};
use super::trajectory::{Trajectories, VehicleSample};
use super::{TIME_TOLERANCE_S, ViewFrame, ViewQuery, ViewSource, preview};

/// How far back the trail behind each vehicle reaches, and how many points it has.
const TRAIL_SPAN_S: f64 = 15.0;
const TRAIL_POINTS: u32 = 30;
/// How far back the plots of the selected vehicle reach, and how many points they have.
const HISTORY_SPAN_S: f64 = 30.0;
const HISTORY_POINTS: u32 = 150;
/// A longer interval between two exchanges is taken for a broken time, and counts as none.
const MAX_INTERVAL_S: f64 = 1e9;

type OpenError = Box<dyn Error + Send + Sync>;

/// The facts about an exchange that the log keeps in memory. The exchange itself is in the store.
struct LogEntry {
    time_s: f64,
    handle: ExchangeHandle,
    /// The exchange's type and vehicle, as an id from [`CaptureTimeline::label_ids`].
    label_id: u32,
    is_error: bool,
}

/// The two texts of an exchange that the log's filter looks at.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Label {
    kind: String,
    vehicle: Option<Arc<str>>,
}

/// The part of a file from the loading of one level to that of the next.
#[derive(Default)]
struct Segment {
    start_s: f64,
    level: ObservedLevel,
    /// For each camera and lidar, the log indices of the exchanges that hold its readings.
    readings: BTreeMap<String, Vec<usize>>,
    /// The times at which the player's vehicle became known, each with the vehicle's name.
    players: Vec<(f64, String)>,
}

impl Segment {
    /// Notes that the exchange at `log_index` holds a reading of `sensor`.
    fn add_reading(&mut self, sensor: SensorId, log_index: usize) {
        let log_indices = self.readings.entry(sensor.to_string()).or_default();
        if log_indices.last() != Some(&log_index) {
            log_indices.push(log_index);
        }
    }
}

/// The time of an exchange, by one of two clocks.
#[derive(Clone, Copy)]
enum Timestamp {
    /// Seconds of simulated time.
    Simulated(f64),
    /// Seconds of wall time, which stand in until a reply has shown the simulated time.
    Wall(f64),
}

impl Timestamp {
    /// Returns the time of an exchange in a capture without requests. Such a capture has no steps
    /// to count, but a reading of the State sensor holds the simulated time.
    fn without_requests(exchange: &Exchange, previous: Option<Self>) -> Self {
        let state_time_s = exchange.events().find_map(|event| match event {
            WorldEvent::ReadingsPolled { readings, .. } => {
                readings.states().find_map(|state| state.time_s())
            }
            _ => None,
        });
        match (state_time_s, previous) {
            (Some(time_s), _) | (None, Some(Self::Simulated(time_s))) => Self::Simulated(time_s),
            (None, _) => Self::Wall(exchange.time_s),
        }
    }

    /// Returns the seconds since `earlier`, or zero if the clock has changed or jumped back.
    fn seconds_since(self, earlier: Self) -> f64 {
        let interval_s = match (self, earlier) {
            (Self::Simulated(now_s), Self::Simulated(earlier_s))
            | (Self::Wall(now_s), Self::Wall(earlier_s)) => now_s - earlier_s,
            _ => return 0.0,
        };
        if (0.0..MAX_INTERVAL_S).contains(&interval_s) {
            interval_s
        } else {
            0.0
        }
    }
}

/// A capture or a sample file, indexed by time for the viewer.
pub struct CaptureTimeline {
    title: String,
    /// The length of the file. While the file is being read, the time that has been reached.
    duration_s: f64,
    trajectories: Trajectories,
    /// The segments in order of time. There is always at least one.
    segments: Vec<Segment>,
    /// All exchanges in order. A message's number is its index here.
    log: Vec<LogEntry>,
    /// An id for each label in the log, counted from 0, so that a filter tests each label only
    /// once.
    label_ids: BTreeMap<Label, u32>,
    store: Mutex<ExchangeStore>,
    read_prefab: ReadPrefab,
}

/// Returns an exchange's request, or an empty table if the capture lacks it.
fn request_of(exchange: &Exchange) -> &Table {
    table_or_empty(exchange.request.as_ref())
}

/// Returns an exchange's reply, or an empty table if the capture lacks it.
fn reply_of(exchange: &Exchange) -> &Table {
    table_or_empty(exchange.reply.as_ref())
}

fn table_or_empty(message: Option<&Message>) -> &Table {
    static EMPTY: LazyLock<Table> = LazyLock::new(Table::default);
    message.map_or(&*EMPTY, Message::table)
}

impl CaptureTimeline {
    /// Reads one sample file, or the files of one recording.
    pub fn open(
        paths: &[PathBuf],
        read_prefab: ReadPrefab,
        progress: &Progress,
    ) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let file_name = paths.first().and_then(|path| path.file_name());
        let mut timeline = Self {
            title: file_name.unwrap_or_default().to_string_lossy().into_owned(),
            duration_s: 0.0,
            trajectories: Trajectories::default(),
            segments: vec![Segment::default()],
            log: Vec::new(),
            label_ids: BTreeMap::new(),
            store: Mutex::default(),
            read_prefab,
        };
        match paths {
            [path] if tcom_capture::is_sample_file(path) => {
                timeline.read_samples(path, progress)?
            }
            _ => timeline.read_capture(&Capture::open(paths)?, progress)?,
        }
        Ok(timeline)
    }

    /// Reads a sample file, which holds only the vehicles' states over time.
    fn read_samples(&mut self, path: &Path, progress: &Progress) -> Result<(), OpenError> {
        let mut first_time_s = None;
        let mut world = Overview::default();
        tcom_capture::read_samples(path, progress, |time_s, states| {
            let start_s = *first_time_s.get_or_insert(time_s);
            self.duration_s = self.duration_s.max(time_s - start_s);
            let vehicle_count = states.entries().len();
            let states = VehicleStates::new(states);
            self.sample_vehicles(&mut world, WorldEvent::StatesPolled(states));

            // A vehicle that a sample leaves out is gone.
            if self.trajectories.by_name.len() > vehicle_count {
                let present: BTreeSet<_> = states.iter().map(|(name, _)| name).collect();
                self.trajectories
                    .end_where(self.duration_s, |name| !present.contains(name));
            }
        })?;
        Ok(())
    }

    fn read_capture(&mut self, capture: &Capture, progress: &Progress) -> Result<(), OpenError> {
        if !capture.header.has_replies {
            let message = format!(
                "{}: it holds only requests; watch it with `play --admin-port 0`, or view what \
                 `play --output` writes",
                capture.path().display()
            );
            return Err(message.into());
        }

        let has_requests = capture.header.has_requests;
        let mut simulated_clock = Timeline::default();
        let mut previous_timestamp = None;
        let mut world = Overview::default();
        for exchange in Exchanges::new(capture.records(progress)?, has_requests) {
            let exchange = exchange?;
            let timestamp = if has_requests {
                Timestamp::Simulated(simulated_clock.advance_to(&exchange))
            } else {
                Timestamp::without_requests(&exchange, previous_timestamp)
            };
            if let Some(previous) = previous_timestamp {
                self.duration_s += timestamp.seconds_since(previous);
            }
            previous_timestamp = Some(timestamp);

            for event in exchange.events() {
                self.sample_vehicles(&mut world, event);
                self.add_to_segment(event);
            }
            self.add_shared_memory(&exchange);
            self.add_to_log(&exchange)?;
        }
        Ok(())
    }

    /// Updates `world` from an event, and extends or ends the trajectories of its vehicles.
    fn sample_vehicles(&mut self, world: &mut Overview, event: WorldEvent) {
        let count_before = world.vehicles.len();
        world.apply(event);

        match event {
            WorldEvent::StatesPolled(states) => {
                for (name, _) in states.iter() {
                    self.add_sample(world, name);
                }
            }
            WorldEvent::ReadingsPolled {
                vehicle: Some(name),
                ..
            } => self.add_sample(world, name),
            WorldEvent::VehicleRemoved(removed) => {
                world.vehicles.remove(removed);
                self.trajectories
                    .end_where(self.duration_s, |name| name == removed);
            }
            _ if world.vehicles.len() < count_before => {
                self.trajectories
                    .end_where(self.duration_s, |name| !world.vehicles.contains_key(name));
            }
            _ => {}
        }
    }

    fn add_sample(&mut self, world: &Overview, name: &str) {
        if let Some(sample) = world.vehicles.get(name).and_then(VehicleSample::of) {
            self.trajectories.add(name, self.duration_s, sample);
        }
    }

    /// Notes what an event shows of the level, the player and the sensors. Call this before the
    /// event's exchange is added to the log.
    fn add_to_segment(&mut self, event: WorldEvent) {
        let time_s = self.duration_s;
        let Some(segment) = self.segments.last_mut() else {
            return;
        };
        match event {
            // Only a load starts a segment, so the last level stays on the map after a `Quit`.
            WorldEvent::LevelLoaded(path) => {
                let level = segment.level.next_level(path);
                self.segments.push(Segment {
                    start_s: time_s,
                    level,
                    ..Segment::default()
                });
            }
            WorldEvent::PlayerSwitched(name) | WorldEvent::PlayerNamed(Some(name)) => {
                segment.players.push((time_s, name.to_owned()));
            }
            WorldEvent::SensorPolled { sensor, .. } => segment.add_reading(sensor, self.log.len()),
            _ => segment.level.apply(Some(time_s), event),
        }
    }

    /// Notes the readings in the shared memory that can come with any exchange. Call this before
    /// the exchange is added to the log.
    fn add_shared_memory(&mut self, exchange: &Exchange) {
        let Some(segment) = self.segments.last_mut() else {
            return;
        };
        for part in &exchange.memory {
            if let Some(sensor) = SensorId::parse(&part.sensor) {
                segment.add_reading(sensor, self.log.len());
            }
        }
    }

    fn add_to_log(&mut self, exchange: &Exchange) -> io::Result<()> {
        let vehicle = vehicle_of(exchange.vehicle.as_deref(), request_of(exchange));
        let label = Label {
            kind: exchange.kind().to_owned(),
            vehicle: vehicle.map(Into::into),
        };
        let next_id = self.label_ids.len() as u32;
        let label_id = *self.label_ids.entry(label).or_insert(next_id);

        let store = self.store.get_mut().unwrap_or_else(PoisonError::into_inner);
        self.log.push(LogEntry {
            time_s: self.duration_s,
            handle: store.push(exchange)?,
            label_id,
            is_error: error_text(reply_of(exchange)).is_some(),
        });
        Ok(())
    }

    fn segment_at(&self, time_s: f64) -> &Segment {
        let started_count = self
            .segments
            .partition_point(|segment| segment.start_s <= time_s);
        &self.segments[started_count.saturating_sub(1)]
    }

    /// Reads the exchange at an index of the log back from the store.
    fn load_exchange(&self, log_index: usize) -> Option<Exchange> {
        let handle = self.log.get(log_index)?.handle;
        let mut store = self.store.lock().unwrap_or_else(PoisonError::into_inner);
        store.get(handle).ok()
    }

    /// Returns the last of the ascending `log_indices` whose exchange is not later than `time_s`.
    fn last_at(&self, log_indices: &[usize], time_s: f64) -> Option<usize> {
        let past_count = log_indices
            .partition_point(|index| self.log[*index].time_s <= time_s + TIME_TOLERANCE_S);
        log_indices[..past_count].last().copied()
    }
}

impl ViewSource for CaptureTimeline {
    fn frame(&self, query: &ViewQuery) -> ViewFrame {
        // Unlike `clamp`, this also turns NaN into zero.
        let time_s = if query.time_s >= 0.0 {
            query.time_s.min(self.duration_s)
        } else {
            0.0
        };
        let segment = self.segment_at(time_s);

        let mut vehicles = BTreeMap::new();
        let mut trails = BTreeMap::new();
        for (name, trajectory) in &self.trajectories.by_name {
            if let Some(sample) = trajectory.at(time_s) {
                vehicles.insert(name.clone(), sample);
                let trail = trajectory.trail(time_s, TRAIL_SPAN_S, TRAIL_POINTS);
                trails.insert(name.clone(), trail);
            }
        }
        let history = match self.trajectories.by_name.get(&query.name) {
            Some(trajectory) => trajectory
                .history(time_s, HISTORY_SPAN_S, HISTORY_POINTS)
                .collect(),
            None => Vec::new(),
        };

        // The log index of a sensor's last reading serves as its revision.
        let mut sensors = Vec::new();
        for (name, log_indices) in &segment.readings {
            if let Some(log_index) = self.last_at(log_indices, time_s) {
                sensors.push(segment.level.sensor_info(name, log_index as u64));
            }
        }
        let player = segment
            .players
            .iter()
            .rfind(|(since_s, _)| *since_s <= time_s);

        ViewFrame {
            title: self.title.clone(),
            time_s,
            duration_s: Some(self.duration_s),
            paused: false,
            level: segment.level.name.clone(),
            player: player.map(|(_, name)| name.clone()),
            map_revision: segment.level.revision.to_string(),
            vehicles,
            trails,
            history,
            drawings: segment.level.drawings.visible_at(time_s),
            sensors,
        }
    }

    fn map(&self, query: &ViewQuery) -> MapView {
        let level = &self.segment_at(query.time_s).level;
        let build_map = level.map_builder(self.read_prefab);
        build_map()
    }

    fn preview(&self, query: &ViewQuery) -> Option<SensorPreview> {
        let segment = self.segment_at(query.time_s);
        let log_index = self.last_at(segment.readings.get(&query.name)?, query.time_s)?;
        let exchange = self.load_exchange(log_index)?;
        let sensor = segment.level.sensors.get(&query.name);
        let image_size = sensor.and_then(|sensor| sensor.image_size);
        preview::decode(
            &query.name,
            image_size,
            reply_of(&exchange),
            &exchange.memory,
        )
    }

    fn log(&self, query: &ViewQuery) -> Vec<LogLine> {
        let mut label_matches = vec![false; self.label_ids.len()];
        for (label, id) in &self.label_ids {
            label_matches[*id as usize] =
                query.filter_matches(&label.kind, label.vehicle.as_deref());
        }
        let is_shown = |entry: &LogEntry| {
            label_matches[entry.label_id as usize] && (entry.is_error || !query.only_problems)
        };

        let past_count = self
            .log
            .partition_point(|entry| entry.time_s <= query.time_s + TIME_TOLERANCE_S);
        let newest_first = (0..past_count)
            .rev()
            .filter(|index| is_shown(&self.log[*index]))
            .take(MAX_LINES);
        let mut lines = Vec::new();
        for index in newest_first {
            if let Some(exchange) = self.load_exchange(index) {
                lines.push(LogLine::of_exchange(
                    index as u64,
                    self.log[index].time_s,
                    exchange.vehicle.as_deref(),
                    request_of(&exchange),
                    reply_of(&exchange),
                    &[],
                ));
            }
        }
        lines.reverse();
        lines
    }

    fn message(&self, query: &ViewQuery) -> Option<serde_json::Value> {
        let exchange = self.load_exchange(usize::try_from(query.number).ok()?)?;
        let to_json =
            |table| json::from_value(&Value::Table(tcom_rules::without_long_strings(table)));
        let request = to_json(request_of(&exchange));
        let reply = to_json(reply_of(&exchange));
        Some(json!({ "request": request, "reply": reply }))
    }
}
