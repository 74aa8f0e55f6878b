//! Takes a request past the taps, the rules and the journal, and takes its replies back the same
//! way. The backend loop and the proxy both call [`Network::on_request`] and then
//! [`Network::send`].

use std::time::Instant;

use tcom_protocol::{
    Dialect, Direction, Failure, Frame, Framing, Notice, NoticeKind, Origin, Reply, Request, Table,
    Value, catalogue, lint, msgpack, ports,
};
use tcom_rules::{Event, MatchInput, Plan};

use crate::clients::Peer;
use crate::handle::ResultSender;
use crate::network::Network;
use crate::reader::ReceivedFrame;
use crate::socket::SocketId;
use crate::writer::Outgoing;

/// The replies to one request, with everything that is needed to send them.
#[derive(Default)]
pub struct Response {
    pub socket: SocketId,
    /// The request's `_id`, which each reply repeats.
    pub request_id: Option<Value>,
    pub dialect: Dialect,
    pub framing: Framing,
    /// The earliest time to send the replies, if the backend has delayed them.
    pub due_at: Option<Instant>,
    pub replies: Vec<Reply>,
    /// Takes the replies in place of `socket`, if the request came from a `ServerHandle`.
    reply_to: Option<ResultSender<Vec<Reply>>>,
    /// The request's number in the journal, or zero if the request is not in the journal.
    journal_number: u64,
    /// The actions that the rules take on the replies.
    plan: Option<Box<Plan>>,
    /// The name of the vehicle whose port a rule closes after the replies.
    port_to_close: Option<String>,
}

impl Response {
    /// Returns an empty response for a further reply on the same socket. The new response belongs
    /// to no request, so no rule acts on it.
    pub fn follow_up(&self) -> Self {
        Self {
            socket: self.socket,
            dialect: self.dialect,
            framing: self.framing,
            ..Self::default()
        }
    }

    /// Returns an empty response whose replies go to the `ServerHandle` that waits for them.
    pub fn for_command(reply_to: ResultSender<Vec<Reply>>) -> Self {
        Self {
            reply_to: Some(reply_to),
            ..Self::default()
        }
    }
}

/// A request that has passed the taps, the rules and the journal, and is ready to be answered.
pub struct Admitted {
    pub peer: Peer,
    /// The response to the request, which has no replies yet.
    pub response: Response,
    /// The replies to send instead of serving the request, if there are any.
    pub stub_replies: Option<Vec<Reply>>,
    /// The game-engine requests that rules want to be served first.
    pub injected: Vec<Request>,
}

/// A reply as it goes on the wire, together with its decoded form.
pub struct EncodedReply {
    pub frame: Frame,
    pub message: Table,
}

impl Network {
    /// Shows a request to the taps, evaluates the rules for it, adds it to the journal and lints
    /// it. Returns `None` if the socket has been closed, or if a rule ends the server.
    pub fn on_request(
        &mut self,
        socket: SocketId,
        origin: Origin,
        received: &ReceivedFrame,
    ) -> Option<Admitted> {
        let peer = self.clients.get(socket)?.peer;
        let request = &received.request;
        let is_ge_request = |kind| origin == Origin::Ge && request.kind() == Some(kind);
        let vehicle = self.ports.vehicle_name(origin);
        let vehicle_name = vehicle.map(|name| &**name);
        let dialect = self.clients.on_request(socket, origin, vehicle, received);

        let mut state = self.rules.lock();
        let wall_s = state.wall_s();
        if is_ge_request("Hello") && self.clients.is_only_ge_client(socket) {
            state.rules.begin_client_run(wall_s);
        }
        let input = MatchInput {
            event: Event::Request,
            request: &request.0,
            vehicle: vehicle_name,
            port: peer.server_port,
            wall_s,
            world_s: self.overview.time,
        };
        let mut plan = state.rules.evaluate(&input);
        let rule_ids = plan.as_deref().map(Plan::rule_ids).unwrap_or_default();
        let connection = socket.0 - self.sockets_before_reset;
        let journal_number =
            state
                .journal
                .add(&input, vehicle, connection, &received.frame, rule_ids);
        drop(state);

        let mut port_to_close = None;
        let mut injected = Vec::new();
        let mut stub_replies = None;
        if let Some(plan) = &mut plan {
            if let Some(status) = plan.exit_status() {
                self.exit_status = Some(status);
                return None;
            }
            if plan.closes_port() {
                let name = vehicle_name.or(ports::named_vehicle(&request.0));
                port_to_close = Some(name.unwrap_or_default().to_owned());
            }
            injected = plan.injected_requests();
            stub_replies = plan.stub_replies(request, &dialect);
        }

        if stub_replies.is_none() {
            if let Err(failure) = self.lint(request, origin) {
                stub_replies = Some(vec![failure.into()]);
            } else if self.ignores_quit
                && is_ge_request("Quit")
                && let Some(entry) = catalogue::lookup(request)
            {
                stub_replies = Some(entry.replies(Table::default(), &dialect));
            }
        }

        let response = Response {
            socket,
            request_id: request.id().cloned(),
            dialect,
            framing: received.frame.framing,
            journal_number,
            plan,
            port_to_close,
            ..Response::default()
        };
        Some(Admitted {
            peer,
            response,
            stub_replies,
            injected,
        })
    }

