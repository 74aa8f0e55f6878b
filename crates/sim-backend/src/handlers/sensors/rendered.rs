//! Polls, getters and setters of cameras, lidars, radars and ultrasonic sensors.

use glam::DVec3;
use sim_core::World;
use sim_core::sensors::{Lidar, Mount};
use tcom_protocol::requests::{Count, Metres, Seconds, Within};
use tcom_protocol::{Failure, MAX_REPLY_BYTES, Value, table};

use super::{Context, Handler, Results, opening, optics};
use crate::geometry::named_vector;
use crate::sensors::{Device, Rendered, Rendering, Route};

pub(super) const EACH: &[(&str, Handler)] = &[
    ("Poll*", poll),
    ("Get*SensorPosition", |context| {
        get(context, |sensor, world| {
            named_vector(sensor.placing.eye(world).0.position)
        })
    }),
    ("Get*SensorDirection", |context| {
        get(context, |sensor, world| {
            named_vector(sensor.placing.eye(world).0.axes.y_axis)
        })
    }),
    ("Get*SensorUp", |context| {
        get(context, |sensor, world| {
            named_vector(sensor.placing.eye(world).0.axes.z_axis)
        })
    }),
    ("Get*RequestedUpdateTime", |context| {
        get(context, |sensor, _| sensor.update_s)
    }),
    ("Get*UpdatePriority", |context| {
        get(context, |sensor, _| sensor.priority)
    }),
    ("Get*MaxPendingGpuRequests", |context| {
        get(context, |sensor, _| sensor.max_pending)
    }),
    ("Get*IsVisualised", |context| {
        get(context, |sensor, _| sensor.is_visualised)
    }),
    ("Set*RequestedUpdateTime", |context| {
        let time: Seconds = context.field("updateTime")?;
        adjust(context, |sensor, _| sensor.update_s = time.0)
    }),
    ("Set*UpdatePriority", |context| {
        let priority = context.field("updatePriority")?;
        set(context, |sensor, _| sensor.priority = priority)
    }),
    ("Set*MaxPendingGpuRequests", set_max_pending),
    ("CompletedSet*MaxPendingGpuRequests", set_max_pending),
    ("Set*IsVisualised", |context| {
        let is_visualised = context.field("isVisualised")?;
        set(context, |sensor, _| sensor.is_visualised = is_visualised)
    }),
];

pub(super) const SINGLE: &[(&str, Handler)] = &[
    ("GetFullCameraRequest", full_request),
    ("CameraWorldPointToPixel", point_to_pixel),
    ("SetCameraSensorPosition", |context| {
        move_mount(
            context,
            opening::position(context, "pos", xyz(context, "pos")?)?,
            |mount| &mut mount.position,
        )
    }),
    ("SetCameraSensorDirection", |context| {
        move_mount(
            context,
            opening::direction(context, "dir", xyz(context, "dir")?)?,
            |mount| &mut mount.forward,
        )
    }),
    ("SetCameraSensorUp", |context| {
        move_mount(
            context,
            opening::direction(context, "up", xyz(context, "up")?)?,
            |mount| &mut mount.up,
        )
    }),
    ("GetPPIRadar", radar_pictures),
    ("GetRangeDopplerRadar", radar_pictures),
    ("GetLidarIsAnnotated", |context| {
        get_lidar(context, |lidar, _| lidar.is_annotated.into())
    }),
    ("GetLidarMaxDistance", |context| {
        get_lidar(context, |lidar, _| lidar.range_m.into())
    }),
    ("GetLidarVerticalResolution", |context| {
        get_lidar(context, |lidar, _| (lidar.size[1] as f64).into())
    }),
    ("GetLidarFrequency", |context| {
        get_lidar(context, |_, frequency_hz| frequency_hz.into())
    }),
    ("SetLidarIsAnnotated", |context| {
        let is_annotated = context.field("isAnnotated")?;
        adjust_lidar(context, |lidar, _| lidar.is_annotated = is_annotated)
    }),
    ("SetLidarMaxDistance", |context| {
        let range: Metres = context.field("maxDistance")?;
        adjust_lidar(context, |lidar, _| lidar.range_m = range.0)
    }),
    ("SetLidarVerticalResolution", |context| {
        let channels: Count<1, 4096> = context.field("verticalResolution")?;
        adjust_lidar(context, |lidar, rays| {
            lidar.size = optics::lidar_size(rays, channels.0)
        })
    }),
    ("SetLidarFrequency", |context| {
        let frequency: Within<0, 10_000> = context.field("frequency")?;
        adjust(context, |sensor, _| {
            if let Device::Lidar {
                lidar,
                frequency_hz,
                is_rotating,
                ..
            } = &mut sensor.latest.device
            {
                (*frequency_hz, lidar.turns_per_s) =
                    (frequency.0, if *is_rotating { frequency.0 } else { 0.0 });
            }
        })
    }),
];

