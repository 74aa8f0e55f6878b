//! Reads the log that BeamNGpy writes under `log_communication`.
//!
//! The client logs `Sending {...}.` for each request and `Received {...}.` for each reply, but
//! names no connection (connection/connection.py). Each connection counts its `_id`s up from 0, so
//! the reader infers the connections from those. If several vehicles are at the same count, it
//! compares the position in the reply with each vehicle's last known position.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex_lite::Regex;
use tcom_protocol::messages::{Hello, Port, Quit, SensorRequest, StartVehicleConnection};
use tcom_protocol::{Request, Table, literal, ports};

use crate::input::LineReader;
use crate::{CaptureError, Event, Location, Message, Progress, Record};

/// The reply to a sensor poll follows its request within this many messages.
const LOOKAHEAD_MESSAGES: usize = 4;
/// How many unanswered requests are remembered. A reply that the client never reads is not logged,
/// so some requests stay unanswered forever.
const MAX_UNANSWERED: usize = 64;
const DAY_S: f64 = 86_400.0;

/// A message from the log, not yet assigned to a connection.
struct LoggedMessage {
    time_s: f64,
    is_request: bool,
    table: Table,
    location: Location,
}

/// A connection that has been inferred from the log.
struct Connection {
    number: u64,
    /// The vehicle whose port the connection is on, or `None` for the game engine's port.
    vehicle: Option<Arc<str>>,
    /// The `_id` that the connection's next request should have.
    next_id: Option<f64>,
}

/// Reads BeamNGpy's log as records.
pub struct Reader {
    lines: LineReader,
    /// The messages that have been parsed, but not yet returned.
    lookahead: VecDeque<LoggedMessage>,
    /// The latest time in the log, counted from midnight of its first day.
    last_time_s: f64,
    /// The open connections, oldest first. Programs tend to address their vehicles in this order.
    connections: Vec<Connection>,
    last_connection_number: u64,
    /// The vehicle of the latest `StartVehicleConnection`, to which the next connection belongs.
    connecting_vehicle: Option<Arc<str>>,
    /// The requests that await a reply, oldest first.
    unanswered: VecDeque<Record>,
    /// The last known position of each vehicle.
    positions: BTreeMap<String, [f64; 3]>,
    has_warned_of_guess: bool,
}

impl Reader {
    pub fn open(path: &Path, progress: &Progress) -> Result<Self, CaptureError> {
        Ok(Self {
            lines: LineReader::open(path, progress)?,
            lookahead: VecDeque::new(),
            last_time_s: 0.0,
            connections: Vec::new(),
            last_connection_number: 0,
            connecting_vehicle: None,
            unanswered: VecDeque::new(),
            positions: BTreeMap::new(),
            has_warned_of_guess: false,
        })
    }

    /// Returns the next record, or `None` at the end. A reply that answers no request is skipped.
    pub fn next(&mut self) -> Result<Option<Record>, CaptureError> {
        loop {
            while self.lookahead.len() <= LOOKAHEAD_MESSAGES
                && let Some(message) = self.read_message()?
            {
                self.lookahead.push_back(message);
            }
            let Some(message) = self.lookahead.pop_front() else {
                return Ok(None);
            };
            if message.is_request {
                return Ok(Some(self.on_request(message)));
            }
            if let Some(record) = self.on_reply(message) {
                return Ok(Some(record));
            }
        }
    }

    /// Parses the next line that holds a message, and skips all other lines of the log.
    fn read_message(&mut self) -> Result<Option<LoggedMessage>, CaptureError> {
        while let Some(line) = self.lines.next()? {
            let payload_start = line.iter().position(|byte| *byte == b'{').unwrap_or(0);
            let (prefix, payload) = line.split_at(payload_start);
            let is_request = prefix.ends_with(b"Sending ");
            if !is_request && !prefix.ends_with(b"Received ") {
                continue;
            }

            let location = self.lines.location.clone();
            let table = match literal::read(payload.strip_suffix(b".").unwrap_or(payload)) {
                Ok(table) => table,
                Err(_) if self.lines.is_truncated => {
                    location.warn("the last record is cut short, and is left out");
                    break;
                }
                Err(cause) => return Err(location.error(format_args!("in the message, {cause}"))),
            };

            if let Some(time_of_day_s) = parse_time_of_day_s(prefix) {
                // The date is not read. The day is the one that puts the time nearest to the last.
                let days = ((self.last_time_s - time_of_day_s) / DAY_S)
                    .round()
                    .max(0.0);
                self.last_time_s = self.last_time_s.max(time_of_day_s + days * DAY_S);
            }
            return Ok(Some(LoggedMessage {
                time_s: self.last_time_s,
                is_request,
                table,
                location,
            }));
        }
        Ok(None)
    }

