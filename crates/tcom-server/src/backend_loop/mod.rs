//! The server task's loop in front of a [`Backend`], which it alone owns.
//!
//! Each turn of [`BackendLoop::run`] does the following:
//!
//! 1. Waits for an event, a timer or a finished job, which lets the socket tasks run.
//! 2. Empties the inbox. Requests go to the [`RequestQueue`], and the owner's commands go to the
//!    `commands` module.
//! 3. Sends the responses whose jobs have finished (`frames`).
//! 4. Runs the simulation frames that are due, for up to one time slice (`frames`).
//! 5. Serves queued requests and commands, for up to one more time slice (`requests`).
//! 6. Sends the delayed responses that are due.
//! 7. Carries out what the backend has done by itself during frames, such as removing a vehicle.
//!
//! Every call that handles a request, runs a frame or changes the simulation goes through
//! [`catch_panic`].

mod commands;
mod frames;
mod requests;

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use tcom_protocol::{Backend, Failure, Notice, NoticeKind, Origin, VehicleKey};

use self::commands::QueuedCommand;
use self::frames::PendingStep;
use crate::blocking_queue::BlockingQueue;
use crate::clock::FrameClock;
use crate::delays::DelayedResponses;
use crate::exchange::Response;
use crate::host::DeferredEffects;
use crate::network::{Incoming, Network};
use crate::queue::RequestQueue;
use crate::socket::SocketId;
use crate::{ClockMode, Notices, OnQuit, Options};

/// How long one turn may spend on simulation frames, and again on requests, before the socket tasks
/// get to run.
const TIME_SLICE: Duration = Duration::from_millis(2);

/// Serves the clients of a [`Network`] from a [`Backend`], and keeps the backend's time.
pub struct BackendLoop<'a> {
    options: &'a Options,
    network: &'a mut Network,
    backend: Box<dyn Backend>,
    /// The backend that the server started with, while a reset has put another in its place.
    original_backend: Option<Box<dyn Backend>>,
    notices: Notices,
    queue: RequestQueue,
    /// The commands that wait for earlier requests to be served, oldest first.
    commands: VecDeque<QueuedCommand>,
    clock: FrameClock,
    delayed: DelayedResponses,
    jobs: BlockingQueue,
    /// The awaited `Step` whose frames are running.
    pending_step: Option<PendingStep>,
    /// The socket that sent the last `Step`, awaited or not.
    last_step_socket: Option<SocketId>,
    /// Whether a frame has panicked. The wall clock then runs no frames until the next `Step`, so
    /// that the panic does not repeat without end.
    has_frame_panicked: bool,
    /// Whether a `Quit` has ended the server.
    should_exit: bool,
}

impl<'a> BackendLoop<'a> {
    pub fn new(
        options: &'a Options,
        network: &'a mut Network,
        mut backend: Box<dyn Backend>,
    ) -> Self {
        network.is_simulated = backend.simulation().is_some();
        network.clients.world_frame = network.is_simulated.then_some(0);
        Self {
            queue: RequestQueue::new(options.clock == ClockMode::Stepped),
            clock: FrameClock::new(options.clock, options.speed, Instant::now()),
            delayed: DelayedResponses::default(),
            jobs: BlockingQueue::default(),
            pending_step: None,
            last_step_socket: None,
            has_frame_panicked: false,
            should_exit: false,
            original_backend: None,
            commands: VecDeque::new(),
            notices: network.notices.clone(),
            options,
            network,
            backend,
        }
    }

    /// Runs until a `Quit` or a rule ends the server.
    pub async fn run(mut self) {
        while !self.should_exit && self.network.exit_status.is_none() {
            let first = self.wait_for_work().await;
            self.queue.next_turn();
            if let Some(incoming) = first {
                self.on_incoming(incoming);
            }
            while let Some(incoming) = self.network.try_next() {
                self.on_incoming(incoming);
            }

            while let Some(finished) = self.jobs.pop_finished() {
                self.on_job_finished(finished);
            }

            let deadline = self.run_frames() + TIME_SLICE;
            while self.network.exit_status.is_none() {
                let has_served = self.serve_next();
                if !has_served || self.update_clock() > deadline {
                    break;
                }
            }

            while let Some(response) = self.delayed.pop_due() {
                self.network.send(response);
            }

            let effects = self.backend.take_aftermath();
            self.close_vehicles(&effects.removed_vehicles);
            if effects.quits {
                self.quit();
            }
        }
    }

