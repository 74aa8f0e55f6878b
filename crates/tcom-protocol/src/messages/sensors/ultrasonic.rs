//! Ultrasonic.
#![allow(missing_docs)]

use super::{SensorKind, SensorVerb};
use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter};

messages! {
    pub enum UltrasonicMessage: "Ultrasonic";

    CloseUltrasonic(NoArgs) -> Table = setter(Port::Ge)
        .sensor(SensorKind::Ultrasonic, SensorVerb::Close)
        .keys(&["name"])
        .reply("ClosedUltrasonic");

    CollectAdHocPollRequestUltrasonic(NoArgs) -> Table = query(Port::Ge)
        .keys(&["requestId"])
        .reply("AdHocPollRequestData")
        .second_ack("CompletedCollectAdHocPollRequestUltrasonic");

    GetUltrasonicIsVisualised(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("isVisualised")
        .second_ack("CompletedGetUltrasonicIsVisualised")
        .stored();

    GetUltrasonicMaxPendingGpuRequests(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("maxPendingGpuRequests")
        .second_ack("CompletedGetUltrasonicMaxPendingGpuRequests")
        .stored();

    GetUltrasonicRequestedUpdateTime(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("updateTime")
        .second_ack("CompletedGetUltrasonicRequestedUpdateTime");

    GetUltrasonicSensorDirection(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("dir")
        .second_ack("CompletedGetUltrasonicSensorDirection");

    GetUltrasonicSensorPosition(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("pos")
        .second_ack("CompletedGetUltrasonicSensorPosition");

    GetUltrasonicUpdatePriority(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("updatePriority")
        .second_ack("CompletedGetUltrasonicUpdatePriority")
        .stored();

    IsAdHocPollRequestReadyUltrasonic(NoArgs) -> Table = query(Port::Ge)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyUltrasonic");

    OpenUltrasonic(NoArgs) -> Table = setter(Port::Ge)
        .sensor(SensorKind::Ultrasonic, SensorVerb::Open)
        .allocates()
        .keys(&[
            "dir", "fixed_window_size", "fov", "fovY", "name", "near_far_planes", "pos", "priority",
            "range_cutoff_sensitivity", "range_direct_max_cutoff", "range_focus",
            "range_min_cutoff", "range_roundness", "range_shape", "sensitivity", "shmemHandle",
            "shmemSize", "size", "up", "updateTime", "vid",
        ])
        .flags(&[
            "isDirWorldSpace", "isForceInsideTriangle", "isSnappingDesired", "isStatic",
            "isStreaming", "isVisualised",
        ])
        .reply("OpenedUltrasonic");

    PollUltrasonic(NoArgs) -> Table = query(Port::Ge)
        .sensor(SensorKind::Ultrasonic, SensorVerb::Poll)
        .keys(&["name"])
        .reply("PollUltrasonic")
        .second_ack("PolledUltrasonic");

    SendAdHocRequestUltrasonic(NoArgs) -> Table = query(Port::Ge)
        .allocates()
        .keys(&["name"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestUltrasonic");

    SetUltrasonicIsVisualised(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["name"])
        .flags(&["isVisualised"])
        .reply("CompletedSetUltrasonicIsVisualised")
        .stored();

    SetUltrasonicMaxPendingGpuRequests(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["maxPendingGpuRequests", "name"])
        .reply("CompletedSetUltrasonicMaxPendingGpuRequests")
        .stored();

    SetUltrasonicRequestedUpdateTime(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["name", "updateTime"])
        .reply("CompletedSetUltrasonicRequestedUpdateTime");

    SetUltrasonicUpdatePriority(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["name", "updatePriority"])
        .reply("CompletedSetUltrasonicUpdatePriority")
        .stored();
}
