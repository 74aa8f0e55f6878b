//! A request's way past the rules, the journal and the taps, and its replies' way back. Whoever
//! answers uses it.

use tcom_protocol::{
    Dialect, Direction, Frame, Framing, Notice, NoticeKind, Origin, Reply, Table, Value, catalogue,
    mistakes, msgpack, ports,
};
use tcom_rules::{Event, Plan, Seen, Tampered};

use crate::clients::Client;
use crate::control::Done;
use crate::intake::Received;
use crate::network::Network;
use crate::outbox::Outgoing;
use crate::socket::SocketId;
use crate::vehicle_ports::Asker;

/// Replies, and how to send them.
#[derive(Default)]
pub struct Answer {
    pub socket: SocketId,
    pub id: Option<Value>,
    pub dialect: Dialect,
    pub framing: Framing,
    pub due_at: Option<std::time::Instant>,
    pub replies: Vec<Reply>,
    /// Who gets them, if no client has asked.
    pub outsider: Option<Done<Vec<Reply>>>,
    /// Its request's number in the journal.
    entry: u64,
    plan: Option<Box<Plan>>,
    /// The vehicle whose port a rule closes.
    doomed: Option<String>,
}

impl Answer {
    /// For a further reply on the same socket, which no rule touches.
    pub fn sequel(&self) -> Self {
        Self {
            socket: self.socket,
            dialect: self.dialect,
            framing: self.framing,
            ..Self::default()
        }
    }

    pub fn for_outsider(done: Done<Vec<Reply>>) -> Self {
        Self {
            outsider: Some(done),
            ..Self::default()
        }
    }
}

/// A request that has been taken up.
pub struct Heard {
    pub asker: Asker,
    /// Without replies.
    pub answer: Answer,
    /// Its replies, if it is not to be served.
    pub stub: Option<Vec<Reply>>,
    /// Game-engine requests to serve first.
    pub injected: Vec<tcom_protocol::Request>,
}

impl Network {
    /// `None` if its socket has been closed, or if it ends the server.
    pub fn hear(&mut self, socket: SocketId, origin: Origin, received: &Received) -> Option<Heard> {
        let (&Client { peer, port, .. }, Received { request, frame, .. }) =
            (self.clients.get(socket)?, received);
        let vehicle = self.ports.name(origin);
        let dialect = self.clients.hear(socket, origin, vehicle, received);
        let mut books = self.steering.lock();
        let wall_s = books.wall_s();
        if origin == Origin::Ge
            && request.kind() == Some("Hello")
            && self.clients.others_at_ge(socket) == 0
        {
            books.rules.begin_client_run(wall_s);
        }
        let (name, world_s) = (vehicle.map(|name| &**name), self.overview.time);
        let seen = Seen {
            event: Event::Request,
            request: &request.0,
            vehicle: name,
            port,
            wall_s,
            world_s,
        };
        let mut plan = books.rules.decide(&seen);
        let rule_ids = plan.as_deref().map(Plan::rule_ids).unwrap_or_default();
        let entry = books.journal.add(
            &seen,
            vehicle,
            socket.0 - self.sockets_before_reset,
            frame,
            rule_ids,
        );
        drop(books);
        if let Some(status) = plan.as_deref().and_then(Plan::exit_status) {
            self.exit_status = Some(status);
            return None;
        }
        let closes_port = plan.as_deref().is_some_and(Plan::closes_port);
        let doomed = closes_port.then(|| {
            name.or(ports::named_vehicle(&request.0))
                .unwrap_or_default()
                .to_owned()
        });
        let injected = plan.as_deref().map(Plan::injected).unwrap_or_default();
        let stub = plan
            .as_mut()
            .and_then(|plan| plan.stub(request, &dialect))
            .or_else(|| {
                // A simulation refuses a request on the wrong port by itself.
                let misplaced =
                    mistakes::wrong_port(request, origin).filter(|_| !self.is_simulated);
                let misplaced =
                    misplaced.map(|reason| Notice::harmless(NoticeKind::Message, reason));
                let mut slips = mistakes::in_fields(request).into_iter().chain(misplaced);
                let replies = vec![
                    slips
                        .try_for_each(|notice| self.notices.raise(notice))
                        .err()?
                        .into(),
                ];
                Some(replies)
            });
        let is_ignored =
            self.ignores_quit && origin == Origin::Ge && request.kind() == Some("Quit");
        let ack = || Some(catalogue::lookup(request)?.replies(Table::default(), &dialect));
        let stub = stub.or_else(|| is_ignored.then(ack)?);
        let (id, framing) = (request.id().cloned(), frame.framing);
        let answer = Answer {
            socket,
            id,
            dialect,
            framing,
            entry,
            plan,
            doomed,
            ..Answer::default()
        };
        Some(Heard {
            asker: Asker { socket, peer, port },
            answer,
            stub,
            injected,
        })
    }

