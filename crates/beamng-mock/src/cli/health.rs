//! `health`: asks whether a server is ready, where there is no shell and no curl.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use beamng_mock::Settings;

use super::Outcome;
use super::arguments::{self, Command, HealthOptions};
use super::http::{Endpoint, PATIENCE};

pub fn run(options: HealthOptions) -> Outcome {
    let settings = described(options);
    let (endpoint, answer) = match (settings.http_port(), settings.port.first()) {
        (Some(port @ 1..), _) => (
            Endpoint::on(settings.host, port),
            ask as fn(&Endpoint) -> io::Result<()>,
        ),
        // A bare connection, since a `Hello` would count as a client.
        (_, Some(&port @ 1..)) => (
            Endpoint::on(settings.host, port),
            (|at: &Endpoint| at.connect().map(drop)) as _,
        ),
        _ => {
            return Err(
                "port 0 describes no server; give the --port or --admin-port of its ready line"
                    .into(),
            );
        }
    };
    Ok(answer(&endpoint).map_or_else(
        |error| {
            let _ = writeln!(
                io::stderr(),
                "no beamng-mock is ready at {endpoint}: {error}"
            );
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    ))
}

/// The settings of the server that is meant.
pub fn described(HealthOptions { server, of_process }: HealthOptions) -> Settings {
    let Some(process) = of_process else {
        return server.settings;
    };
    settings_of(process).unwrap_or_else(|| {
        let _ = writeln!(
            io::stderr(),
            "process {process} is no beamng-mock server, so the other options say where to ask"
        );
        server.settings
    })
}

/// A container's health check sees the server's environment, but not its arguments.
fn settings_of(process: u32) -> Option<Settings> {
    let command_line = std::fs::read_to_string(format!("/proc/{process}/cmdline")).ok()?;
    // An init program may stand in front.
    let own = command_line
        .split_terminator('\0')
        .skip_while(|word| !Path::new(word).ends_with("beamng-mock"));
    match arguments::parse(own.map(OsString::from).collect()) {
        Ok((
            Command::Serve(server) | Command::Replay { server, .. } | Command::Proxy { server, .. },
            _,
        )) => Some(server.settings),
        _ => None,
    }
}

fn ask(endpoint: &Endpoint) -> io::Result<()> {
    let is_ready = endpoint.get("/health", None, PATIENCE)?["service"] == mock_admin::SERVICE;
    if is_ready {
        Ok(())
    } else {
        Err(io::Error::other("something else answers there"))
    }
}
