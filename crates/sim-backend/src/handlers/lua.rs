//! Lua chunks, and the requests that only Lua's API makes.
//!
//! The mock's version of the game's Lua API is written in Lua, and acts on the game by making
//! requests. [`serve_lua`] serves those with the handlers of [`LUA_API`], or else with the handlers
//! that serve clients.

use backend_api::{Call, Notice, NoticeKind, Origin};
use glam::DVec3;
use serde::Deserialize;
use sim_core::render::WorldSnapshot;
use sim_core::sensors::{Mount, Noise, Powertrain, RenderInput};
use sim_core::{Fuel, GearboxKind, Placement, Pose, VehicleId};
use tcom_protocol::messages::{LuaMessage, Port};
use tcom_protocol::requests::{Count, NameOrId, Speed, Vid, Within};
use tcom_protocol::{
    Dialect, Failure, Reply, Request, Table, Value, literal, msgpack, printable, table,
};

use super::context::vehicle_key;
use super::{Context, Handled, Handler, HandlerResult, ai, call_handler, captures, scene_tree};
use crate::content::Side;
use crate::geometry::vector;
use crate::logging::{WHEELS, wheel};
use crate::lua::{Outcome, Owner};
use crate::{geometry, lua, readings};

pub(super) const ALL: &[(&str, Handler)] = &[
    ("QueueLuaCommandGE", run_chunk),
    ("QueueLuaCommandVE", run_chunk),
];

fn run_chunk(context: &mut Context) -> HandlerResult {
    let chunk = context.call.request["chunk"].clone();
    if chunk.as_bytes().is_none() {
        return Err(context.bad_field("chunk", "must be text"));
    }
    let wants_result = context.field("resp")?;
    match lua::run_chunk(context, context.origin_vehicle_id(), chunk, wants_result)? {
        Outcome::Done(result) => Ok(table! { "resp" => result }),
        Outcome::NotCompiled => {
            // The game's reply to such a chunk has no fields at all, not even a type.
            context.legacy_response = Some(super::Response::Raw(vec![Reply(table! {})]));
            Ok(table! {})
        }
    }
}

