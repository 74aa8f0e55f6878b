//! The settings of a rendered sensor, from its `Open` request.

use sim_core::sensors::{Bins, Camera, Layers, Lidar, Radar, Ultrasonic};
use tcom_protocol::requests::{Beam, Metres, Mounting, OpenCamera, OpenLidar, RadarBins, Side};
use tcom_protocol::{Failure, Notice, NoticeKind};

use super::Context;
use crate::sensors::{Device, Key, Kind};

/// Above the 8192 by 4320 of an 8K camera.
const MAX_PIXELS: usize = 36_000_000;
/// As many points as the client's own segment holds.
const MAX_RAYS: usize = 3_200_000;
/// What a radar's segments hold.
const MAX_BINS: usize = 1_000_000;
/// The rays of a reading for each degree of its sector, at a `density` of 1. It is fitted to one
/// reported count.
const RAYS_PER_DEG: f64 = 6000.0;

pub(super) fn device(context: &Context, is_streaming: bool) -> Result<Device, Failure> {
    match context.sensor_kind() {
        Kind::Camera => camera(context),
        Kind::Lidar => lidar(context, is_streaming),
        kind => beam(context, kind == Kind::Radar),
    }
}

fn size(
    context: &Context,
    field: &str,
    sides: [Option<Side>; 2],
    default: u32,
    most: usize,
) -> Result<[usize; 2], Failure> {
    let [width, height] = sides.map(|side| side.map_or(default, |side| side.0) as usize);
    let rule = || {
        context.bad_field(
            field,
            &format!("must make at most {most} pixels, not {width} by {height}"),
        )
    };
    (width * height <= most)
        .then_some([width, height])
        .ok_or_else(rule)
}

fn sides(size: Option<[Side; 2]>) -> [Option<Side>; 2] {
    size.map_or([None; 2], |sides| sides.map(Some))
}

pub(super) fn fov_rad(context: &Context, fov_deg: f64) -> Result<f64, Failure> {
    let rule = || {
        context.bad_field(
            "fovY",
            &format!("must be from 0.01 to 179 degrees, not {fov_deg:?}"),
        )
    };
    (0.01..=179.0)
        .contains(&fov_deg)
        .then_some(fov_deg.to_radians())
        .ok_or_else(rule)
}

pub(super) fn span(
    context: &Context,
    field: &str,
    [least, most]: [f64; 2],
) -> Result<[f64; 2], Failure> {
    let rule = || {
        context.bad_field(
            field,
            &format!("must run from less to more, not from {least:?} to {most:?}"),
        )
    };
    (1e-6..f64::MAX)
        .contains(&(most - least))
        .then_some([least, most])
        .ok_or_else(rule)
}

fn planes(given: Option<[Metres; 2]>, default_m: [f64; 2]) -> [f64; 2] {
    given.map_or(default_m, |planes| planes.map(|plane| plane.0))
}

fn camera(context: &Context) -> Result<Device, Failure> {
    let given: OpenCamera = context.parse()?;
    let camera = Camera {
        size: size(context, "size", sides(given.size), 512, MAX_PIXELS)?,
        fov_y_rad: fov_rad(context, given.fov_y.unwrap_or(70.0))?,
        planes_m: span(
            context,
            "nearFarPlanes",
            planes(given.near_far_planes, [0.05, 100.0]),
        )?,
    };
    let [colour, class, depth] = [
        given.render_colours,
        given.render_annotations,
        given.render_depth,
    ]
    .map(|on| on != Some(false));
    // 1.28 and 1.29 speak the same protocol, and only the later one sends this field.
    let depth_in_metres = context.call.dialect.full_depth_in_metres
        && context.parse::<Mounting>()?.is_dir_world_space.is_none();
    let layers = Layers {
        colour,
        class,
        instance: false,
        depth,
    };
    let is_turned = context.call.dialect.turns_images && !context.parse::<Mounting>()?.is_static;
    Ok(Device::Camera {
        camera,
        layers,
        integer_depth: given.integer_depth,
        depth_in_metres,
        is_turned,
    })
}

