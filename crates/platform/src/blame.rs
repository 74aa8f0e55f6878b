//! The system's errors, with what to do about them.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};

const TEMPORARY_VARIABLE: &str = if cfg!(windows) { "TMP" } else { "TMPDIR" };

/// For a write to the temporary folder.
pub fn blame_temporary_folder(error: io::Error) -> io::Error {
    let remedy = format!(
        "make room, or set {TEMPORARY_VARIABLE} to another (a read-only container needs --tmpfs /tmp)"
    );
    io::Error::other(format!(
        "cannot write to the temporary folder: {error}; {remedy}"
    ))
}

/// For a read of something that a person has named.
pub fn blame_path(error: io::Error) -> io::Error {
    let remedy = match error.kind() {
        ErrorKind::NotFound => "check the path, and in a container its mount",
        ErrorKind::IsADirectory => "name a file in it",
        ErrorKind::PermissionDenied => "let this user read it",
        _ => return error,
    };
    io::Error::new(error.kind(), format!("{error}; {remedy}"))
}

/// For a program that does not start.
pub fn blame_program(program: &OsStr, error: &io::Error) -> String {
    let remedy = match error.kind() {
        ErrorKind::NotFound if program.as_encoded_bytes().contains(&b' ') => {
            "; put no quotes around a program and its arguments"
        }
        ErrorKind::NotFound => "; check its name, or give its path",
        ErrorKind::PermissionDenied => {
            "; if it is a script, name its interpreter first, as in -- python my_script.py"
        }
        _ => "",
    };
    format!("cannot run '{}': {error}{remedy}", program.display())
}
