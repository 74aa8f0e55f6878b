//! The powertrain sensor: its handlers, and the layout of its samples.

use sim_core::VehicleSpec;
use sim_core::sensors::{Powertrain, PowertrainSensor, Sample};
use tcom_protocol::Failure;
use tcom_protocol::messages::{Ack, OpenPhysicsArgs, PowertrainMessage, PowertrainSample};

use super::physics::{self, PhysicsKind};
use super::{ad_hoc, close, opening};
use crate::handlers::{Context, Handled};
use crate::readings;

pub(super) fn handle(context: &mut Context, message: PowertrainMessage) -> Handled {
    use PowertrainMessage::*;
    match message {
        OpenPowertrain(message) => context.serve(message, open),
        ClosePowertrain(message) => context.serve(message, close),
        PollPowertrainGE(message) => context.serve(message, physics::poll_all::<PowertrainSensor>),
        PollPowertrainVE(message) => {
            context.serve(message, physics::poll_newest::<PowertrainSensor>)
        }
        SendAdHocRequestPowertrain(message) => context.serve(message, ad_hoc::take_reading),
        IsAdHocPollRequestReadyPowertrain(message) => context.serve(message, ad_hoc::is_ready),
        CollectAdHocPollRequestPowertrain(message) => {
            context.serve(message, physics::collect_ad_hoc::<PowertrainSensor>)
        }
        GetPowertrainId(message) => context.serve(message, physics::get_id),
        SetPowertrainRequestedUpdateTime(message) => {
            context.serve(message, physics::set_update_time)
        }
    }
}

fn open(context: &mut Context, args: OpenPhysicsArgs) -> Result<Ack, Failure> {
    opening::open_physics(context, args.sensor, |_| PowertrainSensor::default())
}

impl PhysicsKind for PowertrainSensor {
    type Described = PowertrainSample;

    fn describe(&self, samples: &[Sample<Powertrain>], _: &VehicleSpec) -> Vec<PowertrainSample> {
        samples.iter().map(describe_sample).collect()
    }
}

fn describe_sample(sample: &Sample<Powertrain>) -> PowertrainSample {
    let devices = sample.reading.devices();
    PowertrainSample {
        devices: devices
            .iter()
            .map(|device| (device.name, readings::powertrain_device(device)))
            .collect(),
        time_s: sample.time_s,
    }
}
