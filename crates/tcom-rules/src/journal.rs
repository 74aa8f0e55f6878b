//! The recent requests with their replies, up to a number of bytes.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value as Json;
use tcom_protocol::{Dialect, Frame, Table, Value, msgpack};

use crate::{Event, Matcher, Seen, json};

/// A longer request, and a longer reply, loses its long strings: a few camera frames would push out
/// all else.
const WHOLE_BYTES: [usize; 2] = [1 << 20, 64 << 10];
const LONG_STRING_BYTES: usize = 4096;
/// Messages share blocks of this size, since the allocator asks the system for small ones page by
/// page.
const BLOCK_BYTES: usize = 64 << 10;

/// One request. Its messages stay encoded until somebody looks.
#[derive(Debug, Clone)]
pub struct Entry {
    /// Counts requests from 1.
    pub number: u64,
    connection: u64,
    port: u16,
    /// Whose port it came to; `None` for the game engine's.
    pub vehicle: Option<Arc<str>>,
    wall_s: f64,
    /// The simulated time at which it came.
    pub world_s: f64,
    request: Bytes,
    pub(crate) is_abridged: bool,
    reply: Option<Bytes>,
    /// The ids of the rules that have acted on it.
    pub rules: Vec<u64>,
}

/// A request and its reply.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct EntryView {
    /// Counts requests from 1, since the start or the last reset.
    pub number: u64,
    /// The request's.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Whose port it came to; null for the game engine's.
    pub vehicle: Option<String>,
    /// Tells sockets apart.
    pub connection: u64,
    /// Real time since the start or the last reset.
    pub wall_s: f64,
    /// Simulated time.
    pub world_s: f64,
    /// Empty if it was no message.
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub request: Json,
    /// As the client got it; null if it has got none.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub reply: Option<Json>,
    /// The ids of the rules that have acted on it.
    pub rules: Vec<u64>,
}

/// Entries of the journal, oldest first.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Page {
    /// Those that were asked for.
    pub entries: Vec<EntryView>,
    /// How many requests the journal has lost for lack of room.
    pub dropped: u64,
}

impl Entry {
    /// Empty if it was no message.
    pub fn request(&self) -> Table {
        msgpack::decode(&self.request).unwrap_or_default()
    }

    /// The first reply that the client got.
    pub fn reply(&self) -> Option<Table> {
        self.reply
            .as_ref()
            .map(|reply| msgpack::decode(reply).unwrap_or_default())
    }

    pub(crate) fn seen<'a>(&'a self, request: &'a Table) -> Seen<'a> {
        let Self {
            port,
            wall_s,
            world_s,
            ..
        } = *self;
        Seen {
            event: Event::Request,
            request,
            vehicle: self.vehicle.as_deref(),
            port,
            wall_s,
            world_s,
        }
    }

    /// With its messages as JSON.
    pub fn view(&self) -> EntryView {
        let request = self.request();
        EntryView {
            number: self.number,
            kind: request["type"].as_text().map(str::to_owned),
            vehicle: self.vehicle.as_deref().map(str::to_owned),
            connection: self.connection,
            wall_s: self.wall_s,
            world_s: self.world_s,
            request: json::of_table(&request),
            reply: self.reply().as_ref().map(json::of_table),
            rules: self.rules.clone(),
        }
    }

    fn cost_bytes(&self) -> usize {
        // With what the allocator keeps for each part.
        size_of::<Self>() + 64 + self.request.len() + self.reply.as_ref().map_or(0, Bytes::len)
    }
}

/// A clone is cheap enough to be searched outside the lock.
#[derive(Debug, Clone, Default)]
pub struct Journal {
    capacity_bytes: usize,
    used_bytes: usize,
    entries: VecDeque<Entry>,
    last_number: u64,
    was_ever_used: bool,
    /// The free rest of the newest block.
    block: BytesMut,
}

impl Journal {
    /// Zero keeps nothing.
    pub fn new(capacity_bytes: usize) -> Self {
        Self {
            capacity_bytes,
            ..Self::default()
        }
    }

    /// Forgets all, and counts from 1 again.
    pub fn clear(&mut self) {
        *self = Self {
            was_ever_used: self.was_ever_used,
            ..Self::new(self.capacity_bytes)
        };
    }

