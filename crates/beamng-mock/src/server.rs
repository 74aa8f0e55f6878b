//! A whole server that runs beside its owner.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use replay_backend::{Ledger, Summary};
use sim_backend::{ContentError, VERSION_FOLDER};
use tcom_capture::game::{self, Kind};
use tcom_capture::{Capture, CaptureError, Header, Outputs, Recorder, tcap};
use tcom_protocol::{Backend, Failure};
use tcom_server::{Answerer, BindError, Notices, Options, Server, VehiclePortMode};
use tcom_tools::ToolError;
use tempfile::TempDir;

use crate::Settings;
use crate::worker::Worker;

/// Why a server cannot start. Each is one line that names the cause.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum StartError {
    #[error("{0}; choose another with --port")]
    Port(BindError),
    #[error("{0}; choose another with --admin-port, or set that to off")]
    AdminPort(BindError),
    #[error(transparent)]
    Content(#[from] ContentError),
    #[error(transparent)]
    Scenario(#[from] sim_backend::StartError),
    #[error(transparent)]
    Strict(#[from] Failure),
    #[error("cannot use {} as the user folder: {cause}", path.display())]
    UserFolder { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Capture(#[from] CaptureError),
    #[error(transparent)]
    Play(#[from] ToolError),
    #[error("cannot warm up: {0}")]
    WarmUp(String),
    #[error("no game-engine port is given")]
    NoPort,
    #[error(transparent)]
    System(#[from] io::Error),
}

/// A running server. Dropping it stops it, and removes its temporary user folder.
pub struct MockServer {
    address: SocketAddr,
    admin_address: Option<SocketAddr>,
    notices: Notices,
    ledger: Option<Ledger>,
    recording_failure: Arc<OnceLock<String>>,
    game: Worker,
    /// On a thread of its own, so that a heavy frame does not fail a health check.
    _admin: Option<Worker>,
    _temporary_user_folder: Option<TempDir>,
}

impl MockServer {
    /// Returns once every port accepts connections.
    pub fn start(settings: &Settings) -> Result<Self, StartError> {
        let Settings { world, replay, progress, .. } = settings;
        let notices = world.notices();
        let (user_path, temporary) = user_folder(settings)?;
        let captures = Capture::open_all(&replay.captures)?;
        let inputs: Vec<_> = captures.iter().flat_map(Capture::protected_files).chain(world.warm_up.clone()).collect();
        settings.record.iter().try_for_each(|path| Outputs::new(&inputs, settings.overwrite).check(path))?;
        let recording_failure = Arc::default();

        let simulation = || {
            let home = settings.home.as_ref().unwrap_or(&user_path);
            Ok(Box::new(world.simulation(&user_path, home, &notices, progress)?) as Box<dyn Backend>)
        };
        let (answerer, source, ledger) = if let Some(upstream) = &settings.proxy {
            (Answerer::Game(upstream.clone()), "proxy", None)
        } else if captures.is_empty() {
            (Answerer::Backend(simulation()?, notices.clone()), "mock", None)
        } else {
            let backend = replay.backend(&captures, simulation, progress)?;
            let ledger = backend.ledger();
            (Answerer::Backend(Box::new(backend), notices.clone()), "replay", Some(ledger))
        };

        let serve_admin = |port| {
            Worker::spawn("admin", || {
                let (listener, address) =
                    tcom_server::bind((settings.host, port).into()).map_err(StartError::AdminPort)?;
                Ok((address, mock_admin::serve(listener, notices.clone())))
            })
        };
        let ((address, admin), game) = Worker::spawn("server", || {
            let mut server = Server::bind(options(settings)?).map_err(StartError::Port)?;
            let admin = settings.http_port().map(serve_admin).transpose()?;
            // Last, so that a server that cannot start leaves no recording behind.
            recorders(settings, source, &inputs, &user_path, &recording_failure)?
                .for_each(|recorder| server.add_tap(Box::new(recorder)));
            Ok(((server.addresses()[0], admin), server.run(answerer)))
        })?;
        let (admin_address, _admin) = admin.unzip();
        Ok(Self {
            address,
            admin_address,
            notices,
            ledger,
            recording_failure,
            game,
            _admin,
            _temporary_user_folder: temporary,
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
        &self.notices
    }

    /// Under replay, its misses and unused records so far.
    pub fn replay_summary(&self) -> Option<Summary> {
        self.ledger.as_ref().map(Ledger::summary)
    }

    /// Why recording has stopped, if it has.
    pub fn recording_failure(&self) -> Option<&str> {
        self.recording_failure.get().map(String::as_str)
    }

    /// Waits for a client's `Quit` to end the server, which it does only under `--on-quit exit`.
    pub async fn ended(&self) {
        self.game.ended().await;
    }

    /// Stops the server. False if a bug had ended it.
    pub fn stop(&mut self) -> bool {
        self.game.stop()
    }
}

fn user_folder(settings: &Settings) -> io::Result<(PathBuf, Option<TempDir>)> {
    if let Some(path) = &settings.world.user_path {
        return Ok((std::path::absolute(path)?, None));
    }
    let mut folder = TempDir::with_prefix("beamng-mock-user-")?;
    // The capture would go with it.
    folder.disable_cleanup(settings.captures_requests);
    Ok((folder.path().to_owned(), Some(folder)))
}

fn recorders(
    settings: &Settings,
    source: &str,
    inputs: &[PathBuf],
    user_path: &Path,
    failure: &Arc<OnceLock<String>>,
) -> io::Result<impl Iterator<Item = Recorder> + use<>> {
    let own = |path: &PathBuf| {
        let mut header = Header::new(source, true, true);
        header.started_unix_s = SystemTime::UNIX_EPOCH.elapsed().ok().map(|since| since.as_secs_f64());
        if source == "mock" {
            header.options = settings.world.to_options();
            header.options.push("clock", format!("{:?}", settings.clock).to_lowercase());
            header.options.push("speed", settings.speed.to_string());
        }
        let name = path.display().to_string();
        let writer = tcap::Writer::new(Outputs::new(inputs, settings.overwrite).live().create(path)?, &header);
        Recorder::new(
            Box::new(writer.map_err(|error| io::Error::other(format!("cannot write {name}: {error}")))?),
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
            Box::new(game::Writer::new(&prefix, Kind::Requests, false, &Outputs::new(inputs, true).live())?),
            name,
            false,
            failure.clone(),
        )
    };
    let recorders =
        [settings.record.as_ref().map(own).transpose()?, settings.captures_requests.then(games).transpose()?];
    Ok(recorders.into_iter().flatten())
}

fn options(settings: &Settings) -> Result<Options, StartError> {
    settings.port.first().ok_or(StartError::NoPort)?;
    if settings.advertise_port.is_some() && settings.vehicle_ports != VehiclePortMode::Shared {
        tracing::warn!("--advertise-port has no effect without --vehicle-ports shared");
    }
    Ok(Options {
        host: settings.host,
        ports: settings.port.clone(),
        vehicle_ports: settings.vehicle_ports.clone(),
        advertised_port: settings.advertise_port,
        on_quit: settings.on_quit,
        protocol: settings.world.protocol,
        clock: settings.clock,
        speed: settings.speed,
    })
}
