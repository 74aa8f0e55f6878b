//! What every form of capture is read into.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use tcom_protocol::{Dialect, Frame, Framing, Request, Table, msgpack, printable};

use crate::Place;

/// What is known of a capture as a whole.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Header {
    /// What made it: `mock`, `replay`, `proxy`, `play`, `game`, `client` or `chart`.
    pub source: String,
    /// Whether it holds what clients sent.
    pub has_requests: bool,
    /// Whether it holds what they were answered.
    pub has_replies: bool,
    /// The options of the mock that made it, `seed` among them, under their names on the command
    /// line.
    pub options: Table,
    /// When a live recording began.
    pub started_unix_s: Option<f64>,
}

impl Header {
    /// Without options.
    pub fn new(source: &str, has_requests: bool, has_replies: bool) -> Self {
        Self {
            source: source.to_owned(),
            has_requests,
            has_replies,
            ..Self::default()
        }
    }
}

/// One thing that happened on one connection.
#[derive(Debug, Clone)]
pub struct Record {
    /// By the wall clock.
    pub time_s: f64,
    /// How many frames the mock had run. Only its own recordings know.
    pub frame: Option<u64>,
    /// Tells connections apart, as far as the form can.
    pub connection: u64,
    /// Whose port it is; `None` for the game engine's. In a chart, an empty name is the player's
    /// car.
    pub vehicle: Option<Arc<str>>,
    /// What happened.
    pub event: Event,
    /// Where it was read.
    pub place: Place,
}

impl Record {
    /// A record that comes from no file.
    pub fn new(time_s: f64, connection: u64, vehicle: Option<Arc<str>>, event: Event) -> Self {
        Self {
            time_s,
            frame: None,
            connection,
            vehicle,
            event,
            place: Place::default(),
        }
    }

    /// Another event at the same time on the same connection.
    pub fn beside(&self, event: Event) -> Self {
        Self {
            event,
            vehicle: self.vehicle.clone(),
            place: self.place.clone(),
            ..*self
        }
    }
}

/// How messages for users name a port.
pub fn port_name(vehicle: Option<&str>) -> String {
    vehicle.map_or("GE".to_owned(), |name| {
        format!("vehicle '{}'", printable(name))
    })
}

/// What can happen on a connection.
#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// The client sent this.
    Request(Message),
    /// The client was sent this.
    Reply(Message),
    /// Shared memory held this when the next reply was sent.
    Memory(Memory),
    /// A streaming sensor's shared memory came to hold this, whatever its client was doing.
    Stream(Memory),
    /// The connection ended.
    Closed,
}

/// A part of a sensor's shared memory.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Memory {
    /// As [`tcom_protocol::sensors::sensor_of`] names it.
    pub sensor: String,
    /// The field of its `Open` request that names the segment.
    pub segment: String,
    /// Where in the segment the bytes lie.
    pub offset: usize,
    /// The bytes.
    pub bytes: Bytes,
}

/// The sensor, the segment and the offset of a [`Memory`].
pub type MemoryPart = (String, String, usize);

impl Memory {
    /// The place of these bytes. Each record for a part replaces the one before it.
    pub fn part(&self) -> MemoryPart {
        (self.sensor.clone(), self.segment.clone(), self.offset)
    }
}

/// A frame, decoded when it is first looked into.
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
    /// Those very bytes.
    pub fn raw(frame: Frame) -> Self {
        Self {
            frame,
            decoded: OnceLock::new(),
        }
    }

    /// As a client encodes it.
    pub fn request(table: Table) -> Self {
        Self::encoded(table, &Dialect::plain(), Framing::Binary)
    }

    /// As the game encodes it.
    pub fn reply(table: Table) -> Self {
        Self::encoded(table, &Dialect::default(), Framing::Binary)
    }

    /// In any encoding.
    pub fn encoded(table: Table, dialect: &Dialect, framing: Framing) -> Self {
        let frame = Frame {
            framing,
            payload: msgpack::encode(&table, dialect).into(),
        };
        Self {
            frame,
            decoded: Request(table).into(),
        }
    }

    /// Its bytes.
    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    /// What it says; empty if it is not a message.
    pub fn table(&self) -> &Table {
        &self.as_request().0
    }

    /// The same, to keep.
    pub fn into_table(mut self) -> Table {
        self.table();
        self.decoded.take().unwrap_or_default().0
    }

    /// The same, for what takes a request.
    pub fn as_request(&self) -> &Request {
        self.decoded
            .get_or_init(|| Request(msgpack::decode_reply(&self.frame.payload).unwrap_or_default()))
    }

    /// Its `type`, or an empty text.
    pub fn kind(&self) -> &str {
        self.as_request().kind().unwrap_or_default()
    }

    /// Its `_id`.
    pub fn id(&self) -> Option<f64> {
        self.table()["_id"].as_number()
    }
}
