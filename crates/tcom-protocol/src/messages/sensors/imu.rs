//! The advanced IMU, which samples acceleration and angular velocity.

use serde::Deserialize;

use super::{
    AdHocReadingArgs, NamedSensorArgs, NamedVector, OpenPhysicsArgs, OrEmpty, OrFalse,
    SensorIdArgs, SensorKind, SensorVerb, SetGfxUpdateTimeArgs,
};
use crate::Value;
use crate::messages::declaration::{Port, query, setter};
use crate::messages::{Ack, Data, Map, NoArgs};

messages! {
    /// A message about an advanced IMU.
    pub enum ImuMessage: "Advanced IMU";

    /// Closes an IMU.
    CloseAdvancedIMU(NamedSensorArgs<'a>) -> Ack = setter(Port::Ge)
        .since(20)
        .sensor(SensorKind::Imu, SensorVerb::Close)
        .keys(&["name", "vid"])
        .reply("ClosedAdvancedIMU");

    /// Fetches the samples of an ad-hoc reading.
    CollectAdHocPollRequestAdvancedIMU(AdHocReadingArgs) -> Data<OrFalse<Vec<ImuSample>>>
        = query(Port::Ge)
        .since(20)
        .keys(&["requestId"])
        .reply("AdHocPollRequestData")
        .returns_reading()
        .has_numeric_keys()
        .second_ack("CompletedCollectAdHocPollRequestAdvancedIMU");

    /// Reads the id by which an IMU is polled on its vehicle's port.
    GetAdvancedImuId(NamedSensorArgs<'a>) -> Data<Option<u32>> = query(Port::Ge)
        .since(20)
        .keys(&["name"])
        .reply("getAdvancedImuId")
        .second_ack("CompletedGetAdvancedImuId");

    /// Reads the direction in which an IMU points.
    GetAdvancedIMUSensorDirection(NamedSensorArgs<'a>) -> Data<Option<NamedVector>>
        = query(Port::Ge)
        .between(20, 20)
        .keys(&["name"])
        .reply("dir")
        .second_ack("CompletedGetAdvancedIMUSensorDirection");

    /// Reads an IMU's position in the world.
    GetAdvancedIMUSensorPosition(NamedSensorArgs<'a>) -> Data<Option<NamedVector>>
        = query(Port::Ge)
        .between(20, 20)
        .keys(&["name"])
        .reply("pos")
        .second_ack("CompletedGetAdvancedIMUSensorPosition");

    /// Tells whether an ad-hoc reading can be collected.
    IsAdHocPollRequestReadyAdvancedIMU(AdHocReadingArgs) -> Data<bool> = query(Port::Ge)
        .since(20)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyAdvancedIMU");

    /// Mounts an IMU on a vehicle.
    OpenAdvancedIMU(OpenPhysicsArgs<'a, ImuSettingsArgs>) -> Ack = setter(Port::Ge)
        .since(20)
        .sensor(SensorKind::Imu, SensorVerb::Open)
        .allocates()
        .keys(&[
            "GFXUpdateTime", "accelFrequencyCutoff", "accelWindowWidth", "dir", "frequencyCutoff",
            "gyroFrequencyCutoff", "gyroWindowWidth", "name", "physicsUpdateTime", "pos",
            "smootherStrength", "up", "vid", "windowWidth",
        ])
        .flags(&[
            "isAllowWheelNodes", "isDirWorldSpace", "isForceInsideTriangle", "isSendImmediately",
            "isSnappingDesired", "isUsingGravity", "isVisualised",
        ])
        .reply("OpenedAdvancedIMU");

    /// Fetches the samples since the last such poll.
    PollAdvancedImuGE(NamedSensorArgs<'a>) -> Data<ImuSamples> = query(Port::Ge)
        .since(20)
        .sensor(SensorKind::Imu, SensorVerb::Poll)
        .keys(&["name"])
        .reply("PollAdvancedImuGE")
        .second_ack("PolledAdvancedImuGECompleted");

    /// Fetches the newest sample.
    PollAdvancedImuVE(SensorIdArgs) -> Data<OrEmpty<ImuSample>> = query(Port::Vehicle)
        .since(21)
        .sensor(SensorKind::Imu, SensorVerb::Poll)
        .keys(&["name", "sensorId"])
        .reply("PollAdvancedImuVE");

    /// Takes a reading outside the schedule, and answers with the id by which to collect it.
    SendAdHocRequestAdvancedIMU(NamedSensorArgs<'a>) -> Data<Option<u32>> = query(Port::Ge)
        .since(20)
        .allocates()
        .keys(&["name", "vid"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestAdvancedIMU");

    /// Sets whether an IMU adds gravity to its accelerations.
    SetAdvancedIMUIsUsingGravity(SetImuIsUsingGravityArgs<'a>) -> Ack = setter(Port::Ge)
        .since(20)
        .keys(&["name", "vid"])
        .flags(&["isUsingGravity"])
        .reply("CompletedSetAdvancedIMUIsUsingGravity");

    /// Shows or hides an IMU in the game's window.
    SetAdvancedIMUIsVisualised(NoArgs) -> Ack = setter(Port::Ge)
        .since(20)
        .keys(&["name", "vid"])
        .flags(&["isVisualised"])
        .reply("CompletedSetAdvancedIMUIsVisualised")
        .acknowledged("it changes only the game's window");

    /// Is meant to set how often the samples become available to polls, but never does.
    SetAdvancedIMURequestedUpdateTime(SetGfxUpdateTimeArgs<'a>) -> Ack = setter(Port::Ge)
        .since(20)
        .keys(&["GFXUpdateTime", "name", "updateTime", "vid"])
        .reply("CompletedSetAdvancedIMURequestedUpdateTime");
}

/// The IMU's own fields of [`OpenAdvancedIMU`].
///
/// Older clients set the smoothing by the widths of windows or by cutoff frequencies in Hz, for the
/// accelerometer, the gyroscope or both.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct ImuSettingsArgs {
    pub is_using_gravity: bool,
    /// The strength of the smoothing, from 0 to 5.
    pub smoother_strength: Option<f64>,
    pub window_width: Option<f64>,
    pub accel_window_width: Option<f64>,
    pub gyro_window_width: Option<f64>,
    pub frequency_cutoff: Option<f64>,
    pub accel_frequency_cutoff: Option<f64>,
    pub gyro_frequency_cutoff: Option<f64>,
}

sensor_args! {
    /// The arguments of [`SetAdvancedIMUIsUsingGravity`].
    SetImuIsUsingGravityArgs { is_using_gravity as "isUsingGravity": bool }
}

wire_struct! {
    /// One sample of an IMU, with the keys of vehicle/controller/tech/advancedIMU.lua.
    ///
    /// Accelerations are along the IMU's forward, up and right axes. All else is in world axes.
    pub struct ImuSample {
        /// The mass of the three nodes of the triangle on which the IMU sits.
        mass_kg as "mass": f64,
        position as "pos": [f64; 3],
        forward as "dirX": [f64; 3],
        up as "dirY": [f64; 3],
        right as "dirZ": [f64; 3],
        acceleration_mps2 as "accRaw": [f64; 3],
        smooth_acceleration_mps2 as "accSmooth": [f64; 3],
        angular_velocity_rad_per_s as "angVel": [f64; 3],
        smooth_angular_velocity_rad_per_s as "angVelSmooth": [f64; 3],
        angular_acceleration_rad_per_s2 as "angAccel": [f64; 3],
        time_s as "time": f64,
    }
}

/// The result of [`PollAdvancedImuGE`], whose form depends on the game's release.
pub enum ImuSamples {
    /// The samples as a list.
    List(Vec<ImuSample>),
    /// The samples under the keys 0, 1 and so on.
    Keyed(Map<ImuSample>),
}

impl From<ImuSamples> for Value {
    fn from(samples: ImuSamples) -> Self {
        match samples {
            ImuSamples::List(list) => list.into(),
            ImuSamples::Keyed(map) => map.into(),
        }
    }
}
