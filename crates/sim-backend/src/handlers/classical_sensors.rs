//! The classical sensors, which a `SensorRequest` reads without opening them.

use backend_api::Origin;
use tcom_protocol::Failure;
use tcom_protocol::messages::{
    ClassicalReading, ClassicalSensorType, ClassicalSensorsMessage, Data, ElectricsReading, Map,
    PolledSensor, SensorRequestArgs, TimerReading,
};

use super::compat::legacy_camera::{self, LegacyCameraReading};
use super::compat::legacy_imu;
use super::context::acknowledge;
use super::{Context, Handled, Response};
use crate::readings;

/// The maximum number of sensors in one poll. A reading is far larger than the request for it.
const MAX_SENSORS_PER_POLL: usize = 256;

pub(super) fn handle(context: &mut Context, message: ClassicalSensorsMessage) -> Handled {
    use ClassicalSensorsMessage::*;
    match message {
        SensorRequest(message) => context.serve(message, poll),
        AddIMUPosition(message) => context.serve(message, legacy_imu::add_imu),
        AddIMUNode(message) => context.serve(message, legacy_imu::add_imu),
        RemoveIMU(message) => context.serve(message, legacy_imu::remove_imu),
        CloseShmem(message) => context.serve(message, acknowledge),
    }
}

/// Reads the sensors in the order of their names. The readings of cameras come last, since they are
/// rendered on another thread.
fn poll(
    context: &mut Context,
    args: SensorRequestArgs,
) -> Result<Response<Data<Map<ClassicalReading>>>, Failure> {
    if args.sensors.len() > MAX_SENSORS_PER_POLL {
        let rule = format!("must hold at most {MAX_SENSORS_PER_POLL} sensors");
        return Err(context.bad_field("sensors", &rule));
    }

    let is_engine_port = context.call.origin == Origin::Ge;
    let mut data = Map::with_capacity(args.sensors.len());
    let mut cameras = Vec::new();
    for (name, sensor) in args.sensors {
        let reading = if is_engine_port {
            match sensor.sensor_type() {
                Some(ClassicalSensorType::Timer) => Some(read_timer(context)?),
                Some(ClassicalSensorType::Camera) => {
                    let camera = LegacyCameraReading::take(context, &args.descriptions[name])?;
                    cameras.push((name.to_owned(), camera));
                    continue;
                }
                _ => None,
            }
        } else {
            read_vehicle_sensor(context, &sensor)?
        };
        if let Some(reading) = reading {
            data.push(name.to_owned(), reading);
            continue;
        }

        // The game also leaves an unknown sensor out (vehicle/extensions/tech/techCore.lua).
        let port = if is_engine_port {
            "the game-engine port"
        } else {
            "a vehicle's port"
        };
        let type_name = sensor.type_name;
        let message = format!("sensor type '{type_name}' gives no reading on {port}");
        context.raise_sensor_notice(message)?;
    }
    if cameras.is_empty() {
        return Ok(Response::Now(Data(data)));
    }
    legacy_camera::respond(context, data, cameras)
}

fn read_timer(context: &Context) -> Result<ClassicalReading, Failure> {
    let Some(loaded) = context.game.scenario() else {
        return Err(Failure::error("The Timer sensor needs a scenario."));
    };
    let time_s = match &loaded.race {
        Some(race) => race.timer_s(&context.game.world),
        None => 0.0,
    };
    Ok(ClassicalReading::Timer(TimerReading { time_s }))
}

/// Reads a sensor of the port's vehicle. Returns `None` for a type that vehicles do not have.
fn read_vehicle_sensor(
    context: &mut Context,
    sensor: &PolledSensor,
) -> Result<Option<ClassicalReading>, Failure> {
    use ClassicalSensorType::*;

    let time_s = context.game.world.time_s();
    let vehicle = context.port_vehicle()?;
    let reading = match sensor.sensor_type() {
        Some(State) => ClassicalReading::State(readings::state(vehicle, time_s)),
        Some(GForces) => ClassicalReading::GForces(readings::g_forces(vehicle)),
        Some(Damage) => ClassicalReading::Damage(readings::damage(vehicle)),
        Some(Electrics) => {
            let mut values = readings::electrics(vehicle);
            values.extend(context.port_session()?.custom_electrics.clone());
            ClassicalReading::Electrics(ElectricsReading {
                reading_type: Electrics.into(),
                values,
            })
        }
        Some(Imu) => {
            let name = sensor.name.unwrap_or_default();
            ClassicalReading::Imu(legacy_imu::read_imu(context, name)?)
        }
        Some(Timer | Camera) | None => return Ok(None),
    };
    Ok(Some(reading))
}
