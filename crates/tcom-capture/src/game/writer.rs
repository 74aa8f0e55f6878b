//! Writes one direction of a recording as the game does, so that its own player takes the requests.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tcom_protocol::sensors::{LIDAR_POINTS_SEGMENT, Sensors, sensor_of};
use tcom_protocol::{Table, Value, table};

use super::attachments::{Attachment, LOST, Part};
use super::reader::object_ids;
use super::set::{supersede, with_suffix};
use super::{GE, Kind, json};
use crate::{Event, Memory, Outputs, Record, Sink};

/// The contexts of vehicles whose object id the recording does not tell start here.
const FIRST_SPARE_ID: u64 = 900_001;
/// Times rise by at least this, so that a merge restores the order.
const TICK_S: f64 = 2e-7;

/// A [`Sink`] for the records of one [`Kind`]. It ignores the others.
pub struct Writer {
    prefix: PathBuf,
    kind: Kind,
    is_merged: bool,
    outputs: Outputs,
    /// By context, or the merged file under `GE`.
    files: BTreeMap<String, BufWriter<File>>,
    last_time_s: f64,
    contexts: BTreeMap<Arc<str>, u64>,
    /// Who has had each context. A reader never names one anew.
    owners: BTreeMap<u64, Arc<str>>,
    last_asked: Option<String>,
    sensors: Sensors,
    /// For each connection, the sensor that it polled last and what shared memory then held.
    polls: BTreeMap<u64, (String, Vec<Memory>)>,
    attachments: BTreeSet<String>,
    has_warned: bool,
}

impl Writer {
    /// Writes `<prefix>.log` if merged, and otherwise `<prefix>.<context>.log`.
    pub fn new(prefix: &Path, kind: Kind, is_merged: bool, outputs: &Outputs) -> io::Result<Self> {
        supersede(prefix, kind, outputs)?;
        let mut writer = Self {
            prefix: prefix.to_owned(),
            kind,
            is_merged,
            outputs: outputs.clone(),
            files: BTreeMap::new(),
            last_time_s: -TICK_S,
            contexts: BTreeMap::new(),
            owners: BTreeMap::new(),
            last_asked: None,
            sensors: Sensors::default(),
            polls: BTreeMap::new(),
            attachments: BTreeSet::new(),
            has_warned: false,
        };
        writer.file(GE)?.flush().map(|()| writer)
    }

    fn file(&mut self, context: &str) -> io::Result<&mut BufWriter<File>> {
        use std::collections::btree_map::Entry::{Occupied, Vacant};
        match self
            .files
            .entry(if self.is_merged { GE } else { context }.to_owned())
        {
            Occupied(file) => Ok(file.into_mut()),
            Vacant(place) => {
                let suffix = if self.is_merged {
                    ".log".to_owned()
                } else {
                    format!(".{context}.log")
                };
                let file = place.insert(BufWriter::new(
                    self.outputs.create(&with_suffix(&self.prefix, &suffix))?,
                ));
                writeln!(file, "{}", self.kind.header(self.is_merged)).map(|()| file)
            }
        }
    }

    fn put(&mut self, time_s: f64, context: &str, message: &Table) -> io::Result<()> {
        self.last_time_s = time_s.max(self.last_time_s + TICK_S);
        let mut entry = format!("{:.7}\n{context}\n", self.last_time_s).into_bytes();
        json::write_table(message, &mut entry);
        entry.push(b'\n');
        self.file(context)?.write_all(&entry)
    }

    fn put_record(&mut self, record: &Record, message: &Table) -> io::Result<()> {
        let context = record
            .vehicle
            .as_ref()
            .map(|name| self.context(name, record.time_s))
            .transpose()?;
        self.put(
            record.time_s,
            &context.map_or(GE.to_owned(), |id| id.to_string()),
            message,
        )?;
        match message["type"].as_text() {
            Some("StartVehicleConnection") => {
                self.last_asked = message["vid"].as_text().map(str::to_owned)
            }
            Some("LoadScenario" | "MapLoaded" | "Quit") => self.contexts.clear(),
            _ => {}
        }
        for (name, id) in object_ids(message) {
            self.contexts
                .retain(|other, own| *own != id || **other == *name);
            self.owners.insert(id, name.into());
            self.contexts.insert(name.into(), id);
        }
        Ok(())
    }

    fn context(&mut self, name: &Arc<str>, time_s: f64) -> io::Result<u64> {
        if let Some(id) = self.contexts.get(name) {
            return Ok(*id);
        }
        // A new context is taken for the vehicle that was asked for last.
        if self.last_asked.as_deref() != Some(name) {
            let result = (self.kind == Kind::Responses).then_some(-1);
            self.put(
                time_s,
                GE,
                &table! { "type" => "StartVehicleConnection", "vid" => name.to_string(), "result" => result },
            )?;
            self.last_asked = Some(name.to_string());
        }
        let id = self
            .owners
            .keys()
            .last()
            .map_or(0, |last| last + 1)
            .max(FIRST_SPARE_ID);
        self.owners.insert(id, name.clone());
        self.contexts.insert(name.clone(), id);
        Ok(id)
    }

