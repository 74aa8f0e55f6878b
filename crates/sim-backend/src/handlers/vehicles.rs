//! Vehicles as the game engine sees them: spawning, moving, listing and connecting.

use backend_api::{MAX_VEHICLES, Notice, NoticeKind};
use glam::DQuat;
use sim_core::Placement;
use tcom_protocol::messages::VehiclesMessage;
use tcom_protocol::requests::{
    GetCurrentVehicles, NameOrId, SetLicensePlate, SpawnPlacement, SpawnVehicle,
    StartVehicleConnection, Teleport, UpdateScenario, Vid, WaitForSpawn,
};
use tcom_protocol::{Failure, Table, Value, table};

use super::context::vehicle_not_found;
use super::{Context, Handled, Handler, HandlerResult, parts, scene_tree};
use crate::vehicle_order::{VehicleOrder, describe_config};
use crate::{geometry, lua, prefab, readings};

pub(super) const ALL: &[(&str, Handler)] = &[
    ("SpawnVehicle", spawn),
    ("DespawnVehicle", despawn),
    ("WaitForSpawn", wait_for_spawn),
    ("WaitForVehicleReconnect", wait_for_reconnect),
    ("StartVehicleConnection", start_connection),
    ("GetCurrentVehicles", get_current_vehicles),
    ("GetPlayerVehicleID", get_player_vehicle),
    ("SwitchVehicle", switch_vehicle),
    ("Teleport", teleport),
    ("UpdateScenario", get_vehicle_states),
    ("GetBBoxCorners", get_bounding_box),
    ("SetLicensePlate", set_license_plate),
    ("GetAvailableVehicles", get_available_vehicles),
];

/// Returns the placement that a request's `safe_spawn` flag asks for.
fn placement_for(is_safe_spawn: bool) -> Placement {
    if is_safe_spawn {
        Placement::OnGround
    } else {
        Placement::Exact
    }
}

fn spawn(context: &mut Context) -> HandlerResult {
    let request: SpawnVehicle = context.parse()?;
    if request.name.is_empty() {
        return Err(context.bad_field("name", "must not be empty"));
    }
    context.loaded()?;

    let color = &context.call.request["color"];
    let paint = prefab::paint(color);
    // Old clients send the names of colours. The game ignores those, and so does the mock.
    let is_colour_name = color
        .as_text()
        .is_some_and(|name| name.chars().all(char::is_alphabetic));
    if color.is_truthy() && !is_colour_name && paint.is_none() {
        return Err(context.bad_field("color", "must be 3 or 4 finite numbers"));
    }

    let mut spawn_request = VehicleOrder {
        name: request.name.to_owned(),
        model: request.model.to_owned(),
        license: request.license_text.map(str::to_owned),
        paint,
        ..VehicleOrder::default()
    };
    parts::apply_config_field(context, &mut spawn_request, "partConfig")?;
    let success = if request.replace {
        replace_vehicle(context, &spawn_request, request.replace_vid)?
    } else {
        add_vehicle(context, &spawn_request)?
    };
    Ok(table! { "name" => spawn_request.name, "success" => success })
}

/// Adds a vehicle, and makes it the player's. Returns false if its name is taken.
fn add_vehicle(context: &mut Context, request: &VehicleOrder) -> Result<bool, Failure> {
    let SpawnPlacement {
        pos,
        rot,
        cling,
        safe_spawn,
    } = context.parse()?;
    let pose = context.checked_pose(pos, rot, DQuat::IDENTITY)?;
    let placement = placement_for(safe_spawn.or(cling).unwrap_or(true));
    // The game answers a name that anything in the scene has with `success = false`, and not with
    // an error (ge/extensions/tech/techCore.lua).
    if scene_tree::is_name_taken(context.game, &request.name) {
        return Ok(false);
    }
    if context.game.world.vehicles().len() >= MAX_VEHICLES {
        return Err(Failure::error(format!(
            "A world holds at most {MAX_VEHICLES} vehicles."
        )));
    }

    let (identity, spec, mut notices) = request.fill(&context.installation.content);
    let game = &context.game;
    notices.extend(game.ground_notice(&request.name, &spec, pose, placement));
    context.raise_notices(notices)?;
    let id = context.game.world.spawn(identity, spec, pose, placement);
    context.game.player = Some(id);
    Ok(true)
}

