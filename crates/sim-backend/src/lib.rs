//! Answers BeamNG.tech requests from the simulation.
//!
//! This crate turns wire messages into calls on `sim-core`, and leaves the formats of files to
//! `sim-content`. It opens no socket. The server drives it through [`SimBackend`], which holds the
//! state in two parts: `Game` is everything that a restart of the game resets, and `Installation`
//! is what surrounds the game, such as the data files.
//!
//! 1. At start-up, the owner reads the data files into [`sim_content::Content`], calls
//!    [`SimBackend::new`], and may load a scenario with [`SimBackend::start_in_scenario`].
//! 2. For each request the server calls `Backend::handle`, and `handlers` picks the function that
//!    serves the request's type. A handler reads or edits the game, with the help of
//!    `readings`, `sensors` and the like. A reply that needs rendering is handed
//!    to the server as a job for another thread.
//! 3. For each frame the server calls `Backend::run_frame`. That runs Lua's frame hooks, moves
//!    the world, and updates `sensors` and `logging`.
//! 4. When a client quits, `Backend::restart` puts the game back to its state at start-up.
//!
//! The HTTP API and the viewer reach the world through `simulation` and `viewer`.

mod ai_notices;
mod backend;
mod captures;
mod game;
mod geometry;
mod handlers;
mod installation;
mod logging;
mod platoon;
mod race;
mod readings;
mod sensors;
mod traffic;
mod vehicle_session;
mod viewer;

pub use backend::{LaunchFlags, LaunchSource, SimBackend, StartError};
pub use installation::ReportedPaths;
pub use sim_core::vehicle::Physics;
pub use viewer::map_view_of_prefab;
