//! Opens a capture for the server to play in the background, and cleans up when it ends.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use backend_api::{Effect, Notice, NoticeKind, Playback, PlaybackEnd, PlaybackPosition};
use sim_content::UserFolder;
use tcom_capture::game::{self, CaptureKind};
use tcom_capture::{Capture, Outputs, Player, Progress, Transcript};

use super::Captures;

/// The arguments of Lua's `playCapture`.
pub struct PlaybackOptions {
    /// The path that the files of the replies start with, if those are to be written.
    pub output_prefix: Option<PathBuf>,
    /// Whether the replies go into one file, not into one for each vehicle.
    pub merges_output: bool,
    /// The time from one request to the next, in place of the recorded times.
    pub gap_s: Option<f64>,
    /// Whether the game quits when the capture ends.
    pub quits: bool,
}

impl Captures {
    pub fn is_playing(&self) -> bool {
        self.is_playing.load(Ordering::Relaxed)
    }

    /// Opens the capture at `path`, and counts it as playing until the playback ends.
    pub fn start_playback(
        &mut self,
        path: &Path,
        options: PlaybackOptions,
        user_folder: &UserFolder,
    ) -> Result<Playback, String> {
        let (player, outputs) = open(path, &options).map_err(|error| error.to_string())?;
        let is_playing = self.is_playing.clone();
        is_playing.store(true, Ordering::Relaxed);
        let real_folder = user_folder.real_prefix();

        let on_end = move |mut player: Player, end: PlaybackEnd| {
            is_playing.store(false, Ordering::Relaxed);
            let mut errors = Vec::new();
            if let PlaybackEnd::Failed(cause) = &end {
                errors.push(cause.clone());
            }
            // The files of the replies appear only here.
            if let Err(error) = player.transcript.finish().and_then(|()| outputs.commit()) {
                errors.push(error.to_string());
            }

            let mut effects = Vec::new();
            for error in errors {
                let cause = error.replace(&real_folder, "");
                let message = format!("a capture was not played to its end: {cause}");
                effects.push(Effect::Notice(Notice::new(NoticeKind::Lua, message)));
            }
            if options.quits || end == PlaybackEnd::ReachedQuit {
                effects.push(Effect::Quit);
            }
            effects
        };
        Ok(Playback {
            player,
            on_end: Box::new(on_end),
            position: PlaybackPosition::default(),
        })
    }
}

fn open(path: &Path, options: &PlaybackOptions) -> Result<(Player, Outputs), Box<dyn Error>> {
    let capture = Capture::open(&[path.to_owned()])?.without_response_capture();
    if !capture.header.has_requests {
        return Err("a response capture cannot be played".into());
    }

    let outputs = Outputs::new(&capture.files, true);
    let mut transcript = Transcript::default();
    if let Some(prefix) = &options.output_prefix {
        let writer = game::Writer::new(
            prefix,
            CaptureKind::Responses,
            options.merges_output,
            &outputs,
        )?;
        transcript.sinks.push(Box::new(writer));
    }
    let records = capture.records(&Progress::default())?;
    Ok((
        Player::new(records, options.gap_s, None, transcript),
        outputs,
    ))
}
