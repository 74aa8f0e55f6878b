//! Health, notices, reset and the advertised port.

use axum::Json;
use axum::extract::Query;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use tcom_protocol::Overview;
use tcom_server::Switch;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::body::Body;
use crate::{Error, Reply, Routes, SERVICE, State, aside};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(health)).routes(routes!(notices)).routes(routes!(reset)).routes(routes!(advertise))
}

#[derive(Serialize, ToSchema)]
pub struct Health {
    /// Always `ready`.
    status: &'static str,
    service: &'static str,
    version: &'static str,
}

/// Whether clients can connect
#[utoipa::path(get, path = "/health", tag = "Server", responses((status = 200, body = Health), Error))]
async fn health(api: State) -> Reply<Health> {
    if !api.parts.control.is_open() {
        return Err(Error::new(StatusCode::SERVICE_UNAVAILABLE, "a rule keeps the game-engine port closed for now"));
    }
    Ok(ready())
}

pub fn ready() -> Json<Health> {
    Json(Health { status: "ready", service: SERVICE, version: env!("CARGO_PKG_VERSION") })
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Span {
    /// Also those that a reset has cleared.
    #[serde(default)]
    since_start: bool,
}

#[derive(Serialize, ToSchema)]
struct Counted {
    /// The kind of notice, or `miss`.
    kind: String,
    message: String,
    count: u64,
}

#[derive(Serialize, ToSchema)]
struct NoticeList {
    /// Oldest first.
    notices: Vec<Counted>,
    /// How many more were raised once the list was full.
    dropped: u64,
    /// The requests that a replay could not answer.
    misses: Vec<Counted>,
    /// Whether, under `--strict`, a request has failed whose client cannot know.
    unseen_refusal: bool,
}

/// What the mock has invented, ignored or missed
#[utoipa::path(
    get, path = "/notices", tag = "Server",
    params(Span),
    responses((status = 200, body = NoticeList), Error),
)]
async fn notices(api: State, Query(Span { since_start }): Query<Span>) -> Reply<NoticeList> {
    let report = if since_start { api.parts.notices.report_since_start() } else { api.parts.notices.report() };
    let (unseen_refusal, dropped) = (api.parts.notices.has_unseen_refusal(&report), report.dropped);
    let notices = report.counted.into_iter();
    let notices =
        notices.map(|(notice, count)| Counted { kind: notice.kind.to_string(), message: notice.message, count });
    let misses = aside(move || Ok(api.parts.factory.misses(since_start))).await?.into_iter();
    let misses = misses.map(|(message, count)| Counted { kind: "miss".to_owned(), message, count });
    Ok(Json(NoticeList { notices: notices.collect(), dropped, misses: misses.collect(), unseen_refusal }))
}

/// Back to the state at start-up
///
/// It closes all sockets. Snapshots, uploads and the recording stay.
#[utoipa::path(post, path = "/reset", tag = "Server", responses((status = 200, body = Overview), Error))]
async fn reset(api: State) -> Reply<Overview> {
    reset_with(api, Switch::Keep).await
}

pub async fn reset_with(api: State, switch: Switch) -> Reply<Overview> {
    let control = api.parts.control.clone();
    control.reset(switch).await?;
    aside(move || Ok(api.parts.uploads.restore_user_folder()?)).await?;
    Ok(Json(control.overview().await?))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Advertised {
    #[schema(value_type = u16, minimum = 1)]
    port: std::num::NonZeroU16,
}

/// Set `--advertise-port`
///
/// It is for a container whose published port is known only once it runs. A reset keeps it.
#[utoipa::path(
    put, path = "/advertised-port", tag = "Server",
    request_body = Advertised,
    responses((status = 200, body = Advertised), Error),
)]
async fn advertise(api: State, Body(advertised): Body<Advertised>) -> Reply<Advertised> {
    api.parts.control.advertise(advertised.port.get()).await?;
    Ok(Json(advertised))
}
