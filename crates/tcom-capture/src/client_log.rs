//! What BeamNGpy logs under `log_communication`. It names no connection, so each is inferred from
//! its `_id`s.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex_lite::Regex;
use tcom_protocol::catalogue::{self, Port};
use tcom_protocol::{Table, literal, ports};

use crate::input::Lines;
use crate::{CaptureError, Event, Message, Place, Progress, Record};

/// A poll's reply follows within this many messages.
const LOOKAHEAD: usize = 4;
/// Replies that the client never reads are not logged, so old requests are given up on.
const MAX_OPEN: usize = 64;
const DAY_S: f64 = 86_400.0;

struct Line {
    time_s: f64,
    is_request: bool,
    table: Table,
    place: Place,
}

struct Connection {
    number: u64,
    vehicle: Option<Arc<str>>,
    next_id: Option<f64>,
}

pub struct Reader {
    lines: Lines,
    ahead: VecDeque<Line>,
    last_time_s: f64,
    /// Oldest first, which is the order in which programs tend to address their vehicles.
    connections: Vec<Connection>,
    connections_so_far: u64,
    last_asked: Option<Arc<str>>,
    open: VecDeque<Record>,
    positions: BTreeMap<String, [f64; 3]>,
    has_guessed: bool,
}

impl Reader {
    pub fn open(path: &Path, progress: &Progress) -> Result<Self, CaptureError> {
        Ok(Self {
            lines: Lines::open(path, progress)?,
            ahead: VecDeque::new(),
            last_time_s: 0.0,
            connections: Vec::new(),
            connections_so_far: 0,
            last_asked: None,
            open: VecDeque::new(),
            positions: BTreeMap::new(),
            has_guessed: false,
        })
    }

    pub fn next(&mut self) -> Result<Option<Record>, CaptureError> {
        loop {
            while self.ahead.len() <= LOOKAHEAD
                && let Some(line) = self.read_line()?
            {
                self.ahead.push_back(line);
            }
            let Some(line) = self.ahead.pop_front() else {
                return Ok(None);
            };
            if let Some(record) = if line.is_request {
                Some(self.request(line))
            } else {
                self.reply(line)
            } {
                return Ok(Some(record));
            }
        }
    }

    fn read_line(&mut self) -> Result<Option<Line>, CaptureError> {
        static CLOCK: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(\d\d):(\d\d):(\d\d)[,.]?(\d*)").expect("valid"));
        while let Some(line) = self.lines.next()? {
            let (prefix, payload) =
                line.split_at(line.iter().position(|byte| *byte == b'{').unwrap_or(0));
            let is_request = prefix.ends_with(b"Sending ");
            if !is_request && !prefix.ends_with(b"Received ") {
                continue;
            }
            let table = match literal::read(payload.strip_suffix(b".").unwrap_or(payload)) {
                Ok(table) => table,
                Err(_) if self.lines.is_cut => {
                    self.lines
                        .place
                        .warn("the last record is cut short, and is left out");
                    break;
                }
                Err(cause) => {
                    return Err(self
                        .lines
                        .place
                        .error(format_args!("in the message, {cause}")));
                }
            };
            if let Some(clock) = CLOCK.captures(&String::from_utf8_lossy(prefix)) {
                let part = |text: &str| text.parse().unwrap_or(0.0);
                let of_day_s = part(&clock[1]) * 3600.0
                    + part(&clock[2]) * 60.0
                    + part(&format!("{}.{}", &clock[3], &clock[4]));
                // The day is the one that keeps the time nearest to the last.
                let days = ((self.last_time_s - of_day_s) / DAY_S).round().max(0.0);
                self.last_time_s = self.last_time_s.max(of_day_s + days * DAY_S);
            }
            return Ok(Some(Line {
                time_s: self.last_time_s,
                is_request,
                table,
                place: self.lines.place.clone(),
            }));
        }
        Ok(None)
    }

    fn request(
        &mut self,
        Line {
            time_s,
            table,
            place,
            ..
        }: Line,
    ) -> Record {
        self.learn_places(&table);
        let request = Message::request(table);
        let index = self.continued(&request, &place).unwrap_or_else(|| {
            let is_vehicles = catalogue::intended_port(request.as_request()) == Port::Vehicle;
            let vehicle = self
                .last_asked
                .take()
                .or_else(|| is_vehicles.then(|| "unnamed".into()));
            self.connections
                .retain(|old| old.vehicle.is_none() || old.vehicle != vehicle);
            self.connections_so_far += 1;
            self.connections.push(Connection {
                number: self.connections_so_far,
                vehicle,
                next_id: None,
            });
            self.connections.len() - 1
        });
        let connection = &mut self.connections[index];
        connection.next_id = request.id().map(|id| id + 1.0);
        let is_awaited = !catalogue::is_unawaited(request.as_request());
        let record = Record {
            place,
            ..Record::new(
                time_s,
                connection.number,
                connection.vehicle.clone(),
                Event::Request(request),
            )
        };
        self.open.extend(is_awaited.then(|| record.clone()));
        self.open.drain(..self.open.len().saturating_sub(MAX_OPEN));
        record
    }

