//! Logs and counts notices, and decides whether a notice fails its request or the run.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use backend_api::{Allowed, Notice, NoticeKind};
use tcom_protocol::{Failure, Reply, Request};

/// Maximum number of distinct notices in a report. A client can invent names without end.
const MAX_DISTINCT_NOTICES: usize = 1000;
const STRICT_REFUSAL_PREFIX: &str = "Refused under --strict: ";
const REFUSAL_PREFIX: &str = "Refused by beamng-mock: ";

/// Selects the notices that turn the reply to their request into an error. A notice of an allowed
/// kind is never refused.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum RefusalPolicy {
    /// No notice is refused. The owner of the server fails the run at its end instead.
    #[default]
    Never,
    /// Every notice that is not harmless is refused.
    UnlessHarmless,
    /// Every notice is refused, as under `--strict`.
    Always,
}

/// Collects the notices of one server. All clones refer to the same notices.
#[derive(Debug, Clone, Default)]
pub struct Notices {
    policy: RefusalPolicy,
    allowed: Arc<[Allowed]>,
    /// Whether notices are kept out of the log.
    is_silent: bool,
    reports: Arc<Mutex<Reports>>,
}

#[derive(Debug, Default)]
struct Reports {
    since_start: NoticeReport,
    since_reset: NoticeReport,
    /// The notices from before the server began to listen, which a reset keeps.
    baseline: NoticeReport,
    first_refusal: Option<Failure>,
}

/// The notices that were raised during some period.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NoticeReport {
    /// Each distinct notice with how often it was raised, oldest first.
    pub counts: Vec<(Notice, u64)>,
    /// How many more notices were raised once the list was full.
    pub dropped: u64,
}

impl NoticeReport {
    /// Counts a notice. Returns true if the notice is new and has been added to the list.
    fn add(&mut self, notice: &Notice) -> bool {
        if let Some((_, count)) = self.counts.iter_mut().find(|(known, _)| known == notice) {
            *count += 1;
            return false;
        }
        // A full list still takes the first notice of each kind and severity, because that notice
        // may be the one that fails the run.
        let is_similar = |(known, _): &(Notice, u64)| {
            known.kind == notice.kind && known.is_harmless == notice.is_harmless
        };
        if self.counts.len() >= MAX_DISTINCT_NOTICES && self.counts.iter().any(is_similar) {
            self.dropped += 1;
            return false;
        }
        self.counts.push((notice.clone(), 1));
        true
    }
}

impl Notices {
    /// Creates an empty collection. Notices that are `allowed` fail neither their request nor the
    /// run.
    pub fn new(policy: RefusalPolicy, allowed: &[Allowed]) -> Self {
        Self {
            policy,
            allowed: allowed.into(),
            is_silent: false,
            reports: Arc::default(),
        }
    }

    /// Creates a list that neither refuses nor logs, for notices that may turn out not to matter.
    pub fn held_back() -> Self {
        Self {
            is_silent: true,
            ..Self::default()
        }
    }

    /// Counts a notice, and logs it the first time. If the policy refuses the notice, returns the
    /// error with which its request must fail.
    pub fn raise(&self, notice: Notice) -> Result<(), Failure> {
        let is_refused = match self.policy {
            RefusalPolicy::Never => false,
            RefusalPolicy::UnlessHarmless => self.fails_run(&notice),
            RefusalPolicy::Always => !self.allows(notice.kind),
        };
        if !is_refused {
            self.count(notice);
            return Ok(());
        }

        let prefix = if self.policy == RefusalPolicy::Always {
            STRICT_REFUSAL_PREFIX
        } else {
            REFUSAL_PREFIX
        };
        // A refusal that has ended a Lua chunk comes back inside that chunk's error. The refusal
        // has been counted already, and is passed on as it is.
        if notice.kind == NoticeKind::Lua
            && let Some(start) = notice.message.find(prefix)
        {
            return Err(Failure::error(&notice.message[start..]));
        }
        let failure = Failure::error(format!("{prefix}{}. {}", notice.message, notice.remedy()));
        self.count(notice);
        self.lock()
            .first_refusal
            .get_or_insert_with(|| failure.clone());
        Err(failure)
    }

    /// The error with which the first refused notice was answered, if any was refused.
    pub fn first_refusal(&self) -> Option<Failure> {
        self.lock().first_refusal.clone()
    }

