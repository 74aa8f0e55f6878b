//! Wire values as JSON, and back.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};
use tcom_protocol::{Table, Value};

const BYTES_KEY: &str = "$base64";

/// Whole numbers lose their `.0`. What JSON lacks becomes text, and bytes become
/// `{"$base64": ...}`.
pub fn of_value(value: &Value) -> Json {
    match value {
        Value::Nil => Json::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) if !number.is_finite() => number.to_string().into(),
        Value::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
            (*number as i64).into()
        }
        Value::Number(number) => (*number).into(),
        Value::Text(text) => text.as_str().into(),
        Value::Binary(bytes) => json!({ BYTES_KEY: STANDARD.encode(bytes) }),
        Value::List(items) => items.iter().map(of_value).collect(),
        Value::Table(table) => of_table(table),
        Value::EmptyMap => json!({}),
    }
}

/// A key that is not text becomes its JSON.
pub fn of_table(table: &Table) -> Json {
    Json::Object(
        table
            .entries()
            .iter()
            .map(|(key, value)| (key_text(key), of_value(value)))
            .collect(),
    )
}

/// How many values a JSON text holds, give or take its empty lists. Each takes far more memory than
/// text.
pub(crate) fn count_values(text: &[u8]) -> usize {
    let (mut count, mut is_quoted, mut is_escaped) = (1, false, false);
    for byte in text {
        is_quoted ^= *byte == b'"' && !is_escaped;
        is_escaped = *byte == b'\\' && !is_escaped;
        count += usize::from(!is_quoted && b",[{".contains(byte));
    }
    count
}

pub(crate) fn key_text(key: &Value) -> String {
    key.as_text()
        .map_or_else(|| of_value(key).to_string(), str::to_owned)
}

pub(crate) fn to_value(json: &Json) -> Result<Value, String> {
    Ok(match json {
        Json::Null => Value::Nil,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number.as_f64().into(),
        Json::String(text) => text.into(),
        Json::Array(items) => items.iter().map(to_value).collect::<Result<Value, _>>()?,
        Json::Object(entries) => match entries.get(BYTES_KEY) {
            Some(text) => {
                let bytes = text
                    .as_str()
                    .filter(|_| entries.len() == 1)
                    .and_then(|text| STANDARD.decode(text).ok());
                Value::string(
                    bytes.ok_or(format!("{BYTES_KEY} must stand alone, and hold Base64"))?,
                )
            }
            None => to_table(entries)?.into(),
        },
    })
}

pub(crate) fn to_table<'a>(
    entries: impl IntoIterator<Item = (&'a String, &'a Json)>,
) -> Result<Table, String> {
    entries
        .into_iter()
        .map(|(key, value)| Ok((key, to_value(value)?)))
        .collect()
}
