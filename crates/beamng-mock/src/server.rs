//! A complete server that runs on background threads of its owner's process.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use mock_admin::viewer::{self, LiveView, TrafficObserver};
use mock_admin::{AccessPolicy, ApiContext, BackendFactory, RunFailure, UploadedFiles, Uploads};
use replay_backend::Summary;
use server_core::{Notices, OnQuit, Options, RulesHandle};
use sim_content::VERSION_FOLDER;
use tcom_capture::{Capture, Outputs, text};
use tcom_rules::{Journal, Rule, RuleSet, RulesFile};
use tcom_server::{Responder, Server, ServerHandle};

use crate::backends::Backends;
use crate::recording::DraftRecording;
use crate::reply_source::ReplySource;
use crate::worker::Worker;
use crate::{Settings, StartError, TemporaryUserFolder, recording};

const MAX_RULES_FILE_BYTES: u64 = 32 << 20;

/// A running server. Dropping the server stops it, and removes its temporary user folder unless
/// clients have written results there.
pub struct MockServer {
    address: SocketAddr,
    admin_address: Option<SocketAddr>,
    backends: Arc<Backends>,
    rules: RulesHandle,
    handle: ServerHandle,
    /// The exit status of the rule that has ended the server, if one has.
    exit_status: Arc<OnceLock<u8>>,
    /// The new recording, if `--record` names a file that exists already.
    draft: Option<DraftRecording>,
    /// The thread that serves the game's protocol.
    server_worker: Worker,
    /// The HTTP API has a thread of its own, so that a slow frame does not fail a health check.
    _admin_worker: Option<Worker>,
    temporary_user_folder: Option<TemporaryUserFolder>,
    /// The files uploaded into the user folder, which do not count as results of clients.
    uploaded_files: Option<UploadedFiles>,
}

impl MockServer {
    /// Starts a server, and returns once every port accepts connections.
    pub fn start(settings: &Settings) -> Result<Self, StartError> {
        let notices = settings.simulation.new_notices();
        let rules = load_rules(settings)?;
        let (user_path, temporary_user_folder) = choose_user_folder(settings)?;
        let captures = Capture::open_all(&settings.replay.captures)?;

        // No recording may replace a file that the server reads.
        let mut inputs: Vec<_> = captures.iter().flat_map(Capture::protected_files).collect();
        inputs.extend(settings.simulation.warm_up.clone());
        inputs.extend(settings.rules.clone());

        let recording_failure = Arc::new(OnceLock::new());
        let mut draft = None;
        // The recorder writes the first of these paths, and a draft later moves to the second.
        let mut recording_paths = Vec::new();
        if let Some(path) = &settings.record {
            Outputs::new(&inputs, settings.overwrite).check(path)?;
            if path.is_file() {
                let finishes_at_quit = !settings.has_command;
                let new = DraftRecording::new(path, finishes_at_quit, recording_failure.clone())?;
                recording_paths.push(new.path.clone());
                draft = Some(new);
            }
            recording_paths.push(path.clone());
        }

        // A reset may empty a temporary user folder, unless a request capture is written there.
        let owns_user_folder = temporary_user_folder.is_some() && !settings.captures_requests;
        let uploads = match settings.http_port() {
            Some(_) => Some(Uploads::new(
                user_path.join(VERSION_FOLDER),
                owns_user_folder,
            )?),
            None => None,
        };
        let uploaded_files = uploads.as_ref().map(Uploads::uploaded_files);

        let backends = Arc::new(Backends {
            settings: settings.clone(),
            user_path: user_path.clone(),
            uploads_path: uploads.as_ref().map(Uploads::scenarios_folder),
            notices: notices.clone(),
            recording_failure: recording_failure.clone(),
            handles: Default::default(),
        });
        let responder = match &settings.proxy {
            Some(upstream) => Responder::Game(upstream.clone()),
            None => Responder::Backend(backends.build_initial(&captures)?),
        };
        let source = if settings.proxy.is_some() {
            ReplySource::Proxy
        } else if captures.is_empty() {
            ReplySource::Simulation
        } else {
            ReplySource::Replay
        };

        let exit_status = Arc::new(OnceLock::new());
        let ((address, handle, admin), server_worker) = Worker::spawn("server", || {
            let options = server_options(settings)?;
            let mut server =
                Server::bind(options, rules.clone(), notices.clone()).map_err(StartError::Port)?;

            let mut admin = None;
            if let Some(port) = settings.http_port()
                && let Some(uploads) = uploads
            {
                let paths = recording_paths.clone();
                admin = Some(spawn_admin(
                    &mut server,
                    port,
                    uploads,
                    &backends,
                    &rules,
                    source,
                    paths,
                )?);
            }

            // The recorders come last, so that a server that cannot start leaves no file behind.
            if let Some(path) = recording_paths.first() {
                let failure = recording_failure.clone();
                let recorder =
                    recording::start_tcap_recorder(settings, path, source, &inputs, failure)?;
                server.add_tap(Box::new(recorder));
            }
            if settings.captures_requests {
                let failure = recording_failure.clone();
                let recorder = recording::start_debug_recorder(&user_path, &inputs, failure)?;
                server.add_tap(Box::new(recorder));
            }
            if let Some(draft) = &draft {
                server.add_tap(Box::new(draft.clone()));
            }

            let started = (server.addresses()[0], server.handle(), admin);
            Ok((started, run_server(server, responder, exit_status.clone())))
        })?;

        let (admin_address, admin_worker) = admin.unzip();
        Ok(Self {
            address,
            admin_address,
            backends,
            rules,
            handle,
            exit_status,
            draft,
            server_worker,
            _admin_worker: admin_worker,
            temporary_user_folder,
            uploaded_files,
        })
    }

