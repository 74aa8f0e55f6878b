//! The places in messages that name a vehicle or announce its port.

use crate::messages::{
    DespawnVehicle, GetCurrentVehicles, LoadScenario, Quit, SpawnVehicle, StartVehicleConnection,
    StopScenario,
};
use crate::{Request, Table, Value};

/// The reason for which a reply names a vehicle's port.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Announcement {
    /// The client has asked for the port, and is about to dial it.
    Asked,
    /// The port stands in a list of vehicles.
    Listed,
}

/// Replaces each port that `reply` announces, and returns whether there was any.
///
/// `replace` gets the vehicle's name and the old port. If it gives `None`, the port is left out.
pub fn replace_ports(
    reply: &mut Table,
    mut replace: impl FnMut(&str, f64, Announcement) -> Option<f64>,
) -> bool {
    let mut replace_in = |holder: &mut Table, key, name: &Value, announcement| {
        let (Some(name), Some(port)) = (name.as_text(), holder[key].as_number()) else {
            return false;
        };
        match (replace(name, port, announcement), holder.get_mut(key)) {
            (Some(port), Some(old)) => *old = port.into(),
            _ => holder.set(key, Value::Nil),
        }
        true
    };

    if StartVehicleConnection::TYPE.is_reply(reply) {
        let name = reply["vid"].clone();
        return replace_in(reply, "result", &name, Announcement::Asked);
    }

    let mut has_port = false;
    if GetCurrentVehicles::TYPE.is_reply(reply)
        && let Some(vehicles) = reply.get_mut("result").and_then(Value::as_table_mut)
    {
        for (name, info) in vehicles.entries_mut() {
            if let Some(info) = info.as_table_mut() {
                has_port |= replace_in(info, "port", name, Announcement::Listed);
            }
        }
    }
    has_port
}

/// Whether all vehicles, and their ports, are gone once this reply is sent.
pub fn ends_all_vehicles(reply: &Table) -> bool {
    [LoadScenario::TYPE, StopScenario::TYPE, Quit::TYPE]
        .iter()
        .any(|message| message.is_reply(reply))
}

/// The vehicle that a game-engine request may be about.
pub fn named_vehicle(request: &Table) -> Option<&str> {
    ["vid", "vehicle", "name"]
        .into_iter()
        .find_map(|key| request[key].as_text())
}

/// The vehicle that a request removes.
pub fn removed_vehicle(request: &Request) -> Option<&str> {
    match request.message_type()? {
        DespawnVehicle::TYPE => request["vid"].as_text(),
        SpawnVehicle::TYPE if request["replace"].is_truthy() => request["replace_vid"].as_text(),
        _ => None,
    }
}
