//! Decides what fails a run. `serve -- COMMAND`, `check` and the pytest plugin all go by this one
//! list.

use backend_api::{Notice, NoticeKind};
use mock_admin::RunFailure;
use replay_backend::Summary;
use server_core::{NoticeReport, Notices};

use crate::OnMiss;

const MISS_REMEDY: &str = "Record it again, or see --match, --ignore, --tolerance and --on-miss";
const OMISSION_REMEDY: &str =
    "Send what the recorded client sent, or supply a new recording. To accept it: --allow replay";
const RECORDING_REMEDY: &str = "Remove that cause, and record it again";

/// Returns a failure for each notice in `report` that fails the run.
#[doc(hidden)]
pub fn notice_failures(notices: &Notices, report: &NoticeReport) -> Vec<RunFailure> {
    report
        .counts
        .iter()
        .filter(|(notice, _)| notices.fails_run(notice))
        .map(|(notice, count)| failure_from_notice(notice, *count))
        .collect()
}

fn failure_from_notice(notice: &Notice, count: u64) -> RunFailure {
    RunFailure {
        kind: notice.kind.to_string(),
        message: notice.message.clone(),
        count,
        remedy: notice.remedy(),
        is_omission: false,
    }
}

/// Returns the failures of a replay: requests that the recording could not answer (misses), and
/// recorded requests that no client has sent (omissions).
pub fn replay_failures(notices: &Notices, summary: Summary, on_miss: OnMiss) -> Vec<RunFailure> {
    let mut failures = Vec::new();

    // Under `--on-miss sim` the client is expected to depart from the recording.
    if on_miss == OnMiss::Error {
        for (message, count) in summary.misses {
            failures.push(RunFailure {
                kind: "miss".to_owned(),
                message,
                count,
                remedy: MISS_REMEDY.to_owned(),
                is_omission: false,
            });
        }
    }

    let omissions = if summary.was_used {
        summary.omissions
    } else {
        vec![("no client has used the replay".to_owned(), 1)]
    };
    for (message, count) in omissions {
        // An omission is judged as a notice, so that `--allow replay` can accept it.
        let notice = Notice::new(NoticeKind::Replay, message);
        if notices.fails_run(&notice) {
            failures.push(RunFailure {
                remedy: OMISSION_REMEDY.to_owned(),
                is_omission: true,
                ..failure_from_notice(&notice, count)
            });
        }
    }
    failures
}

/// Returns the failure of a recording that is incomplete because of `cause`.
pub fn recording_failure(cause: &str) -> RunFailure {
    RunFailure {
        kind: "recording".to_owned(),
        message: format!("the recording is incomplete: {cause}"),
        count: 1,
        remedy: RECORDING_REMEDY.to_owned(),
        is_omission: false,
    }
}