    /// Assigns a request to a connection.
    fn on_request(&mut self, message: LoggedMessage) -> Record {
        let request = Message::request(message.table);
        self.track_vehicles(request.as_request());
        let index = match self.find_connection(&request, &message.location) {
            Some(index) => index,
            None => self.add_connection(&request),
        };
        let connection = &mut self.connections[index];
        connection.next_id = request.id().map(|id| id + 1.0);

        let awaits_reply = !request.as_request().is_unawaited();
        let record = Record {
            time_s: message.time_s,
            world_frame: None,
            connection: connection.number,
            vehicle: connection.vehicle.clone(),
            event: Event::Request(request),
            location: message.location,
        };
        if awaits_reply {
            self.unanswered.push_back(record.clone());
            if self.unanswered.len() > MAX_UNANSWERED {
                self.unanswered.pop_front();
            }
        }
        record
    }

    /// Adds the connection that starts with `request`, and returns its index.
    fn add_connection(&mut self, request: &Message) -> usize {
        let mut vehicle = self.connecting_vehicle.take();
        if vehicle.is_none() && request.as_request().intended_port() == Port::Vehicle {
            vehicle = Some("unnamed".into());
        }
        // A new connection to a vehicle replaces that vehicle's old connection.
        if vehicle.is_some() {
            self.connections.retain(|old| old.vehicle != vehicle);
        }
        self.last_connection_number += 1;
        self.connections.push(Connection {
            number: self.last_connection_number,
            vehicle,
            next_id: None,
        });
        self.connections.len() - 1
    }

    /// Returns the index of the connection that `request` belongs to, or `None` if it starts one.
    fn find_connection(&mut self, request: &Message, location: &Location) -> Option<usize> {
        let port = request.as_request().intended_port();
        let is_hello = request.request_type() == Some(Hello::TYPE);
        if is_hello && request.id().is_none_or(|id| id == 0.0) {
            return None;
        }

        // The candidates are the connections on a suitable port that expect this `_id`. If none
        // expects it, all connections on a suitable port are candidates.
        let is_on_port = |index: &usize| {
            let is_game_engine = self.connections[*index].vehicle.is_none();
            port == Port::Both || is_game_engine == (port == Port::Ge)
        };
        let on_port = || (0..self.connections.len()).filter(is_on_port);
        let mut candidates: Vec<_> = on_port()
            .filter(|index| self.connections[*index].next_id == request.id())
            .collect();
        if candidates.is_empty() {
            candidates = on_port().collect();
        }

        if is_hello || port != Port::Vehicle {
            // A `Hello` with a later `_id` is a reconnection, which is taken to be that of the
            // vehicle that was added last.
            return candidates.last().copied();
        }
        if let Some(nearest) = self.nearest_vehicle(request, &candidates) {
            return Some(nearest);
        }
        if candidates.len() > 1 && !self.has_warned_of_guess {
            self.has_warned_of_guess = true;
            location.warn(
                "the log does not say which vehicle this is for; here and later, the first \
                connected is assumed. If the replay misses, try --match time",
            );
        }
        candidates.first().copied()
    }

    /// Returns the candidate whose vehicle was last seen nearest to the position in the reply to
    /// `request`. Returns `None` unless the request is a sensor poll, and all positions are known.
    fn nearest_vehicle(&self, request: &Message, candidates: &[usize]) -> Option<usize> {
        if request.request_type() != Some(SensorRequest::TYPE) {
            return None;
        }
        let is_reply = |message: &&LoggedMessage| {
            !message.is_request && message.table["_id"].as_number() == request.id()
        };
        let mut replies = self.lookahead.iter().filter(is_reply);
        let position = replies.find_map(|reply| reported_position(&reply.table))?;

        let mut distances_m = Vec::new();
        for &index in candidates {
            let vehicle = self.connections[index].vehicle.as_deref()?;
            let last_position = self.positions.get(vehicle)?;
            distances_m.push((index, distance_m(&position, last_position)));
        }
        let (nearest, _) = distances_m
            .into_iter()
            .min_by(|(_, left_m), (_, right_m)| left_m.total_cmp(right_m))?;
        Some(nearest)
    }

