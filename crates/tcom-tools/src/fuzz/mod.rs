//! Runs a client once clean, then many times under faults, and shrinks what breaks it.

mod outcome;
mod planner;
mod process;
mod progress;
mod report;
mod runner;

use std::ffi::OsString;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use regex_lite::Regex;
use tcom_protocol::Notice;
use tcom_rules::Rule;
use tcom_server::{Notices, Steering};
use tokio_util::sync::CancellationToken;

use outcome::{Outcome, Symptom};
use planner::{Injection, Planner};
use process::{End, Run};
use progress::Progress;
pub use report::Results;
use runner::{Runner, START_TIMEOUT, wait_for};

/// For a clean run without `--timeout`.
const CLEAN_PATIENCE: Duration = Duration::from_secs(600);
/// A run that has hung costs no processor, so this many may wait beside each one that works.
const WAITING_PER_JOB: usize = 8;

/// A fresh server. Dropping it stops it.
pub trait Stage {
    /// Its game-engine port.
    fn port(&self) -> u16;

    /// Its rules and its journal.
    fn steering(&self) -> &Steering;

    /// What it has invented or ignored.
    fn notices(&self) -> &Notices;

    /// A list of what fails its run, whatever the client's exit status, if there is any.
    fn failures(&self) -> Option<String>;
}

/// Starts a server with those rules.
pub type Start = Box<dyn Fn(Vec<Rule>) -> Result<Box<dyn Stage>, String>>;

/// What to fuzz, and how.
pub struct Campaign {
    /// The client, with `{port}` for its port.
    pub command: Vec<OsString>,
    /// How many runs have faults.
    pub runs: u32,
    /// Decides which.
    pub seed: u64,
    /// How long after its last fault a run has hung.
    pub timeout: Option<Duration>,
    /// The output of a run that fails as it should.
    pub expect: Option<Regex>,
    /// Whether to do only what the game may do.
    pub is_legal: bool,
    /// How many runs work side by side; `None` if they cannot even wait side by side.
    pub jobs: Option<usize>,
    /// Makes the servers.
    pub start: Start,
}

/// A run under faults.
#[derive(Clone)]
struct Trial {
    /// Those that have fired.
    faults: Vec<Injection>,
    outcome: Outcome,
    output: String,
}

/// Runs that have failed alike.
struct Finding {
    symptom: Symptom,
    runs: u32,
    /// The one with the fewest faults.
    best: Trial,
    best_number: usize,
    confirmation: Confirmation,
}

/// The result of running a failure again under the same rules.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Confirmation {
    /// The failure has not been run often enough yet, or a signal has ended the campaign first.
    Open,
    Repeated,
    NotRepeated,
}

impl Campaign {
    /// Fails if the clean run does. After `stop` it gives what it has.
    pub async fn run(&self, stop: &CancellationToken) -> Result<Results, String> {
        process::forbid_core_dumps();
        let (mut planner, clean_took, mut results) = self.learn(stop).await?;
        let jobs = self.jobs.unwrap_or(1);
        let crowding =
            jobs.div_ceil(std::thread::available_parallelism().map_or(1, Into::into)) as u32;
        results.timeout = self
            .timeout
            .unwrap_or(Duration::from_secs(2) + 3 * crowding * clean_took);
        let busy_for = 2 * crowding * clean_took + Duration::from_millis(100);
        let runner = Runner::new(self, results.timeout, busy_for, stop);
        let at_once = self.jobs.map_or(1, |jobs| jobs * (1 + WAITING_PER_JOB));

        let progress = Progress::new(self.runs);
        let plans = stream::iter(0..self.runs)
            .map(|_| planner.next())
            .enumerate();
        let trials = plans
            .take_until(stop.cancelled())
            .map(async |(number, faults)| {
                runner
                    .trial(faults)
                    .await
                    .map(|trial| trial.map(|trial| (number, trial)))
            });
        let mut trials = std::pin::pin!(trials.buffer_unordered(at_once));
        while let Some(done) = trials.try_next().await? {
            if let Some((number, trial)) = done {
                results.add(number, trial);
                progress.show(&results);
            }
        }
        progress.finish(results.findings.len());
        let mut findings = std::mem::take(&mut results.findings);
        findings.sort_by_key(|finding| finding.best_number);
        let shrunk = stream::iter(findings)
            .map(|finding| runner.shrink(finding))
            .buffered(at_once);
        for finding in shrunk.try_collect::<Vec<_>>().await? {
            results.add_shrunk(finding);
        }
        if results.has_findings() && !stop.is_cancelled() {
            // A client that has come to fail by itself would repeat any finding.
            let second = self
                .run_clean(
                    "a second clean run",
                    "so its failures under faults prove nothing",
                    stop,
                )
                .await;
            if let Some(cause) = second.err().filter(|_| !stop.is_cancelled()) {
                results.doubt_all_findings(cause);
            }
        }
        Ok(results)
    }

    /// Fails unless the client passes without faults. Gives its server, and how long it took.
    async fn run_clean(
        &self,
        name: &str,
        consequence: &str,
        stop: &CancellationToken,
    ) -> Result<(Box<dyn Stage>, Duration), String> {
        let (stage, patience) = (
            (self.start)(Vec::new())?,
            self.timeout.unwrap_or(CLEAN_PATIENCE),
        );
        let has_asked = || stage.steering().lock().journal.entries().next().is_some();
        let deadline = async {
            if wait_for(has_asked, START_TIMEOUT.max(patience)).await {
                tokio::time::sleep(patience).await;
            }
        };
        let Run { end, output, took } =
            process::run(&self.command, stage.port(), deadline, stop).await?;
        let failure = match end {
            End::Exited(status) if status.success() => return Ok((stage, took)),
            End::Exited(status) => format!("has failed ({status})"),
            End::TimedOut if has_asked() => {
                format!(
                    "has not ended {} s after its first request",
                    patience.as_secs_f64()
                )
            }
            End::TimedOut => format!("has sent no request in {} s", took.as_secs()),
            End::Stopped => return Err("stopped by a signal".to_owned()),
        };
        Err(format!(
            "{name} {failure}, {consequence}. Its output ends:\n{}",
            report::quoted(&output)
        ))
    }

    async fn learn(
        &self,
        stop: &CancellationToken,
    ) -> Result<(Planner, Duration, Results), String> {
        let (stage, took) = self
            .run_clean("the clean run", "so no fault was tried", stop)
            .await?;
        let journal = stage.steering().journal();
        if journal.dropped() > 0 {
            return Err("the clean run has sent too much to learn; fuzz a shorter one".to_owned());
        }
        let planner = Planner::new(&journal, self.seed, self.is_legal).ok_or(
            "the clean run has sent no request. Give the client its port by {port} or BEAMNG_MOCK_PORT, or give --port",
        )?;
        if let Some(failures) = stage.failures() {
            return Err(format!(
                "the clean run has failed, so no fault was tried:\n{}",
                failures.trim_end()
            ));
        }
        let notices: Vec<(Notice, u64)> = stage.notices().report().counted;
        Ok((planner, took, Results::new(self, &journal, notices)))
    }
}