    /// Lets the rules turn a new connection away.
    pub(crate) fn greet(&mut self, socket: SocketId, origin: Origin, port: u16) {
        let (mut books, vehicle) = (
            self.steering.lock(),
            self.ports.name(origin).map(|name| &**name),
        );
        let (request, wall_s, world_s) = (&Table::default(), books.wall_s(), self.overview.time);
        let plan = books.rules.decide(&Seen {
            event: Event::Connect,
            request,
            vehicle,
            port,
            wall_s,
            world_s,
        });
        if let Some(plan) = plan {
            self.exit_status = self.exit_status.or(plan.exit_status());
            self.clients.send(
                socket,
                Outgoing::Faulty(plan.apply(Vec::new(), &Dialect::default()).delivery),
            );
            self.clients.close(socket);
        }
    }

    pub fn send(&mut self, mut answer: Answer) {
        let replies = std::mem::take(&mut answer.replies);
        if let Some(done) = answer.outsider {
            return drop(done.send(Ok(replies)));
        }
        let encode = |reply: Reply| {
            let message = reply.with_id(answer.id.as_ref());
            (
                Frame {
                    framing: answer.framing,
                    payload: msgpack::encode(&message, &answer.dialect).into(),
                },
                message,
            )
        };
        let messages = replies.into_iter().map(encode).collect();
        self.send_encoded(answer, messages);
    }

    /// Each frame with what it says.
    pub fn send_encoded(&mut self, answer: Answer, messages: Vec<(Frame, Table)>) {
        let Answer {
            socket,
            dialect,
            entry,
            plan,
            doomed,
            ..
        } = answer;
        if !self.is_simulated {
            let vehicle = self
                .clients
                .get(socket)
                .and_then(|client| client.vehicle.as_deref());
            messages
                .iter()
                .for_each(|(_, message)| self.overview.learn(vehicle, message));
        }
        let Some(mut plan) = plan else {
            for (frame, message) in messages {
                self.note_reply(socket, entry, &frame, &message);
                self.clients.send(socket, Outgoing::Frame(frame));
            }
            return;
        };
        let frames: Vec<_> = messages.into_iter().map(|(frame, _)| frame).collect();
        self.steering.lock().rules.remember(&mut plan, || {
            frames.iter().map(|frame| frame.payload.clone()).collect()
        });
        let Tampered {
            frames,
            delivery,
            misses,
        } = plan.apply(frames, &dialect);
        for miss in misses {
            // Chaos picks its faults blindly, so one that finds nothing to change is nobody's
            // mistake.
            let is_harmless = self.steering.lock().rules.has_chaos();
            self.notices.count(Notice {
                is_harmless,
                ..Notice::new(NoticeKind::Rule, miss)
            });
        }
        for frame in frames {
            self.note_reply(
                socket,
                entry,
                &frame,
                &msgpack::decode_reply(&frame.payload).unwrap_or_default(),
            );
        }
        let is_last = delivery.ending.is_some();
        self.clients.send(socket, Outgoing::Faulty(delivery));
        is_last.then(|| self.clients.close(socket));
        doomed
            .into_iter()
            .for_each(|name| self.close_port_of(&name));
    }

    fn note_reply(&mut self, socket: SocketId, entry: u64, frame: &Frame, message: &Table) {
        self.clients.show(socket, Direction::Reply, frame, message);
        self.steering
            .lock()
            .journal
            .add_reply(entry, frame, message);
    }

    fn close_port_of(&mut self, name: &str) {
        let Some(vehicle) = self.ports.key(name) else {
            let message = format!("a rule's close_port finds no open port of a vehicle '{name}'");
            return self.notices.count(Notice::new(NoticeKind::Rule, message));
        };
        self.ports.close(vehicle);
        self.clients.close_port(Origin::Vehicle(vehicle));
    }

    /// Owns up to an injected request that has failed.
    pub fn count_failed_injection(&self, cause: impl std::fmt::Display) {
        self.notices.count(Notice::new(
            NoticeKind::Rule,
            format!("a rule's inject has failed: {cause}"),
        ));
    }
}