/// Replaces the vehicle `old`, or the player's if none is given, as the game does
/// (ge/extensions/tech/techCore.lua). Returns false if another vehicle has the new name.
fn replace_vehicle(
    context: &mut Context,
    request: &VehicleOrder,
    old: Option<NameOrId>,
) -> Result<bool, Failure> {
    let old_id = match old {
        Some(old) => context.game.find_vehicle(old),
        None => context.game.player,
    };
    let Some(id) = old_id else {
        let old = old.unwrap_or(NameOrId::Name("of the player"));
        return Err(Failure::error(format!(
            "Vehicle '{old}' to be replaced was not found."
        )));
    };
    let id_with_new_name = context.game.world.find_vehicle(&request.name);
    if id_with_new_name.is_some_and(|other| other != id) {
        return Ok(false);
    }

    let (identity, spec, notices) = request.fill(&context.installation.content);
    context.raise_notices(notices)?;
    context.close_vehicle_port(id);
    context.game.replace_vehicle(id, identity, spec);
    Ok(true)
}

fn despawn(context: &mut Context) -> HandlerResult {
    let Vid { vid } = context.parse()?;
    // The game acknowledges an unknown vehicle too (ge/extensions/tech/techCore.lua).
    if let Some(id) = context.game.find_vehicle(vid) {
        context.despawn(id);
    }
    Ok(table! {})
}

/// Answers at once. Spawning takes no time in the mock, so the spawn that the client waits for
/// either is over or will not come.
fn wait_for_spawn(context: &mut Context) -> HandlerResult {
    let (_, vehicle) = context.named_vehicle(context.parse::<WaitForSpawn>()?.name)?;
    Ok(table! { "name" => &vehicle.identity.name, "success" => true })
}

/// Loads the requested Lua extensions into a vehicle, opens its port, and replies with the number
/// of the port.
fn start_connection(context: &mut Context) -> HandlerResult {
    let StartVehicleConnection { vid, exts } = context.parse()?;
    let (id, vehicle) = context.named_vehicle(vid)?;
    let name = vehicle.identity.name.clone();
    lua::load_extensions(context, id, &exts)?;
    let port = context.open_vehicle_port(id, &name)?;
    Ok(table! { "vid" => name, "result" => port })
}

fn wait_for_reconnect(context: &mut Context) -> HandlerResult {
    let (id, vehicle) = context.named_vehicle(context.parse::<WaitForSpawn>()?.name)?;
    // The client ignores this port (beamngpy/api/beamng/vehicles.py), and redials its old one.
    let port = context.listed_vehicle_port(id);
    Ok(table! { "vid" => &vehicle.identity.name, "result" => port.unwrap_or(0) })
}

fn get_current_vehicles(context: &mut Context) -> HandlerResult {
    let GetCurrentVehicles { include_config } = context.parse()?;
    let content = &context.installation.content;
    let dialect = context.call.dialect;
    let mut vehicles = Table::default();
    for (id, vehicle) in context.game.world.vehicles() {
        let identity = &vehicle.identity;
        let description = table! {
            "id" => id.0,
            "name" => &identity.name,
            "model" => &identity.model,
            "port" => context.listed_vehicle_port(id),
            "config" => include_config.then(|| describe_config(identity, content, dialect)),
        };
        vehicles.push(&identity.name, description);
    }

    // An empty table leaves as an empty list, which breaks some clients.
    if vehicles.is_empty() && dialect.needs_empty_maps {
        return Ok(table! { "result" => Value::EmptyMap });
    }
    Ok(table! { "result" => vehicles })
}

