//! Reads rules, and names the field that is wrong.

use std::fmt::Display;

use serde::de::DeserializeOwned;
use tcom_protocol::printable;

use crate::{MAX_RULES, RulesFile};

const FORMAT: u32 = 1;

/// A field, and what is wrong with it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{}{}", printable(field), if field.is_empty() { "" } else { ": " }, printable(cause))]
pub struct RuleError {
    /// Such as `then.delay_ms`; empty for the whole.
    pub field: String,
    /// What is wrong.
    pub cause: String,
}

impl RuleError {
    pub(crate) fn new(field: impl Into<String>, cause: impl Display) -> Self {
        Self { field: field.into(), cause: cause.to_string() }
    }

    pub(crate) fn within(self, outer: &str) -> Self {
        Self { field: [outer, &self.field].join(if self.field.is_empty() { "" } else { "." }), ..self }
    }

    fn of<E>(error: serde_path_to_error::Error<E>, describe: impl Fn(&E) -> String) -> Self {
        let field = error.path().to_string();
        Self::new(if field == "." || field == "?" { "" } else { &field }, describe(error.inner()))
    }
}

/// Reads any of the API's JSON bodies.
pub fn read_json<T: DeserializeOwned>(text: &[u8]) -> Result<T, RuleError> {
    // A struct would take a list too, by position.
    if text.trim_ascii_start().first() != Some(&b'{') {
        return Err(RuleError::new("", "it must be a JSON object"));
    }
    let mut source = serde_json::Deserializer::from_slice(text);
    let read = serde_path_to_error::deserialize(&mut source);
    let value = read.map_err(|error| RuleError::of(error, ToString::to_string))?;
    source.end().map(|()| value).map_err(|error| RuleError::new("", error))
}

impl RulesFile {
    /// Reads JSON or TOML, whichever it is, and checks each rule.
    pub fn read(text: &str) -> Result<Self, RuleError> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let is_toml = !text.trim_start().starts_with(['{', '[']) || text.trim_start().starts_with("[[");
        let file: Self = if is_toml { read_toml(&text)? } else { read_json(text.as_bytes())? };
        if let Some(format) = file.format.filter(|format| *format != FORMAT) {
            return Err(RuleError::new("format", format_args!("this version reads only {FORMAT}, not {format}")));
        }
        if file.rules.len() > MAX_RULES {
            return Err(RuleError::new("rules", format_args!("there may be at most {MAX_RULES}")));
        }
        for (index, rule) in file.rules.iter().enumerate() {
            rule.check().map_err(|error| error.within(&format!("rules[{index}]")))?;
        }
        Ok(file)
    }
}

fn read_toml(text: &str) -> Result<RulesFile, RuleError> {
    let describe = |error: &toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("{} at line {}", error.message(), before.matches('\n').count() + 1)
    };
    let hint = if text.contains("\"rules\"") { "; if this is JSON, nothing may stand before its '{'" } else { "" };
    let whole = |error| RuleError::new("", describe(&error) + hint);
    if !is_finite(&toml::Value::Table(text.parse().map_err(whole)?)) {
        return Err(RuleError::new("", "nan and inf are not numbers here; use patch.mutate"));
    }
    let source = toml::Deserializer::parse(text).map_err(whole)?;
    serde_path_to_error::deserialize(source).map_err(|error| RuleError::of(error, describe))
}

/// JSON's values would turn the others into null.
fn is_finite(value: &toml::Value) -> bool {
    match value {
        toml::Value::Float(number) => number.is_finite(),
        toml::Value::Array(items) => items.iter().all(is_finite),
        toml::Value::Table(table) => table.values().all(is_finite),
        _ => true,
    }
}
