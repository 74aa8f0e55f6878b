//! The matching modes of a replay, by the names that the command line and the HTTP API share.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;
use strum::{IntoStaticStr, VariantArray};

/// How a live request finds its recorded reply.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "lowercase")]
pub enum Matching {
    /// The request must be the next one recorded on its connection.
    Sequence,
    /// Requests match by content, in any order. The last fitting reply repeats.
    Request,
    /// Requests match by content and by the count of steps. A changed setter is acknowledged.
    Time,
}

impl FromStr for Matching {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let has_name = |matching: &Self| text.trim().eq_ignore_ascii_case(matching.into());
        let found = Self::VARIANTS.iter().copied().find(has_name);
        found.ok_or("give sequence, request or time")
    }
}
