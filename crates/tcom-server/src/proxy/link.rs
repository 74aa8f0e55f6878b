//! One socket to the game, for one client's. It pairs the game's replies with requests, and keeps
//! stubs in their turn.

use std::collections::VecDeque;

use tcom_protocol::{Table, catalogue};

use crate::exchange::Answer;
use crate::socket::Socket;
use crate::vehicle_ports::Asker;

/// A game may leave requests unanswered without end.
const MAX_WAITING: usize = 4096;

/// What an answer waits for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wait {
    Reply,
    /// A reply that may never come, and so holds up no other.
    Chance,
    /// Only the answers before it.
    Turn,
}

pub struct Link {
    pub socket: Socket,
    pub asker: Asker,
    /// How to send a reply that belongs to no request.
    sequel: Answer,
    /// Oldest first.
    waiting: VecDeque<(Answer, Wait)>,
}

impl Link {
    pub fn new(socket: Socket, asker: Asker) -> Self {
        Self {
            socket,
            asker,
            sequel: Answer::default(),
            waiting: VecDeque::new(),
        }
    }

    /// Gives those that can leave now.
    pub fn enqueue(&mut self, answer: Answer, wait: Wait) -> impl Iterator<Item = Answer> {
        self.sequel = answer.sequel();
        self.waiting
            .drain(..self.waiting.len().saturating_sub(MAX_WAITING));
        self.waiting.push_back((answer, wait));
        self.take_ready()
    }

    pub fn take_ready(&mut self) -> impl Iterator<Item = Answer> {
        std::iter::from_fn(|| {
            let first = self
                .waiting
                .iter()
                .position(|(_, wait)| *wait != Wait::Chance)?;
            (self.waiting[first].1 == Wait::Turn)
                .then(|| self.waiting.remove(first))?
                .map(|(answer, _)| answer)
        })
    }

    /// A reply without an `_id` is for the oldest request.
    pub fn answer_for(&mut self, reply: &Table) -> Answer {
        let is_second = self.sequel.dialect.second_acks
            && reply["type"]
                .as_text()
                .is_some_and(catalogue::is_second_ack);
        let is_meant = |(answer, wait): &(Answer, Wait)| {
            *wait != Wait::Turn
                && reply
                    .get("_id")
                    .map_or(!is_second, |id| answer.id.as_ref() == Some(id))
        };
        let found = self
            .waiting
            .iter()
            .position(is_meant)
            .and_then(|index| self.waiting.remove(index));
        found.map_or_else(|| self.sequel.sequel(), |(answer, _)| answer)
    }
}
