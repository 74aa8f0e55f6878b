//! Replaying uploaded captures, and downloading the server's own recording.

use std::fs::File;

use axum::response::Response;
use schemars::JsonSchema;
use serde::Deserialize;
use tcom_protocol::{Matching, Overview};
use tcom_server::Switch;

use crate::body::Body;
use crate::shelf::Name;
use crate::status::reset_with;
use crate::uploads::{CAPTURES, download};
use crate::{Error, Reply, Routes, State, aside};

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
    /// By default that of the server's options, which also decide all else.
    #[serde(rename = "match")]
    matching: Option<Matching>,
}

async fn begin_replay(
    api: State,
    Body(Replay { captures, matching }): Body<Replay>,
) -> Reply<Overview> {
    if !(1..=64).contains(&captures.len()) {
        return Err(Error::bad("captures: must hold 1 to 64 paths"));
    }
    let (shelf, factory) = (api.parts.uploads.shelf(CAPTURES), api.parts.factory.clone());
    let backend = aside(move || {
        let locate = |path| {
            let name = Name::new(path)?;
            let absent = format!(
                "uploaded capture '{0}'; PUT /captures/{0} first",
                name.as_str()
            );
            shelf.open(&name).map_err(|_| Error::missing(absent))?;
            Ok(shelf.path().join(name.as_str()))
        };
        let paths = captures
            .into_iter()
            .map(locate)
            .collect::<Result<_, Error>>()?;
        factory
            .replay(paths, matching)
            .map_err(|cause| Error::bad(shelf.without_folder(&cause)))
    });
    reset_with(api, Switch::To(backend.await?)).await
}

async fn end_replay(api: State) -> Reply<Overview> {
    reset_with(api, Switch::Back).await
}

async fn recording(api: State) -> Result<Response, Error> {
    api.parts.control.flush().await?;
    let file = api
        .parts
        .recording
        .iter()
        .find_map(|path| File::open(path).ok());
    download(file.ok_or_else(|| Error::missing("recording; start with --record"))?).await
}
