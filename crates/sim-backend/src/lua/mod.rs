//! Lua, as the game runs it: one state for the game engine and one for each vehicle, made on first
//! use.
//!
//! The game's API is written in Lua, under `api/`. It acts through the same handlers as a client's
//! requests.

mod convert;
mod interpreter;
mod meter;
mod patterns;

use std::collections::VecDeque;

use backend_api::{Notice, NoticeKind};
use interpreter::{Fault, MAX_STATE_BYTES};
pub use interpreter::{Interpreter, check_syntax, read_constructor};
use meter::{Budget, Excess};
use sim_core::VehicleId;
use tcom_protocol::{Failure, Reply, Value, table};

use crate::content::Side;
use crate::game::Game;
use crate::handlers::{Context, serve_lua};

/// For all states together.
const MAX_TOTAL_BYTES: usize = 512 << 20;
const MAX_QUEUED: usize = 4096;
/// Chunks that queue others are followed this far before a request is answered. The rest waits for
/// the next frame.
const MAX_GENERATIONS: usize = 8;

/// Whose state it is: a vehicle's, or else the game engine's.
pub type Owner = Option<VehicleId>;

#[derive(Debug, Clone, Default)]
pub struct Scripting {
    engine: Option<Interpreter>,
    /// What one state has sent to another.
    queue: VecDeque<(Owner, String)>,
}

impl Scripting {
    pub fn enqueue(&mut self, owner: Owner, chunk: String) -> Result<(), Failure> {
        let queued_bytes: usize = self.queue.iter().map(|(_, chunk)| chunk.len()).sum();
        if self.queue.len() == MAX_QUEUED || queued_bytes + chunk.len() > MAX_STATE_BYTES {
            return Err(Failure::error(format!(
                "at most {MAX_QUEUED} chunks, of {MAX_STATE_BYTES} bytes in all, may be queued"
            )));
        }
        self.queue.push_back((owner, chunk));
        Ok(())
    }
}

fn state(game: &mut Game, owner: Owner) -> &mut Option<Interpreter> {
    match owner {
        Some(id) => &mut game.vehicle_session_mut(id).lua,
        None => &mut game.scripting.engine,
    }
}

fn states(game: &Game) -> impl Iterator<Item = (Owner, &Interpreter)> {
    let of_vehicles = game
        .vehicle_sessions
        .iter()
        .filter_map(|(id, fittings)| Some((Some(*id), fittings.lua.as_ref()?)));
    game.scripting
        .engine
        .iter()
        .map(|state| (None, state))
        .chain(of_vehicles)
}

fn state_bytes(game: &Game, owner: Owner) -> usize {
    let own = owner.map_or(game.scripting.engine.as_ref(), |id| {
        game.vehicle_sessions.get(&id)?.lua.as_ref()
    });
    own.map_or(0, Interpreter::used_bytes)
}

/// One request, or one frame, with all the Lua that it sets off.
struct Run<'a, 'b> {
    context: &'a mut Context<'b>,
    budget: Budget,
    /// What all states hold.
    total_bytes: usize,
}

impl<'a, 'b> Run<'a, 'b> {
    fn new(context: &'a mut Context<'b>) -> Self {
        let total_bytes = states(context.game)
            .map(|(_, state)| state.used_bytes())
            .sum();
        Self {
            context,
            budget: Budget::full(),
            total_bytes,
        }
    }

    fn call(&mut self, owner: Owner, entry: &str, argument: Value) -> Result<Value, Failure> {
        let game = &mut *self.context.game;
        // A state that belongs to no vehicle would never go.
        if owner.is_some_and(|id| game.world.vehicle(id).is_none()) {
            return Ok(Value::Nil);
        }
        let make = |seed| {
            Interpreter::new(owner.map(|id| id.0), seed)
                .map_err(|error| Failure::error(error.to_string()))
        };
        let existing = state(game, owner).clone();
        let others_bytes = self
            .total_bytes
            .saturating_sub(existing.as_ref().map_or(0, Interpreter::used_bytes));
        let name = owner
            .and_then(|id| game.world.vehicle(id))
            .map(|vehicle| &vehicle.identity.name);
        let seed = game.world.seed ^ name.map_or(0, tcom_protocol::name_hash);
        let interpreter = existing.map_or_else(|| make(seed), Ok)?;
        *state(game, owner) = Some(interpreter.clone());
        interpreter.set_limit(
            MAX_TOTAL_BYTES
                .saturating_sub(others_bytes)
                .clamp(1 << 20, MAX_STATE_BYTES),
        );
        let context = &mut *self.context;
        let outcome = interpreter.call(entry, &argument, &mut self.budget, &mut |request| {
            serve_lua(context, owner, request)
        });
        let outcome = outcome.map_err(|fault| self.failure(fault, owner, &interpreter));
        self.total_bytes = others_bytes + state_bytes(self.context.game, owner);
        outcome
    }

    fn failure(&mut self, fault: Fault, owner: Owner, interpreter: &Interpreter) -> Failure {
        let game = &mut *self.context.game;
        game.scripting.queue.clear();
        // Near the limit the collections use up the work before the memory runs out.
        let hoard_bytes = if matches!(fault, Fault::Excess(Excess::Work)) {
            3
        } else {
            1
        } * MAX_STATE_BYTES
            / 4;
        let cause = match fault {
            // With so little room it could not even run the chunk that frees some.
            Fault::Excess(_) if interpreter.collect() > hoard_bytes => {
                owner
                    .is_none_or(|id| game.vehicle_sessions.contains_key(&id))
                    .then(|| state(game, owner).take());
                "not enough memory. Its globals held most of it, and are cleared.".to_owned()
            }
            Fault::Excess(Excess::Work) => {
                "it has used up its budget of work, by an endless loop or too large a job"
                    .to_owned()
            }
            Fault::Excess(Excess::Memory) => "not enough memory".to_owned(),
            Fault::Error(text) => text,
        };
        Failure::error(format!("Lua was stopped: {cause}"))
    }

