//! Copies sensor readings out of a client's shared memory, so that they can be recorded.

use std::collections::BTreeMap;
use std::io;

use platform::Segment;
use platform::memory::check_transient_allocation;
use tcom_protocol::layouts::LIDAR_POINT_BYTES;
use tcom_protocol::messages::{Quit, SensorVerb, StepWithAck};
use tcom_protocol::sensors::{LIDAR_COLOURS_SEGMENT, LIDAR_POINTS_SEGMENT, Sensor, sensor_of};
use tcom_protocol::{MAX_REPLY_BYTES, Request, Table, error_text, printable};

use crate::{Event, SegmentPart};

/// The size of the `f32` count of points at the end of a streaming lidar's point segment.
const POINT_COUNT_BYTES: usize = 4;
/// The size of a lidar point's colour in the dialects in which it is largest.
const MAX_COLOUR_BYTES: usize = 4;

/// The result of reading the sensors' shared memory once.
#[derive(Default)]
pub struct MemoryScan {
    /// The events to record, each with the socket that it belongs to.
    pub events: Vec<(u64, Event)>,
    /// The reason why a sensor's memory could not be read.
    pub failure: Option<String>,
}

/// Follows the traffic to learn which sensors use shared memory, and copies their readings.
#[derive(Default)]
pub struct MemoryWatcher {
    sensors: BTreeMap<String, WatchedSensor>,
    /// The name and settings of the sensor that each socket has asked to open. The sensor is
    /// watched once the reply reports success.
    pending_opens: BTreeMap<u64, (String, Sensor)>,
    /// The name of the sensor that each socket has just polled.
    pending_polls: BTreeMap<u64, String>,
}

impl MemoryWatcher {
    /// Returns whether any streaming sensor is open.
    pub fn has_streams(&self) -> bool {
        self.sensors.values().any(|sensor| sensor.is_streaming)
    }

    /// Notes which sensor a request opens, closes or polls.
    pub fn on_request(&mut self, socket: u64, request: &Request) {
        if request.is(Quit::TYPE) {
            *self = Self::default();
        }
        let Some(name) = sensor_of(request) else {
            return;
        };
        match request
            .declaration()
            .and_then(|declaration| declaration.sensor)
        {
            Some((_, SensorVerb::Open)) => {
                let settings = Sensor {
                    opened_by: request.table().clone(),
                };
                self.pending_opens.insert(socket, (name, settings));
            }
            Some((_, SensorVerb::Close)) => {
                self.sensors.remove(&name);
            }
            Some((_, SensorVerb::Poll | SensorVerb::ReadPicture)) => {
                self.pending_polls.insert(socket, name);
            }
            None => {}
        }
    }

    /// Copies the memory that the client may read after it has received `reply`.
    ///
    /// The polled sensor, and after a step every streaming sensor, gives [`Event::Memory`]. Any
    /// other streaming sensor gives [`Event::Stream`] if its memory has changed.
    pub fn before_reply(&mut self, socket: u64, reply: &Table) -> MemoryScan {
        let mut failure = None;
        if let Some((name, settings)) = self.pending_opens.remove(&socket)
            && error_text(reply).is_none()
            && let Err(error) = self.watch(&name, &settings, socket)
        {
            failure = Some(describe_failure(&name, &error));
        }

        let polled = self.pending_polls.remove(&socket);
        let is_step = StepWithAck::TYPE.is_reply(reply);
        let mut scan = self.scan(|name, sensor, events| {
            if polled.as_deref() == Some(name) || (is_step && sensor.is_streaming) {
                sensor.copy_for_reply(name, socket, reply, events)
            } else {
                sensor.copy_if_changed(name, events)
            }
        });
        if scan.failure.is_none() {
            scan.failure = failure;
        }
        scan
    }

    /// Copies the memory of the streaming sensors that have changed since they were last recorded.
    pub fn scan_streams(&mut self) -> MemoryScan {
        self.scan(|name, sensor, events| sensor.copy_if_changed(name, events))
    }

    /// Calls `copy` for each sensor, and stops watching the sensors for which it fails.
    fn scan(
        &mut self,
        copy: impl Fn(&str, &mut WatchedSensor, &mut Vec<(u64, Event)>) -> io::Result<()>,
    ) -> MemoryScan {
        let mut scan = MemoryScan::default();
        self.sensors.retain(|name, sensor| {
            let result = copy(name, sensor, &mut scan.events);
            if let Err(error) = &result {
                scan.failure = Some(describe_failure(name, error));
            }
            result.is_ok()
        });
        scan
    }

