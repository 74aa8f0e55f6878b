//! Executes the owner's commands and the requests that rules inject, which come from no client.

use std::net::Ipv4Addr;
use std::time::Instant;

use tcom_protocol::{Call, Dialect, Origin, Reply, Request};

use super::{BackendLoop, catch_panic};
use crate::ClockMode;
use crate::blocking_queue::BlockingQueue;
use crate::clients::Peer;
use crate::clock::FrameClock;
use crate::delays::DelayedResponses;
use crate::exchange::Response;
use crate::handle::{BackendSwitch, Command, CommandError};
use crate::host::DeferredEffects;
use crate::queue::RequestQueue;
use crate::socket::SocketId;

/// A command that waits for the requests that arrived before it.
pub struct QueuedCommand {
    /// The sequence number of the last event in the request queue when the command arrived.
    after_seq: u64,
    command: Command,
}

impl BackendLoop<'_> {
    /// Executes a command at once, unless it may change the world. Such a command waits its turn,
    /// as a client's request would.
    pub(super) fn on_command(&mut self, command: Command) {
        if matches!(command, Command::Request(..) | Command::Modify(_)) {
            self.commands.push_back(QueuedCommand {
                after_seq: self.queue.last_seq(),
                command,
            });
        } else {
            self.execute(command);
        }
    }

    /// Whether the oldest queued command can be executed now.
    pub(super) fn is_command_due(&self) -> bool {
        let Some(oldest) = self.commands.front() else {
            return false;
        };
        !self.are_all_ports_blocked()
            && !self.is_ge_blocked()
            && self.queue.has_served_up_to(oldest.after_seq)
    }

    pub(super) fn pop_due_command(&mut self) -> Option<Command> {
        if !self.is_command_due() {
            return None;
        }
        self.commands.pop_front().map(|queued| queued.command)
    }

    pub(super) fn execute(&mut self, command: Command) {
        match command {
            Command::Reset(switch, reply_to) => {
                self.reset(switch);
                let _ = reply_to.send(Ok(()));
            }
            Command::Overview(reply_to) => {
                let overview = match self.backend.simulation() {
                    Some(simulation) => simulation.overview(),
                    None => self.network.overview.clone(),
                };
                let _ = reply_to.send(Ok(overview));
            }
            Command::Network(command, reply_to) => {
                let _ = reply_to.send(self.network.execute(command));
            }
            Command::Request(request, reply_to) => match self.call_without_client(&request) {
                Ok((replies, effects)) => {
                    self.respond(Response::for_command(reply_to), replies, effects);
                }
                Err(error) => {
                    let _ = reply_to.send(Err(error));
                }
            },
            Command::UpstreamReply(reply, reply_to) => {
                let _ = reply_to.send(Ok(vec![reply]));
            }
            Command::Modify(function) | Command::Inspect(function) => {
                let result = catch_panic(&self.notices, "a change", || {
                    function(self.backend.simulation())
                });
                if let Ok(removed_vehicles) = result {
                    self.close_vehicles(&removed_vehicles);
                }
            }
        }
    }

    /// Serves a request that a rule injects. An error becomes a notice, and other replies are
    /// discarded.
    pub(super) fn inject(&mut self, request: &Request) {
        match self.call_without_client(request) {
            Ok((replies, mut effects)) => {
                for error in replies.iter().filter_map(Reply::error_text) {
                    self.network.report_failed_injection(error);
                }
                if let Some(job) = effects.job.take() {
                    self.jobs.push(job, None);
                }
                self.apply_effects(effects);
            }
            Err(error) => self.network.report_failed_injection(error),
        }
    }

    /// Lets the backend handle a game-engine request that no client has sent. Fails unless the
    /// backend is a simulation.
    fn call_without_client(
        &mut self,
        request: &Request,
    ) -> Result<(Vec<Reply>, DeferredEffects), CommandError> {
        if self.backend.simulation().is_none() {
            return Err(CommandError::Unsupported("a replay has no world to change"));
        }
        let peer = Peer {
            socket: SocketId::default(),
            ip: Ipv4Addr::LOCALHOST.into(),
            server_port: 0,
        };
        let call = Call {
            request,
            origin: Origin::Ge,
            socket: 0,
            dialect: &Dialect::default(),
        };
        Ok(self.call_backend(call, peer))
    }

    fn reset(&mut self, switch: BackendSwitch) {
        self.network.reset();
        self.backend.reset();
        match switch {
            BackendSwitch::Keep => {}
            BackendSwitch::Replace(backend) => {
                let previous = std::mem::replace(&mut self.backend, backend);
                if self.original_backend.is_none() {
                    self.original_backend = Some(previous);
                }
            }
            BackendSwitch::Restore => {
                if let Some(original) = self.original_backend.take() {
                    self.backend = original;
                }
            }
        }
        self.network.is_simulated = self.backend.simulation().is_some();

        self.queue = RequestQueue::new(self.options.clock == ClockMode::Stepped);
        self.clock = FrameClock::new(self.options.clock, self.options.speed, Instant::now());
        self.delayed = DelayedResponses::default();
        self.jobs = BlockingQueue::default();
        self.commands.clear();
        self.pending_step = None;
        self.last_step_socket = None;
        self.has_frame_panicked = false;
    }
}
