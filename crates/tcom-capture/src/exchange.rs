//! Pairs the requests in a stream of records with their replies.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tcom_protocol::{Delay, MAX_REPLY_BYTES, catalogue, error_text, printable};

use crate::{CaptureError, Event, Memory, Message, Place, Record, Records, port_name};

/// A request is taken to have no reply once the exchanges behind it take about this much memory.
const MAX_HELD_BYTES: usize = 48 << 20;

/// A request and its reply. A capture may lack either.
#[derive(Debug, Clone, Default)]
pub struct Exchange {
    /// Whose port it is on; `None` for the game engine's.
    pub vehicle: Option<Arc<str>>,
    /// Connections to one port that follow each other share a lane. Those that overlap do not.
    pub lane: usize,
    /// How many `Quit`s came before it.
    pub run: usize,
    /// The frames that were stepped before it in its run. Without requests, each `Stepped` counts
    /// as one.
    pub steps: u64,
    /// Of the request if there is one, and otherwise of the reply.
    pub place: Place,
    /// The wall time of that record.
    pub time_s: f64,
    /// Its frame, if the recording counts them.
    pub frame: Option<u64>,
    /// The request.
    pub request: Option<Message>,
    /// Its first reply. The second ack of old dialects is left out.
    pub reply: Option<Message>,
    /// When the reply came.
    pub delay: Option<Delay>,
    /// What shared memory held by then.
    pub memory: Vec<Memory>,
}

impl Exchange {
    /// The `type` of its request, or else of its reply.
    pub fn kind(&self) -> &str {
        self.request
            .as_ref()
            .or(self.reply.as_ref())
            .map_or("", Message::kind)
    }

    /// Whether the exchange holds no message, but only a change of a stream. See
    /// [`Exchanges::with_streams`].
    pub fn is_stream(&self) -> bool {
        self.request.is_none() && self.reply.is_none()
    }

    /// What to call it in a message.
    pub fn name(&self) -> String {
        printable(
            Some(self.kind())
                .filter(|kind| !kind.is_empty())
                .unwrap_or("a message without a type"),
        )
    }

    /// `Control on vehicle 'ego'`.
    pub fn title(&self) -> String {
        format!("{} on {}", self.name(), port_name(self.vehicle.as_deref()))
    }
}

struct Held {
    exchange: Exchange,
    awaits_reply: bool,
    cost_bytes: usize,
}

#[derive(Default)]
struct Connection {
    /// The numbers of its exchanges that await a reply.
    open: VecDeque<usize>,
    memory: Vec<Memory>,
}

/// The exchanges of a capture, in the order of their requests.
pub struct Exchanges {
    records: Records,
    has_requests: bool,
    connections: BTreeMap<u64, Connection>,
    /// For each port, the open connection in each lane.
    lanes: BTreeMap<Option<Arc<str>>, Vec<Option<u64>>>,
    held: VecDeque<Held>,
    held_bytes: usize,
    /// Of the shared memory that waits for its reply.
    memory_bytes: usize,
    /// The number of the first exchange that is held.
    given: usize,
    run: usize,
    steps: u64,
    last_reply_s: Option<f64>,
    has_warned: bool,
    gives_streams: bool,
}

/// A decoded message takes several times its bytes, unless most of them are an image.
fn cost_bytes(message: &Message) -> usize {
    let bytes = message.frame().payload.len();
    size_of::<Held>() + 2 * bytes + (8 * bytes).min(64 << 10)
}

fn memory_bytes(parts: &[Memory]) -> usize {
    parts
        .iter()
        .map(|part| {
            2 * size_of::<Memory>() + part.sensor.len() + part.segment.len() + part.bytes.len()
        })
        .sum()
}

impl Exchanges {
    /// `has_requests` is that of the capture's header.
    pub fn new(records: Records, has_requests: bool) -> Self {
        let (connections, lanes, held) = Default::default();
        Self {
            records,
            has_requests,
            connections,
            lanes,
            held,
            held_bytes: 0,
            memory_bytes: 0,
            given: 0,
            run: 0,
            steps: 0,
            last_reply_s: None,
            has_warned: false,
            gives_streams: false,
        }
    }

    /// Also gives each change of a stream, as an exchange without messages. It may come before
    /// earlier requests.
    pub fn with_streams(self) -> Self {
        Self {
            gives_streams: true,
            ..self
        }
    }

    fn take(
        &mut self,
        Record {
            time_s,
            frame,
            connection,
            vehicle,
            event,
            place,
        }: Record,
    ) {
        let (exchange, awaits_reply) = match event {
            Event::Memory(memory) => {
                self.memory_bytes += memory_bytes(std::slice::from_ref(&memory));
                return self
                    .connections
                    .entry(connection)
                    .or_default()
                    .memory
                    .push(memory);
            }
            Event::Stream(_) => return,
            Event::Closed => return self.close(connection),
            Event::Reply(reply) if catalogue::is_second_ack(reply.kind()) => return,
            Event::Reply(reply) if self.has_requests => {
                return self.answer(connection, time_s, reply, &place);
            }
            Event::Reply(reply) => {
                let begun = self.begin(
                    connection,
                    vehicle,
                    place,
                    reply.kind(),
                    (reply.kind() == "Stepped").into(),
                );
                let gap = seconds(time_s - self.last_reply_s.replace(time_s).unwrap_or(time_s));
                let memory =
                    std::mem::take(&mut self.connections.entry(connection).or_default().memory);
                self.memory_bytes -= memory_bytes(&memory);
                (
                    Exchange {
                        reply: Some(reply),
                        delay: Some(Delay::AfterLastReply(gap)),
                        memory,
                        ..begun
                    },
                    false,
                )
            }
            Event::Request(request) => {
                let steps = request.table()["count"]
                    .as_number()
                    .filter(|_| request.kind() == "Step");
                let begun = self.begin(
                    connection,
                    vehicle,
                    place,
                    request.kind(),
                    steps.unwrap_or_default() as u32,
                );
                let awaits_reply = !catalogue::is_unawaited(request.as_request());
                (
                    Exchange {
                        request: Some(request),
                        ..begun
                    },
                    awaits_reply,
                )
            }
        };
        self.connections
            .entry(connection)
            .or_default()
            .open
            .extend(awaits_reply.then_some(self.given + self.held.len()));
        let cost_bytes = exchange
            .request
            .iter()
            .chain(&exchange.reply)
            .map(cost_bytes)
            .sum();
        self.held_bytes += cost_bytes;
        self.held.push_back(Held {
            exchange: Exchange {
                time_s,
                frame,
                ..exchange
            },
            awaits_reply,
            cost_bytes,
        });
    }

