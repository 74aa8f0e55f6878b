//! Fuzzes a client program: runs it many times against servers that inject faults, and shrinks each
//! failure to the rules that cause it.
//!
//! [`Campaign::run`] goes through these steps. Every run gets a fresh [`FuzzServer`], and the
//! `process` module starts the client and cleans up after it.
//!
//! 1. A *clean run*, without faults, shows which requests the client sends and how long it takes.
//! 2. From that run's journal, the `planner` chooses the faults of each further run, or *trial*.
//! 3. The `runner` carries out the trials side by side. The `outcome` module classifies each, and
//!    reduces a failure to its *symptom*. [`CampaignResults`] groups the failures with equal
//!    symptoms into *findings*, while `progress` shows the counts.
//! 4. The runner shrinks each finding to the faults that it needs, and confirms that it repeats.
//! 5. If there are findings, a second clean run checks that the client still passes without faults.
//!
//! The caller then has the `report` module write the results, by [`CampaignResults::write_files`].

mod junit;
mod outcome;
mod planner;
mod process;
mod progress;
mod report;
mod results;
mod runner;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use regex_lite::Regex;
use server_core::{Notices, RulesHandle};
use tcom_rules::Rule;
use tokio_util::sync::CancellationToken;

use outcome::{Symptom, TrialOutcome};
use planner::{Injection, Planner};
use process::Termination;
use progress::ProgressDisplay;
pub use results::CampaignResults;
use runner::{Runner, START_TIMEOUT, wait_for};

/// How long a clean run may take after its first request, unless `--timeout` is given.
const CLEAN_RUN_TIMEOUT: Duration = Duration::from_secs(600);
/// A run that has hung uses no CPU, so this many may wait beside each run that works.
const WAITING_RUNS_PER_JOB: usize = 8;

/// A fresh server for one run of the client. Dropping the server stops it.
pub trait FuzzServer {
    /// Returns the server's game-engine port.
    fn port(&self) -> u16;

    /// Returns the handle to the server's rules and journal.
    fn rules(&self) -> &RulesHandle;

    /// Returns the notices, which tell what the server has invented or ignored.
    fn notices(&self) -> &Notices;

    /// Returns a printable list of what fails the run whatever the client's exit status, or `None`
    /// if nothing does.
    fn failure_list(&self) -> Option<String>;
}

/// A function that starts a server with the given rules.
pub type StartServer = Box<dyn Fn(Vec<Rule>) -> Result<Box<dyn FuzzServer>, String>>;

/// The client to fuzz, and the options for doing so.
pub struct Campaign {
    /// The client's command line. `{port}` in it stands for the server's port.
    pub command: Vec<OsString>,
    /// The number of runs with faults.
    pub runs: u32,
    /// The seed that decides which faults are tried.
    pub seed: u64,
    /// A run that goes on for this long after its last fault has hung. The default depends on how
    /// long the clean run takes.
    pub timeout: Option<Duration>,
    /// A failed run whose output matches this pattern has failed as it should.
    pub expected_output: Option<Regex>,
    /// Whether to inject only what a healthy game may do too.
    pub legal_only: bool,
    /// The number of runs that work side by side. With `None`, a run starts only once the one
    /// before it has ended, even if that one merely waits.
    pub jobs: Option<usize>,
    /// Starts the server of each run.
    pub start_server: StartServer,
}

/// One finished run of the client under faults.
#[derive(Clone)]
struct Trial {
    /// The faults that have fired, which may be fewer than were planned.
    faults: Vec<Injection>,
    outcome: TrialOutcome,
    /// The end of the client's output.
    output: String,
}

/// A group of trials that have failed with the same symptom.
struct Finding {
    symptom: Symptom,
    /// The number of trials in the group.
    runs: u32,
    /// The trial with the fewest faults; of several such, the one that was planned first.
    smallest: Trial,
    /// The position of `smallest` in the order of planning.
    smallest_index: usize,
    confirmation: Confirmation,
}

/// The result of running a failure again under the same rules.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Confirmation {
    /// The failure has not been run often enough yet, or a signal has ended the campaign first.
    Pending,
    Repeated,
    NotRepeated,
}

