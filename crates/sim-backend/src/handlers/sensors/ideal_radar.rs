//! The ideal radar: its handlers, and the layout of its samples.

use sim_core::VehicleSpec;
use sim_core::sensors::{IdealRadar, IdealRadarTarget, Sample};
use tcom_protocol::Failure;
use tcom_protocol::messages::{
    Ack, IdealRadarMessage, IdealRadarSample, IdealRadarVehicle, OpenPhysicsArgs,
};

use super::physics::{self, PhysicsKind};
use super::{ad_hoc, close, opening};
use crate::handlers::{Context, Handled};

pub(super) fn handle(context: &mut Context, message: IdealRadarMessage) -> Handled {
    use IdealRadarMessage::*;
    match message {
        OpenIdealRADAR(message) => context.serve(message, open),
        CloseIdealRADAR(message) => context.serve(message, close),
        PollIdealRADARGE(message) => context.serve(message, physics::poll_all::<IdealRadar>),
        PollIdealRADARVE(message) => context.serve(message, physics::poll_newest::<IdealRadar>),
        SendAdHocRequestIdealRADAR(message) => context.serve(message, ad_hoc::take_reading),
        IsAdHocPollRequestReadyIdealRADAR(message) => context.serve(message, ad_hoc::is_ready),
        CollectAdHocPollRequestIdealRADAR(message) => {
            context.serve(message, physics::collect_ad_hoc::<IdealRadar>)
        }
        GetIdealRADARId(message) => context.serve(message, physics::get_id),
        SetIdealRADARRequestedUpdateTime(message) => {
            context.serve(message, physics::set_update_time)
        }
    }
}

fn open(context: &mut Context, args: OpenPhysicsArgs) -> Result<Ack, Failure> {
    opening::open_physics(context, args.sensor, |_| IdealRadar)
}

impl PhysicsKind for IdealRadar {
    type Described = IdealRadarSample;

    fn describe(
        &self,
        samples: &[Sample<Self::Reading>],
        _: &VehicleSpec,
    ) -> Vec<IdealRadarSample> {
        samples.iter().map(describe_sample).collect()
    }
}

fn describe_sample(sample: &Sample<Vec<IdealRadarTarget>>) -> IdealRadarSample {
    let slot =
        |index: usize| describe_target(sample.reading.get(index).copied().unwrap_or_default());
    IdealRadarSample {
        first: slot(0),
        second: slot(1),
        third: slot(2),
        fourth: slot(3),
        time_s: sample.time_s,
    }
}

fn describe_target(target: IdealRadarTarget) -> IdealRadarVehicle {
    IdealRadarVehicle {
        id: target.id,
        width_m: target.size_m.x,
        length_m: target.size_m.y,
        position: target.position.to_array().into(),
        velocity_mps: target.velocity_mps.to_array().into(),
        acceleration_mps2: target.acceleration_mps2.to_array().into(),
        distance_squared_m2: target.distance_squared_m2,
        gap_ahead_m: target.gap_m.x,
        gap_aside_m: target.gap_m.y,
        velocity_ahead_mps: target.relative_velocity_mps.x,
        velocity_aside_mps: target.relative_velocity_mps.y,
        acceleration_ahead_mps2: target.relative_acceleration_mps2.x,
        acceleration_aside_mps2: target.relative_acceleration_mps2.y,
    }
}
