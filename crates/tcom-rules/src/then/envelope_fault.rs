//! The parameter of the actions `id` and `type`, which spoil a field of the reply's envelope.

use rmpv::Value as WireValue;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::RuleError;
use crate::parameter::Parameter;
use crate::reply_editor::ReplyEditor;

/// How a field of the envelope goes bad.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Spoil", rename_all = "snake_case")]
pub enum EnvelopeFault {
    /// The field has another value.
    Wrong,
    /// The field is left out.
    Missing,
}

impl Parameter for EnvelopeFault {
    fn check(&self) -> Result<(), RuleError> {
        Ok(())
    }
}

impl EnvelopeFault {
    /// Removes or falsifies the field `key`, which is `_id` or `type`.
    pub fn apply(self, key: &str, editor: &mut ReplyEditor) {
        editor.edit(key, |old| match self {
            Self::Missing => None,
            Self::Wrong => old.map(wrong_envelope_value),
        });
    }
}

/// Returns a wrong value for a reply's `_id` or `type`, with the same MessagePack type.
fn wrong_envelope_value(value: WireValue) -> WireValue {
    match value {
        // A wrong `_id` is far from any that the client is about to use.
        WireValue::F64(id) => WireValue::F64(id + 1e6),
        WireValue::Integer(id) => id.as_i64().unwrap_or(0).wrapping_add(1_000_000).into(),
        WireValue::String(_) => "WrongType".into(),
        _ => b"WrongType"[..].into(),
    }
}
