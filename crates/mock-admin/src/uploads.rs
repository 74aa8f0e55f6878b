//! Keeps the uploaded files in a temporary folder, and tells them from what clients have written.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::body::Body;
use axum::http::StatusCode;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;

use crate::body::next_chunk;
use crate::error::ApiError;
use crate::file_store::{FileInfo, FileStore, RelativePath};

/// Maximum size of all uploads together.
const MAX_TOTAL_BYTES: u64 = 1 << 30;
/// Maximum number of uploads.
const MAX_FILES: usize = 10_000;

/// The subfolder with copies of the uploads into the user folder, which restore it after a reset.
pub const USER_FILES_FOLDER: &str = "files";
/// The subfolder with the uploaded data files, which is laid out like that of `--scenarios`.
pub const SCENARIOS_FOLDER: &str = "scenarios";
/// The subfolder with the uploaded captures and their attachments.
pub const CAPTURES_FOLDER: &str = "captures";

/// The files that were uploaded through the API. Dropping this deletes them, unless an
/// [`UploadedFiles`] still exists.
#[derive(Debug)]
pub struct Uploads {
    /// The temporary folder, with one subfolder for each kind of upload.
    root: Arc<TempDir>,
    pub(crate) user_folder: FileStore,
    /// Whether the user folder is the server's own, so that a reset may delete all in it but the
    /// uploads.
    pub(crate) owns_user_folder: bool,
    /// Held during an upload or a deletion, so that only one runs at a time.
    pub(crate) edit_lock: tokio::sync::Mutex<()>,
}

/// The copies of the files that were uploaded into the user folder. This handle keeps them on disk,
/// even once the API has ended.
#[derive(Debug)]
pub struct UploadedFiles(Arc<TempDir>);

impl Uploads {
    /// Creates the temporary folder for uploads.
    ///
    /// `user_folder` is the folder that the paths in the game's messages start from. With
    /// `owns_user_folder`, a reset deletes all in it but the uploads.
    pub fn new(user_folder: PathBuf, owns_user_folder: bool) -> io::Result<Self> {
        let root =
            TempDir::with_prefix("beamng-mock-uploads-").map_err(platform::with_temp_dir_hint)?;
        fs::create_dir(root.path().join(SCENARIOS_FOLDER))?;
        Ok(Self {
            root: root.into(),
            user_folder: FileStore::new(user_folder),
            owns_user_folder,
            edit_lock: Default::default(),
        })
    }

    /// Returns the folder of the uploaded data files.
    pub fn scenarios_folder(&self) -> PathBuf {
        self.store(SCENARIOS_FOLDER).root().to_owned()
    }

    /// Returns the copies by which [`results_in`] tells an upload from a client's result.
    pub fn uploaded_files(&self) -> UploadedFiles {
        UploadedFiles(self.root.clone())
    }

    /// Returns the store for one subfolder, or for all uploads if `folder` is empty.
    pub(crate) fn store(&self, folder: &str) -> FileStore {
        FileStore::new(self.root.path().join(folder))
    }

    /// Leaves only the uploads in the user folder, if that folder is the server's own.
    pub(crate) fn restore_user_folder(&self) -> io::Result<()> {
        if self.owns_user_folder {
            self.user_folder.clear()?;
        }
        let copies = self.store(USER_FILES_FOLDER);
        for copy in copies.list()? {
            if self.owns_user_folder
                && let Ok(path) = RelativePath::new(copy.path)
            {
                self.user_folder.put(&path, copies.open(&path)?)?;
            }
        }
        Ok(())
    }

    /// Reads the upload for `path` in `folder` into a temporary file, and returns that file
    /// rewound.
    ///
    /// Fails once the uploads exceed their limits. A file that this one will replace does not
    /// count.
    pub(crate) async fn receive(
        &self,
        folder: &str,
        path: &RelativePath,
        body: Body,
    ) -> Result<File, ApiError> {
        let replaced_path = format!("{folder}/{}", path.as_str());
        let mut others = self.store("").list()?;
        others.retain(|other| other.path != replaced_path);
        let mut total_bytes: u64 = others.iter().map(|other| other.bytes).sum();

        let file = tempfile::tempfile().map_err(platform::with_temp_dir_hint)?;
        let mut file = tokio::fs::File::from_std(file);
        let mut chunks = body.into_data_stream();
        loop {
            if total_bytes > MAX_TOTAL_BYTES || others.len() >= MAX_FILES {
                let cause = format!(
                    "there is room for {MAX_FILES} uploads of {MAX_TOTAL_BYTES} bytes in all; \
                     delete some"
                );
                return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, cause));
            }
            let Some(chunk) = next_chunk(&mut chunks).await? else {
                break;
            };
            total_bytes += chunk.len() as u64;
            file.write_all(&chunk)
                .await
                .map_err(platform::with_temp_dir_hint)?;
        }

        file.flush().await?;
        let mut file = file.into_std().await;
        file.rewind()?;
        Ok(file)
    }
}

impl UploadedFiles {
    /// Whether a file in `user_folder` was uploaded, and has not changed since.
    fn contains(&self, user_folder: &Path, file: &FileInfo) -> bool {
        let copy = self.0.path().join(USER_FILES_FOLDER).join(&file.path);
        let has_same_size = copy
            .metadata()
            .is_ok_and(|metadata| metadata.len() == file.bytes);
        has_same_size && fs::read(copy).ok() == fs::read(user_folder.join(&file.path)).ok()
    }
}

/// Returns the path and the size in bytes of each file that clients have made in a user folder,
/// such as logs and exports. Scenarios and unchanged uploads are left out.
pub fn results_in(
    user_folder: &Path,
    uploaded: Option<&UploadedFiles>,
) -> io::Result<Vec<(String, u64)>> {
    let files = FileStore::new(user_folder).list()?;
    let mut scenario_files = BTreeSet::new();
    for file in &files {
        if let Some(info_path) = scenario_info_path(&file.path) {
            scenario_files.insert(file.path.clone());
            scenario_files.insert(info_path);
        }
    }

    let mut results = Vec::new();
    for file in files {
        let is_input = scenario_files.contains(&file.path)
            || uploaded.is_some_and(|uploaded| uploaded.contains(user_folder, &file));
        if !is_input {
            results.push((file.path, file.bytes));
        }
    }
    Ok(results)
}

/// Returns the path of a created scenario's info file, if `path` is the prefab of such a scenario.
fn scenario_info_path(path: &str) -> Option<String> {
    let stem = path
        .strip_suffix(".prefab.json")
        .or_else(|| path.strip_suffix(".prefab"))?;
    let components: Vec<_> = path.split('/').collect();
    let is_scenario = matches!(components[..], ["levels", _, "scenarios", ..]);
    is_scenario.then(|| format!("{stem}.json"))
}
