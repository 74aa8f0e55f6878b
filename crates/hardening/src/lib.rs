//! Fuzz targets for everything that parses untrusted bytes. No part of the product depends on this
//! crate.
//!
//! Each entry of [`TARGETS`] feeds arbitrary bytes to one parser, and then uses whatever the parser
//! has accepted: it converts and replays a capture, applies rules, or runs a world. The `libfuzzer`
//! binary, which the `fuzz` script builds and starts, mutates the files in `corpus/` and calls one
//! target with each result.
//!
//! The tests in `tests/hardening/` run every corpus file through its target. They also read the
//! scripts in `corpus/requests/` with [`read_script`], and send their requests, some of them
//! mutated, to a whole server.

mod replies;
mod script;
mod targets;

pub use replies::may_reply_with_nan;
pub use script::{ScriptLine, USER_FILES, read_script};
use targets::{captures, rules, simulation, wire};

/// A fuzz target returns whether it has accepted the input, and panics if it finds a bug.
pub type FuzzTarget = fn(&[u8]) -> bool;

/// All fuzz targets, each with the name of its folder in `corpus/`.
pub const TARGETS: &[(&str, FuzzTarget)] = &[
    ("chart", captures::input_table),
    ("client_log", captures::client_log),
    ("frames", wire::frames),
    ("game_capture", captures::game_capture),
    ("level", simulation::level),
    ("pcd", captures::pcd),
    ("prefab_json", simulation::prefab_json),
    ("prefab_script", simulation::prefab_script),
    ("requests", simulation::requests),
    ("rules", rules::rules),
    ("sensor_file", simulation::sensor_file),
    ("tcap", captures::tcap),
];
