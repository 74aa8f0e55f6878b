//! The cameras and lidars that a client opens and polls.

use std::fmt;

use crate::layouts::Channel;
use crate::messages::{MessageType, SensorKind, SensorVerb};
use crate::{Table, Value, error_text};

/// A camera or a lidar. `Display` gives the form `Lidar/roof`, as
/// [`sensor_of`](crate::sensors::sensor_of) does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SensorId<'a> {
    /// Whether the sensor is a camera or a lidar.
    pub kind: SensorKind,
    /// The name that the client has chosen.
    pub name: &'a str,
}

impl<'a> SensorId<'a> {
    const KINDS: [SensorKind; 2] = [SensorKind::Camera, SensorKind::Lidar];

    /// Reads the form that `Display` gives. Returns `None` for any other kind of sensor.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (kind, name) = text.split_once('/')?;
        let kind = kind.parse().ok()?;
        Self::KINDS.contains(&kind).then_some(Self { kind, name })
    }

    /// Returns the sensor that `fields` name, and what `message` does to it.
    pub(super) fn read(message: MessageType, fields: &'a Table) -> Option<(Self, SensorVerb)> {
        let (kind, verb) = message.declaration().sensor?;
        if !Self::KINDS.contains(&kind) {
            return None;
        }
        let name = fields["name"].as_text()?;
        Some((Self { kind, name }, verb))
    }
}

impl fmt::Display for SensorId<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.kind, self.name)
    }
}

/// The reading in the reply to the poll of a camera or a lidar.
///
/// Each of its fields holds bytes, or a size if the bytes are in shared memory. In the game's own
/// captures, a field can also stand for a file, which the declared replies cannot hold.
#[derive(Debug, Clone, Copy)]
pub struct PolledData<'a>(&'a Value);

impl<'a> PolledData<'a> {
    /// Takes the reading out of a reply, unless the reply is an error or has none.
    pub fn read(reply: &'a Table) -> Option<Self> {
        let data = &reply["data"];
        (data.is_truthy() && error_text(reply).is_none()).then_some(Self(data))
    }

    /// Returns the field with one of a camera's images.
    pub fn image(self, channel: Channel) -> &'a Value {
        &self.0[channel.key()]
    }

    /// Returns the field with a lidar's points.
    pub fn point_cloud(self) -> &'a Value {
        &self.0["pointCloud"]
    }
}
