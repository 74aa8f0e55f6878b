//! The game's user folder: the only place that is read or written for a client.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use platform::{FolderEntry, SandboxedDir};

use crate::spellings::Spellings;

/// The game keeps its files in a folder per release, and clients take the parent of that to be the
/// user folder.
pub const VERSION_FOLDER: &str = "current";
const MAX_FILE_BYTES: u64 = 2 * tcom_protocol::MAX_FRAME_BYTES as u64;

/// The use for which a path is resolved.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Read,
    /// The path is taken as it is spelt, so that no file of another spelling is lost.
    Change,
}

/// The root of all paths in messages. No path leads out of it, by `..` or by a link.
#[derive(Debug)]
pub struct UserFolder {
    current: SandboxedDir,
    releases: SandboxedDir,
    spellings: Spellings,
}

impl UserFolder {
    /// Opens the user folder at `path`, making it if need be.
    pub fn open(path: &Path) -> io::Result<Self> {
        let current = SandboxedDir::new(path.join(VERSION_FOLDER));
        current.create_folder("")?;
        Ok(Self {
            current,
            releases: SandboxedDir::new(path),
            spellings: Spellings::default(),
        })
    }

    /// Every path that a client names goes through here. Gives it relative to the folder, with `/`
    /// between its names.
    ///
    /// As in the game, either slash parts names, and an existing file is found in any letter case;
    /// an exact match wins.
    fn resolve(&self, path: &str, purpose: Purpose) -> io::Result<String> {
        let names: Vec<_> = path
            .split(['/', '\\'])
            .filter(|name| !name.is_empty())
            .collect();
        if names.contains(&"..") {
            return Err(io::Error::other("a path may not hold '..'"));
        }
        let as_given = names.join("/");
        if purpose == Purpose::Change || self.current.exists(&as_given) {
            return Ok(as_given);
        }
        let mut found = String::new();
        for name in names {
            let within = |name: &str| {
                if found.is_empty() {
                    name.to_owned()
                } else {
                    format!("{found}/{name}")
                }
            };
            found = if self.current.exists(&within(name)) {
                within(name)
            } else {
                let Some(spelling) = self.spellings.find(&self.current, &found, name) else {
                    return Ok(as_given);
                };
                within(&spelling)
            };
        }
        Ok(found)
    }

    /// The text of a file.
    pub(crate) fn read(&self, path: &str) -> io::Result<String> {
        text_in(&self.current, &self.resolve(path, Purpose::Read)?)
    }

    /// The bytes of a file.
    pub(crate) fn read_bytes(&self, path: &str) -> io::Result<Vec<u8>> {
        bytes_in(&self.current, &self.resolve(path, Purpose::Read)?)
    }

    /// The path and the text of each `items.level.json` of a level. Programs write them into the
    /// user folder itself or into the folder of some release, and of several with one path the
    /// newest counts.
    pub(crate) fn level_items(&self, level: &str) -> Vec<(String, io::Result<String>)> {
        const MAX_DEPTH: usize = 12;
        let entries = |folder: &str| {
            self.releases
                .entries(folder)
                .unwrap_or_default()
                .into_iter()
        };
        let mut newest = BTreeMap::new();
        for release in [".".to_owned()]
            .into_iter()
            .chain(entries(".").map(|entry| entry.name))
        {
            let own = entries(&format!("{release}/levels"))
                .filter(|entry| entry.name.eq_ignore_ascii_case(level));
            let mut folders: Vec<_> = own
                .map(|entry| {
                    (
                        format!("{release}/levels/{}/main", entry.name),
                        String::new(),
                    )
                })
                .collect();
            while let Some((main, below)) = folders.pop() {
                for FolderEntry {
                    name,
                    is_folder,
                    modified,
                    ..
                } in entries(&format!("{main}{below}"))
                {
                    let (below, path) =
                        (format!("{below}/{name}"), format!("{main}{below}/{name}"));
                    if is_folder && below.matches('/').count() < MAX_DEPTH {
                        folders.push((main.clone(), below));
                    } else if name.eq_ignore_ascii_case("items.level.json") {
                        let file = (modified, path);
                        newest
                            .entry(below.to_lowercase())
                            .and_modify(|best| *best = file.clone().max(std::mem::take(best)))
                            .or_insert(file);
                    }
                }
            }
        }
        newest
            .into_values()
            .map(|(_, path)| (path.clone(), text_in(&self.releases, &path)))
            .collect()
    }

