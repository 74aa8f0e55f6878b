//! The interface of all capture writers, and the creation of their files.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

use crate::Record;

/// A writer of records in one file format.
pub trait Sink: Send {
    /// Writes the next record.
    fn write(&mut self, record: &Record) -> io::Result<()>;

    /// Shows the sink a record that is not to be written. The sink may still need the record to
    /// follow simulated time, or to learn a camera's image size.
    fn on_skipped(&mut self, _record: &Record) {}

    /// Makes the records written so far readable, if the format allows it.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Completes the file. No record may be written afterwards.
    fn finish(&mut self) -> io::Result<()> {
        self.flush()
    }
}

/// A change to one file, which takes effect when the job commits.
#[derive(Debug)]
struct PendingChange {
    /// The temporary file that will be renamed to `path`, or `None` to remove `path`.
    replacement: Option<TempPath>,
    path: PathBuf,
}

/// Creates the output files of one job, and protects existing files from being overwritten.
///
/// The files are written under temporary names, and appear together on [`Self::commit`], so a job
/// that fails leaves nothing behind. Clones share the list of files.
#[derive(Debug, Clone, Default)]
pub struct Outputs {
    may_overwrite: bool,
    writes_in_place: bool,
    /// The canonical paths of the job's input files.
    inputs: Vec<PathBuf>,
    pending: Arc<Mutex<Vec<PendingChange>>>,
}

impl Outputs {
    /// Creates the outputs of a job that reads `inputs`. An input is never overwritten, even if
    /// `may_overwrite` is set.
    pub fn new(inputs: &[PathBuf], may_overwrite: bool) -> Self {
        let inputs = inputs
            .iter()
            .filter_map(|input| input.canonicalize().ok())
            .collect();
        Self {
            may_overwrite,
            inputs,
            ..Self::default()
        }
    }

    /// Makes the job write its files under their final names at once, so that they survive a crash.
    pub fn in_place(self) -> Self {
        Self {
            writes_in_place: true,
            ..self
        }
    }

    /// Fails if the job may not write to `path`.
    pub fn check(&self, path: &Path) -> io::Result<()> {
        let cause = match path.canonicalize() {
            Ok(existing) if self.inputs.contains(&existing) => {
                "it is an input, and is never overwritten"
            }
            Ok(_) if !self.may_overwrite => "it exists; choose another name, or give --overwrite",
            _ => return Ok(()),
        };
        Err(write_error(path, io::Error::other(cause)))
    }

    /// Creates an output file, and its folder if necessary.
    pub fn create(&self, path: &Path) -> io::Result<File> {
        self.check(path)?;
        self.create_unchecked(path)
            .map_err(|error| write_error(path, error))
    }

    fn create_unchecked(&self, path: &Path) -> io::Result<File> {
        let folder = parent_folder(path);
        fs::create_dir_all(folder)?;
        let mut options = File::options();
        options.read(true).write(true);
        if self.writes_in_place {
            return options
                .create(true)
                .truncate(true)
                .create_new(!self.may_overwrite)
                .open(path);
        }

        let (file, temp_path) = tempfile::Builder::new()
            .make_in(folder, |temp_path| options.create_new(true).open(temp_path))?
            .into_parts();
        self.lock_pending().push(PendingChange {
            replacement: Some(temp_path),
            path: path.to_owned(),
        });
        Ok(file)
    }

    /// Removes a file of an earlier capture, which a reader would mistake for a part of the new
    /// one. Unless the job writes in place, the removal waits for the commit.
    pub fn supersede(&self, path: &Path) -> io::Result<()> {
        self.check(path)?;
        tracing::info!(
            "{} is a part of the capture that is replaced",
            path.display()
        );
        if self.writes_in_place {
            return fs::remove_file(path);
        }
        self.lock_pending().push(PendingChange {
            replacement: None,
            path: path.to_owned(),
        });
        Ok(())
    }

    /// Returns the first existing file that a commit would replace or remove.
    pub fn first_to_be_replaced(&self) -> Option<PathBuf> {
        let pending = self.lock_pending();
        let change = pending.iter().find(|change| change.path.exists())?;
        Some(change.path.clone())
    }

    /// Renames the new files to their final names, and removes the superseded files. Returns the
    /// paths of the new files.
    pub fn commit(&self) -> io::Result<Vec<PathBuf>> {
        let mut pending = self.lock_pending();
        let mut written = Vec::new();
        for PendingChange { replacement, path } in pending.drain(..) {
            match replacement {
                Some(temp_path) => {
                    temp_path
                        .persist(&path)
                        .map_err(|failure| write_error(&path, failure.error))?;
                    written.push(path);
                }
                None => fs::remove_file(&path).map_err(|error| write_error(&path, error))?,
            }
        }
        Ok(written)
    }

    fn lock_pending(&self) -> MutexGuard<'_, Vec<PendingChange>> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Returns the folder that contains `path`, which is `.` for a bare file name.
pub(crate) fn parent_folder(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

/// Adds the path of an output file to an error.
fn write_error(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(
        error.kind(),
        format!("cannot write {}: {error}", path.display()),
    )
}
