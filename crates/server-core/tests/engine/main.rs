//! The engine with a fake backend, in virtual time and without sockets.

mod clocks;
mod commands;
mod fake_backend;
mod order;
mod playback;
mod ports;
mod rig;
mod rules;
