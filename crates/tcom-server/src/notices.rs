//! Where notices are logged, counted and, under `--strict`, turned into errors.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tcom_protocol::{Failure, Notice, NoticeKind, Reply, Request};

/// A client can invent names without end, so only this many different notices are kept.
const MAX_DISTINCT: usize = 1000;
const REFUSAL: &str = "Refused under --strict: ";

/// The notices of one server. Clones share them.
#[derive(Debug, Clone, Default)]
pub struct Notices {
    /// Under `--strict`, the kinds that still pass.
    allowed: Option<Arc<[NoticeKind]>>,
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
        } else if self.counted.len() < MAX_DISTINCT {
            self.counted.push((notice.clone(), 1));
            return true;
        } else {
            self.dropped += 1;
        }
        false
    }
}

impl Notices {
    /// Notices that fail their request, unless they are of an `allowed` kind.
    pub fn strict(allowed: &[NoticeKind]) -> Self {
        Self { allowed: Some(allowed.into()), ..Self::default() }
    }

    /// Counts a notice, and logs it the first time. Fails if its request must.
    pub fn raise(&self, notice: Notice) -> Result<(), Failure> {
        let Notice { kind, message } = &notice;
        let is_refused = self.refuses(*kind);
        // A refusal that has ended a Lua chunk comes back as that chunk's error.
        if let Some(start) = message.find(REFUSAL).filter(|_| is_refused && *kind == NoticeKind::Lua) {
            return Err(Failure::error(&message[start..]));
        }
        let refusal = is_refused.then(|| format!("{REFUSAL}{message}. To accept it: --allow {kind}"));
        self.count(notice);
        refusal.map_or(Ok(()), |text| Err(Failure::error(text)))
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

    /// Counts the error, if any, among the replies to a request whose client does not wait for them.
    pub(crate) fn count_unseen(&self, request: &Request, replies: &[Reply]) {
        if let Some(error) = replies.iter().find_map(Reply::error_text) {
            let (kind, cause) = (request.kind().unwrap_or_default(), error.lines().last().unwrap_or_default());
            self.count(Notice::new(NoticeKind::Unseen, format!("{kind} failed, and its client cannot know: {cause}")));
        }
    }

    /// Whether a report holds a failure that no client has seen, and that `--strict` does not let pass.
    pub fn has_unseen_refusal(&self, report: &NoticeReport) -> bool {
        self.refuses(NoticeKind::Unseen) && report.counted.iter().any(|(seen, _)| seen.kind == NoticeKind::Unseen)
    }

    fn refuses(&self, kind: NoticeKind) -> bool {
        self.allowed.as_ref().is_some_and(|allowed| !allowed.contains(&kind))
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
    fn a_full_list_still_counts_and_still_refuses() {
        let notices = Notices::strict(&[NoticeKind::Level]);
        let numbered = |number: usize| Notice::new(NoticeKind::Level, number.to_string());
        (0..MAX_DISTINCT + 5).chain([0]).for_each(|number| notices.raise(numbered(number)).unwrap());
        assert!(notices.raise(Notice::new(NoticeKind::Model, "late")).is_err());
        let report = notices.report();
        assert_eq!((report.counted.len(), &report.counted[0], report.dropped), (MAX_DISTINCT, &(numbered(0), 2), 6));
    }
}
