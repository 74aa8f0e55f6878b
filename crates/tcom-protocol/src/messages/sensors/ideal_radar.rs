//! Ideal radar.
#![allow(missing_docs)]

use super::{SensorKind, SensorVerb};
use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter};

messages! {
    pub enum IdealRadarMessage: "Ideal radar";

    CloseIdealRADAR(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::IdealRadar, SensorVerb::Close)
        .keys(&["name", "vid"])
        .reply("ClosedIdealRADAR");

    CollectAdHocPollRequestIdealRADAR(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("AdHocPollRequestData")
        .second_ack("CompletedCollectAdHocPollRequestIdealRADAR");

    GetIdealRADARId(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("getIdealRADARId")
        .second_ack("CompletedGetIdealRADARId");

    IsAdHocPollRequestReadyIdealRADAR(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyIdealRADAR");

    OpenIdealRADAR(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::IdealRadar, SensorVerb::Open)
        .allocates()
        .keys(&["GFXUpdateTime", "name", "physicsUpdateTime", "vid"])
        .flags(&["isSendImmediately"])
        .reply("OpenedIdealRADAR");

    PollIdealRADARGE(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .sensor(SensorKind::IdealRadar, SensorVerb::Poll)
        .keys(&["name"])
        .reply("PollIdealRADARGE")
        .second_ack("PolledIdealRADARGECompleted");

    PollIdealRADARVE(NoArgs) -> Table = query(Port::Vehicle)
        .since(21)
        .sensor(SensorKind::IdealRadar, SensorVerb::Poll)
        .keys(&["name", "sensorId"])
        .reply("PollIdealRADARVE");

    SendAdHocRequestIdealRADAR(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .allocates()
        .keys(&["name", "vid"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestIdealRADAR");

    SetIdealRADARRequestedUpdateTime(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .keys(&["GFXUpdateTime", "name", "vid"])
        .reply("CompletedSetIdealRADARRequestedUpdateTime");
}
