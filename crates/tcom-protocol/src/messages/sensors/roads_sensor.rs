//! The roads sensor, which samples a vehicle's place on its road and the road's shape.

use super::{
    AdHocReadingArgs, NamedSensorArgs, OpenPhysicsArgs, OrEmpty, OrFalse, SensorIdArgs, SensorKind,
    SensorVerb, SetGfxUpdateTimeArgs,
};
use crate::messages::declaration::{Port, query, setter};
use crate::messages::{Ack, Data, Map};
use crate::{Table, Value};

messages! {
    /// A message about a roads sensor.
    pub enum RoadsSensorMessage: "Roads sensor";

    /// Closes a roads sensor.
    CloseRoadsSensor(NamedSensorArgs<'a>) -> Ack = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::RoadsSensor, SensorVerb::Close)
        .keys(&["name", "vid"])
        .reply("ClosedRoadsSensor");

    /// Fetches the samples of an ad-hoc reading.
    CollectAdHocPollRequestRoadsSensor(AdHocReadingArgs) -> Data<OrFalse<Vec<RoadsSensorSample>>>
        = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("AdHocPollRequestData")
        .returns_reading()
        .has_numeric_keys()
        .second_ack("CompletedCollectAdHocPollRequestRoadsSensor");

    /// Reads the id by which a roads sensor is polled on its vehicle's port.
    GetRoadsSensorId(NamedSensorArgs<'a>) -> Data<Option<u32>> = query(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("getRoadsSensorId")
        .second_ack("CompletedGetRoadsSensorId");

    /// Tells whether an ad-hoc reading can be collected.
    IsAdHocPollRequestReadyRoadsSensor(AdHocReadingArgs) -> Data<bool> = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyRoadsSensor");

    /// Mounts a roads sensor on a vehicle.
    OpenRoadsSensor(OpenPhysicsArgs<'a>) -> Ack = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::RoadsSensor, SensorVerb::Open)
        .allocates()
        .keys(&["GFXUpdateTime", "name", "physicsUpdateTime", "vid"])
        .flags(&["isSendImmediately", "isVisualised"])
        .reply("OpenedRoadsSensor");

    /// Fetches the samples since the last such poll, under the keys 0, 1 and so on.
    PollRoadsSensorGE(NamedSensorArgs<'a>) -> Data<Map<RoadsSensorSample>> = query(Port::Ge)
        .since(21)
        .sensor(SensorKind::RoadsSensor, SensorVerb::Poll)
        .keys(&["name"])
        .reply("PollRoadsSensorGE")
        .second_ack("PolledRoadsSensorGECompleted");

    /// Fetches the newest sample.
    PollRoadsSensorVE(SensorIdArgs) -> Data<OrEmpty<RoadsSensorSample>> = query(Port::Vehicle)
        .since(21)
        .sensor(SensorKind::RoadsSensor, SensorVerb::Poll)
        .keys(&["name", "sensorId"])
        .reply("PollRoadsSensorVE");

    /// Takes a reading outside the schedule, and answers with the id by which to collect it.
    SendAdHocRequestRoadsSensor(NamedSensorArgs<'a>) -> Data<Option<u32>> = query(Port::Ge)
        .since(21)
        .allocates()
        .keys(&["name", "vid"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestRoadsSensor");

    /// Is meant to set how often the samples become available to polls, but never does.
    SetRoadsSensorRequestedUpdateTime(SetGfxUpdateTimeArgs<'a>) -> Ack = setter(Port::Ge)
        .since(21)
        .keys(&["GFXUpdateTime", "name", "updateTime", "vid"])
        .reply("CompletedSetRoadsSensorRequestedUpdateTime");
}

/// One sample of a roads sensor.
///
/// The sample is sent in the flat layout of vehicle/controller/tech/roadsSensor.lua. In its keys,
/// `CL` is the centre line, and `RE` is a road edge.
pub struct RoadsSensorSample {
    /// The vehicle's place on the road.
    pub lane: RoadsSensorLane,
    /// Four nodes of the centre line.
    pub nodes: [[f64; 3]; 4],
    /// The left edge, the centre line and the right edge.
    pub lines: [RoadsSensorCubic; 3],
    /// The time of the sample.
    pub time_s: f64,
}

wire_struct! {
    /// The fields of a [`RoadsSensorSample`] that describe the road at the vehicle.
    pub struct RoadsSensorLane {
        from_centre_m as "dist2CL": f64,
        from_left_edge_m as "dist2Left": f64,
        from_right_edge_m as "dist2Right": f64,
        half_width_m as "halfWidth": f64,
        radius_m as "roadRadius": f64,
        heading_rad as "headingAngle": f64,
        drivability: f64,
        speed_limit_mps as "speedLimit": f64,
        /// 1 on a one-way road, and 0 on another. Like the two fields before, it is NaN if the
        /// sensor has found no road.
        one_way_flag as "flag1way": f64,
        /// The number of lanes in the vehicle's direction, which older releases leave out.
        lane_count as "numlane": Option<u16>,
    }
}

/// A line along a road, as a cubic in the coordinates u and v.
pub struct RoadsSensorCubic {
    /// The world position at which the line begins.
    pub start: [f64; 3],
    /// The coefficients A to D, each for u and for v.
    pub coefficients: [[f64; 2]; 4],
}

impl From<RoadsSensorSample> for Value {
    fn from(sample: RoadsSensorSample) -> Self {
        let mut fields = Table::from(sample.lane);
        for (index, node) in sample.nodes.into_iter().enumerate() {
            push_coordinates(&mut fields, &format!("P{index}onCL"), node);
        }

        let line_names = [("L", "LeftRE"), ("CL", "CL"), ("R", "RightRE")];
        for (cubic, (short_name, long_name)) in sample.lines.iter().zip(line_names) {
            push_coordinates(&mut fields, &format!("Start{short_name}"), cubic.start);
            for (letter, [u, v]) in "ABCD".chars().zip(cubic.coefficients) {
                fields.push(format!("u{letter}of{long_name}"), u);
                fields.push(format!("v{letter}of{long_name}"), v);
            }
        }
        fields.push("time", sample.time_s);
        fields.into()
    }
}

/// Adds a point's coordinates as three fields, named `x`, `y` and `z` followed by `suffix`.
fn push_coordinates(fields: &mut Table, suffix: &str, [x, y, z]: [f64; 3]) {
    fields.push(format!("x{suffix}"), x);
    fields.push(format!("y{suffix}"), y);
    fields.push(format!("z{suffix}"), z);
}
