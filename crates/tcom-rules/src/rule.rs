//! The rule language, as users write it.
//!
//! The doc comments on these types become their descriptions in the OpenAPI document.

use std::collections::BTreeMap;
use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tcom_protocol::whole;

/// The contents of a file for `--rules`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RulesFile {
    /// The version of this form: 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "whole::optional")]
    pub format: Option<u32>,
    /// A note for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub about: Option<String>,
    /// The rules, which are added in this order.
    pub rules: Vec<Rule>,
}

/// A selection of requests, and what happens to them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// A note for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Which requests. By default all.
    #[serde(default)]
    pub when: When,
    /// After firing this often the rule is spent. By default it stays.
    #[schemars(range(min = 1))]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "whole::optional")]
    pub times: Option<u64>,
    /// The actions to take.
    pub then: Then,
}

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
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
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

/// The actions of a rule.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Then {
    /// This whole reply, with `_id` filled in. The request is not served.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<BTreeMap<String, Json>>,
    /// A `bngError` with this text. The request is not served.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// A `bngValueError` with this text. The request is not served.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_error: Option<String>,
    /// The usual ack. The request is not served.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub ignore: bool,
    /// The last reply to an equal request, if there was one. The request is then not served.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub stale: bool,
    /// A game-engine request that is served first, as if someone else had sent it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inject: Option<BTreeMap<String, Json>>,
    /// Changes fields of the reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<Patch>,
    /// Spoils the reply's `_id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<EnvelopeFault>,
    /// Spoils the reply's `type`.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<EnvelopeFault>,
    /// Sends the keys of every map in another order.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub shuffle_keys: bool,
    /// Changes this many bytes of the reply, but not its length.
    #[schemars(range(min = 1, max = 1000000))]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "whole::optional")]
    pub corrupt_bytes: Option<u32>,
    /// Sends only this many bytes of the reply's frame, and never all.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "whole::optional")]
    pub truncate_bytes: Option<u32>,
    /// Sends no reply.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub drop: bool,
    /// Sends the reply twice.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub duplicate: bool,
    /// Lets the socket's next reply overtake this one, if it comes within 100 ms.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub reorder: bool,
    /// Holds the reply back.
    #[schemars(range(max = 3600000))]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "whole::optional")]
    pub delay_ms: Option<u32>,
    /// Holds the reply back by a seeded amount more, up to this.
    #[schemars(range(max = 3600000))]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "whole::optional")]
    pub jitter_ms: Option<u32>,
    /// Sends the reply in pieces of this size, with pauses between them. After 64 pieces the rest
    /// follows whole.
    #[schemars(range(min = 1))]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "whole::optional")]
    pub split_bytes: Option<u32>,
    /// Sends the reply at this rate.
    #[schemars(range(min = 1))]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "whole::optional")]
    pub throttle_bytes_per_s: Option<u32>,
    /// Closes the socket in place of the reply, or after `truncate_bytes` of it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub close: bool,
    /// Like `close`, but with a TCP reset.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub reset: bool,
    /// Closes the port and the sockets of the vehicle that the request comes to or names.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub close_port: bool,
    /// Ends the server at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit: Option<Exit>,
}

/// Changes to a reply. A path is keys and list indices joined by dots; `*` is all at its level, and
/// `?` alone is a seeded choice among all fields.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    /// New values by path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub set: BTreeMap<String, Json>,
    /// Paths to take out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remove: Vec<String>,
    /// Bad values by path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub mutate: BTreeMap<String, Mutation>,
}

/// A bad value, made from the right one.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Mutation {
    /// A number for text, and text for all else.
    OtherType,
    /// NaN.
    Nan,
    /// An empty string, list or map; zero; false.
    Empty,
    /// 1e308, a string of a megabyte, or a list of 10,000 items.
    Huge,
    /// The value's own bytes as MessagePack's str, in place of the game's bin.
    Str,
}

/// How a field of the envelope goes bad.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename = "Spoil", rename_all = "snake_case")]
pub enum EnvelopeFault {
    /// The field has another value.
    Wrong,
    /// The field is left out.
    Missing,
}

/// The server's exit status, or true for 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give true, or an exit status from 0 to 255")]
pub enum Exit {
    /// Whether the server exits.
    Flag(bool),
    /// The server exits with this status.
    Status(#[serde(deserialize_with = "whole::required")] u8),
}

impl Rule {
    /// Returns a label for messages: the rule's name, or else its `when` as JSON.
    pub fn title(&self) -> String {
        if let Some(name) = &self.name {
            return name.clone();
        }
        let when = serde_json::to_string(&self.when).unwrap_or_default();
        format!("when {when}")
    }
}

impl Then {
    /// Returns the exit status, if these actions end the server.
    pub fn exit_status(&self) -> Option<u8> {
        match self.exit? {
            Exit::Flag(exits) => exits.then_some(1),
            Exit::Status(status) => Some(status),
        }
    }

    /// Returns the names of the actions that are set, as users write them.
    pub fn action_names(&self) -> Vec<String> {
        let Ok(Json::Object(actions)) = serde_json::to_value(self) else {
            return Vec::new();
        };
        // Serialising skips the actions that are not set, except for `"exit": false`.
        actions
            .into_iter()
            .filter(|(_, value)| *value != false)
            .map(|(name, _)| name)
            .collect()
    }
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
