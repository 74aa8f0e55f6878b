//! Writes a `.tcap`.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use tcom_protocol::serde_value::Plain;
use tcom_protocol::{Framing, Value, table};
use zstd::stream::write::Encoder;

use super::{LENGTH_BYTES, MAGIC, VERSION};
use crate::part_cache::PartCache;
use crate::{Event, Header, Message, Record, SegmentPart, Sink};

const COMPRESSION_LEVEL: i32 = 1;
/// The base-2 logarithm of zstd's window size. A larger window would evict the client's data from
/// the processor's cache.
const WINDOW_BITS: u32 = 15;
/// Entries are collected until they exceed this size, and are then compressed together.
const BUFFER_BYTES: usize = 32 << 10;

/// A record as it is stored. The names and the order of the fields are part of the format.
#[derive(Default, Serialize)]
struct StoredRecord<'a> {
    kind: &'a str,
    time: f64,
    connection: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    frame: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vehicle: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ascii: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    payload: Option<Binary<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sensor: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    segment: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<Binary<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unchanged: Option<bool>,
}

impl<'a> StoredRecord<'a> {
    fn set_message(&mut self, message: &'a Message) {
        let frame = message.frame();
        if frame.framing == Framing::Ascii {
            self.ascii = Some(true);
        }
        self.payload = Some(Binary(&frame.payload));
    }

    /// Sets the fields for a part of shared memory. Its bytes are left out if `cache` has them.
    fn set_part(&mut self, part: &'a SegmentPart, cache: &mut PartCache<()>) {
        self.sensor = Some(&part.sensor);
        self.segment = Some(&part.segment_field);
        self.offset = Some(part.offset);
        if cache.tag_if_unchanged(part).is_some() {
            self.unchanged = Some(true);
        } else {
            cache.insert(part, ());
            self.bytes = Some(Binary(&part.bytes));
        }
    }
}

/// Serialises bytes as MessagePack's `bin` type. A plain slice would become an array of numbers.
struct Binary<'a>(&'a [u8]);

impl Serialize for Binary<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

/// A [`Sink`] that writes a `.tcap`. Each flush ends a zstd frame, so that its checksum is on disk.
pub struct Writer<W: Write> {
    /// The file, between two zstd frames.
    file: Option<W>,
    /// The encoder that owns the file during a zstd frame. If starting or ending a frame fails, the
    /// file is lost, and both this field and `file` are `None`.
    encoder: Option<Encoder<'static, W>>,
    /// The entries that have not been compressed yet.
    buffer: Vec<u8>,
    written_parts: PartCache<()>,
}

impl<W: Write + Send> Writer<W> {
    /// Starts a `.tcap` in `file`, and writes and flushes its header.
    pub fn new(mut file: W, header: &Header) -> io::Result<Self> {
        file.write_all(&[MAGIC, &[VERSION]].concat())?;
        let mut writer = Self {
            file: Some(file),
            encoder: None,
            buffer: Vec::new(),
            written_parts: PartCache::default(),
        };

        // The format requires a map, even if there are no options.
        let options = if header.options.is_empty() {
            Value::EmptyMap
        } else {
            header.options.clone().into()
        };
        writer.write_entry(Plain(&table! {
            "kind" => "header",
            "program" => concat!("beamng-mock ", env!("CARGO_PKG_VERSION")),
            "source" => &header.source,
            "requests" => header.has_requests,
            "replies" => header.has_replies,
            "options" => options,
            "started" => header.started_unix_s,
        }))?;
        writer.flush()?;
        Ok(writer)
    }

    fn write_entry(&mut self, entry: impl Serialize) -> io::Result<()> {
        // The length is filled in after the entry has been encoded behind it.
        let length_start = self.buffer.len();
        let entry_start = length_start + LENGTH_BYTES;
        self.buffer.resize(entry_start, 0);
        rmp_serde::encode::write_named(&mut self.buffer, &entry).map_err(io::Error::other)?;
        let length = u32::try_from(self.buffer.len() - entry_start).map_err(io::Error::other)?;
        self.buffer[length_start..entry_start].copy_from_slice(&length.to_be_bytes());

        if self.buffer.len() > BUFFER_BYTES {
            self.compress_buffer()?;
        }
        Ok(())
    }

    /// Passes the buffered entries to the encoder, and starts a zstd frame if none is open.
    fn compress_buffer(&mut self) -> io::Result<()> {
        if !self.buffer.is_empty()
            && let Some(file) = self.file.take()
        {
            let encoder = self.encoder.insert(Encoder::new(file, COMPRESSION_LEVEL)?);
            encoder.include_checksum(true)?;
            encoder.window_log(WINDOW_BITS)?;
        }
        if let Some(encoder) = &mut self.encoder {
            encoder.write_all(&self.buffer)?;
            self.buffer.clear();
        } else if self.file.is_none() {
            return Err(io::Error::other("an earlier write has failed"));
        }
        Ok(())
    }
}

impl<W: Write + Send> Sink for Writer<W> {
    fn write(&mut self, record: &Record) -> io::Result<()> {
        let mut stored = StoredRecord {
            kind: (&record.event).into(),
            time: record.time_s,
            connection: record.connection,
            frame: record.world_frame,
            vehicle: record.vehicle.as_deref(),
            ..StoredRecord::default()
        };
        match &record.event {
            Event::Request(message) | Event::Reply(message) => stored.set_message(message),
            Event::Memory(part) | Event::Stream(part) => {
                stored.set_part(part, &mut self.written_parts);
            }
            Event::Closed => {}
        }
        self.write_entry(stored)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.compress_buffer()?;
        if let Some(encoder) = self.encoder.take() {
            let file = self.file.insert(encoder.finish()?);
            file.flush()?;
        }
        Ok(())
    }

    fn finish(&mut self) -> io::Result<()> {
        self.write_entry(Plain(&table! { "kind" => "end" }))?;
        self.flush()
    }
}
