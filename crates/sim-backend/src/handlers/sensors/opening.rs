//! Opens automated sensors, and mounts them on a vehicle or in the world.

use std::sync::Arc;

use backend_api::{Notice, NoticeKind};
use platform::SensorSegments;
use platform::memory::check_long_lived_allocation;
use sim_core::sensors::{ImageLayers, Mount, Noise, Sampler, SensorModel, Snapping};
use sim_core::{VehicleId, World};
use tcom_protocol::Failure;
use tcom_protocol::messages::{Ack, MountingArgs, NameOrId, PhysicsSensorArgs, RenderedSensorArgs};
use tcom_protocol::sensors::MAX_SENSORS;

use super::checks::{checked_direction, checked_position};
use crate::handlers::Context;
use crate::handlers::compat::sensors::SensorDialect;
use crate::sensors::{
    AnySampler, Attachment, Device, PendingReading, PhysicsSensor, RenderedSensor, SensorKey,
    SharedMemory,
};

/// The position of a sensor whose request gives none.
const DEFAULT_POSITION: [f64; 3] = [0.0, 0.0, 1.7];

/// Opens a rendered sensor of the request's kind. A `notice` about its settings is raised before
/// the sensor is added.
pub fn open_rendered(
    context: &mut Context,
    args: RenderedSensorArgs,
    device: Arc<dyn Device>,
    notice: Option<Notice>,
) -> Result<Ack, Failure> {
    let key = context.sensor_key(args.name);
    let vehicle = carrying_vehicle(context, &args.mounting)?.filter(|_| !args.mounting.is_static);
    let attachment = attach(context, vehicle, &args.mounting)?;
    if !context.installation.has_gpu {
        return Err(Failure::value_error(
            "This feature requires a rendering backend to be available. Leave out nogpu=True or \
             --gpu off.",
        ));
    }

    let segments = open_segments(context, &key, &args.segments)?;
    device.check_segments(&segments).map_err(Failure::error)?;
    context.raise_notices(underground_notice(&context.game.world, &key, &attachment))?;
    context.raise_notices(notice)?;

    let buffer_bytes = if segments.is_empty() {
        ImageLayers::default()
    } else {
        device.image_buffer_bytes()
    };
    let total_bytes =
        buffer_bytes.colour + buffer_bytes.class + buffer_bytes.instance + buffer_bytes.depth;
    check_long_lived_allocation(total_bytes).map_err(|cause| context.over_budget(&cause))?;
    check_room_for(context, &key)?;

    let updating = args.updating;
    let shared_memory = (!segments.is_empty()).then(|| SharedMemory::new(segments, buffer_bytes));
    let never_polls = SensorDialect::of(&context.call).never_polls;
    let is_streaming = shared_memory.is_some() && (updating.is_streaming || never_polls);

    let world = &context.game.world;
    let sensors = &mut context.game.sensors;
    let empty_reading = PendingReading {
        device,
        shared_memory,
        input: None,
        sequence: 0,
    };
    let update_interval_s = updating.update_time.map_or(0.1, |time| time.0);
    let (id, noise) = sensors.allocate_id_and_noise(world, &key);
    let mut sensor = RenderedSensor::new(attachment, empty_reading, update_interval_s, noise);
    sensor.id = id;
    sensor.priority = updating.priority;
    sensor.is_visualised = updating.is_visualised;
    sensor.is_streaming = is_streaming;
    sensor.restart(world);
    sensors.rendered.insert(key, sensor);
    Ok(Ack)
}

/// The settings from which the sampler of a new physics sensor is made.
pub struct SamplerSettings {
    pub vehicle: VehicleId,
    /// The sensor's mount in vehicle space.
    pub mount: Mount,
    /// The time between two samples.
    pub sample_interval_s: f64,
    /// The time between two deliveries of samples to the polls.
    pub delivery_interval_s: f64,
    pub noise: Noise,
}

