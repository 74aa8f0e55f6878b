//! The ideal radar, which samples the true state of the vehicles ahead.

use super::{
    AdHocReadingArgs, NamedSensorArgs, NamedVector, OpenPhysicsArgs, OrEmpty, OrFalse,
    SensorIdArgs, SensorKind, SensorVerb, SetGfxUpdateTimeArgs,
};
use crate::messages::declaration::{Port, query, setter};
use crate::messages::{Ack, Data, Map};

messages! {
    /// A message about an ideal radar.
    pub enum IdealRadarMessage: "Ideal radar";

    /// Closes an ideal radar.
    CloseIdealRADAR(NamedSensorArgs<'a>) -> Ack = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::IdealRadar, SensorVerb::Close)
        .keys(&["name", "vid"])
        .reply("ClosedIdealRADAR");

    /// Fetches the samples of an ad-hoc reading.
    CollectAdHocPollRequestIdealRADAR(AdHocReadingArgs) -> Data<OrFalse<Vec<IdealRadarSample>>>
        = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("AdHocPollRequestData")
        .returns_reading()
        .has_numeric_keys()
        .second_ack("CompletedCollectAdHocPollRequestIdealRADAR");

    /// Reads the id by which an ideal radar is polled on its vehicle's port.
    GetIdealRADARId(NamedSensorArgs<'a>) -> Data<Option<u32>> = query(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("getIdealRADARId")
        .second_ack("CompletedGetIdealRADARId");

    /// Tells whether an ad-hoc reading can be collected.
    IsAdHocPollRequestReadyIdealRADAR(AdHocReadingArgs) -> Data<bool> = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyIdealRADAR");

    /// Mounts an ideal radar on a vehicle.
    OpenIdealRADAR(OpenPhysicsArgs<'a>) -> Ack = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::IdealRadar, SensorVerb::Open)
        .allocates()
        .keys(&["GFXUpdateTime", "name", "physicsUpdateTime", "vid"])
        .flags(&["isSendImmediately"])
        .reply("OpenedIdealRADAR");

    /// Fetches the samples since the last such poll, under the keys 0, 1 and so on.
    PollIdealRADARGE(NamedSensorArgs<'a>) -> Data<Map<IdealRadarSample>> = query(Port::Ge)
        .since(21)
        .sensor(SensorKind::IdealRadar, SensorVerb::Poll)
        .keys(&["name"])
        .reply("PollIdealRADARGE")
        .second_ack("PolledIdealRADARGECompleted");

    /// Fetches the newest sample.
    PollIdealRADARVE(SensorIdArgs) -> Data<OrEmpty<IdealRadarSample>> = query(Port::Vehicle)
        .since(21)
        .sensor(SensorKind::IdealRadar, SensorVerb::Poll)
        .keys(&["name", "sensorId"])
        .reply("PollIdealRADARVE");

    /// Takes a reading outside the schedule, and answers with the id by which to collect it.
    SendAdHocRequestIdealRADAR(NamedSensorArgs<'a>) -> Data<Option<u32>> = query(Port::Ge)
        .since(21)
        .allocates()
        .keys(&["name", "vid"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestIdealRADAR");

    /// Is meant to set how often the samples become available to polls, but never does.
    SetIdealRADARRequestedUpdateTime(SetGfxUpdateTimeArgs<'a>) -> Ack = setter(Port::Ge)
        .since(21)
        .keys(&["GFXUpdateTime", "name", "updateTime", "vid"])
        .reply("CompletedSetIdealRADARRequestedUpdateTime");
}

wire_struct! {
    /// One sample of an ideal radar, with the nearest vehicle first.
    ///
    /// The game always sends four vehicles, and fills the unused ones with zeros
    /// (vehicle/controller/tech/idealRADARSensor.lua).
    pub struct IdealRadarSample {
        first as "closestVehicles1": IdealRadarVehicle,
        second as "closestVehicles2": IdealRadarVehicle,
        third as "closestVehicles3": IdealRadarVehicle,
        fourth as "closestVehicles4": IdealRadarVehicle,
        time_s as "time": f64,
    }
}

wire_struct! {
    /// A vehicle that an ideal radar has found. Vectors are in world axes, and the other values are
    /// relative to the vehicle that carries the radar.
    pub struct IdealRadarVehicle {
        id as "vehicleID": u32,
        width_m as "width": f64,
        length_m as "length": f64,
        position as "positionB": NamedVector,
        velocity_mps as "velBB": NamedVector,
        acceleration_mps2 as "acc": NamedVector,
        distance_squared_m2 as "distToPlayerVehicleSq": f64,
        gap_ahead_m as "relDistX": f64,
        gap_aside_m as "relDistY": f64,
        velocity_ahead_mps as "relVelX": f64,
        velocity_aside_mps as "relVelY": f64,
        acceleration_ahead_mps2 as "relAccX": f64,
        acceleration_aside_mps2 as "relAccY": f64,
    }
}
