//! The routes that read the world and change it. Each change is answered with the new state.
//!
//! Most changes are made by the requests that a client would send, so they work through a proxy
//! too.

use axum::Json;
use axum::extract::Path;
use backend_api::{BodySide, DamageEvent, Overview};
use schemars::JsonSchema;
use serde::Deserialize;
use tcom_protocol::messages::{
    self, CurrentVehiclesReply, MessageType, PlayerVehicleReply, VehicleSpawnedReply, View,
};
use tcom_protocol::{Request, Table, Value, table, whole};

use super::JsonResult;
use crate::body::JsonBody;
use crate::context::ApiState;
use crate::error::ApiError;
use crate::openapi::Routes;

pub fn add_routes(routes: &mut Routes) {
    routes.tag = "World";
    routes
        .add("GET /state", state, "The state of the world")
        .details("Under replay and proxy it is what the replies so far have shown.")
        .returns::<Overview>();
    routes
        .add("POST /step", step, "Run frames, paused or not")
        .takes::<Step>()
        .returns::<Overview>();
    routes
        .add("POST /pause", pause, "Pause the world")
        .returns::<Overview>();
    routes
        .add("POST /resume", resume, "Let the world run")
        .returns::<Overview>();
    routes
        .add("POST /vehicles", spawn, "Add a vehicle")
        .details("The player stays in the same one.")
        .takes::<Spawn>()
        .returns::<Overview>();
    routes
        .add("DELETE /vehicles/{vid}", despawn, "Remove a vehicle")
        .returns::<Overview>();
    routes
        .add("POST /vehicles/{vid}/teleport", teleport, "Move a vehicle")
        .takes::<Teleport>()
        .returns::<Overview>();
    routes
        .add(
            "POST /vehicles/{vid}/damage",
            damage,
            "Damage a vehicle, in a simulation",
        )
        .takes::<Damage>()
        .returns::<Overview>();
    routes
        .add("POST /player", set_player, "Put the player in a vehicle")
        .takes::<Player>()
        .returns::<Overview>();
}

pub async fn state(api: ApiState) -> JsonResult<Overview> {
    Ok(Json(api.context.server.overview().await?))
}

/// Sends a request to the game engine, and returns its reply. An error reply is an error.
async fn send(api: &ApiState, message: MessageType, fields: Table) -> Result<Table, ApiError> {
    let reply = api
        .context
        .server
        .request(Request::of(message, fields))
        .await?;
    Ok(reply.0)
}

/// Sends a request that changes the world, and returns the new state.
async fn send_and_get_state(
    api: ApiState,
    message: MessageType,
    fields: Table,
) -> JsonResult<Overview> {
    send(&api, message, fields).await?;
    let has_simulation = api.context.server.inspect(|_| ()).await.is_some();
    if !has_simulation {
        poll_vehicles(&api).await?;
    }
    state(api).await
}

/// Asks for the vehicles, their poses and the player's vehicle, because a proxy knows only what
/// replies have shown.
async fn poll_vehicles(api: &ApiState) -> Result<(), ApiError> {
    send(api, messages::GetCurrentVehicles::TYPE, table! {}).await?;
    // Errors are ignored, since the change has been made. A world without a player gives one.
    let class = table! { "class" => "BeamNGVehicle" };
    let _ = send(api, messages::FindObjectsClass::TYPE, class).await;
    let _ = send(api, messages::GetPlayerVehicleID::TYPE, table! {}).await;
    Ok(())
}

/// Asks for the names of all vehicles.
async fn vehicle_names(api: &ApiState) -> Result<Vec<Value>, ApiError> {
    let reply = send(api, messages::GetCurrentVehicles::TYPE, table! {}).await?;
    let Some(vehicles) = View::<CurrentVehiclesReply>::new(&reply).vehicles() else {
        return Ok(Vec::new());
    };
    Ok(vehicles.entries().map(|(name, _)| name.clone()).collect())
}

