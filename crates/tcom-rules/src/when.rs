//! The `when` of a rule, as users write it.
//!
//! The doc comments on these types become their descriptions in the OpenAPI document.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tcom_protocol::whole;

/// Selects requests. All that is given must hold.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct When {
    /// The event that is waited for. By default a request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<Event>,
    /// The request's type, or a list of them. `*` stands for any text.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<RequestTypes>,
    /// The port on which the request arrives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<Port>,
    /// The vehicle on whose port the request arrives. `*` stands for any text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vehicle: Option<String>,
    /// A subset of the request. Null means absent. A value may be an object of tests: `$contains`,
    /// `$regex`, `$min`, `$max`, `$not`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<BTreeMap<String, Json>>,
    /// Only the nth of the requests that fit, counted from 1. With `times`, that many from the nth.
    #[schemars(range(min = 1))]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "whole::optional")]
    pub nth: Option<u64>,
    /// The nth of the requests that fit, and all after it.
    #[schemars(range(min = 1))]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "whole::optional")]
    pub from_nth: Option<u64>,
    /// The seeded chance that a request which fits is selected.
    #[schemars(range(min = 0, max = 1))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probability: Option<f64>,
    /// Not before this time.
    #[schemars(range(min = 0))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after_s: Option<f64>,
    /// Only before this time.
    #[schemars(range(min = 0))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before_s: Option<f64>,
    /// The clock of `after_s` and `before_s`. By default the wall's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock: Option<Clock>,
}

/// The event that a rule waits for.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Event {
    /// A client's request.
    Request,
    /// A new connection.
    Connect,
    /// The server's start, whose `delay_ms` keeps the game-engine ports closed.
    Start,
}

/// One request type, or several.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give a type, or a list of types")]
#[schemars(rename = "Types")]
pub enum RequestTypes {
    /// One type.
    One(String),
    /// Any of several types.
    Any(Vec<String>),
}

/// A kind of port, or its number.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "give \"ge\", \"vehicle\" or the number of a port"
)]
pub enum Port {
    /// Any port of this kind.
    Kind(PortKind),
    /// The server's port of this number.
    Number(#[serde(deserialize_with = "whole::required")] u16),
}

/// The two kinds of port.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum PortKind {
    /// A game-engine port.
    Ge,
    /// A vehicle's port.
    Vehicle,
}

/// The clock by which a time window is measured.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Clock {
    /// Real seconds since the rule was added; in the journal, since the start or the last reset.
    Wall,
    /// Simulated seconds, as in `/state`.
    World,
}

impl RequestTypes {
    /// Returns each type name or pattern.
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(kind) => std::slice::from_ref(kind),
            Self::Any(kinds) => kinds,
        }
    }
}
