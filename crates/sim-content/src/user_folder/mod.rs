//! The game's user folder: the only place that is read or written for a client.

mod listing_cache;

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use listing_cache::{ListingCache, split_folder_and_name};
use platform::{FolderEntry, SandboxedDir};

/// The folder within the user folder that holds the files of the running release.
///
/// The game keeps a folder for each release, and clients take its parent to be the user folder
/// (beamngpy/beamng/beamng.py).
pub const VERSION_FOLDER: &str = "current";
const MAX_FILE_BYTES: u64 = 2 * tcom_protocol::MAX_FRAME_BYTES as u64;
/// How many folders deep below a level's `main` folder its item files are looked for.
const MAX_ITEMS_DEPTH: usize = 12;

/// The use for which a path is resolved.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    /// An existing file is found in any letter case.
    Read,
    /// The path is taken as it is spelt, so that no file of another spelling is lost.
    Write,
}

/// The root of all paths in messages. No path leads out of it, by `..` or by a link.
#[derive(Debug)]
pub struct UserFolder {
    /// The version folder, to which clients' paths are relative.
    version_dir: SandboxedDir,
    /// The parent of the version folder, which may also hold the folders of other releases.
    parent_dir: SandboxedDir,
    listings: ListingCache,
}

/// An `items.level.json`, which holds objects that a program has written into a level.
pub(crate) struct LevelItemsFile {
    pub path: String,
    pub text: io::Result<String>,
}

/// One of several copies of a file. Copies are ordered by age, with the newest last.
#[derive(PartialEq, PartialOrd)]
struct FileCopy {
    modified: Option<SystemTime>,
    path: String,
}

impl UserFolder {
    /// Opens the user folder at `path`, and creates it if it does not exist.
    pub fn open(path: &Path) -> io::Result<Self> {
        let version_dir = SandboxedDir::new(path.join(VERSION_FOLDER));
        version_dir.create_folder("")?;
        Ok(Self {
            version_dir,
            parent_dir: SandboxedDir::new(path),
            listings: ListingCache::default(),
        })
    }

    /// Makes a client's path relative to the version folder, with `/` between its names. Every path
    /// that a client gives goes through here.
    ///
    /// As in the game, either kind of slash separates names, and an existing file is found in any
    /// letter case. An exact match wins.
    fn resolve(&self, path: &str, access: Access) -> io::Result<String> {
        let names: Vec<_> = path
            .split(['/', '\\'])
            .filter(|name| !name.is_empty())
            .collect();
        if names.contains(&"..") {
            return Err(io::Error::other("a path may not hold '..'"));
        }
        let as_given = names.join("/");
        if access == Access::Write || self.version_dir.exists(&as_given) {
            return Ok(as_given);
        }

        let mut resolved = String::new();
        for name in names {
            let exact = join(&resolved, name);
            if self.version_dir.exists(&exact) {
                resolved = exact;
                continue;
            }
            let spelling = self
                .listings
                .find_ignoring_case(&self.version_dir, &resolved, name);
            let Some(spelling) = spelling else {
                return Ok(as_given);
            };
            resolved = join(&resolved, &spelling);
        }
        Ok(resolved)
    }

    /// Reads a file as text.
    pub fn read(&self, path: &str) -> io::Result<String> {
        read_text_in(&self.version_dir, &self.resolve(path, Access::Read)?)
    }

    /// Reads a file as it is.
    pub fn read_bytes(&self, path: &str) -> io::Result<Vec<u8>> {
        read_bytes_in(&self.version_dir, &self.resolve(path, Access::Read)?)
    }

    /// Reads each `items.level.json` of a level.
    ///
    /// Programs write these files into the user folder itself or into the folder of some release.
    /// If several have the same path within the level, the newest is used.
    pub(crate) fn read_level_items(&self, level: &str) -> Vec<LevelItemsFile> {
        let mut releases = vec![".".to_owned()];
        releases.extend(self.list_in_parent(".").into_iter().map(|entry| entry.name));

        let mut newest = BTreeMap::new();
        for release in releases {
            for entry in self.list_in_parent(&format!("{release}/levels")) {
                if entry.name.eq_ignore_ascii_case(level) {
                    let main_folder = format!("{release}/levels/{}/main", entry.name);
                    self.find_level_items(&main_folder, &mut newest);
                }
            }
        }

        newest
            .into_values()
            .map(|FileCopy { path, .. }| LevelItemsFile {
                text: read_text_in(&self.parent_dir, &path),
                path,
            })
            .collect()
    }

