//! Runs frames, and answers the `Step` that waits for them.

use backend_api::Pace;
use tcom_protocol::Failure;

use super::Engine;
use super::effects::{catch_panic, report_bug};
use crate::frontend::Response;

/// A `Step` whose frames are running.
pub(super) struct AwaitedStep {
    pub response: Response,
    /// The number of frames that the step has asked for.
    pub frames: u32,
}

impl Engine<'_> {
    /// The pace at which frames come. A capture that is being played needs frames even in a pause.
    pub(crate) fn pace(&self) -> Pace {
        let pace = self.backend.pace();
        Pace {
            running: pace.running || self.playback.is_some(),
            ..pace
        }
    }

    /// Runs one frame that is due: the world's, and then that of a capture that is being played.
    pub(crate) fn run_due_frame(&mut self) {
        if self.does_frame_move_world() {
            match catch_panic(|| self.backend.run_frame()) {
                Some(effects) => self.apply_background_effects(effects),
                None => self.on_frame_panic(),
            }
        }
        self.advance_playback();
        if let Some(count) = &mut self.frontend.clients.world_frame {
            *count += 1;
        }
    }

    fn on_frame_panic(&mut self) {
        let failure = report_bug(&self.frontend.notices, "a frame");
        if let Some(step) = &mut self.awaited_step {
            step.response.replies = vec![failure.into()];
        }
        self.clock.cancel_all_pending();
        self.is_stalled = true;
    }

    /// Ends a slice of frames: raises their notices, and answers the `Step` that they complete.
    pub(super) fn finish_frames(&mut self) {
        self.raise_late_notices();

        if self.clock.is_stepping() {
            self.cancel_abandoned_step();
            return;
        }

        match self.awaited_step.take() {
            Some(step) => self.answer_step(step.response),
            // Streams are rendered no faster than that can be done.
            None if self.jobs.is_idle() => {
                let effects = self.backend.finish_frames();
                self.apply_background_effects(effects);
            }
            None => {}
        }
    }

    /// Sends the ack of a `Step` once the clients' shared memory shows the step's last frame.
    fn answer_step(&mut self, response: Response) {
        let effects = self.backend.finish_frames();
        match self.apply_background_effects_but_job(effects) {
            Some(job) => self.jobs.push(job, Some(response)),
            None if self.jobs.is_idle() => self.send(response),
            // An empty job keeps the ack behind the jobs that are under way.
            None => self.jobs.push(Box::new(Vec::new), Some(response)),
        }
    }

    /// Gives up the rest of a step whose client has left, so that an interrupted script does not
    /// keep the next one waiting.
    fn cancel_abandoned_step(&mut self) {
        let clients = &self.frontend.clients;
        let is_abandoned = |step: &mut AwaitedStep| match &step.response.reply_to {
            Some(done) => done.is_abandoned(),
            None => clients
                .get(step.response.socket)
                .is_none_or(|client| client.has_ended),
        };
        let Some(mut step) = self.awaited_step.take_if(is_abandoned) else {
            return;
        };

        self.clock.cancel_pending(step.frames.into());
        let text = "The step was cut short, because its client closed its end of the socket.";
        step.response.replies = vec![Failure::error(text).into()];
        self.send(step.response);
    }
}
