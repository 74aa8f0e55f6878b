//! Lua, as the game runs it: one state for the game engine and one for each vehicle, each created
//! when it is first used.
//!
//! The backend comes in through [`run_chunk`], [`load_extensions`], [`offer_to_extensions`] and
//! [`run_frame`]. Each starts a [`ScriptRun`], which holds one budget of work for all the Lua that
//! the request or the frame sets off. The run calls an entry point of a state's [`Interpreter`],
//! and then runs the chunks that states have queued for each other.
//!
//! An interpreter counts work and memory with the `meter`, and passes values in and out through
//! `convert`. The few functions that its sandbox needs from Rust are in `primitives`, which matches
//! string patterns with `patterns`.
//!
//! # The API
//!
//! The game's API is written in Lua, under `api/`. Every file gets the private table `mock`, and
//! adds to it what later files need. A function of the API acts on the world by `mock.ask`, which
//! sends a request to the same handlers that serve clients. The files are loaded in this order:
//!
//! | File | Contents |
//! |---|---|
//! | `sandbox`, `strings` | standard functions, replaced so that their work can be counted |
//! | `compatibility` | the functions of LuaJIT that Lua 5.2 lacks |
//! | `mathlib`, `common`, `extensions` | the API that all states have |
//! | `entries` | the entry points that Rust calls |
//! | `scene`, `engine` | the API of the game engine's state only |
//! | `vehicle`, `ai` | the API of a vehicle's state only |
//!
//! An error inside the API reaches the client as `[mock]:<line>: ...`, and may name a parameter or
//! a local of these files.

mod convert;
mod interpreter;
mod meter;
mod patterns;
mod primitives;
mod standalone;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use backend_api::{Notice, NoticeKind};
pub use interpreter::Interpreter;
use interpreter::{CallError, MAX_STATE_BYTES};
use meter::{Budget, Limit};
use sim_core::VehicleId;
pub use standalone::{check_syntax, eval_table_constructor};
use tcom_protocol::{Failure, Reply, Value};

use crate::content::Side;
use crate::game::Game;
use crate::handlers::{Context, serve_lua};

/// Maximum memory of all Lua states together.
const MAX_TOTAL_BYTES: usize = 512 << 20;
/// The memory that a state may use even if the others have taken all of [`MAX_TOTAL_BYTES`].
const MIN_STATE_BYTES: usize = 1 << 20;
const MAX_QUEUED_CHUNKS: usize = 4096;
/// How many rounds of queued chunks, each queued by the round before, run before a request is
/// answered. Any further chunks wait for the next frame.
const MAX_QUEUE_ROUNDS: usize = 8;

/// The owner of a Lua state: a vehicle, or the game engine if `None`.
pub type Owner = Option<VehicleId>;

/// The game's Lua apart from the vehicles' states, which their sessions hold.
#[derive(Debug, Clone, Default)]
pub struct Scripting {
    /// The game engine's state, once it has been used.
    engine: Option<Interpreter>,
    /// The chunks that states have sent to each other, oldest first.
    queue: VecDeque<QueuedChunk>,
}

#[derive(Debug, Clone)]
struct QueuedChunk {
    /// The owner of the state that is to run the chunk.
    target: Owner,
    source: String,
}

impl Scripting {
    /// Queues a chunk for the state of `target`. Fails if the queue is full.
    pub fn enqueue(&mut self, target: Owner, source: String) -> Result<(), Failure> {
        let queued_bytes: usize = self.queue.iter().map(|chunk| chunk.source.len()).sum();
        if self.queue.len() == MAX_QUEUED_CHUNKS || queued_bytes + source.len() > MAX_STATE_BYTES {
            return Err(Failure::error(format!(
                "at most {MAX_QUEUED_CHUNKS} chunks, of {MAX_STATE_BYTES} bytes in all, may be \
                queued"
            )));
        }
        self.queue.push_back(QueuedChunk { target, source });
        Ok(())
    }
}

/// Returns the state of `owner`, if it has been created.
fn find_state(game: &Game, owner: Owner) -> Option<&Interpreter> {
    match owner {
        Some(id) => game.vehicle_sessions.get(&id)?.lua.as_ref(),
        None => game.scripting.engine.as_ref(),
    }
}

/// Returns where the state of `owner` is kept. This creates the vehicle's session if it has none.
fn state_slot(game: &mut Game, owner: Owner) -> &mut Option<Interpreter> {
    match owner {
        Some(id) => &mut game.vehicle_session_mut(id).lua,
        None => &mut game.scripting.engine,
    }
}

/// Returns every state that exists, with its owner. The game engine's comes first.
fn all_states(game: &Game) -> impl Iterator<Item = (Owner, &Interpreter)> {
    let engine_state = game.scripting.engine.iter().map(|state| (None, state));
    let vehicle_states = game
        .vehicle_sessions
        .iter()
        .filter_map(|(id, session)| Some((Some(*id), session.lua.as_ref()?)));
    engine_state.chain(vehicle_states)
}

/// Returns the memory that the state of `owner` uses, which is 0 if it does not exist.
fn state_bytes(game: &Game, owner: Owner) -> usize {
    find_state(game, owner).map_or(0, Interpreter::used_bytes)
}

