//! Measures the CPU time of the current thread.

use std::time::{Duration, Instant};

/// Measures how much CPU time a thread uses. The timer must stay on the thread that started it.
#[derive(Debug, Clone, Copy)]
pub struct ThreadCpuTimer {
    wall_start: Instant,
    /// `None` on a system that does not report a thread's CPU time.
    cpu_start: Option<Duration>,
}

impl ThreadCpuTimer {
    /// Starts a timer for the current thread.
    pub fn start() -> Self {
        Self {
            wall_start: Instant::now(),
            cpu_start: thread_cpu_time(),
        }
    }

    /// Returns whether the thread has run for `duration` since the timer started.
    ///
    /// Time spent waiting for a core does not count, unless the system reports only wall time.
    pub fn has_run_for(&self, duration: Duration) -> bool {
        // The wall clock is far cheaper to read, and is never behind the thread's CPU time.
        if self.wall_start.elapsed() < duration {
            return false;
        }
        match (self.cpu_start, thread_cpu_time()) {
            (Some(start), Some(now)) => now.saturating_sub(start) >= duration,
            _ => true,
        }
    }
}

#[cfg(unix)]
fn thread_cpu_time() -> Option<Duration> {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime)
        .try_into()
        .ok()
}

#[cfg(not(unix))]
fn thread_cpu_time() -> Option<Duration> {
    None
}
