//! Traffic, signals, platoons, cruise control, couplers and tyres.

use serde::Deserialize;

use super::{Count, NameOrId, Within};

pub type CruiseSpeed = Within<0, 1000>;

#[derive(Debug, Deserialize)]
pub struct SpawnTraffic {
    pub max_amount: Option<Count<0, 4096>>,
    pub police_ratio: Option<Within<0, 1>>,
    pub parked_amount: Option<Count<0, 4096>>,
}

#[derive(Debug, Deserialize)]
pub struct StartTraffic<'a> {
    #[serde(borrow)]
    pub participants: Vec<NameOrId<'a>>,
}

#[derive(Debug, Deserialize)]
pub struct StopTraffic {
    #[serde(default)]
    pub stop: bool,
}

/// The arguments of any request about one signal.
#[derive(Debug, Deserialize)]
pub struct SignalInstance<'a> {
    pub instance_name: &'a str,
    pub state_index: Option<Count<1, 3>>,
}

#[derive(Debug, Deserialize)]
pub struct SetTrafficSignalControllerDuration<'a> {
    pub controller_name: &'a str,
    pub state_index: Count<1, 3>,
    /// Endless if negative.
    pub duration_sec: Within<-1, 1_000_000_000>,
}

/// The fields of all requests about platoons. Which are needed depends on the request, and on the
/// client's release.
#[derive(Debug, Deserialize)]
pub struct PlatoonRequest<'a> {
    #[serde(rename = "platoonId")]
    pub platoon_id: Option<Count<0, { u32::MAX }>>,
    #[serde(borrow, rename = "leaderID")]
    pub leader: Option<NameOrId<'a>>,
    #[serde(
        rename = "followerID",
        alias = "vehicleID",
        alias = "vid",
        alias = "follower1ID"
    )]
    pub member: Option<NameOrId<'a>>,
    #[serde(rename = "follower2ID")]
    pub second_member: Option<NameOrId<'a>>,
    #[serde(rename = "follower3ID")]
    pub third_member: Option<NameOrId<'a>>,
    /// The member that a new one joins in front of.
    #[serde(rename = "vPid")]
    pub successor: Option<NameOrId<'a>>,
    pub index: Option<Count<0, 4096>>,
    #[serde(rename = "leaderMode", alias = "mode")]
    pub mode: Option<Count<0, 3>>,
    pub speed: Option<CruiseSpeed>,
}

/// Also `ChangeACCSpeed`.
#[derive(Debug, Deserialize)]
pub struct LoadAcc {
    pub speed: CruiseSpeed,
}

/// The arguments of any request about couplers.
#[derive(Debug, Deserialize)]
pub struct Couplers<'a> {
    pub tag: Option<&'a str>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeflateTire {
    pub wheel_id: Count<0, 3>,
}
