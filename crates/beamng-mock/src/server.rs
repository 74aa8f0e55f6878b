//! A whole server on a thread of its own.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;

use sim_backend::{Content, ContentError, ReportedPaths, SimBackend, UserFolder};
use tcom_protocol::Failure;
use tcom_server::{BindError, Notices, Options, Server, VehiclePortMode};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use crate::Settings;

/// Why a server cannot start. Each is one line that names the cause.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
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
    ended: CancellationToken,
    thread: Option<JoinHandle<()>>,
    _temporary_user_folder: Option<TempDir>,
}

impl MockServer {
    /// Returns once every port accepts connections. Clients are told that the game is installed in `home`.
    pub fn start(settings: &Settings, home: &Path) -> Result<Self, StartError> {
        let notices = if settings.strict { Notices::strict(&settings.allow) } else { Notices::default() };
        let (user_path, temporary) = match &settings.user_path {
            Some(path) => (std::path::absolute(path)?, None),
            None => TempDir::with_prefix("beamng-mock-user-").map(|dir| (dir.path().to_owned(), Some(dir)))?,
        };
        let backend = simulation(settings, home, user_path, &notices)?;

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (server, admin) = match listen(&runtime, settings, backend, &notices) {
            Ok(listening) => listening,
            Err(error) => {
                // A plain drop panics if the caller is itself in a runtime.
                runtime.shutdown_background();
                return Err(error);
            }
        };
        let (address, admin_address) = (server.addresses()[0], admin.as_ref().map(|(_, address)| *address));
        admin.map(|(listener, _)| runtime.spawn(mock_admin::serve(listener, notices.clone())));

        let ended = CancellationToken::new();
        let end = ended.clone();
        let thread = std::thread::Builder::new().name("server".to_owned()).spawn(move || {
            let _tell_the_owner = end.drop_guard_ref();
            runtime.block_on(end.run_until_cancelled(server.run()));
        })?;
        Ok(Self { address, admin_address, notices, ended, thread: Some(thread), _temporary_user_folder: temporary })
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
        self.ended.cancelled().await;
    }
}

impl Drop for MockServer {
    fn drop(&mut self) {
        self.ended.cancel();
        self.thread.take().map(JoinHandle::join);
    }
}

fn simulation(settings: &Settings, home: &Path, path: PathBuf, notices: &Notices) -> Result<SimBackend, StartError> {
    let content = Content::load(settings.scenarios.as_deref())?;
    let user = settings.advertise_user_path.clone().unwrap_or_else(|| path.to_string_lossy().into_owned());
    let user_folder = UserFolder::open(&path).map_err(|cause| StartError::UserFolder { path, cause })?;
    let mut backend = SimBackend::new(content, user_folder, ReportedPaths { home: home.to_owned(), user });
    if let Some(name) = &settings.start {
        backend.start_in(name)?.into_iter().try_for_each(|notice| notices.raise(notice))?;
    }
    Ok(backend)
}

fn listen(
    runtime: &Runtime,
    settings: &Settings,
    backend: SimBackend,
    notices: &Notices,
) -> Result<(Server, Option<(TcpListener, SocketAddr)>), StartError> {
    settings.port.first().ok_or(StartError::NoPort)?;
    if settings.advertise_port.is_some() && settings.vehicle_ports != VehiclePortMode::Shared {
        tracing::warn!("--advertise-port has no effect without --vehicle-ports shared");
    }
    let options = Options {
        host: settings.host,
        ports: settings.port.clone(),
        vehicle_ports: settings.vehicle_ports.clone(),
        advertised_port: settings.advertise_port,
        on_quit: settings.on_quit,
        protocol: settings.protocol,
        clock: settings.clock,
        speed: settings.speed,
    };
    let _inside = runtime.enter();
    let server = Server::bind(options, Box::new(backend), notices.clone()).map_err(StartError::Port)?;
    let admin = settings.http_port().map(|port| tcom_server::bind((settings.host, port).into()));
    Ok((server, admin.transpose().map_err(StartError::AdminPort)?))
}