    /// Lets the other tasks run, and returns when there is something to do. If an event has ended
    /// the wait, that event is returned.
    async fn wait_for_work(&mut self) -> Option<Incoming> {
        let now = self.update_clock();
        let timers = [
            self.clock.next_frame_at(),
            self.delayed.next_due_at(),
            self.backend.follow_wall_clock(now),
        ];
        let wake_at = timers.into_iter().flatten().min();
        let is_timer_due = wake_at.is_some_and(|wake_at| wake_at <= now);
        let has_request =
            !self.are_all_ports_blocked() && self.queue.has_work(self.is_ge_blocked());
        if is_timer_due || has_request || self.is_command_due() {
            tokio::task::yield_now().await;
            return None;
        }

        let timer = async {
            match wake_at {
                Some(wake_at) => tokio::time::sleep_until(wake_at.into()).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            incoming = self.network.next() => Some(incoming),
            () = self.jobs.wait() => None,
            () = timer => None,
        }
    }

    fn on_incoming(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::Client(event) => self.queue.push(event),
            Incoming::Command(command) => self.on_command(command),
            Incoming::NonClient(..) | Incoming::Exit => {}
        }
    }

    /// Tells the frame clock the current time and the backend's current pace. Returns that time.
    fn update_clock(&mut self) -> Instant {
        let mut pace = self.backend.pace();
        if self.has_frame_panicked {
            pace.running = false;
        }
        let now = Instant::now();
        self.clock.update(pace, now);
        now
    }

    /// Whether requests on every port have to wait. Under a stepped clock no request overtakes a
    /// `Step`, or the rendering that the `Step` has caused.
    fn are_all_ports_blocked(&self) -> bool {
        self.options.clock == ClockMode::Stepped
            && (self.clock.is_stepping() || !self.jobs.is_idle())
    }

    /// Whether requests on the game-engine ports have to wait for a response that is not ready.
    fn is_ge_blocked(&self) -> bool {
        // The game also blocks these ports during an awaited `Step`
        // (ge/extensions/tech/techCore.lua).
        self.pending_step.is_some() || self.jobs.holds_response()
    }

    /// Sends a response now, unless it is due later or follows a delayed response on its socket.
    fn send(&mut self, response: Response) {
        if let Some(ready) = self.delayed.push(response) {
            self.network.send(ready);
        }
    }

    /// Carries out the closing of sockets, the frames and the `Quit` that a request has asked for.
    /// The delay and the job belong to the response, so the caller sees to those.
    fn apply_effects(&mut self, effects: DeferredEffects) {
        for vehicle in effects.closed_vehicles {
            self.network.clients.close_port(Origin::Vehicle(vehicle));
        }
        if effects.step_frames > 0 {
            self.has_frame_panicked = false;
            // The time up to now has to be accounted for at the pace from before the `Step`.
            self.update_clock();
            self.clock.add_pending(effects.step_frames);
            self.run_frames();
        }
        if effects.quits {
            self.quit();
        }
    }

    /// Closes the listeners, and then the sockets, of vehicles that have been removed.
    fn close_vehicles(&mut self, vehicles: &[VehicleKey]) {
        for &vehicle in vehicles {
            self.network.ports.close(vehicle);
        }
        for &vehicle in vehicles {
            self.network.clients.close_port(Origin::Vehicle(vehicle));
        }
    }

    /// Ends this run of the game: closes all sockets and restarts the backend. Under
    /// [`OnQuit::Exit`] the server then ends.
    fn quit(&mut self) {
        self.network.clients.close_all();
        self.network.ports.close_all();
        self.backend.restart();
        self.clock = FrameClock::new(self.options.clock, self.options.speed, Instant::now());
        self.has_frame_panicked = false;
        self.should_exit = self.options.on_quit == OnQuit::Exit;
    }
}

/// Calls `action`, and turns a panic into an error and a notice, so that a bug costs one request
/// and not the server. `activity` names the action in the message.
fn catch_panic<T>(
    notices: &Notices,
    activity: &str,
    action: impl FnOnce() -> T,
) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(action)).map_err(|_| report_panic(notices, activity))
}

/// Counts an `internal` notice for a panic during `activity`, and returns the error for the client.
fn report_panic(notices: &Notices, activity: &str) -> Failure {
    let notice = Notice::new(
        NoticeKind::Internal,
        format!("a bug in beamng-mock ended {activity}; please report it with the log"),
    );
    let failure = Failure::error(&notice.message);
    notices.count(notice);
    failure
}
