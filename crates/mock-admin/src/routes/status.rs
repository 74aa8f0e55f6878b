//! The routes about the server itself: its health, its notices, its reset and its advertised port.

use axum::Json;
use axum::extract::Query;
use axum::http::StatusCode;
use backend_api::{NoticeKind, Overview};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use server_core::BackendSwitch;
use tcom_protocol::whole;

use super::JsonResult;
use crate::blocking::run_blocking;
use crate::body::JsonBody;
use crate::context::{ApiState, RunFailure, SERVICE_NAME};
use crate::error::ApiError;
use crate::openapi::Routes;

pub fn add_routes(routes: &mut Routes) {
    routes.tag = "Server";
    routes
        .add("GET /health", health, "Whether clients can connect")
        .returns::<Health>();
    routes
        .add(
            "GET /notices",
            notices,
            "What the mock has invented, ignored or missed",
        )
        .query::<NoticeQuery>()
        .returns::<NoticeList>();
    routes
        .add("DELETE /notices", forget_notices, "Start the verdict anew")
        .details("It forgets the notices, misses and idle rules that a reset keeps for `check`.")
        .returns::<NoticeList>();
    routes
        .add("POST /reset", reset, "Back to the state at start-up")
        .details("It closes all sockets. Snapshots, uploads and the recording stay.")
        .returns::<Overview>();
    routes
        .add("PUT /advertised-port", advertise, "Set `--advertise-port`")
        .details(
            "It is for a container whose published port is known only once it runs. A reset \
             keeps it.",
        )
        .takes::<Advertised>()
        .returns::<Advertised>();
}

#[derive(Serialize, JsonSchema)]
pub struct Health {
    /// Always `ready`.
    status: &'static str,
    service: &'static str,
    version: &'static str,
}

async fn health(api: ApiState) -> JsonResult<Health> {
    if !api.context.server.is_accepting() {
        return Err(ApiError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "a rule keeps the game-engine port closed for now",
        ));
    }
    Ok(ready())
}

/// The response to `GET /health` while clients can connect.
pub fn ready() -> Json<Health> {
    Json(Health {
        status: "ready",
        service: SERVICE_NAME,
        version: env!("CARGO_PKG_VERSION"),
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NoticeQuery {
    /// Whether to include the notices that a reset has cleared.
    #[serde(default)]
    since_start: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Counted")]
struct CountedMessage {
    /// The kind of notice, or `miss`.
    kind: String,
    message: String,
    count: u64,
}

#[derive(Serialize, JsonSchema)]
struct NoticeList {
    /// Oldest first.
    notices: Vec<CountedMessage>,
    /// How many more were raised once the list was full.
    dropped: u64,
    /// The requests that a replay could not answer.
    misses: Vec<CountedMessage>,
    /// Whether `failures` holds a request that has failed and whose client cannot know.
    unseen_refusal: bool,
    /// The run's failures, if it ended now.
    failures: Vec<RunFailure>,
    /// The rules that have never fired, over all resets. They fail nothing.
    idle_rules: Vec<String>,
}

async fn notices(
    api: ApiState,
    Query(NoticeQuery { since_start }): Query<NoticeQuery>,
) -> JsonResult<NoticeList> {
    // A full disk shows only once the recording is written out.
    if !api.context.recording_paths.is_empty() {
        api.context.server.flush().await?;
    }

    let report = if since_start {
        api.context.notices.report_since_start()
    } else {
        api.context.notices.report_since_reset()
    };
    let idle_rules = api.context.rules_handle.lock().idle_rules();
    let factory = api.context.factory.clone();
    let (misses, failures) =
        run_blocking(move || Ok((factory.misses(since_start), factory.failures(since_start))))
            .await?;

    let notices = report
        .counts
        .into_iter()
        .map(|(notice, count)| CountedMessage {
            kind: notice.kind.to_string(),
            message: notice.message,
            count,
        })
        .collect();
    let misses = misses
        .into_iter()
        .map(|(message, count)| CountedMessage {
            kind: "miss".to_owned(),
            message,
            count,
        })
        .collect();
    let unseen_refusal = failures
        .iter()
        .any(|failure| failure.kind == NoticeKind::Unseen.to_string());
    Ok(Json(NoticeList {
        notices,
        dropped: report.dropped,
        misses,
        unseen_refusal,
        failures,
        idle_rules,
    }))
}

async fn forget_notices(api: ApiState) -> JsonResult<NoticeList> {
    api.context.notices.clear();
    api.context.rules_handle.lock().forget_earlier_rules();
    api.context.factory.forget_replays();
    notices(api, Query(NoticeQuery { since_start: true })).await
}

async fn reset(api: ApiState) -> JsonResult<Overview> {
    reset_with(api, BackendSwitch::Keep).await
}

/// Resets the server and the user folder. `switch` selects the backend that answers afterwards.
pub async fn reset_with(api: ApiState, switch: BackendSwitch) -> JsonResult<Overview> {
    let server = api.context.server.clone();
    server.reset(switch).await?;
    run_blocking(move || Ok(api.context.uploads.restore_user_folder()?)).await?;
    Ok(Json(server.overview().await?))
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Advertised {
    #[serde(deserialize_with = "whole::required")]
    #[schemars(range(min = 1))]
    port: u16,
}

async fn advertise(
    api: ApiState,
    JsonBody(advertised): JsonBody<Advertised>,
) -> JsonResult<Advertised> {
    if advertised.port == 0 {
        return Err(ApiError::bad_request("port: must be from 1 to 65535"));
    }
    api.context.server.advertise_port(advertised.port).await?;
    Ok(Json(advertised))
}
