//! Platoons: lines of vehicles in which each member follows the one before it.
//!
//! Clients up to 1.35 identify a platoon by its leader, and later ones by an id
//! (beamngpy/api/beamng/platoon.py).

use serde::Deserialize;

use super::declaration::{Port, setter, setter_with_result};
use super::{Ack, NameOrId, Within};

messages! {
    /// A message about a platoon.
    pub enum PlatoonsMessage: "Platoons";

    /// Creates a platoon of two to four vehicles, which sets off at once.
    LoadPlatoon(PlatoonArgs<'a>) -> Ack = setter(Port::Ge)
        .between(23, 26)
        .keys(&["follower1ID", "follower2ID", "follower3ID", "leaderID", "speed"])
        .flags(&["debugFlag"])
        .reply("platoonLoaded");

    /// Adds a vehicle to a platoon, at the given index or else at the end.
    JoinPlatoonById(PlatoonArgs<'a>) -> Ack = setter(Port::Ge)
        .named("JoinPlatoon")
        .when_set("platoonId")
        .since(27)
        .keys(&["followerID", "index", "leaderID", "platoonId", "speed", "vid"])
        .flags(&["debugFlag"])
        .reply("JoinPlatoon");

    /// Adds a vehicle to the end of a leader's platoon.
    JoinPlatoonByLeader(PlatoonArgs<'a>) -> Ack = setter(Port::Ge)
        .named("JoinPlatoon")
        .between(23, 26)
        .keys(&["followerID", "index", "leaderID", "platoonId", "speed", "vid"])
        .flags(&["debugFlag"])
        .reply("platoonJoined");

    /// Adds a vehicle to a leader's platoon, in front of the given member.
    JoinMiddlePlatoon(PlatoonArgs<'a>) -> Ack = setter(Port::Ge)
        .between(23, 26)
        .keys(&["leaderID", "speed", "vPid", "vid"])
        .flags(&["debugFlag"])
        .reply("platoonJoined");

    /// Takes a vehicle out of a platoon.
    LeavePlatoonById(PlatoonArgs<'a>) -> Ack = setter(Port::Ge)
        .named("LeavePlatoon")
        .when_set("platoonId")
        .since(27)
        .keys(&["leaderID", "platoonId", "vehicleID", "vid"])
        .flags(&["debugFlag"])
        .reply("LeavePlatoon");

    /// Takes a vehicle out of a leader's platoon.
    LeavePlatoonByLeader(PlatoonArgs<'a>) -> Ack = setter(Port::Ge)
        .named("LeavePlatoon")
        .between(23, 26)
        .keys(&["leaderID", "platoonId", "vehicleID", "vid"])
        .flags(&["debugFlag"])
        .reply("platoonLeft");

    /// Sets the speed of a leader's platoon, and how that leader is driven.
    LaunchPlatoon(PlatoonArgs<'a>) -> Ack = setter(Port::Ge)
        .between(23, 23)
        .keys(&["leaderID", "mode", "speed"])
        .flags(&["debugFlag"])
        .reply("platoonLaunched");

    /// Changes the speed of a leader's platoon.
    PlatoonSpeed(PlatoonArgs<'a>) -> Ack = setter(Port::Ge)
        .unused_by_beamngpy()
        .in_games(23, 26)
        .keys(&["leaderID", "speed"])
        .reply("changedSpeed");

    /// Creates a platoon of two vehicles.
    CreatePlatoon(PlatoonArgs<'a>) -> NewPlatoonReply = setter_with_result(Port::Ge)
        .since(27)
        .allocates()
        .keys(&["followerID", "leaderID"])
        .reply("CreatePlatoon");

    /// Makes a new platoon of the members from the given index on.
    SplitPlatoon(PlatoonArgs<'a>) -> NewPlatoonReply = setter_with_result(Port::Ge)
        .since(27)
        .keys(&["index", "platoonId"])
        .reply("SplitPlatoon");

    /// Sets a platoon's speed, and how its leader is driven.
    Launch(PlatoonArgs<'a>) -> Ack = setter(Port::Ge)
        .since(27)
        .keys(&["leaderMode", "platoonId", "speed"])
        .reply("Launch");

    /// Changes a platoon's speed.
    ChangePlatoonSpeed(PlatoonArgs<'a>) -> Ack = setter(Port::Ge)
        .since(27)
        .keys(&["platoonId", "speed"])
        .reply("ChangePlatoonSpeed");

    /// Takes all vehicles out of a platoon.
    DisbandPlatoon(PlatoonArgs<'a>) -> Ack = setter(Port::Ge)
        .since(27)
        .keys(&["platoonId"])
        .reply("DisbandPlatoon");
}

/// The arguments of every request about platoons. Which fields are needed depends on the request,
/// and on the client's release.
#[derive(Debug, Deserialize)]
pub struct PlatoonArgs<'a> {
    /// The platoon's id. Without one, `leader` identifies the platoon.
    #[serde(rename = "platoonId")]
    pub platoon_id: Option<i64>,
    /// The platoon's first vehicle.
    #[serde(borrow, rename = "leaderID")]
    pub leader: Option<NameOrId<'a>>,
    /// The vehicle that joins or leaves, or the first follower of a new platoon.
    #[serde(
        rename = "followerID",
        alias = "vehicleID",
        alias = "vid",
        alias = "follower1ID"
    )]
    pub member: Option<NameOrId<'a>>,
    /// The second follower of a new platoon.
    #[serde(rename = "follower2ID")]
    pub second_member: Option<NameOrId<'a>>,
    /// The third follower of a new platoon.
    #[serde(rename = "follower3ID")]
    pub third_member: Option<NameOrId<'a>>,
    /// The member that a new one joins in front of.
    #[serde(rename = "vPid")]
    pub successor: Option<NameOrId<'a>>,
    /// The position at which a vehicle joins or the platoon is split. The leader is at 0.
    pub index: Option<i64>,
    /// How the leader is driven: 0 by the client, 1 in the AI's mode `span`, 2 in its mode
    /// `traffic`, and 3 by the cruise control. Any other number counts as 0.
    #[serde(rename = "leaderMode", alias = "mode")]
    pub mode: Option<i64>,
    /// The platoon's speed in m/s.
    pub speed: Option<Within<0, 1000>>,
}

wire_struct! {
    /// The reply to [`CreatePlatoon`] or [`SplitPlatoon`].
    pub struct NewPlatoonReply {
        platoon_id as "platoonId": u32,
    }
}
