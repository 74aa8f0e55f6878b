//! Vehicles as the game engine sees them: spawning, moving, listing and connecting.

use glam::DQuat;
use sim_core::Placement;
use tcom_protocol::requests::{
    GetCurrentVehicles, NameOrId, SetLicensePlate, SpawnPlacement, SpawnVehicle,
    StartVehicleConnection, Teleport, UpdateScenario, Vid, WaitForSpawn,
};
use tcom_protocol::{Failure, MAX_VEHICLES, Notice, NoticeKind, Table, Value, table};

use super::{Context, Handler, Results, key, parts, scene, vehicle_not_found};
use crate::vehicle_order::{VehicleOrder, describe_config};
use crate::{geometry, lua, prefab, readings};

pub(super) const ALL: &[(&str, Handler)] = &[
    ("SpawnVehicle", spawn),
    ("DespawnVehicle", despawn),
    ("WaitForSpawn", wait_for_spawn),
    ("WaitForVehicleReconnect", wait_for_reconnect),
    ("StartVehicleConnection", start_connection),
    ("GetCurrentVehicles", current_vehicles),
    ("GetPlayerVehicleID", player_vehicle),
    ("SwitchVehicle", switch),
    ("Teleport", teleport),
    ("UpdateScenario", states),
    ("GetBBoxCorners", bounding_box),
    ("SetLicensePlate", set_license_plate),
    ("GetAvailableVehicles", available_vehicles),
];

fn placement(is_safe: bool) -> Placement {
    if is_safe {
        Placement::OnGround
    } else {
        Placement::Exact
    }
}

fn spawn(context: &mut Context) -> Results {
    let request: SpawnVehicle = context.parse()?;
    if request.name.is_empty() {
        return Err(context.bad_field("name", "must not be empty"));
    }
    context.loaded()?;
    let color = &context.call.request.0["color"];
    // The game ignores the names of colours too, which old clients send.
    let is_name = color
        .as_text()
        .is_some_and(|name| name.chars().all(char::is_alphabetic));
    if color.is_truthy() && !is_name && prefab::paint(color).is_none() {
        return Err(context.bad_field("color", "must be 3 or 4 finite numbers"));
    }
    let order = VehicleOrder {
        name: request.name.to_owned(),
        model: request.model.to_owned(),
        license: request.license_text.map(str::to_owned),
        paint: prefab::paint(color),
        ..VehicleOrder::default()
    };
    let order = parts::configured(context, order, "partConfig")?;
    let success = if request.replace {
        replace(context, &order, request.replace_vid)?
    } else {
        add(context, &order)?
    };
    Ok(table! { "name" => order.name, "success" => success })
}

/// False if the name is taken.
fn add(context: &mut Context, order: &VehicleOrder) -> Result<bool, Failure> {
    let SpawnPlacement {
        pos,
        rot,
        cling,
        safe_spawn,
    } = context.parse()?;
    let (pose, placement) = (
        context.pose(pos, rot, DQuat::IDENTITY)?,
        placement(safe_spawn.or(cling).unwrap_or(true)),
    );
    if scene::is_taken(context.game, &order.name) {
        return Ok(false);
    }
    if context.game.world.vehicles().len() >= MAX_VEHICLES {
        return Err(Failure::error(format!(
            "A world holds at most {MAX_VEHICLES} vehicles."
        )));
    }
    let (identity, spec, stand_in) = order.fill(&context.installation.content);
    context.raise(
        stand_in.into_iter().chain(
            context
                .game
                .ground_notice(&order.name, &spec, pose, placement),
        ),
    )?;
    context.game.player = Some(context.game.world.spawn(identity, spec, pose, placement));
    Ok(true)
}

/// False if a third vehicle has the name.
fn replace(
    context: &mut Context,
    order: &VehicleOrder,
    old: Option<NameOrId>,
) -> Result<bool, Failure> {
    let id = old
        .map_or(context.game.player, |old| context.game.find_vehicle(old))
        .ok_or_else(|| {
            let old = old.unwrap_or(NameOrId::Name("of the player"));
            Failure::error(format!("Vehicle '{old}' to be replaced was not found."))
        })?;
    if context
        .game
        .world
        .find(&order.name)
        .is_some_and(|other| other != id)
    {
        return Ok(false);
    }
    let (identity, spec, stand_in) = order.fill(&context.installation.content);
    context.raise(stand_in)?;
    context.host.close_vehicle_port(key(id));
    context.game.replace(id, identity, spec);
    Ok(true)
}

fn despawn(context: &mut Context) -> Results {
    let Vid { vid } = context.parse()?;
    if let Some(id) = context.game.find_vehicle(vid) {
        context.despawn(id);
    }
    Ok(table! {})
}

/// Spawning takes no time here, so the spawn that the client waits for is over, or will not come.
fn wait_for_spawn(context: &mut Context) -> Results {
    let (_, vehicle) = context.named_vehicle(context.parse::<WaitForSpawn>()?.name)?;
    Ok(table! { "name" => &vehicle.identity.name, "success" => true })
}

