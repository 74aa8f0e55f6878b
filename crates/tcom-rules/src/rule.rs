//! The rule language, as users write it. The comments are its description in the API.

use std::collections::BTreeMap;
use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tcom_protocol::whole;

/// What `--rules` reads.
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
    /// They are added in this order.
    pub rules: Vec<Rule>,
}

/// What happens to which requests.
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
    /// What happens.
    pub then: Then,
}

/// Selects requests. All that is given must hold.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct When {
    /// What is waited for. By default a request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<Event>,
    /// The request's type, or a list of them. `*` stands for any text.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<Types>,
    /// Where it arrives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<Port>,
    /// The vehicle on whose port it arrives. `*` stands for any text.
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
    /// The clock of those times. By default the wall's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock: Option<Clock>,
}

/// What a rule waits for.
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
pub enum Types {
    /// This one.
    One(String),
    /// Any of these.
    Any(Vec<String>),
}

/// A kind of port, or its number.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "give \"ge\", \"vehicle\" or the number of a port"
)]
pub enum Port {
    /// Any of this kind.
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
    /// The game engine's.
    Ge,
    /// A vehicle's.
    Vehicle,
}

/// What a time window is measured by.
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
    pub id: Option<Spoil>,
    /// Spoils the reply's `type`.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<Spoil>,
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
    /// Holds it back by a seeded amount more, up to this.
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
    /// The same with a TCP reset.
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
    /// The same bytes as MessagePack's str, in place of the game's bin.
    Str,
}

/// How a field of the envelope goes bad.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Spoil {
    /// It has another value.
    Wrong,
    /// It is left out.
    Missing,
}

/// The server's exit status, or true for 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give true, or an exit status from 0 to 255")]
pub enum Exit {
    /// Whether it exits.
    Flag(bool),
    /// With this status.
    Status(#[serde(deserialize_with = "whole::required")] u8),
}

impl Rule {
    /// The rule's name, or else its `when`.
    pub fn title(&self) -> String {
        self.name.clone().unwrap_or_else(|| {
            format!(
                "when {}",
                serde_json::to_string(&self.when).unwrap_or_default()
            )
        })
    }
}

impl Then {
    /// The status with which the server is to end, if it is.
    pub fn exit_status(&self) -> Option<u8> {
        match self.exit? {
            Exit::Flag(exits) => exits.then_some(1),
            Exit::Status(status) => Some(status),
        }
    }

    /// The keys of the actions that it has.
    pub fn actions(&self) -> Vec<String> {
        let Ok(Json::Object(keys)) = serde_json::to_value(self) else {
            return Vec::new();
        };
        keys.into_iter()
            .filter(|(_, value)| *value != false)
            .map(|(key, _)| key)
            .collect()
    }
}

impl Types {
    /// Each name or pattern.
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(kind) => std::slice::from_ref(kind),
            Self::Any(kinds) => kinds,
        }
    }
}
