//! The game's user folder: the only place that is read or written for a client.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

/// The game keeps its files in a folder per release, and clients take the parent of that to be the user folder.
pub const VERSION_FOLDER: &str = "current";
const MAX_FILE_BYTES: u64 = 2 * tcom_protocol::MAX_FRAME_BYTES as u64;

/// The root of all paths in messages. No path leads out of it, by `..` or by a link.
#[derive(Debug)]
pub struct UserFolder(PathBuf);

impl UserFolder {
    /// Opens the user folder at `path`, making it if need be.
    pub fn open(path: &Path) -> io::Result<Self> {
        let folder = Self(path.join(VERSION_FOLDER));
        folder.root()?;
        Ok(folder)
    }

    /// Opened anew each time, since tests like to delete the folder between runs.
    fn root(&self) -> io::Result<Dir> {
        std::fs::create_dir_all(&self.0)?;
        Dir::open_ambient_dir(&self.0, cap_std::ambient_authority())
    }

    /// The text of a file.
    pub(crate) fn read(&self, path: &str) -> io::Result<String> {
        let (root, path) = (self.root()?, relative(path)?);
        // Opening a pipe would wait for ever.
        if !root.metadata(path).map(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)? {
            return Err(io::Error::other(format!("it is not a plain file of at most {MAX_FILE_BYTES} bytes")));
        }
        let mut bytes = Vec::new();
        root.open(path)?.read_to_end(&mut bytes)?;
        crate::text::decode(&bytes).map_err(io::Error::other)
    }

    /// Writes some files. None is touched until all contents are on disk.
    pub(crate) fn write(&self, files: &[(&str, &str)]) -> io::Result<()> {
        let root = self.root()?;
        let draft = |path: &str| format!("{path}.{}.tmp", std::process::id());
        let paths = files.iter().map(|(path, _)| relative(path)).collect::<io::Result<Vec<_>>>()?;
        let folders = paths.iter().flat_map(|path| Path::new(path).ancestors().skip(1));
        let new_folders: Vec<_> = folders.filter(|folder| !root.exists(folder)).collect();
        let drafted = paths.iter().zip(files).try_for_each(|(path, (_, text))| {
            root.create_dir_all(path.rsplit_once('/').map_or(".", |(folder, _)| folder))?;
            root.write(draft(path), text)
        });
        let written = drafted.and_then(|()| paths.iter().try_for_each(|path| root.rename(draft(path), &root, path)));
        if written.is_err() {
            paths.iter().for_each(|path| drop(root.remove_file(draft(path))));
            new_folders.iter().for_each(|folder| drop(root.remove_dir(folder)));
        }
        written
    }

    /// Removes a file, if it is there.
    pub(crate) fn remove(&self, path: &str) -> io::Result<()> {
        match self.root()?.remove_file(relative(path)?) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }

    /// The names in a folder, sorted, and whether each is a folder. Empty if it cannot be read.
    pub(crate) fn list(&self, folder: &str) -> Vec<(String, bool)> {
        let entries = self.root().and_then(|root| root.read_dir(Path::new(".").join(relative(folder)?)));
        let named = |entry: cap_std::fs::DirEntry| {
            Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?.is_dir()))
        };
        let mut names: Vec<_> = entries.into_iter().flatten().flatten().filter_map(named).collect();
        names.sort();
        names
    }

    /// The path as it is spelt on disk, if it exists. The game ignores case; an exact match wins.
    pub(crate) fn locate(&self, path: &str) -> Option<String> {
        relative(path).ok()?.split('/').try_fold(String::new(), |folder, wanted| {
            let (names, lowered) = (self.list(&folder), wanted.to_lowercase());
            let exact = names.iter().find(|(name, _)| name == wanted);
            let (name, _) = exact.or_else(|| names.iter().find(|(name, _)| name.to_lowercase() == lowered))?;
            Some(format!("{folder}/{name}"))
        })
    }
}

fn relative(path: &str) -> io::Result<&str> {
    if path.split(['/', '\\']).any(|part| part == "..") {
        return Err(io::Error::other("a path may not hold '..'"));
    }
    Ok(path.trim_start_matches('/'))
}
