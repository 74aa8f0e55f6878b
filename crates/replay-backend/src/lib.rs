//! A backend that answers a live client from captures. It knows no physics and opens no socket.
//!
//! At start-up, [`Recording::load`] reads the captures through. The exchanges (a request with its
//! reply) go into a store, and memory keeps only a small index of them (`index`). A recording is
//! divided into runs, each of which ends with a `Quit`.
//!
//! [`ReplayBackend`] then takes each live request through these stages:
//!
//! 1. With `--on-miss sim`, `fallback` passes the request to a second backend, so that its world
//!    keeps up with the client.
//! 2. `handshake` answers the requests with which a client connects. For any other request,
//!    `matching` searches the current run, in the way that `--match` selects.
//! 3. If there is a match, `streams` advances the streaming sensors to the time of that exchange,
//!    and `live_sensors` converts its images and point clouds to the form that the live client
//!    asked for. If there is a miss, the client gets the fallback's reply or an error.
//! 4. `vehicle_ports` replaces the vehicle ports in the reply by this server's own.
//!
//! `summary` counts the misses and the unused records. The server's owner reads them through a
//! [`ReplayMonitor`], to decide whether the run has failed.
//!
//! Throughout the crate, a *query* is a request that is sent for its reply, and a *setter* is one
//! that is sent for its effect.

mod backend;
mod empty_maps;
mod fallback;
mod handshake;
mod index;
mod live_sensors;
mod matching;
mod recording;
mod streams;
mod summary;
mod vehicle_ports;

pub use backend::ReplayBackend;
pub use recording::Recording;
pub use summary::{ReplayMonitor, Summary};
