//! Lua chunks, and the requests that only Lua's API makes.

use glam::DVec3;
use serde::Deserialize;
use sim_core::optics::Snapshot;
use sim_core::sensors::{Mount, Noise, Powertrain, Shot};
use sim_core::{GearboxKind, Placement, Pose, VehicleId};
use tcom_protocol::catalogue::{self, Port};
use tcom_protocol::requests::{Count, NameOrId, Speed, Vid, Within};
use tcom_protocol::{
    Call, Dialect, Failure, Notice, NoticeKind, Origin, Reply, Request, Table, Value, msgpack,
    printable, table,
};

use super::{Context, Handler, Results, ai, captures, key, scene};
use crate::content::Side;
use crate::geometry::{self, vector};
use crate::logging::{WHEELS, wheel};
use crate::lua::{self, Outcome, Owner};
use crate::readings;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("QueueLuaCommandGE", run_chunk),
    ("QueueLuaCommandVE", run_chunk),
];

fn run_chunk(context: &mut Context) -> Results {
    let chunk = context.call.request.0["chunk"].clone();
    chunk
        .as_bytes()
        .ok_or_else(|| context.bad_field("chunk", "must be text"))?;
    match lua::run_chunk(context, context.owner(), chunk, context.field("resp")?)? {
        Outcome::Done(result) => return Ok(table! { "resp" => result }),
        Outcome::NotCompiled => context.verbatim = Some(vec![Reply(table! {})]),
    }
    Ok(table! {})
}

const OF_THE_API: &[(&str, Handler)] = &[
    ("Notice", |context| {
        context
            .raise([Notice::new(NoticeKind::Lua, context.field::<&str>("text")?)])
            .map(|()| table! {})
    }),
    ("Log", |context| {
        tracing::info!(
            "lua: {}",
            printable(&String::from_utf8_lossy(
                context.call.request.0["text"]
                    .as_bytes()
                    .unwrap_or_default()
            ))
        );
        Ok(table! {})
    }),
    ("Time", |context| {
        Ok(table! { "time" => context.game.world.time_s() })
    }),
    ("Setting", |context| {
        Ok(table! { "value" => context.game.settings.get(context.field::<&str>("key")?).cloned() })
    }),
    ("Level", |context| {
        Ok(table! { "name" => context.game.loaded.as_ref().map(|loaded| &loaded.level.name) })
    }),
    ("DecodeJson", |context| {
        let wrapped = [
            b"{'value':",
            context.call.request.0["text"]
                .as_bytes()
                .unwrap_or_default(),
            b"}",
        ]
        .concat();
        Ok(tcom_protocol::literal::read(&wrapped)
            .ok()
            .filter(|read| read.entries().len() == 1)
            .unwrap_or_default())
    }),
    ("Module", |context| {
        let (modules, side) = (
            &context.installation.content.modules,
            Side::of(context.owner()),
        );
        let name = context.field("name")?;
        let found = if context.field("isExtension")? {
            modules.extension(side, name)
        } else {
            modules.required(side, name)
        };
        Ok(found
            .map(|(path, source)| table! { "path" => path, "source" => source })
            .unwrap_or_default())
    }),
    ("AutomaticExtensions", |context| {
        Ok(
            table! { "names" => context.installation.content.modules.automatic(Side::of(context.owner())).collect::<Value>() },
        )
    }),
    ("Enqueue", |context| {
        let (id, chunk): (Option<u32>, _) = (context.field("vid")?, context.field("chunk")?);
        context
            .game
            .scripting
            .enqueue(id.map(VehicleId), chunk)
            .map(|()| table! {})
    }),
    ("Inspect", |context| {
        Ok(table! { "object" => scene::inspect(context.game, context.field::<NameOrId>("name")?) })
    }),
    ("Cast", cast),
    ("Reset", |context| {
        let (id, pose) = context
            .named_vehicle(context.parse::<Vid>()?.vid)
            .map(|(id, vehicle)| (id, vehicle.reset_pose))?;
        context
            .game
            .world
            .teleport(id, pose, Placement::Exact, true);
        Ok(table! {})
    }),
    ("Electrics", |context| {
        Ok(table! { "values" => readings::electrics(context.own_vehicle()?.1) })
    }),
    ("SetOwnElectrics", |context| {
        const MAX_BYTES: usize = 64 << 10;
        let values = context.call.request.0["values"]
            .as_table()
            .cloned()
            .unwrap_or_default();
        if msgpack::encode(&values, &Dialect::default()).len() > MAX_BYTES {
            return Err(Failure::error(format!(
                "the keys added to electrics.values hold over {MAX_BYTES} bytes"
            )));
        }
        context.own_fittings()?.own_electrics = values;
        Ok(table! {})
    }),
    ("SetRouteSpeed", |context| {
        let (speed, mode): (Option<Speed>, Option<&str>) =
            (context.field("speed")?, context.field("mode")?);
        let mode = mode
            .map(|mode| ai::speed_mode(context, Some(mode)))
            .transpose()?;
        let settings = &mut context.own_vehicle()?.1.driver.settings;
        (settings.speed_mps, settings.speed_mode) = (
            speed.map_or(settings.speed_mps, |speed| speed.0),
            mode.unwrap_or(settings.speed_mode),
        );
        Ok(table! {})
    }),
    ("Machinery", machinery),
    ("Equip", equip),
    ("Push", |context| {
        let (velocity, span): ([Within<-1000, 1000>; 3], Within<0, 1_000_000>) =
            (context.field("velocity")?, context.field("dt")?);
        context
            .own_vehicle()?
            .1
            .push_to_velocity(velocity.map(|part| part.0).into(), span.0);
        Ok(table! {})
    }),
    ("BreakPanels", |context| {
        /// Enough to wreck the bumpers, and to bend all else.
        const J_PER_KG: f64 = 20.0;
        let (_, vehicle) = context.own_vehicle()?;
        for side in [DVec3::X, DVec3::NEG_X, DVec3::Y, DVec3::NEG_Y] {
            vehicle.damage.absorb(J_PER_KG * vehicle.spec.mass_kg, side);
        }
        Ok(table! {})
    }),
];