fn get_player_vehicle(context: &mut Context) -> HandlerResult {
    if let Some(id) = context.game.player
        && let Some(vehicle) = context.game.world.vehicle(id)
    {
        return Ok(table! { "id" => id.0, "vid" => &vehicle.identity.name });
    }
    // The error text is the game's own (ge/extensions/tech/techCore.lua).
    Err(Failure::error("There is no vehicle"))
}

fn switch_vehicle(context: &mut Context) -> HandlerResult {
    let Vid { vid } = context.parse()?;
    if let Some(id) = context.game.find_vehicle(vid) {
        context.game.player = Some(id);
    } else {
        // The game acknowledges any name (ge/extensions/tech/techCore.lua).
        let message = format!("there is no vehicle '{vid}' to switch to");
        context.raise_notices([Notice::harmless(NoticeKind::Message, message)])?;
    }
    Ok(table! {})
}

fn teleport(context: &mut Context) -> HandlerResult {
    let Teleport {
        vehicle: wanted,
        pos,
        rot,
        reset,
        safe_spawn,
    } = context.parse()?;
    // The game answers an unknown vehicle with `success = false`, keeps the rotation if none is
    // given, and resets the vehicle by default (ge/extensions/tech/techCore.lua).
    let Ok((id, vehicle)) = context.named_vehicle(wanted) else {
        return Ok(table! { "success" => false });
    };
    let pose = context.checked_pose(pos, rot, vehicle.pose().rotation)?;
    let resets = reset.unwrap_or(true);
    let placement = placement_for(safe_spawn);

    let notice = context
        .game
        .ground_notice(&vehicle.identity.name, &vehicle.spec, pose, placement);
    context.raise_notices(notice)?;
    context.game.world.teleport(id, pose, placement, resets);
    Ok(table! { "success" => true })
}

/// Replies with the position, the orientation and the velocity of each named vehicle.
fn get_vehicle_states(context: &mut Context) -> HandlerResult {
    let UpdateScenario { vehicles } = context.parse()?;
    let mut found = vehicles
        .into_iter()
        .map(|vid| context.named_vehicle(vid))
        .collect::<Result<Vec<_>, _>>()?;
    // A vehicle that is named twice must not give the reply two entries with one key.
    found.sort_by_key(|(id, _)| *id);
    found.dedup_by_key(|(id, _)| *id);
    let states: Table = found
        .into_iter()
        .map(|(_, vehicle)| (&vehicle.identity.name, readings::pose_and_velocity(vehicle)))
        .collect();
    Ok(table! { "vehicles" => states })
}

fn get_bounding_box(context: &mut Context) -> HandlerResult {
    let (_, vehicle) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
    Ok(table! { "points" => vehicle.corners().map(geometry::vector) })
}

fn set_license_plate(context: &mut Context) -> HandlerResult {
    let SetLicensePlate { vid, text } = context.parse()?;
    // For this request, the game reports an unknown vehicle as a value error
    // (ge/extensions/tech/techCore.lua).
    let vehicle = context
        .game
        .find_vehicle(vid)
        .and_then(|id| context.game.world.vehicle_mut(id))
        .ok_or_else(|| Failure::value_error(vehicle_not_found(vid)))?;
    vehicle.identity.license = Some(text.to_owned());
    Ok(table! {})
}

fn get_available_vehicles(context: &mut Context) -> HandlerResult {
    let mut models = Table::default();
    for model in context.installation.content.models() {
        let mut configs = Table::default();
        for name in model.configs.keys() {
            let config = table! { "key" => name, "model_key" => &model.key, "name" => name };
            configs.push(name, config);
        }
        let description = table! {
            "key" => &model.key,
            "name" => &model.name,
            "author" => "beamng-mock",
            "type" => &model.class,
            "configurations" => configs,
        };
        models.push(&model.key, description);
    }
    Ok(table! { "vehicles" => models })
}

pub(super) fn handle(context: &mut Context, _: VehiclesMessage) -> Handled {
    super::serve_by_name(context, ALL)
}