/// The handlers of the requests that only Lua's API makes. Clients cannot reach them.
const LUA_API: &[(&str, Handler)] = &[
    ("Notice", |context| {
        let text: &str = context.field("text")?;
        context.raise_notices([Notice::new(NoticeKind::Lua, text)])?;
        Ok(table! {})
    }),
    ("Log", |context| {
        let text = String::from_utf8_lossy(text_bytes(context));
        tracing::info!("lua: {}", printable(&text));
        Ok(table! {})
    }),
    ("Time", |context| {
        Ok(table! { "time" => context.game.world.time_s() })
    }),
    ("Setting", |context| {
        let key: &str = context.field("key")?;
        Ok(table! { "value" => context.game.settings.get(key).cloned() })
    }),
    ("Level", |context| {
        Ok(table! { "name" => context.game.loaded.as_ref().map(|loaded| &loaded.level.name) })
    }),
    ("DecodeJson", |context| {
        // The parser reads only maps, so the text is wrapped in one. Text that is not a single
        // value gives an empty reply.
        let wrapped = [b"{'value':", text_bytes(context), b"}"].concat();
        match literal::read(&wrapped) {
            Ok(fields) if fields.entries().len() == 1 => Ok(fields),
            _ => Ok(table! {}),
        }
    }),
    ("Module", |context| {
        let modules = &context.installation.content.modules;
        let side = Side::of(context.origin_vehicle_id());
        let name = context.field("name")?;
        let module = if context.field("isExtension")? {
            modules.extension(side, name)
        } else {
            modules.required(side, name)
        };
        match module {
            Some((path, source)) => Ok(table! { "path" => path, "source" => source }),
            None => Ok(table! {}),
        }
    }),
    ("AutomaticExtensions", |context| {
        let side = Side::of(context.origin_vehicle_id());
        let names = context.installation.content.modules.automatic(side);
        Ok(table! { "names" => names.collect::<Value>() })
    }),
    ("Enqueue", |context| {
        let id: Option<u32> = context.field("vid")?;
        let chunk = context.field("chunk")?;
        context.game.scripting.enqueue(id.map(VehicleId), chunk)?;
        Ok(table! {})
    }),
    ("Inspect", |context| {
        let wanted: NameOrId = context.field("name")?;
        Ok(table! { "object" => scene_tree::describe_for_lua(context.game, wanted) })
    }),
    ("Cast", cast_ray),
    ("Reset", |context| {
        let (id, vehicle) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
        let pose = vehicle.reset_pose;
        let world = &mut context.game.world;
        world.teleport(id, pose, Placement::Exact, true);
        Ok(table! {})
    }),
    ("Electrics", |context| {
        Ok(table! { "values" => readings::electrics(context.port_vehicle()?) })
    }),
    ("SetOwnElectrics", |context| {
        const MAX_BYTES: usize = 64 << 10;
        let values = context.call.request["values"]
            .as_table()
            .cloned()
            .unwrap_or_default();
        if msgpack::encode(&values, &Dialect::default()).len() > MAX_BYTES {
            return Err(Failure::error(format!(
                "the keys added to electrics.values hold over {MAX_BYTES} bytes"
            )));
        }
        context.port_session()?.custom_electrics = values;
        Ok(table! {})
    }),
    ("SetRouteSpeed", |context| {
        let speed: Option<Speed> = context.field("speed")?;
        let mode = match context.field::<Option<&str>>("mode")? {
            Some(name) => Some(ai::parse_speed_mode(context, Some(name))?),
            None => None,
        };
        let settings = &mut context.port_vehicle()?.driver.settings;
        if let Some(speed) = speed {
            settings.speed_mps = speed.0;
        }
        if let Some(mode) = mode {
            settings.speed_mode = mode;
        }
        Ok(table! {})
    }),
    ("Machinery", describe_machinery),
    ("Equip", set_equipment),
    ("Push", |context| {
        let velocity: [Within<-1000, 1000>; 3] = context.field("velocity")?;
        let duration: Within<0, 1_000_000> = context.field("dt")?;
        let velocity_mps = velocity.map(|component| component.0).into();
        context
            .port_vehicle()?
            .push_to_velocity(velocity_mps, duration.0);
        Ok(table! {})
    }),
    ("BreakPanels", |context| {
        /// The energy that each side absorbs. It wrecks the bumpers, and bends all other panels.
        const ENERGY_J_PER_KG: f64 = 20.0;
        let vehicle = context.port_vehicle()?;
        let energy_j = ENERGY_J_PER_KG * vehicle.spec.mass_kg;
        for direction in [DVec3::X, DVec3::NEG_X, DVec3::Y, DVec3::NEG_Y] {
            vehicle.damage.absorb(energy_j, direction);
        }
        Ok(table! {})
    }),
];

/// Returns the field `text` as bytes, since a Lua string need not be UTF-8.
fn text_bytes<'a>(context: &Context<'a>) -> &'a [u8] {
    let text = &context.call.request["text"];
    text.as_bytes().unwrap_or_default()
}

/// Returns what a request costs beyond an ordinary one, as a number of Lua instructions.
fn extra_instructions(context: &Context, request_type: &str) -> u64 {
    // Some requests visit every vehicle and object in the world.
    let world = &context.game.world;
    let scan_cost = (world.vehicles().len() + world.scene().objects().len()) as u64;
    match request_type {
        "Cast" | "SpawnVehicle" | "Teleport" | "Reset" | "SetPartConfig" | "DriveUsingPath"
        | "SetAiLine" => 20_000 + scan_cost,
        "Inspect" | "FindObjectsClass" | "RemoveObject" | "TeleportScenarioObject" => scan_cost,
        "Log" => 3000,
        _ => 0,
    }
}

