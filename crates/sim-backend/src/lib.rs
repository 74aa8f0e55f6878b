//! Answers BeamNG.tech requests from the simulation.
//!
//! It turns wire messages into calls on `sim-core`, and reads data files and the user folder. It
//! opens no socket.

mod captures;
mod content;
mod export;
mod fittings;
mod game;
mod geometry;
mod handlers;
mod logging;
mod lua;
mod maps;
mod offstage;
mod parts;
mod plan_view;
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

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};

use sim_core::GameRelease;
use tcom_protocol::{
    Aftermath, Backend, Call, Dialect, Failure, Host, Notice, NoticeKind, Origin, Pace, Reply,
    Request, Simulation, Work,
};

use captures::Captures;
pub use content::{Content, ContentError};
use game::Game;
use handlers::Context;
use offstage::Offstage;
pub use plan_view::scene_of_prefab;
use sensors::Threads;
pub use user_folder::{UserFolder, VERSION_FOLDER};

/// The folders that clients are told of, as they see them.
#[derive(Debug, Clone)]
pub struct ReportedPaths {
    /// Stands for the game's installation.
    pub home: PathBuf,
    /// The user folder, without the version folder in it.
    pub user: String,
}

/// The flags with which a client has launched the game, where that launch has led to this
/// simulation.
#[derive(Debug, Clone, Default)]
pub struct LaunchFlags {
    /// The game's `-userpath`.
    pub user_path: Option<PathBuf>,
    /// Whether the launch has `-gfx null`.
    pub lacks_gpu: bool,
    /// The chunks of `-lua`.
    pub lua: Vec<String>,
}

/// Gives the launch that has been announced since it was last called, if any.
pub type Launches = Box<dyn FnMut() -> Option<LaunchFlags> + Send>;

/// Why the scenario named at start-up cannot be loaded.
#[derive(Debug, thiserror::Error)]
#[error("cannot start in '{name}': {cause}")]
pub struct StartError {
    name: String,
    cause: String,
}

/// What is no part of a snapshot. All but the captures outlives a restart of the game.
struct Installation {
    content: Content,
    user_folder: UserFolder,
    paths: ReportedPaths,
    has_gpu: bool,
    threads: Threads,
    captures: Captures,
    /// The levels of which the log has said that they are stand-ins.
    introduced_levels: BTreeSet<String>,
}

/// A [`Backend`] that simulates.
pub struct SimBackend {
    installation: Installation,
    game: Game,
    game_at_start: Game,
    offstage: Offstage,
    new_content: (Sender<Content>, Receiver<Content>),
    launches: Option<Launches>,
    before_launch: BeforeLaunch,
    /// The release that the last client to say `Hello` expects. It outlasts resets and snapshots.
    release: Option<&'static GameRelease>,
}

/// The settings that a launch has replaced until the next restart.
#[derive(Default)]
struct BeforeLaunch {
    user_folder_and_reported_path: Option<(UserFolder, String)>,
    has_gpu: Option<bool>,
}

impl SimBackend {
    /// A game in its main menu.
    pub fn new(content: Content, user_folder: UserFolder, paths: ReportedPaths) -> Self {
        let (threads, captures, introduced_levels) = Default::default();
        let installation = Installation {
            content,
            user_folder,
            paths,
            has_gpu: true,
            threads,
            captures,
            introduced_levels,
        };
        let (game, game_at_start, offstage) = Default::default();
        Self {
            installation,
            game,
            game_at_start,
            offstage,
            new_content: mpsc::channel(),
            launches: None,
            before_launch: BeforeLaunch::default(),
            release: None,
        }
    }

    /// What is sent there replaces its data files from the next request on. What is loaded stays as
    /// it is.
    pub fn content_sender(&self) -> Sender<Content> {
        self.new_content.0.clone()
    }

    /// Loads and starts a scenario, now and after every restart. Gives the notices that loading it
    /// raises.
    pub fn start_in(&mut self, name: &str) -> Result<Vec<Notice>, StartError> {
        let failed = |cause: String| StartError {
            name: name.to_owned(),
            cause,
        };
        let Installation {
            content,
            user_folder,
            ..
        } = &self.installation;
        let found = scenario_store::find(content, user_folder, name);
        let scenario = found
            .and_then(|scenario| scenario_store::with_level_items(user_folder, scenario))
            .map_err(failed)?;
        self.installation.introduce_level(&scenario.level);
        let notices = self.game.load(scenario, &self.installation.content);
        self.game.start();
        self.keep_as_start();
        Ok(notices)
    }

