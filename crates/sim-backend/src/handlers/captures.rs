//! The game's capture entry points, which Lua calls. All paths lie in the user folder.

use std::path::PathBuf;

use tcom_protocol::requests::Within;
use tcom_protocol::{Failure, table};

use super::{Context, Handler, Results};
use crate::captures::{Playback, Recording, merge};

pub(super) const OF_THE_API: &[(&str, Handler)] = &[
    ("StartCapture", |context| {
        let prefix = path(context, "name")?;
        // First, since the new one may take the same files.
        context.installation.captures.recording = None;
        let recording = Recording::start(prefix, context.game.world.time_s())
            .map_err(|cause| failure(context, &cause))?;
        context.installation.captures.recording = Some(recording);
        Ok(table! {})
    }),
    ("StopCapture", |context| {
        context.installation.captures.recording = None;
        Ok(table! {})
    }),
    ("MergeCapture", |context| {
        let merged = merged(context, context.field("removesParts")?)?;
        let folder = context
            .field::<&str>("file")?
            .rsplit_once('/')
            .map_or(String::new(), |(folder, _)| format!("{folder}/"));
        Ok(
            table! { "path" => format!("{folder}{}", merged.file_name().unwrap_or_default().to_string_lossy()) },
        )
    }),
    ("PlayCapture", play),
];

fn path(context: &Context, field: &str) -> Result<PathBuf, Failure> {
    let given: &str = context.field(field)?;
    context
        .installation
        .user_folder
        .real_path(given)
        .map_err(|error| Failure::error(format!("cannot use \"{given}\": {error}")))
}

fn failure(context: &Context, cause: &str) -> Failure {
    Failure::error(context.installation.user_folder.in_clients_terms(cause))
}

fn merged(context: &mut Context, removes_parts: bool) -> Result<PathBuf, Failure> {
    let merged =
        merge(&path(context, "file")?, removes_parts).map_err(|cause| failure(context, &cause))?;
    // It would write on into files that are gone.
    context
        .installation
        .captures
        .recording
        .take_if(|recording| removes_parts && recording.prefix == merged.with_extension(""));
    Ok(merged)
}

fn play(context: &mut Context) -> Results {
    if context.installation.captures.is_playing {
        return Err(Failure::error("a capture is being played already"));
    }
    let gap: Option<Within<-1, 3600>> = context.field("dt")?;
    let output = context
        .field::<Option<&str>>("output")?
        .map(|_| path(context, "output"))
        .transpose()?;
    let output = output.zip(Some(context.field("mergesOutput")?));
    let (gap_s, quits) = (
        gap.map(|gap| gap.0).filter(|gap_s| *gap_s >= 0.0),
        context.field("quits")?,
    );
    let playback = Playback::open(&merged(context, true)?, output, gap_s, quits)
        .map_err(|cause| failure(context, &cause))?;
    let captures = &mut context.installation.captures;
    (captures.playback, captures.is_playing) = (Some(playback), true);
    Ok(table! {})
}
