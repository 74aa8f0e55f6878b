//! Requests that have arrived, and the order in which they are served.

use std::collections::VecDeque;

use tcom_protocol::{Origin, catalogue};

use crate::intake::Received;
use crate::socket::SocketId;

/// A turn of the engine follows a look at all sockets. After two, whatever was sent earlier has
/// been read.
const TURNS_TO_SETTLE: u64 = 2;

pub struct Job {
    pub socket: SocketId,
    pub origin: Origin,
    /// `None` closes the socket, whose requests have all been served by then.
    pub received: Option<Received>,
}

impl Job {
    /// Whether its client goes on without waiting for it.
    fn is_unawaited(&self) -> bool {
        self.origin == Origin::Ge
            && self
                .received
                .as_ref()
                .is_some_and(|sent| catalogue::is_unawaited(&sent.request))
    }
}

struct Waiting {
    number: u64,
    turn: u64,
    is_unawaited: bool,
    job: Job,
}

/// First come, first served. Vehicles have a line of their own, since they answer while the game
/// engine is busy.
#[derive(Default)]
pub struct Queue {
    ge: VecDeque<Waiting>,
    vehicles: VecDeque<Waiting>,
    arrivals: u64,
    turn: u64,
    /// Whether a vehicle's request must never overtake an unawaited `Step` that was sent before it.
    orders_sockets: bool,
    unawaited: usize,
    last_unawaited_turn: u64,
}

impl Queue {
    pub fn new(orders_sockets: bool) -> Self {
        Self {
            orders_sockets,
            ..Self::default()
        }
    }

    pub fn next_turn(&mut self) {
        self.turn += 1;
    }

    pub fn push(&mut self, job: Job) {
        self.arrivals += 1;
        let is_unawaited = self.orders_sockets && job.is_unawaited();
        self.unawaited += usize::from(is_unawaited);
        let line = if job.origin == Origin::Ge {
            &mut self.ge
        } else {
            &mut self.vehicles
        };
        line.push_back(Waiting {
            number: self.arrivals,
            turn: self.turn,
            is_unawaited,
            job,
        });
    }

    /// Stands for all that has arrived so far.
    pub fn mark(&self) -> u64 {
        self.arrivals
    }

    pub fn has_served(&self, mark: u64) -> bool {
        [&self.ge, &self.vehicles]
            .iter()
            .all(|line| line.front().is_none_or(|waiting| waiting.number > mark))
    }

    pub fn has_work(&self, holds_ge: bool) -> bool {
        !self.vehicles.is_empty() || (!holds_ge && !self.ge.is_empty())
    }

    pub fn pop(&mut self, holds_ge: bool) -> Option<Job> {
        let ge = self.ge.front().filter(|_| !holds_ge);
        let vehicle = self
            .vehicles
            .front()
            .filter(|waiting| !self.orders_sockets || self.is_settled(waiting));
        let line = match (ge, vehicle) {
            (Some(ge), Some(vehicle)) if ge.number < vehicle.number => &mut self.ge,
            (_, Some(_)) => &mut self.vehicles,
            // It waits its turn behind a vehicle's request that has yet to settle, unless that one
            // waits for it.
            (Some(ge), None)
                if self.unawaited > 0
                    || self.vehicles.front().is_none_or(|v| ge.number < v.number) =>
            {
                &mut self.ge
            }
            _ => return None,
        };
        let waiting = line.pop_front()?;
        if waiting.is_unawaited {
            self.unawaited -= 1;
            self.last_unawaited_turn = self.turn;
        }
        Some(waiting.job)
    }

    /// Sockets are read in no fixed order, so a `Step` that was sent first may be read a little
    /// later.
    fn is_settled(&self, waiting: &Waiting) -> bool {
        self.unawaited == 0
            && self.turn >= waiting.turn.max(self.last_unawaited_turn) + TURNS_TO_SETTLE
    }
}
