//! The temporary user folder of a simulation without `--user-path`.

use std::io;
use std::path::Path;

use mock_admin::UploadedFiles;
use sim_content::VERSION_FOLDER;
use tcom_protocol::printable;
use tempfile::TempDir;

/// The log names at most this many of the kept files.
const MAX_LOGGED_FILES: usize = 3;

/// A user folder that is deleted when it is dropped, unless it is being kept.
#[doc(hidden)]
pub struct TemporaryUserFolder(TempDir);

impl TemporaryUserFolder {
    /// Creates an empty folder.
    pub fn new() -> io::Result<Self> {
        TempDir::with_prefix("beamng-mock-user-")
            .map(Self)
            .map_err(platform::with_temp_dir_hint)
    }

    /// Returns the folder's path.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Keeps the folder, whatever it holds.
    pub fn keep(&mut self) {
        self.0.disable_cleanup(true);
    }

    /// Keeps the folder if clients have written logs, exports or other results into it, and logs
    /// where they are. The `uploaded` files do not count as results.
    pub fn keep_if_it_has_results(&mut self, uploaded: Option<&UploadedFiles>) {
        let paths = self.result_paths(uploaded);
        if paths.is_empty() {
            return;
        }
        self.keep();

        let (logged, rest) = paths.split_at(paths.len().min(MAX_LOGGED_FILES));
        let names = printable(&logged.join(", "));
        let more = if rest.is_empty() {
            String::new()
        } else {
            format!(" and {} more", rest.len())
        };
        tracing::warn!(
            "the files that clients wrote are kept in {} ({names}{more})",
            self.path().display()
        );
    }

    /// Lists the results of clients, relative to the folder's root.
    fn result_paths(&self, uploaded: Option<&UploadedFiles>) -> Vec<String> {
        let mut paths = Vec::new();
        let prefix = format!("{VERSION_FOLDER}/");

        // Uploads are known by their paths in the version folder, so that is searched by itself.
        let version_folder = self.path().join(VERSION_FOLDER);
        for (path, _) in mock_admin::results_in(&version_folder, uploaded).unwrap_or_default() {
            paths.push(format!("{prefix}{path}"));
        }
        for (path, _) in mock_admin::results_in(self.path(), None).unwrap_or_default() {
            if !path.starts_with(&prefix) {
                paths.push(path);
            }
        }
        paths
    }
}
