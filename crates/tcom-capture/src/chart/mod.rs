//! Charts: tables of signals over time, for spreadsheets.

mod reader;
mod writer;

pub(crate) use reader::{looks_like, read};
pub use writer::ChartWriter;

/// The columns that drive a car, which are also the fields of `Control`.
const PEDALS: [&str; 5] = ["throttle", "brake", "steering", "parkingbrake", "clutch"];
/// The further columns of a written chart.
const READINGS: [&str; 6] = ["gear", "x", "y", "z", "speed", "rpm"];
/// A spreadsheet shows what follows this mark as text.
const TEXT_MARK: char = '\'';
/// Names the player's car where an empty cell could be taken to repeat the name above it.
const PLAYER: &str = "(player)";