/// What `act` gives, unless the sensor is unknown.
fn with<T>(
    context: &mut Context,
    act: impl FnOnce(&mut Rendered, &World) -> T,
) -> Result<Option<T>, Failure> {
    let (key, game) = (context.known_sensor()?, &mut *context.game);
    Ok(key
        .and_then(|key| game.sensors.rendered.get_mut(&key))
        .map(|sensor| act(sensor, &game.world)))
}

fn get<T: Into<Value>>(
    context: &mut Context,
    read: impl FnOnce(&mut Rendered, &World) -> T,
) -> Results {
    Ok(table! { "data" => with(context, read)? })
}

fn set(context: &mut Context, change: impl FnOnce(&mut Rendered, &World)) -> Results {
    with(context, change).map(|_| table! {})
}

/// A change that shows in the next poll, even if no time passes.
fn adjust(context: &mut Context, change: impl FnOnce(&mut Rendered, &World)) -> Results {
    set(context, |sensor, world| {
        change(sensor, world);
        sensor.restart(world);
    })
}

fn set_max_pending(context: &mut Context) -> Results {
    let count = context.field("maxPendingGpuRequests")?;
    set(context, |sensor, _| sensor.max_pending = count)
}

fn get_lidar(context: &mut Context, read: fn(&Lidar, f64) -> Value) -> Results {
    get(context, |sensor, _| match &sensor.latest.device {
        Device::Lidar {
            lidar,
            frequency_hz,
            ..
        } => read(lidar, *frequency_hz),
        _ => Value::Nil,
    })
}

fn adjust_lidar(context: &mut Context, change: impl FnOnce(&mut Lidar, f64)) -> Results {
    adjust(context, |sensor, _| {
        if let Device::Lidar { lidar, rays, .. } = &mut sensor.latest.device {
            change(lidar, *rays);
        }
    })
}

fn xyz(context: &Context, prefix: &str) -> Result<[f64; 3], Failure> {
    let [x, y, z] = ["X", "Y", "Z"].map(|axis| context.field(&format!("{prefix}{axis}")));
    Ok([x?, y?, z?])
}

fn move_mount(context: &mut Context, given: DVec3, part: fn(&mut Mount) -> &mut DVec3) -> Results {
    adjust(context, |Rendered { placing, .. }, world| {
        let mut wanted = placing.mount;
        *part(&mut wanted) = given;
        *part(&mut placing.mount) = *part(&mut placing.resolve(wanted, world));
    })
}

pub(super) fn send(context: &mut Context, rendering: Rendering, route: Route) -> Results {
    rendering
        .check_room_for_socket(route)
        .map_err(|cause| context.over_budget(&cause))?;
    context.off_thread(move |threads| {
        rendering.on(threads, |own| {
            Ok(table! { "data" => own.for_socket(route) })
        })
    })
}

fn poll(context: &mut Context) -> Results {
    let wants_memory: bool = context.field("isUsingSharedMemory")?;
    match with(context, |sensor, _| sensor.latest.clone())? {
        Some(rendering) if wants_memory && rendering.memory.is_some() => {
            context.off_thread(move |threads| {
                Ok(table! { "data" => rendering.on(threads, Rendering::into_memory)? })
            })
        }
        Some(rendering) => send(context, rendering, Route::Poll),
        None => Ok(table! {}),
    }
}

fn radar_pictures(context: &mut Context) -> Results {
    let Some(rendering) = with(context, |sensor, _| sensor.latest.clone())? else {
        return Ok(table! {});
    };
    context.render(move || {
        rendering
            .into_memory()
            .map(|_| table! { "data" => Value::Binary(Vec::new()) })
    })
}

fn full_request(context: &mut Context) -> Results {
    const MAX_PIXELS: usize = MAX_REPLY_BYTES / 16 - 1024;
    let fits = |sensor: &Rendered| matches!(sensor.latest.device, Device::Camera { camera, .. } if camera.size[0] * camera.size[1] <= MAX_PIXELS);
    match with(context, |sensor, world| {
        fits(sensor).then(|| sensor.ad_hoc(world))
    })? {
        Some(Some(rendering)) => send(context, rendering, Route::Full),
        Some(None) => Err(Failure::error(format!(
            "A full request sends at most {MAX_PIXELS} pixels. Poll this camera instead."
        ))),
        None => Ok(table! {}),
    }
}

fn point_to_pixel(context: &mut Context) -> Results {
    let point = xyz(context, "point")?.into();
    get(context, |sensor, world| {
        let Device::Camera { camera, .. } = sensor.latest.device else {
            return None;
        };
        let pixel = camera
            .project(&sensor.placing.eye(world).0, point)
            .unwrap_or(glam::DVec2::NEG_ONE);
        Some(table! { "x" => pixel.x, "y" => pixel.y })
    })
}
