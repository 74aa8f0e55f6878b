//! Gives recorded images and point clouds to the live client in the form that its `Open` request
//! asked for: over the socket or in shared memory, packed or plain.

use std::collections::BTreeMap;

use platform::SensorSegments;
use tcom_capture::SegmentPart;
use tcom_capture::game::attachments::{Attachment, MISSING_FILE_PLACEHOLDER, UNSAVED_PLACEHOLDER};
use tcom_protocol::layouts::{Channel, LIDAR_POINT_BYTES, keep_floats_binary};
use tcom_protocol::messages::{MessageType, PollCamera, PollLidar, PollRadar};
use tcom_protocol::sensors::{
    LIDAR_COLOURS_SEGMENT, LIDAR_POINTS_SEGMENT, Sensor, Sensors, sensor_of,
};
use tcom_protocol::{Dialect, Failure, Request, Table, Value, table};

/// The byte that stands in for colours that the recording lacks. It never occurs in valid UTF-8,
/// which the client would turn into text (beamngpy/connection/connection.py).
const FILLER: u8 = 0xff;

/// The prefixes by which a reply that no declaration knows is taken to hold a sensor's reading. A
/// recording of a newer game can hold sensors that only their names describe.
const UNKNOWN_READING_PREFIXES: [&str; 5] = [
    "Poll",
    "AdHocPoll",
    "FullCamera",
    "GetPPI",
    "GetRangeDoppler",
];

/// Opens the shared-memory segments that a request names, if it opens a sensor.
pub(crate) fn open_segments(request: &Request) -> Result<SensorSegments, Failure> {
    let Some(name) = sensor_of(request) else {
        return Ok(SensorSegments::default());
    };
    let sensor = Sensor {
        opened_by: request.table().clone(),
    };
    SensorSegments::open(&name, sensor.segments()).map_err(Failure::error)
}

/// Marks the parts of a reply whose files were missing as lost, so that they get filler. Returns
/// whether there were any.
pub(crate) fn mark_missing_attachments_lost(reply: &mut Table) -> bool {
    let Some(data) = reply.get_mut("data") else {
        return false;
    };
    let mut has_missing = false;
    let mut mark = |value: &mut Value| {
        if value.as_text() == Some(MISSING_FILE_PLACEHOLDER) {
            *value = UNSAVED_PLACEHOLDER.into();
            has_missing = true;
        }
    };
    mark(data);
    if let Some(fields) = data.as_table_mut() {
        for (_, value) in fields.entries_mut() {
            mark(value);
        }
    }
    has_missing
}

/// Returns the bytes that a reply holds in `value`, unless the capture has only their placeholder.
fn inline_bytes(value: &Value) -> Option<&[u8]> {
    value
        .as_bytes()
        .filter(|bytes| *bytes != UNSAVED_PLACEHOLDER.as_bytes())
}

/// The sensors that the live client has open.
#[derive(Default)]
pub(crate) struct LiveSensors {
    sensors: Sensors,
    /// The shared memory of the sensors that use any, by the sensor's name.
    segments: BTreeMap<String, SensorSegments>,
}

impl LiveSensors {
    /// Takes note of a successful request that opens or closes a sensor. `segments` is what
    /// [`open_segments`] returned for the request.
    pub fn on_success(&mut self, request: &Request, segments: SensorSegments) {
        let Some(name) = sensor_of(request) else {
            return;
        };
        let closed_or_replaced = self.sensors.follow(request);
        if closed_or_replaced.is_some() {
            self.segments.remove(&name);
        }
        if !segments.is_empty() && self.sensors.0.contains_key(&name) {
            self.segments.insert(name, segments.unlink_on_drop());
        }
    }

    /// Whether `request` has opened a sensor that streams into shared memory.
    pub fn is_stream_opened_by(&self, request: &Request) -> bool {
        request["isStreaming"].is_truthy()
            && sensor_of(request).is_some_and(|name| self.segments.contains_key(&name))
    }

