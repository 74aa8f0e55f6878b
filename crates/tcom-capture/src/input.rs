//! Opens input files, whether gzipped or not, with any byte order mark and either style of line
//! end.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use platform::memory::check_transient_allocation;
use tcom_protocol::MAX_REPLY_BYTES;

use crate::{CaptureError, Location, Progress};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const BUFFER_BYTES: usize = 64 << 10;
/// A long line is read in chunks of this size, and the memory budget is checked after each chunk.
const LINE_CHUNK_BYTES: usize = 4 << 20;
/// How many copies of a record may exist at once: as read, decoded, encoded again and stored.
const RECORD_COPIES: usize = 4;

/// Reads a file and reports the bytes read. Reading fails once the job has been cancelled.
struct ProgressReader {
    file: File,
    progress: Progress,
}

impl Read for ProgressReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.progress.is_cancelled() {
            return Err(io::Error::other("stopped by a signal"));
        }
        let count = self.file.read(buffer)?;
        self.progress.advance(count as u64);
        Ok(count)
    }
}

/// The decompressed and decoded contents of a file.
pub type Input = Box<dyn BufRead + Send>;

/// Opens a file for reading. The reader decompresses gzip, strips a byte order mark, and converts
/// UTF-16 to UTF-8.
pub fn open(path: &Path, progress: &Progress) -> Result<Input, CaptureError> {
    open_decoded(path, progress)
        .map_err(|error| CaptureError::in_file(path, platform::with_path_hint(error)))
}

fn open_decoded(path: &Path, progress: &Progress) -> io::Result<Input> {
    let mut input = buffered(ProgressReader {
        file: File::open(path)?,
        progress: progress.clone(),
    });
    if input.fill_buf()?.starts_with(&GZIP_MAGIC) {
        input = buffered(MultiGzDecoder::new(input));
    }
    Ok(buffered(to_utf8(input)))
}

/// Converts `source` to UTF-8 from the encoding that its byte order mark names. Without a mark, the
/// bytes pass through unchanged. All text files are decoded by this function.
pub fn to_utf8<R: Read>(source: R) -> impl Read + use<R> {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source)
}

fn buffered(source: impl Read + Send + 'static) -> Input {
    Box::new(BufReader::with_capacity(BUFFER_BYTES, source))
}

/// Returns the total size of `files` on disk. A file whose size cannot be read counts as empty.
pub fn total_size_bytes(files: &[PathBuf]) -> u64 {
    let metadata = files.iter().filter_map(|file| file.metadata().ok());
    metadata.map(|metadata| metadata.len()).sum()
}

/// Fails if processing a record of `size_bytes` would exceed the memory budget.
pub fn check_budget_for_record(size_bytes: usize) -> io::Result<()> {
    check_transient_allocation(RECORD_COPIES * size_bytes)
        .map_err(|cause| io::Error::new(io::ErrorKind::OutOfMemory, cause))
}

/// Reads the lines of a file as bytes, and skips blank lines.
pub struct LineReader {
    input: Input,
    /// The location of the line that was read last.
    pub location: Location,
    /// Whether the file has ended in the middle of a line, or in the middle of its gzip stream.
    pub is_truncated: bool,
}

impl LineReader {
    pub fn open(path: &Path, progress: &Progress) -> Result<Self, CaptureError> {
        Ok(Self {
            input: open(path, progress)?,
            location: Location::start_of(path),
            is_truncated: false,
        })
    }

    /// Returns the next line without trailing whitespace, or `None` at the end of the file. The
    /// last line of a truncated file is returned even if it is blank.
    pub fn next(&mut self) -> Result<Option<Vec<u8>>, CaptureError> {
        while !self.is_truncated {
            let mut line = Vec::new();
            match self.read_line(&mut line) {
                Ok(0) => break,
                Ok(_) => {}
                // A truncated gzip stream is treated like a truncated line.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {}
                Err(error) => {
                    // A shortage of memory is the fault of the new line, so the error points there.
                    if error.kind() == io::ErrorKind::OutOfMemory {
                        self.location.number += 1;
                    }
                    return Err(self.location.error(error));
                }
            }
            self.location.number += 1;

            if line.len() == MAX_REPLY_BYTES {
                return Err(self.location.error(format_args!(
                    "the line is over {MAX_REPLY_BYTES} bytes long"
                )));
            }
            self.is_truncated = !line.ends_with(b"\n");
            line.truncate(line.trim_ascii_end().len());
            if !line.is_empty() || self.is_truncated {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    /// Reads one line into `line`, but at most [`MAX_REPLY_BYTES`], and returns its length.
    fn read_line(&mut self, line: &mut Vec<u8>) -> io::Result<usize> {
        loop {
            let mut chunk = self.input.by_ref().take(LINE_CHUNK_BYTES as u64);
            let read_bytes = chunk.read_until(b'\n', line)?;
            let is_complete = read_bytes < LINE_CHUNK_BYTES || line.ends_with(b"\n");
            if is_complete || line.len() >= MAX_REPLY_BYTES {
                return Ok(line.len());
            }
            check_budget_for_record(line.len())?;
        }
    }
}
