//! The envelope: `type`, `_id`, and the two kinds of error.

use serde::Deserialize;

use crate::{FieldError, Table, Value, fields, printable, table};

/// A decoded request, `type` and `_id` included.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Request(pub Table);

impl Request {
    /// Its `type`.
    pub fn kind(&self) -> Option<&str> {
        self.0["type"].as_text()
    }

    /// Its `_id`, which clients up to 1.24 do not send.
    pub fn id(&self) -> Option<&Value> {
        self.0.get("_id")
    }

    /// The client's protocol version, if this is a `Hello` that has one.
    pub(crate) fn announced_version(&self) -> Option<&str> {
        self.0["protocolVersion"]
            .as_text()
            .filter(|_| self.kind() == Some("Hello"))
    }

    /// One of its arguments.
    pub fn field<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Result<T, Failure> {
        fields::from_field(&self.0, key).map_err(|error| self.blame(&error))
    }

    fn blame(&self, error: &FieldError) -> Failure {
        Failure::error(format!("{}: {error}.", self.kind().unwrap_or("Request")))
    }

    /// Its arguments, as one of the structs in [`crate::requests`].
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Failure> {
        fields::from_table(&self.0).map_err(|error| self.blame(&error))
    }
}

/// A reply without its `_id`, which the server adds.
#[derive(Debug, Clone, PartialEq)]
pub struct Reply(pub Table);

impl Reply {
    /// A reply of that `type` with those results.
    pub fn new(kind: &'static str, results: Table) -> Self {
        let mut message = Table::with_capacity(results.entries().len() + 2);
        message.push("type", kind);
        message.append(results);
        Self(message)
    }

    /// What it says, if it is an error of either kind.
    pub fn error_text(&self) -> Option<&str> {
        error_text(&self.0)
    }

    /// The whole message, for a request with that `_id`.
    pub fn with_id(mut self, id: Option<&Value>) -> Table {
        self.0.push("_id", id.cloned());
        self.0
    }
}

/// What a reply says, if it is an error of either kind.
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
    /// A `bngError`.
    pub fn error(text: impl Into<String>) -> Self {
        Self::Error(text.into())
    }

    /// A `bngValueError`.
    pub fn value_error(text: impl Into<String>) -> Self {
        Self::ValueError(text.into())
    }

    /// The game's answer to a request that nothing handles, followed by the reason.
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
