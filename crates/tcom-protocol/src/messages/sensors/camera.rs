//! Camera.
#![allow(missing_docs)]

use super::{SensorKind, SensorVerb};
use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter};

messages! {
    pub enum CameraMessage: "Camera";

    CameraWorldPointToPixel(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name", "pointX", "pointY", "pointZ"])
        .reply("CameraWorldPointToPixel")
        .second_ack("CompletedCameraWorldPointToPixel");

    CloseCamera(NoArgs) -> Table = setter(Port::Ge)
        .sensor(SensorKind::Camera, SensorVerb::Close)
        .keys(&["name"])
        .reply("ClosedCamera");

    CollectAdHocPollRequestCamera(NoArgs) -> Table = query(Port::Ge)
        .keys(&["requestId"])
        .reply("AdHocPollRequest")
        .second_ack("CompletedCollectAdHocPollRequestCamera");

    GetCameraMaxPendingGpuRequests(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("maxPendingGpuRequests")
        .second_ack("CompletedGetCameraMaxPendingGpuRequests")
        .stored();

    GetCameraRequestedUpdateTime(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("updateTime")
        .second_ack("CompletedGetCameraRequestedUpdateTime");

    GetCameraSensorDirection(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("dir")
        .second_ack("CompletedGetCameraSensorDirection");

    GetCameraSensorPosition(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("GetCameraSensorPosition")
        .second_ack("CompletedGetCameraSensorPosition");

    GetCameraSensorUp(NoArgs) -> Table = query(Port::Ge)
        .between(19, 20)
        .keys(&["name"])
        .reply("up")
        .second_ack("CompletedGetCameraSensorUp");

    GetCameraUpdatePriority(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("updatePriority")
        .second_ack("CompletedGetCameraUpdatePriority")
        .stored();

    GetFullCameraRequest(NoArgs) -> Table = query(Port::Ge)
        .keys(&["name"])
        .reply("FullCameraRequest")
        .second_ack("CompletedGetFullCameraRequest");

    IsAdHocPollRequestReadyCamera(NoArgs) -> Table = query(Port::Ge)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyCamera");

    OpenCamera(NoArgs) -> Table = setter(Port::Ge)
        .sensor(SensorKind::Camera, SensorVerb::Open)
        .allocates()
        .keys(&[
            "annotationShmemName", "annotationShmemSize", "colourShmemName", "colourShmemSize",
            "depthShmemName", "depthShmemSize", "dir", "fovY", "name", "nearFarPlanes", "pos",
            "priority", "size", "up", "updateTime", "vid",
        ])
        .flags(&[
            "integerDepth", "isDirWorldSpace", "isForceInsideTriangle", "isSnappingDesired",
            "isStatic", "isStreaming", "isVisualised", "renderAnnotations", "renderColours",
            "renderDepth", "renderInstance", "renderTranslucentAsOpaqueDepth", "useSharedMemory",
        ])
        .reply("OpenedCamera");

    PollCamera(NoArgs) -> Table = query(Port::Ge)
        .sensor(SensorKind::Camera, SensorVerb::Poll)
        .keys(&["isUsingSharedMemory", "name"])
        .reply("PollCamera")
        .second_ack("PolledCamera");

    SendAdHocRequestCamera(NoArgs) -> Table = query(Port::Ge)
        .allocates()
        .keys(&["name"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestCamera");

    SetCameraMaxPendingGpuRequests(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["maxPendingGpuRequests", "name"])
        .reply("CompletedSetCameraMaxPendingGpuRequests")
        .stored();

    SetCameraRequestedUpdateTime(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["name", "updateTime"])
        .reply("CompletedSetCameraRequestedUpdateTime");

    SetCameraSensorDirection(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["dirX", "dirY", "dirZ", "name"])
        .reply("CompletedSetCameraSensorDirection");

    SetCameraSensorPosition(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["name", "posX", "posY", "posZ"])
        .reply("CompletedSetCameraSensorPosition");

    SetCameraSensorUp(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["name", "upX", "upY", "upZ"])
        .reply("CompletedSetCameraSensorUp");

    SetCameraUpdatePriority(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["name", "updatePriority"])
        .reply("CompletedSetCameraUpdatePriority")
        .stored();
}
