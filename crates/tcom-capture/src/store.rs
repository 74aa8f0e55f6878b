//! Keeps exchanges in a temporary file, for random access to a recording of any size.
//!
//! The file is a sequence of entries, each preceded by those bytes of its shared memory that are
//! not in the file yet. All numbers are big-endian, and a field is a `u32` length followed by its
//! bytes.
//!
//! | Part of an entry | Encoding |
//! |---|---|
//! | length of the rest | `u64` |
//! | vehicle, file | a `u32` index of a name each |
//! | line, time | `u64`, `f64` |
//! | delay | a `u8` tag, and `u64` nanoseconds |
//! | request, reply | a field each, which is empty if the message is missing |
//! | each part of shared memory | three fields: sensor, segment field, and three `u64`s |
//!
//! The three numbers of a part are its offset in the segment, and the position and the length of
//! its bytes in the file.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;
use std::time::Duration;

use crate::{Delay, Exchange, Location, Message, SegmentPart};
use bytes::{Buf, BufMut, Bytes};
use tcom_protocol::{Frame, Framing};
use tempfile::SpooledTempFile;

use crate::part_cache::PartCache;

/// A store of up to this size stays in memory, and never touches the disk.
const IN_MEMORY_BYTES: usize = 8 << 20;
const WRITE_BUFFER_BYTES: usize = 256 << 10;
/// The minimum size of a read. Exchanges are mostly wanted in order, so one read serves several.
const READ_AHEAD_BYTES: u64 = 32 << 10;

/// The size of the length with which an entry starts.
const LENGTH_BYTES: usize = size_of::<u64>();
/// The name index that stands for the game engine's port.
const NO_VEHICLE: u32 = u32::MAX;

// The tags of the kinds of delay.
const NO_DELAY: u8 = 0;
const DELAY_AFTER_REQUEST: u8 = 1;
const DELAY_AFTER_LAST_REPLY: u8 = 2;

/// Identifies an exchange in an [`ExchangeStore`]. An exchange that was added later has a greater
/// handle.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ExchangeHandle(u64);

/// An append-only store of exchanges, which moves to a temporary file when it grows large.
///
/// The `connection_slot`, `run`, `steps` and `world_frame` of an exchange are not stored. An owner
/// that needs them keeps them itself.
pub struct ExchangeStore {
    file: SpooledTempFile,
    /// The size of `file`, without the contents of `write_buffer`.
    file_bytes: u64,
    write_buffer: Vec<u8>,
    /// The bytes that were last read from the file.
    read_buffer: Bytes,
    /// The position of `read_buffer` in the file.
    read_buffer_start: u64,
    /// The names of files and vehicles. Entries refer to them by index.
    names: Vec<Arc<str>>,
    name_indexes: BTreeMap<Arc<str>, u32>,
    /// The latest bytes of each part of shared memory, tagged with their position in the file.
    stored_parts: PartCache<u64>,
}

impl Default for ExchangeStore {
    fn default() -> Self {
        Self {
            file: SpooledTempFile::new(IN_MEMORY_BYTES),
            file_bytes: 0,
            write_buffer: Vec::new(),
            read_buffer: Bytes::new(),
            read_buffer_start: 0,
            names: Vec::new(),
            name_indexes: BTreeMap::new(),
            stored_parts: PartCache::default(),
        }
    }
}

impl ExchangeStore {
    /// Adds an exchange, and returns the handle with which to read it back.
    pub fn push(&mut self, exchange: &Exchange) -> io::Result<ExchangeHandle> {
        let part_positions: Vec<_> = exchange
            .memory
            .iter()
            .map(|part| self.store_part_bytes(part))
            .collect();
        let file_index = self.intern(&exchange.location.file);
        let vehicle_index = match &exchange.vehicle {
            Some(name) => self.intern(name),
            None => NO_VEHICLE,
        };
        let (delay_tag, delay) = match exchange.delay {
            None => (NO_DELAY, Duration::ZERO),
            Some(Delay::AfterRequest(delay)) => (DELAY_AFTER_REQUEST, delay),
            Some(Delay::AfterLastReply(delay)) => (DELAY_AFTER_LAST_REPLY, delay),
        };

        let out = &mut self.write_buffer;
        let entry_start = out.len();
        // The length is filled in when the entry is complete.
        out.put_u64(0);
        out.put_u32(vehicle_index);
        out.put_u32(file_index);
        out.put_u64(exchange.location.number);
        out.put_f64(exchange.time_s);
        out.put_u8(delay_tag);
        out.put_u64(delay.as_nanos().try_into().unwrap_or(u64::MAX));
        put_message(out, exchange.request.as_ref());
        put_message(out, exchange.reply.as_ref());
        for (part, position) in exchange.memory.iter().zip(part_positions) {
            let numbers = [part.offset as u64, position, part.bytes.len() as u64];
            put_field(out, part.sensor.as_bytes());
            put_field(out, part.segment_field.as_bytes());
            put_field(out, numbers.map(u64::to_be_bytes).as_flattened());
        }
        let length = (out.len() - entry_start - LENGTH_BYTES) as u64;
        (&mut out[entry_start..]).put_u64(length);

        let handle = ExchangeHandle(self.file_bytes + entry_start as u64);
        if self.write_buffer.len() > WRITE_BUFFER_BYTES {
            self.flush()?;
        }
        Ok(handle)
    }

