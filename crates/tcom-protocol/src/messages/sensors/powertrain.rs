//! The powertrain sensor, which samples the speeds and torques from engine to wheels.

use super::{
    AdHocReadingArgs, NamedSensorArgs, OpenPhysicsArgs, OrEmpty, OrFalse, SensorIdArgs, SensorKind,
    SensorVerb, SetGfxUpdateTimeArgs,
};
use crate::messages::declaration::{Port, query, setter};
use crate::messages::{Ack, Data, Map};
use crate::{Table, Value};

messages! {
    /// A message about a powertrain sensor.
    pub enum PowertrainMessage: "Powertrain";

    /// Closes a powertrain sensor.
    ClosePowertrain(NamedSensorArgs<'a>) -> Ack = setter(Port::Ge)
        .since(20)
        .sensor(SensorKind::Powertrain, SensorVerb::Close)
        .keys(&["name", "vid"])
        .reply("ClosedPowertrain");

    /// Fetches the samples of an ad-hoc reading.
    CollectAdHocPollRequestPowertrain(AdHocReadingArgs) -> Data<OrFalse<Vec<PowertrainSample>>>
        = query(Port::Ge)
        .since(20)
        .keys(&["requestId"])
        .reply("AdHocPollRequestData")
        .returns_reading()
        .has_numeric_keys()
        .second_ack("CompletedCollectAdHocPollRequestPowertrain");

    /// Reads the id by which a powertrain sensor is polled on its vehicle's port.
    GetPowertrainId(NamedSensorArgs<'a>) -> Data<Option<u32>> = query(Port::Ge)
        .since(20)
        .keys(&["name"])
        .reply("getPowertrainId")
        .second_ack("CompletedGetPowertrainId");

    /// Tells whether an ad-hoc reading can be collected.
    IsAdHocPollRequestReadyPowertrain(AdHocReadingArgs) -> Data<bool> = query(Port::Ge)
        .since(20)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyPowertrain");

    /// Mounts a powertrain sensor on a vehicle.
    OpenPowertrain(OpenPhysicsArgs<'a>) -> Ack = setter(Port::Ge)
        .since(20)
        .sensor(SensorKind::Powertrain, SensorVerb::Open)
        .allocates()
        .keys(&["GFXUpdateTime", "name", "physicsUpdateTime", "vid"])
        .flags(&["isSendImmediately"])
        .reply("OpenedPowertrain");

    /// Fetches the samples since the last such poll, under the keys 0, 1 and so on.
    PollPowertrainGE(NamedSensorArgs<'a>) -> Data<Map<PowertrainSample>> = query(Port::Ge)
        .since(20)
        .sensor(SensorKind::Powertrain, SensorVerb::Poll)
        .keys(&["name"])
        .reply("PollPowertrainGE")
        .second_ack("PolledPowertrainGECompleted");

    /// Fetches the newest sample.
    PollPowertrainVE(SensorIdArgs) -> Data<OrEmpty<PowertrainSample>> = query(Port::Vehicle)
        .since(21)
        .sensor(SensorKind::Powertrain, SensorVerb::Poll)
        .keys(&["name", "sensorId"])
        .reply("PollPowertrainVE");

    /// Takes a reading outside the schedule, and answers with the id by which to collect it.
    SendAdHocRequestPowertrain(NamedSensorArgs<'a>) -> Data<Option<u32>> = query(Port::Ge)
        .since(20)
        .allocates()
        .keys(&["name", "vid"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestPowertrain");

    /// Is meant to set how often the samples become available to polls, but never does.
    SetPowertrainRequestedUpdateTime(SetGfxUpdateTimeArgs<'a>) -> Ack = setter(Port::Ge)
        .since(20)
        .keys(&["GFXUpdateTime", "name", "updateTime", "vid"])
        .reply("CompletedSetPowertrainRequestedUpdateTime");
}

/// One sample of a powertrain sensor. It is sent as one table: the devices by name, and `time`.
#[derive(Debug)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct PowertrainSample {
    pub devices: Vec<(&'static str, PowertrainDeviceReading)>,
    pub time_s: f64,
}

impl From<PowertrainSample> for Value {
    fn from(sample: PowertrainSample) -> Self {
        let mut fields: Table = sample.devices.into_iter().collect();
        fields.push("time", sample.time_s);
        fields.into()
    }
}

wire_struct! {
    /// One device of a powertrain, with the keys of vehicle/controller/tech/powertrainSensor.lua.
    /// A device has up to two outputs.
    #[derive(Debug)]
    pub struct PowertrainDeviceReading {
        input_rad_per_s as "inputAV": f64,
        gear_ratio as "gearRatio": f64,
        is_broken as "isBroken": bool,
        /// The mode of a differential.
        mode: Option<&'static str>,
        parent_name as "parentName": Option<&'static str>,
        parent_output_index as "parentOutputIndex": Option<u8>,
        first_output_nm as "outputTorque1": Option<f64>,
        first_output_rad_per_s as "outputAV1": Option<f64>,
        second_output_nm as "outputTorque2": Option<f64>,
        second_output_rad_per_s as "outputAV2": Option<f64>,
    }
}
