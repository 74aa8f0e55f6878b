//! Runs the Lua that a request or a frame sets off, within the limits of work and memory.

use tcom_protocol::{Failure, Reply, Request, Value, name_hash};

use crate::interpreter::{CallError, MAX_STATE_BYTES};
use crate::meter::{Budget, Limit};
use crate::{Interpreter, Owner, ScriptHost};

/// Maximum memory of all Lua states together.
const MAX_TOTAL_BYTES: usize = 512 << 20;
/// The memory that a state may use even if the others have taken all of [`MAX_TOTAL_BYTES`].
const MIN_STATE_BYTES: usize = 1 << 20;
/// How many rounds of queued chunks, each queued by the round before, run before a request is
/// answered. Any further chunks wait for the next frame.
const MAX_QUEUE_ROUNDS: usize = 8;

/// Returns the memory that the state of `owner` uses, which is 0 if it does not exist.
fn state_bytes(host: &impl ScriptHost, owner: Owner) -> usize {
    host.state(owner).map_or(0, Interpreter::used_bytes)
}

/// Returns the state of `owner`, and creates it if this is its first use.
fn find_or_create_state(host: &mut impl ScriptHost, owner: Owner) -> Result<Interpreter, Failure> {
    if let Some(interpreter) = host.state(owner) {
        return Ok(interpreter.clone());
    }
    let vehicle_id = match owner {
        Owner::Engine => None,
        Owner::Vehicle(id) => Some(id),
    };
    // Each vehicle's `math.random` gives its own numbers, which depend on the vehicle's name.
    let name = vehicle_id.and_then(|id| host.vehicle_name(id));
    let seed = host.seed() ^ name.map_or(0, name_hash);
    let interpreter =
        Interpreter::new(vehicle_id, seed).map_err(|error| Failure::error(error.to_string()))?;
    host.insert_state(owner, interpreter.clone());
    Ok(interpreter)
}

/// All the Lua that one request or one frame sets off, under one budget of work.
struct ScriptRun<'a, H> {
    host: &'a mut H,
    budget: Budget,
    /// The memory that all states use together.
    total_bytes: usize,
}

impl<'a, H: ScriptHost> ScriptRun<'a, H> {
    fn new(host: &'a mut H) -> Self {
        let total_bytes = host.states().map(|(_, state)| state.used_bytes()).sum();
        Self {
            host,
            budget: Budget::full(),
            total_bytes,
        }
    }

    /// Calls an entry point of `api/entries.lua` in the state of `owner`, and returns its result.
    fn call(&mut self, owner: Owner, entry: &str, argument: Value) -> Result<Value, Failure> {
        // A state that was created for a vehicle that is gone would never be freed.
        if let Owner::Vehicle(id) = owner
            && self.host.vehicle_name(id).is_none()
        {
            return Ok(Value::Nil);
        }

        let others_bytes = self
            .total_bytes
            .saturating_sub(state_bytes(self.host, owner));
        let interpreter = find_or_create_state(self.host, owner)?;
        let available_bytes = MAX_TOTAL_BYTES.saturating_sub(others_bytes);
        interpreter.set_memory_limit(available_bytes.clamp(MIN_STATE_BYTES, MAX_STATE_BYTES));

        let mut serve = |request| self.host.serve(owner, request);
        let result = interpreter
            .call(entry, &argument, &mut self.budget, &mut serve)
            .map_err(|error| self.abort(error, owner, &interpreter));
        self.total_bytes = others_bytes + state_bytes(self.host, owner);
        result
    }

    /// Cleans up after a call that was stopped, and returns the failure that explains it.
    fn abort(&mut self, error: CallError, owner: Owner, interpreter: &Interpreter) -> Failure {
        self.host.queue().take_all();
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
            self.host.remove_state(owner);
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
        self.host.raise_notice(message)
    }

