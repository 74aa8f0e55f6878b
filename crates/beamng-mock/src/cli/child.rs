//! The command after `--`, which runs while the server does.

use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::path::Path;
use std::process::{ExitCode, ExitStatus};

use beamng_mock::MockServer;
use tokio::process::{Child, Command};

use super::Outcome;
use super::arguments::{Exported, variable};
use super::signals::{Signals, Stop};

/// Holds this process's id, for a mock that the command launches in its turn.
pub const PARENT_VARIABLE: &str = "BEAMNG_MOCK_PARENT";

/// A script that dials another port launches a second mock from `BNG_HOME`, so the options are passed on too.
pub fn environment(typed: &Exported, server: &MockServer, home: &Path) -> Exported {
    let admin_port = server.admin_address().map_or("off".to_owned(), |address| address.port().to_string());
    let own = [
        (variable("port"), server.address().port().to_string().into()),
        (variable("admin-port"), admin_port.into()),
        ("BNG_HOME".to_owned(), home.into()),
        (PARENT_VARIABLE.to_owned(), std::process::id().to_string().into()),
    ];
    typed.iter().cloned().chain(own).collect()
}

/// The server stays up until the command has ended, so that an interrupted client can still close.
pub async fn run(program: &OsStr, arguments: &[OsString], environment: &Exported, signals: &mut Signals) -> Outcome {
    let spawned = Command::new(program).args(arguments).envs(environment.iter().cloned()).spawn();
    let mut child = spawned.map_err(|error| format!("cannot run '{}': {error}", program.display()))?;
    let mut was_asked = false;
    loop {
        tokio::select! {
            status = child.wait() => return Ok(exit_code(status?)),
            stop = signals.next() => match stop {
                // A terminal sends Ctrl-C to the command as well.
                Stop::Interrupt if std::io::stdin().is_terminal() => {}
                _ if std::mem::replace(&mut was_asked, true) => child.start_kill()?,
                _ => pass_on(&mut child, stop),
            },
        }
    }
}

#[cfg(unix)]
fn pass_on(child: &mut Child, stop: Stop) {
    use rustix::process::{Pid, Signal, kill_process};
    if let Some(id) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
        let _ = kill_process(id, if stop == Stop::Interrupt { Signal::INT } else { Signal::TERM });
    }
}

#[cfg(not(unix))]
fn pass_on(child: &mut Child, _: Stop) {
    let _ = child.start_kill();
}

/// As a shell reports it.
fn exit_code(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    let code = status.code().or(std::os::unix::process::ExitStatusExt::signal(&status).map(|signal| 128 + signal));
    #[cfg(not(unix))]
    let code = status.code();
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