    /// Adds the item files below `main_folder` to `newest`, unless it has newer copies of them.
    /// Each is keyed by its path below `main_folder`, in lower case.
    fn find_level_items(&self, main_folder: &str, newest: &mut BTreeMap<String, FileCopy>) {
        let mut pending_folders = vec![String::new()];
        while let Some(folder) = pending_folders.pop() {
            for entry in self.list_in_parent(&format!("{main_folder}{folder}")) {
                let relative_path = format!("{folder}/{}", entry.name);
                if entry.is_folder && relative_path.matches('/').count() < MAX_ITEMS_DEPTH {
                    pending_folders.push(relative_path);
                } else if entry.name.eq_ignore_ascii_case("items.level.json") {
                    let key = relative_path.to_lowercase();
                    let copy = FileCopy {
                        modified: entry.modified,
                        path: format!("{main_folder}{relative_path}"),
                    };
                    if newest.get(&key).is_none_or(|known| copy > *known) {
                        newest.insert(key, copy);
                    }
                }
            }
        }
    }

    fn list_in_parent(&self, folder: &str) -> Vec<FolderEntry> {
        self.parent_dir.entries(folder).unwrap_or_default()
    }

    /// Writes files, each given as its path and its text. No file is replaced until all the new
    /// contents are on disk.
    pub fn write(&self, files: &[(&str, &str)]) -> io::Result<()> {
        let mut resolved = Vec::new();
        for (path, _) in files {
            resolved.push(self.resolve(path, Access::Write)?);
        }
        let paths: Vec<_> = resolved.iter().map(String::as_str).collect();
        let contents = files.iter().map(|(_, text)| text.as_bytes());
        let mut files: Vec<_> = paths.iter().copied().zip(contents).collect();

        let replace = || self.version_dir.replace_files(&mut files);
        self.listings
            .track_change(&self.version_dir, &paths, replace)
    }

    /// Creates a file that is written bit by bit, such as a log.
    pub fn create(&self, path: &str) -> io::Result<std::fs::File> {
        self.version_dir.create(&self.resolve(path, Access::Write)?)
    }

    /// Returns where a file is or would be on disk, and creates its folder.
    ///
    /// This is for the readers and writers of captures, which open files by their paths. The file
    /// is refused if such a path could be a link.
    pub fn real_path(&self, path: &str) -> io::Result<PathBuf> {
        let is_folder = path.ends_with(['/', '\\']);
        let path = self.resolve(path, Access::Write)?;
        let (folder, name) = split_folder_and_name(&path);
        if is_folder || name.is_empty() || name == "." || name.contains(':') {
            return Err(io::Error::other("it is not the name of a file"));
        }
        let real_folder = self.version_dir.create_folder(folder)?;

        // A capture is all files whose names start alike, and these are opened by their paths too.
        let stem = name.split('.').next().unwrap_or(name).to_lowercase();
        for entry in self.version_dir.entries(folder)? {
            let is_plain_file = entry.file_bytes.is_some();
            if is_plain_file {
                continue;
            }
            if entry.name == name {
                return Err(io::Error::other("it is not a plain file"));
            }
            if !entry.is_folder && entry.name.to_lowercase().starts_with(&stem) {
                let cause = format!("'{}' beside it is not a plain file", entry.name);
                return Err(io::Error::other(cause));
            }
        }
        Ok(real_folder.join(name))
    }

    /// Rewrites the paths from [`Self::real_path`] in a message into the paths that clients know.
    pub fn to_client_paths(&self, message: &str) -> String {
        message.replace(&self.real_prefix(), "")
    }

    /// Returns the part of a real path that clients must not see.
    pub fn real_prefix(&self) -> String {
        self.version_dir.path().to_string_lossy().into_owned()
    }

    /// Removes a file, if it exists.
    pub(crate) fn remove(&self, path: &str) -> io::Result<()> {
        let path = self.resolve(path, Access::Write)?;
        let remove = || self.version_dir.remove(&path);
        match self
            .listings
            .track_change(&self.version_dir, &[&path], remove)
        {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }

    /// Lists a folder, sorted by name. The list is empty if the folder cannot be read.
    pub(crate) fn list(&self, folder: &str) -> Vec<FolderEntry> {
        self.resolve(folder, Access::Read)
            .and_then(|folder| self.version_dir.entries(&folder))
            .unwrap_or_default()
    }

    /// Returns a path as it is spelt on disk, with a leading slash, if it exists.
    pub(crate) fn locate(&self, path: &str) -> Option<String> {
        let path = self.resolve(path, Access::Read).ok()?;
        self.version_dir.exists(&path).then(|| format!("/{path}"))
    }
}

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() {
        name.to_owned()
    } else {
        format!("{folder}/{name}")
    }
}

fn read_text_in(dir: &SandboxedDir, path: &str) -> io::Result<String> {
    tcom_capture::text::decode(&read_bytes_in(dir, path)?).map_err(io::Error::other)
}

fn read_bytes_in(dir: &SandboxedDir, path: &str) -> io::Result<Vec<u8>> {
    let mut file = dir.open(path)?;
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(io::Error::other(format!(
            "a file may have at most {MAX_FILE_BYTES} bytes"
        )));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