    /// Decides where the AI wanders and what noise the sensors have, now and after every restart.
    pub fn set_seed(&mut self, seed: u64) {
        (self.game.world.seed, self.game_at_start.world.seed) = (seed, seed);
    }

    /// Switches the sensors' noise on or off, now and after every restart.
    pub fn set_noise(&mut self, is_on: bool) {
        (
            self.game.sensors.is_noiseless,
            self.game_at_start.sensors.is_noiseless,
        ) = (!is_on, !is_on);
    }

    /// Without one it refuses rendered sensors, as the game does.
    pub fn set_gpu(&mut self, is_there: bool) {
        self.installation.has_gpu = is_there;
    }

    /// How many threads render; by default one a core.
    pub fn set_threads(&mut self, count: Option<NonZeroUsize>) {
        self.installation.threads = Threads::new(count);
    }

    /// Asks there at each `Hello`, and takes a launch's settings for the rest of that run of the
    /// game.
    pub fn follow_launches(&mut self, launches: Launches) {
        self.launches = Some(launches);
    }

    fn take_launch(&mut self, host: &mut dyn Host) -> Result<(), Failure> {
        let Some(LaunchFlags {
            user_path,
            lacks_gpu,
            lua,
        }) = self.launches.as_mut().and_then(|next| next())
        else {
            return Ok(());
        };
        if !host.is_only_client() {
            let message = "a second game is launched while the first has a client, and both share one world; \
                start a server for each";
            host.notice(Notice::new(NoticeKind::Message, message))?;
        }
        self.undo_launch();
        let Installation {
            user_folder,
            paths,
            has_gpu,
            ..
        } = &mut self.installation;
        if let Some(path) = user_path {
            let unusable = |error| {
                Failure::error(format!(
                    "Cannot use {} as the user folder: {error}",
                    path.display()
                ))
            };
            let folder = std::mem::replace(user_folder, UserFolder::open(&path).map_err(unusable)?);
            self.before_launch.user_folder_and_reported_path = Some((
                folder,
                std::mem::replace(&mut paths.user, path.display().to_string()),
            ));
        }
        if lacks_gpu {
            self.before_launch.has_gpu = Some(std::mem::replace(has_gpu, false));
        }
        for chunk in lua {
            self.run_offstage(|context| {
                lua::run_chunk(context, None, chunk.into(), false).map(drop)
            });
        }
        Ok(())
    }

    fn take_release(&mut self) {
        self.game.world.release = self.release.unwrap_or(self.game.world.release);
    }

    fn undo_launch(&mut self) {
        if let Some((folder, reported)) = self.before_launch.user_folder_and_reported_path.take() {
            (self.installation.user_folder, self.installation.paths.user) = (folder, reported);
        }
        if let Some(has_gpu) = self.before_launch.has_gpu.take() {
            self.installation.has_gpu = has_gpu;
        }
    }

    /// Makes the present state the one that a restart returns to.
    pub fn keep_as_start(&mut self) {
        self.game_at_start = self.game.snapshot();
    }

    /// Runs the game engine's Lua as the game's `-lua` flag does. Gives the notices that it raises.
    pub fn run_lua(&mut self, chunk: &str) -> Vec<Notice> {
        self.run_offstage(|context| {
            lua::run_chunk(context, None, chunk.to_owned().into(), false).map(drop)
        });
        self.take_notices()
    }

