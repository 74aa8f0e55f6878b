//! How long a thread has been busy.

use std::time::{Duration, Instant};

/// It must stay on the thread that started it.
#[derive(Debug, Clone, Copy)]
pub struct Stopwatch {
    wall: Instant,
    busy: Option<Duration>,
}

impl Stopwatch {
    /// Starts it.
    pub fn start() -> Self {
        Self {
            wall: Instant::now(),
            busy: thread_time(),
        }
    }

    /// Whether the thread has worked for that long. Where the system can tell, waiting for a core
    /// does not count.
    pub fn has_run_for(&self, span: Duration) -> bool {
        // The wall clock is far cheaper to read, and never behind.
        self.wall.elapsed() >= span
            && self
                .busy
                .zip(thread_time())
                .is_none_or(|(then, now)| now.saturating_sub(then) >= span)
    }
}

#[cfg(unix)]
fn thread_time() -> Option<Duration> {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime)
        .try_into()
        .ok()
}

#[cfg(not(unix))]
fn thread_time() -> Option<Duration> {
    None
}
