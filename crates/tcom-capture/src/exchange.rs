//! Pairs the requests in a stream of records with their replies.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tcom_protocol::{Delay, catalogue};

use crate::{CaptureError, Event, Memory, Message, Place, Record, Records};

/// A request is taken to have no reply once this many later ones, or bytes, wait behind it.
const MAX_OPEN: usize = 256;
const MAX_OPEN_BYTES: usize = 32 << 20;

/// A request and its reply. A capture may lack either.
#[derive(Debug, Clone, Default)]
pub struct Exchange {
    /// Whose port it is on; `None` for the game engine's.
    pub vehicle: Option<Arc<str>>,
    /// Connections to one port that follow each other share a lane. Those that overlap do not.
    pub lane: usize,
    /// How many `Quit`s came before it.
    pub run: usize,
    /// The frames that were stepped before it in its run. Without requests, each `Stepped` counts as one.
    pub steps: u64,
    /// Of the request if there is one, and otherwise of the reply.
    pub place: Place,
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
        self.request.as_ref().or(self.reply.as_ref()).map_or("", Message::kind)
    }
}

struct Open {
    exchange: Exchange,
    sent_s: f64,
    awaits_reply: bool,
}

#[derive(Default)]
struct Connection {
    open: VecDeque<Open>,
    memory: Vec<Memory>,
}

/// The exchanges of a capture, each connection's in order.
pub struct Exchanges {
    records: Records,
    has_requests: bool,
    connections: BTreeMap<u64, Connection>,
    /// For each port, the open connection in each lane.
    lanes: BTreeMap<Option<Arc<str>>, Vec<Option<u64>>>,
    done: VecDeque<Exchange>,
    run: usize,
    steps: u64,
    last_reply_s: Option<f64>,
}

impl Exchanges {
    /// `has_requests` is that of the capture's header.
    pub fn new(records: Records, has_requests: bool) -> Self {
        let (connections, lanes, done) = Default::default();
        Self { records, has_requests, connections, lanes, done, run: 0, steps: 0, last_reply_s: None }
    }

    fn take(&mut self, Record { time_s, connection, vehicle, event, place, .. }: Record) {
        let seconds = |span_s: f64| Duration::try_from_secs_f64(span_s).unwrap_or_default();
        match event {
            Event::Memory(memory) => self.connections.entry(connection).or_default().memory.push(memory),
            Event::Closed => self.close(connection),
            Event::Request(request) => {
                let is_step = request.kind() == "Step";
                let steps = request.table()["count"].as_number().filter(|_| is_step).unwrap_or_default() as u32;
                let begun = self.begin(connection, vehicle, place, request.kind(), steps);
                let awaits_reply = !catalogue::is_unawaited(request.as_request());
                let open =
                    Open { exchange: Exchange { request: Some(request), ..begun }, sent_s: time_s, awaits_reply };
                self.connections.entry(connection).or_default().open.push_back(open);
            }
            Event::Reply(reply) if catalogue::is_second_ack(reply.kind()) => {}
            Event::Reply(reply) if self.has_requests => {
                let Connection { open, memory } = self.connections.entry(connection).or_default();
                let is_answered = |open: &&mut Open| {
                    let Some(request) = open.exchange.request.as_ref().filter(|_| open.awaits_reply) else {
                        return false;
                    };
                    let may_skip = || {
                        catalogue::lookup(request.as_request()).is_some_and(|row| !row.is_answered_by(reply.table()))
                    };
                    request.id() == reply.id() && (request.id().is_some() || !may_skip())
                };
                if let Some(Open { exchange, sent_s, awaits_reply }) = open.iter_mut().find(is_answered) {
                    exchange.delay = Some(Delay::AfterRequest(seconds(time_s - *sent_s)));
                    (exchange.reply, exchange.memory, *awaits_reply) = (Some(reply), std::mem::take(memory), false);
                }
            }
            Event::Reply(reply) => {
                let begun = self.begin(connection, vehicle, place, reply.kind(), (reply.kind() == "Stepped").into());
                let gap = seconds(time_s - self.last_reply_s.replace(time_s).unwrap_or(time_s));
                let memory = std::mem::take(&mut self.connections.entry(connection).or_default().memory);
                self.done.push_back(Exchange {
                    reply: Some(reply),
                    delay: Some(Delay::AfterLastReply(gap)),
                    memory,
                    ..begun
                });
            }
        }
        let Some(Connection { open, .. }) = self.connections.get_mut(&connection) else { return };
        let size_bytes = |open: &Open| open.exchange.reply.as_ref().map_or(0, |reply| reply.frame().payload.len());
        while open.front().is_some_and(|first| !first.awaits_reply)
            || open.len() > MAX_OPEN
            || open.iter().map(size_bytes).sum::<usize>() > MAX_OPEN_BYTES
        {
            self.done.extend(open.pop_front().map(|first| first.exchange));
        }
    }

    fn begin(&mut self, connection: u64, vehicle: Option<Arc<str>>, place: Place, kind: &str, steps: u32) -> Exchange {
        let lanes = self.lanes.entry(vehicle.clone()).or_default();
        let own = || lanes.iter().position(|user| *user == Some(connection));
        // A client that redials says `Hello` before its old socket is seen to close.
        let lane =
            if kind == "Hello" { 0 } else { own().or(lanes.iter().position(Option::is_none)).unwrap_or(lanes.len()) };
        if kind != "Hello" {
            lanes.resize(lanes.len().max(lane + 1), None);
            lanes[lane] = Some(connection);
        }
        let exchange = Exchange { vehicle, lane, run: self.run, steps: self.steps, place, ..Exchange::default() };
        self.steps += u64::from(steps);
        if kind == "Quit" {
            (self.run, self.steps) = (self.run + 1, 0);
            self.lanes.clear();
        }
        exchange
    }

    fn close(&mut self, connection: u64) {
        let open = self.connections.remove(&connection).unwrap_or_default().open;
        self.done.extend(open.into_iter().map(|open| open.exchange));
        self.lanes.values_mut().flatten().filter(|user| **user == Some(connection)).for_each(|user| *user = None);
    }
}

impl Iterator for Exchanges {
    type Item = Result<Exchange, CaptureError>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.done.is_empty() {
            match self.records.next() {
                Some(Ok(record)) => self.take(record),
                Some(Err(error)) => return Some(Err(error)),
                None => self.close(*self.connections.keys().next()?),
            }
        }
        self.done.pop_front().map(Ok)
    }
}
