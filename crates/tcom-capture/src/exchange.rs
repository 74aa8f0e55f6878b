//! Pairs the requests in a stream of records with their replies.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tcom_protocol::messages::{
    Hello, MessageType, Quit, StepWithAck, StepWithoutAck, is_second_ack,
};
use tcom_protocol::observer::{WorldEvent, observe};
use tcom_protocol::{MAX_REPLY_BYTES, error_text, printable};

use crate::{CaptureError, Event, Location, Message, Record, Records, SegmentPart, port_name};

/// The time at which a reply is due.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Delay {
    /// The reply is due this long after its request.
    AfterRequest(Duration),
    /// The reply is due this long after the reply before it, on any socket.
    AfterLastReply(Duration),
}

/// A request is assumed to have no reply once the exchanges queued behind it take about this much
/// memory.
const MAX_QUEUED_BYTES: usize = 48 << 20;

/// A request and its reply. A capture may lack either of them.
#[derive(Debug, Clone, Default)]
pub struct Exchange {
    /// The vehicle whose port the exchange is on, or `None` for the game engine's port.
    pub vehicle: Option<Arc<str>>,
    /// Tells apart the connections that are open on one port at the same time. A new connection
    /// takes the lowest free slot, so connections that follow each other share a slot.
    pub connection_slot: usize,
    /// The index of the exchange's run, which is the number of `Quit`s before it.
    pub run: usize,
    /// How many frames the client had stepped in this run before the exchange. In a capture without
    /// requests, each `Stepped` reply counts as one frame.
    pub steps: u64,
    /// The location of the request, or of the reply if there is no request.
    pub location: Location,
    /// The wall time of the request, or of the reply if there is no request.
    pub time_s: f64,
    /// How many frames the simulation had run at `time_s`, if the recording counts them.
    pub world_frame: Option<u64>,
    /// The request, if the capture holds requests.
    pub request: Option<Message>,
    /// The first reply to the request. The second acknowledgement of old dialects is left out.
    pub reply: Option<Message>,
    /// How long the reply took to arrive.
    pub delay: Option<Delay>,
    /// The contents of shared memory when the reply was sent.
    pub memory: Vec<SegmentPart>,
}

impl Exchange {
    /// Returns the declared message that the request belongs to, or that the reply belongs to if
    /// there is no request.
    pub fn message_type(&self) -> Option<MessageType> {
        match &self.request {
            Some(request) => request.request_type(),
            None => self.reply.as_ref()?.reply_type(),
        }
    }

    /// Returns the `type` of the request as it is spelt, or of the reply if there is no request.
    pub fn kind(&self) -> &str {
        let message = self.request.as_ref().or(self.reply.as_ref());
        message.map_or("", Message::kind)
    }

    /// Returns the events that the exchange shows of the world.
    pub fn events(&self) -> impl Iterator<Item = WorldEvent<'_>> {
        observe(
            self.request.as_ref().map(Message::as_request),
            self.reply.as_ref().map(Message::table),
            self.vehicle.as_deref(),
        )
    }

    /// Returns whether the exchange holds only new contents of a streaming sensor's memory, and no
    /// message. See [`Exchanges::with_streams`].
    pub fn is_stream_update(&self) -> bool {
        self.request.is_none() && self.reply.is_none()
    }

    /// Returns the exchange's type, in a form that is safe to show to the user.
    pub fn display_name(&self) -> String {
        match self.kind() {
            "" => printable("a message without a type"),
            kind => printable(kind),
        }
    }

    /// Names the exchange's type and port for the user, as in `Control on vehicle 'ego'`.
    pub fn title(&self) -> String {
        let name = self.display_name();
        format!("{name} on {}", port_name(self.vehicle.as_deref()))
    }
}

/// An exchange that waits for its own reply, or for an earlier exchange to be complete.
struct QueuedExchange {
    exchange: Exchange,
    awaits_reply: bool,
    /// An estimate of the memory that the exchange takes.
    cost_bytes: usize,
}

#[derive(Default)]
struct Connection {
    /// The sequence numbers of this connection's exchanges that await a reply.
    unanswered: VecDeque<usize>,
    /// The shared memory that belongs to this connection's next reply.
    pending_memory: Vec<SegmentPart>,
}

/// An iterator over the exchanges of a capture, in the order of their requests.
///
/// Replies can come in any order, so each exchange is queued until it and all earlier ones are
/// complete.
pub struct Exchanges {
    records: Records,
    has_requests: bool,
    yields_streams: bool,
    connections: BTreeMap<u64, Connection>,
    /// For each port, the open connection in each slot. See [`Exchange::connection_slot`].
    slots: BTreeMap<Option<Arc<str>>, Vec<Option<u64>>>,
    queue: VecDeque<QueuedExchange>,
    /// The sequence number of the exchange at the front of `queue`.
    front_number: usize,
    /// The total cost of the exchanges in `queue`.
    queued_bytes: usize,
    /// The total cost of the `pending_memory` of all connections.
    pending_memory_bytes: usize,
    /// The number of `Quit`s so far.
    run: usize,
    /// The number of frames stepped in this run so far.
    steps: u64,
    /// The time of the latest reply. Only a capture without requests needs it.
    last_reply_s: Option<f64>,
    has_warned_of_stray_reply: bool,
}

