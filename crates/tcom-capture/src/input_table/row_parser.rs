//! Turns the data rows of an input table into `Control` requests.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use csv::StringRecord;
use tcom_protocol::messages::{Control, LEVER_FIELD};
use tcom_protocol::{Dialect, Frame, Framing, Table, msgpack, table};

use super::header::{Column, ColumnKind};
use super::{PLAYER_NAME, TEXT_PREFIX};
use crate::{Event, Location, Message, Record};

const MAX_TIME_S: f64 = 1e6;
/// The positions of an automatic gearbox's lever, each with the `gear` of `Control` that selects
/// it.
const LEVER_POSITIONS: [(&str, f64); 6] = [
    ("R", -1.0),
    ("N", 0.0),
    ("P", 1.0),
    ("D", 2.0),
    ("S", 3.0),
    ("M", 6.0),
];

/// The state of the connection on which one vehicle's requests are sent.
struct VehicleConnection {
    number: u64,
    next_id: u32,
    /// The time of the vehicle's previous row.
    last_time_s: f64,
}

/// Parses the data rows of one table, which must be given in order.
#[derive(Default)]
pub struct RowParser {
    /// Whether `capture convert` wrote the table. Its cells are then what a vehicle reported, so
    /// some errors are only warnings.
    pub is_from_recording: bool,
    delimiter: u8,
    /// Whether some cell has a comma between two digits, although the delimiter is not a comma.
    has_decimal_commas: bool,
    /// The warnings that have been logged, so that none is repeated for later rows.
    logged_warnings: BTreeSet<&'static str>,
    /// The time of the latest row. A row with an empty time cell has the same time.
    time_s: f64,
    connections: BTreeMap<Arc<str>, VehicleConnection>,
}

impl RowParser {
    /// Creates a parser for the table whose whole text is `text`.
    pub fn new(text: &str, delimiter: u8) -> Self {
        let is_decimal_comma = |bytes: &[u8]| matches!(bytes, [b'0'..=b'9', b',', b'0'..=b'9']);
        let has_decimal_commas =
            delimiter != b',' && text.as_bytes().windows(3).any(is_decimal_comma);
        Self {
            delimiter,
            has_decimal_commas,
            ..Self::default()
        }
    }

    /// Converts a row into a `Control` request. An empty cell adds no field to the request, so that
    /// input keeps its value.
    pub fn parse(
        &mut self,
        columns: &[Column],
        cells: &StringRecord,
        location: &Location,
    ) -> Result<Record, String> {
        let mut control = table! { "type" => Control::TYPE.name() };
        let mut vehicle = "";
        for (index, cell) in cells.iter().enumerate() {
            if cell.is_empty() {
                continue;
            }
            let Column { kind, scale } = columns.get(index).copied().unwrap_or(Column::UNNAMED);
            match kind {
                ColumnKind::Time => {
                    let is_in_ms = scale < 1.0;
                    self.check_time_is_unambiguous(cell, is_in_ms)?;
                    self.time_s =
                        parse_in_range("time, in seconds,", cell, scale, 0.0, MAX_TIME_S)?;
                }
                ColumnKind::Vehicle => vehicle = cell.strip_prefix(TEXT_PREFIX).unwrap_or(cell),
                ColumnKind::Gear => self.add_gear(&mut control, cell, location)?,
                ColumnKind::Input(name) => {
                    let min = if name == "steering" { -1.0 } else { 0.0 };
                    control.push(name, parse_in_range(name, cell, scale, min, 1.0)?);
                }
                ColumnKind::Unnamed => {
                    return Err(format!(
                        "'{cell}' stands under no heading; with decimal commas, separate the cells \
                        by semicolons"
                    ));
                }
                ColumnKind::Ignored => {}
            }
        }

        if vehicle.is_empty() {
            self.check_empty_vehicle(location)?;
        } else if vehicle.eq_ignore_ascii_case(PLAYER_NAME) {
            vehicle = "";
        }
        self.make_record(vehicle, control, location)
    }

    /// Gives `control` the next `_id` on the connection of `vehicle`, and wraps it in a record.
    fn make_record(
        &mut self,
        vehicle: &str,
        mut control: Table,
        location: &Location,
    ) -> Result<Record, String> {
        let new_connection = VehicleConnection {
            number: self.connections.len() as u64 + 1,
            next_id: 0,
            last_time_s: 0.0,
        };
        let connection = self
            .connections
            .entry(vehicle.into())
            .or_insert(new_connection);
        if self.time_s < connection.last_time_s {
            return Err(format!(
                "time runs back from {} to {}",
                connection.last_time_s, self.time_s
            ));
        }
        control.push("_id", connection.next_id);
        connection.next_id += 1;
        connection.last_time_s = self.time_s;

        // All rows stay in memory, so only an exactly sized copy of the encoded request is kept. It
        // takes a fraction of the memory of the decoded table.
        let payload = Bytes::copy_from_slice(&msgpack::encode(&control, &Dialect::plain()));
        let request = Message::from_frame(Frame {
            framing: Framing::Binary,
            payload,
        });
        Ok(Record {
            time_s: self.time_s,
            world_frame: None,
            connection: connection.number,
            vehicle: Some(vehicle.into()),
            event: Event::Request(request),
            location: location.clone(),
        })
    }

