//! The proxy's socket to the game for one client socket. Pairs the game's replies with requests,
//! and keeps stubbed replies in order with them.

use std::collections::VecDeque;

use tcom_protocol::Table;
use tcom_protocol::messages::is_second_ack;

use crate::socket::Socket;
use server_core::{Peer, Response};

/// Maximum number of older responses that a link keeps waiting. The limit is needed because a game
/// may leave any number of requests unanswered.
const MAX_PENDING: usize = 4096;

/// The condition for sending a pending response.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum WaitFor {
    /// The game's reply.
    Reply,
    /// A reply that the game may never send. Such a response holds up no other.
    OptionalReply,
    /// Only the responses before this one, because the game does not answer its request.
    EarlierResponses,
}

struct PendingResponse {
    response: Response,
    waits_for: WaitFor,
}

/// A socket to the game, with the responses that wait for the game's replies.
pub struct Link {
    pub socket: Socket,
    /// The client on whose behalf the socket was opened.
    pub peer: Peer,
    /// The template for a reply that belongs to no request. Has the dialect and the framing of the
    /// client's latest request.
    unpaired_template: Response,
    /// The responses that have not been sent, oldest first.
    pending: VecDeque<PendingResponse>,
}

impl Link {
    pub fn new(socket: Socket, peer: Peer) -> Self {
        Self {
            socket,
            peer,
            unpaired_template: Response::default(),
            pending: VecDeque::new(),
        }
    }

    /// Queues the response to the client's latest request.
    pub fn push(&mut self, response: Response, waits_for: WaitFor) {
        self.unpaired_template = response.follow_up();
        while self.pending.len() > MAX_PENDING {
            self.pending.pop_front();
        }
        self.pending.push_back(PendingResponse {
            response,
            waits_for,
        });
    }

    /// Removes the next response that needs no reply from the game, unless an earlier response
    /// holds it up.
    pub fn pop_ready(&mut self) -> Option<Response> {
        let index = self
            .pending
            .iter()
            .position(|pending| pending.waits_for != WaitFor::OptionalReply)?;
        if self.pending[index].waits_for == WaitFor::Reply {
            return None;
        }
        self.pending.remove(index).map(|pending| pending.response)
    }

    /// Removes the response that a reply from the game belongs to. Returns a new response if the
    /// reply belongs to no request.
    pub fn take_response_for(&mut self, reply: &Table) -> Response {
        let is_second_ack = self.unpaired_template.dialect.second_acks
            && reply["type"].as_text().is_some_and(is_second_ack);
        let is_match = |pending: &PendingResponse| {
            if pending.waits_for == WaitFor::EarlierResponses {
                return false;
            }
            match reply.get("_id") {
                Some(id) => pending.response.request_id.as_ref() == Some(id),
                // A reply without an `_id` is for the oldest request, unless it is a second ack.
                None => !is_second_ack,
            }
        };

        if let Some(index) = self.pending.iter().position(is_match)
            && let Some(pending) = self.pending.remove(index)
        {
            return pending.response;
        }
        self.unpaired_template.follow_up()
    }
}