impl Exchanges {
    /// Pairs the `records` of a capture. `has_requests` comes from the capture's header.
    pub fn new(records: Records, has_requests: bool) -> Self {
        Self {
            records,
            has_requests,
            yields_streams: false,
            connections: BTreeMap::new(),
            slots: BTreeMap::new(),
            queue: VecDeque::new(),
            front_number: 0,
            queued_bytes: 0,
            pending_memory_bytes: 0,
            run: 0,
            steps: 0,
            last_reply_s: None,
            has_warned_of_stray_reply: false,
        }
    }

    /// Makes the iterator also yield each [`Event::Stream`], as an exchange without messages. Such
    /// an exchange is not queued, so it may overtake earlier requests.
    pub fn with_streams(self) -> Self {
        Self {
            yields_streams: true,
            ..self
        }
    }

    /// Returns whether more records must be read before the next exchange can be yielded.
    fn needs_more_records(&self) -> bool {
        let Some(front) = self.queue.front() else {
            return true;
        };
        front.awaits_reply && self.queued_bytes - front.cost_bytes <= MAX_QUEUED_BYTES
    }

    fn add_record(&mut self, record: Record) {
        let connection = record.connection;
        let new_exchange = |vehicle, location| Exchange {
            vehicle,
            location,
            time_s: record.time_s,
            world_frame: record.world_frame,
            ..Exchange::default()
        };
        match record.event {
            Event::Request(request) => {
                let exchange = new_exchange(record.vehicle, record.location);
                self.add_request(connection, exchange, request);
            }
            Event::Reply(reply) if is_second_ack(reply.kind()) => {}
            Event::Reply(reply) if self.has_requests => {
                self.attach_reply(connection, record.time_s, reply, &record.location);
            }
            Event::Reply(reply) => {
                let exchange = new_exchange(record.vehicle, record.location);
                self.add_reply_without_request(connection, exchange, reply);
            }
            Event::Memory(part) => {
                self.pending_memory_bytes += memory_cost_bytes(std::slice::from_ref(&part));
                let state = self.connections.entry(connection).or_default();
                state.pending_memory.push(part);
            }
            Event::Stream(_) => {}
            Event::Closed => self.close(connection),
        }
    }

    /// Queues a new exchange for `request`.
    fn add_request(&mut self, connection: u64, mut exchange: Exchange, request: Message) {
        let stepped_frames = match request.request_type() {
            Some(StepWithAck::TYPE | StepWithoutAck::TYPE) => {
                request.table()["count"].as_number().unwrap_or_default() as u32
            }
            _ => 0,
        };
        let awaits_reply = !request.as_request().is_unawaited();
        if awaits_reply {
            let number = self.front_number + self.queue.len();
            let state = self.connections.entry(connection).or_default();
            state.unanswered.push_back(number);
        }

        let cost_bytes = message_cost_bytes(&request);
        exchange.request = Some(request);
        self.assign_position(&mut exchange, connection, stepped_frames);
        self.enqueue(QueuedExchange {
            exchange,
            awaits_reply,
            cost_bytes,
        });
    }

    /// Queues a new exchange for a reply in a capture that holds no requests.
    fn add_reply_without_request(
        &mut self,
        connection: u64,
        mut exchange: Exchange,
        reply: Message,
    ) {
        let gap_s = exchange.time_s - self.last_reply_s.unwrap_or(exchange.time_s);
        self.last_reply_s = Some(exchange.time_s);
        exchange.delay = Some(Delay::AfterLastReply(duration_or_zero(gap_s)));

        let state = self.connections.entry(connection).or_default();
        exchange.memory = std::mem::take(&mut state.pending_memory);
        self.pending_memory_bytes -= memory_cost_bytes(&exchange.memory);

        let stepped_frames = u32::from(StepWithAck::TYPE.is_reply(reply.table()));
        let cost_bytes = message_cost_bytes(&reply);
        exchange.reply = Some(reply);
        self.assign_position(&mut exchange, connection, stepped_frames);
        self.enqueue(QueuedExchange {
            exchange,
            awaits_reply: false,
            cost_bytes,
        });
    }

    fn enqueue(&mut self, queued: QueuedExchange) {
        self.queued_bytes += queued.cost_bytes;
        self.queue.push_back(queued);
    }

