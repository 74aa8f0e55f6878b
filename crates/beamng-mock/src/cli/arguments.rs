//! Defines the commands, and reads their options from the command line and the environment.

use std::ffi::OsString;
use std::path::PathBuf;

use beamng_mock::{Settings, parse};
use clap::builder::BoolishValueParser;
use clap::error::{ContextKind, ContextValue};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, CommandFactory, FromArgMatches, Parser};
use tracing::level_filters::LevelFilter;

use super::capture::CaptureCommand;
use super::check::CheckOptions;
use super::diagnostics;
use super::fuzz::FuzzOptions;
use super::play::PlayOptions;
use super::real_game::GameOptions;
use super::sample::SampleOptions;
use super::verify::VerifyOptions;
use super::view::ViewOptions;

const ENVIRONMENT_HELP: &str = "Every option is also an environment variable: --vehicle-ports is \
    BEAMNG_MOCK_VEHICLE_PORTS, and --strict is BEAMNG_MOCK_STRICT=1. The command line wins.";
/// The end of the top-level help, which lists the options of the default command.
const SERVE_HELP_TEMPLATE: &str = "To run a program against it: \
    beamng-mock serve -- python my_script.py\n\n\
    What `serve` takes:\n\n{all-args}{after-help}";
const HELP_COLUMNS: usize = 110;

/// The commands whose options can also be given as environment variables.
const COMMANDS_WITH_VARIABLES: [&str; 5] = ["serve", "replay", "proxy", "health", "check"];

/// A mock BeamNG.tech simulator server. With no command it runs `serve`.
#[derive(Debug, Parser)]
#[command(
    name = "beamng-mock",
    bin_name = "beamng-mock",
    version,
    args_override_self = true,
    max_term_width = HELP_COLUMNS
)]
#[command(override_usage = "beamng-mock [COMMAND] [OPTIONS]")]
pub enum Command {
    /// Simulate, for BeamNGpy or any other client
    #[command(after_help = ENVIRONMENT_HELP)]
    Serve(ServeOptions),
    /// Answer from recordings, with no simulation
    #[command(after_help = ENVIRONMENT_HELP, mut_arg("replay", |option| option.hide(true)))]
    Replay {
        /// A .tcap, the game's response capture with or without its requests, or BeamNGpy's log
        #[arg(value_name = "CAPTURE", required_unless_present = "replay")]
        files: Vec<PathBuf>,
        #[command(flatten)]
        server: ServeOptions,
    },
    /// Stand between clients and a real game, to record them
    #[command(after_help = ENVIRONMENT_HELP, mut_args = adapt_to_proxy)]
    Proxy {
        #[command(flatten)]
        game: GameOptions,
        #[command(flatten)]
        server: ServeOptions,
    },
    /// Send a capture's requests to the simulation or to a live host, as the game's capture player
    /// does
    Play(PlayOptions),
    /// Play a real game's recording against the simulation, and report how the replies differ
    Verify(VerifyOptions),
    /// Look at, merge, convert and compare captures
    #[command(subcommand)]
    Capture(CaptureCommand),
    /// Poll every vehicle of a running simulator into gzipped JSON
    Sample(SampleOptions),
    /// Open a capture or a sample file in the viewer
    View(ViewOptions),
    /// Exit with 0 if the server that the same options or environment describe is ready
    #[command(mut_args = adapt_to_health)]
    Health(HealthOptions),
    /// Print a running server's notices and idle rules, and exit with 1 if its run has failed
    #[command(mut_args = adapt_to_check)]
    Check(CheckOptions),
    /// Run a client many times under faults, and shrink each failure to a rules file
    #[command(mut_args = adapt_to_fuzz)]
    Fuzz(FuzzOptions),
    /// Make a folder that works as BNG_HOME, so that BeamNGpy launches the mock
    Home {
        /// A new folder, or one that this command made
        dir: PathBuf,
    },
}

/// The options of `serve`, `replay` and `proxy`.
#[derive(Debug, Args)]
pub struct ServeOptions {
    /// How much goes to stderr; debug shows every request
    #[arg(long, value_name = "off|error|warn|info|debug", default_value = "info")]
    pub log: LevelFilter,

    /// End when stdin closes or the parent process is gone, so that a killed test leaves no server
    /// behind
    #[arg(long, value_parser = BoolishValueParser::new())]
    pub exit_with_parent: bool,

    /// Run this with BEAMNG_MOCK_PORT and BNG_HOME set, and end with its exit status
    #[arg(last = true)]
    pub command: Vec<OsString>,

    #[command(flatten)]
    pub settings: Settings,
}

/// The options by which `health` and `check` find a running server.
#[derive(Debug, Args)]
pub struct HealthOptions {
    /// Take the options from the command line of this process (Linux)
    #[arg(long, value_name = "PID", value_parser = parse::whole_number::<u32>(1, u32::MAX.into()))]
    pub of_process: Option<u32>,

    #[command(flatten)]
    pub server: ServeOptions,
}

/// Environment variables, as pairs of name and value.
pub type EnvVars = Vec<(String, OsString)>;