    /// Raises a notice for each likely mistake in a request. Fails at the first notice that is
    /// refused.
    fn lint(&self, request: &Request, origin: Origin) -> Result<(), Failure> {
        for notice in lint::suspicious_fields(request) {
            self.notices.raise(notice)?;
        }
        // A simulation refuses a request on the wrong port by itself.
        if !self.is_simulated
            && let Some(reason) = lint::wrong_port(request, origin)
        {
            self.notices
                .raise(Notice::harmless(NoticeKind::Message, reason))?;
        }
        Ok(())
    }

    /// Evaluates the `connect` rules for a new connection. Every action that such a rule can have
    /// ends the connection.
    pub fn on_connect(&mut self, socket: SocketId, origin: Origin, server_port: u16) {
        let mut state = self.rules.lock();
        let input = MatchInput {
            event: Event::Connect,
            request: &Table::default(),
            vehicle: self.ports.vehicle_name(origin).map(|name| &**name),
            port: server_port,
            wall_s: state.wall_s(),
            world_s: self.overview.time,
        };
        let Some(plan) = state.rules.evaluate(&input) else {
            return;
        };
        self.exit_status = self.exit_status.or(plan.exit_status());
        let delivery = plan.apply(Vec::new(), &Dialect::default()).delivery;
        self.clients.send(socket, Outgoing::Faulty(delivery));
        self.clients.close(socket);
    }

    /// Whether the client or the `ServerHandle` that a response is for has stopped waiting.
    pub fn has_requester_left(&self, response: &Response) -> bool {
        if let Some(reply_to) = &response.reply_to {
            return reply_to.is_closed();
        }
        self.clients
            .get(response.socket)
            .is_none_or(|client| client.has_ended)
    }

    /// Encodes the replies of a response and sends them.
    pub fn send(&mut self, mut response: Response) {
        let replies = std::mem::take(&mut response.replies);
        if let Some(reply_to) = response.reply_to {
            let _ = reply_to.send(Ok(replies));
            return;
        }
        let encode = |reply: Reply| {
            let message = reply.with_id(response.request_id.as_ref());
            let frame = Frame {
                framing: response.framing,
                payload: msgpack::encode(&message, &response.dialect).into(),
            };
            EncodedReply { frame, message }
        };
        let encoded = replies.into_iter().map(encode).collect();
        self.send_encoded(response, encoded);
    }

    /// Sends replies that are encoded already, in place of `response.replies`.
    pub fn send_encoded(&mut self, mut response: Response, replies: Vec<EncodedReply>) {
        let socket = response.socket;
        if !self.is_simulated {
            let vehicle = self
                .clients
                .get(socket)
                .and_then(|client| client.vehicle_name.as_deref());
            for reply in &replies {
                self.overview.learn(vehicle, &reply.message);
            }
        }

        if let Some(plan) = response.plan.take() {
            let frames = replies.into_iter().map(|reply| reply.frame).collect();
            self.send_with_plan(&response, *plan, frames);
        } else {
            for reply in replies {
                self.record_reply(&response, &reply.frame, &reply.message);
                self.clients.send(socket, Outgoing::Frame(reply.frame));
            }
        }
    }

    /// Applies the rules' actions to the encoded replies, and sends the result.
    fn send_with_plan(&mut self, response: &Response, mut plan: Plan, frames: Vec<Frame>) {
        let payloads = || frames.iter().map(|frame| frame.payload.clone()).collect();
        self.rules.lock().rules.cache_replies(&mut plan, payloads);

        let applied = plan.apply(frames, &response.dialect);
        for warning in applied.patch_warnings {
            let mut notice = Notice::new(NoticeKind::Rule, warning);
            // Chaos picks its faults blindly, so a fault that finds nothing to change is not the
            // user's mistake.
            notice.is_harmless = self.rules.lock().rules.has_chaos();
            self.notices.count(notice);
        }
        for frame in applied.frames {
            let message = msgpack::decode_reply(&frame.payload).unwrap_or_default();
            self.record_reply(response, &frame, &message);
        }

        let disconnects = applied.delivery.disconnect.is_some();
        self.clients
            .send(response.socket, Outgoing::Faulty(applied.delivery));
        if disconnects {
            self.clients.close(response.socket);
        }
        if let Some(name) = &response.port_to_close {
            self.close_vehicle_port(name);
        }
    }

    /// Shows a reply to the taps, and adds it to the journal.
    fn record_reply(&mut self, response: &Response, frame: &Frame, message: &Table) {
        self.clients
            .notify_taps(response.socket, Direction::Reply, frame, message);
        let journal = &mut self.rules.lock().journal;
        journal.add_reply(response.journal_number, frame, message);
    }

    /// Carries out a rule's `close_port` for the vehicle with this name.
    fn close_vehicle_port(&mut self, name: &str) {
        let Some(vehicle) = self.ports.find_vehicle(name) else {
            let message = format!("a rule's close_port finds no open port of a vehicle '{name}'");
            self.notices.count(Notice::new(NoticeKind::Rule, message));
            return;
        };
        self.ports.close(vehicle);
        self.clients.close_port(Origin::Vehicle(vehicle));
    }

    /// Counts a notice for an injected request that has failed.
    pub fn report_failed_injection(&self, cause: impl std::fmt::Display) {
        let message = format!("a rule's inject has failed: {cause}");
        self.notices.count(Notice::new(NoticeKind::Rule, message));
    }
}
