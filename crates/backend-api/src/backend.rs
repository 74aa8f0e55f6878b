//! The interface between the server, which owns the sockets and the clock, and a backend.

use std::time::Instant;

use tcom_protocol::Failure;

use crate::{Call, Effect, Notice, NoticeKind, Simulation, VehicleKey};

/// The rate at which a backend wants the wall clock turned into frames.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pace {
    /// Whether frames run without being asked for.
    pub running: bool,
    /// Frames per second of wall time, at `--speed 1`.
    pub frames_per_s: f64,
}

/// Something that answers requests: the simulation, or a replay.
///
/// A backend opens no socket and reads no clock, and one task owns it. Each method returns the
/// [`Effect`]s that the server is to carry out.
pub trait Backend: Send {
    /// Called once, when a server takes the backend over.
    fn start(&mut self) -> Vec<Effect> {
        Vec::new()
    }

    /// Handles a request. The effects usually hold one reply, and sometimes none or two.
    fn handle(&mut self, call: Call, host: &mut dyn Host) -> Vec<Effect>;

    /// The pace at which [`Backend::run_frame`] is to be called.
    fn pace(&self) -> Pace;

    /// Advances time by one frame.
    fn run_frame(&mut self) -> Vec<Effect>;

    /// Called after a run of frames, such as those of one `Step`, to bring the clients' shared
    /// memory up to date. The ack of the `Step` waits for any job among the effects.
    fn finish_frames(&mut self) -> Vec<Effect> {
        Vec::new()
    }

    /// Does what is due by the wall clock, whatever moves the frames. Called before the server
    /// sleeps, and again at the time of any [`Effect::WakeAt`].
    fn follow_wall_clock(&mut self, _now: Instant) -> Vec<Effect> {
        Vec::new()
    }

    /// The backend's world, if its replies follow from one.
    fn simulation(&mut self) -> Option<&mut dyn Simulation> {
        None
    }

    /// Returns to the state at start-up, as a restarted game does. All vehicle ports are closed.
    fn restart(&mut self);

    /// Restarts, and also forgets what outlives a restart, such as a replay's place in its runs.
    fn reset(&mut self) {
        self.restart();
    }
}

/// The questions that a backend can put to the server while it handles a request.
///
/// Only what a reply depends on is asked here. Everything else is returned as an [`Effect`].
pub trait Host {
    /// Raises a notice. The user's options may make that an error, so call this before changing
    /// anything.
    fn notice(&mut self, notice: Notice) -> Result<(), Failure>;

    /// Opens a vehicle's port, which the client is about to dial. A port that is open stays.
    fn open_vehicle_port(&mut self, vehicle: VehicleKey, name: &str) -> Result<u16, Failure>;

    /// Opens a vehicle's port in order to list it, unless clients have to ask for their ports.
    fn offer_vehicle_port(&mut self, vehicle: VehicleKey, name: &str) -> Option<u16>;

    /// The port that a client may dial for a vehicle without asking first, if one is open.
    fn listed_vehicle_port(&self, vehicle: VehicleKey) -> Option<u16>;

    /// Whether no other client uses a game-engine port.
    fn is_only_client(&self) -> bool;

    /// Checks that an [`Effect::Quit`] is allowed. A quit that cuts other clients off raises a
    /// notice.
    fn allow_quit(&mut self) -> Result<(), Failure> {
        if self.is_only_client() {
            return Ok(());
        }
        let message = "Quit also disconnects other clients; \
            BeamNGpy sends none with quit_on_close=False";
        self.notice(Notice::harmless(NoticeKind::Quit, message))
    }
}

/// Lets a server borrow its backend, as a warm-up does.
impl<B: Backend + ?Sized> Backend for &mut B {
    fn start(&mut self) -> Vec<Effect> {
        (**self).start()
    }

    fn handle(&mut self, call: Call, host: &mut dyn Host) -> Vec<Effect> {
        (**self).handle(call, host)
    }

    fn pace(&self) -> Pace {
        (**self).pace()
    }

    fn run_frame(&mut self) -> Vec<Effect> {
        (**self).run_frame()
    }

    fn finish_frames(&mut self) -> Vec<Effect> {
        (**self).finish_frames()
    }

    fn follow_wall_clock(&mut self, now: Instant) -> Vec<Effect> {
        (**self).follow_wall_clock(now)
    }

    fn simulation(&mut self) -> Option<&mut dyn Simulation> {
        (**self).simulation()
    }

    fn restart(&mut self) {
        (**self).restart();
    }

    fn reset(&mut self) {
        (**self).reset();
    }
}
