//! Responses that a backend holds back, as a replay does to keep the recorded timing.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use tcom_capture::Delay;

use crate::event::SocketId;
use crate::frontend::Response;

/// Longer delays are cut to this length, because a recording may hold a gap of any length.
const MAX_DELAY: Duration = Duration::from_secs(3600);
/// Maximum number of responses that are held for one socket. Only a client that sends without
/// waiting for replies reaches this limit.
const MAX_HELD_PER_SOCKET: usize = 16;

/// The responses that are not due yet. The responses of each socket leave in order.
#[derive(Default)]
pub struct DelayedResponses {
    held: BTreeMap<SocketId, VecDeque<Response>>,
    /// The due time of the last delayed response on any socket, from which
    /// [`Delay::AfterLastReply`] counts.
    last_due_at: Option<Instant>,
}

impl DelayedResponses {
    /// Returns when a response with this delay is due, and remembers that time for the next delay.
    pub fn schedule(&mut self, delay: Delay, now: Instant) -> Instant {
        let (start, wait) = match delay {
            Delay::AfterRequest(wait) => (now, wait),
            Delay::AfterLastReply(wait) => (self.last_due_at.unwrap_or(now), wait),
        };
        let due_at = (start + wait.min(MAX_DELAY)).max(now);
        self.last_due_at = Some(due_at);
        due_at
    }

    /// Holds a response if it has a due time, or if its socket has other held responses.
    ///
    /// Returns a response to send now: either `response` itself, or the socket's oldest if the
    /// socket has too many.
    pub fn push(&mut self, response: Response) -> Option<Response> {
        if response.due_at.is_none() && !self.held.contains_key(&response.socket) {
            return Some(response);
        }
        let responses = self.held.entry(response.socket).or_default();
        responses.push_back(response);
        if responses.len() > MAX_HELD_PER_SOCKET {
            responses.pop_front()
        } else {
            None
        }
    }

    /// Discards the responses of a closed socket, so that they do not delay the next client's.
    pub fn remove_socket(&mut self, socket: SocketId) {
        if self.held.remove(&socket).is_some() {
            let remaining = self.held.values().flatten();
            self.last_due_at = remaining.filter_map(|response| response.due_at).max();
        }
    }

    /// Returns when the next held response is due.
    pub fn next_due_at(&self, now: Instant) -> Option<Instant> {
        self.held
            .values()
            .filter_map(VecDeque::front)
            .map(|response| response.due_at.unwrap_or(now))
            .min()
    }

    /// Removes a response that is due and is the oldest of its socket.
    pub fn pop_due(&mut self, now: Instant) -> Option<Response> {
        let is_due = |response: &mut Response| response.due_at.is_none_or(|due_at| due_at <= now);
        let response = self
            .held
            .values_mut()
            .find_map(|responses| responses.pop_front_if(is_due))?;
        self.held.retain(|_, responses| !responses.is_empty());
        Some(response)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delay_counts_from_the_request_or_the_last_reply_and_never_ends_in_the_past() {
        let mut delayed = DelayedResponses::default();
        let now = Instant::now();
        let wait = Duration::from_millis(3100);
        assert_eq!(delayed.schedule(Delay::AfterRequest(wait), now), now + wait);
        assert_eq!(
            delayed.schedule(Delay::AfterLastReply(wait), now),
            now + 2 * wait
        );

        let much_later = now + 9 * wait;
        assert_eq!(
            delayed.schedule(Delay::AfterLastReply(wait), much_later),
            much_later
        );
    }
}
