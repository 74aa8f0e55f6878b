//! Readings that a client requests outside a sensor's schedule, and collects with a later request.

use tcom_protocol::Failure;
use tcom_protocol::messages::{AdHocReadingArgs, Data, NamedSensorArgs};

use crate::handlers::Context;
use crate::sensors::AdHocReading;

/// Takes a reading with a sensor of any kind, and replies with the id by which to collect it.
pub fn take_reading(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<Data<Option<u32>>, Failure> {
    let key = context.sensor_key(args.name);
    if !key.kind.is_rendered() && !context.game.sensors.contains(&key) {
        // The game fails with a Lua error (ge/extensions/tech/sensors.lua).
        return Err(Failure::error(format!(
            "There is no {} '{}' to take an ad-hoc reading.",
            key.kind, key.name
        )));
    }
    let Some(key) = context.find_open_sensor(args.name)? else {
        return Ok(Data(None));
    };
    let world = &context.game.world;
    let sensors = &mut context.game.sensors;
    let reading = if let Some(sensor) = sensors.rendered.get_mut(&key) {
        AdHocReading::Rendered(Box::new(sensor.take_ad_hoc_reading(world)))
    } else if let Some(sensor) = sensors.physics.get_mut(&key) {
        AdHocReading::Sampled {
            sensor_name: key.name,
            samples: sensor.sampler.publish_now(world),
        }
    } else {
        return Ok(Data(None));
    };
    Ok(Data(Some(sensors.store_ad_hoc(key.kind, reading, world))))
}

/// Reports every reading as ready, since readings are taken at once. An unknown one is reported as
/// ready too, or a client would wait for it for ever.
pub fn is_ready(context: &mut Context, args: AdHocReadingArgs) -> Result<Data<bool>, Failure> {
    notice_if_unknown(context, args.request_id)?;
    Ok(Data(true))
}

/// Removes and returns the reading that the request names. An unknown one gives a notice.
pub fn collect(
    context: &mut Context,
    args: AdHocReadingArgs,
) -> Result<Option<AdHocReading>, Failure> {
    notice_if_unknown(context, args.request_id)?;
    let kind = context.sensor_kind();
    Ok(context.game.sensors.take_ad_hoc(kind, args.request_id))
}

fn notice_if_unknown(context: &mut Context, request_id: f64) -> Result<(), Failure> {
    let kind = context.sensor_kind();
    if context.game.sensors.has_ad_hoc(kind, request_id) {
        return Ok(());
    }
    context.raise_sensor_notice(format!(
        "an ad-hoc {kind} reading is unknown, was collected before, or was left for too long"
    ))
}
