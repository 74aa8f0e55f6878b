//! Selects a part of a recording by time, vehicle, message type or signal.

use std::collections::{BTreeMap, BTreeSet};

use tcom_protocol::messages::{MessageType, SensorVerb};
use tcom_protocol::{Dialect, Framing, Table, Value, table};

use crate::{Event, Message, Record, Scrubber};

/// How many earlier requests are remembered for each connection, to be matched with their replies.
const MAX_REMEMBERED_REQUESTS: usize = 64;

/// The parts of a recording that a [`Filter`] keeps. An empty list keeps everything.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// The start of the range to keep, in the recording's wall time.
    pub from_s: Option<f64>,
    /// The end of the range to keep, in the recording's wall time.
    pub until_s: Option<f64>,
    /// The vehicles whose ports are kept. The game engine's port is always kept.
    pub vehicles: Vec<String>,
    /// The types of request that are kept, each with its reply. In a capture without requests,
    /// these are types of reply.
    pub kinds: Vec<String>,
    /// The keys that are kept in the readings of the Electrics sensor.
    pub signals: Vec<String>,
    /// The scrubber that removes user names from the paths in the kept messages.
    pub scrubber: Option<Scrubber>,
}

impl Selection {
    fn contains_time(&self, time_s: f64) -> bool {
        let from_s = self.from_s.unwrap_or(f64::MIN);
        let until_s = self.until_s.unwrap_or(f64::MAX);
        (from_s..=until_s).contains(&time_s)
    }

    /// Returns whether requests that open sensors can be kept. Streams are useless without them.
    fn keeps_open_requests(&self) -> bool {
        self.kinds.is_empty() || self.kinds.iter().any(|kind| opens_sensor(kind))
    }
}

/// Returns whether `kind` is the type of a request that opens a sensor, or of its reply.
fn opens_sensor(kind: &str) -> bool {
    match MessageType::of_request_or_reply(&table! { "type" => kind.to_owned() }) {
        Some(known) => matches!(known.declaration().sensor, Some((_, SensorVerb::Open))),
        // A recording of a newer game can hold sensors that only their names describe.
        None => kind.starts_with("Open"),
    }
}

/// The filter's decision on one request. The request's reply and shared memory follow it.
struct Decision {
    request_id: Option<f64>,
    is_kept: bool,
}

/// Applies a [`Selection`] to the records of one capture, which must be given in order.
pub struct Filter {
    selection: Selection,
    has_requests: bool,
    /// The decisions on the recent requests of each connection, oldest first.
    decisions: BTreeMap<u64, Vec<Decision>>,
    /// The names in the selection that no record has matched yet.
    unmatched: BTreeSet<String>,
}

impl Filter {
    /// Creates a filter for a capture. `has_requests` comes from the capture's header.
    pub fn new(selection: Selection, has_requests: bool) -> Self {
        let unmatched = selection
            .vehicles
            .iter()
            .chain(&selection.kinds)
            .chain(&selection.signals)
            .cloned()
            .collect();
        Self {
            selection,
            has_requests,
            decisions: BTreeMap::new(),
            unmatched,
        }
    }

    /// Returns the selected vehicles, types and signals that have not occurred in any record.
    pub fn unmatched_names(&self) -> impl Iterator<Item = &String> {
        self.unmatched.iter()
    }

    /// Returns whether `record` is kept. Unselected signals and user names are removed from a
    /// record that is kept.
    pub fn apply(&mut self, record: &mut Record) -> bool {
        if !self.keeps(record) {
            return false;
        }
        match &mut record.event {
            Event::Request(request) => self.edit(request, &Dialect::plain()),
            Event::Reply(reply) if reply.frame().framing == Framing::Ascii => {
                self.edit(reply, &Dialect::plain());
            }
            Event::Reply(reply) => self.edit(reply, &Dialect::default()),
            _ => {}
        }
        true
    }