    /// Opens the segments of a new sensor, if it has any. It replaces a sensor of the same name.
    fn watch(&mut self, name: &str, settings: &Sensor, socket: u64) -> io::Result<()> {
        self.sensors.remove(name);
        let mut segments = Vec::new();
        for (field, segment_name) in settings.segments() {
            segments.push((field.to_owned(), Segment::open(segment_name)?));
        }
        if !segments.is_empty() {
            let sensor = WatchedSensor {
                segments,
                is_streaming: settings.is_streaming(),
                socket,
                last_recorded: Vec::new(),
            };
            self.sensors.insert(name.to_owned(), sensor);
        }
        Ok(())
    }
}

/// An open sensor that uses shared memory.
struct WatchedSensor {
    /// The sensor's segments, each with the field that named it in the `Open` request.
    segments: Vec<(String, Segment)>,
    is_streaming: bool,
    /// The socket that opened the sensor.
    socket: u64,
    /// The reading that was recorded last, if the sensor is streaming.
    last_recorded: Vec<SegmentPart>,
}

impl WatchedSensor {
    /// Adds the current reading to `events`, as memory that belongs to a reply on `socket`.
    fn copy_for_reply(
        &mut self,
        name: &str,
        socket: u64,
        reply: &Table,
        events: &mut Vec<(u64, Event)>,
    ) -> io::Result<()> {
        let parts = self.read_parts(name, reply)?;
        if self.is_streaming {
            self.last_recorded = parts.clone();
        }
        for part in parts {
            events.push((socket, Event::Memory(part)));
        }
        Ok(())
    }

    /// Adds the current reading to `events`, if the sensor is streaming and the reading is new.
    fn copy_if_changed(&mut self, name: &str, events: &mut Vec<(u64, Event)>) -> io::Result<()> {
        if !self.is_streaming {
            return Ok(());
        }
        let parts = self.read_parts(name, &Table::default())?;
        if parts != self.last_recorded {
            for part in &parts {
                events.push((self.socket, Event::Stream(part.clone())));
            }
            self.last_recorded = parts;
        }
        Ok(())
    }

    /// Copies the parts of the segments that hold the current reading.
    ///
    /// A lidar's segments total 48 MB, of which a reading fills only the start. The client takes
    /// the used size from the reply to its poll, or for a streaming lidar from the count of points
    /// at the end of the point segment (sensors/lidar.py). All other segments are copied whole.
    fn read_parts(&self, name: &str, reply: &Table) -> io::Result<Vec<SegmentPart>> {
        let mut parts = Vec::new();
        let mut streamed_points = None;
        let is_points = |(field, _): &&(String, Segment)| field == LIDAR_POINTS_SEGMENT;
        if self.is_streaming
            && let Some((field, segment)) = self.segments.iter().find(is_points)
        {
            let offset = segment.size_bytes()?.saturating_sub(POINT_COUNT_BYTES);
            if let Ok(count) = segment.read(offset, POINT_COUNT_BYTES)?.try_into() {
                streamed_points = Some(f32::from_le_bytes(count) as u32 as usize);
            }
            parts.push(read_part(name, field, segment, offset, POINT_COUNT_BYTES)?);
        }

        let lidar_bytes = |reply_key: &str, bytes_per_point: usize| match streamed_points {
            Some(count) => count * bytes_per_point,
            None => reply["data"][reply_key].as_number().unwrap_or(0.0) as usize,
        };
        for (field, segment) in &self.segments {
            let used_bytes = match field.as_str() {
                LIDAR_POINTS_SEGMENT => lidar_bytes("points", LIDAR_POINT_BYTES),
                LIDAR_COLOURS_SEGMENT => lidar_bytes("colours", MAX_COLOUR_BYTES),
                _ => usize::MAX,
            };
            let length = used_bytes.min(segment.size_bytes()?);
            parts.push(read_part(name, field, segment, 0, length)?);
        }

        let total_bytes: usize = parts.iter().map(|part| part.bytes.len()).sum();
        if total_bytes > MAX_REPLY_BYTES {
            return Err(io::Error::other(format!(
                "it holds over {MAX_REPLY_BYTES} bytes"
            )));
        }
        Ok(parts)
    }
}

/// Copies a range of a segment, if the memory budget allows it.
fn read_part(
    sensor: &str,
    field: &str,
    segment: &Segment,
    offset: usize,
    length: usize,
) -> io::Result<SegmentPart> {
    check_transient_allocation(length).map_err(io::Error::other)?;
    Ok(SegmentPart {
        sensor: sensor.to_owned(),
        segment_field: field.to_owned(),
        offset,
        bytes: segment.read(offset, length)?.into(),
    })
}

fn describe_failure(sensor: &str, error: &io::Error) -> String {
    format!(
        "the shared memory of {} cannot be read: {error}; record on the client's machine as the \
        same user, or open the sensor without shared memory",
        printable(sensor)
    )
}
