//! The game's functions for capturing and playing requests, which only Lua calls. All paths lie in
//! the user folder.

use std::path::PathBuf;

use backend_api::Effect;
use tcom_protocol::messages::Within;
use tcom_protocol::{Failure, Table, table};

use crate::captures::{PlaybackOptions, Recording, merge};
use crate::handlers::Context;

pub(super) fn start(context: &mut Context) -> Result<Table, Failure> {
    let prefix = path_field(context, "name")?;
    // The running capture is closed first, since the new one may use the same files.
    context.installation.captures.recording = None;
    let recording = Recording::start(prefix, context.game.world.time_s())
        .map_err(|cause| file_failure(context, &cause))?;
    context.installation.captures.recording = Some(recording);
    Ok(table! {})
}

pub(super) fn stop(context: &mut Context) -> Result<Table, Failure> {
    context.installation.captures.recording = None;
    Ok(table! {})
}

pub(super) fn merge_files(context: &mut Context) -> Result<Table, Failure> {
    let merged_path = merge_capture(context, context.call.request.field("removesParts")?)?;
    // The reply has the folder as Lua has spelled it, and not the real one.
    let file_name = merged_path.file_name().unwrap_or_default();
    let file_name = file_name.to_string_lossy();
    let path = match context.call.request.field::<&str>("file")?.rsplit_once('/') {
        Some((folder, _)) => format!("{folder}/{file_name}"),
        None => file_name.into_owned(),
    };
    Ok(table! { "path" => path })
}

/// Returns the real path of the file in the user folder that a field names.
fn path_field(context: &Context, field: &str) -> Result<PathBuf, Failure> {
    let path: &str = context.call.request.field(field)?;
    context
        .installation
        .user_folder
        .real_path(path)
        .map_err(|error| Failure::error(format!("cannot use \"{path}\": {error}")))
}

/// Returns an error in which the real paths in `cause` are replaced by those that the client knows.
fn file_failure(context: &Context, cause: &str) -> Failure {
    Failure::error(context.installation.user_folder.to_client_paths(cause))
}

/// Merges the files of the capture that the field `file` names. Returns the merged file's path.
fn merge_capture(context: &mut Context, removes_parts: bool) -> Result<PathBuf, Failure> {
    let path = path_field(context, "file")?;
    let merged_path = merge(&path, removes_parts).map_err(|cause| file_failure(context, &cause))?;

    // If that capture is still being recorded, it would go on writing into files that are gone.
    let captures = &mut context.installation.captures;
    if removes_parts
        && let Some(recording) = &captures.recording
        && recording.prefix == merged_path.with_extension("")
    {
        captures.recording = None;
    }
    Ok(merged_path)
}

pub(super) fn play(context: &mut Context) -> Result<Table, Failure> {
    if context.installation.captures.is_playing() {
        return Err(Failure::error("a capture is being played already"));
    }
    let gap: Option<Within<-1, 3600>> = context.call.request.field("dt")?;
    // A negative gap between the requests stands for the recorded times.
    let gap_s = gap.map(|gap| gap.0).filter(|gap_s| *gap_s >= 0.0);
    let output_prefix = match context.call.request.field::<Option<&str>>("output")? {
        Some(_) => Some(path_field(context, "output")?),
        None => None,
    };
    let merges_output: bool = context.call.request.field("mergesOutput")?;
    let quits = context.call.request.field("quits")?;

    let path = merge_capture(context, true)?;
    let options = PlaybackOptions {
        output_prefix,
        merges_output,
        gap_s,
        quits,
    };
    let installation = &mut *context.installation;
    let playback = installation
        .captures
        .start_playback(&path, options, &installation.user_folder)
        .map_err(|cause| file_failure(context, &cause))?;
    context
        .effects
        .push(Effect::PlayCapture(Box::new(playback)));
    Ok(table! {})
}