    /// Moves the binary parts of a poll into files.
    fn detach(&mut self, reply: &mut Table, connection: u64) -> io::Result<()> {
        let (sensor, memory) = self.polls.remove(&connection).unwrap_or_default();
        let size = self.sensors.0.get(&sensor).and_then(|camera| camera.size());
        let shared = |segment: &str| {
            let is_it = |memory: &&Memory| {
                memory.sensor == sensor && memory.segment == segment && memory.offset == 0
            };
            memory
                .iter()
                .find(is_it)
                .map(|memory| memory.bytes.to_vec())
        };
        if let Some((points, data)) =
            shared(LIDAR_POINTS_SEGMENT).zip(reply.get_mut("data").and_then(Value::as_table_mut))
        {
            data.set("pointCloud", Value::Binary(points));
        }
        let id = reply["_id"].as_number().unwrap_or_default();
        for part in Part::all_in(reply) {
            let Some(value) = part.value_in(reply) else {
                continue;
            };
            let on_wire = || {
                value
                    .as_bytes()
                    .filter(|bytes| !bytes.is_empty() && *bytes != LOST.as_bytes())
                    .map(<[u8]>::to_vec)
            };
            let plain = match part {
                Part::Image(channel) => shared(channel.segment())
                    .or_else(on_wire)
                    .zip(size)
                    .and_then(|(bytes, [width, height])| {
                        channel.unpack(&bytes, width as usize * height as usize)
                    }),
                _ => on_wire(),
            };
            if plain.is_some() && !std::mem::replace(&mut self.has_warned, true) {
                tracing::warn!(
                    "the game's form keeps 8 bits of a depth image, and only the positions of radar returns"
                );
            }
            let Some(attachment) =
                Attachment::of(value).or(plain.as_deref().map(|bytes| Attachment { bytes, size }))
            else {
                continue;
            };
            let name = self.attachment_name(&sensor, id, part);
            let mut file = BufWriter::new(self.outputs.create(&self.prefix.with_file_name(&name))?);
            part.write(attachment, &mut file)
                .and_then(|()| file.flush())?;
            *value = format!("/{name}").into();
        }
        // The game does not save these, and they would make the file binary.
        let colours = reply
            .get_mut("data")
            .and_then(Value::as_table_mut)
            .and_then(|data| data.get_mut("colours"));
        if let Some(colours @ Value::Binary(_)) = colours {
            *colours = LOST.into();
        }
        Ok(())
    }

    /// The sensor's name is the client's, so it is kept from leading anywhere.
    fn attachment_name(&mut self, sensor: &str, id: f64, part: Part) -> String {
        let sensor = sensor
            .split_once('/')
            .map_or("sensor", |(_, name)| name)
            .chars()
            .take(64);
        let sensor: String = sensor
            .map(|letter| {
                if letter.is_ascii_alphanumeric() {
                    letter
                } else {
                    '_'
                }
            })
            .collect();
        let prefix = self
            .prefix
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let mut name = format!("{prefix}_{sensor}_{}_{}", id as u64, part.file_suffix());
        // Ids start again in each run.
        if !self.attachments.insert(name.clone()) {
            name = format!(
                "{prefix}_{sensor}_{}-{}_{}",
                id as u64,
                self.attachments.len(),
                part.file_suffix()
            );
            self.attachments.insert(name.clone());
        }
        name
    }
}

impl Sink for Writer {
    fn write(&mut self, record: &Record) -> io::Result<()> {
        match (&record.event, self.kind) {
            (Event::Request(request), Kind::Requests) if !request.kind().is_empty() => {
                self.put_record(record, request.table())?
            }
            (Event::Request(_), Kind::Responses) => self.pass_over(record),
            (Event::Memory(memory), Kind::Responses) => {
                self.polls
                    .entry(record.connection)
                    .and_modify(|(_, held)| held.push(memory.clone()));
            }
            (Event::Reply(reply), Kind::Responses) if Part::all_in(reply.table()).is_empty() => {
                self.polls.remove(&record.connection);
                self.put_record(record, reply.table())?;
            }
            (Event::Reply(reply), Kind::Responses) => {
                let mut reply = reply.table().clone();
                self.detach(&mut reply, record.connection)?;
                self.put_record(record, &reply)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn pass_over(&mut self, record: &Record) {
        if let Event::Request(request) = &record.event {
            self.sensors.follow(request.table());
            self.polls.extend(
                sensor_of(request.table()).map(|sensor| (record.connection, (sensor, Vec::new()))),
            );
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.files.values_mut().try_for_each(Write::flush)
    }
}
