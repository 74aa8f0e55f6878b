//! Driving and body.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, setter};

messages! {
    pub enum DrivingMessage: "Driving and body";

    Control(NoArgs) -> Table = setter(Port::Vehicle)
        .keys(&["brake", "clutch", "gear", "parkingbrake", "steering", "throttle"])
        .flags(&["is_adas"])
        .reply("Controlled");

    SetShiftMode(NoArgs) -> Table = setter(Port::Vehicle)
        .keys(&["mode"])
        .reply("ShiftModeSet");

    SetLights(NoArgs) -> Table = setter(Port::Vehicle)
        .keys(&["fogLights", "headLights", "lightBar"])
        .flags(&["hazardSignal", "leftSignal", "rightSignal"])
        .reply("LightsSet");

    SetColor(NoArgs) -> Table = setter(Port::Vehicle)
        .keys(&["a", "b", "g", "r"])
        .reply("ColorSet")
        .stored();

    SetVelocity(NoArgs) -> Table = setter(Port::Vehicle)
        .keys(&["dt", "velocity"])
        .reply("VelocitySet");

    Recover(NoArgs) -> Table = setter(Port::Vehicle)
        .since(20)
        .reply("Recovered");
}
