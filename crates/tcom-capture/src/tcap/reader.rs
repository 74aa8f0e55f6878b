//! Reads a `.tcap`.

use std::fmt::Display;
use std::io::{self, Read};
use std::path::Path;

use bytes::Bytes;
use tcom_protocol::messages::Quit;
use tcom_protocol::{Frame, Framing, MAX_REPLY_BYTES, Table, msgpack};
use zstd::stream::read::Decoder;

use super::{LENGTH_BYTES, MAGIC, VERSION};
use crate::input::{self, Input};
use crate::part_cache::PartCache;
use crate::{CaptureError, Event, Header, Location, Message, Progress, Record, SegmentPart};

/// Maximum size of an entry: the largest reply, and a generous allowance for the other fields.
const MAX_ENTRY_BYTES: usize = MAX_REPLY_BYTES + (1 << 20);
/// At most this much is allocated before an entry is read, because its length may be corrupt.
const MAX_PREALLOCATED_BYTES: usize = 1 << 20;

/// Reads the records of a `.tcap`.
pub struct Reader {
    pub header: Header,
    decoder: Decoder<'static, Input>,
    /// The location of the entry that was read last.
    location: Location,
    /// Whether the file may end here without a warning. It may after its `end` entry, and also
    /// after a `Quit`, because the server that writes the file may outlive its client.
    may_end_here: bool,
    /// The bytes that an entry marked as `unchanged` refers to.
    read_parts: PartCache<()>,
}

impl Reader {
    /// Opens a file that is known to start with [`MAGIC`], and reads its header.
    pub fn open(path: &Path, progress: &Progress) -> Result<Self, CaptureError> {
        let mut input = input::open(path, progress)?;
        let mut magic_and_version = [0; MAGIC.len() + 1];
        input
            .read_exact(&mut magic_and_version)
            .map_err(|_| CaptureError::in_file(path, "it ends before its header"))?;
        let [.., version] = magic_and_version;
        if !(1..=VERSION).contains(&version) {
            let cause = format!(
                "it is a .tcap of version {version}, and this release reads versions 1 to \
                {VERSION}; upgrade beamng-mock"
            );
            return Err(CaptureError::in_file(path, cause));
        }

        let mut reader = Self {
            header: Header::default(),
            decoder: Decoder::with_buffer(input)?,
            location: Location::start_of(path),
            may_end_here: false,
            read_parts: PartCache::default(),
        };
        reader.header = match reader.read_entry()? {
            Some(entry) if entry["kind"].as_text() == Some("header") => parse_header(&entry),
            _ => return Err(CaptureError::in_file(path, "it has no header")),
        };
        Ok(reader)
    }

    /// Returns the next record, or `None` at the end. A truncated file ends with a warning.
    pub fn next(&mut self) -> Result<Option<Record>, CaptureError> {
        while let Some(entry) = self.read_entry()? {
            let event = match entry["kind"].as_text() {
                Some("request") => parse_message(&entry).map(Event::Request),
                Some("reply") => parse_message(&entry).map(Event::Reply),
                Some("memory") => self.parse_part(&entry).map(Event::Memory),
                Some("stream") => self.parse_part(&entry).map(Event::Stream),
                Some("closed") => Some(Event::Closed),
                Some("end") => {
                    self.may_end_here = true;
                    continue;
                }
                // A later release may add kinds of entry.
                Some(_) => continue,
                None => None,
            };
            if let Some(Event::Request(request)) = &event {
                self.may_end_here = request.request_type() == Some(Quit::TYPE);
            }
            return match event.and_then(|event| self.parse_record(&entry, event)) {
                Some(record) => Ok(Some(record)),
                None => Err(self.location.error("the record lacks a field")),
            };
        }
        if !self.may_end_here {
            self.location
                .warn("the recording is cut short here; its writer has not finished it");
        }
        Ok(None)
    }

