//! Text files as people save them.

use encoding_rs::{Encoding, UTF_8};

/// Decodes UTF-8, or the encoding that a byte order mark names.
pub fn decode(bytes: &[u8]) -> Result<String, &'static str> {
    let (encoding, mark_bytes) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark_bytes..]);
    text.filter(|text| !text.contains('\0')).map(String::from).ok_or("it is not UTF-8 or UTF-16 text; save it as UTF-8")
}

/// The line, counted from 1, in which a byte lies.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}
