//! Writes the game's dialect of JSON, and restores the numeric keys that it loses.
//!
//! The game's strings are bytes rather than Unicode text, and have only five escapes
//! (common/utils.lua), so no standard JSON library can write them.

use std::io::Write;
use std::sync::LazyLock;

use tcom_protocol::messages::MessageType;
use tcom_protocol::{Table, Value};

/// The messages whose tables have numbers as keys.
static MESSAGES_WITH_NUMERIC_KEYS: LazyLock<Vec<MessageType>> = LazyLock::new(|| {
    MessageType::all()
        .filter(|message| message.declaration().has_numeric_keys)
        .collect()
});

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
    if has_numeric_keys(message) {
        for (_, value) in message.entries_mut() {
            restore_numeric_keys_in(value);
        }
    }
}

fn has_numeric_keys(message: &Table) -> bool {
    let Some(message_type) = MessageType::of_request_or_reply(message) else {
        // A game can serve messages that the mock does not declare, so only their names describe
        // them. Polls of physical sensors are named alike in every release.
        let kind = message["type"].as_text().unwrap_or_default();
        let is_physical_sensor_poll =
            kind.starts_with("Poll") && (kind.ends_with("GE") || kind.ends_with("VE"));
        return is_physical_sensor_poll || kind == "GetNodePositions";
    };
    let declaration = message_type.declaration();
    // Sensors of several kinds share the type of their ad-hoc reply, which can come from any one.
    let shares_reply = |other: &MessageType| other.declaration().reply == declaration.reply;
    declaration.has_numeric_keys
        || (declaration.returns_reading && MESSAGES_WITH_NUMERIC_KEYS.iter().any(shares_reply))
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

#[cfg(test)]
mod tests {
    use tcom_protocol::table;

    use super::*;

    #[test]
    fn keys_become_numbers_only_in_messages_that_have_numeric_keys() {
        let cases = [
            ("RoadNetwork", true),
            ("DecalRoadData", true),
            ("AdHocPollRequestData", true),
            ("GetFullTriangleData", true),
            ("GetWheelTriangleData", true),
            ("GetBeamData", true),
            ("ImportHeightmap", true),
            ("TerrainAndRoadImport", true),
            ("PeaksAndRoadImport", true),
            ("PollGPSGE", true),
            ("PollMeshVE", true),
            ("GetNodePositions", true),
            ("PollFutureSensorGE", true),
            ("PollFutureSensor", false),
            ("PollLidar", false),
            ("AdHocPollRequest", false),
            ("SensorData", false),
            ("GetCurrentVehicles", false),
        ];
        for (kind, is_numeric) in cases {
            let mut message = table! { "type" => kind, "data" => table! { "7" => true } };
            restore_numeric_keys(&mut message);
            let expected: Value = if is_numeric { 7.into() } else { "7".into() };
            assert_eq!(message["data"].entries()[0].0, expected, "{kind}");
        }
    }
}