    /// Rejects a time such as `1.500` if its separator could be either a decimal point or a
    /// thousands separator.
    fn check_time_is_unambiguous(&self, cell: &str, is_in_ms: bool) -> Result<(), String> {
        let Some((whole, decimals)) = cell.split_once(['.', ',']) else {
            return Ok(());
        };
        let looks_like_thousands =
            (1..=3).contains(&whole.len()) && !whole.starts_with('0') && decimals.len() == 3;

        // Commas between cells imply decimal points, and semicolons imply decimal commas. In any
        // other combination, milliseconds are likely to reach the thousands.
        let may_be_thousands_separator = if cell.contains('.') {
            self.delimiter != b',' && (is_in_ms || self.has_decimal_commas)
        } else {
            self.delimiter != b';' && is_in_ms
        };
        if looks_like_thousands && may_be_thousands_separator {
            return Err(format!(
                "the time '{cell}' may be {whole}{decimals} with a thousands separator, or a \
                fraction; save the times without thousands separators, or with another number of \
                decimals"
            ));
        }
        Ok(())
    }

    /// Rejects an empty vehicle cell below a named one. Such a cell means the player's car, but a
    /// user would expect it to repeat the cell above, as an empty cell does in all other columns.
    fn check_empty_vehicle(&mut self, location: &Location) -> Result<(), String> {
        let Some(name) = self.connections.keys().find(|name| !name.is_empty()) else {
            return Ok(());
        };
        if !self.is_from_recording {
            return Err(format!(
                "the vehicle is empty below a named one; repeat the name, such as '{name}', or \
                write {PLAYER_NAME} for the player's car"
            ));
        }
        self.warn_once(
            location,
            "an empty vehicle is the player's car, and does not repeat the name above it",
        );
        Ok(())
    }

    /// Adds the fields for a gear cell, which holds either a number or a position of the lever.
    fn add_gear(
        &mut self,
        control: &mut Table,
        cell: &str,
        location: &Location,
    ) -> Result<(), String> {
        let letter = cell
            .trim_end_matches(|digit: char| digit.is_ascii_digit())
            .to_ascii_uppercase();
        let Some(&(_, gear)) = LEVER_POSITIONS.iter().find(|(known, _)| *known == letter) else {
            control.push("gear", parse_gear_number(cell)?);
            return Ok(());
        };

        // A number after the letter cannot be selected. That does no harm in S, where the gearbox
        // itself picks the gear that a recording shows, or for M1, because M starts in first gear.
        if cell.len() > 1 && letter != "S" && !cell.eq_ignore_ascii_case("M1") {
            if !self.is_from_recording {
                return Err(format!(
                    "gear '{cell}' cannot be selected, since control() only moves an automatic's \
                    lever; write {letter}, or a number on a manual"
                ));
            }
            self.warn_once(
                location,
                "a gear such as M3 cannot be selected, so only its letter is played",
            );
        }
        control.push("gear", gear);
        // R and N mean the same on a manual gearbox. The other letters are marked, so that a manual
        // gearbox can refuse them.
        if gear > 0.0 {
            control.push(LEVER_FIELD, letter);
        }
        Ok(())
    }

    fn warn_once(&mut self, location: &Location, warning: &'static str) {
        if self.logged_warnings.insert(warning) {
            location.warn(warning);
        }
    }
}

fn parse_gear_number(cell: &str) -> Result<f64, String> {
    match parse_number(cell, 1.0) {
        Some(gear) if gear.fract() == 0.0 && (-1.0..=24.0).contains(&gear) => Ok(gear),
        _ => Err(format!(
            "gear must be a whole number from -1, or one of R, N, P, D, S and M, not '{cell}'"
        )),
    }
}

/// Parses a number that must lie from `min` to `max` after scaling. The error calls it `name`.
fn parse_in_range(name: &str, cell: &str, scale: f64, min: f64, max: f64) -> Result<f64, String> {
    match parse_number(cell, scale) {
        Some(number) if (min..=max).contains(&number) => Ok(number),
        _ => Err(format!(
            "{name} must be a number from {min} to {max}, not '{cell}'"
        )),
    }
}

/// Parses a number as spreadsheets write it, and multiplies it by `scale`. The number may have a
/// decimal comma, a Unicode minus sign, or a percent sign, which overrides `scale`.
fn parse_number(cell: &str, scale: f64) -> Option<f64> {
    let (digits, scale) = match cell.strip_suffix('%') {
        Some(digits) => (digits, 0.01),
        None => (cell, scale),
    };
    let digits = digits.trim_start_matches(TEXT_PREFIX).trim();
    let number: f64 = digits.replace(',', ".").replace('−', "-").parse().ok()?;
    Some(number * scale)
}
