//! Where captures are written, without harm to what is there.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use tempfile::TempPath;

use crate::Record;

/// Writes records in some form.
pub trait Sink: Send {
    /// One more record.
    fn write(&mut self, record: &Record) -> io::Result<()>;

    /// A record that is left out, but may tell the time or a camera's size.
    fn pass_over(&mut self, _record: &Record) {}

    /// Makes what was written so far readable, where the form allows it.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Ends the file.
    fn finish(&mut self) -> io::Result<()> {
        self.flush()
    }
}

/// What is to take the place of a path; `None` removes it.
type Draft = (Option<TempPath>, PathBuf);

/// The files that one job writes. They appear together when it commits, so a job that fails leaves
/// none.
#[derive(Debug, Clone, Default)]
pub struct Outputs {
    may_overwrite: bool,
    is_live: bool,
    inputs: Vec<PathBuf>,
    drafts: Arc<Mutex<Vec<Draft>>>,
}

impl Outputs {
    /// For a job that reads `inputs`, none of which it may ever replace.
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

    /// Files are written in place, so that they outlive a crash.
    pub fn live(self) -> Self {
        Self {
            is_live: true,
            ..self
        }
    }

    /// Fails if the job may not write that file.
    pub fn check(&self, path: &Path) -> io::Result<()> {
        let cause = match path.canonicalize() {
            Ok(existing) if self.inputs.contains(&existing) => {
                "it is an input, and is never overwritten"
            }
            Ok(_) if !self.may_overwrite => "it exists; choose another name, or give --overwrite",
            _ => return Ok(()),
        };
        Err(about(path, io::Error::other(cause)))
    }

    /// Starts a file.
    pub fn create(&self, path: &Path) -> io::Result<File> {
        self.check(path)?;
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        let create = || {
            fs::create_dir_all(folder)?;
            let mut options = File::options();
            options.read(true).write(true);
            if self.is_live {
                return options
                    .create(true)
                    .truncate(true)
                    .create_new(!self.may_overwrite)
                    .open(path);
            }
            let (file, draft) = tempfile::Builder::new()
                .make_in(folder, |path| options.create_new(true).open(path))?
                .into_parts();
            self.drafts
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push((Some(draft), path.to_owned()));
            Ok(file)
        };
        create().map_err(|error| about(path, error))
    }

    /// Removes a file of an earlier job that would be taken for a part of this one's.
    pub fn supersede(&self, path: &Path) -> io::Result<()> {
        self.check(path)?;
        tracing::info!(
            "{} is a part of the capture that is replaced",
            path.display()
        );
        if self.is_live {
            return fs::remove_file(path);
        }
        self.drafts
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push((None, path.to_owned()));
        Ok(())
    }

    /// A file that a commit would replace or remove, if there is any.
    pub fn first_to_be_replaced(&self) -> Option<PathBuf> {
        let drafts = self.drafts.lock().unwrap_or_else(PoisonError::into_inner);
        drafts
            .iter()
            .map(|(_, path)| path)
            .find(|path| path.exists())
            .cloned()
    }

    /// Gives the files their names, and lists them.
    pub fn commit(&self) -> io::Result<Vec<PathBuf>> {
        let mut written = Vec::new();
        for (draft, path) in
            std::mem::take(&mut *self.drafts.lock().unwrap_or_else(PoisonError::into_inner))
        {
            match draft {
                Some(draft) => draft
                    .persist(&path)
                    .map(|()| written.push(path.clone()))
                    .map_err(|failed| failed.error),
                None => fs::remove_file(&path),
            }
            .map_err(|error| about(&path, error))?;
        }
        Ok(written)
    }
}

fn about(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(
        error.kind(),
        format!("cannot write {}: {error}", path.display()),
    )
}
