//! The routes that upload, list, download and delete files. A server that has started before the
//! checkout, and can mount nothing, gets its files this way.

use std::fs::File;
use std::io;

use axum::Json;
use axum::body::Body;
use axum::extract::Path;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use super::JsonResult;
use crate::blocking::run_blocking;
use crate::context::{ApiContext, ApiState};
use crate::error::ApiError;
use crate::file_store::{FileInfo, FileStore, RelativePath};
use crate::openapi::Routes;
use crate::uploads::{CAPTURES_FOLDER, SCENARIOS_FOLDER, USER_FILES_FOLDER, results_in};

const DOWNLOAD_CHUNK_BYTES: usize = 64 << 10;

pub fn add_routes(routes: &mut Routes) {
    routes.tag = "Files";
    routes
        .add("GET /files", list_files, "The files in the user folder")
        .returns::<FileList>();
    routes
        .add(
            "GET /results",
            list_results,
            "The logs and exports that a reset would delete",
        )
        .details(
            "They are the files of a temporary user folder that are neither scenarios nor uploads.",
        )
        .returns::<FileList>();
    routes
        .add(
            "GET /files/{*path}",
            get_file,
            "Download a file of the user folder",
        )
        .returns_file();
    routes
        .add(
            "PUT /files/{*path}",
            put_file,
            "Put a file into the user folder",
        )
        .takes_file()
        .returns::<FileList>();
    routes
        .add(
            "DELETE /files/{*path}",
            delete_file,
            "Delete a file of the user folder",
        )
        .returns::<FileList>();
    routes
        .add(
            "PUT /scenarios/{*path}",
            put_data_file,
            "Upload a level, a vehicle, a scenario or a Lua module",
        )
        .details(
            "Its path is that which it would have under `--scenarios`. Upload a map before the \
             level that names it.",
        )
        .takes_file()
        .returns::<FileList>();
    routes
        .add(
            "DELETE /scenarios/{*path}",
            delete_data_file,
            "Delete an uploaded data file",
        )
        .returns::<FileList>();
    routes
        .add(
            "PUT /captures/{*path}",
            put_capture,
            "Upload a capture, or one of its attachments",
        )
        .takes_file()
        .returns::<FileList>();
    routes
        .add(
            "DELETE /captures/{*path}",
            delete_capture,
            "Delete an uploaded capture",
        )
        .returns::<FileList>();
}

#[derive(Serialize, JsonSchema)]
struct FileList {
    files: Vec<FileInfo>,
}

/// Writes one kind of upload to a path in its store, or deletes it if there is no file. Returns the
/// store whose files the response lists.
type ApplyEdit =
    fn(&ApiContext, FileStore, &RelativePath, Option<File>) -> Result<FileStore, ApiError>;

/// Changes one file in a `folder` of the uploads. `body` is the new contents, and `None` deletes
/// the file.
async fn edit(
    api: ApiState,
    folder: &'static str,
    path: String,
    body: Option<Body>,
    apply: ApplyEdit,
) -> JsonResult<FileList> {
    let path = RelativePath::new(path)?;
    let uploads = &api.context.uploads;
    let _guard = uploads.edit_lock.lock().await;
    let contents = match body {
        Some(body) => Some(uploads.receive(folder, &path, body).await?),
        None => None,
    };

    let api = api.clone();
    run_blocking(move || {
        let store = api.context.uploads.store(folder);
        let files = apply(&api.context, store, &path, contents)?.list()?;
        Ok(Json(FileList { files }))
    })
    .await
}

/// Writes `contents` to `path`, or removes that file if there are none.
fn put_or_remove(store: &FileStore, path: &RelativePath, contents: Option<File>) -> io::Result<()> {
    match contents {
        Some(contents) => store.put(path, contents),
        None => store.remove(path),
    }
}

/// Makes a response that streams a file.
pub async fn download(file: File) -> Result<Response, ApiError> {
    // The file may still grow, so the body is cut at the length that the header announces.
    let length = file.metadata()?.len();
    let reader = tokio::fs::File::from_std(file).take(length);
    let body = Body::from_stream(ReaderStream::with_capacity(reader, DOWNLOAD_CHUNK_BYTES));
    let headers = [
        (CONTENT_TYPE, "application/octet-stream"),
        (CONTENT_LENGTH, &length.to_string()),
    ];
    Ok((headers, body).into_response())
}

