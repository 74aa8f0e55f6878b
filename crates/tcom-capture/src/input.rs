//! Files as people keep them: gzipped or not, with any byte order mark and any line ends.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use platform::memory::check_room_to_work;
use tcom_protocol::MAX_REPLY_BYTES;

use crate::{CaptureError, Place, Progress, text};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const BUFFER_BYTES: usize = 64 << 10;
/// A long line is read in parts of this size, with a look at the memory budget after each.
const LINE_PART_BYTES: usize = 4 << 20;
/// How many copies of a record may exist at once: as it was read, decoded, encoded anew and stored.
const RECORD_COPIES: usize = 4;

struct Counted(File, Progress);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_cancelled() {
            return Err(io::Error::other("stopped by a signal"));
        }
        let count = self.0.read(buffer)?;
        self.1.advance(count as u64);
        Ok(count)
    }
}

pub type Input = Box<dyn BufRead + Send>;

/// A file's contents, unzipped, without a byte order mark, and as UTF-8 if it was UTF-16.
pub fn open(path: &Path, progress: &Progress) -> Result<Input, CaptureError> {
    fn buffered(source: impl Read + Send + 'static) -> Input {
        Box::new(BufReader::with_capacity(BUFFER_BYTES, source))
    }
    let open = || {
        let mut input = buffered(Counted(File::open(path)?, progress.clone()));
        if input.fill_buf()?.starts_with(&GZIP_MAGIC) {
            input = buffered(MultiGzDecoder::new(input));
        }
        io::Result::Ok(buffered(text::to_utf8(input)))
    };
    open().map_err(|error| CaptureError::in_file(path, platform::blame_path(error)))
}

/// Fails if a record of that size would exhaust the memory while it is worked on.
pub fn check_room_for_record(bytes: usize) -> io::Result<()> {
    check_room_to_work(RECORD_COPIES * bytes)
        .map_err(|cause| io::Error::new(io::ErrorKind::OutOfMemory, cause))
}

/// The lines of a file that are not blank, as bytes.
pub struct Lines {
    input: Input,
    /// That of the line that was read last.
    pub place: Place,
    /// Whether the file has ended in the middle of a line, or of its gzip stream.
    pub is_cut: bool,
}

impl Lines {
    pub fn open(path: &Path, progress: &Progress) -> Result<Self, CaptureError> {
        Ok(Self {
            input: open(path, progress)?,
            place: Place::start(path),
            is_cut: false,
        })
    }

    /// Gives the line's length, which is at most the limit.
    fn read_line(&mut self, line: &mut Vec<u8>) -> io::Result<usize> {
        loop {
            let read_bytes = self
                .input
                .by_ref()
                .take(LINE_PART_BYTES as u64)
                .read_until(b'\n', line)?;
            if read_bytes < LINE_PART_BYTES
                || line.ends_with(b"\n")
                || line.len() >= MAX_REPLY_BYTES
            {
                return Ok(line.len());
            }
            check_room_for_record(line.len())?;
        }
    }

    pub fn next(&mut self) -> Result<Option<Vec<u8>>, CaptureError> {
        while !self.is_cut {
            let mut line = Vec::new();
            match self.read_line(&mut line) {
                Ok(0) => break,
                Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
                    self.place.number += u64::from(error.kind() == io::ErrorKind::OutOfMemory);
                    return Err(self.place.error(error));
                }
                _ => self.place.number += 1,
            }
            if line.len() == MAX_REPLY_BYTES {
                return Err(self.place.error(format_args!(
                    "the line is over {MAX_REPLY_BYTES} bytes long"
                )));
            }
            self.is_cut = !line.ends_with(b"\n");
            line.truncate(line.trim_ascii_end().len());
            if !line.is_empty() || self.is_cut {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }
}
