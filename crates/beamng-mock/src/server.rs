//! A whole server that runs beside its owner.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use mock_admin::viewer::{self, Live, Watch};
use mock_admin::{Access, Factory, Parts, RunFailure, UploadedFiles, Uploads};
use replay_backend::Summary;
use sim_backend::{ContentError, VERSION_FOLDER};
use tcom_capture::game::{self, Kind};
use tcom_capture::{Capture, CaptureError, Header, Outputs, Recorder, tcap, text};
use tcom_protocol::Failure;
use tcom_rules::{Journal, RuleBook, RuleError, RulesFile};
use tcom_server::{Answerer, BindError, Control, Notices, OnQuit, Options, Server, Steering};
use tcom_tools::ToolError;

use crate::backends::Backends;
use crate::recording::Replacement;
use crate::worker::Worker;
use crate::{Settings, TemporaryUserFolder};

/// Why a server cannot start. Each is one line that names the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// A game-engine port cannot be opened.
    #[error("{}", .0.with_remedy("choose another with --port"))]
    Port(BindError),
    /// The port of the HTTP API cannot be opened.
    #[error("{}", .0.with_remedy("choose another with --admin-port, or set that to off"))]
    AdminPort(BindError),
    /// The port of a viewer without a server cannot be opened.
    #[error("{}", .0.with_remedy("choose another with --admin-port"))]
    ViewerPort(BindError),
    /// A vehicle, level, scenario or Lua file has a mistake.
    #[error(transparent)]
    Content(#[from] ContentError),
    /// The scenario to begin in cannot be loaded.
    #[error(transparent)]
    Scenario(#[from] sim_backend::StartError),
    /// The start has raised a notice that is refused.
    #[error(transparent)]
    Strict(#[from] Failure),
    /// The user folder cannot be made or opened.
    #[error("cannot use {} as the user folder: {cause}; give --user-path one that can be written to (with Docker, see its --user)", path.display())]
    #[allow(missing_docs, reason = "the names say it")]
    UserFolder { path: PathBuf, cause: io::Error },
    /// A capture cannot be read, or a recording cannot be begun.
    #[error(transparent)]
    Capture(#[from] CaptureError),
    /// The capture of the warm-up cannot be played.
    #[error(transparent)]
    Play(#[from] ToolError),
    /// A row of the warm-up's chart was refused.
    #[error("cannot warm up: {0}")]
    WarmUp(String),
    /// The rules file cannot be read, or has a mistake.
    #[error("{}: {cause}", path.display())]
    #[allow(missing_docs, reason = "the names say it")]
    RulesFile { path: PathBuf, cause: String },
    /// The rules do not fit, or one of `own_rules` has a mistake.
    #[error(transparent)]
    Rule(#[from] RuleError),
    /// `journal_mb` does not fit into the memory budget.
    #[error("--journal-mb is too large: {0}")]
    Journal(#[from] platform::memory::OverBudget),
    /// `port` is empty.
    #[error("no game-engine port is given")]
    NoPort,
    /// The system has refused a thread or a file.
    #[error(transparent)]
    System(#[from] io::Error),
}

/// A running server. Dropping it stops it, and removes its temporary user folder unless that holds
/// results.
pub struct MockServer {
    address: SocketAddr,
    admin_address: Option<SocketAddr>,
    backends: Arc<Backends>,
    steering: Steering,
    control: Control,
    /// That of a rule which has ended it.
    exit_status: Arc<OnceLock<u8>>,
    replacement: Option<Replacement>,
    game: Worker,
    /// On a thread of its own, so that a heavy frame does not fail a health check.
    _admin: Option<Worker>,
    temporary_user_folder: Option<TemporaryUserFolder>,
    uploaded_files: Option<UploadedFiles>,
}

impl MockServer {
    /// Returns once every port accepts connections.
    pub fn start(settings: &Settings) -> Result<Self, StartError> {
        let Settings { world, replay, .. } = settings;
        let (notices, steering) = (world.notices(), steering(settings)?);
        let (user_path, temporary) = user_folder(settings)?;
        let captures = Capture::open_all(&replay.captures)?;
        let others = world.warm_up.iter().chain(&settings.rules).cloned();
        let inputs: Vec<_> = captures
            .iter()
            .flat_map(Capture::protected_files)
            .chain(others)
            .collect();
        settings
            .record
            .iter()
            .try_for_each(|path| Outputs::new(&inputs, settings.overwrite).check(path))?;
        let (recording_failure, exit_status) = (
            Arc::<OnceLock<String>>::default(),
            Arc::<OnceLock<u8>>::default(),
        );
        let replace = |old| Replacement::of(old, !settings.has_command, recording_failure.clone());
        let replacement = settings
            .record
            .as_deref()
            .filter(|path| path.is_file())
            .map(replace)
            .transpose()?;
        let draft = replacement
            .as_ref()
            .map(|replacement| replacement.draft.clone());
        let recording: Vec<_> = draft.into_iter().chain(settings.record.clone()).collect();

        let owns_user_folder = temporary.is_some() && !settings.captures_requests;
        let uploads = settings
            .http_port()
            .map(|_| Uploads::new(user_path.join(VERSION_FOLDER), owns_user_folder));
        let uploads = uploads.transpose()?;
        let uploaded_files = uploads.as_ref().map(Uploads::user_files);
        let backends = Arc::new(Backends {
            settings: settings.clone(),
            user_path: user_path.clone(),
            uploads: uploads.as_ref().map(Uploads::scenarios),
            notices: notices.clone(),
            recording_failure: recording_failure.clone(),
            made: Default::default(),
        });
        let (answerer, source) = match &settings.proxy {
            Some(upstream) => (Answerer::Game(upstream.clone()), "proxy"),
            None => (
                Answerer::Backend(backends.first(&captures)?),
                if captures.is_empty() {
                    "mock"
                } else {
                    "replay"
                },
            ),
        };

        let serve_admin = |(port, uploads), server: &mut Server| {
            let (control, watch) = (server.control(), Watch::new(steering.clone()));
            server.add_tap(Box::new(watch.clone()));
            let (title, world) = (
                format!("live {}", source.replace("mock", "simulation")),
                viewer::World::Served(control.clone()),
            );
            let view = Live {
                title,
                world,
                watch,
                notices: notices.clone(),
                read_prefab: sim_backend::scene_of_prefab,
            };
            let access = Access {
                token: settings.admin_token.clone(),
                host_names: settings.allow_host.clone(),
            };
            let (steering, notices, factory) =
                (steering.clone(), notices.clone(), backends.clone());
            Worker::spawn("admin", || {
                let (listener, address) = tcom_server::bind((settings.host, port).into())
                    .map_err(StartError::AdminPort)?;
                let parts = Parts {
                    control,
                    steering,
                    notices,
                    factory,
                    uploads,
                    recording: recording.clone(),
                };
                Ok((address, mock_admin::serve(listener, parts, view, access)))
            })
        };
        let ((address, control, admin), game) = Worker::spawn("server", || {
            let mut server = Server::bind(options(settings)?, steering.clone(), notices.clone())
                .map_err(StartError::Port)?;
            let admin = settings
                .http_port()
                .zip(uploads)
                .map(|own| serve_admin(own, &mut server))
                .transpose()?;
            // Last, so that a server that cannot start leaves no recording behind.
            recorders(
                settings,
                recording.first(),
                source,
                &inputs,
                &user_path,
                &recording_failure,
            )?
            .for_each(|recorder| server.add_tap(Box::new(recorder)));
            if let Some(replacement) = &replacement {
                server.add_tap(Box::new(replacement.clone()));
            }
            let (started, exit_status) = (
                (server.addresses()[0], server.control(), admin),
                exit_status.clone(),
            );
            Ok((started, async move {
                if let Some(status) = server.run(answerer).await {
                    tracing::warn!(
                        "a rule ends the server, with exit status {}",
                        exit_status.get_or_init(|| status)
                    );
                }
            }))
        })?;
        let (admin_address, _admin) = admin.unzip();
        Ok(Self {
            address,
            admin_address,
            backends,
            steering,
            control,
            exit_status,
            replacement,
            game,
            _admin,
            temporary_user_folder: temporary,
            uploaded_files,
        })
    }

    /// The first game-engine port.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Where the HTTP API is, if it is on.
    pub fn admin_address(&self) -> Option<SocketAddr> {
        self.admin_address
    }

    /// What the server has invented or ignored.
    pub fn notices(&self) -> &Notices {
        &self.backends.notices
    }

    /// Its rules and its journal.
    pub fn steering(&self) -> &Steering {
        &self.steering
    }

    /// Resets its world, looks at it and changes it. Any executor can await that.
    pub fn control(&self) -> &Control {
        &self.control
    }

    /// The status with which a rule's `exit` has ended the server, if one has. The process goes on.
    pub fn exit_status(&self) -> Option<u8> {
        self.exit_status.get().copied()
    }

    /// Under replay, its misses and unused records so far.
    pub fn replay_summary(&self) -> Option<Summary> {
        self.backends.replay_summary(true)
    }

    /// The run's failures so far: made-up answers, the misses and omissions of a replay, and an
    /// incomplete recording.
    pub fn failures(&self) -> Vec<RunFailure> {
        self.backends.failures(true)
    }

    /// The root of the user folder.
    pub fn user_path(&self) -> &Path {
        &self.backends.user_path
    }

    /// Why recording has stopped, if it has.
    pub fn recording_failure(&self) -> Option<&str> {
        self.backends.recording_failure.get().map(String::as_str)
    }

    /// Waits for the server to end by itself: by a rule, or by a `Quit` under `--on-quit exit`.
    pub async fn ended(&self) {
        self.game.ended().await;
    }

    /// Stops the server. False if a bug had ended it.
    pub fn stop(&mut self) -> bool {
        self.stop_after(true)
    }

    /// Stops the server. Unless the run has succeeded, its recording does not replace an older one.
    #[doc(hidden)]
    pub fn stop_after(&mut self, has_succeeded: bool) -> bool {
        let has_ended_well = self.game.stop();
        if let Some(replacement) = &self.replacement {
            // A server on its own may have refused a request, and has then recorded nothing that is
            // made up.
            let has_failed =
                self.backends.settings.world.fail_at_end && !self.failures().is_empty();
            replacement.settle(has_succeeded && has_ended_well && !has_failed);
        }
        has_ended_well
    }
}

impl Drop for MockServer {
    fn drop(&mut self) {
        self.stop();
        if let Some(folder) = self
            .temporary_user_folder
            .as_mut()
            .filter(|_| !self.backends.settings.discards_results)
        {
            folder.keep_results(self.uploaded_files.as_ref());
        }
    }
}

fn steering(settings: &Settings) -> Result<Steering, StartError> {
    const MAX_FILE_BYTES: u64 = 32 << 20;
    let read = |path: &PathBuf| {
        let file = text::read(path, MAX_FILE_BYTES)
            .and_then(|text| RulesFile::read(&text).map_err(|it| it.to_string()));
        file.map(|file| file.rules)
            .map_err(|cause| StartError::RulesFile {
                path: path.clone(),
                cause,
            })
    };
    let mut rules = settings
        .rules
        .as_ref()
        .map(read)
        .transpose()?
        .unwrap_or_default();
    rules.extend_from_slice(&settings.own_rules);
    let book = RuleBook::new(
        &rules,
        settings.world.seed.unwrap_or_default(),
        settings.chaos,
    )?;
    let journal_bytes = usize::from(settings.journal_mb) << 20;
    platform::memory::check_room_to_keep(journal_bytes)?;
    Ok(Steering::new(book, Journal::new(journal_bytes)))
}

fn user_folder(settings: &Settings) -> io::Result<(PathBuf, Option<TemporaryUserFolder>)> {
    if let Some(path) = &settings.world.user_path {
        return Ok((std::path::absolute(path)?, None));
    }
    let mut folder = TemporaryUserFolder::new()?;
    if settings.captures_requests {
        folder.keep();
    }
    Ok((folder.path().to_owned(), Some(folder)))
}

fn recorders(
    settings: &Settings,
    path: Option<&PathBuf>,
    source: &str,
    inputs: &[PathBuf],
    user_path: &Path,
    failure: &Arc<OnceLock<String>>,
) -> io::Result<impl Iterator<Item = Recorder> + use<>> {
    let own = |path: &PathBuf| {
        let mut header = Header::new(source, true, true);
        header.started_unix_s = SystemTime::UNIX_EPOCH
            .elapsed()
            .ok()
            .map(|since| since.as_secs_f64());
        if source == "mock" {
            header.options = settings.world.to_options();
            header
                .options
                .push("clock", format!("{:?}", settings.clock).to_lowercase());
            header.options.push("speed", settings.speed.to_string());
        }
        let name = path.display().to_string();
        if path
            .extension()
            .is_some_and(|ending| ending.eq_ignore_ascii_case("log"))
        {
            tracing::warn!(
                "{name} will be a .tcap; `capture convert` makes the game's .log form of it"
            );
        }
        let writer = tcap::Writer::new(
            Outputs::new(inputs, settings.overwrite)
                .live()
                .create(path)?,
            &header,
        );
        Recorder::new(
            Box::new(
                writer
                    .map_err(|error| io::Error::other(format!("cannot write {name}: {error}")))?,
            ),
            name,
            true,
            failure.clone(),
        )
    };
    let games = || {
        let prefix = user_path.join(VERSION_FOLDER).join("tcomCapture");
        let name = format!("{}.*.log", prefix.display());
        tracing::info!("capturing the requests in {name}");
        // The game, too, deletes the capture of its last run.
        Recorder::new(
            Box::new(game::Writer::new(
                &prefix,
                Kind::Requests,
                false,
                &Outputs::new(inputs, true).live(),
            )?),
            name,
            false,
            failure.clone(),
        )
    };
    let recorders = [
        path.map(own).transpose()?,
        settings.captures_requests.then(games).transpose()?,
    ];
    Ok(recorders.into_iter().flatten())
}

fn options(settings: &Settings) -> Result<Options, StartError> {
    settings.port.first().ok_or(StartError::NoPort)?;
    // `close()` sends `Quit`, which must not end a game that its user has started.
    let guards_game = settings
        .proxy
        .as_ref()
        .is_some_and(|game| game.launcher.is_none());
    let on_quit = if guards_game && settings.on_quit != OnQuit::Exit {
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
        protocol: settings.world.protocol,
        clock: settings.clock,
        speed: settings.speed,
    })
}
