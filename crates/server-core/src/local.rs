//! The engine without sockets or waiting, for code that stands in for a client.

use std::time::Instant;

use backend_api::{Backend, Pace, Playback, Sender, Simulation, VehicleKey};
use tcom_capture::{DueRequest, PlayError, Player};
use tcom_protocol::{Dialect, Reply, Request};

use crate::engine::{Engine, LocalAnswer, PlayedRequest};
use crate::frontend::{Frontend, ListenError, Listeners};
use crate::{Notices, Options, RulesHandle};

/// A server in this process. Vehicles go by name, and time moves only when the caller runs frames.
pub struct LocalServer<'b> {
    engine: Engine<'b>,
    /// The wall clock, which stands still.
    now: Instant,
    /// Whether a quit stops this server, and does not restart its backend.
    stops_at_quit: bool,
}

impl<'b> LocalServer<'b> {
    /// Creates a server whose backend's notices go to `notices`.
    pub fn new(backend: Box<dyn Backend + 'b>, notices: Notices) -> Self {
        let options = Options::stepped();
        let frontend = Frontend::new(
            &options,
            RulesHandle::default(),
            notices,
            Box::new(NoListeners),
        );
        let now = Instant::now();
        Self {
            engine: Engine::new(options, frontend, backend, now),
            now,
            stops_at_quit: false,
        }
    }

    /// Makes a quit stop this server with its world as it is. By default, a quit restarts the
    /// backend.
    pub fn stop_at_quit(&mut self) {
        self.stops_at_quit = true;
    }

    /// Whether a quit has stopped this server, after which no more frames run.
    pub fn has_stopped(&self) -> bool {
        self.stops_at_quit && self.engine.is_quitting()
    }

    /// Ends this server. Returns the capture that Lua has started, if that has not ended yet.
    pub fn into_playback(mut self) -> Option<Playback> {
        self.engine.take_playback()
    }

    /// Does for local requests and frames what the end of a turn does for those of clients.
    fn finish_turn(&mut self) {
        self.engine.raise_late_notices();
        if self.engine.is_quitting() && !self.stops_at_quit {
            self.restart();
        }
    }

    /// Serves a request of the newest client, and runs the frames that it asks for. The request
    /// goes to the named vehicle, or else to the game engine.
    pub fn request(&mut self, vehicle: Option<&str>, request: &Request) -> Vec<Reply> {
        let answer = self.serve(vehicle, request, &Dialect::default());
        self.run_frames(answer.frames.into(), || false);
        answer.replies
    }

    /// Serves a request, and leaves the frames that it asks for to the caller.
    pub fn serve(
        &mut self,
        vehicle: Option<&str>,
        request: &Request,
        dialect: &Dialect,
    ) -> LocalAnswer {
        let answer = self
            .engine
            .serve_local(vehicle, request, dialect, Sender::Local);
        self.finish_turn();
        answer
    }

    /// Serves a request that `player` has given out, and leaves its frames to the caller.
    pub fn play(
        &mut self,
        player: &mut Player,
        request: DueRequest,
    ) -> Result<PlayedRequest, PlayError> {
        let played = self.engine.play_request(player, request, Sender::Local);
        self.finish_turn();
        played
    }

    /// Runs `count` frames, or fewer if `is_cancelled` says so before one of them.
    pub fn run_frames(&mut self, count: u64, is_cancelled: impl Fn() -> bool) {
        for _ in 0..count {
            if is_cancelled() || self.has_stopped() {
                break;
            }
            self.engine.run_due_frame();
        }
        self.finish_turn();
    }

    /// The pace at which frames would run on the wall clock.
    pub fn pace(&self) -> Pace {
        self.engine.pace()
    }

    /// Restarts the backend, as a `Quit` does.
    pub fn restart(&mut self) {
        self.engine.quit(self.now);
    }

    /// The backend's world, if it has one.
    pub fn simulation(&mut self) -> Option<&mut dyn Simulation> {
        self.engine.simulation()
    }
}

/// The listeners of a server that has no network. Only requests from sockets would ask for a port.
struct NoListeners;

impl Listeners for NoListeners {
    fn listen(&mut self, _: VehicleKey, _: u16) -> Result<u16, ListenError> {
        Err(ListenError {
            is_in_use: false,
            text: "this server has no network".to_owned(),
        })
    }

    fn close(&mut self, _: VehicleKey) {}
}
