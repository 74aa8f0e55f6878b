//! Makes a server's backends, which are the one of its start and those that uploads ask for, and
//! keeps their outcome.

use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use mock_admin::RunFailure;
use replay_backend::{Ledger, Summary};
use sim_backend::Content;
use tcom_capture::Capture;
use tcom_protocol::{Backend, Matching};
use tcom_server::Notices;

use crate::{Replay, Settings, StartError, verdict};

pub struct Backends {
    pub settings: Settings,
    pub user_path: PathBuf,
    /// The folder of uploaded data files.
    pub uploads: Option<PathBuf>,
    pub notices: Notices,
    /// Why the recording will not be whole, if it will not.
    pub recording_failure: Arc<OnceLock<String>>,
    pub made: Mutex<Made>,
}

#[derive(Default)]
pub struct Made {
    /// One for each simulation.
    content_senders: Vec<Sender<Content>>,
    /// That of the start, and that of the last upload.
    ledgers: [Option<Ledger>; 2],
    /// The summary of the uploaded replays which others have replaced.
    earlier: Option<Summary>,
}

impl Backends {
    fn made(&self) -> MutexGuard<'_, Made> {
        self.made.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A replay if there are captures, and else a simulation.
    pub fn first(&self, captures: &[Capture]) -> Result<Box<dyn Backend>, StartError> {
        if captures.is_empty() {
            self.simulation()
        } else {
            self.replay_of(&self.settings.replay, captures, 0)
        }
    }

    fn simulation(&self) -> Result<Box<dyn Backend>, StartError> {
        let Self {
            settings:
                Settings {
                    world,
                    home,
                    progress,
                    launches,
                    ..
                },
            user_path,
            uploads,
            notices,
            ..
        } = self;
        let home = home.as_ref().unwrap_or(user_path);
        let mut backend =
            world.simulation(user_path, home, uploads.as_deref(), notices, progress)?;
        if let Some(next_launch) = launches.clone() {
            backend.follow_launches(Box::new(move || next_launch.take()));
        }
        self.made().content_senders.push(backend.content_sender());
        Ok(Box::new(backend))
    }

    fn replay_of(
        &self,
        options: &Replay,
        captures: &[Capture],
        slot: usize,
    ) -> Result<Box<dyn Backend>, StartError> {
        let backend = options.backend(captures, || self.simulation(), &self.settings.progress)?;
        let mut made = self.made();
        if let Some(replaced) = made.ledgers[slot].replace(backend.ledger()) {
            made.earlier
                .get_or_insert_default()
                .add(replaced.summary(true));
        }
        Ok(Box::new(backend))
    }

    /// The summary of all replays together, since the start or else since the last reset, if there
    /// was any.
    pub fn replay_summary(&self, since_start: bool) -> Option<Summary> {
        let made = self.made();
        let mut all = made.earlier.clone().filter(|_| since_start);
        for ledger in made
            .ledgers
            .iter()
            .flatten()
            .filter(|ledger| since_start || ledger.is_serving())
        {
            all.get_or_insert_default().add(ledger.summary(since_start));
        }
        all
    }
}

impl mock_admin::Factory for Backends {
    fn misses(&self, since_start: bool) -> Vec<(String, u64)> {
        self.replay_summary(since_start).unwrap_or_default().misses
    }

    fn failures(&self, since_start: bool) -> Vec<RunFailure> {
        let report = if since_start {
            self.notices.report_since_start()
        } else {
            self.notices.report()
        };
        let mut failures = verdict::notice_failures(&self.notices, &report);
        if let Some(summary) = self.replay_summary(since_start) {
            failures.extend(verdict::replay_failures(
                &self.notices,
                summary,
                self.settings.replay.on_miss,
            ));
        }
        failures.extend(
            self.recording_failure
                .get()
                .map(|cause| verdict::recording_failure(cause)),
        );
        failures
    }

    fn forget_replays(&self) {
        let mut made = self.made();
        made.earlier = None;
        for slot in &mut made.ledgers {
            slot.take_if(|ledger| !ledger.is_serving());
            slot.iter().for_each(Ledger::forget);
        }
    }

    fn reload_content(&self) -> Result<(), String> {
        if self.settings.proxy.is_some() {
            return Err("a proxy has no use for data files".to_owned());
        }
        let load = || {
            Content::load(
                self.settings.world.scenarios.as_deref(),
                self.uploads.as_deref(),
            )
        };
        let mut loaded = Some(load().map_err(|error| error.to_string())?);
        let mut senders = std::mem::take(&mut self.made().content_senders);
        senders.retain(|sender| {
            loaded
                .take()
                .or_else(|| load().ok())
                .is_none_or(|content| sender.send(content).is_ok())
        });
        self.made().content_senders.extend(senders);
        Ok(())
    }

    fn replay(
        &self,
        paths: Vec<PathBuf>,
        matching: Option<Matching>,
    ) -> Result<Box<dyn Backend>, String> {
        if self.settings.proxy.is_some() {
            return Err("a proxy cannot replay".to_owned());
        }
        let mut options = self.settings.replay.clone();
        options.matching = matching.unwrap_or(options.matching);
        let captures = Capture::open_all(&paths).map_err(|error| error.to_string())?;
        self.replay_of(&options, &captures, 1)
            .map_err(|error| error.to_string())
    }
}
