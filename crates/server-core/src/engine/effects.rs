//! Calls the backend, and carries out the effects that it returns.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use backend_api::{Effect, Job, Notice, NoticeKind, Origin, VehicleKey};
use tcom_capture::Delay;
use tcom_protocol::{Failure, Reply, Request};

use super::{Engine, FrameSlice};
use crate::Notices;
use crate::frontend::Response;

/// The number of recent late notices with which a new one is compared, to drop repeats.
const REPEAT_WINDOW: usize = 8;

/// The effects of one request that depend on the request's response, and so cannot be applied
/// singly.
#[derive(Default)]
pub(super) struct Served {
    pub replies: Vec<Reply>,
    pub delay: Option<Delay>,
    pub job: Option<Job>,
    pub frames: u32,
    /// The vehicles whose sockets are closed once the replies have been sent.
    pub removed_vehicles: Vec<VehicleKey>,
    pub quits: bool,
}

impl Served {
    pub fn from_replies(replies: Vec<Reply>) -> Self {
        Self {
            replies,
            ..Self::default()
        }
    }
}

impl Engine<'_> {
    /// Applies the effects that need not wait for anything, and collects the others.
    pub(super) fn apply_effects(&mut self, effects: Vec<Effect>) -> Served {
        let mut served = Served::default();
        for effect in effects {
            match effect {
                Effect::Reply(reply) => served.replies.push(reply),
                Effect::DelayReplies(delay) => served.delay = Some(delay),
                Effect::RunFrames(count) => served.frames += count,
                Effect::RunJob(job) => {
                    debug_assert!(
                        served.job.is_none(),
                        "a list of effects has at most one job"
                    );
                    served.job = Some(job);
                }
                Effect::Notice(notice) => add_late_notice(&mut self.late_notices, notice),
                Effect::CloseVehiclePort(vehicle) => {
                    self.frontend.stop_listening(vehicle);
                    self.local_vehicles.retain(|_, own| *own != vehicle);
                    served.removed_vehicles.push(vehicle);
                }
                Effect::PlayCapture(playback) => self.playback = Some(*playback),
                Effect::WakeAt(time) => self.backend_wakes_at = Some(time),
                Effect::Quit => served.quits = true,
            }
        }
        served
    }

    /// Applies the effects of a request, or answers it with an error if its handler has panicked.
    pub(super) fn apply_request_effects(
        &mut self,
        request: &Request,
        effects: Option<Vec<Effect>>,
    ) -> Served {
        let Some(effects) = effects else {
            let failure = report_bug(&self.frontend.notices, request.kind().unwrap_or_default());
            return Served::from_replies(vec![failure.into()]);
        };
        self.apply_effects(effects)
    }

    /// Applies effects that no request has caused, such as those of a frame.
    pub(super) fn apply_background_effects(&mut self, effects: Vec<Effect>) {
        // Most frames have no effect.
        if !effects.is_empty()
            && let Some(job) = self.apply_background_effects_but_job(effects)
        {
            self.jobs.push(job, None);
        }
    }

    /// Applies effects that no request has caused, and leaves their job, if any, to the caller.
    pub(super) fn apply_background_effects_but_job(&mut self, effects: Vec<Effect>) -> Option<Job> {
        let served = self.apply_effects(effects);
        self.close_sockets_of(&served.removed_vehicles);
        self.is_quitting |= served.quits;
        served.job
    }

    /// Applies what is left of a request's effects once its response is on its way.
    pub(super) fn finish_request(&mut self, served: Served, now: Instant) {
        self.close_sockets_of(&served.removed_vehicles);
        if served.frames > 0 {
            self.is_stalled = false;
            self.observe_clock(now);
            self.clock.add_pending(served.frames);
            self.add_playback_frames(served.frames);
            self.frame_slice = FrameSlice::Due;
        }
        if served.quits {
            self.quit(now);
        }
    }

    pub(super) fn close_sockets_of(&mut self, vehicles: &[VehicleKey]) {
        for vehicle in vehicles {
            self.frontend.clients.close_port(Origin::Vehicle(*vehicle));
        }
    }

    pub(crate) fn raise_late_notices(&mut self) {
        for notice in self.late_notices.drain(..) {
            let awaited = self.awaited_step.as_mut().map(|step| &mut step.response);
            raise_late(&self.frontend.notices, notice, awaited);
        }
    }
}

/// Keeps a notice to be raised after the next frames, unless it repeats a recent one. A Lua hook
/// may raise the same notice in every frame of a long step.
pub(super) fn add_late_notice(late_notices: &mut Vec<Notice>, notice: Notice) {
    let mut recent = late_notices.iter().rev().take(REPEAT_WINDOW);
    if !recent.any(|earlier| *earlier == notice) {
        late_notices.push(notice);
    }
}

/// Raises a notice of something that has already happened. If the notice is refused, it fails the
/// answer that a client waits for, or else the run.
pub(super) fn raise_late(notices: &Notices, notice: Notice, awaited: Option<&mut Response>) {
    let unseen = format!("no client can know that {}", notice.message);
    if let Err(failure) = notices.raise(notice) {
        match awaited {
            Some(response) => response.replies = vec![failure.into()],
            None => notices.count(Notice::new(NoticeKind::Unseen, unseen)),
        }
    }
}

/// Gives `None` if `action` panics, so that a bug costs one request and not the server.
pub(super) fn catch_panic<T>(action: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(action)).ok()
}

/// Counts a notice that a panic has ended `activity`, and returns the error for the client.
pub(super) fn report_bug(notices: &Notices, activity: &str) -> Failure {
    let message = format!("a bug in beamng-mock ended {activity}; please report it with the log");
    let notice = Notice::new(NoticeKind::Internal, message);
    let failure = Failure::error(&notice.message);
    notices.count(notice);
    failure
}
