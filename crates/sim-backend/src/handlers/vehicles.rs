//! Vehicles as the game engine sees them: spawning, moving, listing and connecting.

use backend_api::{MAX_VEHICLES, Notice, NoticeKind};
use glam::DQuat;
use sim_content::{SpawnRequest, VehicleModel, describe_config, parse_paint};
use sim_core::{GameRelease, Placement, Vehicle, VehicleId};
use tcom_protocol::messages::{
    Ack, AvailableConfig, AvailableModel, AvailableVehiclesReply, BBoxCornersReply, CurrentVehicle,
    CurrentVehicles, CurrentVehiclesReply, GetCurrentVehiclesArgs, NameOrId, NoArgs,
    PlayerVehicleReply, SetLicensePlateArgs, SpawnPlacement, SpawnTarget, SpawnVehicleArgs,
    StartVehicleConnectionArgs, TeleportArgs, TeleportReply, UpdateScenarioArgs,
    UpdateScenarioReply, VehicleArgs, VehicleConnectionReply, VehicleSpawnedReply, VehiclesMessage,
    WaitForVehicleArgs,
};
use tcom_protocol::{Failure, Value};

use super::context::vehicle_not_found;
use super::{Context, Handled, compat, scene_tree};
use crate::readings;

/// The author of every model and configuration.
const AUTHOR: &str = "beamng-mock";

pub(super) fn handle(context: &mut Context, message: VehiclesMessage) -> Handled {
    use VehiclesMessage::*;
    match message {
        SpawnVehicle(message) => context.serve(message, spawn),
        DespawnVehicle(message) => context.serve(message, despawn),
        WaitForSpawn(message) => context.serve(message, wait_for_spawn),
        WaitForVehicleReconnect(message) => context.serve(message, wait_for_reconnect),
        StartVehicleConnection(message) => context.serve(message, start_connection),
        GetCurrentVehicles(message) => context.serve(message, get_current_vehicles),
        GetPlayerVehicleID(message) => context.serve(message, get_player_vehicle),
        SwitchVehicle(message) => context.serve(message, switch_vehicle),
        Teleport(message) => context.serve(message, teleport),
        UpdateScenario(message) => context.serve(message, get_vehicle_states),
        GetBBoxCorners(message) => context.serve(message, get_bounding_box),
        SetLicensePlate(message) => context.serve(message, set_license_plate),
        GetAvailableVehicles(message) => context.serve(message, get_available_vehicles),
    }
}

/// Returns the placement that a request's `safe_spawn` flag asks for.
fn placement_for(is_safe_spawn: bool) -> Placement {
    if is_safe_spawn {
        Placement::OnGround
    } else {
        Placement::Exact
    }
}

fn spawn(context: &mut Context, args: SpawnVehicleArgs) -> Result<VehicleSpawnedReply, Failure> {
    context.loaded()?;
    let paint = parse_paint(args.color);
    if paint.is_none() && args.color.is_truthy() && !compat::vehicles::is_colour_name(args.color) {
        return Err(context.bad_field("color", "must be 3 or 4 finite numbers"));
    }

    let mut spawn_request = SpawnRequest {
        name: args.name.to_owned(),
        model: args.model.to_owned(),
        license: args.license_text.map(str::to_owned),
        paint,
        ..SpawnRequest::default()
    };
    spawn_request
        .apply_config(args.part_config, &context.installation.user_folder)
        .map_err(|rule| context.bad_field("partConfig", &rule))?;

    let success = match args.target {
        SpawnTarget::Add(place) => add_vehicle(context, &spawn_request, place)?,
        SpawnTarget::Replace(old) => replace_vehicle(context, &spawn_request, old)?,
    };
    // The game answers a client once the vehicle has spawned, but Lua does not wait for that.
    if success && context.is_from_lua {
        let id = context.game.world.find_vehicle(&spawn_request.name);
        context.game.spawning_vehicles.extend(id);
    }
    Ok(VehicleSpawnedReply {
        name: spawn_request.name,
        success,
    })
}

/// Adds a vehicle, and makes it the player's. Returns false if its name is taken.
fn add_vehicle(
    context: &mut Context,
    request: &SpawnRequest,
    place: SpawnPlacement,
) -> Result<bool, Failure> {
    let pose = context.checked_pose(place.pos, place.rot, DQuat::IDENTITY)?;
    let placement = placement_for(place.safe_spawn.or(place.cling).unwrap_or(true));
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

    let (identity, spec, mut notices) = request.build_vehicle(&context.installation.content);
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
    request: &SpawnRequest,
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

    let (identity, spec, notices) = request.build_vehicle(&context.installation.content);
    context.raise_notices(notices)?;
    context.close_vehicle_port(id);
    context.game.replace_vehicle(id, identity, spec);
    Ok(true)
}