impl Campaign {
    /// Runs the campaign. Fails if the first clean run does. Once `stop` is cancelled, returns the
    /// results so far.
    pub async fn run(&self, stop: &CancellationToken) -> Result<CampaignResults, String> {
        platform::disable_core_dumps();
        let (mut planner, clean_duration, mut results) = self.learn_from_clean_run(stop).await?;

        // With more jobs than cores, a run takes longer than the clean one by about this factor.
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let slowdown = self.jobs.unwrap_or(1).div_ceil(cores) as u32;
        let expected_duration = slowdown * clean_duration;
        results.timeout = self
            .timeout
            .unwrap_or(Duration::from_secs(2) + 3 * expected_duration);
        let busy_time = 2 * expected_duration + Duration::from_millis(100);
        let runner = Runner::new(self, results.timeout, busy_time, stop);
        let max_runs_at_once = self
            .jobs
            .map_or(1, |jobs| jobs * (1 + WAITING_RUNS_PER_JOB));

        // Run the trials.
        let progress = ProgressDisplay::new(self.runs);
        let trials = stream::iter(0..self.runs)
            .map(|_| planner.plan_next_run())
            .enumerate()
            .take_until(stop.cancelled())
            .map(async |(index, faults)| (index, runner.run_trial(faults).await));
        let mut trials = std::pin::pin!(trials.buffer_unordered(max_runs_at_once));
        while let Some((index, result)) = trials.next().await {
            if let Some(trial) = result? {
                results.add_trial(index, trial);
                progress.advance(&results);
            }
        }
        progress.finish(results.findings.len());

        // Shrink the findings, in an order that does not depend on which trial has ended first.
        let mut findings = std::mem::take(&mut results.findings);
        findings.sort_by_key(|finding| finding.smallest_index);
        let shrunk = stream::iter(findings)
            .map(|finding| runner.shrink(finding))
            .buffered(max_runs_at_once);
        for finding in shrunk.try_collect::<Vec<_>>().await? {
            results.add_shrunk(finding);
        }

        // A client that has begun to fail without faults would have confirmed any finding.
        if results.has_findings() && !stop.is_cancelled() {
            let consequence = "so its failures under faults prove nothing";
            let second_run = self
                .run_clean("a second clean run", consequence, stop)
                .await;
            if let Err(cause) = second_run
                && !stop.is_cancelled()
            {
                results.reject_all_findings(cause);
            }
        }
        Ok(results)
    }

    /// Runs the client without faults, and returns the run's server and duration.
    ///
    /// Fails unless the client passes. The error calls the run `name`, and states the
    /// `consequence`.
    async fn run_clean(
        &self,
        name: &str,
        consequence: &str,
        stop: &CancellationToken,
    ) -> Result<(Box<dyn FuzzServer>, Duration), String> {
        let server = (self.start_server)(Vec::new())?;
        let timeout = self.timeout.unwrap_or(CLEAN_RUN_TIMEOUT);
        let has_sent_request = || server.rules().lock().journal.entries().next().is_some();
        // The timeout counts from the first request, so that a slow start is not taken for a hang.
        let deadline = async {
            if wait_for(has_sent_request, START_TIMEOUT.max(timeout)).await {
                tokio::time::sleep(timeout).await;
            }
        };

        let run = process::run(&self.command, server.port(), deadline, stop).await?;
        let failure = match run.termination {
            Termination::Exited(status) if status.success() => return Ok((server, run.duration)),
            Termination::Exited(status) => format!("has failed ({status})"),
            Termination::TimedOut if has_sent_request() => {
                let timeout_s = timeout.as_secs_f64();
                format!("has not ended {timeout_s} s after its first request")
            }
            Termination::TimedOut => format!("has sent no request in {} s", run.duration.as_secs()),
            Termination::Stopped => return Err("stopped by a signal".to_owned()),
        };
        Err(format!(
            "{name} {failure}, {consequence}. Its output ends:\n{}",
            report::quote_output(&run.output)
        ))
    }

    /// Does the first clean run. Returns a planner for the requests of that run, the run's
    /// duration, and results without any trial.
    async fn learn_from_clean_run(
        &self,
        stop: &CancellationToken,
    ) -> Result<(Planner, Duration, CampaignResults), String> {
        let (server, duration) = self
            .run_clean("the clean run", "so no fault was tried", stop)
            .await?;

        let journal = server.rules().journal();
        if journal.dropped() > 0 {
            return Err("the clean run has sent too much to learn; fuzz a shorter one".to_owned());
        }
        let planner = Planner::new(&journal, self.seed, self.legal_only).ok_or(
            "the clean run has sent no request. \
             Give the client its port by {port} or BEAMNG_MOCK_PORT, or give --port",
        )?;
        if let Some(failures) = server.failure_list() {
            return Err(format!(
                "the clean run has failed, so no fault was tried:\n{}",
                failures.trim_end()
            ));
        }

        let notices = server.notices().report_since_reset().counts;
        Ok((
            planner,
            duration,
            CampaignResults::new(self, &journal, notices),
        ))
    }
}
