//! Formats the failures of a run, and the notices that fail nothing.

use std::fmt::Write;

use beamng_mock::{Notices, RunFailure};

/// Logs the notices that fail nothing, and then the failures.
pub fn log(notices: &Notices, failures: &[RunFailure]) {
    let report = notices.report_since_start();
    let mut lines = String::new();
    for (notice, count) in &report.counts {
        if !notices.fails_run(notice) {
            lines += &format_line(*count, &notice.kind.to_string(), &notice.message);
        }
    }
    if report.dropped > 0 {
        let _ = writeln!(lines, "{:>6} more are not listed", report.dropped);
    }

    if !lines.is_empty() {
        tracing::warn!("notices that fail nothing:\n{}", lines.trim_end());
    }
    if !failures.is_empty() {
        tracing::error!("what fails the run:\n{}", format_list(failures).trim_end());
    }
}

/// Formats one notice or failure, with how often it has occurred.
pub fn format_line(count: u64, kind: &str, message: &str) -> String {
    format!("{count:>6} x {kind}: {message}\n")
}

/// Formats failures with their remedies. Consecutive failures with the same remedy show it once,
/// below the last of them.
pub fn format_list(failures: &[RunFailure]) -> String {
    let mut text = String::new();
    for group in failures.chunk_by(|one, next| one.remedy == next.remedy) {
        for failure in group {
            text += &format_line(failure.count, &failure.kind, &failure.message);
        }
        // The indent lines the remedy up with the kinds above it.
        let _ = writeln!(text, "{:>9}{}", "", group[0].remedy);
    }
    text
}
