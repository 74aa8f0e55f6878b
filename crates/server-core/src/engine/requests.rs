//! Serves the clients' requests.

use std::time::Instant;

use backend_api::{Call, Effect, Host, Notice, Sender, VehicleKey};
use tcom_protocol::{Failure, Reply, printable};

use super::Engine;
use super::effects::{Served, catch_panic, raise_late, report_bug};
use super::frames::AwaitedStep;
use crate::ClockMode;
use crate::event::SocketId;
use crate::frontend::{ClientEvent, Frontend, Peer, Response};

impl Engine<'_> {
    /// Carries out a command or serves a request. Returns false if nothing can be served now.
    pub(super) fn serve_next(&mut self, now: Instant) -> bool {
        if let Some(command) = self.pop_due_command() {
            self.execute(command, now);
            return true;
        }
        if self.holds_all() {
            return false;
        }
        let Some(request) = self.queue.pop(self.holds_ge()) else {
            return false;
        };
        self.serve(request, now);
        true
    }

    fn serve(&mut self, queued: ClientEvent, now: Instant) {
        let ClientEvent {
            socket,
            origin,
            received,
        } = queued;
        let Some(mut received) = received else {
            self.close(socket);
            return;
        };

        // Rules and the journal go by the simulated time.
        if let Some(simulation) = self.backend.simulation() {
            self.frontend.overview.time = simulation.time_s();
        }
        let Some(admitted) = self.frontend.admit(socket, origin, &received, now) else {
            return;
        };
        for request in &admitted.injected {
            self.inject(request, now);
        }

        let request = &received.request;
        let dialect = admitted.response.dialect;
        let refusal = received.refusal.take().or_else(|| dialect.refusal());
        let mut served = match (admitted.stub, refusal) {
            (Some(replies), _) => Served::from_replies(replies),
            (None, Some(failure)) => Served::from_replies(vec![failure.into()]),
            (None, None) => {
                let call = Call {
                    request,
                    origin,
                    sender: Sender::Socket(socket.0),
                    dialect: &dialect,
                };
                self.call_backend(call, admitted.peer, now)
            }
        };
        tracing::debug!(
            "socket {}: {}: {}",
            socket.0,
            printable(request.kind().unwrap_or("no type")),
            describe(&served.replies)
        );

        if request.is_unawaited() {
            self.frontend
                .notices
                .count_unseen_error(request, &served.replies);
            // Such a client would take an error for the reply to its next request.
            if dialect.pairs_by_order {
                served.replies.clear();
            }
        }
        self.answer(admitted.response, served, now);
    }

    pub(super) fn call_backend(&mut self, call: Call, peer: Peer, now: Instant) -> Served {
        let mut host = ClientHost {
            frontend: &mut self.frontend,
            peer,
            now,
        };
        let effects = catch_panic(|| self.backend.handle(call, &mut host));
        self.apply_request_effects(call.request, effects)
    }

    /// Sends a request's replies, or parks them until its frames have run or its job is done.
    pub(super) fn answer(&mut self, mut response: Response, mut served: Served, now: Instant) {
        response.replies = std::mem::take(&mut served.replies);
        response.due_at = served.delay.map(|delay| self.delays.schedule(delay, now));
        if served.frames > 0 {
            self.last_stepper = Some(response.socket);
        }

        if served.frames > 0 && !response.replies.is_empty() {
            self.awaited_step = Some(AwaitedStep {
                response,
                frames: served.frames,
            });
        } else if let Some(job) = served.job.take() {
            self.jobs.push(job, Some(response));
        } else {
            self.send(response);
        }
        self.finish_request(served, now);
    }

    /// Adds a job's replies to the response that has waited for the job, and sends that response.
    pub(super) fn on_job_done(&mut self, effects: Option<Vec<Effect>>) {
        let mut response = self.jobs.finish();
        let notices = &self.frontend.notices;
        let effects = effects.unwrap_or_else(|| vec![report_bug(notices, "a rendering").into()]);

        let mut job_notices = Vec::new();
        let mut other_effects = Vec::new();
        for effect in effects {
            match effect {
                Effect::Reply(reply) => {
                    // The job of an injected request has nobody to reply to.
                    if let Some(response) = &mut response {
                        response.replies.push(reply);
                    }
                }
                Effect::Notice(notice) => job_notices.push(notice),
                other => other_effects.push(other),
            }
        }
        for notice in job_notices {
            raise_late(notices, notice, response.as_mut());
        }
        if let Some(response) = response {
            self.send(response);
        }
        self.apply_background_effects(other_effects);
    }

    /// Sends a response, unless it or an earlier one on its socket is delayed.
    pub(super) fn send(&mut self, response: Response) {
        if let Some(response) = self.delays.push(response) {
            self.frontend.send(response);
        }
    }

    fn close(&mut self, socket: SocketId) {
        self.frontend.close(socket);
        self.delays.remove_socket(socket);
        // Paced frames that were not awaited would run on into the next client's scenario.
        if self.options.clock == ClockMode::Paced && self.last_stepper == Some(socket) {
            self.clock.cancel_all_pending();
        }
    }
}

/// Sums replies up for the debug log.
fn describe(replies: &[Reply]) -> String {
    match replies.iter().find_map(Reply::error_text) {
        Some(error) => printable(error),
        None => "ok".to_owned(),
    }
}

/// Answers the backend's questions while it handles the request of a client.
struct ClientHost<'a> {
    frontend: &'a mut Frontend,
    peer: Peer,
    now: Instant,
}

impl Host for ClientHost<'_> {
    fn notice(&mut self, notice: Notice) -> Result<(), Failure> {
        self.frontend.notices.raise(notice)
    }

    fn open_vehicle_port(&mut self, vehicle: VehicleKey, name: &str) -> Result<u16, Failure> {
        self.frontend
            .open_vehicle_port(vehicle, name, self.peer, self.now)
    }

    fn offer_vehicle_port(&mut self, vehicle: VehicleKey, name: &str) -> Option<u16> {
        self.frontend.offer_vehicle_port(vehicle, name)
    }

    fn listed_vehicle_port(&self, vehicle: VehicleKey) -> Option<u16> {
        self.frontend.ports.listed(vehicle)
    }

    fn is_only_client(&self) -> bool {
        self.frontend.clients.is_alone_at_ge(self.peer.socket)
    }
}
