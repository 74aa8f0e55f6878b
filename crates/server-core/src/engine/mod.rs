//! The owner of the backend, which takes turns at running frames and at serving requests.
//!
//! A turn begins when the events that have arrived are handled. The turn has three parts, and the
//! first two each last at most [`SLICE`], so that the sockets are never kept waiting for long:
//!
//! 1. `frames` runs the frames that the `clock` has made due, and answers a `Step` that they
//!    complete.
//! 2. `requests` serves what is in the `queue`, and `commands` what the owner wants in between. A
//!    request that starts a step is followed at once by a slice of its frames.
//! 3. The replies that `delays` has held back long enough are sent.
//!
//! Whatever the backend returns goes through `effects`. Long work waits in `jobs` for another
//! thread. `local` serves requests that come from no socket, among them those of a `playback`.

mod clock;
mod commands;
mod delays;
mod effects;
mod frames;
mod jobs;
mod local;
mod playback;
mod queue;
mod requests;

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use backend_api::{Backend, Notice, Playback, VehicleKey};

use clock::FrameClock;
use commands::WaitingCommand;
use delays::DelayedResponses;
use frames::AwaitedStep;
use jobs::JobQueue;
pub use local::LocalAnswer;
pub use playback::PlayedRequest;
use queue::RequestQueue;

use crate::event::{Event, Output, SocketId};
use crate::frontend::{Frontend, Incoming};
use crate::{ClockMode, OnQuit, Options};

/// The longest time for which frames, and then requests, may keep the sockets waiting.
const SLICE: Duration = Duration::from_millis(2);

/// The state of a turn's slice of frames.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum FrameSlice {
    /// A slice starts with the next call of [`Engine::work`], as at the start of a turn.
    Due,
    RunsUntil(Instant),
    Done,
}

/// A server for one backend, without I/O. The crate's page gives the order of the calls.
pub struct Engine<'b> {
    options: Options,
    frontend: Frontend,
    backend: Box<dyn Backend + 'b>,
    /// The backend that the server started with, while another one answers.
    first_backend: Option<Box<dyn Backend + 'b>>,

    queue: RequestQueue,
    commands: VecDeque<WaitingCommand>,
    clock: FrameClock,
    delays: DelayedResponses,
    jobs: JobQueue,
    playback: Option<Playback>,

    frame_slice: FrameSlice,
    /// The end of the present slice of requests, if the turn has come that far.
    requests_until: Option<Instant>,
    /// The `Step` whose frames are running. The game-engine ports wait for its response.
    awaited_step: Option<AwaitedStep>,
    /// The socket that sent the last `Step`.
    last_stepper: Option<SocketId>,
    /// Set when a frame has panicked, so that the wall clock does not repeat that without end.
    is_stalled: bool,
    /// Notices of things that have already happened, which are raised after the next frames.
    late_notices: Vec<Notice>,
    /// Whether a frame has ended this run of the game. No further frame runs and no request is
    /// served, so that the end falls on that frame however fast the machine is.
    is_quitting: bool,
    /// The time at which the backend wants to look at the wall clock again.
    backend_wakes_at: Option<Instant>,
    /// The vehicles that requests without a socket have connected to, by name.
    local_vehicles: BTreeMap<String, VehicleKey>,
}

impl<'b> Engine<'b> {
    /// Creates an engine whose clock starts at `now`.
    pub fn new(
        options: Options,
        mut frontend: Frontend,
        mut backend: Box<dyn Backend + 'b>,
        now: Instant,
    ) -> Self {
        frontend.is_simulated = backend.simulation().is_some();
        frontend.clients.world_frame = frontend.is_simulated.then_some(0);
        Self {
            queue: RequestQueue::new(options.clock == ClockMode::Stepped),
            commands: VecDeque::new(),
            clock: FrameClock::new(options.clock, options.speed, now),
            delays: DelayedResponses::default(),
            jobs: JobQueue::default(),
            playback: None,
            frame_slice: FrameSlice::Due,
            requests_until: None,
            awaited_step: None,
            last_stepper: None,
            is_stalled: false,
            late_notices: Vec::new(),
            is_quitting: false,
            backend_wakes_at: None,
            local_vehicles: BTreeMap::new(),
            first_backend: None,
            options,
            frontend,
            backend,
        }
    }

