//! One Lua state, with the sandbox and the game's API in it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use mlua::{
    Function, IntoLuaMulti, Lua, LuaOptions, LuaString, MultiValue, StdLib, Value as LuaValue,
};
use tcom_protocol::{Request, Table, Value};

use super::convert::{from_lua, sorted_keys, to_lua};
use super::meter::{Budget, Excess, Meter, WORK_UNITS};
use super::patterns::{Capture, Matcher, Stop};

pub const MAX_STATE_BYTES: usize = 128 << 20;
/// What a request to the simulation costs, apart from its values.
const UNITS_PER_REQUEST: u64 = 300;

macro_rules! api {
    ($($name:literal)+) => { &[$(include_str!(concat!("api/", $name, ".lua"))),+] };
}

/// Each gets the table `mock`, which chunks cannot reach.
const COMMON_API: &[&str] =
    api!("sandbox" "strings" "compatibility" "mathlib" "common" "extensions" "entries");
const ENGINE_API: &[&str] = api!("scene" "engine");
const VEHICLE_API: &[&str] = api!("vehicle" "ai");

/// Serves a request of the API. Gives the reply or the error's text, and the work that it took
/// beyond the usual.
pub type Serve<'a> = &'a mut dyn FnMut(Request) -> (Result<Table, String>, u64);

/// Why a call has not come to its end.
#[derive(Debug)]
pub enum Fault {
    Excess(Excess),
    /// Outside the chunk's own `pcall`, so the API has been tampered with, or has a bug.
    Error(String),
}

struct State {
    lua: Lua,
    meter: Meter,
    enter: Function,
    wants_frames: AtomicBool,
}

/// Clones are the same state.
#[derive(Clone)]
pub struct Interpreter(Arc<State>);

impl std::fmt::Debug for Interpreter {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("Interpreter")
    }
}

impl Interpreter {
    /// That of a vehicle with that id, or else that of the game engine.
    pub fn new(vehicle: Option<u32>, seed: u64) -> mlua::Result<Self> {
        let libraries =
            StdLib::COROUTINE | StdLib::TABLE | StdLib::STRING | StdLib::BIT | StdLib::MATH;
        let lua = Lua::new_with(libraries, LuaOptions::default())?;
        let meter = Meter::attach(&lua, Budget::full(), MAX_STATE_BYTES)?;
        let mock = primitives(&lua, &meter)?;
        mock.set("id", vehicle)?;
        mock.set("seed", (seed ^ seed >> 32) as u32)?;
        for source in COMMON_API.iter().chain(if vehicle.is_some() {
            VEHICLE_API
        } else {
            ENGINE_API
        }) {
            lua.load(*source).set_name("=[mock]").call::<()>(&mock)?;
        }
        Ok(Self(Arc::new(State {
            enter: mock.get("enter")?,
            lua,
            meter,
            wants_frames: false.into(),
        })))
    }

    pub fn used_bytes(&self) -> usize {
        self.0.lua.used_memory()
    }

    /// Frees its garbage, and gives what is left in use.
    pub fn collect(&self) -> usize {
        self.0.meter.collect(&self.0.lua).unwrap_or(usize::MAX)
    }

    pub fn set_limit(&self, limit_bytes: usize) {
        let _ = self.0.meter.set_limit(&self.0.lua, limit_bytes);
    }

    /// Whether it has an extension to call in each frame.
    pub fn wants_frames(&self) -> bool {
        self.0.wants_frames.load(Ordering::Relaxed)
    }

    /// Runs one of the functions of `entries.lua`.
    pub fn call(
        &self,
        entry: &str,
        argument: &Value,
        budget: &mut Budget,
        serve: Serve,
    ) -> Result<Value, Fault> {
        let State {
            lua,
            meter,
            enter,
            wants_frames,
        } = &*self.0;
        meter.refill(*budget);
        let outcome = lua.scope(|scope| {
            let host = scope.create_function_mut(|lua, request: LuaValue| {
                let Value::Table(request) = from_lua(meter, &request, 0)? else {
                    return (false, "no request").into_lua_multi(lua);
                };
                let (reply, units) = serve(Request::new(request));
                meter.charge(UNITS_PER_REQUEST + units)?;
                match reply {
                    Ok(reply) => to_lua(lua, meter, &reply.into())?.into_lua_multi(lua),
                    Err(cause) => (false, cause).into_lua_multi(lua),
                }
            })?;
            let (result, has_hooks): (LuaValue, bool) =
                enter.call((host, entry, to_lua(lua, meter, argument)?))?;
            Ok((from_lua(meter, &result, 0)?, has_hooks))
        });
        if outcome
            .as_ref()
            .is_err_and(|error| error.to_string().contains("not enough memory"))
        {
            let _ = meter.run_out_of_memory();
        }
        *budget = meter.budget();
        // A hook that spends the budget would do so in every frame.
        if outcome.is_ok() || entry == "frame" {
            wants_frames.store(
                outcome.as_ref().is_ok_and(|(_, has_hooks)| *has_hooks),
                Ordering::Relaxed,
            );
        }
        match (budget.excess, outcome) {
            (Some(excess), _) => Err(Fault::Excess(excess)),
            (None, outcome) => outcome
                .map(|(result, _)| result)
                .map_err(|error| Fault::Error(first_line(&error))),
        }
    }
}

