//! Errors and warnings about captures, and the locations that they point to.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use tcom_protocol::printable;

/// An error in reading or writing a capture. Its one-line message names the file, the line and the
/// cause, as far as they are known.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct CaptureError(String);

impl CaptureError {
    /// Creates an error that concerns a whole file rather than one line.
    pub fn in_file(path: &Path, cause: impl Display) -> Self {
        Self(format!("{}: {cause}", path.display()))
    }
}

impl From<std::io::Error> for CaptureError {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}

/// A position in a capture: a line of a text file, or a record of a `.tcap`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Location {
    /// The path of the file, as the user wrote it.
    pub file: Arc<str>,
    /// The number of the line or record, counted from 1.
    pub number: u64,
}

impl Location {
    /// Returns the location before the first line of a file.
    pub(crate) fn start_of(path: &Path) -> Self {
        Self {
            file: path.to_string_lossy().into(),
            number: 0,
        }
    }

    /// Returns the location of another line in the same file.
    pub(crate) fn at_line(&self, number: u64) -> Self {
        Self {
            file: self.file.clone(),
            number,
        }
    }

    /// Creates an error that points to this location.
    pub(crate) fn error(&self, cause: impl Display) -> CaptureError {
        CaptureError(format!("{self}: {}", printable(&cause.to_string())))
    }

    /// Logs a warning that points to this location, unless the process has already logged it.
    pub(crate) fn warn(&self, message: impl Display) {
        // Some commands read a capture twice, and would otherwise repeat every warning.
        static LOGGED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        const MAX_WARNINGS: usize = 1000;

        let CaptureError(warning) = self.error(message);
        let mut logged = LOGGED.lock().unwrap_or_else(PoisonError::into_inner);
        if logged.len() < MAX_WARNINGS && logged.insert(warning.clone()) {
            tracing::warn!("{warning}");
        }
    }
}

impl Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.number)
    }
}