    /// Returns the address of the first game-engine port.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Returns the address of the HTTP API, or `None` if the API is off.
    pub fn admin_address(&self) -> Option<SocketAddr> {
        self.admin_address
    }

    /// Returns the notices, which tell what the server has invented or ignored.
    pub fn notices(&self) -> &Notices {
        &self.backends.notices
    }

    /// Returns the handle to the server's rules and journal.
    pub fn steering(&self) -> &RulesHandle {
        &self.rules
    }

    /// Returns the handle that resets, inspects and changes the server's world. Any executor can
    /// await its methods.
    pub fn control(&self) -> &ServerHandle {
        &self.handle
    }

    /// Returns the status with which a rule's `exit` has ended the server, if one has. Such a rule
    /// does not end the process.
    pub fn exit_status(&self) -> Option<u8> {
        self.exit_status.get().copied()
    }

    /// Returns the misses and unused records of all replays so far, or `None` if there was no
    /// replay.
    pub fn replay_summary(&self) -> Option<Summary> {
        self.backends.replay_summary(true)
    }

    /// Returns the run's failures so far: made-up answers, the misses and omissions of a replay,
    /// and an incomplete recording.
    pub fn failures(&self) -> Vec<RunFailure> {
        self.backends.failures(true)
    }

    /// Returns the root of the user folder.
    pub fn user_path(&self) -> &Path {
        &self.backends.user_path
    }

    /// Returns the reason why recording has stopped, if it has.
    pub fn recording_failure(&self) -> Option<&str> {
        self.backends.recording_failure.get().map(String::as_str)
    }

    /// Waits for the server to end by itself: by a rule, or by a `Quit` under `--on-quit exit`.
    pub async fn ended(&self) {
        self.server_worker.ended().await;
    }

    /// Stops the server. Returns false if the server had panicked.
    pub fn stop(&mut self) -> bool {
        self.stop_after_run(true)
    }

    /// Stops the server as [`Self::stop`] does. Unless the run has succeeded, the new recording
    /// does not replace an older one.
    #[doc(hidden)]
    pub fn stop_after_run(&mut self, has_succeeded: bool) -> bool {
        let has_stopped_cleanly = self.server_worker.stop();
        if let Some(draft) = &self.draft {
            // Without `fail_at_end` the server refuses a request rather than make up its answer,
            // so the recording holds nothing made up even if there are failures.
            let has_failed =
                self.backends.settings.simulation.fail_at_end && !self.failures().is_empty();
            draft.finish(has_succeeded && has_stopped_cleanly && !has_failed);
        }
        has_stopped_cleanly
    }
}

impl Drop for MockServer {
    fn drop(&mut self) {
        self.stop();
        if let Some(folder) = &mut self.temporary_user_folder
            && !self.backends.settings.discards_results
        {
            folder.keep_if_it_has_results(self.uploaded_files.as_ref());
        }
    }
}

