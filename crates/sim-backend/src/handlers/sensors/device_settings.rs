//! Reads and checks the settings of a rendered sensor in its `Open…` request.

use backend_api::{Notice, NoticeKind};
use sim_core::sensors::{Camera, ImageLayers, Lidar, Radar, RadarBins, Ultrasonic};
use tcom_protocol::Failure;
use tcom_protocol::requests::{
    Beam, Metres, Mounting, OpenCamera, OpenLidar, RadarBinFields, Side,
};

use super::Context;
use crate::sensors::{CameraSettings, DeviceSettings, LidarSettings, SensorKey, SensorKind};

/// The maximum number of pixels in a camera's image, which is above the 8192 by 4320 of 8K.
const MAX_PIXELS: usize = 36_000_000;
/// The maximum number of rays in a reading: as many points as the client's own segment holds.
const MAX_RAYS: usize = 3_200_000;
/// The maximum number of bins in one of a radar's plots: as many as its segments hold.
const MAX_BINS: usize = 1_000_000;
/// The rays of a lidar's reading for each degree of its sector, at a `density` of 1. The value is
/// fitted to one reported count.
const RAYS_PER_DEG: f64 = 6000.0;

/// The defaults of a sensor that sends out a beam: a radar or an ultrasonic sensor.
struct BeamDefaults {
    fov_deg: f64,
    planes_m: [f64; 2],
    min_range_m: f64,
    max_range_m: f64,
}

const RADAR_DEFAULTS: BeamDefaults = BeamDefaults {
    fov_deg: 70.0,
    planes_m: [0.1, 150.0],
    min_range_m: 0.5,
    max_range_m: 150.0,
};

const ULTRASONIC_DEFAULTS: BeamDefaults = BeamDefaults {
    fov_deg: 5.7,
    planes_m: [0.1, 5.1],
    min_range_m: 0.1,
    max_range_m: 5.0,
};

/// Reads the settings of the rendered sensor that the request opens.
pub(super) fn parse(context: &Context, is_streaming: bool) -> Result<DeviceSettings, Failure> {
    match context.sensor_kind() {
        SensorKind::Camera => parse_camera(context).map(DeviceSettings::Camera),
        SensorKind::Lidar => parse_lidar(context, is_streaming).map(DeviceSettings::Lidar),
        kind => parse_beam_sensor(context, kind == SensorKind::Radar),
    }
}

/// Returns the width and the height of a grid, with `default_side` for a missing one. Fails if the
/// grid has more than `max_cells` cells.
fn checked_size(
    context: &Context,
    field: &str,
    sides: [Option<Side>; 2],
    default_side: u32,
    max_cells: usize,
) -> Result<[usize; 2], Failure> {
    let [width, height] = sides.map(|side| side.map_or(default_side, |side| side.0) as usize);
    if width * height > max_cells {
        let rule = format!("must make at most {max_cells} pixels, not {width} by {height}");
        return Err(context.bad_field(field, &rule));
    }
    Ok([width, height])
}

/// Turns an optional size into two optional sides.
fn optional_sides(size: Option<[Side; 2]>) -> [Option<Side>; 2] {
    size.map_or([None; 2], |sides| sides.map(Some))
}

/// Checks a vertical field of view, and converts it to radians.
pub(super) fn checked_fov_rad(context: &Context, fov_deg: f64) -> Result<f64, Failure> {
    if !(0.01..=179.0).contains(&fov_deg) {
        let rule = format!("must be from 0.01 to 179 degrees, not {fov_deg:?}");
        return Err(context.bad_field("fovY", &rule));
    }
    Ok(fov_deg.to_radians())
}

/// Checks that a range has a positive and finite width.
pub(super) fn checked_range(
    context: &Context,
    field: &str,
    [min, max]: [f64; 2],
) -> Result<[f64; 2], Failure> {
    if !(1e-6..f64::MAX).contains(&(max - min)) {
        let rule = format!("must run from less to more, not from {min:?} to {max:?}");
        return Err(context.bad_field(field, &rule));
    }
    Ok([min, max])
}

/// Returns the distances of the near and the far plane, or `default_m` if the request has none.
fn planes_or(planes: Option<[Metres; 2]>, default_m: [f64; 2]) -> [f64; 2] {
    planes.map_or(default_m, |planes| planes.map(|plane| plane.0))
}

