//! Copies out of the sensors' shared memory what a client is about to read there.

use std::collections::BTreeMap;
use std::io;

use platform::Segment;
use platform::memory::check_room_to_work;
use tcom_protocol::layouts::LIDAR_POINT_BYTES;
use tcom_protocol::sensors::{LIDAR_COLOURS_SEGMENT, LIDAR_POINTS_SEGMENT, Sensor, sensor_of};
use tcom_protocol::{MAX_REPLY_BYTES, Table, error_text, printable};

use crate::{Event, Memory};

struct Watched {
    segments: Vec<(String, Segment)>,
    is_streaming: bool,
    /// The socket that has opened it.
    socket: u64,
    /// The parts of a stream that were recorded last.
    last: Vec<Memory>,
}

/// The result of one look at the shared memory.
#[derive(Default)]
pub struct Seen {
    /// The events to record, each with the socket that it belongs to.
    pub events: Vec<(u64, Event)>,
    /// Why the recording lacks a sensor's memory.
    pub failure: Option<String>,
}

#[derive(Default)]
pub struct Watcher {
    sensors: BTreeMap<String, Watched>,
    /// The sensor that each socket is opening, which counts once the reply says that it has opened.
    openings: BTreeMap<u64, (String, Sensor)>,
    /// The sensor that each socket has just polled.
    polls: BTreeMap<u64, String>,
}

impl Watcher {
    pub fn has_streams(&self) -> bool {
        self.sensors.values().any(|watched| watched.is_streaming)
    }

    pub fn see_request(&mut self, socket: u64, request: &Table) {
        let kind = request["type"].as_text().unwrap_or_default();
        match sensor_of(request) {
            Some(name) if kind.starts_with("Open") => {
                self.openings.insert(
                    socket,
                    (
                        name,
                        Sensor {
                            opened_by: request.clone(),
                        },
                    ),
                );
            }
            Some(name) if kind.starts_with("Close") => drop(self.sensors.remove(&name)),
            Some(name) => drop(self.polls.insert(socket, name)),
            None if kind == "Quit" => *self = Self::default(),
            None => {}
        }
    }

    /// The polled sensor's memory, that of every stream after a step, and otherwise the streams
    /// that have changed.
    pub fn before_reply(&mut self, socket: u64, reply: &Table) -> Seen {
        let mut seen = Seen::default();
        if let Some((name, sensor)) = self
            .openings
            .remove(&socket)
            .filter(|_| error_text(reply).is_none())
        {
            seen.failure = self
                .open(&name, &sensor, socket)
                .err()
                .map(|error| failure(&name, &error));
        }
        let (polled, is_step) = (
            self.polls.remove(&socket),
            reply["type"].as_text() == Some("Stepped"),
        );
        self.sensors.retain(|name, watched| {
            let belongs_to_reply =
                polled.as_ref() == Some(name) || (is_step && watched.is_streaming);
            if !belongs_to_reply {
                return watched.look_for_change(name, &mut seen);
            }
            let Some(parts) = watched.copy(name, reply, &mut seen) else {
                return false;
            };
            if watched.is_streaming {
                watched.last = parts.clone();
            }
            seen.events
                .extend(parts.into_iter().map(|part| (socket, Event::Memory(part))));
            true
        });
        seen
    }

    /// The streams that have changed since they were last recorded.
    pub fn changed_streams(&mut self) -> Seen {
        let mut seen = Seen::default();
        self.sensors
            .retain(|name, watched| watched.look_for_change(name, &mut seen));
        seen
    }

    fn open(&mut self, name: &str, sensor: &Sensor, socket: u64) -> io::Result<()> {
        self.sensors.remove(name);
        let opened = sensor
            .segments()
            .map(|(field, segment)| Ok((field.to_owned(), Segment::open(segment)?)));
        let segments = opened.collect::<io::Result<Vec<_>>>()?;
        if !segments.is_empty() {
            let watched = Watched {
                segments,
                is_streaming: sensor.is_streaming(),
                socket,
                last: Vec::new(),
            };
            self.sensors.insert(name.to_owned(), watched);
        }
        Ok(())
    }
}

impl Watched {
    /// False if the sensor cannot be watched any more.
    fn look_for_change(&mut self, name: &str, seen: &mut Seen) -> bool {
        if !self.is_streaming {
            return true;
        }
        let Some(parts) = self.copy(name, &Table::default(), seen) else {
            return false;
        };
        if parts != self.last {
            seen.events.extend(
                parts
                    .iter()
                    .map(|part| (self.socket, Event::Stream(part.clone()))),
            );
            self.last = parts;
        }
        true
    }

    fn copy(&self, name: &str, reply: &Table, seen: &mut Seen) -> Option<Vec<Memory>> {
        copy(name, self, reply)
            .inspect_err(|error| seen.failure = Some(failure(name, error)))
            .ok()
    }
}

fn failure(sensor: &str, error: &io::Error) -> String {
    let remedy =
        "record on the client's machine as the same user, or open the sensor without shared memory";
    format!(
        "the shared memory of {} cannot be read: {error}; {remedy}",
        printable(sensor)
    )
}

/// A lidar's segments are 48 MB, of which a reading fills only the start.
fn copy(
    sensor: &str,
    Watched {
        segments,
        is_streaming,
        ..
    }: &Watched,
    reply: &Table,
) -> io::Result<Vec<Memory>> {
    const COUNT_BYTES: usize = 4;
    const MAX_COLOUR_BYTES: usize = 4;
    let mut memory = Vec::new();
    let mut part = |field: &str, segment: &Segment, offset, length| {
        check_room_to_work(length).map_err(io::Error::other)?;
        let bytes = segment.read(offset, length)?.into();
        memory.push(Memory {
            sensor: sensor.to_owned(),
            segment: field.to_owned(),
            offset,
            bytes,
        });
        io::Result::Ok(())
    };
    let mut streamed_points = None;
    if let Some((field, points)) = segments
        .iter()
        .find(|(field, _)| *is_streaming && field == LIDAR_POINTS_SEGMENT)
    {
        let end = points.size_bytes()?.saturating_sub(COUNT_BYTES);
        streamed_points = points
            .read(end, COUNT_BYTES)?
            .try_into()
            .ok()
            .map(|count| f32::from_le_bytes(count) as u32 as usize);
        part(field, points, end, COUNT_BYTES)?;
    }
    for (field, segment) in segments {
        let used = |key, bytes_each| {
            streamed_points
                .map(|count| count * bytes_each)
                .or(reply["data"][key].as_number().map(|bytes| bytes as usize))
        };
        let used_bytes = match field.as_str() {
            LIDAR_POINTS_SEGMENT => used("points", LIDAR_POINT_BYTES).unwrap_or(0),
            LIDAR_COLOURS_SEGMENT => used("colours", MAX_COLOUR_BYTES).unwrap_or(0),
            _ => usize::MAX,
        };
        part(field, segment, 0, used_bytes.min(segment.size_bytes()?))?;
    }
    if memory.iter().map(|part| part.bytes.len()).sum::<usize>() > MAX_REPLY_BYTES {
        return Err(io::Error::other(format!(
            "it holds over {MAX_REPLY_BYTES} bytes"
        )));
    }
    Ok(memory)
}
