//! Polls, getters and setters of the physics sensors, which sample their vehicle.

use glam::DVec3;
use sim_core::render::SensorPose;
use sim_core::sensors::{Sample, SensorModel};
use tcom_protocol::requests::{Seconds, SensorId};
use tcom_protocol::{Table, Value, table};

use super::{Context, Handler, HandlerResult};
use crate::geometry::named_vector;
use crate::readings::{self, keyed_from_zero};
use crate::sensors::{PhysicsSensor, SensorKey, SensorKind};

/// The handlers that serve each kind of physics sensor, with `*` for the kind's name.
pub(super) const EACH_KIND: &[(&str, Handler)] = &[
    ("Get*Id", |context| {
        let key = context.find_open_sensor()?;
        Ok(table! { "data" => key.map(|key| context.game.sensors.physics[&key].id) })
    }),
    ("Poll*GE", poll_all_samples),
    ("Poll*VE", poll_newest_sample),
    ("Set*RequestedUpdateTime", |context| {
        let interval: Seconds = context.field("GFXUpdateTime")?;
        change_sensor(context, |sensor| {
            sensor.sampler.publish_period_s = interval.0
        })
    }),
];

/// The handlers of the requests that exist for only one kind of physics sensor.
pub(super) const ONE_KIND: &[(&str, Handler)] = &[
    ("SetAdvancedIMUIsUsingGravity", |context| {
        let adds_gravity = context.field("isUsingGravity")?;
        change_sensor(context, |sensor| {
            if let SensorModel::Imu(imu) = &mut sensor.sampler.model {
                imu.adds_gravity = adds_gravity;
            }
        })
    }),
    ("GetAdvancedIMUSensorPosition", |context| {
        get_imu_vector(context, |pose| pose.position)
    }),
    ("GetAdvancedIMUSensorDirection", |context| {
        get_imu_vector(context, |pose| pose.axes.y_axis)
    }),
];

/// Applies `change` to the sensor that the request names, if it is open.
fn change_sensor(context: &mut Context, change: impl FnOnce(&mut PhysicsSensor)) -> HandlerResult {
    if let Some(key) = context.find_open_sensor()?
        && let Some(sensor) = context.game.sensors.physics.get_mut(&key)
    {
        change(sensor);
    }
    Ok(table! {})
}

/// Replies with the vector that `select` takes from the named IMU's pose in the world.
fn get_imu_vector(context: &mut Context, select: fn(SensorPose) -> DVec3) -> HandlerResult {
    let Some(key) = context.find_open_sensor()? else {
        return Ok(table! {});
    };
    let sampler = &context.game.sensors.physics[&key].sampler;
    if let SensorModel::Imu(imu) = &sampler.model
        && let Some(vehicle) = context.game.world.vehicle(sampler.vehicle())
    {
        let pose = imu.mount.sensor_pose(vehicle.motion().pose);
        return Ok(table! { "data" => named_vector(select(pose)) });
    }
    Ok(table! {})
}

/// Converts a sensor's samples into the game's tables. Returns none if its vehicle is gone.
fn describe_samples(context: &Context, sensor: &PhysicsSensor, samples: &[Sample]) -> Vec<Table> {
    match context.game.world.vehicle(sensor.sampler.vehicle()) {
        Some(vehicle) => readings::samples(sensor, &vehicle.spec, samples),
        None => Vec::new(),
    }
}

/// Describes a sensor's newest sample. Before the first sample, the table is empty.
fn describe_newest_sample(context: &Context, sensor: &PhysicsSensor) -> Table {
    // Old clients fail on an empty reading of a mesh, so a mesh is always sampled on the spot.
    let sample = if sensor.sampler.model == SensorModel::Motion {
        sensor.sampler.sample_now(&context.game.world)
    } else {
        sensor.sampler.newest().cloned()
    };
    describe_samples(context, sensor, sample.as_slice())
        .pop()
        .unwrap_or_default()
}

/// Serves a poll on the game-engine port, which gets all samples since the last such poll.
fn poll_all_samples(context: &mut Context) -> HandlerResult {
    let Some(key) = context.find_open_sensor()? else {
        // The game sends empty data for an unknown sensor (ge/extensions/tech/techCore.lua).
        return Ok(table! { "data" => table! {} });
    };
    if key.kind == SensorKind::Mesh {
        let reading = describe_newest_sample(context, &context.game.sensors.physics[&key]);
        return Ok(table! { "data" => keyed_from_zero([reading]) });
    }

    let sensors = &mut context.game.sensors.physics;
    let sampler = &mut sensors.get_mut(&key).expect("the sensor is open").sampler;
    // The samples are taken out before the notice, so that the next poll starts afresh even if the
    // notice refuses this one.
    let has_lost_samples = sampler.lost_count() > 0;
    let samples = sampler.drain();
    if has_lost_samples {
        context.raise_sensor_notice(format!(
            "{} '{}' was polled so late that its oldest samples were dropped",
            key.kind, key.name
        ))?;
    }
    let readings = describe_samples(context, &context.game.sensors.physics[&key], &samples);
    Ok(table! { "data" => keyed_from_zero(readings) })
}

/// Serves a poll on a vehicle's port, which names the sensor by its id and gets the newest sample.
fn poll_newest_sample(context: &mut Context) -> HandlerResult {
    let SensorId { sensor_id } = context.parse()?;
    let kind = context.sensor_kind();
    let vehicle_id = context.port_vehicle_id()?;
    for (key, sensor) in &context.game.sensors.physics {
        if key.kind == kind
            && f64::from(sensor.id) == sensor_id
            && sensor.sampler.vehicle() == vehicle_id
        {
            return Ok(table! { "data" => describe_newest_sample(context, sensor) });
        }
    }

    // The game sends empty data for an unknown sensor (vehicle/extensions/tech/techCore.lua).
    let message = format!("this vehicle has no {kind} with the id {sensor_id}");
    context.raise_sensor_notice(message)?;
    Ok(table! { "data" => table! {} })
}

/// Returns the `data` of the reply that collects an ad-hoc reading: a list of samples, a single
/// sample for a mesh, or `false` if the sensor has been closed since.
pub(super) fn ad_hoc_data(context: &Context, key: &SensorKey, samples: &[Sample]) -> Value {
    let Some(sensor) = context.game.sensors.physics.get(key) else {
        return false.into();
    };
    if key.kind == SensorKind::Mesh {
        let last_sample = &samples[samples.len().saturating_sub(1)..];
        describe_samples(context, sensor, last_sample).pop().into()
    } else {
        let readings = describe_samples(context, sensor, samples);
        readings.into_iter().collect()
    }
}