    /// Runs the queued chunks. Any chunks that they queue run in the next of `rounds`.
    fn run_queued_chunks(&mut self, rounds: usize) -> Result<(), Failure> {
        for _ in 0..rounds {
            for chunk in self.host.queue().take_all() {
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
pub enum ChunkReply {
    /// The chunk is acknowledged. The value is its first result as text if the client has asked
    /// for that, and otherwise nil.
    Done(Value),
    /// The client has asked for the result of a chunk that does not compile. The game drops the
    /// compiler's message, and sends a reply with nothing in it.
    NotCompiled,
}

/// Runs a client's chunk in the state of `owner`, and then the chunks that it queues.
pub fn run_chunk(
    host: &mut impl ScriptHost,
    owner: Owner,
    chunk: Value,
    wants_result: bool,
) -> Result<ChunkReply, Failure> {
    let mut run = ScriptRun::new(host);
    let result = run.call(owner, "chunk", chunk)?;
    run.run_queued_chunks(MAX_QUEUE_ROUNDS)?;

    let Some(error) = error_text(&result) else {
        let value = if wants_result {
            result["result"].clone()
        } else {
            Value::Nil
        };
        return Ok(ChunkReply::Done(value));
    };

    // The game only logs an error unless the client wants the result. An error value that is not
    // text makes that logging fail, and so the request too (ge/extensions/tech/techCore.lua).
    let reaches_client =
        result["isUnprintable"].is_truthy() || (wants_result && result["isCompiled"].is_truthy());
    if reaches_client {
        // Programs catch errors, and would then take a gap in the mock for an answer of the game.
        if error.contains("attempt to call") && error.contains("(a nil value)") {
            let message = format!("Lua lacks a function: {error}");
            let _ = run.host.raise_notice(message);
        }
        return Err(Failure::error(error));
    }

    run.report_chunk_error(&error)?;
    if wants_result {
        Ok(ChunkReply::NotCompiled)
    } else {
        Ok(ChunkReply::Done(Value::Nil))
    }
}

/// Loads the named extensions into a vehicle's state.
pub fn load_extensions(
    host: &mut impl ScriptHost,
    vehicle_id: u32,
    names: &[&str],
) -> Result<(), Failure> {
    if names.is_empty() {
        return Ok(());
    }
    let names = names.iter().map(|name| name.to_string()).collect();
    let mut run = ScriptRun::new(host);
    run.call(Owner::Vehicle(vehicle_id), "load", names)?;
    run.run_queued_chunks(MAX_QUEUE_ROUNDS)
}

/// Passes a request of an unknown type to the extensions' `onSocketMessage` hooks, as the game does
/// (common/tech/techCommunication.lua). Returns their replies if one of them has handled it.
pub fn offer_to_extensions(
    host: &mut impl ScriptHost,
    owner: Owner,
    request: &Request,
) -> Result<Option<Vec<Reply>>, Failure> {
    let has_auto_extensions = match owner {
        Owner::Engine => host.has_auto_engine_extensions(),
        Owner::Vehicle(_) => host.has_auto_vehicle_extensions(),
    };
    if host.state(owner).is_none() && !has_auto_extensions {
        return Ok(None);
    }

    let mut run = ScriptRun::new(host);
    let result = run.call(owner, "request", request.table().clone().into())?;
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
pub fn run_frame(host: &mut impl ScriptHost, frame_s: f64) -> Result<(), Failure> {
    let owners = owners_due_for_frame(host);
    if owners.is_empty() && host.queue().is_empty() {
        return Ok(());
    }

    let mut run = ScriptRun::new(host);
    for owner in owners {
        let Err(failure) = run.call(owner, "frame", frame_s.into()) else {
            continue;
        };
        let vehicle_name = match owner {
            Owner::Engine => None,
            Owner::Vehicle(id) => run.host.vehicle_name(id),
        };
        let name = vehicle_name.map_or("the engine".to_owned(), |name| format!("'{name}'"));
        let message = format!(
            "the frame hooks of {name} are off; all hooks share a frame's limits. {failure}"
        );
        run.host.raise_notice(message)?;
        // The remaining states get a new budget. The failed hooks are off from here on, so they
        // cannot hold up a frame again.
        run.budget = Budget::full();
    }
    run.run_queued_chunks(1)
}

/// Returns the owners of the states that have frame hooks, and then of the states that must be
/// created because they have extensions in `auto/`.
fn owners_due_for_frame(host: &impl ScriptHost) -> Vec<Owner> {
    let mut owners = Vec::new();
    for (owner, state) in host.states() {
        if state.has_frame_hooks() {
            owners.push(owner);
        }
    }

    if host.state(Owner::Engine).is_none() && host.has_auto_engine_extensions() {
        owners.push(Owner::Engine);
    }
    if host.has_auto_vehicle_extensions() {
        let vehicles = host.vehicle_ids().map(Owner::Vehicle);
        owners.extend(vehicles.filter(|owner| host.state(*owner).is_none()));
    }
    owners
}
