//! Converts wire values to JSON and back.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value as Json, json};
use tcom_protocol::{Table, Value};

/// The only key of a JSON object that stands for binary data.
pub(crate) const BASE64_KEY: &str = "$base64";

/// Converts a wire value to JSON.
///
/// Whole numbers lose their `.0`, NaN and the infinities become text, and binary data becomes
/// `{"$base64": ...}`.
pub fn from_value(value: &Value) -> Json {
    match value {
        Value::Nil => Json::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) if !number.is_finite() => number.to_string().into(),
        Value::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
            (*number as i64).into()
        }
        Value::Number(number) => (*number).into(),
        Value::Text(text) => text.as_str().into(),
        Value::Binary(bytes) => json!({ BASE64_KEY: STANDARD.encode(bytes) }),
        Value::List(items) => items.iter().map(from_value).collect(),
        Value::Table(table) => from_table(table),
        Value::EmptyMap => json!({}),
    }
}

/// Converts a wire table to a JSON object. A key that is not text is written as its JSON.
pub fn from_table(table: &Table) -> Json {
    let entries = table.entries().iter();
    Json::Object(
        entries
            .map(|(key, value)| (key_text(key), from_value(value)))
            .collect(),
    )
}

/// Counts the values in a JSON text without parsing it. An empty list or object counts twice.
///
/// A parsed value takes far more memory than its text, so this count has a limit of its own.
pub(crate) fn count_values(text: &[u8]) -> usize {
    let mut count = 1;
    let mut is_in_string = false;
    let mut is_escaped = false;
    for &byte in text {
        if byte == b'"' && !is_escaped {
            is_in_string = !is_in_string;
        }
        is_escaped = byte == b'\\' && !is_escaped;
        // Every value but the outermost follows a comma or an opening bracket.
        if !is_in_string && matches!(byte, b',' | b'[' | b'{') {
            count += 1;
        }
    }
    count
}

/// Returns a table's key as the key of a JSON object.
pub(crate) fn key_text(key: &Value) -> String {
    match key.as_text() {
        Some(text) => text.to_owned(),
        None => from_value(key).to_string(),
    }
}

/// Converts JSON to a wire value. Fails only for a malformed `$base64` object.
pub(crate) fn to_value(json: &Json) -> Result<Value, String> {
    Ok(match json {
        Json::Null => Value::Nil,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number.as_f64().into(),
        Json::String(text) => text.into(),
        Json::Array(items) => items.iter().map(to_value).collect::<Result<Value, _>>()?,
        Json::Object(entries) if entries.contains_key(BASE64_KEY) => {
            let Some(bytes) = decode_base64_object(entries) else {
                return Err(format!("{BASE64_KEY} must stand alone, and hold Base64"));
            };
            Value::string(bytes)
        }
        Json::Object(entries) => to_table(entries)?.into(),
    })
}

/// Decodes `{"$base64": ...}`. Returns `None` if the object has other keys or invalid Base64.
fn decode_base64_object(entries: &Map<String, Json>) -> Option<Vec<u8>> {
    if entries.len() != 1 {
        return None;
    }
    let text = entries.get(BASE64_KEY)?.as_str()?;
    STANDARD.decode(text).ok()
}

/// Converts the entries of a JSON object to a wire table.
pub(crate) fn to_table<'a>(
    entries: impl IntoIterator<Item = (&'a String, &'a Json)>,
) -> Result<Table, String> {
    entries
        .into_iter()
        .map(|(key, value)| Ok((key, to_value(value)?)))
        .collect()
}
