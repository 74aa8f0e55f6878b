//! The system's temporary folder.

use std::io;

const VARIABLE: &str = if cfg!(windows) { "TMP" } else { "TMPDIR" };

/// The error of a write there, with what to do about it.
pub fn blame_temporary_folder(error: io::Error) -> io::Error {
    let remedy = format!("make room, or set {VARIABLE} to another (a read-only container needs --tmpfs /tmp)");
    io::Error::other(format!("cannot write to the temporary folder: {error}; {remedy}"))
}
