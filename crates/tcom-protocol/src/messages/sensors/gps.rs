//! The GPS receiver, which samples a position as longitude and latitude.

use serde::Deserialize;

use super::{
    AdHocReadingArgs, NamedSensorArgs, OpenPhysicsArgs, OrEmpty, OrFalse, SensorIdArgs, SensorKind,
    SensorVerb, SetGfxUpdateTimeArgs,
};
use crate::messages::declaration::{Port, query, setter};
use crate::messages::{Ack, Data, Map, NoArgs, Within};

messages! {
    /// A message about a GPS receiver.
    pub enum GpsMessage: "GPS";

    /// Closes a GPS receiver.
    CloseGPS(NamedSensorArgs<'a>) -> Ack = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::Gps, SensorVerb::Close)
        .keys(&["name", "vid"])
        .reply("ClosedGPS");

    /// Fetches the samples of an ad-hoc reading.
    CollectAdHocPollRequestGPS(AdHocReadingArgs) -> Data<OrFalse<Vec<GpsSample>>>
        = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("AdHocPollRequestData")
        .returns_reading()
        .has_numeric_keys()
        .second_ack("CompletedCollectAdHocPollRequestGPS");

    /// Reads the id by which a GPS receiver is polled on its vehicle's port.
    GetGPSId(NamedSensorArgs<'a>) -> Data<Option<u32>> = query(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("getGPSId")
        .second_ack("CompletedGetGPSId");

    /// Tells whether an ad-hoc reading can be collected.
    IsAdHocPollRequestReadyGPS(AdHocReadingArgs) -> Data<bool> = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyGPS");

    /// Mounts a GPS receiver on a vehicle.
    OpenGPS(OpenPhysicsArgs<'a, GpsSettingsArgs>) -> Ack = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::Gps, SensorVerb::Open)
        .allocates()
        .keys(&["GFXUpdateTime", "name", "physicsUpdateTime", "pos", "refLat", "refLon", "vid"])
        .flags(&[
            "isDirWorldSpace", "isForceInsideTriangle", "isSendImmediately", "isSnappingDesired",
            "isVisualised",
        ])
        .reply("OpenedGPS");

    /// Fetches the samples since the last such poll, under the keys 0, 1 and so on.
    PollGPSGE(NamedSensorArgs<'a>) -> Data<Map<GpsSample>> = query(Port::Ge)
        .since(21)
        .sensor(SensorKind::Gps, SensorVerb::Poll)
        .keys(&["name"])
        .reply("PollGPSGE")
        .second_ack("PolledGPSGECompleted");

    /// Fetches the newest sample.
    PollGPSVE(SensorIdArgs) -> Data<OrEmpty<GpsSample>> = query(Port::Vehicle)
        .since(21)
        .sensor(SensorKind::Gps, SensorVerb::Poll)
        .keys(&["name", "sensorId"])
        .reply("PollGPSVE");

    /// Takes a reading outside the schedule, and answers with the id by which to collect it.
    SendAdHocRequestGPS(NamedSensorArgs<'a>) -> Data<Option<u32>> = query(Port::Ge)
        .since(21)
        .allocates()
        .keys(&["name", "vid"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestGPS");

    /// Shows or hides a GPS receiver in the game's window.
    SetGPSIsVisualised(NoArgs) -> Ack = setter(Port::Ge)
        .since(21)
        .keys(&["name", "vid"])
        .flags(&["isVisualised"])
        .reply("CompletedSetGPSIsVisualised")
        .acknowledged("it changes only the game's window");

    /// Is meant to set how often the samples become available to polls, but never does.
    SetGPSRequestedUpdateTime(SetGfxUpdateTimeArgs<'a>) -> Ack = setter(Port::Ge)
        .since(21)
        .keys(&["GFXUpdateTime", "name", "updateTime", "vid"])
        .reply("CompletedSetGPSRequestedUpdateTime");
}

/// The receiver's own fields of [`OpenGPS`].
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GpsSettingsArgs {
    /// The longitude of the world's origin in degrees.
    pub ref_lon: Option<Within<-360, 360>>,
    /// The latitude of the world's origin in degrees.
    pub ref_lat: Option<Within<-90, 90>>,
}

wire_struct! {
    /// One sample of a GPS receiver. In the world, +X is east and +Y is north.
    pub struct GpsSample {
        x: f64,
        y: f64,
        /// The height, which older releases leave out.
        z: Option<f64>,
        longitude_deg as "lon": f64,
        latitude_deg as "lat": f64,
        time_s as "time": f64,
    }
}
