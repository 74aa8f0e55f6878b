//! Platoons.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, setter, setter_with_result};

messages! {
    pub enum PlatoonsMessage: "Platoons";

    LoadPlatoon(NoArgs) -> Table = setter(Port::Ge)
        .between(23, 26)
        .keys(&["follower1ID", "follower2ID", "follower3ID", "leaderID", "speed"])
        .flags(&["debugFlag"])
        .reply("platoonLoaded");

    JoinPlatoonById(NoArgs) -> Table = setter(Port::Ge)
        .named("JoinPlatoon")
        .when_set("platoonId")
        .since(27)
        .keys(&["followerID", "index", "leaderID", "platoonId", "speed", "vid"])
        .flags(&["debugFlag"])
        .reply("JoinPlatoon");

    JoinPlatoonByLeader(NoArgs) -> Table = setter(Port::Ge)
        .named("JoinPlatoon")
        .between(23, 26)
        .keys(&["followerID", "index", "leaderID", "platoonId", "speed", "vid"])
        .flags(&["debugFlag"])
        .reply("platoonJoined");

    JoinMiddlePlatoon(NoArgs) -> Table = setter(Port::Ge)
        .between(23, 26)
        .keys(&["leaderID", "speed", "vPid", "vid"])
        .flags(&["debugFlag"])
        .reply("platoonJoined");

    LeavePlatoonById(NoArgs) -> Table = setter(Port::Ge)
        .named("LeavePlatoon")
        .when_set("platoonId")
        .since(27)
        .keys(&["leaderID", "platoonId", "vehicleID", "vid"])
        .flags(&["debugFlag"])
        .reply("LeavePlatoon");

    LeavePlatoonByLeader(NoArgs) -> Table = setter(Port::Ge)
        .named("LeavePlatoon")
        .between(23, 26)
        .keys(&["leaderID", "platoonId", "vehicleID", "vid"])
        .flags(&["debugFlag"])
        .reply("platoonLeft");

    LaunchPlatoon(NoArgs) -> Table = setter(Port::Ge)
        .between(23, 23)
        .keys(&["leaderID", "mode", "speed"])
        .flags(&["debugFlag"])
        .reply("platoonLaunched");

    PlatoonSpeed(NoArgs) -> Table = setter(Port::Ge)
        .unused_by_beamngpy()
        .keys(&["leaderID", "speed"])
        .reply("changedSpeed");

    CreatePlatoon(NoArgs) -> Table = setter_with_result(Port::Ge)
        .since(27)
        .allocates()
        .keys(&["followerID", "leaderID"])
        .reply("CreatePlatoon");

    SplitPlatoon(NoArgs) -> Table = setter_with_result(Port::Ge)
        .since(27)
        .keys(&["index", "platoonId"])
        .reply("SplitPlatoon");

    Launch(NoArgs) -> Table = setter(Port::Ge)
        .since(27)
        .keys(&["leaderMode", "platoonId", "speed"])
        .reply("Launch");

    ChangePlatoonSpeed(NoArgs) -> Table = setter(Port::Ge)
        .since(27)
        .keys(&["platoonId", "speed"])
        .reply("ChangePlatoonSpeed");

    DisbandPlatoon(NoArgs) -> Table = setter(Port::Ge)
        .since(27)
        .keys(&["platoonId"])
        .reply("DisbandPlatoon");
}
