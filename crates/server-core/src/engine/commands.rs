//! The engine's work for its owner and for the rules, rather than for a client.

use std::net::Ipv4Addr;
use std::time::Instant;

use backend_api::{Call, Effect, Origin, Sender};
use tcom_protocol::{Dialect, Reply, Request};

use super::Engine;
use super::clock::FrameClock;
use super::delays::DelayedResponses;
use super::effects::{Served, catch_panic, report_bug};
use super::jobs::JobQueue;
use super::queue::RequestQueue;
use crate::ClockMode;
use crate::command::{BackendSwitch, Command, CommandError, SimulationFn};
use crate::event::SocketId;
use crate::frontend::{Peer, Response};

/// A command that changes the world, and so waits its turn as a client's request would.
pub(super) struct WaitingCommand {
    /// The queue's mark for the requests that arrived before the command.
    after: u64,
    command: Command,
}

impl Engine<'_> {
    pub(super) fn on_command(&mut self, command: Command, now: Instant) {
        match command {
            Command::Request(..) | Command::Modify(_) => {
                self.commands.push_back(WaitingCommand {
                    after: self.queue.last_seq(),
                    command,
                });
            }
            _ => self.execute(command, now),
        }
    }

    pub(super) fn is_command_due(&self) -> bool {
        let Some(first) = self.commands.front() else {
            return false;
        };
        !self.holds_all() && !self.holds_ge() && self.queue.has_served_up_to(first.after)
    }

    pub(super) fn pop_due_command(&mut self) -> Option<Command> {
        if !self.is_command_due() {
            return None;
        }
        Some(self.commands.pop_front()?.command)
    }

    pub(super) fn execute(&mut self, command: Command, now: Instant) {
        match command {
            Command::Reset(switch, done) => {
                self.reset(switch, now);
                done.complete(Ok(()));
            }
            Command::Overview(done) => {
                let overview = match self.backend.simulation() {
                    Some(simulation) => simulation.overview(),
                    None => self.frontend.overview(),
                };
                done.complete(Ok(overview));
            }
            Command::Request(request, done) => match self.call_for_owner(&request, now) {
                Ok(served) => self.answer(Response::for_command(done), served, now),
                Err(error) => done.complete(Err(error)),
            },
            Command::Modify(change) | Command::Inspect(change) => self.change_simulation(change),
        }
    }

    fn change_simulation(&mut self, change: SimulationFn) {
        let Some(removed_vehicles) = catch_panic(|| change(self.backend.simulation())) else {
            report_bug(&self.frontend.notices, "a change");
            return;
        };
        let effects = removed_vehicles.into_iter().map(Effect::CloseVehiclePort);
        self.apply_background_effects(effects.collect());
    }

    /// Serves a request that a rule injects. No client gets its replies.
    pub(super) fn inject(&mut self, request: &Request, now: Instant) {
        let mut served = match self.call_for_owner(request, now) {
            Ok(served) => served,
            Err(error) => {
                self.frontend.count_failed_injection(error);
                return;
            }
        };
        for error in served.replies.iter().filter_map(Reply::error_text) {
            self.frontend.count_failed_injection(error);
        }
        if let Some(job) = served.job.take() {
            self.jobs.push(job, None);
        }
        self.finish_request(served, now);
    }

    /// Makes a game-engine request as a client of the newest release would.
    fn call_for_owner(&mut self, request: &Request, now: Instant) -> Result<Served, CommandError> {
        if self.backend.simulation().is_none() {
            return Err(CommandError::Unsupported("a replay has no world to change"));
        }
        let peer = Peer {
            socket: SocketId::default(),
            ip: Ipv4Addr::LOCALHOST.into(),
            port: 0,
        };
        let call = Call {
            request,
            origin: Origin::Ge,
            sender: Sender::Socket(0),
            dialect: &Dialect::default(),
        };
        Ok(self.call_backend(call, peer, now))
    }

    fn reset(&mut self, switch: BackendSwitch, now: Instant) {
        self.frontend.reset(now);
        self.interrupt_playback();
        self.backend.reset();
        match switch {
            BackendSwitch::Keep => {}
            BackendSwitch::Replace(backend) => {
                let replaced = std::mem::replace(&mut self.backend, backend);
                self.first_backend.get_or_insert(replaced);
            }
            BackendSwitch::Restore => {
                if let Some(first) = self.first_backend.take() {
                    self.backend = first;
                }
            }
        }
        self.frontend.is_simulated = self.backend.simulation().is_some();

        self.queue = RequestQueue::new(self.options.clock == ClockMode::Stepped);
        self.commands.clear();
        self.clock = FrameClock::new(self.options.clock, self.options.speed, now);
        self.delays = DelayedResponses::default();
        self.jobs = JobQueue::default();
        self.awaited_step = None;
        self.last_stepper = None;
        self.is_stalled = false;
        self.late_notices.clear();
        self.is_quitting = false;
        self.local_vehicles.clear();
    }
}
