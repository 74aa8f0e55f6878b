//! Opens sensors, and mounts them.

use glam::{DVec2, DVec3};
use platform::Segments;
use platform::memory::check_room_to_keep;
use sim_core::sensors::{Gauge, Gps, Imu, Mount, Probe, Smoothing, Snapping};
use tcom_protocol::requests::{Mounting, NameOrId, OpenAdvancedImu, OpenGps, Sampling, Updating};
use tcom_protocol::sensors::MAX_SENSORS;
use tcom_protocol::sensors::{LIDAR_POINTS_SEGMENT, Sensor};
use tcom_protocol::{Failure, Notice, NoticeKind, table};

use super::{Context, Results, optics};
use crate::geometry;
use crate::sensors::{Key, Kind, Memory, Physical, Placing, Rendered, Rendering};

pub(super) fn open(context: &mut Context) -> Results {
    let (key, placing) = (context.sensor_key()?, placing(context)?);
    if key.0.is_rendered() {
        open_rendered(context, key, placing)
    } else {
        open_physical(context, key, placing)
    }?;
    Ok(table! {})
}

/// The last check before a sensor is added.
pub(super) fn make_room(context: &mut Context, replaced: Option<&Key>) -> Result<(), Failure> {
    match replaced {
        Some((kind, name)) => {
            let message = format!("{kind} '{name}' is opened again, which replaces the first");
            context.raise([Notice::harmless(NoticeKind::Sensor, message)])
        }
        None if context.game.sensors.count() < MAX_SENSORS => Ok(()),
        None => Err(Failure::error(format!(
            "A world holds at most {MAX_SENSORS} sensors."
        ))),
    }
}

pub(super) fn position(context: &Context, field: &str, xyz: [f64; 3]) -> Result<DVec3, Failure> {
    geometry::position(xyz).map_err(|rule| context.bad_field(field, &rule))
}

pub(super) fn direction(context: &Context, field: &str, xyz: [f64; 3]) -> Result<DVec3, Failure> {
    DVec3::from(xyz)
        .try_normalize()
        .ok_or_else(|| context.bad_field(field, &format!("must be a direction, not {xyz:?}")))
}

fn placing(context: &Context) -> Result<Placing, Failure> {
    let (given, kind): (Mounting, _) = (context.parse()?, context.sensor_kind());
    let carrier = match given.vid.filter(|vid| *vid != NameOrId::Id(0.0)) {
        Some(vid) => {
            Some(context.named_vehicle(vid)?.0).filter(|_| !given.is_static || !kind.is_rendered())
        }
        None if kind.is_rendered() => None,
        None => return Err(context.bad_field("vid", "must name a vehicle")),
    };
    let mount = Mount {
        position: position(
            context,
            "pos",
            given
                .pos
                .unwrap_or([0.0, 0.0, if kind == Kind::Camera { 3.0 } else { 1.7 }]),
        )?,
        forward: direction(context, "dir", given.dir.unwrap_or([0.0, -1.0, 0.0]))?,
        up: direction(context, "up", given.up.unwrap_or([0.0, 0.0, 1.0]))?,
    };
    let snapping = Snapping {
        stays_inside: given.is_force_inside_triangle,
        allows_wheels: given.is_allow_wheel_nodes.unwrap_or(true),
    };
    let (takes_world_axes, snapping) = (
        given.is_dir_world_space == Some(true),
        given.is_snapping_desired.then_some(snapping),
    );
    let placing = Placing {
        carrier,
        mount,
        takes_world_axes,
        snapping,
    };
    Ok(Placing {
        mount: placing.resolve(mount, &context.game.world),
        ..placing
    })
}

