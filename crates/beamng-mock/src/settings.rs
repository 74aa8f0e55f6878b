//! The options of `serve`. Their comments are its `--help`.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::str::FromStr;

use clap::Parser;
use clap::builder::BoolishValueParser;
use tcom_capture::Progress;
use tcom_protocol::whole;
use tcom_rules::Rule;
use tcom_server::{ClockMode, OnQuit, Upstream, VehiclePortMode};

use crate::{LaunchFile, Replay, World};

/// How far the HTTP port lies above the game-engine port, unless it is given.
const ADMIN_PORT_OFFSET: u16 = 1000;

/// How a server listens, keeps time and finds its files.
#[derive(Debug, Clone, Parser)]
#[non_exhaustive]
pub struct Settings {
    /// Address of every listener
    #[arg(long, value_name = "IP", default_value = "127.0.0.1", value_parser = host)]
    pub host: IpAddr,

    /// Game-engine ports, all into one world; 0 picks a free one
    #[arg(long, value_name = "P[,P]", default_value = "25252", value_delimiter = ',', value_parser = port)]
    pub port: Vec<u16>,

    /// Port of the HTTP API and the viewer [default: the first game-engine port + 1000]
    #[arg(long, value_name = "P|off")]
    pub admin_port: Option<AdminPort>,

    /// Every route of the HTTP API but /health then needs `Authorization: Bearer T`
    #[arg(long, value_name = "T", value_parser = token, hide_env_values = true)]
    pub admin_token: Option<String>,

    /// Host names with a dot under which the HTTP API may be asked
    #[arg(long, value_name = "NAME[,NAME]", value_delimiter = ',', value_parser = host_name)]
    pub allow_host: Vec<String>,

    /// Where vehicles listen: on ports that the system picks, in a range, or on the game-engine
    /// port itself
    #[arg(long, value_name = "any|A-B|shared", default_value = "any")]
    pub vehicle_ports: VehiclePortMode,

    /// With shared vehicle ports: the port that clients see from outside [default: the one they
    /// came to]
    #[arg(long, value_name = "P", value_parser = whole_number::<u16>(1, 65535))]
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
    #[arg(long, value_name = "N", default_value = "8", value_parser = whole_number::<u16>(0, 1024))]
    pub journal_mb: u16,

    /// The memory that all sensors, snapshots, levels and messages share [default: 85 % of what
    /// Linux allows]
    #[arg(long, value_name = "N", value_parser = whole_number::<u32>(50, 10_000_000))]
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
    #[arg(long, value_name = "X", default_value = "1", value_parser = speed, allow_negative_numbers = true, help_heading = "Simulation")]
    pub speed: f64,

    /// What is simulated.
    #[command(flatten)]
    pub world: World,

    /// What is replayed in its place.
    #[command(flatten)]
    pub replay: Replay,

    /// More rules, which follow those of the file.
    #[arg(skip)]
    pub own_rules: Vec<Rule>,

    /// A real game to pass everything on to, in place of both.
    #[arg(skip)]
    pub proxy: Option<Upstream>,

    /// Whether to write the requests into the user folder, as the game does under `-tcom-debug`.
    #[arg(skip)]
    pub captures_requests: bool,

    /// Follows the reading of captures at start-up, and can cancel it.
    #[arg(skip)]
    pub progress: Progress,

    /// Whether a command's end decides if the recording is good, and not a client's `Quit`.
    #[arg(skip)]
    pub has_command: bool,

    /// Whether a temporary user folder goes at the end, even with the logs and exports of clients
    /// in it.
    #[arg(skip)]
    pub discards_results: bool,

    /// Where mocks that the command launches announce their flags.
    #[arg(skip)]
    pub launches: Option<LaunchFile>,

    /// Where clients are told that the game is installed. By default it is the user folder.
    #[arg(skip)]
    pub home: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self::parse_from(["beamng-mock"])
    }
}

impl Settings {
    /// The port of the HTTP API, if there is one. Zero stands for a free one.
    pub fn http_port(&self) -> Option<u16> {
        let beside = |port: &u16| port.checked_add(ADMIN_PORT_OFFSET).filter(|_| *port > 0);
        match self.admin_port {
            Some(AdminPort::Off) => None,
            Some(AdminPort::On(port)) => Some(port),
            None => Some(self.port.first().and_then(beside).unwrap_or(0)),
        }
    }
}

/// The value of `--admin-port`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AdminPort {
    /// No HTTP API.
    Off,
    /// On this port; zero picks a free one.
    On(u16),
}

impl FromStr for AdminPort {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // YAML turns a bare `off` into `false`.
        if ["off", "false"]
            .iter()
            .any(|word| text.trim().eq_ignore_ascii_case(word))
        {
            return Ok(Self::Off);
        }
        port(text)
            .map(Self::On)
            .map_err(|rule| format!("{rule}, or off"))
    }
}

fn port(text: &str) -> Result<u16, &'static str> {
    whole::parse(text).ok_or("give a port from 0 to 65535")
}

/// Reads a whole number in that range from the command line.
#[doc(hidden)]
pub fn whole_number<T: TryFrom<u64>>(
    least: u64,
    most: u64,
) -> impl Fn(&str) -> Result<T, String> + Clone {
    move |text| {
        let number = whole::parse(text).filter(|number| (least..=most).contains(number));
        number
            .and_then(|number| T::try_from(number).ok())
            .ok_or_else(|| format!("give a whole number from {least} to {most}"))
    }
}

/// Reads a host name from the command line.
#[doc(hidden)]
pub fn host_name(text: &str) -> Result<String, &'static str> {
    let name = text.trim();
    let is_name = !name.is_empty()
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter));
    is_name
        .then(|| name.to_owned())
        .ok_or("give a name such as mock.example.com, without a scheme, a port or a wildcard")
}

/// Reads a token from the command line.
#[doc(hidden)]
pub fn token(text: &str) -> Result<String, &'static str> {
    let is_plain = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
    is_plain
        .then(|| text.to_owned())
        .ok_or("give letters, digits and punctuation of ASCII, without spaces")
}

/// Reads an address from the command line.
#[doc(hidden)]
pub fn host(text: &str) -> Result<IpAddr, &'static str> {
    match text.trim().to_ascii_lowercase().as_str() {
        "localhost" => Ok(Ipv4Addr::LOCALHOST.into()),
        // The game's word for every interface.
        "*" => Ok(Ipv4Addr::UNSPECIFIED.into()),
        address => address
            .parse()
            .map_err(|_| "give an IP address, such as 0.0.0.0 for every interface"),
    }
}

fn speed(text: &str) -> Result<f64, &'static str> {
    let speed = text.trim().parse().ok();
    speed
        .filter(|speed| (0.001..=1e6).contains(speed))
        .ok_or("give a number from 0.001 to 1000000")
}
