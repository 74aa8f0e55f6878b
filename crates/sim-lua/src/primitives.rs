//! The functions that the sandbox needs and that cannot be written in Lua.

use mlua::{IntoLuaMulti, Lua, LuaString, MultiValue, Value as LuaValue};

use crate::convert::sorted_keys;
use crate::meter::{Meter, compilation_units};
use crate::patterns::{Capture, MatchError, Matcher};
use crate::sources::{API_CHUNK_NAME, ON_DEMAND_API};

/// The work that a search costs, apart from its steps.
const UNITS_PER_SEARCH: u64 = 30;
/// The work of changing a function's environment, which compiles a small chunk.
const UNITS_PER_ENVIRONMENT: u64 = 300;

/// Creates the table `mock`, with the primitives in it.
pub(super) fn create_table(lua: &Lua, meter: &Meter) -> mlua::Result<mlua::Table> {
    let mock = lua.create_table()?;

    let captured_meter = meter.clone();
    let function = lua.create_function(move |_, units: f64| captured_meter.charge(units as u64))?;
    mock.set("charge", function)?;

    let captured_meter = meter.clone();
    let function = lua.create_function(move |_, ()| captured_meter.run_out_of_memory())?;
    mock.set("runOutOfMemory", function)?;

    let captured_meter = meter.clone();
    let function =
        lua.create_function(move |lua, table| sorted_keys(lua, &captured_meter, &table))?;
    mock.set("sortedKeys", function)?;

    let captured_meter = meter.clone();
    let function =
        lua.create_function(move |lua, arguments| search(lua, &captured_meter, arguments))?;
    mock.set("search", function)?;

    let captured_meter = meter.clone();
    let function = lua.create_function(move |_, source: LuaString| {
        captured_meter.charge(compilation_units(&source.as_bytes()))
    })?;
    mock.set("chargeSource", function)?;

    let captured_meter = meter.clone();
    let function =
        lua.create_function(move |lua, arguments| compile_file(lua, &captured_meter, arguments))?;
    mock.set("compileFile", function)?;

    let function =
        lua.create_function(|lua, level| Ok(lua.inspect_stack(level, |frame| frame.function())))?;
    mock.set("functionAt", function)?;

    let function = lua.create_function(|_, function: mlua::Function| {
        let is_readable = is_of_the_user(&function);
        Ok(function.environment().filter(|_| is_readable))
    })?;
    mock.set("environmentOf", function)?;

    let captured_meter = meter.clone();
    let function =
        lua.create_function(move |_, arguments| set_environment(&captured_meter, arguments))?;
    mock.set("setEnvironment", function)?;

    Ok(mock)
}

/// Returns whether a function comes from a user's Lua, and neither from the API nor from C.
fn is_of_the_user(function: &mlua::Function) -> bool {
    let info = function.info();
    info.what != "C" && info.source.as_deref() != Some(API_CHUNK_NAME)
}

/// Has a user's function find its globals in `environment`. Returns false for any other function.
fn set_environment(
    meter: &Meter,
    (function, environment): (mlua::Function, mlua::Table),
) -> mlua::Result<bool> {
    meter.charge(UNITS_PER_ENVIRONMENT)?;
    if !is_of_the_user(&function) {
        return Ok(false);
    }
    function.set_environment(environment)?;
    Ok(true)
}

/// Compiles the named file of [`ON_DEMAND_API`] to a function whose globals are in `environment`,
/// and charges the work.
fn compile_file(
    lua: &Lua,
    meter: &Meter,
    (file_name, environment): (String, mlua::Table),
) -> mlua::Result<mlua::Function> {
    let Some((_, source)) = ON_DEMAND_API.iter().find(|(name, _)| *name == file_name) else {
        let cause = format!("the API has no file '{file_name}'");
        return Err(mlua::Error::runtime(cause));
    };
    meter.charge(compilation_units(source.as_bytes()))?;
    lua.load(*source)
        .set_name(API_CHUNK_NAME)
        .set_environment(environment)
        .into_function()
}

/// Searches as `string.find` does, and charges the work. For a malformed pattern it returns false
/// and the error's text.
///
/// `start` counts from 1, and must lie in the text.
fn search(
    lua: &Lua,
    meter: &Meter,
    (text, pattern, start, is_plain): (LuaString, LuaString, usize, bool),
) -> mlua::Result<MultiValue> {
    let text = text.as_bytes();
    let pattern = pattern.as_bytes();
    let start = start.saturating_sub(1).min(text.len());
    let max_steps = meter.remaining_units();
    let mut matcher = Matcher::new(&text, max_steps);

    let found = if is_plain {
        let offset = memchr::memmem::find(&text[start..], &pattern);
        let scanned_bytes = offset.unwrap_or(text.len() - start) + pattern.len();
        meter.charge_bytes(scanned_bytes)?;
        Ok(offset.map(|offset| start + offset..start + offset + pattern.len()))
    } else {
        matcher.find(&pattern, start)
    };
    // If the matcher has run out of steps, this charge spends the budget and ends the run.
    meter.charge(UNITS_PER_SEARCH + max_steps - matcher.remaining_steps)?;
    let span = match found {
        Ok(Some(span)) => span,
        Ok(None) | Err(MatchError::OutOfSteps) => return LuaValue::Nil.into_lua_multi(lua),
        Err(MatchError::Malformed(cause)) => return (false, cause).into_lua_multi(lua),
    };

    // Lua counts from 1, and its ranges include their end.
    let number = |index: usize| LuaValue::Number(index as f64);
    let mut results = MultiValue::with_capacity(2 + matcher.captures.len());
    results.push_back(number(span.start + 1));
    results.push_back(number(span.end));
    for capture in matcher.captures {
        results.push_back(match capture {
            Capture::Text(range) => LuaValue::String(lua.create_string(&text[range])?),
            Capture::Position(index) | Capture::Open(index) => number(index + 1),
        });
    }
    Ok(results)
}