fn parse_camera(context: &Context) -> Result<CameraSettings, Failure> {
    let request: OpenCamera = context.parse()?;
    let planes_m = planes_or(request.near_far_planes, [0.05, 100.0]);
    let camera = Camera {
        size: checked_size(
            context,
            "size",
            optional_sides(request.size),
            512,
            MAX_PIXELS,
        )?,
        fov_y_rad: checked_fov_rad(context, request.fov_y.unwrap_or(70.0))?,
        clip_planes_m: checked_range(context, "nearFarPlanes", planes_m)?,
    };
    let layers = ImageLayers {
        colour: request.render_colours.unwrap_or(true),
        class: request.render_annotations.unwrap_or(true),
        instance: false,
        depth: request.render_depth.unwrap_or(true),
    };

    let dialect = context.call.dialect;
    // BeamNGpy 1.28 and 1.29 speak the same protocol, but only 1.28 expects depth in metres. The
    // two are told apart by `isDirWorldSpace`, which only 1.29 sends.
    let has_depth_in_metres =
        dialect.full_depth_in_metres && context.parse::<Mounting>()?.is_dir_world_space.is_none();
    let is_upside_down = dialect.turns_images && !context.parse::<Mounting>()?.is_static;
    Ok(CameraSettings {
        camera,
        layers,
        has_integer_depth: request.integer_depth,
        has_depth_in_metres,
        is_upside_down,
    })
}

fn parse_lidar(context: &Context, is_streaming: bool) -> Result<LidarSettings, Failure> {
    let request: OpenLidar = context.parse()?;
    let is_360 = request.is360.unwrap_or(false);
    let is_rotating = request.is_rotate && !is_360;
    let frequency_hz = request.hz.map_or(20.0, |hz| hz.0);
    let horizontal_deg = if is_360 {
        360.0
    } else {
        request.h_angle.map_or(360.0, |angle| angle.0)
    };
    let vertical_deg = request.v_angle.map_or(26.9, |angle| angle.0);
    if horizontal_deg < 0.01 {
        return Err(context.bad_field("hAngle", "must be at least 0.01 degrees"));
    }

    // Older clients give the rays for each second. Newer ones give a `density`, and the higher that
    // is, the fewer the rays.
    let (ray_field, ray_count) = match (request.rps, request.density) {
        (Some(rays_per_s), None) => {
            let rays_per_turn = rays_per_s.0 / frequency_hz.max(1.0);
            ("rps", rays_per_turn * horizontal_deg / 360.0)
        }
        (_, density) => {
            let density = density.map_or(100.0, |density| density.0);
            ("density", RAYS_PER_DEG * horizontal_deg / density)
        }
    };
    if ray_count > MAX_RAYS as f64 {
        let rule = format!("must make at most {MAX_RAYS} rays a reading, not {ray_count:.0}");
        return Err(context.bad_field(ray_field, &rule));
    }

    let channel_count = request.v_res.map_or(64, |channels| channels.0);
    let lidar = Lidar {
        size: lidar_size(ray_count, channel_count),
        span_rad: [horizontal_deg.to_radians(), vertical_deg.to_radians()],
        turns_per_s: if is_rotating { frequency_hz } else { 0.0 },
        started_at_s: context.game.world.level_time_s(),
        range_m: request.max_dist.map_or(120.0, |range| range.0),
        is_annotated: request.is_annotated,
    };
    let points_segment_bytes = request
        .point_cloud_shmem_size
        .map_or(0, |bytes| bytes.0 as usize);
    let colours_segment_bytes = request
        .colour_shmem_size
        .map_or(0, |bytes| bytes.0 as usize);
    Ok(LidarSettings {
        lidar,
        ray_count,
        frequency_hz,
        is_rotating,
        // Clients up to 1.29, which send `rps`, pass a stream on as it is and expect no count.
        appends_point_count: is_streaming && request.rps.is_none(),
        points_segment_bytes,
        colours_segment_bytes,
    })
}

/// Returns the columns and rows of a lidar's grid of rays, which has one row for each channel.
pub(super) fn lidar_size(ray_count: f64, channel_count: u32) -> [usize; 2] {
    let columns = (ray_count / f64::from(channel_count)) as usize;
    [columns.max(1), channel_count as usize]
}

