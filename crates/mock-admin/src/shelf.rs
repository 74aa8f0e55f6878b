//! A folder that no name leads out of, by `..` or by a link.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use serde::Serialize;
use utoipa::ToSchema;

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
            let rule = format!("at most {MAX_DEPTH} names between slashes, without '..', a backslash or a colon");
            return Err(Error::bad(format_args!("a path must be {rule}")));
        }
        Ok(Self(path))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Item {
    pub path: String,
    pub bytes: u64,
}

#[derive(Debug, Clone)]
pub struct Shelf(pub PathBuf);

impl Shelf {
    fn root(&self) -> io::Result<Dir> {
        std::fs::create_dir_all(&self.0)?;
        Dir::open_ambient_dir(&self.0, cap_std::ambient_authority())
    }

    /// A message about its files, with each as the client knows it.
    pub fn without_folder(&self, message: &str) -> String {
        message.replace(&self.0.join("").display().to_string(), "")
    }

    /// Its plain files, sorted.
    pub fn list(&self) -> io::Result<Vec<Item>> {
        let (root, mut folders, mut items) = (self.root()?, vec![String::new()], Vec::new());
        while let Some(folder) = folders.pop().filter(|_| items.len() < MAX_LISTED) {
            for entry in root.read_dir(Path::new(".").join(&folder))?.flatten() {
                let (Ok(name), Ok(found)) = (entry.file_name().into_string(), entry.metadata()) else { continue };
                if found.is_file() {
                    items.push(Item { path: format!("{folder}{name}"), bytes: found.len() });
                } else if found.is_dir() && folder.matches('/').count() < MAX_DEPTH {
                    folders.push(format!("{folder}{name}/"));
                }
            }
        }
        items.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(items)
    }

    pub fn open(&self, Name(path): &Name) -> io::Result<std::fs::File> {
        let root = self.root()?;
        // Opening a pipe would wait for ever.
        root.metadata(path)?.is_file().then_some(()).ok_or(io::ErrorKind::NotFound)?;
        Ok(root.open(path)?.into_std())
    }

    /// Readers see the old file or the new one, never a part.
    pub fn put(&self, Name(path): &Name, contents: &mut impl io::Read) -> io::Result<()> {
        let (root, draft) = (self.root()?, format!(".upload.{}.tmp", std::process::id()));
        root.create_dir_all(path.rsplit_once('/').map_or(".", |(folder, _)| folder))?;
        let written = io::copy(contents, &mut root.create(&draft)?).and_then(|_| root.rename(&draft, &root, path));
        written.inspect_err(|_| drop(root.remove_file(&draft)))
    }

    pub fn remove(&self, Name(path): &Name) -> io::Result<()> {
        let root = self.root()?;
        root.remove_file(path)?;
        // An empty folder is not listed, and would keep its name from a file.
        let _ = Path::new(path).ancestors().skip(1).try_for_each(|folder| root.remove_dir(folder));
        Ok(())
    }

    pub fn empty(&self) -> io::Result<()> {
        let root = self.root()?;
        root.entries()?.try_for_each(|entry| {
            let entry = entry?;
            if entry.file_type()?.is_dir() { root.remove_dir_all(entry.file_name()) } else { entry.remove_file() }
        })
    }
}
