//! Between Lua's values and those of the wire. Each value is charged, since a few tables can
//! describe billions.

use std::cmp::Ordering;

use mlua::{Lua, Value as LuaValue};
use tcom_protocol::msgpack::MAX_DEPTH;
use tcom_protocol::{Table, Value};

use super::meter::Meter;

const UNITS_PER_VALUE: u64 = 25;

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
            // Lua has no other keys.
            let is_key =
                |key: &Value| *key != Value::Nil && !key.as_number().is_some_and(f64::is_nan);
            for (key, item) in value.entries().iter().filter(|(key, _)| is_key(key)) {
                table.raw_set(to_lua(lua, meter, key)?, to_lua(lua, meter, item)?)?;
            }
            LuaValue::Table(table)
        }
    })
}

/// Functions become nil, and so does what nests too deep. A table with the keys 1 to n is a list.
pub fn from_lua(meter: &Meter, value: &LuaValue, depth: usize) -> mlua::Result<Value> {
    meter.charge(UNITS_PER_VALUE)?;
    Ok(match value {
        LuaValue::Boolean(flag) => (*flag).into(),
        LuaValue::Integer(number) => (*number as f64).into(),
        LuaValue::Number(number) => (*number).into(),
        LuaValue::String(text) => {
            // The copy lies outside Lua's memory, so it costs more.
            meter.charge_bytes(4 * text.as_bytes().len())?;
            Value::string(text.as_bytes().to_vec())
        }
        LuaValue::Table(table) if depth < MAX_DEPTH => {
            let mut entries = Vec::new();
            table.for_each(|key: LuaValue, item: LuaValue| {
                entries.push((
                    from_lua(meter, &key, MAX_DEPTH)?,
                    from_lua(meter, &item, depth + 1)?,
                ));
                Ok(())
            })?;
            entries.retain(|(key, _)| *key != Value::Nil);
            entries.sort_by(|(one, _), (other, _)| key_order(one, other));
            let is_list = entries
                .iter()
                .zip(1_u32..)
                .all(|((key, _), index)| *key == index.into());
            if is_list {
                entries.into_iter().map(|(_, item)| item).collect()
            } else {
                entries.into_iter().collect::<Table>().into()
            }
        }
        _ => Value::Nil,
    })
}

/// Lua's own order changes from run to run. Keys that are tables or functions come last, and keep
/// it.
pub fn sorted_keys(lua: &Lua, meter: &Meter, table: &mlua::Table) -> mlua::Result<mlua::Table> {
    let (mut plain, others) = (Vec::new(), lua.create_table()?);
    table.for_each(|key: LuaValue, _: LuaValue| {
        match from_lua(meter, &key, MAX_DEPTH)? {
            Value::Nil => others.raw_push(key)?,
            key => plain.push(key),
        }
        Ok(())
    })?;
    plain.sort_by(key_order);
    let keys = lua.create_table_with_capacity(plain.len(), 0)?;
    plain
        .iter()
        .try_for_each(|key| keys.raw_push(to_lua(lua, meter, key)?))?;
    others
        .sequence_values::<LuaValue>()
        .try_for_each(|key| keys.raw_push(key?))?;
    Ok(keys)
}

fn key_order(one: &Value, other: &Value) -> Ordering {
    match (one.as_number(), other.as_number()) {
        (Some(one), Some(other)) => one.total_cmp(&other),
        (first, second) => (first.is_none(), one.as_bytes(), one.is_truthy()).cmp(&(
            second.is_none(),
            other.as_bytes(),
            other.is_truthy(),
        )),
    }
}
