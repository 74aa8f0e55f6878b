//! The command after `--`, which runs while the server does.

use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use beamng_mock::{MockServer, Settings};
use platform::Stop;
use tokio::process::Command;

use super::Outcome;
use super::arguments::{Exported, variable};
use super::signals::Signals;

/// Names a file that stays locked while this process lives, for a mock that the command starts in its turn.
const OUTER_LOCK_VARIABLE: &str = "BEAMNG_MOCK_OUTER_LOCK";

/// A script that dials another port launches a second mock from `BNG_HOME`, so the options are passed on too.
pub fn environment(typed: &Exported, settings: &Settings, server: &MockServer, home: &Path) -> Exported {
    let admin_url = server.admin_address().map(|address| format!("http://{address}")).unwrap_or_default();
    let own = [
        (variable("port"), server.address().port().to_string().into()),
        (variable("admin-url"), admin_url.into()),
        // These are taken, so an inner mock must not ask for them.
        (variable("admin-port"), OsString::new()),
        (variable("record"), OsString::new()),
        (variable("exit-with-parent"), OsString::new()),
        ("BNG_HOME".to_owned(), home.into()),
    ];
    // There is one recording and one count for each rule, so that second mock only passes its client on to this one.
    let is_single = settings.record.is_some()
        || settings.proxy.is_some()
        || !settings.replay.captures.is_empty()
        || settings.rules.is_some()
        || settings.chaos;
    let host = Some(settings.host).filter(|host| !host.is_unspecified()).unwrap_or(Ipv4Addr::LOCALHOST.into());
    let relay = [
        (variable("to"), SocketAddr::new(host, server.address().port()).to_string().into()),
        (variable("launch"), OsString::new()),
        (variable("rules"), OsString::new()),
        (variable("chaos"), OsString::new()),
    ];
    typed.iter().cloned().chain(own).chain(relay.into_iter().filter(|_| is_single)).collect()
}

/// The server stays up until the command has ended, so that an interrupted client can still close.
pub async fn run(program: &OsStr, arguments: &[OsString], environment: Exported, signals: &mut Signals) -> Outcome {
    let lock = tempfile::NamedTempFile::with_prefix("beamng-mock-lock-").map_err(platform::blame_temporary_folder)?;
    lock.as_file().lock()?;
    let spawned = Command::new(program).args(arguments).envs(environment).env(OUTER_LOCK_VARIABLE, lock.path()).spawn();
    let mut child = spawned.map_err(|error| platform::blame_program(program, &error))?;
    let mut was_asked = false;
    loop {
        tokio::select! {
            status = child.wait() => return Ok(exit_code(status?)),
            stop = signals.next() => match stop {
                _ if std::mem::replace(&mut was_asked, true) => child.start_kill()?,
                // A terminal sends Ctrl-C to the command as well.
                Stop::Interrupt if std::io::stdin().is_terminal() => {}
                _ if child.id().is_none_or(|id| stop.send_to(id)) => {}
                _ => child.start_kill()?,
            },
        }
    }
}

/// Ends with the server whose command started this one, so that a failed script leaves nothing behind.
pub async fn outer_server_ended() {
    let Some(path) = std::env::var_os(OUTER_LOCK_VARIABLE) else { return std::future::pending().await };
    let Ok(lock) = std::fs::File::open(path) else { return };
    while matches!(lock.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock)) {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

/// As a shell reports it.
fn exit_code(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    let code = status.code().or(std::os::unix::process::ExitStatusExt::signal(&status).map(|signal| 128 + signal));
    #[cfg(not(unix))]
    let code = status.code();
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
