//! `SensorRequest`: the classical sensors, which need no setting up.

use tcom_protocol::requests::SensorRequest;
use tcom_protocol::{Failure, Notice, NoticeKind, Origin, Table, table};

use super::{Context, Handler, Results};
use crate::readings;

/// A reading is far larger than the request for it.
const MAX_SENSORS_PER_POLL: usize = 256;

pub(super) const ALL: &[(&str, Handler)] = &[("SensorRequest", poll)];

fn poll(context: &mut Context) -> Results {
    let SensorRequest { sensors } = context.parse()?;
    if sensors.len() > MAX_SENSORS_PER_POLL {
        return Err(context.bad_field("sensors", &format!("must hold at most {MAX_SENSORS_PER_POLL} sensors")));
    }
    let mut data = Table::with_capacity(sensors.len());
    for (name, sensor) in sensors {
        let reading = read(context, sensor.kind)?;
        if reading.is_none() {
            // The game leaves out what it does not know, too.
            let port = if context.call.origin == Origin::Ge { "the game-engine port" } else { "a vehicle's port" };
            let message = format!("sensor type '{}' gives no reading on {port}", sensor.kind);
            context.raise([Notice::new(NoticeKind::Sensor, message)])?;
        }
        data.push(name.to_owned(), reading);
    }
    Ok(table! { "data" => data })
}

fn read(context: &mut Context, kind: &str) -> Result<Option<Table>, Failure> {
    let time_s = context.game.world.time_s();
    if context.call.origin == Origin::Ge {
        let timer = || {
            let loaded = context.game.scenario().ok_or_else(|| Failure::error("The Timer sensor needs a scenario."))?;
            Ok(table! { "time" => loaded.started_at_s.map_or(0.0, |started_at_s| time_s - started_at_s) })
        };
        return (kind == "Timer").then(timer).transpose();
    }
    let (_, vehicle) = context.own_vehicle()?;
    Ok(match kind {
        "State" => Some(readings::state(vehicle, time_s)),
        "Electrics" => Some(readings::electrics(vehicle)),
        "GForces" => Some(readings::g_forces(vehicle)),
        "Damage" => Some(readings::damage(vehicle)),
        _ => None,
    })
}
