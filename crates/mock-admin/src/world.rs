//! Looks at the world, and changes it from outside. Each change is answered with the new state.

use axum::Json;
use axum::extract::Path;
use schemars::JsonSchema;
use serde::Deserialize;
use tcom_protocol::{Blow, BodySide, Overview, Request, Table, Value, table, whole};

use crate::body::Body;
use crate::{Error, Reply, Routes, State};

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

pub async fn state(api: State) -> Reply<Overview> {
    Ok(Json(api.parts.control.overview().await?))
}

async fn ask(api: &State, request: Table) -> Result<Table, Error> {
    Ok(api.parts.control.ask(Request(request)).await?.0)
}

async fn change(api: State, request: Table) -> Reply<Overview> {
    ask(&api, request).await?;
    // A proxy knows only what replies show.
    if api.parts.control.look(|_| ()).await.is_none() {
        let listed = ask(&api, table! { "type" => "GetCurrentVehicles" }).await?;
        let names: Value = listed["result"]
            .entries()
            .iter()
            .map(|(name, _)| name.clone())
            .collect();
        for request in [
            table! { "type" => "UpdateScenario", "vehicles" => names },
            table! { "type" => "GetPlayerVehicleID" },
        ] {
            let _ = ask(&api, request).await;
        }
    }
    state(api).await
}

/// The game acknowledges most requests for a vehicle that it lacks.
async fn require_vehicle(api: &State, vid: &str) -> Result<(), Error> {
    let listed = ask(api, table! { "type" => "GetCurrentVehicles" }).await?;
    listed["result"][vid]
        .is_truthy()
        .then_some(())
        .ok_or_else(|| Error::missing(format_args!("vehicle '{vid}'")))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Step {
    /// How many frames; by default one.
    #[schemars(range(min = 1, max = 1000000))]
    #[serde(default, deserialize_with = "whole::optional")]
    count: Option<u32>,
}

async fn step(api: State, Body(Step { count }): Body<Step>) -> Reply<Overview> {
    change(
        api,
        table! { "type" => "Step", "count" => count.unwrap_or(1), "ack" => true },
    )
    .await
}

async fn pause(api: State) -> Reply<Overview> {
    change(api, table! { "type" => "Pause" }).await
}

async fn resume(api: State) -> Reply<Overview> {
    change(api, table! { "type" => "Resume" }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Spawn {
    vid: String,
    /// Such as `etk800`.
    model: String,
    /// It is put on the ground there.
    pos: [f64; 3],
    /// A quaternion, as BeamNGpy takes it.
    rot: Option<[f64; 4]>,
    /// A part configuration's name or path.
    config: Option<String>,
}

async fn spawn(
    api: State,
    Body(Spawn {
        vid,
        model,
        pos,
        rot,
        config,
    }): Body<Spawn>,
) -> Reply<Overview> {
    let player = ask(&api, table! { "type" => "GetPlayerVehicleID" })
        .await
        .ok();
    let request = table! {
        "type" => "SpawnVehicle", "name" => &vid, "model" => model, "partConfig" => config,
        "pos" => pos, "rot" => rot.unwrap_or([0.0, 0.0, 0.0, 1.0]), "cling" => true,
    };
    if !ask(&api, request).await?["success"].is_truthy() {
        return Err(Error::conflict(format_args!("the name '{vid}' is taken")));
    }
    match player {
        Some(player) => {
            change(
                api,
                table! { "type" => "SwitchVehicle", "vid" => player["vid"].clone() },
            )
            .await
        }
        None => change(api, table! { "type" => "SwitchVehicle", "vid" => vid }).await,
    }
}

async fn despawn(api: State, Path(vid): Path<String>) -> Reply<Overview> {
    require_vehicle(&api, &vid).await?;
    change(api, table! { "type" => "DespawnVehicle", "vid" => vid }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Teleport {
    pos: [f64; 3],
    /// A quaternion, as BeamNGpy takes it. By default it keeps its own.
    rot: Option<[f64; 4]>,
    /// Whether it is stopped and repaired; by default it is.
    reset: Option<bool>,
}

async fn teleport(
    api: State,
    Path(vid): Path<String>,
    Body(to): Body<Teleport>,
) -> Reply<Overview> {
    require_vehicle(&api, &vid).await?;
    let reset = to.reset.unwrap_or(true);
    change(api, table! { "type" => "Teleport", "vehicle" => vid, "pos" => to.pos, "rot" => to.rot, "reset" => reset })
        .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Damage {
    /// What the Damage sensor's `damage` gains.
    #[schemars(range(min = 0, max = 1e12))]
    energy_j: f64,
    /// By default the front.
    #[serde(default)]
    side: BodySide,
}

async fn damage(
    api: State,
    Path(vid): Path<String>,
    Body(Damage { energy_j, side }): Body<Damage>,
) -> Reply<Overview> {
    if !(0.0..=1e12).contains(&energy_j) {
        return Err(Error::bad("energy_j: must be from 0 to 1e12"));
    }
    require_vehicle(&api, &vid).await?;
    api.parts
        .control
        .change(move |world| Ok((world.damage(&vid, Blow { energy_j, side })?, Vec::new())))
        .await?;
    state(api).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Player {
    vid: String,
}

async fn set_player(api: State, Body(Player { vid }): Body<Player>) -> Reply<Overview> {
    require_vehicle(&api, &vid).await?;
    change(api, table! { "type" => "SwitchVehicle", "vid" => vid }).await
}
