//! The polls, getters and setters that physics sensors share.

use backend_api::{Notice, NoticeKind};
use sim_core::sensors::{Sample, Sampler, SensorModel};
use sim_core::{VehicleSpec, World};
use tcom_protocol::messages::{
    Ack, AdHocReadingArgs, Data, Map, NamedSensorArgs, OrEmpty, OrFalse, SensorIdArgs,
    SetGfxUpdateTimeArgs, keyed_from_zero,
};
use tcom_protocol::{Failure, Value};

use super::ad_hoc;
use crate::handlers::Context;
use crate::sensors::{AdHocReading, PhysicsSensor};

/// A kind of physics sensor, with the layout of its samples.
pub trait PhysicsKind: SensorModel {
    /// One sample as a reply has it.
    type Described: Into<Value>;

    /// Describes each of `samples`. `spec` is that of the vehicle which carries the sensor.
    fn describe(
        &self,
        samples: &[Sample<Self::Reading>],
        spec: &VehicleSpec,
    ) -> Vec<Self::Described>;

    /// Returns the reason why the sensor measures nothing, if it has one that the game keeps to
    /// itself.
    fn reason_for_silence(_sampler: &Sampler<Self>) -> Option<&'static str> {
        None
    }
}

/// Serves a poll on the game-engine port, which gets the samples since the last such poll.
pub fn poll_all<M: PhysicsKind>(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<Data<Map<M::Described>>, Failure> {
    Ok(Data(keyed_from_zero(drain::<M>(context, args)?)))
}

/// Takes the published samples out of the named sensor, and describes them.
pub fn drain<M: PhysicsKind>(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<Vec<M::Described>, Failure> {
    let Some((sensor, world)) = find(context, args.name)? else {
        // The game sends empty data for an unknown sensor (ge/extensions/tech/techCore.lua).
        return Ok(Vec::new());
    };

    // The samples are taken out before the notice, so that the next poll starts afresh even if the
    // notice refuses this one.
    let sampler = sensor.sampler_of::<M>();
    let has_lost_samples = sampler.lost_count() > 0;
    let samples = sampler.drain();
    let described = describe(sampler, &samples, world);
    let reason = M::reason_for_silence(sampler);
    explain_silence(context, reason)?;
    if has_lost_samples {
        let kind = context.sensor_kind();
        context.raise_sensor_notice(format!(
            "{kind} '{}' was polled so late that its oldest samples were dropped",
            args.name
        ))?;
    }
    Ok(described)
}

/// Serves a poll on a vehicle's port, which names the sensor by its id and gets the newest sample.
pub fn poll_newest<M: PhysicsKind>(
    context: &mut Context,
    args: SensorIdArgs,
) -> Result<Data<OrEmpty<M::Described>>, Failure> {
    let Some((sensor, world)) = find_on_port_vehicle(context, args.sensor_id)? else {
        return Ok(Data(OrEmpty(None)));
    };
    let sampler = sensor.sampler_of::<M>();
    let described = OrEmpty(describe(sampler, sampler.newest().cloned().as_slice(), world).pop());
    let reason = M::reason_for_silence(sampler);
    explain_silence(context, reason)?;
    Ok(Data(described))
}

/// Raises a harmless notice if the request's sensor has a `reason` to do nothing.
pub fn explain_silence(context: &mut Context, reason: Option<&str>) -> Result<(), Failure> {
    let Some(reason) = reason else {
        return Ok(());
    };
    let message = format!("as in the game, a {} {reason}", context.sensor_kind());
    context.raise_notices([Notice::harmless(NoticeKind::Sensor, message)])
}

/// Replies with the samples of an ad-hoc reading. The game gives `false` if the reading is unknown
/// (ge/extensions/tech/sensors.lua), and so does the mock if the sensor has been closed since.
pub fn collect_ad_hoc<M: PhysicsKind>(
    context: &mut Context,
    args: AdHocReadingArgs,
) -> Result<Data<OrFalse<Vec<M::Described>>>, Failure> {
    let Some(AdHocReading::Sampled {
        sensor_name,
        samples,
    }) = ad_hoc::collect(context, args)?
    else {
        return Ok(Data(OrFalse(None)));
    };
    let key = context.sensor_key(&sensor_name);
    let world = &context.game.world;
    let sensor = context.game.sensors.physics.get_mut(&key);
    let described =
        sensor.map(|sensor| describe(sensor.sampler_of::<M>(), samples.of::<M>(), world));
    Ok(Data(OrFalse(described)))
}

pub fn get_id(context: &mut Context, args: NamedSensorArgs) -> Result<Data<Option<u32>>, Failure> {
    Ok(Data(find(context, args.name)?.map(|(sensor, _)| sensor.id)))
}

/// Never sets the update time. The game fails with a Lua error on what clients send
/// (ge/extensions/tech/techCore.lua), and otherwise stores the time where its sensor does not look
/// (vehicle/extensions/tech/GPS.lua).
pub fn set_update_time(context: &mut Context, args: SetGfxUpdateTimeArgs) -> Result<Ack, Failure> {
    if args.interval.is_none() {
        return Err(Failure::error(
            "Setting a physics sensor's update time fails in the game too. Give gfx_update_time \
             when opening the sensor.",
        ));
    }
    context.find_open_sensor(args.name)?;
    explain_silence(context, Some("sensor ignores a new update time"))?;
    Ok(Ack)
}

/// Returns the named sensor and the world, or `None` if the sensor is not open.
pub fn find<'a>(
    context: &'a mut Context,
    name: &str,
) -> Result<Option<(&'a mut PhysicsSensor, &'a World)>, Failure> {
    let Some(key) = context.find_open_sensor(name)? else {
        return Ok(None);
    };
    let game = &mut *context.game;
    let sensor = game.sensors.physics.get_mut(&key);
    Ok(sensor.map(|sensor| (sensor, &game.world)))
}

/// Returns the sensor with that id and the world, if the port's vehicle carries such a sensor of
/// the request's kind. For any other id the game sends empty data
/// (vehicle/extensions/tech/techCore.lua), so the result is `None`, with a notice.
pub fn find_on_port_vehicle<'a>(
    context: &'a mut Context,
    sensor_id: f64,
) -> Result<Option<(&'a mut PhysicsSensor, &'a World)>, Failure> {
    let kind = context.sensor_kind();
    let vehicle_id = context.port_vehicle_id()?;
    let found = context.game.sensors.physics.iter().find(|(key, sensor)| {
        key.kind == kind
            && f64::from(sensor.id) == sensor_id
            && sensor.sampler.vehicle() == vehicle_id
    });
    let Some(key) = found.map(|(key, _)| key.clone()) else {
        let message = format!("this vehicle has no {kind} with the id {sensor_id}");
        context.raise_sensor_notice(message)?;
        return Ok(None);
    };
    let game = &mut *context.game;
    let sensor = game.sensors.physics.get_mut(&key);
    Ok(sensor.map(|sensor| (sensor, &game.world)))
}

/// Describes samples of a sensor. Returns none if its vehicle is gone.
fn describe<M: PhysicsKind>(
    sampler: &Sampler<M>,
    samples: &[Sample<M::Reading>],
    world: &World,
) -> Vec<M::Described> {
    match world.vehicle(sampler.vehicle()) {
        Some(vehicle) => sampler.model.describe(samples, &vehicle.spec),
        None => Vec::new(),
    }
}
