//! Conversions between Lua's values and those of the wire.
//!
//! Each converted value is charged to the meter, since a few tables that refer to each other can
//! describe billions of values.

use std::cmp::Ordering;

use mlua::{Lua, Value as LuaValue};
use tcom_protocol::msgpack::MAX_DEPTH;
use tcom_protocol::{Table, Value};

use crate::meter::Meter;

const UNITS_PER_VALUE: u64 = 25;

/// Converts a value of the wire to a Lua value.
pub fn to_lua(lua: &Lua, meter: &Meter, value: &Value) -> mlua::Result<LuaValue> {
    meter.charge(UNITS_PER_VALUE)?;
    Ok(match value {
        Value::Nil => LuaValue::Nil,
        Value::Bool(flag) => LuaValue::Boolean(*flag),
        Value::Number(number) => LuaValue::Number(*number),
        Value::Text(_) | Value::Binary(_) => {
            LuaValue::String(lua.create_string(value.as_bytes().unwrap_or_default())?)
        }
        Value::List(_) | Value::Table(_) | Value::EmptyMap => {
            let table = lua.create_table()?;
            for (item, index) in value.as_list().unwrap_or_default().iter().zip(1_u32..) {
                table.raw_set(index, to_lua(lua, meter, item)?)?;
            }
            for (key, item) in value.entries() {
                // A Lua table cannot have nil or NaN as a key.
                if *key == Value::Nil || key.as_number().is_some_and(f64::is_nan) {
                    continue;
                }
                table.raw_set(to_lua(lua, meter, key)?, to_lua(lua, meter, item)?)?;
            }
            LuaValue::Table(table)
        }
    })
}

/// Converts a Lua value that lies within `depth` tables to a value of the wire.
///
/// A table with the keys 1 to n becomes a list. Functions become nil, and so do tables that nest
/// too deep.
pub fn from_lua(meter: &Meter, value: &LuaValue, depth: usize) -> mlua::Result<Value> {
    meter.charge(UNITS_PER_VALUE)?;
    Ok(match value {
        LuaValue::Boolean(flag) => (*flag).into(),
        LuaValue::Integer(number) => (*number as f64).into(),
        LuaValue::Number(number) => (*number).into(),
        LuaValue::String(text) => {
            // The copy lies outside Lua's memory and its limit, so it costs more.
            meter.charge_bytes(4 * text.as_bytes().len())?;
            Value::string(text.as_bytes().to_vec())
        }
        LuaValue::Table(table) if depth < MAX_DEPTH => table_from_lua(meter, table, depth)?,
        _ => Value::Nil,
    })
}

fn table_from_lua(meter: &Meter, table: &mlua::Table, depth: usize) -> mlua::Result<Value> {
    let mut entries = Vec::new();
    table.for_each(|key: LuaValue, item: LuaValue| {
        entries.push((
            key_from_lua(meter, &key)?,
            from_lua(meter, &item, depth + 1)?,
        ));
        Ok(())
    })?;
    entries.retain(|(key, _)| *key != Value::Nil);
    entries.sort_by(|(one, _), (other, _)| compare_keys(one, other));

    let is_list = entries
        .iter()
        .zip(1_u32..)
        .all(|((key, _), index)| *key == index.into());
    if is_list {
        Ok(entries.into_iter().map(|(_, item)| item).collect())
    } else {
        Ok(entries.into_iter().collect::<Table>().into())
    }
}

/// Converts a table's key. Any key that is not a boolean, a number or a string becomes nil.
fn key_from_lua(meter: &Meter, key: &LuaValue) -> mlua::Result<Value> {
    // At the greatest depth, a table is not looked into.
    from_lua(meter, key, MAX_DEPTH)
}

/// Returns a table's keys as a sorted list, since Lua's own order changes from run to run.
///
/// Keys that are tables or functions come last, and stay in Lua's order.
pub fn sorted_keys(lua: &Lua, meter: &Meter, table: &mlua::Table) -> mlua::Result<mlua::Table> {
    let mut sortable = Vec::new();
    let unsortable = lua.create_table()?;
    table.for_each(|key: LuaValue, _: LuaValue| {
        match key_from_lua(meter, &key)? {
            Value::Nil => unsortable.raw_push(key)?,
            converted => sortable.push(converted),
        }
        Ok(())
    })?;
    sortable.sort_by(compare_keys);

    let keys = lua.create_table_with_capacity(sortable.len(), 0)?;
    for key in &sortable {
        keys.raw_push(to_lua(lua, meter, key)?)?;
    }
    for key in unsortable.sequence_values::<LuaValue>() {
        keys.raw_push(key?)?;
    }
    Ok(keys)
}

/// Orders keys: first the numbers, then false and true, and then the strings by their bytes.
fn compare_keys(one: &Value, other: &Value) -> Ordering {
    match (one.as_number(), other.as_number()) {
        (Some(one), Some(other)) => one.total_cmp(&other),
        (Some(_), None) => Ordering::Less,
        (None, Some(_)) => Ordering::Greater,
        (None, None) => {
            let by_bytes = one.as_bytes().cmp(&other.as_bytes());
            by_bytes.then(one.is_truthy().cmp(&other.is_truthy()))
        }
    }
}
