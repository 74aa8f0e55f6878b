//! Gives images and point clouds to the live client in the form that its `Open` request asked for.

use std::collections::BTreeMap;

use platform::Segments;
use tcom_capture::Memory;
use tcom_capture::game::attachments::{Attachment, LOST, MISSING};
use tcom_protocol::layouts::{Channel, LIDAR_POINT_BYTES, keep_floats_binary};
use tcom_protocol::sensors::{
    LIDAR_COLOURS_SEGMENT, LIDAR_POINTS_SEGMENT, Sensor, Sensors, sensor_of,
};
use tcom_protocol::{Dialect, Failure, Table, Value, table};

/// Never valid UTF-8, which clients would turn into text.
const FILLER: u8 = 0xff;

/// Those that a request names, if it opens a sensor.
pub(crate) fn open_segments(request: &Table) -> Result<Segments, Failure> {
    let Some(sensor) = sensor_of(request) else {
        return Ok(Segments::default());
    };
    Segments::open(
        &sensor,
        Sensor {
            opened_by: request.clone(),
        }
        .segments(),
    )
    .map_err(Failure::error)
}

/// Marks the parts of a reply whose files were missing as lost, so that they get filler. Tells
/// whether there were any.
pub(crate) fn take_missing_attachments(reply: &mut Table) -> bool {
    let Some(data) = reply.get_mut("data") else {
        return false;
    };
    let mut has_missing = false;
    let mut mark = |value: &mut Value| {
        if value.as_text() == Some(MISSING) {
            *value = LOST.into();
            has_missing = true;
        }
    };
    mark(data);
    for (_, value) in data.as_table_mut().into_iter().flat_map(Table::entries_mut) {
        mark(value);
    }
    has_missing
}

/// The live client's sensors.
#[derive(Default)]
pub(crate) struct LiveSensors {
    sensors: Sensors,
    segments: BTreeMap<String, Segments>,
}

impl LiveSensors {
    /// Follows a request that has succeeded.
    pub fn follow(&mut self, request: &Table, opened: Segments) {
        let Some(name) = sensor_of(request) else {
            return;
        };
        if self.sensors.follow(request).is_some() {
            self.segments.remove(&name);
        }
        if !opened.is_empty() && self.sensors.0.contains_key(&name) {
            self.segments.insert(name, opened.adopt());
        }
    }

    /// Whether a request has opened a sensor that streams into shared memory.
    pub fn streams(&self, request: &Table) -> bool {
        request["isStreaming"].is_truthy()
            && sensor_of(request).is_some_and(|name| self.segments.contains_key(&name))
    }

    /// Fills shared memory and the reply. Gives what the recording lacks, and filler stands for.
    pub fn restore(
        &mut self,
        request: &Table,
        reply: &mut Table,
        memory: &[Memory],
        dialect: &Dialect,
    ) -> Result<Vec<String>, String> {
        self.write_all(memory)?;
        const WITH_BYTES: [&str; 5] = [
            "Poll",
            "AdHocPoll",
            "FullCamera",
            "GetPPI",
            "GetRangeDoppler",
        ];
        let kind = reply["type"]
            .as_text()
            .filter(|kind| WITH_BYTES.iter().any(|start| kind.starts_with(start)));
        let mut lacking = Vec::new();
        let (Some(kind), Some(data)) = (kind.map(str::to_owned), reply.get_mut("data")) else {
            return Ok(lacking);
        };
        let name = sensor_of(request).unwrap_or_default();
        let sensor = self
            .sensors
            .0
            .get(&name)
            .cloned()
            .filter(|_| memory.iter().all(|held| held.sensor != name));
        match (kind.as_str(), sensor, data.as_table_mut()) {
            ("PollCamera", Some(camera), Some(images)) => {
                for channel in Channel::ALL {
                    lacking.extend(self.restore_image(&name, &camera, channel, images, dialect)?);
                }
            }
            ("PollLidar", Some(lidar), Some(cloud)) => {
                lacking = self.restore_cloud(&name, &lidar, cloud, dialect)?
            }
            _ => {}
        }
        // Radar returns, and what the game does not save of other replies. No bytes means no
        // reading.
        let mut restore_bytes = |what: &str, value: &mut Value| {
            if let Some(attachment) = Attachment::of(value) {
                *value = Value::Binary(keep_floats_binary(attachment.bytes.to_vec()));
                lacking.extend(
                    (kind == "PollRadar")
                        .then(|| "all of a radar return but its position".to_owned()),
                );
            } else if value.as_text() == Some(LOST) {
                *value = Value::Binary(Vec::new());
                lacking.push(format!("the {what} of {kind}"));
            }
        };
        restore_bytes("data", data);
        let fields = data.as_table_mut().into_iter().flat_map(Table::entries_mut);
        fields.for_each(|(key, value)| restore_bytes(key.as_text().unwrap_or_default(), value));
        Ok(lacking)
    }

