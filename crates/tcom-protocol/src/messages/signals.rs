//! Traffic signals.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter_with_result};

messages! {
    pub enum SignalsMessage: "Traffic signals";

    ListTrafficSignalInstances(NoArgs) -> Table = query(Port::Ge)
        .since(27)
        .reply("TrafficSignalInstances");

    GetTrafficSignalEditorData(NoArgs) -> Table = query(Port::Ge)
        .since(27)
        .keys(&["instance_name"])
        .reply("TrafficSignalEditorData");

    GetTrafficSignalInstanceState(NoArgs) -> Table = query(Port::Ge)
        .since(27)
        .keys(&["instance_name"])
        .reply("TrafficSignalInstanceState");

    GetTrafficSignalMapNodes(NoArgs) -> Table = query(Port::Ge)
        .since(27)
        .reply("TrafficSignalMapNodes");

    GetTrafficSignalTimingSnapshot(NoArgs) -> Table = query(Port::Ge)
        .since(27)
        .reply("TrafficSignalTimingSnapshot");

    SetTrafficSignalControllerDuration(NoArgs) -> Table = setter_with_result(Port::Ge)
        .since(27)
        .keys(&["controller_name", "duration_sec", "state_index"])
        .reply("TrafficSignalControllerDuration");

    SetTrafficSignalStrictState(NoArgs) -> Table = setter_with_result(Port::Ge)
        .since(27)
        .keys(&["instance_name", "state_index"])
        .reply("TrafficSignalStrictState");
}
