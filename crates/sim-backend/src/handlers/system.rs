//! The handshake, information about the system, and the end of a run.

use backend_api::{Notice, NoticeKind};
use sim_content::VERSION_FOLDER;
use tcom_protocol::messages::{
    Ack, CpuInfo, Data, EchoArgs, EnvironmentPathsReply, GetSystemInfoArgs, GpuInfo, HelloReply,
    NoArgs, OsInfo, PowerInfo, SystemInfoReply, SystemMessage,
};
use tcom_protocol::{Failure, ProtocolVersion, Value};

use super::{Context, Handled};

pub(super) fn handle(context: &mut Context, message: SystemMessage) -> Handled {
    use SystemMessage::*;
    match message {
        Hello(message) => context.serve(message, hello),
        Quit(message) => context.serve(message, quit),
        GetSystemInfo(message) => context.serve(message, get_system_info),
        GetEnvironmentPaths(message) => context.serve(message, get_environment_paths),
        Echo(message) => context.serve(message, echo),
    }
}

fn hello(context: &mut Context, _: NoArgs) -> Result<HelloReply, Failure> {
    let dialect = context.call.dialect;
    if dialect.is_unknown() {
        let message = format!(
            "protocol {} is unknown, and is served as {}",
            dialect.version,
            ProtocolVersion::NEWEST
        );
        context.raise_notices([Notice::new(NoticeKind::Protocol, message)])?;
    }
    Ok(HelloReply {
        protocol_version: dialect.version.to_string(),
    })
}

fn quit(context: &mut Context, _: NoArgs) -> Result<Ack, Failure> {
    context.quit()?;
    Ok(Ack)
}

/// Describes a made-up machine. Only the type of the operating system is real, because clients
/// choose by it how to name shared memory.
fn get_system_info(_: &mut Context, args: GetSystemInfoArgs) -> Result<SystemInfoReply, Failure> {
    const NAME: &str = "beamng-mock";
    let os_type = if cfg!(windows) { "windows" } else { "linux" };
    Ok(SystemInfoReply {
        is_tech: true,
        os: args.os.then_some(OsInfo {
            kind: os_type,
            full_name: NAME,
            short_name: NAME,
            bits: 64,
            major_version: 0,
        }),
        cpu: args.cpu.then_some(CpuInfo {
            arch: "x64",
            vendor: NAME,
            clock_speed: 0,
            logical_cores: 1,
            physical_cores: 1,
        }),
        gpu: args.gpu.then_some(GpuInfo {
            name: NAME,
            memory_mb: 0,
        }),
        power: args.power.then_some(PowerInfo {
            is_on_mains: true,
            has_battery: false,
            is_charging: false,
            battery_state: 0,
        }),
    })
}

fn get_environment_paths(
    context: &mut Context,
    _: NoArgs,
) -> Result<EnvironmentPathsReply, Failure> {
    let paths = &context.installation.paths;
    // The reported folder may be on another operating system, and every client accepts a slash.
    let user_folder = paths.user.trim_end_matches(['/', '\\']);
    Ok(EnvironmentPathsReply {
        home: paths.home.to_string_lossy().into_owned(),
        user: format!("{user_folder}/{VERSION_FOLDER}"),
    })
}

fn echo(_: &mut Context, args: EchoArgs) -> Result<Data<Value>, Failure> {
    Ok(Data(args.data.clone()))
}
