//! Traffic: vehicles that the game spawns and drives by itself.

use std::collections::BTreeSet;

use backend_api::{MAX_VEHICLES, Notice, NoticeKind};
use glam::DVec2;
use rand::Rng as _;
use rand::seq::IndexedRandom;
use sim_content::{Content, SpawnRequest};
use sim_core::vehicle::Physics;
use sim_core::vehicle::driver::DriverMode;
use sim_core::{GameRelease, Placement, VehicleId, derive_rng};
use tcom_protocol::Failure;
use tcom_protocol::messages::{
    Ack, Count, NoArgs, SpawnTrafficArgs, StartTrafficArgs, StopTrafficArgs, TrafficMessage,
};

use super::roads::checked_graph;
use super::{Context, Handled, scene_tree};
use crate::ai_notices::NO_ROADS;
use crate::game::Game;
use crate::traffic::Traffic;

/// The number of driving vehicles if the request gives none. The game takes it from its settings.
const DEFAULT_DRIVING_COUNT: u32 = 8;
/// The number of parked vehicles if the request gives none. The game takes it from its settings.
const DEFAULT_PARKED_COUNT: u32 = 4;
const POLICE_MODEL: &str = "etk800";
const POLICE_CONFIG: &str = "854_police_A";

pub(super) fn handle(context: &mut Context, message: TrafficMessage) -> Handled {
    use TrafficMessage::*;
    match message {
        SpawnTraffic(message) => context.serve(message, spawn_traffic),
        StartTraffic(message) => context.serve(message, start_traffic),
        ResetTraffic(message) => context.serve(message, reset_traffic),
        StopTraffic(message) => context.serve(message, stop_traffic),
    }
}

/// The vehicles to spawn. Each kind replaces the vehicles of that kind, and `None` keeps them.
pub(super) struct TrafficOrder {
    driving: Option<usize>,
    police_ratio: f64,
    parked: Option<usize>,
}

impl TrafficOrder {
    pub fn both_kinds(args: SpawnTrafficArgs) -> Self {
        let count_or = |amount: Option<Count<0, 4096>>, default: u32| {
            Some(amount.map_or(default, |Count(count)| count) as usize)
        };
        Self {
            driving: count_or(args.max_amount, DEFAULT_DRIVING_COUNT),
            police_ratio: args.police_ratio.map_or(0.0, |ratio| ratio.0),
            parked: count_or(args.parked_amount, DEFAULT_PARKED_COUNT),
        }
    }

    pub fn only_driving(args: SpawnTrafficArgs) -> Self {
        Self {
            parked: None,
            ..Self::both_kinds(args)
        }
    }

    pub fn only_parked(args: SpawnTrafficArgs) -> Self {
        Self {
            driving: None,
            ..Self::both_kinds(args)
        }
    }
}

/// How many vehicles are spawned.
struct TrafficCounts {
    driving: usize,
    /// The number of police cars among the driving vehicles.
    police: usize,
    parked: usize,
}

/// Returns the point around which traffic is placed: the player's position, or else the origin.
fn traffic_centre(game: &Game) -> DVec2 {
    let player = game.player.and_then(|id| game.world.vehicle(id));
    player.map_or(DVec2::ZERO, |player| player.pose().position.truncate())
}

/// Returns a notice if the roads have room for fewer vehicles than are wanted.
fn shortage_notice(wanted: usize, found: usize) -> Option<Notice> {
    if found >= wanted {
        return None;
    }
    let message = format!("the roads have room for only {found} of {wanted} traffic vehicles");
    Some(Notice::new(NoticeKind::Ai, message))
}

/// Returns how many of the driving vehicles are police cars (ge/extensions/gameplay/traffic.lua
/// and, from release 0.39 on, police.lua).
fn police_count(release: &GameRelease, driving: usize, police_ratio: f64) -> usize {
    if !release.has_fixed_police_share {
        (police_ratio * driving as f64).ceil() as usize
    } else if police_ratio > 0.0 && driving >= 3 {
        driving.div_ceil(4)
    } else {
        0
    }
}