/// Reads the settings of a radar or of an ultrasonic sensor, whose requests share most fields.
fn parse_beam_sensor(context: &Context, is_radar: bool) -> Result<DeviceSettings, Failure> {
    let request: Beam = context.parse()?;
    let defaults = if is_radar {
        RADAR_DEFAULTS
    } else {
        ULTRASONIC_DEFAULTS
    };
    let size = checked_size(context, "size", optional_sides(request.size), 200, MAX_RAYS)?;
    let fov_y_rad = checked_fov_rad(context, request.fov_y.unwrap_or(defaults.fov_deg))?;
    let planes_m = planes_or(request.near_far_planes, defaults.planes_m);
    let [near_m, far_m] = checked_range(context, "near_far_planes", planes_m)?;

    let min_range_m = request
        .range_min_cutoff
        .map_or(defaults.min_range_m, |range| range.0);
    let max_range_m = request
        .range_direct_max_cutoff
        .map_or(defaults.max_range_m, |range| range.0)
        .min(far_m);
    let ranges_m = checked_range(context, "range_min_cutoff", [min_range_m, max_range_m])?;

    if is_radar {
        let radar = Radar {
            size,
            fov_y_rad,
            near_m,
            ranges_m,
        };
        return Ok(DeviceSettings::Radar(radar, parse_radar_bins(context)?));
    }
    Ok(DeviceSettings::Ultrasonic(Ultrasonic {
        size,
        fov_y_rad,
        near_m,
        ranges_m,
        window_rays: request.fixed_window_size.map_or(10, |rays| rays.0 as usize),
    }))
}

/// Reads the bins of a radar's two plots: range by azimuth, and range by velocity.
fn parse_radar_bins(context: &Context) -> Result<RadarBins, Failure> {
    const DEFAULT_BINS: u32 = 200;
    let request: RadarBinFields = context.parse()?;
    let plot_size = |field, bins| {
        let sides = [request.range_bins, bins];
        checked_size(context, field, sides, DEFAULT_BINS, MAX_BINS)
    };
    let [range_bins, azimuth_bins] = plot_size("azimuth_bins", request.azimuth_bins)?;
    let [_, velocity_bins] = plot_size("vel_bins", request.vel_bins)?;

    let ranges_m = [
        request.range_min.map_or(0.1, |range| range.0),
        request.range_max.map_or(100.0, |range| range.0),
    ];
    let velocities_mps = [
        request.vel_min.unwrap_or(-50.0),
        request.vel_max.unwrap_or(50.0),
    ];
    let half_angle_deg = request.half_angle_deg.map_or(30.0, |angle| angle.0);
    Ok(RadarBins {
        ranges: range_bins,
        azimuths: azimuth_bins,
        velocities: velocity_bins,
        ranges_m: checked_range(context, "range_max", ranges_m)?,
        closing_mps: checked_range(context, "vel_max", velocities_mps)?,
        half_angle_rad: half_angle_deg.to_radians(),
    })
}

/// Returns a notice if the request gives a radar or an ultrasonic sensor a beam of another shape
/// than the default one.
///
/// The game's formula for a beam's shape is not published. The mock's beams stand for those of the
/// clients' defaults, whatever the request says.
pub(super) fn beam_shape_notice(context: &Context, key: &SensorKey) -> Option<Notice> {
    let SensorKey { kind, name } = key;
    let defaults: &[(&str, f64)] = match kind {
        SensorKind::Radar => &[
            ("range_roundness", -2.0),
            ("range_cutoff_sensitivity", 0.0),
            ("range_shape", 0.23),
            ("range_focus", 0.12),
        ],
        SensorKind::Ultrasonic => &[
            ("range_roundness", -1.15),
            ("range_cutoff_sensitivity", 0.0),
            ("range_shape", 0.3),
            ("range_focus", 0.376),
            ("sensitivity", 3.0),
        ],
        _ => return None,
    };
    for &(field, default) in defaults {
        let value = context.call.request[field].as_number();
        if value.is_some_and(|value| (value - default).abs() > 1e-6) {
            let message =
                format!("{kind} '{name}' has a {field} of its own, which changes no reading");
            return Some(Notice::new(NoticeKind::Sensor, message));
        }
    }
    None
}