fn first_line(error: &mlua::Error) -> String {
    error
        .to_string()
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned()
}

/// What the sandbox cannot do in Lua.
fn primitives(lua: &Lua, meter: &Meter) -> mlua::Result<mlua::Table> {
    let mock = lua.create_table()?;
    let own = meter.clone();
    mock.set(
        "charge",
        lua.create_function(move |_, units: f64| own.charge(units as u64))?,
    )?;
    let own = meter.clone();
    mock.set(
        "runOutOfMemory",
        lua.create_function(move |_, ()| own.run_out_of_memory())?,
    )?;
    let own = meter.clone();
    mock.set(
        "sortedKeys",
        lua.create_function(move |lua, table| sorted_keys(lua, &own, &table))?,
    )?;
    let own = meter.clone();
    mock.set(
        "search",
        lua.create_function(move |lua, arguments| search(lua, &own, arguments))?,
    )?;
    let own = meter.clone();
    let charge_source =
        move |_: &Lua, source: LuaString| own.charge(compiling_units(&source.as_bytes()));
    mock.set("chargeSource", lua.create_function(charge_source)?)?;
    Ok(mock)
}

/// No hook interrupts the compiler, and it keeps pending jumps in lists that it walks for each new
/// one.
fn compiling_units(source: &[u8]) -> u64 {
    let jumps = ["elseif", "goto", "break", "::"]
        .map(|word| memchr::memmem::find_iter(source, word).count() as u64);
    let ends_word = |at: usize| {
        source
            .get(at)
            .is_none_or(|next| !next.is_ascii_alphanumeric())
    };
    let operators = ["or", "and"].map(|word| {
        memchr::memmem::find_iter(source, word)
            .filter(|at| ends_word(at + word.len()))
            .count() as u64
    });
    source.len() as u64
        + jumps.iter().sum::<u64>().pow(2) / 4
        + operators.iter().sum::<u64>().pow(2) / 24
}

/// Gives what `string.find` does, or false and the fault of the pattern. `start` counts from 1, and
/// lies in the text.
fn search(
    lua: &Lua,
    meter: &Meter,
    (text, pattern, start, is_plain): (LuaString, LuaString, usize, bool),
) -> mlua::Result<MultiValue> {
    const UNITS_PER_SEARCH: u64 = 30;
    let (text, pattern, steps) = (text.as_bytes(), pattern.as_bytes(), meter.left_units());
    let (start, mut matcher) = (
        start.saturating_sub(1).min(text.len()),
        Matcher::new(&text, steps),
    );
    let found = if is_plain {
        let found = memchr::memmem::find(&text[start..], &pattern);
        meter.charge_bytes(found.unwrap_or(text.len() - start) + pattern.len())?;
        Ok(found.map(|at| start + at..start + at + pattern.len()))
    } else {
        matcher.find(&pattern, start)
    };
    meter.charge(UNITS_PER_SEARCH + steps - matcher.steps_left)?;
    let span = match found {
        Ok(Some(span)) => span,
        Ok(None) | Err(Stop::OutOfSteps) => return LuaValue::Nil.into_lua_multi(lua),
        Err(Stop::Malformed(cause)) => return (false, cause).into_lua_multi(lua),
    };
    let position = |index: usize| Ok(LuaValue::Number(index as f64));
    let captures = matcher.captures.into_iter().map(|capture| match capture {
        Capture::Text(range) => lua.create_string(&text[range]).map(LuaValue::String),
        Capture::Position(at) | Capture::Open(at) => position(at + 1),
    });
    [span.start + 1, span.end]
        .map(position)
        .into_iter()
        .chain(captures)
        .collect()
}

/// The value of a table constructor. It can call nothing, and has work in proportion to its length.
pub fn read_constructor(text: &str) -> Result<Value, String> {
    const MAX_BYTES: usize = 1 << 20;
    let read = || {
        let lua = Lua::new_with(StdLib::NONE, LuaOptions::default())?;
        let meter = Meter::attach(
            &lua,
            Budget::of(10_000 + 100 * text.len().min(MAX_BYTES / 4) as u64),
            16 * MAX_BYTES,
        )?;
        meter.charge(compiling_units(text.as_bytes()))?;
        let value = lua
            .load(format!("return {text}"))
            .set_name("=table")
            .set_environment(lua.create_table()?)
            .call(())?;
        from_lua(&meter, &value, 0)
    };
    read().map_err(|error| first_line(&error))
}

/// The error is Lua's own, as `name:line: cause`.
pub fn check_syntax(name: &str, source: &str) -> Result<(), String> {
    if compiling_units(source.as_bytes()) > WORK_UNITS {
        return Err(format!(
            "{name}:1: compiling it would go over Lua's budget of {WORK_UNITS} units; split it"
        ));
    }
    let compile = |lua: Lua| {
        lua.set_memory_limit(MAX_STATE_BYTES)?;
        lua.load(source)
            .set_name(format!("@{name}"))
            .set_mode(mlua::chunk::ChunkMode::Text)
            .into_function()
            .map(drop)
    };
    Lua::new_with(StdLib::NONE, LuaOptions::default())
        .and_then(compile)
        .map_err(|error| match error {
            mlua::Error::SyntaxError { message, .. } => message,
            other => first_line(&other),
        })
}
