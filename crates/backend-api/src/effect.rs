//! Everything that a backend can ask the server to do.

use std::time::Instant;

use tcom_capture::{Delay, Player};
use tcom_protocol::{Failure, Reply};

use crate::{Notice, VehicleKey};

/// One thing that the server is to do for a backend.
///
/// `Reply`, `DelayReplies` and `RunFrames` concern a request. They come only from
/// [`Backend::handle`](crate::Backend::handle), and a reply also from that request's job. Any
/// method may return the other effects, with at most one job in a list.
pub enum Effect {
    /// Send a reply to the request that is being handled.
    Reply(Reply),
    /// Hold the replies to this request back.
    DelayReplies(Delay),
    /// Run the given number of frames, paused or not. The replies to this request wait for them.
    RunFrames(u32),
    /// Run a job off the server's thread. The request counts as answered once the job is done.
    RunJob(Job),
    /// Report something that has already happened. If the user's options refuse the notice, it
    /// fails the reply that is being waited for, or else the run.
    Notice(Notice),
    /// Close a vehicle's port and its sockets, if it has any.
    CloseVehiclePort(VehicleKey),
    /// Play a capture in the background, a few requests in each frame.
    PlayCapture(Box<Playback>),
    /// Call [`Backend::follow_wall_clock`](crate::Backend::follow_wall_clock) again by this time.
    WakeAt(Instant),
    /// End this run of the game, once the replies to this request are sent.
    Quit,
}

impl From<Failure> for Effect {
    fn from(failure: Failure) -> Self {
        Self::Reply(failure.into())
    }
}

/// Long work, such as rendering. A job needs nothing of its backend, so it can run on any thread.
pub type Job = Box<dyn FnOnce() -> Vec<Effect> + Send>;

/// A capture that the game plays by itself.
pub struct Playback {
    /// The requests, and the place where their replies are written.
    pub player: Player,
    /// Called once, however the playback ends.
    pub on_end: Box<dyn FnOnce(Player, PlaybackEnd) -> Vec<Effect> + Send>,
    /// How far the playback has come, so that another server can take it over.
    pub position: PlaybackPosition,
}

/// The progress of a playback, which the server keeps up.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct PlaybackPosition {
    /// The time since the playback began, as its frames count it.
    pub now_s: f64,
    /// The frames that any `Step` still waits for. In a pause, only these move the world.
    pub step_frames: u64,
    /// The frames that the capture's own `Step` still waits for.
    pub awaited_frames: u32,
}

/// The way in which a playback has ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PlaybackEnd {
    /// Every request has been played.
    Finished,
    /// The capture has come to a `Quit`, which is not sent.
    ReachedQuit,
    /// The capture cannot be read or the replies cannot be written, for the given reason.
    Failed(String),
    /// The game has been restarted or reset, or the server has ended. Any further effects are
    /// dropped.
    Interrupted,
}
