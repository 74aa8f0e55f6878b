//! Writes one direction of a recording in the game's format, so that the game's own player can play
//! the requests.

use std::collections::{BTreeMap, BTreeSet, btree_map};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tcom_protocol::messages::{LoadScenario, MessageType, Quit, StartVehicleConnection};
use tcom_protocol::sensors::{LIDAR_POINTS_SEGMENT, Sensors, sensor_of};
use tcom_protocol::{Request, Table, Value, table};

use super::attachments::{Attachment, AttachmentKind, UNSAVED_PLACEHOLDER};
use super::file_set::{FileHeader, supersede, with_suffix};
use super::reader::listed_object_ids;
use super::{CaptureKind, GE_CONTEXT, json};
use crate::{Event, Outputs, Record, SegmentPart, Sink};

/// The first object id that is invented for a vehicle whose real id is not in the recording.
const FIRST_INVENTED_ID: u64 = 900_001;
/// The minimum time between two entries, so that merging by time restores their order.
const MIN_TIME_STEP_S: f64 = 2e-7;
/// How much of a sensor's name goes into the file name of an attachment.
const MAX_SENSOR_NAME_CHARS: usize = 64;

/// A sensor poll whose reply has not been written yet.
#[derive(Default)]
struct PendingPoll {
    sensor: String,
    /// The shared memory that was recorded for the reply.
    memory: Vec<SegmentPart>,
}

impl PendingPoll {
    /// Returns the recorded bytes from the start of the polled sensor's segment for `field`.
    fn segment_bytes(&self, field: &str) -> Option<&[u8]> {
        let part = self.memory.iter().find(|part| {
            part.sensor == self.sensor && part.segment_field == field && part.offset == 0
        })?;
        Some(&part.bytes)
    }

    /// Returns the bytes for an attachment, from shared memory or from the `field` of the reply. An
    /// image is unpacked to four bytes a pixel, which requires its size.
    fn attachment_bytes(
        &self,
        kind: AttachmentKind,
        field: &Value,
        image_size: Option<[u32; 2]>,
    ) -> Option<Vec<u8>> {
        let in_reply = field
            .as_bytes()
            .filter(|bytes| !bytes.is_empty() && *bytes != UNSAVED_PLACEHOLDER.as_bytes());
        let AttachmentKind::Image(channel) = kind else {
            return in_reply.map(<[u8]>::to_vec);
        };
        let packed = self.segment_bytes(channel.segment_field()).or(in_reply)?;
        let [width, height] = image_size?;
        channel.unpack(packed, width as usize * height as usize)
    }
}

/// A [`Sink`] that writes either the requests or the replies of a recording in the game's format.
pub struct Writer {
    prefix: PathBuf,
    header: FileHeader,
    outputs: Outputs,
    /// The open files by context. A merged file is kept under the game engine's context.
    files: BTreeMap<String, BufWriter<File>>,
    last_time_s: f64,
    /// The current object id of each vehicle, which is its context.
    object_ids: BTreeMap<Arc<str>, u64>,
    /// The highest object id so far. An id is never invented twice, because a reader would keep its
    /// old name.
    highest_object_id: u64,
    /// The vehicle of the latest `StartVehicleConnection` that was written.
    connecting_vehicle: Option<String>,
    /// The open sensors, whose settings give the sizes of camera images.
    sensors: Sensors,
    /// The latest sensor request on each connection.
    pending_polls: BTreeMap<u64, PendingPoll>,
    /// The file names of the attachments that have been written.
    attachment_names: BTreeSet<String>,
    has_warned_of_loss: bool,
}

impl Writer {
    /// Starts a capture that replaces any earlier one of the same name and kind.
    ///
    /// A merged capture is written to `<prefix>.log`, and any other to `<prefix>.<context>.log`.
    pub fn new(
        prefix: &Path,
        kind: CaptureKind,
        is_merged: bool,
        outputs: &Outputs,
    ) -> io::Result<Self> {
        supersede(prefix, kind, outputs)?;
        let mut writer = Self {
            prefix: prefix.to_owned(),
            header: FileHeader { kind, is_merged },
            outputs: outputs.clone(),
            files: BTreeMap::new(),
            // This lets the first entry have the time 0.
            last_time_s: -MIN_TIME_STEP_S,
            object_ids: BTreeMap::new(),
            highest_object_id: 0,
            connecting_vehicle: None,
            sensors: Sensors::default(),
            pending_polls: BTreeMap::new(),
            attachment_names: BTreeSet::new(),
            has_warned_of_loss: false,
        };
        writer.file_for(GE_CONTEXT)?.flush()?;
        Ok(writer)
    }

