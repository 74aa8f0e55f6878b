//! Serves the clients' queued requests.

use std::time::Instant;

use tcom_protocol::{Call, Origin, Reply, catalogue, printable};

use super::{BackendLoop, PendingStep, catch_panic};
use crate::ClockMode;
use crate::clients::Peer;
use crate::exchange::Response;
use crate::host::{DeferredEffects, ServerHost};
use crate::reader::ReceivedFrame;
use crate::socket::SocketId;

impl BackendLoop<'_> {
    /// Serves one queued command or client event. Returns false if none can be served now.
    pub(super) fn serve_next(&mut self) -> bool {
        if let Some(command) = self.pop_due_command() {
            self.execute(command);
            return true;
        }
        if self.are_all_ports_blocked() {
            return false;
        }
        let Some(event) = self.queue.pop(self.is_ge_blocked()) else {
            return false;
        };
        match event.received {
            Some(received) => self.serve_request(event.socket, event.origin, received),
            None => self.close_socket(event.socket),
        }
        true
    }

    fn serve_request(&mut self, socket: SocketId, origin: Origin, mut received: ReceivedFrame) {
        // The rules and the journal read the simulated time from the overview.
        if let Some(simulation) = self.backend.simulation() {
            self.network.overview.time = simulation.time_s();
        }
        let Some(admitted) = self.network.on_request(socket, origin, &received) else {
            return;
        };
        for request in &admitted.injected {
            self.inject(request);
        }

        let request = &received.request;
        let dialect = admitted.response.dialect;
        let refusal = received.refusal.take().or_else(|| dialect.refusal());
        let (mut replies, effects) = if let Some(replies) = admitted.stub_replies {
            (replies, DeferredEffects::default())
        } else if let Some(failure) = refusal {
            (vec![failure.into()], DeferredEffects::default())
        } else {
            let call = Call {
                request,
                origin,
                socket: socket.0,
                dialect: &dialect,
            };
            self.call_backend(call, admitted.peer)
        };
        tracing::debug!(
            "socket {}: {}: {}",
            socket.0,
            printable(request.kind().unwrap_or("no type")),
            summarise(&replies)
        );

        if catalogue::is_unawaited(request) {
            self.notices.count_unseen_error(request, &replies);
            // A client that pairs replies by order would take an error for the reply to its next
            // request.
            if dialect.pairs_by_order {
                replies.clear();
            }
        }
        self.respond(admitted.response, replies, effects);
    }

    /// Lets the backend handle one request. A panic becomes an error reply.
    pub(super) fn call_backend(&mut self, call: Call, peer: Peer) -> (Vec<Reply>, DeferredEffects) {
        let mut host = ServerHost {
            peer,
            notices: &self.notices,
            clients: &self.network.clients,
            ports: &mut self.network.ports,
            deferred: DeferredEffects::default(),
        };
        let kind = call.request.kind().unwrap_or_default();
        let result = catch_panic(&self.notices, kind, || self.backend.handle(call, &mut host));
        let replies = result.unwrap_or_else(|failure| vec![failure.into()]);
        (replies, host.deferred)
    }

    /// Sends the replies to a request, or holds them until its frames or its job are done. Then
    /// carries out the request's other effects.
    pub(super) fn respond(
        &mut self,
        mut response: Response,
        replies: Vec<Reply>,
        mut effects: DeferredEffects,
    ) {
        let is_step = effects.step_frames > 0;
        if is_step {
            self.last_step_socket = Some(response.socket);
        }
        response.replies = replies;
        if let Some(delay) = effects.delay {
            response.due_at = Some(self.delayed.schedule(delay, Instant::now()));
        }

        // A `Step` without a reply is not awaited, so it does not block the game-engine ports.
        if is_step && !response.replies.is_empty() {
            self.pending_step = Some(PendingStep {
                response,
                frames: effects.step_frames,
            });
        } else if let Some(job) = effects.job.take() {
            self.jobs.push(job, Some(response));
        } else {
            self.send(response);
        }
        self.apply_effects(effects);
    }

    /// Closes a socket whose client has ended and whose requests have all been served.
    fn close_socket(&mut self, socket: SocketId) {
        self.network.clients.close(socket);
        self.delayed.remove_socket(socket);
        // Paced frames that were not awaited would run on into the next client's scenario.
        if self.options.clock == ClockMode::Paced && self.last_step_socket == Some(socket) {
            self.clock.cancel_all_pending();
        }
    }
}

/// Returns the first error among the replies, or "ok", for the log.
fn summarise(replies: &[Reply]) -> String {
    match replies.iter().find_map(Reply::error_text) {
        Some(error) => printable(error),
        None => "ok".to_owned(),
    }
}
