//! The options of `serve`. The doc comments of the fields are the text of `--help`.

use std::net::IpAddr;
use std::path::PathBuf;
use std::str::FromStr;

use clap::Parser;
use clap::builder::BoolishValueParser;
use server_core::{ClockMode, OnQuit, VehiclePortMode};
use tcom_capture::Progress;
use tcom_protocol::whole;
use tcom_rules::Rule;
use tcom_server::Upstream;

use crate::{LaunchFile, ReplayOptions, SimulationOptions, parse};

/// The default port of the HTTP API is the first game-engine port plus this offset.
const ADMIN_PORT_OFFSET: u16 = 1000;

/// The options of a server: how it listens, keeps time and finds its files.
#[derive(Debug, Clone, Parser)]
#[non_exhaustive]
pub struct Settings {
    /// Address of every listener
    #[arg(long, value_name = "IP", default_value = "127.0.0.1", value_parser = parse::host)]
    pub host: IpAddr,

    /// Game-engine ports, all into one world; 0 picks a free one
    #[arg(
        long,
        value_name = "P[,P]",
        default_value = "25252",
        value_delimiter = ',',
        value_parser = parse_port
    )]
    pub port: Vec<u16>,

    /// Port of the HTTP API and the viewer [default: the first game-engine port + 1000]
    #[arg(long, value_name = "P|off")]
    pub admin_port: Option<AdminPort>,

    /// Every route of the HTTP API but /health then needs `Authorization: Bearer T`
    #[arg(long, value_name = "T", value_parser = parse::token, hide_env_values = true)]
    pub admin_token: Option<String>,

    /// Host names with a dot under which the HTTP API may be asked
    #[arg(long, value_name = "NAME[,NAME]", value_delimiter = ',', value_parser = parse::host_name)]
    pub allow_host: Vec<String>,

    /// Where vehicles listen: on ports that the system picks, in a range, or on the game-engine
    /// port itself
    #[arg(long, value_name = "any|A-B|shared", default_value = "any")]
    pub vehicle_ports: VehiclePortMode,

    /// With shared vehicle ports: the port that clients see from outside [default: the one they
    /// came to]
    #[arg(long, value_name = "P", value_parser = parse::whole_number::<u16>(1, 65535))]
    pub advertise_port: Option<u16>,

    /// The effect of Quit: restore the start-up world, end the server, or none. A proxy passes Quit
    /// on only with exit, or to a game that it has launched
    #[arg(long, value_name = "reset|exit|ignore", default_value = "reset")]
    pub on_quit: OnQuit,

    /// Record both directions, losslessly
    #[arg(long, value_name = "FILE.tcap")]
    pub record: Option<PathBuf>,

    /// Let --record replace an existing file, once the new recording is there
    #[arg(long, value_parser = BoolishValueParser::new())]
    pub overwrite: bool,

    /// Stubs and faults, as JSON or TOML
    #[arg(long, value_name = "FILE")]
    pub rules: Option<PathBuf>,

    /// Give each client run another seeded fault, and list it under /rules
    #[arg(long, value_parser = BoolishValueParser::new())]
    pub chaos: bool,

    /// How much of the recent traffic the journal keeps; 0 is off
    #[arg(
        long,
        value_name = "N",
        default_value = "8",
        value_parser = parse::whole_number::<u16>(0, 1024)
    )]
    pub journal_mb: u16,

    /// The memory that all sensors, snapshots, levels and messages share [default: 85 % of what
    /// Linux allows]
    #[arg(long, value_name = "N", value_parser = parse::whole_number::<u32>(50, 10_000_000))]
    pub memory_mb: Option<u32>,

    /// real: time follows the wall clock and a Step is computed at once; paced: a Step takes its
    /// wall time; stepped: only Step moves time
    #[arg(
        long,
        value_name = "real|paced|stepped",
        default_value = "real",
        help_heading = "Simulation"
    )]
    pub clock: ClockMode,

    /// Simulated seconds per wall second
    #[arg(
        long,
        value_name = "X",
        default_value = "1",
        value_parser = parse_speed,
        allow_negative_numbers = true,
        help_heading = "Simulation"
    )]
    pub speed: f64,

    /// The options of the simulation.
    #[command(flatten)]
    pub simulation: SimulationOptions,

    /// The options of a replay, which takes the simulation's place if captures are given.
    #[command(flatten)]
    pub replay: ReplayOptions,

    /// Further rules, which follow those of the `rules` file.
    #[arg(skip)]
    pub extra_rules: Vec<Rule>,

    /// A real game to forward all requests to, in place of a simulation or a replay.
    #[arg(skip)]
    pub proxy: Option<Upstream>,

    /// Whether to write the requests into the user folder, as the game does under `-tcom-debug`.
    #[arg(skip)]
    pub captures_requests: bool,

    /// Tracks the reading of captures at start-up, and can cancel it.
    #[arg(skip)]
    pub progress: Progress,

    /// Whether a command runs beside the server. The end of that command, and not a client's
    /// `Quit`, then decides whether the recording is good.
    #[arg(skip)]
    pub has_command: bool,

    /// Whether a temporary user folder is deleted at the end even if it holds the logs and exports
    /// of clients.
    #[arg(skip)]
    pub discards_results: bool,

    /// The file in which mocks that the command launches leave their flags for this server.
    #[arg(skip)]
    pub launch_file: Option<LaunchFile>,

    /// The folder that clients are told the game is installed in. The default is the user folder.
    #[arg(skip)]
    pub home: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self::parse_from(["beamng-mock"])
    }
}

impl Settings {
    /// Returns the port of the HTTP API, or `None` if the API is off. Port 0 means any free port.
    pub fn http_port(&self) -> Option<u16> {
        match self.admin_port {
            Some(AdminPort::Off) => None,
            Some(AdminPort::On(port)) => Some(port),
            None => match self.port.first() {
                Some(port @ 1..) => Some(port.checked_add(ADMIN_PORT_OFFSET).unwrap_or(0)),
                _ => Some(0),
            },
        }
    }

    /// Whether the server starts as a simulation, and not as a proxy or a replay.
    #[doc(hidden)]
    pub fn is_simulated(&self) -> bool {
        self.proxy.is_none() && self.replay.captures.is_empty()
    }
}

/// The value of `--admin-port`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AdminPort {
    /// The HTTP API is off.
    Off,
    /// The HTTP API listens on this port; 0 picks a free one.
    On(u16),
}

impl FromStr for AdminPort {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // YAML turns a bare `off` into `false`.
        let word = text.trim();
        if word.eq_ignore_ascii_case("off") || word.eq_ignore_ascii_case("false") {
            return Ok(Self::Off);
        }
        match parse_port(text) {
            Ok(port) => Ok(Self::On(port)),
            Err(hint) => Err(format!("{hint}, or off")),
        }
    }
}

fn parse_port(text: &str) -> Result<u16, &'static str> {
    whole::parse(text).ok_or("give a port from 0 to 65535")
}

fn parse_speed(text: &str) -> Result<f64, &'static str> {
    match text.trim().parse() {
        Ok(speed) if (0.001..=1e6).contains(&speed) => Ok(speed),
        _ => Err("give a number from 0.001 to 1000000"),
    }
}
