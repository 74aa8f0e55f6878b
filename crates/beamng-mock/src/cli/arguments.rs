//! Reads options from the command line, and then from the environment.

use std::ffi::OsString;
use std::path::PathBuf;

use beamng_mock::Settings;
use clap::builder::BoolishValueParser;
use clap::error::{ContextKind, ContextValue};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, CommandFactory, FromArgMatches, Parser};
use tracing::level_filters::LevelFilter;

use super::capture::CaptureCommand;
use super::check::CheckOptions;
use super::fuzz::FuzzOptions;
use super::play::{PlayOptions, VerifyOptions};
use super::real_game::GameOptions;
use super::sample::SampleOptions;
use super::slips;
use super::view::ViewOptions;

const ENVIRONMENT_HELP: &str = "Every option is also an environment variable: --vehicle-ports is \
    BEAMNG_MOCK_VEHICLE_PORTS, and --strict is BEAMNG_MOCK_STRICT=1. The command line wins.";
const SERVE_TEMPLATE: &str = "To run a program against it: beamng-mock serve -- python my_script.py\n\n\
    What `serve` takes:\n\n{all-args}{after-help}";

/// A mock BeamNG.tech simulator server. With no command it runs `serve`.
#[derive(Debug, Parser)]
#[command(
    name = "beamng-mock",
    bin_name = "beamng-mock",
    version,
    args_override_self = true,
    max_term_width = 110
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
    #[command(after_help = ENVIRONMENT_HELP, mut_args = hide_unless_proxied)]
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
    #[command(mut_args = hide_unless_addressing)]
    Health(HealthOptions),
    /// Print a running server's notices and idle rules, and exit with 1 if its run has failed
    #[command(mut_args = hide_unless_checked)]
    Check(CheckOptions),
    /// Run a client many times under faults, and shrink each failure to a rules file
    #[command(mut_args = adapt_to_fuzzing)]
    Fuzz(FuzzOptions),
    /// Make a folder that works as BNG_HOME, so that BeamNGpy launches the mock
    Home {
        /// A new folder, or one that this command made
        dir: PathBuf,
    },
}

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

#[derive(Debug, Args)]
pub struct HealthOptions {
    /// Take the options from the command line of this process (Linux)
    #[arg(long, value_name = "PID", value_parser = beamng_mock::whole_number::<u32>(1, u32::MAX.into()))]
    pub of_process: Option<u32>,

    #[command(flatten)]
    pub server: ServeOptions,
}

/// Options as environment variables.
pub type Exported = Vec<(String, OsString)>;

/// The command, and the options that were typed for it.
pub fn parse(mut arguments: Vec<OsString>) -> Result<(Command, Exported), clap::Error> {
    let is_general = |first: &OsString| {
        ["-h", "--help", "-V", "--version"]
            .iter()
            .any(|flag| first == flag)
    };
    if arguments
        .get(1)
        .is_none_or(|first| first.as_encoded_bytes().starts_with(b"-") && !is_general(first))
    {
        arguments.insert(arguments.len().min(1), "serve".into());
    }
    let serving = ["serve", "replay", "proxy", "health", "check"];
    let definition = serving.into_iter().fold(Command::command(), |all, name| {
        all.mut_subcommand(name, |command| command.mut_args(with_environment))
    });
    let serve_help = definition.find_subcommand("serve").cloned().map(|serve| {
        serve
            .help_template(SERVE_TEMPLATE)
            .max_term_width(110)
            .render_help()
    });
    let matches = definition
        .clone()
        .after_help(serve_help.unwrap_or_default())
        .try_get_matches_from(&arguments);
    let matches =
        matches.map_err(|error| slips::explain_stray_word(blame_environment(error), &arguments))?;
    let exported = matches
        .subcommand()
        .and_then(|(name, matches)| Some(typed(definition.find_subcommand(name)?, matches)));
    Ok((
        Command::from_arg_matches(&matches)?,
        exported.unwrap_or_default(),
    ))
}

/// The variable that stands for an option.
pub fn variable(option: &str) -> String {
    format!(
        "BEAMNG_MOCK_{}",
        option.to_ascii_uppercase().replace('-', "_")
    )
}

/// Whether the environment gives that option.
pub fn is_in_environment(option: &str) -> bool {
    // Kubernetes and linked containers set `<SERVICE>_PORT=tcp://...` for a service of this name.
    let is_meant =
        |value: OsString| !value.is_empty() && !value.as_encoded_bytes().starts_with(b"tcp://");
    std::env::var_os(variable(option)).is_some_and(is_meant)
}

fn with_environment(option: Arg) -> Arg {
    match option
        .get_long()
        .filter(|long| is_in_environment(long))
        .map(variable)
    {
        Some(variable) => option.env(variable),
        None => option,
    }
}

/// Clap names only the option, which the user may never have typed.
fn blame_environment(mut error: clap::Error) -> clap::Error {
    let option = error
        .get(ContextKind::InvalidArg)
        .map(ToString::to_string)
        .unwrap_or_default();
    let variable = variable(
        option
            .trim_start_matches('-')
            .split(' ')
            .next()
            .unwrap_or_default(),
    );
    let value = error
        .get(ContextKind::InvalidValue)
        .map(ToString::to_string);
    if std::env::var(&variable)
        .is_ok_and(|set| value.is_some_and(|value| set.split(',').any(|part| part == value)))
    {
        error.insert(ContextKind::InvalidArg, ContextValue::String(variable));
    }
    error
}

fn hide_unless_proxied(option: Arg) -> Arg {
    match option.get_help_heading() {
        Some(_) if option.get_id() == "protocol" => option
            .help_heading(None)
            .help("With --launch: that game's version, if it is older than v1.23"),
        Some(_) if ["allow", "strict", "fail_at_end"].contains(&option.get_id().as_str()) => {
            option.help_heading(None)
        }
        Some(_) => option.hide(true),
        None => option,
    }
}

fn hide_unless_checked(option: Arg) -> Arg {
    match option.get_id().as_str() {
        "allow" => option
            .help_heading(None)
            .help("Kinds of notice that pass, or all"),
        "admin_url" | "since_start" | "admin_token" => option,
        _ => hide_unless_addressing(option),
    }
}

fn hide_unless_addressing(option: Arg) -> Arg {
    match option.get_id().as_str() {
        "host" => option.help("The address that the server listens on"),
        "port" => option.help("Its game-engine port"),
        "of_process" | "admin_port" => option,
        _ => option.hide(true),
    }
}

fn adapt_to_fuzzing(option: Arg) -> Arg {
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

fn typed(definition: &clap::Command, matches: &ArgMatches) -> Exported {
    let exported = |option: &Arg| {
        let id = option.get_id().as_str();
        matches
            .value_source(id)
            .filter(|source| *source == ValueSource::CommandLine)?;
        let long = option.get_long().or((id == "files").then_some("replay"))?;
        Some((
            variable(long),
            matches.get_raw(id)?.collect::<Vec<_>>().join(",".as_ref()),
        ))
    };
    definition.get_arguments().filter_map(exported).collect()
}
