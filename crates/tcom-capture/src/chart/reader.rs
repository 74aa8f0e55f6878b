//! Reads a typed chart of inputs, as people and spreadsheets save it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use csv::{ReaderBuilder, StringRecord};
use tcom_protocol::requests::LEVER_FIELD;
use tcom_protocol::{Dialect, Frame, Framing, Table, msgpack, table};

use super::{PEDALS, PLAYER, READINGS, TEXT_MARK};
use crate::{CaptureError, Event, Message, Place, Progress, Record, input};

/// A chart is sorted, so it is read whole.
const MAX_BYTES: u64 = 256 << 20;
/// An hour of four cars at 60 Hz fits.
const MAX_ROWS: usize = 1_000_000;
const MAX_ROW_BYTES: u64 = 1 << 20;
const MAX_TIME_S: f64 = 1e6;
/// The positions of an automatic's lever, and the `gear` of `Control` that selects each.
const LEVER: [(&str, f64); 6] = [
    ("R", -1.0),
    ("N", 0.0),
    ("P", 1.0),
    ("D", 2.0),
    ("S", 3.0),
    ("M", 6.0),
];

/// Whether a file that starts so is meant as a chart.
pub fn looks_like(path: &Path, start: &[u8]) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    [".csv", ".tsv"]
        .iter()
        .any(|ending| name.trim_end_matches(".gz").ends_with(ending))
        || find_header(&String::from_utf8_lossy(start)).is_some()
}

/// A `Control` for each row, by time.
pub fn read(path: &Path, progress: &Progress) -> Result<Vec<Record>, CaptureError> {
    let mut bytes = Vec::new();
    input::open(path, progress)?
        .take(MAX_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| CaptureError::in_file(path, error))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(CaptureError::in_file(
            path,
            format_args!("a chart may have at most {MAX_BYTES} bytes"),
        ));
    }
    // What is not UTF-8 comes from Excel's plain "CSV".
    let text = String::from_utf8(bytes).unwrap_or_else(|error| {
        encoding_rs::WINDOWS_1252
            .decode(error.as_bytes())
            .0
            .into_owned()
    });
    let text = if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text
    };
    let file = Place::start(path);
    let (delimiter, header_line) = find_header(&text).ok_or_else(|| {
        Place {
            number: 1,
            ..file.clone()
        }
        .error("no row has a 'time' column beside others")
    })?;

    let (mut columns, mut records) = (Vec::new(), Vec::new());
    let (mut chart, has_lone_quote) = (
        Chart::new(&text, delimiter),
        text.matches('"').count() % 2 == 1,
    );
    for (line, row) in rows(&text, delimiter).filter(|(line, _)| *line >= header_line) {
        let place = Place {
            number: line,
            ..file.clone()
        };
        let row = row.ok_or_else(|| {
            place.error(format_args!(
                "the row is over {MAX_ROW_BYTES} bytes long; is a quote open?"
            ))
        })?;
        if has_lone_quote && row.iter().any(|cell| cell.contains('\n')) {
            return Err(place.error("a quote is not closed"));
        }
        if line == header_line {
            columns = read_header(&row, &place)?;
            chart.is_converted = ["x", "y", "z"]
                .iter()
                .all(|name| row.iter().any(|heading| heading == *name));
        } else if !is_header(&row) && !row[0].starts_with("# ") && !is_units(&row) {
            chart.place = place.clone();
            if records.len() == MAX_ROWS {
                return Err(place.error(format_args!(
                    "a chart may have at most {MAX_ROWS} rows; split it"
                )));
            }
            let record = chart
                .read_row(&columns, &row)
                .map_err(|cause| place.error(cause))?;
            records.push(Record { place, ..record });
        }
    }
    records.sort_by(|one, other| one.time_s.total_cmp(&other.time_s));
    Ok(records)
}

