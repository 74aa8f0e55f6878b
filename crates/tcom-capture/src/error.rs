//! Where something stands in a capture, and what can be wrong with it.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use tcom_protocol::printable;

/// One line that names the file, the line and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct CaptureError(String);

impl CaptureError {
    /// Something that is wrong with a whole file.
    pub fn in_file(path: &Path, cause: impl Display) -> Self {
        Self(format!("{}: {cause}", path.display()))
    }
}

impl From<std::io::Error> for CaptureError {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}

/// A line of a text file, or a record's number in a `.tcap`. Both count from 1.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Place {
    /// The file, as the user named it.
    pub file: Arc<str>,
    /// The line or the record.
    pub number: u64,
}

impl Place {
    pub(crate) fn start(path: &Path) -> Self {
        Self {
            file: path.to_string_lossy().into(),
            number: 0,
        }
    }

    pub(crate) fn error(&self, cause: impl Display) -> CaptureError {
        CaptureError(format!("{self}: {}", printable(&cause.to_string())))
    }

    pub(crate) fn warn(&self, loss: impl Display) {
        // Some commands read a capture twice.
        static TOLD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        const MAX_WARNINGS: usize = 1000;
        let (warning, mut told) = (
            self.error(loss).0,
            TOLD.lock().unwrap_or_else(PoisonError::into_inner),
        );
        if told.len() < MAX_WARNINGS && told.insert(warning.clone()) {
            tracing::warn!("{warning}");
        }
    }
}

impl Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.number)
    }
}
