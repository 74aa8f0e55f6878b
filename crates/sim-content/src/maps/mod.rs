//! Reads the roads of real maps.
//!
//! A level's data file may name one of two kinds of real map. [`opendrive`] groups the lanes of an
//! OpenDRIVE file into carriageways, which `carriageway` turns into roads. [`capture`] takes the
//! roads from the game's recorded replies, or has `navigraph` rebuild them from the recorded
//! navigation graph.

pub mod capture;
mod carriageway;
mod navigraph;
pub mod opendrive;
