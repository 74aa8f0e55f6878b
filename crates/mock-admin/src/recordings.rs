//! Replaying uploaded captures, and downloading the server's own recording.

use std::fs::File;

use axum::response::Response;
use serde::Deserialize;
use tcom_protocol::{Matching, Overview};
use tcom_server::Switch;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::body::Body;
use crate::shelf::Name;
use crate::status::reset_with;
use crate::uploads::{CAPTURES, Contents, download};
use crate::{Error, Reply, Routes, State, aside};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(begin_replay, end_replay)).routes(routes!(recording))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Replay {
    /// The paths of uploaded captures.
    #[schema(min_items = 1, max_items = 64)]
    captures: Vec<String>,
    /// By default that of the server's options, which also decide all else.
    #[serde(rename = "match")]
    matching: Option<Matching>,
}

/// Reset, and answer from uploaded captures from now on
#[utoipa::path(
    post, path = "/replay", tag = "Files",
    request_body = Replay,
    responses((status = 200, body = Overview), Error),
)]
async fn begin_replay(api: State, Body(Replay { captures, matching }): Body<Replay>) -> Reply<Overview> {
    if !(1..=64).contains(&captures.len()) {
        return Err(Error::bad("captures: must hold 1 to 64 paths"));
    }
    let (shelf, factory) = (api.parts.uploads.shelf(CAPTURES), api.parts.factory.clone());
    let backend = aside(move || {
        let locate = |path| {
            let name = Name::new(path)?;
            let absent = format!("uploaded capture '{0}'; PUT /captures/{0} first", name.as_str());
            shelf.open(&name).map_err(|_| Error::missing(absent))?;
            Ok(shelf.path().join(name.as_str()))
        };
        let paths = captures.into_iter().map(locate).collect::<Result<_, Error>>()?;
        factory.replay(paths, matching).map_err(|cause| Error::bad(shelf.without_folder(&cause)))
    });
    reset_with(api, Switch::To(backend.await?)).await
}

/// Reset, and answer as at start-up again
#[utoipa::path(delete, path = "/replay", tag = "Files", responses((status = 200, body = Overview), Error))]
async fn end_replay(api: State) -> Reply<Overview> {
    reset_with(api, Switch::Back).await
}

/// Download the recording so far
#[utoipa::path(
    get, path = "/recording", tag = "Files",
    responses((status = 200, body = Contents, content_type = "application/octet-stream"), Error),
)]
async fn recording(api: State) -> Result<Response, Error> {
    let path = api.parts.recording.as_ref().ok_or_else(|| Error::missing("recording; start with --record"))?;
    api.parts.control.flush().await?;
    download(File::open(path)?).await
}