    /// Returns the file for the entries of `context`, and creates it on first use.
    fn file_for(&mut self, context: &str) -> io::Result<&mut BufWriter<File>> {
        let is_merged = self.header.is_merged;
        let key = if is_merged { GE_CONTEXT } else { context };
        match self.files.entry(key.to_owned()) {
            btree_map::Entry::Occupied(entry) => Ok(entry.into_mut()),
            btree_map::Entry::Vacant(entry) => {
                let path = if is_merged {
                    with_suffix(&self.prefix, ".log")
                } else {
                    with_suffix(&self.prefix, &format!(".{context}.log"))
                };
                let file = entry.insert(BufWriter::new(self.outputs.create(&path)?));
                writeln!(file, "{}", self.header.to_line())?;
                Ok(file)
            }
        }
    }

    /// Writes the three lines of one entry.
    fn write_entry(&mut self, time_s: f64, context: &str, message: &Table) -> io::Result<()> {
        self.last_time_s = time_s.max(self.last_time_s + MIN_TIME_STEP_S);
        let mut entry = format!("{:.7}\n{context}\n", self.last_time_s).into_bytes();
        json::write_table(message, &mut entry);
        entry.push(b'\n');
        self.file_for(context)?.write_all(&entry)
    }

    /// Writes `message` with the time of `record`, and in the context of its vehicle.
    fn write_message(&mut self, record: &Record, message: &Table) -> io::Result<()> {
        let context = match &record.vehicle {
            Some(vehicle) => self.object_id(vehicle, record.time_s)?.to_string(),
            None => GE_CONTEXT.to_owned(),
        };
        self.write_entry(record.time_s, &context, message)?;
        self.track_vehicles(message);
        Ok(())
    }

    /// Learns from a written message what a reader will learn from it about vehicles and their ids.
    fn track_vehicles(&mut self, message: &Table) {
        match MessageType::of_request_or_reply(message) {
            Some(StartVehicleConnection::TYPE) => {
                self.connecting_vehicle = message["vid"].as_text().map(str::to_owned);
            }
            Some(LoadScenario::TYPE | Quit::TYPE) => self.object_ids.clear(),
            _ => {}
        }
        for (name, id) in listed_object_ids(message) {
            // Any other vehicle that had this id loses it.
            self.object_ids.retain(|_, other_id| *other_id != id);
            self.object_ids.insert(name.into(), id);
            self.highest_object_id = self.highest_object_id.max(id);
        }
    }

    /// Returns the object id of a vehicle, and invents one if the recording has not given it.
    fn object_id(&mut self, vehicle: &Arc<str>, time_s: f64) -> io::Result<u64> {
        if let Some(id) = self.object_ids.get(vehicle) {
            return Ok(*id);
        }
        // The game's player binds a new context to the vehicle of the latest
        // `StartVehicleConnection` (ge/extensions/tech/capturePlayer.lua), so one is added if that
        // names another vehicle.
        if self.connecting_vehicle.as_deref() != Some(vehicle) {
            // The request and its reply have the same type. The reply's `result` is a port, which
            // is -1 in a game that runs no server.
            let port = (self.header.kind == CaptureKind::Responses).then_some(-1);
            let message = table! {
                "type" => StartVehicleConnection::TYPE.name(),
                "vid" => vehicle.to_string(),
                "result" => port,
            };
            self.write_entry(time_s, GE_CONTEXT, &message)?;
            self.connecting_vehicle = Some(vehicle.to_string());
        }
        let id = (self.highest_object_id + 1).max(FIRST_INVENTED_ID);
        self.highest_object_id = id;
        self.object_ids.insert(vehicle.clone(), id);
        Ok(id)
    }

    /// Notes the sensor that a request opens or polls, which the attachments of its reply need.
    fn track_sensors(&mut self, connection: u64, request: &Request) {
        self.sensors.follow(request);
        if let Some(sensor) = sensor_of(request) {
            let poll = PendingPoll {
                sensor,
                memory: Vec::new(),
            };
            self.pending_polls.insert(connection, poll);
        }
    }

    fn write_reply(&mut self, record: &Record, reply: &Table) -> io::Result<()> {
        let poll = self.pending_polls.remove(&record.connection);
        if AttachmentKind::possible_in(reply).is_empty() {
            return self.write_message(record, reply);
        }
        let mut reply = reply.clone();
        self.save_attachments(&mut reply, &poll.unwrap_or_default())?;
        self.write_message(record, &reply)
    }

