//! Keeps exchanges in a temporary file, so that a recording of any size can be looked into at random.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::time::Duration;

use tcom_protocol::{Delay, Dialect, Frame, Framing, Value, msgpack, table};
use tempfile::SpooledTempFile;

use crate::{Exchange, Message, Place, tcap};

/// A smaller recording never touches the disk.
const IN_MEMORY_BYTES: usize = 8 << 20;
const WRITE_BUFFER_BYTES: usize = 256 << 10;

/// Where an exchange lies. Later ones have greater handles.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Handle(u64);

/// The exchanges, without their lane, run, steps and times, which the owner keeps if it needs them.
pub struct Store {
    file: SpooledTempFile,
    written_bytes: u64,
    unwritten: Vec<u8>,
}

impl Default for Store {
    fn default() -> Self {
        Self { file: SpooledTempFile::new(IN_MEMORY_BYTES), written_bytes: 0, unwritten: Vec::new() }
    }
}

impl Store {
    /// Adds an exchange.
    pub fn push(&mut self, exchange: &Exchange) -> io::Result<Handle> {
        let (after_request, after_reply) = match exchange.delay {
            Some(Delay::AfterRequest(wait)) => (Some(wait.as_secs_f64()), None),
            Some(Delay::AfterLastReply(wait)) => (None, Some(wait.as_secs_f64())),
            None => (None, None),
        };
        let about = table! {
            "v" => exchange.vehicle.as_deref().map(str::to_owned),
            "f" => exchange.place.file.to_string(),
            "n" => exchange.place.number as f64,
            "q" => after_request,
            "r" => after_reply,
            "m" => exchange.memory.iter().map(tcap::memory_entry).collect::<Value>(),
        };
        let about = msgpack::encode(&about, &Dialect::plain());
        let [request, reply] = [&exchange.request, &exchange.reply]
            .map(|part| part.as_ref().map_or(&[][..], |part| &part.frame().payload));
        let handle = Handle(self.written_bytes + self.unwritten.len() as u64);
        for part in [&about, request, reply] {
            self.unwritten.extend(u32::try_from(part.len()).map_err(io::Error::other)?.to_le_bytes());
        }
        [&about, request, reply].iter().for_each(|part| self.unwritten.extend_from_slice(part));
        if self.unwritten.len() > WRITE_BUFFER_BYTES {
            self.write_out()?;
        }
        Ok(handle)
    }

    /// Reads an exchange back.
    pub fn get(&mut self, handle: Handle) -> io::Result<Exchange> {
        self.write_out()?;
        self.file.seek(SeekFrom::Start(handle.0))?;
        let mut lengths = [[0; 4]; 3];
        self.file.read_exact(lengths.as_flattened_mut())?;
        let lengths = lengths.map(|length| u32::from_le_bytes(length) as usize);
        let mut bytes = vec![0; lengths.iter().sum()];
        self.file.read_exact(&mut bytes)?;
        let mut all = Frame { framing: Framing::Binary, payload: bytes.into() };
        let [about, request, reply] = lengths.map(|length| Frame { payload: all.payload.split_to(length), ..all });

        let about = msgpack::decode(&about.payload).map_err(io::Error::other)?;
        let wait = |key| about[key].as_number().map(Duration::from_secs_f64);
        let [request, reply] = [request, reply].map(|frame| (!frame.payload.is_empty()).then(|| Message::raw(frame)));
        let memory = about["m"].as_list().unwrap_or_default().iter().filter_map(Value::as_table);
        Ok(Exchange {
            vehicle: about["v"].as_text().map(Into::into),
            place: Place {
                file: about["f"].as_text().unwrap_or_default().into(),
                number: about["n"].as_number().unwrap_or_default() as u64,
            },
            delay: wait("q").map(Delay::AfterRequest).or(wait("r").map(Delay::AfterLastReply)),
            memory: memory.filter_map(tcap::read_memory).collect(),
            request,
            reply,
            ..Exchange::default()
        })
    }

    fn write_out(&mut self) -> io::Result<()> {
        if !self.unwritten.is_empty() {
            let written =
                self.file.seek(SeekFrom::Start(self.written_bytes)).and_then(|_| self.file.write_all(&self.unwritten));
            written.map_err(|error| {
                io::Error::other(format!("cannot unpack the recording into the temporary folder: {error}"))
            })?;
            self.written_bytes += self.unwritten.len() as u64;
            self.unwritten.clear();
        }
        Ok(())
    }
}