    fn keeps(&mut self, record: &Record) -> bool {
        match &record.event {
            Event::Request(request) => {
                let is_kept = self.selects(record, request);
                let decisions = self.decisions.entry(record.connection).or_default();
                decisions.drain(..decisions.len().saturating_sub(MAX_REMEMBERED_REQUESTS));
                decisions.push(Decision {
                    request_id: request.id(),
                    is_kept,
                });
                is_kept
            }
            Event::Reply(reply) if self.has_requests => {
                let decisions = self.decisions_on(record.connection);
                // A reply whose `_id` matches no request follows the latest request.
                let decision = decisions
                    .iter()
                    .rfind(|decision| decision.request_id == reply.id())
                    .or(decisions.last());
                decision.is_none_or(|decision| decision.is_kept)
            }
            Event::Reply(reply) => self.selects(record, reply),
            Event::Memory(_) => {
                let latest = self.decisions_on(record.connection).last();
                latest.is_none_or(|decision| decision.is_kept)
            }
            Event::Stream(_) => {
                self.selection.keeps_open_requests() && self.selection.contains_time(record.time_s)
            }
            Event::Closed => {
                let decisions = self.decisions.remove(&record.connection);
                let decisions = decisions.unwrap_or_default();
                decisions.iter().any(|decision| decision.is_kept)
            }
        }
    }

    fn decisions_on(&self, connection: u64) -> &[Decision] {
        self.decisions.get(&connection).map_or(&[], Vec::as_slice)
    }

    /// Returns whether the selection includes the vehicle, the type and the time of a message.
    fn selects(&mut self, record: &Record, message: &Message) -> bool {
        let selection = &self.selection;
        // Both names are always looked up, so that each counts as matched even if the other fails.
        let is_vehicle_selected = match record.vehicle.as_deref() {
            Some(vehicle) => match_name(&selection.vehicles, vehicle, &mut self.unmatched),
            None => true,
        };
        let is_kind_selected = match_name(&selection.kinds, message.kind(), &mut self.unmatched);
        is_vehicle_selected && is_kind_selected && selection.contains_time(record.time_s)
    }

    /// Removes unselected signals and user names from a message. A message that changes is encoded
    /// again in `dialect`, and any other keeps its exact bytes.
    fn edit(&mut self, message: &mut Message, dialect: &Dialect) {
        if self.selection.scrubber.is_none() && self.selection.signals.is_empty() {
            return;
        }
        let mut table = message.table().clone();
        table.keep_empty_maps();
        let mut has_changed = self.retain_signals(&mut table);
        if let Some(scrubber) = &self.selection.scrubber {
            has_changed |= scrubber.scrub(&mut table);
        }
        if has_changed {
            *message = Message::encoded(table, dialect, message.frame().framing);
        }
    }

    /// Removes the unselected keys from the Electrics readings in `message`. Returns whether
    /// signals are selected and the message has such a reading.
    fn retain_signals(&mut self, message: &mut Table) -> bool {
        let signals = &self.selection.signals;
        if signals.is_empty() {
            return false;
        }
        let Some(readings) = message.get_mut("data").and_then(Value::as_table_mut) else {
            return false;
        };

        let mut has_electrics = false;
        for (_, reading) in readings.entries_mut() {
            if let Some(reading) = reading.as_table_mut()
                && let Some(values) = reading.get_mut("values").and_then(Value::as_table_mut)
            {
                values.retain(|key| signals.iter().any(|signal| key.as_text() == Some(signal)));
                self.unmatched.retain(|name| values.get(name).is_none());
                has_electrics = true;
            }
        }
        has_electrics
    }
}

/// Returns whether `selected` is empty or contains `name` in any letter case. The item that matches
/// is removed from `unmatched`.
fn match_name(selected: &[String], name: &str, unmatched: &mut BTreeSet<String>) -> bool {
    let Some(matched) = selected.iter().find(|item| item.eq_ignore_ascii_case(name)) else {
        return selected.is_empty();
    };
    unmatched.remove(matched);
    true
}
