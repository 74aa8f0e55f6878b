//! Answers that are held back, each socket's in order.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use tcom_protocol::Delay;

use crate::exchange::Answer;
use crate::socket::SocketId;

/// A recording may hold a gap of any length.
const MAX_DELAY: Duration = Duration::from_secs(3600);
/// For one socket. Only a client that sends without waiting for replies gets there.
const MAX_HELD: usize = 16;

#[derive(Default)]
pub struct Delays {
    held: BTreeMap<SocketId, VecDeque<Answer>>,
    last_due_at: Option<Instant>,
}

impl Delays {
    pub fn due_at(&mut self, delay: Delay, now: Instant) -> Instant {
        let due_at = match delay {
            Delay::AfterRequest(wait) => now + wait.min(MAX_DELAY),
            Delay::AfterLastReply(wait) => self.last_due_at.unwrap_or(now) + wait.min(MAX_DELAY),
        };
        *self.last_due_at.insert(due_at.max(now))
    }

    /// Gives the answer back if it can leave now, or an older one that has to leave early.
    pub fn hold(&mut self, answer: Answer) -> Option<Answer> {
        if answer.due_at.is_none() && !self.held.contains_key(&answer.socket) {
            return Some(answer);
        }
        let line = self.held.entry(answer.socket).or_default();
        line.push_back(answer);
        if line.len() > MAX_HELD {
            line.pop_front()
        } else {
            None
        }
    }

    /// Its answers will never leave, so the next client's do not wait for them.
    pub fn forget(&mut self, socket: SocketId) {
        if self.held.remove(&socket).is_some() {
            self.last_due_at = self
                .held
                .values()
                .flatten()
                .filter_map(|answer| answer.due_at)
                .max();
        }
    }

    pub fn next_at(&self) -> Option<Instant> {
        self.held
            .values()
            .filter_map(VecDeque::front)
            .map(|answer| answer.due_at.unwrap_or_else(Instant::now))
            .min()
    }

    pub fn pop_due(&mut self) -> Option<Answer> {
        let is_due = |answer: &mut Answer| answer.due_at.is_none_or(|at| at <= Instant::now());
        let answer = self
            .held
            .values_mut()
            .find_map(|line| line.pop_front_if(is_due))?;
        self.held.retain(|_, line| !line.is_empty());
        Some(answer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_due_as_long_after_its_request_or_the_last_reply_as_it_was_recorded() {
        let (mut delays, now) = (Delays::default(), Instant::now());
        let load = Duration::from_millis(3100);
        assert_eq!(delays.due_at(Delay::AfterRequest(load), now), now + load);
        assert_eq!(
            delays.due_at(Delay::AfterLastReply(load), now),
            now + 2 * load
        );
        assert_eq!(
            delays.due_at(Delay::AfterLastReply(load), now + 9 * load),
            now + 9 * load
        );
    }
}
