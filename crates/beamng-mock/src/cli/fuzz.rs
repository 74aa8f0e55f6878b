//! `fuzz`: supplies the fuzzer of `tcom_tools` with servers, and prints its results.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use beamng_mock::rules::Rule;
use beamng_mock::{AdminPort, MockServer, Notices, RulesHandle, Settings, parse};
use clap::Args;
use regex_lite::Regex;
use tcom_tools::fuzz::{Campaign, FuzzServer};
use tokio_util::sync::CancellationToken;
use tracing::level_filters::LevelFilter;

use super::console::Console;
use super::{CommandResult, exit_code, failures, print};

/// The journal is large because the fuzzer learns about the client from the clean run's journal
/// alone.
const JOURNAL_MB: u16 = 64;

#[derive(Debug, Args)]
pub struct FuzzOptions {
    /// Where the rules files, report.txt and junit.xml go
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// How many runs have faults; shrinking takes a few more
    #[arg(
        long,
        value_name = "N",
        default_value = "100",
        value_parser = parse::whole_number::<u32>(1, 1_000_000)
    )]
    runs: u32,

    /// A run that goes on for longer after its last fault has hung [default: three times the clean
    /// run's time, and 2 s]
    #[arg(long, value_name = "S", value_parser = parse_timeout, allow_negative_numbers = true)]
    timeout: Option<Duration>,

    /// A failed run whose output matches this has failed as it should
    #[arg(long, value_name = "REGEX", conflicts_with = "legal")]
    expect: Option<Regex>,

    /// Vary only what the game may vary: key order, fragmenting, reply order and timing
    #[arg(long)]
    legal: bool,

    /// How many runs work side by side [default: one a core]
    #[arg(long, value_name = "N", value_parser = parse::whole_number::<u16>(1, 256))]
    jobs: Option<u16>,

    /// The client. `{port}` in it and BEAMNG_MOCK_PORT give its port
    #[arg(last = true, required = true)]
    command: Vec<OsString>,

    #[command(flatten)]
    settings: Settings,
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    match parse::seconds(text) {
        Ok(timeout_s) if timeout_s > 0.0 => Ok(Duration::from_secs_f64(timeout_s)),
        _ => Err("give a number of seconds above 0"),
    }
}

/// Adapts a [`MockServer`] to the fuzzer, whose crate cannot depend on this one.
struct ServerAdapter(MockServer);

impl FuzzServer for ServerAdapter {
    fn port(&self) -> u16 {
        self.0.address().port()
    }

    fn rules(&self) -> &RulesHandle {
        self.0.steering()
    }

    fn notices(&self) -> &Notices {
        self.0.notices()
    }

    fn failure_list(&self) -> Option<String> {
        let run_failures = self.0.failures();
        if run_failures.is_empty() {
            return None;
        }
        Some(failures::format_list(&run_failures))
    }
}

pub fn run(options: FuzzOptions) -> CommandResult {
    if options.settings.record.is_some() || options.settings.chaos {
        return Err("fuzz takes neither --record nor --chaos".into());
    }
    let mut console = Console::new(LevelFilter::OFF)?;
    platform::raise_open_file_limit();
    let out = options.out.clone();
    std::fs::create_dir_all(&out)
        .map_err(|error| format!("cannot make {}: {error}", out.display()))?;
    super::serve::set_memory_budget(&options.settings);

    let campaign = build_campaign(options);
    let stop = CancellationToken::new();
    let results = console.runtime.block_on(async {
        // After a signal the campaign still has to return the results that it has so far.
        let stop_on_signal = async {
            console.signals.next().await;
            stop.cancel();
            std::future::pending().await
        };
        tokio::select! {
            results = campaign.run(&stop) => results,
            never = stop_on_signal => never,
        }
    })?;

    let report = results
        .write_files(&out)
        .map_err(|error| format!("cannot write into {}: {error}", out.display()))?;
    let was_stopped = stop.is_cancelled();
    print(report);

    // A campaign without findings counts as a pass only if it has really tested the client.
    if !results.has_findings() {
        if let Some(cause) = results.second_clean_failure {
            return Err(cause.into());
        }
        if was_stopped {
            return Err("stopped by a signal".into());
        }
        if results.is_inconclusive() {
            let cause =
                "most runs have met no fault; the client must send the same requests in each run";
            return Err(cause.into());
        }
    }
    Ok(exit_code(results.has_findings()))
}

fn build_campaign(options: FuzzOptions) -> Campaign {
    let mut settings = options.settings;
    // The seed goes to the fuzzer. Every server keeps the default seed, so that repeating a finding
    // needs no `--seed`.
    let seed = settings.simulation.seed.take().unwrap_or_default();
    settings.admin_port = Some(AdminPort::Off);
    settings.journal_mb = JOURNAL_MB;
    settings.simulation.fail_at_end = true;
    settings.discards_results = true;

    // Two servers cannot share a fixed port or a user folder.
    let must_take_turns =
        settings.port.iter().any(|port| *port > 0) || settings.simulation.user_path.is_some();
    let jobs = if must_take_turns {
        None
    } else {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Some(options.jobs.map_or(cores, usize::from))
    };

    let start_server = move |rules: Vec<Rule>| -> Result<Box<dyn FuzzServer>, String> {
        let mut settings = settings.clone();
        settings.extra_rules = rules;
        let server = MockServer::start(&settings).map_err(|error| error.to_string())?;
        Ok(Box::new(ServerAdapter(server)))
    };
    Campaign {
        command: options.command,
        runs: options.runs,
        seed,
        timeout: options.timeout,
        expected_output: options.expect,
        legal_only: options.legal,
        jobs,
        start_server: Box::new(start_server),
    }
}