fn despawn(context: &mut Context, args: VehicleArgs) -> Result<Ack, Failure> {
    // The game acknowledges an unknown vehicle too (ge/extensions/tech/techCore.lua).
    if let Some(id) = context.game.find_vehicle(args.vid) {
        context.despawn(id);
    }
    Ok(Ack)
}

/// Ends the spawn that a client waits for, which takes no time in the mock. Fails if none is under
/// way, since the game would then block its port for good (ge/extensions/tech/techCore.lua).
fn finish_spawn<'a>(
    context: &'a mut Context,
    name: NameOrId,
) -> Result<(VehicleId, &'a Vehicle), Failure> {
    let id = context.game.find_vehicle(name);
    if let Some(refusal) = id.and_then(|id| context.game.refused_part_changes.remove(&id)) {
        return Err(Failure::error(refusal));
    }
    if !id.is_some_and(|id| context.game.spawning_vehicles.remove(&id)) {
        return Err(Failure::error(format!(
            "No spawn or part change of vehicle '{name}' is under way. The game would hang, and \
             answer no further request on this port."
        )));
    }
    context.named_vehicle(name)
}

fn wait_for_spawn(
    context: &mut Context,
    args: WaitForVehicleArgs,
) -> Result<VehicleSpawnedReply, Failure> {
    let (_, vehicle) = finish_spawn(context, args.name)?;
    Ok(VehicleSpawnedReply {
        name: vehicle.identity.name.clone(),
        success: true,
    })
}

/// Loads the requested Lua extensions into a vehicle, opens its port, and replies with the number
/// of the port.
fn start_connection(
    context: &mut Context,
    args: StartVehicleConnectionArgs,
) -> Result<VehicleConnectionReply, Failure> {
    let (id, vehicle) = context.named_vehicle(args.vid)?;
    let name = vehicle.identity.name.clone();
    sim_lua::load_extensions(context, id.0, &args.exts)?;
    let port = context.open_vehicle_port(id, &name)?;
    context.game.spawning_vehicles.remove(&id);
    Ok(VehicleConnectionReply { vid: name, port })
}

fn wait_for_reconnect(
    context: &mut Context,
    args: WaitForVehicleArgs,
) -> Result<VehicleConnectionReply, Failure> {
    let (id, vehicle) = finish_spawn(context, args.name)?;
    let name = vehicle.identity.name.clone();
    // The client ignores this port (beamngpy/api/beamng/vehicles.py), and redials its old one.
    let port = context.listed_vehicle_port(id);
    Ok(VehicleConnectionReply {
        vid: name,
        port: port.unwrap_or(0),
    })
}

fn get_current_vehicles(
    context: &mut Context,
    args: GetCurrentVehiclesArgs,
) -> Result<CurrentVehiclesReply, Failure> {
    let content = &context.installation.content;
    let dialect = context.call.dialect;
    let world = &context.game.world;
    let by_name = world.vehicles().map(|(id, vehicle)| {
        let identity = &vehicle.identity;
        let description = CurrentVehicle {
            id: id.0,
            name: identity.name.clone(),
            model: identity.model.clone(),
            port: context.listed_vehicle_port(id),
            config: args
                .include_config
                .then(|| describe_config(identity, content, dialect)),
        };
        (&identity.name, description)
    });

    let vehicles = if dialect.needs_empty_maps && world.vehicles().len() == 0 {
        CurrentVehicles::EmptyMap
    } else {
        CurrentVehicles::ByName(by_name.collect())
    };
    Ok(CurrentVehiclesReply { vehicles })
}

fn get_player_vehicle(context: &mut Context, _: NoArgs) -> Result<PlayerVehicleReply, Failure> {
    if let Some(id) = context.game.player
        && let Some(vehicle) = context.game.world.vehicle(id)
    {
        return Ok(PlayerVehicleReply {
            id: id.0,
            vid: vehicle.identity.name.clone(),
        });
    }
    // The error text is the game's own (ge/extensions/tech/techCore.lua).
    Err(Failure::error("There is no vehicle"))
}