    fn own_up(&mut self, error: &Value) -> Result<(), Failure> {
        let notice = |text| {
            Notice::new(
                NoticeKind::Lua,
                format!("a Lua chunk has failed: {}", String::from_utf8_lossy(text)),
            )
        };
        self.context.raise_notices(error.as_bytes().map(notice))
    }

    fn drain_queue(&mut self, generations: usize) -> Result<(), Failure> {
        for _ in 0..generations {
            for (owner, chunk) in std::mem::take(&mut self.context.game.scripting.queue) {
                let outcome = self.call(owner, "chunk", chunk.into())?;
                self.own_up(&outcome["error"])?;
            }
        }
        Ok(())
    }
}

/// What the client of a chunk is told.
pub enum Outcome {
    /// With its first result as text, if that was asked for.
    Done(Value),
    /// The game drops the compiler's message, and sends a reply with nothing in it.
    NotCompiled,
}

pub fn run_chunk(
    context: &mut Context,
    owner: Owner,
    chunk: Value,
    wants_result: bool,
) -> Result<Outcome, Failure> {
    let mut run = Run::new(context);
    let outcome = run.call(owner, "chunk", chunk)?;
    run.drain_queue(MAX_GENERATIONS)?;
    let is_seen =
        outcome["isUnprintable"].is_truthy() || (wants_result && outcome["isCompiled"].is_truthy());
    match outcome["error"].as_bytes() {
        None => Ok(Outcome::Done(
            wants_result.then(|| outcome["result"].clone()).into(),
        )),
        Some(text) if is_seen => {
            let text = String::from_utf8_lossy(text);
            // Programs catch errors, and would then take a gap in the mock for an answer of the
            // game.
            if text.contains("attempt to call") && text.contains("(a nil value)") {
                let _ = run.context.raise_notices([Notice::new(
                    NoticeKind::Lua,
                    format!("Lua lacks a function: {text}"),
                )]);
            }
            Err(Failure::error(text))
        }
        Some(_) => run.own_up(&outcome["error"]).map(|()| {
            if wants_result {
                Outcome::NotCompiled
            } else {
                Outcome::Done(Value::Nil)
            }
        }),
    }
}

pub fn load_extensions(
    context: &mut Context,
    id: VehicleId,
    names: &[&str],
) -> Result<(), Failure> {
    if names.is_empty() {
        return Ok(());
    }
    let mut run = Run::new(context);
    run.call(
        Some(id),
        "load",
        names.iter().map(|name| name.to_string()).collect(),
    )?;
    run.drain_queue(MAX_GENERATIONS)
}

/// Shows a request of an unknown type to the extensions. Gives their replies, if one has handled
/// it.
pub fn offer_request(context: &mut Context, owner: Owner) -> Result<Option<Vec<Reply>>, Failure> {
    let has_state = states(context.game).any(|(other, _)| other == owner);
    if !has_state
        && !context
            .installation
            .content
            .modules
            .has_automatic(Side::of(owner))
    {
        return Ok(None);
    }
    let (request, mut run) = (context.call.request.table().clone(), Run::new(context));
    let outcome = run.call(owner, "request", request.into())?;
    run.drain_queue(MAX_GENERATIONS)?;
    if let Some(text) = outcome["error"].as_bytes() {
        return Err(Failure::error(String::from_utf8_lossy(text)));
    }
    let reply = |fields: &Value| Reply(fields.as_table().cloned().unwrap_or(table! {}));
    Ok(outcome["replies"]
        .as_list()
        .map(|replies| replies.iter().map(reply).collect()))
}

/// Calls the extensions' frame hooks, and runs what is queued.
pub fn run_frame(context: &mut Context, frame_s: f64) -> Result<(), Failure> {
    let (game, modules) = (&*context.game, &context.installation.content.modules);
    let mut due: Vec<_> = states(game)
        .filter(|(_, state)| state.wants_frames())
        .map(|(owner, _)| owner)
        .collect();
    due.extend(
        (game.scripting.engine.is_none() && modules.has_automatic(Side::Engine)).then_some(None),
    );
    if modules.has_automatic(Side::Vehicle) {
        let is_new = |id: &VehicleId| {
            game.vehicle_sessions
                .get(id)
                .is_none_or(|fittings| fittings.lua.is_none())
        };
        due.extend(
            game.world
                .vehicles()
                .map(|(id, _)| id)
                .filter(is_new)
                .map(Some),
        );
    }
    if due.is_empty() && game.scripting.queue.is_empty() {
        return Ok(());
    }
    let mut run = Run::new(context);
    for owner in due {
        if let Err(failure) = run.call(owner, "frame", frame_s.into()) {
            let vehicle = owner.and_then(|id| run.context.game.world.vehicle(id));
            let name = vehicle.map_or("the engine".to_owned(), |vehicle| {
                format!("'{}'", vehicle.identity.name)
            });
            let message = format!(
                "the frame hooks of {name} are off; all hooks share a frame's limits. {failure}"
            );
            run.context
                .raise_notices([Notice::new(NoticeKind::Lua, message)])?;
            // That hook is off now, so the others cannot be held up again.
            run.budget = Budget::full();
        }
    }
    run.drain_queue(1)
}

#[cfg(test)]
mod tests;
