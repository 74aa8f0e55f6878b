//! The world as it is now: a server's, or that in which a capture is being played.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::json;
use tcom_capture::{Event, Message, Record, Sink};
use tcom_protocol::scene::{Scene, SensorSign, Sight};
use tcom_protocol::sensors::sensor_of;
use tcom_protocol::{Direction, Overview, Simulation, Table, Tap, Traffic, error_text, ports};
use tcom_rules::Seen;
use tcom_server::{Control, Notices, Steering};
use tokio::runtime::Handle;

use super::log::{Line, MAX_LINES};
use super::scenery::{ReadPrefab, Scenery};
use super::tracks::Car;
use super::{Moment, Source, Wish, sight};

/// Of the requests that tell something, this many may await their replies.
const MAX_AWAITED: usize = 64;
/// The journal is searched this many entries at a time, so that serving never waits long.
const BATCH: usize = 256;
const MAX_NOTICE_LINES: usize = 20;

/// Where the vehicles are to be found.
pub enum World {
    /// In a server.
    Served(Control),
    /// In a simulation without one.
    Shared(Arc<Mutex<dyn Simulation + Send>>),
    /// Only in the records that the [`Watch`] gets.
    Revealed,
}

/// Follows the traffic: as a server's [`Tap`], or as a player's [`Sink`]. Clones share what it has
/// seen.
#[derive(Clone)]
pub struct Watch {
    watched: Arc<Mutex<Watched>>,
    steering: Steering,
}

#[derive(Default)]
struct Watched {
    scenery: Scenery,
    awaited: VecDeque<(u64, Message)>,
    /// Each sensor's last reply, and how many there were.
    readings: BTreeMap<String, (u64, Message)>,
    /// These two are kept only for a player, since a server has its own.
    overview: Overview,
    last_number: u64,
}

impl Watch {
    /// The log is the journal of `steering`.
    pub fn new(steering: Steering) -> Self {
        Self {
            watched: Arc::default(),
            steering,
        }
    }

    fn lock(&self) -> MutexGuard<'_, Watched> {
        self.watched.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watched {
    fn start_over(&mut self, request: &Table) {
        self.scenery = self.scenery.next(request);
        self.readings.clear();
    }
}

impl Tap for Watch {
    fn see(
        &mut self,
        Traffic {
            socket,
            vehicle,
            direction,
            frame,
            message,
            ..
        }: Traffic,
    ) {
        if vehicle.is_some() {
            return;
        }
        let mut watched = self.lock();
        if direction == Direction::Request {
            if message["type"].as_text().is_some_and(Scenery::needs) {
                (watched.awaited.len() == MAX_AWAITED).then(|| watched.awaited.pop_front());
                watched
                    .awaited
                    .push_back((socket, Message::raw(frame.clone())));
            }
            return;
        }
        let is_answered = |(own, request): &(u64, Message)| {
            *own == socket && request.id() == message["_id"].as_number()
        };
        let request = watched
            .awaited
            .iter()
            .position(is_answered)
            .and_then(|index| watched.awaited.remove(index));
        let request = request
            .map(|(_, request)| request.into_table())
            .unwrap_or_default();
        if ports::ends_all_vehicles(message) {
            watched.start_over(&request);
        }
        watched.scenery.learn(None, &request, message);
        match sensor_of(&request).filter(|_| error_text(message).is_none()) {
            Some(name) if !watched.scenery.sensors.contains_key(&name) => {
                drop(watched.readings.remove(&name))
            }
            Some(name) if message["data"].is_truthy() => {
                let count = watched
                    .readings
                    .get(&name)
                    .map_or(0, |(count, _)| count + 1);
                watched
                    .readings
                    .insert(name, (count, Message::raw(frame.clone())));
            }
            _ => {}
        }
    }

    fn closed(&mut self, socket: u64) {
        self.lock().awaited.retain(|(own, _)| *own != socket);
    }

    fn reset(&mut self) {
        self.lock().start_over(&Table::default());
    }
}

impl Sink for Watch {
    fn write(
        &mut self,
        Record {
            time_s,
            connection,
            vehicle,
            event,
            ..
        }: &Record,
    ) -> std::io::Result<()> {
        let (direction, message) = match event {
            Event::Request(message) => (Direction::Request, message),
            Event::Reply(message) => (Direction::Reply, message),
            _ => return Ok(()),
        };
        let (frame, message, vehicle) = (message.frame(), message.table(), vehicle.as_ref());
        self.see(Traffic {
            socket: *connection,
            vehicle,
            direction,
            frame,
            message,
            world_frame: None,
        });
        let (mut watched, mut books, name) = (
            self.lock(),
            self.steering.lock(),
            vehicle.map(|name| &**name),
        );
        if direction == Direction::Request {
            let event = tcom_rules::Event::Request;
            let seen = Seen {
                event,
                request: message,
                vehicle: name,
                port: 0,
                wall_s: *time_s,
                world_s: watched.overview.time,
            };
            watched.last_number = books
                .journal
                .add(&seen, vehicle, *connection, frame, Vec::new());
        } else {
            books.journal.add_reply(watched.last_number, frame, message);
            watched.overview.learn(name, message);
        }
        Ok(())
    }
}

/// A live world to view.
#[allow(missing_docs, reason = "each is documented on its type")]
pub struct Live {
    /// What the page calls it.
    pub title: String,
    pub world: World,
    pub watch: Watch,
    pub notices: Notices,
    pub read_prefab: ReadPrefab,
}

impl Live {
    /// `None` if there is no simulation.
    fn look<T: Send + 'static>(
        &self,
        read: impl FnOnce(&dyn Simulation) -> T + Send + 'static,
    ) -> Option<T> {
        match &self.world {
            World::Served(control) => Handle::current().block_on(control.look(read)),
            World::Shared(simulation) => Some(read(
                &*simulation.lock().unwrap_or_else(PoisonError::into_inner),
            )),
            World::Revealed => None,
        }
    }

