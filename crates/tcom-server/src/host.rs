//! The server's implementation of [`Host`], through which a backend asks for effects while it
//! handles one request.

use tcom_protocol::{Delay, Failure, Host, Job, Notice, NoticeKind, Reply, VehicleKey};

use crate::Notices;
use crate::clients::{Clients, Peer};
use crate::vehicle_ports::VehiclePorts;

/// The [`Host`] for one request. Notices and ports take effect at once, and all other effects are
/// collected in `deferred`.
pub struct ServerHost<'a> {
    /// The sender of the request.
    pub peer: Peer,
    pub notices: &'a Notices,
    pub clients: &'a Clients,
    pub ports: &'a mut VehiclePorts,
    pub deferred: DeferredEffects,
}

/// The effects that the server carries out after the backend has returned its replies.
#[derive(Default)]
pub struct DeferredEffects {
    /// The vehicles whose sockets are to be closed. Their listeners are closed already.
    pub closed_vehicles: Vec<VehicleKey>,
    /// The number of simulation frames to run. The replies wait for them.
    pub step_frames: u32,
    /// How long to hold the replies back.
    pub delay: Option<Delay>,
    /// Whether this run of the game ends.
    pub quits: bool,
    /// A job for another thread, such as rendering. The replies wait for it.
    pub job: Option<Job>,
}

impl Host for ServerHost<'_> {
    fn notice(&mut self, notice: Notice) -> Result<(), Failure> {
        self.notices.raise(notice)
    }

    fn open_vehicle_port(&mut self, vehicle: VehicleKey, name: &str) -> Result<u16, Failure> {
        self.ports.open(vehicle, name, self.peer)
    }

    fn listed_vehicle_port(&self, vehicle: VehicleKey) -> Option<u16> {
        self.ports.dedicated_port(vehicle)
    }

    fn offer_vehicle_port(&mut self, vehicle: VehicleKey, name: &str) -> Option<u16> {
        self.ports.open_for_listing(vehicle, name)
    }

    fn is_only_client(&self) -> bool {
        self.clients.is_only_ge_client(self.peer.socket)
    }

    fn is_live(&self) -> bool {
        true
    }

    fn offload(&mut self, job: Job) -> Vec<Reply> {
        self.deferred.job = Some(job);
        Vec::new()
    }

    fn delay(&mut self, delay: Delay) {
        self.deferred.delay = Some(delay);
    }

    fn close_vehicle_port(&mut self, vehicle: VehicleKey) {
        self.ports.close(vehicle);
        self.deferred.closed_vehicles.push(vehicle);
    }

    fn step(&mut self, frames: u32) {
        self.deferred.step_frames += frames;
    }

    fn quit(&mut self) -> Result<(), Failure> {
        // By default, BeamNGpy sends `Quit` whenever it closes (beamngpy/beamng/beamng.py).
        if !self.is_only_client() {
            let message =
                "Quit also disconnects other clients; BeamNGpy sends none with quit_on_close=False";
            self.notice(Notice::harmless(NoticeKind::Quit, message))?;
        }
        self.deferred.quits = true;
        Ok(())
    }
}