/// Opens a physics sensor of the request's kind. `make_model` gets its mount in vehicle space.
pub fn open_physics<M: SensorModel>(
    context: &mut Context,
    args: PhysicsSensorArgs,
    make_model: impl FnOnce(Mount) -> M,
) -> Result<Ack, Failure> {
    open_with_sampler(context, args, |world, settings| {
        let model = make_model(settings.mount);
        let intervals_s = [settings.sample_interval_s, settings.delivery_interval_s];
        Sampler::new(model, world, settings.vehicle, intervals_s, settings.noise)
    })
}

/// Opens a physics sensor of the request's kind, with the sampler that `make_sampler` returns.
pub fn open_with_sampler<S: AnySampler>(
    context: &mut Context,
    args: PhysicsSensorArgs,
    make_sampler: impl FnOnce(&World, SamplerSettings) -> S,
) -> Result<Ack, Failure> {
    let key = context.sensor_key(args.name);
    let Some(vehicle) = carrying_vehicle(context, &args.mounting)? else {
        return Err(context.bad_field("vid", "must name a vehicle"));
    };
    let mount = attach(context, Some(vehicle), &args.mounting)?.mount;
    check_room_for(context, &key)?;

    let world = &context.game.world;
    let sensors = &mut context.game.sensors;
    let (id, noise) = sensors.allocate_id_and_noise(world, &key);
    // The defaults are the game's (ge/extensions/tech/sensors.lua).
    let sampling = args.sampling;
    let settings = SamplerSettings {
        vehicle,
        mount,
        sample_interval_s: sampling.physics_update_time.map_or(0.015, |time| time.0),
        delivery_interval_s: sampling.gfx_update_time.map_or(0.1, |time| time.0),
        noise,
    };
    let sampler = Box::new(make_sampler(world, settings));
    sensors.physics.insert(key, PhysicsSensor { id, sampler });
    Ok(Ack)
}

/// Fails if the world has no room for one more sensor.
pub fn check_sensor_limit(context: &Context) -> Result<(), Failure> {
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

/// Returns the vehicle that the request names. A `vid` of 0 stands for none
/// (ge/extensions/tech/techCore.lua).
fn carrying_vehicle(context: &Context, args: &MountingArgs) -> Result<Option<VehicleId>, Failure> {
    let Some(vid) = args.vid.filter(|vid| *vid != NameOrId::Id(0.0)) else {
        return Ok(None);
    };
    let (id, _) = context.named_vehicle(vid)?;
    Ok(Some(id))
}

/// Works out where a sensor sits on `vehicle`, or in the world if there is no vehicle.
fn attach(
    context: &Context,
    vehicle: Option<VehicleId>,
    args: &MountingArgs,
) -> Result<Attachment, Failure> {
    let position = args.pos.unwrap_or(DEFAULT_POSITION);
    let requested_mount = Mount {
        position: checked_position(context, "pos", position)?,
        forward: checked_direction(context, "dir", args.dir.unwrap_or([0.0, -1.0, 0.0]))?,
        up: checked_direction(context, "up", args.up.unwrap_or([0.0, 0.0, 1.0]))?,
    };
    let snapping = Snapping {
        stays_inside: args.is_force_inside_triangle,
        allows_wheels: args.is_allow_wheel_nodes.unwrap_or(true),
    };

    let mut attachment = Attachment {
        vehicle,
        mount: requested_mount,
        uses_world_axes: args.is_dir_world_space,
        snapping: args.is_snapping_desired.then_some(snapping),
    };
    attachment.mount = attachment.resolve_mount(requested_mount, &context.game.world);
    Ok(attachment)
}

/// Opens the segments of shared memory that the request names, if any.
fn open_segments(
    context: &Context,
    key: &SensorKey,
    names: &[(&str, &str)],
) -> Result<SensorSegments, Failure> {
    // A capture that is being played names the memory of a client that is long gone.
    let names = names.iter().copied().filter(|_| context.has_live_client());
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
