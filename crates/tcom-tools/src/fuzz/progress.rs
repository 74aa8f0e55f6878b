//! A bar on a terminal, and a line now and then in a CI log.

use std::io::Write;

use indicatif::{ProgressBar, ProgressStyle};

use super::Results;

const LINES: u32 = 10;

pub struct Progress {
    bar: ProgressBar,
    runs: u32,
}

impl Progress {
    pub fn new(runs: u32) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        Self {
            bar: ProgressBar::new(runs.into()).with_style(style),
            runs,
        }
    }

    pub fn show(&self, results: &Results) {
        self.bar.inc(1);
        let line = format!(
            "{} of {} runs: {}",
            self.bar.position(),
            self.runs,
            results.tally()
        );
        if !self.bar.is_hidden() {
            self.bar.set_message(line);
        } else if self
            .bar
            .position()
            .is_multiple_of(self.runs.div_ceil(LINES).into())
        {
            let _ = writeln!(std::io::stderr(), "{line}");
        }
    }

    pub fn finish(&self, findings: usize) {
        self.bar.finish_and_clear();
        if findings > 0 {
            let _ = writeln!(std::io::stderr(), "findings to shrink: {findings}");
        }
    }
}
