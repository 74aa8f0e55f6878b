//! The stages that a request passes before it is served: taps, rules, journal and lint.

use std::time::Instant;

use backend_api::{Notice, NoticeKind, Origin};
use tcom_protocol::messages::{Hello, Quit};
use tcom_protocol::{Dialect, Failure, Reply, Request, Table, lint, ports};
use tcom_rules::{Event, MatchInput, Plan};

use super::{Frontend, Peer, Response};
use crate::event::{Outgoing, ReceivedFrame, SocketId};

/// A request that has passed the stages of admission.
pub struct Admitted {
    /// The client that has made the request.
    pub peer: Peer,
    /// The envelope for the request's replies, which is empty so far.
    pub response: Response,
    /// The replies, if the request is not to be served.
    pub stub: Option<Vec<Reply>>,
    /// Game-engine requests that a rule wants served first.
    pub injected: Vec<Request>,
}

/// The rules' decision about a request, and the request's number in the journal.
struct Ruling {
    plan: Option<Box<Plan>>,
    journal_entry: u64,
}

impl Frontend {
    /// Takes a request whose turn has come through the stages. Returns `None` if its socket has
    /// been closed, or if a rule ends the server.
    pub fn admit(
        &mut self,
        socket: SocketId,
        origin: Origin,
        received: &ReceivedFrame,
        now: Instant,
    ) -> Option<Admitted> {
        let peer = self.clients.get(socket)?.peer;
        let request = &received.request;

        let vehicle = self.ports.name(origin);
        let dialect = self.clients.on_request(socket, origin, vehicle, received);

        let Ruling {
            mut plan,
            journal_entry,
        } = self.apply_rules_and_journal(peer, origin, received, now);
        let mut stub = None;
        let mut injected = Vec::new();
        let mut port_to_close = None;
        if let Some(plan) = &mut plan {
            if let Some(status) = plan.exit_status() {
                self.exit(Some(status));
                return None;
            }
            if plan.closes_port() {
                let own_name = self.ports.name(origin).map(|name| &**name);
                let name = own_name.or(ports::named_vehicle(request.table()));
                port_to_close = Some(name.unwrap_or_default().to_owned());
            }
            injected = plan.take_injected_requests();
            stub = plan.stub_replies(request, &dialect);
        }

        if stub.is_none()
            && let Err(failure) = self.lint(request, origin)
        {
            stub = Some(vec![failure.into()]);
        }

        if stub.is_none() && self.ignores_quit && origin == Origin::Ge && request.is(Quit::TYPE) {
            stub = Some(
                Quit::TYPE
                    .declaration()
                    .replies(Table::default(), &dialect)
                    .collect(),
            );
        }

        let response = Response {
            socket,
            request_id: request.id().cloned(),
            dialect,
            framing: received.frame.framing,
            journal_entry,
            plan,
            port_to_close,
            ..Response::default()
        };
        Some(Admitted {
            peer,
            response,
            stub,
            injected,
        })
    }

    /// Asks the rules about a request, and enters it into the journal, under one lock.
    fn apply_rules_and_journal(
        &self,
        peer: Peer,
        origin: Origin,
        received: &ReceivedFrame,
        now: Instant,
    ) -> Ruling {
        let request = &received.request;
        let mut state = self.rules.lock();
        let wall_s = state.wall_s(now);
        if origin == Origin::Ge
            && request.is(Hello::TYPE)
            && self.clients.is_alone_at_ge(peer.socket)
        {
            state.rules.begin_client_run(wall_s);
        }

        let vehicle = self.ports.name(origin);
        let input = MatchInput {
            event: Event::Request,
            request: request.table(),
            vehicle: vehicle.map(|name| &**name),
            port: peer.port,
            wall_s,
            world_s: self.overview.time,
        };
        let plan = state.rules.evaluate(&input);

        let rule_ids = plan.as_deref().map(Plan::rule_ids).unwrap_or_default();
        let connection = peer.socket.0 - self.last_socket_before_reset.0;
        let journal_entry =
            state
                .journal
                .add(&input, vehicle, connection, &received.frame, rule_ids);
        Ruling {
            plan,
            journal_entry,
        }
    }

    /// Raises a notice for each mistake in a request. Under `--strict`, the first one is an error.
    fn lint(&self, request: &Request, origin: Origin) -> Result<(), Failure> {
        let mut mistakes = lint::suspicious_fields(request);
        // A simulation refuses a request on the wrong port by itself.
        if !self.is_simulated {
            mistakes.extend(lint::wrong_port(request, origin.port()));
        }
        for mistake in mistakes {
            self.notices
                .raise(Notice::harmless(NoticeKind::Message, mistake))?;
        }
        Ok(())
    }

    /// Lets the rules turn a new connection away.
    pub(super) fn apply_connect_rules(&mut self, peer: Peer, origin: Origin, now: Instant) {
        let mut state = self.rules.lock();
        let input = MatchInput {
            event: Event::Connect,
            request: &Table::default(),
            vehicle: self.ports.name(origin).map(|name| &**name),
            port: peer.port,
            wall_s: state.wall_s(now),
            world_s: self.overview.time,
        };
        let plan = state.rules.evaluate(&input);
        drop(state);
        let Some(plan) = plan else { return };

        let exit_status = plan.exit_status();
        let delivery = plan.apply(Vec::new(), &Dialect::default()).delivery;
        self.clients.send(peer.socket, Outgoing::Faulty(delivery));
        self.clients.close(peer.socket);
        if exit_status.is_some() {
            self.exit(exit_status);
        }
    }
}
