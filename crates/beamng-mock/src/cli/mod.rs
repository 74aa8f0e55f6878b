//! The command line: one module for each command, and for each source of options.

mod arguments;
mod child;
mod game_flags;
mod health;
mod home;
mod serve;
mod signals;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use arguments::Command;

/// The exit status for bad usage or an unreadable input.
pub const BAD_USAGE: u8 = 2;

/// An exit status, or one line that says what went wrong.
type Outcome = Result<ExitCode, Box<dyn std::error::Error>>;

pub fn run(arguments: Vec<OsString>) -> Outcome {
    if let Some(launch) = game_flags::read(&arguments) {
        return if launch.exits_at_once { Ok(ExitCode::SUCCESS) } else { serve::as_game(launch) };
    }
    let (command, exported) = arguments::parse(arguments).unwrap_or_else(|error| error.exit());
    match command {
        Command::Serve(options) => serve::run(&options, &exported),
        Command::Health(options) => health::run(options),
        Command::Home { dir } => {
            let dir = home::make(&dir)?;
            let _ = writeln!(std::io::stdout(), "{}", dir.display());
            Ok(ExitCode::SUCCESS)
        }
    }
}
