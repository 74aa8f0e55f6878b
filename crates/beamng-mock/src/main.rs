//! The `beamng-mock` command.

mod cli;

use std::alloc::System;
use std::io::Write;
use std::process::ExitCode;

/// The system's allocator, with a count of what it has handed out.
#[global_allocator]
static ALLOCATOR: cap::Cap<System> = cap::Cap::new(System, usize::MAX);

fn main() -> ExitCode {
    platform::memory::count_with(|| ALLOCATOR.allocated());
    cli::run(std::env::args_os().collect()).unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "error: {error}");
        ExitCode::from(cli::BAD_USAGE)
    })
}
