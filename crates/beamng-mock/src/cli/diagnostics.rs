//! Mistakes on the command line that parse, or that the parser's own words would not explain.

use std::ffi::OsString;
use std::path::PathBuf;

use beamng_mock::{OnMiss, ProtocolVersion, Settings};
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, CommandFactory};
use tcom_protocol::printable;
use tcom_server::{ClockMode, VehiclePortMode};

use super::arguments::{Command, Exported, is_in_environment, variable};

const SEPARATOR_TIP: &str = "if that is a command to run beside the server, put -- before it";
const REPLAY_TIP: &str = "to answer from a recording, run: beamng-mock replay FILE";

/// Words that the parser cannot place are most often a command without its `--`, or a capture
/// without `replay`.
pub fn explain_stray_word(mut error: clap::Error, arguments: &[OsString]) -> clap::Error {
    let stray = error
        .get(ContextKind::InvalidSubcommand)
        .or(error.get(ContextKind::InvalidArg));
    let stray = stray
        .map(|word| word.to_string().to_lowercase())
        .unwrap_or_default();
    if let Some(ContextValue::Strings(mut guesses)) = error.remove(ContextKind::SuggestedSubcommand)
    {
        guesses.retain(|command| is_meant(command, &stray));
        if !guesses.is_empty() {
            error.insert(
                ContextKind::SuggestedSubcommand,
                ContextValue::Strings(guesses),
            );
        }
    }
    let has_better = [ContextKind::SuggestedArg, ContextKind::SuggestedSubcommand]
        .map(|kind| error.get(kind).is_some());
    if has_better[0] {
        // Beside the option that was meant, the parser would advise to pass the misspelt one as a
        // value.
        error.remove(ContextKind::Suggested);
    }
    let runs_commands = |name: &OsString| {
        ["serve", "replay", "proxy", "fuzz"]
            .iter()
            .any(|own| name == own)
    };
    let is_stray = match error.kind() {
        ErrorKind::InvalidSubcommand => arguments
            .get(1)
            .is_some_and(|name| name != "capture" && name != "help"),
        ErrorKind::UnknownArgument => arguments.get(1).is_some_and(runs_commands),
        _ => false,
    };
    if is_stray && !has_better.contains(&true) && !arguments.iter().any(|word| word == "--") {
        let tip = if stray.ends_with(".tcap") || stray.ends_with(".log") {
            REPLAY_TIP
        } else {
            SEPARATOR_TIP
        };
        error.insert(
            ContextKind::Suggested,
            ContextValue::StyledStrs(vec![tip.into()]),
        );
    }
    error
}

/// The parser guesses by shared letters: it takes `replay.tcap` for `replay`, and `poetry` for
/// `proxy`.
fn is_meant(command: &str, word: &str) -> bool {
    let is_path = word.contains(['.', '/', '\\']);
    !is_path
        && (strsim::osa_distance(command, word) <= 2
            || command.starts_with(word)
            || word.starts_with(command))
}

/// `replay` takes any number of files, so there such a command parses.
pub fn check_captures(files: &[PathBuf], command: &[OsString]) -> Result<(), String> {
    let missing = files
        .iter()
        .skip(1)
        .find(|file| command.is_empty() && !file.exists());
    missing.map_or(Ok(()), |file| {
        Err(format!(
            "{}: there is no such capture; {SEPARATOR_TIP}",
            file.display()
        ))
    })
}

/// A line for each option and variable that will not do what its user thinks.
pub fn warnings(settings: &Settings, typed: &Exported) -> Vec<String> {
    let Settings { world, replay, .. } = settings;
    let is_replay = !replay.captures.is_empty();
    let conditions: [(&[&str], bool, &str); 5] = [
        (
            &["match", "on-miss", "timing", "tolerance", "ignore"],
            is_replay,
            "until a replay begins; give --replay FILE",
        ),
        (
            &["start", "warm-up"],
            !is_replay || replay.on_miss == OnMiss::Sim,
            "on a replay without --on-miss sim",
        ),
        (
            &["overwrite"],
            settings.record.is_some(),
            "without --record",
        ),
        (
            &["speed"],
            settings.clock != ClockMode::Stepped,
            "under --clock stepped",
        ),
        (
            &["advertise-port"],
            settings.vehicle_ports == VehiclePortMode::Shared,
            "without --vehicle-ports shared",
        ),
    ];
    // Variables are often set for a whole job, and meant for another of its commands.
    let is_given = |option: &str| {
        typed.iter().any(|(name, _)| *name == variable(option))
            || option == "advertise-port" && is_in_environment(option)
    };
    let idle = conditions
        .into_iter()
        .filter(|(_, is_met, _)| !is_met)
        .flat_map(|(options, _, reason)| {
            options
                .iter()
                .filter(|option| is_given(option))
                .map(move |option| format!("--{option} has no effect {reason}"))
        });
    let unknown = world.protocol.filter(|version| !version.is_known()).map(|version| {
        let (oldest, newest) = (ProtocolVersion::OLDEST, ProtocolVersion::NEWEST);
        format!("--protocol {version} suits no known client: BeamNGpy 1.21 to 1.36 speak {oldest} to {newest}")
    });
    idle.chain(unknown).chain(misspelt_variables()).collect()
}

/// Only those that are a slip away from the variable of an option. Others may be a container's.
fn misspelt_variables() -> Vec<String> {
    let is_ours = |name: &String| name.starts_with(&variable(""));
    let set: Vec<_> = std::env::vars_os()
        .filter_map(|(name, _)| name.into_string().ok())
        .filter(is_ours)
        .collect();
    if set.is_empty() {
        return Vec::new();
    }
    let known: Vec<_> = Command::command()
        .get_subcommands()
        .flat_map(|it| it.get_arguments())
        .filter_map(Arg::get_long)
        .map(variable)
        .collect();
    let meant = |name: String| {
        let near = known
            .iter()
            .find(|near| strsim::osa_distance(near, &name.to_ascii_uppercase()) <= 1)?;
        Some(format!(
            "{} is no option, and is ignored; did you mean {near}?",
            printable(&name)
        ))
    };
    set.into_iter()
        .filter(|name| !known.contains(name))
        .filter_map(meant)
        .collect()
}
