//! A reply, and the two kinds of error that a reply can be.

use crate::{Table, Value, printable, table};

/// A reply without its `_id`, which the server adds.
#[derive(Debug, Clone, PartialEq)]
pub struct Reply(pub Table);

impl Reply {
    /// Builds a reply from its `type` and its other fields.
    pub fn new(kind: &'static str, results: Table) -> Self {
        let mut message = Table::with_capacity(results.entries().len() + 2);
        message.push("type", kind);
        message.append(results);
        Self(message)
    }

    /// The error's text, if this reply is an error of either kind.
    pub fn error_text(&self) -> Option<&str> {
        error_text(&self.0)
    }

    /// Completes the message with the `_id` of its request.
    pub fn with_id(mut self, id: Option<&Value>) -> Table {
        self.0.push("_id", id.cloned());
        self.0
    }
}

/// The error's text, if `reply` is an error of either kind.
pub fn error_text(reply: &Table) -> Option<&str> {
    reply["bngError"]
        .as_text()
        .or(reply["bngValueError"].as_text())
}

/// An error reply. The client raises unrelated classes for the two kinds, and programs catch one or
/// the other.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// `bngError`, raised as `BNGError`.
    #[error("{0}")]
    Error(String),
    /// `bngValueError`, raised as `BNGValueError`.
    #[error("{0}")]
    ValueError(String),
}

impl Failure {
    /// Makes a `bngError`.
    pub fn error(text: impl Into<String>) -> Self {
        Self::Error(text.into())
    }

    /// Makes a `bngValueError`.
    pub fn value_error(text: impl Into<String>) -> Self {
        Self::ValueError(text.into())
    }

    /// The game's answer to a request that nothing handles (`common/tech/techCommunication.lua`),
    /// followed by the reason.
    pub fn not_handled(reason: &str) -> Self {
        Self::Error(format!(
            "The request was not handled by BeamNG.tech.\nbeamng-mock: {}",
            printable(reason)
        ))
    }
}

impl From<Failure> for Reply {
    fn from(failure: Failure) -> Self {
        Self(match failure {
            Failure::Error(text) => table! { "bngError" => text },
            Failure::ValueError(text) => table! { "bngValueError" => text },
        })
    }
}
