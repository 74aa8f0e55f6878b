//! `.tcap`, the project's own form. `docs/tcap.md` specifies it.

use std::io::{self, Read, Write};
use std::path::Path;

use bytes::Bytes;
use serde::{Serialize, Serializer};
use tcom_protocol::serde_value::Plain;
use tcom_protocol::{Frame, Framing, MAX_REPLY_BYTES, Table, Value, msgpack, table};
use zstd::stream::{read::Decoder, write::Encoder};

use crate::input::{self, Input};
use crate::last_parts::LastParts;
use crate::{CaptureError, Event, Header, Memory, Message, Place, Progress, Record, Sink};

/// How every such file starts. The line ends show a copy that was made as text.
pub(crate) const MAGIC: &[u8] = b"TCAP\r\n\x1a";
/// The version that is written. All earlier ones are read too.
const VERSION: u8 = 2;
const COMPRESSION_LEVEL: i32 = 1;
/// A wider window would push the client out of the processor's cache.
const WINDOW_BITS: u32 = 15;
const GATHERED_BYTES: usize = 32 << 10;

/// A record, as it is written.
#[derive(Serialize)]
struct Entry<'a> {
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
    payload: Option<Bin<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sensor: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    segment: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<Bin<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unchanged: Option<bool>,
}

struct Bin<'a>(&'a [u8]);

impl Serialize for Bin<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bytes(self.0)
    }
}

/// Writes a `.tcap`.
pub struct Writer<W: Write> {
    /// One of these two holds the file: each flush ends a zstd frame, so that its checksum is
    /// there.
    idle: Option<W>,
    busy: Option<Encoder<'static, W>>,
    /// Entries that wait to be compressed together.
    gathered: Vec<u8>,
    last_parts: LastParts<()>,
}

impl<W: Write + Send> Writer<W> {
    /// Writes the head of the file.
    pub fn new(mut file: W, header: &Header) -> io::Result<Self> {
        file.write_all(&[MAGIC, &[VERSION]].concat())?;
        let mut writer = Self {
            idle: Some(file),
            busy: None,
            gathered: Vec::new(),
            last_parts: LastParts::default(),
        };
        writer.put(Plain(&table! {
            "kind" => "header",
            "program" => concat!("beamng-mock ", env!("CARGO_PKG_VERSION")),
            "source" => &header.source,
            "requests" => header.has_requests,
            "replies" => header.has_replies,
            "options" => if header.options.is_empty() { Value::EmptyMap } else { header.options.clone().into() },
            "started" => header.started_unix_s,
        }))?;
        writer.flush().map(|()| writer)
    }

    fn put(&mut self, entry: impl Serialize) -> io::Result<()> {
        let start = self.gathered.len() + 4;
        self.gathered.resize(start, 0);
        rmp_serde::encode::write_named(&mut self.gathered, &entry).map_err(io::Error::other)?;
        let length = u32::try_from(self.gathered.len() - start).map_err(io::Error::other)?;
        self.gathered[start - 4..start].copy_from_slice(&length.to_be_bytes());
        if self.gathered.len() > GATHERED_BYTES {
            self.compress()
        } else {
            Ok(())
        }
    }

    fn compress(&mut self) -> io::Result<()> {
        if let Some(file) = self.idle.take_if(|_| !self.gathered.is_empty()) {
            let encoder = self.busy.insert(Encoder::new(file, COMPRESSION_LEVEL)?);
            encoder
                .include_checksum(true)
                .and_then(|()| encoder.window_log(WINDOW_BITS))?;
        }
        match &mut self.busy {
            Some(encoder) => encoder
                .write_all(&self.gathered)
                .map(|()| self.gathered.clear()),
            None if self.idle.is_some() => Ok(()),
            None => Err(io::Error::other("an earlier write has failed")),
        }
    }
}

impl<W: Write + Send> Sink for Writer<W> {
    fn write(&mut self, record: &Record) -> io::Result<()> {
        let (kind, frame, memory) = match &record.event {
            Event::Request(request) => ("request", Some(request.frame()), None),
            Event::Reply(reply) => ("reply", Some(reply.frame()), None),
            Event::Memory(memory) => ("memory", None, Some(memory)),
            Event::Stream(memory) => ("stream", None, Some(memory)),
            Event::Closed => ("closed", None, None),
        };
        let changed = memory.filter(|memory| self.last_parts.unchanged(memory).is_none());
        if let Some(memory) = changed {
            self.last_parts.remember(memory, ());
        }
        self.put(Entry {
            kind,
            time: record.time_s,
            frame: record.frame,
            connection: record.connection,
            vehicle: record.vehicle.as_deref(),
            ascii: frame
                .is_some_and(|frame| frame.framing == Framing::Ascii)
                .then_some(true),
            payload: frame.map(|frame| Bin(&frame.payload)),
            sensor: memory.map(|memory| &*memory.sensor),
            segment: memory.map(|memory| &*memory.segment),
            offset: memory.map(|memory| memory.offset),
            bytes: changed.map(|memory| Bin(&memory.bytes)),
            unchanged: (memory.is_some() && changed.is_none()).then_some(true),
        })
    }

    fn finish(&mut self) -> io::Result<()> {
        self.put(Plain(&table! { "kind" => "end" }))
            .and_then(|()| self.flush())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.compress()?;
        let Some(encoder) = self.busy.take() else {
            return Ok(());
        };
        self.idle.insert(encoder.finish()?).flush()
    }
}

