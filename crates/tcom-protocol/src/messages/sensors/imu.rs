//! Advanced IMU.
#![allow(missing_docs)]

use super::{SensorKind, SensorVerb};
use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter};

messages! {
    pub enum ImuMessage: "Advanced IMU";

    CloseAdvancedIMU(NoArgs) -> Table = setter(Port::Ge)
        .since(20)
        .sensor(SensorKind::Imu, SensorVerb::Close)
        .keys(&["name", "vid"])
        .reply("ClosedAdvancedIMU");

    CollectAdHocPollRequestAdvancedIMU(NoArgs) -> Table = query(Port::Ge)
        .since(20)
        .keys(&["requestId"])
        .reply("AdHocPollRequestData")
        .second_ack("CompletedCollectAdHocPollRequestAdvancedIMU");

    GetAdvancedImuId(NoArgs) -> Table = query(Port::Ge)
        .since(20)
        .keys(&["name"])
        .reply("getAdvancedImuId")
        .second_ack("CompletedGetAdvancedImuId");

    GetAdvancedIMUSensorDirection(NoArgs) -> Table = query(Port::Ge)
        .between(20, 20)
        .keys(&["name"])
        .reply("dir")
        .second_ack("CompletedGetAdvancedIMUSensorDirection");

    GetAdvancedIMUSensorPosition(NoArgs) -> Table = query(Port::Ge)
        .between(20, 20)
        .keys(&["name"])
        .reply("pos")
        .second_ack("CompletedGetAdvancedIMUSensorPosition");

    IsAdHocPollRequestReadyAdvancedIMU(NoArgs) -> Table = query(Port::Ge)
        .since(20)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyAdvancedIMU");

    OpenAdvancedIMU(NoArgs) -> Table = setter(Port::Ge)
        .since(20)
        .sensor(SensorKind::Imu, SensorVerb::Open)
        .allocates()
        .keys(&[
            "GFXUpdateTime", "accelFrequencyCutoff", "accelWindowWidth", "dir", "frequencyCutoff",
            "gyroFrequencyCutoff", "gyroWindowWidth", "name", "physicsUpdateTime", "pos",
            "smootherStrength", "up", "vid", "windowWidth",
        ])
        .flags(&[
            "isAllowWheelNodes", "isDirWorldSpace", "isForceInsideTriangle", "isSendImmediately",
            "isSnappingDesired", "isUsingGravity", "isVisualised",
        ])
        .reply("OpenedAdvancedIMU");

    PollAdvancedImuGE(NoArgs) -> Table = query(Port::Ge)
        .since(20)
        .sensor(SensorKind::Imu, SensorVerb::Poll)
        .keys(&["name"])
        .reply("PollAdvancedImuGE")
        .second_ack("PolledAdvancedImuGECompleted");

    PollAdvancedImuVE(NoArgs) -> Table = query(Port::Vehicle)
        .since(21)
        .sensor(SensorKind::Imu, SensorVerb::Poll)
        .keys(&["name", "sensorId"])
        .reply("PollAdvancedImuVE");

    SendAdHocRequestAdvancedIMU(NoArgs) -> Table = query(Port::Ge)
        .since(20)
        .allocates()
        .keys(&["name", "vid"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestAdvancedIMU");

    SetAdvancedIMUIsUsingGravity(NoArgs) -> Table = setter(Port::Ge)
        .since(20)
        .keys(&["name", "vid"])
        .flags(&["isUsingGravity"])
        .reply("CompletedSetAdvancedIMUIsUsingGravity");

    SetAdvancedIMUIsVisualised(NoArgs) -> Table = setter(Port::Ge)
        .since(20)
        .keys(&["name", "vid"])
        .flags(&["isVisualised"])
        .reply("CompletedSetAdvancedIMUIsVisualised")
        .acknowledged("it changes only the game's window");

    SetAdvancedIMURequestedUpdateTime(NoArgs) -> Table = setter(Port::Ge)
        .since(20)
        .keys(&["GFXUpdateTime", "name", "vid"])
        .reply("CompletedSetAdvancedIMURequestedUpdateTime");
}