/// Parses a command line, with the environment as the fallback for its options.
///
/// Returns the command, and the options that the user has typed, in the form of their variables.
pub fn parse(mut arguments: Vec<OsString>) -> Result<(Command, EnvVars), clap::Error> {
    if lacks_command(&arguments) {
        arguments.insert(arguments.len().min(1), "serve".into());
    }

    let mut definition = Command::command();
    for name in COMMANDS_WITH_VARIABLES {
        definition = definition.mut_subcommand(name, |command| command.mut_args(with_variable));
    }
    let serve_help = definition.find_subcommand("serve").cloned().map(|serve| {
        serve
            .help_template(SERVE_HELP_TEMPLATE)
            .max_term_width(HELP_COLUMNS)
            .render_help()
    });

    let matches = definition
        .clone()
        .after_help(serve_help.unwrap_or_default())
        .try_get_matches_from(&arguments)
        .map_err(|error| {
            diagnostics::with_stray_word_hint(with_variable_hint(error), &arguments)
        })?;

    let mut typed = EnvVars::new();
    if let Some((name, command_matches)) = matches.subcommand()
        && let Some(command_definition) = definition.find_subcommand(name)
    {
        typed = typed_options(command_definition, command_matches);
    }
    Ok((Command::from_arg_matches(&matches)?, typed))
}

/// Whether the command line names no command, and so stands for `serve`.
fn lacks_command(arguments: &[OsString]) -> bool {
    const TOP_LEVEL_FLAGS: [&str; 4] = ["-h", "--help", "-V", "--version"];
    let Some(first) = arguments.get(1) else {
        return true;
    };
    first.as_encoded_bytes().starts_with(b"-") && !TOP_LEVEL_FLAGS.iter().any(|flag| first == flag)
}

/// Returns the environment variable of an option: `BEAMNG_MOCK_ON_QUIT` for `on-quit`.
pub fn variable_name(option: &str) -> String {
    format!(
        "BEAMNG_MOCK_{}",
        option.to_ascii_uppercase().replace('-', "_")
    )
}

/// Whether the environment gives a value for `option`. An empty variable counts as unset.
pub fn is_in_environment(option: &str) -> bool {
    let Some(value) = std::env::var_os(variable_name(option)) else {
        return false;
    };
    // Kubernetes and linked containers set `<SERVICE>_PORT=tcp://...` for a service that is called
    // `beamng-mock`.
    !value.is_empty() && !value.as_encoded_bytes().starts_with(b"tcp://")
}

/// Lets `option` fall back to its environment variable, if that holds a value for it.
fn with_variable(option: Arg) -> Arg {
    match option.get_long() {
        Some(long) if is_in_environment(long) => {
            let variable = variable_name(long);
            option.env(variable)
        }
        _ => option,
    }
}

/// Makes the error of an invalid value name the variable that the value came from. Clap names only
/// the option, which the user may never have typed.
fn with_variable_hint(mut error: clap::Error) -> clap::Error {
    let Some(value) = error
        .get(ContextKind::InvalidValue)
        .map(ToString::to_string)
    else {
        return error;
    };

    // Clap gives the option as in the usage line: `--port <P[,P]>`.
    let usage = error
        .get(ContextKind::InvalidArg)
        .map(ToString::to_string)
        .unwrap_or_default();
    let option = usage.trim_start_matches('-').split(' ').next();
    let variable = variable_name(option.unwrap_or_default());

    if std::env::var(&variable).is_ok_and(|list| list.split(',').any(|item| item == value)) {
        error.insert(ContextKind::InvalidArg, ContextValue::String(variable));
    }
    error
}

/// Adapts the help of a server's option to `proxy`. The options under a heading are those of the
/// simulation and the replay, and few of them apply to a proxy.
fn adapt_to_proxy(option: Arg) -> Arg {
    if option.get_help_heading().is_none() {
        return option;
    }
    match option.get_id().as_str() {
        "protocol" => option
            .help_heading(None)
            .help("With --launch: that game's version, if it is older than v1.23"),
        "allow" | "strict" | "fail_at_end" => option.help_heading(None),
        _ => option.hide(true),
    }
}

/// Adapts the help of an option to `check`, which shows a few more options than `health`.
fn adapt_to_check(option: Arg) -> Arg {
    match option.get_id().as_str() {
        "allow" => option
            .help_heading(None)
            .help("Kinds of notice that pass, or all"),
        "admin_url" | "since_start" | "admin_token" => option,
        _ => adapt_to_health(option),
    }
}

/// Adapts the help of an option to `health`, which accepts all options of a server but shows only
/// those that say where it listens.
fn adapt_to_health(option: Arg) -> Arg {
    match option.get_id().as_str() {
        "host" => option.help("The address that the server listens on"),
        "port" => option.help("The server's game-engine port"),
        "of_process" | "admin_port" => option,
        _ => option.hide(true),
    }
}

/// Adapts the help and the default of a server's option to `fuzz`.
fn adapt_to_fuzz(option: Arg) -> Arg {
    match option.get_id().as_str() {
        "seed" => option
            .help_heading(None)
            .help("Decides which faults are tried [default: 0]"),
        "port" => option
            .default_value("0")
            .help("For a client with a fixed port; the runs then take turns"),
        "rules" => option.help("Rules that hold in every run, such as stubs"),
        "admin_port" | "admin_token" | "record" | "overwrite" | "chaos" | "journal_mb"
        | "allow_host" | "fail_at_end" => option.hide(true),
        _ => option,
    }
}

/// Converts the options that were given on the command line to their environment variables.
fn typed_options(definition: &clap::Command, matches: &ArgMatches) -> EnvVars {
    let mut variables = EnvVars::new();
    for option in definition.get_arguments() {
        let id = option.get_id().as_str();
        if matches.value_source(id) != Some(ValueSource::CommandLine) {
            continue;
        }
        let long = match option.get_long() {
            Some(long) => long,
            // The files of the `replay` command mean the same as `--replay`.
            None if id == "files" => "replay",
            None => continue,
        };
        if let Some(values) = matches.get_raw(id) {
            let list = values.collect::<Vec<_>>().join(",".as_ref());
            variables.push((variable_name(long), list));
        }
    }
    variables
}
