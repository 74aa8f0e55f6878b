//! The game's own request captures, which Lua starts through the extensions `tech_techCapture` and
//! `tech_capturePlayer`. All their times are simulated time.
//!
//! While a [`Recording`] runs, the backend hands it each request before serving the request. A
//! recording writes one intermediate file for the game engine and one for each vehicle, and
//! [`merge`] joins these into a single file. `playback` opens a merged file, which the server
//! then plays.

mod playback;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use playback::PlaybackOptions;
use tcom_capture::game::{self, CaptureKind};
use tcom_capture::{Capture, Event, Message, Outputs, Progress, Record, Sink};
use tcom_protocol::Request;

/// The recording and the playback that are in progress, if any.
#[derive(Default)]
pub struct Captures {
    pub recording: Option<Recording>,
    /// Set while the server plays a capture. The playback clears the flag when it ends.
    is_playing: Arc<AtomicBool>,
}

/// A capture of requests that is being written to the user folder.
pub struct Recording {
    /// The path that all of the capture's files start with.
    pub prefix: PathBuf,
    writer: game::Writer,
    started_at_s: f64,
}

impl Recording {
    /// Starts a capture at `prefix`, replacing any capture of that name.
    pub fn start(prefix: PathBuf, now_s: f64) -> Result<Self, String> {
        let outputs = Outputs::new(&[], true).in_place();
        let writer = game::Writer::new(&prefix, CaptureKind::Requests, false, &outputs)
            .map_err(|error| error.to_string())?;
        Ok(Self {
            prefix,
            writer,
            started_at_s: now_s,
        })
    }

    /// Writes a request that was sent to the named vehicle, or else to the game engine.
    ///
    /// The request reaches the disk at once, which satisfies any flush interval.
    pub fn record(
        &mut self,
        request: &Request,
        vehicle: Option<&str>,
        now_s: f64,
    ) -> std::io::Result<()> {
        let event = Event::Request(Message::request(request.table().clone()));
        let record = Record::new(now_s - self.started_at_s, 0, vehicle.map(Into::into), event);
        self.writer.write(&record)?;
        self.writer.flush()
    }
}

/// Returns the merged file of the capture that `path` belongs to.
///
/// If the capture has intermediate files, they are merged first, as the game does before it plays
/// them (ge/extensions/tech/capturePlayer.lua). `removes_parts` deletes them afterwards.
pub fn merge(path: &Path, removes_parts: bool) -> Result<PathBuf, String> {
    let engine_part = path.with_extension("GE.log");
    let file = if engine_part.is_file() {
        engine_part
    } else {
        path.to_owned()
    };
    if !game::is_intermediate(&file).map_err(|error| error.to_string())? {
        return Ok(file);
    }

    let capture = Capture::open(std::slice::from_ref(&file)).map_err(|error| error.to_string())?;
    let parts = capture.without_response_capture().files;
    let merged =
        game::merge(&file, true, &Progress::default()).map_err(|error| error.to_string())?;
    if removes_parts {
        for part in &parts {
            std::fs::remove_file(part).map_err(|error| error.to_string())?;
        }
    }
    Ok(merged)
}
