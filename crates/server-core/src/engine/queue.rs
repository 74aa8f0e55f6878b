//! The requests that have arrived, and the order in which they are served.

use std::collections::VecDeque;

use crate::frontend::ClientEvent;
use backend_api::Origin;

/// How many turns of the engine a vehicle's request waits under strict ordering. All sockets
/// are polled before each turn, so after two turns everything that was sent earlier has been read.
const TURNS_TO_SETTLE: u64 = 2;

impl ClientEvent {
    /// Whether this is a game-engine request whose client goes on without waiting for a reply.
    fn is_unawaited(&self) -> bool {
        let Some(received) = &self.received else {
            return false;
        };
        self.origin == Origin::Ge && received.request.is_unawaited()
    }
}

struct QueuedEvent {
    /// The event's position in the order of arrival, counted from 1.
    seq: u64,
    /// The turn of the engine in which the event arrived.
    turn: u64,
    /// Whether the event is counted in [`RequestQueue::unawaited_count`].
    is_unawaited: bool,
    event: ClientEvent,
}

/// Client events, served in the order of their arrival.
///
/// Events for vehicles are queued apart from those for the game engine, because vehicles answer
/// while the game engine is blocked.
#[derive(Default)]
pub struct RequestQueue {
    ge_events: VecDeque<QueuedEvent>,
    vehicle_events: VecDeque<QueuedEvent>,
    last_seq: u64,
    turn: u64,
    /// Whether a vehicle's request must never overtake an unawaited `Step` that was sent before it.
    has_strict_order: bool,
    /// The number of queued unawaited requests. Always zero without strict ordering.
    unawaited_count: usize,
    /// The turn in which an unawaited request was last served.
    last_unawaited_turn: u64,
}

impl RequestQueue {
    pub fn new(has_strict_order: bool) -> Self {
        Self {
            has_strict_order,
            ..Self::default()
        }
    }

    /// Counts a turn of the engine.
    pub fn next_turn(&mut self) {
        self.turn += 1;
    }

    pub fn push(&mut self, event: ClientEvent) {
        self.last_seq += 1;
        let is_unawaited = self.has_strict_order && event.is_unawaited();
        if is_unawaited {
            self.unawaited_count += 1;
        }
        let events = match event.origin {
            Origin::Ge => &mut self.ge_events,
            Origin::Vehicle(_) => &mut self.vehicle_events,
        };
        events.push_back(QueuedEvent {
            seq: self.last_seq,
            turn: self.turn,
            is_unawaited,
            event,
        });
    }

    /// Returns the sequence number of the newest event, for use with [`Self::has_served_up_to`].
    pub fn last_seq(&self) -> u64 {
        self.last_seq
    }

    /// Whether all events up to and including number `seq` have left the queue.
    pub fn has_served_up_to(&self, seq: u64) -> bool {
        let is_later = |queued: &QueuedEvent| queued.seq > seq;
        self.ge_events.front().is_none_or(is_later)
            && self.vehicle_events.front().is_none_or(is_later)
    }

    /// Whether an event can be served now, or needs only more turns to settle.
    pub fn has_work(&self, is_ge_blocked: bool) -> bool {
        !self.vehicle_events.is_empty() || (!is_ge_blocked && !self.ge_events.is_empty())
    }

    /// Removes the next event that can be served now.
    pub fn pop(&mut self, is_ge_blocked: bool) -> Option<ClientEvent> {
        let queued = if !is_ge_blocked && self.is_ge_next() {
            self.ge_events.pop_front()?
        } else if self.is_settled(self.vehicle_events.front()?) {
            self.vehicle_events.pop_front()?
        } else {
            return None;
        };
        if queued.is_unawaited {
            self.unawaited_count -= 1;
            self.last_unawaited_turn = self.turn;
        }
        Some(queued.event)
    }

    /// Whether a game-engine event is to be served before any vehicle's event.
    fn is_ge_next(&self) -> bool {
        let Some(ge_event) = self.ge_events.front() else {
            return false;
        };
        let Some(vehicle_event) = self.vehicle_events.front() else {
            return true;
        };
        // An older vehicle event goes first, even if it has yet to settle. The exception is a
        // vehicle event that itself waits for an unawaited request among the game-engine events.
        ge_event.seq < vehicle_event.seq || self.unawaited_count > 0
    }

    /// Whether a vehicle's event can be served without overtaking an unawaited `Step`.
    ///
    /// Sockets are read in no fixed order, so a `Step` that was sent first may be read a little
    /// later than the vehicle's request.
    fn is_settled(&self, vehicle_event: &QueuedEvent) -> bool {
        if !self.has_strict_order {
            return true;
        }
        let waits_since_turn = vehicle_event.turn.max(self.last_unawaited_turn);
        self.unawaited_count == 0 && self.turn >= waits_since_turn + TURNS_TO_SETTLE
    }
}
