//! Health, notices, reset and the advertised port.

use axum::Json;
use axum::extract::Query;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tcom_protocol::{NoticeKind, Overview, whole};
use tcom_server::Switch;

use crate::body::Body;
use crate::{Error, Reply, Routes, SERVICE, State, aside};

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
        .query::<Span>()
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
        return Err(Error::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "a rule keeps the game-engine port closed for now",
        ));
    }
    Ok(ready())
}

pub fn ready() -> Json<Health> {
    Json(Health {
        status: "ready",
        service: SERVICE,
        version: env!("CARGO_PKG_VERSION"),
    })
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
    /// Whether `failures` holds a request that has failed and whose client cannot know.
    unseen_refusal: bool,
    /// The run's failures, if it ended now.
    failures: Vec<RunFailure>,
    /// The rules that have never fired, over all resets. They fail nothing.
    idle_rules: Vec<String>,
}

/// Something that fails a run.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RunFailure {
    /// The kind of notice, or `miss` or `recording`.
    pub kind: String,
    /// The cause of the failure.
    pub message: String,
    /// How often.
    pub count: u64,
    /// The data to supply, and the option that accepts the failure.
    pub remedy: String,
    /// Whether the failure is a request that clients have not sent so far, and may yet send.
    pub is_omission: bool,
}

async fn notices(api: State, Query(Span { since_start }): Query<Span>) -> Reply<NoticeList> {
    // A full disk shows only once the recording is written out.
    if !api.parts.recording.is_empty() {
        api.parts.control.flush().await?;
    }
    let report = if since_start {
        api.parts.notices.report_since_start()
    } else {
        api.parts.notices.report()
    };
    let (dropped, idle_rules) = (report.dropped, api.parts.steering.lock().idle_rules());
    let notices = report.counted.into_iter();
    let notices = notices.map(|(notice, count)| Counted {
        kind: notice.kind.to_string(),
        message: notice.message,
        count,
    });
    let factory = api.parts.factory.clone();
    let (misses, failures) =
        aside(move || Ok((factory.misses(since_start), factory.failures(since_start)))).await?;
    let unseen_refusal = failures
        .iter()
        .any(|failure| failure.kind == NoticeKind::Unseen.to_string());
    let misses = misses.into_iter().map(|(message, count)| Counted {
        kind: "miss".to_owned(),
        message,
        count,
    });
    Ok(Json(NoticeList {
        notices: notices.collect(),
        dropped,
        misses: misses.collect(),
        unseen_refusal,
        failures,
        idle_rules,
    }))
}

async fn forget_notices(api: State) -> Reply<NoticeList> {
    api.parts.notices.forget();
    api.parts.steering.lock().forget_earlier_rules();
    api.parts.factory.forget_replays();
    notices(api, Query(Span { since_start: true })).await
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
    #[serde(deserialize_with = "whole::required")]
    #[schemars(range(min = 1))]
    port: u16,
}

async fn advertise(api: State, Body(advertised): Body<Advertised>) -> Reply<Advertised> {
    if advertised.port == 0 {
        return Err(Error::bad("port: must be from 1 to 65535"));
    }
    api.parts.control.advertise(advertised.port).await?;
    Ok(Json(advertised))
}
