//! Runs trials, and shrinks and confirms their failures.

use std::time::Duration;

use tcom_rules::Fault;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::outcome::TrialOutcome;
use super::planner::Injection;
use super::{Campaign, Confirmation, Finding, FuzzServer, Trial, process};

/// How long a client may take to reach its first request or fault. On a busy machine, imports alone
/// take many seconds.
pub const START_TIMEOUT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// A hang is confirmed with this many times the timeout, so that a slow spell of the machine is not
/// taken for one.
const CONFIRMATION_TIMEOUT_FACTOR: u32 = 2;
/// How often a crash must come again to be confirmed. A client that fails by chance seldom does so
/// this often in a row.
const CRASH_REPEATS: usize = 3;
/// How often a hang must come again to be confirmed.
const HANG_REPEATS: usize = 2;
/// The system's scheduler decides whether a client notices some faults, such as a split reply. A
/// failure under such a fault may stay away this often and still count as repeated.
const MAX_SCHEDULING_MISSES: usize = 3;

/// Polls `condition` until it holds or `timeout` has passed. Returns whether it came to hold.
pub async fn wait_for(condition: impl Fn() -> bool, timeout: Duration) -> bool {
    let started = Instant::now();
    while !condition() {
        if started.elapsed() >= timeout {
            return false;
        }
        sleep(POLL_INTERVAL).await;
    }
    true
}

/// Runs the trials of a campaign, and limits how many of them work at once.
pub struct Runner<'a> {
    campaign: &'a Campaign,
    /// A run that goes on for this long after its last fault has hung.
    timeout: Duration,
    /// A run that goes on for this long after its first fault is taken to be only waiting, and
    /// gives its job slot to another run.
    busy_time: Duration,
    /// One permit for each run that may work at a time.
    job_slots: Semaphore,
    stop: &'a CancellationToken,
}

impl<'a> Runner<'a> {
    pub fn new(
        campaign: &'a Campaign,
        timeout: Duration,
        busy_time: Duration,
        stop: &'a CancellationToken,
    ) -> Self {
        Self {
            campaign,
            timeout,
            busy_time,
            job_slots: Semaphore::new(campaign.jobs.unwrap_or(1)),
            stop,
        }
    }

    /// Runs the client once under `faults`. Returns `None` if a signal has stopped the campaign.
    pub async fn run_trial(&self, faults: Vec<Injection>) -> Result<Option<Trial>, String> {
        self.run_trial_with_timeout(faults, self.timeout).await
    }

    async fn run_trial_with_timeout(
        &self,
        faults: Vec<Injection>,
        timeout: Duration,
    ) -> Result<Option<Trial>, String> {
        let job_slot = self.job_slots.acquire().await.ok();
        if self.stop.is_cancelled() {
            return Ok(None);
        }
        let rules = faults
            .iter()
            .map(|injection| injection.rule.clone())
            .collect();
        let server = (self.campaign.start_server)(rules)?;

        // The deadline is `timeout` after the last fault, so each further fault moves it.
        let fired_count = || fired_faults(&*server, &faults).len();
        let deadline = async {
            if !wait_for(|| fired_count() > 0, START_TIMEOUT + timeout).await {
                return;
            }
            let release_job_slot = async {
                sleep(self.busy_time.min(timeout)).await;
                drop(job_slot);
            };
            let outlast_the_last_fault = async {
                let mut seen = fired_count();
                while wait_for(|| fired_count() > seen, timeout).await {
                    seen = fired_count();
                }
            };
            tokio::join!(release_job_slot, outlast_the_last_fault);
        };
        let run = process::run(&self.campaign.command, server.port(), deadline, self.stop).await?;

        let fired = fired_faults(&*server, &faults);
        let kinds: Vec<&Fault> = fired.iter().map(|injection| injection.fault).collect();
        let expected_output = self.campaign.expected_output.as_ref();
        let outcome = TrialOutcome::classify(run.termination, &run.output, expected_output, &kinds);
        Ok(outcome.map(|outcome| Trial {
            faults: fired,
            outcome,
            output: run.output,
        }))
    }

    /// Removes each fault that the finding's failure does not need, and then checks that the
    /// failure repeats under the remaining ones.
    pub async fn shrink(&self, mut finding: Finding) -> Result<Finding, String> {
        let mut index = 0;
        while index < finding.smallest.faults.len() && finding.smallest.faults.len() > 1 {
            let mut fewer = finding.smallest.faults.clone();
            fewer.remove(index);
            // On success the finding has lost that fault, and `index` is at the next one already.
            if !self.reproduce(fewer, 1, &mut finding).await? {
                index += 1;
            }
        }

        let times = if finding.symptom.is_hang {
            HANG_REPEATS
        } else {
            CRASH_REPEATS
        };
        let faults = finding.smallest.faults.clone();
        if self.reproduce(faults, times, &mut finding).await? {
            finding.confirmation = Confirmation::Repeated;
        } else if !self.stop.is_cancelled() {
            finding.confirmation = Confirmation::NotRepeated;
        }
        Ok(finding)
    }

    /// Returns whether the finding's failure comes `times` times under `faults`. If it does, the
    /// last of those trials becomes the finding's smallest.
    async fn reproduce(
        &self,
        faults: Vec<Injection>,
        times: usize,
        finding: &mut Finding,
    ) -> Result<bool, String> {
        let depends_on_scheduling = faults
            .iter()
            .any(|injection| injection.fault.depends_on_scheduling);
        let max_misses = if depends_on_scheduling {
            MAX_SCHEDULING_MISSES
        } else {
            0
        };
        let timeout = CONFIRMATION_TIMEOUT_FACTOR * self.timeout;

        let mut hits = 0;
        let mut misses = 0;
        while misses <= max_misses {
            let Some(trial) = self.run_trial_with_timeout(faults.clone(), timeout).await? else {
                break;
            };
            if let TrialOutcome::Failed(symptom) = &trial.outcome
                && symptom.is_same_failure(&finding.symptom)
                && !trial.faults.is_empty()
            {
                hits += 1;
                if hits == times {
                    finding.symptom = symptom.clone();
                    finding.smallest = trial;
                    return Ok(true);
                }
            } else {
                misses += 1;
            }
        }
        Ok(false)
    }
}

/// Returns those of `faults` whose rules have fired on `server` so far.
fn fired_faults(server: &dyn FuzzServer, faults: &[Injection]) -> Vec<Injection> {
    let listing = server.rules().lock().rules.listing();
    let has_fired = |injection: &&Injection| {
        listing
            .rules
            .iter()
            .chain(&listing.spent)
            .any(|listed| listed.fired > 0 && listed.rule == injection.rule)
    };
    faults.iter().filter(has_fired).cloned().collect()
}