    /// Writes the recorded `memory` into shared memory, and converts the sensor data in `reply`.
    ///
    /// Returns a description of each part that the recording lacks. Filler or an empty reading
    /// stands in for those.
    pub fn convert_reply(
        &mut self,
        request: &Request,
        reply: &mut Table,
        memory: &[SegmentPart],
        dialect: &Dialect,
    ) -> Result<Vec<String>, String> {
        self.write_all(memory)?;

        let mut lacking = Vec::new();
        let kind = reply["type"].as_text().unwrap_or_default();
        let message_type = MessageType::of_reply(reply);
        let holds_reading = match message_type {
            Some(known) => known.declaration().returns_reading,
            None => UNKNOWN_READING_PREFIXES
                .iter()
                .any(|prefix| kind.starts_with(prefix)),
        };
        if !holds_reading {
            return Ok(lacking);
        }
        let kind = kind.to_owned();
        let Some(data) = reply.get_mut("data") else {
            return Ok(lacking);
        };

        // A reading that was recorded from shared memory is in place already.
        let name = sensor_of(request).unwrap_or_default();
        if memory.iter().all(|part| part.sensor != name)
            && let Some(sensor) = self.sensors.0.get(&name).cloned()
            && let Some(fields) = data.as_table_mut()
        {
            if message_type == Some(PollCamera::TYPE) {
                for channel in Channel::ALL {
                    lacking.extend(self.convert_image(&name, &sensor, channel, fields, dialect)?);
                }
            } else if message_type == Some(PollLidar::TYPE) {
                lacking.extend(self.convert_point_cloud(&name, &sensor, fields, dialect)?);
            }
        }

        // This leaves radar returns, and what the game does not save of other replies. To a client,
        // no bytes means no reading.
        let mut convert_field = |field: &str, value: &mut Value| {
            if let Some(attachment) = Attachment::from_value(value) {
                *value = Value::Binary(keep_floats_binary(attachment.bytes.to_vec()));
                if message_type == Some(PollRadar::TYPE) {
                    lacking.push("all of a radar return but its position".to_owned());
                }
            } else if value.as_text() == Some(UNSAVED_PLACEHOLDER) {
                *value = Value::Binary(Vec::new());
                lacking.push(format!("the {field} of {kind}"));
            }
        };
        convert_field("data", data);
        if let Some(fields) = data.as_table_mut() {
            for (key, value) in fields.entries_mut() {
                convert_field(key.as_text().unwrap_or_default(), value);
            }
        }
        Ok(lacking)
    }

    /// Converts one channel of a camera's reading. Returns a description of the image if the
    /// recording lacks it.
    fn convert_image(
        &mut self,
        name: &str,
        camera: &Sensor,
        channel: Channel,
        images: &mut Table,
        dialect: &Dialect,
    ) -> Result<Option<String>, String> {
        let Some(value) = images.get_mut(channel.key()) else {
            return Ok(None);
        };
        let Some([width, height]) = camera.size() else {
            return Ok(None);
        };
        let pixel_count = width as usize * height as usize;
        let is_enabled = camera.opened_by[channel.enabling_field()].is_truthy();
        let is_shared = camera.opened_by[channel.segment_field()].is_truthy();

        let recorded_image = if let Some(attachment) = Attachment::from_value(value) {
            if let Some([recorded_width, recorded_height]) = attachment.size
                && [recorded_width, recorded_height] != [width, height]
            {
                return Err(format!(
                    "the recorded image is {recorded_width}x{recorded_height}, and the camera \
                     {width}x{height}"
                ));
            }
            Some(attachment.bytes.to_vec())
        } else if inline_bytes(value).is_some() && !is_shared {
            // The image came over the socket, and goes the same way.
            return Ok(None);
        } else if !is_enabled {
            if value.as_number().is_none() {
                *value = Value::Binary(Vec::new());
            }
            return Ok(None);
        } else if value.as_bytes() == Some(&[]) {
            // A simulation without a live client has sent what belongs in shared memory. No bytes
            // means no reading.
            *value = 0.into();
            return Ok(None);
        } else {
            inline_bytes(value).and_then(|bytes| channel.unpack(bytes, pixel_count))
        };
        let is_lacking = recorded_image.is_none();
        let plain = recorded_image.unwrap_or_else(|| filler_image(channel, pixel_count));

        let is_packed = if is_shared {
            dialect.packs_shared_images
        } else {
            dialect.packs_polled_images
        };
        let bytes = if is_packed {
            channel.pack(&plain, camera.opened_by["integerDepth"].is_truthy())
        } else {
            plain
        };
        *value = if is_shared {
            // The reply holds only the number of bytes in the segment.
            self.write(name, channel.segment_field(), 0, &bytes)?;
            (bytes.len() as f64).into()
        } else if channel == Channel::Depth && !is_packed {
            Value::Binary(keep_floats_binary(bytes))
        } else {
            Value::Binary(bytes)
        };
        Ok(is_lacking.then(|| format!("the {} image of {name}", channel.key())))
    }

