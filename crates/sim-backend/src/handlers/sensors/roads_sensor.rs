//! The roads sensor: its handlers, and the layout of its samples.

use sim_core::VehicleSpec;
use sim_core::sensors::{Cubic, LaneReading, LaneSensor, Sample, Sampler};
use tcom_protocol::Failure;
use tcom_protocol::messages::{
    Ack, OpenPhysicsArgs, RoadsSensorCubic, RoadsSensorLane, RoadsSensorMessage, RoadsSensorSample,
};

use super::physics::{self, PhysicsKind};
use super::{ad_hoc, close, opening};
use crate::handlers::{Context, Handled};

pub(super) fn handle(context: &mut Context, message: RoadsSensorMessage) -> Handled {
    use RoadsSensorMessage::*;
    match message {
        OpenRoadsSensor(message) => context.serve(message, open),
        CloseRoadsSensor(message) => context.serve(message, close),
        PollRoadsSensorGE(message) => context.serve(message, physics::poll_all::<LaneSensor>),
        PollRoadsSensorVE(message) => context.serve(message, physics::poll_newest::<LaneSensor>),
        SendAdHocRequestRoadsSensor(message) => context.serve(message, ad_hoc::take_reading),
        IsAdHocPollRequestReadyRoadsSensor(message) => context.serve(message, ad_hoc::is_ready),
        CollectAdHocPollRequestRoadsSensor(message) => {
            context.serve(message, physics::collect_ad_hoc::<LaneSensor>)
        }
        GetRoadsSensorId(message) => context.serve(message, physics::get_id),
        SetRoadsSensorRequestedUpdateTime(message) => {
            context.serve(message, physics::set_update_time)
        }
    }
}

fn open(context: &mut Context, args: OpenPhysicsArgs) -> Result<Ack, Failure> {
    opening::open_physics(context, args.sensor, |_| LaneSensor::default())
}

impl PhysicsKind for LaneSensor {
    type Described = RoadsSensorSample;

    fn describe(
        &self,
        samples: &[Sample<Self::Reading>],
        _: &VehicleSpec,
    ) -> Vec<RoadsSensorSample> {
        samples.iter().map(describe_sample).collect()
    }

    fn reason_for_silence(sampler: &Sampler<Self>) -> Option<&'static str> {
        if sampler.is_warming_up() {
            Some("takes no samples for the first 2.5 s of simulated time")
        } else if sampler.newest()?.reading.is_on_dead_end {
            Some(
                "repeats its last distances and heading, or zeros, on a link of the road graph \
                 that has a dead end; a straight road without junctions is one such link",
            )
        } else {
            None
        }
    }
}

fn describe_sample(sample: &Sample<Box<LaneReading>>) -> RoadsSensorSample {
    let lane = &sample.reading;
    RoadsSensorSample {
        lane: RoadsSensorLane {
            from_centre_m: lane.place.from_centre_m,
            from_left_edge_m: lane.place.from_edges_m[0],
            from_right_edge_m: lane.place.from_edges_m[1],
            half_width_m: lane.place.half_width_m,
            radius_m: lane.radius_m,
            heading_rad: lane.place.heading_rad,
            drivability: lane.rules.map_or(f64::NAN, |rules| rules.drivability),
            speed_limit_mps: lane.rules.map_or(f64::NAN, |rules| rules.speed_limit_mps),
            one_way_flag: lane.rules.map_or(f64::NAN, |rules| rules.is_one_way.into()),
            lane_count: lane.lane_count,
        },
        nodes: lane.nodes.map(Into::into),
        lines: lane.lines.map(describe_cubic),
        time_s: sample.time_s,
    }
}

/// Describes a line relative to its start, so that its constant coefficient A is always zero.
fn describe_cubic(cubic: Cubic) -> RoadsSensorCubic {
    let [b, c, d] = cubic.coefficients.map(Into::into);
    RoadsSensorCubic {
        start: cubic.start.into(),
        coefficients: [[0.0; 2], b, c, d],
    }
}
