//! Input tables: CSV files of driving inputs over time, which users edit in spreadsheets. The
//! manual and all messages call them charts.
//!
//! To read a table, `reader` decodes the file, and `rows` splits it into rows. `header` finds the
//! header row and the delimiter, and works out what each column means. `row_parser` then turns each
//! further row into a `Control` request. In the other direction, `writer` makes a table from the
//! `Control` requests and sensor polls of a recording.

mod header;
mod reader;
mod row_parser;
mod rows;
mod writer;

pub(crate) use reader::{is_input_table, read};
pub use writer::InputTableWriter;

/// The columns of continuous driving inputs. Their names are also fields of the `Control` request.
const INPUT_COLUMNS: [&str; 5] = ["throttle", "brake", "steering", "parkingbrake", "clutch"];
/// The columns of sensor readings, which a written table has by default after the inputs.
const READING_COLUMNS: [&str; 6] = ["gear", "x", "y", "z", "speed", "rpm"];
/// A spreadsheet treats a cell that starts with this character as plain text.
const TEXT_PREFIX: char = '\'';
/// The name of the player's car, for tables in which an empty cell would seem to repeat the name
/// above it.
const PLAYER_NAME: &str = "(player)";
