//! GPS.
#![allow(missing_docs)]

use super::{SensorKind, SensorVerb};
use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter};

messages! {
    pub enum GpsMessage: "GPS";

    CloseGPS(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::Gps, SensorVerb::Close)
        .keys(&["name", "vid"])
        .reply("ClosedGPS");

    CollectAdHocPollRequestGPS(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("AdHocPollRequestData")
        .second_ack("CompletedCollectAdHocPollRequestGPS");

    GetGPSId(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("getGPSId")
        .second_ack("CompletedGetGPSId");

    IsAdHocPollRequestReadyGPS(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyGPS");

    OpenGPS(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::Gps, SensorVerb::Open)
        .allocates()
        .keys(&["GFXUpdateTime", "name", "physicsUpdateTime", "pos", "refLat", "refLon", "vid"])
        .flags(&[
            "isDirWorldSpace", "isForceInsideTriangle", "isSendImmediately", "isSnappingDesired",
            "isVisualised",
        ])
        .reply("OpenedGPS");

    PollGPSGE(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .sensor(SensorKind::Gps, SensorVerb::Poll)
        .keys(&["name"])
        .reply("PollGPSGE")
        .second_ack("PolledGPSGECompleted");

    PollGPSVE(NoArgs) -> Table = query(Port::Vehicle)
        .since(21)
        .sensor(SensorKind::Gps, SensorVerb::Poll)
        .keys(&["name", "sensorId"])
        .reply("PollGPSVE");

    SendAdHocRequestGPS(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .allocates()
        .keys(&["name", "vid"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestGPS");

    SetGPSIsVisualised(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .keys(&["name", "vid"])
        .flags(&["isVisualised"])
        .reply("CompletedSetGPSIsVisualised")
        .acknowledged("it changes only the game's window");

    SetGPSRequestedUpdateTime(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .keys(&["GFXUpdateTime", "name", "vid"])
        .reply("CompletedSetGPSRequestedUpdateTime");
}
