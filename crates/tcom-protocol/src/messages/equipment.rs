//! Equipment and driver assistance.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter};

messages! {
    pub enum EquipmentMessage: "Equipment and driver assistance";

    DeflateTire(NoArgs) -> Table = setter(Port::Vehicle)
        .since(21)
        .keys(&["wheelId"])
        .reply("CompletedDeflateTire");

    GetESCMode(NoArgs) -> Table = query(Port::Vehicle)
        .since(26)
        .reply("ESCMode")
        .stored();

    SetESCMode(NoArgs) -> Table = setter(Port::Vehicle)
        .since(26)
        .keys(&["mode"])
        .reply("ESCModeSet");

    CycleESCMode(NoArgs) -> Table = setter(Port::Vehicle)
        .since(26)
        .reply("ESCModeCycled");

    AttachCouplers(NoArgs) -> Table = setter(Port::Vehicle)
        .since(22)
        .keys(&["tag"]);

    DetachCouplers(NoArgs) -> Table = setter(Port::Vehicle)
        .since(22)
        .keys(&["tag"])
        .flags(&["forceLocked", "forceWelded"]);

    ToggleCouplers(NoArgs) -> Table = setter(Port::Vehicle)
        .since(22)
        .keys(&["tag"])
        .flags(&["forceAutoCoupling", "forceLocked", "forceWelded"]);

    LoadACC(NoArgs) -> Table = setter(Port::Vehicle)
        .since(22)
        .keys(&["speed", "vid"])
        .flags(&["debug", "debugFlag"])
        .reply("ACCloaded");

    UnloadACC(NoArgs) -> Table = setter(Port::Vehicle)
        .since(22)
        .reply("ACCunloaded");

    ChangeACCSpeed(NoArgs) -> Table = setter(Port::Vehicle)
        .since(27)
        .keys(&["speed"])
        .reply("ACCSpeedChanged");

    LoadUSSADAS(NoArgs) -> Table = setter(Port::Ge)
        .between(23, 23)
        .keys(&["vid"])
        .flags(&["blindSpot", "crawl", "parkAssist", "visualised"])
        .reply("USSADASloaded");

    UnloadUSSADAS(NoArgs) -> Table = setter(Port::Ge)
        .between(23, 23)
        .reply("USSADASunloaded");

    LoadUltrasonicADAS(NoArgs) -> Table = setter(Port::Ge)
        .since(24)
        .keys(&["vid"])
        .flags(&["blindSpot", "crawl", "is_visualised", "parkAssist"])
        .reply("UltrasonicADASloaded");

    UnloadUltrasonicADAS(NoArgs) -> Table = setter(Port::Ge)
        .since(24)
        .reply("UltrasonicADASunloaded");
}