fn lidar(context: &Context, is_streaming: bool) -> Result<Device, Failure> {
    let given: OpenLidar = context.parse()?;
    let (is_full, frequency_hz) = (
        given.is360.unwrap_or(false),
        given.hz.map_or(20.0, |hz| hz.0),
    );
    let wide_deg = if is_full {
        360.0
    } else {
        given.h_angle.map_or(360.0, |angle| angle.0)
    };
    let (field, rays) = match (given.rps, given.density) {
        (Some(rps), None) => ("rps", rps.0 / frequency_hz.max(1.0) * wide_deg / 360.0),
        (_, density) => (
            "density",
            RAYS_PER_DEG * wide_deg / density.map_or(100.0, |density| density.0),
        ),
    };
    if wide_deg < 0.01 {
        return Err(context.bad_field("hAngle", "must be at least 0.01 degrees"));
    }
    if rays > MAX_RAYS as f64 {
        return Err(context.bad_field(
            field,
            &format!("must make at most {MAX_RAYS} rays a reading, not {rays:.0}"),
        ));
    }
    let lidar = Lidar {
        size: lidar_size(rays, given.v_res.map_or(64, |channels| channels.0)),
        span_rad: [wide_deg, given.v_angle.map_or(26.9, |angle| angle.0)].map(f64::to_radians),
        turns_per_s: if given.is_rotate && !is_full {
            frequency_hz
        } else {
            0.0
        },
        started_at_s: context.game.world.level_time_s(),
        range_m: given.max_dist.map_or(120.0, |range| range.0),
        is_annotated: given.is_annotated,
    };
    let segment_bytes = [given.point_cloud_shmem_size, given.colour_shmem_size]
        .map(|bytes| bytes.map_or(0, |bytes| bytes.0 as usize));
    // Clients up to 1.29 hand a stream on as it is.
    let ends_with_count = is_streaming && given.rps.is_none();
    Ok(Device::Lidar {
        lidar,
        rays,
        frequency_hz,
        is_rotating: given.is_rotate && !is_full,
        ends_with_count,
        segment_bytes,
    })
}

pub(super) fn lidar_size(rays: f64, channels: u32) -> [usize; 2] {
    [
        ((rays / f64::from(channels)) as usize).max(1),
        channels as usize,
    ]
}

fn beam(context: &Context, is_radar: bool) -> Result<Device, Failure> {
    let given: Beam = context.parse()?;
    let (fov_deg, planes_m, cutoffs_m) = if is_radar {
        (70.0, [0.1, 150.0], [0.5, 150.0])
    } else {
        (5.7, [0.1, 5.1], [0.1, 5.0])
    };
    let (size, fov_y_rad) = (
        size(context, "size", sides(given.size), 200, MAX_RAYS)?,
        fov_rad(context, given.fov_y.unwrap_or(fov_deg))?,
    );
    let [near_m, far_m] = span(
        context,
        "near_far_planes",
        planes(given.near_far_planes, planes_m),
    )?;
    let ranges_m = [
        given.range_min_cutoff.map_or(cutoffs_m[0], |range| range.0),
        given
            .range_direct_max_cutoff
            .map_or(cutoffs_m[1], |range| range.0)
            .min(far_m),
    ];
    let ranges_m = span(context, "range_min_cutoff", ranges_m)?;
    if is_radar {
        return Ok(Device::Radar(
            Radar {
                size,
                fov_y_rad,
                near_m,
                ranges_m,
            },
            bins(context)?,
        ));
    }
    let window_rays = given.fixed_window_size.map_or(10, |rays| rays.0 as usize);
    Ok(Device::Ultrasonic(Ultrasonic {
        size,
        fov_y_rad,
        near_m,
        ranges_m,
        window_rays,
    }))
}

/// The game's formula for a beam's shape is not published. The mock's beams stand for those of the
/// clients' defaults.
pub(super) fn beam_shape_notice(context: &Context, (kind, name): &Key) -> Option<Notice> {
    const FIELDS: [&str; 5] = [
        "range_roundness",
        "range_cutoff_sensitivity",
        "range_shape",
        "range_focus",
        "sensitivity",
    ];
    let defaults: &[f64] = match kind {
        Kind::Radar => &[-2.0, 0.0, 0.23, 0.12],
        Kind::Ultrasonic => &[-1.15, 0.0, 0.3, 0.376, 3.0],
        _ => return None,
    };
    let is_changed = |(field, default): &(&&str, &f64)| {
        context.call.request.0[field]
            .as_number()
            .is_some_and(|given| (given - **default).abs() > 1e-6)
    };
    let (field, _) = FIELDS.iter().zip(defaults).find(is_changed)?;
    Some(Notice::new(
        NoticeKind::Sensor,
        format!("{kind} '{name}' has a {field} of its own, which changes no reading"),
    ))
}

fn bins(context: &Context) -> Result<Bins, Failure> {
    let given: RadarBins = context.parse()?;
    let [ranges, azimuths] = size(
        context,
        "azimuth_bins",
        [given.range_bins, given.azimuth_bins],
        200,
        MAX_BINS,
    )?;
    let [_, velocities] = size(
        context,
        "vel_bins",
        [given.range_bins, given.vel_bins],
        200,
        MAX_BINS,
    )?;
    let ranges_m = [
        given.range_min.map_or(0.1, |range| range.0),
        given.range_max.map_or(100.0, |range| range.0),
    ];
    Ok(Bins {
        ranges,
        azimuths,
        velocities,
        ranges_m: span(context, "range_max", ranges_m)?,
        closing_mps: span(
            context,
            "vel_max",
            [
                given.vel_min.unwrap_or(-50.0),
                given.vel_max.unwrap_or(50.0),
            ],
        )?,
        half_angle_rad: given
            .half_angle_deg
            .map_or(30.0, |angle| angle.0)
            .to_radians(),
    })
}
