//! The radar: its settings, its handlers, and the layout of its returns and plots.

use std::sync::Arc;

use platform::SensorSegments;
use sim_core::sensors::{Radar, RadarBins, RadarReturn, RenderInput};
use tcom_protocol::Failure;
use tcom_protocol::layouts::keep_floats_binary;
use tcom_protocol::messages::{
    Ack, AdHocReadingArgs, Data, NamedSensorArgs, OpenRenderedArgs, RadarAdHocReading,
    RadarBinsArgs, RadarMessage, RadarSettingsArgs, SensorPayload,
};
use tcom_protocol::sensors::{PLAN_SEGMENT, RANGE_DOPPLER_SEGMENT};

use super::beam::{self, BeamDefaults};
use super::checks::{checked_range, checked_size};
use super::rendered::{self, ReadingResponse};
use super::{ad_hoc, close, opening};
use crate::handlers::{Context, Handled, Response};
use crate::sensors::{Device, SharedBuffers};

/// The maximum number of bins in one plot: as many as a client's segments hold.
const MAX_BINS: usize = 1_000_000;

const DEFAULTS: BeamDefaults = BeamDefaults {
    fov_deg: 70.0,
    planes_m: [0.1, 150.0],
    min_range_m: 0.5,
    max_range_m: 150.0,
};

pub(super) fn handle(context: &mut Context, message: RadarMessage) -> Handled {
    use RadarMessage::*;
    match message {
        OpenRadar(message) => context.serve(message, open),
        CloseRadar(message) => context.serve(message, close),
        PollRadar(message) => context.serve(message, poll),
        SendAdHocRequestRadar(message) => context.serve(message, ad_hoc::take_reading),
        IsAdHocPollRequestReadyRadar(message) => context.serve(message, ad_hoc::is_ready),
        CollectAdHocPollRequestRadar(message) => context.serve(message, collect_ad_hoc),
        GetPPIRadar(message) => context.serve(message, write_plots),
        GetRadarMaxPendingGpuRequests(message) => {
            context.serve(message, rendered::get_max_pending_requests)
        }
        GetRadarRequestedUpdateTime(message) => context.serve(message, rendered::get_update_time),
        GetRadarSensorDirection(message) => context.serve(message, rendered::get_direction),
        GetRadarSensorPosition(message) => context.serve(message, rendered::get_position),
        GetRadarUpdatePriority(message) => context.serve(message, rendered::get_priority),
        GetRangeDopplerRadar(message) => context.serve(message, write_plots),
        SetRadarMaxPendingGpuRequests(message) => {
            context.serve(message, rendered::set_max_pending_requests)
        }
        SetRadarRequestedUpdateTime(message) => context.serve(message, rendered::set_update_time),
        SetRadarUpdatePriority(message) => context.serve(message, rendered::set_priority),
    }
}

fn open(context: &mut Context, args: OpenRenderedArgs<RadarSettingsArgs>) -> Result<Ack, Failure> {
    let beam = beam::checked_beam(context, &args.settings.beam, &DEFAULTS)?;
    let device = RadarDevice {
        radar: Radar {
            size: beam.size,
            fov_y_rad: beam.fov_y_rad,
            near_m: beam.near_m,
            ranges_m: beam.ranges_m,
        },
        bins: checked_bins(context, &args.settings.bins)?,
    };

    let shape = args.settings.shape;
    let parameters = [
        ("range_roundness", shape.range_roundness, -2.0),
        (
            "range_cutoff_sensitivity",
            shape.range_cutoff_sensitivity,
            0.0,
        ),
        ("range_shape", shape.range_shape, 0.23),
        ("range_focus", shape.range_focus, 0.12),
    ];
    let notice = beam::shape_notice(context, args.sensor.name, &parameters);
    opening::open_rendered(context, args.sensor, Arc::new(device), notice)
}

