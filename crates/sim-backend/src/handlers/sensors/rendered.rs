//! Polls, getters and setters of cameras, lidars, radars and ultrasonic sensors.

use glam::{DVec2, DVec3};
use sim_core::World;
use sim_core::sensors::Mount;
use tcom_protocol::requests::{Count, Metres, Seconds, Within};
use tcom_protocol::{Failure, MAX_REPLY_BYTES, Value, table};

use super::device_settings::lidar_size;
use super::opening::{checked_direction, checked_position};
use super::{Context, Handler, HandlerResult};
use crate::geometry::named_vector;
use crate::sensors::{DeviceSettings, LidarSettings, PendingReading, PollKind, RenderedSensor};

/// The handlers that serve each kind of rendered sensor, with `*` for the kind's name.
pub(super) const EACH_KIND: &[(&str, Handler)] = &[
    ("Poll*", poll),
    ("Get*SensorPosition", |context| {
        get(context, |sensor, world| {
            named_vector(sensor.attachment.pose(world).position)
        })
    }),
    ("Get*SensorDirection", |context| {
        get(context, |sensor, world| {
            named_vector(sensor.attachment.pose(world).axes.y_axis)
        })
    }),
    ("Get*SensorUp", |context| {
        get(context, |sensor, world| {
            named_vector(sensor.attachment.pose(world).axes.z_axis)
        })
    }),
    ("Get*RequestedUpdateTime", |context| {
        get(context, |sensor, _| sensor.update_interval_s)
    }),
    ("Get*UpdatePriority", |context| {
        get(context, |sensor, _| sensor.priority)
    }),
    ("Get*MaxPendingGpuRequests", |context| {
        get(context, |sensor, _| sensor.max_pending_requests)
    }),
    ("Get*IsVisualised", |context| {
        get(context, |sensor, _| sensor.is_visualised)
    }),
    ("Set*RequestedUpdateTime", |context| {
        let interval: Seconds = context.field("updateTime")?;
        set_and_restart(context, |sensor, _| sensor.update_interval_s = interval.0)
    }),
    ("Set*UpdatePriority", |context| {
        let priority = context.field("updatePriority")?;
        set(context, |sensor, _| sensor.priority = priority)
    }),
    ("Set*MaxPendingGpuRequests", set_max_pending_requests),
    (
        "CompletedSet*MaxPendingGpuRequests",
        set_max_pending_requests,
    ),
    ("Set*IsVisualised", |context| {
        let is_visualised = context.field("isVisualised")?;
        set(context, |sensor, _| sensor.is_visualised = is_visualised)
    }),
];

/// The handlers of the requests that exist for only one kind of rendered sensor.
pub(super) const ONE_KIND: &[(&str, Handler)] = &[
    ("GetFullCameraRequest", get_full_camera_reading),
    ("CameraWorldPointToPixel", world_point_to_pixel),
    ("SetCameraSensorPosition", |context| {
        let position = checked_position(context, "pos", xyz_fields(context, "pos")?)?;
        set_mount_vector(context, position, |mount| &mut mount.position)
    }),
    ("SetCameraSensorDirection", |context| {
        let forward = checked_direction(context, "dir", xyz_fields(context, "dir")?)?;
        set_mount_vector(context, forward, |mount| &mut mount.forward)
    }),
    ("SetCameraSensorUp", |context| {
        let up = checked_direction(context, "up", xyz_fields(context, "up")?)?;
        set_mount_vector(context, up, |mount| &mut mount.up)
    }),
    ("GetPPIRadar", write_radar_plots),
    ("GetRangeDopplerRadar", write_radar_plots),
    ("GetLidarIsAnnotated", |context| {
        get_lidar(context, |settings| settings.lidar.is_annotated.into())
    }),
    ("GetLidarMaxDistance", |context| {
        get_lidar(context, |settings| settings.lidar.range_m.into())
    }),
    ("GetLidarVerticalResolution", |context| {
        get_lidar(context, |settings| (settings.lidar.size[1] as f64).into())
    }),
    ("GetLidarFrequency", |context| {
        get_lidar(context, |settings| settings.frequency_hz.into())
    }),
    ("SetLidarIsAnnotated", |context| {
        let is_annotated = context.field("isAnnotated")?;
        set_lidar(context, |settings| {
            settings.lidar.is_annotated = is_annotated
        })
    }),
    ("SetLidarMaxDistance", |context| {
        let range: Metres = context.field("maxDistance")?;
        set_lidar(context, |settings| settings.lidar.range_m = range.0)
    }),
    ("SetLidarVerticalResolution", |context| {
        let channels: Count<1, 4096> = context.field("verticalResolution")?;
        set_lidar(context, |settings| {
            settings.lidar.size = lidar_size(settings.ray_count, channels.0)
        })
    }),
    ("SetLidarFrequency", |context| {
        let frequency: Within<0, 10_000> = context.field("frequency")?;
        set_lidar(context, |settings| {
            settings.frequency_hz = frequency.0;
            if settings.is_rotating {
                settings.lidar.turns_per_s = frequency.0;
            }
        })
    }),
];