    fn restore_image(
        &mut self,
        name: &str,
        camera: &Sensor,
        channel: Channel,
        images: &mut Table,
        dialect: &Dialect,
    ) -> Result<Option<String>, String> {
        let (Some(value), Some([width, height])) = (images.get_mut(channel.key()), camera.size())
        else {
            return Ok(None);
        };
        let (is_on, is_shared) = (
            camera.opened_by[channel.switch()].is_truthy(),
            camera.opened_by[channel.segment()].is_truthy(),
        );
        let (plain, is_lost) = match Attachment::of(value) {
            Some(Attachment {
                size: Some([own_width, own_height]),
                ..
            }) if [own_width, own_height] != [width, height] => {
                return Err(format!(
                    "the recorded image is {own_width}x{own_height}, and the camera {width}x{height}"
                ));
            }
            Some(attachment) => (attachment.bytes.to_vec(), false),
            None if value
                .as_bytes()
                .is_some_and(|bytes| bytes != LOST.as_bytes())
                && !is_shared =>
            {
                return Ok(None);
            }
            None if !is_on => {
                *value = value
                    .as_number()
                    .map_or(Value::Binary(Vec::new()), Value::from);
                return Ok(None);
            }
            // A simulation without a live client has sent what belongs in shared memory. No bytes
            // means no reading.
            None if value.as_bytes() == Some(&[]) => {
                *value = 0.into();
                return Ok(None);
            }
            None => {
                let pixel = if channel == Channel::Depth {
                    1.0_f32.to_le_bytes()
                } else {
                    [FILLER; 4]
                };
                let pixels = width as usize * height as usize;
                let sent = value.as_bytes().filter(|bytes| *bytes != LOST.as_bytes());
                let sent = sent.and_then(|bytes| channel.unpack(bytes, pixels));
                sent.map_or_else(|| (pixel.repeat(pixels), true), |plain| (plain, false))
            }
        };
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
            self.write(name, channel.segment(), 0, &bytes)?;
            (bytes.len() as f64).into()
        } else if channel == Channel::Depth && !is_packed {
            Value::Binary(keep_floats_binary(bytes))
        } else {
            Value::Binary(bytes)
        };
        Ok(is_lost.then(|| format!("the {} image of {name}", channel.key())))
    }

    fn restore_cloud(
        &mut self,
        name: &str,
        lidar: &Sensor,
        cloud: &mut Table,
        dialect: &Dialect,
    ) -> Result<Vec<String>, String> {
        let is_shared = lidar.opened_by[LIDAR_POINTS_SEGMENT].is_truthy();
        let sent = |key| {
            cloud[key]
                .as_bytes()
                .filter(|bytes| *bytes != LOST.as_bytes())
        };
        let (points, colours, lacking) =
            match (Attachment::of(&cloud["pointCloud"]), sent("pointCloud")) {
                (Some(attachment), _) => (attachment.bytes, None, Some("colours")),
                (None, Some(_)) if !is_shared => return Ok(Vec::new()),
                (None, Some(points)) => (
                    points,
                    sent("colours"),
                    sent("colours").is_none().then_some("colours"),
                ),
                (None, None) => (&[][..], None, Some("points")),
            };
        let count = points.len() / LIDAR_POINT_BYTES;
        let mut points = points[..count * LIDAR_POINT_BYTES].to_vec();
        let colours = colours.map_or_else(
            || vec![FILLER; count * dialect.lidar_colour_bytes],
            <[u8]>::to_vec,
        );
        *cloud = if is_shared {
            self.write(name, LIDAR_POINTS_SEGMENT, 0, &points)?;
            self.write(name, LIDAR_COLOURS_SEGMENT, 0, &colours)?;
            table! { "points" => points.len() as f64, "colours" => colours.len() as f64 }
        } else {
            // A streaming client takes the last float for the count.
            points.extend(
                (count as f32)
                    .to_le_bytes()
                    .into_iter()
                    .filter(|_| lidar.is_streaming()),
            );
            table! { "pointCloud" => Value::Binary(keep_floats_binary(points)), "colours" => Value::Binary(colours) }
        };
        Ok(lacking
            .map(|part| format!("the {part} of {name}"))
            .into_iter()
            .collect())
    }

    pub fn has_shared_memory(&self) -> bool {
        !self.segments.is_empty()
    }

    /// Puts recorded parts into the live client's shared memory.
    pub fn write_all(&mut self, parts: &[Memory]) -> Result<(), String> {
        parts
            .iter()
            .try_for_each(|part| self.write(&part.sensor, &part.segment, part.offset, &part.bytes))
    }

    /// A sensor that the live client has not opened so is passed over.
    fn write(
        &mut self,
        sensor: &str,
        field: &str,
        offset: usize,
        bytes: &[u8],
    ) -> Result<(), String> {
        self.segments
            .get_mut(sensor)
            .map_or(Ok(()), |segments| segments.write(field, offset, bytes))
    }
}
