//! Feeds any bytes to each parser, and then uses what it has accepted. No part of the product
//! depends on this crate.

mod script;
mod targets;

pub use script::{Line, NAMED_FILES, read_script};
use targets::{captures, rules, wire, world};

/// Tells whether the input was accepted. It panics on a fault.
pub type Target = fn(&[u8]) -> bool;

/// Each by the name of its folder in `corpus/`.
pub const TARGETS: &[(&str, Target)] = &[
    ("chart", captures::chart),
    ("client_log", captures::client_log),
    ("frames", wire::frames),
    ("game_capture", captures::game_capture),
    ("level", world::level),
    ("pcd", captures::pcd),
    ("prefab_json", world::prefab_json),
    ("prefab_script", world::prefab_script),
    ("requests", world::requests),
    ("rules", rules::rules),
    ("sensor_file", world::sensor_file),
    ("tcap", captures::tcap),
];
