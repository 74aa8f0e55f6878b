//! Follows live traffic, for what the viewer cannot read from a simulation.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use backend_api::Overview;
use server_core::RulesHandle;
use tcom_capture::{Event, Message, Record, Sink};
use tcom_protocol::observer::{ScenarioPath, SensorId, WorldEvent, is_read_with_reply, observe};
use tcom_protocol::{Direction, Frame, Table, Tap, Traffic};
use tcom_rules::MatchInput;

use super::observed_level::ObservedLevel;

/// Maximum number of requests that are kept until their replies come. The oldest one makes room.
const MAX_PENDING_REQUESTS: usize = 64;

/// Follows the traffic for the viewer, as a server's [`Tap`] or as a capture player's [`Sink`]. All
/// clones share their observations.
#[derive(Clone)]
pub struct TrafficObserver {
    observations: Arc<Mutex<Observations>>,
    /// Holds the journal, which the viewer shows as its log.
    pub(super) rules_handle: RulesHandle,
}

/// The world, as far as the traffic has shown it.
#[derive(Default)]
pub(super) struct Observations {
    pub level: ObservedLevel,
    /// The requests that `level` needs, and whose replies have not come yet.
    pending_requests: VecDeque<PendingRequest>,
    /// The last reading of each open camera and lidar, by the sensor's name.
    pub readings: BTreeMap<String, Reading>,
    /// The vehicles and the time. Kept only for a capture player, since a server has its own.
    pub overview: Overview,
    /// The journal number of the last request. Kept only for a capture player, since a server
    /// writes the journal itself.
    last_request_number: u64,
}

struct PendingRequest {
    socket: u64,
    message: Message,
}

/// The last reading of a sensor.
pub(super) struct Reading {
    /// The number of the sensor's earlier readings.
    pub revision: u64,
    pub reply: Message,
}

impl TrafficObserver {
    /// Creates an observer. The viewer's log shows the journal of `rules_handle`.
    pub fn new(rules_handle: RulesHandle) -> Self {
        Self {
            observations: Arc::default(),
            rules_handle,
        }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Observations> {
        self.observations
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observations {
    /// Keeps a request to the game engine until its reply comes, if the level needs it.
    fn on_request(&mut self, traffic: &Traffic) {
        if !traffic.request.is_some_and(is_read_with_reply) {
            return;
        }
        if self.pending_requests.len() == MAX_PENDING_REQUESTS {
            self.pending_requests.pop_front();
        }
        self.pending_requests.push_back(PendingRequest {
            socket: traffic.socket,
            message: Message::from_frame(traffic.frame.clone()),
        });
    }

    /// Updates the level and the sensors' readings from a reply of the game engine.
    fn on_reply(&mut self, traffic: &Traffic) {
        let reply = traffic.message;
        let request = self.take_request(traffic.socket, reply);
        for event in observe(request.as_ref().map(Message::as_request), Some(reply), None) {
            self.level.apply(None, event);
            match event {
                WorldEvent::LevelLoaded(path) => self.begin_level(path),
                WorldEvent::LevelEnded | WorldEvent::GameEnded => self.begin_level(None),
                WorldEvent::SensorPolled {
                    sensor,
                    data: Some(_),
                } => self.keep_reading(sensor, traffic.frame),
                WorldEvent::SensorClosed(sensor) => {
                    self.readings.remove(&sensor.to_string());
                }
                _ => {}
            }
        }
    }

    /// Keeps the frame of a reply as the last reading of a sensor, if the sensor is open.
    fn keep_reading(&mut self, sensor: SensorId, frame: &Frame) {
        let name = sensor.to_string();
        if !self.level.sensors.contains_key(&name) {
            return;
        }
        let previous = self.readings.get(&name);
        let reading = Reading {
            revision: previous.map_or(0, |previous| previous.revision + 1),
            reply: Message::from_frame(frame.clone()),
        };
        self.readings.insert(name, reading);
    }

    /// Removes and returns the pending request that `reply` answers.
    fn take_request(&mut self, socket: u64, reply: &Table) -> Option<Message> {
        let index = self.pending_requests.iter().position(|pending| {
            pending.socket == socket && pending.message.id() == reply["_id"].as_number()
        })?;
        Some(self.pending_requests.remove(index)?.message)
    }

    /// Forgets the current level, and starts that of the scenario at `path`, if there is one.
    fn begin_level(&mut self, path: Option<ScenarioPath>) {
        self.level = self.level.next_level(path);
        self.readings.clear();
    }
}

impl Tap for TrafficObserver {
    fn on_message(&mut self, traffic: Traffic) {
        // Only the game engine's messages tell of the level.
        if traffic.vehicle.is_some() {
            return;
        }
        if traffic.direction() == Direction::Request {
            self.lock().on_request(&traffic);
        } else {
            self.lock().on_reply(&traffic);
        }
    }

    fn on_close(&mut self, socket: u64) {
        self.lock()
            .pending_requests
            .retain(|pending| pending.socket != socket);
    }

    fn on_reset(&mut self) {
        self.lock().begin_level(None);
    }
}

impl Sink for TrafficObserver {
    fn write(&mut self, record: &Record) -> io::Result<()> {
        let (direction, message) = match &record.event {
            Event::Request(message) => (Direction::Request, message),
            Event::Reply(message) => (Direction::Reply, message),
            _ => return Ok(()),
        };
        let socket = record.connection;
        let vehicle = record.vehicle.as_ref();
        let frame = message.frame();
        let request = (direction == Direction::Request).then(|| message.as_request());
        let message = message.table();
        self.on_message(Traffic {
            socket,
            vehicle,
            request,
            frame,
            message,
            world_frame: None,
        });

        // A capture player has no server that would keep the journal and the overview.
        let mut observations = self.lock();
        let journal = &mut self.rules_handle.lock().journal;
        let vehicle_name = record.vehicle.as_deref();
        if direction == Direction::Request {
            let seen = MatchInput {
                event: tcom_rules::Event::Request,
                request: message,
                vehicle: vehicle_name,
                port: 0,
                wall_s: record.time_s,
                world_s: observations.overview.time,
            };
            observations.last_request_number =
                journal.add(&seen, vehicle, socket, frame, Vec::new());
        } else {
            journal.add_reply(observations.last_request_number, frame, message);
            observations.overview.learn(vehicle_name, message);
        }
        Ok(())
    }
}
