//! The server's logic without its I/O. This crate opens no socket, starts no thread, and is told
//! the time.
//!
//! [`Engine`] stands between the clients and a [`Backend`](backend_api::Backend). Its owner calls
//! [`Engine::start`] once, and then repeats four calls:
//!
//! 1. [`Engine::handle_event`] for each [`Event`]: a connection, a decoded frame, a finished job,
//!    or a [`Command`] of the HTTP API.
//! 2. [`Engine::work`] until it returns false. Each call runs one frame or serves one request.
//! 3. [`Engine::poll_output`] after each call of the other three, for the [`Output`]s to carry out:
//!    frames to write, sockets to close, jobs to start.
//! 4. [`Engine::poll_timeout`], to learn how long the owner may sleep if no event comes.
//!
//! The crate `tcom-server` does this with tokio. [`LocalServer`] drives the same engine with no
//! sockets and no waiting, for playing captures, for a replay's fallback and for tests.
//!
//! The engine has two halves. [`Frontend`] knows the connections, and takes each request past the
//! taps, the rules and the journal; a proxy uses that half alone. The module `engine` decides when
//! a request is served and when a frame runs, and carries out the backend's effects.
//!
//! One call goes out of the core and returns at once: a reply that announces a vehicle's port needs
//! the port's number, so ports are opened through the owner's [`Listeners`].

mod command;
mod engine;
mod event;
mod frontend;
mod local;
mod notices;
mod options;
mod rules_handle;

pub use command::{BackendSwitch, Command, CommandError, Completion, Done, SimulationFn};
pub use engine::{Engine, LocalAnswer, PlayedRequest};
pub use event::{Event, Outgoing, Output, ReceivedFrame, SocketId};
pub use frontend::{
    Admitted, ClientEvent, Frontend, Incoming, ListenError, Listeners, Peer, Response,
};
pub use local::LocalServer;
pub use notices::{NoticeReport, Notices, RefusalPolicy};
pub use options::{ClockMode, OnQuit, Options, VehiclePortMode};
pub use rules_handle::{RulesHandle, SharedState};
