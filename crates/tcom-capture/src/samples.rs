//! Sample files: the states of all vehicles over time, as gzipped JSON.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufWriter, Read, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use tcom_protocol::serde_value::{Plain, read_value};
use tcom_protocol::{MAX_FRAME_BYTES, Table, Value, table};

use crate::timeline::{Observation, Timeline};
use crate::{CaptureError, Progress, Record, Sink, input};

/// Writes `{"frames": [{"time", "vehicles"}, ...], "nframes", "caprate"}` a frame at a time.
pub struct SampleFile {
    out: BufWriter<GzEncoder<File>>,
    frames: u64,
    first_s: f64,
    last_s: f64,
}

impl SampleFile {
    /// Starts the file.
    pub fn new(file: File) -> io::Result<Self> {
        let mut out = BufWriter::new(GzEncoder::new(file, Compression::default()));
        out.write_all(b"{\"frames\":[").map(|()| Self {
            out,
            frames: 0,
            first_s: 0.0,
            last_s: 0.0,
        })
    }

    /// Adds the states, by vehicle, at one time.
    pub fn push(&mut self, time_s: f64, vehicles: Table) -> io::Result<()> {
        if self.frames == 0 {
            self.first_s = time_s;
        } else {
            self.out.write_all(b",")?;
        }
        (self.frames, self.last_s) = (self.frames + 1, time_s);
        let frame = table! { "time" => time_s, "vehicles" => vehicles };
        Ok(serde_json::to_writer(&mut self.out, &Plain(&frame))?)
    }

    /// From its first frame to its last.
    pub fn length_s(&self) -> f64 {
        self.last_s - self.first_s
    }

    /// Ends the file.
    pub fn finish(&mut self) -> io::Result<()> {
        let rate_hz = if self.length_s() > 0.0 {
            (self.frames - 1) as f64 / self.length_s()
        } else {
            0.0
        };
        writeln!(
            self.out,
            "],\"nframes\":{},\"caprate\":{rate_hz:?}}}",
            self.frames
        )?;
        self.out.flush()?;
        self.out.get_mut().try_finish()
    }
}

/// A [`Sink`] that makes a sample file of the State polls in a recording.
pub struct SampleWriter {
    file: SampleFile,
    timeline: Timeline,
    frame: Option<(f64, Table)>,
}

impl SampleWriter {
    /// Starts the file.
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self {
            file: SampleFile::new(file)?,
            timeline: Timeline::default(),
            frame: None,
        })
    }
}

impl Sink for SampleWriter {
    fn write(&mut self, record: &Record) -> io::Result<()> {
        /// A client polls its vehicles one after the other. Polls this close belong to one round.
        const ROUND_S: f64 = 0.05;
        let Some(Observation {
            time_s,
            vehicle,
            state: Some(state),
            ..
        }) = self.timeline.observe(record)
        else {
            return Ok(());
        };
        let is_over = |(began_s, states): &mut (f64, Table)| {
            states.get(&vehicle).is_some() || time_s - *began_s > ROUND_S
        };
        if let Some((time_s, states)) = self.frame.take_if(is_over) {
            self.file.push(time_s, states)?;
        }
        self.frame
            .get_or_insert((time_s, Table::default()))
            .1
            .push(vehicle.to_string(), state.clone());
        Ok(())
    }

    fn pass_over(&mut self, record: &Record) {
        self.timeline.pass_over(record);
    }

    fn finish(&mut self) -> io::Result<()> {
        self.frame
            .take()
            .map_or(Ok(()), |(time_s, states)| self.file.push(time_s, states))?;
        self.file.finish()
    }
}

/// Whether it is JSON, as no capture is.
pub fn is_sample_file(path: &Path) -> bool {
    let starts_object = |mut text: input::Input| {
        text.fill_buf()
            .is_ok_and(|start| start.trim_ascii().starts_with(b"{"))
    };
    input::open(path, &Progress::default()).is_ok_and(starts_object)
}

/// Gives each frame's time and states to `take`, without holding the file in memory.
pub fn read_samples(
    path: &Path,
    progress: &Progress,
    mut take: impl FnMut(f64, &Value),
) -> Result<(), CaptureError> {
    progress.begin(path.metadata().map_or(0, |file| file.len()));
    let frame_bytes = Cell::new(0);
    let input = io::BufReader::new(FrameByFrame(input::open(path, progress)?, &frame_bytes));
    let read = serde_json::Deserializer::from_reader(input).deserialize_map(Frames(
        &mut |time_s, states| {
            frame_bytes.set(0);
            take(time_s, states);
        },
    ));
    read.map_err(|error| CaptureError::in_file(path, format_args!("it is no sample file: {error}")))
}

/// Counts what is read of one frame, since the JSON reader holds a string of any length.
struct FrameByFrame<'a>(input::Input, &'a Cell<usize>);

impl Read for FrameByFrame<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.get() > MAX_FRAME_BYTES {
            return Err(io::Error::other(format!(
                "a frame is over {MAX_FRAME_BYTES} bytes long"
            )));
        }
        self.0
            .read(buffer)
            .inspect(|count| self.1.update(|before| before + count))
    }
}

/// Visits the file's object, and then its list.
struct Frames<'a>(&'a mut dyn FnMut(f64, &Value));

struct Frame(Value);

impl<'de> serde::Deserialize<'de> for Frame {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        read_value(source).map(Self)
    }
}

impl<'de> DeserializeSeed<'de> for Frames<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<(), D::Error> {
        source.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Frames<'_> {
    type Value = ();

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a list of frames")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let mut outcome = Err(Error::missing_field("frames"));
        while let Some(key) = fields.next_key::<String>()? {
            if key == "frames" {
                outcome = Ok(fields.next_value_seed(Frames(&mut *self.0))?);
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        outcome
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut frames: A) -> Result<(), A::Error> {
        while let Some(Frame(frame)) = frames.next_element()? {
            self.0(
                frame["time"]
                    .as_number()
                    .ok_or_else(|| Error::missing_field("time"))?,
                &frame["vehicles"],
            );
        }
        Ok(())
    }
}