    /// Saves the binary data of a poll as attachments, and puts their paths into `reply`.
    fn save_attachments(&mut self, reply: &mut Table, poll: &PendingPoll) -> io::Result<()> {
        let camera = self.sensors.0.get(&poll.sensor);
        let size = camera.and_then(|camera| camera.size());
        // The reply of a lidar with shared memory has no field for its points, so it gains one.
        if let Some(points) = poll.segment_bytes(LIDAR_POINTS_SEGMENT)
            && let Some(data) = reply.get_mut("data").and_then(Value::as_table_mut)
        {
            data.set("pointCloud", Value::Binary(points.to_vec()));
        }

        let request_id = reply["_id"].as_number().unwrap_or_default() as u64;
        for kind in AttachmentKind::possible_in(reply) {
            let Some(field) = kind.field_in(reply) else {
                continue;
            };
            let recorded_bytes = poll.attachment_bytes(kind, field, size);
            if recorded_bytes.is_some() && !self.has_warned_of_loss {
                self.has_warned_of_loss = true;
                tracing::warn!(
                    "the game's form keeps 8 bits of a depth image, and only the positions of \
                    radar returns"
                );
            }
            // A reply that was read from a capture of the game already holds an attachment.
            let attachment = match (Attachment::from_value(field), &recorded_bytes) {
                (Some(attachment), _) => attachment,
                (None, Some(bytes)) => Attachment { bytes, size },
                (None, None) => continue,
            };

            let name = self.new_attachment_name(&poll.sensor, request_id, kind);
            let mut file = BufWriter::new(self.outputs.create(&self.prefix.with_file_name(&name))?);
            kind.write(attachment, &mut file)?;
            file.flush()?;
            *field = format!("/{name}").into();
        }

        // The game does not save a lidar's colours, and they would make the capture a binary file.
        if let Some(data) = reply.get_mut("data").and_then(Value::as_table_mut)
            && let Some(colours @ Value::Binary(_)) = data.get_mut("colours")
        {
            *colours = UNSAVED_PLACEHOLDER.into();
        }
        Ok(())
    }

    /// Returns an unused file name of the form `<prefix>_<sensor>_<request id>_<suffix>`.
    fn new_attachment_name(
        &mut self,
        sensor: &str,
        request_id: u64,
        kind: AttachmentKind,
    ) -> String {
        let prefix = self.prefix.file_name().unwrap_or_default();
        let stem = format!(
            "{}_{}_{request_id}",
            prefix.to_string_lossy(),
            sanitize_sensor_name(sensor)
        );
        let suffix = kind.file_suffix();
        let mut name = format!("{stem}_{suffix}");
        // Request ids start again in each run, so the name may be taken.
        if self.attachment_names.contains(&name) {
            name = format!("{stem}-{}_{suffix}", self.attachment_names.len());
        }
        self.attachment_names.insert(name.clone());
        name
    }
}

/// Turns `Kind/name` into a name that is safe in a file name. The client chooses the sensor's name,
/// so it must not be able to lead to another folder.
fn sanitize_sensor_name(sensor: &str) -> String {
    let name = sensor.split_once('/').map_or("sensor", |(_, name)| name);
    let shortened: String = name.chars().take(MAX_SENSOR_NAME_CHARS).collect();
    shortened.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
}

impl Sink for Writer {
    fn write(&mut self, record: &Record) -> io::Result<()> {
        match (self.header.kind, &record.event) {
            // The game records no request that lacks a type.
            (CaptureKind::Requests, Event::Request(request)) if !request.kind().is_empty() => {
                self.write_message(record, request.table())?;
            }
            (CaptureKind::Responses, Event::Request(request)) => {
                self.track_sensors(record.connection, request.as_request());
            }
            (CaptureKind::Responses, Event::Memory(part)) => {
                if let Some(poll) = self.pending_polls.get_mut(&record.connection) {
                    poll.memory.push(part.clone());
                }
            }
            (CaptureKind::Responses, Event::Reply(reply)) => {
                self.write_reply(record, reply.table())?
            }
            _ => {}
        }
        Ok(())
    }

    fn on_skipped(&mut self, record: &Record) {
        if let Event::Request(request) = &record.event {
            self.track_sensors(record.connection, request.as_request());
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        for file in self.files.values_mut() {
            file.flush()?;
        }
        Ok(())
    }
}
