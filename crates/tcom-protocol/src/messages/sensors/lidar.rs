//! Lidar.
#![allow(missing_docs)]

use super::{SensorKind, SensorVerb};
use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter};

messages! {
    pub enum LidarMessage: "Lidar";

    CloseLidar(NoArgs) -> Table = setter(Port::Ge)
        .sensor(SensorKind::Lidar, SensorVerb::Close)
        .keys(&["name"])
        .reply("ClosedLidar");

    CollectAdHocPollRequestLidar(NoArgs) -> Table = query(Port::Ge)
        .keys(&["requestId"])
        .reply("AdHocPollRequestData")
        .second_ack("CompletedCollectAdHocPollRequestLidar");

    CompletedSetLidarMaxPendingGpuRequests(NoArgs) -> Table = setter(Port::Ge)
        .between(20, 21)
        .keys(&["maxPendingGpuRequests", "name"])
        .stored();

    GetLidarIsAnnotated(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("isAnnotated")
        .second_ack("CompletedGetLidarIsAnnotated");

    GetLidarIsVisualised(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("isVisualised")
        .second_ack("CompletedGetLidarIsVisualised")
        .stored();

    GetLidarMaxPendingGpuRequests(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("maxPendingGpuRequests")
        .second_ack("CompletedGetLidarMaxPendingGpuRequests")
        .stored();

    GetLidarRequestedUpdateTime(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("updateTime")
        .second_ack("CompletedGetLidarRequestedUpdateTime");

    GetLidarSensorDirection(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("dir")
        .second_ack("CompletedGetLidarSensorDirection");

    GetLidarSensorPosition(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("pos")
        .second_ack("CompletedGetLidarSensorPosition");

    GetLidarUpdatePriority(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("updatePriority")
        .second_ack("CompletedGetLidarUpdatePriority")
        .stored();

    GetLidarFrequency(NoArgs) -> Table = query(Port::Ge)
        .between(19, 19)
        .keys(&["name"])
        .reply("frequency")
        .second_ack("CompletedGetLidarFrequency");

    GetLidarMaxDistance(NoArgs) -> Table = query(Port::Ge)
        .between(19, 19)
        .keys(&["name"])
        .reply("maxDistance")
        .second_ack("CompletedGetLidarMaxDistance");

    GetLidarVerticalResolution(NoArgs) -> Table = query(Port::Ge)
        .between(19, 19)
        .keys(&["name"])
        .reply("verticalResolution")
        .second_ack("CompletedGetLidarVerticalResolution");

    IsAdHocPollRequestReadyLidar(NoArgs) -> Table = query(Port::Ge)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyLidar");

    OpenLidar(NoArgs) -> Table = setter(Port::Ge)
        .sensor(SensorKind::Lidar, SensorVerb::Open)
        .allocates()
        .keys(&[
            "angle", "colourShmemHandle", "colourShmemSize", "density", "dir", "direction",
            "hAngle", "hz", "maxDist", "name", "offset", "pointCloudShmemHandle",
            "pointCloudShmemSize", "pos", "priority", "requestedUpdateTime", "rps", "shmem", "size",
            "up", "updateTime", "vAngle", "vRes", "vid", "visualized",
        ])
        .flags(&[
            "is360", "isAnnotated", "isDirWorldSpace", "isForceInsideTriangle", "isRotate",
            "isSnappingDesired", "isStatic", "isStreaming", "isVisualised", "useSharedMemory",
        ])
        .reply("OpenedLidar");

    PollLidar(NoArgs) -> Table = query(Port::Ge)
        .sensor(SensorKind::Lidar, SensorVerb::Poll)
        .keys(&["isUsingSharedMemory", "name"])
        .reply("PollLidar")
        .second_ack("PolledLidar");

    SendAdHocRequestLidar(NoArgs) -> Table = query(Port::Ge)
        .allocates()
        .keys(&["name"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestLidar");

    SetLidarIsAnnotated(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["name"])
        .flags(&["isAnnotated"])
        .reply("CompletedSetLidarIsAnnotated");

    SetLidarIsVisualised(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["name"])
        .flags(&["isVisualised"])
        .reply("CompletedSetLidarIsVisualised")
        .stored();

    SetLidarMaxPendingGpuRequests(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["maxPendingGpuRequests", "name"])
        .reply("CompletedSetLidarMaxPendingGpuRequests")
        .stored();

    SetLidarRequestedUpdateTime(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["name", "updateTime"])
        .reply("CompletedSetLidarRequestedUpdateTime");

    SetLidarUpdatePriority(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["name", "updatePriority"])
        .reply("CompletedSetLidarUpdatePriority")
        .stored();

    SetLidarFrequency(NoArgs) -> Table = setter(Port::Ge)
        .between(19, 19)
        .keys(&["frequency", "name"])
        .reply("CompletedSetLidarFrequency");

    SetLidarMaxDistance(NoArgs) -> Table = setter(Port::Ge)
        .between(19, 19)
        .keys(&["maxDistance", "name"])
        .reply("CompletedSetLidarMaxDistance");

    SetLidarVerticalResolution(NoArgs) -> Table = setter(Port::Ge)
        .between(19, 19)
        .keys(&["name", "verticalResolution"])
        .reply("CompletedSetLidarVerticalResolution");
}
