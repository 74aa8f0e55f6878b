//! Reads options from the command line, and then from the environment.

use std::ffi::OsString;
use std::path::PathBuf;

use beamng_mock::Settings;
use clap::error::{ContextKind, ContextValue};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, CommandFactory, FromArgMatches, Parser};
use tracing::level_filters::LevelFilter;

const ENVIRONMENT_HELP: &str = "Every option is also an environment variable: --vehicle-ports is \
    BEAMNG_MOCK_VEHICLE_PORTS, and --strict is BEAMNG_MOCK_STRICT=1. The command line wins.";

/// A mock BeamNG.tech simulator server. With no command it runs `serve`.
#[derive(Debug, Parser)]
#[command(name = "beamng-mock", bin_name = "beamng-mock", version, args_override_self = true, max_term_width = 110)]
pub enum Command {
    /// Simulate, for BeamNGpy or any other client
    #[command(after_help = ENVIRONMENT_HELP)]
    Serve(ServeOptions),
    /// Exit with 0 if the server that the same options or environment describe is ready
    Health(HealthOptions),
    /// Make a folder that works as BNG_HOME, so that BeamNGpy launches the mock
    Home {
        /// A new folder, or one that this command made
        dir: PathBuf,
    },
}

#[derive(Debug, Args)]
pub struct ServeOptions {
    #[command(flatten)]
    pub settings: Settings,

    /// How much goes to stderr; debug shows every request
    #[arg(long, value_name = "off|error|warn|info|debug", default_value = "info")]
    pub log: LevelFilter,

    /// Run this with BEAMNG_MOCK_PORT and BNG_HOME set, and end with its exit status
    #[arg(last = true)]
    pub command: Vec<OsString>,
}

#[derive(Debug, Args)]
pub struct HealthOptions {
    #[command(flatten)]
    pub server: ServeOptions,

    /// Take the options from the command line of this process (Linux)
    #[arg(long, value_name = "PID")]
    pub of_process: Option<u32>,
}

/// Options as environment variables.
pub type Exported = Vec<(String, OsString)>;

/// The command, and the options that were typed for it.
pub fn parse(mut arguments: Vec<OsString>) -> Result<(Command, Exported), clap::Error> {
    let is_general = |first: &OsString| ["-h", "--help", "-V", "--version"].iter().any(|flag| first == flag);
    if arguments.get(1).is_none_or(|first| first.as_encoded_bytes().starts_with(b"-") && !is_general(first)) {
        arguments.insert(arguments.len().min(1), "serve".into());
    }
    let definition = Command::command().mut_subcommands(|command| command.mut_args(with_environment));
    let serve_help = definition
        .find_subcommand("serve")
        .cloned()
        .map(|serve| serve.help_template("Options of serve:\n{options}{after-help}").max_term_width(110).render_help());
    let matches = definition.after_help(serve_help.unwrap_or_default()).try_get_matches_from(arguments);
    let matches = matches.map_err(blame_environment)?;
    Ok((Command::from_arg_matches(&matches)?, matches.subcommand_matches("serve").map(typed).unwrap_or_default()))
}

/// The variable that stands for an option.
pub fn variable(option: &str) -> String {
    format!("BEAMNG_MOCK_{}", option.to_ascii_uppercase().replace('-', "_"))
}

/// Whether the environment gives that option.
pub fn is_in_environment(option: &str) -> bool {
    // Kubernetes and linked containers set `<SERVICE>_PORT=tcp://...` for a service of this name.
    let is_meant = |value: OsString| !value.is_empty() && !value.as_encoded_bytes().starts_with(b"tcp://");
    std::env::var_os(variable(option)).is_some_and(is_meant)
}

fn with_environment(option: Arg) -> Arg {
    match option.get_long().filter(|long| is_in_environment(long)).map(variable) {
        Some(variable) => option.env(variable),
        None => option,
    }
}

/// Clap names only the option, which the user may never have typed.
fn blame_environment(mut error: clap::Error) -> clap::Error {
    let option = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    let variable = variable(option.trim_start_matches('-').split(' ').next().unwrap_or_default());
    let value = error.get(ContextKind::InvalidValue).map(ToString::to_string);
    if std::env::var(&variable).is_ok_and(|set| value.is_some_and(|value| set.split(',').any(|part| part == value))) {
        error.insert(ContextKind::InvalidArg, ContextValue::String(variable));
    }
    error
}

fn typed(matches: &ArgMatches) -> Exported {
    let definition = ServeOptions::augment_args(clap::Command::new("serve"));
    let exported = |option: &Arg| {
        let id = option.get_id().as_str();
        matches.value_source(id).filter(|source| *source == ValueSource::CommandLine)?;
        Some((variable(option.get_long()?), matches.get_raw(id)?.collect::<Vec<_>>().join(",".as_ref())))
    };
    definition.get_arguments().filter_map(exported).collect()
}