/// The work of a request beyond the usual, in Lua's instructions.
fn extra_units(context: &Context, kind: &str) -> u64 {
    let things =
        (context.game.world.vehicles().len() + context.game.world.land().objects().len()) as u64;
    match kind {
        "Cast" | "SpawnVehicle" | "Teleport" | "Reset" | "SetPartConfig" | "DriveUsingPath"
        | "SetAiLine" => 20_000 + things,
        "Inspect" | "FindObjectsClass" | "RemoveObject" | "TeleportScenarioObject" => things,
        "Log" => 3000,
        _ => 0,
    }
}

/// Serves a request of Lua's API, as if it had come from a client of the newest release.
pub fn serve_lua(
    outer: &mut Context,
    owner: Owner,
    request: Request,
) -> (Result<Table, String>, u64) {
    let (kind, entry) = (
        request.kind().unwrap_or_default(),
        catalogue::lookup(&request),
    );
    let is_for_engine = entry.is_some_and(|entry| entry.port == Port::Ge);
    let origin = owner
        .filter(|_| !is_for_engine)
        .map_or(Origin::Ge, |id| Origin::Vehicle(key(id)));
    let call = Call {
        request: &request,
        origin,
        socket: outer.call.socket,
        dialect: &Dialect::default(),
    };
    let mut context = Context::new(outer.game, outer.installation, call, outer.host);
    let own = OF_THE_API
        .iter()
        .chain(captures::OF_THE_API)
        .find(|(name, _)| *name == kind)
        .map(|(_, handler)| *handler);
    let results = match own.or_else(|| super::handler(entry?)) {
        Some(handler) => handler(&mut context),
        None => Err(Failure::error(format!("'{kind}' is no request of the API"))),
    };
    (
        results.map_err(|failure| failure.to_string()),
        extra_units(&context, kind),
    )
}

fn cast(context: &mut Context) -> Results {
    let position = geometry::position(context.field("from")?)
        .map_err(|rule| context.bad_field("from", &rule))?;
    let Some(forward) = DVec3::from(context.field::<[f64; 3]>("direction")?).try_normalize() else {
        return Ok(table! {});
    };
    let (snapshot, eye) = (
        Snapshot::of_level(&context.game.world).into(),
        Mount {
            position,
            forward,
            up: DVec3::Z,
        }
        .eye(Pose::at(DVec3::ZERO)),
    );
    let range_m = context.field::<f64>("range")?.clamp(0.01, 1e6);
    let hit = Shot {
        snapshot,
        eye,
        velocity_mps: DVec3::ZERO,
        noise: Noise::OFF,
    }
    .cast(range_m);
    Ok(hit
        .map(|(distance_m, normal)| table! { "distance" => distance_m, "normal" => vector(normal) })
        .unwrap_or_default())
}

fn machinery(context: &mut Context) -> Results {
    let (_, vehicle) = context.own_vehicle()?;
    let (inputs, spec) = (vehicle.controls.commanded(), &vehicle.spec);
    let devices = Powertrain::of(vehicle).devices();
    Ok(table! {
        "inputs" => table! {
            "throttle" => inputs.throttle, "brake" => inputs.brake, "steering" => inputs.steering,
            "clutch" => inputs.clutch, "parkingbrake" => inputs.parking_brake,
        },
        "wheels" => (0..WHEELS.len()).filter(|_| spec.has_wheels()).map(|number| wheel(vehicle, number)).collect::<Value>(),
        "devices" => devices.iter().map(|device| (device.name, readings::device(device))).collect::<Table>(),
        "gearbox" => match spec.gearbox {
            GearboxKind::Manual => "manualGearbox",
            GearboxKind::Automatic => "automaticGearbox",
            GearboxKind::DualClutch => "dctGearbox",
        },
        "isElectric" => spec.fuel == sim_core::Fuel::Electric,
        "steeringWheelLock" => spec.steering_wheel_lock_deg,
    })
}

#[derive(Deserialize)]
struct Equip {
    horn: Option<bool>,
    abs: Option<bool>,
    ignition: Option<Count<0, 3>>,
}

fn equip(context: &mut Context) -> Results {
    let (
        Equip {
            horn,
            abs,
            ignition,
        },
        (_, vehicle),
    ) = (context.parse()?, context.own_vehicle()?);
    let equipment = &mut vehicle.equipment;
    (equipment.is_horn_on, equipment.is_abs_on) = (
        horn.unwrap_or(equipment.is_horn_on),
        abs.unwrap_or(equipment.is_abs_on),
    );
    ignition
        .into_iter()
        .for_each(|Count(level)| vehicle.set_ignition_level(level));
    Ok(table! {})
}