    fn run_offstage(&mut self, act: impl FnOnce(&mut Context) -> Result<(), Failure>) {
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
            &mut self.offstage,
        );
        if let Err(failure) = act(&mut context) {
            self.offstage
                .notices
                .push(Notice::new(NoticeKind::Lua, failure.to_string()));
        }
        self.game.sensors.follow_edits(&self.game.world);
    }

    fn play_on(&mut self) {
        let Some(mut playback) = self.installation.captures.playback.take() else {
            return;
        };
        let outcome = playback.advance(&mut self.game, &mut self.installation, &mut self.offstage);
        if outcome.as_ref().is_ok_and(|goes_on| *goes_on) {
            self.installation.captures.playback = Some(playback);
            return;
        }
        let (finished, quits) = playback.finish();
        let causes = outcome
            .err()
            .map(|error| error.to_string())
            .into_iter()
            .chain(finished.err().map(|error| error.to_string()));
        let causes = causes.map(|cause| self.installation.user_folder.in_clients_terms(&cause));
        self.offstage.notices.extend(causes.map(|cause| {
            Notice::new(
                NoticeKind::Lua,
                format!("a capture was not played to its end: {cause}"),
            )
        }));
        self.offstage.aftermath.quits |= quits;
        (
            self.installation.captures.is_playing,
            self.installation.captures.owed_frames,
        ) = (false, 0);
    }
}

impl Installation {
    fn introduce_level(&mut self, name: &str) {
        let Some(level) = self.content.level(name) else {
            return;
        };
        if level.is_stock && self.introduced_levels.insert(level.name.clone()) {
            tracing::info!(
                "level '{}' is a stand-in: invented roads and ground, not the game's map",
                level.name
            );
        }
    }
}

impl Backend for SimBackend {
    fn handle(&mut self, call: Call, host: &mut dyn Host) -> Vec<Reply> {
        if let Some(content) = self.new_content.1.try_iter().last() {
            self.installation.content = content;
        }
        if call.origin == Origin::Ge
            && call.request.kind() == Some("Hello")
            && let Err(failure) = self.take_launch(host)
        {
            return vec![failure.into()];
        }
        if self.release.is_none()
            || (call.origin == Origin::Ge && call.request.kind() == Some("Hello"))
        {
            self.release = Some(GameRelease::for_protocol(call.dialect.version.minor()));
        }
        self.take_release();
        let mut context = Context::new(&mut self.game, &mut self.installation, call, host);
        let (owner, world, recording) = (
            context.owner(),
            &context.game.world,
            &mut context.installation.captures.recording,
        );
        let vehicle = || {
            owner
                .and_then(|id| world.vehicle(id))
                .map(|vehicle| vehicle.identity.name.as_str())
        };
        if let Some(Err(error)) = recording
            .as_mut()
            .map(|recording| recording.add(call.request, vehicle(), world.time_s()))
        {
            *recording = None;
            let _ = context.raise([Notice::new(
                NoticeKind::Lua,
                format!("capturing requests has stopped: {error}"),
            )]);
        }
        handlers::dispatch(context)
    }

    fn pace(&self) -> Pace {
        let pace = self.game.pace();
        Pace {
            running: pace.running || self.installation.captures.is_playing,
            ..pace
        }
    }

    fn simulation(&mut self) -> Option<&mut dyn Simulation> {
        Some(self)
    }

    fn run_frame(&mut self) {
        self.take_release();
        let captures = &mut self.installation.captures;
        if !captures.is_playing || captures.owed_frames > 0 || self.game.pace().running {
            captures.owed_frames = captures.owed_frames.saturating_sub(1);
            self.run_offstage(|context| lua::run_frame(context, context.game.frame_s()));
            self.offstage.notices.extend(self.game.run_frame());
            self.offstage
                .notices
                .extend(handlers::stall_notices(&mut self.game.world));
        }
        self.play_on();
    }

    fn take_work(&mut self) -> Option<Work> {
        let streams =
            Some(self.game.sensors.take_streams(true)).filter(|streams| !streams.is_empty())?;
        let threads = self.installation.threads.clone();
        Some(Box::new(move || sensors::fill_streams(&threads, streams)))
    }

    fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.offstage.notices)
    }

    fn take_aftermath(&mut self) -> Aftermath {
        std::mem::take(&mut self.offstage.aftermath)
    }

    fn restart(&mut self) {
        self.undo_launch();
        self.installation
            .captures
            .playback
            .take()
            .map(captures::Playback::finish);
        (self.game, self.installation.captures) = (self.game_at_start.clone(), Captures::default());
    }

    fn reset(&mut self) {
        self.restart();
        self.offstage = Offstage::default();
    }
}
