//! Parses the entries in the files of a capture, in the order in which a merged file has them.

use std::cmp::Ordering;

use tcom_protocol::{Table, literal};

use super::file_set::{FileHeader, FileSet, is_context};
use crate::input::LineReader;
use crate::{CaptureError, Location, Progress};

/// Only this much of a time line or a context line is parsed, or quoted in an error.
const MAX_SHORT_LINE_BYTES: usize = 40;

/// The three lines that hold one message.
pub struct CaptureEntry {
    pub time_s: f64,
    /// `GE`, or a vehicle's object id.
    pub context: String,
    /// The message's line as it is in the file.
    pub payload: Vec<u8>,
    /// The parsed message.
    pub table: Table,
    /// The location of the message's line.
    pub location: Location,
}

impl CaptureEntry {
    /// Orders entries as the game's merge does: by time, and then by context as text
    /// (ge/extensions/tech/capturePlayer.lua).
    fn merge_order(&self, other: &Self) -> Ordering {
        let by_time = self.time_s.total_cmp(&other.time_s);
        by_time.then(self.context.cmp(&other.context))
    }
}

/// One open file, read one entry ahead.
struct OpenFile {
    lines: LineReader,
    next_entry: Option<CaptureEntry>,
}

/// Merges the entries of all files in a [`FileSet`] while it reads them.
pub struct EntryReader {
    files: Vec<OpenFile>,
}

impl EntryReader {
    pub fn open(set: &FileSet, progress: &Progress) -> Result<Self, CaptureError> {
        let mut files = Vec::new();
        for path in &set.files {
            let mut lines = LineReader::open(path, progress)?;
            FileHeader::read(&mut lines)?;
            let next_entry = read_entry(&mut lines)?;
            files.push(OpenFile { lines, next_entry });
        }
        Ok(Self { files })
    }

    /// Returns the earliest entry of all files, or `None` when they have all ended.
    pub fn next(&mut self) -> Result<Option<CaptureEntry>, CaptureError> {
        let candidates = self
            .files
            .iter()
            .enumerate()
            .filter_map(|(index, file)| Some((index, file.next_entry.as_ref()?)));
        let earliest = candidates.min_by(|(_, left), (_, right)| left.merge_order(right));
        let Some((index, _)) = earliest else {
            return Ok(None);
        };
        let file = &mut self.files[index];
        let following = read_entry(&mut file.lines)?;
        Ok(std::mem::replace(&mut file.next_entry, following))
    }
}

/// Reads the next entry of one file. An incomplete last entry is dropped with a warning.
fn read_entry(lines: &mut LineReader) -> Result<Option<CaptureEntry>, CaptureError> {
    let Some(time_line) = lines.next()? else {
        return Ok(None);
    };
    match parse_entry(&time_line, lines) {
        Ok(Some(entry)) => Ok(Some(entry)),
        Err(error) if !lines.is_truncated => Err(error),
        _ => {
            lines
                .location
                .warn("the last record is cut short, and is left out");
            Ok(None)
        }
    }
}

/// Parses the entry that starts with `time_line`. Returns `None` if the file ends within the entry.
fn parse_entry(
    time_line: &[u8],
    lines: &mut LineReader,
) -> Result<Option<CaptureEntry>, CaptureError> {
    let time = short_line_text(time_line);
    let time_s = match time.parse::<f64>() {
        Ok(time_s) if time_s.is_finite() => time_s,
        _ => {
            let cause = format!("expected a time, not '{time}'");
            return Err(lines.location.error(cause));
        }
    };

    let Some(context_line) = lines.next()? else {
        return Ok(None);
    };
    let context = short_line_text(&context_line);
    if !is_context(&context) {
        let cause = format!("expected GE or a vehicle's id, not '{context}'");
        return Err(lines.location.error(cause));
    }

    let Some(payload) = lines.next()? else {
        return Ok(None);
    };
    let table = literal::read(&payload).map_err(|cause| lines.location.error(cause))?;
    Ok(Some(CaptureEntry {
        time_s,
        context: context.to_ascii_uppercase(),
        payload,
        table,
        location: lines.location.clone(),
    }))
}

/// Returns the trimmed text of a line that should be short.
fn short_line_text(line: &[u8]) -> String {
    let start = &line[..line.len().min(MAX_SHORT_LINE_BYTES)];
    String::from_utf8_lossy(start).trim().to_owned()
}
