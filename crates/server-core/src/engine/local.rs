//! Serves requests that come from no socket.
//!
//! Such a request names its vehicle, passes no rule, tap or journal, and is answered at once: its
//! job runs on this thread, and its sender decides when the frames of a step run.

use std::collections::BTreeMap;

use backend_api::{Call, Host, Notice, Origin, Sender, Simulation, VehicleKey};
use tcom_protocol::messages::StartVehicleConnection;
use tcom_protocol::{Dialect, Failure, Reply, Request, table};

use super::Engine;
use super::effects::{add_late_notice, catch_panic};
use crate::Notices;

/// The result of a request that has come from no socket.
#[derive(Debug, Default)]
pub struct LocalAnswer {
    /// The replies. Any vehicle port in them is 0.
    pub replies: Vec<Reply>,
    /// The number of frames that the request asks for, which have not run yet.
    pub frames: u32,
}

impl Engine<'_> {
    /// Serves a request on the game-engine port, or on the port of the named vehicle.
    pub(crate) fn serve_local(
        &mut self,
        vehicle: Option<&str>,
        request: &Request,
        dialect: &Dialect,
        sender: Sender,
    ) -> LocalAnswer {
        let origin = match vehicle {
            None => Origin::Ge,
            Some(name) => match self.connect_local(name, sender) {
                Some(key) => Origin::Vehicle(key),
                None => {
                    let replies = vec![missing_vehicle(name, sender).into()];
                    return LocalAnswer { replies, frames: 0 };
                }
            },
        };

        let mut host = LocalHost {
            notices: &self.frontend.notices,
            late_notices: &mut self.late_notices,
            vehicles: &mut self.local_vehicles,
            sender,
        };
        let call = Call {
            request,
            origin,
            sender,
            dialect,
        };
        let effects = catch_panic(|| self.backend.handle(call, &mut host));
        let mut served = self.apply_request_effects(request, effects);
        if let Some(job) = served.job {
            let mut of_job = self.apply_request_effects(request, catch_panic(job));
            served.replies.append(&mut of_job.replies);
        }

        self.close_sockets_of(&served.removed_vehicles);
        self.is_quitting |= served.quits;
        LocalAnswer {
            replies: served.replies,
            frames: served.frames,
        }
    }

    /// Finds a vehicle's key, by asking for its port as a client would.
    fn connect_local(&mut self, name: &str, sender: Sender) -> Option<VehicleKey> {
        if !self.local_vehicles.contains_key(name) {
            let request = Request::of(
                StartVehicleConnection::TYPE,
                table! { "vid" => name.to_owned() },
            );
            self.serve_local(None, &request, &Dialect::default(), sender);
        }
        self.local_vehicles.get(name).copied()
    }

    /// Whether a request or a frame has asked to end this run of the game.
    pub(crate) fn is_quitting(&self) -> bool {
        self.is_quitting
    }

    pub(crate) fn simulation(&mut self) -> Option<&mut dyn Simulation> {
        self.backend.simulation()
    }
}

fn missing_vehicle(name: &str, sender: Sender) -> Failure {
    let hint = match sender {
        Sender::Local => " Is it in the scenario that --start names?",
        Sender::Game | Sender::Socket(_) => "",
    };
    Failure::error(format!("There is no vehicle '{name}'.{hint}"))
}

/// Answers the backend's questions while it handles a request that has come from no socket.
struct LocalHost<'a> {
    notices: &'a Notices,
    late_notices: &'a mut Vec<Notice>,
    vehicles: &'a mut BTreeMap<String, VehicleKey>,
    sender: Sender,
}

impl Host for LocalHost<'_> {
    fn notice(&mut self, notice: Notice) -> Result<(), Failure> {
        // A capture in the background plays during frames, so its notices count as the frames' own.
        if self.sender == Sender::Game {
            add_late_notice(self.late_notices, notice);
            return Ok(());
        }
        self.notices.raise(notice)
    }

    fn open_vehicle_port(&mut self, vehicle: VehicleKey, name: &str) -> Result<u16, Failure> {
        self.vehicles.insert(name.to_owned(), vehicle);
        Ok(0)
    }

    fn offer_vehicle_port(&mut self, _: VehicleKey, _: &str) -> Option<u16> {
        None
    }

    fn listed_vehicle_port(&self, vehicle: VehicleKey) -> Option<u16> {
        let is_connected = self.vehicles.values().any(|own| *own == vehicle);
        (is_connected && self.sender == Sender::Local).then_some(0)
    }

    fn is_only_client(&self) -> bool {
        true
    }
}
