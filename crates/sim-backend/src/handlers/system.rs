//! The opening exchange, and the end of a run.

use tcom_protocol::requests::GetSystemInfo;
use tcom_protocol::{Notice, NoticeKind, ProtocolVersion, table};

use super::{Context, Handler, Results};
use crate::user_folder::VERSION_FOLDER;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("Hello", hello),
    ("Quit", |context| context.host.quit().map(|()| table! {})),
    ("Echo", |context| {
        Ok(table! { "data" => context.finite("data")?.clone() })
    }),
    ("GetSystemInfo", system_info),
    ("GetEnvironmentPaths", environment_paths),
];

fn hello(context: &mut Context) -> Results {
    let dialect = context.call.dialect;
    if dialect.is_unknown() {
        let message = format!(
            "protocol {} is unknown, and is served as {}",
            dialect.version,
            ProtocolVersion::NEWEST
        );
        context
            .host
            .notice(Notice::new(NoticeKind::Protocol, message))?;
    }
    Ok(table! { "protocolVersion" => dialect.version.to_string() })
}

/// Clients choose how to name shared memory by the kind of system. The rest is the same on every
/// machine.
fn system_info(context: &mut Context) -> Results {
    const NAME: &str = "beamng-mock";
    let wanted: GetSystemInfo = context.parse()?;
    let system = if cfg!(windows) { "windows" } else { "linux" };
    Ok(table! {
        "tech" => true,
        "os" => wanted.os.then(|| table! {
            "type" => system, "fullname" => NAME, "shortname" => NAME, "bits" => 64, "versionMajor" => 0,
        }),
        "cpu" => wanted.cpu.then(|| table! {
            "arch" => "x64", "vendor" => NAME, "clockSpeed" => 0, "coresLogical" => 1, "coresPhysical" => 1,
        }),
        "gpu" => wanted.gpu.then(|| table! { "name" => NAME, "memoryMB" => 0 }),
        "power" => wanted.power.then(|| table! {
            "ACOnline" => true, "batteryPresent" => false, "batteryCharging" => false, "batteryState" => 0,
        }),
    })
}

fn environment_paths(context: &mut Context) -> Results {
    let paths = &context.installation.paths;
    // The advertised folder may be on another kind of system, and every client takes a slash.
    let user = format!(
        "{}/{VERSION_FOLDER}",
        paths.user.trim_end_matches(['/', '\\'])
    );
    Ok(table! { "home" => paths.home.to_string_lossy().into_owned(), "user" => user })
}
