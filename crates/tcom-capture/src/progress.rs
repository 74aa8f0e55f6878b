//! Progress reports and cancellation for long jobs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// Tracks the progress of a long job, and lets another thread cancel the job.
///
/// The readers of captures report their progress in bytes. All clones share one state.
#[derive(Debug, Clone, Default)]
pub struct Progress(Arc<State>);

#[derive(Debug, Default)]
struct State {
    done: AtomicU64,
    total: AtomicU64,
    is_cancelled: AtomicBool,
}

impl Progress {
    /// Starts a new stage of the job, which consists of `total` units of work.
    pub fn begin(&self, total: u64) {
        self.0.done.store(0, Ordering::Relaxed);
        self.0.total.store(total, Ordering::Relaxed);
    }

    /// Reports that `amount` more units of work are done.
    pub fn advance(&self, amount: u64) {
        self.0.done.fetch_add(amount, Ordering::Relaxed);
    }

    /// Returns how many units of the current stage are done, and how many it has in total.
    pub fn done_and_total(&self) -> [u64; 2] {
        [
            self.0.done.load(Ordering::Relaxed),
            self.0.total.load(Ordering::Relaxed),
        ]
    }

    /// Asks the job to stop. All further reads from its captures fail.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Ordering::Relaxed);
    }

    /// Returns whether [`Self::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Ordering::Relaxed)
    }
}
