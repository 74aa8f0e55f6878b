//! Cuts a recording down, and takes personal paths out of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex_lite::Regex;
use tcom_protocol::{Dialect, Framing, Table, Value};

use crate::{Event, Message, Record};

/// What to keep. An empty list keeps everything.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// In the recording's seconds.
    pub from_s: Option<f64>,
    /// In the recording's seconds.
    pub until_s: Option<f64>,
    /// The vehicles whose ports are kept. The game engine's always is.
    pub vehicles: Vec<String>,
    /// The types of request, each with its reply; in a capture without requests, those of reply.
    pub kinds: Vec<String>,
    /// The keys of Electrics.
    pub signals: Vec<String>,
    /// Whether to replace the names of users' home folders.
    pub scrubs: bool,
}

/// Applies a [`Selection`] to the records of one capture, in order.
pub struct Filter {
    selection: Selection,
    has_requests: bool,
    /// For each connection, whether the requests with recent `_id`s were kept.
    verdicts: BTreeMap<u64, Vec<(Option<f64>, bool)>>,
    unmet: BTreeSet<String>,
}

impl Filter {
    /// `has_requests` is that of the capture's header.
    pub fn new(selection: Selection, has_requests: bool) -> Self {
        let unmet = selection.vehicles.iter().chain(&selection.kinds).chain(&selection.signals).cloned().collect();
        Self { selection, has_requests, verdicts: BTreeMap::new(), unmet }
    }

    /// The vehicles, types and signals that were asked for, and that no record has had.
    pub fn unmet(&self) -> impl Iterator<Item = &String> {
        self.unmet.iter()
    }

    /// The record as it is to be written, if it is.
    pub fn apply(&mut self, mut record: Record) -> Option<Record> {
        const REMEMBERED: usize = 64;
        let last = |verdicts: &[(Option<f64>, bool)]| verdicts.last().is_none_or(|(_, is_kept)| *is_kept);
        let is_kept = match &record.event {
            Event::Request(request) => {
                let (is_kept, verdicts) =
                    (self.selects(&record, request), self.verdicts.entry(record.connection).or_default());
                verdicts.drain(..verdicts.len().saturating_sub(REMEMBERED));
                verdicts.push((request.id(), is_kept));
                is_kept
            }
            Event::Reply(reply) if self.has_requests => {
                let verdicts = self.verdicts.get(&record.connection).map_or(&[][..], Vec::as_slice);
                verdicts.iter().rfind(|(id, _)| *id == reply.id()).map_or(last(verdicts), |(_, is_kept)| *is_kept)
            }
            Event::Reply(reply) => self.selects(&record, reply),
            Event::Memory(_) => self.verdicts.get(&record.connection).is_none_or(|verdicts| last(verdicts)),
            Event::Closed => self
                .verdicts
                .remove(&record.connection)
                .is_some_and(|verdicts| verdicts.iter().any(|(_, is_kept)| *is_kept)),
        };
        let is_request = matches!(record.event, Event::Request(_));
        if let Event::Request(message) | Event::Reply(message) = &mut record.event
            && is_kept
            && (self.selection.scrubs || !self.selection.signals.is_empty())
        {
            let mut table = message.table().clone();
            // A message that stays as it is keeps its very bytes.
            if self.keep_signals(&mut table) | (self.selection.scrubs && Self::scrub(&mut table)) {
                let framing = message.frame().framing;
                let dialect =
                    if is_request || framing == Framing::Ascii { Dialect::plain() } else { Dialect::default() };
                *message = Message::encoded(table, &dialect, framing);
            }
        }
        is_kept.then_some(record)
    }

    fn selects(&mut self, record: &Record, message: &Message) -> bool {
        let Selection { from_s, until_s, vehicles, kinds, .. } = &self.selection;
        let mut is_among = |wanted: &[String], name: &str| {
            let found = wanted.iter().find(|wanted| wanted.eq_ignore_ascii_case(name));
            found.map(|found| self.unmet.remove(found)).is_some() || wanted.is_empty()
        };
        let is_chosen =
            record.vehicle.as_deref().is_none_or(|name| is_among(vehicles, name)) & is_among(kinds, message.kind());
        is_chosen && (from_s.unwrap_or(f64::MIN)..=until_s.unwrap_or(f64::MAX)).contains(&record.time_s)
    }

    fn keep_signals(&mut self, message: &mut Table) -> bool {
        let signals = &self.selection.signals;
        let data = message.get_mut("data").and_then(Value::as_table_mut).filter(|_| !signals.is_empty());
        let readings = data.into_iter().flat_map(Table::entries_mut).filter_map(|(_, reading)| reading.as_table_mut());
        let electrics = readings.filter_map(|reading| reading.get_mut("values")?.as_table_mut());
        let cut = |values: &mut Table| {
            values.retain(|key| signals.iter().any(|signal| key.as_text() == Some(signal)));
            self.unmet.retain(|name| values.get(name).is_none());
        };
        electrics.map(cut).count() > 0
    }

    /// Replaces what is personal in paths. Tells whether there was any.
    pub fn scrub(message: &mut Table) -> bool {
        let are_paths = message["type"].as_text() == Some("GetEnvironmentPaths");
        let neutral = [("home", "/opt/BeamNG.tech"), ("user", "/home/user/BeamNG.tech/current")];
        let replace = |(key, path): &(&str, &'static str)| message.get_mut(key).map(|old| *old = (*path).into());
        let replaced = neutral.iter().filter(|_| are_paths).filter_map(replace).count();
        scrub_table(message) || replaced > 0
    }
}

fn scrub_table(table: &mut Table) -> bool {
    table.entries_mut().iter_mut().fold(false, |any, (key, value)| scrub_value(key) | scrub_value(value) | any)
}

fn scrub_value(value: &mut Value) -> bool {
    static HOME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?i)([\\/](?:home|users|media)[\\/]+|pytest-of-)[^\\/"\n]+"#).expect("valid"));
    match value {
        Value::Text(text) if text.contains(['/', '\\']) => {
            let scrubbed = HOME.replace_all(text, "${1}user").into_owned();
            std::mem::replace(text, scrubbed.into()) != *text
        }
        Value::List(items) => items.iter_mut().fold(false, |any, item| scrub_value(item) | any),
        Value::Table(table) => scrub_table(table),
        _ => false,
    }
}
