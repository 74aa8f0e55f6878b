//! The handshake, information about the system, and the end of a run.

use serde::Deserialize;

use super::declaration::{Port, query, setter};
use super::{Ack, Arguments, Data, NoArgs};
use crate::{Failure, Request, Value};

messages! {
    /// A message about the connection, or about the game as a program.
    pub enum SystemMessage: "System";

    /// Opens a conversation, and exchanges the protocol versions of the client and the game.
    Hello(NoArgs) -> HelloReply = setter(Port::Both)
        .keys(&["protocolVersion"])
        .reply("Hello");

    /// Ends this run of the game.
    Quit(NoArgs) -> Ack = setter(Port::Ge)
        .reply("Quit");

    /// Describes the machine that the game runs on.
    GetSystemInfo(GetSystemInfoArgs) -> SystemInfoReply = query(Port::Ge)
        .since(20)
        .flags(&["cpu", "gpu", "os", "power"])
        .reply("GetSystemInfo");

    /// Reads the paths of the game's folders.
    GetEnvironmentPaths(NoArgs) -> EnvironmentPathsReply = query(Port::Ge)
        .since(23)
        .reply("GetEnvironmentPaths");

    /// Sends the request's `data` back.
    Echo(EchoArgs<'a>) -> Data<Value> = query(Port::Ge)
        .unused_by_beamngpy()
        .reply("Echo");
}

wire_struct! {
    /// The reply to [`Hello`].
    pub struct HelloReply {
        /// The game's protocol version, such as `v1.27`.
        protocol_version as "protocolVersion": String,
    }
}

/// The arguments of [`GetSystemInfo`]. Each flag asks for the part of the reply that has its name.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct GetSystemInfoArgs {
    pub os: bool,
    pub cpu: bool,
    pub gpu: bool,
    pub power: bool,
}

wire_struct! {
    /// The reply to [`GetSystemInfo`].
    pub struct SystemInfoReply {
        /// Whether the game is BeamNG.tech, and not BeamNG.drive.
        is_tech as "tech": bool,
        os: Option<OsInfo>,
        cpu: Option<CpuInfo>,
        gpu: Option<GpuInfo>,
        power: Option<PowerInfo>,
    }
}

wire_struct! {
    /// The description of an operating system.
    pub struct OsInfo {
        /// The family of the system: `windows` or `linux`.
        kind as "type": &'static str,
        full_name as "fullname": &'static str,
        short_name as "shortname": &'static str,
        bits: u32,
        major_version as "versionMajor": u32,
    }
}

wire_struct! {
    /// The description of a processor.
    pub struct CpuInfo {
        arch: &'static str,
        vendor: &'static str,
        clock_speed as "clockSpeed": u32,
        logical_cores as "coresLogical": u32,
        physical_cores as "coresPhysical": u32,
    }
}

wire_struct! {
    /// The description of a graphics card.
    pub struct GpuInfo {
        name: &'static str,
        memory_mb as "memoryMB": u32,
    }
}

wire_struct! {
    /// The description of a machine's power supply.
    pub struct PowerInfo {
        is_on_mains as "ACOnline": bool,
        has_battery as "batteryPresent": bool,
        is_charging as "batteryCharging": bool,
        battery_state as "batteryState": u32,
    }
}

wire_struct! {
    /// The reply to [`GetEnvironmentPaths`].
    pub struct EnvironmentPathsReply {
        /// The folder in which the game is installed.
        home: String,
        /// The user folder, including the subfolder of the game's version.
        user: String,
    }
}

/// The arguments of [`Echo`].
#[derive(Debug)]
pub struct EchoArgs<'a> {
    /// The value to send back, of any type.
    pub data: &'a Value,
}

impl<'a> Arguments<'a> for EchoArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self {
            data: request.finite_field("data")?,
        })
    }
}