/// Returns the sensor that the request names and the world, or `None` if the sensor is not open.
fn requested_sensor<'a>(
    context: &'a mut Context,
) -> Result<Option<(&'a mut RenderedSensor, &'a World)>, Failure> {
    let Some(key) = context.find_open_sensor()? else {
        return Ok(None);
    };
    let game = &mut *context.game;
    let sensor = game.sensors.rendered.get_mut(&key);
    Ok(sensor.map(|sensor| (sensor, &game.world)))
}

/// Replies with the value that `read` takes from the named sensor. The reply has no data if the
/// sensor is not open.
fn get<T: Into<Value>>(
    context: &mut Context,
    read: impl FnOnce(&RenderedSensor, &World) -> T,
) -> HandlerResult {
    match requested_sensor(context)? {
        Some((sensor, world)) => Ok(table! { "data" => read(sensor, world) }),
        None => Ok(table! {}),
    }
}

/// Applies `change` to the named sensor, if it is open.
fn set(context: &mut Context, change: impl FnOnce(&mut RenderedSensor, &World)) -> HandlerResult {
    if let Some((sensor, world)) = requested_sensor(context)? {
        change(sensor, world);
    }
    Ok(table! {})
}

/// Applies `change` to the named sensor and takes a new reading, so that the change shows in the
/// next poll even if no time passes.
fn set_and_restart(
    context: &mut Context,
    change: impl FnOnce(&mut RenderedSensor, &World),
) -> HandlerResult {
    set(context, |sensor, world| {
        change(sensor, world);
        sensor.restart(world);
    })
}

fn set_max_pending_requests(context: &mut Context) -> HandlerResult {
    let count = context.field("maxPendingGpuRequests")?;
    set(context, |sensor, _| sensor.max_pending_requests = count)
}

/// Replies with the value that `read` takes from the settings of the named lidar.
fn get_lidar(context: &mut Context, read: fn(&LidarSettings) -> Value) -> HandlerResult {
    get(context, |sensor, _| match &sensor.latest.device {
        DeviceSettings::Lidar(settings) => read(settings),
        _ => Value::Nil,
    })
}

/// Applies `change` to the settings of the named lidar, and takes a new reading.
fn set_lidar(context: &mut Context, change: impl FnOnce(&mut LidarSettings)) -> HandlerResult {
    set_and_restart(context, |sensor, _| {
        if let DeviceSettings::Lidar(settings) = &mut sensor.latest.device {
            change(settings);
        }
    })
}

/// Reads a vector that the request has as three fields, such as `posX`, `posY` and `posZ`.
fn xyz_fields(context: &Context, prefix: &str) -> Result<[f64; 3], Failure> {
    let [x, y, z] = ["X", "Y", "Z"].map(|axis| context.field(&format!("{prefix}{axis}")));
    Ok([x?, y?, z?])
}

