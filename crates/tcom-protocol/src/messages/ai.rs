//! AI.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, setter};

messages! {
    pub enum AiMessage: "AI";

    SetAiMode(NoArgs) -> Table = setter(Port::Vehicle)
        .keys(&["mode"])
        .reply("AiModeSet");

    SetAiSpeed(NoArgs) -> Table = setter(Port::Vehicle)
        .keys(&["mode", "speed"])
        .reply("AiSpeedSet");

    SetAiTarget(NoArgs) -> Table = setter(Port::Vehicle)
        .keys(&["target"])
        .reply("AiTargetSet");

    SetAiAggression(NoArgs) -> Table = setter(Port::Vehicle)
        .keys(&["aggression"])
        .reply("AiAggressionSet");

    SetDriveInLane(NoArgs) -> Table = setter(Port::Vehicle)
        .keys(&["lane"])
        .reply("AiDriveInLaneSet");

    SetAiAvoidCars(NoArgs) -> Table = setter(Port::Vehicle)
        .since(27)
        .flags(&["avoidCars"])
        .reply("AiAvoidCarsSet");

    SetAiSpan(NoArgs) -> Table = setter(Port::Vehicle)
        .unused_by_beamngpy()
        .flags(&["span"])
        .reply("AiSpanSet");
}
