//! Shows the progress of a campaign: as a bar on a terminal, and as an occasional line in a CI log.

use std::io::Write;

use indicatif::{ProgressBar, ProgressStyle};

use super::CampaignResults;

/// Without a terminal, a campaign prints at most this many lines of progress.
const MAX_PROGRESS_LINES: u32 = 10;

/// The progress of the trials, on stderr.
pub struct ProgressDisplay {
    bar: ProgressBar,
    total_runs: u32,
}

impl ProgressDisplay {
    pub fn new(total_runs: u32) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        Self {
            bar: ProgressBar::new(total_runs.into()).with_style(style),
            total_runs,
        }
    }

    /// Counts one more finished trial, and shows the counts of `results`.
    pub fn advance(&self, results: &CampaignResults) {
        self.bar.inc(1);
        let done = self.bar.position();
        let line = format!("{done} of {} runs: {}", self.total_runs, results.counts);
        let runs_per_line = self.total_runs.div_ceil(MAX_PROGRESS_LINES);
        if !self.bar.is_hidden() {
            self.bar.set_message(line);
        } else if done.is_multiple_of(runs_per_line.into()) {
            let _ = writeln!(std::io::stderr(), "{line}");
        }
    }

    /// Removes the bar, and announces the shrinking if there are findings.
    pub fn finish(&self, finding_count: usize) {
        self.bar.finish_and_clear();
        if finding_count > 0 {
            let _ = writeln!(std::io::stderr(), "findings to shrink: {finding_count}");
        }
    }
}