    /// Counts a notice that is too late to refuse, and logs it the first time since the last reset.
    pub fn count(&self, notice: Notice) {
        let mut reports = self.lock();
        reports.since_start.add(&notice);
        let is_new = reports.since_reset.add(&notice);
        if is_new && !self.is_silent {
            tracing::warn!("notice ({}): {}", notice.kind, notice.message);
        }
    }

    /// Makes the notices so far the baseline that each reset returns to.
    pub fn set_baseline(&self) {
        let mut reports = self.lock();
        reports.baseline = reports.since_reset.clone();
    }

    /// Returns the report since the last reset to the baseline.
    pub(crate) fn reset(&self) {
        let mut reports = self.lock();
        reports.since_reset = reports.baseline.clone();
    }

    /// Forgets all notices except those from start-up. Unlike a reset, this also clears the report
    /// since the start, on which the run's verdict rests.
    pub fn clear(&self) {
        let mut reports = self.lock();
        reports.since_reset = reports.baseline.clone();
        reports.since_start = reports.baseline.clone();
    }

    /// Counts an `unseen` notice if there is an error among the replies to a request whose client
    /// does not wait for them.
    pub(crate) fn count_unseen_error(&self, request: &Request, replies: &[Reply]) {
        let Some(error) = replies.iter().find_map(Reply::error_text) else {
            return;
        };
        let kind = request.kind().unwrap_or_default();
        let cause = error.lines().last().unwrap_or_default();
        self.count(Notice::new(
            NoticeKind::Unseen,
            format!("{kind} failed, and its client cannot know: {cause}"),
        ));
    }

    /// Whether a run in which this notice is raised has failed.
    pub fn fails_run(&self, notice: &Notice) -> bool {
        !notice.is_harmless && !self.allows(notice.kind)
    }

    /// Whether a notice of this kind that fails the run also reaches a client as an error reply.
    pub fn is_reported_to_clients(&self, kind: NoticeKind) -> bool {
        self.policy != RefusalPolicy::Never
            && !matches!(kind, NoticeKind::Unseen | NoticeKind::Rule)
    }

    fn allows(&self, kind: NoticeKind) -> bool {
        self.allowed.iter().any(|allowed| allowed.covers(kind))
    }

    /// Returns the notices from start-up, and those that were raised since the last reset.
    pub fn report_since_reset(&self) -> NoticeReport {
        self.lock().since_reset.clone()
    }

    /// Returns the notices that were raised since the server started, across all resets.
    pub fn report_since_start(&self) -> NoticeReport {
        self.lock().since_start.clone()
    }

    fn lock(&self) -> MutexGuard<'_, Reports> {
        self.reports.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_list_still_counts_refuses_and_keeps_what_fails_the_run() {
        let notices = Notices::new(RefusalPolicy::Always, &[Allowed::Kind(NoticeKind::Level)]);
        let numbered = |number: usize| Notice::new(NoticeKind::Level, number.to_string());
        for number in 0..MAX_DISTINCT_NOTICES + 5 {
            notices.raise(numbered(number)).unwrap();
        }
        notices.raise(numbered(0)).unwrap();
        let late = Notice::new(NoticeKind::Model, "late");
        assert!(notices.raise(late.clone()).is_err());

        let report = notices.report_since_reset();
        assert_eq!(report.counts[0], (numbered(0), 2));
        assert_eq!(report.dropped, 5);
        assert_eq!(report.counts[MAX_DISTINCT_NOTICES..], [(late, 1)]);
    }

    #[test]
    fn each_policy_refuses_its_own_notices() {
        let is_refused = |policy, allowed: &[Allowed]| {
            let notices = [
                Notice::new(NoticeKind::Ai, "made up"),
                Notice::harmless(NoticeKind::Ai, "as in the game"),
            ];
            notices.map(|notice| Notices::new(policy, allowed).raise(notice).is_err())
        };
        assert_eq!(is_refused(RefusalPolicy::Never, &[]), [false, false]);
        assert_eq!(
            is_refused(RefusalPolicy::UnlessHarmless, &[]),
            [true, false]
        );
        assert_eq!(is_refused(RefusalPolicy::Always, &[]), [true, true]);
        assert_eq!(
            is_refused(RefusalPolicy::Always, &[Allowed::All]),
            [false, false]
        );
    }
}
