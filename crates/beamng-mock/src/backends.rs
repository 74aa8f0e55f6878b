//! Builds a server's backends: the one that it starts with, and the replays that are uploaded
//! through the HTTP API. Also collects the results of those replays.

use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use backend_api::{Backend, Matching};
use mock_admin::RunFailure;
use replay_backend::{ReplayMonitor, Summary};
use server_core::Notices;
use sim_content::Content;
use tcom_capture::Capture;

use crate::{ReplayOptions, Settings, StartError, verdict};

/// Builds the backends of one server, and reports how their run has gone. The server's owner and
/// its HTTP API share this value.
pub struct Backends {
    pub settings: Settings,
    /// The root of the user folder.
    pub user_path: PathBuf,
    /// The folder of uploaded data files, if the HTTP API is on.
    pub uploads_path: Option<PathBuf>,
    pub notices: Notices,
    /// The reason why the recording is incomplete. A recorder sets it when it fails.
    pub recording_failure: Arc<OnceLock<String>>,
    pub handles: Mutex<BackendHandles>,
}

/// Handles to the backends built so far. The backends themselves belong to the server's task.
#[derive(Default)]
pub struct BackendHandles {
    /// One channel to each simulation, for reloaded data files.
    content_senders: Vec<Sender<Content>>,
    /// The results of the replay that the server started with.
    startup_ledger: Option<ReplayMonitor>,
    /// The results of the replay that was uploaded last.
    upload_ledger: Option<ReplayMonitor>,
    /// The combined results of the uploaded replays that later uploads have replaced.
    replaced_summary: Option<Summary>,
}

/// Where the captures of a replay have come from.
#[derive(Clone, Copy)]
enum ReplayOrigin {
    Startup,
    Upload,
}

impl Backends {
    fn handles(&self) -> MutexGuard<'_, BackendHandles> {
        self.handles.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Builds the backend that the server starts with: a replay if there are captures, and
    /// otherwise a simulation.
    pub fn build_initial(&self, captures: &[Capture]) -> Result<Box<dyn Backend>, StartError> {
        if captures.is_empty() {
            self.build_simulation()
        } else {
            self.build_replay(&self.settings.replay, captures, ReplayOrigin::Startup)
        }
    }

    fn build_simulation(&self) -> Result<Box<dyn Backend>, StartError> {
        let settings = &self.settings;
        let home = settings.home.as_ref().unwrap_or(&self.user_path);
        let mut backend = settings.simulation.build_backend(
            &self.user_path,
            home,
            self.uploads_path.as_deref(),
            &self.notices,
            &settings.progress,
        )?;
        if let Some(launch_file) = settings.launch_file.clone() {
            backend.set_launch_source(Box::new(move || launch_file.take()));
        }
        self.handles()
            .content_senders
            .push(backend.content_sender());
        Ok(Box::new(backend))
    }

    fn build_replay(
        &self,
        options: &ReplayOptions,
        captures: &[Capture],
        origin: ReplayOrigin,
    ) -> Result<Box<dyn Backend>, StartError> {
        let build_fallback = || self.build_simulation();
        let backend = options.build_backend(captures, build_fallback, &self.settings.progress)?;

        let mut handles = self.handles();
        let slot = match origin {
            ReplayOrigin::Startup => &mut handles.startup_ledger,
            ReplayOrigin::Upload => &mut handles.upload_ledger,
        };
        if let Some(replaced) = slot.replace(backend.monitor()) {
            let total = handles.replaced_summary.get_or_insert_default();
            total.add(replaced.summary(true));
        }
        Ok(Box::new(backend))
    }

    /// Sums up all replays since the server's start or, unless `since_start`, since the last reset.
    /// Returns `None` if there was no replay in that time.
    pub fn replay_summary(&self, since_start: bool) -> Option<Summary> {
        let handles = self.handles();
        let mut total = if since_start {
            handles.replaced_summary.clone()
        } else {
            None
        };
        for ledger in handles.startup_ledger.iter().chain(&handles.upload_ledger) {
            if since_start || ledger.is_serving() {
                total
                    .get_or_insert_default()
                    .add(ledger.summary(since_start));
            }
        }
        total
    }
}

impl mock_admin::BackendFactory for Backends {
    fn misses(&self, since_start: bool) -> Vec<(String, u64)> {
        self.replay_summary(since_start).unwrap_or_default().misses
    }

    fn failures(&self, since_start: bool) -> Vec<RunFailure> {
        let report = if since_start {
            self.notices.report_since_start()
        } else {
            self.notices.report_since_reset()
        };
        let mut failures = verdict::notice_failures(&self.notices, &report);
        if let Some(summary) = self.replay_summary(since_start) {
            let on_miss = self.settings.replay.on_miss;
            failures.extend(verdict::replay_failures(&self.notices, summary, on_miss));
        }
        if let Some(cause) = self.recording_failure.get() {
            failures.push(verdict::recording_failure(cause));
        }
        failures
    }

    fn forget_replays(&self) {
        let handles = &mut *self.handles();
        handles.replaced_summary = None;
        for slot in [&mut handles.startup_ledger, &mut handles.upload_ledger] {
            match slot {
                Some(ledger) if ledger.is_serving() => ledger.clear(),
                _ => *slot = None,
            }
        }
    }

    fn reload_content(&self) -> Result<(), String> {
        if self.settings.proxy.is_some() {
            return Err("a proxy has no use for data files".to_owned());
        }
        let scenarios = self.settings.simulation.scenarios.as_deref();
        let load = || Content::load(scenarios, self.uploads_path.as_deref());

        // The first load reports mistakes in the files, even if no simulation is running.
        let mut loaded = Some(load().map_err(|error| error.to_string())?);

        // Each further simulation gets a load of its own, during which the lock is not held.
        let mut senders = std::mem::take(&mut self.handles().content_senders);
        senders.retain(|sender| match loaded.take().or_else(|| load().ok()) {
            // Sending fails once the simulation has been dropped.
            Some(content) => sender.send(content).is_ok(),
            None => true,
        });
        self.handles().content_senders.extend(senders);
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
        if let Some(matching) = matching {
            options.matching = matching;
        }
        let captures = Capture::open_all(&paths).map_err(|error| error.to_string())?;
        self.build_replay(&options, &captures, ReplayOrigin::Upload)
            .map_err(|error| error.to_string())
    }
}
