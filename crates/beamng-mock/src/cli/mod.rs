//! The command line: one module for each command, and for each source of options.

mod arguments;
mod capture;
mod check;
mod child;
mod console;
mod fuzz;
mod game_flags;
mod health;
mod home;
mod http;
mod log;
mod play;
mod real_game;
mod sample;
mod serve;
mod signals;
mod slips;
mod verdict;
mod view;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use arguments::Command;

/// The exit status for bad usage or an unreadable input.
pub const BAD_USAGE: u8 = 2;

/// One line that says what went wrong.
type Error = Box<dyn std::error::Error + Send + Sync>;
type Outcome = Result<ExitCode, Error>;

pub fn run(arguments: Vec<OsString>) -> Outcome {
    let launch = game_flags::read(&arguments);
    if launch.as_ref().is_some_and(|launch| launch.exits_at_once) {
        return Ok(ExitCode::SUCCESS);
    }
    let arguments = launch
        .as_ref()
        .map_or(arguments, |launch| launch.arguments.clone());
    let (command, exported) = arguments::parse(arguments).unwrap_or_else(|error| error.exit());
    match command {
        Command::Serve(server) => serve::run(server, None, launch, &exported),
        Command::Replay { files, mut server } => {
            slips::check_captures(&files, &server.command)?;
            if !files.is_empty() {
                server.settings.replay.captures = files;
            }
            serve::run(server, None, launch, &exported)
        }
        Command::Proxy { game, server } => serve::run(server, Some(game), launch, &exported),
        Command::Play(options) => play::play(options),
        Command::Verify(options) => play::verify(options),
        Command::Capture(command) => capture::run(command),
        Command::Sample(options) => sample::run(options),
        Command::View(options) => view::run(options),
        Command::Health(options) => health::run(options),
        Command::Check(options) => check::run(options),
        Command::Fuzz(options) => fuzz::run(options),
        Command::Home { dir } => report(format_args!("{}\n", home::make(&dir)?.display()), false),
    }
}

/// Prints a command's result, even into a closed pipe. A finding is exit status 1.
fn report(text: impl std::fmt::Display, has_finding: bool) -> Outcome {
    let _ = write!(std::io::stdout(), "{text}");
    Ok(if has_finding {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}
