//! `--on-miss sim`: another backend that hears every request, so that it can answer any.

use std::collections::BTreeSet;

use tcom_protocol::{Backend, Call, Direct, Failure, Host, Notice, Reply};

/// A client can invent names without end.
const MAX_UNTOLD: usize = 1000;

pub(crate) struct Fallback {
    pub backend: Box<dyn Backend>,
    pub direct: Direct,
    /// What it has invented. That matters only once one of its answers is used.
    untold: BTreeSet<Notice>,
}

impl Fallback {
    pub fn new(backend: Box<dyn Backend>) -> Self {
        Self {
            backend,
            direct: Direct::default(),
            untold: BTreeSet::new(),
        }
    }

    /// Its replies, should they be needed.
    pub fn feed(&mut self, vehicle: Option<&str>, call: Call, host: &mut dyn Host) -> Vec<Reply> {
        let mut keep = |notice| {
            self.untold
                .extend((self.untold.len() < MAX_UNTOLD).then_some(notice));
            Ok(())
        };
        let answer = self.direct.call(
            &mut *self.backend,
            vehicle,
            call.request,
            call.dialect,
            &mut keep,
        );
        host.step(answer.frames);
        answer.replies
    }

    pub fn own_up(&mut self, host: &mut dyn Host) -> Result<(), Failure> {
        std::mem::take(&mut self.untold)
            .into_iter()
            .try_for_each(|notice| host.notice(notice))
    }
}