/// Checks the bins of a radar's two plots: range by azimuth, and range by velocity.
fn checked_bins(context: &Context, args: &RadarBinsArgs) -> Result<RadarBins, Failure> {
    const DEFAULT_BINS: u32 = 200;
    let plot_size = |field, bins| {
        let sides = [args.range_bins, bins];
        checked_size(context, field, sides, DEFAULT_BINS, (MAX_BINS, "bins"))
    };
    let [range_bins, azimuth_bins] = plot_size("azimuth_bins", args.azimuth_bins)?;
    let [_, velocity_bins] = plot_size("vel_bins", args.vel_bins)?;

    let ranges_m = [
        args.range_min.map_or(0.1, |range| range.0),
        args.range_max.map_or(100.0, |range| range.0),
    ];
    let velocities_mps = [args.vel_min.unwrap_or(-50.0), args.vel_max.unwrap_or(50.0)];
    let half_angle_deg = args.half_angle_deg.map_or(30.0, |angle| angle.0);
    Ok(RadarBins {
        ranges: range_bins,
        azimuths: azimuth_bins,
        velocities: velocity_bins,
        ranges_m: checked_range(context, "range_max", ranges_m)?,
        closing_mps: checked_range(context, "vel_max", velocities_mps)?,
        half_angle_rad: half_angle_deg.to_radians(),
    })
}

fn poll(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<ReadingResponse<SensorPayload>, Failure> {
    rendered::poll_inline(context, args, RadarDevice::returns)
}

fn collect_ad_hoc(
    context: &mut Context,
    args: AdHocReadingArgs,
) -> Result<ReadingResponse<RadarAdHocReading>, Failure> {
    rendered::collect_ad_hoc(context, args, |device: &RadarDevice, input| {
        RadarAdHocReading {
            returns: device.returns(input),
        }
    })
}

/// Writes both plots into the radar's shared memory, where the client reads them.
fn write_plots(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<ReadingResponse<SensorPayload>, Failure> {
    let Some((sensor, _)) = rendered::find(context, args.name)? else {
        return Ok(Response::Now(Data(None)));
    };
    let reading = sensor.latest.clone();
    Ok(Response::rendered(move || {
        reading.write_to_shared_memory()?;
        Ok(Data(Some(SensorPayload::Inline(Vec::new()))))
    }))
}

struct RadarDevice {
    radar: Radar,
    bins: RadarBins,
}

impl RadarDevice {
    /// Renders the returns for a reply on the socket.
    fn returns(&self, input: Option<&RenderInput>) -> SensorPayload {
        let returns = input.map_or_else(Vec::new, |input| self.radar.render(input));
        let floats: Vec<_> = returns.iter().map(encoded_return).collect();
        let bytes = floats.into_flattened().into_flattened();
        SensorPayload::Inline(keep_floats_binary(bytes))
    }
}

impl Device for RadarDevice {
    fn check_segments(&self, segments: &SensorSegments) -> Result<(), String> {
        let bins = &self.bins;
        segments.check_size(PLAN_SEGMENT, 4 * bins.ranges * bins.azimuths)?;
        segments.check_size(RANGE_DOPPLER_SEGMENT, 4 * bins.ranges * bins.velocities)
    }

    fn write_shared(
        &self,
        input: Option<&RenderInput>,
        buffers: SharedBuffers,
    ) -> Result<Vec<usize>, String> {
        if let Some(input) = input {
            let segments = buffers.segments;
            let returns = self.radar.render(input);
            segments.write(
                PLAN_SEGMENT,
                0,
                self.bins.plan_view(&returns).as_flattened(),
            )?;
            let range_doppler = self.bins.range_doppler(&returns);
            segments.write(RANGE_DOPPLER_SEGMENT, 0, range_doppler.as_flattened())?;
        }
        Ok(Vec::new())
    }
}

/// Returns the seven little-endian floats by which a reply describes one radar return.
fn encoded_return(radar_return: &RadarReturn) -> [[u8; 4]; 7] {
    let values = [
        radar_return.range_m,
        radar_return.closing_mps,
        radar_return.azimuth_rad,
        radar_return.elevation_rad,
        radar_return.cross_section_m2,
        radar_return.signal_to_noise,
        radar_return.weight,
    ];
    values.map(|value| (value as f32).to_le_bytes())
}
