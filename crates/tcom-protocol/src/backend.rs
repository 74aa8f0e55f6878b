//! The seam between the server, which owns sockets and the clock, and whatever answers requests.

use std::time::{Duration, Instant};

use crate::{Dialect, Failure, Notice, Reply, Request, Simulation};

/// A backend's own number for a vehicle.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VehicleKey(pub u32);

/// The port on which a request arrived.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    /// A game-engine port.
    Ge,
    /// That vehicle's port.
    Vehicle(VehicleKey),
}

/// A request, with what is known of its sender.
#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    /// The request.
    pub request: &'a Request,
    /// Where it arrived.
    pub origin: Origin,
    /// Tells its socket from others on that port.
    pub socket: u64,
    /// What its client expects.
    pub dialect: &'a Dialect,
}

/// How a backend wants the wall clock turned into frames.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pace {
    /// Whether frames run without being asked for.
    pub running: bool,
    /// Frames per second of wall time, at `--speed 1`.
    pub frames_per_s: f64,
}

impl Pace {
    /// The game's frame limit when no client has set one.
    pub const DEFAULT_FRAMES_PER_S: f64 = 60.0;
    /// What a frame lasts for each unit of a positive speed factor.
    pub const SPEED_FACTOR_FRAME_S: f64 = 0.05;
}

/// When a reply is due.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Delay {
    /// This long after its request.
    AfterRequest(Duration),
    /// This long after the reply before it, on any socket.
    AfterLastReply(Duration),
}

/// What long work has brought about.
#[derive(Debug, Default)]
pub struct JobOutput {
    /// They follow those that its request has had.
    pub replies: Vec<Reply>,
    /// What it has to own up to.
    pub notices: Vec<Notice>,
}

/// Long work, such as rendering. It needs nothing of its backend, so it can run on another thread.
pub type Job = Box<dyn FnOnce() -> JobOutput + Send>;

/// What a backend has done by itself during frames, and the server has to follow.
#[derive(Debug, Default)]
pub struct Aftermath {
    /// Their ports are to be closed.
    pub removed_vehicles: Vec<VehicleKey>,
    /// Whether this run of the game is over.
    pub quits: bool,
}

/// Answers requests. It opens no socket and reads no clock, and one task owns it.
pub trait Backend: Send {
    /// The replies to a request: usually one, sometimes none or two.
    fn handle(&mut self, call: Call, host: &mut dyn Host) -> Vec<Reply>;

    /// The pace at which [`Backend::run_frame`] is to be called.
    fn pace(&self) -> Pace;

    /// Its world, if its replies follow from one.
    fn simulation(&mut self) -> Option<&mut dyn Simulation> {
        None
    }

    /// Advances time by one frame.
    fn run_frame(&mut self);

    /// Does what is due by the wall clock, whatever moves the frames. Gives when to be called again
    /// at the latest.
    fn follow_wall_clock(&mut self, _now: Instant) -> Option<Instant> {
        None
    }

    /// What brings the clients' shared memory up to the frames that have run. The ack of a `Step`
    /// waits for it.
    fn take_work(&mut self) -> Option<Job> {
        None
    }

    /// What the frames since the last call have to own up to.
    fn take_notices(&mut self) -> Vec<Notice> {
        Vec::new()
    }

    /// What else those frames have brought about.
    fn take_aftermath(&mut self) -> Aftermath {
        Aftermath::default()
    }

    /// Returns to the state at start-up, as a restarted game does. All vehicle ports are closed by
    /// then.
    fn restart(&mut self);

    /// The same, and it also forgets what outlives a restart.
    fn reset(&mut self) {
        self.restart();
    }
}

/// The effects that a backend can ask of the server while it handles a request.
pub trait Host {
    /// Owns up to an invention. This may fail, so call it before changing anything.
    fn notice(&mut self, notice: Notice) -> Result<(), Failure>;

    /// The port on which that vehicle listens from now on; the same one when asked again.
    fn open_vehicle_port(&mut self, vehicle: VehicleKey, name: &str) -> Result<u16, Failure>;

    /// The port that a client may dial for that vehicle without asking first, if there is one.
    fn listed_vehicle_port(&self, vehicle: VehicleKey) -> Option<u16>;

    /// Opens that vehicle's port in order to list it, unless clients have to ask for it.
    fn offer_vehicle_port(&mut self, _vehicle: VehicleKey, _name: &str) -> Option<u16> {
        None
    }

    /// Whether no other client uses a game-engine port.
    fn is_only_client(&self) -> bool {
        true
    }

    /// Whether a client is there to read the shared memory that requests name.
    fn is_live(&self) -> bool {
        false
    }

    /// Has work done before this request counts as answered. Gives its replies, if it is done at
    /// once.
    fn offload(&mut self, work: Job) -> Vec<Reply> {
        let JobOutput { replies, notices } = work();
        notices
            .into_iter()
            .for_each(|notice| drop(self.notice(notice)));
        replies
    }

    /// Holds the replies to this request back.
    fn delay(&mut self, _delay: Delay) {}

    /// Closes that vehicle's port and sockets, if it has any.
    fn close_vehicle_port(&mut self, vehicle: VehicleKey);

    /// Runs that many frames, paused or not. The replies to this request wait for them.
    fn step(&mut self, frames: u32);

    /// Ends this run of the game once the replies to this request are sent.
    fn quit(&mut self) -> Result<(), Failure>;
}
