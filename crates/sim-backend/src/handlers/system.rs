//! The handshake, information about the system, and the end of a run.

use backend_api::{Notice, NoticeKind};
use tcom_protocol::messages::SystemMessage;
use tcom_protocol::requests::GetSystemInfo;
use tcom_protocol::{ProtocolVersion, table};

use super::{Context, Handled, Handler, HandlerResult};
use crate::user_folder::VERSION_FOLDER;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("Hello", hello),
    ("Quit", |context| {
        context.quit()?;
        Ok(table! {})
    }),
    ("Echo", |context| {
        Ok(table! { "data" => context.finite_field("data")?.clone() })
    }),
    ("GetSystemInfo", get_system_info),
    ("GetEnvironmentPaths", get_environment_paths),
];

fn hello(context: &mut Context) -> HandlerResult {
    let dialect = context.call.dialect;
    if dialect.is_unknown() {
        let message = format!(
            "protocol {} is unknown, and is served as {}",
            dialect.version,
            ProtocolVersion::NEWEST
        );
        context.raise_notices([Notice::new(NoticeKind::Protocol, message)])?;
    }
    Ok(table! { "protocolVersion" => dialect.version.to_string() })
}

/// Describes a made-up machine. Only the type of the operating system is real, because clients
/// choose by it how to name shared memory.
fn get_system_info(context: &mut Context) -> HandlerResult {
    const NAME: &str = "beamng-mock";
    let wanted: GetSystemInfo = context.parse()?;
    let os_type = if cfg!(windows) { "windows" } else { "linux" };
    Ok(table! {
        "tech" => true,
        "os" => wanted.os.then(|| table! {
            "type" => os_type,
            "fullname" => NAME,
            "shortname" => NAME,
            "bits" => 64,
            "versionMajor" => 0,
        }),
        "cpu" => wanted.cpu.then(|| table! {
            "arch" => "x64",
            "vendor" => NAME,
            "clockSpeed" => 0,
            "coresLogical" => 1,
            "coresPhysical" => 1,
        }),
        "gpu" => wanted.gpu.then(|| table! { "name" => NAME, "memoryMB" => 0 }),
        "power" => wanted.power.then(|| table! {
            "ACOnline" => true,
            "batteryPresent" => false,
            "batteryCharging" => false,
            "batteryState" => 0,
        }),
    })
}

fn get_environment_paths(context: &mut Context) -> HandlerResult {
    let paths = &context.installation.paths;
    // The reported folder may be on another operating system, and every client accepts a slash.
    let user_folder = paths.user.trim_end_matches(['/', '\\']);
    Ok(table! {
        "home" => paths.home.to_string_lossy().into_owned(),
        "user" => format!("{user_folder}/{VERSION_FOLDER}"),
    })
}

pub(super) fn handle(context: &mut Context, _: SystemMessage) -> Handled {
    super::serve_by_name(context, ALL)
}