/// Sets the one vector of the named sensor's mount that `select` picks.
fn set_mount_vector(
    context: &mut Context,
    vector: DVec3,
    select: fn(&mut Mount) -> &mut DVec3,
) -> HandlerResult {
    set_and_restart(context, |sensor, world| {
        let attachment = &mut sensor.attachment;
        let mut requested = attachment.mount;
        *select(&mut requested) = vector;
        // The other two vectors have been resolved before, so only the new one is taken over.
        let mut resolved = attachment.resolve_mount(requested, world);
        *select(&mut attachment.mount) = *select(&mut resolved);
    })
}

/// Has a reading rendered on another thread, and sent as the `data` of the reply.
pub(super) fn reply_with_reading(
    context: &mut Context,
    reading: PendingReading,
    poll_kind: PollKind,
) -> HandlerResult {
    reading
        .check_memory_for_reply(poll_kind)
        .map_err(|cause| context.over_budget(&cause))?;
    context.defer_reply(move |pool| {
        let data = reading.render_on(pool, |reading| Ok(reading.to_reply_data(poll_kind)))?;
        Ok(table! { "data" => data })
    })
}

fn poll(context: &mut Context) -> HandlerResult {
    let wants_shared_memory: bool = context.field("isUsingSharedMemory")?;
    let Some((sensor, _)) = requested_sensor(context)? else {
        return Ok(table! {});
    };
    let reading = sensor.latest.clone();
    if !wants_shared_memory || reading.shared_memory.is_none() {
        return reply_with_reading(context, reading, PollKind::Regular);
    }
    // With shared memory, the game's reply has only the sizes (ge/extensions/tech/techCore.lua).
    context.defer_reply(move |pool| {
        let sizes = reading.render_on(pool, PendingReading::write_to_shared_memory)?;
        Ok(table! { "data" => sizes })
    })
}

/// Writes both of a radar's plots into its shared memory, where the client reads them. The reply's
/// own data is empty.
fn write_radar_plots(context: &mut Context) -> HandlerResult {
    let Some((sensor, _)) = requested_sensor(context)? else {
        return Ok(table! {});
    };
    let reading = sensor.latest.clone();
    context.defer_rendering(move || {
        reading.write_to_shared_memory()?;
        Ok(table! { "data" => Value::Binary(Vec::new()) })
    })
}

/// Takes a new reading with a camera, and replies with all four of its images.
fn get_full_camera_reading(context: &mut Context) -> HandlerResult {
    /// The number of pixels that fit into a reply, at four images of four bytes a pixel.
    const MAX_PIXELS: usize = MAX_REPLY_BYTES / 16 - 1024;
    let Some((sensor, world)) = requested_sensor(context)? else {
        return Ok(table! {});
    };
    let fits_in_reply = match &sensor.latest.device {
        DeviceSettings::Camera(settings) => settings.pixel_count() <= MAX_PIXELS,
        _ => false,
    };
    if !fits_in_reply {
        return Err(Failure::error(format!(
            "A full request sends at most {MAX_PIXELS} pixels. Poll this camera instead."
        )));
    }
    let reading = sensor.take_ad_hoc_reading(world);
    reply_with_reading(context, reading, PollKind::Full)
}

/// Replies with the pixel at which a camera sees a point, or with (-1, -1) if there is none.
fn world_point_to_pixel(context: &mut Context) -> HandlerResult {
    let point = xyz_fields(context, "point")?.into();
    get(context, |sensor, world| {
        let DeviceSettings::Camera(settings) = &sensor.latest.device else {
            return None;
        };
        let pixel = settings
            .camera
            .project(&sensor.attachment.pose(world), point)
            .unwrap_or(DVec2::NEG_ONE);
        Some(table! { "x" => pixel.x, "y" => pixel.y })
    })
}
