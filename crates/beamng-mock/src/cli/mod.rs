//! The command line.
//!
//! [`run`] first lets [`game_flags`] look at the arguments. If a client has launched this program
//! as the game, that module translates the game's flags into a `serve` or `proxy` command line.
//! [`arguments`] then parses the command line and the `BEAMNG_MOCK_*` variables, and
//! [`diagnostics`] explains the usual mistakes.
//!
//! Each command has a module of its name, except that [`serve`] also runs `replay` and `proxy`. A
//! long command opens a [`console::Console`], which starts the [`log`], catches [`signals`] and
//! shows a progress bar. `serve` may then launch the [`real_game`] behind a proxy, starts the
//! server, runs the command after `--` as a [`child`], and at the end prints the run's
//! [`failures`]. `health` and `check` ask a running server through the small client in [`http`].
//!
//! A command returns exit status 0, or 1 for a finding. `main` prints an error, and exits with 2.

mod arguments;
mod capture;
mod check;
mod child;
mod console;
mod diagnostics;
mod failures;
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
mod verify;
mod view;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use arguments::Command;

/// The exit status for bad usage or an unreadable input.
pub const EXIT_BAD_USAGE: u8 = 2;

/// An error that ends a command. The message is one line for the user.
type Error = Box<dyn std::error::Error + Send + Sync>;
type CommandResult = Result<ExitCode, Error>;

/// Runs the command that `arguments` give. The first argument is the program's name.
pub fn run(mut arguments: Vec<OsString>) -> CommandResult {
    let launch = game_flags::parse(&arguments);
    if let Some(launch) = &launch {
        if launch.exits_at_once {
            return Ok(ExitCode::SUCCESS);
        }
        arguments = launch.arguments.clone();
    }

    let (command, typed) = arguments::parse(arguments).unwrap_or_else(|error| error.exit());
    match command {
        Command::Serve(server) => serve::run(server, None, launch, &typed),
        Command::Replay { files, mut server } => {
            diagnostics::check_replay_files(&files, &server.command)?;
            if !files.is_empty() {
                server.settings.replay.captures = files;
            }
            serve::run(server, None, launch, &typed)
        }
        Command::Proxy { game, server } => serve::run(server, Some(game), launch, &typed),
        Command::Play(options) => play::run(options),
        Command::Verify(options) => verify::run(options),
        Command::Capture(command) => capture::run(command),
        Command::Sample(options) => sample::run(options),
        Command::View(options) => view::run(options),
        Command::Health(options) => health::run(options),
        Command::Check(options) => check::run(options),
        Command::Fuzz(options) => fuzz::run(options),
        Command::Home { dir } => {
            print(format_args!("{}\n", home::create(&dir)?.display()));
            Ok(ExitCode::SUCCESS)
        }
    }
}

/// Writes `text` to stdout. Unlike `print!`, this does not panic if stdout is a closed pipe.
fn print(text: impl Display) {
    let _ = write!(std::io::stdout(), "{text}");
}

/// Returns the exit status of a command that has run to its end: 1 with a finding, and otherwise 0.
fn exit_code(has_finding: bool) -> ExitCode {
    if has_finding {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}

/// Whether `path` ends in `extension`, in upper or lower case.
fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}
