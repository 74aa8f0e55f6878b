//! Powertrain.
#![allow(missing_docs)]

use super::{SensorKind, SensorVerb};
use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter};

messages! {
    pub enum PowertrainMessage: "Powertrain";

    ClosePowertrain(NoArgs) -> Table = setter(Port::Ge)
        .since(20)
        .sensor(SensorKind::Powertrain, SensorVerb::Close)
        .keys(&["name", "vid"])
        .reply("ClosedPowertrain");

    CollectAdHocPollRequestPowertrain(NoArgs) -> Table = query(Port::Ge)
        .since(20)
        .keys(&["requestId"])
        .reply("AdHocPollRequestData")
        .second_ack("CompletedCollectAdHocPollRequestPowertrain");

    GetPowertrainId(NoArgs) -> Table = query(Port::Ge)
        .since(20)
        .keys(&["name"])
        .reply("getPowertrainId")
        .second_ack("CompletedGetPowertrainId");

    IsAdHocPollRequestReadyPowertrain(NoArgs) -> Table = query(Port::Ge)
        .since(20)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyPowertrain");

    OpenPowertrain(NoArgs) -> Table = setter(Port::Ge)
        .since(20)
        .sensor(SensorKind::Powertrain, SensorVerb::Open)
        .allocates()
        .keys(&["GFXUpdateTime", "name", "physicsUpdateTime", "vid"])
        .flags(&["isSendImmediately"])
        .reply("OpenedPowertrain");

    PollPowertrainGE(NoArgs) -> Table = query(Port::Ge)
        .since(20)
        .sensor(SensorKind::Powertrain, SensorVerb::Poll)
        .keys(&["name"])
        .reply("PollPowertrainGE")
        .second_ack("PolledPowertrainGECompleted");

    PollPowertrainVE(NoArgs) -> Table = query(Port::Vehicle)
        .since(21)
        .sensor(SensorKind::Powertrain, SensorVerb::Poll)
        .keys(&["name", "sensorId"])
        .reply("PollPowertrainVE");

    SendAdHocRequestPowertrain(NoArgs) -> Table = query(Port::Ge)
        .since(20)
        .allocates()
        .keys(&["name", "vid"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestPowertrain");

    SetPowertrainRequestedUpdateTime(NoArgs) -> Table = setter(Port::Ge)
        .since(20)
        .keys(&["GFXUpdateTime", "name", "vid"])
        .reply("CompletedSetPowertrainRequestedUpdateTime");
}
