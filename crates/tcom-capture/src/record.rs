//! The types that all capture formats are read into and written from.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use tcom_protocol::messages::MessageType;
use tcom_protocol::{Dialect, Frame, Framing, Request, Table, msgpack, printable};

use crate::{CaptureError, Location};

/// Metadata about a capture as a whole.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Header {
    /// The producer of the capture: `mock`, `replay`, `proxy`, `play`, `game`, `client` or `chart`.
    pub source: String,
    /// Whether the capture holds the clients' requests.
    pub has_requests: bool,
    /// Whether the capture holds the simulator's replies.
    pub has_replies: bool,
    /// The options of the mock that made the capture, including `seed`, keyed by their names on the
    /// command line.
    pub options: Table,
    /// The Unix time at which a live recording began.
    pub started_unix_s: Option<f64>,
}

impl Header {
    /// Creates a header without options or a start time.
    pub fn new(source: &str, has_requests: bool, has_replies: bool) -> Self {
        Self {
            source: source.to_owned(),
            has_requests,
            has_replies,
            ..Self::default()
        }
    }
}

/// One event on one connection, with its time.
#[derive(Debug, Clone)]
pub struct Record {
    /// The time of the event by the wall clock.
    pub time_s: f64,
    /// How many frames the simulation had run. Only the mock's own recordings have this count.
    pub world_frame: Option<u64>,
    /// A number that tells connections apart, as far as the capture's format allows.
    pub connection: u64,
    /// The vehicle whose port the connection is on, or `None` for the game engine's port. In an
    /// input table, an empty name means the player's car.
    pub vehicle: Option<Arc<str>>,
    /// The event that happened.
    pub event: Event,
    /// The position in the capture from which the record was read.
    pub location: Location,
}

impl Record {
    /// Creates a record without a location in a file, and without a count of frames.
    pub fn new(time_s: f64, connection: u64, vehicle: Option<Arc<str>>, event: Event) -> Self {
        Self {
            time_s,
            world_frame: None,
            connection,
            vehicle,
            event,
            location: Location::default(),
        }
    }

    /// Returns a record of `event` with the time, connection and location of this record.
    pub fn with_event(&self, event: Event) -> Self {
        Self {
            event,
            vehicle: self.vehicle.clone(),
            location: self.location.clone(),
            ..*self
        }
    }
}

/// The records of a capture, in order. The iterator ends after its first error.
pub type Records = Box<dyn Iterator<Item = Result<Record, CaptureError>> + Send>;

/// Names a port in a message for the user: `GE` for the game engine, or `vehicle 'ego'`.
pub fn port_name(vehicle: Option<&str>) -> String {
    match vehicle {
        Some(name) => format!("vehicle '{}'", printable(name)),
        None => "GE".to_owned(),
    }
}

/// An event on a connection. Each converts into the `kind` of its entry in a `.tcap`.
#[derive(Debug, Clone, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Event {
    /// The client sent a request.
    Request(Message),
    /// The simulator sent a reply.
    Reply(Message),
    /// A sensor's shared memory had these contents when the connection's next reply was sent.
    Memory(SegmentPart),
    /// A streaming sensor's shared memory changed to these contents, independently of any request.
    Stream(SegmentPart),
    /// The connection ended.
    Closed,
}

/// A copy of a range of bytes from one of a sensor's shared memory segments.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct SegmentPart {
    /// The sensor's name, as [`tcom_protocol::sensors::sensor_of`] returns it.
    pub sensor: String,
    /// The field of the sensor's `Open` request that names the segment.
    pub segment_field: String,
    /// The position of the first byte in the segment.
    pub offset: usize,
    /// The contents of the range.
    pub bytes: Bytes,
}

/// Identifies a [`SegmentPart`] by its sensor, its segment field and its offset.
pub type PartKey = (String, String, usize);

impl SegmentPart {
    /// Returns the key of this part. A recorded part replaces the previous one with the same key.
    pub fn key(&self) -> PartKey {
        (self.sensor.clone(), self.segment_field.clone(), self.offset)
    }
}

/// A request or a reply as it was on the wire. Its payload is decoded on first use.
#[derive(Debug, Clone)]
pub struct Message {
    frame: Frame,
    decoded: OnceLock<Request>,
}

impl PartialEq for Message {
    fn eq(&self, other: &Self) -> bool {
        self.frame == other.frame
    }
}

impl Message {
    /// Wraps a wire frame without decoding it.
    pub fn from_frame(frame: Frame) -> Self {
        Self {
            frame,
            decoded: OnceLock::new(),
        }
    }

    /// Encodes `table` as a client encodes a request.
    pub fn request(table: Table) -> Self {
        Self::encoded(table, &Dialect::plain(), Framing::Binary)
    }

    /// Encodes `table` as the game encodes a reply.
    pub fn reply(mut table: Table) -> Self {
        // The table that is kept must say what the frame says, and there an empty table is a list.
        table.replace_empty_tables(&tcom_protocol::Value::List(Vec::new()));
        Self::encoded(table, &Dialect::default(), Framing::Binary)
    }

    /// Encodes `table` in the given dialect and framing.
    pub fn encoded(table: Table, dialect: &Dialect, framing: Framing) -> Self {
        let frame = Frame {
            framing,
            payload: msgpack::encode(&table, dialect).into(),
        };
        Self {
            frame,
            decoded: Request::new(table).into(),
        }
    }

    /// Returns the message's wire frame.
    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    /// Returns the message's fields. The table is empty if the payload cannot be decoded.
    pub fn table(&self) -> &Table {
        self.as_request().table()
    }

    /// Converts the message into its fields. The table is empty if the payload cannot be decoded.
    pub fn into_table(self) -> Table {
        match self.decoded.into_inner() {
            Some(request) => request.into_table(),
            None => decode_or_empty(&self.frame),
        }
    }

    /// Returns the message's fields as a [`Request`], for the functions that take one.
    pub fn as_request(&self) -> &Request {
        self.decoded
            .get_or_init(|| Request::new(decode_or_empty(&self.frame)))
    }

    /// Returns the declared message of which this is the request, if its `type` is known.
    pub fn request_type(&self) -> Option<MessageType> {
        self.as_request().message_type()
    }

    /// Returns the declared message of which this is the reply. See [`MessageType::of_reply`].
    pub fn reply_type(&self) -> Option<MessageType> {
        MessageType::of_reply(self.table())
    }

    /// Returns the message's `type` as it is spelt, or an empty string if it has none.
    pub fn kind(&self) -> &str {
        self.as_request().kind().unwrap_or_default()
    }

    /// Returns the message's `_id`.
    pub fn id(&self) -> Option<f64> {
        self.table()["_id"].as_number()
    }
}

fn decode_or_empty(frame: &Frame) -> Table {
    msgpack::decode_reply(&frame.payload).unwrap_or_default()
}
