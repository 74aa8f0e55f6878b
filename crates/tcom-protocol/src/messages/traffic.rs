//! Traffic.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, setter};

messages! {
    pub enum TrafficMessage: "Traffic";

    SpawnTraffic(NoArgs) -> Table = setter(Port::Ge)
        .since(20)
        .allocates()
        .keys(&["extra_amount", "max_amount", "parked_amount", "police_ratio"])
        .reply("TrafficSpawned");

    StartTraffic(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["participants"])
        .reply("TrafficStarted");

    ResetTraffic(NoArgs) -> Table = setter(Port::Ge)
        .since(20)
        .reply("TrafficReset");

    StopTraffic(NoArgs) -> Table = setter(Port::Ge)
        .flags(&["stop"])
        .reply("TrafficStopped");
}
