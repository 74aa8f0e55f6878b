//! Cuts a recording down.

use std::collections::{BTreeMap, BTreeSet};

use tcom_protocol::{Dialect, Framing, Table, Value};

use crate::{Event, Message, Record, Scrubber};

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
    /// The scrubber that takes users' names out of paths.
    pub scrubber: Option<Scrubber>,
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
        let unmet = selection
            .vehicles
            .iter()
            .chain(&selection.kinds)
            .chain(&selection.signals)
            .cloned()
            .collect();
        Self {
            selection,
            has_requests,
            verdicts: BTreeMap::new(),
            unmet,
        }
    }

    /// The vehicles, types and signals that were asked for, and that no record has had.
    pub fn unmet(&self) -> impl Iterator<Item = &String> {
        self.unmet.iter()
    }

    /// Tells whether the record is kept, and if so makes it what is to be written.
    pub fn apply(&mut self, record: &mut Record) -> bool {
        const REMEMBERED: usize = 64;
        let last =
            |verdicts: &[(Option<f64>, bool)]| verdicts.last().is_none_or(|(_, is_kept)| *is_kept);
        let is_kept = match &record.event {
            Event::Request(request) => {
                let (is_kept, verdicts) = (
                    self.selects(record, request),
                    self.verdicts.entry(record.connection).or_default(),
                );
                verdicts.drain(..verdicts.len().saturating_sub(REMEMBERED));
                verdicts.push((request.id(), is_kept));
                is_kept
            }
            Event::Reply(reply) if self.has_requests => {
                let verdicts = self
                    .verdicts
                    .get(&record.connection)
                    .map_or(&[][..], Vec::as_slice);
                verdicts
                    .iter()
                    .rfind(|(id, _)| *id == reply.id())
                    .map_or(last(verdicts), |(_, is_kept)| *is_kept)
            }
            Event::Reply(reply) => self.selects(record, reply),
            Event::Memory(_) => self
                .verdicts
                .get(&record.connection)
                .is_none_or(|verdicts| last(verdicts)),
            Event::Stream(_) => {
                let Selection {
                    from_s,
                    until_s,
                    kinds,
                    ..
                } = &self.selection;
                let keeps_openings =
                    kinds.is_empty() || kinds.iter().any(|kind| kind.starts_with("Open"));
                keeps_openings
                    && (from_s.unwrap_or(f64::MIN)..=until_s.unwrap_or(f64::MAX))
                        .contains(&record.time_s)
            }
            Event::Closed => self
                .verdicts
                .remove(&record.connection)
                .is_some_and(|verdicts| verdicts.iter().any(|(_, is_kept)| *is_kept)),
        };
        let is_request = matches!(record.event, Event::Request(_));
        if let Event::Request(message) | Event::Reply(message) = &mut record.event
            && is_kept
            && (self.selection.scrubber.is_some() || !self.selection.signals.is_empty())
        {
            let mut table = message.table().clone();
            // A message that stays as it is keeps its very bytes.
            let is_cut = self.keep_signals(&mut table);
            let is_scrubbed = self
                .selection
                .scrubber
                .as_ref()
                .is_some_and(|scrubber| scrubber.scrub(&mut table));
            if is_cut || is_scrubbed {
                let framing = message.frame().framing;
                let dialect = if is_request || framing == Framing::Ascii {
                    Dialect::plain()
                } else {
                    Dialect::default()
                };
                *message = Message::encoded(table, &dialect, framing);
            }
        }
        is_kept
    }

    fn selects(&mut self, record: &Record, message: &Message) -> bool {
        let Selection {
            from_s,
            until_s,
            vehicles,
            kinds,
            ..
        } = &self.selection;
        let mut is_among = |wanted: &[String], name: &str| {
            let found = wanted
                .iter()
                .find(|wanted| wanted.eq_ignore_ascii_case(name));
            found.map(|found| self.unmet.remove(found)).is_some() || wanted.is_empty()
        };
        let is_chosen = record
            .vehicle
            .as_deref()
            .is_none_or(|name| is_among(vehicles, name))
            & is_among(kinds, message.kind());
        is_chosen
            && (from_s.unwrap_or(f64::MIN)..=until_s.unwrap_or(f64::MAX)).contains(&record.time_s)
    }

    fn keep_signals(&mut self, message: &mut Table) -> bool {
        let signals = &self.selection.signals;
        let data = message
            .get_mut("data")
            .and_then(Value::as_table_mut)
            .filter(|_| !signals.is_empty());
        let readings = data
            .into_iter()
            .flat_map(Table::entries_mut)
            .filter_map(|(_, reading)| reading.as_table_mut());
        let electrics = readings.filter_map(|reading| reading.get_mut("values")?.as_table_mut());
        let cut = |values: &mut Table| {
            values.retain(|key| signals.iter().any(|signal| key.as_text() == Some(signal)));
            self.unmet.retain(|name| values.get(name).is_none());
        };
        electrics.map(cut).count() > 0
    }
}
