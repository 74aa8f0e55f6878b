//! The game's JSON: bytes rather than text, and five escapes.

use std::io::Write;

use tcom_protocol::{Table, Value};

/// Numbers keep all their digits, where the game writes 14.
pub fn write_value(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Nil => out.extend(b"null"),
        Value::Bool(flag) => out.extend(flag.to_string().bytes()),
        Value::Number(number) => write_number(*number, out),
        Value::Text(text) => write_string(text.as_bytes(), out),
        Value::Binary(bytes) => write_string(bytes, out),
        Value::List(items) if !items.is_empty() => write_items(*b"[]", items, out, write_value),
        Value::Table(table) => write_table(table, out),
        Value::List(_) | Value::EmptyMap => out.extend(b"{}"),
    }
}

pub fn write_table(table: &Table, out: &mut Vec<u8>) {
    write_items(*b"{}", table.entries(), out, |(key, value), out| {
        let mut plain = Vec::new();
        let key = key.as_bytes().unwrap_or_else(|| {
            write_value(key, &mut plain);
            &plain
        });
        write_string(key, out);
        out.push(b':');
        write_value(value, out);
    });
}

fn write_items<T>(
    [open, close]: [u8; 2],
    items: &[T],
    out: &mut Vec<u8>,
    write: impl Fn(&T, &mut Vec<u8>),
) {
    out.push(open);
    for (index, item) in items.iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        write(item, out);
    }
    out.push(close);
}

fn write_number(number: f64, out: &mut Vec<u8>) {
    let _ = match number.abs() {
        _ if number == f64::INFINITY => write!(out, "9e999"),
        // The game's decoder has no word for NaN, and its encoder writes this.
        _ if !number.is_finite() => write!(out, "-9e999"),
        0.0 | 1e-5..1e15 => write!(out, "{number}"),
        _ => write!(out, "{number:e}"),
    };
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

/// Restores the keys that were numbers, in the messages that have such: ids of roads and nodes, and
/// indexes.
pub fn restore_numeric_keys(message: &mut Table) {
    const KINDS: &str = "RoadNetwork DecalRoadData AdHocPollRequestData GetFullTriangleData GetWheelTriangleData \
        GetBeamData GetNodePositions ImportHeightmap TerrainAndRoadImport PeaksAndRoadImport";
    let kind = message["type"].as_text().unwrap_or_default();
    let is_physics_poll =
        kind.starts_with("Poll") && (kind.ends_with("GE") || kind.ends_with("VE"));
    if is_physics_poll || KINDS.split(' ').any(|numbered| numbered == kind) {
        message
            .entries_mut()
            .iter_mut()
            .for_each(|(_, value)| restore_in(value));
    }
}

fn restore_in(value: &mut Value) {
    match value {
        Value::List(items) => items.iter_mut().for_each(restore_in),
        Value::Table(table) => table.entries_mut().iter_mut().for_each(|(key, value)| {
            if let Some(number) = key
                .as_text()
                .and_then(|key| key.parse::<f64>().ok())
                .filter(|key| key.is_finite())
            {
                *key = number.into();
            }
            restore_in(value);
        }),
        _ => {}
    }
}