/// Serves a request of Lua's API, as if it had come from a client of the newest release.
///
/// `outer` is the context in which the chunk runs, and `owner` is the vehicle whose Lua state runs
/// it, if any. Returns the fields of the reply or the error's text, and the number of instructions
/// to charge to the chunk's budget beyond the usual.
pub fn serve_lua(
    outer: &mut Context,
    owner: Owner,
    request: Request,
) -> (Result<Table, String>, u64) {
    let request_type = request.kind().unwrap_or_default();
    let entry = request.declaration();
    let is_for_engine = entry.is_some_and(|entry| entry.port == Port::Ge);
    let origin = match owner {
        Some(id) if !is_for_engine => Origin::Vehicle(vehicle_key(id)),
        _ => Origin::Ge,
    };
    let call = Call {
        request: &request,
        origin,
        sender: outer.call.sender,
        dialect: &Dialect::default(),
    };
    let mut context = outer.nested(call);

    let api_handler = LUA_API
        .iter()
        .chain(captures::LUA_API)
        .find(|(name, _)| *name == request_type)
        .map(|(_, handler)| *handler);
    let result = match (api_handler, request.message_type()) {
        (Some(handler), _) => handler(&mut context),
        (None, Some(message)) => call_handler(&mut context, message)
            .and_then(|response| response.finish(&context.installation.render_pool)),
        (None, None) => Err(Failure::error(format!(
            "'{request_type}' is no request of the API"
        ))),
    };
    (
        result.map_err(|failure| failure.to_string()),
        extra_instructions(&context, request_type),
    )
}

/// Casts a ray through the level, ignoring vehicles. The reply is empty if nothing is hit.
fn cast_ray(context: &mut Context) -> HandlerResult {
    let position = geometry::position(context.field("from")?)
        .map_err(|rule| context.bad_field("from", &rule))?;
    let Some(forward) = DVec3::from(context.field::<[f64; 3]>("direction")?).try_normalize() else {
        return Ok(table! {});
    };
    let range_m = context.field::<f64>("range")?.clamp(0.01, 1e6);

    let mount = Mount {
        position,
        forward,
        up: DVec3::Z,
    };
    let input = RenderInput {
        snapshot: WorldSnapshot::without_vehicles(&context.game.world).into(),
        sensor_pose: mount.sensor_pose(Pose::at(DVec3::ZERO)),
        velocity_mps: DVec3::ZERO,
        noise: Noise::OFF,
    };
    let Some((distance_m, normal)) = input.cast_ray(range_m) else {
        return Ok(table! {});
    };
    Ok(table! { "distance" => distance_m, "normal" => vector(normal) })
}

/// Describes the inputs, the wheels and the powertrain of the port's vehicle.
fn describe_machinery(context: &mut Context) -> HandlerResult {
    let vehicle = context.port_vehicle()?;
    let spec = &vehicle.spec;
    let inputs = vehicle.controls.commanded();
    let wheel_count = if spec.has_wheels() { WHEELS.len() } else { 0 };
    let wheels: Value = (0..wheel_count)
        .map(|index| wheel(vehicle, index))
        .collect();
    Ok(table! {
        "inputs" => table! {
            "throttle" => inputs.throttle,
            "brake" => inputs.brake,
            "steering" => inputs.steering,
            "clutch" => inputs.clutch,
            "parkingbrake" => inputs.parking_brake,
        },
        "wheels" => wheels,
        "devices" => readings::powertrain(&Powertrain::of(vehicle)),
        "gearbox" => match spec.gearbox {
            GearboxKind::Manual => "manualGearbox",
            GearboxKind::Automatic => "automaticGearbox",
            GearboxKind::DualClutch => "dctGearbox",
        },
        "isElectric" => spec.fuel == Fuel::Electric,
        "steeringWheelLock" => spec.steering_wheel_lock_deg,
    })
}

/// The request that switches a vehicle's equipment. A missing field leaves its switch alone.
#[derive(Deserialize)]
struct Equip {
    horn: Option<bool>,
    abs: Option<bool>,
    ignition: Option<Count<0, 3>>,
}

fn set_equipment(context: &mut Context) -> HandlerResult {
    let request: Equip = context.parse()?;
    let vehicle = context.port_vehicle()?;
    if let Some(is_on) = request.horn {
        vehicle.equipment.is_horn_on = is_on;
    }
    if let Some(is_on) = request.abs {
        vehicle.equipment.is_abs_on = is_on;
    }
    if let Some(Count(level)) = request.ignition {
        vehicle.set_ignition_level(level);
    }
    Ok(table! {})
}

pub(super) fn handle(context: &mut Context, _: LuaMessage) -> Handled {
    super::serve_by_name(context, ALL)
}
