//! Answers BeamNG.tech requests from the simulation.
//!
//! This crate turns wire messages into calls on `sim-core`, and reads data files and the user
//! folder. It opens no socket. The server drives it through [`SimBackend`], which holds the state
//! in two parts: `Game` is everything that a restart of the game resets, and `Installation` is what
//! surrounds the game, such as the data files.
//!
//! 1. At start-up, the owner reads the data files into [`Content`], calls [`SimBackend::new`], and
//!    may load a scenario with [`SimBackend::start_in_scenario`].
//! 2. For each request the server calls [`Backend::handle`], and `handlers` picks the function that
//!    serves the request's type. A handler reads or edits the game, with the help of `prefab`,
//!    `scenario_store`, `readings`, `export` and the like. A reply that needs rendering is handed
//!    to the server as a job for another thread.
//! 3. For each frame the server calls [`Backend::run_frame`]. That runs Lua's frame hooks, moves
//!    the world, updates `sensors` and `logging`, and sends the due requests of a capture that is
//!    being played. No request is there to carry the effects of a frame, so `background_host` keeps
//!    them until the server fetches them.
//! 4. When a client quits, [`Backend::restart`] puts the game back to its state at start-up.
//!
//! The HTTP API and the viewer reach the world through `simulation` and `viewer`.

mod background_host;
mod captures;
mod content;
mod export;
mod game;
mod geometry;
mod handlers;
mod launch;
mod logging;
mod lua;
mod maps;
mod parts;
mod platoon;
mod prefab;
mod readings;
mod scenario;
mod scenario_store;
mod sensors;
mod simulation;
mod spellings;
mod user_folder;
mod vehicle_order;
mod vehicle_session;
mod viewer;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};

use sim_core::GameRelease;
use tcom_protocol::{
    Aftermath, Backend, Call, Dialect, Failure, Host, Job, Notice, NoticeKind, Origin, Pace, Reply,
    Request, Simulation,
};

use background_host::BackgroundHost;
use captures::Captures;
pub use content::{Content, ContentError};
use game::Game;
use handlers::Context;
use launch::OverriddenSettings;
pub use launch::{LaunchFlags, LaunchSource};
use sensors::RenderPool;
pub use user_folder::{UserFolder, VERSION_FOLDER};
pub use viewer::map_view_of_prefab;

/// The folders that clients are told about, as paths on the client's machine.
#[derive(Debug, Clone)]
pub struct ReportedPaths {
    /// The folder that stands for the game's installation.
    pub home: PathBuf,
    /// The user folder, without the version folder in it.
    pub user: String,
}

/// Why the scenario named at start-up cannot be loaded.
#[derive(Debug, thiserror::Error)]
#[error("cannot start in '{name}': {cause}")]
pub struct StartError {
    name: String,
    cause: String,
}

/// The files and resources around the game, which are not part of a snapshot.
///
/// Every field but `captures` outlives a restart of the game.
struct Installation {
    content: Content,
    user_folder: UserFolder,
    paths: ReportedPaths,
    has_gpu: bool,
    render_pool: RenderPool,
    captures: Captures,
    /// The levels that the log has already described as stand-ins.
    logged_stand_ins: BTreeSet<String>,
}

impl Installation {
    /// Logs, once for each stock level, that the level is not the game's map of that name.
    fn log_if_stand_in(&mut self, level_name: &str) {
        let Some(level) = self.content.level(level_name) else {
            return;
        };
        if level.is_stock && self.logged_stand_ins.insert(level.name.clone()) {
            tracing::info!(
                "level '{}' is a stand-in: invented roads and ground, not the game's map",
                level.name
            );
        }
    }
}

/// A [`Backend`] that answers requests by simulating the game.
pub struct SimBackend {
    installation: Installation,
    game: Game,
    /// The state that a restart returns to.
    game_at_start: Game,
    background_host: BackgroundHost,
    content_sender: Sender<Content>,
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
            background_host: BackgroundHost::default(),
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
    pub fn content_sender(&self) -> Sender<Content> {
        self.content_sender.clone()
    }

    /// Loads and starts a scenario, now and after every restart. Returns the notices that loading
    /// it raises.
    pub fn start_in_scenario(&mut self, name: &str) -> Result<Vec<Notice>, StartError> {
        let user_folder = &self.installation.user_folder;
        let scenario = scenario_store::find(&self.installation.content, user_folder, name)
            .and_then(|scenario| scenario_store::with_level_items(user_folder, scenario))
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
        self.run_engine_chunk(chunk.to_owned());
        self.take_notices()
    }

    /// Runs a chunk in the game engine's Lua, outside any request.
    fn run_engine_chunk(&mut self, chunk: String) {
        self.run_in_background(|context| {
            lua::run_chunk(context, None, chunk.into(), false)?;
            Ok(())
        });
    }

