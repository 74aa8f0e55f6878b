//! Opens and closes the vehicle ports that replies announce.

use std::sync::Arc;

use backend_api::{Call, Effect, Host, Origin, VehicleKey};
use tcom_protocol::messages::StartVehicleConnection;
use tcom_protocol::ports::Announcement;
use tcom_protocol::{Failure, Table, ports};

/// The vehicles whose ports have been announced to the live client in the current run.
#[derive(Default)]
pub(crate) struct VehiclePorts {
    /// The vehicles' names. A vehicle's [`VehicleKey`] is its index in this list.
    names: Vec<Arc<str>>,
}

impl VehiclePorts {
    /// Returns the name of the vehicle whose port `origin` is, or `None` for the game engine.
    pub fn vehicle_at(&self, origin: Origin) -> Option<Arc<str>> {
        match origin {
            Origin::Vehicle(VehicleKey(index)) => self.names.get(index as usize).cloned(),
            Origin::Ge => None,
        }
    }

    /// Closes the ports of the vehicles that a successful request has removed, and opens those that
    /// its reply announces.
    pub fn on_reply(
        &mut self,
        call: Call,
        reply: &mut Table,
        host: &mut dyn Host,
        effects: &mut Vec<Effect>,
    ) -> Result<(), Failure> {
        let removed = ports::removed_vehicle(call.request);
        let ends_all = ports::ends_all_vehicles(reply);
        self.close_where(effects, |name| ends_all || removed == Some(name));
        self.open_announced(call, reply, host)
    }

    /// Closes the ports of all vehicles.
    pub fn close_all(&self, effects: &mut Vec<Effect>) {
        self.close_where(effects, |_| true);
    }

    fn close_where(&self, effects: &mut Vec<Effect>, is_removed: impl Fn(&str) -> bool) {
        for (name, index) in self.names.iter().zip(0..) {
            if is_removed(name) {
                effects.push(Effect::CloseVehiclePort(VehicleKey(index)));
            }
        }
    }

    /// Replaces each vehicle port in `reply` by a port of this server.
    fn open_announced(
        &mut self,
        call: Call,
        reply: &mut Table,
        host: &mut dyn Host,
    ) -> Result<(), Failure> {
        let is_about_to_connect = call.request.is(StartVehicleConnection::TYPE);
        let mut result = Ok(());
        ports::replace_ports(reply, |name, _, announcement| {
            let key = self.key_of(name);
            let port = match announcement {
                Announcement::Asked if is_about_to_connect => {
                    match host.open_vehicle_port(key, name) {
                        Ok(port) => Some(port),
                        Err(failure) => {
                            result = Err(failure);
                            None
                        }
                    }
                }
                Announcement::Asked => host.offer_vehicle_port(key, name).or(Some(0)),
                Announcement::Listed => host.offer_vehicle_port(key, name),
            };
            port.map(f64::from)
        });
        result
    }

    /// Returns a vehicle's key, and assigns the next one if the vehicle is new.
    fn key_of(&mut self, name: &str) -> VehicleKey {
        if let Some(index) = self.names.iter().position(|known| **known == *name) {
            return VehicleKey(index as u32);
        }
        let key = VehicleKey(self.names.len() as u32);
        self.names.push(name.into());
        key
    }
}
