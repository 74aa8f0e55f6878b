//! `SensorRequest`: the classical sensors, among them the IMU of clients up to 1.28.

use glam::DVec3;
use sim_core::sensors::Mesh;
use tcom_protocol::requests::{AddImu, SensorName, SensorQuery, SensorRequest};
use tcom_protocol::{Failure, Notice, NoticeKind, Origin, Request, Table, table};

use super::polled_camera::{MAX_PIXELS, Picture};
use super::{Context, Handler, Results, opening};
use crate::readings;

/// A reading is far larger than the request for it.
const MAX_SENSORS_PER_POLL: usize = 256;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("SensorRequest", poll),
    ("AddIMUPosition", add_imu),
    ("AddIMUNode", add_imu),
    ("RemoveIMU", remove_imu),
];

fn poll(context: &mut Context) -> Results {
    let SensorRequest { sensors } = context.parse()?;
    if sensors.len() > MAX_SENSORS_PER_POLL {
        return Err(context.bad_field(
            "sensors",
            &format!("must hold at most {MAX_SENSORS_PER_POLL} sensors"),
        ));
    }
    let (mut data, mut pictures) = (Table::with_capacity(sensors.len()), Vec::new());
    for (name, sensor) in sensors {
        if sensor.kind == "Camera" && context.call.origin == Origin::Ge {
            let mut camera = Request(
                context.call.request.0["sensors"][name]
                    .as_table()
                    .cloned()
                    .unwrap_or_default(),
            );
            camera.0.set("type", "SensorRequest");
            pictures.push((name.to_owned(), Picture::take(context, camera.parse()?)?));
            continue;
        }
        let reading = read(context, &sensor)?;
        if reading.is_none() {
            // The game leaves out what it does not know, too.
            let port = if context.call.origin == Origin::Ge {
                "the game-engine port"
            } else {
                "a vehicle's port"
            };
            let message = format!("sensor type '{}' gives no reading on {port}", sensor.kind);
            context.raise([Notice::new(NoticeKind::Sensor, message)])?;
        }
        data.push(name.to_owned(), reading);
    }
    if pictures.is_empty() {
        return Ok(table! { "data" => data });
    }
    if pictures
        .iter()
        .map(|(_, picture)| picture.camera.size[0] * picture.camera.size[1])
        .sum::<usize>()
        > MAX_PIXELS
    {
        return Err(context.bad_field(
            "sensors",
            &format!("must have at most {MAX_PIXELS} pixels in all"),
        ));
    }
    context.render(move || {
        data.extend(
            pictures
                .into_iter()
                .map(|(name, picture)| (name, picture.render())),
        );
        Ok(table! { "data" => data })
    })
}

fn read(
    context: &mut Context,
    &SensorQuery { kind, name }: &SensorQuery,
) -> Result<Option<Table>, Failure> {
    let time_s = context.game.world.time_s();
    if context.call.origin == Origin::Ge {
        let timer = || {
            let loaded = context
                .game
                .scenario()
                .ok_or_else(|| Failure::error("The Timer sensor needs a scenario."))?;
            Ok(
                table! { "time" => loaded.started_at_s.map_or(0.0, |started_at_s| time_s - started_at_s) },
            )
        };
        return (kind == "Timer").then(timer).transpose();
    }
    if kind == "IMU" {
        return read_imu(context, name.unwrap_or_default()).map(Some);
    }
    if kind == "Electrics" {
        let mut values = readings::electrics(context.own_vehicle()?.1);
        values.extend(context.own_fittings()?.own_electrics.clone());
        return Ok(Some(table! { "type" => "Electrics", "values" => values }));
    }
    let (_, vehicle) = context.own_vehicle()?;
    Ok(match kind {
        "State" => Some(readings::state(vehicle, time_s)),
        "GForces" => Some(readings::g_forces(vehicle)),
        "Damage" => Some(readings::damage(vehicle)),
        _ => None,
    })
}

/// Clients add it again at every connect, so a known name is no mistake.
fn add_imu(context: &mut Context) -> Results {
    let AddImu { name, pos, node } = context.parse()?;
    let (id, mesh) = context
        .own_vehicle()
        .map(|(id, vehicle)| (id, Mesh::of(&vehicle.spec)))?;
    let place = match (pos, node.and_then(|node| mesh.place(node))) {
        (Some(pos), _) => opening::position(context, "pos", pos)? + mesh.reference_m(),
        (None, Some(place)) => place,
        (None, None) => {
            let node = node.ok_or_else(|| context.bad_field("pos", "or 'node' must be given"))?;
            context.sensor_notice(format!(
                "there is no node {node}, so IMU '{name}' sits at the reference point"
            ))?;
            mesh.reference_m()
        }
    };
    if !context
        .game
        .sensors
        .old_imus
        .contains_key(&(id, name.to_owned()))
    {
        opening::make_room(context, None)?;
    }
    context
        .game
        .sensors
        .old_imus
        .insert((id, name.to_owned()), place);
    Ok(table! {})
}

fn remove_imu(context: &mut Context) -> Results {
    let (SensorName { name }, (id, _)) = (context.parse()?, context.own_vehicle()?);
    let removed = context.game.sensors.old_imus.remove(&(id, name.to_owned()));
    removed
        .map(|_| table! {})
        .ok_or_else(|| Failure::value_error(format!("Unknown IMU: {name}")))
}

/// Along the vehicle's axes. As in the game, `a` is the rate of turn and `g` the acceleration.
fn read_imu(context: &mut Context, name: &str) -> Results {
    let (id, motion) = context
        .own_vehicle()
        .map(|(id, vehicle)| (id, vehicle.motion()))?;
    let place = context.game.sensors.old_imus.get(&(id, name.to_owned()));
    let place = motion
        .pose
        .to_world(*place.ok_or_else(|| Failure::error(format!("Unknown IMU: {name}")))?);
    let [a, g]: [DVec3; 2] = [motion.spin_rad_per_s, motion.acceleration_at(place)]
        .map(|vector| motion.pose.rotation.conjugate() * vector);
    Ok(
        table! { "name" => name.to_owned(), "aX" => a.x, "aY" => a.y, "aZ" => a.z, "gX" => g.x, "gY" => g.y, "gZ" => g.z },
    )
}
