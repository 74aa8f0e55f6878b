//! Health, notices, reset and the advertised port.

use axum::Json;
use axum::extract::Query;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tcom_protocol::Overview;
use tcom_server::Switch;

use crate::body::Body;
use crate::{Error, Reply, Routes, SERVICE, State, aside};

pub fn add_routes(routes: &mut Routes) {
    routes.tag = "Server";
    routes.add("GET /health", health, "Whether clients can connect").returns::<Health>();
    routes
        .add("GET /notices", notices, "What the mock has invented, ignored or missed")
        .query::<Span>()
        .returns::<NoticeList>();
    routes
        .add("POST /reset", reset, "Back to the state at start-up")
        .details("It closes all sockets. Snapshots, uploads and the recording stay.")
        .returns::<Overview>();
    routes
        .add("PUT /advertised-port", advertise, "Set `--advertise-port`")
        .details("It is for a container whose published port is known only once it runs. A reset keeps it.")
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

async fn health(api: State) -> Reply<Health> {
    if !api.parts.control.is_open() {
        return Err(Error::new(StatusCode::SERVICE_UNAVAILABLE, "a rule keeps the game-engine port closed for now"));
    }
    Ok(ready())
}

pub fn ready() -> Json<Health> {
    Json(Health { status: "ready", service: SERVICE, version: env!("CARGO_PKG_VERSION") })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Span {
    /// Also those that a reset has cleared.
    #[serde(default)]
    since_start: bool,
}

#[derive(Serialize, JsonSchema)]
struct Counted {
    /// The kind of notice, or `miss`.
    kind: String,
    message: String,
    count: u64,
}

#[derive(Serialize, JsonSchema)]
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

async fn reset(api: State) -> Reply<Overview> {
    reset_with(api, Switch::Keep).await
}

pub async fn reset_with(api: State, switch: Switch) -> Reply<Overview> {
    let control = api.parts.control.clone();
    control.reset(switch).await?;
    aside(move || Ok(api.parts.uploads.restore_user_folder()?)).await?;
    Ok(Json(control.overview().await?))
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Advertised {
    port: std::num::NonZeroU16,
}

async fn advertise(api: State, Body(advertised): Body<Advertised>) -> Reply<Advertised> {
    api.parts.control.advertise(advertised.port.get()).await?;
    Ok(Json(advertised))
}