    fn answer(&mut self, connection: u64, time_s: f64, reply: Message, place: &Place) {
        let Connection { open, memory } = self.connections.entry(connection).or_default();
        while open.pop_front_if(|number| *number < self.given).is_some() {}
        let is_answered = |number: &usize| {
            let Some(request) = &self.held[number - self.given].exchange.request else {
                return false;
            };
            let fits = || {
                catalogue::lookup(request.as_request())
                    .is_none_or(|row| row.is_answered_by(reply.table()))
            };
            request.id() == reply.id() && (request.id().is_some() || fits())
        };
        let Some(number) = open
            .iter()
            .position(is_answered)
            .and_then(|index| open.remove(index))
        else {
            // Errors also answer requests that await none.
            if error_text(reply.table()).is_none() && !std::mem::replace(&mut self.has_warned, true)
            {
                place.warn("this reply, and maybe later ones, answers no request, and is left out");
            }
            return;
        };
        let held = &mut self.held[number - self.given];
        let added_bytes = cost_bytes(&reply) + memory_bytes(memory);
        self.memory_bytes -= memory_bytes(memory);
        (held.cost_bytes, self.held_bytes) =
            (held.cost_bytes + added_bytes, self.held_bytes + added_bytes);
        held.exchange.delay = Some(Delay::AfterRequest(seconds(time_s - held.exchange.time_s)));
        (held.exchange.reply, held.exchange.memory, held.awaits_reply) =
            (Some(reply), std::mem::take(memory), false);
    }

    fn begin(
        &mut self,
        connection: u64,
        vehicle: Option<Arc<str>>,
        place: Place,
        kind: &str,
        steps: u32,
    ) -> Exchange {
        let lanes = self.lanes.entry(vehicle.clone()).or_default();
        let own = || lanes.iter().position(|user| *user == Some(connection));
        // A client that redials says `Hello` before its old socket is seen to close.
        let lane = if kind == "Hello" {
            0
        } else {
            own()
                .or(lanes.iter().position(Option::is_none))
                .unwrap_or(lanes.len())
        };
        if kind != "Hello" {
            lanes.resize(lanes.len().max(lane + 1), None);
            lanes[lane] = Some(connection);
        }
        let exchange = Exchange {
            vehicle,
            lane,
            run: self.run,
            steps: self.steps,
            place,
            ..Exchange::default()
        };
        self.steps += u64::from(steps);
        if kind == "Quit" {
            (self.run, self.steps) = (self.run + 1, 0);
            self.lanes.clear();
        }
        exchange
    }

    fn close(&mut self, connection: u64) {
        let Connection { open, memory } = self.connections.remove(&connection).unwrap_or_default();
        self.memory_bytes -= memory_bytes(&memory);
        let still_held = open
            .into_iter()
            .filter_map(|number| number.checked_sub(self.given));
        still_held.for_each(|index| self.held[index].awaits_reply = false);
        self.lanes
            .values_mut()
            .flatten()
            .filter(|user| **user == Some(connection))
            .for_each(|user| *user = None);
    }
}

fn seconds(span_s: f64) -> Duration {
    Duration::try_from_secs_f64(span_s).unwrap_or_default()
}

impl Iterator for Exchanges {
    type Item = Result<Exchange, CaptureError>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.held.front().is_none_or(|first| {
            first.awaits_reply && self.held_bytes - first.cost_bytes <= MAX_HELD_BYTES
        }) {
            match self.records.next() {
                Some(Ok(Record {
                    event: Event::Memory(_),
                    place,
                    ..
                })) if self.memory_bytes > MAX_REPLY_BYTES => {
                    let cause =
                        format!("over {MAX_REPLY_BYTES} bytes of shared memory wait for a reply");
                    return Some(Err(place.error(cause)));
                }
                Some(Ok(Record {
                    event: Event::Stream(memory),
                    time_s,
                    place,
                    ..
                })) if self.gives_streams => {
                    let (run, memory) = (self.run, vec![memory]);
                    return Some(Ok(Exchange {
                        run,
                        time_s,
                        place,
                        memory,
                        ..Exchange::default()
                    }));
                }
                Some(Ok(record)) => self.take(record),
                Some(Err(error)) => return Some(Err(error)),
                None => break,
            }
        }
        let first = self.held.pop_front()?;
        (self.given, self.held_bytes) = (self.given + 1, self.held_bytes - first.cost_bytes);
        Some(Ok(first.exchange))
    }
}