fn start_connection(context: &mut Context) -> Results {
    let StartVehicleConnection { vid, exts } = context.parse()?;
    let (id, name) = context
        .named_vehicle(vid)
        .map(|(id, vehicle)| (id, vehicle.identity.name.clone()))?;
    lua::load_extensions(context, id, &exts)?;
    let port = context.host.open_vehicle_port(key(id), &name)?;
    Ok(table! { "vid" => name, "result" => port })
}

/// The client ignores this port, and redials its old one.
fn wait_for_reconnect(context: &mut Context) -> Results {
    let (id, vehicle) = context.named_vehicle(context.parse::<WaitForSpawn>()?.name)?;
    Ok(
        table! { "vid" => &vehicle.identity.name, "result" => context.host.listed_vehicle_port(key(id)).unwrap_or(0) },
    )
}

fn current_vehicles(context: &mut Context) -> Results {
    let GetCurrentVehicles { include_config } = context.parse()?;
    let listed = context.game.world.vehicles().map(|(id, vehicle)| {
        let info = table! {
            "id" => id.0,
            "name" => &vehicle.identity.name,
            "model" => &vehicle.identity.model,
            "port" => context.host.listed_vehicle_port(key(id)),
            "config" => include_config.then(|| describe_config(&vehicle.identity, &context.installation.content, context.call.dialect)),
        };
        (&vehicle.identity.name, info)
    });
    let result: Table = listed.collect();
    let stays_map = result.is_empty() && context.call.dialect.needs_empty_maps;
    Ok(table! { "result" => if stays_map { Value::EmptyMap } else { result.into() } })
}

fn player_vehicle(context: &mut Context) -> Results {
    let player = context
        .game
        .player
        .and_then(|id| Some((id, context.game.world.vehicle(id)?)));
    let (id, vehicle) = player.ok_or_else(|| Failure::error("There is no vehicle"))?;
    Ok(table! { "id" => id.0, "vid" => &vehicle.identity.name })
}

fn switch(context: &mut Context) -> Results {
    let Vid { vid } = context.parse()?;
    match context.game.find_vehicle(vid) {
        Some(id) => context.game.player = Some(id),
        // The game acknowledges any name.
        None => context.raise([Notice::harmless(
            NoticeKind::Message,
            format!("there is no vehicle '{vid}' to switch to"),
        )])?,
    }
    Ok(table! {})
}

fn teleport(context: &mut Context) -> Results {
    let Teleport {
        vehicle,
        pos,
        rot,
        reset,
        safe_spawn,
    } = context.parse()?;
    let Ok((id, vehicle)) = context.named_vehicle(vehicle) else {
        return Ok(table! { "success" => false });
    };
    let (pose, placement) = (
        context.pose(pos, rot, vehicle.pose().rotation)?,
        placement(safe_spawn),
    );
    context.raise(context.game.ground_notice(
        &vehicle.identity.name,
        &vehicle.spec,
        pose,
        placement,
    ))?;
    context
        .game
        .world
        .teleport(id, pose, placement, reset.unwrap_or(true));
    Ok(table! { "success" => true })
}

fn states(context: &mut Context) -> Results {
    let UpdateScenario { vehicles } = context.parse()?;
    let mut found = vehicles
        .into_iter()
        .map(|vid| context.named_vehicle(vid))
        .collect::<Result<Vec<_>, _>>()?;
    found.sort_by_key(|(id, _)| *id);
    found.dedup_by_key(|(id, _)| *id);
    let states = found
        .into_iter()
        .map(|(_, vehicle)| (&vehicle.identity.name, readings::motion(vehicle)));
    Ok(table! { "vehicles" => states.collect::<Table>() })
}

fn bounding_box(context: &mut Context) -> Results {
    let (_, vehicle) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
    Ok(table! { "points" => vehicle.corners().map(geometry::vector) })
}

fn set_license_plate(context: &mut Context) -> Results {
    let SetLicensePlate { vid, text } = context.parse()?;
    let vehicle = context
        .game
        .find_vehicle(vid)
        .and_then(|id| context.game.world.vehicle_mut(id));
    vehicle
        .ok_or_else(|| Failure::value_error(vehicle_not_found(vid)))?
        .identity
        .license = Some(text.to_owned());
    Ok(table! {})
}

fn available_vehicles(context: &mut Context) -> Results {
    let models = context.installation.content.models().map(|model| {
        let config = |name| {
            (
                name,
                table! { "key" => name, "model_key" => &model.key, "name" => name },
            )
        };
        let described = table! {
            "key" => &model.key,
            "name" => &model.name,
            "author" => "beamng-mock",
            "type" => &model.class,
            "configurations" => model.configs.keys().map(config).collect::<Table>(),
        };
        (&model.key, described)
    });
    Ok(table! { "vehicles" => models.collect::<Table>() })
}