fn switch_vehicle(context: &mut Context, args: VehicleArgs) -> Result<Ack, Failure> {
    if let Some(id) = context.game.find_vehicle(args.vid) {
        context.game.player = Some(id);
    } else {
        // The game acknowledges any name (ge/extensions/tech/techCore.lua).
        let message = format!("there is no vehicle '{}' to switch to", args.vid);
        context.raise_notices([Notice::harmless(NoticeKind::Message, message)])?;
    }
    Ok(Ack)
}

fn teleport(context: &mut Context, args: TeleportArgs) -> Result<TeleportReply, Failure> {
    // The game answers an unknown vehicle with `success = false`, keeps the rotation if none is
    // given, and resets the vehicle by default (ge/extensions/tech/techCore.lua).
    let Ok((id, vehicle)) = context.named_vehicle(args.vehicle) else {
        return Ok(TeleportReply { success: false });
    };
    let pose = context.checked_pose(args.pos, args.rot, vehicle.pose().rotation)?;
    let resets = args.reset.unwrap_or(true);
    let placement = placement_for(args.safe_spawn.or(args.cling).unwrap_or(false));

    let notice = context
        .game
        .ground_notice(&vehicle.identity.name, &vehicle.spec, pose, placement);
    context.raise_notices(notice)?;
    context.game.world.teleport(id, pose, placement, resets);
    Ok(TeleportReply { success: true })
}

/// Replies with the position, the orientation and the velocity of each named vehicle.
fn get_vehicle_states(
    context: &mut Context,
    args: UpdateScenarioArgs,
) -> Result<UpdateScenarioReply, Failure> {
    let mut found = args
        .vehicles
        .into_iter()
        .map(|vid| context.named_vehicle(vid))
        .collect::<Result<Vec<_>, _>>()?;
    // A vehicle that is named twice must not give the reply two entries with one key.
    found.sort_by_key(|(id, _)| *id);
    found.dedup_by_key(|(id, _)| *id);
    let states = found
        .into_iter()
        .map(|(_, vehicle)| (&vehicle.identity.name, readings::pose_and_velocity(vehicle)))
        .collect();
    Ok(UpdateScenarioReply { vehicles: states })
}

fn get_bounding_box(context: &mut Context, args: VehicleArgs) -> Result<BBoxCornersReply, Failure> {
    let (_, vehicle) = context.named_vehicle(args.vid)?;
    Ok(BBoxCornersReply {
        points: vehicle.corners().map(|corner| corner.to_array()).into(),
    })
}

fn set_license_plate(context: &mut Context, args: SetLicensePlateArgs) -> Result<Ack, Failure> {
    const SKIP_SETTING: &str = "SkipGenerateLicencePlate";

    let SetLicensePlateArgs { vid, text } = args;
    let game = &context.game;
    if game.world.release.checks_license_plate_setting
        && game
            .settings
            .get(SKIP_SETTING)
            .is_some_and(Value::is_truthy)
    {
        return Err(Failure::error(format!(
            "Dynamic license plates are disabled by the setting '{SKIP_SETTING}'."
        )));
    }

    // For this request, the game reports an unknown vehicle as a value error
    // (ge/extensions/tech/techCore.lua).
    let vehicle = context
        .game
        .find_vehicle(vid)
        .and_then(|id| context.game.world.vehicle_mut(id))
        .ok_or_else(|| Failure::value_error(vehicle_not_found(vid)))?;
    vehicle.identity.license = Some(text.to_owned());
    Ok(Ack)
}

fn get_available_vehicles(
    context: &mut Context,
    _: NoArgs,
) -> Result<AvailableVehiclesReply, Failure> {
    let release = context.game.world.release;
    let models = context.installation.content.models();
    Ok(AvailableVehiclesReply {
        models: models
            .map(|model| (&model.key, describe_model(model, release)))
            .collect(),
    })
}

fn describe_model(model: &VehicleModel, release: &GameRelease) -> AvailableModel {
    let lists_files = release.lists_configuration_files;
    let configurations = model.configs.keys().map(|name| {
        let config = AvailableConfig {
            key: name.clone(),
            model_key: model.key.clone(),
            name: name.clone(),
            author: AUTHOR,
            class: model.class.clone(),
            pc_file_path: lists_files.then(|| format!("/vehicles/{}/{name}.pc", model.key)),
        };
        (name, config)
    });
    AvailableModel {
        key: model.key.clone(),
        name: model.name.clone(),
        author: AUTHOR,
        class: model.class.clone(),
        default_configuration: lists_files.then(|| model.default_config.clone()),
        configurations: configurations.collect(),
    }
}
