//! Adds advice for the user to the operating system's errors.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};

/// The environment variable that selects the temporary folder.
const TEMP_DIR_VARIABLE: &str = if cfg!(windows) { "TMP" } else { "TMPDIR" };

/// Adds advice to an error from writing to the temporary folder.
pub fn with_temp_dir_hint(error: io::Error) -> io::Error {
    io::Error::other(format!(
        "cannot write to the temporary folder: {error}; make room, or set {TEMP_DIR_VARIABLE} to \
        another (a read-only container needs --tmpfs /tmp)"
    ))
}

/// Adds advice to an error from reading a path that the user gave. The error keeps its kind.
pub fn with_path_hint(error: io::Error) -> io::Error {
    let hint = match error.kind() {
        ErrorKind::NotFound => "check the path, and in a container its mount",
        ErrorKind::IsADirectory => "name a file in it",
        ErrorKind::PermissionDenied => "let this user read it",
        _ => return error,
    };
    io::Error::new(error.kind(), format!("{error}; {hint}"))
}

/// Describes why `program` failed to start, with advice for the common causes.
pub fn with_program_hint(program: &OsStr, error: &io::Error) -> String {
    let hint = match error.kind() {
        ErrorKind::NotFound if program.as_encoded_bytes().contains(&b' ') => {
            "; put no quotes around a program and its arguments"
        }
        ErrorKind::NotFound => "; check its name, or give its path",
        ErrorKind::PermissionDenied => {
            "; if it is a script, name its interpreter first, as in -- python my_script.py"
        }
        _ => "",
    };
    format!("cannot run '{}': {error}{hint}", program.display())
}
