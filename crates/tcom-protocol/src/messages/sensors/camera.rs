//! The camera, which renders colour, annotation and depth images.

use serde::Deserialize;

use super::{
    AdHocReadingArgs, GridSide, NamedSensorArgs, NamedVector, OpenRenderedArgs, PollRenderedArgs,
    SensorDistance, SensorKind, SensorPayload, SensorVerb, SetMaxPendingRequestsArgs,
    SetUpdatePriorityArgs, SetUpdateTimeArgs,
};
use crate::messages::declaration::{Port, query, setter};
use crate::messages::{Ack, Data, NameOrId};

messages! {
    /// A message about a camera.
    pub enum CameraMessage: "Camera";

    /// Finds the pixel at which a camera sees a point.
    CameraWorldPointToPixel(WorldPointToPixelArgs<'a>) -> Data<Option<CameraPixel>>
        = query(Port::Ge)
        .keys(&["name", "pointX", "pointY", "pointZ"])
        .reply("CameraWorldPointToPixel")
        .second_ack("CompletedCameraWorldPointToPixel");

    /// Closes a camera.
    CloseCamera(NamedSensorArgs<'a>) -> Ack = setter(Port::Ge)
        .sensor(SensorKind::Camera, SensorVerb::Close)
        .keys(&["name"])
        .reply("ClosedCamera");

    /// Fetches an ad-hoc reading.
    CollectAdHocPollRequestCamera(AdHocReadingArgs) -> Data<Option<CameraImages>>
        = query(Port::Ge)
        .keys(&["requestId"])
        .reply("AdHocPollRequest")
        .returns_reading()
        .second_ack("CompletedCollectAdHocPollRequestCamera");

    /// Reads the limit of a camera's pending GPU requests.
    GetCameraMaxPendingGpuRequests(NamedSensorArgs<'a>) -> Data<Option<f64>> = query(Port::Ge)
        .keys(&["name"])
        .reply("maxPendingGpuRequests")
        .second_ack("CompletedGetCameraMaxPendingGpuRequests")
        .stored();

    /// Reads the seconds between a camera's readings.
    GetCameraRequestedUpdateTime(NamedSensorArgs<'a>) -> Data<Option<f64>> = query(Port::Ge)
        .keys(&["name"])
        .reply("updateTime")
        .second_ack("CompletedGetCameraRequestedUpdateTime");

    /// Reads the direction in which a camera looks.
    GetCameraSensorDirection(NamedSensorArgs<'a>) -> Data<Option<NamedVector>> = query(Port::Ge)
        .keys(&["name"])
        .reply("dir")
        .second_ack("CompletedGetCameraSensorDirection");

    /// Reads a camera's position in the world.
    GetCameraSensorPosition(NamedSensorArgs<'a>) -> Data<Option<NamedVector>> = query(Port::Ge)
        .keys(&["name"])
        .reply("GetCameraSensorPosition")
        .second_ack("CompletedGetCameraSensorPosition");

    /// Reads the direction of a camera's top.
    GetCameraSensorUp(NamedSensorArgs<'a>) -> Data<Option<NamedVector>> = query(Port::Ge)
        .between(19, 20)
        .kept_by_games()
        .keys(&["name"])
        .reply("up")
        .second_ack("CompletedGetCameraSensorUp");

    /// Reads a camera's rank in the GPU scheduler.
    GetCameraUpdatePriority(NamedSensorArgs<'a>) -> Data<Option<f64>> = query(Port::Ge)
        .keys(&["name"])
        .reply("updatePriority")
        .second_ack("CompletedGetCameraUpdatePriority")
        .stored();

    /// Takes a reading at once, and fetches all four of its images.
    GetFullCameraRequest(NamedSensorArgs<'a>) -> Data<Option<CameraImages>> = query(Port::Ge)
        .keys(&["name"])
        .reply("FullCameraRequest")
        .returns_reading()
        .second_ack("CompletedGetFullCameraRequest");

    /// Tells whether an ad-hoc reading can be collected.
    IsAdHocPollRequestReadyCamera(AdHocReadingArgs) -> Data<bool> = query(Port::Ge)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyCamera");

    /// Mounts a camera on a vehicle or in the world.
    OpenCamera(OpenRenderedArgs<'a, CameraSettingsArgs>) -> Ack = setter(Port::Ge)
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

    /// Fetches the images of a camera's latest reading.
    PollCamera(PollRenderedArgs<'a>) -> Data<Option<CameraImages>> = query(Port::Ge)
        .sensor(SensorKind::Camera, SensorVerb::Poll)
        .keys(&["isUsingSharedMemory", "name"])
        .reply("PollCamera")
        .second_ack("PolledCamera");

    /// Takes a reading outside the schedule, and answers with the id by which to collect it.
    SendAdHocRequestCamera(NamedSensorArgs<'a>) -> Data<Option<u32>> = query(Port::Ge)
        .allocates()
        .keys(&["name"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestCamera");

    /// Limits a camera's pending GPU requests.
    SetCameraMaxPendingGpuRequests(SetMaxPendingRequestsArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["maxPendingGpuRequests", "name"])
        .reply("CompletedSetCameraMaxPendingGpuRequests")
        .stored();

    /// Sets the time between a camera's readings.
    SetCameraRequestedUpdateTime(SetUpdateTimeArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["name", "updateTime"])
        .reply("CompletedSetCameraRequestedUpdateTime");

    /// Sets the direction in which a camera looks.
    SetCameraSensorDirection(SetCameraDirectionArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["dirX", "dirY", "dirZ", "name"])
        .reply("CompletedSetCameraSensorDirection");

    /// Moves a camera.
    SetCameraSensorPosition(SetCameraPositionArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["name", "posX", "posY", "posZ"])
        .reply("CompletedSetCameraSensorPosition");

    /// Sets the direction of a camera's top.
    SetCameraSensorUp(SetCameraUpArgs<'a>) -> Ack = setter(Port::Ge)
        .missing_under(22)
        .keys(&["name", "upX", "upY", "upZ"])
        .reply("CompletedSetCameraSensorUp");

    /// Sets a camera's rank in the GPU scheduler.
    SetCameraUpdatePriority(SetUpdatePriorityArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["name", "updatePriority"])
        .reply("CompletedSetCameraUpdatePriority")
        .stored();
}

/// The camera's own fields of [`OpenCamera`].
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct CameraSettingsArgs {
    /// The width and the height in pixels.
    pub size: Option<[GridSide; 2]>,
    /// The vertical field of view in degrees.
    pub fov_y: Option<f64>,
    pub near_far_planes: Option<[SensorDistance; 2]>,
    pub render_colours: Option<bool>,
    pub render_annotations: Option<bool>,
    pub render_depth: Option<bool>,
    /// Whether a packed depth image has one byte a pixel, and not a float.
    pub integer_depth: bool,
}

sensor_args! {
    /// The arguments of [`CameraWorldPointToPixel`].
    WorldPointToPixelArgs { x as "pointX": f64, y as "pointY": f64, z as "pointZ": f64 }
    /// The arguments of [`SetCameraSensorPosition`].
    SetCameraPositionArgs { x as "posX": f64, y as "posY": f64, z as "posZ": f64 }
    /// The arguments of [`SetCameraSensorDirection`].
    SetCameraDirectionArgs { x as "dirX": f64, y as "dirY": f64, z as "dirZ": f64 }
    /// The arguments of [`SetCameraSensorUp`].
    SetCameraUpArgs { x as "upX": f64, y as "upY": f64, z as "upZ": f64 }
}

wire_struct! {
    /// A camera's reading, in the forms that [`Channel`](crate::layouts::Channel) describes. An
    /// image that is switched off has no bytes.
    pub struct CameraImages {
        colour: SensorPayload,
        annotation: SensorPayload,
        depth: SensorPayload,
        /// The image with a colour for each object, which only [`GetFullCameraRequest`] gets.
        instance: Option<SensorPayload>,
    }
}

wire_struct! {
    /// A position in a camera's image, or (-1, -1) for a point that the camera does not see.
    pub struct CameraPixel {
        x: f64,
        y: f64,
    }
}

/// The description of a camera in a `SensorRequest`. Clients before 1.24 send one with each poll,
/// and open no camera.
#[derive(Debug, Deserialize)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct LegacyCameraArgs<'a> {
    #[serde(borrow)]
    pub vehicle: Option<NameOrId<'a>>,
    pub pos: [f64; 3],
    pub direction: [f64; 3],
    /// The vertical field of view in degrees.
    pub fov: f64,
    pub resolution: [GridSide; 2],
    pub near_far: [SensorDistance; 2],
    #[serde(default)]
    pub shmem: bool,
}

wire_struct! {
    /// The reading of a camera that [`LegacyCameraArgs`] describes (BeamNGpy 1.21.1, sensors.py).
    /// The images are Base64 text, and depth is in metres.
    pub struct LegacyCameraImages {
        width: u32,
        height: u32,
        colour as "colorRGB8": String,
        annotation as "annotationRGB8": String,
        instance as "instanceRGB8": String,
        depth as "depth32F": String,
    }
}