/// Returns the state of `owner`, and creates it if this is its first use.
fn find_or_create_state(game: &mut Game, owner: Owner) -> Result<Interpreter, Failure> {
    if let Some(interpreter) = state_slot(game, owner) {
        return Ok(interpreter.clone());
    }
    // Each vehicle's `math.random` gives its own numbers, which depend on the vehicle's name.
    let vehicle = owner.and_then(|id| game.world.vehicle(id));
    let name = vehicle.map(|vehicle| &vehicle.identity.name);
    let seed = game.world.seed ^ name.map_or(0, tcom_protocol::name_hash);
    let interpreter = Interpreter::new(owner.map(|id| id.0), seed)
        .map_err(|error| Failure::error(error.to_string()))?;
    *state_slot(game, owner) = Some(interpreter.clone());
    Ok(interpreter)
}

/// All the Lua that one request or one frame sets off, under one budget of work.
struct ScriptRun<'a, 'b> {
    context: &'a mut Context<'b>,
    budget: Budget,
    /// The memory that all states use together.
    total_bytes: usize,
}

impl<'a, 'b> ScriptRun<'a, 'b> {
    fn new(context: &'a mut Context<'b>) -> Self {
        let total_bytes = all_states(context.game)
            .map(|(_, state)| state.used_bytes())
            .sum();
        Self {
            context,
            budget: Budget::full(),
            total_bytes,
        }
    }

    /// Calls an entry point of `api/entries.lua` in the state of `owner`, and returns its result.
    fn call(&mut self, owner: Owner, entry: &str, argument: Value) -> Result<Value, Failure> {
        let game = &mut *self.context.game;
        // A state that was created for a vehicle that is gone would never be freed.
        if owner.is_some_and(|id| game.world.vehicle(id).is_none()) {
            return Ok(Value::Nil);
        }

        let others_bytes = self.total_bytes.saturating_sub(state_bytes(game, owner));
        let interpreter = find_or_create_state(game, owner)?;
        let available_bytes = MAX_TOTAL_BYTES.saturating_sub(others_bytes);
        interpreter.set_memory_limit(available_bytes.clamp(MIN_STATE_BYTES, MAX_STATE_BYTES));

        let context = &mut *self.context;
        let mut serve = |request| serve_lua(context, owner, request);
        let result = interpreter
            .call(entry, &argument, &mut self.budget, &mut serve)
            .map_err(|error| self.abort(error, owner, &interpreter));
        self.total_bytes = others_bytes + state_bytes(self.context.game, owner);
        result
    }

    /// Cleans up after a call that was stopped, and returns the failure that explains it.
    fn abort(&mut self, error: CallError, owner: Owner, interpreter: &Interpreter) -> Failure {
        let game = &mut *self.context.game;
        game.scripting.queue.clear();
        let stopped = |cause: &str| Failure::error(format!("Lua was stopped: {cause}"));
        let limit = match error {
            CallError::LimitExceeded(limit) => limit,
            CallError::Internal(message) => return stopped(&message),
        };

        // A state that is nearly full could not even run a chunk that frees memory, so it is
        // dropped. It may have hit either limit, because near the memory limit the garbage
        // collections use up the work first.
        let max_live_bytes = match limit {
            Limit::Work => 3 * MAX_STATE_BYTES / 4,
            Limit::Memory => MAX_STATE_BYTES / 4,
        };
        if interpreter.collect_garbage() > max_live_bytes {
            // The chunk may have removed its own vehicle, whose session must not be created again.
            if owner.is_none_or(|id| game.vehicle_sessions.contains_key(&id)) {
                *state_slot(game, owner) = None;
            }
            return stopped("not enough memory. Its globals held most of it, and are cleared.");
        }

        stopped(match limit {
            Limit::Work => {
                "it has used up its budget of work, by an endless loop or too large a job"
            }
            Limit::Memory => "not enough memory",
        })
    }

    /// Raises a notice for the error of a chunk that no client is told about.
    fn report_chunk_error(&mut self, error: &str) -> Result<(), Failure> {
        let message = format!("a Lua chunk has failed: {error}");
        self.context
            .raise_notices([Notice::new(NoticeKind::Lua, message)])
    }

    /// Runs the queued chunks. Any chunks that they queue run in the next of `rounds`.
    fn run_queued_chunks(&mut self, rounds: usize) -> Result<(), Failure> {
        for _ in 0..rounds {
            for chunk in std::mem::take(&mut self.context.game.scripting.queue) {
                let result = self.call(chunk.target, "chunk", chunk.source.into())?;
                if let Some(error) = error_text(&result) {
                    self.report_chunk_error(&error)?;
                }
            }
        }
        Ok(())
    }
}

/// Returns the Lua error in the result of an entry point, if there is one.
fn error_text(result: &Value) -> Option<String> {
    let bytes = result["error"].as_bytes()?;
    Some(String::from_utf8_lossy(bytes).into_owned())
}

