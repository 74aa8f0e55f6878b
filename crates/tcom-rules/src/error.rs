//! The error for an invalid rule, which names the offending field.

use std::fmt::Display;

use tcom_protocol::printable;

/// An invalid field in a rule or in a request body of the API.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{}{}", printable(field), if field.is_empty() { "" } else { ": " }, printable(cause))]
pub struct RuleError {
    /// The path of the field, such as `then.delay_ms`. Empty if the error is about the whole input.
    pub field: String,
    /// A description of the problem.
    pub cause: String,
}

impl RuleError {
    pub(crate) fn new(field: impl Into<String>, cause: impl Display) -> Self {
        Self {
            field: field.into(),
            cause: cause.to_string(),
        }
    }

    /// Prefixes the path of the field with the name of its parent.
    pub(crate) fn within(mut self, parent: &str) -> Self {
        self.field = if self.field.is_empty() {
            parent.to_owned()
        } else {
            format!("{parent}.{}", self.field)
        };
        self
    }

    pub(crate) fn from_serde<E>(
        error: serde_path_to_error::Error<E>,
        describe: impl Fn(&E) -> String,
    ) -> Self {
        let mut field = error.path().to_string();
        // `serde_path_to_error` writes the root as "." and an unknown place as "?".
        if field == "." || field == "?" {
            field.clear();
        }
        Self::new(field, describe(error.inner()))
    }
}
