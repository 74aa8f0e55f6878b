//! File access that cannot leave one folder. Every path that a client sends is resolved this way.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use cap_std::fs::{Dir, DirEntry};

/// Maximum number of components in a path that is created. cap-std creates and removes folders
/// recursively, so a deeper path could overflow the stack.
const MAX_DEPTH: usize = 64;

/// A folder that no path can escape, whether by `..` or by a symbolic link.
///
/// All methods take paths that are relative to the folder, with `/` as the separator.
#[derive(Debug, Clone)]
pub struct SandboxedDir {
    root: PathBuf,
}

/// One item in the listing of a folder. A symbolic link counts as neither a file nor a folder.
#[derive(Debug, Clone)]
pub struct FolderEntry {
    /// The item's name, without the path of its folder.
    pub name: String,
    /// Whether the item is a folder.
    pub is_folder: bool,
    /// The item's size, if it is a regular file.
    pub file_bytes: Option<u64>,
    /// When the item was last modified, if the system knows.
    pub modified: Option<SystemTime>,
}

impl FolderEntry {
    /// Returns `None` if the entry's metadata cannot be read, or its name is not UTF-8.
    fn from_dir_entry(entry: DirEntry) -> Option<Self> {
        let metadata = entry.metadata().ok()?;
        Some(Self {
            name: entry.file_name().into_string().ok()?,
            is_folder: metadata.is_dir(),
            file_bytes: metadata.is_file().then(|| metadata.len()),
            modified: metadata.modified().ok().map(|time| time.into_std()),
        })
    }
}

impl SandboxedDir {
    /// Creates a sandbox with its root at `path`. The folder itself is created on first use.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self {
            root: normalize(path.as_ref()),
        }
    }

    /// Returns the path of the sandbox's root on disk.
    pub fn path(&self) -> &Path {
        &self.root
    }

    /// Opens the root folder, and creates it if necessary. The handle is not cached, because users'
    /// tests often delete the folder between runs.
    fn open_root(&self) -> io::Result<Dir> {
        std::fs::create_dir_all(&self.root)?;
        Dir::open_ambient_dir(&self.root, cap_std::ambient_authority())
    }

    /// Creates a folder and its parents, and returns its path on disk. `""` names the root.
    pub fn create_folder(&self, folder: &str) -> io::Result<PathBuf> {
        let root = self.open_root()?;
        check_depth(folder)?;
        let folder = Path::new(".").join(folder);
        root.create_dir_all(&folder)?;
        Ok(normalize(&self.root.join(root.canonicalize(folder)?)))
    }

    /// Lists the contents of a folder, sorted by name.
    pub fn entries(&self, folder: &str) -> io::Result<Vec<FolderEntry>> {
        let listing = self.open_root()?.read_dir(Path::new(".").join(folder))?;
        let mut entries: Vec<_> = listing
            .flatten()
            .filter_map(FolderEntry::from_dir_entry)
            .collect();
        entries.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(entries)
    }

    /// Returns whether anything exists at `path`. A symbolic link counts even if it is broken.
    pub fn exists(&self, path: &str) -> bool {
        self.open_root()
            .is_ok_and(|root| root.symlink_metadata(path).is_ok())
    }

    /// Returns when an item was last added to a folder or removed from it.
    pub fn folder_modified(&self, folder: &str) -> io::Result<SystemTime> {
        let metadata = self.open_root()?.metadata(Path::new(".").join(folder))?;
        Ok(metadata.modified()?.into_std())
    }

    /// Opens a regular file for reading.
    pub fn open(&self, path: &str) -> io::Result<File> {
        let root = self.open_root()?;
        reject_special_file(&root, path)?;
        Ok(root.open(path)?.into_std())
    }

    /// Creates or truncates a regular file, and creates its folder if necessary.
    pub fn create(&self, path: &str) -> io::Result<File> {
        let root = self.open_root()?;
        check_depth(path)?;
        reject_special_file(&root, path)?;
        root.create_dir_all(parent_folder(path))?;
        Ok(root.create(path)?.into_std())
    }

    /// Writes several files, each given as a path and its contents.
    ///
    /// No file is replaced until all contents are on disk, so a reader never sees a partial file.
    pub fn replace_files(&self, files: &mut [(&str, impl Read)]) -> io::Result<()> {
        for (path, _) in files.iter() {
            check_depth(path)?;
        }
        let root = self.open_root()?;

        let mut temp_paths = Vec::new();
        let mut new_folders = Vec::new();
        for &(path, _) in files.iter() {
            temp_paths.push(temp_path_beside(path));
            let parents = Path::new(path).ancestors().skip(1);
            new_folders.extend(parents.filter(|folder| !root.exists(folder)));
        }

        let result = write_and_rename(&root, files, &temp_paths);
        if result.is_err() {
            // Some of these paths were never created, so failures to remove them are expected.
            for temp_path in &temp_paths {
                let _ = root.remove_file(temp_path);
            }
            for folder in new_folders {
                let _ = root.remove_dir(folder);
            }
        }
        result
    }

    /// Removes a file.
    pub fn remove(&self, path: &str) -> io::Result<()> {
        self.open_root()?.remove_file(path)
    }

    /// Removes the parent folders of `path`, from the innermost outwards, as long as they are
    /// empty.
    pub fn remove_empty_parents(&self, path: &str) {
        let Ok(root) = self.open_root() else {
            return;
        };
        for folder in Path::new(path).ancestors().skip(1) {
            if root.remove_dir(folder).is_err() {
                break;
            }
        }
    }

    /// Removes everything in the sandbox, but keeps its root folder.
    pub fn clear(&self) -> io::Result<()> {
        let root = self.open_root()?;
        for entry in root.entries()? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                root.remove_dir_all(entry.file_name())?;
            } else {
                entry.remove_file()?;
            }
        }
        Ok(())
    }
}

