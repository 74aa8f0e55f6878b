//! Runs the client under faults, and shrinks and confirms a failure.

use std::time::Duration;

use tcom_rules::faults::Fault;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::outcome::Outcome;
use super::planner::Injection;
use super::process::{self, Run};
use super::{Campaign, Confirmation, Finding, Stage, Trial};

/// How long a client may take to reach its first request or fault. On a busy machine, imports alone
/// take many seconds.
pub const START_TIMEOUT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// A hang is confirmed with this many times the timeout, so that a slow spell of the machine is not
/// taken for one.
const CONFIRMING_FACTOR: u32 = 2;
/// How often a failure must come again. A client that fails by chance seldom does so that often in
/// a row.
const CRASH_REPEATS: usize = 3;
const HANG_REPEATS: usize = 2;
/// Whether a client sees a reply in pieces is up to the system's scheduler, so such a failure may
/// stay away this often.
const SPARE_SPLIT_ATTEMPTS: usize = 3;

/// Whether the condition came true in time.
pub async fn wait_for(condition: impl Fn() -> bool, patience: Duration) -> bool {
    let started = Instant::now();
    while !condition() {
        if started.elapsed() >= patience {
            return false;
        }
        sleep(POLL_INTERVAL).await;
    }
    true
}

pub struct Runner<'a> {
    campaign: &'a Campaign,
    timeout: Duration,
    /// This long after its fault a run is taken to be waiting, and gives up its place among those
    /// that work.
    busy_for: Duration,
    working: Semaphore,
    stop: &'a CancellationToken,
}

impl<'a> Runner<'a> {
    pub fn new(
        campaign: &'a Campaign,
        timeout: Duration,
        busy_for: Duration,
        stop: &'a CancellationToken,
    ) -> Self {
        Self {
            campaign,
            timeout,
            busy_for,
            working: Semaphore::new(campaign.jobs.unwrap_or(1)),
            stop,
        }
    }

    /// `None` after a signal.
    pub async fn trial(&self, faults: Vec<Injection>) -> Result<Option<Trial>, String> {
        self.trial_with_timeout(faults, self.timeout).await
    }

    async fn trial_with_timeout(
        &self,
        faults: Vec<Injection>,
        timeout: Duration,
    ) -> Result<Option<Trial>, String> {
        let place = self.working.acquire().await.ok();
        if self.stop.is_cancelled() {
            return Ok(None);
        }
        let stage = (self.campaign.start)(faults.iter().map(|fault| fault.rule.clone()).collect())?;
        let fired_count = || fired(&*stage, &faults).len();
        let deadline = async {
            if !wait_for(|| fired_count() > 0, START_TIMEOUT + timeout).await {
                return;
            }
            let make_room = async {
                sleep(self.busy_for.min(timeout)).await;
                drop(place);
            };
            let outlast_the_last_fault = async {
                let mut seen = fired_count();
                while wait_for(|| fired_count() > seen, timeout).await {
                    seen = fired_count();
                }
            };
            tokio::join!(make_room, outlast_the_last_fault);
        };
        let Run { end, output, .. } =
            process::run(&self.campaign.command, stage.port(), deadline, self.stop).await?;
        let faults = fired(&*stage, &faults);
        let kinds: Vec<Fault> = faults.iter().map(|injection| injection.fault).collect();
        let outcome = Outcome::of(end, &output, self.campaign.expect.as_ref(), &kinds);
        Ok(outcome.map(|outcome| Trial {
            faults,
            outcome,
            output,
        }))
    }

    /// Takes away each fault that the failure does not need, and sees the rest fail again.
    pub async fn shrink(&self, mut finding: Finding) -> Result<Finding, String> {
        let mut index = 0;
        while index < finding.best.faults.len() && finding.best.faults.len() > 1 {
            let mut fewer = finding.best.faults.clone();
            fewer.remove(index);
            if !self.repeats(fewer, 1, &mut finding).await? {
                index += 1;
            }
        }
        let times = if finding.symptom.is_hang {
            HANG_REPEATS
        } else {
            CRASH_REPEATS
        };
        if self
            .repeats(finding.best.faults.clone(), times, &mut finding)
            .await?
        {
            finding.confirmation = Confirmation::Repeated;
        } else if !self.stop.is_cancelled() {
            finding.confirmation = Confirmation::NotRepeated;
        }
        Ok(finding)
    }

    /// Whether the failure comes that many times under those faults. The finding then has them as
    /// its best.
    async fn repeats(
        &self,
        faults: Vec<Injection>,
        times: usize,
        finding: &mut Finding,
    ) -> Result<bool, String> {
        let has_split = faults
            .iter()
            .any(|injection| injection.fault == Fault::Split);
        let spare_attempts = if has_split { SPARE_SPLIT_ATTEMPTS } else { 0 };
        let (mut failed, mut stayed_away) = (0, 0);
        while stayed_away <= spare_attempts {
            let Some(trial) = self
                .trial_with_timeout(faults.clone(), CONFIRMING_FACTOR * self.timeout)
                .await?
            else {
                break;
            };
            match &trial.outcome {
                Outcome::Failed(symptom)
                    if symptom.looks_like(&finding.symptom) && !trial.faults.is_empty() =>
                {
                    failed += 1;
                    if failed == times {
                        finding.symptom = symptom.clone();
                        finding.best = trial;
                        return Ok(true);
                    }
                }
                _ => stayed_away += 1,
            }
        }
        Ok(false)
    }
}

/// The faults that the client has met so far.
fn fired(stage: &dyn Stage, faults: &[Injection]) -> Vec<Injection> {
    let listing = stage.steering().lock().rules.listing();
    let has_fired = |fault: &&Injection| {
        listing
            .rules
            .iter()
            .chain(&listing.spent)
            .any(|listed| listed.fired > 0 && listed.rule == fault.rule)
    };
    faults.iter().filter(has_fired).cloned().collect()
}
