//! Radar.
#![allow(missing_docs)]

use super::{SensorKind, SensorVerb};
use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter};

messages! {
    pub enum RadarMessage: "Radar";

    CloseRadar(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::Radar, SensorVerb::Close)
        .keys(&["name"])
        .reply("ClosedRadar");

    CollectAdHocPollRequestRadar(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("AdHocPollRequestData")
        .second_ack("CompletedCollectAdHocPollRequestRadar");

    GetPPIRadar(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .sensor(SensorKind::Radar, SensorVerb::ReadPicture)
        .keys(&["name"])
        .reply("GetPPIRadar")
        .second_ack("CompletedGetPPIRadar");

    GetRadarMaxPendingGpuRequests(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("maxPendingGpuRequests")
        .second_ack("CompletedGetRadarMaxPendingGpuRequests")
        .stored();

    GetRadarRequestedUpdateTime(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("updateTime")
        .second_ack("CompletedGetRadarRequestedUpdateTime");

    GetRadarSensorDirection(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("dir")
        .second_ack("CompletedGetRadarSensorDirection");

    GetRadarSensorPosition(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("pos")
        .second_ack("CompletedGetRadarSensorPosition");

    GetRadarUpdatePriority(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("updatePriority")
        .second_ack("CompletedGetRadarUpdatePriority")
        .stored();

    GetRangeDopplerRadar(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .sensor(SensorKind::Radar, SensorVerb::ReadPicture)
        .keys(&["name"])
        .reply("GetRangeDopplerRadar")
        .second_ack("CompletedGetRangeDopplerRadar");

    IsAdHocPollRequestReadyRadar(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyRadar");

    OpenRadar(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::Radar, SensorVerb::Open)
        .allocates()
        .keys(&[
            "azimuth_bins", "dir", "fovY", "half_angle_deg", "name", "near_far_planes", "pos",
            "priority", "range_bins", "range_cutoff_sensitivity", "range_direct_max_cutoff",
            "range_focus", "range_max", "range_min", "range_min_cutoff", "range_roundness",
            "range_shape", "shmemHandle", "shmemHandle2", "shmemSize", "size", "up", "updateTime",
            "vel_bins", "vel_max", "vel_min", "vid",
        ])
        .flags(&[
            "isDirWorldSpace", "isForceInsideTriangle", "isSnappingDesired", "isStatic",
            "isStreaming", "isVisualised",
        ])
        .reply("OpenedRadar");

    PollRadar(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .sensor(SensorKind::Radar, SensorVerb::Poll)
        .keys(&["name"])
        .reply("PollRadar")
        .second_ack("PolledRadar");

    SendAdHocRequestRadar(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .allocates()
        .keys(&["name"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestRadar");

    SetRadarMaxPendingGpuRequests(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .keys(&["maxPendingGpuRequests", "name"])
        .reply("CompletedSetRadarMaxPendingGpuRequests")
        .stored();

    SetRadarRequestedUpdateTime(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .keys(&["name", "updateTime"])
        .reply("CompletedSetRadarRequestedUpdateTime");

    SetRadarUpdatePriority(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .keys(&["name", "updatePriority"])
        .reply("CompletedSetRadarUpdatePriority")
        .stored();
}
