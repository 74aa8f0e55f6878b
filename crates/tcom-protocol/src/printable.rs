//! Keeps a client's text from forging lines or terminal escapes in a log.

/// Makes a client's text fit for a log: one line, no terminal escapes, and cut short if long.
pub fn printable(text: &str) -> String {
    const MAX_CHARS: usize = 600;
    let mut line = String::new();
    let mut chars = text.chars();
    for next in chars.by_ref().take(MAX_CHARS) {
        match next {
            '"' | '\'' | '\\' => line.push(next),
            _ => line.extend(next.escape_debug()),
        }
    }
    if chars.next().is_some() {
        line.push_str("...");
    }
    line
}
