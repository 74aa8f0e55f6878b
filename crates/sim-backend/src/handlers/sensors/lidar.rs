//! The lidar: its settings, its handlers, and the layout of its clouds.

use std::sync::Arc;

use backend_api::map_view::SensorPreview;
use platform::SensorSegments;
use sim_core::sensors::{Lidar, RenderInput};
use tcom_protocol::Failure;
use tcom_protocol::layouts::{LIDAR_POINT_BYTES, keep_floats_binary, pack_cloud};
use tcom_protocol::messages::{
    Ack, AdHocReadingArgs, Data, LidarCloud, LidarMessage, LidarSettingsArgs, NamedSensorArgs,
    OpenRenderedArgs, PollRenderedArgs, SensorPayload, SetLidarIsAnnotatedArgs,
};
use tcom_protocol::sensors::{LIDAR_COLOURS_SEGMENT, LIDAR_POINTS_SEGMENT};

use super::checks::MAX_RAYS;
use super::rendered::{self, ReadingResponse};
use super::{ad_hoc, close, opening};
use crate::handlers::compat::sensors::{self as compat, SensorDialect};
use crate::handlers::{Context, Handled};
use crate::sensors::{Device, SharedBuffers};

/// The rays of a reading for each degree of its sector, at a `density` of 1. The value is fitted to
/// one reported count.
const RAYS_PER_DEG: f64 = 6000.0;
/// The size of the number of points, which is sent as a float.
const POINT_COUNT_BYTES: usize = size_of::<f32>();

pub(super) fn handle(context: &mut Context, message: LidarMessage) -> Handled {
    use LidarMessage::*;
    match message {
        OpenLidar(message) => context.serve(message, open),
        CloseLidar(message) => context.serve(message, close),
        PollLidar(message) => context.serve(message, poll),
        SendAdHocRequestLidar(message) => context.serve(message, ad_hoc::take_reading),
        IsAdHocPollRequestReadyLidar(message) => context.serve(message, ad_hoc::is_ready),
        CollectAdHocPollRequestLidar(message) => context.serve(message, collect_ad_hoc),
        GetLidarIsAnnotated(message) => context.serve(message, get_is_annotated),
        GetLidarIsVisualised(message) => context.serve(message, rendered::get_is_visualised),
        GetLidarMaxPendingGpuRequests(message) => {
            context.serve(message, rendered::get_max_pending_requests)
        }
        GetLidarRequestedUpdateTime(message) => context.serve(message, rendered::get_update_time),
        GetLidarSensorDirection(message) => context.serve(message, rendered::get_direction),
        GetLidarSensorPosition(message) => context.serve(message, rendered::get_position),
        GetLidarUpdatePriority(message) => context.serve(message, rendered::get_priority),
        GetLidarFrequency(message) => context.serve(message, compat::get_lidar_frequency),
        GetLidarMaxDistance(message) => context.serve(message, compat::get_lidar_range),
        GetLidarVerticalResolution(message) => context.serve(message, compat::get_lidar_channels),
        SetLidarIsAnnotated(message) => context.serve(message, set_is_annotated),
        SetLidarIsVisualised(message) => context.serve(message, rendered::set_is_visualised),
        SetLidarMaxPendingGpuRequests(message) => {
            context.serve(message, rendered::set_max_pending_requests)
        }
        SetLidarRequestedUpdateTime(message) => context.serve(message, rendered::set_update_time),
        SetLidarUpdatePriority(message) => context.serve(message, rendered::set_priority),
        SetLidarFrequency(message) => context.serve(message, compat::set_lidar_frequency),
        SetLidarMaxDistance(message) => context.serve(message, compat::set_lidar_range),
        SetLidarVerticalResolution(message) => context.serve(message, compat::set_lidar_channels),
        CompletedSetLidarMaxPendingGpuRequests(message) => {
            context.serve(message, rendered::set_max_pending_requests)
        }
    }
}

