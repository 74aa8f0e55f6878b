//! Answers BeamNG.tech requests from the simulation.
//!
//! It turns wire messages into calls on `sim-core`, and reads data files and the user folder. It opens no socket.

mod content;
mod export;
mod game;
mod geometry;
mod handlers;
mod maps;
mod platoon;
mod prefab;
mod readings;
mod scenario;
mod scenario_store;
mod sensors;
mod text;
mod user_folder;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use tcom_protocol::{Backend, Call, Host, Notice, Pace, Reply, Work};

pub use content::{Content, ContentError};
use game::Game;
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

/// Why the scenario named at start-up cannot be loaded.
#[derive(Debug, thiserror::Error)]
#[error("cannot start in '{name}': {cause}")]
pub struct StartError {
    name: String,
    cause: String,
}

/// What outlives a restart of the game.
struct Installation {
    content: Content,
    user_folder: UserFolder,
    paths: ReportedPaths,
    threads: Threads,
    /// The levels of which the log has said that they are stand-ins.
    introduced_levels: BTreeSet<String>,
}

/// A [`Backend`] that simulates.
pub struct SimBackend {
    installation: Installation,
    game: Game,
    game_at_start: Game,
    /// What frames have brought up.
    untold: Vec<Notice>,
}

impl SimBackend {
    /// A game in its main menu.
    pub fn new(content: Content, user_folder: UserFolder, paths: ReportedPaths) -> Self {
        let (threads, introduced_levels) = Default::default();
        let installation = Installation { content, user_folder, paths, threads, introduced_levels };
        Self { installation, game: Game::default(), game_at_start: Game::default(), untold: Vec::new() }
    }

    /// Loads and starts a scenario, now and after every restart. Gives the notices that loading it raises.
    pub fn start_in(&mut self, name: &str) -> Result<Vec<Notice>, StartError> {
        let failed = |cause: String| StartError { name: name.to_owned(), cause };
        let Installation { content, user_folder, .. } = &self.installation;
        let found = scenario_store::find(content, user_folder, name);
        let scenario =
            found.and_then(|scenario| scenario_store::with_level_items(user_folder, scenario)).map_err(failed)?;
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
        (self.game.sensors.is_noiseless, self.game_at_start.sensors.is_noiseless) = (!is_on, !is_on);
    }

    /// How many threads render; by default one a core.
    pub fn set_threads(&mut self, count: Option<NonZeroUsize>) {
        self.installation.threads = Threads::new(count);
    }

    /// Makes the present state the one that a restart returns to.
    pub fn keep_as_start(&mut self) {
        self.game_at_start = self.game.clone();
    }
}

impl Installation {
    fn introduce_level(&mut self, name: &str) {
        let Some(level) = self.content.level(name) else { return };
        if level.is_stock && self.introduced_levels.insert(level.name.clone()) {
            tracing::info!("level '{}' is a stand-in: invented roads and ground, not the game's map", level.name);
        }
    }
}

impl Backend for SimBackend {
    fn handle(&mut self, call: Call, host: &mut dyn Host) -> Vec<Reply> {
        let Self { game, installation, .. } = self;
        handlers::dispatch(handlers::Context { game, installation, call, host, rendering: None })
    }

    fn pace(&self) -> Pace {
        self.game.pace()
    }

    fn run_frame(&mut self) {
        self.game.run_frame();
        self.untold.extend(self.game.world.vehicles_mut().filter_map(handlers::stall_notice));
    }

    fn take_work(&mut self) -> Option<Work> {
        let streams = Some(self.game.sensors.take_streams(true)).filter(|streams| !streams.is_empty())?;
        let threads = self.installation.threads.clone();
        Some(Box::new(move || sensors::fill_streams(&threads, streams)))
    }

    fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.untold)
    }

    fn restart(&mut self) {
        self.game = self.game_at_start.clone();
    }
}