/// The rows that are not empty, each with its line. `None` stands for one that is too long.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = (u64, Option<StringRecord>)> {
    let mut reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes().take(0));
    let all = std::iter::from_fn(move || {
        let (mut row, start) = (StringRecord::new(), reader.position().clone());
        reader.get_mut().set_limit(MAX_ROW_BYTES);
        let is_read = reader.read_record(&mut row).unwrap_or(true);
        // A row's position is where the one before it ended.
        let blank_lines = text.as_bytes()[start.byte() as usize..]
            .iter()
            .take_while(|byte| **byte == b'\n')
            .count();
        let is_cut = reader.get_ref().limit() == 0;
        (is_read || is_cut).then(|| (start.line() + blank_lines as u64, (!is_cut).then_some(row)))
    });
    all.filter(|(_, row)| {
        row.as_ref()
            .is_none_or(|row| row.iter().any(|cell| !cell.is_empty()))
    })
}

fn find_header(text: &str) -> Option<(u8, u64)> {
    const MAX_TITLE_ROWS: usize = 50;
    let with = |delimiter| {
        rows(text, delimiter)
            .take(MAX_TITLE_ROWS)
            .find(|(_, row)| row.as_ref().is_some_and(is_header))
            .map(|(line, _)| (delimiter, line))
    };
    b",;\t|"
        .iter()
        .copied()
        .filter_map(with)
        .min_by_key(|(_, line)| *line)
}

fn is_header(row: &StringRecord) -> bool {
    row.iter().filter(|cell| !cell.is_empty()).count() > 1
        && row.iter().any(|cell| name_and_unit(cell).0 == "time")
}

/// A row that only confirms the usual units.
fn is_units(row: &StringRecord) -> bool {
    row.iter()
        .all(|cell| ["", "-", "s", "0-1"].contains(&cell.trim_matches(['(', ')', '[', ']'])))
}

/// `parkingbrake` and `%` for `Parking brake (%)`.
fn name_and_unit(heading: &str) -> (String, String) {
    let heading = heading.to_lowercase();
    let (name, unit) = heading
        .split_once(['(', '['])
        .or(heading.strip_suffix("_s").zip(Some("s")))
        .unwrap_or((&heading, ""));
    (
        name.chars()
            .filter(|letter| letter.is_alphanumeric())
            .collect(),
        unit.trim_matches([')', ']', ' ']).to_owned(),
    )
}

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Time,
    Vehicle,
    Gear,
    Pedal(&'static str),
    Other,
    /// It has no heading, so it must be empty.
    Unnamed,
}

/// Each column, and what its numbers are multiplied by.
fn read_header(row: &StringRecord, place: &Place) -> Result<Vec<(Column, f64)>, CaptureError> {
    let mut columns = Vec::new();
    for heading in row {
        let (name, unit) = name_and_unit(heading);
        let column = match name.as_str() {
            "time" => Column::Time,
            "vehicle" => Column::Vehicle,
            "gear" => Column::Gear,
            "" => Column::Unnamed,
            name => PEDALS
                .into_iter()
                .find(|pedal| *pedal == name)
                .map_or(Column::Other, Column::Pedal),
        };
        let scale = match (column, unit.as_str()) {
            (Column::Time, "" | "s" | "sec" | "seconds")
            | (Column::Pedal(_), "" | "-" | "0-1" | "0..1" | "-1..1") => 1.0,
            (Column::Time, "ms") => 0.001,
            (Column::Pedal(_), "%") => 0.01,
            (Column::Time | Column::Pedal(_), _) => {
                let known = if column == Column::Time {
                    "s or ms"
                } else {
                    "% or none"
                };
                return Err(place.error(format_args!(
                    "the unit of '{heading}' is not known; use {known}"
                )));
            }
            _ => 1.0,
        };
        if column == Column::Other && !READINGS.contains(&name.as_str()) {
            let is_near = |known: &&str| {
                strsim::damerau_levenshtein(known, &name.replace("break", "brake")) <= 1
                    || name.len() > 3 && known.starts_with(&name)
            };
            match PEDALS.into_iter().chain(["vehicle", "gear"]).find(is_near) {
                Some(known) => {
                    return Err(place.error(format_args!(
                        "column '{heading}' is not known; is it '{known}'?"
                    )));
                }
                None => place.warn(format_args!(
                    "column '{heading}' drives nothing, and is ignored"
                )),
            }
        } else if !matches!(column, Column::Other | Column::Unnamed)
            && columns.iter().any(|(other, _)| *other == column)
        {
            return Err(place.error(format_args!("two columns are named '{heading}'")));
        }
        columns.push((column, scale));
    }
    if !columns
        .iter()
        .any(|(column, _)| matches!(column, Column::Gear | Column::Pedal(_)))
    {
        return Err(place.error(format_args!(
            "no column drives the car; give any of {}, gear",
            PEDALS.join(", ")
        )));
    }
    Ok(columns)
}