fn open(context: &mut Context, args: OpenRenderedArgs<LidarSettingsArgs>) -> Result<Ack, Failure> {
    let settings = args.settings;
    let is_rotating = settings.is_rotate && !settings.is360;
    let frequency_hz = settings.hz.map_or(20.0, |hz| hz.0);
    let horizontal_deg = if settings.is360 {
        360.0
    } else {
        settings.h_angle.map_or(360.0, |angle| angle.0)
    };
    let vertical_deg = settings.v_angle.map_or(26.9, |angle| angle.0);
    if horizontal_deg < 0.01 {
        return Err(context.bad_field("hAngle", "must be at least 0.01 degrees"));
    }
    let ray_count = checked_ray_count(context, &settings, frequency_hz, horizontal_deg)?;

    let channel_count = settings.v_res.map_or(64, |channels| channels.0);
    let dialect = SensorDialect::of(&context.call);
    let device = LidarDevice {
        lidar: Lidar {
            size: grid_size(ray_count, channel_count),
            span_rad: [horizontal_deg.to_radians(), vertical_deg.to_radians()],
            turns_per_s: if is_rotating { frequency_hz } else { 0.0 },
            started_at_s: context.game.world.level_time_s(),
            range_m: settings.max_dist.map_or(120.0, |range| range.0),
            is_annotated: settings.is_annotated,
        },
        ray_count,
        frequency_hz,
        is_rotating,
        appends_point_count: args.sensor.updating.is_streaming && dialect.reads_point_count,
        colour_bytes: dialect.wire.lidar_colour_bytes,
        points_segment_bytes: settings
            .point_cloud_shmem_size
            .map_or(0, |bytes| bytes.0 as usize),
        colours_segment_bytes: settings
            .colour_shmem_size
            .map_or(0, |bytes| bytes.0 as usize),
    };
    opening::open_rendered(context, args.sensor, Arc::new(device), None)
}

/// Returns the number of rays in a reading whose sector is `horizontal_deg` wide.
fn checked_ray_count(
    context: &Context,
    settings: &LidarSettingsArgs,
    frequency_hz: f64,
    horizontal_deg: f64,
) -> Result<f64, Failure> {
    let (field, ray_count) = match compat::lidar_rays_per_turn(settings, frequency_hz) {
        Some(rays_per_turn) => ("rps", rays_per_turn * horizontal_deg / 360.0),
        None => {
            let density = settings.density.map_or(100.0, |density| density.0);
            ("density", RAYS_PER_DEG * horizontal_deg / density)
        }
    };
    if ray_count > MAX_RAYS as f64 {
        let rule = format!("must make at most {MAX_RAYS} rays a reading, not {ray_count:.0}");
        return Err(context.bad_field(field, &rule));
    }
    Ok(ray_count)
}

/// Returns the columns and rows of a grid of rays, which has one row for each channel.
pub fn grid_size(ray_count: f64, channel_count: u32) -> [usize; 2] {
    let columns = (ray_count / f64::from(channel_count)) as usize;
    [columns.max(1), channel_count as usize]
}

fn poll(
    context: &mut Context,
    args: PollRenderedArgs,
) -> Result<ReadingResponse<LidarCloud>, Failure> {
    rendered::poll(context, args, LidarDevice::reply_cloud, |sizes| {
        LidarCloud {
            point_cloud: None,
            colours: SensorPayload::Shared(sizes[0]),
            shared_points: Some(SensorPayload::Shared(sizes[1])),
        }
    })
}

fn collect_ad_hoc(
    context: &mut Context,
    args: AdHocReadingArgs,
) -> Result<ReadingResponse<LidarCloud>, Failure> {
    rendered::collect_ad_hoc(context, args, LidarDevice::reply_cloud)
}