async fn list_files(api: ApiState) -> JsonResult<FileList> {
    run_blocking(move || {
        let files = api.context.uploads.user_folder.list()?;
        Ok(Json(FileList { files }))
    })
    .await
}

async fn list_results(api: ApiState) -> JsonResult<FileList> {
    run_blocking(move || {
        let uploads = &api.context.uploads;
        let mut files = Vec::new();
        if uploads.owns_user_folder {
            let uploaded = uploads.uploaded_files();
            for (path, bytes) in results_in(uploads.user_folder.root(), Some(&uploaded))? {
                files.push(FileInfo { path, bytes });
            }
        }
        Ok(Json(FileList { files }))
    })
    .await
}

async fn get_file(api: ApiState, Path(path): Path<String>) -> Result<Response, ApiError> {
    let path = RelativePath::new(path)?;
    download(api.context.uploads.user_folder.open(&path)?).await
}

/// The [`ApplyEdit`] for the user folder. It also keeps a copy of the file for after a reset.
fn edit_user_file(
    context: &ApiContext,
    copies: FileStore,
    path: &RelativePath,
    contents: Option<File>,
) -> Result<FileStore, ApiError> {
    let user_folder = &context.uploads.user_folder;
    if let Some(contents) = contents {
        user_folder.put(path, contents)?;
        copies.put(path, user_folder.open(path)?)?;
    } else {
        user_folder.remove(path)?;
        // A file that was not uploaded has no copy.
        let _ = copies.remove(path);
    }
    Ok(user_folder.clone())
}

async fn put_file(api: ApiState, Path(path): Path<String>, body: Body) -> JsonResult<FileList> {
    edit(api, USER_FILES_FOLDER, path, Some(body), edit_user_file).await
}

async fn delete_file(api: ApiState, Path(path): Path<String>) -> JsonResult<FileList> {
    edit(api, USER_FILES_FOLDER, path, None, edit_user_file).await
}

/// The [`ApplyEdit`] for data files. An edit after which they do not load is undone.
fn edit_data_file(
    context: &ApiContext,
    store: FileStore,
    path: &RelativePath,
    contents: Option<File>,
) -> Result<FileStore, ApiError> {
    if !is_valid_data_file_path(path.as_str()) {
        return Err(ApiError::bad_request(
            "nothing would read it there; use *.toml, levels/*.toml, vehicles/*.toml or lua/",
        ));
    }

    // An open file keeps its contents when its path is replaced or removed.
    let previous_contents = store.open(path).ok();
    put_or_remove(&store, path, contents)?;
    if let Err(cause) = context.factory.reload_content() {
        put_or_remove(&store, path, previous_contents)?;
        return Err(ApiError::bad_request(store.strip_root(&cause)));
    }
    Ok(store)
}

/// Whether a data file at `path` would be found. TOML and Lua files are looked for in fixed
/// folders. Any other file may be anywhere, since a TOML file names it.
fn is_valid_data_file_path(path: &str) -> bool {
    let lowercase = path.to_lowercase();
    let (_, extension) = lowercase.rsplit_once('.').unwrap_or_default();
    let (folder, _) = lowercase.rsplit_once('/').unwrap_or_default();
    match extension {
        "toml" => matches!(folder, "" | "levels" | "vehicles"),
        "lua" => path.starts_with("lua/"),
        _ => true,
    }
}

async fn put_data_file(
    api: ApiState,
    Path(path): Path<String>,
    body: Body,
) -> JsonResult<FileList> {
    edit(api, SCENARIOS_FOLDER, path, Some(body), edit_data_file).await
}

async fn delete_data_file(api: ApiState, Path(path): Path<String>) -> JsonResult<FileList> {
    edit(api, SCENARIOS_FOLDER, path, None, edit_data_file).await
}

/// The [`ApplyEdit`] for captures, which are not read until a replay asks for them.
fn edit_capture(
    _: &ApiContext,
    store: FileStore,
    path: &RelativePath,
    contents: Option<File>,
) -> Result<FileStore, ApiError> {
    put_or_remove(&store, path, contents)?;
    Ok(store)
}

async fn put_capture(api: ApiState, Path(path): Path<String>, body: Body) -> JsonResult<FileList> {
    edit(api, CAPTURES_FOLDER, path, Some(body), edit_capture).await
}

async fn delete_capture(api: ApiState, Path(path): Path<String>) -> JsonResult<FileList> {
    edit(api, CAPTURES_FOLDER, path, None, edit_capture).await
}
