//! The game's user folder: the only place that is read or written for a client.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use platform::{Confined, Entry};

/// The game keeps its files in a folder per release, and clients take the parent of that to be the user folder.
pub const VERSION_FOLDER: &str = "current";
const MAX_FILE_BYTES: u64 = 2 * tcom_protocol::MAX_FRAME_BYTES as u64;

/// The root of all paths in messages. No path leads out of it, by `..` or by a link.
#[derive(Debug)]
pub struct UserFolder {
    current: Confined,
    releases: Confined,
}

impl UserFolder {
    /// Opens the user folder at `path`, making it if need be.
    pub fn open(path: &Path) -> io::Result<Self> {
        let current = Confined::new(path.join(VERSION_FOLDER));
        current.make_folder("")?;
        Ok(Self { current, releases: Confined::new(path) })
    }

    /// The text of a file.
    pub(crate) fn read(&self, path: &str) -> io::Result<String> {
        text_in(&self.current, relative(path)?)
    }

    /// The bytes of a file.
    pub(crate) fn read_bytes(&self, path: &str) -> io::Result<Vec<u8>> {
        bytes_in(&self.current, relative(path)?)
    }

    /// The path and the text of each `items.level.json` of a level. Programs write them into the user folder itself
    /// or into the folder of some release, and of several with one path the newest counts.
    pub(crate) fn level_items(&self, level: &str) -> Vec<(String, io::Result<String>)> {
        const MAX_DEPTH: usize = 12;
        let entries = |folder: &str| self.releases.entries(folder).unwrap_or_default().into_iter();
        let mut newest = BTreeMap::new();
        for release in [".".to_owned()].into_iter().chain(entries(".").map(|entry| entry.name)) {
            let own = entries(&format!("{release}/levels")).filter(|entry| entry.name.eq_ignore_ascii_case(level));
            let mut folders: Vec<_> =
                own.map(|entry| (format!("{release}/levels/{}/main", entry.name), String::new())).collect();
            while let Some((main, below)) = folders.pop() {
                for Entry { name, is_folder, modified, .. } in entries(&format!("{main}{below}")) {
                    let (below, path) = (format!("{below}/{name}"), format!("{main}{below}/{name}"));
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
        newest.into_values().map(|(_, path)| (path.clone(), text_in(&self.releases, &path))).collect()
    }

    /// Writes some files. None is touched until all contents are on disk.
    pub(crate) fn write(&self, files: &[(&str, &str)]) -> io::Result<()> {
        let files = files.iter().map(|(path, text)| Ok((relative(path)?, text.as_bytes())));
        self.current.replace(&mut files.collect::<io::Result<Vec<_>>>()?)
    }

    /// Starts a file that grows as time passes.
    pub(crate) fn create(&self, path: &str) -> io::Result<std::fs::File> {
        self.current.create(relative(path)?)
    }

    /// Where a file is or would be on disk, for the readers and writers that take a path. Its folder is made.
    pub(crate) fn real_path(&self, path: &str) -> io::Result<PathBuf> {
        let path = relative(path)?;
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        if name.is_empty() || name == "." || name.contains(['\\', ':']) {
            return Err(io::Error::other("it is not the name of a file"));
        }
        let real_folder = self.current.make_folder(folder)?;
        // A capture is all files whose names start alike, and these are opened by their paths too.
        let stem = name.split('.').next().unwrap_or(name).to_lowercase();
        for other in self.current.entries(folder)?.into_iter().filter(|entry| entry.file_bytes.is_none()) {
            if other.name == name {
                return Err(io::Error::other("it is not a plain file"));
            } else if !other.is_folder && other.name.to_lowercase().starts_with(&stem) {
                return Err(io::Error::other(format!("'{}' beside it is not a plain file", other.name)));
            }
        }
        Ok(real_folder.join(name))
    }

    /// A message about such paths, with each as clients know it.
    pub(crate) fn in_clients_terms(&self, message: &str) -> String {
        message.replace(&*self.current.path().to_string_lossy(), "")
    }

    /// Removes a file, if it is there.
    pub(crate) fn remove(&self, path: &str) -> io::Result<()> {
        match self.current.remove(relative(path)?) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }

    /// What a folder holds, sorted. Empty if it cannot be read.
    pub(crate) fn list(&self, folder: &str) -> Vec<Entry> {
        relative(folder).and_then(|folder| self.current.entries(folder)).unwrap_or_default()
    }

    /// The path as it is spelt on disk, if it exists. The game ignores case; an exact match wins.
    pub(crate) fn locate(&self, path: &str) -> Option<String> {
        relative(path).ok()?.split('/').try_fold(String::new(), |folder, wanted| {
            let (entries, lowered) = (self.list(&folder), wanted.to_lowercase());
            let exact = entries.iter().find(|entry| entry.name == wanted);
            let found = exact.or_else(|| entries.iter().find(|entry| entry.name.to_lowercase() == lowered))?;
            Some(format!("{folder}/{}", found.name))
        })
    }
}

fn text_in(folder: &Confined, path: &str) -> io::Result<String> {
    tcom_capture::text::decode(&bytes_in(folder, path)?).map_err(io::Error::other)
}

fn bytes_in(folder: &Confined, path: &str) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (folder.open(path)?, Vec::new());
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("a file may have at most {MAX_FILE_BYTES} bytes")));
    }
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn relative(path: &str) -> io::Result<&str> {
    if path.split(['/', '\\']).any(|part| part == "..") {
        return Err(io::Error::other("a path may not hold '..'"));
    }
    Ok(path.trim_start_matches('/'))
}