fn spawn_traffic(context: &mut Context, args: SpawnTrafficArgs) -> Result<Ack, Failure> {
    replace_traffic(context, &TrafficOrder::both_kinds(args))?;
    Ok(Ack)
}

pub(super) fn replace_traffic(context: &mut Context, order: &TrafficOrder) -> Result<(), Failure> {
    let driving = order.driving.unwrap_or(0);
    let counts = TrafficCounts {
        driving,
        police: police_count(context.game.world.release, driving, order.police_ratio),
        parked: order.parked.unwrap_or(0),
    };
    let mut kept = context.loaded()?.traffic.clone();
    checked_graph(context.game.world.scene())?;
    let centre = traffic_centre(context.game);

    // The game deletes every vehicle that the traffic system drives, even one that `StartTraffic`
    // has handed over, and none that `StopTraffic` has released
    // (ge/extensions/gameplay/traffic.lua).
    let mut replaced = BTreeSet::new();
    if order.driving.is_some() {
        replaced.append(&mut kept.driven);
    }
    if order.parked.is_some() {
        replaced.append(&mut kept.parked);
    }

    // The vehicles are spawned in a copy of the game, since the request may yet be refused.
    let mut new_game = context.game.clone();
    for id in &replaced {
        new_game.despawn(*id);
    }
    if new_game.world.vehicles().len() + counts.driving + counts.parked > MAX_VEHICLES {
        return Err(Failure::error(format!(
            "A world holds at most {MAX_VEHICLES} vehicles."
        )));
    }
    let content = &context.installation.content;
    let (mut traffic, notices) =
        spawn_vehicles(&mut new_game, content, &counts, centre, kept.next_stream_id);
    context.raise_notices(notices)?;

    for id in replaced {
        context.despawn(id);
    }
    *context.game = new_game;
    set_driver_modes(context, &traffic.driven, DriverMode::Traffic);
    traffic.driven.append(&mut kept.driven);
    traffic.parked.append(&mut kept.parked);
    context.loaded_mut()?.traffic = traffic;
    Ok(())
}

/// Spawns cars of random models and colours on the roads around `centre`. Returns the state of a
/// traffic system with just those cars, and notices about any shortage of room.
fn spawn_vehicles(
    game: &mut Game,
    content: &Content,
    counts: &TrafficCounts,
    centre: DVec2,
    first_stream_id: u64,
) -> (Traffic, Vec<Notice>) {
    let car_models: Vec<_> = content
        .models()
        .filter(|model| model.class == "Car")
        .map(|model| model.key.as_str())
        .collect();
    // One stream chooses the models and colours, and two more choose the spots.
    let mut rng = derive_rng(game.world.seed, first_stream_id);
    let mut traffic = Traffic {
        next_stream_id: first_stream_id + 3,
        ..Traffic::default()
    };
    let mut notices = Vec::new();

    for (is_parked, count, name_prefix, stream_id) in [
        (false, counts.driving, "traffic", first_stream_id + 1),
        (true, counts.parked, "parked", first_stream_id + 2),
    ] {
        let poses = game
            .world
            .traffic_spawn_poses(centre, count, is_parked, stream_id);
        notices.extend(shortage_notice(count, poses.len()));
        let free_names: Vec<_> = (1..)
            .map(|number| format!("{name_prefix}_{number}"))
            .filter(|name| !scene_tree::is_name_taken(game, name))
            .take(poses.len())
            .collect();

        for (index, (name, pose)) in free_names.into_iter().zip(poses).enumerate() {
            let is_police = !is_parked && index < counts.police;
            // A model is drawn for a police car too, so the police ratio changes no other car.
            let model = match car_models.choose(&mut rng) {
                Some(model) if !is_police => model,
                _ => POLICE_MODEL,
            };
            let request = SpawnRequest {
                name,
                model: model.to_owned(),
                config: is_police.then(|| POLICE_CONFIG.to_owned()),
                paint: Some([rng.random(), rng.random(), rng.random(), 1.0]),
                ..SpawnRequest::default()
            };
            let (identity, spec, _) = request.build_vehicle(content);
            let id = game
                .world
                .spawn(identity, spec, pose, Placement::OnExistingGround);
            game.world.set_physics(id, Physics::Kinematic);
            if is_parked {
                traffic.parked.insert(id);
            } else {
                traffic.driven.insert(id);
            }
        }
    }
    (traffic, notices)
}