    /// Carries out what the backend has been asked at its launch, such as playing a capture.
    pub fn start(&mut self) {
        let effects = self.backend.start();
        self.apply_background_effects(effects);
    }

    /// The connections and the vehicles' ports.
    pub fn frontend(&self) -> &Frontend {
        &self.frontend
    }

    /// Takes in an event. A request only joins the queue here, and is served by [`Self::work`].
    pub fn handle_event(&mut self, event: Event, now: Instant) {
        match self.frontend.handle_event(event, now) {
            Some(Incoming::Client(request)) => self.queue.push(request),
            Some(Incoming::Command(command)) => self.on_command(command, now),
            Some(Incoming::JobDone(effects)) => self.on_job_done(effects),
            Some(Incoming::NonClient(..)) | None => {}
        }
    }

    /// Runs one frame or serves one request. Returns false when the turn is over.
    pub fn work(&mut self, now: Instant) -> bool {
        if self.frontend.has_exited() {
            return false;
        }
        self.observe_clock(now);

        if self.frame_slice == FrameSlice::Due {
            self.frontend.finish_events();
            self.frame_slice = FrameSlice::RunsUntil(now + SLICE);
        }
        if let FrameSlice::RunsUntil(until) = self.frame_slice {
            if now <= until && !self.is_quitting && self.clock.take_frame() {
                self.run_due_frame();
                return true;
            }
            self.frame_slice = FrameSlice::Done;
            self.finish_frames();
        }

        let until = *self.requests_until.get_or_insert(now + SLICE);
        if now <= until && !self.is_quitting && self.serve_next(now) {
            return true;
        }
        self.finish_turn(now);
        false
    }

    /// The next thing for the owner to do, in order.
    pub fn poll_output(&mut self) -> Option<Output> {
        let output = self.frontend.poll_output();
        output.or_else(|| self.jobs.start_next().map(Output::StartJob))
    }

    /// The time of the next turn, unless an event comes first. `None` means that only an event can
    /// bring more work.
    pub fn poll_timeout(&mut self, now: Instant) -> Option<Instant> {
        self.observe_clock(now);
        self.backend_wakes_at = None;
        let effects = self.backend.follow_wall_clock(now);
        self.apply_background_effects(effects);

        let has_request = !self.holds_all() && self.queue.has_work(self.holds_ge());
        let has_work = has_request || self.is_command_due() || self.is_quitting;
        let timers = [
            has_work.then_some(now),
            self.clock.next_frame_at(),
            self.delays.next_due_at(now),
            self.backend_wakes_at,
            self.frontend.poll_timeout(now),
        ];
        timers.into_iter().flatten().min()
    }

    fn finish_turn(&mut self, now: Instant) {
        while let Some(response) = self.delays.pop_due(now) {
            self.frontend.send(response);
        }
        if self.is_quitting {
            self.quit(now);
        }
        self.frame_slice = FrameSlice::Due;
        self.requests_until = None;
        self.queue.next_turn();
    }

    fn observe_clock(&mut self, now: Instant) {
        let mut pace = self.pace();
        pace.running &= !self.is_stalled;
        self.clock.update(pace, now);
    }

    /// Whether every request has to wait. Under a stepped clock, no request overtakes a `Step` or
    /// the rendering that the step has caused.
    fn holds_all(&self) -> bool {
        self.options.clock == ClockMode::Stepped
            && (self.clock.is_stepping() || !self.jobs.is_idle())
    }

    /// Whether the game-engine ports have to wait, because one of their responses is not ready.
    fn holds_ge(&self) -> bool {
        self.awaited_step.is_some() || self.jobs.holds_response()
    }

    /// Ends this run of the game: closes every socket, and restarts the backend.
    pub(crate) fn quit(&mut self, now: Instant) {
        self.frontend.clients.close_all();
        self.frontend.ports.close_all();
        self.interrupt_playback();
        self.backend.restart();
        self.local_vehicles.clear();
        self.clock = FrameClock::new(self.options.clock, self.options.speed, now);
        self.is_stalled = false;
        self.is_quitting = false;
        if self.options.on_quit == OnQuit::Exit {
            self.frontend.quit();
        }
    }
}
