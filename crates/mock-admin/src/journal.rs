//! Searches the journal, and verifies it.

use axum::Json;
use axum::extract::Query;
use axum::http::StatusCode;
use serde::Deserialize;
use tcom_rules::{Expectation, Matcher, Page, PortKind, Types, Verdict, When};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::body::Body;
use crate::{Error, Reply, Routes, State, aside};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_journal)).routes(routes!(search)).routes(routes!(verify))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// Only requests of this type. `*` stands for any text.
    #[serde(rename = "type")]
    kind: Option<String>,
    /// Only those on this vehicle's port.
    vehicle: Option<String>,
    /// Only those on this kind of port.
    #[param(inline)]
    port: Option<PortKind>,
    /// Only those with a higher number.
    after: Option<u64>,
    /// Only the newest, this many.
    last: Option<u32>,
}

/// The recent requests and their replies
#[utoipa::path(get, path = "/journal", tag = "Journal", params(Filter), responses((status = 200, body = Page), Error))]
async fn list_journal(api: State, Query(filter): Query<Filter>) -> Reply<Page> {
    let [kind, vehicle] = [filter.kind, filter.vehicle].map(|text| text.filter(|text| !text.is_empty()));
    let port = filter.port.map(tcom_rules::Port::Kind);
    let when = When { kind: kind.map(Types::One), vehicle, port, ..When::default() };
    search(api, Body(Search { when, after: filter.after, last: filter.last })).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    #[serde(default)]
    when: When,
    /// Only those with a higher number.
    after: Option<u64>,
    /// Only the newest, this many.
    last: Option<u32>,
}

/// The same, selected as a rule selects
#[utoipa::path(
    post, path = "/journal/search", tag = "Journal",
    request_body = Search,
    responses((status = 200, body = Page), Error),
)]
async fn search(api: State, Body(Search { when, after, last }): Body<Search>) -> Reply<Page> {
    let (matcher, last) = (Matcher::new(&when)?, last.map_or(usize::MAX, |count| count as usize));
    aside(move || Ok(Json(api.parts.steering.journal().page(matcher, after.unwrap_or(0), last)))).await
}

/// Check how often some requests have come
///
/// A failure has status 417, and shows the nearest misses.
#[utoipa::path(
    post, path = "/verify", tag = "Journal",
    request_body = Expectation,
    responses((status = 200, body = Verdict), (status = 417, body = Verdict), Error),
)]
async fn verify(api: State, Body(expectation): Body<Expectation>) -> Result<(StatusCode, Json<Verdict>), Error> {
    let verdict = aside(move || Ok(api.parts.steering.journal().verify(&expectation)?)).await?;
    Ok((if verdict.passed { StatusCode::OK } else { StatusCode::EXPECTATION_FAILED }, Json(verdict)))
}