/// Fails with status 404 unless the vehicle exists. The game itself acknowledges most requests for
/// a vehicle that it lacks (ge/extensions/tech/techCore.lua).
async fn require_vehicle(api: &ApiState, vid: &str) -> Result<(), ApiError> {
    let names = vehicle_names(api).await?;
    if !names.iter().any(|name| name.as_text() == Some(vid)) {
        return Err(ApiError::not_found(format_args!("vehicle '{vid}'")));
    }
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Step {
    /// How many frames; by default one.
    #[schemars(range(min = 1, max = 1000000))]
    #[serde(default, deserialize_with = "whole::optional")]
    count: Option<u32>,
}

async fn step(api: ApiState, JsonBody(Step { count }): JsonBody<Step>) -> JsonResult<Overview> {
    let fields = table! { "count" => count.unwrap_or(1), "ack" => true };
    send_and_get_state(api, messages::StepWithAck::TYPE, fields).await
}

async fn pause(api: ApiState) -> JsonResult<Overview> {
    send_and_get_state(api, messages::Pause::TYPE, table! {}).await
}

async fn resume(api: ApiState) -> JsonResult<Overview> {
    send_and_get_state(api, messages::Resume::TYPE, table! {}).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Spawn {
    vid: String,
    /// Such as `etk800`.
    model: String,
    /// The position at which the vehicle is put on the ground.
    pos: [f64; 3],
    /// A quaternion, as BeamNGpy takes it.
    rot: Option<[f64; 4]>,
    /// A part configuration's name or path.
    config: Option<String>,
}

async fn spawn(api: ApiState, JsonBody(body): JsonBody<Spawn>) -> JsonResult<Overview> {
    const NO_ROTATION: [f64; 4] = [0.0, 0.0, 0.0, 1.0];

    // The game puts the player into a new vehicle (ge/spawn.lua), so the player is switched back
    // afterwards.
    let player = send(&api, messages::GetPlayerVehicleID::TYPE, table! {}).await;

    let vid = body.vid;
    let fields = table! {
        "name" => &vid,
        "model" => body.model,
        "partConfig" => body.config,
        "pos" => body.pos,
        "rot" => body.rot.unwrap_or(NO_ROTATION),
        "cling" => true,
    };
    // A taken name gives `success = false`, and no error (ge/extensions/tech/techCore.lua).
    let reply = send(&api, messages::SpawnVehicle::TYPE, fields).await?;
    if View::<VehicleSpawnedReply>::new(&reply).success() != Some(true) {
        return Err(ApiError::conflict(format_args!(
            "the name '{vid}' is taken"
        )));
    }

    let player_vid = match player {
        Ok(player) => View::<PlayerVehicleReply>::new(&player)
            .vid()
            .map(str::to_owned),
        Err(_) => Some(vid),
    };
    let fields = table! { "vid" => player_vid };
    send_and_get_state(api, messages::SwitchVehicle::TYPE, fields).await
}

async fn despawn(api: ApiState, Path(vid): Path<String>) -> JsonResult<Overview> {
    require_vehicle(&api, &vid).await?;
    send_and_get_state(api, messages::DespawnVehicle::TYPE, table! { "vid" => vid }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Teleport {
    pos: [f64; 3],
    /// A quaternion, as BeamNGpy takes it. By default the vehicle keeps its rotation.
    rot: Option<[f64; 4]>,
    /// Whether the vehicle is stopped and repaired; by default it is.
    reset: Option<bool>,
}

async fn teleport(
    api: ApiState,
    Path(vid): Path<String>,
    JsonBody(body): JsonBody<Teleport>,
) -> JsonResult<Overview> {
    require_vehicle(&api, &vid).await?;
    let fields = table! {
        "vehicle" => vid,
        "pos" => body.pos,
        "rot" => body.rot,
        "reset" => body.reset.unwrap_or(true),
    };
    send_and_get_state(api, messages::Teleport::TYPE, fields).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Damage {
    /// The amount that the Damage sensor's `damage` gains.
    #[schemars(range(min = 0, max = 1e12))]
    energy_j: f64,
    /// The side that is damaged; by default the front.
    #[serde(default)]
    side: BodySide,
}

async fn damage(
    api: ApiState,
    Path(vid): Path<String>,
    JsonBody(Damage { energy_j, side }): JsonBody<Damage>,
) -> JsonResult<Overview> {
    if !(0.0..=1e12).contains(&energy_j) {
        return Err(ApiError::bad_request("energy_j: must be from 0 to 1e12"));
    }
    require_vehicle(&api, &vid).await?;
    api.context
        .server
        .modify(move |world| {
            world.damage(&vid, DamageEvent { energy_j, side })?;
            let no_removed_vehicles = Vec::new();
            Ok(((), no_removed_vehicles))
        })
        .await?;
    state(api).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Player {
    vid: String,
}

async fn set_player(
    api: ApiState,
    JsonBody(Player { vid }): JsonBody<Player>,
) -> JsonResult<Overview> {
    require_vehicle(&api, &vid).await?;
    send_and_get_state(api, messages::SwitchVehicle::TYPE, table! { "vid" => vid }).await
}