/// Serves until the server ends. If a rule ends it, stores that rule's status in `exit_status`.
async fn run_server(server: Server, responder: Responder, exit_status: Arc<OnceLock<u8>>) {
    if let Some(status) = server.run(responder).await {
        exit_status.get_or_init(|| status);
        tracing::warn!("a rule ends the server, with exit status {status}");
    }
}

/// Starts the thread of the HTTP API and the viewer for `server`. Returns their address too.
fn spawn_admin(
    server: &mut Server,
    port: u16,
    uploads: Uploads,
    backends: &Arc<Backends>,
    rules: &RulesHandle,
    source: ReplySource,
    recording_paths: Vec<PathBuf>,
) -> Result<(SocketAddr, Worker), StartError> {
    let settings = &backends.settings;
    let handle = server.handle();
    let watch = TrafficObserver::new(rules.clone());
    server.add_tap(Box::new(watch.clone()));

    let view = LiveView {
        title: format!("live {source}"),
        world: viewer::WorldAccess::Server(handle.clone()),
        observer: watch,
        notices: backends.notices.clone(),
        read_prefab: sim_backend::map_view_of_prefab,
    };
    let access = AccessPolicy {
        token: settings.admin_token.clone(),
        host_names: settings.allow_host.clone(),
    };
    let parts = ApiContext {
        server: handle,
        rules_handle: rules.clone(),
        notices: backends.notices.clone(),
        factory: backends.clone(),
        uploads,
        recording_paths,
    };

    Worker::spawn("admin", || {
        let (listener, address) =
            tcom_server::bind((settings.host, port).into()).map_err(StartError::AdminPort)?;
        Ok((address, mock_admin::serve(listener, parts, view, access)))
    })
}

/// Builds the rule set that the server starts with, and its empty journal.
fn load_rules(settings: &Settings) -> Result<RulesHandle, StartError> {
    let mut rules = match &settings.rules {
        Some(path) => read_rules_file(path).map_err(|cause| StartError::RulesFile {
            path: path.clone(),
            cause,
        })?,
        None => Vec::new(),
    };
    rules.extend_from_slice(&settings.extra_rules);
    let seed = settings.simulation.seed.unwrap_or_default();
    let rule_set = RuleSet::new(&rules, seed, settings.chaos)?;

    let journal_bytes = usize::from(settings.journal_mb) << 20;
    platform::memory::check_long_lived_allocation(journal_bytes)?;
    Ok(RulesHandle::new(rule_set, Journal::new(journal_bytes)))
}

fn read_rules_file(path: &Path) -> Result<Vec<Rule>, String> {
    let text = text::read(path, MAX_RULES_FILE_BYTES)?;
    let file = RulesFile::read(&text).map_err(|error| error.to_string())?;
    Ok(file.rules)
}

/// Returns the path of the user folder. Without `--user-path` that is a new temporary folder, which
/// is returned too.
fn choose_user_folder(settings: &Settings) -> io::Result<(PathBuf, Option<TemporaryUserFolder>)> {
    if let Some(path) = &settings.simulation.user_path {
        return Ok((std::path::absolute(path)?, None));
    }
    let mut folder = TemporaryUserFolder::new()?;
    if settings.captures_requests {
        // The request capture is written there, and has to outlive the server.
        folder.keep();
    }
    Ok((folder.path().to_owned(), Some(folder)))
}

/// Picks the settings that `tcom_server` needs.
fn server_options(settings: &Settings) -> Result<Options, StartError> {
    if settings.port.is_empty() {
        return Err(StartError::NoPort);
    }

    // BeamNGpy's `close()` sends `Quit` even to a game that it has not launched (beamng/beamng.py).
    // A proxy must not let that end a game which the user has started.
    let is_users_game = settings
        .proxy
        .as_ref()
        .is_some_and(|game| game.launcher.is_none());
    let on_quit = if is_users_game && settings.on_quit != OnQuit::Exit {
        OnQuit::Ignore
    } else {
        settings.on_quit
    };

    Ok(Options {
        host: settings.host,
        ports: settings.port.clone(),
        vehicle_ports: settings.vehicle_ports.clone(),
        advertised_port: settings.advertise_port,
        on_quit,
        protocol: settings.simulation.protocol,
        clock: settings.clock,
        speed: settings.speed,
    })
}
