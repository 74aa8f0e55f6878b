//! Finds a name in a folder whatever its letter case, without listing the folder for each request.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use platform::SandboxedDir;

/// Maximum number of cached listings. A full cache is emptied.
const MAX_FOLDERS: usize = 256;

/// The names in one folder.
#[derive(Debug)]
struct Listing {
    /// The folder's modification time when `names` was last known to be right.
    modified: SystemTime,
    /// Each name as it is spelt on disk, keyed by its lower case.
    names: HashMap<String, String>,
}

/// The listings of the folders that have been searched, keyed by their paths.
#[derive(Debug, Default)]
pub struct ListingCache(Mutex<HashMap<String, Listing>>);

impl ListingCache {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Listing>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Looks for `name` in a folder of `root`, ignoring case, and returns its spelling on disk.
    pub fn find_ignoring_case(
        &self,
        root: &SandboxedDir,
        folder: &str,
        name: &str,
    ) -> Option<String> {
        let modified = root.folder_modified(folder).ok()?;
        let mut listings = self.lock();
        let is_current = listings
            .get(folder)
            .is_some_and(|listing| listing.modified == modified);
        if !is_current {
            if listings.len() >= MAX_FOLDERS {
                listings.clear();
            }
            // The entries go in backwards, so that the first of several spellings wins.
            let entries = root.entries(folder).ok()?.into_iter().rev();
            let names = entries
                .map(|entry| (entry.name.to_lowercase(), entry.name))
                .collect();
            listings.insert(folder.to_owned(), Listing { modified, names });
        }

        let listing = listings.get(folder)?;
        listing.names.get(&name.to_lowercase()).cloned()
    }

    /// Runs `change`, which writes or removes the files at `paths`, and updates the listings to
    /// match. Otherwise each of the mock's own writes would make a listing stale.
    pub fn track_change<T>(
        &self,
        root: &SandboxedDir,
        paths: &[&str],
        change: impl FnOnce() -> T,
    ) -> T {
        let mut listings = self.lock();

        // A listing that is already stale must not get the folder's new modification time below.
        for path in paths {
            let (folder, _) = split_folder_and_name(path);
            let listed_at = listings.get(folder).map(|listing| listing.modified);
            if listed_at != root.folder_modified(folder).ok() {
                listings.remove(folder);
            }
        }

        let result = change();

        for path in paths {
            let (folder, name) = split_folder_and_name(path);
            let Some(listing) = listings.get_mut(folder) else {
                continue;
            };
            let Ok(modified) = root.folder_modified(folder) else {
                continue;
            };
            listing.modified = modified;
            let key = name.to_lowercase();
            if root.exists(path) {
                listing.names.insert(key, name.to_owned());
            } else if listing.names.get(&key).is_some_and(|listed| listed == name) {
                listing.names.remove(&key);
            }
        }
        result
    }
}

/// Splits a path at its last slash. The folder is empty if there is no slash.
pub fn split_folder_and_name(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}