    /// The connection whose count a request continues.
    fn continued(&mut self, request: &Message, place: &Place) -> Option<usize> {
        let (port, is_hello) = (
            catalogue::intended_port(request.as_request()),
            request.kind() == "Hello",
        );
        if is_hello && request.id().is_none_or(|id| id == 0.0) {
            return None;
        }
        let is_on_port = |index: &usize| {
            port == Port::Both || self.connections[*index].vehicle.is_none() == (port == Port::Ge)
        };
        let on_port = || (0..self.connections.len()).filter(is_on_port);
        let fitting: Vec<_> = on_port()
            .filter(|index| self.connections[*index].next_id == request.id())
            .collect();
        if is_hello || port != Port::Vehicle {
            // A redial is that of the vehicle that was added last.
            return fitting.last().copied().or(on_port().next_back());
        }
        let reply = self
            .ahead
            .iter()
            .filter(|line| !line.is_request && line.table["_id"].as_number() == request.id());
        let position = reply
            .filter_map(|line| position_in(&line.table))
            .next()
            .filter(|_| request.kind() == "SensorRequest");
        let distance_m = |index: &usize| {
            let last = self
                .positions
                .get(self.connections[*index].vehicle.as_deref()?)?;
            Some(
                position?
                    .iter()
                    .zip(last)
                    .map(|(now, last)| (now - last).powi(2))
                    .sum::<f64>()
                    .sqrt(),
            )
        };
        let candidates = if fitting.is_empty() {
            on_port().collect()
        } else {
            fitting
        };
        let distances = candidates
            .iter()
            .map(|index| Some((distance_m(index)?, *index)))
            .collect::<Option<Vec<_>>>();
        let nearest = distances.and_then(|all| {
            all.into_iter()
                .min_by(|one, other| one.0.total_cmp(&other.0))
        });
        if nearest.is_none()
            && candidates.len() > 1
            && !std::mem::replace(&mut self.has_guessed, true)
        {
            place
                .warn("the log does not say which vehicle this is for; here and later, the first connected is assumed. If the replay misses, try --match time");
        }
        nearest
            .map(|(_, index)| index)
            .or(candidates.first().copied())
    }

    fn reply(
        &mut self,
        Line {
            time_s,
            table,
            place,
            ..
        }: Line,
    ) -> Option<Record> {
        let reply = Message::reply(table);
        let is_answered = |open: &Record| {
            let Event::Request(request) = &open.event else {
                return false;
            };
            let row = catalogue::lookup(request.as_request());
            request.id() == reply.id() && row.is_none_or(|row| row.is_answered_by(reply.table()))
        };
        // The two requests of one poll are open together, and their replies are read in order.
        // Older ones are stale.
        let recent = self.open.len().saturating_sub(2);
        let index = (recent..self.open.len())
            .chain((0..recent).rev())
            .find(|index| is_answered(&self.open[*index]));
        let request = self.open.remove(index?)?;
        if reply.kind() == "StartVehicleConnection"
            && matches!(&request.event, Event::Request(asked) if asked.kind() == reply.kind())
        {
            self.last_asked = reply.table()["vid"].as_text().map(Into::into);
        } else if ports::ends_all_vehicles(reply.table()) {
            self.connections
                .retain(|connection| connection.vehicle.is_none() && reply.kind() != "Quit");
        }
        self.positions.extend(
            request
                .vehicle
                .as_deref()
                .map(str::to_owned)
                .zip(position_in(reply.table())),
        );
        Some(Record {
            time_s,
            place,
            ..request.beside(Event::Reply(reply))
        })
    }

    /// Notes where a request puts vehicles, so that their first polls can be told apart too.
    fn learn_places(&mut self, request: &Table) {
        let objects = request["prefab"].as_text().unwrap_or_default().lines();
        for object in objects.filter_map(|object| literal::read(object.as_bytes()).ok()) {
            self.positions.extend(
                object["name"]
                    .as_text()
                    .map(str::to_owned)
                    .zip(object["position"].as_numbers()),
            );
        }
        let name = request["vehicle"].as_text().or(request["name"]
            .as_text()
            .filter(|_| request["model"].is_truthy()));
        self.positions
            .extend(name.map(str::to_owned).zip(request["pos"].as_numbers()));
        if let Some(removed) = ports::removed_vehicle(request) {
            self.connections
                .retain(|connection| connection.vehicle.as_deref() != Some(removed));
        }
    }
}

fn position_in(reply: &Table) -> Option<[f64; 3]> {
    reply["data"]
        .entries()
        .iter()
        .find_map(|(_, reading)| reading["state"]["pos"].as_numbers())
}
