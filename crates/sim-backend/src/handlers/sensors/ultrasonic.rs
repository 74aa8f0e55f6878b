//! The ultrasonic sensor: its settings, its handlers, and the layout of its distances.

use std::sync::Arc;

use platform::SensorSegments;
use sim_core::sensors::{RenderInput, Ultrasonic};
use tcom_protocol::Failure;
use tcom_protocol::messages::{
    Ack, AdHocReadingArgs, NamedSensorArgs, OpenRenderedArgs, UltrasonicDistances,
    UltrasonicMessage, UltrasonicSettingsArgs,
};
use tcom_protocol::sensors::PLAN_SEGMENT;

use super::beam::{self, BeamDefaults};
use super::rendered::{self, ReadingResponse};
use super::{ad_hoc, close, opening};
use crate::handlers::{Context, Handled};
use crate::sensors::{Device, SharedBuffers};

/// The distance that is reported when nothing is in range.
const NO_ECHO_M: f64 = 9999.9;

const DEFAULTS: BeamDefaults = BeamDefaults {
    fov_deg: 5.7,
    planes_m: [0.1, 5.1],
    min_range_m: 0.1,
    max_range_m: 5.0,
};

pub(super) fn handle(context: &mut Context, message: UltrasonicMessage) -> Handled {
    use UltrasonicMessage::*;
    match message {
        OpenUltrasonic(message) => context.serve(message, open),
        CloseUltrasonic(message) => context.serve(message, close),
        PollUltrasonic(message) => context.serve(message, poll),
        SendAdHocRequestUltrasonic(message) => context.serve(message, ad_hoc::take_reading),
        IsAdHocPollRequestReadyUltrasonic(message) => context.serve(message, ad_hoc::is_ready),
        CollectAdHocPollRequestUltrasonic(message) => context.serve(message, collect_ad_hoc),
        GetUltrasonicIsVisualised(message) => context.serve(message, rendered::get_is_visualised),
        GetUltrasonicMaxPendingGpuRequests(message) => {
            context.serve(message, rendered::get_max_pending_requests)
        }
        GetUltrasonicRequestedUpdateTime(message) => {
            context.serve(message, rendered::get_update_time)
        }
        GetUltrasonicSensorDirection(message) => context.serve(message, rendered::get_direction),
        GetUltrasonicSensorPosition(message) => context.serve(message, rendered::get_position),
        GetUltrasonicUpdatePriority(message) => context.serve(message, rendered::get_priority),
        SetUltrasonicIsVisualised(message) => context.serve(message, rendered::set_is_visualised),
        SetUltrasonicMaxPendingGpuRequests(message) => {
            context.serve(message, rendered::set_max_pending_requests)
        }
        SetUltrasonicRequestedUpdateTime(message) => {
            context.serve(message, rendered::set_update_time)
        }
        SetUltrasonicUpdatePriority(message) => context.serve(message, rendered::set_priority),
    }
}

fn open(
    context: &mut Context,
    args: OpenRenderedArgs<UltrasonicSettingsArgs>,
) -> Result<Ack, Failure> {
    let beam = beam::checked_beam(context, &args.settings.beam, &DEFAULTS)?;
    let window_size = args.settings.beam.fixed_window_size;
    let device = Ultrasonic {
        size: beam.size,
        fov_y_rad: beam.fov_y_rad,
        near_m: beam.near_m,
        ranges_m: beam.ranges_m,
        window_rays: window_size.map_or(10, |rays| rays.0 as usize),
    };

    let shape = args.settings.shape;
    let parameters = [
        ("range_roundness", shape.range_roundness, -1.15),
        (
            "range_cutoff_sensitivity",
            shape.range_cutoff_sensitivity,
            0.0,
        ),
        ("range_shape", shape.range_shape, 0.3),
        ("range_focus", shape.range_focus, 0.376),
        ("sensitivity", shape.sensitivity, 3.0),
    ];
    let notice = beam::shape_notice(context, args.sensor.name, &parameters);
    opening::open_rendered(context, args.sensor, Arc::new(device), notice)
}

fn poll(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<ReadingResponse<UltrasonicDistances>, Failure> {
    rendered::poll_inline(context, args, distances)
}

fn collect_ad_hoc(
    context: &mut Context,
    args: AdHocReadingArgs,
) -> Result<ReadingResponse<UltrasonicDistances>, Failure> {
    rendered::collect_ad_hoc(context, args, distances)
}

/// Renders a reading.
fn distances(device: &Ultrasonic, input: Option<&RenderInput>) -> UltrasonicDistances {
    match input.and_then(|input| device.render(input)) {
        Some(echo) => UltrasonicDistances {
            distance_m: echo.range_m,
            window_min_m: echo.window_m[0],
            window_max_m: echo.window_m[1],
        },
        None => UltrasonicDistances {
            distance_m: NO_ECHO_M,
            window_min_m: NO_ECHO_M,
            window_max_m: NO_ECHO_M,
        },
    }
}

impl Device for Ultrasonic {
    fn check_segments(&self, segments: &SensorSegments) -> Result<(), String> {
        segments.check_size(PLAN_SEGMENT, size_of::<f32>())
    }

    fn write_shared(
        &self,
        input: Option<&RenderInput>,
        buffers: SharedBuffers,
    ) -> Result<Vec<usize>, String> {
        let distance_m = distances(self, input).distance_m as f32;
        buffers
            .segments
            .write(PLAN_SEGMENT, 0, &distance_m.to_le_bytes())?;
        Ok(Vec::new())
    }
}
