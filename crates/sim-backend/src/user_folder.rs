//! The game's user folder: the only place that is read or written for a client.

use std::collections::BTreeMap;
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
        Self::read_in(&self.root()?, relative(path)?)
    }

    /// The bytes of a file.
    pub(crate) fn read_bytes(&self, path: &str) -> io::Result<Vec<u8>> {
        Self::bytes_in(&self.root()?, relative(path)?)
    }

    fn read_in(root: &Dir, path: &str) -> io::Result<String> {
        tcom_capture::text::decode(&Self::bytes_in(root, path)?).map_err(io::Error::other)
    }

    fn bytes_in(root: &Dir, path: &str) -> io::Result<Vec<u8>> {
        // Opening a pipe would wait for ever.
        if !root.metadata(path).map(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)? {
            return Err(io::Error::other(format!("it is not a plain file of at most {MAX_FILE_BYTES} bytes")));
        }
        let mut bytes = Vec::new();
        root.open(path)?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// The path and the text of each `items.level.json` of a level. Programs write them into the user folder itself
    /// or into the folder of some release, and of several with one path the newest counts.
    pub(crate) fn level_items(&self, level: &str) -> Vec<(String, io::Result<String>)> {
        const MAX_DEPTH: usize = 12;
        let Some(Ok(outer)) = self.0.parent().map(|path| Dir::open_ambient_dir(path, cap_std::ambient_authority()))
        else {
            return Vec::new();
        };
        let names = |folder: &str| {
            let entries = outer.read_dir(folder).into_iter().flatten().flatten();
            let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
            names.sort();
            names
        };
        let mut newest = BTreeMap::new();
        for release in [".".to_owned()].into_iter().chain(names(".")) {
            let own = names(&format!("{release}/levels")).into_iter().filter(|name| name.eq_ignore_ascii_case(level));
            let mut folders: Vec<_> =
                own.map(|name| (format!("{release}/levels/{name}/main"), String::new())).collect();
            while let Some((main, below)) = folders.pop() {
                for name in names(&format!("{main}{below}")) {
                    let (below, path) = (format!("{below}/{name}"), format!("{main}{below}/{name}"));
                    let Ok(found) = outer.symlink_metadata(&path) else { continue };
                    if found.is_dir() && below.matches('/').count() < MAX_DEPTH {
                        folders.push((main.clone(), below));
                    } else if name.eq_ignore_ascii_case("items.level.json") {
                        let file = (found.modified().ok(), path);
                        newest
                            .entry(below.to_lowercase())
                            .and_modify(|best| *best = file.clone().max(std::mem::take(best)))
                            .or_insert(file);
                    }
                }
            }
        }
        newest.into_values().map(|(_, path)| (path.clone(), Self::read_in(&outer, &path))).collect()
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

    /// Starts a file that grows as time passes.
    pub(crate) fn create(&self, path: &str) -> io::Result<std::fs::File> {
        let (root, path) = (self.root()?, relative(path)?);
        if root.metadata(path).is_ok_and(|existing| !existing.is_file()) {
            return Err(io::Error::other("it is not a plain file"));
        }
        root.create_dir_all(path.rsplit_once('/').map_or(".", |(folder, _)| folder))?;
        Ok(root.create(path)?.into_std())
    }

    /// Where a file is or would be on disk, for the readers and writers that take a path. Its folder is made.
    pub(crate) fn real_path(&self, path: &str) -> io::Result<PathBuf> {
        let (root, path) = (self.root()?, relative(path)?);
        let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
        if name.is_empty() || name == "." || name.contains(['\\', ':']) {
            return Err(io::Error::other("it is not the name of a file"));
        }
        root.create_dir_all(folder)?;
        if root.symlink_metadata(path).is_ok_and(|existing| !existing.is_file()) {
            return Err(io::Error::other("it is not a plain file"));
        }
        // A capture is all files whose names start alike, and these are opened by their paths too.
        let stem = name.split('.').next().unwrap_or(name).to_lowercase();
        for entry in root.read_dir(folder)?.flatten() {
            let is_plain = entry.file_type().is_ok_and(|kind| kind.is_file() || kind.is_dir());
            let other = entry.file_name().to_string_lossy().into_owned();
            if !is_plain && other.to_lowercase().starts_with(&stem) {
                return Err(io::Error::other(format!("'{other}' beside it is not a plain file")));
            }
        }
        Ok(self.0.join(root.canonicalize(folder)?).join(name).components().collect())
    }

    /// A message about such paths, with each as clients know it.
    pub(crate) fn in_clients_terms(&self, message: &str) -> String {
        message.replace(&*self.0.components().collect::<PathBuf>().to_string_lossy(), "")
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
