//! The `beamng-mock` command.

mod cli;

use std::alloc::System;
use std::io::Write;
use std::process::ExitCode;

/// The system's allocator, wrapped so that the memory budget can count the allocated bytes.
#[global_allocator]
static ALLOCATOR: cap::Cap<System> = cap::Cap::new(System, usize::MAX);

fn main() -> ExitCode {
    platform::memory::start_tracking(|| ALLOCATOR.allocated());
    match cli::run(std::env::args_os().collect()) {
        Ok(status) => status,
        Err(error) => {
            // `eprintln!` would panic if stderr is closed.
            let _ = writeln!(std::io::stderr(), "error: {error}");
            ExitCode::from(cli::EXIT_BAD_USAGE)
        }
    }
}
