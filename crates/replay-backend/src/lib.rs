//! Answers a live client from captures. It knows no physics and opens no socket; its fallback is any other backend.

mod backend;
mod fallback;
mod matching;
mod opening;
mod recording;
mod restore;
mod summary;

use std::str::FromStr;

pub use backend::ReplayBackend;
pub use recording::Recording;
pub use summary::{Ledger, Summary};

/// How a live request finds its recorded reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Matching {
    /// It must be the next one on its connection.
    Sequence,
    /// By content, in any order. The last fitting reply repeats.
    Request,
    /// By content and the count of steps. A changed setter is acknowledged.
    Time,
}

impl FromStr for Matching {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_ascii_lowercase().as_str() {
            "sequence" => Ok(Self::Sequence),
            "request" => Ok(Self::Request),
            "time" => Ok(Self::Time),
            _ => Err("give sequence, request or time"),
        }
    }
}
