//! Copies out of the sensors' shared memory what a client is about to read there.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::io;

use platform::Segment;
use tcom_protocol::layouts::LIDAR_POINT_BYTES;
use tcom_protocol::sensors::{LIDAR_COLOURS_SEGMENT, LIDAR_POINTS_SEGMENT, Sensor, sensor_of};
use tcom_protocol::{Table, printable};

use crate::Memory;

struct Watched {
    segments: Vec<(String, Segment)>,
    is_streaming: bool,
    last_hash: u64,
}

#[derive(Default)]
pub struct Watcher {
    sensors: BTreeMap<String, Watched>,
    /// The sensor that each socket has just polled.
    polls: BTreeMap<u64, String>,
    hasher: RandomState,
}

impl Watcher {
    pub fn see_request(&mut self, socket: u64, request: &Table) {
        let kind = request["type"].as_text().unwrap_or_default();
        match sensor_of(request) {
            Some(name) if kind.starts_with("Open") => self.open(name, &Sensor { opened_by: request.clone() }),
            Some(name) if kind.starts_with("Close") => drop(self.sensors.remove(&name)),
            Some(name) => drop(self.polls.insert(socket, name)),
            None if kind == "Quit" => *self = Self::default(),
            None => {}
        }
    }

    /// The polled sensor's memory, and that of each streaming sensor that has changed or been stepped.
    pub fn before_reply(&mut self, socket: u64, reply: &Table) -> Vec<Memory> {
        let (polled, is_step) = (self.polls.remove(&socket), reply["type"].as_text() == Some("Stepped"));
        let mut all = Vec::new();
        self.sensors.retain(|name, watched| {
            let is_polled = polled.as_ref() == Some(name);
            if !is_polled && !watched.is_streaming {
                return true;
            }
            let copied = copy(name, watched, reply).inspect_err(|error| warn(name, error));
            let Ok(memory) = copied else { return false };
            let hash = if watched.is_streaming { self.hasher.hash_one(&memory) } else { 0 };
            if std::mem::replace(&mut watched.last_hash, hash) != hash || is_polled || is_step {
                all.extend(memory);
            }
            true
        });
        all
    }

    fn open(&mut self, name: String, sensor: &Sensor) {
        let opened = sensor.segments().map(|(field, segment)| Ok((field.to_owned(), Segment::open(segment)?)));
        self.sensors.remove(&name);
        match opened.collect::<io::Result<Vec<_>>>() {
            Ok(segments) if segments.is_empty() => {}
            Ok(segments) => {
                drop(self.sensors.insert(name, Watched { segments, is_streaming: sensor.is_streaming(), last_hash: 0 }))
            }
            Err(error) => warn(&name, &error),
        }
    }
}

fn warn(sensor: &str, error: &io::Error) {
    tracing::warn!("the shared memory of {} is not recorded: {error}", printable(sensor));
}

/// A lidar's segments are 48 MB, of which a reading fills only the start.
fn copy(sensor: &str, Watched { segments, is_streaming, .. }: &Watched, reply: &Table) -> io::Result<Vec<Memory>> {
    const COUNT_BYTES: usize = 4;
    const MAX_COLOUR_BYTES: usize = 4;
    let mut memory = Vec::new();
    let mut part = |field: &str, segment: &Segment, offset, length| {
        let bytes = segment.read(offset, length)?;
        memory.push(Memory { sensor: sensor.to_owned(), segment: field.to_owned(), offset, bytes });
        io::Result::Ok(())
    };
    let mut streamed_points = None;
    if let Some((field, points)) = segments.iter().find(|(field, _)| *is_streaming && field == LIDAR_POINTS_SEGMENT) {
        let end = points.size_bytes()?.saturating_sub(COUNT_BYTES);
        streamed_points =
            points.read(end, COUNT_BYTES)?.try_into().ok().map(|count| f32::from_le_bytes(count) as u32 as usize);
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
    Ok(memory)
}
