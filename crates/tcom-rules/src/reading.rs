//! Reads rules, and names the field that is wrong.

use std::fmt::Display;

use serde::de::DeserializeOwned;
use tcom_protocol::printable;
use toml::de::{DeTable, DeValue};

use crate::size::{MAX_RULES, MAX_VALUES};
use crate::{RulesFile, json};

const FORMAT: u32 = 1;
const FORM: &str =
    r#"; a rules file is JSON, as {"rules": [...]}, or TOML, with [[rules]] above each"#;
/// JSON's parser has the same limit. TOML's counts brackets and dots apart, and together they would
/// overflow the stack.
const MAX_DEPTH: usize = 128;
/// Parsing takes up to a hundred times as much.
const MAX_TOML_BYTES: usize = 4 << 20;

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
        Self {
            field: field.into(),
            cause: cause.to_string(),
        }
    }

    pub(crate) fn within(self, outer: &str) -> Self {
        Self {
            field: [outer, &self.field].join(if self.field.is_empty() { "" } else { "." }),
            ..self
        }
    }

    fn of<E>(error: serde_path_to_error::Error<E>, describe: impl Fn(&E) -> String) -> Self {
        let field = error.path().to_string();
        Self::new(
            if field == "." || field == "?" {
                ""
            } else {
                &field
            },
            describe(error.inner()),
        )
    }
}

/// Reads any of the API's JSON bodies.
pub fn read_json<T: DeserializeOwned>(text: &[u8]) -> Result<T, RuleError> {
    // A struct would take a list too, by position.
    if text.trim_ascii_start().first() != Some(&b'{') {
        return Err(RuleError::new("", "it must be a JSON object"));
    }
    if json::count_values(text) > MAX_VALUES {
        return Err(RuleError::new(
            "",
            format_args!("it may hold {MAX_VALUES} values; send large data as $base64"),
        ));
    }
    let mut source = serde_json::Deserializer::from_slice(text);
    let read = serde_path_to_error::deserialize(&mut source);
    let value = read.map_err(|error| RuleError::of(error, ToString::to_string))?;
    source
        .end()
        .map(|()| value)
        .map_err(|error| RuleError::new("", error))
}

impl RulesFile {
    /// Reads JSON or TOML, whichever it is, and checks each rule.
    pub fn read(text: &str) -> Result<Self, RuleError> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let is_toml =
            !text.trim_start().starts_with(['{', '[']) || text.trim_start().starts_with("[[");
        let file = if is_toml {
            read_toml(&text)
        } else {
            read_json::<Self>(text.as_bytes())
        };
        let has_form = text.contains("\"rules\"") || text.contains("[[rules");
        let file = file.map_err(|error| {
            if has_form {
                error
            } else {
                RuleError {
                    cause: error.cause + FORM,
                    ..error
                }
            }
        })?;
        if let Some(format) = file.format.filter(|format| *format != FORMAT) {
            return Err(RuleError::new(
                "format",
                format_args!("this version reads only {FORMAT}, not {format}"),
            ));
        }
        if file.rules.len() > MAX_RULES {
            return Err(RuleError::new(
                "rules",
                format_args!("there may be at most {MAX_RULES}"),
            ));
        }
        for (index, rule) in file.rules.iter().enumerate() {
            rule.check()
                .map_err(|error| error.within(&format!("rules[{index}]")))?;
        }
        Ok(file)
    }
}

fn read_toml(text: &str) -> Result<RulesFile, RuleError> {
    let describe = |error: &toml::de::Error| {
        let before = error
            .span()
            .and_then(|span| text.get(..span.start))
            .unwrap_or_default();
        format!(
            "{} at line {}",
            error.message(),
            before.matches('\n').count() + 1
        )
    };
    let hint = if text.contains("\"rules\"") {
        "; if this is JSON, nothing may stand before its '{'"
    } else {
        ""
    };
    let whole = |error| RuleError::new("", describe(&error) + hint);
    if text.len() > MAX_TOML_BYTES {
        return Err(RuleError::new(
            "",
            format_args!("TOML may have at most {MAX_TOML_BYTES} bytes; use JSON"),
        ));
    }
    let document = DeTable::parse(text).map_err(whole)?;
    document
        .get_ref()
        .values()
        .try_for_each(|value| check_fits_json(value.get_ref(), 1))?;
    let source = toml::Deserializer::from(document);
    serde_path_to_error::deserialize(source).map_err(|error| RuleError::of(error, describe))
}

fn check_fits_json(value: &DeValue, depth: usize) -> Result<(), RuleError> {
    let check = |item: &toml::Spanned<DeValue>| check_fits_json(item.get_ref(), depth + 1);
    match value {
        _ if depth > MAX_DEPTH => Err(RuleError::new(
            "",
            format_args!("values may be nested at most {MAX_DEPTH} deep"),
        )),
        // They would turn into null.
        DeValue::Float(number) if !number.as_str().parse().is_ok_and(f64::is_finite) => Err(
            RuleError::new("", "nan and inf are not numbers here; use patch.mutate"),
        ),
        DeValue::Array(items) => items.iter().try_for_each(check),
        DeValue::Table(table) => table.values().try_for_each(check),
        _ => Ok(()),
    }
}
