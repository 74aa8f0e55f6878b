//! `capture info`: a summary of what a capture holds.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use tcom_capture::{Capture, CaptureError, Event, Progress};
use tcom_protocol::messages::{MessageType, Quit};
use tcom_protocol::{Table, Value, error_text, printable, table};

/// The summary of one capture. `Display` gives it as text.
#[derive(Debug)]
pub struct CaptureInfo {
    capture: Capture,
    requests: u64,
    responses: u64,
    /// How many of the responses are errors.
    errors: u64,
    /// The number of runs of the game. A `Quit` ends a run, and the next message begins one.
    runs: u64,
    duration_s: f64,
    shared_memory_bytes: u64,
    vehicles: BTreeSet<String>,
    /// The number of requests of each type or, in a capture without requests, of replies.
    counts_by_type: BTreeMap<String, u64>,
}

impl CaptureInfo {
    /// Reads `capture` to its end, and summarises it.
    pub fn read(capture: Capture, progress: &Progress) -> Result<Self, CaptureError> {
        let records = capture.records(progress)?;
        let has_requests = capture.header.has_requests;
        let mut info = Self {
            capture,
            requests: 0,
            responses: 0,
            errors: 0,
            runs: 0,
            duration_s: 0.0,
            shared_memory_bytes: 0,
            vehicles: BTreeSet::new(),
            counts_by_type: BTreeMap::new(),
        };

        let mut is_in_run = false;
        for record in records {
            let record = record?;
            info.duration_s = info.duration_s.max(record.time_s);
            if let Some(name) = record.vehicle.as_deref() {
                let name = if name.is_empty() {
                    "the player's"
                } else {
                    name
                };
                info.vehicles.insert(name.to_owned());
            }

            let message = match &record.event {
                Event::Request(request) => {
                    info.requests += 1;
                    request
                }
                Event::Reply(reply) => {
                    info.responses += 1;
                    if error_text(reply.table()).is_some() {
                        info.errors += 1;
                    }
                    if has_requests {
                        continue;
                    }
                    reply
                }
                Event::Memory(memory) | Event::Stream(memory) => {
                    info.shared_memory_bytes += memory.bytes.len() as u64;
                    continue;
                }
                Event::Closed => continue,
            };

            let kind = message.kind();
            if !is_in_run {
                info.runs += 1;
            }
            is_in_run = MessageType::of_request_or_reply(message.table()) != Some(Quit::TYPE);
            let label = if kind.is_empty() { "(no type)" } else { kind };
            *info.counts_by_type.entry(label.to_owned()).or_default() += 1;
        }
        Ok(info)
    }

    /// Returns the summary as a table, for `--json`.
    pub fn to_table(&self) -> Table {
        let header = &self.capture.header;
        let types = self
            .counts_by_type
            .iter()
            .map(|(kind, count)| (kind, *count as f64));
        table! {
            "form" => <&str>::from(self.capture.format),
            "source" => &header.source,
            "files" => self.file_names().collect::<Value>(),
            "requests" => self.requests as f64,
            "responses" => self.responses as f64,
            "errors" => self.errors as f64,
            "runs" => self.runs as f64,
            "duration_s" => self.duration_s,
            "shared_memory_bytes" => self.shared_memory_bytes as f64,
            "vehicles" => self.vehicles.iter().collect::<Value>(),
            "options" => to_map(header.options.clone()),
            "types" => to_map(types.collect()),
        }
    }

    fn file_names(&self) -> impl Iterator<Item = String> {
        self.capture
            .files
            .iter()
            .map(|file| file.display().to_string())
    }
}

/// Converts `table` to a value that is written as a map even when it is empty.
fn to_map(table: Table) -> Value {
    if table.is_empty() {
        Value::EmptyMap
    } else {
        table.into()
    }
}

/// Joins `items` by commas, in a form that is safe for a terminal. An empty list gives "none".
fn join_or_none(items: Vec<String>) -> String {
    if items.is_empty() {
        "none".to_owned()
    } else {
        printable(&items.join(", "))
    }
}

impl fmt::Display for CaptureInfo {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let header = &self.capture.header;
        let files = self.file_names().collect();
        let format = <&str>::from(self.capture.format);
        let vehicles = self.vehicles.iter().cloned().collect();
        let mut options = Vec::new();
        for (name, value) in header.options.entries() {
            let name = name.as_text().unwrap_or_default();
            let value = value.as_text().unwrap_or_default();
            options.push(format!("--{name} {value}"));
        }

        writeln!(out, "files      {}", join_or_none(files))?;
        writeln!(
            out,
            "form       {format}, made by: {}",
            printable(&header.source)
        )?;
        writeln!(out, "options    {}", join_or_none(options))?;
        writeln!(out, "duration   {:.3} s", self.duration_s)?;
        writeln!(out, "runs       {}", self.runs)?;
        writeln!(out, "requests   {}", self.requests)?;
        writeln!(
            out,
            "responses  {}, of which errors: {}",
            self.responses, self.errors
        )?;
        writeln!(out, "memory     {} bytes", self.shared_memory_bytes)?;
        writeln!(out, "vehicles   {}", join_or_none(vehicles))?;
        for (kind, count) in &self.counts_by_type {
            writeln!(out, "{count:>9}  {}", printable(kind))?;
        }
        Ok(())
    }
}
