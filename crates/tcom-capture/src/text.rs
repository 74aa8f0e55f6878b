//! Text files as people save them: rules, data files and maps as well as captures.

use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// The error for a file that is no text, or is UTF-16 without a byte order mark.
pub(crate) const NO_TEXT: &str =
    "it is not UTF-8, or UTF-16 with a byte order mark; save it as UTF-8";

/// The one place where text is decoded. A byte order mark names the encoding, and without one the
/// bytes pass as they are.
pub(crate) fn to_utf8<R: Read>(source: R) -> impl Read + use<R> {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source)
}

/// The text of a file of at most that size.
pub fn read(path: &Path, max_bytes: u64) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes));
    if read.map_err(|error| platform::blame_path(error).to_string())? as u64 > max_bytes {
        return Err(format!("such a file may have at most {max_bytes} bytes"));
    }
    Ok(decode(&bytes)?)
}

/// The text that a whole file holds.
pub fn decode(bytes: &[u8]) -> Result<String, &'static str> {
    if bytes.starts_with(crate::tcap::MAGIC) {
        return Err("it is a recording; give it to `replay`, `play` or `view`");
    }
    let mut text = String::with_capacity(bytes.len());
    match to_utf8(bytes).read_to_string(&mut text) {
        Ok(_) if !text.contains('\0') => Ok(text),
        _ => Err(NO_TEXT),
    }
}

/// The line, counted from 1, in which a byte lies.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count()
        + 1
}