#[derive(Default)]
struct Chart {
    delimiter: u8,
    /// Whether some cell has a comma between two digits, though commas do not part the cells.
    has_decimal_commas: bool,
    /// Whether `capture convert` has written it, so that its cells are what a vehicle reported.
    is_converted: bool,
    /// The warnings that a converted chart has had, so that each is logged once.
    warnings: BTreeSet<&'static str>,
    /// The place of the row that is being read.
    place: Place,
    time_s: f64,
    /// For each vehicle: its connection, its rows so far, and the time of the last.
    vehicles: BTreeMap<Arc<str>, (u64, u32, f64)>,
}

impl Chart {
    fn new(text: &str, delimiter: u8) -> Self {
        let is_decimal = |three: &[u8]| {
            three[0].is_ascii_digit() && three[1] == b',' && three[2].is_ascii_digit()
        };
        let has_decimal_commas = delimiter != b',' && text.as_bytes().windows(3).any(is_decimal);
        Self {
            delimiter,
            has_decimal_commas,
            ..Self::default()
        }
    }

    /// Refuses a time such as `1.500` where its mark may just as well set off thousands.
    fn check_time(&self, cell: &str, is_in_ms: bool) -> Result<(), String> {
        let Some((whole, decimals)) = cell.split_once(['.', ',']) else {
            return Ok(());
        };
        let looks_grouped =
            (1..=3).contains(&whole.len()) && !whole.starts_with('0') && decimals.len() == 3;
        let is_doubtful = match (cell.contains('.'), self.delimiter) {
            (true, b',') | (false, b';') => false,
            (true, _) => is_in_ms || self.has_decimal_commas,
            (false, _) => is_in_ms,
        };
        if looks_grouped && is_doubtful {
            return Err(format!(
                "the time '{cell}' may be {whole}{decimals} with a thousands separator, or a fraction; \
                save the times without thousands separators, or with another number of decimals"
            ));
        }
        Ok(())
    }

    /// An empty cell is the player's car, but in all other columns it repeats the cell above.
    fn check_unnamed_row(&mut self) -> Result<(), String> {
        let Some(name) = self.vehicles.keys().find(|name| !name.is_empty()) else {
            return Ok(());
        };
        if !self.is_converted {
            return Err(format!(
                "the vehicle is empty below a named one; repeat the name, such as '{name}', or write {PLAYER} for the player's car"
            ));
        }
        self.warn_once(
            "an empty vehicle is the player's car, and does not repeat the name above it",
        );
        Ok(())
    }

    fn warn_once(&mut self, warning: &'static str) {
        if self.warnings.insert(warning) {
            self.place.warn(warning);
        }
    }

