//! The places in replies where a vehicle's port is announced.

use crate::{Table, Value};

/// Why a reply names a vehicle's port.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Announcement {
    /// The client asked for it, and is about to dial it.
    Asked,
    /// It stands in a list of vehicles.
    Listed,
}

/// Replaces each announced port by what `replace` makes of the vehicle's name and the port. `None`
/// leaves it out. Tells whether there was any.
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
    match reply["type"].as_text() {
        Some("StartVehicleConnection") => {
            replace_in(reply, "result", &reply["vid"].clone(), Announcement::Asked)
        }
        Some("GetCurrentVehicles") => {
            let listed = reply
                .get_mut("result")
                .and_then(Value::as_table_mut)
                .map(Table::entries_mut);
            let infos = listed
                .into_iter()
                .flatten()
                .filter_map(|(name, info)| Some((&*name, info.as_table_mut()?)));
            infos.fold(false, |any, (name, info)| {
                replace_in(info, "port", name, Announcement::Listed) | any
            })
        }
        _ => false,
    }
}

/// Whether all vehicles, and their ports, are gone once this reply is sent.
pub fn ends_all_vehicles(reply: &Table) -> bool {
    matches!(
        reply["type"].as_text(),
        Some("MapLoaded" | "ScenarioStopped" | "Quit")
    )
}

/// The vehicle that a game-engine request may be about.
pub fn named_vehicle(request: &Table) -> Option<&str> {
    ["vid", "vehicle", "name"]
        .into_iter()
        .find_map(|key| request[key].as_text())
}

/// The vehicle that a request removes.
pub fn removed_vehicle(request: &Table) -> Option<&str> {
    match request["type"].as_text()? {
        "DespawnVehicle" => request["vid"].as_text(),
        "SpawnVehicle" if request["replace"].is_truthy() => request["replace_vid"].as_text(),
        _ => None,
    }
}