pub(crate) struct Reader {
    input: Decoder<'static, Input>,
    place: Place,
    /// Whether the file may end here: after its `end`, or after a `Quit`, which its writer may
    /// outlive.
    is_whole: bool,
    last_parts: LastParts<()>,
    pub header: Header,
}

impl Reader {
    pub fn open(path: &Path, progress: &Progress) -> Result<Self, CaptureError> {
        let (mut input, mut start) = (input::open(path, progress)?, [0; MAGIC.len() + 1]);
        input
            .read_exact(&mut start)
            .map_err(|_| CaptureError::in_file(path, "it ends before its header"))?;
        if let Some(version) = start
            .last()
            .filter(|version| !(1..=VERSION).contains(version))
        {
            let own = format!("this release reads versions 1 to {VERSION}; upgrade beamng-mock");
            let cause = format!("it is a .tcap of version {version}, and {own}");
            return Err(CaptureError::in_file(path, cause));
        }
        let mut reader = Self {
            input: Decoder::with_buffer(input)?,
            place: Place::start(path),
            is_whole: false,
            last_parts: LastParts::default(),
            header: Header::default(),
        };
        let entry = reader
            .entry()?
            .filter(|entry| entry["kind"].as_text() == Some("header"));
        let entry = entry.ok_or_else(|| CaptureError::in_file(path, "it has no header"))?;
        reader.header = Header {
            source: entry["source"].as_text().unwrap_or_default().to_owned(),
            has_requests: entry["requests"].is_truthy(),
            has_replies: entry["replies"].is_truthy(),
            started_unix_s: entry["started"].as_number(),
            options: entry["options"].as_table().cloned().unwrap_or_default(),
        };
        Ok(reader)
    }

    pub fn next(&mut self) -> Result<Option<Record>, CaptureError> {
        while let Some(entry) = self.entry()? {
            let message = || {
                let framing = if entry["ascii"].is_truthy() {
                    Framing::Ascii
                } else {
                    Framing::Binary
                };
                Some(Message::raw(Frame {
                    framing,
                    payload: entry["payload"].as_bytes()?.to_vec().into(),
                }))
            };
            let event = match entry["kind"].as_text() {
                Some("request") => message().map(Event::Request),
                Some("reply") => message().map(Event::Reply),
                Some("memory") => self.memory(&entry).map(Event::Memory),
                Some("stream") => self.memory(&entry).map(Event::Stream),
                Some("closed") => Some(Event::Closed),
                Some(kind) => {
                    self.is_whole |= kind == "end";
                    continue;
                }
                None => None,
            };
            if let Some(Event::Request(request)) = &event {
                self.is_whole = request.kind() == "Quit";
            }
            let record = || {
                Some(Record {
                    time_s: entry["time"]
                        .as_number()
                        .filter(|time_s| time_s.is_finite())?,
                    frame: entry["frame"].as_number().map(|frame| frame as u64),
                    connection: entry["connection"].as_number()? as u64,
                    vehicle: entry["vehicle"].as_text().map(Into::into),
                    event: event?,
                    place: self.place.clone(),
                })
            };
            return record()
                .map(Some)
                .ok_or_else(|| self.place.error("the record lacks a field"));
        }
        if !self.is_whole {
            self.place
                .warn("the recording is cut short here; its writer has not finished it");
        }
        Ok(None)
    }

    fn memory(&mut self, entry: &Table) -> Option<Memory> {
        let mut memory = Memory {
            sensor: entry["sensor"].as_text()?.to_owned(),
            segment: entry["segment"].as_text()?.to_owned(),
            offset: entry["offset"].as_number()? as usize,
            bytes: Bytes::new(),
        };
        if entry["unchanged"].is_truthy() {
            memory.bytes = self.last_parts.bytes(&memory.part())?;
        } else {
            memory.bytes = Bytes::copy_from_slice(entry["bytes"].as_bytes()?);
            self.last_parts.remember(&memory, ());
        }
        Some(memory)
    }

    fn entry(&mut self) -> Result<Option<Table>, CaptureError> {
        const ENVELOPE_BYTES: usize = 1 << 20;
        self.place.number += 1;
        let mut read = |length: usize| {
            let mut bytes = Vec::with_capacity(length.min(ENVELOPE_BYTES));
            self.input
                .by_ref()
                .take(length as u64)
                .read_to_end(&mut bytes)?;
            if bytes.is_empty() || bytes.len() == length {
                Ok(bytes)
            } else {
                Err(io::ErrorKind::UnexpectedEof.into())
            }
        };
        let bytes =
            read(4).and_then(
                |prefix: Vec<u8>| match prefix.try_into().map(u32::from_be_bytes) {
                    Ok(length) if length as usize > MAX_REPLY_BYTES + ENVELOPE_BYTES => {
                        Err(io::Error::other("it is too long"))
                    }
                    Ok(length) => input::check_room_for_record(length as usize)
                        .and_then(|()| read(length as usize))
                        .map(Some),
                    Err(_) => Ok(None),
                },
            );
        let damaged = |cause: &dyn std::fmt::Display| {
            self.place
                .error(format_args!("the record is damaged: {cause}"))
        };
        match bytes {
            Ok(bytes) => bytes
                .map(|bytes| msgpack::decode(&bytes).map_err(|error| damaged(&error)))
                .transpose(),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                self.is_whole = false;
                Ok(None)
            }
            Err(error) if error.kind() == io::ErrorKind::OutOfMemory => {
                Err(self.place.error(error))
            }
            Err(error) => Err(damaged(&error)),
        }
    }
}
