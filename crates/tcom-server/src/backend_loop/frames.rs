//! Runs simulation frames, and completes the responses that wait for frames or for a job.

use std::time::Instant;

use tcom_protocol::{Failure, JobOutput, Notice, NoticeKind};

use super::{BackendLoop, TIME_SLICE, catch_panic, report_panic};
use crate::Notices;
use crate::blocking_queue::FinishedJob;
use crate::exchange::Response;

/// A `Step` whose response waits until its frames have run.
pub struct PendingStep {
    pub response: Response,
    /// The number of frames that the `Step` has asked for.
    pub frames: u32,
}

impl BackendLoop<'_> {
    /// Runs the frames that are due, for up to one time slice, and answers the `Step` that they
    /// complete. Returns the time at which the last frame ended.
    pub(super) fn run_frames(&mut self) -> Instant {
        let mut now = self.update_clock();
        let deadline = now + TIME_SLICE;
        while now <= deadline && self.clock.take_frame() {
            self.run_one_frame();
            now = self.update_clock();
        }

        for notice in self.backend.take_notices() {
            let response = self.pending_step.as_mut().map(|step| &mut step.response);
            raise_late_notice(&self.notices, notice, response);
        }

        if self.clock.is_stepping() {
            self.cancel_step_if_abandoned();
        } else if let Some(step) = self.pending_step.take() {
            self.finish_step(step.response);
        } else if self.jobs.is_idle()
            && let Some(job) = self.backend.take_work()
        {
            // Streaming sensors are rendered once for a whole `Step`, and only when the last
            // rendering is done.
            self.jobs.push(job, None);
        }
        now
    }

    fn run_one_frame(&mut self) {
        let result = catch_panic(&self.notices, "a frame", || self.backend.run_frame());
        if let Err(failure) = result {
            if let Some(step) = &mut self.pending_step {
                step.response.replies = vec![failure.into()];
            }
            self.clock.cancel_all_pending();
            self.has_frame_panicked = true;
        }
        if let Some(world_frame) = &mut self.network.clients.world_frame {
            *world_frame += 1;
        }
    }

    /// Cuts the pending `Step` short if its sender has gone, so that an interrupted script does not
    /// keep the next one waiting.
    fn cancel_step_if_abandoned(&mut self) {
        let abandoned = self
            .pending_step
            .take_if(|step| self.network.has_requester_left(&step.response));
        let Some(mut step) = abandoned else {
            return;
        };
        self.clock.cancel_pending(step.frames.into());
        let failure = Failure::error(
            "The step was cut short, because its client closed its end of the socket.",
        );
        step.response.replies = vec![failure.into()];
        self.send(step.response);
    }

    /// Sends the response to a `Step` whose frames have run, once all rendering is done.
    fn finish_step(&mut self, response: Response) {
        if let Some(job) = self.backend.take_work() {
            self.jobs.push(job, Some(response));
        } else if self.jobs.is_idle() {
            self.send(response);
        } else {
            // An empty job makes the response wait for the jobs before it.
            self.jobs.push(Box::new(JobOutput::default), Some(response));
        }
    }

    /// Raises the notices of a finished job, and sends the response that has waited for the job.
    pub(super) fn on_job_finished(&mut self, finished: FinishedJob) {
        let mut response = finished.response;
        let output = finished.output.unwrap_or_else(|| JobOutput {
            replies: vec![report_panic(&self.notices, "a rendering").into()],
            notices: Vec::new(),
        });
        if let Some(response) = &mut response {
            response.replies.extend(output.replies);
        }
        for notice in output.notices {
            raise_late_notice(&self.notices, notice, response.as_mut());
        }
        if let Some(response) = response {
            self.send(response);
        }
    }
}

/// Raises a notice that has come up in a frame or a job, after its request was handled.
///
/// If the notice is refused, the error replaces the replies of `response`. Without a response no
/// client can be told, so an `unseen` notice fails the run instead.
fn raise_late_notice(notices: &Notices, notice: Notice, response: Option<&mut Response>) {
    let unseen = Notice::new(
        NoticeKind::Unseen,
        format!("no client can know that {}", notice.message),
    );
    if let Err(failure) = notices.raise(notice) {
        match response {
            Some(response) => response.replies = vec![failure.into()],
            None => notices.count(unseen),
        }
    }
}
