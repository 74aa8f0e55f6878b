//! The fuzz targets, grouped by what they read.
//!
//! [`wire`] and [`rules`] work on the input in memory. Most targets in [`captures`] and
//! [`simulation`] need files, and write the input into a temporary folder with [`folder_with`]. An
//! input that stands for two files is first cut by [`split_files`].

use backend_api::NoticeKind;
use server_core::Notices;
pub mod captures;
pub mod rules;
pub mod simulation;
pub mod wire;

use tempfile::TempDir;

/// The line between the two parts of an input that stands for two files.
const FILE_SEPARATOR: &[u8] = b"\n=====\n";

/// Splits `input` at the first [`FILE_SEPARATOR`], if it has one. The first part keeps its newline.
fn split_files(input: &[u8]) -> (&[u8], Option<&[u8]>) {
    let position = input
        .windows(FILE_SEPARATOR.len())
        .position(|window| window == FILE_SEPARATOR);
    match position {
        Some(start) => (
            &input[..=start],
            Some(&input[start + FILE_SEPARATOR.len()..]),
        ),
        None => (input, None),
    }
}

/// Creates a temporary folder that holds `files`, given as relative paths and contents.
fn folder_with(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
    }
    folder
}

/// Fails if a server has caught a panic, which it turns into a notice.
fn assert_no_panic(notices: &Notices) {
    for (notice, _) in notices.report_since_start().counts {
        assert_ne!(notice.kind, NoticeKind::Internal, "{}", notice.message);
    }
}
