//! The user folder of a simulation that was given none.

use std::io;
use std::path::Path;

use mock_admin::UploadedFiles;
use sim_backend::VERSION_FOLDER;
use tcom_protocol::printable;
use tempfile::TempDir;

/// How many of the kept files the log names.
const NAMED_FILES: usize = 3;

/// A user folder that is deleted when it is dropped, unless it is being kept.
#[doc(hidden)]
pub struct TemporaryUserFolder(TempDir);

impl TemporaryUserFolder {
    /// Makes an empty folder.
    pub fn new() -> io::Result<Self> {
        TempDir::with_prefix("beamng-mock-user-")
            .map(Self)
            .map_err(platform::blame_temporary_folder)
    }

    /// The folder's path.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Keeps the folder, whatever it holds.
    pub fn keep(&mut self) {
        self.0.disable_cleanup(true);
    }

    /// Keeps the folder if clients have written logs, exports or other results into it, and logs
    /// where they are.
    pub fn keep_results(&mut self, uploaded: Option<&UploadedFiles>) {
        let of_this_release =
            mock_admin::results_in(&self.path().join(VERSION_FOLDER), uploaded).unwrap_or_default();
        let mut paths: Vec<_> = of_this_release
            .iter()
            .map(|(path, _)| format!("{VERSION_FOLDER}/{path}"))
            .collect();
        let all = mock_admin::results_in(self.path(), None)
            .unwrap_or_default()
            .into_iter()
            .map(|(path, _)| path);
        paths.extend(all.filter(|path| !path.starts_with(&format!("{VERSION_FOLDER}/"))));
        if paths.is_empty() {
            return;
        }
        self.keep();
        let more = if paths.len() > NAMED_FILES {
            format!(" and {} more", paths.len() - NAMED_FILES)
        } else {
            String::new()
        };
        let named = printable(&paths[..paths.len().min(NAMED_FILES)].join(", "));
        tracing::warn!(
            "the files that clients wrote are kept in {} ({named}{more})",
            self.path().display()
        );
    }
}
