//! Where notices are logged and counted, and where it is decided whether one fails its request or
//! the run.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tcom_protocol::{Allowed, Failure, Notice, NoticeKind, Reply, Request};

/// A client can invent names without end, so only this many different notices are kept.
const MAX_DISTINCT: usize = 1000;
const STRICT_REFUSAL: &str = "Refused under --strict: ";
const REFUSAL: &str = "Refused by beamng-mock: ";

/// Which notices turn their request's reply into an error.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Refusal {
    /// None does. The owner of the server fails the run at its end.
    #[default]
    Never,
    /// All that are not harmless do.
    OfMadeUp,
    /// All do, as under `--strict`.
    OfAll,
}

/// The notices of one server. Clones share them.
#[derive(Debug, Clone, Default)]
pub struct Notices {
    refusal: Refusal,
    allowed: Arc<[Allowed]>,
    reports: Arc<Mutex<Reports>>,
}

#[derive(Debug, Default)]
struct Reports {
    since_start: NoticeReport,
    since_reset: NoticeReport,
    /// What a reset goes back to.
    of_start: NoticeReport,
}

/// All that was raised so far.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NoticeReport {
    /// Each notice and how often it was raised, oldest first.
    pub counted: Vec<(Notice, u64)>,
    /// How many more were raised once the list was full.
    pub dropped: u64,
}

impl NoticeReport {
    /// Whether it is a new one, and is listed.
    fn count(&mut self, notice: &Notice) -> bool {
        if let Some((_, count)) = self.counted.iter_mut().find(|(known, _)| known == notice) {
            *count += 1;
            return false;
        }
        // A full list still takes the first of each sort, which may be the one that fails the run.
        let is_alike = |(known, _): &(Notice, u64)| {
            known.kind == notice.kind && known.is_harmless == notice.is_harmless
        };
        if self.counted.len() >= MAX_DISTINCT && self.counted.iter().any(is_alike) {
            self.dropped += 1;
            return false;
        }
        self.counted.push((notice.clone(), 1));
        true
    }
}

impl Notices {
    /// An empty list. Notices that are `allowed` fail neither their request nor the run.
    pub fn new(refusal: Refusal, allowed: &[Allowed]) -> Self {
        Self {
            refusal,
            allowed: allowed.into(),
            reports: Arc::default(),
        }
    }

    /// Counts a notice, and logs it the first time. Fails if its request must.
    pub fn raise(&self, notice: Notice) -> Result<(), Failure> {
        let is_refused = match self.refusal {
            Refusal::Never => false,
            Refusal::OfMadeUp => self.fails_run(&notice),
            Refusal::OfAll => !self.allows(notice.kind),
        };
        if !is_refused {
            self.count(notice);
            return Ok(());
        }
        let opening = if self.refusal == Refusal::OfAll {
            STRICT_REFUSAL
        } else {
            REFUSAL
        };
        // A refusal that has ended a Lua chunk comes back as that chunk's error.
        if let Some(start) = notice
            .message
            .find(opening)
            .filter(|_| notice.kind == NoticeKind::Lua)
        {
            return Err(Failure::error(&notice.message[start..]));
        }
        let failure = Failure::error(format!("{opening}{}. {}", notice.message, notice.remedy()));
        self.count(notice);
        Err(failure)
    }

    /// Counts a notice of something that cannot be refused any more.
    pub fn count(&self, notice: Notice) {
        let mut reports = self.lock();
        reports.since_start.count(&notice);
        if reports.since_reset.count(&notice) {
            tracing::warn!("notice ({}): {}", notice.kind, notice.message);
        }
    }

    pub(crate) fn keep_as_start(&self) {
        let mut reports = self.lock();
        reports.of_start = reports.since_reset.clone();
    }

    pub(crate) fn reset(&self) {
        let mut reports = self.lock();
        reports.since_reset = reports.of_start.clone();
    }

    /// Forgets all but the notices of the start, even those that a reset keeps for the verdict.
    pub fn forget(&self) {
        let mut reports = self.lock();
        reports.since_reset = reports.of_start.clone();
        reports.since_start = reports.of_start.clone();
    }

    /// Counts the error, if any, among the replies to a request whose client does not wait for
    /// them.
    pub(crate) fn count_unseen(&self, request: &Request, replies: &[Reply]) {
        if let Some(error) = replies.iter().find_map(Reply::error_text) {
            let (kind, cause) = (
                request.kind().unwrap_or_default(),
                error.lines().last().unwrap_or_default(),
            );
            self.count(Notice::new(
                NoticeKind::Unseen,
                format!("{kind} failed, and its client cannot know: {cause}"),
            ));
        }
    }

    /// Whether a run in which this notice is raised has failed.
    pub fn fails_run(&self, notice: &Notice) -> bool {
        !notice.is_harmless && !self.allows(notice.kind)
    }

    /// Whether the clients were told of such a notice by an error reply, if it fails the run.
    pub fn tells_clients(&self, kind: NoticeKind) -> bool {
        self.refusal != Refusal::Never && !matches!(kind, NoticeKind::Unseen | NoticeKind::Rule)
    }

    fn allows(&self, kind: NoticeKind) -> bool {
        self.allowed.iter().any(|allowed| allowed.covers(kind))
    }

    /// All that was raised since the last reset.
    pub fn report(&self) -> NoticeReport {
        self.lock().since_reset.clone()
    }

    /// All that was ever raised.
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
        let notices = Notices::new(Refusal::OfAll, &[Allowed::Kind(NoticeKind::Level)]);
        let numbered = |number: usize| Notice::new(NoticeKind::Level, number.to_string());
        (0..MAX_DISTINCT + 5)
            .chain([0])
            .for_each(|number| notices.raise(numbered(number)).unwrap());
        assert!(
            notices
                .raise(Notice::new(NoticeKind::Model, "late"))
                .is_err()
        );
        let report = notices.report();
        assert_eq!((&report.counted[0], report.dropped), (&(numbered(0), 2), 5));
        assert_eq!(
            report.counted[MAX_DISTINCT..],
            [(Notice::new(NoticeKind::Model, "late"), 1)]
        );
    }

    #[test]
    fn each_setting_refuses_its_own_notices() {
        let is_refused = |refusal, allowed: &[Allowed]| {
            let both = [
                Notice::new(NoticeKind::Ai, "made up"),
                Notice::harmless(NoticeKind::Ai, "as in the game"),
            ];
            both.map(|notice| Notices::new(refusal, allowed).raise(notice).is_err())
        };
        assert_eq!(is_refused(Refusal::Never, &[]), [false, false]);
        assert_eq!(is_refused(Refusal::OfMadeUp, &[]), [true, false]);
        assert_eq!(is_refused(Refusal::OfAll, &[]), [true, true]);
        assert_eq!(is_refused(Refusal::OfAll, &[Allowed::All]), [false, false]);
    }
}
