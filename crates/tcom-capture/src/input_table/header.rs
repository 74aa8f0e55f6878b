//! Finds the header row of an input table, and works out what its columns mean.

use csv::StringRecord;

use super::rows::split_rows;
use super::{INPUT_COLUMNS, READING_COLUMNS};
use crate::{CaptureError, Location};

/// How many rows are searched for the header. Titles and notes may stand above it.
const MAX_SEARCHED_ROWS: usize = 50;

/// The line of a table's header row, and the delimiter with which it was found.
pub struct HeaderRow {
    pub line: u64,
    pub delimiter: u8,
}

/// The meaning of a column.
#[derive(Clone, Copy, PartialEq)]
pub enum ColumnKind {
    Time,
    Vehicle,
    Gear,
    /// One of [`INPUT_COLUMNS`].
    Input(&'static str),
    /// A column with any other heading.
    Ignored,
    /// A column without a heading, whose cells must be empty.
    Unnamed,
}

/// The meaning and the unit of a column.
#[derive(Clone, Copy)]
pub struct Column {
    pub kind: ColumnKind,
    /// The factor that converts the column's numbers to seconds or to fractions.
    pub scale: f64,
}

impl Column {
    /// The column of a cell that lies beyond the end of the header row.
    pub const UNNAMED: Self = Self {
        kind: ColumnKind::Unnamed,
        scale: 1.0,
    };
}

/// A heading in normal form. `Parking brake (%)` has the name `parkingbrake` and the unit `%`.
struct Heading {
    name: String,
    unit: String,
}

impl Heading {
    fn parse(cell: &str) -> Self {
        let cell = cell.to_lowercase();
        let (name, unit) = if let Some(name_and_unit) = cell.split_once(['(', '[']) {
            name_and_unit
        } else if let Some(name) = cell.strip_suffix("_s") {
            (name, "s")
        } else {
            (cell.as_str(), "")
        };
        Self {
            name: name.replace(|letter: char| !letter.is_alphanumeric(), ""),
            unit: unit.trim_matches([')', ']', ' ']).to_owned(),
        }
    }
}

/// Tries each usual delimiter, and returns the earliest header row that any of them finds.
pub fn find_header(text: &str) -> Option<HeaderRow> {
    let find_with = |delimiter| {
        let row = split_rows(text, delimiter)
            .take(MAX_SEARCHED_ROWS)
            .find(|row| row.cells.as_ref().is_some_and(is_header))?;
        Some(HeaderRow {
            line: row.line,
            delimiter,
        })
    };
    let delimiters = b",;\t|".iter().copied();
    delimiters
        .filter_map(find_with)
        .min_by_key(|header| header.line)
}

/// Returns whether a row has a `time` heading and at least one other.
pub fn is_header(cells: &StringRecord) -> bool {
    cells.iter().filter(|cell| !cell.is_empty()).count() > 1
        && cells.iter().any(|cell| Heading::parse(cell).name == "time")
}

/// Returns the column of each cell in the header row. Fails on an unknown unit, a misspelt or
/// repeated heading, and a table that drives nothing.
pub fn parse_header(
    cells: &StringRecord,
    location: &Location,
) -> Result<Vec<Column>, CaptureError> {
    let mut columns: Vec<Column> = Vec::new();
    for cell in cells {
        let Heading { name, unit } = Heading::parse(cell);
        let kind = column_kind(&name);
        let scale = unit_scale(kind, &unit).map_err(|known_units| {
            location.error(format_args!(
                "the unit of '{cell}' is not known; use {known_units}"
            ))
        })?;

        match kind {
            ColumnKind::Unnamed => {}
            ColumnKind::Ignored if READING_COLUMNS.contains(&name.as_str()) => {}
            ColumnKind::Ignored => {
                if let Some(known) = similar_heading(&name) {
                    return Err(location.error(format_args!(
                        "column '{cell}' is not known; is it '{known}'?"
                    )));
                }
                location.warn(format_args!(
                    "column '{cell}' drives nothing, and is ignored"
                ));
            }
            _ if columns.iter().any(|column| column.kind == kind) => {
                return Err(location.error(format_args!("two columns are named '{cell}'")));
            }
            _ => {}
        }
        columns.push(Column { kind, scale });
    }

    let drives = |column: &Column| matches!(column.kind, ColumnKind::Gear | ColumnKind::Input(_));
    if !columns.iter().any(drives) {
        return Err(location.error(format_args!(
            "no column drives the car; give any of {}, gear",
            INPUT_COLUMNS.join(", ")
        )));
    }
    Ok(columns)
}

fn column_kind(name: &str) -> ColumnKind {
    match name {
        "time" => ColumnKind::Time,
        "vehicle" => ColumnKind::Vehicle,
        "gear" => ColumnKind::Gear,
        "" => ColumnKind::Unnamed,
        _ => {
            let input = INPUT_COLUMNS.into_iter().find(|input| *input == name);
            input.map_or(ColumnKind::Ignored, ColumnKind::Input)
        }
    }
}

/// Returns the factor for the numbers of a column in `unit`. The error lists the known units.
fn unit_scale(kind: ColumnKind, unit: &str) -> Result<f64, &'static str> {
    match (kind, unit) {
        (ColumnKind::Time, "" | "s" | "sec" | "seconds") => Ok(1.0),
        (ColumnKind::Time, "ms") => Ok(0.001),
        (ColumnKind::Time, _) => Err("s or ms"),
        (ColumnKind::Input(_), "" | "-" | "0-1" | "0..1" | "-1..1") => Ok(1.0),
        (ColumnKind::Input(_), "%") => Ok(0.01),
        (ColumnKind::Input(_), _) => Err("% or none"),
        _ => Ok(1.0),
    }
}

/// Returns the known heading of which `name` is probably a misspelling or an abbreviation.
fn similar_heading(name: &str) -> Option<&'static str> {
    // "break" is a common mistake, but is two edits away from "brake".
    let corrected = name.replace("break", "brake");
    let mut known_headings = INPUT_COLUMNS.into_iter().chain(["vehicle", "gear"]);
    known_headings.find(|known| {
        let is_misspelling = strsim::damerau_levenshtein(known, &corrected) <= 1;
        let is_abbreviation = name.len() > 3 && known.starts_with(name);
        is_misspelling || is_abbreviation
    })
}
