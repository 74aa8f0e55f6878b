//! The ultrasonic sensor, which measures the distance to the nearest surface.

use super::{
    AdHocReadingArgs, BeamShapeArgs, NamedSensorArgs, NamedVector, OpenRenderedArgs,
    SensorBeamArgs, SensorKind, SensorVerb, SetIsVisualisedArgs, SetMaxPendingRequestsArgs,
    SetUpdatePriorityArgs, SetUpdateTimeArgs,
};
use crate::messages::declaration::{Port, query, setter};
use crate::messages::{Ack, Arguments, Data};
use crate::{Failure, Request};

messages! {
    /// A message about an ultrasonic sensor.
    pub enum UltrasonicMessage: "Ultrasonic";

    /// Closes an ultrasonic sensor.
    CloseUltrasonic(NamedSensorArgs<'a>) -> Ack = setter(Port::Ge)
        .sensor(SensorKind::Ultrasonic, SensorVerb::Close)
        .keys(&["name"])
        .reply("ClosedUltrasonic");

    /// Fetches an ad-hoc reading.
    CollectAdHocPollRequestUltrasonic(AdHocReadingArgs) -> Data<Option<UltrasonicDistances>>
        = query(Port::Ge)
        .keys(&["requestId"])
        .reply("AdHocPollRequestData")
        .returns_reading()
        .second_ack("CompletedCollectAdHocPollRequestUltrasonic");

    /// Tells whether the game's window shows an ultrasonic sensor.
    GetUltrasonicIsVisualised(NamedSensorArgs<'a>) -> Data<Option<bool>> = query(Port::Ge)
        .keys(&["name"])
        .reply("isVisualised")
        .second_ack("CompletedGetUltrasonicIsVisualised")
        .stored();

    /// Reads the limit of an ultrasonic sensor's pending GPU requests.
    GetUltrasonicMaxPendingGpuRequests(NamedSensorArgs<'a>) -> Data<Option<f64>> = query(Port::Ge)
        .keys(&["name"])
        .reply("maxPendingGpuRequests")
        .second_ack("CompletedGetUltrasonicMaxPendingGpuRequests")
        .stored();

    /// Reads the seconds between an ultrasonic sensor's readings.
    GetUltrasonicRequestedUpdateTime(NamedSensorArgs<'a>) -> Data<Option<f64>> = query(Port::Ge)
        .keys(&["name"])
        .reply("updateTime")
        .second_ack("CompletedGetUltrasonicRequestedUpdateTime");

    /// Reads the direction in which an ultrasonic sensor looks.
    GetUltrasonicSensorDirection(NamedSensorArgs<'a>) -> Data<Option<NamedVector>>
        = query(Port::Ge)
        .keys(&["name"])
        .reply("dir")
        .second_ack("CompletedGetUltrasonicSensorDirection");

    /// Reads an ultrasonic sensor's position in the world.
    GetUltrasonicSensorPosition(NamedSensorArgs<'a>) -> Data<Option<NamedVector>>
        = query(Port::Ge)
        .keys(&["name"])
        .reply("pos")
        .second_ack("CompletedGetUltrasonicSensorPosition");

    /// Reads an ultrasonic sensor's rank in the GPU scheduler.
    GetUltrasonicUpdatePriority(NamedSensorArgs<'a>) -> Data<Option<f64>> = query(Port::Ge)
        .keys(&["name"])
        .reply("updatePriority")
        .second_ack("CompletedGetUltrasonicUpdatePriority")
        .stored();

    /// Tells whether an ad-hoc reading can be collected.
    IsAdHocPollRequestReadyUltrasonic(AdHocReadingArgs) -> Data<bool> = query(Port::Ge)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyUltrasonic");

    /// Mounts an ultrasonic sensor on a vehicle or in the world.
    OpenUltrasonic(OpenRenderedArgs<'a, UltrasonicSettingsArgs>) -> Ack = setter(Port::Ge)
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

    /// Fetches an ultrasonic sensor's latest reading.
    PollUltrasonic(NamedSensorArgs<'a>) -> Data<Option<UltrasonicDistances>> = query(Port::Ge)
        .sensor(SensorKind::Ultrasonic, SensorVerb::Poll)
        .keys(&["name"])
        .reply("PollUltrasonic")
        .second_ack("PolledUltrasonic");

    /// Takes a reading outside the schedule, and answers with the id by which to collect it.
    SendAdHocRequestUltrasonic(NamedSensorArgs<'a>) -> Data<Option<u32>> = query(Port::Ge)
        .allocates()
        .keys(&["name"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestUltrasonic");

    /// Shows or hides an ultrasonic sensor in the game's window.
    SetUltrasonicIsVisualised(SetIsVisualisedArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["name"])
        .flags(&["isVisualised"])
        .reply("CompletedSetUltrasonicIsVisualised")
        .stored();

    /// Limits an ultrasonic sensor's pending GPU requests.
    SetUltrasonicMaxPendingGpuRequests(SetMaxPendingRequestsArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["maxPendingGpuRequests", "name"])
        .reply("CompletedSetUltrasonicMaxPendingGpuRequests")
        .stored();

    /// Sets the time between an ultrasonic sensor's readings.
    SetUltrasonicRequestedUpdateTime(SetUpdateTimeArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["name", "updateTime"])
        .reply("CompletedSetUltrasonicRequestedUpdateTime");

    /// Sets an ultrasonic sensor's rank in the GPU scheduler.
    SetUltrasonicUpdatePriority(SetUpdatePriorityArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["name", "updatePriority"])
        .reply("CompletedSetUltrasonicUpdatePriority")
        .stored();
}

/// The ultrasonic sensor's own fields of [`OpenUltrasonic`].
#[derive(Debug)]
#[allow(missing_docs, reason = "each part is documented by its type")]
pub struct UltrasonicSettingsArgs {
    pub beam: SensorBeamArgs,
    pub shape: BeamShapeArgs,
}

impl Arguments<'_> for UltrasonicSettingsArgs {
    fn parse(request: &Request) -> Result<Self, Failure> {
        Ok(Self {
            beam: request.parse()?,
            shape: BeamShapeArgs::parse(request)?,
        })
    }
}

wire_struct! {
    /// An ultrasonic sensor's reading. The window spans the nearest hits.
    pub struct UltrasonicDistances {
        distance_m as "distance": f64,
        window_min_m as "windowMin": f64,
        window_max_m as "windowMax": f64,
    }
}
