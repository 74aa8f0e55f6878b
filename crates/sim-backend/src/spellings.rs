//! Finds a name in a folder whatever its letter case, without listing the folder for each request.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use platform::SandboxedDir;

/// Beyond this many folders, all are listed anew.
const MAX_FOLDERS: usize = 256;

#[derive(Debug)]
struct Listing {
    /// The folder's time of change for which `names` holds.
    modified: SystemTime,
    /// Each name on disk, by its lower case.
    names: HashMap<String, String>,
}

/// The listings of the folders that were searched, by their paths.
#[derive(Debug, Default)]
pub struct Spellings(Mutex<HashMap<String, Listing>>);

impl Spellings {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Listing>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How that name is spelt in a folder of `root`.
    pub fn find(&self, root: &SandboxedDir, folder: &str, name: &str) -> Option<String> {
        let (modified, mut listings) = (root.folder_modified(folder).ok()?, self.lock());
        if listings
            .get(folder)
            .is_none_or(|listing| listing.modified != modified)
        {
            if listings.len() >= MAX_FOLDERS {
                listings.clear();
            }
            let entries = root.entries(folder).ok()?.into_iter().rev();
            let names = entries
                .map(|entry| (entry.name.to_lowercase(), entry.name))
                .collect();
            listings.insert(folder.to_owned(), Listing { modified, names });
        }
        listings
            .get(folder)?
            .names
            .get(&name.to_lowercase())
            .cloned()
    }

    /// Does a change of our own to some files, and follows it in the listings, which would
    /// otherwise be outdated by it.
    pub fn follow<T>(&self, root: &SandboxedDir, paths: &[&str], change: impl FnOnce() -> T) -> T {
        let mut listings = self.lock();
        let places: Vec<_> = paths
            .iter()
            .map(|path| (*path, path.rsplit_once('/').unwrap_or(("", path))))
            .collect();
        for (_, (folder, _)) in &places {
            if listings.get(*folder).map(|listing| listing.modified)
                != root.folder_modified(folder).ok()
            {
                listings.remove(*folder);
            }
        }
        let outcome = change();
        for (path, (folder, name)) in places {
            let (Some(listing), Ok(modified)) =
                (listings.get_mut(folder), root.folder_modified(folder))
            else {
                continue;
            };
            listing.modified = modified;
            if root.exists(path) {
                listing.names.insert(name.to_lowercase(), name.to_owned());
            } else if listing
                .names
                .get(&name.to_lowercase())
                .is_some_and(|listed| listed == name)
            {
                listing.names.remove(&name.to_lowercase());
            }
        }
        outcome
    }
}