/// Writes each of `files` to its temporary path, and then renames them all to their own paths.
fn write_and_rename(
    root: &Dir,
    files: &mut [(&str, impl Read)],
    temp_paths: &[String],
) -> io::Result<()> {
    for ((path, contents), temp_path) in files.iter_mut().zip(temp_paths) {
        root.create_dir_all(parent_folder(path))?;
        io::copy(contents, &mut root.create(temp_path)?)?;
    }
    for ((path, _), temp_path) in files.iter().zip(temp_paths) {
        root.rename(temp_path, root, path)?;
    }
    Ok(())
}

/// Removes redundant separators and `.` components from a path.
fn normalize(path: &Path) -> PathBuf {
    path.components().collect()
}

/// Fails if `path` has more than [`MAX_DEPTH`] components.
fn check_depth(path: &str) -> io::Result<()> {
    if path.split(['/', '\\']).nth(MAX_DEPTH).is_some() {
        return Err(io::Error::other(format!(
            "a path may have at most {MAX_DEPTH} names"
        )));
    }
    Ok(())
}

/// Fails if `path` exists and is not a regular file. Opening a named pipe would block forever.
fn reject_special_file(root: &Dir, path: &str) -> io::Result<()> {
    match root.metadata(path) {
        Ok(metadata) if !metadata.is_file() => Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "it is not a plain file",
        )),
        _ => Ok(()),
    }
}

fn parent_folder(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(folder, _)| folder)
}

/// Returns a unique temporary path in the same folder as `path`.
///
/// The folder may be a separate mount, and a rename cannot cross mounts. The name has both the
/// process id and a counter, because several servers may share the folder, even in one process.
fn temp_path_beside(path: &str) -> String {
    static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);
    format!(
        "{}/.draft-{}-{}.tmp",
        parent_folder(path),
        std::process::id(),
        NEXT_NUMBER.fetch_add(1, Ordering::Relaxed)
    )
}
