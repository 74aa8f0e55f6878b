//! The journal: the recent requests with their replies, up to a total size.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value as Json;
use tcom_protocol::{Dialect, Frame, Table, Value, msgpack};

use crate::{Event, MatchInput, Matcher, json};

/// A larger request is stored without its long strings.
const MAX_UNABRIDGED_REQUEST_BYTES: usize = 1 << 20;
/// A larger reply is stored without its long strings. Otherwise a few camera images would push
/// everything else out of the journal.
const MAX_UNABRIDGED_REPLY_BYTES: usize = 64 << 10;
/// In an abridged message, a longer string is replaced by its length.
const LONG_STRING_BYTES: usize = 4096;
/// Small messages share blocks of this size. If each had its own allocation, the allocator would
/// ask the system for memory page by page.
const BLOCK_BYTES: usize = 64 << 10;
/// An estimate of the allocator's bookkeeping for the parts of one entry.
const ALLOCATOR_OVERHEAD_BYTES: usize = 64;

/// One request in the journal, with its first reply. The messages stay encoded until they are read.
#[derive(Debug, Clone)]
pub struct JournalEntry {
    /// The request's number, counted from 1.
    pub number: u64,
    connection: u64,
    port: u16,
    /// The vehicle to whose port the request came, or `None` for a game-engine port.
    pub vehicle: Option<Arc<str>>,
    wall_s: f64,
    /// The simulated time at which the request came.
    pub world_s: f64,
    request: Bytes,
    /// Whether the request is stored without its long strings.
    pub(crate) is_request_abridged: bool,
    reply: Option<Bytes>,
    /// The ids of the rules that have acted on the request.
    pub rules: Vec<u64>,
}

/// A request and its reply.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct EntryView {
    /// Counts requests from 1, since the start or the last reset.
    pub number: u64,
    /// The request's type.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// The vehicle to whose port the request came; null for the game engine's port.
    pub vehicle: Option<String>,
    /// Tells sockets apart.
    pub connection: u64,
    /// Real time since the start or the last reset.
    pub wall_s: f64,
    /// Simulated time.
    pub world_s: f64,
    /// The request; empty if its frame held no message.
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub request: Json,
    /// The reply as the client got it; null if the client has got none.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub reply: Option<Json>,
    /// The ids of the rules that have acted on the request.
    pub rules: Vec<u64>,
}

/// Entries of the journal, oldest first.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[schemars(rename = "Page")]
pub struct JournalPage {
    /// The entries that were asked for.
    pub entries: Vec<EntryView>,
    /// How many requests the journal has lost for lack of room.
    pub dropped: u64,
}

impl JournalEntry {
    /// Decodes the request. The table is empty if the frame held no valid message.
    pub fn request(&self) -> Table {
        msgpack::decode(&self.request).unwrap_or_default()
    }

    /// Decodes the first reply that the client got, if it got one.
    pub fn reply(&self) -> Option<Table> {
        let payload = self.reply.as_ref()?;
        Some(msgpack::decode_reply(payload).unwrap_or_default())
    }

    /// Describes the entry for a matcher. `request` is the result of [`Self::request`].
    pub(crate) fn match_input<'a>(&'a self, request: &'a Table) -> MatchInput<'a> {
        MatchInput {
            event: Event::Request,
            request,
            vehicle: self.vehicle.as_deref(),
            port: self.port,
            wall_s: self.wall_s,
            world_s: self.world_s,
        }
    }

    /// Converts the entry to its form in the API, with the messages as JSON.
    pub fn view(&self) -> EntryView {
        let request = self.request();
        EntryView {
            number: self.number,
            kind: request["type"].as_text().map(str::to_owned),
            vehicle: self.vehicle.as_deref().map(str::to_owned),
            connection: self.connection,
            wall_s: self.wall_s,
            world_s: self.world_s,
            request: json::from_table(&request),
            reply: self.reply().as_ref().map(json::from_table),
            rules: self.rules.clone(),
        }
    }

    /// Returns how much the entry counts towards the journal's capacity.
    fn cost_bytes(&self) -> usize {
        let reply_bytes = self.reply.as_ref().map_or(0, Bytes::len);
        size_of::<Self>() + ALLOCATOR_OVERHEAD_BYTES + self.request.len() + reply_bytes
    }
}

/// The recent requests with their replies. A full journal drops its oldest entries.
///
/// Clones share the encoded messages, so a caller can cheaply search a clone outside the server's
/// lock.
#[derive(Debug, Clone, Default)]
pub struct Journal {
    capacity_bytes: usize,
    used_bytes: usize,
    entries: VecDeque<JournalEntry>,
    /// The number of the newest request, whether or not it was kept.
    last_number: u64,
    was_ever_used: bool,
    /// The unused part of the newest block for small messages.
    block: BytesMut,
}

impl Journal {
    /// Creates an empty journal. With a capacity of zero, the journal only counts requests.
    pub fn new(capacity_bytes: usize) -> Self {
        Self {
            capacity_bytes,
            ..Self::default()
        }
    }

    /// Removes all entries, and numbers requests from 1 again.
    pub fn clear(&mut self) {
        *self = Self {
            was_ever_used: self.was_ever_used,
            ..Self::new(self.capacity_bytes)
        };
    }

