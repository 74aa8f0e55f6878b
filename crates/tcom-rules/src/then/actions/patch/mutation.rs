//! The bad values of `patch.mutate`.

use rmpv::Value as WireValue;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tcom_protocol::Value;

use crate::reply_editor::{MAX_GROWTH_BYTES, encode};

const HUGE_STRING_BYTES: usize = 1 << 20;
const HUGE_LIST_ITEMS: usize = 10_000;

/// A bad value, made from the right one.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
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

impl Mutation {
    /// Whether the mutation suits the type of `value`, and would change it.
    pub fn would_change(self, value: &Value) -> bool {
        match self {
            Self::OtherType => true,
            Self::Nan => value.as_number().is_some(),
            Self::Str => value.as_bytes().is_some(),
            Self::Huge => !matches!(value, Value::Table(_) | Value::EmptyMap | Value::Bool(_)),
            Self::Empty => match value {
                Value::Number(number) => *number != 0.0,
                Value::List(items) => !items.is_empty(),
                _ => value.is_truthy() && value.as_bytes() != Some(b""),
            },
        }
    }

    /// Returns the bad value that the mutation makes of `value`.
    pub fn apply(self, value: WireValue) -> WireValue {
        match self {
            Self::Nan => WireValue::F64(f64::NAN),
            Self::OtherType => match value {
                WireValue::Binary(_) | WireValue::String(_) => WireValue::F64(7.0),
                _ => b"text"[..].into(),
            },
            Self::Empty => match value {
                WireValue::Binary(_) => WireValue::Binary(Vec::new()),
                WireValue::String(_) => "".into(),
                WireValue::Array(_) | WireValue::Map(_) => WireValue::Array(Vec::new()),
                WireValue::Boolean(_) => false.into(),
                _ => WireValue::F64(0.0),
            },
            Self::Huge => match value {
                WireValue::Binary(_) => vec![b'x'; HUGE_STRING_BYTES].into(),
                WireValue::String(_) => "x".repeat(HUGE_STRING_BYTES).into(),
                WireValue::Array(items) => {
                    let first = items.into_iter().next().unwrap_or(WireValue::F64(0.0));
                    // A large item is repeated less often, to stay well within the growth limit.
                    let max_count = MAX_GROWTH_BYTES / 8 / encode(&first).len();
                    WireValue::Array(vec![first; max_count.clamp(1, HUGE_LIST_ITEMS)])
                }
                _ => WireValue::F64(1e308),
            },
            // The game sends string values as bin (common/libs/lua-MessagePack/MessagePack.lua).
            Self::Str => match value {
                WireValue::Binary(bytes) => String::from_utf8_lossy(&bytes).into(),
                other => other,
            },
        }
    }
}