    fn add_gear(&mut self, control: &mut Table, cell: &str) -> Result<(), String> {
        let letter = cell
            .trim_end_matches(|digit: char| digit.is_ascii_digit())
            .to_ascii_uppercase();
        let Some((_, position)) = LEVER.iter().find(|(known, _)| *known == letter) else {
            let gear = number(cell, 1.0)
                .filter(|gear| gear.fract() == 0.0 && (-1.0..=24.0).contains(gear));
            let rule = || {
                format!(
                    "gear must be a whole number from -1, or one of R, N, P, D, S and M, not '{cell}'"
                )
            };
            control.push("gear", gear.ok_or_else(rule)?);
            return Ok(());
        };
        // In S the gearbox picks the gear that a recording shows, and M starts in the first.
        if cell.len() > 1 && letter != "S" && !cell.eq_ignore_ascii_case("M1") {
            if !self.is_converted {
                return Err(format!(
                    "gear '{cell}' cannot be selected, since control() only moves an automatic's lever; write {letter}, or a number on a manual"
                ));
            }
            self.warn_once("a gear such as M3 cannot be selected, so only its letter is played");
        }
        control.push("gear", *position);
        if *position > 0.0 {
            control.push(LEVER_FIELD, letter);
        }
        Ok(())
    }

    fn read_row(
        &mut self,
        columns: &[(Column, f64)],
        row: &StringRecord,
    ) -> Result<Record, String> {
        let (mut control, mut vehicle) = (table! { "type" => "Control" }, "");
        let cells = row.iter().enumerate().filter(|(_, cell)| !cell.is_empty());
        for ((column, scale), cell) in cells.map(|(index, cell)| {
            (
                columns
                    .get(index)
                    .copied()
                    .unwrap_or((Column::Unnamed, 1.0)),
                cell,
            )
        }) {
            let within = |name: &str, least: f64, most: f64| {
                let fitting = number(cell, scale).filter(|number| (least..=most).contains(number));
                fitting.ok_or_else(|| {
                    format!("{name} must be a number from {least} to {most}, not '{cell}'")
                })
            };
            match column {
                Column::Time => {
                    self.check_time(cell, scale < 1.0)?;
                    self.time_s = within("time, in seconds,", 0.0, MAX_TIME_S)?;
                }
                Column::Vehicle => vehicle = cell.strip_prefix(TEXT_MARK).unwrap_or(cell),
                Column::Gear => self.add_gear(&mut control, cell)?,
                Column::Pedal(name) => control.push(
                    name,
                    within(name, if name == "steering" { -1.0 } else { 0.0 }, 1.0)?,
                ),
                Column::Unnamed => {
                    return Err(format!(
                        "'{cell}' stands under no heading; with decimal commas, separate the cells by semicolons"
                    ));
                }
                Column::Other => {}
            }
        }
        if vehicle.is_empty() {
            self.check_unnamed_row()?;
        } else if vehicle.eq_ignore_ascii_case(PLAYER) {
            vehicle = "";
        }
        let next_connection = self.vehicles.len() as u64 + 1;
        let (connection, rows, last_s) =
            self.vehicles
                .entry(vehicle.into())
                .or_insert((next_connection, 0, 0.0));
        if self.time_s < *last_s {
            return Err(format!("time runs back from {last_s} to {}", self.time_s));
        }
        control.push("_id", *rows);
        (*rows, *last_s) = (*rows + 1, self.time_s);
        // All rows are held, and the bytes alone take a fraction of the room.
        let payload = Bytes::copy_from_slice(&msgpack::encode(&control, &Dialect::plain()));
        let request = Message::raw(Frame {
            framing: Framing::Binary,
            payload,
        });
        Ok(Record::new(
            self.time_s,
            *connection,
            Some(vehicle.into()),
            Event::Request(request),
        ))
    }
}

fn number(cell: &str, scale: f64) -> Option<f64> {
    let (digits, scale) = cell
        .strip_suffix('%')
        .map_or((cell, scale), |digits| (digits, 0.01));
    digits
        .trim_start_matches(TEXT_MARK)
        .trim()
        .replace(',', ".")
        .replace('−', "-")
        .parse()
        .ok()
        .map(|number: f64| number * scale)
}
