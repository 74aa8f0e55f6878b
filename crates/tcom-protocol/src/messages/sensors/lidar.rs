//! The lidar, which renders a cloud of points.

use serde::Deserialize;

use super::{
    AdHocReadingArgs, NamedSensorArgs, NamedVector, OpenRenderedArgs, PollRenderedArgs,
    SensorDistance, SensorKind, SensorPayload, SensorVerb, SetIsVisualisedArgs,
    SetMaxPendingRequestsArgs, SetUpdatePriorityArgs, SetUpdateTimeArgs,
};
use crate::messages::declaration::{Port, query, setter};
use crate::messages::{Ack, Count, Data, Within};

messages! {
    /// A message about a lidar.
    pub enum LidarMessage: "Lidar";

    /// Closes a lidar.
    CloseLidar(NamedSensorArgs<'a>) -> Ack = setter(Port::Ge)
        .sensor(SensorKind::Lidar, SensorVerb::Close)
        .keys(&["name"])
        .reply("ClosedLidar");

    /// Fetches an ad-hoc reading.
    CollectAdHocPollRequestLidar(AdHocReadingArgs) -> Data<Option<LidarCloud>> = query(Port::Ge)
        .keys(&["requestId"])
        .reply("AdHocPollRequestData")
        .returns_reading()
        .second_ack("CompletedCollectAdHocPollRequestLidar");

    /// Limits a lidar's pending GPU requests, for clients that send the reply's name as the
    /// request's.
    CompletedSetLidarMaxPendingGpuRequests(SetMaxPendingRequestsArgs<'a>) -> Ack
        = setter(Port::Ge)
        .between(20, 21)
        .keys(&["maxPendingGpuRequests", "name"])
        .stored();

    /// Tells whether a lidar's points have the colours of their classes.
    GetLidarIsAnnotated(NamedSensorArgs<'a>) -> Data<Option<bool>> = query(Port::Ge)
        .keys(&["name"])
        .reply("isAnnotated")
        .second_ack("CompletedGetLidarIsAnnotated");

    /// Tells whether the game's window shows a lidar.
    GetLidarIsVisualised(NamedSensorArgs<'a>) -> Data<Option<bool>> = query(Port::Ge)
        .keys(&["name"])
        .reply("isVisualised")
        .second_ack("CompletedGetLidarIsVisualised")
        .stored();

    /// Reads the limit of a lidar's pending GPU requests.
    GetLidarMaxPendingGpuRequests(NamedSensorArgs<'a>) -> Data<Option<f64>> = query(Port::Ge)
        .keys(&["name"])
        .reply("maxPendingGpuRequests")
        .second_ack("CompletedGetLidarMaxPendingGpuRequests")
        .stored();

    /// Reads the seconds between a lidar's readings.
    GetLidarRequestedUpdateTime(NamedSensorArgs<'a>) -> Data<Option<f64>> = query(Port::Ge)
        .keys(&["name"])
        .reply("updateTime")
        .second_ack("CompletedGetLidarRequestedUpdateTime");

    /// Reads the direction in which a lidar looks.
    GetLidarSensorDirection(NamedSensorArgs<'a>) -> Data<Option<NamedVector>> = query(Port::Ge)
        .keys(&["name"])
        .reply("dir")
        .second_ack("CompletedGetLidarSensorDirection");

    /// Reads a lidar's position in the world.
    GetLidarSensorPosition(NamedSensorArgs<'a>) -> Data<Option<NamedVector>> = query(Port::Ge)
        .keys(&["name"])
        .reply("pos")
        .second_ack("CompletedGetLidarSensorPosition");

    /// Reads a lidar's rank in the GPU scheduler.
    GetLidarUpdatePriority(NamedSensorArgs<'a>) -> Data<Option<f64>> = query(Port::Ge)
        .keys(&["name"])
        .reply("updatePriority")
        .second_ack("CompletedGetLidarUpdatePriority")
        .stored();

    /// Reads a lidar's turns for each second.
    GetLidarFrequency(NamedSensorArgs<'a>) -> Data<Option<f64>> = query(Port::Ge)
        .between(19, 19)
        .kept_by_games()
        .keys(&["name"])
        .reply("frequency")
        .second_ack("CompletedGetLidarFrequency");

    /// Reads a lidar's range in metres.
    GetLidarMaxDistance(NamedSensorArgs<'a>) -> Data<Option<f64>> = query(Port::Ge)
        .between(19, 19)
        .kept_by_games()
        .keys(&["name"])
        .reply("maxDistance")
        .second_ack("CompletedGetLidarMaxDistance");

    /// Reads a lidar's number of channels.
    GetLidarVerticalResolution(NamedSensorArgs<'a>) -> Data<Option<u32>> = query(Port::Ge)
        .between(19, 19)
        .kept_by_games()
        .keys(&["name"])
        .reply("verticalResolution")
        .second_ack("CompletedGetLidarVerticalResolution");

    /// Tells whether an ad-hoc reading can be collected.
    IsAdHocPollRequestReadyLidar(AdHocReadingArgs) -> Data<bool> = query(Port::Ge)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyLidar");

    /// Mounts a lidar on a vehicle or in the world.
    OpenLidar(OpenRenderedArgs<'a, LidarSettingsArgs>) -> Ack = setter(Port::Ge)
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

    /// Fetches the cloud of a lidar's latest reading.
    PollLidar(PollRenderedArgs<'a>) -> Data<Option<LidarCloud>> = query(Port::Ge)
        .sensor(SensorKind::Lidar, SensorVerb::Poll)
        .keys(&["isUsingSharedMemory", "name"])
        .reply("PollLidar")
        .second_ack("PolledLidar");

    /// Takes a reading outside the schedule, and answers with the id by which to collect it.
    SendAdHocRequestLidar(NamedSensorArgs<'a>) -> Data<Option<u32>> = query(Port::Ge)
        .allocates()
        .keys(&["name"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestLidar");

    /// Colours a lidar's points by their class or by their range.
    SetLidarIsAnnotated(SetLidarIsAnnotatedArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["name"])
        .flags(&["isAnnotated"])
        .reply("CompletedSetLidarIsAnnotated");

    /// Shows or hides a lidar in the game's window.
    SetLidarIsVisualised(SetIsVisualisedArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["name"])
        .flags(&["isVisualised"])
        .reply("CompletedSetLidarIsVisualised")
        .stored();

    /// Limits a lidar's pending GPU requests.
    SetLidarMaxPendingGpuRequests(SetMaxPendingRequestsArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["maxPendingGpuRequests", "name"])
        .reply("CompletedSetLidarMaxPendingGpuRequests")
        .stored();

    /// Sets the time between a lidar's readings.
    SetLidarRequestedUpdateTime(SetUpdateTimeArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["name", "updateTime"])
        .reply("CompletedSetLidarRequestedUpdateTime");

    /// Sets a lidar's rank in the GPU scheduler.
    SetLidarUpdatePriority(SetUpdatePriorityArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["name", "updatePriority"])
        .reply("CompletedSetLidarUpdatePriority")
        .stored();

    /// Sets a lidar's turns for each second.
    SetLidarFrequency(SetLidarFrequencyArgs<'a>) -> Ack = setter(Port::Ge)
        .between(19, 19)
        .kept_by_games()
        .keys(&["frequency", "name"])
        .reply("CompletedSetLidarFrequency");

    /// Sets a lidar's range.
    SetLidarMaxDistance(SetLidarMaxDistanceArgs<'a>) -> Ack = setter(Port::Ge)
        .between(19, 19)
        .kept_by_games()
        .keys(&["maxDistance", "name"])
        .reply("CompletedSetLidarMaxDistance");

    /// Sets a lidar's number of channels.
    SetLidarVerticalResolution(SetLidarResolutionArgs<'a>) -> Ack = setter(Port::Ge)
        .between(19, 19)
        .kept_by_games()
        .keys(&["name", "verticalResolution"])
        .reply("CompletedSetLidarVerticalResolution");
}

/// The lidar's own fields of [`OpenLidar`].
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LidarSettingsArgs {
    /// The number of channels.
    pub v_res: Option<Count<1, 4096>>,
    /// The height of the scanned sector in degrees.
    pub v_angle: Option<Within<0, 179>>,
    /// The width of the scanned sector in degrees.
    pub h_angle: Option<Within<0, 360>>,
    /// The turns for each second.
    pub hz: Option<Within<0, 10_000>>,
    /// The range.
    pub max_dist: Option<SensorDistance>,
    /// The rays for each second, which clients up to 1.29 send in place of `density`.
    pub rps: Option<Within<1, 1_000_000_000_000>>,
    /// The spacing of the rays: the higher this is, the fewer they are.
    pub density: Option<Within<0, 1_000_000_000>>,
    /// Whether each reading is a full circle, whatever `h_angle` and `is_rotate` say.
    pub is360: bool,
    /// Whether the sector rotates.
    pub is_rotate: bool,
    /// Whether the points have the colours of their classes.
    pub is_annotated: bool,
    /// The bytes in the segment of shared memory for points.
    pub point_cloud_shmem_size: Option<Within<-1, 2_000_000_000>>,
    /// The bytes in the segment of shared memory for colours.
    pub colour_shmem_size: Option<Within<-1, 2_000_000_000>>,
}

sensor_args! {
    /// The arguments of [`SetLidarIsAnnotated`].
    SetLidarIsAnnotatedArgs { is_annotated as "isAnnotated": bool }
    /// The arguments of [`SetLidarFrequency`].
    SetLidarFrequencyArgs { frequency_hz as "frequency": Within<0, 10_000> }
    /// The arguments of [`SetLidarMaxDistance`].
    SetLidarMaxDistanceArgs { range as "maxDistance": SensorDistance }
    /// The arguments of [`SetLidarVerticalResolution`].
    SetLidarResolutionArgs { channel_count as "verticalResolution": Count<1, 4096> }
}

wire_struct! {
    /// A lidar's reading, in the form that [`pack_cloud`](crate::layouts::pack_cloud) gives.
    pub struct LidarCloud {
        /// The points, if they are in the reply.
        point_cloud as "pointCloud": Option<SensorPayload>,
        colours: SensorPayload,
        /// The size of the points, if they are in shared memory.
        shared_points as "points": Option<SensorPayload>,
    }
}
