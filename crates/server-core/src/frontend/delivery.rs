//! The stages that replies pass on their way out: encoding, rules, taps and journal.

use std::time::Instant;

use backend_api::{Notice, NoticeKind, Origin};
use tcom_protocol::{Dialect, Frame, Framing, Reply, Table, Value, msgpack};
use tcom_rules::Plan;

use super::Frontend;
use crate::command::Done;
use crate::event::{Outgoing, SocketId};

/// The replies to one request, with all that is needed to send them.
#[derive(Default)]
pub struct Response {
    /// The socket on which the request arrived.
    pub socket: SocketId,
    /// The request's `_id`.
    pub request_id: Option<Value>,
    /// The dialect in which the replies are encoded.
    pub dialect: Dialect,
    /// The replies.
    pub replies: Vec<Reply>,
    pub(super) framing: Framing,
    /// The time before which the replies must not leave.
    pub(crate) due_at: Option<Instant>,
    /// The receiver of the replies, if the request has come from a command and not from a socket.
    pub(crate) reply_to: Option<Done<Vec<Reply>>>,
    /// The request's number in the journal.
    pub(super) journal_entry: u64,
    /// The faults that rules inject into the replies.
    pub(super) plan: Option<Box<Plan>>,
    /// The name of the vehicle whose port a rule closes after the replies.
    pub(super) port_to_close: Option<String>,
}

impl Response {
    /// An empty response for a further reply on the same socket, which no rule touches.
    pub fn follow_up(&self) -> Self {
        Self {
            socket: self.socket,
            dialect: self.dialect,
            framing: self.framing,
            ..Self::default()
        }
    }

    pub(crate) fn for_command(done: Done<Vec<Reply>>) -> Self {
        Self {
            reply_to: Some(done),
            ..Self::default()
        }
    }
}

impl Frontend {
    /// Encodes a response's replies and sends them.
    pub fn send(&mut self, mut response: Response) {
        let replies = std::mem::take(&mut response.replies);
        if let Some(done) = response.reply_to {
            done.complete(Ok(replies));
            return;
        }
        let encode = |reply: Reply| {
            let message = reply.with_id(response.request_id.as_ref());
            let payload = msgpack::encode(&message, &response.dialect).into();
            (
                Frame {
                    framing: response.framing,
                    payload,
                },
                message,
            )
        };
        let messages = replies.into_iter().map(encode).collect();
        self.send_encoded(response, messages);
    }

    /// Sends replies that are already encoded. Each frame comes with its decoded message.
    pub fn send_encoded(&mut self, mut response: Response, messages: Vec<(Frame, Table)>) {
        if !self.is_simulated {
            let client = self.clients.get(response.socket);
            let vehicle = client.and_then(|client| client.vehicle.as_deref());
            for (_, message) in &messages {
                self.overview.learn(vehicle, message);
            }
        }

        if let Some(plan) = response.plan.take() {
            let frames = messages.into_iter().map(|(frame, _)| frame).collect();
            self.send_with_faults(&response, *plan, frames);
            return;
        }
        for (frame, message) in messages {
            self.record_reply(&response, &frame, &message);
            self.clients.send(response.socket, Outgoing::Frame(frame));
        }
    }

    fn send_with_faults(&mut self, response: &Response, mut plan: Plan, frames: Vec<Frame>) {
        let payloads = || frames.iter().map(|frame| frame.payload.clone()).collect();
        self.rules.lock().rules.cache_replies(&mut plan, payloads);
        let faulty = plan.apply(frames, &response.dialect);

        for miss in faulty.patch_warnings {
            // Chaos picks its faults blindly, so one that finds nothing to change is no mistake.
            let is_harmless = self.rules.lock().rules.has_chaos();
            self.notices.count(Notice {
                is_harmless,
                ..Notice::new(NoticeKind::Rule, miss)
            });
        }
        for frame in &faulty.frames {
            let message = msgpack::decode_reply(&frame.payload).unwrap_or_default();
            self.record_reply(response, frame, &message);
        }

        let ends_socket = faulty.delivery.disconnect.is_some();
        self.clients
            .send(response.socket, Outgoing::Faulty(faulty.delivery));
        if ends_socket {
            self.clients.close(response.socket);
        }
        if let Some(name) = &response.port_to_close {
            self.close_port_for_rule(name);
        }
    }

    /// Shows a reply to the taps and enters it into the journal.
    fn record_reply(&mut self, response: &Response, frame: &Frame, message: &Table) {
        self.clients
            .show_to_taps(response.socket, frame, message, None);
        self.rules
            .lock()
            .journal
            .add_reply(response.journal_entry, frame, message);
    }

    fn close_port_for_rule(&mut self, name: &str) {
        let Some(vehicle) = self.ports.key(name) else {
            let message = format!("a rule's close_port finds no open port of a vehicle '{name}'");
            self.notices.count(Notice::new(NoticeKind::Rule, message));
            return;
        };
        self.ports.close(vehicle);
        self.clients.close_port(Origin::Vehicle(vehicle));
    }
}