    /// Runs Lua that no request has asked for. There is no client to send an error to, so a failure
    /// becomes a notice.
    fn run_in_background(&mut self, action: impl FnOnce(&mut Context) -> Result<(), Failure>) {
        let call = Call {
            request: &Request::default(),
            origin: Origin::Ge,
            socket: 0,
            dialect: &Dialect::default(),
        };
        let mut context = Context::new(
            &mut self.game,
            &mut self.installation,
            call,
            &mut self.background_host,
        );
        if let Err(failure) = action(&mut context) {
            let notice = Notice::new(NoticeKind::Lua, failure.to_string());
            self.background_host.notices.push(notice);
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

    /// Sends the due requests of the capture that is being played, if there is one, and cleans up
    /// when the capture ends.
    fn advance_playback(&mut self) {
        let Some(mut playback) = self.installation.captures.playback.take() else {
            return;
        };
        let has_more = playback.advance(
            &mut self.game,
            &mut self.installation,
            &mut self.background_host,
        );
        if matches!(has_more, Ok(true)) {
            self.installation.captures.playback = Some(playback);
            return;
        }

        let (written, quits) = playback.finish();
        let errors = [
            has_more.err().map(|error| error.to_string()),
            written.err().map(|error| error.to_string()),
        ];
        for error in errors.into_iter().flatten() {
            let cause = self.installation.user_folder.in_clients_terms(&error);
            let message = format!("a capture was not played to its end: {cause}");
            let notice = Notice::new(NoticeKind::Lua, message);
            self.background_host.notices.push(notice);
        }
        self.background_host.effects.quits |= quits;
        self.installation.captures.is_playing = false;
        self.installation.captures.owed_frames = 0;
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
    if let Err(error) = recording.add(context.call.request, vehicle_name, world.time_s()) {
        context.installation.captures.recording = None;
        let message = format!("capturing requests has stopped: {error}");
        // The request itself is served even if the host objects to the notice.
        let _ = context.raise_notices([Notice::new(NoticeKind::Lua, message)]);
    }
}

impl Backend for SimBackend {
    fn handle(&mut self, call: Call, host: &mut dyn Host) -> Vec<Reply> {
        if let Some(content) = self.content_receiver.try_iter().last() {
            self.installation.content = content;
        }

        let is_hello = call.origin == Origin::Ge && call.request.kind() == Some("Hello");
        if is_hello && let Err(failure) = self.apply_pending_launch(host) {
            return vec![failure.into()];
        }
        if is_hello || self.release.is_none() {
            self.release = Some(GameRelease::for_protocol(call.dialect.version.minor()));
        }
        self.apply_release();

        let mut context = Context::new(&mut self.game, &mut self.installation, call, host);
        record_request(&mut context);
        handlers::dispatch(context)
    }

    fn pace(&self) -> Pace {
        let pace = self.game.pace();
        // A capture that is being played needs frames even while the game is paused.
        Pace {
            running: pace.running || self.installation.captures.is_playing,
            ..pace
        }
    }

    fn simulation(&mut self) -> Option<&mut dyn Simulation> {
        Some(self)
    }

    fn run_frame(&mut self) {
        self.apply_release();

        // While a capture plays in a paused game, only the frames of a `Step` move the world.
        let captures = &mut self.installation.captures;
        let moves_world =
            !captures.is_playing || captures.owed_frames > 0 || self.game.pace().running;
        if moves_world {
            captures.owed_frames = captures.owed_frames.saturating_sub(1);
            self.run_in_background(|context| lua::run_frame(context, context.game.frame_s()));
            let notices = &mut self.background_host.notices;
            notices.extend(self.game.run_frame());
            notices.extend(handlers::take_stall_notices(&mut self.game.world));
        }
        self.advance_playback();
    }

    fn take_work(&mut self) -> Option<Job> {
        let readings = self.game.sensors.take_all_stream_updates();
        if readings.is_empty() {
            return None;
        }
        let pool = self.installation.render_pool.clone();
        Some(Box::new(move || sensors::write_streams(&pool, readings)))
    }

    fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.background_host.notices)
    }

    fn take_aftermath(&mut self) -> Aftermath {
        std::mem::take(&mut self.background_host.effects)
    }

    fn restart(&mut self) {
        self.undo_launch();
        if let Some(playback) = self.installation.captures.playback.take() {
            // This run of the game is over, so there is nobody to report a failure to.
            let _ = playback.finish();
        }
        self.game = self.game_at_start.clone();
        self.installation.captures = Captures::default();
    }

    fn reset(&mut self) {
        self.restart();
        self.background_host = BackgroundHost::default();
    }
}
