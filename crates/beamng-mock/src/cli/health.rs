//! `health`: asks whether a server is ready. A container image without a shell or curl needs this.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use beamng_mock::Settings;

use super::CommandResult;
use super::arguments::{self, Command, HealthOptions};
use super::http::Endpoint;

const REPLY_TIMEOUT: Duration = Duration::from_secs(2);

pub fn run(options: HealthOptions) -> CommandResult {
    let settings = server_settings(options);
    let endpoint;
    let result;
    if let Some(port @ 1..) = settings.http_port() {
        endpoint = Endpoint::local(settings.host, port);
        result = ask_http_api(&endpoint);
    } else if let Some(&port @ 1..) = settings.port.first() {
        endpoint = Endpoint::local(settings.host, port);
        result = probe_game_port(&endpoint);
    } else {
        let message =
            "port 0 describes no server; give the --port or --admin-port of its ready line";
        return Err(message.into());
    }

    if let Err(error) = result {
        let _ = writeln!(
            io::stderr(),
            "no beamng-mock is ready at {endpoint}: {error}"
        );
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns the settings of the server to ask: those of `--of-process`, or else the other options.
pub fn server_settings(options: HealthOptions) -> Settings {
    if let Some(process) = options.of_process {
        if let Some(settings) = settings_of_process(process) {
            return settings;
        }
        let _ = writeln!(
            io::stderr(),
            "process {process} is no beamng-mock server, so the other options say where to ask"
        );
    }
    options.server.settings
}

/// Parses the command line of a running server. A container's health check needs this, since it
/// inherits the server's environment but not its arguments.
fn settings_of_process(process_id: u32) -> Option<Settings> {
    let command_line = std::fs::read_to_string(format!("/proc/{process_id}/cmdline")).ok()?;
    // The server's command line may follow that of an init program.
    let words = command_line
        .split_terminator('\0')
        .skip_while(|word| !Path::new(word).ends_with("beamng-mock"));
    let (command, _) = arguments::parse(words.map(OsString::from).collect()).ok()?;
    match command {
        Command::Serve(server) | Command::Replay { server, .. } | Command::Proxy { server, .. } => {
            Some(server.settings)
        }
        _ => None,
    }
}

/// Succeeds if a beamng-mock answers `GET /health` at `endpoint`.
fn ask_http_api(endpoint: &Endpoint) -> io::Result<()> {
    let body = endpoint.get("/health", None, REPLY_TIMEOUT)?;
    if body["service"] != mock_admin::SERVICE_NAME {
        return Err(io::Error::other("something else answers there"));
    }
    Ok(())
}

/// Succeeds if `endpoint` accepts a connection. Nothing is sent, since a `Hello` would count as a
/// client.
fn probe_game_port(endpoint: &Endpoint) -> io::Result<()> {
    endpoint.connect()?;
    Ok(())
}
