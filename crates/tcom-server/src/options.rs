//! What a user can choose about the server.

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::str::FromStr;

use tcom_protocol::{ProtocolVersion, whole};

/// How the server listens and keeps time.
#[derive(Debug, Clone)]
pub struct Options {
    /// The address of every listener.
    pub host: IpAddr,
    /// The game-engine ports, all into one world. Zero picks a free one.
    pub ports: Vec<u16>,
    /// Where vehicles listen.
    pub vehicle_ports: VehiclePortMode,
    /// Under [`VehiclePortMode::Shared`], the port that clients see from outside.
    pub advertised_port: Option<u16>,
    /// What `Quit` does after its ack.
    pub on_quit: OnQuit,
    /// The one version to report, in place of each client's own.
    pub protocol: Option<ProtocolVersion>,
    /// What moves time.
    pub clock: ClockMode,
    /// Simulated seconds per wall second. It must be positive.
    pub speed: f64,
}

/// Where vehicles listen.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum VehiclePortMode {
    /// On ports that the system picks, as in the game.
    Any,
    /// On the free ports of a range.
    Range(RangeInclusive<u16>),
    /// On the game-engine port itself.
    Shared,
}

impl FromStr for VehiclePortMode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let range = || {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            let range = whole::parse(first)?..=whole::parse(last)?;
            Some(range).filter(|range| *range.start() > 0 && !range.is_empty())
        };
        match text.trim().to_ascii_lowercase().as_str() {
            "any" => Ok(Self::Any),
            "shared" => Ok(Self::Shared),
            _ => range()
                .map(Self::Range)
                .ok_or("give any, shared, or a rising range of ports such as 25253-25300"),
        }
    }
}

/// What `Quit` does after its ack.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnQuit {
    /// Close all sockets, restore the start-up world and keep serving.
    Reset,
    /// End the server, as the game does.
    Exit,
    /// Nothing. A proxy keeps it from its game.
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

/// What moves time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClockMode {
    /// The wall clock, unless paused. A `Step` is computed at once.
    Real,
    /// The wall clock, unless paused. A `Step` takes its wall time, as in the game.
    Paced,
    /// Only `Step`, which finishes before any later request.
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