    /// Appends the bytes of `part`, unless they are unchanged since it was last stored, and returns
    /// their position in the file.
    fn store_part_bytes(&mut self, part: &SegmentPart) -> u64 {
        if let Some(position) = self.stored_parts.tag_if_unchanged(part) {
            return *position;
        }
        let position = self.file_bytes + self.write_buffer.len() as u64;
        self.write_buffer.put_slice(&part.bytes);
        self.stored_parts.insert(part, position);
        position
    }

    /// Reads an exchange back. `handle` must come from this store.
    pub fn get(&mut self, handle: ExchangeHandle) -> io::Result<Exchange> {
        self.flush()?;
        let ExchangeHandle(entry_start) = handle;
        let length = self.read(entry_start, LENGTH_BYTES as u64)?.get_u64();
        let mut entry = self.read(entry_start + LENGTH_BYTES as u64, length)?;

        let vehicle = self.name_at(entry.get_u32());
        let file = self.name_at(entry.get_u32()).unwrap_or_default();
        let number = entry.get_u64();
        let time_s = entry.get_f64();
        let delay_tag = entry.get_u8();
        let duration = Duration::from_nanos(entry.get_u64());
        let delay = match delay_tag {
            DELAY_AFTER_REQUEST => Some(Delay::AfterRequest(duration)),
            DELAY_AFTER_LAST_REPLY => Some(Delay::AfterLastReply(duration)),
            _ => None,
        };
        let request = take_message(&mut entry);
        let reply = take_message(&mut entry);

        let mut memory = Vec::new();
        while let Some(sensor) = take_field(&mut entry)
            && let Some(segment_field) = take_field(&mut entry)
            && let Some(mut numbers) = take_field(&mut entry)
        {
            let offset = numbers.get_u64() as usize;
            let position = numbers.get_u64();
            let length = numbers.get_u64();
            memory.push(SegmentPart {
                sensor: String::from_utf8_lossy(&sensor).into(),
                segment_field: String::from_utf8_lossy(&segment_field).into(),
                offset,
                bytes: self.read(position, length)?,
            });
        }
        Ok(Exchange {
            vehicle,
            location: Location { file, number },
            time_s,
            delay,
            memory,
            request,
            reply,
            ..Exchange::default()
        })
    }

    /// Returns the index of `name` in `names`, and adds the name if it is new.
    fn intern(&mut self, name: &Arc<str>) -> u32 {
        *self.name_indexes.entry(name.clone()).or_insert_with(|| {
            self.names.push(name.clone());
            self.names.len() as u32 - 1
        })
    }

    /// Returns the name with that index, or `None` for [`NO_VEHICLE`].
    fn name_at(&self, index: u32) -> Option<Arc<str>> {
        self.names.get(index as usize).cloned()
    }

    /// Returns a range of the file, from the read buffer if possible.
    fn read(&mut self, start: u64, length: u64) -> io::Result<Bytes> {
        let read_buffer_end = self.read_buffer_start + self.read_buffer.len() as u64;
        if start < self.read_buffer_start || start + length > read_buffer_end {
            let read_ahead_bytes = READ_AHEAD_BYTES.min(self.file_bytes - start);
            let mut bytes = vec![0; length.max(read_ahead_bytes) as usize];
            self.file.seek(SeekFrom::Start(start))?;
            self.file.read_exact(&mut bytes)?;
            self.read_buffer = bytes.into();
            self.read_buffer_start = start;
        }
        let offset = (start - self.read_buffer_start) as usize;
        Ok(self.read_buffer.slice(offset..offset + length as usize))
    }

    /// Appends the write buffer to the file.
    fn flush(&mut self) -> io::Result<()> {
        if self.write_buffer.is_empty() {
            return Ok(());
        }
        self.file
            .seek(SeekFrom::Start(self.file_bytes))
            .and_then(|_| self.file.write_all(&self.write_buffer))
            .map_err(platform::with_temp_dir_hint)?;
        self.file_bytes += self.write_buffer.len() as u64;
        self.write_buffer.clear();
        // One large image must not keep the buffer large.
        self.write_buffer.shrink_to(2 * WRITE_BUFFER_BYTES);
        Ok(())
    }
}

fn put_field(out: &mut Vec<u8>, bytes: &[u8]) {
    out.put_u32(bytes.len() as u32);
    out.put_slice(bytes);
}

fn put_message(out: &mut Vec<u8>, message: Option<&Message>) {
    match message {
        Some(message) => put_field(out, &message.frame().payload),
        None => put_field(out, &[]),
    }
}

/// Splits the next field off the front of `entry`. Returns `None` at the end of the entry.
fn take_field(entry: &mut Bytes) -> Option<Bytes> {
    let length = entry.try_get_u32().ok()?;
    Some(entry.split_to(length as usize))
}

fn take_message(entry: &mut Bytes) -> Option<Message> {
    let payload = take_field(entry)?;
    if payload.is_empty() {
        return None;
    }
    Some(Message::from_frame(Frame {
        framing: Framing::Binary,
        payload,
    }))
}
