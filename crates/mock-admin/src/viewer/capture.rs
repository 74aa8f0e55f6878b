//! A capture or a sample file, read once so that any time in it can be shown at once.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::json;
use tcom_capture::{Capture, Exchange, Exchanges, Handle, Message, Progress, Store, Timeline};
use tcom_protocol::scene::{Scene, SensorSign, Sight};
use tcom_protocol::sensors::sensor_of;
use tcom_protocol::{Overview, Table, Value, error_text, ports, table};
use tcom_rules::json;

use super::log::{Line, MAX_LINES};
use super::scenery::{ReadPrefab, Scenery};
use super::tracks::{Car, Tracks};
use super::{Moment, Source, Wish, sight};

/// The span of a trail and of the plots, and the points in each.
const TRAIL: (f64, u32) = (15.0, 30);
const HISTORY: (f64, u32) = (30.0, 150);

/// An exchange. Its bytes are in the store.
struct Logged {
    time_s: f64,
    handle: Handle,
    /// Its type and its vehicle, as an index.
    subject: u32,
    is_error: bool,
}

/// The time from one load to the next.
#[derive(Default)]
struct Act {
    from_s: f64,
    scenery: Scenery,
    /// For each sensor, the numbers of the exchanges that hold its readings.
    readings: BTreeMap<String, Vec<usize>>,
    players: Vec<(f64, String)>,
}

/// A file to view.
pub struct Film {
    title: String,
    duration_s: f64,
    tracks: Tracks,
    /// Never empty.
    acts: Vec<Act>,
    log: Vec<Logged>,
    subjects: BTreeMap<(String, Option<Arc<str>>), u32>,
    store: Mutex<Store>,
    read_prefab: ReadPrefab,
}

fn tables(exchange: &Exchange) -> [&Table; 2] {
    static NOTHING: std::sync::LazyLock<Table> = std::sync::LazyLock::new(Table::default);
    [&exchange.request, &exchange.reply].map(|part| part.as_ref().map_or(&*NOTHING, Message::table))
}