fn get_is_annotated(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<Data<Option<bool>>, Failure> {
    get_setting(context, args.name, |device| device.lidar.is_annotated)
}

fn set_is_annotated(context: &mut Context, args: SetLidarIsAnnotatedArgs) -> Result<Ack, Failure> {
    change_settings(context, args.name, |device| {
        device.lidar.is_annotated = args.is_annotated
    })
}

/// Replies with the value that `read` takes from the settings of the named lidar.
pub fn get_setting<T>(
    context: &mut Context,
    name: &str,
    read: fn(&LidarDevice) -> T,
) -> Result<Data<Option<T>>, Failure> {
    rendered::get(context, name, |sensor, _| read(sensor.latest.device_as()))
}

/// Applies `change` to the settings of the named lidar, and takes a new reading. Readings that have
/// been taken before keep their settings.
pub fn change_settings(
    context: &mut Context,
    name: &str,
    change: impl FnOnce(&mut LidarDevice),
) -> Result<Ack, Failure> {
    rendered::set_and_restart(context, name, |sensor, _| {
        let mut device = *sensor.latest.device_as::<LidarDevice>();
        change(&mut device);
        sensor.latest.device = Arc::new(device);
    })
}

#[derive(Clone, Copy)]
pub struct LidarDevice {
    pub lidar: Lidar,
    /// The number of rays in a reading, which stays the same if the number of channels changes.
    pub ray_count: f64,
    pub frequency_hz: f64,
    pub is_rotating: bool,
    /// Whether the number of points follows the cloud. A streaming client takes the last float of
    /// any cloud for that number (beamngpy/sensors/lidar.py).
    appends_point_count: bool,
    /// The size of a point's colour.
    colour_bytes: usize,
    points_segment_bytes: usize,
    colours_segment_bytes: usize,
}

impl LidarDevice {
    /// Renders a cloud. Returns the bytes of the points, and the bytes of their colours.
    fn render(&self, input: Option<&RenderInput>) -> [Vec<u8>; 2] {
        match input {
            Some(input) => pack_cloud(&self.lidar.render(input), self.colour_bytes),
            None => [Vec::new(), Vec::new()],
        }
    }

    /// Renders a cloud for a reply on the socket.
    fn reply_cloud(&self, input: Option<&RenderInput>) -> LidarCloud {
        let [mut points, colours] = self.render(input);
        if self.appends_point_count && !points.is_empty() {
            points.extend(encoded_point_count(&points));
        }
        // Dark annotation colours can be valid UTF-8 too, which the client would turn into text.
        // Preventing that changes the red of the first point, and keeps the cloud decodable.
        LidarCloud {
            point_cloud: Some(SensorPayload::Inline(keep_floats_binary(points))),
            colours: SensorPayload::Inline(keep_floats_binary(colours)),
            shared_points: None,
        }
    }
}

impl Device for LidarDevice {
    fn is_single_threaded(&self) -> bool {
        RenderInput::is_single_threaded(self.lidar.size)
    }

    fn check_segments(&self, segments: &SensorSegments) -> Result<(), String> {
        segments.check_size(LIDAR_POINTS_SEGMENT, self.points_segment_bytes)?;
        segments.check_size(LIDAR_COLOURS_SEGMENT, self.colours_segment_bytes)
    }

    /// Writes as much of the cloud as fits. Returns the sizes of the colours and of the points.
    fn write_shared(
        &self,
        input: Option<&RenderInput>,
        buffers: SharedBuffers,
    ) -> Result<Vec<usize>, String> {
        let [mut points, mut colours] = self.render(input);

        // The last float of the points' segment is reserved for the number of points.
        let count_offset = self.points_segment_bytes.saturating_sub(POINT_COUNT_BYTES);
        let max_points =
            (count_offset / LIDAR_POINT_BYTES).min(self.colours_segment_bytes / self.colour_bytes);
        points.truncate(max_points * LIDAR_POINT_BYTES);
        colours.truncate(max_points * self.colour_bytes);
        let point_count = encoded_point_count(&points);
        let sizes = vec![colours.len(), points.len()];

        let contents = [
            (LIDAR_COLOURS_SEGMENT, colours),
            (LIDAR_POINTS_SEGMENT, points),
        ];
        for (index, (segment, mut bytes)) in contents.into_iter().enumerate() {
            // Clients up to 1.29 read the whole segment, so the rest of a longer previous cloud is
            // overwritten with zeros.
            let previous_bytes = buffers.previous_sizes.get(index).copied().unwrap_or(0);
            bytes.resize(bytes.len().max(previous_bytes), 0);
            buffers.segments.write(segment, 0, &bytes)?;
        }
        if self.appends_point_count {
            buffers
                .segments
                .write(LIDAR_POINTS_SEGMENT, count_offset, &point_count)?;
        }
        Ok(sizes)
    }

    fn has_preview(&self) -> bool {
        true
    }

    /// Renders the cloud as seen from above.
    fn preview(&self, input: &RenderInput) -> Option<SensorPreview> {
        let cloud = self.lidar.render(input);
        let points = cloud.iter().map(|([x, y, _], _)| [*x, *y]).collect();
        Some(SensorPreview::Points(points))
    }
}

/// Returns the number of points in the bytes of a cloud, as a little-endian float.
fn encoded_point_count(points: &[u8]) -> [u8; POINT_COUNT_BYTES] {
    ((points.len() / LIDAR_POINT_BYTES) as f32).to_le_bytes()
}
