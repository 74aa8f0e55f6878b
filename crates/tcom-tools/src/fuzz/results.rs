//! Counts the trials of a campaign, and groups their failures into findings.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use backend_api::Notice;
use tcom_protocol::printable;
use tcom_rules::Journal;

use super::outcome::{Symptom, TrialOutcome};
use super::{Campaign, Confirmation, Finding, Trial};

/// The results of a fuzzing campaign.
pub struct CampaignResults {
    /// The client's command line, in printable form.
    pub(super) command: String,
    pub(super) seed: u64,
    /// The time after its last fault at which a run counted as hung.
    pub(super) timeout: Duration,
    pub(super) counts: TrialCounts,
    /// The counts of the trials in which exactly one fault has fired, by that fault's name.
    pub(super) counts_by_fault: BTreeMap<&'static str, TrialCounts>,
    /// The number of requests of each type in the clean run.
    pub(super) request_types: BTreeMap<String, u32>,
    /// The notices of the clean run, with their counts.
    pub(super) notices: Vec<(Notice, u64)>,
    pub(super) findings: Vec<Finding>,
    /// Failures after a fault that did not come again under the same rules.
    pub(super) unrepeated: Vec<Finding>,
    /// Failures that did come again, but of a client that also fails without a fault.
    pub(super) suspect: Vec<Finding>,
    /// The ways in which trials have failed before any fault fired, each with the output of the
    /// first such trial.
    pub(super) faultless_failures: Vec<(Symptom, String)>,
    /// The reason why the second clean run has failed, if it has.
    pub second_clean_failure: Option<String>,
}

/// How many trials have ended in each way. `Display` lists all five counts.
#[derive(Default)]
pub(super) struct TrialCounts {
    pub passed: u32,
    pub failed_as_expected: u32,
    pub crashed: u32,
    pub hung: u32,
    /// The trials that have ended, in any way, before a fault fired.
    pub met_no_fault: u32,
}

impl TrialCounts {
    fn add(&mut self, trial: &Trial) {
        if trial.faults.is_empty() {
            self.met_no_fault += 1;
            return;
        }
        match &trial.outcome {
            TrialOutcome::Passed => self.passed += 1,
            TrialOutcome::FailedAsExpected => self.failed_as_expected += 1,
            TrialOutcome::Failed(symptom) if symptom.is_hang => self.hung += 1,
            TrialOutcome::Failed(_) => self.crashed += 1,
        }
    }

    pub fn total(&self) -> u32 {
        self.passed + self.failed_as_expected + self.crashed + self.hung + self.met_no_fault
    }
}

impl fmt::Display for TrialCounts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "{} passed, {} failed as expected, {} crashed, {} hung, {} met no fault",
            self.passed, self.failed_as_expected, self.crashed, self.hung, self.met_no_fault
        )
    }
}

impl CampaignResults {
    /// Creates results without any trial, from the journal and the notices of the clean run.
    pub(super) fn new(campaign: &Campaign, journal: &Journal, notices: Vec<(Notice, u64)>) -> Self {
        let mut request_types = BTreeMap::new();
        for entry in journal.entries() {
            let kind = printable(entry.request()["type"].as_text().unwrap_or("(none)"));
            *request_types.entry(kind).or_default() += 1;
        }
        let words: Vec<_> = campaign
            .command
            .iter()
            .map(|word| printable(&word.to_string_lossy()))
            .collect();
        Self {
            command: words.join(" "),
            seed: campaign.seed,
            timeout: Duration::ZERO,
            counts: TrialCounts::default(),
            counts_by_fault: BTreeMap::new(),
            request_types,
            notices,
            findings: Vec::new(),
            unrepeated: Vec::new(),
            suspect: Vec::new(),
            faultless_failures: Vec::new(),
            second_clean_failure: None,
        }
    }

    /// Counts a trial, and adds its failure to a finding. `index` is the trial's position in the
    /// order of planning, so that the findings do not depend on the order in which trials end.
    pub(super) fn add_trial(&mut self, index: usize, trial: Trial) {
        self.counts.add(&trial);
        if let [only] = &trial.faults[..] {
            let counts = self.counts_by_fault.entry(only.fault.name).or_default();
            counts.add(&trial);
        }

        let TrialOutcome::Failed(symptom) = trial.outcome.clone() else {
            return;
        };
        if trial.faults.is_empty() {
            if !self.occurs_without_fault(&symptom) {
                self.faultless_failures.push((symptom, trial.output));
            }
            return;
        }

        let Some(finding) = self.finding_with(&symptom) else {
            self.findings.push(Finding {
                symptom,
                runs: 1,
                smallest: trial,
                smallest_index: index,
                confirmation: Confirmation::Pending,
            });
            return;
        };
        finding.runs += 1;
        if (trial.faults.len(), index) < (finding.smallest.faults.len(), finding.smallest_index) {
            finding.smallest = trial;
            finding.smallest_index = index;
        }
    }

    /// Files a finding again after shrinking, which may have given it the symptom of another.
    pub(super) fn add_shrunk(&mut self, finding: Finding) {
        if finding.confirmation == Confirmation::NotRepeated {
            self.unrepeated.push(finding);
        } else if self.occurs_without_fault(&finding.symptom) {
            self.suspect.push(finding);
        } else if let Some(same) = self.finding_with(&finding.symptom) {
            same.runs += finding.runs;
        } else {
            self.findings.push(finding);
        }
    }

    /// Marks all findings as suspect, because the second clean run has failed for `cause`.
    pub(super) fn reject_all_findings(&mut self, cause: String) {
        self.suspect.append(&mut self.findings);
        self.second_clean_failure = Some(cause);
    }

    /// Whether a fault has made the client crash or hang, and has done so again unless a signal
    /// came first.
    pub fn has_findings(&self) -> bool {
        !self.findings.is_empty()
    }

    /// Whether most trials have met no fault, so that their passing shows nothing.
    pub fn is_inconclusive(&self) -> bool {
        2 * self.counts.met_no_fault > self.counts.total()
    }

    fn finding_with(&mut self, symptom: &Symptom) -> Option<&mut Finding> {
        self.findings
            .iter_mut()
            .find(|finding| finding.symptom == *symptom)
    }

    fn occurs_without_fault(&self, symptom: &Symptom) -> bool {
        self.faultless_failures
            .iter()
            .any(|(faultless, _)| faultless.is_same_failure(symptom))
    }
}
