//! The paths that a client may give, and the folder in which they name files.

use std::io::{self, ErrorKind};

use tempfile::TempDir;

use crate::file_store::{FileStore, RelativePath};

pub fn path(text: &str) -> RelativePath {
    RelativePath::new(text.to_owned()).unwrap()
}

pub fn put(store: &FileStore, name: &str, text: &str) {
    store.put(&path(name), text.as_bytes()).unwrap();
}

/// Returns each file of a store as `path=text`.
pub fn contents(store: &FileStore) -> Vec<String> {
    let mut files = Vec::new();
    for file in store.list().unwrap() {
        let text = io::read_to_string(store.open(&path(&file.path)).unwrap()).unwrap();
        assert_eq!(file.bytes, text.len() as u64);
        files.push(format!("{}={text}", file.path));
    }
    files
}

#[test]
fn a_path_is_at_most_16_portable_names() {
    for (text, is_valid) in [
        ("a", true),
        ("levels/tig/main/items.level.json", true),
        (".hidden/a..b/Straße 1", true),
        (&["a"; 16].join("/"), true),
        (&["a"; 17].join("/"), false),
        ("", false),
        (".", false),
        ("..", false),
        ("../a", false),
        ("a/../b", false),
        ("a/./b", false),
        ("/a", false),
        ("a/", false),
        ("a//b", false),
        ("a\\b", false),
        ("C:a", false),
        ("a\0b", false),
        ("a\nb", false),
    ] {
        assert_eq!(
            RelativePath::new(text.to_owned()).is_ok(),
            is_valid,
            "{text:?}"
        );
    }
}

#[test]
fn files_are_listed_by_path_with_their_last_contents() {
    let folder = TempDir::new().unwrap();
    let store = FileStore::new(folder.path());
    for (name, text) in [("z", "first"), ("a/b/c", ""), ("m", "22"), ("z", "3")] {
        put(&store, name, text);
    }
    assert_eq!(contents(&store), ["a/b/c=", "m=22", "z=3"]);
    assert_eq!(
        store.open(&path("a/b")).unwrap_err().kind(),
        ErrorKind::NotFound
    );
}

#[test]
fn removing_the_last_file_of_a_folder_frees_the_name_of_that_folder() {
    let folder = TempDir::new().unwrap();
    let store = FileStore::new(folder.path());
    put(&store, "a/b/c", "1");
    put(&store, "a/d", "2");

    store.remove(&path("a/b/c")).unwrap();
    put(&store, "a/b", "3");
    assert_eq!(contents(&store), ["a/b=3", "a/d=2"]);
}

#[cfg(unix)]
#[test]
fn no_link_leads_out_of_a_store() {
    use std::os::unix::fs::symlink;

    let folder = TempDir::new().unwrap();
    let outside = FileStore::new(folder.path().join("outside"));
    let store = FileStore::new(folder.path().join("store"));
    put(&outside, "file", "kept");
    put(&store, "own", "1");
    symlink(outside.root(), store.root().join("to_folder")).unwrap();
    symlink("../outside/file", store.root().join("to_file")).unwrap();

    assert_eq!(contents(&store), ["own=1"]);
    assert!(store.open(&path("to_file")).is_err());
    assert!(store.open(&path("to_folder/file")).is_err());
    assert!(store.put(&path("to_folder/new"), io::empty()).is_err());
    assert!(store.remove(&path("to_folder/file")).is_err());

    // An upload replaces the link itself, and clearing does not follow links.
    put(&store, "to_file", "2");
    store.clear().unwrap();
    assert!(contents(&store).is_empty());
    assert_eq!(contents(&outside), ["file=kept"]);
}
