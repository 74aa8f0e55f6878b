//! Parses rules from JSON or TOML, with errors that name the offending field.

use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use crate::size::{MAX_RULES, MAX_VALUES};
use crate::{RuleError, RulesFile, json};

/// The only value that a rules file may give as its `format`.
const FORMAT_VERSION: u32 = 1;
/// Appended to the error for a text that does not look like a rules file at all.
const SYNTAX_HINT: &str =
    r#"; a rules file is JSON, as {"rules": [...]}, or TOML, with [[rules]] above each"#;
/// Maximum nesting of TOML values, which equals the limit of the JSON parser. The TOML parser
/// limits brackets and dotted keys separately, and the two together could overflow the stack.
const MAX_TOML_DEPTH: usize = 128;
/// Maximum size of a TOML file. Parsing takes up to a hundred times as much memory.
const MAX_TOML_BYTES: usize = 4 << 20;

/// Parses a JSON object, such as a rule or any other request body of the API.
pub fn read_json<T: DeserializeOwned>(text: &[u8]) -> Result<T, RuleError> {
    // Serde would also accept a list for a struct, and fill the fields by position.
    if text.trim_ascii_start().first() != Some(&b'{') {
        return Err(RuleError::new("", "it must be a JSON object"));
    }
    if json::count_values(text) > MAX_VALUES {
        return Err(RuleError::new(
            "",
            format_args!("it may hold {MAX_VALUES} values; send large data as $base64"),
        ));
    }

    let mut deserializer = serde_json::Deserializer::from_slice(text);
    let value = serde_path_to_error::deserialize(&mut deserializer)
        .map_err(|error| RuleError::from_serde(error, ToString::to_string))?;
    deserializer
        .end()
        .map_err(|error| RuleError::new("", error))?;
    Ok(value)
}

impl RulesFile {
    /// Parses a rules file, which may be JSON or TOML, and validates each rule.
    pub fn read(text: &str) -> Result<Self, RuleError> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let trimmed = text.trim_start();
        let is_toml = !trimmed.starts_with(['{', '[']) || trimmed.starts_with("[[");
        let parsed = if is_toml {
            read_toml(&text)
        } else {
            read_json::<Self>(text.as_bytes())
        };
        let file = parsed.map_err(|mut error| {
            let looks_like_rules = text.contains("\"rules\"") || text.contains("[[rules");
            if !looks_like_rules {
                error.cause += SYNTAX_HINT;
            }
            error
        })?;

        if let Some(format) = file.format
            && format != FORMAT_VERSION
        {
            return Err(RuleError::new(
                "format",
                format_args!("this version reads only {FORMAT_VERSION}, not {format}"),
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
    if text.len() > MAX_TOML_BYTES {
        return Err(RuleError::new(
            "",
            format_args!("TOML may have at most {MAX_TOML_BYTES} bytes; use JSON"),
        ));
    }

    let describe = |error: &toml::de::Error| describe_toml_error(error, text);
    let json_hint = if text.contains("\"rules\"") {
        "; if this is JSON, nothing may stand before its '{'"
    } else {
        ""
    };
    let document =
        DeTable::parse(text).map_err(|error| RuleError::new("", describe(&error) + json_hint))?;
    for value in document.get_ref().values() {
        check_fits_json(value.get_ref(), 1)?;
    }

    let deserializer = toml::Deserializer::from(document);
    serde_path_to_error::deserialize(deserializer)
        .map_err(|error| RuleError::from_serde(error, describe))
}

/// Returns the error's message, followed by its line number in `text`.
fn describe_toml_error(error: &toml::de::Error, text: &str) -> String {
    let text_before = error
        .span()
        .and_then(|span| text.get(..span.start))
        .unwrap_or_default();
    let line = text_before.matches('\n').count() + 1;
    format!("{} at line {line}", error.message())
}

/// Refuses a TOML value that could not have been written as JSON.
fn check_fits_json(value: &DeValue, depth: usize) -> Result<(), RuleError> {
    if depth > MAX_TOML_DEPTH {
        return Err(RuleError::new(
            "",
            format_args!("values may be nested at most {MAX_TOML_DEPTH} deep"),
        ));
    }
    match value {
        // NaN and the infinities would silently turn into null.
        DeValue::Float(number) if !number.as_str().parse().is_ok_and(f64::is_finite) => {
            return Err(RuleError::new(
                "",
                "nan and inf are not numbers here; use patch.mutate",
            ));
        }
        DeValue::Array(items) => {
            for item in items.iter() {
                check_fits_json(item.get_ref(), depth + 1)?;
            }
        }
        DeValue::Table(table) => {
            for item in table.values() {
                check_fits_json(item.get_ref(), depth + 1)?;
            }
        }
        _ => {}
    }
    Ok(())
}
