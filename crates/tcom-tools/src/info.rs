//! `capture info`: what a capture holds.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use tcom_capture::{Capture, CaptureError, Event, Form, Progress};
use tcom_protocol::{Table, Value, error_text, printable, table};

/// The summary of one capture.
#[derive(Debug)]
pub struct Info {
    capture: Capture,
    requests: u64,
    responses: u64,
    errors: u64,
    runs: u64,
    duration_s: f64,
    shared_memory_bytes: u64,
    vehicles: BTreeSet<String>,
    /// Of requests or, if there are none, of replies.
    kinds: BTreeMap<String, u64>,
}

impl Info {
    /// Reads the capture through.
    pub fn of(capture: Capture, progress: &Progress) -> Result<Self, CaptureError> {
        let (records, (vehicles, kinds)) = (capture.records(progress)?, Default::default());
        let mut info = Self {
            capture,
            requests: 0,
            responses: 0,
            errors: 0,
            runs: 0,
            duration_s: 0.0,
            shared_memory_bytes: 0,
            vehicles,
            kinds,
        };
        let mut is_in_run = false;
        for record in records {
            let record = record?;
            info.duration_s = info.duration_s.max(record.time_s);
            info.vehicles.extend(record.vehicle.as_deref().map(|name| {
                if name.is_empty() {
                    "the player's"
                } else {
                    name
                }
                .to_owned()
            }));
            let counted = match &record.event {
                Event::Request(request) => {
                    info.requests += 1;
                    Some(request)
                }
                Event::Reply(reply) => {
                    info.responses += 1;
                    info.errors += u64::from(error_text(reply.table()).is_some());
                    Some(reply).filter(|_| !info.capture.header.has_requests)
                }
                Event::Memory(memory) | Event::Stream(memory) => {
                    info.shared_memory_bytes += memory.bytes.len() as u64;
                    None
                }
                Event::Closed => None,
            };
            if let Some(kind) = counted.map(|message| message.kind()) {
                info.runs += u64::from(!std::mem::replace(&mut is_in_run, kind != "Quit"));
                *info
                    .kinds
                    .entry(if kind.is_empty() { "(no type)" } else { kind }.to_owned())
                    .or_default() += 1;
            }
        }
        Ok(info)
    }

    /// The same, for programs.
    pub fn to_table(&self) -> Table {
        let Capture {
            form,
            header,
            files,
            ..
        } = &self.capture;
        let map = |table: Table| {
            if table.is_empty() {
                Value::EmptyMap
            } else {
                table.into()
            }
        };
        table! {
            "form" => form_name(*form),
            "source" => &header.source,
            "files" => files.iter().map(|file| file.display().to_string()).collect::<Value>(),
            "requests" => self.requests as f64,
            "responses" => self.responses as f64,
            "errors" => self.errors as f64,
            "runs" => self.runs as f64,
            "duration_s" => self.duration_s,
            "shared_memory_bytes" => self.shared_memory_bytes as f64,
            "vehicles" => self.vehicles.iter().collect::<Value>(),
            "options" => map(header.options.clone()),
            "types" => map(self.kinds.iter().map(|(kind, count)| (kind, *count as f64)).collect()),
        }
    }
}

fn form_name(form: Form) -> &'static str {
    match form {
        Form::Tcap => "tcap",
        Form::Game => "game",
        Form::ClientLog => "client-log",
        Form::Chart => "chart",
    }
}

impl fmt::Display for Info {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Capture {
            form,
            header,
            files,
            ..
        } = &self.capture;
        let listed = |names: Vec<String>| {
            if names.is_empty() {
                "none".to_owned()
            } else {
                printable(&names.join(", "))
            }
        };
        let option = |(name, value): &(Value, Value)| {
            format!(
                "--{} {}",
                name.as_text().unwrap_or_default(),
                value.as_text().unwrap_or_default()
            )
        };
        writeln!(
            out,
            "files      {}",
            listed(
                files
                    .iter()
                    .map(|file| file.display().to_string())
                    .collect()
            )
        )?;
        writeln!(
            out,
            "form       {}, made by: {}",
            form_name(*form),
            printable(&header.source)
        )?;
        writeln!(
            out,
            "options    {}",
            listed(header.options.entries().iter().map(option).collect())
        )?;
        writeln!(
            out,
            "duration   {:.3} s\nruns       {}",
            self.duration_s, self.runs
        )?;
        writeln!(
            out,
            "requests   {}\nresponses  {}, of which errors: {}",
            self.requests, self.responses, self.errors
        )?;
        writeln!(out, "memory     {} bytes", self.shared_memory_bytes)?;
        writeln!(
            out,
            "vehicles   {}",
            listed(self.vehicles.iter().cloned().collect())
        )?;
        self.kinds
            .iter()
            .try_for_each(|(kind, count)| writeln!(out, "{count:>9}  {}", printable(kind)))
    }
}
