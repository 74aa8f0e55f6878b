//! `fuzz`: gives the fuzzer its servers, and its results to the user.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use beamng_mock::rules::Rule;
use beamng_mock::{AdminPort, MockServer, Settings, Steering, whole_number};
use clap::Args;
use regex_lite::Regex;
use tcom_tools::fuzz::{Campaign, Stage};
use tokio_util::sync::CancellationToken;
use tracing::level_filters::LevelFilter;

use super::console::Console;
use super::{Outcome, report};

/// The clean run's journal is all that the fuzzer knows of the client.
const JOURNAL_MB: u16 = 64;

#[derive(Debug, Args)]
pub struct FuzzOptions {
    /// Where the rules files, report.txt and junit.xml go
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// How many runs have faults; shrinking takes a few more
    #[arg(long, value_name = "N", default_value = "100", value_parser = whole_number::<u32>(1, 1_000_000))]
    runs: u32,

    /// A run that goes on for longer after its last fault has hung [default: three times the clean
    /// run's time, and 2 s]
    #[arg(long, value_name = "S", value_parser = timeout, allow_negative_numbers = true)]
    timeout: Option<Duration>,

    /// A failed run whose output matches this has failed as it should
    #[arg(long, value_name = "REGEX", conflicts_with = "legal")]
    expect: Option<Regex>,

    /// Vary only what the game may vary: key order, fragmenting, reply order and timing
    #[arg(long)]
    legal: bool,

    /// How many runs work side by side [default: one a core]
    #[arg(long, value_name = "N", value_parser = whole_number::<u16>(1, 256))]
    jobs: Option<u16>,

    /// The client. `{port}` in it and BEAMNG_MOCK_PORT give its port
    #[arg(last = true, required = true)]
    command: Vec<OsString>,

    #[command(flatten)]
    settings: Settings,
}

fn timeout(text: &str) -> Result<Duration, &'static str> {
    let span_s = beamng_mock::seconds(text)
        .ok()
        .filter(|span_s| *span_s > 0.0);
    span_s
        .map(Duration::from_secs_f64)
        .ok_or("give a number of seconds above 0")
}

struct Server(MockServer);

impl Stage for Server {
    fn port(&self) -> u16 {
        self.0.address().port()
    }

    fn steering(&self) -> &Steering {
        self.0.steering()
    }

    fn notices(&self) -> &beamng_mock::Notices {
        self.0.notices()
    }

    fn failures(&self) -> Option<String> {
        let failures = self.0.failures();
        (!failures.is_empty()).then(|| super::verdict::list(&failures))
    }
}

pub fn run(
    FuzzOptions {
        out,
        runs,
        timeout,
        expect,
        legal,
        jobs,
        command,
        mut settings,
    }: FuzzOptions,
) -> Outcome {
    if settings.record.is_some() || settings.chaos {
        return Err("fuzz takes neither --record nor --chaos".into());
    }
    let mut console = Console::new(LevelFilter::OFF)?;
    platform::allow_many_sockets();
    std::fs::create_dir_all(&out)
        .map_err(|error| format!("cannot make {}: {error}", out.display()))?;
    // Every server has the default seed, so that a finding needs no `--seed`.
    let seed = settings.world.seed.take().unwrap_or_default();
    (settings.admin_port, settings.journal_mb) = (Some(AdminPort::Off), JOURNAL_MB);
    (settings.world.fail_at_end, settings.discards_results) = (true, true);
    super::serve::set_memory_budget(&settings);
    let takes_turns =
        settings.port.iter().any(|port| *port > 0) || settings.world.user_path.is_some();
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let start = move |own_rules: Vec<Rule>| {
        let mut settings = settings.clone();
        settings.own_rules = own_rules;
        MockServer::start(&settings)
            .map(|server| Box::new(Server(server)) as _)
            .map_err(|error| error.to_string())
    };
    let (jobs, stop) = (
        Some(jobs.map_or(cores, usize::from)).filter(|_| !takes_turns),
        CancellationToken::new(),
    );
    let campaign = Campaign {
        command,
        runs,
        seed,
        timeout,
        expect,
        is_legal: legal,
        jobs,
        start: Box::new(start),
    };
    let Console {
        runtime, signals, ..
    } = &mut console;
    let results = runtime.block_on(async {
        let interrupt = async {
            signals.next().await;
            stop.cancel();
            std::future::pending().await
        };
        tokio::select! {
            results = campaign.run(&stop) => results,
            results = interrupt => results,
        }
    })?;
    let text = results
        .write(&out)
        .map_err(|error| format!("cannot write into {}: {error}", out.display()))?;
    let void = "most runs have met no fault; the client must send the same requests in each run";
    let signal = stop.is_cancelled().then_some("stopped by a signal");
    let doubt = results
        .clean_failure
        .as_deref()
        .or(signal)
        .or(results.is_void().then_some(void));
    if let Some(cause) = doubt.filter(|_| !results.has_findings()) {
        return report(text, false).and(Err(cause.into()));
    }
    report(text, results.has_findings())
}
