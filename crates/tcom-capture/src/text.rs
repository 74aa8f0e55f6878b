//! Text files as people save them: rules, data files and maps as well as captures.

use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// The text of a file of at most that size.
pub fn read(path: &Path, max_bytes: u64) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes));
    if read.map_err(|error| platform::blame_path(error).to_string())? as u64 > max_bytes {
        return Err(format!("such a file may have at most {max_bytes} bytes"));
    }
    Ok(decode(&bytes)?)
}

/// Decodes UTF-8 or UTF-16.
pub fn decode(bytes: &[u8]) -> Result<String, &'static str> {
    if bytes.starts_with(crate::tcap::MAGIC) {
        return Err("it is a recording; give it to `replay`, `play` or `view`");
    }
    let unmarked = || (unmarked_utf16(bytes).unwrap_or(UTF_8), 0);
    let (encoding, mark_bytes) = Encoding::for_bom(bytes).unwrap_or_else(unmarked);
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark_bytes..]);
    text.filter(|text| !text.contains('\0')).map(String::from).ok_or("it is not UTF-8 or UTF-16 text; save it as UTF-8")
}

/// Without a byte order mark, UTF-16 shows in the zero halves of its first two letters.
pub(crate) fn unmarked_utf16(start: &[u8]) -> Option<&'static Encoding> {
    match start {
        [1..=255, 0, 1..=255, 0, ..] => Some(UTF_16LE),
        [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16BE),
        _ => None,
    }
}

/// The line, counted from 1, in which a byte lies.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}
