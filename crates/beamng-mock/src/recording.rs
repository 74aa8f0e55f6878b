//! A recording that is to replace an old one. It is written beside the old one until it is known to
//! be good.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use tcom_protocol::{Direction, Tap, Traffic};

/// A recording that is to replace an old one. Add this [`Tap`] after the recorder, so that all it
/// sees is written.
#[derive(Clone)]
pub struct Replacement {
    pub draft: PathBuf,
    old: PathBuf,
    /// Whether a `Quit` ends it. Otherwise only the end of a command says whether it is good.
    ends_at_quit: bool,
    failure: Arc<OnceLock<String>>,
    has_requests: Arc<AtomicBool>,
    is_settled: Arc<AtomicBool>,
}

impl Replacement {
    /// The draft of `drive.tcap` is `drive.new.tcap`, or `drive.new-2.tcap` if that exists too.
    pub fn of(old: &Path, ends_at_quit: bool, failure: Arc<OnceLock<String>>) -> io::Result<Self> {
        let old = old.canonicalize()?;
        let (mut draft, mut number) = (old.with_extension("new.tcap"), 1);
        while draft.symlink_metadata().is_ok() {
            number += 1;
            draft = old.with_extension(format!("new-{number}.tcap"));
        }
        Ok(Self {
            draft,
            old,
            ends_at_quit,
            failure,
            has_requests: Arc::default(),
            is_settled: Arc::default(),
        })
    }

    /// Puts the draft in the old file's place if it is whole and `is_wanted`. Only the first call
    /// counts.
    pub fn settle(&self, is_wanted: bool) {
        if self.is_settled.swap(true, Ordering::Relaxed) {
            return;
        }
        let (draft, old) = (self.draft.display(), self.old.display());
        if !self.has_requests.load(Ordering::Relaxed) {
            let _ = std::fs::remove_file(&self.draft);
            tracing::warn!("nothing was recorded, so {old} is left as it was");
        } else if !is_wanted || self.failure.get().is_some() {
            tracing::warn!(
                "the run has failed, so {old} is left as it was; what was recorded is in {draft}"
            );
        } else if let Err(error) = std::fs::rename(&self.draft, &self.old) {
            self.failure
                .get_or_init(|| format!("{draft} cannot replace {old}: {error}"));
        }
    }
}

impl Tap for Replacement {
    fn see(
        &mut self,
        Traffic {
            direction, message, ..
        }: Traffic,
    ) {
        const GREETINGS: [&str; 4] = ["Hello", "GetSystemInfo", "GetEnvironmentPaths", "Quit"];
        let kind = message["type"].as_text().unwrap_or_default();
        if direction == Direction::Request && !GREETINGS.contains(&kind) {
            self.has_requests.store(true, Ordering::Relaxed);
        }
        if direction == Direction::Reply
            && kind == "Quit"
            && self.ends_at_quit
            && self.has_requests.load(Ordering::Relaxed)
        {
            self.settle(true);
        }
    }

    fn closed(&mut self, _socket: u64) {}
}