fn open_rendered(context: &mut Context, key: Key, placing: Placing) -> Result<(), Failure> {
    if !context.installation.has_gpu {
        let cause = "This feature requires a rendering backend to be available. Leave out nogpu=True or --gpu off.";
        return Err(Failure::value_error(cause));
    }
    let Updating {
        update_time,
        priority,
        is_visualised,
        is_streaming,
    } = context.parse()?;
    let (device, dialect) = (
        optics::device(context, is_streaming)?,
        *context.call.dialect,
    );
    let opened = Sensor {
        opened_by: context.call.request.0.clone(),
    };
    // A capture that is played names the memory of a client that is long gone.
    let names = opened.segments().filter(|_| context.host.is_live());
    let segments =
        Segments::open(&format!("{}/{}", key.0, key.1), names).map_err(Failure::error)?;
    device
        .needs(&dialect)
        .into_iter()
        .try_for_each(|(field, bytes)| segments.check(field, bytes))
        .map_err(Failure::error)?;
    let (eye, _) = placing.eye(&context.game.world);
    let depth_m = context
        .game
        .world
        .land()
        .ground()
        .height_m(eye.position.truncate())
        - eye.position.z;
    if placing.carrier.is_none() && depth_m > 0.01 {
        let message = format!(
            "{} '{}' is {depth_m:.1} m under the ground, and sees through it",
            key.0, key.1
        );
        context.raise([Notice::harmless(NoticeKind::Ground, message)])?;
    }
    context.raise(optics::beam_shape_notice(context, &key))?;
    let image_bytes = if segments.is_empty() {
        [0; 4]
    } else {
        device.shared_image_bytes(&dialect)
    };
    check_room_to_keep(image_bytes.iter().sum()).map_err(|cause| context.over_budget(&cause))?;
    make_room(
        context,
        Some(&key).filter(|key| context.game.sensors.has(key)),
    )?;

    // The lidar of 1.29 never polls. Only clients up to that one have a dot in the names of
    // segments.
    let never_polls = opened.opened_by[LIDAR_POINTS_SEGMENT]
        .as_text()
        .is_some_and(|name| name.contains('.'));
    let memory = (!segments.is_empty()).then(|| Memory::new(segments, image_bytes));
    let is_streaming = memory.is_some() && (is_streaming || never_polls);
    let (world, sensors) = (&context.game.world, &mut context.game.sensors);
    let latest = Rendering {
        device,
        dialect,
        memory,
        shot: None,
        number: 0,
    };
    let mut sensor = Rendered::new(
        placing,
        latest,
        update_time.map_or(0.1, |time| time.0),
        sensors.enrol(world, &key).1,
    );
    (sensor.priority, sensor.is_visualised, sensor.is_streaming) =
        (priority, is_visualised, is_streaming);
    sensor.restart(world);
    sensors.rendered.insert(key, sensor);
    Ok(())
}

fn open_physical(
    context: &mut Context,
    key: Key,
    Placing { carrier, mount, .. }: Placing,
) -> Result<(), Failure> {
    let Sampling {
        gfx_update_time,
        physics_update_time,
    } = context.parse()?;
    let gauge = match key.0 {
        Kind::Imu => {
            let given: OpenAdvancedImu = context.parse()?;
            let own = [
                (given.accel_window_width, given.accel_frequency_cutoff),
                (given.gyro_window_width, given.gyro_frequency_cutoff),
            ];
            let widths = own.map(|(width, cutoff_hz)| {
                let by_cutoff = cutoff_hz
                    .or(given.frequency_cutoff)
                    .map(Smoothing::window_width);
                width.or(given.window_width).or(by_cutoff).unwrap_or(50.0)
            });
            let smoothing = given
                .smoother_strength
                .map_or(Smoothing::Windows(widths), Smoothing::Strength);
            Gauge::Imu(Imu::new(mount, smoothing, given.is_using_gravity).into())
        }
        Kind::Gps => {
            let OpenGps { ref_lon, ref_lat } = context.parse()?;
            let origin_deg = DVec2::new(
                ref_lon.map_or(0.0, |lon| lon.0),
                ref_lat.map_or(0.0, |lat| lat.0),
            );
            Gauge::Gps(Gps {
                position: mount.position,
                origin_deg,
            })
        }
        Kind::Powertrain => Gauge::Powertrain,
        Kind::IdealRadar => Gauge::IdealRadar,
        Kind::Roads => Gauge::Lane,
        Kind::Mesh => Gauge::Motion,
        Kind::Camera | Kind::Lidar | Kind::Radar | Kind::Ultrasonic => {
            unreachable!("these are rendered")
        }
    };
    make_room(
        context,
        Some(&key).filter(|key| context.game.sensors.has(key)),
    )?;
    let (world, sensors) = (&context.game.world, &mut context.game.sensors);
    let (id, noise) = sensors.enrol(world, &key);
    let times_s = [
        physics_update_time.map_or(0.01, |time| time.0),
        gfx_update_time.map_or(0.0, |time| time.0),
    ];
    let probe = Probe::new(
        gauge,
        world,
        carrier.expect("a physics sensor has a vehicle"),
        times_s,
        noise,
    );
    let is_oldest = context.call.request.0.get("isSendImmediately").is_some();
    sensors.physical.insert(
        key,
        Physical {
            id,
            probe,
            dialect: *context.call.dialect,
            is_oldest,
        },
    );
    Ok(())
}
