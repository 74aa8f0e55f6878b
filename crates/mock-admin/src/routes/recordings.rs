//! The routes that replay uploaded captures, and that download the server's own recording.

use std::fs::File;
use std::path::PathBuf;

use axum::response::Response;
use backend_api::{Matching, Overview};
use schemars::JsonSchema;
use serde::Deserialize;
use server_core::BackendSwitch;

use super::JsonResult;
use super::files::download;
use super::status::reset_with;
use crate::blocking::run_blocking;
use crate::body::JsonBody;
use crate::context::ApiState;
use crate::error::ApiError;
use crate::file_store::{FileStore, RelativePath};
use crate::openapi::Routes;
use crate::uploads::CAPTURES_FOLDER;

pub fn add_routes(routes: &mut Routes) {
    routes.tag = "Files";
    routes
        .add(
            "POST /replay",
            begin_replay,
            "Reset, and answer from uploaded captures from now on",
        )
        .takes::<Replay>()
        .returns::<Overview>();
    routes
        .add(
            "DELETE /replay",
            end_replay,
            "Reset, and answer as at start-up again",
        )
        .returns::<Overview>();
    routes
        .add("GET /recording", recording, "Download the recording so far")
        .returns_file();
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Replay {
    /// The paths of uploaded captures.
    #[schemars(length(min = 1, max = 64))]
    captures: Vec<String>,
    /// How requests are matched; by default as in the server's options, which decide all else too.
    #[serde(rename = "match")]
    matching: Option<Matching>,
}

async fn begin_replay(api: ApiState, JsonBody(body): JsonBody<Replay>) -> JsonResult<Overview> {
    if !(1..=64).contains(&body.captures.len()) {
        return Err(ApiError::bad_request("captures: must hold 1 to 64 paths"));
    }
    let store = api.context.uploads.store(CAPTURES_FOLDER);
    let factory = api.context.factory.clone();
    let backend = run_blocking(move || {
        let mut paths = Vec::new();
        for path in body.captures {
            paths.push(locate_capture(&store, path)?);
        }
        factory
            .replay(paths, body.matching)
            .map_err(|cause| ApiError::bad_request(store.strip_root(&cause)))
    })
    .await?;
    reset_with(api, BackendSwitch::Replace(backend)).await
}

/// Returns where the capture that was uploaded as `path` is on disk.
fn locate_capture(store: &FileStore, path: String) -> Result<PathBuf, ApiError> {
    let path = RelativePath::new(path)?;
    if store.open(&path).is_err() {
        let path = path.as_str();
        return Err(ApiError::not_found(format_args!(
            "uploaded capture '{path}'; PUT /captures/{path} first"
        )));
    }
    Ok(store.root().join(path.as_str()))
}

async fn end_replay(api: ApiState) -> JsonResult<Overview> {
    reset_with(api, BackendSwitch::Restore).await
}

async fn recording(api: ApiState) -> Result<Response, ApiError> {
    api.context.server.flush().await?;
    let mut paths = api.context.recording_paths.iter();
    let Some(file) = paths.find_map(|path| File::open(path).ok()) else {
        return Err(ApiError::not_found("recording; start with --record"));
    };
    download(file).await
}
