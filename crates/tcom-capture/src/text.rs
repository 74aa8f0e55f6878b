//! Decodes the text files that users provide: rules, data files and maps, as well as captures.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::input::to_utf8;
use crate::tcap;

/// The error for a file that is binary, or is UTF-16 without a byte order mark.
pub(crate) const NOT_TEXT_ERROR: &str =
    "it is not UTF-8, or UTF-16 with a byte order mark; save it as UTF-8";

/// Reads and decodes a text file. Fails if the file is larger than `max_bytes`.
pub fn read(path: &Path, max_bytes: u64) -> Result<String, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes))
        .map_err(|error| platform::with_path_hint(error).to_string())?;
    if bytes.len() as u64 > max_bytes {
        return Err(format!("such a file may have at most {max_bytes} bytes"));
    }
    Ok(decode(&bytes)?)
}

/// Decodes the contents of a text file, which must be UTF-8, or UTF-16 with a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<String, &'static str> {
    if bytes.starts_with(tcap::MAGIC) {
        return Err("it is a recording; give it to `replay`, `play` or `view`");
    }
    let mut text = String::with_capacity(bytes.len());
    match to_utf8(bytes).read_to_string(&mut text) {
        // UTF-16 without a mark can pass for UTF-8, but is full of zero bytes.
        Ok(_) if !text.contains('\0') => Ok(text),
        _ => Err(NOT_TEXT_ERROR),
    }
}

/// Returns the number of the line, counted from 1, that contains the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    let bytes_before = text.bytes().take(offset);
    bytes_before.filter(|byte| *byte == b'\n').count() + 1
}
