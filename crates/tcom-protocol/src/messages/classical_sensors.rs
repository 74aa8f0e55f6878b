//! The classical sensors, which a `SensorRequest` reads without opening them.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::declaration::{Port, query, setter};
use super::{Ack, Arguments, ClassicalReading, Data, Map, NoArgs};
use crate::{Failure, Request, Table, Value, table};

messages! {
    /// A message about the classical sensors.
    pub enum ClassicalSensorsMessage: "Classical sensors";

    /// Reads several sensors at once, and gives each reading under the name of its sensor.
    SensorRequest(SensorRequestArgs<'a>) -> Data<Map<ClassicalReading>> = query(Port::Both)
        .keys(&["sensors"])
        .reply("SensorData");

    /// Adds an IMU at a position in the port's vehicle.
    AddIMUPosition(AddLegacyImuArgs<'a>) -> Ack = setter(Port::Vehicle)
        .between(19, 22)
        .kept_by_games()
        .keys(&["name", "pos"])
        .flags(&["debug"])
        .reply("IMUPositionAdded");

    /// Adds an IMU at a node of the port's vehicle.
    AddIMUNode(AddLegacyImuArgs<'a>) -> Ack = setter(Port::Vehicle)
        .between(19, 22)
        .kept_by_games()
        .keys(&["name", "node"])
        .flags(&["debug"])
        .reply("IMUNodeAdded");

    /// Removes an IMU from the port's vehicle.
    RemoveIMU(RemoveLegacyImuArgs<'a>) -> Ack = setter(Port::Vehicle)
        .between(19, 22)
        .kept_by_games()
        .keys(&["name"])
        .reply("IMURemoved");

    /// Closes the shared memory of a classical camera.
    CloseShmem(NoArgs) -> Ack = setter(Port::Ge)
        .between(19, 19)
        .keys(&["name"])
        .reply("ClosedShmem")
        .acknowledged("none can have opened");
}

/// The type of a classical sensor. Its text form is the `type` in the sensor's description.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
pub enum ClassicalSensorType {
    /// A vehicle's pose and velocity.
    State,
    /// A vehicle's inputs, gauges and lamps.
    Electrics,
    /// The damage to a vehicle.
    Damage,
    /// A vehicle's acceleration.
    GForces,
    /// The time since the scenario started. This sensor is read on the game-engine port.
    Timer,
    /// The IMU of clients up to 1.28, which is added to its vehicle first.
    #[strum(serialize = "IMU")]
    Imu,
    /// The camera of clients before 1.24. This sensor is read on the game-engine port.
    Camera,
}

impl ClassicalSensorType {
    /// Returns the description by which a [`SensorRequest`] asks for a sensor of this type, without
    /// any settings.
    pub fn description(self) -> Table {
        table! { "type" => <&str>::from(self) }
    }
}

/// The arguments of [`SensorRequest`].
#[derive(Debug)]
pub struct SensorRequestArgs<'a> {
    /// The sensors, by the user's own name for each.
    pub sensors: BTreeMap<&'a str, PolledSensor<'a>>,
    /// The sensors' descriptions as they were sent. A camera has all its settings here.
    pub descriptions: &'a Value,
}

impl<'a> Arguments<'a> for SensorRequestArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        #[derive(Deserialize)]
        struct Fields<'a> {
            #[serde(borrow)]
            sensors: BTreeMap<&'a str, PolledSensor<'a>>,
        }
        let Fields { sensors } = request.parse()?;
        Ok(Self {
            sensors,
            descriptions: &request["sensors"],
        })
    }
}

/// One of the sensors that a [`SensorRequest`] asks for.
#[derive(Debug, Deserialize)]
pub struct PolledSensor<'a> {
    /// The sensor's type as the client spelt it. An unknown type is not an error.
    #[serde(rename = "type")]
    pub type_name: &'a str,
    /// The name under which an IMU was added.
    pub name: Option<&'a str>,
}

impl PolledSensor<'_> {
    /// The sensor's type, or `None` if it is unknown.
    pub fn sensor_type(&self) -> Option<ClassicalSensorType> {
        self.type_name.parse().ok()
    }
}

/// The arguments of [`AddIMUPosition`] and [`AddIMUNode`]. Either takes a position or a node.
#[derive(Debug, Deserialize)]
pub struct AddLegacyImuArgs<'a> {
    /// The IMU's name, which is unique within its vehicle.
    pub name: &'a str,
    /// The offset from the vehicle's reference point, in metres along the vehicle's axes.
    pub pos: Option<[f64; 3]>,
    /// The id of the node that carries the IMU, if there is no `pos`.
    pub node: Option<u32>,
}

/// The arguments of [`RemoveIMU`].
#[derive(Debug, Deserialize)]
pub struct RemoveLegacyImuArgs<'a> {
    /// The name under which the IMU was added.
    pub name: &'a str,
}
