//! The simulation as the server sees it.
//!
//! This file has the calls of the [`Backend`] trait. `launch` applies the flags with which a client
//! believes that it has launched the game, and `simulation` serves the HTTP API and the viewer.

mod launch;
mod simulation;

use backend_api::{
    Backend, Call, Effect, Host, Notice, NoticeKind, Origin, Pace, Playback, Sender, Simulation,
};
use sim_content::{Content, UserFolder, scenario_store};
use sim_core::GameRelease;
use sim_core::vehicle::Physics;
use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::mpsc::{self, Receiver};
use tcom_protocol::messages::Hello;
use tcom_protocol::{Dialect, Failure, Request};

use launch::OverriddenSettings;
pub use launch::{LaunchFlags, LaunchSource};

use crate::captures::Captures;
use crate::game::Game;
use crate::handlers::Context;
use crate::installation::{Installation, ReportedPaths};
use crate::sensors::RenderPool;
use crate::{ai_notices, handlers, sensors};

/// Why the scenario named at start-up cannot be loaded.
#[derive(Debug, thiserror::Error)]
#[error("cannot start in '{name}': {cause}")]
pub struct StartError {
    name: String,
    cause: String,
}

/// A [`Backend`] that answers requests by simulating the game.
pub struct SimBackend {
    installation: Installation,
    game: Game,
    /// The state that a restart returns to.
    game_at_start: Game,
    /// The effects of Lua that has run before there was a server to carry them out.
    launch_effects: Vec<Effect>,
    content_sender: mpsc::Sender<Content>,
    /// Receives data files that have been read again.
    content_receiver: Receiver<Content>,
    launch_source: Option<LaunchSource>,
    overridden_by_launch: OverriddenSettings,
    /// The game release that the last client to say `Hello` expects. It is kept outside `game` so
    /// that it outlasts resets and snapshots.
    release: Option<&'static GameRelease>,
}

impl SimBackend {
    /// Creates a backend whose game is in its main menu.
    pub fn new(content: Content, user_folder: UserFolder, paths: ReportedPaths) -> Self {
        let installation = Installation {
            content,
            user_folder,
            paths,
            has_gpu: true,
            render_pool: RenderPool::default(),
            captures: Captures::default(),
            logged_stand_ins: BTreeSet::new(),
        };
        let (content_sender, content_receiver) = mpsc::channel();
        Self {
            installation,
            game: Game::default(),
            game_at_start: Game::default(),
            launch_effects: Vec::new(),
            content_sender,
            content_receiver,
            launch_source: None,
            overridden_by_launch: OverriddenSettings::default(),
            release: None,
        }
    }

    /// Returns a channel for replacing the data files.
    ///
    /// New content applies from the next request on. The level and the vehicles that are already
    /// loaded stay as they are.
    pub fn content_sender(&self) -> mpsc::Sender<Content> {
        self.content_sender.clone()
    }

    /// Loads and starts a scenario, now and after every restart. Returns the notices that loading
    /// it raises.
    pub fn start_in_scenario(&mut self, name: &str) -> Result<Vec<Notice>, StartError> {
        let user_folder = &self.installation.user_folder;
        let scenario = scenario_store::find(&self.installation.content, user_folder, name)
            .and_then(|scenario| scenario_store::prepare_for_loading(user_folder, scenario))
            .map_err(|cause| StartError {
                name: name.to_owned(),
                cause,
            })?;

        self.installation.log_if_stand_in(&scenario.level);
        let notices = self.game.load(scenario, &self.installation.content);
        self.game.start_scenario();
        self.save_restart_state();
        Ok(notices)
    }

    /// Sets the model that moves new vehicles, now and after every restart.
    pub fn set_physics(&mut self, physics: Physics) {
        self.game.world.physics = physics;
        self.game_at_start.world.physics = physics;
    }

    /// Sets the seed of the AI's random routes and of the sensors' noise, now and after every
    /// restart.
    pub fn set_seed(&mut self, seed: u64) {
        self.game.world.seed = seed;
        self.game_at_start.world.seed = seed;
    }

    /// Switches the sensors' noise on or off, now and after every restart.
    pub fn set_noise(&mut self, is_on: bool) {
        self.game.sensors.is_noiseless = !is_on;
        self.game_at_start.sensors.is_noiseless = !is_on;
    }

    /// Sets whether the game has a GPU. Without a GPU, rendered sensors are refused, as in the
    /// game.
    pub fn set_gpu(&mut self, has_gpu: bool) {
        self.installation.has_gpu = has_gpu;
    }

    /// Sets the number of rendering threads. `None`, the default, means one for each core.
    pub fn set_threads(&mut self, count: Option<NonZeroUsize>) {
        self.installation.render_pool = RenderPool::new(count);
    }

    /// Makes the present state the one that a restart returns to.
    pub fn save_restart_state(&mut self) {
        self.game_at_start = self.game.snapshot();
    }

