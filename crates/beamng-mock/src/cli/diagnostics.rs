//! Explains mistakes on the command line that clap accepts, or that its own message would not make
//! clear.

use std::ffi::OsString;
use std::path::PathBuf;

use beamng_mock::{OnMiss, ProtocolVersion, Settings};
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, CommandFactory};
use server_core::{ClockMode, VehiclePortMode};
use tcom_protocol::printable;

use super::arguments::{Command, EnvVars, is_in_environment, variable_name};

const SEPARATOR_TIP: &str = "if that is a command to run beside the server, put -- before it";
const REPLAY_TIP: &str = "to answer from a recording, run: beamng-mock replay FILE";

/// The commands that take another program's command line after `--`.
const COMMANDS_WITH_CHILD: [&str; 4] = ["serve", "replay", "proxy", "fuzz"];

/// Improves clap's error about a word that it cannot place. Such a word is most often a command
/// without its `--`, or a capture without `replay`.
pub fn with_stray_word_hint(mut error: clap::Error, arguments: &[OsString]) -> clap::Error {
    let word = error
        .get(ContextKind::InvalidSubcommand)
        .or(error.get(ContextKind::InvalidArg))
        .map(|word| word.to_string().to_lowercase())
        .unwrap_or_default();

    if let Some(ContextValue::Strings(mut guesses)) = error.remove(ContextKind::SuggestedSubcommand)
    {
        guesses.retain(|command| is_likely_typo(&word, command));
        if !guesses.is_empty() {
            error.insert(
                ContextKind::SuggestedSubcommand,
                ContextValue::Strings(guesses),
            );
        }
    }
    if error.get(ContextKind::SuggestedArg).is_some() {
        // Beside the option that was meant, clap would advise passing the misspelt one as a value.
        error.remove(ContextKind::Suggested);
        return error;
    }
    if error.get(ContextKind::SuggestedSubcommand).is_some() {
        return error;
    }

    let is_stray = match (error.kind(), arguments.get(1)) {
        (ErrorKind::InvalidSubcommand, Some(command)) => command != "capture" && command != "help",
        (ErrorKind::UnknownArgument, Some(command)) => {
            COMMANDS_WITH_CHILD.iter().any(|name| command == name)
        }
        _ => false,
    };
    if is_stray && !arguments.iter().any(|argument| argument == "--") {
        let tip = if word.ends_with(".tcap") || word.ends_with(".log") {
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

/// Whether `word` looks like a typo for `command`. Clap's own test is too generous: it goes by
/// shared letters, and takes `replay.tcap` for `replay` and `poetry` for `proxy`.
fn is_likely_typo(word: &str, command: &str) -> bool {
    let is_path = word.contains(['.', '/', '\\']);
    !is_path
        && (strsim::osa_distance(command, word) <= 2
            || command.starts_with(word)
            || word.starts_with(command))
}

/// Detects a command that follows `replay FILE` without its `--`. Clap accepts that, since `replay`
/// takes any number of files.
pub fn check_replay_files(files: &[PathBuf], command: &[OsString]) -> Result<(), String> {
    if command.is_empty()
        && let Some(missing) = files.iter().skip(1).find(|file| !file.exists())
    {
        let missing = missing.display();
        return Err(format!(
            "{missing}: there is no such capture; {SEPARATOR_TIP}"
        ));
    }
    Ok(())
}

/// Returns a warning for each option and variable that will not do what its user expects.
pub fn warnings(settings: &Settings, typed: &EnvVars) -> Vec<String> {
    let mut warnings = ineffective_options(settings, typed);
    if let Some(version) = settings.simulation.protocol
        && !version.is_known()
    {
        warnings.push(format!(
            "--protocol {version} suits no known client: BeamNGpy 1.21 to 1.36 speak {} to {}",
            ProtocolVersion::OLDEST,
            ProtocolVersion::NEWEST
        ));
    }
    warnings.extend(misspelt_variables());
    warnings
}

/// Returns a warning for each given option that has no effect beside the others.
fn ineffective_options(settings: &Settings, typed: &EnvVars) -> Vec<String> {
    // A variable seldom counts, since it is often set for a whole CI job and meant for another of
    // the job's commands.
    let is_given = |option: &str| {
        let is_typed = typed.iter().any(|(name, _)| *name == variable_name(option));
        is_typed || (option == "advertise-port" && is_in_environment(option))
    };
    let mut warnings = Vec::new();
    let mut warn_if_given = |options: &[&str], reason: &str| {
        for option in options {
            if is_given(option) {
                warnings.push(format!("--{option} has no effect {reason}"));
            }
        }
    };

    if settings.replay.captures.is_empty() {
        warn_if_given(
            &["match", "on-miss", "timing", "tolerance", "ignore"],
            "until a replay begins; give --replay FILE",
        );
    } else if settings.replay.on_miss != OnMiss::Sim {
        warn_if_given(&["start", "warm-up"], "on a replay without --on-miss sim");
    }
    if settings.record.is_none() {
        warn_if_given(&["overwrite"], "without --record");
    }
    if settings.clock == ClockMode::Stepped {
        warn_if_given(&["speed"], "under --clock stepped");
    }
    if settings.vehicle_ports != VehiclePortMode::Shared {
        warn_if_given(&["advertise-port"], "without --vehicle-ports shared");
    }
    warnings
}

/// Returns a warning for each `BEAMNG_MOCK_*` variable that is one typo away from the variable of
/// an option. Other unknown variables pass, since a container platform may have set them.
fn misspelt_variables() -> Vec<String> {
    let prefix = variable_name("");
    let present: Vec<_> = std::env::vars_os()
        .filter_map(|(name, _)| name.into_string().ok())
        .filter(|name| name.starts_with(&prefix))
        .collect();
    if present.is_empty() {
        return Vec::new();
    }

    let known: Vec<_> = Command::command()
        .get_subcommands()
        .flat_map(clap::Command::get_arguments)
        .filter_map(Arg::get_long)
        .map(variable_name)
        .collect();
    let mut warnings = Vec::new();
    for name in present {
        if known.contains(&name) {
            continue;
        }
        let upper_case = name.to_ascii_uppercase();
        let is_near = |candidate: &&String| strsim::osa_distance(candidate, &upper_case) <= 1;
        if let Some(meant) = known.iter().find(is_near) {
            let name = printable(&name);
            warnings.push(format!(
                "{name} is no option, and is ignored; did you mean {meant}?"
            ));
        }
    }
    warnings
}
