//! The log of statistics that clients before 1.36 start, and the file of its settings.

use std::fmt::Display;

use tcom_protocol::messages::{Ack, ApplyVslSettingsArgs, WriteVslSettingsArgs};
use tcom_protocol::{Failure, Request, literal};

use crate::handlers::Context;
use crate::handlers::logging::flush_log;

/// Fails as the game does once it has dropped these requests
/// (vehicle/extensions/tech/techCore.lua). Lua reaches the logger's extension without them.
fn check_release(context: &Context) -> Result<(), Failure> {
    if context.game.world.release.has_statistics_log || context.is_from_lua {
        return Ok(());
    }
    let name = context.call.request.kind().unwrap_or_default();
    Err(Failure::value_error(format!(
        "{name} is not available for a log of statistics in this release of the game. Start a log \
         with a list of signals."
    )))
}

/// Starts to log the statistics that the vehicle's settings select.
pub fn start(context: &mut Context, output_dir: Option<&str>) -> Result<Ack, Failure> {
    check_release(context)?;
    flush_log(context)?;
    // The settings are changed on a copy, so that a failure leaves them as they were.
    let mut settings = context.port_session()?.statistics.clone();
    if let Some(output_dir) = output_dir {
        settings.folder = output_dir.to_owned();
    }
    let now_s = context.game.world.time_s();
    let log = settings
        .start_log(&context.installation.user_folder, now_s)
        .map_err(Failure::error)?;

    let session = context.port_session()?;
    session.log = Some(log);
    session.statistics = settings;
    Ok(Ack)
}

pub fn apply_settings(context: &mut Context, args: ApplyVslSettingsArgs) -> Result<Ack, Failure> {
    check_release(context)?;
    let path = args.file_name;
    let unreadable =
        |cause: &dyn Display| Failure::error(format!("Could not read \"{path}\": {cause}"));
    let folder = &context.installation.user_folder;
    let text = folder.read(path).map_err(|error| unreadable(&error))?;
    let fields = literal::read(text.as_bytes()).map_err(|cause| unreadable(&cause))?;
    let settings = Request::new(fields)
        .parse()
        .map_err(|failure| unreadable(&failure))?;
    context.port_session()?.statistics.apply(settings);
    Ok(Ack)
}

pub fn write_settings(context: &mut Context, args: WriteVslSettingsArgs) -> Result<Ack, Failure> {
    check_release(context)?;
    let path = args.file_name.unwrap_or("template.json");
    let text = context.port_session()?.statistics.to_json();
    context.write_files(&[(path, &text)])?;
    Ok(Ack)
}
