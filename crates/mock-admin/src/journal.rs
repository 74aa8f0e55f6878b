//! Searches the journal, and verifies it.

use axum::Json;
use axum::extract::Query;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use tcom_protocol::whole;
use tcom_rules::{Expectation, Matcher, Page, PortKind, Types, Verdict, When};

use crate::body::Body;
use crate::{Error, Reply, Routes, State, aside};

pub fn add_routes(routes: &mut Routes) {
    routes.tag = "Journal";
    routes
        .add(
            "GET /journal",
            list_journal,
            "The recent requests and their replies",
        )
        .query::<Filter>()
        .returns::<Page>();
    routes
        .add(
            "POST /journal/search",
            search,
            "The recent requests that a rule's `when` selects",
        )
        .takes::<Search>()
        .returns::<Page>();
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
struct Filter {
    /// Only requests of this type. `*` stands for any text.
    #[serde(rename = "type")]
    kind: Option<String>,
    /// Only those on this vehicle's port.
    vehicle: Option<String>,
    /// Only those on this kind of port.
    port: Option<PortKind>,
    /// Only those with a higher number.
    after: Option<u64>,
    /// Only the newest, this many.
    last: Option<u32>,
}

async fn list_journal(api: State, Query(filter): Query<Filter>) -> Reply<Page> {
    let [kind, vehicle] =
        [filter.kind, filter.vehicle].map(|text| text.filter(|text| !text.is_empty()));
    let port = filter.port.map(tcom_rules::Port::Kind);
    let when = When {
        kind: kind.map(Types::One),
        vehicle,
        port,
        ..When::default()
    };
    search(
        api,
        Body(Search {
            when,
            after: filter.after,
            last: filter.last,
        }),
    )
    .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    #[serde(default)]
    when: When,
    /// Only those with a higher number.
    #[serde(default, deserialize_with = "whole::optional")]
    after: Option<u64>,
    /// Only the newest, this many.
    #[serde(default, deserialize_with = "whole::optional")]
    last: Option<u32>,
}

async fn search(api: State, Body(Search { when, after, last }): Body<Search>) -> Reply<Page> {
    let (matcher, last) = (
        Matcher::new(&when)?,
        last.map_or(usize::MAX, |count| count as usize),
    );
    aside(move || {
        Ok(Json(api.parts.steering.journal().page(
            matcher,
            after.unwrap_or(0),
            last,
        )))
    })
    .await
}

async fn verify(
    api: State,
    Body(expectation): Body<Expectation>,
) -> Result<(StatusCode, Json<Verdict>), Error> {
    let verdict = aside(move || Ok(api.parts.steering.journal().verify(&expectation)?)).await?;
    Ok((
        if verdict.passed {
            StatusCode::OK
        } else {
            StatusCode::EXPECTATION_FAILED
        },
        Json(verdict),
    ))
}
