//! The command after `--`, which runs while the server does.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use beamng_mock::{LaunchFile, MockServer, Settings};
use platform::Stop;
use tempfile::TempDir;
use tokio::process::Command;

use super::Outcome;
use super::arguments::{Exported, variable};
use super::signals::Signals;

/// Names a folder of this process, for a mock that the command launches in its turn.
const OUTER_FOLDER_VARIABLE: &str = "BEAMNG_MOCK_OUTER_FOLDER";
/// Names this server's user folder, if it simulates.
const OUTER_USER_PATH_VARIABLE: &str = "BEAMNG_MOCK_OUTER_USER_PATH";
/// The file in that folder that stays locked while this process lives.
const LOCK_FILE: &str = "lock";
const LAUNCH_FILE: &str = "launch.json";

/// The folder that a server shares with the mocks that its command launches.
pub struct SharedFolder {
    _lock: File,
    folder: TempDir,
}

impl SharedFolder {
    pub fn new() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder
            .prefix("beamng-mock-outer-")
            .tempdir()
            .map_err(platform::blame_temporary_folder)?;
        let lock = File::create(folder.path().join(LOCK_FILE))?;
        lock.lock()?;
        Ok(Self {
            _lock: lock,
            folder,
        })
    }

    pub fn launch_file(&self) -> LaunchFile {
        LaunchFile(self.folder.path().join(LAUNCH_FILE))
    }
}

/// The server whose command has started this process.
pub struct OuterServer {
    folder: PathBuf,
    /// `None` unless it simulates.
    pub user_path: Option<PathBuf>,
}

impl OuterServer {
    pub fn find() -> Option<Self> {
        let path_in = |variable| {
            std::env::var_os(variable)
                .filter(|path| !path.is_empty())
                .map(PathBuf::from)
        };
        Some(Self {
            folder: path_in(OUTER_FOLDER_VARIABLE)?,
            user_path: path_in(OUTER_USER_PATH_VARIABLE),
        })
    }

    pub fn launch_file(&self) -> LaunchFile {
        LaunchFile(self.folder.join(LAUNCH_FILE))
    }
}

/// A script that dials another port launches a second mock from `BNG_HOME`. There is one verdict,
/// one recording and one count for each rule, so that second mock only passes its client on to this
/// one.
pub fn environment(
    typed: &Exported,
    settings: &Settings,
    server: &MockServer,
    home: &Path,
    shared: &SharedFolder,
) -> Exported {
    let admin_url = server
        .admin_address()
        .map(|address| format!("http://{address}"))
        .unwrap_or_default();
    let host = Some(settings.host)
        .filter(|host| !host.is_unspecified())
        .unwrap_or(Ipv4Addr::LOCALHOST.into());
    let is_simulated = settings.proxy.is_none() && settings.replay.captures.is_empty();
    let own = [
        (variable("port"), server.address().port().to_string().into()),
        (variable("admin-url"), admin_url.into()),
        (
            variable("to"),
            SocketAddr::new(host, server.address().port())
                .to_string()
                .into(),
        ),
        ("BNG_HOME".to_owned(), home.into()),
        (
            OUTER_FOLDER_VARIABLE.to_owned(),
            shared.folder.path().into(),
        ),
        (
            OUTER_USER_PATH_VARIABLE.to_owned(),
            if is_simulated {
                server.user_path().into()
            } else {
                OsString::new()
            },
        ),
    ];
    // This server has taken these, so an inner mock must not ask for them.
    let taken = [
        "admin-port",
        "record",
        "exit-with-parent",
        "launch",
        "rules",
        "chaos",
    ];
    typed
        .iter()
        .cloned()
        .chain(own)
        .chain(taken.map(|option| (variable(option), OsString::new())))
        .collect()
}

/// The server stays up until the command has ended, so that an interrupted client can still close.
pub async fn run(
    program: &OsStr,
    arguments: &[OsString],
    environment: Exported,
    signals: &mut Signals,
) -> Outcome {
    let spawned = Command::new(program)
        .args(arguments)
        .envs(environment)
        .spawn();
    let mut child = spawned.map_err(|error| platform::blame_program(program, &error))?;
    let mut was_asked = false;
    loop {
        tokio::select! {
            status = child.wait() => return Ok(exit_code(status?)),
            stop = signals.next() => match stop {
                _ if std::mem::replace(&mut was_asked, true) => child.start_kill()?,
                // A terminal sends Ctrl-C to the command as well.
                Stop::Interrupt if io::stdin().is_terminal() => {}
                _ if child.id().is_none_or(|id| stop.send_to(id)) => {}
                _ => child.start_kill()?,
            },
        }
    }
}

/// Ends with the server whose command started this one, so that a failed script leaves nothing
/// behind.
pub async fn outer_server_ended() {
    let Some(outer) = OuterServer::find() else {
        return std::future::pending().await;
    };
    let Ok(lock) = File::open(outer.folder.join(LOCK_FILE)) else {
        return;
    };
    while matches!(
        lock.try_lock_shared(),
        Err(std::fs::TryLockError::WouldBlock)
    ) {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

/// As a shell reports it.
fn exit_code(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    let code = status
        .code()
        .or(std::os::unix::process::ExitStatusExt::signal(&status).map(|signal| 128 + signal));
    #[cfg(not(unix))]
    let code = status.code();
    code.and_then(|code| u8::try_from(code).ok())
        .map_or(ExitCode::FAILURE, ExitCode::from)
}
