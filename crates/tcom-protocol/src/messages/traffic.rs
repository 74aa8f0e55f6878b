//! Traffic: vehicles that the game spawns and drives by itself.

use serde::Deserialize;

use super::declaration::{Port, setter};
use super::{Ack, Count, NameOrId, NoArgs, Within};

messages! {
    /// A message to the game's traffic system.
    pub enum TrafficMessage: "Traffic";

    /// Spawns driving and parked vehicles, which replace the traffic system's own.
    SpawnTraffic(SpawnTrafficArgs) -> Ack = setter(Port::Ge)
        .since(20)
        .allocates()
        .keys(&["extra_amount", "max_amount", "parked_amount", "police_ratio"])
        .reply("TrafficSpawned")
        .may_be_overtaken();

    /// Hands existing vehicles, except the player's, over to the traffic system.
    StartTraffic(StartTrafficArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["participants"])
        .reply("TrafficStarted");

    /// Moves all vehicles that the traffic system drives, except the player's, to new spots.
    ResetTraffic(NoArgs) -> Ack = setter(Port::Ge)
        .since(20)
        .reply("TrafficReset");

    /// Releases all vehicles from the traffic system.
    StopTraffic(StopTrafficArgs) -> Ack = setter(Port::Ge)
        .flags(&["stop"])
        .reply("TrafficStopped");
}

/// The arguments of [`SpawnTraffic`].
#[derive(Debug, Deserialize)]
pub struct SpawnTrafficArgs {
    /// The number of driving vehicles.
    pub max_amount: Option<Count<0, 4096>>,
    /// The fraction of the driving vehicles that are police cars. From release 0.39 on, any
    /// fraction above 0 stands for a quarter.
    pub police_ratio: Option<Within<0, 1>>,
    /// The number of parked vehicles.
    pub parked_amount: Option<Count<0, 4096>>,
}

/// The arguments of [`StartTraffic`].
#[derive(Debug, Deserialize)]
pub struct StartTrafficArgs<'a> {
    /// The vehicles that the traffic system is to drive.
    #[serde(borrow)]
    pub participants: Vec<NameOrId<'a>>,
}

/// The arguments of [`StopTraffic`].
#[derive(Debug, Deserialize)]
pub struct StopTrafficArgs {
    /// Whether the vehicles brake to rest. Otherwise they drive on
    /// (ge/extensions/gameplay/traffic.lua).
    #[serde(default)]
    pub stop: bool,
}
