//! Runs a backend's long jobs on another thread, one at a time and in order.

use std::collections::VecDeque;

use futures_util::FutureExt;
use tcom_protocol::{Job, JobOutput};
use tokio::task::{JoinHandle, spawn_blocking};

use crate::exchange::Response;

struct QueuedJob {
    job: Job,
    response: Option<Response>,
}

struct RunningJob {
    task: JoinHandle<JobOutput>,
    response: Option<Response>,
}

/// A job that has ended.
pub struct FinishedJob {
    /// The job's output, or `None` if the job has panicked.
    pub output: Option<JobOutput>,
    /// The response that has waited for the job, if any.
    pub response: Option<Response>,
}

/// A queue of jobs for tokio's blocking pool. Each job may hold a response back until it ends.
#[derive(Default)]
pub struct BlockingQueue {
    running: Option<RunningJob>,
    queued: VecDeque<QueuedJob>,
    finished: VecDeque<FinishedJob>,
}

impl BlockingQueue {
    /// Adds a job, which starts at once if no other is running. `response` comes back with the
    /// job's output.
    pub fn push(&mut self, job: Job, response: Option<Response>) {
        if self.is_idle() {
            self.start(job, response);
        } else {
            self.queued.push_back(QueuedJob { job, response });
        }
    }

    fn start(&mut self, job: Job, response: Option<Response>) {
        self.running = Some(RunningJob {
            task: spawn_blocking(job),
            response,
        });
    }

    /// Whether no job is running or queued.
    pub fn is_idle(&self) -> bool {
        self.running.is_none()
    }

    /// Whether a response waits for a running or queued job.
    pub fn holds_response(&self) -> bool {
        self.running
            .as_ref()
            .is_some_and(|running| running.response.is_some())
            || self.queued.iter().any(|queued| queued.response.is_some())
    }

    /// Waits for the running job to end, and starts the next. Never returns if the queue is idle.
    ///
    /// This method is cancel safe.
    pub async fn wait(&mut self) {
        let Some(running) = &mut self.running else {
            return std::future::pending().await;
        };
        let output = (&mut running.task).await.ok();
        let response = running.response.take();
        self.finished.push_back(FinishedJob { output, response });

        self.running = None;
        if let Some(next) = self.queued.pop_front() {
            self.start(next.job, next.response);
        }
    }

    /// Returns the oldest finished job, without waiting.
    pub fn pop_finished(&mut self) -> Option<FinishedJob> {
        if !self.is_idle() {
            // The running job may have ended while nothing was waiting for it.
            self.wait().now_or_never();
        }
        self.finished.pop_front()
    }
}
