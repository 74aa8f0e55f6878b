//! The targets, by what they read.

pub mod captures;
pub mod rules;
pub mod wire;
pub mod world;

use tempfile::TempDir;

/// Parts an input that stands for two files.
const NEXT_FILE: &[u8] = b"\n=====\n";

fn split_files(input: &[u8]) -> (&[u8], Option<&[u8]>) {
    match input
        .windows(NEXT_FILE.len())
        .position(|window| window == NEXT_FILE)
    {
        Some(end) => (&input[..=end], Some(&input[end + NEXT_FILE.len()..])),
        None => (input, None),
    }
}

/// A new folder with these files.
fn folder_of<'a>(files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap())
            .and_then(|()| std::fs::write(&path, bytes))
            .unwrap();
    }
    folder
}
