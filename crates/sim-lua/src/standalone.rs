//! Lua that is read in a temporary state of its own, without any library or the game's API.

use mlua::chunk::ChunkMode;
use mlua::{Lua, LuaOptions, StdLib};
use tcom_protocol::Value;

use crate::convert::from_lua;
use crate::interpreter::{MAX_STATE_BYTES, first_line};
use crate::meter::{Budget, MAX_WORK_UNITS, Meter, compilation_units};

/// Maximum memory for evaluating a table constructor.
const MAX_CONSTRUCTOR_MEMORY_BYTES: usize = 16 << 20;
/// The length beyond which a longer table constructor gets no more work.
const MAX_BUDGETED_LENGTH_BYTES: usize = 256 << 10;

/// Evaluates a table constructor such as `{a = 1}`.
///
/// The text can call no library function, and its budget of work is in proportion to its length.
pub fn eval_table_constructor(text: &str) -> Result<Value, String> {
    evaluate(text).map_err(|error| first_line(&error))
}

fn evaluate(text: &str) -> mlua::Result<Value> {
    let lua = Lua::new_with(StdLib::NONE, LuaOptions::default())?;
    let budget = Budget::new(10_000 + 100 * text.len().min(MAX_BUDGETED_LENGTH_BYTES) as u64);
    let meter = Meter::attach(&lua, budget, MAX_CONSTRUCTOR_MEMORY_BYTES)?;
    meter.charge(compilation_units(text.as_bytes()))?;
    let value = lua
        .load(format!("return {text}"))
        .set_name("=table")
        .set_environment(lua.create_table()?)
        .call(())?;
    from_lua(&meter, &value, 0)
}

/// Checks that `source` compiles, without running it. The error is Lua's own, in the form
/// `name:line: cause`.
pub fn check_syntax(name: &str, source: &str) -> Result<(), String> {
    if compilation_units(source.as_bytes()) > MAX_WORK_UNITS {
        return Err(format!(
            "{name}:1: compiling it would go over Lua's budget of {MAX_WORK_UNITS} units; split it"
        ));
    }
    compile(name, source).map_err(|error| match error {
        mlua::Error::SyntaxError { message, .. } => message,
        other => first_line(&other),
    })
}

fn compile(name: &str, source: &str) -> mlua::Result<()> {
    let lua = Lua::new_with(StdLib::NONE, LuaOptions::default())?;
    lua.set_memory_limit(MAX_STATE_BYTES)?;
    lua.load(source)
        .set_name(format!("@{name}"))
        .set_mode(ChunkMode::Text)
        .into_function()?;
    Ok(())
}
