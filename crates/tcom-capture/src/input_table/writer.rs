//! Writes a recording as an input table.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::Arc;

use tcom_protocol::Value;

use super::{INPUT_COLUMNS, PLAYER_NAME, READING_COLUMNS, TEXT_PREFIX};
use crate::timeline::{Observation, Timeline};
use crate::{Record, Sink};

/// A [`Sink`] that writes a CSV row for each vehicle, at each simulated time at which the vehicle
/// was controlled or polled.
pub struct InputTableWriter {
    file: File,
    /// A temporary file that collects the rows. Whether `file` must start with a byte order mark is
    /// known only after the last row.
    body: csv::Writer<File>,
    /// Whether all vehicle names so far are ASCII.
    is_ascii: bool,
    /// The headings of the columns after `time` and `vehicle`.
    signals: Vec<String>,
    /// The signals that the user asked for, and that have not had a value yet.
    missing_signals: BTreeSet<String>,
    only_changes: bool,
    timeline: Timeline,
    /// The time cell of the rows that are being collected.
    time_cell: String,
    rows: BTreeMap<Arc<str>, VehicleRow>,
    /// The vehicles that get a row at the current time, in the order of their first records.
    pending_vehicles: Vec<Arc<str>>,
}

/// The row that is being collected for one vehicle.
#[derive(Default)]
struct VehicleRow {
    /// One cell for each signal.
    cells: Vec<String>,
    /// The latest value of each signal in the earlier rows.
    previous: Vec<String>,
    /// Whether the recording has had a `Control` request for the vehicle.
    is_controlled: bool,
    /// Whether the recording has had a reading of the vehicle's Electrics sensor.
    has_electrics: bool,
}

impl VehicleRow {
    /// Returns whether any cell that is not empty differs from the signal's previous value.
    fn has_changed(&self) -> bool {
        let mut pairs = self.cells.iter().zip(&self.previous);
        pairs.any(|(cell, previous)| !cell.is_empty() && cell != previous)
    }

    /// Starts the next row. An input keeps its value, but a reading is valid only at its own time.
    fn start_next(&mut self, signals: &[String]) {
        for (index, cell) in self.cells.iter_mut().enumerate() {
            if cell.is_empty() {
                continue;
            }
            self.previous[index] = if is_input(&signals[index]) {
                cell.clone()
            } else {
                std::mem::take(cell)
            };
        }
    }

    /// Returns the value that `observation` has for a signal.
    ///
    /// Inputs come from `Control` requests, or from Electrics if there are none. The gear comes
    /// from Electrics, or from `Control` requests if there are no readings.
    fn read_signal(&self, signal: &str, observation: &Observation) -> Option<Value> {
        let from_control = |key: &str| observation.inputs?.get(key).cloned();
        let from_electrics = |key: &str| observation.electrics?.get(key).cloned();
        let state_vector = |key: &str| observation.state?[key].as_numbers::<3>();
        match signal {
            "x" => Some(state_vector("pos")?[0].into()),
            "y" => Some(state_vector("pos")?[1].into()),
            "z" => Some(state_vector("pos")?[2].into()),
            "speed" => {
                let [x, y, z] = state_vector("vel")?;
                Some(libm::hypot(libm::hypot(x, y), z).into())
            }
            "gear" if !self.has_electrics => from_control("gear"),
            _ if is_input(signal) && self.is_controlled => from_control(signal),
            _ if is_input(signal) => from_electrics(&format!("{signal}_input")),
            _ => from_electrics(signal),
        }
    }
}

impl InputTableWriter {
    /// Starts a table with a column for each of `signals`, which are standard columns or keys of
    /// Electrics. An empty list selects all standard columns.
    ///
    /// With `only_changes`, a row is left out unless one of its values has changed.
    pub fn new(file: File, signals: &[String], only_changes: bool) -> io::Result<Self> {
        let missing_signals = signals.iter().cloned().collect();
        let signals = if signals.is_empty() {
            let standard = INPUT_COLUMNS.iter().chain(&READING_COLUMNS);
            standard.map(|name| name.to_string()).collect()
        } else {
            signals.to_vec()
        };

        let temp_file = tempfile::tempfile().map_err(platform::with_temp_dir_hint)?;
        let mut body = csv::Writer::from_writer(temp_file);
        let headings = ["time", "vehicle"]
            .into_iter()
            .chain(signals.iter().map(String::as_str));
        body.write_record(headings.map(escape_text))?;

        Ok(Self {
            file,
            body,
            is_ascii: true,
            signals,
            missing_signals,
            only_changes,
            timeline: Timeline::default(),
            time_cell: String::new(),
            rows: BTreeMap::new(),
            pending_vehicles: Vec::new(),
        })
    }

