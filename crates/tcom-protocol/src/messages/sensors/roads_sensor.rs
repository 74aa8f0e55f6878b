//! Roads sensor.
#![allow(missing_docs)]

use super::{SensorKind, SensorVerb};
use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter};

messages! {
    pub enum RoadsSensorMessage: "Roads sensor";

    CloseRoadsSensor(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::RoadsSensor, SensorVerb::Close)
        .keys(&["name", "vid"])
        .reply("ClosedRoadsSensor");

    CollectAdHocPollRequestRoadsSensor(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("AdHocPollRequestData")
        .second_ack("CompletedCollectAdHocPollRequestRoadsSensor");

    GetRoadsSensorId(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("getRoadsSensorId")
        .second_ack("CompletedGetRoadsSensorId");

    IsAdHocPollRequestReadyRoadsSensor(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyRoadsSensor");

    OpenRoadsSensor(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::RoadsSensor, SensorVerb::Open)
        .allocates()
        .keys(&["GFXUpdateTime", "name", "physicsUpdateTime", "vid"])
        .flags(&["isSendImmediately", "isVisualised"])
        .reply("OpenedRoadsSensor");

    PollRoadsSensorGE(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .sensor(SensorKind::RoadsSensor, SensorVerb::Poll)
        .keys(&["name"])
        .reply("PollRoadsSensorGE")
        .second_ack("PolledRoadsSensorGECompleted");

    PollRoadsSensorVE(NoArgs) -> Table = query(Port::Vehicle)
        .since(21)
        .sensor(SensorKind::RoadsSensor, SensorVerb::Poll)
        .keys(&["name", "sensorId"])
        .reply("PollRoadsSensorVE");

    SendAdHocRequestRoadsSensor(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .allocates()
        .keys(&["name", "vid"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestRoadsSensor");

    SetRoadsSensorRequestedUpdateTime(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .keys(&["GFXUpdateTime", "name", "vid"])
        .reply("CompletedSetRoadsSensorRequestedUpdateTime");
}
