//! Opens automated sensors, and mounts them on a vehicle or in the world.

use backend_api::{Notice, NoticeKind};
use glam::{DVec2, DVec3};
use platform::SensorSegments;
use platform::memory::check_long_lived_allocation;
use sim_core::World;
use sim_core::sensors::{Gps, ImageLayers, Imu, Mount, Sampler, SensorModel, Smoothing, Snapping};
use tcom_protocol::requests::{Mounting, NameOrId, OpenAdvancedImu, OpenGps, Sampling, Updating};
use tcom_protocol::sensors::{LIDAR_POINTS_SEGMENT, MAX_SENSORS, Sensor};
use tcom_protocol::{Failure, table};

use super::{Context, HandlerResult, device_settings};
use crate::geometry;
use crate::sensors::{
    Attachment, PendingReading, PhysicsSensor, RenderedSensor, SensorKey, SensorKind, SharedMemory,
};

/// Serves the `Open…` request of any kind of sensor.
pub(super) fn open(context: &mut Context) -> HandlerResult {
    let key = context.sensor_key()?;
    let attachment = parse_attachment(context)?;
    if key.kind.is_rendered() {
        open_rendered_sensor(context, key, attachment)?;
    } else {
        open_physics_sensor(context, key, attachment)?;
    }
    Ok(table! {})
}

/// Fails if the world has no room for one more sensor.
pub(in crate::handlers) fn check_sensor_limit(context: &Context) -> Result<(), Failure> {
    if context.game.sensors.count() >= MAX_SENSORS {
        return Err(Failure::error(format!(
            "A world holds at most {MAX_SENSORS} sensors."
        )));
    }
    Ok(())
}

/// Makes the last check before a sensor is added. A sensor that replaces an open one needs no room,
/// and raises a notice instead.
fn check_room_for(context: &mut Context, key: &SensorKey) -> Result<(), Failure> {
    if !context.game.sensors.contains(key) {
        return check_sensor_limit(context);
    }
    let SensorKey { kind, name } = key;
    let message = format!("{kind} '{name}' is opened again, which replaces the first");
    context.raise_notices([Notice::harmless(NoticeKind::Sensor, message)])
}

/// Checks that the value of `field` is a position within the world.
pub(in crate::handlers) fn checked_position(
    context: &Context,
    field: &str,
    xyz: [f64; 3],
) -> Result<DVec3, Failure> {
    geometry::position(xyz).map_err(|rule| context.bad_field(field, &rule))
}

/// Checks that the value of `field` is a direction, and returns it as a unit vector.
pub(super) fn checked_direction(
    context: &Context,
    field: &str,
    xyz: [f64; 3],
) -> Result<DVec3, Failure> {
    DVec3::from(xyz)
        .try_normalize()
        .ok_or_else(|| context.bad_field(field, &format!("must be a direction, not {xyz:?}")))
}

/// Reads from the request where the sensor is to be attached.
fn parse_attachment(context: &Context) -> Result<Attachment, Failure> {
    let request: Mounting = context.parse()?;
    let kind = context.sensor_kind();
    // A `vid` of 0 stands for no vehicle (ge/extensions/tech/techCore.lua). Only rendered sensors
    // can do without one.
    let vehicle = match request.vid.filter(|vid| *vid != NameOrId::Id(0.0)) {
        Some(vid) => {
            let (id, _) = context.named_vehicle(vid)?;
            let is_static = request.is_static && kind.is_rendered();
            if is_static { None } else { Some(id) }
        }
        None if kind.is_rendered() => None,
        None => return Err(context.bad_field("vid", "must name a vehicle")),
    };

    let default_height_m = if kind == SensorKind::Camera { 3.0 } else { 1.7 };
    let position = request.pos.unwrap_or([0.0, 0.0, default_height_m]);
    let requested_mount = Mount {
        position: checked_position(context, "pos", position)?,
        forward: checked_direction(context, "dir", request.dir.unwrap_or([0.0, -1.0, 0.0]))?,
        up: checked_direction(context, "up", request.up.unwrap_or([0.0, 0.0, 1.0]))?,
    };
    let snapping = Snapping {
        stays_inside: request.is_force_inside_triangle,
        allows_wheels: request.is_allow_wheel_nodes.unwrap_or(true),
    };

    let mut attachment = Attachment {
        vehicle,
        mount: requested_mount,
        uses_world_axes: request.is_dir_world_space == Some(true),
        snapping: request.is_snapping_desired.then_some(snapping),
    };
    attachment.mount = attachment.resolve_mount(requested_mount, &context.game.world);
    Ok(attachment)
}

