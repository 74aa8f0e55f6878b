//! `--on-miss sim`: a second backend that gets every request, so that it can answer any miss.

use std::collections::BTreeSet;

use tcom_protocol::{Backend, Call, Direct, Failure, Host, Notice, Reply};

/// Maximum number of notices that are held back. Notices quote names, and a client can invent those
/// without end.
const MAX_UNREPORTED_NOTICES: usize = 1000;

/// The backend that answers the misses of a replay.
pub(crate) struct Fallback {
    pub backend: Box<dyn Backend>,
    /// Calls the backend without a server, so that it opens no ports of its own.
    direct: Direct,
    /// The backend's notices, which are held back until one of its replies is used.
    unreported_notices: BTreeSet<Notice>,
}

impl Fallback {
    pub fn new(backend: Box<dyn Backend>) -> Self {
        Self {
            backend,
            direct: Direct::default(),
            unreported_notices: BTreeSet::new(),
        }
    }

    /// Passes a request to the backend. Returns its replies, which are used only after a miss.
    pub fn handle(&mut self, vehicle: Option<&str>, call: Call, host: &mut dyn Host) -> Vec<Reply> {
        let mut hold_back = |notice| {
            if self.unreported_notices.len() < MAX_UNREPORTED_NOTICES {
                self.unreported_notices.insert(notice);
            }
            Ok(())
        };
        let answer = self.direct.call(
            &mut *self.backend,
            vehicle,
            call.request,
            call.dialect,
            &mut hold_back,
        );
        host.step(answer.frames);
        answer.replies
    }

    /// Raises the notices that were held back.
    pub fn report_notices(&mut self, host: &mut dyn Host) -> Result<(), Failure> {
        for notice in std::mem::take(&mut self.unreported_notices) {
            host.notice(notice)?;
        }
        Ok(())
    }

    /// Restarts the backend, as `Quit` does.
    pub fn restart(&mut self) {
        self.direct.restart(&mut *self.backend);
    }
}
