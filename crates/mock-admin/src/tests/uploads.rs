//! The limits on uploads, and the way in which they are told from a client's results.

use std::fs::{self, File};
use std::io;

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use tempfile::TempDir;

use super::file_store::{contents, path, put};
use crate::uploads::{CAPTURES_FOLDER, USER_FILES_FOLDER, Uploads, results_in};

const TOO_LARGE: Result<String, StatusCode> = Err(StatusCode::PAYLOAD_TOO_LARGE);

fn new_uploads(owns_user_folder: bool) -> (Uploads, TempDir) {
    let user_folder = TempDir::new().unwrap();
    let uploads = Uploads::new(user_folder.path().to_owned(), owns_user_folder).unwrap();
    (uploads, user_folder)
}

/// Returns the text that was received for a capture, or the status of the refusal.
async fn receive(uploads: &Uploads, name: &str, text: &'static str) -> Result<String, StatusCode> {
    match uploads
        .receive(CAPTURES_FOLDER, &path(name), Body::from(text))
        .await
    {
        Ok(file) => Ok(io::read_to_string(file).unwrap()),
        Err(error) => Err(error.into_response().status()),
    }
}

#[tokio::test]
async fn all_uploads_share_one_gibibyte() {
    let (uploads, _user_folder) = new_uploads(true);
    put(&uploads.store(USER_FILES_FOLDER), "small", "12");
    let captures = uploads.store(CAPTURES_FOLDER);
    put(&captures, "large", "");
    // A sparse file takes no room on the disk.
    let large = File::create(captures.root().join("large")).unwrap();
    large.set_len((1 << 30) - 5).unwrap();

    assert_eq!(receive(&uploads, "new", "123").await.unwrap(), "123");
    assert_eq!(receive(&uploads, "new", "1234").await, TOO_LARGE);
    assert_eq!(receive(&uploads, "large", "1234").await.unwrap(), "1234");
}

#[tokio::test]
async fn there_is_room_for_10_000_uploads() {
    let (uploads, _user_folder) = new_uploads(true);
    let captures = uploads.store(CAPTURES_FOLDER);
    put(&captures, "1", "");
    for number in 2..=10_000 {
        File::create(captures.root().join(number.to_string())).unwrap();
    }

    assert_eq!(receive(&uploads, "new", "").await, TOO_LARGE);
    assert_eq!(receive(&uploads, "1", "again").await.unwrap(), "again");
}

#[test]
fn only_a_user_folder_of_the_server_is_restored() {
    for (owns_user_folder, expected) in [
        (true, ["changed=uploaded", "deleted/file=uploaded"]),
        (false, ["changed=edited", "log.csv=written"]),
    ] {
        let (uploads, _user_folder) = new_uploads(owns_user_folder);
        let copies = uploads.store(USER_FILES_FOLDER);
        put(&copies, "changed", "uploaded");
        put(&copies, "deleted/file", "uploaded");
        put(&uploads.user_folder, "changed", "edited");
        put(&uploads.user_folder, "log.csv", "written");

        uploads.restore_user_folder().unwrap();
        assert_eq!(contents(&uploads.user_folder), expected);
    }
}

#[test]
fn results_are_neither_scenarios_nor_unchanged_uploads() {
    let (uploads, user_folder) = new_uploads(true);
    for name in ["changed", "unchanged"] {
        put(&uploads.store(USER_FILES_FOLDER), name, "old");
    }
    put(&uploads.user_folder, "unchanged", "old");
    for name in [
        "changed",
        "export.prefab",
        "levels/tig/scenarios/a/a.json",
        "levels/tig/scenarios/a/a.prefab.json",
        "levels/tig/scenarios/b.json",
        "levels/tig/scenarios/b.prefab",
        "levels/tig/scenarios/notes.json",
    ] {
        put(&uploads.user_folder, name, "new");
    }

    let results = results_in(user_folder.path(), Some(&uploads.uploaded_files())).unwrap();
    let expected = [
        "changed",
        "export.prefab",
        "levels/tig/scenarios/notes.json",
    ];
    assert_eq!(results, expected.map(|name| (name.to_owned(), 3)));
}

#[test]
fn the_uploads_are_deleted_with_their_last_handle() {
    let (uploads, _user_folder) = new_uploads(true);
    let folder = uploads.scenarios_folder();
    let uploaded_files = uploads.uploaded_files();

    drop(uploads);
    assert!(fs::exists(&folder).unwrap());
    drop(uploaded_files);
    assert!(!fs::exists(&folder).unwrap());
}