    /// Runs a chunk in the game engine's Lua, as the game's `-lua` flag does. Returns the notices
    /// that the chunk raises.
    pub fn run_lua(&mut self, chunk: &str) -> Vec<Notice> {
        let mut effects = Vec::new();
        self.run_engine_chunk(chunk.to_owned(), &mut effects);

        let mut notices = Vec::new();
        for effect in effects {
            match effect {
                Effect::Notice(notice) => notices.push(notice),
                other => self.launch_effects.push(other),
            }
        }
        notices
    }

    /// Has the server go on with a capture that Lua has started during a warm-up.
    pub fn resume_playback(&mut self, playback: Playback) {
        self.launch_effects
            .push(Effect::PlayCapture(Box::new(playback)));
    }

    /// Runs a chunk in the game engine's Lua, outside any request.
    fn run_engine_chunk(&mut self, chunk: String, effects: &mut Vec<Effect>) {
        self.run_in_background(effects, |context| {
            sim_lua::run_chunk(context, sim_lua::Owner::Engine, chunk.into(), false)?;
            Ok(())
        });
    }

    /// Runs Lua that no request has asked for. There is no client to send an error to, so a failure
    /// becomes a notice.
    fn run_in_background(
        &mut self,
        effects: &mut Vec<Effect>,
        action: impl FnOnce(&mut Context) -> Result<(), Failure>,
    ) {
        let call = Call {
            request: &Request::default(),
            origin: Origin::Ge,
            sender: Sender::Game,
            dialect: &Dialect::default(),
        };
        let mut context = Context::new(&mut self.game, &mut self.installation, call, effects, None);
        if let Err(failure) = action(&mut context) {
            effects.push(Effect::Notice(Notice::new(
                NoticeKind::Lua,
                failure.to_string(),
            )));
        }
        self.game.sensors.apply_world_edits(&self.game.world);
    }

    /// Makes the world behave as the release that the client expects. A restart or a restored
    /// snapshot may have brought back a world with another release.
    fn apply_release(&mut self) {
        if let Some(release) = self.release {
            self.game.world.release = release;
        }
    }
}

/// Appends the request to the capture that Lua has started, if there is one. A failed write ends
/// the capture.
fn record_request(context: &mut Context) {
    let vehicle_id = context.origin_vehicle_id();
    let Some(recording) = &mut context.installation.captures.recording else {
        return;
    };
    let world = &context.game.world;
    let vehicle_name = vehicle_id
        .and_then(|id| world.vehicle(id))
        .map(|vehicle| vehicle.identity.name.as_str());
    if let Err(error) = recording.record(context.call.request, vehicle_name, world.time_s()) {
        context.installation.captures.recording = None;
        let message = format!("capturing requests has stopped: {error}");
        // The request itself is served even if the host objects to the notice.
        let _ = context.raise_notices([Notice::new(NoticeKind::Lua, message)]);
    }
}

impl Backend for SimBackend {
    fn start(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.launch_effects)
    }

    fn handle(&mut self, call: Call, host: &mut dyn Host) -> Vec<Effect> {
        if let Some(content) = self.content_receiver.try_iter().last() {
            self.installation.content = content;
        }

        // The requests of a capture that the game plays are no client's. They neither launch a
        // game, nor choose its release, nor enter another capture.
        let is_from_client = call.sender != Sender::Game;
        let mut effects = Vec::new();
        let is_hello = is_from_client && call.origin == Origin::Ge && call.request.is(Hello::TYPE);
        if is_hello && let Err(failure) = self.apply_pending_launch(host, &mut effects) {
            effects.push(failure.into());
            return effects;
        }
        if is_hello || (is_from_client && self.release.is_none()) {
            self.release = Some(GameRelease::for_protocol(call.dialect.version.minor()));
        }
        self.apply_release();

        let mut context = Context::new(
            &mut self.game,
            &mut self.installation,
            call,
            &mut effects,
            Some(host),
        );
        if is_from_client {
            record_request(&mut context);
        }
        handlers::dispatch(&mut context);
        effects
    }

    fn pace(&self) -> Pace {
        self.game.pace()
    }

    fn run_frame(&mut self) -> Vec<Effect> {
        self.apply_release();

        let mut effects = Vec::new();
        self.run_in_background(&mut effects, |context| {
            sim_lua::run_frame(context, context.game.frame_s())
        });
        effects.extend(self.game.run_frame().into_iter().map(Effect::Notice));
        let stalls = ai_notices::take_stall_notices(&mut self.game.world);
        effects.extend(stalls.into_iter().map(Effect::Notice));
        effects
    }

    fn finish_frames(&mut self) -> Vec<Effect> {
        let readings = self.game.sensors.take_all_stream_updates();
        if readings.is_empty() {
            return Vec::new();
        }
        let pool = self.installation.render_pool.clone();
        vec![Effect::RunJob(Box::new(move || {
            sensors::write_streams(&pool, readings)
        }))]
    }

    fn simulation(&mut self) -> Option<&mut dyn Simulation> {
        Some(self)
    }

    fn restart(&mut self) {
        self.undo_launch();
        self.game = self.game_at_start.clone();
        self.installation.captures = Captures::default();
    }
}