    /// Writes some files. None is touched until all contents are on disk.
    pub(crate) fn write(&self, files: &[(&str, &str)]) -> io::Result<()> {
        let paths = files
            .iter()
            .map(|(path, _)| self.resolve(path, Purpose::Change))
            .collect::<io::Result<Vec<_>>>()?;
        let paths: Vec<_> = paths.iter().map(String::as_str).collect();
        let mut files: Vec<_> = paths
            .iter()
            .zip(files)
            .map(|(path, (_, text))| (*path, text.as_bytes()))
            .collect();
        self.spellings.follow(&self.current, &paths, || {
            self.current.replace_files(&mut files)
        })
    }

    /// Starts a file that grows as time passes.
    pub(crate) fn create(&self, path: &str) -> io::Result<std::fs::File> {
        self.current.create(&self.resolve(path, Purpose::Change)?)
    }

    /// Where a file is or would be on disk, for the readers and writers that take a path. Its
    /// folder is made.
    pub(crate) fn real_path(&self, path: &str) -> io::Result<PathBuf> {
        let is_folder = path.ends_with(['/', '\\']);
        let path = self.resolve(path, Purpose::Change)?;
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
        if is_folder || name.is_empty() || name == "." || name.contains(':') {
            return Err(io::Error::other("it is not the name of a file"));
        }
        let real_folder = self.current.create_folder(folder)?;
        // A capture is all files whose names start alike, and these are opened by their paths too.
        let stem = name.split('.').next().unwrap_or(name).to_lowercase();
        for other in self
            .current
            .entries(folder)?
            .into_iter()
            .filter(|entry| entry.file_bytes.is_none())
        {
            if other.name == name {
                return Err(io::Error::other("it is not a plain file"));
            } else if !other.is_folder && other.name.to_lowercase().starts_with(&stem) {
                return Err(io::Error::other(format!(
                    "'{}' beside it is not a plain file",
                    other.name
                )));
            }
        }
        Ok(real_folder.join(name))
    }

    /// A message about such paths, with each as clients know it.
    pub(crate) fn in_clients_terms(&self, message: &str) -> String {
        message.replace(&self.real_prefix(), "")
    }

    /// Returns the part of a real path that clients must not see.
    pub(crate) fn real_prefix(&self) -> String {
        self.current.path().to_string_lossy().into_owned()
    }

    /// Removes a file, if it is there.
    pub(crate) fn remove(&self, path: &str) -> io::Result<()> {
        let path = self.resolve(path, Purpose::Change)?;
        match self
            .spellings
            .follow(&self.current, &[&path], || self.current.remove(&path))
        {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }

    /// What a folder holds, sorted. Empty if it cannot be read.
    pub(crate) fn list(&self, folder: &str) -> Vec<FolderEntry> {
        self.resolve(folder, Purpose::Read)
            .and_then(|folder| self.current.entries(&folder))
            .unwrap_or_default()
    }

    /// The path as it is spelt on disk, if it exists.
    pub(crate) fn locate(&self, path: &str) -> Option<String> {
        let path = self.resolve(path, Purpose::Read).ok()?;
        self.current.exists(&path).then(|| format!("/{path}"))
    }
}

fn text_in(folder: &SandboxedDir, path: &str) -> io::Result<String> {
    tcom_capture::text::decode(&bytes_in(folder, path)?).map_err(io::Error::other)
}

fn bytes_in(folder: &SandboxedDir, path: &str) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (folder.open(path)?, Vec::new());
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(io::Error::other(format!(
            "a file may have at most {MAX_FILE_BYTES} bytes"
        )));
    }
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
