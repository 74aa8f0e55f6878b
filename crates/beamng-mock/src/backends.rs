//! Makes a server's backends: the one of its start, and those that uploads ask for.

use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::sync::{Mutex, MutexGuard, PoisonError};

use replay_backend::{Ledger, Summary};
use sim_backend::Content;
use tcom_capture::Capture;
use tcom_protocol::{Backend, Matching};
use tcom_server::Notices;

use crate::{Replay, Settings, StartError};

/// Of replays that have been replaced, this many different misses are remembered.
const MAX_EARLIER_MISSES: usize = 100;

pub struct Backends {
    pub settings: Settings,
    pub user_path: PathBuf,
    /// The folder of uploaded data files.
    pub uploads: Option<PathBuf>,
    pub notices: Notices,
    pub made: Mutex<Made>,
}

#[derive(Default)]
pub struct Made {
    /// One for each simulation.
    content_senders: Vec<Sender<Content>>,
    /// That of the start, and that of the last upload.
    ledgers: [Option<Ledger>; 2],
    earlier_misses: Vec<(String, u64)>,
}

impl Backends {
    fn made(&self) -> MutexGuard<'_, Made> {
        self.made.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A replay if there are captures, and else a simulation.
    pub fn first(&self, captures: &[Capture]) -> Result<Box<dyn Backend>, StartError> {
        if captures.is_empty() { self.simulation() } else { self.replay_of(&self.settings.replay, captures, 0) }
    }

    fn simulation(&self) -> Result<Box<dyn Backend>, StartError> {
        let Self { settings: Settings { world, home, progress, .. }, user_path, uploads, notices, .. } = self;
        let home = home.as_ref().unwrap_or(user_path);
        let backend = world.simulation(user_path, home, uploads.as_deref(), notices, progress)?;
        self.made().content_senders.push(backend.content_sender());
        Ok(Box::new(backend))
    }

    fn replay_of(&self, options: &Replay, captures: &[Capture], slot: usize) -> Result<Box<dyn Backend>, StartError> {
        let backend = options.backend(captures, || self.simulation(), &self.settings.progress)?;
        let mut made = self.made();
        let replaced = made.ledgers[slot].replace(backend.ledger());
        made.earlier_misses.extend(replaced.iter().flat_map(|ledger| ledger.misses(true)));
        made.earlier_misses.truncate(MAX_EARLIER_MISSES);
        Ok(Box::new(backend))
    }

    /// That of all replays together, if there was any.
    pub fn replay_summary(&self) -> Option<Summary> {
        let made = self.made();
        let mut summary = made.ledgers.iter().flatten().map(Ledger::summary).reduce(|mut all, next| {
            all.misses.extend(next.misses);
            all.unused.extend(next.unused);
            all.miss_count += next.miss_count;
            all
        })?;
        summary.miss_count += made.earlier_misses.iter().map(|(_, count)| count).sum::<u64>();
        summary.misses.extend(made.earlier_misses.iter().cloned());
        Some(summary)
    }
}

impl mock_admin::Factory for Backends {
    fn misses(&self, since_start: bool) -> Vec<(String, u64)> {
        let made = self.made();
        let earlier = made.earlier_misses.iter().filter(|_| since_start).cloned();
        earlier.chain(made.ledgers.iter().flatten().flat_map(|ledger| ledger.misses(since_start))).collect()
    }

    fn reload_content(&self) -> Result<(), String> {
        if self.settings.proxy.is_some() {
            return Err("a proxy has no use for data files".to_owned());
        }
        let load = || Content::load(self.settings.world.scenarios.as_deref(), self.uploads.as_deref());
        let mut loaded = Some(load().map_err(|error| error.to_string())?);
        let mut senders = std::mem::take(&mut self.made().content_senders);
        senders
            .retain(|sender| loaded.take().or_else(|| load().ok()).is_none_or(|content| sender.send(content).is_ok()));
        self.made().content_senders.extend(senders);
        Ok(())
    }

    fn replay(&self, paths: Vec<PathBuf>, matching: Option<Matching>) -> Result<Box<dyn Backend>, String> {
        if self.settings.proxy.is_some() {
            return Err("a proxy cannot replay".to_owned());
        }
        let mut options = self.settings.replay.clone();
        options.matching = matching.unwrap_or(options.matching);
        let captures = Capture::open_all(&paths).map_err(|error| error.to_string())?;
        self.replay_of(&options, &captures, 1).map_err(|error| error.to_string())
    }
}
