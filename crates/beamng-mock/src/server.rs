//! A whole server that runs beside its owner.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use sim_backend::{Content, ContentError, ReportedPaths, SimBackend, UserFolder};
use tcom_protocol::Failure;
use tcom_server::{BindError, Notices, Options, Server, VehiclePortMode};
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
    #[error("no game-engine port is given")]
    NoPort,
    #[error("cannot start: {0}")]
    System(#[from] io::Error),
}

/// A running server. Dropping it stops it, and removes its temporary user folder.
pub struct MockServer {
    address: SocketAddr,
    admin_address: Option<SocketAddr>,
    notices: Notices,
    game: Worker,
    /// On a thread of its own, so that a heavy frame does not fail a health check.
    _admin: Option<Worker>,
    _temporary_user_folder: Option<TempDir>,
}

impl MockServer {
    /// Returns once every port accepts connections.
    pub fn start(settings: &Settings) -> Result<Self, StartError> {
        let notices = if settings.strict { Notices::strict(&settings.allow) } else { Notices::default() };
        let (user_path, temporary) = match &settings.user_path {
            Some(path) => (std::path::absolute(path)?, None),
            None => TempDir::with_prefix("beamng-mock-user-").map(|dir| (dir.path().to_owned(), Some(dir)))?,
        };
        let backend = simulation(settings, user_path, &notices)?;

        let (address, game) = Worker::spawn("server", || {
            let server =
                Server::bind(options(settings)?, Box::new(backend), notices.clone()).map_err(StartError::Port)?;
            Ok((server.addresses()[0], server.run()))
        })?;
        let serve_admin = |port| {
            Worker::spawn("admin", || {
                let (listener, address) =
                    tcom_server::bind((settings.host, port).into()).map_err(StartError::AdminPort)?;
                Ok((address, mock_admin::serve(listener, notices.clone())))
            })
        };
        let (admin_address, _admin) = settings.http_port().map(serve_admin).transpose()?.unzip();
        Ok(Self { address, admin_address, notices, game, _admin, _temporary_user_folder: temporary })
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

    /// Waits for a client's `Quit` to end the server, which it does only under `--on-quit exit`.
    pub async fn ended(&self) {
        self.game.ended().await;
    }

    /// Stops the server. False if a bug had ended it.
    pub fn stop(&mut self) -> bool {
        self.game.stop()
    }
}

fn simulation(settings: &Settings, path: PathBuf, notices: &Notices) -> Result<SimBackend, StartError> {
    let content = Content::load(settings.scenarios.as_deref())?;
    let user = settings.advertise_user_path.clone().unwrap_or_else(|| path.to_string_lossy().into_owned());
    let home = settings.home.clone().unwrap_or_else(|| path.clone());
    let user_folder = UserFolder::open(&path).map_err(|cause| StartError::UserFolder { path, cause })?;
    let mut backend = SimBackend::new(content, user_folder, ReportedPaths { home, user });
    if let Some(name) = &settings.start {
        backend.start_in(name)?.into_iter().try_for_each(|notice| notices.raise(notice))?;
    }
    Ok(backend)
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
        protocol: settings.protocol,
        clock: settings.clock,
        speed: settings.speed,
    })
}
