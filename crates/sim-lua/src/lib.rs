//! Lua, as the game runs it: one state for the game engine and one for each vehicle, each created
//! when it is first used.
//!
//! The backend comes in through [`run_chunk`], [`load_extensions`], [`offer_to_extensions`] and
//! [`run_frame`]. Each starts a `run`, which holds one budget of work for all the Lua that
//! the request or the frame sets off. The run calls an entry point of a state's [`Interpreter`],
//! and then runs the chunks that states have queued for each other.
//!
//! This crate knows nothing of the world. A [`ScriptHost`] keeps the states, and serves their
//! requests.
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
//! | `sandbox`, `tables`, `strings`, `patterns` | metered versions of standard functions |
//! | `compatibility` | the functions of LuaJIT that Lua 5.2 lacks |
//! | `loader` | `mock.loadOnFirstUse` and `mock.loadFile` |
//! | `support` | `mock.ask`, and the other helpers from which the API is built |
//! | `helpers`, `common`, `extensions` | the API that all states have |
//! | `entries` | the entry points that Rust calls |
//! | `scene`, `engine` | the API of the game engine's state only |
//! | `vehicle`, `drivetrain`, `electrics`, `ai` | the API of a vehicle's state only |
//! | `modules` | the index of the modules that the game's request handlers call |
//!
//! Larger families lie under `api/on_demand/`, and are listed in `sources::ON_DEMAND_API`. A
//! state compiles such a file only when a chunk first uses something of it.
//!
//! An error inside the API reaches the client as `[mock]:<line>: ...`, and may name a parameter or
//! a local of these files.

mod convert;
mod host;
mod interpreter;
mod meter;
mod owner;
mod patterns;
mod primitives;
mod queue;
mod run;
mod sources;
mod standalone;
#[cfg(test)]
mod tests;

pub use host::ScriptHost;
pub use interpreter::{Interpreter, Served};
pub use owner::Owner;
pub use queue::ChunkQueue;
pub use run::{ChunkReply, load_extensions, offer_to_extensions, run_chunk, run_frame};
pub use standalone::{check_syntax, eval_table_constructor};
