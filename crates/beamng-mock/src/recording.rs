//! A server's recordings: the `.tcap` of `--record`, and the game's own request capture of
//! `-tcom-debug`.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use sim_content::VERSION_FOLDER;
use tcom_capture::game::{self, CaptureKind};
use tcom_capture::{Header, Outputs, Recorder, tcap};
use tcom_protocol::messages::{GetEnvironmentPaths, GetSystemInfo, Hello, MessageType, Quit};
use tcom_protocol::{Direction, Tap, Traffic};

use crate::Settings;
use crate::reply_source::ReplySource;

/// The requests of a client that only connects and leaves. A recording of nothing else counts as
/// empty.
const HANDSHAKE_AND_QUIT: [MessageType; 4] = [
    Hello::TYPE,
    GetSystemInfo::TYPE,
    GetEnvironmentPaths::TYPE,
    Quit::TYPE,
];

/// Starts the recorder of `--record`, which writes both directions to `path` and never replaces one
/// of `inputs`. If the recorder fails later, it stores the cause in `failure`.
pub fn start_tcap_recorder(
    settings: &Settings,
    path: &Path,
    source: ReplySource,
    inputs: &[PathBuf],
    failure: Arc<OnceLock<String>>,
) -> io::Result<Recorder> {
    let mut header = Header::new(source.name_in_header(), true, true);
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().ok();
    header.started_unix_s = since_epoch.map(|elapsed| elapsed.as_secs_f64());
    if source == ReplySource::Simulation {
        let clock = format!("{:?}", settings.clock).to_lowercase();
        header.options = settings.simulation.to_header_options();
        header.options.push("clock", clock);
        header.options.push("speed", settings.speed.to_string());
    }

    let name = path.display().to_string();
    if path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("log"))
    {
        tracing::warn!(
            "{name} will be a .tcap; `capture convert` makes the game's .log form of it"
        );
    }

    let file = Outputs::new(inputs, settings.overwrite)
        .in_place()
        .create(path)?;
    let writer = tcap::Writer::new(file, &header)
        .map_err(|error| io::Error::other(format!("cannot write {name}: {error}")))?;
    Recorder::new(Box::new(writer), name, true, failure)
}

/// Starts a recorder that writes the requests into the user folder in the game's own format, as the
/// game does under `-tcom-debug`.
pub fn start_debug_recorder(
    user_path: &Path,
    inputs: &[PathBuf],
    failure: Arc<OnceLock<String>>,
) -> io::Result<Recorder> {
    let prefix = user_path.join(VERSION_FOLDER).join("tcomCapture");
    let name = format!("{}.*.log", prefix.display());
    tracing::info!("capturing the requests in {name}");

    // Overwriting needs no option here, since the game also deletes the capture of its last run
    // (common/extensions/tech/techCapture.lua).
    let outputs = Outputs::new(inputs, true).in_place();
    let writer = game::Writer::new(&prefix, CaptureKind::Requests, false, &outputs)?;
    Recorder::new(Box::new(writer), name, false, failure)
}

/// A recording that is to replace an existing file. The draft is written beside that file until it
/// is known to be good. Clones share their state.
///
/// Add this [`Tap`] after the recorder, so that every message that it sees has been written.
#[derive(Clone)]
pub struct DraftRecording {
    /// The file that the recorder writes.
    pub path: PathBuf,
    /// The existing file that the draft is to replace.
    target: PathBuf,
    /// Whether a client's `Quit` finishes the recording. Otherwise the command after `--` decides
    /// by its exit status whether the recording is good.
    finishes_at_quit: bool,
    /// The reason why the recording is incomplete, shared with the recorder.
    failure: Arc<OnceLock<String>>,
    /// Whether a client has sent more than [`HANDSHAKE_AND_QUIT`].
    has_requests: Arc<AtomicBool>,
    is_finished: Arc<AtomicBool>,
}

impl DraftRecording {
    /// Picks a free name beside `target`. The draft of `drive.tcap` is `drive.new.tcap`, or
    /// `drive.new-2.tcap` if that exists too.
    pub fn new(
        target: &Path,
        finishes_at_quit: bool,
        failure: Arc<OnceLock<String>>,
    ) -> io::Result<Self> {
        let target = target.canonicalize()?;
        let mut path = target.with_extension("new.tcap");
        let mut number = 1;
        // Unlike `exists`, `symlink_metadata` also finds a dangling link.
        while path.symlink_metadata().is_ok() {
            number += 1;
            path = target.with_extension(format!("new-{number}.tcap"));
        }
        Ok(Self {
            path,
            target,
            finishes_at_quit,
            failure,
            has_requests: Arc::default(),
            is_finished: Arc::default(),
        })
    }

    /// Replaces the existing file by the draft, if the run has succeeded and the draft is complete
    /// and not empty. Only the first call has an effect.
    pub fn finish(&self, has_succeeded: bool) {
        if self.is_finished.swap(true, Ordering::Relaxed) {
            return;
        }
        let draft = self.path.display();
        let target = self.target.display();
        if !self.has_requests.load(Ordering::Relaxed) {
            let _ = std::fs::remove_file(&self.path);
            tracing::warn!("nothing was recorded, so {target} is left as it was");
        } else if !has_succeeded || self.failure.get().is_some() {
            tracing::warn!(
                "the run has failed, so {target} is left as it was; what was recorded is in {draft}"
            );
        } else if let Err(error) = std::fs::rename(&self.path, &self.target) {
            self.failure
                .get_or_init(|| format!("{draft} cannot replace {target}: {error}"));
        }
    }
}

impl Tap for DraftRecording {
    fn on_message(&mut self, traffic: Traffic) {
        if let Some(request) = traffic.request
            && !HANDSHAKE_AND_QUIT
                .iter()
                .any(|message| request.is(*message))
        {
            self.has_requests.store(true, Ordering::Relaxed);
        }

        let has_quit =
            traffic.direction() == Direction::Reply && Quit::TYPE.is_reply(traffic.message);
        if has_quit && self.finishes_at_quit && self.has_requests.load(Ordering::Relaxed) {
            self.finish(true);
        }
    }

    fn on_close(&mut self, _socket: u64) {}
}
