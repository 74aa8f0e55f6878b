//! Vehicles, from outside.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter, setter_with_result};

messages! {
    pub enum VehiclesMessage: "Vehicles, from outside";

    SpawnVehicle(NoArgs) -> Table = setter_with_result(Port::Ge)
        .allocates()
        .keys(&[
            "color", "color2", "color3", "licenseText", "model", "name", "partConfig", "pos",
            "replace_vid", "rot",
        ])
        .flags(&["cling", "replace", "safeSpawn", "safe_spawn"])
        .reply("VehicleSpawned");

    DespawnVehicle(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["vid"])
        .reply("VehicleDespawned");

    WaitForSpawn(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("VehicleSpawned");

    WaitForVehicleReconnect(NoArgs) -> Table = query(Port::Ge)
        .since(27)
        .keys(&["name"])
        .reply("StartVehicleConnection");

    StartVehicleConnection(NoArgs) -> Table = query(Port::Ge)
        .keys(&["exts", "vid"])
        .reply("StartVehicleConnection");

    GetCurrentVehicles(NoArgs) -> Table = query(Port::Ge)
        .flags(&["include_config"])
        .reply("GetCurrentVehicles");

    GetPlayerVehicleID(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .reply("getPlayerVehicleID");

    SwitchVehicle(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["vid"])
        .reply("VehicleSwitched");

    Teleport(NoArgs) -> Table = setter_with_result(Port::Ge)
        .keys(&["pos", "rot", "vehicle"])
        .flags(&["reset", "safe_spawn"])
        .reply("Teleported");

    UpdateScenario(NoArgs) -> Table = query(Port::Ge)
        .keys(&["vehicles"])
        .reply("ScenarioUpdate");

    GetBBoxCorners(NoArgs) -> Table = query(Port::Ge)
        .keys(&["vid"])
        .reply("BBoxCorners");

    SetLicensePlate(NoArgs) -> Table = setter(Port::Ge)
        .since(20)
        .keys(&["text", "vid"])
        .reply("SetLicensePlate")
        .may_go_unanswered()
        .stored();

    GetAvailableVehicles(NoArgs) -> Table = query(Port::Ge)
        .reply("AvailableVehicles");
}