    /// Assigns a reply to the connection of its request. Returns `None` if it answers no request.
    fn on_reply(&mut self, message: LoggedMessage) -> Option<Record> {
        let reply = Message::reply(message.table);
        let request_record = self.take_request_for(&reply)?;

        if StartVehicleConnection::TYPE.is_reply(reply.table())
            && let Event::Request(request) = &request_record.event
            && request.request_type() == Some(StartVehicleConnection::TYPE)
        {
            self.connecting_vehicle = reply.table()["vid"].as_text().map(Into::into);
        } else if ports::ends_all_vehicles(reply.table()) {
            if Quit::TYPE.is_reply(reply.table()) {
                self.connections.clear();
            } else {
                self.connections
                    .retain(|connection| connection.vehicle.is_none());
            }
        }
        if let Some(vehicle) = request_record.vehicle.as_deref()
            && let Some(position) = reported_position(reply.table())
        {
            self.positions.insert(vehicle.to_owned(), position);
        }

        Some(Record {
            time_s: message.time_s,
            location: message.location,
            ..request_record.with_event(Event::Reply(reply))
        })
    }

    /// Removes the request that `reply` answers from the unanswered requests, and returns it.
    fn take_request_for(&mut self, reply: &Message) -> Option<Record> {
        let is_answered = |record: &Record| {
            let Event::Request(request) = &record.event else {
                return false;
            };
            let entry = request.as_request().declaration();
            request.id() == reply.id()
                && entry.is_none_or(|entry| entry.is_answered_by(reply.table()))
        };
        // A poll sends two requests, to the game engine and to the vehicle, and then reads their
        // replies in the same order (vehicle/sensors.py). So the last two requests are tried in
        // order. Older requests are probably stale, and are tried newest first.
        let last_two_start = self.unanswered.len().saturating_sub(2);
        let last_two = last_two_start..self.unanswered.len();
        let older = (0..last_two_start).rev();
        let index = last_two
            .chain(older)
            .find(|index| is_answered(&self.unanswered[*index]))?;
        self.unanswered.remove(index)
    }

    /// Notes where a request places vehicles, so that even their first polls can be told apart, and
    /// forgets the connection of a vehicle that the request removes.
    fn track_vehicles(&mut self, request: &Request) {
        // A prefab has one JSON object on each line.
        for line in request["prefab"].as_text().unwrap_or_default().lines() {
            if let Ok(object) = literal::read(line.as_bytes())
                && let Some(name) = object["name"].as_text()
                && let Some(position) = object["position"].as_numbers()
            {
                self.positions.insert(name.to_owned(), position);
            }
        }

        // A teleport names its vehicle in `vehicle`. A spawn has a `model`, and names it in `name`.
        let mut name = request["vehicle"].as_text();
        if name.is_none() && request["model"].is_truthy() {
            name = request["name"].as_text();
        }
        if let Some(name) = name
            && let Some(position) = request["pos"].as_numbers()
        {
            self.positions.insert(name.to_owned(), position);
        }

        if let Some(removed) = ports::removed_vehicle(request) {
            self.connections
                .retain(|connection| connection.vehicle.as_deref() != Some(removed));
        }
    }
}

/// Finds a time such as `10:00:00,229` in the prefix of a line, and returns it as seconds since
/// midnight.
fn parse_time_of_day_s(prefix: &[u8]) -> Option<f64> {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\d\d):(\d\d):(\d\d)[,.]?(\d*)").expect("the pattern is fixed")
    });
    let prefix = String::from_utf8_lossy(prefix);
    let (_, [hours, minutes, seconds, fraction]) = TIME.captures(&prefix)?.extract();
    let parse = |digits: &str| digits.parse::<f64>().unwrap_or(0.0);
    Some(parse(hours) * 3600.0 + parse(minutes) * 60.0 + parse(&format!("{seconds}.{fraction}")))
}

/// Returns the vehicle's position from the State sensor's reading in a reply.
fn reported_position(reply: &Table) -> Option<[f64; 3]> {
    let mut readings = reply["data"].entries().iter();
    readings.find_map(|(_, reading)| reading["state"]["pos"].as_numbers())
}

fn distance_m(from: &[f64; 3], to: &[f64; 3]) -> f64 {
    let squares = from.iter().zip(to).map(|(from, to)| (from - to).powi(2));
    squares.sum::<f64>().sqrt()
}