fn open_rendered_sensor(
    context: &mut Context,
    key: SensorKey,
    attachment: Attachment,
) -> Result<(), Failure> {
    if !context.installation.has_gpu {
        return Err(Failure::value_error(
            "This feature requires a rendering backend to be available. Leave out nogpu=True or \
             --gpu off.",
        ));
    }
    let updating: Updating = context.parse()?;
    let device = device_settings::parse(context, updating.is_streaming)?;
    let dialect = *context.call.dialect;

    let segments = open_segments(context, &key)?;
    device
        .check_segments(&segments, &dialect)
        .map_err(Failure::error)?;
    context.raise_notices(underground_notice(&context.game.world, &key, &attachment))?;
    context.raise_notices(device_settings::beam_shape_notice(context, &key))?;

    let buffer_bytes = if segments.is_empty() {
        ImageLayers::default()
    } else {
        device.image_buffer_bytes(&dialect)
    };
    let total_bytes =
        buffer_bytes.colour + buffer_bytes.class + buffer_bytes.instance + buffer_bytes.depth;
    check_long_lived_allocation(total_bytes).map_err(|cause| context.over_budget(&cause))?;
    check_room_for(context, &key)?;

    let shared_memory = (!segments.is_empty()).then(|| SharedMemory::new(segments, buffer_bytes));
    // The lidar of BeamNGpy 1.29 never polls, so it has to be streamed to. Only clients up to that
    // release have a dot in the names of their segments.
    let never_polls = context.call.request[LIDAR_POINTS_SEGMENT]
        .as_text()
        .is_some_and(|name| name.contains('.'));
    let is_streaming = shared_memory.is_some() && (updating.is_streaming || never_polls);

    let world = &context.game.world;
    let sensors = &mut context.game.sensors;
    let empty_reading = PendingReading {
        device,
        dialect,
        shared_memory,
        input: None,
        sequence: 0,
    };
    let update_interval_s = updating.update_time.map_or(0.1, |time| time.0);
    let (_, noise) = sensors.allocate_id_and_noise(world, &key);
    let mut sensor = RenderedSensor::new(attachment, empty_reading, update_interval_s, noise);
    sensor.priority = updating.priority;
    sensor.is_visualised = updating.is_visualised;
    sensor.is_streaming = is_streaming;
    sensor.restart(world);
    sensors.rendered.insert(key, sensor);
    Ok(())
}

/// Opens the segments of shared memory that the request names, if any.
fn open_segments(context: &Context, key: &SensorKey) -> Result<SensorSegments, Failure> {
    let sensor = Sensor {
        opened_by: context.call.request.table().clone(),
    };
    // A capture that is being played names the memory of a client that is long gone.
    let names = sensor.segments().filter(|_| context.has_live_client());
    SensorSegments::open(&format!("{}/{}", key.kind, key.name), names).map_err(Failure::error)
}

/// Returns a notice if a static sensor is under the ground.
fn underground_notice(world: &World, key: &SensorKey, attachment: &Attachment) -> Option<Notice> {
    let position = attachment.pose(world).position;
    let depth_m = world.scene().ground().height_m(position.truncate()) - position.z;
    if attachment.vehicle.is_none() && depth_m > 0.01 {
        let SensorKey { kind, name } = key;
        let message =
            format!("{kind} '{name}' is {depth_m:.1} m under the ground, and sees through it");
        return Some(Notice::harmless(NoticeKind::Ground, message));
    }
    None
}

fn open_physics_sensor(
    context: &mut Context,
    key: SensorKey,
    attachment: Attachment,
) -> Result<(), Failure> {
    let Sampling {
        gfx_update_time,
        physics_update_time,
    } = context.parse()?;
    let model = match key.kind {
        SensorKind::Imu => SensorModel::Imu(parse_imu(context, attachment.mount)?.into()),
        SensorKind::Gps => SensorModel::Gps(parse_gps(context, attachment.mount)?),
        SensorKind::Powertrain => SensorModel::Powertrain,
        SensorKind::IdealRadar => SensorModel::IdealRadar,
        SensorKind::Roads => SensorModel::Lane,
        SensorKind::Mesh => SensorModel::Motion,
        SensorKind::Camera | SensorKind::Lidar | SensorKind::Radar | SensorKind::Ultrasonic => {
            unreachable!("these are rendered")
        }
    };
    check_room_for(context, &key)?;

    let world = &context.game.world;
    let sensors = &mut context.game.sensors;
    let (id, noise) = sensors.allocate_id_and_noise(world, &key);
    let vehicle = attachment.vehicle.expect("a physics sensor has a vehicle");
    // Samples are taken at the physics rate, and become available to polls at the graphics rate.
    let sample_interval_s = physics_update_time.map_or(0.01, |time| time.0);
    let delivery_interval_s = gfx_update_time.map_or(0.0, |time| time.0);
    let intervals_s = [sample_interval_s, delivery_interval_s];
    let sensor = PhysicsSensor {
        id,
        sampler: Sampler::new(model, world, vehicle, intervals_s, noise),
        dialect: *context.call.dialect,
        // Only one release opens a mesh sensor with this field (BeamNGpy 1.26.1, sensors/mesh.py).
        has_list_vectors: context
            .call
            .request
            .table()
            .get("isSendImmediately")
            .is_some(),
    };
    sensors.physics.insert(key, sensor);
    Ok(())
}

fn parse_imu(context: &Context, mount: Mount) -> Result<Imu, Failure> {
    const DEFAULT_WINDOW_WIDTH: f64 = 50.0;
    let request: OpenAdvancedImu = context.parse()?;
    // Clients set the smoothing in several ways. A strength wins over a window's width, and a width
    // over a cutoff frequency. A value for one of the two instruments wins over a value for both.
    let window_width = |own_width: Option<f64>, own_cutoff_hz: Option<f64>| {
        let cutoff_hz = own_cutoff_hz.or(request.frequency_cutoff);
        own_width
            .or(request.window_width)
            .or(cutoff_hz.map(Smoothing::window_width))
            .unwrap_or(DEFAULT_WINDOW_WIDTH)
    };
    let smoothing = match request.smoother_strength {
        Some(strength) => Smoothing::Strength(strength),
        None => Smoothing::Windows([
            window_width(request.accel_window_width, request.accel_frequency_cutoff),
            window_width(request.gyro_window_width, request.gyro_frequency_cutoff),
        ]),
    };
    Ok(Imu::new(mount, smoothing, request.is_using_gravity))
}

fn parse_gps(context: &Context, mount: Mount) -> Result<Gps, Failure> {
    let OpenGps { ref_lon, ref_lat } = context.parse()?;
    let origin_deg = DVec2::new(
        ref_lon.map_or(0.0, |lon| lon.0),
        ref_lat.map_or(0.0, |lat| lat.0),
    );
    Ok(Gps {
        position: mount.position,
        origin_deg,
    })
}