    /// Completes the oldest queued exchange of `connection` that `reply` answers.
    fn attach_reply(&mut self, connection: u64, time_s: f64, reply: Message, location: &Location) {
        let Connection {
            unanswered,
            pending_memory,
        } = self.connections.entry(connection).or_default();

        // Forget the requests that have already been yielded without a reply.
        let is_yielded = |number: &mut usize| *number < self.front_number;
        while unanswered.pop_front_if(is_yielded).is_some() {}

        let position = unanswered.iter().position(|number| {
            let request = &self.queue[number - self.front_number].exchange.request;
            request
                .as_ref()
                .is_some_and(|request| is_reply_to(request, &reply))
        });
        let Some(number) = position.and_then(|index| unanswered.remove(index)) else {
            // An error can also answer a request that awaits no reply, so it is not suspicious.
            if error_text(reply.table()).is_none() && !self.has_warned_of_stray_reply {
                self.has_warned_of_stray_reply = true;
                location
                    .warn("this reply, and maybe later ones, answers no request, and is left out");
            }
            return;
        };

        let memory_bytes = memory_cost_bytes(pending_memory);
        let added_bytes = message_cost_bytes(&reply) + memory_bytes;
        self.pending_memory_bytes -= memory_bytes;
        self.queued_bytes += added_bytes;

        let queued = &mut self.queue[number - self.front_number];
        let latency = duration_or_zero(time_s - queued.exchange.time_s);
        queued.cost_bytes += added_bytes;
        queued.awaits_reply = false;
        queued.exchange.delay = Some(Delay::AfterRequest(latency));
        queued.exchange.reply = Some(reply);
        queued.exchange.memory = std::mem::take(pending_memory);
    }

    /// Sets the slot, the run and the step count of a new exchange, and advances those counters.
    fn assign_position(&mut self, exchange: &mut Exchange, connection: u64, stepped_frames: u32) {
        // A client that reconnects sends `Hello` before its old socket is seen to close. So that
        // the new connection can inherit the old one's slot, `Hello` claims none.
        exchange.connection_slot = if exchange.message_type() == Some(Hello::TYPE) {
            0
        } else {
            self.claim_slot(exchange.vehicle.clone(), connection)
        };
        exchange.run = self.run;
        exchange.steps = self.steps;

        self.steps += u64::from(stepped_frames);
        if exchange.message_type() == Some(Quit::TYPE) {
            self.run += 1;
            self.steps = 0;
            self.slots.clear();
        }
    }

    /// Returns the slot of `connection` on a port, and gives it the lowest free one if it has none.
    fn claim_slot(&mut self, vehicle: Option<Arc<str>>, connection: u64) -> usize {
        let slots = self.slots.entry(vehicle).or_default();
        if let Some(own) = slots.iter().position(|slot| *slot == Some(connection)) {
            return own;
        }
        if let Some(free) = slots.iter().position(Option::is_none) {
            slots[free] = Some(connection);
            return free;
        }
        slots.push(Some(connection));
        slots.len() - 1
    }

    /// Stops waiting for the replies on a connection that has ended, and frees its slot.
    fn close(&mut self, connection: u64) {
        let state = self.connections.remove(&connection).unwrap_or_default();
        self.pending_memory_bytes -= memory_cost_bytes(&state.pending_memory);
        for number in state.unanswered {
            if let Some(index) = number.checked_sub(self.front_number) {
                self.queue[index].awaits_reply = false;
            }
        }
        for slot in self.slots.values_mut().flatten() {
            if *slot == Some(connection) {
                *slot = None;
            }
        }
    }
}

impl Iterator for Exchanges {
    type Item = Result<Exchange, CaptureError>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.needs_more_records() {
            let record = match self.records.next() {
                Some(Ok(record)) => record,
                Some(Err(error)) => return Some(Err(error)),
                None => break,
            };
            match record.event {
                Event::Memory(_) if self.pending_memory_bytes > MAX_REPLY_BYTES => {
                    let cause =
                        format!("over {MAX_REPLY_BYTES} bytes of shared memory wait for a reply");
                    return Some(Err(record.location.error(cause)));
                }
                Event::Stream(part) if self.yields_streams => {
                    return Some(Ok(Exchange {
                        run: self.run,
                        time_s: record.time_s,
                        location: record.location,
                        memory: vec![part],
                        ..Exchange::default()
                    }));
                }
                _ => self.add_record(record),
            }
        }

        let front = self.queue.pop_front()?;
        self.front_number += 1;
        self.queued_bytes -= front.cost_bytes;
        Some(Ok(front.exchange))
    }
}

/// Returns whether `reply` answers `request`: by `_id`, or by type if neither has an `_id`.
fn is_reply_to(request: &Message, reply: &Message) -> bool {
    if request.id() != reply.id() {
        return false;
    }
    request.id().is_some()
        || request
            .as_request()
            .declaration()
            .is_none_or(|declaration| declaration.is_answered_by(reply.table()))
}

/// Estimates the memory that a queued message takes. A decoded message takes several times its size
/// on the wire, unless it consists mostly of an image.
fn message_cost_bytes(message: &Message) -> usize {
    let wire_bytes = message.frame().payload.len();
    size_of::<QueuedExchange>() + 2 * wire_bytes + (8 * wire_bytes).min(64 << 10)
}

/// Estimates the memory that copies of shared memory take.
fn memory_cost_bytes(parts: &[SegmentPart]) -> usize {
    let cost_bytes = |part: &SegmentPart| {
        2 * size_of::<SegmentPart>()
            + part.sensor.len()
            + part.segment_field.len()
            + part.bytes.len()
    };
    parts.iter().map(cost_bytes).sum()
}

/// Converts seconds to a duration, which is zero if they are negative or out of range.
fn duration_or_zero(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}
