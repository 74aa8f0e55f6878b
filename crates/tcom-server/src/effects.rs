//! What a backend asks of the server while it handles one request.

use tcom_protocol::{Delay, Failure, Host, Notice, NoticeKind, Reply, VehicleKey, Work};

use crate::Notices;
use crate::clients::Clients;
use crate::vehicle_ports::{Asker, VehiclePorts};

pub struct Effects<'a> {
    pub asker: Asker,
    pub notices: &'a Notices,
    pub clients: &'a Clients,
    pub ports: &'a mut VehiclePorts,
    pub deferred: Deferred,
}

/// What the engine does once the backend has answered.
#[derive(Default)]
pub struct Deferred {
    pub closed_vehicles: Vec<VehicleKey>,
    pub frames: u32,
    pub delay: Option<Delay>,
    pub quits: bool,
    pub work: Option<Work>,
}

impl Host for Effects<'_> {
    fn notice(&mut self, notice: Notice) -> Result<(), Failure> {
        self.notices.raise(notice)
    }

    fn open_vehicle_port(&mut self, vehicle: VehicleKey, name: &str) -> Result<u16, Failure> {
        self.ports.open(vehicle, name, self.asker)
    }

    fn listed_vehicle_port(&self, vehicle: VehicleKey) -> Option<u16> {
        self.ports.listed(vehicle)
    }

    fn offer_vehicle_port(&mut self, vehicle: VehicleKey, name: &str) -> Option<u16> {
        self.ports.offer(vehicle, name)
    }

    fn is_only_client(&self) -> bool {
        self.clients.others_at_ge(self.asker.socket) == 0
    }

    fn is_live(&self) -> bool {
        true
    }

    fn offload(&mut self, work: Work) -> Vec<Reply> {
        self.deferred.work = Some(work);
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
        self.deferred.frames += frames;
    }

    fn quit(&mut self) -> Result<(), Failure> {
        if !self.is_only_client() {
            let message =
                "Quit also disconnects other clients; BeamNGpy sends none with quit_on_close=False";
            self.notice(Notice::harmless(NoticeKind::Quit, message))?;
        }
        self.deferred.quits = true;
        Ok(())
    }
}