    /// Combines `event` with the fields that all records have. Returns `None` if one is missing.
    fn parse_record(&self, entry: &Table, event: Event) -> Option<Record> {
        let time_s = entry["time"].as_number();
        Some(Record {
            time_s: time_s.filter(|time_s| time_s.is_finite())?,
            world_frame: entry["frame"].as_number().map(|frame| frame as u64),
            connection: entry["connection"].as_number()? as u64,
            vehicle: entry["vehicle"].as_text().map(Into::into),
            event,
            location: self.location.clone(),
        })
    }

    /// Parses a part of shared memory. Returns `None` if a field is missing, or if the part is
    /// marked as unchanged but has no earlier bytes.
    fn parse_part(&mut self, entry: &Table) -> Option<SegmentPart> {
        let mut part = SegmentPart {
            sensor: entry["sensor"].as_text()?.to_owned(),
            segment_field: entry["segment"].as_text()?.to_owned(),
            offset: entry["offset"].as_number()? as usize,
            bytes: Bytes::new(),
        };
        if entry["unchanged"].is_truthy() {
            part.bytes = self.read_parts.bytes(&part.key())?;
        } else {
            part.bytes = Bytes::copy_from_slice(entry["bytes"].as_bytes()?);
            self.read_parts.insert(&part, ());
        }
        Some(part)
    }

    /// Reads and decodes the next entry. Returns `None` at the end, even if the file is truncated.
    fn read_entry(&mut self) -> Result<Option<Table>, CaptureError> {
        self.location.number += 1;
        match self.read_entry_bytes() {
            Ok(Some(bytes)) => match msgpack::decode(&bytes) {
                Ok(entry) => Ok(Some(entry)),
                Err(error) => Err(self.damaged_error(&error)),
            },
            Ok(None) => Ok(None),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                self.may_end_here = false;
                Ok(None)
            }
            Err(error) if error.kind() == io::ErrorKind::OutOfMemory => {
                Err(self.location.error(error))
            }
            Err(error) => Err(self.damaged_error(&error)),
        }
    }

    /// Reads the bytes of the next entry. Returns `None` if the data ends between two entries.
    fn read_entry_bytes(&mut self) -> io::Result<Option<Vec<u8>>> {
        let Ok(length_bytes) = self.read_all_or_nothing(LENGTH_BYTES)?.try_into() else {
            return Ok(None);
        };
        let length = u32::from_be_bytes(length_bytes) as usize;
        if length > MAX_ENTRY_BYTES {
            return Err(io::Error::other("it is too long"));
        }
        input::check_budget_for_record(length)?;
        self.read_all_or_nothing(length).map(Some)
    }

    /// Reads exactly `length` bytes, or none if the data has already ended.
    fn read_all_or_nothing(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(length.min(MAX_PREALLOCATED_BYTES));
        let mut limited = self.decoder.by_ref().take(length as u64);
        limited.read_to_end(&mut bytes)?;
        if !bytes.is_empty() && bytes.len() != length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(bytes)
    }

    fn damaged_error(&self, cause: &dyn Display) -> CaptureError {
        self.location
            .error(format_args!("the record is damaged: {cause}"))
    }
}

fn parse_header(entry: &Table) -> Header {
    Header {
        source: entry["source"].as_text().unwrap_or_default().to_owned(),
        has_requests: entry["requests"].is_truthy(),
        has_replies: entry["replies"].is_truthy(),
        started_unix_s: entry["started"].as_number(),
        options: entry["options"].as_table().cloned().unwrap_or_default(),
    }
}

/// Parses a request or a reply. Returns `None` if the entry has no payload.
fn parse_message(entry: &Table) -> Option<Message> {
    let framing = if entry["ascii"].is_truthy() {
        Framing::Ascii
    } else {
        Framing::Binary
    };
    let payload = entry["payload"].as_bytes()?.to_vec().into();
    Some(Message::from_frame(Frame { framing, payload }))
}