    /// Whether any request has come, even before it was last cleared.
    pub fn was_ever_used(&self) -> bool {
        self.was_ever_used
    }

    /// Notes a request, and gives its number.
    pub fn add(
        &mut self,
        seen: &Seen,
        vehicle: Option<&Arc<str>>,
        socket: u64,
        frame: &Frame,
        rules: Vec<u64>,
    ) -> u64 {
        self.last_number += 1;
        self.was_ever_used = true;
        if self.capacity_bytes > 0 {
            let Seen {
                port,
                wall_s,
                world_s,
                ..
            } = *seen;
            let (number, request) = (
                self.last_number,
                abridged(&mut self.block, frame, seen.request, WHOLE_BYTES[0]),
            );
            let (connection, vehicle, is_abridged) = (
                socket,
                vehicle.cloned(),
                frame.payload.len() > WHOLE_BYTES[0],
            );
            let entry = Entry {
                number,
                connection,
                port,
                vehicle,
                wall_s,
                world_s,
                request,
                is_abridged,
                reply: None,
                rules,
            };
            self.used_bytes += entry.cost_bytes();
            self.entries.push_back(entry);
            self.trim();
        }
        self.last_number
    }

    /// Notes the reply to the request of that number, unless it has one.
    pub fn add_reply(&mut self, number: u64, frame: &Frame, message: &Table) {
        let index = number
            .checked_sub(self.dropped() + 1)
            .and_then(|index| usize::try_from(index).ok());
        if let Some(Entry {
            reply: reply @ None,
            ..
        }) = index.and_then(|index| self.entries.get_mut(index))
        {
            self.used_bytes += reply
                .insert(abridged(&mut self.block, frame, message, WHOLE_BYTES[1]))
                .len();
            self.trim();
        }
    }

    fn trim(&mut self) {
        while let Some(oldest) = self
            .entries
            .pop_front_if(|_| self.used_bytes > self.capacity_bytes)
        {
            self.used_bytes -= oldest.cost_bytes();
        }
    }

    /// How many requests it has lost.
    pub fn dropped(&self) -> u64 {
        self.last_number - self.entries.len() as u64
    }

    /// All that it has, oldest first.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter()
    }

    /// Those with a number below `number`, newest first.
    pub fn before(&self, number: u64) -> impl Iterator<Item = &Entry> {
        self.entries
            .range(..self.entries.partition_point(|entry| entry.number < number))
            .rev()
    }

    pub(crate) fn select(&self, mut matcher: Matcher) -> impl Iterator<Item = &Entry> {
        self.entries
            .iter()
            .filter(move |entry| matcher.selects(&entry.seen(&entry.request()), 0))
    }

    /// The `last` of the entries that are selected and have a number above `after`.
    pub fn page(&self, matcher: Matcher, after: u64, last: usize) -> Page {
        let selected: Vec<_> = self
            .select(matcher)
            .filter(|entry| entry.number > after)
            .collect();
        let entries = selected[selected.len().saturating_sub(last)..]
            .iter()
            .map(|entry| entry.view())
            .collect();
        Page {
            entries,
            dropped: self.dropped(),
        }
    }
}

/// With their lengths in their places.
pub fn without_long_strings(message: &Table) -> Table {
    fn shorten(value: &Value) -> Value {
        match value {
            Value::List(items) => items.iter().map(shorten).collect(),
            Value::Table(table) => without_long_strings(table).into(),
            other => match other
                .as_bytes()
                .filter(|bytes| bytes.len() > LONG_STRING_BYTES)
            {
                Some(bytes) => format!("<{} bytes>", bytes.len()).into(),
                None => other.clone(),
            },
        }
    }
    message
        .entries()
        .iter()
        .map(|(key, value)| (key.clone(), shorten(value)))
        .collect()
}

/// A copy, since a frame may keep a much larger buffer alive.
fn abridged(block: &mut BytesMut, frame: &Frame, message: &Table, whole_bytes: usize) -> Bytes {
    let length = frame.payload.len();
    if length > whole_bytes {
        return Bytes::copy_from_slice(&msgpack::encode(
            &without_long_strings(message),
            &Dialect::plain(),
        ));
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