    /// Writes the rows that have been collected for the current time.
    fn write_pending_rows(&mut self) -> io::Result<()> {
        let has_several_vehicles = self.rows.len() > 1;
        for vehicle in std::mem::take(&mut self.pending_vehicles) {
            let Some(row) = self.rows.get_mut(&vehicle) else {
                continue;
            };
            if !self.only_changes || row.has_changed() {
                self.is_ascii &= vehicle.is_ascii();
                let vehicle_cell = if vehicle.is_empty() && has_several_vehicles {
                    PLAYER_NAME.to_owned()
                } else {
                    escape_text(&vehicle)
                };
                let first_cells = [&self.time_cell, &vehicle_cell];
                self.body
                    .write_record(first_cells.into_iter().chain(&row.cells))?;
            }
            row.start_next(&self.signals);
        }
        Ok(())
    }
}

impl Sink for InputTableWriter {
    fn write(&mut self, record: &Record) -> io::Result<()> {
        let Some(observation) = self.timeline.observe(record) else {
            return Ok(());
        };
        // Times are compared as they are written, so that times which round alike share a row.
        let time_cell = format_cell(&observation.time_s.into());
        if time_cell != self.time_cell {
            self.write_pending_rows()?;
            self.time_cell = time_cell;
        }

        let row = self.rows.entry(observation.vehicle.clone()).or_default();
        row.is_controlled |= observation.inputs.is_some();
        row.has_electrics |= observation.electrics.is_some();
        row.cells.resize(self.signals.len(), String::new());
        row.previous.resize(self.signals.len(), String::new());
        for (index, signal) in self.signals.iter().enumerate() {
            if let Some(value) = row.read_signal(signal, &observation) {
                row.cells[index] = format_cell(&value);
                self.missing_signals.remove(signal);
            }
        }
        if !self.pending_vehicles.contains(&observation.vehicle) {
            self.pending_vehicles.push(observation.vehicle);
        }
        Ok(())
    }

    fn on_skipped(&mut self, record: &Record) {
        self.timeline.follow(record);
    }

    fn finish(&mut self) -> io::Result<()> {
        if let Some(signal) = self.missing_signals.first() {
            let inputs = INPUT_COLUMNS.join(", ");
            let readings = READING_COLUMNS.join(", ");
            return Err(io::Error::other(format!(
                "the recording has no signal '{signal}'; give {inputs}, {readings}, or a key of \
                Electrics"
            )));
        }
        self.write_pending_rows()?;
        self.body.flush()?;

        // Without a byte order mark, Excel reads the file in the system's legacy code page.
        if !self.is_ascii {
            self.file.write_all("\u{feff}".as_bytes())?;
        }
        let mut body = self.body.get_ref();
        body.rewind()?;
        io::copy(&mut body, &mut self.file)?;
        Ok(())
    }
}

fn is_input(signal: &str) -> bool {
    INPUT_COLUMNS.contains(&signal)
}

/// Formats a value for a cell. Numbers get at most six decimals, and flags become 0 or 1.
fn format_cell(value: &Value) -> String {
    match value {
        Value::Number(number) if number.is_finite() => {
            let rounded = format!("{number:.6}");
            match rounded.trim_end_matches('0').trim_end_matches('.') {
                "-0" => "0".to_owned(),
                trimmed => trimmed.to_owned(),
            }
        }
        Value::Bool(flag) => u8::from(*flag).to_string(),
        // A small number that was sent as text, such as a gear, stays a number.
        Value::Text(text) if text.parse::<u8>().is_ok() => text.to_string(),
        Value::Text(text) => escape_text(text),
        _ => String::new(),
    }
}

/// Escapes text that a spreadsheet would otherwise read as a formula, a number or a date.
fn escape_text(text: &str) -> String {
    // A spreadsheet that splits cells at these characters would start an unescaped cell there.
    let is_cell_break = |letter: char| letter == ';' || letter.is_control();
    let mut escaped = text.replace(is_cell_break, " ");
    if text.starts_with(|first: char| !first.is_alphabetic() && first != '_') {
        escaped.insert(0, TEXT_PREFIX);
    }
    escaped
}