impl Film {
    /// One sample file, or the files of one recording.
    pub fn open(
        paths: &[PathBuf],
        read_prefab: ReadPrefab,
        progress: &Progress,
    ) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let title = paths
            .first()
            .and_then(|path| path.file_name())
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let (tracks, log, subjects, store) = Default::default();
        let mut film = Self {
            title,
            duration_s: 0.0,
            tracks,
            acts: vec![Act::default()],
            log,
            subjects,
            store,
            read_prefab,
        };
        match paths {
            [path] if tcom_capture::is_sample_file(path) => {
                let (mut first_s, mut world) = (None, Overview::default());
                tcom_capture::read_samples(path, progress, |time_s, states| {
                    film.duration_s = film.duration_s.max(time_s - *first_s.get_or_insert(time_s));
                    film.follow(
                        &mut world,
                        None,
                        &table! { "type" => "ScenarioUpdate", "vehicles" => states.clone() },
                    );
                    if film.tracks.by_name.len() > states.entries().len() {
                        let there: BTreeSet<_> = states
                            .entries()
                            .iter()
                            .filter_map(|(name, _)| name.as_text())
                            .collect();
                        film.tracks
                            .end_unless(film.duration_s, |name| there.contains(name));
                    }
                })?;
            }
            _ => film.read_capture(&Capture::open(paths)?, progress)?,
        }
        Ok(film)
    }

    fn read_capture(
        &mut self,
        capture: &Capture,
        progress: &Progress,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        if !capture.header.has_replies {
            let advice = "it holds only requests; watch it with `play --admin-port 0`, or view what `play --output` writes";
            return Err(format!("{}: {advice}", capture.path().display()).into());
        }
        let (mut timeline, mut world, mut last_clock_s) =
            (Timeline::default(), Overview::default(), None);
        for exchange in Exchanges::new(capture.records(progress)?, capture.header.has_requests) {
            let exchange = exchange?;
            let [request, reply] = tables(&exchange);
            // Without requests there are no steps to count, but a State has the simulated time.
            let own_s = reply["data"]
                .entries()
                .iter()
                .find_map(|(_, reading)| reading["state"]["time"].as_number());
            let clock = match (capture.header.has_requests, own_s, last_clock_s) {
                (true, ..) => (true, timeline.time_of(&exchange)),
                (_, Some(time_s), _) => (true, time_s),
                (_, None, Some((true, time_s))) => (true, time_s),
                _ => (false, exchange.time_s),
            };
            let before = last_clock_s
                .replace(clock)
                .filter(|(is_simulated, _)| *is_simulated == clock.0);
            self.duration_s += before
                .map(|(_, before_s)| clock.1 - before_s)
                .filter(|span_s| (0.0..1e9).contains(span_s))
                .unwrap_or(0.0);
            if let Some(name) = ports::removed_vehicle(request) {
                world.vehicles.remove(name);
                self.tracks
                    .end_unless(self.duration_s, |other| other != name);
            }
            self.follow(&mut world, exchange.vehicle.as_deref(), reply);
            self.note(&exchange, &world)?;
        }
        Ok(())
    }

    fn follow(&mut self, world: &mut Overview, vehicle: Option<&str>, reply: &Table) {
        let count_before = world.vehicles.len();
        world.learn(vehicle, reply);
        let polled = vehicle.filter(|_| reply["type"].as_text() == Some("SensorData"));
        for name in reply["vehicles"]
            .entries()
            .iter()
            .filter_map(|(name, _)| name.as_text())
            .chain(polled)
        {
            if let Some(car) = world.vehicles.get(name).and_then(Car::of) {
                self.tracks.add(name, self.duration_s, Some(car));
            }
        }
        if world.vehicles.len() < count_before {
            self.tracks
                .end_unless(self.duration_s, |name| world.vehicles.contains_key(name));
        }
    }

    fn note(&mut self, exchange: &Exchange, world: &Overview) -> std::io::Result<()> {
        let ([request, reply], time_s) = (tables(exchange), self.duration_s);
        // After a `Quit` the last level stays in sight.
        if let Some(act) = self
            .acts
            .last_mut()
            .filter(|_| reply["type"].as_text() == Some("MapLoaded"))
        {
            let scenery = act.scenery.next(request);
            self.acts.push(Act {
                from_s: time_s,
                scenery,
                ..Act::default()
            });
        }
        let Some(act) = self.acts.last_mut() else {
            return Ok(());
        };
        act.scenery.learn(Some(time_s), request, reply);
        let switched = request["vid"]
            .as_text()
            .filter(|_| exchange.kind() == "SwitchVehicle");
        let told = world
            .player
            .as_deref()
            .filter(|_| reply["type"].as_text() == Some("getPlayerVehicleID"));
        act.players
            .extend(switched.or(told).map(|name| (time_s, name.to_owned())));
        let polled = sensor_of(if request.is_empty() { reply } else { request })
            .filter(|_| exchange.kind().starts_with("Poll"));
        let sensors: BTreeSet<_> = exchange
            .memory
            .iter()
            .map(|part| part.sensor.clone())
            .chain(polled)
            .collect();
        for name in sensors
            .into_iter()
            .filter(|name| name.starts_with("Camera/") || name.starts_with("Lidar/"))
        {
            act.readings.entry(name).or_default().push(self.log.len());
        }
        let count = self.subjects.len() as u32;
        let vehicle = super::log::subject(exchange.vehicle.as_deref(), request).map(Into::into);
        let subject = *self
            .subjects
            .entry((exchange.kind().to_owned(), vehicle))
            .or_insert(count);
        let handle = self
            .store
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
            .push(exchange)?;
        self.log.push(Logged {
            time_s,
            handle,
            subject,
            is_error: error_text(reply).is_some(),
        });
        Ok(())
    }

    fn act(&self, time_s: f64) -> &Act {
        &self.acts[self
            .acts
            .partition_point(|act| act.from_s <= time_s)
            .saturating_sub(1)]
    }

    fn exchange(&self, number: usize) -> Option<Exchange> {
        self.store
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(self.log.get(number)?.handle)
            .ok()
    }

    fn last_reading(&self, numbers: &[usize], time_s: f64) -> Option<usize> {
        numbers[..numbers.partition_point(|number| self.log[*number].time_s <= time_s + 1e-9)]
            .last()
            .copied()
    }
}

