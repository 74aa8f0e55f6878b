//! The settings that a user can choose for the server.

use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;
use std::str::FromStr;

use tcom_protocol::{ProtocolVersion, whole};

/// How the server listens and keeps time.
#[derive(Debug, Clone)]
pub struct Options {
    /// The address of every listener.
    pub host: IpAddr,
    /// The game-engine ports, which all lead to the same world. Zero picks a free port.
    pub ports: Vec<u16>,
    /// The ports on which vehicles listen.
    pub vehicle_ports: VehiclePortMode,
    /// Under [`VehiclePortMode::Shared`], the port that clients see from outside.
    pub advertised_port: Option<u16>,
    /// The effect of a `Quit` request.
    pub on_quit: OnQuit,
    /// The protocol version to report to every client, in place of each client's own.
    pub protocol: Option<ProtocolVersion>,
    /// How simulated time advances.
    pub clock: ClockMode,
    /// Simulated seconds per wall second. Must be positive.
    pub speed: f64,
}

impl Options {
    /// The options of a server without game-engine ports, in which only `Step` moves time.
    pub fn stepped() -> Self {
        Self {
            host: Ipv4Addr::LOCALHOST.into(),
            ports: Vec::new(),
            vehicle_ports: VehiclePortMode::Any,
            advertised_port: None,
            on_quit: OnQuit::Reset,
            protocol: None,
            clock: ClockMode::Stepped,
            speed: 1.0,
        }
    }
}

/// The ports on which vehicles listen.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum VehiclePortMode {
    /// Each vehicle gets a port that the system picks, as in the game.
    Any,
    /// Each vehicle gets a free port from this range.
    Range(RangeInclusive<u16>),
    /// All vehicles share the game-engine port.
    Shared,
}

impl FromStr for VehiclePortMode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_ascii_lowercase().as_str() {
            "any" => Ok(Self::Any),
            "shared" => Ok(Self::Shared),
            _ => parse_port_range(text)
                .map(Self::Range)
                .ok_or("give any, shared, or a rising range of ports such as 25253-25300"),
        }
    }
}

/// Parses `A-B`, or a single port. Refuses port 0 and a falling range.
fn parse_port_range(text: &str) -> Option<RangeInclusive<u16>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let first = whole::parse(first)?;
    let last = whole::parse(last)?;
    if first == 0 || first > last {
        return None;
    }
    Some(first..=last)
}

/// The action that follows the ack of a `Quit` request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnQuit {
    /// Close all sockets, restore the start-up world and keep serving.
    Reset,
    /// End the server, as the game does.
    Exit,
    /// Do nothing. A proxy does not pass the `Quit` on to its game.
    Ignore,
}

impl FromStr for OnQuit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_ascii_lowercase().as_str() {
            "reset" => Ok(Self::Reset),
            "exit" => Ok(Self::Exit),
            "ignore" => Ok(Self::Ignore),
            _ => Err("give reset, exit or ignore"),
        }
    }
}

/// How simulated time advances.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClockMode {
    /// Time follows the wall clock, unless paused. A `Step` is computed at once.
    Real,
    /// Time follows the wall clock, unless paused. A `Step` takes its wall time, as in the game.
    Paced,
    /// Time advances only in a `Step`, which finishes before any later request.
    Stepped,
}

impl FromStr for ClockMode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_ascii_lowercase().as_str() {
            "real" => Ok(Self::Real),
            "paced" => Ok(Self::Paced),
            "stepped" => Ok(Self::Stepped),
            _ => Err("give real, paced or stepped"),
        }
    }
}
