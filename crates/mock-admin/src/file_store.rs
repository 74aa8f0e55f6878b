//! A folder as the API shows it: a flat list of plain files, each with its relative path.

use std::fs::File;
use std::io;
use std::path::Path;

use platform::SandboxedDir;
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::ApiError;

/// Maximum number of components in a path.
const MAX_DEPTH: usize = 16;
/// A listing enters no further folder once it has this many files.
const MAX_LISTED_FILES: usize = 100_000;

/// A relative path that means the same on every system.
#[derive(Debug, Clone)]
pub struct RelativePath(String);

impl RelativePath {
    /// Checks a path that a client has given.
    pub fn new(path: String) -> Result<Self, ApiError> {
        if path.split('/').count() > MAX_DEPTH || !path.split('/').all(is_portable_name) {
            return Err(ApiError::bad_request(format_args!(
                "a path must be at most {MAX_DEPTH} names between slashes, without '..', a \
                 backslash or a colon"
            )));
        }
        Ok(Self(path))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Whether a component of a path names a file or a folder, on Windows too.
fn is_portable_name(name: &str) -> bool {
    let is_forbidden = |character: char| character.is_control() || matches!(character, '\\' | ':');
    !matches!(name, "" | "." | "..") && !name.contains(is_forbidden)
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Item")]
pub struct FileInfo {
    pub path: String,
    pub bytes: u64,
}

/// A folder whose files clients may list, read and write. No path leads out of it.
#[derive(Debug, Clone)]
pub struct FileStore(SandboxedDir);

impl FileStore {
    pub fn new(root: impl AsRef<Path>) -> Self {
        Self(SandboxedDir::new(root))
    }

    /// The folder's path on disk.
    pub fn root(&self) -> &Path {
        self.0.path()
    }

    /// Removes the folder's path from a message, so that it names each file as the client does.
    pub fn strip_root(&self, message: &str) -> String {
        let root_with_separator = self.root().join("");
        message.replace(&root_with_separator.display().to_string(), "")
    }

    /// Lists the plain files in the folder and below it, sorted by path.
    pub fn list(&self) -> io::Result<Vec<FileInfo>> {
        let mut files = Vec::new();
        // Each folder's path ends with a slash, except that of the root, which is empty.
        let mut unvisited = vec![String::new()];
        while let Some(folder) = unvisited.pop()
            && files.len() < MAX_LISTED_FILES
        {
            for entry in self.0.entries(&folder)? {
                let name = entry.name;
                if let Some(bytes) = entry.file_bytes {
                    let path = format!("{folder}{name}");
                    files.push(FileInfo { path, bytes });
                }
                if entry.is_folder && folder.matches('/').count() < MAX_DEPTH {
                    unvisited.push(format!("{folder}{name}/"));
                }
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    /// Opens a file for reading. Anything but a plain file is reported as not found, since it is
    /// not listed either.
    pub fn open(&self, path: &RelativePath) -> io::Result<File> {
        self.0
            .open(path.as_str())
            .map_err(|error| match error.kind() {
                io::ErrorKind::InvalidInput => io::ErrorKind::NotFound.into(),
                _ => error,
            })
    }

    /// Creates or replaces a file.
    pub fn put(&self, path: &RelativePath, contents: impl io::Read) -> io::Result<()> {
        self.0.replace_files(&mut [(path.as_str(), contents)])
    }

    /// Removes a file, and the folders that this leaves empty.
    pub fn remove(&self, path: &RelativePath) -> io::Result<()> {
        self.0.remove(path.as_str())?;
        // An empty folder is not listed, and yet would keep a file from taking its name.
        self.0.remove_empty_parents(path.as_str());
        Ok(())
    }

    /// Removes everything in the folder.
    pub fn clear(&self) -> io::Result<()> {
        self.0.clear()
    }
}
