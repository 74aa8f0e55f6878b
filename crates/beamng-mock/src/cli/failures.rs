//! Prints what has failed a run, and the notices that have not.

use std::fmt::Write;

use beamng_mock::{NoticeReport, Notices, RunFailure};

/// Logs the notices that fail nothing, and then the failures.
pub fn log(notices: &Notices, failures: &[RunFailure]) {
    let NoticeReport {
        counted, dropped, ..
    } = notices.report_since_start();
    let mut lines = String::new();
    for (notice, count) in counted
        .iter()
        .filter(|(notice, _)| !notices.fails_run(notice))
    {
        lines += &line(*count, &notice.kind.to_string(), &notice.message);
    }
    if dropped > 0 {
        let _ = writeln!(lines, "{dropped:>6} more are not listed");
    }
    if !lines.is_empty() {
        tracing::warn!("notices that fail nothing:\n{}", lines.trim_end());
    }
    if !failures.is_empty() {
        tracing::error!("what fails the run:\n{}", list(failures).trim_end());
    }
}

pub fn line(count: u64, kind: &str, message: &str) -> String {
    format!("{count:>6} x {kind}: {message}\n")
}

/// A remedy stands once, below the last failure of a series that it applies to.
pub fn list(failures: &[RunFailure]) -> String {
    let mut text = String::new();
    for series in failures.chunk_by(|one, next| one.remedy == next.remedy) {
        for RunFailure {
            count,
            kind,
            message,
            ..
        } in series
        {
            text += &line(*count, kind, message);
        }
        let _ = writeln!(text, "{:>9}{}", "", series[0].remedy);
    }
    text
}
