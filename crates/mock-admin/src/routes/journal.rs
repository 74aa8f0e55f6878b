//! The routes that search the journal, and that verify expectations against it.

use axum::Json;
use axum::extract::Query;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use tcom_protocol::whole;
use tcom_rules::{Expectation, JournalPage, Matcher, PortKind, RequestTypes, Verdict, When};

use super::JsonResult;
use crate::blocking::run_blocking;
use crate::body::JsonBody;
use crate::context::ApiState;
use crate::error::ApiError;
use crate::openapi::Routes;

pub fn add_routes(routes: &mut Routes) {
    routes.tag = "Journal";
    routes
        .add(
            "GET /journal",
            list_journal,
            "The recent requests and their replies",
        )
        .query::<JournalQuery>()
        .returns::<JournalPage>();
    routes
        .add(
            "POST /journal/search",
            search,
            "The recent requests that a rule's `when` selects",
        )
        .takes::<Search>()
        .returns::<JournalPage>();
    routes
        .add(
            "POST /verify",
            verify,
            "Check how often some requests have come",
        )
        .details("A failure has status 417, and shows the nearest misses.")
        .takes::<Expectation>()
        .returns::<Verdict>()
        .returns_with_status::<Verdict>(StatusCode::EXPECTATION_FAILED);
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct JournalQuery {
    /// Only requests of this type. `*` stands for any text.
    #[serde(rename = "type")]
    kind: Option<String>,
    /// Only requests on this vehicle's port.
    vehicle: Option<String>,
    /// Only requests on this kind of port.
    port: Option<PortKind>,
    /// Only requests with a higher number than this.
    after: Option<u64>,
    /// Only the newest, this many.
    last: Option<u32>,
}

async fn list_journal(api: ApiState, Query(query): Query<JournalQuery>) -> JsonResult<JournalPage> {
    // An empty parameter filters nothing.
    let when = When {
        kind: query
            .kind
            .filter(|kind| !kind.is_empty())
            .map(RequestTypes::One),
        vehicle: query.vehicle.filter(|name| !name.is_empty()),
        port: query.port.map(tcom_rules::Port::Kind),
        ..When::default()
    };
    let body = Search {
        when,
        after: query.after,
        last: query.last,
    };
    search(api, JsonBody(body)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    #[serde(default)]
    when: When,
    /// Only requests with a higher number than this.
    #[serde(default, deserialize_with = "whole::optional")]
    after: Option<u64>,
    /// Only the newest, this many.
    #[serde(default, deserialize_with = "whole::optional")]
    last: Option<u32>,
}

async fn search(api: ApiState, JsonBody(body): JsonBody<Search>) -> JsonResult<JournalPage> {
    let matcher = Matcher::new(&body.when)?;
    let after = body.after.unwrap_or(0);
    let max_count = body.last.map_or(usize::MAX, |count| count as usize);
    run_blocking(move || {
        let page = api
            .context
            .rules_handle
            .journal()
            .page(matcher, after, max_count);
        Ok(Json(page))
    })
    .await
}

async fn verify(
    api: ApiState,
    JsonBody(expectation): JsonBody<Expectation>,
) -> Result<(StatusCode, Json<Verdict>), ApiError> {
    let verdict =
        run_blocking(move || Ok(api.context.rules_handle.journal().verify(&expectation)?)).await?;
    let status = if verdict.passed {
        StatusCode::OK
    } else {
        StatusCode::EXPECTATION_FAILED
    };
    Ok((status, Json(verdict)))
}
