//! The radar, which renders a list of returns, and two plots of them.

use serde::Deserialize;

use super::{
    AdHocReadingArgs, BeamShapeArgs, GridSide, NamedSensorArgs, NamedVector, OpenRenderedArgs,
    SensorBeamArgs, SensorDistance, SensorKind, SensorPayload, SensorVerb,
    SetMaxPendingRequestsArgs, SetUpdatePriorityArgs, SetUpdateTimeArgs,
};
use crate::messages::declaration::{Port, query, setter};
use crate::messages::{Ack, Arguments, Data, Within};
use crate::{Failure, Request};

messages! {
    /// A message about a radar.
    pub enum RadarMessage: "Radar";

    /// Closes a radar.
    CloseRadar(NamedSensorArgs<'a>) -> Ack = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::Radar, SensorVerb::Close)
        .keys(&["name"])
        .reply("ClosedRadar");

    /// Fetches an ad-hoc reading.
    CollectAdHocPollRequestRadar(AdHocReadingArgs) -> Data<Option<RadarAdHocReading>>
        = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("AdHocPollRequestData")
        .returns_reading()
        .second_ack("CompletedCollectAdHocPollRequestRadar");

    /// Writes the plot of range by azimuth into shared memory, and answers with no bytes.
    GetPPIRadar(NamedSensorArgs<'a>) -> Data<Option<SensorPayload>> = query(Port::Ge)
        .since(21)
        .sensor(SensorKind::Radar, SensorVerb::ReadPicture)
        .keys(&["name"])
        .reply("GetPPIRadar")
        .second_ack("CompletedGetPPIRadar");

    /// Reads the limit of a radar's pending GPU requests.
    GetRadarMaxPendingGpuRequests(NamedSensorArgs<'a>) -> Data<Option<f64>> = query(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("maxPendingGpuRequests")
        .second_ack("CompletedGetRadarMaxPendingGpuRequests")
        .stored();

    /// Reads the seconds between a radar's readings.
    GetRadarRequestedUpdateTime(NamedSensorArgs<'a>) -> Data<Option<f64>> = query(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("updateTime")
        .second_ack("CompletedGetRadarRequestedUpdateTime");

    /// Reads the direction in which a radar looks.
    GetRadarSensorDirection(NamedSensorArgs<'a>) -> Data<Option<NamedVector>> = query(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("dir")
        .second_ack("CompletedGetRadarSensorDirection");

    /// Reads a radar's position in the world.
    GetRadarSensorPosition(NamedSensorArgs<'a>) -> Data<Option<NamedVector>> = query(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("pos")
        .second_ack("CompletedGetRadarSensorPosition");

    /// Reads a radar's rank in the GPU scheduler.
    GetRadarUpdatePriority(NamedSensorArgs<'a>) -> Data<Option<f64>> = query(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("updatePriority")
        .second_ack("CompletedGetRadarUpdatePriority")
        .stored();

    /// Writes the plot of range by velocity into shared memory, and answers with no bytes.
    GetRangeDopplerRadar(NamedSensorArgs<'a>) -> Data<Option<SensorPayload>> = query(Port::Ge)
        .since(21)
        .sensor(SensorKind::Radar, SensorVerb::ReadPicture)
        .keys(&["name"])
        .reply("GetRangeDopplerRadar")
        .second_ack("CompletedGetRangeDopplerRadar");

    /// Tells whether an ad-hoc reading can be collected.
    IsAdHocPollRequestReadyRadar(AdHocReadingArgs) -> Data<bool> = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyRadar");

    /// Mounts a radar on a vehicle or in the world.
    OpenRadar(OpenRenderedArgs<'a, RadarSettingsArgs>) -> Ack = setter(Port::Ge)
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

    /// Fetches the returns of a radar's latest reading, as seven floats each.
    PollRadar(NamedSensorArgs<'a>) -> Data<Option<SensorPayload>> = query(Port::Ge)
        .since(21)
        .sensor(SensorKind::Radar, SensorVerb::Poll)
        .keys(&["name"])
        .reply("PollRadar")
        .second_ack("PolledRadar");

    /// Takes a reading outside the schedule, and answers with the id by which to collect it.
    SendAdHocRequestRadar(NamedSensorArgs<'a>) -> Data<Option<u32>> = query(Port::Ge)
        .since(21)
        .allocates()
        .keys(&["name"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestRadar");

    /// Limits a radar's pending GPU requests.
    SetRadarMaxPendingGpuRequests(SetMaxPendingRequestsArgs<'a>) -> Ack = setter(Port::Ge)
        .since(21)
        .keys(&["maxPendingGpuRequests", "name"])
        .reply("CompletedSetRadarMaxPendingGpuRequests")
        .stored();

    /// Sets the time between a radar's readings.
    SetRadarRequestedUpdateTime(SetUpdateTimeArgs<'a>) -> Ack = setter(Port::Ge)
        .since(21)
        .keys(&["name", "updateTime"])
        .reply("CompletedSetRadarRequestedUpdateTime");

    /// Sets a radar's rank in the GPU scheduler.
    SetRadarUpdatePriority(SetUpdatePriorityArgs<'a>) -> Ack = setter(Port::Ge)
        .since(21)
        .keys(&["name", "updatePriority"])
        .reply("CompletedSetRadarUpdatePriority")
        .stored();
}

/// The radar's own fields of [`OpenRadar`].
#[derive(Debug)]
#[allow(missing_docs, reason = "each part is documented by its type")]
pub struct RadarSettingsArgs {
    pub beam: SensorBeamArgs,
    pub shape: BeamShapeArgs,
    pub bins: RadarBinsArgs,
}

impl Arguments<'_> for RadarSettingsArgs {
    fn parse(request: &Request) -> Result<Self, Failure> {
        Ok(Self {
            beam: request.parse()?,
            shape: BeamShapeArgs::parse(request)?,
            bins: request.parse()?,
        })
    }
}

/// The axes of a radar's two plots. Velocities are in m/s.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct RadarBinsArgs {
    pub range_bins: Option<GridSide>,
    pub azimuth_bins: Option<GridSide>,
    pub vel_bins: Option<GridSide>,
    pub range_min: Option<SensorDistance>,
    pub range_max: Option<SensorDistance>,
    pub vel_min: Option<f64>,
    pub vel_max: Option<f64>,
    pub half_angle_deg: Option<Within<0, 360>>,
}

wire_struct! {
    /// The result of [`CollectAdHocPollRequestRadar`].
    pub struct RadarAdHocReading {
        /// The returns, in the form that [`PollRadar`] gives.
        returns as "radarData": SensorPayload,
    }
}
