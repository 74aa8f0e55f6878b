//! A folder that no path leads out of, by `..` or by a link. Whatever file a client names is looked
//! up in one.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use cap_std::fs::Dir;

/// cap-std makes and removes folders by recursion.
const MAX_DEPTH: usize = 64;

/// Its methods take relative paths with `/` between the names.
#[derive(Debug, Clone)]
pub struct Confined(PathBuf);

/// What a folder holds under one name. A link is neither a file nor a folder.
#[derive(Debug, Clone)]
pub struct Entry {
    /// Without its folder.
    pub name: String,
    /// Whether it is a folder.
    pub is_folder: bool,
    /// The size, if it is a plain file.
    pub file_bytes: Option<u64>,
    /// When it last changed, if the system knows.
    pub modified: Option<SystemTime>,
}

impl Confined {
    /// The folder is made when it is used.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self(path.as_ref().components().collect())
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Opened anew each time, since tests like to delete the folder between runs.
    fn root(&self) -> io::Result<Dir> {
        std::fs::create_dir_all(&self.0)?;
        Dir::open_ambient_dir(&self.0, cap_std::ambient_authority())
    }

    /// Makes a folder, and gives where it is on disk. That of `""` is the whole.
    pub fn make_folder(&self, folder: &str) -> io::Result<PathBuf> {
        let (root, folder) = (self.root()?, Path::new(".").join(shallow(folder)?));
        root.create_dir_all(&folder)?;
        Ok(self
            .0
            .join(root.canonicalize(folder)?)
            .components()
            .collect())
    }

    /// What a folder holds, sorted by name.
    pub fn entries(&self, folder: &str) -> io::Result<Vec<Entry>> {
        let describe = |entry: cap_std::fs::DirEntry| {
            let found = entry.metadata().ok()?;
            Some(Entry {
                name: entry.file_name().into_string().ok()?,
                is_folder: found.is_dir(),
                file_bytes: found.is_file().then(|| found.len()),
                modified: found.modified().ok().map(|time| time.into_std()),
            })
        };
        let found = self.root()?.read_dir(Path::new(".").join(folder))?;
        let mut entries: Vec<_> = found.flatten().filter_map(describe).collect();
        entries.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(entries)
    }

    /// Whether anything has that path. A link counts as itself.
    pub fn has(&self, path: &str) -> bool {
        self.root()
            .and_then(|root| root.symlink_metadata(path))
            .is_ok()
    }

    /// When a name was last added to a folder, or removed from it.
    pub fn folder_modified(&self, folder: &str) -> io::Result<SystemTime> {
        Ok(self
            .root()?
            .metadata(Path::new(".").join(folder))?
            .modified()?
            .into_std())
    }

    /// Opens a plain file for reading.
    pub fn open(&self, path: &str) -> io::Result<File> {
        let root = self.root()?;
        refuse_special(&root, path)?;
        Ok(root.open(path)?.into_std())
    }

    /// Starts a plain file, and makes its folder.
    pub fn create(&self, path: &str) -> io::Result<File> {
        let (root, path) = (self.root()?, shallow(path)?);
        refuse_special(&root, path)?;
        root.create_dir_all(folder_of(path))?;
        Ok(root.create(path)?.into_std())
    }

    /// Writes some files. None is touched until all contents are on disk, so readers never see a
    /// part of one.
    pub fn replace(&self, files: &mut [(&str, impl Read)]) -> io::Result<()> {
        files
            .iter()
            .try_for_each(|(path, _)| shallow(path).map(drop))?;
        let root = self.root()?;
        let drafts: Vec<_> = files
            .iter()
            .map(|(path, _)| (draft_beside(path), *path))
            .collect();
        let folders = drafts
            .iter()
            .flat_map(|(_, path)| Path::new(path).ancestors().skip(1));
        let new_folders: Vec<_> = folders.filter(|folder| !root.exists(folder)).collect();
        let drafted = drafts
            .iter()
            .zip(files)
            .try_for_each(|((draft, path), (_, contents))| {
                root.create_dir_all(folder_of(path))?;
                io::copy(contents, &mut root.create(draft)?).map(drop)
            });
        let written = drafted.and_then(|()| {
            drafts
                .iter()
                .try_for_each(|(from, to)| root.rename(from, &root, to))
        });
        if written.is_err() {
            drafts
                .iter()
                .for_each(|(draft, _)| drop(root.remove_file(draft)));
            new_folders
                .iter()
                .for_each(|folder| drop(root.remove_dir(folder)));
        }
        written
    }

    /// Removes a file.
    pub fn remove(&self, path: &str) -> io::Result<()> {
        self.root()?.remove_file(path)
    }

    /// Removes the folders above a path that are empty.
    pub fn prune(&self, path: &str) {
        let folders = Path::new(path).ancestors().skip(1);
        let _ = self.root().and_then(|root| {
            folders
                .into_iter()
                .try_for_each(|folder| root.remove_dir(folder))
        });
    }

    /// Removes all that it holds.
    pub fn empty(&self) -> io::Result<()> {
        let root = self.root()?;
        root.entries()?.try_for_each(|entry| {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                root.remove_dir_all(entry.file_name())
            } else {
                entry.remove_file()
            }
        })
    }
}

fn shallow(path: &str) -> io::Result<&str> {
    match path.split(['/', '\\']).nth(MAX_DEPTH) {
        Some(_) => Err(io::Error::other(format!(
            "a path may have at most {MAX_DEPTH} names"
        ))),
        None => Ok(path),
    }
}

/// Opening a pipe would wait for ever.
fn refuse_special(root: &Dir, path: &str) -> io::Result<()> {
    match root.metadata(path) {
        Ok(found) if !found.is_file() => Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "it is not a plain file",
        )),
        _ => Ok(()),
    }
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(folder, _)| folder)
}

/// In the same folder, which may be a mount of its own. Several servers may write there, even from
/// one process.
fn draft_beside(path: &str) -> String {
    static SO_FAR: AtomicU64 = AtomicU64::new(0);
    format!(
        "{}/.draft-{}-{}.tmp",
        folder_of(path),
        std::process::id(),
        SO_FAR.fetch_add(1, Ordering::Relaxed)
    )
}
