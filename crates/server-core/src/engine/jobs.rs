//! A backend's long work, which another thread does one job at a time and in order.

use std::collections::VecDeque;

use backend_api::Job;

use crate::frontend::Response;

struct QueuedJob {
    /// The job, which is `None` once it has been handed out.
    job: Option<Job>,
    /// The response that waits for the job.
    response: Option<Response>,
}

/// The jobs that are not done yet. Only the first can be running.
#[derive(Default)]
pub(super) struct JobQueue(VecDeque<QueuedJob>);

impl JobQueue {
    pub fn push(&mut self, job: Job, response: Option<Response>) {
        self.0.push_back(QueuedJob {
            job: Some(job),
            response,
        });
    }

    /// Hands out the next job, unless one is running.
    pub fn start_next(&mut self) -> Option<Job> {
        self.0.front_mut()?.job.take()
    }

    /// Takes the running job off the queue, and returns the response that has waited for it.
    pub fn finish(&mut self) -> Option<Response> {
        self.0.pop_front()?.response
    }

    pub fn is_idle(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a response waits for any of the jobs.
    pub fn holds_response(&self) -> bool {
        self.0.iter().any(|queued| queued.response.is_some())
    }
}
