//! A folder as the API shows it: a flat list of plain files.

use std::io;
use std::path::Path;

use platform::{Confined, Entry};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Error;

const MAX_DEPTH: usize = 16;
const MAX_LISTED: usize = 100_000;

/// A relative path that means the same on every system.
#[derive(Debug, Clone)]
pub struct Name(String);

impl Name {
    pub fn new(path: String) -> Result<Self, Error> {
        let is_plain = |part: &str| {
            !["", ".", ".."].contains(&part)
                && !part.contains(|letter: char| letter.is_control() || "\\:".contains(letter))
        };
        if path.split('/').count() > MAX_DEPTH || !path.split('/').all(is_plain) {
            let rule = format!(
                "at most {MAX_DEPTH} names between slashes, without '..', a backslash or a colon"
            );
            return Err(Error::bad(format_args!("a path must be {rule}")));
        }
        Ok(Self(path))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Item {
    pub path: String,
    pub bytes: u64,
}

#[derive(Debug, Clone)]
pub struct Shelf(Confined);

impl Shelf {
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self(Confined::new(path))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// A message about its files, with each as the client knows it.
    pub fn without_folder(&self, message: &str) -> String {
        message.replace(&self.path().join("").display().to_string(), "")
    }

    /// Its plain files, sorted.
    pub fn list(&self) -> io::Result<Vec<Item>> {
        let (mut folders, mut items) = (vec![String::new()], Vec::new());
        while let Some(folder) = folders.pop().filter(|_| items.len() < MAX_LISTED) {
            for Entry {
                name,
                is_folder,
                file_bytes,
                ..
            } in self.0.entries(&folder)?
            {
                items.extend(file_bytes.map(|bytes| Item {
                    path: format!("{folder}{name}"),
                    bytes,
                }));
                if is_folder && folder.matches('/').count() < MAX_DEPTH {
                    folders.push(format!("{folder}{name}/"));
                }
            }
        }
        items.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(items)
    }

    /// What is not listed is not found.
    pub fn open(&self, Name(path): &Name) -> io::Result<std::fs::File> {
        self.0.open(path).map_err(|error| match error.kind() {
            io::ErrorKind::InvalidInput => io::ErrorKind::NotFound.into(),
            _ => error,
        })
    }

    pub fn put(&self, Name(path): &Name, contents: impl io::Read) -> io::Result<()> {
        self.0.replace(&mut [(path, contents)])
    }

    /// An empty folder is not listed, and would keep its name from a file, so it goes too.
    pub fn remove(&self, Name(path): &Name) -> io::Result<()> {
        self.0.remove(path).map(|()| self.0.prune(path))
    }

    pub fn empty(&self) -> io::Result<()> {
        self.0.empty()
    }
}
