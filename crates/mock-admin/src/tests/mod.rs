//! Tests of the API, which hand requests to its router in this process.
//!
//! `rig` puts the router in front of a real server, whose backend is in `fakes`.

mod bodies;
mod fakes;
mod file_store;
mod files;
mod guard;
mod journal;
mod rig;
mod server;
mod uploads;
mod world;