/// The reply to a client's chunk, unless that reply is an error.
pub enum Outcome {
    /// The chunk is acknowledged. The value is its first result as text if the client has asked
    /// for that, and otherwise nil.
    Done(Value),
    /// The client has asked for the result of a chunk that does not compile. The game drops the
    /// compiler's message, and sends a reply with nothing in it.
    NotCompiled,
}

/// Runs a client's chunk in the state of `owner`, and then the chunks that it queues.
pub fn run_chunk(
    context: &mut Context,
    owner: Owner,
    chunk: Value,
    wants_result: bool,
) -> Result<Outcome, Failure> {
    let mut run = ScriptRun::new(context);
    let result = run.call(owner, "chunk", chunk)?;
    run.run_queued_chunks(MAX_QUEUE_ROUNDS)?;

    let Some(error) = error_text(&result) else {
        let value = if wants_result {
            result["result"].clone()
        } else {
            Value::Nil
        };
        return Ok(Outcome::Done(value));
    };

    // The game only logs an error unless the client wants the result. An error value that is not
    // text makes that logging fail, and so the request too (ge/extensions/tech/techCore.lua).
    let reaches_client =
        result["isUnprintable"].is_truthy() || (wants_result && result["isCompiled"].is_truthy());
    if reaches_client {
        // Programs catch errors, and would then take a gap in the mock for an answer of the game.
        if error.contains("attempt to call") && error.contains("(a nil value)") {
            let message = format!("Lua lacks a function: {error}");
            let _ = run
                .context
                .raise_notices([Notice::new(NoticeKind::Lua, message)]);
        }
        return Err(Failure::error(error));
    }

    run.report_chunk_error(&error)?;
    if wants_result {
        Ok(Outcome::NotCompiled)
    } else {
        Ok(Outcome::Done(Value::Nil))
    }
}

/// Loads the named extensions into a vehicle's state.
pub fn load_extensions(
    context: &mut Context,
    id: VehicleId,
    names: &[&str],
) -> Result<(), Failure> {
    if names.is_empty() {
        return Ok(());
    }
    let names = names.iter().map(|name| name.to_string()).collect();
    let mut run = ScriptRun::new(context);
    run.call(Some(id), "load", names)?;
    run.run_queued_chunks(MAX_QUEUE_ROUNDS)
}

/// Passes a request of an unknown type to the extensions' `onSocketMessage` hooks, as the game does
/// (common/tech/techCommunication.lua). Returns their replies if one of them has handled it.
pub fn offer_request(context: &mut Context, owner: Owner) -> Result<Option<Vec<Reply>>, Failure> {
    let modules = &context.installation.content.modules;
    let may_have_extensions =
        find_state(context.game, owner).is_some() || modules.has_auto_extensions(Side::of(owner));
    if !may_have_extensions {
        return Ok(None);
    }

    let request = context.call.request.table().clone();
    let mut run = ScriptRun::new(context);
    let result = run.call(owner, "request", request.into())?;
    run.run_queued_chunks(MAX_QUEUE_ROUNDS)?;
    if let Some(error) = error_text(&result) {
        return Err(Failure::error(error));
    }

    let Some(replies) = result["replies"].as_list() else {
        return Ok(None);
    };
    let to_reply = |fields: &Value| Reply(fields.as_table().cloned().unwrap_or_default());
    Ok(Some(replies.iter().map(to_reply).collect()))
}

/// Calls the extensions' frame hooks, and runs one round of queued chunks.
pub fn run_frame(context: &mut Context, frame_s: f64) -> Result<(), Failure> {
    let owners = owners_due_for_frame(context);
    if owners.is_empty() && context.game.scripting.queue.is_empty() {
        return Ok(());
    }

    let mut run = ScriptRun::new(context);
    for owner in owners {
        let Err(failure) = run.call(owner, "frame", frame_s.into()) else {
            continue;
        };
        let name = match owner.and_then(|id| run.context.game.world.vehicle(id)) {
            Some(vehicle) => format!("'{}'", vehicle.identity.name),
            None => "the engine".to_owned(),
        };
        let message = format!(
            "the frame hooks of {name} are off; all hooks share a frame's limits. {failure}"
        );
        run.context
            .raise_notices([Notice::new(NoticeKind::Lua, message)])?;
        // The remaining states get a new budget. The failed hooks are off from here on, so they
        // cannot hold up a frame again.
        run.budget = Budget::full();
    }
    run.run_queued_chunks(1)
}

/// Returns the owners of the states that have frame hooks, and then of the states that must be
/// created because they have extensions in `auto/`.
fn owners_due_for_frame(context: &Context) -> Vec<Owner> {
    let game = &*context.game;
    let modules = &context.installation.content.modules;
    let mut owners = Vec::new();
    for (owner, state) in all_states(game) {
        if state.has_frame_hooks() {
            owners.push(owner);
        }
    }

    if game.scripting.engine.is_none() && modules.has_auto_extensions(Side::Engine) {
        owners.push(None);
    }
    if modules.has_auto_extensions(Side::Vehicle) {
        for (id, _) in game.world.vehicles() {
            if find_state(game, Some(id)).is_none() {
                owners.push(Some(id));
            }
        }
    }
    owners
}
