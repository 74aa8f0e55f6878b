//! The GPS receiver: its settings, its handlers, and the layout of its samples.

use glam::DVec2;
use sim_core::VehicleSpec;
use sim_core::sensors::{Gps, GpsFix, Sample};
use tcom_protocol::Failure;
use tcom_protocol::messages::{Ack, GpsMessage, GpsSample, GpsSettingsArgs, OpenPhysicsArgs};

use super::physics::{self, PhysicsKind};
use super::{ad_hoc, close, opening};
use crate::handlers::context::acknowledge;
use crate::handlers::{Context, Handled};

pub(super) fn handle(context: &mut Context, message: GpsMessage) -> Handled {
    use GpsMessage::*;
    match message {
        OpenGPS(message) => context.serve(message, open),
        CloseGPS(message) => context.serve(message, close),
        PollGPSGE(message) => context.serve(message, physics::poll_all::<Gps>),
        PollGPSVE(message) => context.serve(message, physics::poll_newest::<Gps>),
        SendAdHocRequestGPS(message) => context.serve(message, ad_hoc::take_reading),
        IsAdHocPollRequestReadyGPS(message) => context.serve(message, ad_hoc::is_ready),
        CollectAdHocPollRequestGPS(message) => {
            context.serve(message, physics::collect_ad_hoc::<Gps>)
        }
        GetGPSId(message) => context.serve(message, physics::get_id),
        SetGPSIsVisualised(message) => context.serve(message, acknowledge),
        SetGPSRequestedUpdateTime(message) => context.serve(message, physics::set_update_time),
    }
}

fn open(context: &mut Context, args: OpenPhysicsArgs<GpsSettingsArgs>) -> Result<Ack, Failure> {
    let origin_deg = DVec2::new(
        args.settings.ref_lon.map_or(0.0, |lon| lon.0),
        args.settings.ref_lat.map_or(0.0, |lat| lat.0),
    );
    opening::open_physics(context, args.sensor, |mount| Gps {
        position: mount.position,
        origin_deg,
    })
}

impl PhysicsKind for Gps {
    type Described = GpsSample;

    fn describe(&self, samples: &[Sample<GpsFix>], _: &VehicleSpec) -> Vec<GpsSample> {
        let describe = |sample: &Sample<GpsFix>| GpsSample {
            x: sample.reading.position.x,
            y: sample.reading.position.y,
            z: sample.reading.height_m,
            longitude_deg: sample.reading.degrees.x,
            latitude_deg: sample.reading.degrees.y,
            time_s: sample.time_s,
        };
        samples.iter().map(describe).collect()
    }
}
