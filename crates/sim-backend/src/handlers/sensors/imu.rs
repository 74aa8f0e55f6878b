//! The advanced IMU: its settings, its handlers, and the layout of its samples.

use sim_core::VehicleSpec;
use sim_core::sensors::{Imu, NodeBeamMesh, Sample, Smoothing};
use tcom_protocol::Failure;
use tcom_protocol::messages::{
    Ack, Data, ImuMessage, ImuSample, ImuSamples, ImuSettingsArgs, NamedSensorArgs,
    OpenPhysicsArgs, SetImuIsUsingGravityArgs, keyed_from_zero,
};

use super::physics::{self, PhysicsKind};
use super::{ad_hoc, close, opening};
use crate::handlers::compat::sensors as compat;
use crate::handlers::context::acknowledge;
use crate::handlers::{Context, Handled};

pub(super) fn handle(context: &mut Context, message: ImuMessage) -> Handled {
    use ImuMessage::*;
    match message {
        OpenAdvancedIMU(message) => context.serve(message, open),
        CloseAdvancedIMU(message) => context.serve(message, close),
        PollAdvancedImuGE(message) => context.serve(message, poll_all),
        PollAdvancedImuVE(message) => context.serve(message, physics::poll_newest::<Imu>),
        SendAdHocRequestAdvancedIMU(message) => context.serve(message, ad_hoc::take_reading),
        IsAdHocPollRequestReadyAdvancedIMU(message) => context.serve(message, ad_hoc::is_ready),
        CollectAdHocPollRequestAdvancedIMU(message) => {
            context.serve(message, physics::collect_ad_hoc::<Imu>)
        }
        GetAdvancedImuId(message) => context.serve(message, physics::get_id),
        GetAdvancedIMUSensorDirection(message) => context.serve(message, compat::get_imu_direction),
        GetAdvancedIMUSensorPosition(message) => context.serve(message, compat::get_imu_position),
        SetAdvancedIMUIsUsingGravity(message) => context.serve(message, set_is_using_gravity),
        SetAdvancedIMUIsVisualised(message) => context.serve(message, acknowledge),
        SetAdvancedIMURequestedUpdateTime(message) => {
            context.serve(message, physics::set_update_time)
        }
    }
}

fn open(context: &mut Context, args: OpenPhysicsArgs<ImuSettingsArgs>) -> Result<Ack, Failure> {
    let settings = args.settings;
    let smoothing = match settings.smoother_strength {
        Some(strength) => Smoothing::Strength(strength),
        None => compat::imu_smoothing(&settings),
    };
    opening::open_physics(context, args.sensor, |mount| {
        Imu::new(mount, smoothing, settings.is_using_gravity)
    })
}

fn poll_all(context: &mut Context, args: NamedSensorArgs) -> Result<Data<ImuSamples>, Failure> {
    let samples = physics::drain::<Imu>(context, args)?;
    if context.game.world.release.imu_keeps_all_samples {
        Ok(Data(ImuSamples::List(samples)))
    } else {
        Ok(Data(ImuSamples::Keyed(keyed_from_zero(samples))))
    }
}

fn set_is_using_gravity(
    context: &mut Context,
    args: SetImuIsUsingGravityArgs,
) -> Result<Ack, Failure> {
    if let Some((sensor, _)) = physics::find(context, args.name)? {
        sensor.sampler_of::<Imu>().model.adds_gravity = args.is_using_gravity;
    }
    Ok(Ack)
}

impl PhysicsKind for Imu {
    type Described = ImuSample;

    fn describe(&self, samples: &[Sample<Self::Reading>], spec: &VehicleSpec) -> Vec<ImuSample> {
        // Building the mesh takes time, which a poll without new samples can save.
        if samples.is_empty() {
            return Vec::new();
        }
        let mass_kg = 3.0 * NodeBeamMesh::of(spec).node_mass_kg();
        let describe = |Sample { time_s, reading }: &Sample<Self::Reading>| ImuSample {
            mass_kg,
            position: reading.position.into(),
            forward: reading.axes.x_axis.into(),
            up: reading.axes.y_axis.into(),
            right: reading.axes.z_axis.into(),
            acceleration_mps2: reading.acceleration_mps2[0].into(),
            smooth_acceleration_mps2: reading.acceleration_mps2[1].into(),
            angular_velocity_rad_per_s: reading.angular_velocity_rad_per_s[0].into(),
            smooth_angular_velocity_rad_per_s: reading.angular_velocity_rad_per_s[1].into(),
            angular_acceleration_rad_per_s2: reading.angular_acceleration_rad_per_s2.into(),
            time_s: *time_s,
        };
        samples.iter().map(describe).collect()
    }
}