impl Source for Film {
    fn moment(&self, wish: &Wish) -> Moment {
        let time = if wish.time >= 0.0 {
            wish.time.min(self.duration_s)
        } else {
            0.0
        };
        let (
            Act {
                scenery,
                readings,
                players,
                ..
            },
            tracks,
        ) = (self.act(time), &self.tracks.by_name);
        let cars: BTreeMap<_, _> = tracks
            .iter()
            .filter_map(|(name, track)| Some((name.clone(), track.at(time)?)))
            .collect();
        let sign = |(name, numbers): (&String, &Vec<usize>)| {
            let vehicle = scenery
                .sensors
                .get(name)
                .and_then(|opened| opened.vehicle.clone());
            Some(SensorSign {
                name: name.clone(),
                vehicle,
                revision: self.last_reading(numbers, time)? as u64,
            })
        };
        Moment {
            title: self.title.clone(),
            time,
            duration: Some(self.duration_s),
            paused: false,
            level: scenery.level.clone(),
            player: players
                .iter()
                .rfind(|(from_s, _)| *from_s <= time)
                .map(|(_, name)| name.clone()),
            scene_revision: scenery.revision.to_string(),
            trails: cars
                .keys()
                .map(|name| (name.clone(), tracks[name].trail(time, TRAIL.0, TRAIL.1)))
                .collect(),
            history: tracks
                .get(&wish.name)
                .iter()
                .flat_map(|track| track.past(time, HISTORY.0, HISTORY.1))
                .collect(),
            drawings: scenery.drawings(time),
            sensors: readings.iter().filter_map(sign).collect(),
            cars,
        }
    }

    fn scene(&self, wish: &Wish) -> Scene {
        self.act(wish.time).scenery.scene(self.read_prefab)()
    }

    fn sight(&self, wish: &Wish) -> Option<Sight> {
        let Act {
            scenery, readings, ..
        } = self.act(wish.time);
        let exchange = self.exchange(self.last_reading(readings.get(&wish.name)?, wish.time)?)?;
        let size = scenery
            .sensors
            .get(&wish.name)
            .and_then(|opened| opened.size);
        sight::of_exchange(&wish.name, size, tables(&exchange)[1], &exchange.memory)
    }

    fn log(&self, wish: &Wish) -> Vec<Line> {
        let mut is_admitted = vec![false; self.subjects.len()];
        for ((kind, vehicle), subject) in &self.subjects {
            is_admitted[*subject as usize] = wish.admits(kind, vehicle.as_deref());
        }
        let past = self.log[..self
            .log
            .partition_point(|logged| logged.time_s <= wish.time + 1e-9)]
            .iter()
            .enumerate();
        let wanted = past.rev().filter(|(_, logged)| {
            is_admitted[logged.subject as usize] && (logged.is_error || !wish.problems)
        });
        let line = |(number, logged): (usize, &Logged)| {
            let exchange = self.exchange(number)?;
            Some(Line::of(
                number as u64,
                logged.time_s,
                exchange.vehicle.as_deref(),
                tables(&exchange),
                &[],
            ))
        };
        let mut lines: Vec<_> = wanted.take(MAX_LINES).filter_map(line).collect();
        lines.reverse();
        lines
    }

    fn message(&self, wish: &Wish) -> Option<serde_json::Value> {
        let exchange = self.exchange(usize::try_from(wish.number).ok()?)?;
        let [request, reply] = tables(&exchange)
            .map(|table| json::of_value(&Value::Table(tcom_rules::without_long_strings(table))));
        Some(json!({ "request": request, "reply": reply }))
    }
}
