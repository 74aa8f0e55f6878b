//! Writes a row for each vehicle at each time at which it was controlled or polled.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::Arc;

use tcom_protocol::Value;

use super::{PEDALS, READINGS, TEXT_MARK};
use crate::timeline::{Observation, Timeline};
use crate::{Record, Sink};

/// A [`Sink`] that writes CSV.
pub struct ChartWriter {
    file: File,
    /// The rows wait here, since only they tell whether the file needs a byte order mark.
    body: csv::Writer<File>,
    is_ascii: bool,
    signals: Vec<String>,
    unseen: BTreeSet<String>,
    only_changes: bool,
    timeline: Timeline,
    time: String,
    rows: BTreeMap<Arc<str>, Row>,
    /// The vehicles that have a row at `time`.
    due: Vec<Arc<str>>,
}

#[derive(Default)]
struct Row {
    cells: Vec<String>,
    written: Vec<String>,
    is_controlled: bool,
    has_electrics: bool,
}

impl ChartWriter {
    /// `signals` are standard columns or keys of Electrics; none means all standard ones.
    pub fn new(file: File, signals: &[String], only_changes: bool) -> io::Result<Self> {
        let standard = || {
            PEDALS
                .iter()
                .chain(&READINGS)
                .map(|name| name.to_string())
                .collect()
        };
        let (unseen, signals) = (
            signals.iter().cloned().collect(),
            if signals.is_empty() {
                standard()
            } else {
                signals.to_vec()
            },
        );
        let mut body = csv::Writer::from_writer(
            tempfile::tempfile().map_err(platform::blame_temporary_folder)?,
        );
        body.write_record(
            ["time", "vehicle"]
                .into_iter()
                .chain(signals.iter().map(String::as_str))
                .map(as_text),
        )?;
        let (timeline, time, rows, due) = Default::default();
        Ok(Self {
            file,
            body,
            is_ascii: true,
            signals,
            unseen,
            only_changes,
            timeline,
            time,
            rows,
            due,
        })
    }

    fn write_rows(&mut self) -> io::Result<()> {
        let has_several = self.rows.len() > 1;
        for vehicle in std::mem::take(&mut self.due) {
            let Some(row) = self.rows.get_mut(&vehicle) else {
                continue;
            };
            let is_new = |(cell, written): (&String, &String)| !cell.is_empty() && cell != written;
            if !self.only_changes || row.cells.iter().zip(&row.written).any(is_new) {
                self.is_ascii &= vehicle.is_ascii();
                let name = if vehicle.is_empty() && has_several {
                    super::PLAYER.to_owned()
                } else {
                    as_text(&vehicle)
                };
                self.body
                    .write_record([&self.time, &name].into_iter().chain(&row.cells))?;
            }
            for ((signal, cell), written) in self
                .signals
                .iter()
                .zip(&mut row.cells)
                .zip(&mut row.written)
            {
                if !cell.is_empty() {
                    // An input holds, but a reading is true only when it is taken.
                    *written = if PEDALS.contains(&signal.as_str()) {
                        cell.clone()
                    } else {
                        std::mem::take(cell)
                    };
                }
            }
        }
        Ok(())
    }
}

impl Sink for ChartWriter {
    fn write(&mut self, record: &Record) -> io::Result<()> {
        let Some(seen) = self.timeline.observe(record) else {
            return Ok(());
        };
        let time = cell(&seen.time_s.into());
        if time != self.time {
            self.write_rows()?;
            self.time = time;
        }
        let row = self.rows.entry(seen.vehicle.clone()).or_default();
        row.is_controlled |= seen.inputs.is_some();
        row.has_electrics |= seen.electrics.is_some();
        [&mut row.cells, &mut row.written]
            .into_iter()
            .for_each(|cells| cells.resize(self.signals.len(), String::new()));
        for (signal, place) in self.signals.iter().zip(&mut row.cells) {
            if let Some(value) = read_signal(signal, &seen, row.is_controlled, row.has_electrics) {
                *place = cell(&value);
                self.unseen.remove(signal);
            }
        }
        self.due
            .extend((!self.due.contains(&seen.vehicle)).then_some(seen.vehicle));
        Ok(())
    }

    fn pass_over(&mut self, record: &Record) {
        self.timeline.pass_over(record);
    }

    fn finish(&mut self) -> io::Result<()> {
        if let Some(signal) = self.unseen.first() {
            let standard = [PEDALS.join(", "), READINGS.join(", ")].join(", ");
            return Err(io::Error::other(format!(
                "the recording has no signal '{signal}'; give {standard}, or a key of Electrics"
            )));
        }
        self.write_rows()?;
        self.body.flush()?;
        // Without the mark, Excel reads the file in the system's old code page.
        self.file
            .write_all(if self.is_ascii { "" } else { "\u{feff}" }.as_bytes())?;
        let mut body = self.body.get_ref();
        body.rewind()?;
        io::copy(&mut body, &mut self.file).map(drop)
    }
}

fn read_signal(
    signal: &str,
    seen: &Observation,
    is_controlled: bool,
    has_electrics: bool,
) -> Option<Value> {
    let electric = |key: &str| seen.electrics?.get(key).cloned();
    let axis = |index: usize| Some(seen.state?["pos"].as_numbers::<3>()?[index].into());
    match signal {
        "x" => axis(0),
        "y" => axis(1),
        "z" => axis(2),
        "speed" => seen.state?["vel"]
            .as_numbers::<3>()
            .map(|[x, y, z]| libm::hypot(libm::hypot(x, y), z).into()),
        "gear" if !has_electrics => seen.inputs?.get("gear").cloned(),
        pedal if PEDALS.contains(&pedal) && is_controlled => seen.inputs?.get(pedal).cloned(),
        pedal if PEDALS.contains(&pedal) => electric(&format!("{pedal}_input")),
        key => electric(key),
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Number(number) if number.is_finite() => {
            let rounded = format!("{number:.6}");
            Some(rounded.trim_end_matches('0').trim_end_matches('.'))
                .filter(|short| *short != "-0")
                .unwrap_or("0")
                .to_owned()
        }
        Value::Bool(flag) => u8::from(*flag).to_string(),
        Value::Text(text) if text.parse::<u8>().is_ok() => text.to_string(),
        Value::Text(text) => as_text(text),
        _ => String::new(),
    }
}

/// Marks what a spreadsheet would take for a formula, a number or a date.
fn as_text(text: &str) -> String {
    let is_plain = text
        .chars()
        .next()
        .is_none_or(|first| first.is_alphabetic() || first == '_');
    // A spreadsheet that splits at these would start a new cell there.
    let has_break = |letter: char| letter == ';' || letter.is_control();
    format!(
        "{}{}",
        if is_plain {
            String::new()
        } else {
            TEXT_MARK.into()
        },
        text.replace(has_break, " ")
    )
}