fn set_driver_modes(context: &mut Context, ids: &BTreeSet<VehicleId>, mode: DriverMode) {
    for id in ids {
        if let Some(vehicle) = context.game.world.vehicle_mut(*id) {
            vehicle.set_driver_mode(mode);
        }
    }
}

fn start_traffic(context: &mut Context, args: StartTrafficArgs) -> Result<Ack, Failure> {
    let mut ids = BTreeSet::new();
    for vid in args.participants {
        let Some(id) = context.game.find_vehicle(vid) else {
            // The error text is the game's own (ge/extensions/tech/techCore.lua).
            let message = format!("Vehicle not present for traffic: {vid}");
            return Err(Failure::value_error(message));
        };
        ids.insert(id);
    }
    context.loaded()?;
    // The game gives no driver to the player's vehicle (ge/extensions/gameplay/traffic.lua).
    if let Some(player) = context.game.player
        && ids.remove(&player)
    {
        let message = "traffic does not drive the player's vehicle; switch to another one first, \
            or set its AI mode to 'traffic'";
        context.raise_notices([Notice::harmless(NoticeKind::Ai, message)])?;
    }
    let scene = context.game.world.scene();
    checked_graph(scene)?;
    if !scene.road_map().has_drivable_road() && !ids.is_empty() {
        let message = format!("traffic cannot drive: {NO_ROADS}");
        context.raise_notices([Notice::harmless(NoticeKind::Ai, message)])?;
    }

    set_driver_modes(context, &ids, DriverMode::Traffic);
    for id in ids {
        let world = &mut context.game.world;
        let was_dynamic = world
            .vehicle(id)
            .is_some_and(|vehicle| vehicle.physics() == Physics::Dynamic);
        world.set_physics(id, Physics::Kinematic);
        let traffic = &mut context.loaded_mut()?.traffic;
        traffic.driven.insert(id);
        if was_dynamic {
            traffic.made_kinematic.insert(id);
        }
    }
    Ok(Ack)
}

fn reset_traffic(context: &mut Context, _: NoArgs) -> Result<Ack, Failure> {
    let traffic = &context.loaded()?.traffic;
    let game = &*context.game;
    let ids: Vec<_> = traffic
        .driven
        .iter()
        .copied()
        .filter(|id| Some(*id) != game.player && game.world.vehicle(*id).is_some())
        .collect();
    let centre = traffic_centre(game);
    let poses = game
        .world
        .traffic_spawn_poses(centre, ids.len(), false, traffic.next_stream_id);
    context.raise_notices(shortage_notice(ids.len(), poses.len()))?;

    context.loaded_mut()?.traffic.next_stream_id += 1;
    let world = &mut context.game.world;
    for (id, pose) in ids.into_iter().zip(poses) {
        world.teleport(id, pose, Placement::OnExistingGround, true);
    }
    Ok(Ack)
}

fn stop_traffic(context: &mut Context, args: StopTrafficArgs) -> Result<Ack, Failure> {
    let traffic = &mut context.loaded_mut()?.traffic;
    let driven = std::mem::take(&mut traffic.driven);
    for id in std::mem::take(&mut traffic.made_kinematic) {
        let world = &mut context.game.world;
        world.set_physics(id, world.physics);
    }
    if args.stop {
        set_driver_modes(context, &driven, DriverMode::Stop);
    }
    Ok(Ack)
}
