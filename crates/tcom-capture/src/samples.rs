//! Sample files, which hold the states of all vehicles over time as gzipped JSON.
//!
//! The layout is `{"frames": [{"time": .., "vehicles": {..}}, ..], "nframes": .., "caprate": ..}`.
//! A frame in this module is one item of that list.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufWriter, Read, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use tcom_protocol::serde_value::{Plain, read_value};
use tcom_protocol::{MAX_FRAME_BYTES, Table, Value, table};

use crate::timeline::Timeline;
use crate::{CaptureError, Progress, Record, Sink, input};

/// A client polls its vehicles one after another. Polls within this time form one frame.
const MAX_POLLING_ROUND_S: f64 = 0.05;

/// Writes a sample file, one frame at a time.
pub struct SampleFile {
    out: BufWriter<GzEncoder<File>>,
    frame_count: u64,
    first_time_s: f64,
    last_time_s: f64,
}

impl SampleFile {
    /// Starts a sample file in `file`.
    pub fn new(file: File) -> io::Result<Self> {
        let mut out = BufWriter::new(GzEncoder::new(file, Compression::default()));
        out.write_all(b"{\"frames\":[")?;
        Ok(Self {
            out,
            frame_count: 0,
            first_time_s: 0.0,
            last_time_s: 0.0,
        })
    }

    /// Adds a frame. `vehicles` maps the name of each vehicle to its state at `time_s`.
    pub fn push(&mut self, time_s: f64, vehicles: Table) -> io::Result<()> {
        if self.frame_count == 0 {
            self.first_time_s = time_s;
        } else {
            self.out.write_all(b",")?;
        }
        self.frame_count += 1;
        self.last_time_s = time_s;
        let frame = table! { "time" => time_s, "vehicles" => vehicles };
        Ok(serde_json::to_writer(&mut self.out, &Plain(&frame))?)
    }

    /// Returns the time from the first frame to the last.
    pub fn duration_s(&self) -> f64 {
        self.last_time_s - self.first_time_s
    }

    /// Writes the number of frames and their mean rate, and completes the file.
    pub fn finish(&mut self) -> io::Result<()> {
        let duration_s = self.duration_s();
        let rate_hz = if duration_s > 0.0 {
            (self.frame_count - 1) as f64 / duration_s
        } else {
            0.0
        };
        writeln!(
            self.out,
            "],\"nframes\":{},\"caprate\":{rate_hz:?}}}",
            self.frame_count
        )?;
        self.out.flush()?;
        self.out.get_mut().try_finish()
    }
}

/// A [`Sink`] that makes a sample file from the polls of the State sensor in a recording.
pub struct SampleWriter {
    file: SampleFile,
    timeline: Timeline,
    pending_frame: Option<PendingFrame>,
}

/// The frame to which the states of further vehicles are still being added.
struct PendingFrame {
    /// The time of the frame's first poll.
    time_s: f64,
    states: Table,
}

impl SampleWriter {
    /// Starts a sample file in `file`.
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self {
            file: SampleFile::new(file)?,
            timeline: Timeline::default(),
            pending_frame: None,
        })
    }

    fn write_pending_frame(&mut self) -> io::Result<()> {
        match self.pending_frame.take() {
            Some(frame) => self.file.push(frame.time_s, frame.states),
            None => Ok(()),
        }
    }
}

impl Sink for SampleWriter {
    fn write(&mut self, record: &Record) -> io::Result<()> {
        let Some(observation) = self.timeline.observe(record) else {
            return Ok(());
        };
        let Some(state) = observation.state else {
            return Ok(());
        };

        if let Some(frame) = &self.pending_frame {
            let is_polled_again = frame.states.get(&observation.vehicle).is_some();
            if is_polled_again || observation.time_s - frame.time_s > MAX_POLLING_ROUND_S {
                self.write_pending_frame()?;
            }
        }
        let frame = self.pending_frame.get_or_insert(PendingFrame {
            time_s: observation.time_s,
            states: Table::default(),
        });
        frame
            .states
            .push(observation.vehicle.to_string(), state.clone());
        Ok(())
    }

    fn on_skipped(&mut self, record: &Record) {
        self.timeline.follow(record);
    }

    fn finish(&mut self) -> io::Result<()> {
        self.write_pending_frame()?;
        self.file.finish()
    }
}

/// Returns whether a file starts with a JSON object, as a sample file does and no capture does.
pub fn is_sample_file(path: &Path) -> bool {
    let Ok(mut input) = input::open(path, &Progress::default()) else {
        return false;
    };
    input
        .fill_buf()
        .is_ok_and(|start| start.trim_ascii().starts_with(b"{"))
}

/// Reads a sample file, and calls `on_frame` with the time and the vehicles' states of each frame.
/// Only one frame is in memory at a time.
pub fn read_samples(
    path: &Path,
    progress: &Progress,
    mut on_frame: impl FnMut(f64, &Value),
) -> Result<(), CaptureError> {
    progress.begin(path.metadata().map_or(0, |metadata| metadata.len()));
    let frame_bytes = Cell::new(0);
    let input = io::BufReader::new(FrameSizeLimiter {
        input: input::open(path, progress)?,
        frame_bytes: &frame_bytes,
    });
    let visitor = FrameVisitor {
        on_frame: &mut |time_s, states| {
            frame_bytes.set(0);
            on_frame(time_s, states);
        },
    };
    serde_json::Deserializer::from_reader(input)
        .deserialize_map(visitor)
        .map_err(|error| CaptureError::in_file(path, format_args!("it is no sample file: {error}")))
}

/// A reader that fails when one frame is too large. The JSON parser has no limit of its own, and
/// would buffer a string of any length.
struct FrameSizeLimiter<'a> {
    input: input::Input,
    /// The number of bytes read since the end of the last frame. The visitor resets it.
    frame_bytes: &'a Cell<usize>,
}

impl Read for FrameSizeLimiter<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.frame_bytes.get() > MAX_FRAME_BYTES {
            return Err(io::Error::other(format!(
                "a frame is over {MAX_FRAME_BYTES} bytes long"
            )));
        }
        let count = self.input.read(buffer)?;
        self.frame_bytes.set(self.frame_bytes.get() + count);
        Ok(count)
    }
}

/// Deserialises any JSON value as a [`Value`].
struct AnyValue(Value);

impl<'de> serde::Deserialize<'de> for AnyValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_value(deserializer).map(Self)
    }
}

/// Visits the top-level object of a sample file, and then the list under its `frames` key.
struct FrameVisitor<'a> {
    on_frame: &'a mut dyn FnMut(f64, &Value),
}

impl<'de> DeserializeSeed<'de> for FrameVisitor<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for FrameVisitor<'_> {
    type Value = ();

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a list of frames")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let mut has_frames = false;
        while let Some(key) = fields.next_key::<String>()? {
            if key == "frames" {
                has_frames = true;
                fields.next_value_seed(FrameVisitor {
                    on_frame: &mut *self.on_frame,
                })?;
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        if !has_frames {
            return Err(Error::missing_field("frames"));
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut frames: A) -> Result<(), A::Error> {
        while let Some(AnyValue(frame)) = frames.next_element()? {
            let Some(time_s) = frame["time"].as_number() else {
                return Err(Error::missing_field("time"));
            };
            (self.on_frame)(time_s, &frame["vehicles"]);
        }
        Ok(())
    }
}
