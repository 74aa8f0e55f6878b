//! Runs the command after `--` beside the server.
//!
//! The command gets a `BNG_HOME` whose executables are this program. A script that dials another
//! port than the server's therefore launches a second mock. A run has only one verdict, one
//! recording and one count for each rule, so that *inner* mock merely relays its client to the
//! *outer* server, which runs the command. The two find each other through environment variables
//! and a shared folder.

use std::ffi::{OsStr, OsString};
use std::fs::{File, TryLockError};
use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use beamng_mock::{LaunchFile, MockServer, Settings};
use platform::StopSignal;
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::CommandResult;
use super::arguments::{EnvVars, variable_name};
use super::signals::Signals;

/// The variable that tells an inner mock where the [`SharedFolder`] is.
const OUTER_FOLDER_VARIABLE: &str = "BEAMNG_MOCK_OUTER_FOLDER";
/// The variable that holds the outer server's user folder. A replay or a proxy leaves it empty.
const OUTER_USER_PATH_VARIABLE: &str = "BEAMNG_MOCK_OUTER_USER_PATH";
/// The file in the shared folder that stays locked while the outer server lives.
const LOCK_FILE: &str = "lock";
/// The name of the [`LaunchFile`] in the shared folder.
const LAUNCH_FILE: &str = "launch.json";
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(200);

/// The options that the outer server has acted on. An inner mock must not act on them again.
const OUTER_ONLY_OPTIONS: [&str; 6] = [
    "admin-port",
    "record",
    "exit-with-parent",
    "launch",
    "rules",
    "chaos",
];

/// The folder that an outer server shares with the mocks that its command launches.
pub struct SharedFolder {
    _lock: File,
    folder: TempDir,
}

impl SharedFolder {
    /// Creates a temporary folder that is private to this user, and locks its lock file.
    pub fn new() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder
            .prefix("beamng-mock-outer-")
            .tempdir()
            .map_err(platform::with_temp_dir_hint)?;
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

/// The server whose command has launched this process, as an inner mock sees it.
pub struct OuterServer {
    shared_folder: PathBuf,
    /// The outer server's user folder, or `None` if that server is a replay or a proxy.
    pub user_path: Option<PathBuf>,
}

impl OuterServer {
    /// Returns `None` unless this process runs under an outer server.
    pub fn from_environment() -> Option<Self> {
        let path_in = |variable| {
            std::env::var_os(variable)
                .filter(|path| !path.is_empty())
                .map(PathBuf::from)
        };
        Some(Self {
            shared_folder: path_in(OUTER_FOLDER_VARIABLE)?,
            user_path: path_in(OUTER_USER_PATH_VARIABLE),
        })
    }

    pub fn launch_file(&self) -> LaunchFile {
        LaunchFile(self.shared_folder.join(LAUNCH_FILE))
    }
}

/// Builds the command's environment: the options that the user has `typed`, the addresses of the
/// server, and what an inner mock needs to relay its client to that server.
pub fn environment(
    typed: &EnvVars,
    settings: &Settings,
    server: &MockServer,
    home: &Path,
    shared: &SharedFolder,
) -> EnvVars {
    let port = server.address().port();
    let host = if settings.host.is_unspecified() {
        Ipv4Addr::LOCALHOST.into()
    } else {
        settings.host
    };
    let admin_url = match server.admin_address() {
        Some(address) => format!("http://{address}"),
        None => String::new(),
    };
    let user_path = if settings.is_simulated() {
        server.user_path().into()
    } else {
        OsString::new()
    };

    // A later entry overrides an earlier one of the same name, and an empty value counts as unset.
    let mut variables = typed.clone();
    variables.extend([
        (variable_name("port"), port.to_string().into()),
        (variable_name("admin-url"), admin_url.into()),
        (
            variable_name("to"),
            SocketAddr::new(host, port).to_string().into(),
        ),
        ("BNG_HOME".to_owned(), home.into()),
        (
            OUTER_FOLDER_VARIABLE.to_owned(),
            shared.folder.path().into(),
        ),
        (OUTER_USER_PATH_VARIABLE.to_owned(), user_path),
    ]);
    for option in OUTER_ONLY_OPTIONS {
        variables.push((variable_name(option), OsString::new()));
    }
    variables
}

/// Runs the command to its end, and returns its exit status.
///
/// The first signal is passed on to the command, and a second one kills it. The server stays up
/// meanwhile, so that an interrupted client can still close its connection.
pub async fn run(
    program: &OsStr,
    arguments: &[OsString],
    environment: EnvVars,
    signals: &mut Signals,
) -> CommandResult {
    let mut child = Command::new(program)
        .args(arguments)
        .envs(environment)
        .spawn()
        .map_err(|error| platform::with_program_hint(program, &error))?;

    let mut was_signalled = false;
    loop {
        let signal = tokio::select! {
            status = child.wait() => return Ok(shell_exit_code(status?)),
            signal = signals.next() => signal,
        };
        if was_signalled {
            child.start_kill()?;
        } else {
            was_signalled = true;
            forward_signal(signal, &mut child)?;
        }
    }
}

/// Passes `signal` on to the command. Where the system has no signals, kills the command instead.
fn forward_signal(signal: StopSignal, child: &mut Child) -> io::Result<()> {
    // A terminal sends Ctrl-C to the command by itself.
    if signal == StopSignal::Interrupt && io::stdin().is_terminal() {
        return Ok(());
    }
    if let Some(process_id) = child.id()
        && !signal.send_to(process_id)
    {
        child.start_kill()?;
    }
    Ok(())
}

/// Waits until the outer server has ended, or for ever if there is none. An inner mock then ends
/// too, so that a failed script leaves no process behind.
pub async fn outer_server_ended() {
    let Some(outer) = OuterServer::from_environment() else {
        return std::future::pending().await;
    };
    let Ok(lock) = File::open(outer.shared_folder.join(LOCK_FILE)) else {
        return;
    };
    while matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)) {
        tokio::time::sleep(LOCK_POLL_INTERVAL).await;
    }
}

/// Converts an exit status as a shell does: death by a signal is 128 plus the signal's number.
fn shell_exit_code(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    let code = status
        .code()
        .or(std::os::unix::process::ExitStatusExt::signal(&status).map(|signal| 128 + signal));
    #[cfg(not(unix))]
    let code = status.code();
    code.and_then(|code| u8::try_from(code).ok())
        .map_or(ExitCode::FAILURE, ExitCode::from)
}