    /// Whether any request has been added, even before the journal was last cleared.
    pub fn was_ever_used(&self) -> bool {
        self.was_ever_used
    }

    /// Records a request, and returns its number.
    pub fn add(
        &mut self,
        input: &MatchInput,
        vehicle: Option<&Arc<str>>,
        connection: u64,
        frame: &Frame,
        rule_ids: Vec<u64>,
    ) -> u64 {
        self.last_number += 1;
        self.was_ever_used = true;
        if self.capacity_bytes > 0 {
            let entry = JournalEntry {
                number: self.last_number,
                connection,
                port: input.port,
                vehicle: vehicle.cloned(),
                wall_s: input.wall_s,
                world_s: input.world_s,
                request: copy_message(
                    &mut self.block,
                    frame,
                    input.request,
                    MAX_UNABRIDGED_REQUEST_BYTES,
                ),
                is_request_abridged: frame.payload.len() > MAX_UNABRIDGED_REQUEST_BYTES,
                reply: None,
                rules: rule_ids,
            };
            self.used_bytes += entry.cost_bytes();
            self.entries.push_back(entry);
            self.trim_to_capacity();
        }
        self.last_number
    }

    /// Records the reply to the request with this number. Does nothing if that request has been
    /// dropped or already has a reply.
    pub fn add_reply(&mut self, number: u64, frame: &Frame, message: &Table) {
        let Some(index) = self.index_of(number) else {
            return;
        };
        if let Some(entry) = self.entries.get_mut(index)
            && entry.reply.is_none()
        {
            let reply = copy_message(&mut self.block, frame, message, MAX_UNABRIDGED_REPLY_BYTES);
            self.used_bytes += reply.len();
            entry.reply = Some(reply);
            self.trim_to_capacity();
        }
    }

    /// Converts a request's number to an index into `entries`, unless the request has been dropped.
    fn index_of(&self, number: u64) -> Option<usize> {
        let oldest_number = self.dropped() + 1;
        usize::try_from(number.checked_sub(oldest_number)?).ok()
    }

    fn trim_to_capacity(&mut self) {
        while self.used_bytes > self.capacity_bytes
            && let Some(oldest) = self.entries.pop_front()
        {
            self.used_bytes -= oldest.cost_bytes();
        }
    }

    /// Returns how many requests the journal has dropped for lack of room.
    pub fn dropped(&self) -> u64 {
        self.last_number - self.entries.len() as u64
    }

    /// Returns all entries, oldest first.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &JournalEntry> {
        self.entries.iter()
    }

    /// Returns the entries with a number below `number`, newest first.
    pub fn entries_before(&self, number: u64) -> impl Iterator<Item = &JournalEntry> {
        let end = self.entries.partition_point(|entry| entry.number < number);
        self.entries.range(..end).rev()
    }

    /// Returns the entries that `matcher` selects, oldest first.
    pub(crate) fn select(&self, mut matcher: Matcher) -> impl Iterator<Item = &JournalEntry> {
        const SEED: u64 = 0;
        self.entries.iter().filter(move |entry| {
            let request = entry.request();
            matcher.selects(&entry.match_input(&request), SEED)
        })
    }

    /// Returns the newest `max_entries` of the entries that `matcher` selects and whose number is
    /// above `after`.
    pub fn page(&self, matcher: Matcher, after: u64, max_entries: usize) -> JournalPage {
        let selected: Vec<_> = self
            .select(matcher)
            .filter(|entry| entry.number > after)
            .collect();
        let newest = &selected[selected.len().saturating_sub(max_entries)..];
        JournalPage {
            entries: newest.iter().map(|entry| entry.view()).collect(),
            dropped: self.dropped(),
        }
    }
}

/// Returns a copy of `message` in which each long string is replaced by a note of its length.
pub fn without_long_strings(message: &Table) -> Table {
    message
        .entries()
        .iter()
        .map(|(key, value)| (key.clone(), abridge_value(value)))
        .collect()
}

fn abridge_value(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(abridge_value).collect(),
        Value::Table(table) => without_long_strings(table).into(),
        _ => match value.as_bytes() {
            Some(bytes) if bytes.len() > LONG_STRING_BYTES => {
                format!("<{} bytes>", bytes.len()).into()
            }
            _ => value.clone(),
        },
    }
}

/// Copies an encoded message for the journal, abridged if it is over `max_unabridged_bytes`. A
/// small message goes into `block`.
///
/// The frame's own bytes are not kept, because they may keep a much larger buffer alive.
fn copy_message(
    block: &mut BytesMut,
    frame: &Frame,
    message: &Table,
    max_unabridged_bytes: usize,
) -> Bytes {
    let length = frame.payload.len();
    if length > max_unabridged_bytes {
        let abridged = msgpack::encode(&without_long_strings(message), &Dialect::plain());
        return Bytes::copy_from_slice(&abridged);
    }
    if length > BLOCK_BYTES / 8 {
        return Bytes::copy_from_slice(&frame.payload);
    }
    if length > block.capacity() {
        *block = BytesMut::with_capacity(BLOCK_BYTES);
    }
    block.extend_from_slice(&frame.payload);
    block.split().freeze()
}