    /// Converts a lidar's reading. Returns a description of its points or its colours if the
    /// recording lacks them.
    fn convert_point_cloud(
        &mut self,
        name: &str,
        lidar: &Sensor,
        cloud: &mut Table,
        dialect: &Dialect,
    ) -> Result<Option<String>, String> {
        let is_shared = lidar.opened_by[LIDAR_POINTS_SEGMENT].is_truthy();
        let (points, colours) =
            if let Some(attachment) = Attachment::from_value(&cloud["pointCloud"]) {
                // The game saves no colours.
                (Some(attachment.bytes), None)
            } else if let Some(points) = inline_bytes(&cloud["pointCloud"]) {
                if !is_shared {
                    // The cloud came over the socket, and goes the same way.
                    return Ok(None);
                }
                (Some(points), inline_bytes(&cloud["colours"]))
            } else {
                (None, None)
            };
        let lacking = if points.is_none() {
            Some("points")
        } else if colours.is_none() {
            Some("colours")
        } else {
            None
        };

        let points = points.unwrap_or_default();
        let point_count = points.len() / LIDAR_POINT_BYTES;
        let mut points = points[..point_count * LIDAR_POINT_BYTES].to_vec();
        let colours = match colours {
            Some(colours) => colours.to_vec(),
            None => vec![FILLER; point_count * dialect.lidar_colour_bytes],
        };

        *cloud = if is_shared {
            self.write(name, LIDAR_POINTS_SEGMENT, 0, &points)?;
            self.write(name, LIDAR_COLOURS_SEGMENT, 0, &colours)?;
            table! { "points" => points.len() as f64, "colours" => colours.len() as f64 }
        } else {
            // A streaming client takes the last float for the count (beamngpy/sensors/lidar.py).
            if lidar.is_streaming() {
                points.extend((point_count as f32).to_le_bytes());
            }
            table! {
                "pointCloud" => Value::Binary(keep_floats_binary(points)),
                "colours" => Value::Binary(colours),
            }
        };
        Ok(lacking.map(|part| format!("the {part} of {name}")))
    }

    /// Whether any open sensor uses shared memory.
    pub fn has_shared_memory(&self) -> bool {
        !self.segments.is_empty()
    }

    /// Writes recorded parts of shared memory into the live client's segments.
    pub fn write_all(&mut self, parts: &[SegmentPart]) -> Result<(), String> {
        for part in parts {
            self.write(&part.sensor, &part.segment_field, part.offset, &part.bytes)?;
        }
        Ok(())
    }

    /// Writes into the segment that `segment_field` of the sensor's `Open` request names. Does
    /// nothing if the live client has not opened that sensor with shared memory.
    fn write(
        &mut self,
        sensor: &str,
        segment_field: &str,
        offset: usize,
        bytes: &[u8],
    ) -> Result<(), String> {
        match self.segments.get_mut(sensor) {
            Some(segments) => segments.write(segment_field, offset, bytes),
            None => Ok(()),
        }
    }
}

/// Returns a plain image that stands in for a lost one: white, or a depth of 1 everywhere.
fn filler_image(channel: Channel, pixel_count: usize) -> Vec<u8> {
    let pixel = if channel == Channel::Depth {
        1.0_f32.to_le_bytes()
    } else {
        [FILLER; 4]
    };
    pixel.repeat(pixel_count)
}
