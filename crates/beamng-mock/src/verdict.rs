//! Decides what fails a run. `serve -- COMMAND`, `check` and the pytest plugin all go by this one
//! list.

use mock_admin::RunFailure;
use replay_backend::Summary;
use tcom_protocol::{Notice, NoticeKind};
use tcom_server::{NoticeReport, Notices};

use crate::OnMiss;

/// The notices of a report that fail the run.
#[doc(hidden)]
pub fn notice_failures(notices: &Notices, report: &NoticeReport) -> Vec<RunFailure> {
    let failing = report
        .counted
        .iter()
        .filter(|(notice, _)| notices.fails_run(notice));
    failing
        .map(|(notice, count)| of_notice(notice, *count))
        .collect()
}

fn of_notice(notice: &Notice, count: u64) -> RunFailure {
    let (kind, message) = (notice.kind.to_string(), notice.message.clone());
    RunFailure {
        kind,
        message,
        count,
        remedy: notice.remedy(),
        is_omission: false,
    }
}

pub fn replay_failures(notices: &Notices, summary: Summary, on_miss: OnMiss) -> Vec<RunFailure> {
    let (mut failures, mut omissions) = (Vec::new(), summary.omissions);
    // A client that may be answered by the simulation is meant to leave the recording.
    if on_miss == OnMiss::Error {
        let remedy =
            "Record it again, or see --match, --ignore, --tolerance and --on-miss".to_owned();
        for (message, count) in summary.misses {
            failures.push(RunFailure {
                kind: "miss".to_owned(),
                message,
                count,
                remedy: remedy.clone(),
                is_omission: false,
            });
        }
    }
    if !summary.was_used {
        omissions = vec![("no client has used the replay".to_owned(), 1)];
    }
    for (message, count) in omissions {
        let notice = Notice::new(NoticeKind::Replay, message);
        if notices.fails_run(&notice) {
            let remedy = "Send what the recorded client sent, or supply a new recording. To accept it: --allow replay";
            failures.push(RunFailure {
                remedy: remedy.to_owned(),
                is_omission: true,
                ..of_notice(&notice, count)
            });
        }
    }
    failures
}

pub fn recording_failure(cause: &str) -> RunFailure {
    let (message, remedy) = (
        format!("the recording is incomplete: {cause}"),
        "Remove that cause, and record it again".to_owned(),
    );
    RunFailure {
        kind: "recording".to_owned(),
        message,
        count: 1,
        remedy,
        is_omission: false,
    }
}
