//! Runs a client once clean, then many times under faults, and shrinks what breaks it.

mod outcome;
mod planner;
mod process;
mod progress;
mod report;

use std::ffi::OsString;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use regex_lite::Regex;
use tcom_protocol::Notice;
use tcom_rules::{Rule, faults::Fault};
use tcom_server::{Notices, Steering};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use outcome::{Outcome, Symptom};
use planner::{Injection, Planner};
use process::{End, Run};
use progress::Progress;
pub use report::Results;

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
    /// When a run has hung.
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
    has_repeated: bool,
}

struct Runner<'a> {
    campaign: &'a Campaign,
    timeout: Duration,
    /// After this long a run gives up its place among those that work.
    busy_for: Duration,
    working: Semaphore,
    stop: &'a CancellationToken,
}

impl Campaign {
    /// Fails if the clean run does. After `stop` it gives what it has.
    pub async fn run(&self, stop: &CancellationToken) -> Result<Results, String> {
        process::forbid_core_dumps();
        let (mut planner, clean_took, mut results) = self.learn(stop).await?;
        let jobs = self.jobs.unwrap_or(1);
        let crowding = jobs.div_ceil(std::thread::available_parallelism().map_or(1, Into::into)) as u32;
        results.timeout = self.timeout.unwrap_or(Duration::from_secs(2) + 3 * crowding * clean_took);
        let busy_for = 2 * crowding * clean_took + Duration::from_millis(100);
        let runner = Runner { campaign: self, timeout: results.timeout, busy_for, working: Semaphore::new(jobs), stop };
        let at_once = self.jobs.map_or(1, |jobs| jobs * (1 + WAITING_PER_JOB));

        let progress = Progress::new(self.runs);
        let plans = stream::iter(0..self.runs).map(|_| planner.next()).enumerate();
        let trials = plans
            .take_until(stop.cancelled())
            .map(async |(number, faults)| runner.trial(faults).await.map(|trial| trial.map(|trial| (number, trial))));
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
        let shrunk = stream::iter(findings).map(|finding| runner.shrink(finding)).buffered(at_once);
        shrunk.try_collect::<Vec<_>>().await?.into_iter().for_each(|finding| results.add_shrunk(finding));
        Ok(results)
    }

    async fn learn(&self, stop: &CancellationToken) -> Result<(Planner, Duration, Results), String> {
        let (stage, patience) = ((self.start)(Vec::new())?, self.timeout.unwrap_or(CLEAN_PATIENCE));
        let Run { end, output, took } = process::run(&self.command, stage.port(), patience, stop).await?;
        let failed = |how: &str| {
            format!("the clean run {how}, so no fault was tried. Its output ends:\n{}", report::quoted(&output))
        };
        match end {
            End::Exited(status) if status.success() => {}
            End::Exited(status) => return Err(failed(&format!("has failed ({status})"))),
            End::TimedOut => return Err(failed(&format!("has not ended in {} s", patience.as_secs_f64()))),
            End::Stopped => return Err("stopped by a signal".to_owned()),
        }
        let journal = stage.steering().journal();
        if journal.dropped() > 0 {
            return Err("the clean run has sent too much to learn; fuzz a shorter one".to_owned());
        }
        let planner = Planner::new(&journal, self.seed, self.is_legal).ok_or(
            "the clean run has sent no request. Give the client its port by {port} or BEAMNG_MOCK_PORT, or give --port",
        )?;
        let notices: Vec<(Notice, u64)> = stage.notices().report().counted;
        Ok((planner, took, Results::new(self, &journal, notices)))
    }
}

impl Runner<'_> {
    /// `None` after a signal.
    async fn trial(&self, mut faults: Vec<Injection>) -> Result<Option<Trial>, String> {
        let mut place = self.working.acquire().await.ok();
        if self.stop.is_cancelled() {
            return Ok(None);
        }
        let stage = (self.campaign.start)(faults.iter().map(|fault| fault.rule.clone()).collect())?;
        let mut running = std::pin::pin!(process::run(&self.campaign.command, stage.port(), self.timeout, self.stop));
        let Run { end, output, .. } = match tokio::time::timeout(self.busy_for, &mut running).await {
            Ok(run) => run,
            Err(_) => {
                place.take();
                running.await
            }
        }?;
        let listing = stage.steering().lock().rules.listing();
        let fired: Vec<_> = listing.rules.iter().chain(&listing.spent).filter(|listed| listed.fired > 0).collect();
        faults.retain(|fault| fired.iter().any(|listed| listed.rule == fault.rule));
        let kinds: Vec<Fault> = faults.iter().map(|injection| injection.fault).collect();
        let outcome = Outcome::of(end, &output, self.campaign.expect.as_ref(), &kinds);
        Ok(outcome.map(|outcome| Trial { faults, outcome, output }))
    }

    /// Takes away each fault that the failure does not need, and sees the rest fail once more.
    async fn shrink(&self, mut finding: Finding) -> Result<Finding, String> {
        let mut index = 0;
        while index < finding.best.faults.len() && finding.best.faults.len() > 1 {
            let mut fewer = finding.best.faults.clone();
            fewer.remove(index);
            index += usize::from(!self.repeats(fewer, &mut finding).await?);
        }
        if !finding.has_repeated {
            self.repeats(finding.best.faults.clone(), &mut finding).await?;
        }
        Ok(finding)
    }

    async fn repeats(&self, faults: Vec<Injection>, finding: &mut Finding) -> Result<bool, String> {
        let trial = self.trial(faults).await?;
        let Some((Outcome::Failed(symptom), trial)) = trial.map(|trial| (trial.outcome.clone(), trial)) else {
            return Ok(false);
        };
        let is_same = symptom.looks_like(&finding.symptom);
        if is_same {
            (finding.symptom, finding.best, finding.has_repeated) = (symptom, trial, true);
        }
        Ok(is_same)
    }
}
