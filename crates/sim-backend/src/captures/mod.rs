//! The game's own capturing and playing of requests, as Lua starts them. Their times are simulated
//! ones.

mod playback;

use std::path::{Path, PathBuf};

pub use playback::Playback;
use tcom_capture::game::{self, CaptureKind};
use tcom_capture::{Capture, Event, Message, Outputs, Progress, Record, Sink};
use tcom_protocol::Request;

#[derive(Default)]
pub struct Captures {
    pub recording: Option<Recording>,
    /// Taken out while it makes a request.
    pub playback: Option<Playback>,
    pub is_playing: bool,
    /// While a capture plays, frames come even in a pause. Only this many of them, those of `Step`,
    /// move the world.
    pub owed_frames: u64,
}

pub struct Recording {
    pub prefix: PathBuf,
    writer: game::Writer,
    started_at_s: f64,
}

impl Recording {
    pub fn start(prefix: PathBuf, now_s: f64) -> Result<Self, String> {
        let writer = game::Writer::new(
            &prefix,
            CaptureKind::Requests,
            false,
            &Outputs::new(&[], true).in_place(),
        );
        Ok(Self {
            writer: writer.map_err(|error| error.to_string())?,
            prefix,
            started_at_s: now_s,
        })
    }

    /// Each request is on disk at once, which suits any flush interval.
    pub fn add(
        &mut self,
        request: &Request,
        vehicle: Option<&str>,
        now_s: f64,
    ) -> std::io::Result<()> {
        let event = Event::Request(Message::request(request.0.clone()));
        self.writer.write(&Record::new(
            now_s - self.started_at_s,
            0,
            vehicle.map(Into::into),
            event,
        ))?;
        self.writer.flush()
    }
}

/// The merged file of the capture that has `path` among its names. It is made if there are
/// intermediate files.
pub fn merge(path: &Path, removes_parts: bool) -> Result<PathBuf, String> {
    let part = Some(path.with_extension("GE.log"))
        .filter(|part| part.is_file())
        .unwrap_or_else(|| path.to_owned());
    if !game::is_intermediate(&part).map_err(|error| error.to_string())? {
        return Ok(part);
    }
    let parts = Capture::open(std::slice::from_ref(&part))
        .map_err(|error| error.to_string())?
        .without_response_capture()
        .files;
    let merged =
        game::merge(&part, true, &Progress::default()).map_err(|error| error.to_string())?;
    parts
        .iter()
        .filter(|_| removes_parts)
        .try_for_each(std::fs::remove_file)
        .map_err(|error| error.to_string())?;
    Ok(merged)
}
