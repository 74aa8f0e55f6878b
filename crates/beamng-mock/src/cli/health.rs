//! `health`: asks whether a server is ready, where there is no shell and no curl.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use beamng_mock::Settings;

use super::Outcome;
use super::arguments::{self, Command, HealthOptions};

const PATIENCE: Duration = Duration::from_secs(2);
const MAX_ANSWER_BYTES: u64 = 4096;

pub fn run(HealthOptions { server, of_process }: HealthOptions) -> Outcome {
    let settings = of_process.and_then(settings_of).unwrap_or(server.settings);
    let host = match settings.host {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        host => host,
    };
    let (address, answer) = match (settings.http_port(), settings.port.first()) {
        (Some(port @ 1..), _) => ((host, port).into(), ask as fn(SocketAddr) -> io::Result<()>),
        // A bare connection, since a `Hello` would count as a client.
        (_, Some(&port @ 1..)) => ((host, port).into(), (|address| connect(address).map(drop)) as _),
        _ => return Err("port 0 describes no server; give the --port or --admin-port of its ready line".into()),
    };
    Ok(answer(address).map_or_else(
        |error| {
            let _ = writeln!(io::stderr(), "no beamng-mock is ready at {address}: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    ))
}

/// A container's health check sees the server's environment, but not its arguments.
fn settings_of(process: u32) -> Option<Settings> {
    let command_line = std::fs::read_to_string(format!("/proc/{process}/cmdline")).ok()?;
    // An init program may stand in front.
    let own = command_line.split_terminator('\0').skip_while(|word| !Path::new(word).ends_with("beamng-mock"));
    match arguments::parse(own.map(OsString::from).collect()) {
        Ok((Command::Serve(server) | Command::Replay { server, .. } | Command::Proxy { server, .. }, _)) => {
            Some(server.settings)
        }
        _ => None,
    }
}

fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    TcpStream::connect_timeout(&address, PATIENCE)
}

fn ask(address: SocketAddr) -> io::Result<()> {
    let mut stream = connect(address)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.write_all(format!("GET /health HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n").as_bytes())?;
    let mut answer = String::new();
    stream.take(MAX_ANSWER_BYTES).read_to_string(&mut answer)?;
    let is_ready = answer.starts_with("HTTP/1.1 200") && answer.contains(mock_admin::SERVICE);
    if is_ready { Ok(()) } else { Err(io::Error::other("something else answers there")) }
}
