//! Writes the game's dialect of JSON, and restores the numeric keys that it loses.
//!
//! The game's strings are bytes rather than Unicode text, and have only five escapes
//! (common/utils.lua), so no standard JSON library can write them.

use std::io::Write;

use tcom_protocol::{Table, Value};

/// The messages, apart from polls of physical sensors, whose tables have numbers as keys: ids of
/// roads and nodes, or indexes.
const KINDS_WITH_NUMERIC_KEYS: [&str; 10] = [
    "RoadNetwork",
    "DecalRoadData",
    "AdHocPollRequestData",
    "GetFullTriangleData",
    "GetWheelTriangleData",
    "GetBeamData",
    "GetNodePositions",
    "ImportHeightmap",
    "TerrainAndRoadImport",
    "PeaksAndRoadImport",
];

/// Appends a value in the game's JSON. Numbers keep all their digits, whereas the game writes 14.
pub fn write_value(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Nil => out.extend(b"null"),
        Value::Bool(flag) => out.extend(flag.to_string().bytes()),
        Value::Number(number) => write_number(*number, out),
        Value::Text(text) => write_string(text.as_bytes(), out),
        Value::Binary(bytes) => write_string(bytes, out),
        Value::List(items) if !items.is_empty() => write_list(items, out),
        Value::Table(table) => write_table(table, out),
        // Lua has only one kind of empty table, and the game writes it as `{}` (common/utils.lua).
        Value::List(_) | Value::EmptyMap => out.extend(b"{}"),
    }
}

/// Appends a table as a JSON object.
pub fn write_table(table: &Table, out: &mut Vec<u8>) {
    out.push(b'{');
    for (index, (key, value)) in table.entries().iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write_key(key, out);
        out.push(b':');
        write_value(value, out);
    }
    out.push(b'}');
}

/// Appends a key as a string, even if it is a number, as the game does (common/utils.lua).
fn write_key(key: &Value, out: &mut Vec<u8>) {
    if let Some(bytes) = key.as_bytes() {
        write_string(bytes, out);
    } else {
        let mut json = Vec::new();
        write_value(key, &mut json);
        write_string(&json, out);
    }
}

fn write_list(items: &[Value], out: &mut Vec<u8>) {
    out.push(b'[');
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write_value(item, out);
    }
    out.push(b']');
}

fn write_number(number: f64, out: &mut Vec<u8>) {
    if number == f64::INFINITY {
        out.extend(b"9e999");
    } else if !number.is_finite() {
        // The game's decoder has no notation for NaN, and its encoder writes NaN like negative
        // infinity (common/utils.lua).
        out.extend(b"-9e999");
    } else if number == 0.0 || (1e-5..1e15).contains(&number.abs()) {
        // Writing to a `Vec` cannot fail.
        let _ = write!(out, "{number}");
    } else {
        let _ = write!(out, "{number:e}");
    }
}

fn write_string(bytes: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for byte in bytes {
        match byte {
            b'\\' | b'"' => out.extend([b'\\', *byte]),
            b'\n' => out.extend(b"\\n"),
            b'\r' => out.extend(b"\\r"),
            b'\t' => out.extend(b"\\t"),
            _ => out.push(*byte),
        }
    }
    out.push(b'"');
}

/// Turns keys that look like numbers back into numbers, in the messages that have numeric keys on
/// the wire.
pub fn restore_numeric_keys(message: &mut Table) {
    let kind = message["type"].as_text().unwrap_or_default();
    let is_physical_sensor_poll =
        kind.starts_with("Poll") && (kind.ends_with("GE") || kind.ends_with("VE"));
    if is_physical_sensor_poll || KINDS_WITH_NUMERIC_KEYS.contains(&kind) {
        for (_, value) in message.entries_mut() {
            restore_numeric_keys_in(value);
        }
    }
}

fn restore_numeric_keys_in(value: &mut Value) {
    match value {
        Value::List(items) => {
            for item in items {
                restore_numeric_keys_in(item);
            }
        }
        Value::Table(table) => {
            for (key, value) in table.entries_mut() {
                if let Some(text) = key.as_text()
                    && let Ok(number) = text.parse::<f64>()
                    && number.is_finite()
                {
                    *key = number.into();
                }
                restore_numeric_keys_in(value);
            }
        }
        _ => {}
    }
}
