//! One Lua state, with the sandbox and the game's API in it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use mlua::{Function, IntoLuaMulti, Lua, LuaOptions, StdLib, Value as LuaValue};
use tcom_protocol::{Request, Table, Value};

use crate::convert::{from_lua, to_lua};
use crate::meter::{Budget, Limit, Meter};
use crate::primitives;
use crate::sources::{API_CHUNK_NAME, COMMON_API, ENGINE_API, VEHICLE_API};

/// Maximum memory of one Lua state.
pub const MAX_STATE_BYTES: usize = 128 << 20;
/// The work that a request to the simulation costs, apart from the conversion of its values.
const UNITS_PER_REQUEST: u64 = 300;

/// The game's answer to a request of Lua's API.
pub struct Served {
    /// The fields of the reply, or the text of the error.
    pub result: Result<Table, String>,
    /// The work that the request has cost beyond an ordinary one, as a number of Lua instructions.
    pub extra_instructions: u64,
}

/// Serves the requests that the API makes during a call.
pub type ServeRequest<'a> = &'a mut dyn FnMut(Request) -> Served;

/// Why a call into a Lua state was stopped.
#[derive(Debug)]
pub enum CallError {
    LimitExceeded(Limit),
    /// An error was raised outside the chunk's own `pcall`. Either a chunk has tampered with the
    /// API, or the API has a bug.
    Internal(String),
}

struct InterpreterState {
    lua: Lua,
    meter: Meter,
    /// The function `mock.enter` of `api/entries.lua`, through which every call goes.
    enter: Function,
    has_frame_hooks: AtomicBool,
}

/// A handle to a Lua state. Clones refer to the same state.
#[derive(Clone)]
pub struct Interpreter(Arc<InterpreterState>);

impl std::fmt::Debug for Interpreter {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Interpreter")
    }
}

impl Interpreter {
    /// Creates the state of the vehicle with `vehicle_id`, or else that of the game engine. `seed`
    /// is for `math.random`.
    pub(crate) fn new(vehicle_id: Option<u32>, seed: u64) -> mlua::Result<Self> {
        let libraries =
            StdLib::COROUTINE | StdLib::TABLE | StdLib::STRING | StdLib::BIT | StdLib::MATH;
        let lua = Lua::new_with(libraries, LuaOptions::default())?;
        let meter = Meter::attach(&lua, Budget::full(), MAX_STATE_BYTES)?;

        let mock = primitives::create_table(&lua, &meter)?;
        mock.set("id", vehicle_id)?;
        // Lua's doubles cannot hold 64 bits, so the two halves of the seed are mixed.
        mock.set("seed", (seed ^ (seed >> 32)) as u32)?;
        let specific_api = if vehicle_id.is_some() {
            VEHICLE_API
        } else {
            ENGINE_API
        };
        for source in COMMON_API.iter().chain(specific_api) {
            lua.load(*source)
                .set_name(API_CHUNK_NAME)
                .call::<()>(&mock)?;
        }

        Ok(Self(Arc::new(InterpreterState {
            enter: mock.get("enter")?,
            lua,
            meter,
            has_frame_hooks: AtomicBool::new(false),
        })))
    }

    pub(crate) fn used_bytes(&self) -> usize {
        self.0.lua.used_memory()
    }

    /// Frees the state's garbage, and returns the bytes that are still in use. A collection that
    /// fails gives `usize::MAX`.
    pub(crate) fn collect_garbage(&self) -> usize {
        self.0
            .meter
            .collect_garbage(&self.0.lua)
            .unwrap_or(usize::MAX)
    }

    pub(crate) fn set_memory_limit(&self, limit_bytes: usize) {
        let _ = self.0.meter.set_memory_limit(&self.0.lua, limit_bytes);
    }

    /// Returns whether the state has an extension that must be called in each frame.
    pub(crate) fn has_frame_hooks(&self) -> bool {
        self.0.has_frame_hooks.load(Ordering::Relaxed)
    }

    /// Runs the named function of the table `entries` in `api/entries.lua`, and takes its work off
    /// `budget`. The API's requests go to `serve` meanwhile.
    pub(crate) fn call(
        &self,
        entry: &str,
        argument: &Value,
        budget: &mut Budget,
        serve: ServeRequest,
    ) -> Result<Value, CallError> {
        let InterpreterState {
            lua,
            meter,
            enter,
            has_frame_hooks,
        } = &*self.0;
        meter.set_budget(*budget);
        let result = lua.scope(|scope| {
            // The API calls this as `mock.host`. It returns the reply, or false and the cause.
            let host = scope.create_function_mut(|lua, request: LuaValue| {
                let Value::Table(request) = from_lua(meter, &request, 0)? else {
                    return (false, "no request").into_lua_multi(lua);
                };
                let served = serve(Request::new(request));
                meter.charge(UNITS_PER_REQUEST + served.extra_instructions)?;
                match served.result {
                    Ok(reply) => to_lua(lua, meter, &reply.into())?.into_lua_multi(lua),
                    Err(cause) => (false, cause).into_lua_multi(lua),
                }
            })?;
            let (value, has_hooks): (LuaValue, bool) =
                enter.call((host, entry, to_lua(lua, meter, argument)?))?;
            Ok((from_lua(meter, &value, 0)?, has_hooks))
        });

        if let Err(error) = &result
            && error.to_string().contains("not enough memory")
        {
            let _ = meter.run_out_of_memory();
        }
        *budget = meter.budget();

        match &result {
            Ok((_, has_hooks)) => has_frame_hooks.store(*has_hooks, Ordering::Relaxed),
            // A frame hook that spends the budget would do so in every frame.
            Err(_) if entry == "frame" => has_frame_hooks.store(false, Ordering::Relaxed),
            Err(_) => {}
        }

        if let Some(limit) = budget.exceeded {
            return Err(CallError::LimitExceeded(limit));
        }
        match result {
            Ok((value, _)) => Ok(value),
            Err(error) => Err(CallError::Internal(first_line(&error))),
        }
    }
}

/// Returns an error's message without the traceback that follows it.
pub(super) fn first_line(error: &mlua::Error) -> String {
    let message = error.to_string();
    message.lines().next().unwrap_or_default().to_owned()
}