    fn revealed(&self) -> (Overview, u64, Vec<SensorSign>) {
        let served = if let World::Served(control) = &self.world {
            Handle::current().block_on(control.overview()).ok()
        } else {
            None
        };
        let Watched {
            scenery,
            readings,
            overview,
            ..
        } = &*self.watch.lock();
        let sign = |(name, (revision, _)): (&String, &(u64, _))| {
            let vehicle = scenery
                .sensors
                .get(name)
                .and_then(|opened| opened.vehicle.clone());
            SensorSign {
                name: name.clone(),
                vehicle,
                revision: *revision,
            }
        };
        let overview = Overview {
            level: scenery.level.clone(),
            ..served.unwrap_or_else(|| overview.clone())
        };
        (
            overview,
            scenery.revision,
            readings.iter().map(sign).collect(),
        )
    }
}

impl Source for Live {
    fn moment(&self, _: &Wish) -> Moment {
        let simulated =
            self.look(|world| (world.overview(), world.scene_revision(), world.sensors()));
        let (
            Overview {
                time,
                paused,
                level,
                player,
                vehicles,
            },
            revision,
            sensors,
        ) = simulated.unwrap_or_else(|| self.revealed());
        let cars = vehicles
            .into_iter()
            .filter_map(|(name, vehicle)| Some((name, Car::of(&vehicle)?)))
            .collect();
        let (title, scene_revision) = (self.title.clone(), revision.to_string());
        let drawings = self.watch.lock().scenery.drawings(0.0);
        Moment {
            title,
            time,
            paused,
            level,
            player,
            scene_revision,
            cars,
            drawings,
            sensors,
            ..Moment::default()
        }
    }

    fn scene(&self, _: &Wish) -> Scene {
        self.look(|world| world.scene()).unwrap_or_else(|| {
            let make = self.watch.lock().scenery.scene(self.read_prefab);
            make()
        })
    }

    fn sight(&self, wish: &Wish) -> Option<Sight> {
        let name = wish.name.clone();
        if let Some(work) = self.look(move |world| world.sight(&name)) {
            return work?();
        }
        let watched = self.watch.lock();
        let (size, reply) = (
            watched.scenery.sensors.get(&wish.name)?.size,
            watched.readings.get(&wish.name)?.1.clone(),
        );
        drop(watched);
        sight::of_exchange(&wish.name, size, reply.table(), &[])
    }

    fn log(&self, wish: &Wish) -> Vec<Line> {
        let (mut lines, mut before) = (Vec::new(), u64::MAX);
        while lines.len() < MAX_LINES {
            let batch: Vec<_> = self
                .watch
                .steering
                .lock()
                .journal
                .before(before)
                .take(BATCH)
                .cloned()
                .collect();
            let Some(oldest) = batch.last() else { break };
            before = oldest.number;
            let all = batch.iter().map(|entry| {
                let (request, reply) = (entry.request(), entry.reply().unwrap_or_default());
                Line::of(
                    entry.number,
                    entry.world_s,
                    entry.vehicle.as_deref(),
                    [&request, &reply],
                    &entry.rules,
                )
            });
            lines.extend(
                all.filter(|line| line.is_wanted(wish))
                    .take(MAX_LINES - lines.len()),
            );
        }
        lines.reverse();
        let notices = self.notices.report().counted;
        let newest = notices
            .iter()
            .rev()
            .map(Line::of_notice)
            .filter(|line| line.is_wanted(wish));
        lines.extend(newest.take(MAX_NOTICE_LINES));
        lines
    }

    fn message(&self, wish: &Wish) -> Option<serde_json::Value> {
        let entry = self
            .watch
            .steering
            .lock()
            .journal
            .before(wish.number.checked_add(1)?)
            .next()?
            .clone();
        let view = Some(entry.view()).filter(|view| view.number == wish.number)?;
        Some(json!({ "request": view.request, "reply": view.reply }))
    }
}
