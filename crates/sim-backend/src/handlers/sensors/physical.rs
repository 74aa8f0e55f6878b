//! Polls and setters of the sensors that sample their vehicle.

use glam::DVec3;
use sim_core::optics::Eye;
use sim_core::sensors::{Gauge, Sample};
use tcom_protocol::requests::{Seconds, SensorId};
use tcom_protocol::{Table, Value, table};

use super::{Context, Handler, Results};
use crate::geometry::named_vector;
use crate::readings;
use crate::sensors::{Key, Kind, Physical};

pub(super) const EACH: &[(&str, Handler)] = &[
    ("Get*Id", |context| {
        Ok(
            table! { "data" => context.known_sensor()?.map(|key| context.game.sensors.physical[&key].id) },
        )
    }),
    ("Poll*GE", poll_all),
    ("Poll*VE", poll_newest),
    ("Set*RequestedUpdateTime", |context| {
        let time: Seconds = context.field("GFXUpdateTime")?;
        set(context, |sensor| sensor.probe.hand_over_s = time.0)
    }),
];

pub(super) const SINGLE: &[(&str, Handler)] = &[
    ("SetAdvancedIMUIsUsingGravity", |context| {
        let adds_gravity = context.field("isUsingGravity")?;
        set(context, |sensor| {
            if let Gauge::Imu(imu) = &mut sensor.probe.gauge {
                imu.adds_gravity = adds_gravity;
            }
        })
    }),
    ("GetAdvancedIMUSensorPosition", |context| {
        locate_imu(context, |eye| eye.position)
    }),
    ("GetAdvancedIMUSensorDirection", |context| {
        locate_imu(context, |eye| eye.axes.y_axis)
    }),
    ("IsTimeEvolutionComplete", |context| {
        context
            .sensor_notice("the VehicleFeeder runs no test, and is complete at once".to_owned())?;
        Ok(table! { "data" => true })
    }),
];

fn set(context: &mut Context, change: impl FnOnce(&mut Physical)) -> Results {
    context
        .known_sensor()?
        .and_then(|key| context.game.sensors.physical.get_mut(&key))
        .map(change);
    Ok(table! {})
}

fn locate_imu(context: &mut Context, part: fn(Eye) -> DVec3) -> Results {
    let eye = context.known_sensor()?.and_then(|key| {
        let probe = &context.game.sensors.physical[&key].probe;
        let Gauge::Imu(imu) = &probe.gauge else {
            return None;
        };
        Some(
            imu.mount
                .eye(context.game.world.vehicle(probe.vehicle())?.motion().pose),
        )
    });
    Ok(table! { "data" => eye.map(part).map(named_vector) })
}

fn write(context: &Context, sensor: &Physical, samples: &[Sample]) -> Vec<Table> {
    let vehicle = context.game.world.vehicle(sensor.probe.vehicle());
    vehicle
        .map(|vehicle| readings::samples(sensor, &vehicle.spec, samples))
        .unwrap_or_default()
}

/// `[]` before the first sample. Old clients fail on that for a mesh, so it is always read now.
fn newest(context: &Context, sensor: &Physical) -> Table {
    let probe = &sensor.probe;
    let sample = if probe.gauge == Gauge::Motion {
        probe.now(&context.game.world)
    } else {
        probe.newest().cloned()
    };
    write(context, sensor, sample.as_slice())
        .pop()
        .unwrap_or_default()
}

fn poll_all(context: &mut Context) -> Results {
    let Some(key) = context.known_sensor()? else {
        return Ok(table! { "data" => table! {} });
    };
    if key.0 == Kind::Mesh {
        let reading = newest(context, &context.game.sensors.physical[&key]);
        return Ok(table! { "data" => readings::from_zero(vec![reading]) });
    }
    let sensor = context
        .game
        .sensors
        .physical
        .get_mut(&key)
        .expect("it is known");
    // Even if this is refused, the next poll starts afresh.
    let (has_lost, samples) = (sensor.probe.lost() > 0, sensor.probe.drain());
    if has_lost {
        context.sensor_notice(format!(
            "{} '{}' was polled so late that its oldest samples were dropped",
            key.0, key.1
        ))?;
    }
    Ok(
        table! { "data" => readings::from_zero(write(context, &context.game.sensors.physical[&key], &samples)) },
    )
}

fn poll_newest(context: &mut Context) -> Results {
    let (SensorId { sensor_id }, kind, (own, _)) = (
        context.parse()?,
        context.sensor_kind(),
        context.own_vehicle()?,
    );
    let is_it = |((own_kind, _), sensor): &(&Key, &Physical)| {
        *own_kind == kind && f64::from(sensor.id) == sensor_id && sensor.probe.vehicle() == own
    };
    let reading = context
        .game
        .sensors
        .physical
        .iter()
        .find(is_it)
        .map(|(_, sensor)| newest(context, sensor));
    if reading.is_none() {
        context.sensor_notice(format!(
            "this vehicle has no {kind} with the id {sensor_id}"
        ))?;
    }
    Ok(table! { "data" => reading.unwrap_or_default() })
}

/// The `data` of an ad-hoc request; false if its sensor has gone.
pub(super) fn collected(context: &Context, key: &Key, samples: &[Sample]) -> Value {
    match context.game.sensors.physical.get(key) {
        Some(sensor) if key.0 == Kind::Mesh => {
            write(context, sensor, &samples[samples.len().saturating_sub(1)..])
                .pop()
                .into()
        }
        Some(sensor) => write(context, sensor, samples).into_iter().collect(),
        None => false.into(),
    }
}
