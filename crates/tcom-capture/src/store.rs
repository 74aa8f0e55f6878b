//! Keeps exchanges in a temporary file, so that a recording of any size can be looked into at
//! random.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use tcom_protocol::{Delay, Frame, Framing};
use tempfile::SpooledTempFile;

use crate::last_parts::LastParts;
use crate::{Exchange, Memory, Message, Place};

/// A smaller recording never touches the disk.
const IN_MEMORY_BYTES: usize = 8 << 20;
const WRITE_BUFFER_BYTES: usize = 256 << 10;
/// Exchanges are mostly wanted in their order, so one read serves several.
const READ_AHEAD_BYTES: u64 = 32 << 10;

/// Where an exchange lies. Later ones have greater handles.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Handle(u64);

/// The exchanges, without their lane, run, steps and frame, which the owner keeps if it needs them.
pub struct Store {
    file: SpooledTempFile,
    written_bytes: u64,
    unwritten: Vec<u8>,
    /// Where the last read began, and what it gave.
    window: (u64, Bytes),
    /// Of files and vehicles, which the file has by their indexes.
    names: Vec<Arc<str>>,
    indexes: BTreeMap<Arc<str>, u32>,
    /// Where in the file the last bytes of each part of shared memory start.
    last_parts: LastParts<u64>,
}

impl Default for Store {
    fn default() -> Self {
        let (written_bytes, unwritten, window, names, indexes, last_parts) = Default::default();
        Self {
            file: SpooledTempFile::new(IN_MEMORY_BYTES),
            written_bytes,
            unwritten,
            window,
            names,
            indexes,
            last_parts,
        }
    }
}

impl Store {
    /// Adds an exchange.
    pub fn push(&mut self, exchange: &Exchange) -> io::Result<Handle> {
        let memory_starts: Vec<_> = exchange
            .memory
            .iter()
            .map(|memory| self.push_bytes(memory))
            .collect();
        let (start, file) = (self.unwritten.len(), self.index_of(&exchange.place.file));
        let vehicle = exchange
            .vehicle
            .as_ref()
            .map_or(u32::MAX, |name| self.index_of(name));
        let (delay_kind, wait) = match exchange.delay {
            None => (0, Duration::ZERO),
            Some(Delay::AfterRequest(wait)) => (1, wait),
            Some(Delay::AfterLastReply(wait)) => (2, wait),
        };
        let out = &mut self.unwritten;
        out.put_u64(0);
        out.put_u32(vehicle);
        out.put_u32(file);
        out.put_u64(exchange.place.number);
        out.put_f64(exchange.time_s);
        out.put_u8(delay_kind);
        out.put_u64(wait.as_nanos().try_into().unwrap_or(u64::MAX));
        let mut put = |part: &[u8]| {
            out.put_u32(part.len() as u32);
            out.put_slice(part);
        };
        for message in [&exchange.request, &exchange.reply] {
            put(message
                .as_ref()
                .map_or(&[], |message| &message.frame().payload));
        }
        for (
            Memory {
                sensor,
                segment,
                offset,
                bytes,
            },
            start,
        ) in exchange.memory.iter().zip(memory_starts)
        {
            put(sensor.as_bytes());
            put(segment.as_bytes());
            put([*offset as u64, start, bytes.len() as u64]
                .map(u64::to_be_bytes)
                .as_flattened());
        }
        let length = (out.len() - start - 8) as u64;
        (&mut out[start..]).put_u64(length);
        let handle = Handle(self.written_bytes + start as u64);
        if self.unwritten.len() > WRITE_BUFFER_BYTES {
            self.write_out()?;
        }
        Ok(handle)
    }

    /// Gives where the bytes start. Those of a part that has not changed are there already.
    fn push_bytes(&mut self, memory: &Memory) -> u64 {
        if let Some(start) = self.last_parts.unchanged(memory) {
            return *start;
        }
        let start = self.written_bytes + self.unwritten.len() as u64;
        self.unwritten.put_slice(&memory.bytes);
        self.last_parts.remember(memory, start);
        start
    }

    /// Reads an exchange back.
    pub fn get(&mut self, Handle(start): Handle) -> io::Result<Exchange> {
        self.write_out()?;
        let length = self.read(start, 8)?.get_u64();
        let mut bytes = self.read(start + 8, length)?;
        let [vehicle, file] = [(); 2].map(|()| self.names.get(bytes.get_u32() as usize).cloned());
        let place = Place {
            file: file.unwrap_or_default(),
            number: bytes.get_u64(),
        };
        let time_s = bytes.get_f64();
        let delay = match (bytes.get_u8(), Duration::from_nanos(bytes.get_u64())) {
            (1, wait) => Some(Delay::AfterRequest(wait)),
            (2, wait) => Some(Delay::AfterLastReply(wait)),
            _ => None,
        };
        let mut parts = std::iter::from_fn(|| {
            bytes
                .try_get_u32()
                .ok()
                .map(|length| bytes.split_to(length as usize))
        });
        let [request, reply] = [(); 2].map(|()| {
            let payload = parts.next().filter(|payload| !payload.is_empty())?;
            Some(Message::raw(Frame {
                framing: Framing::Binary,
                payload,
            }))
        });
        let mut memory = Vec::new();
        while let (Some(sensor), Some(segment), Some(mut numbers)) =
            (parts.next(), parts.next(), parts.next())
        {
            let [sensor, segment] =
                [sensor, segment].map(|name| String::from_utf8_lossy(&name).into());
            let (offset, start, length) = (
                numbers.get_u64() as usize,
                numbers.get_u64(),
                numbers.get_u64(),
            );
            memory.push(Memory {
                sensor,
                segment,
                offset,
                bytes: self.read(start, length)?,
            });
        }
        Ok(Exchange {
            vehicle,
            place,
            time_s,
            delay,
            memory,
            request,
            reply,
            ..Exchange::default()
        })
    }

    fn index_of(&mut self, name: &Arc<str>) -> u32 {
        *self.indexes.entry(name.clone()).or_insert_with(|| {
            self.names.push(name.clone());
            self.names.len() as u32 - 1
        })
    }

    fn read(&mut self, start: u64, length: u64) -> io::Result<Bytes> {
        if start < self.window.0 || start + length > self.window.0 + self.window.1.len() as u64 {
            let mut bytes =
                vec![0; length.max(READ_AHEAD_BYTES.min(self.written_bytes - start)) as usize];
            self.file.seek(SeekFrom::Start(start))?;
            self.file.read_exact(&mut bytes)?;
            self.window = (start, bytes.into());
        }
        let offset = (start - self.window.0) as usize;
        Ok(self.window.1.slice(offset..offset + length as usize))
    }

    fn write_out(&mut self) -> io::Result<()> {
        if !self.unwritten.is_empty() {
            let written = self
                .file
                .seek(SeekFrom::Start(self.written_bytes))
                .and_then(|_| self.file.write_all(&self.unwritten));
            written.map_err(platform::blame_temporary_folder)?;
            self.written_bytes += self.unwritten.len() as u64;
            self.unwritten.clear();
            self.unwritten.shrink_to(2 * WRITE_BUFFER_BYTES);
        }
        Ok(())
    }
}
