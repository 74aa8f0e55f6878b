//! Requests that send the AI to named waypoints.

use std::collections::BTreeSet;

use backend_api::{Notice, NoticeKind};
use glam::{DVec2, DVec3};
use rand::seq::IndexedRandom;
use sim_core::vehicle::driver::{DriverMode, DriverSettings, Goal, SpeedMode};
use sim_core::{ROADSIDE_M, SceneObject, StaticScene, World, derive_rng, stream_id_from_name};
use tcom_protocol::Failure;
use tcom_protocol::messages::{Ack, AiTargetArgs, DriveUsingPathArgs, WaypointsMessage};

use super::ai::{parse_speed_mode, report_cannot_drive};
use super::roads::checked_graph;
use super::{Context, Handled};
use crate::ai_notices::{NO_ROADS, off_road_cause};

/// The maximum number of goals on a route. Each goal costs a search through all roads.
const MAX_GOALS: usize = 2000;

pub(super) fn handle(context: &mut Context, message: WaypointsMessage) -> Handled {
    use WaypointsMessage::*;
    match message {
        SetAiWaypoint(message) => context.serve(message, set_waypoint),
        DriveUsingPath(message) => context.serve(message, drive_using_path),
    }
}

/// Invents a position for a waypoint that the level lacks.
///
/// The position is that of a node which can be reached from `start`, and is at least three quarters
/// as far away as the farthest one. The choice among such nodes depends only on the name.
fn invent_waypoint_position(scene: &StaticScene, start: DVec3, name: &str) -> Option<DVec3> {
    let graph = scene.graph();
    let (link, _) = graph.closest_link(start)?;
    let mut positions: Vec<_> = graph
        .reachable_nodes(link.to.node)
        .into_iter()
        .map(|id| graph.node(id).position)
        .collect();
    let farthest_m = positions
        .iter()
        .map(|position| position.distance(start))
        .fold(0.0, f64::max);
    positions.retain(|position| position.distance(start) >= 0.75 * farthest_m);
    positions
        .choose(&mut derive_rng(0, stream_id_from_name(name)))
        .copied()
}

/// Gives a stand-in level the waypoints of a route that it lacks, and a street through each
/// waypoint that lies on no road.
fn complete_stand_in_level(
    world: &mut World,
    start: DVec3,
    names: &[&str],
    unknown_names: &BTreeSet<&str>,
) {
    // All positions are chosen before any waypoint is added, since adding one changes the graph.
    let mut new_waypoints = Vec::new();
    for name in unknown_names {
        if let Some(position) = invent_waypoint_position(world.scene(), start, name) {
            new_waypoints.push(SceneObject::snapping_waypoint(name, position));
        }
    }
    for waypoint in new_waypoints {
        world.scene_mut().add_object(waypoint);
    }

    let mut previous = start.truncate();
    for name in names {
        let scene = world.scene();
        let Some((_, waypoint)) = scene.object_named(SceneObject::WAYPOINT, name) else {
            continue;
        };
        let position = waypoint.pose.position.truncate();
        // Beside a scenario's own road, the game's rule decides whether a waypoint joins it.
        // Anywhere else the real map may well have a road.
        let is_beside_road = scene
            .road_map()
            .sections_under(position, ROADSIDE_M)
            .next()
            .is_some();
        if !is_beside_road {
            let direction = (position - previous).normalize_or(DVec2::X);
            world.scene_mut().invent_street(position, direction);
        }
        previous = position;
    }
}

/// Makes the named waypoints ready for the port's vehicle, inventing them on a stand-in level.
///
/// Returns whether the AI can be sent to all of them. A notice is raised for each name that the
/// level lacks, and for the first one that the AI cannot be sent to.
fn prepare_waypoints(context: &mut Context, names: &[&str]) -> Result<bool, Failure> {
    let start = context.port_vehicle()?.pose().position;
    let level_name = &context.loaded()?.level.name;
    let scene = context.game.world.scene();
    let graph = checked_graph(scene)?;

    let is_known = |name: &str| {
        graph.has_name(name) || scene.object_named(SceneObject::WAYPOINT, name).is_some()
    };
    let unknown_names: BTreeSet<_> = names
        .iter()
        .copied()
        .filter(|name| !is_known(name))
        .collect();
    let mut notices = Vec::new();
    for name in &unknown_names {
        let message = format!("level '{level_name}' has no waypoint '{name}'");
        notices.push(Notice::new(NoticeKind::Waypoint, message));
    }
    context.raise_notices(notices)?;
    if context.game.world.scene().invents_roads {
        complete_stand_in_level(&mut context.game.world, start, names, &unknown_names);
    }

    let scene = context.game.world.scene();
    let Some(name) = names
        .iter()
        .find(|name| scene.graph().find_node(name).is_none())
    else {
        return Ok(true);
    };
    let cause = if !scene.road_map().has_drivable_road() {
        NO_ROADS.to_owned()
    } else if unknown_names.contains(name) {
        format!("there is no waypoint '{name}'")
    } else {
        off_road_cause(name)
    };
    report_cannot_drive(context, &cause)?;
    Ok(false)
}

fn set_waypoint(context: &mut Context, args: AiTargetArgs) -> Result<Ack, Failure> {
    let name = args.target.to_string();
    if prepare_waypoints(context, &[&name])? {
        let goal = Goal {
            name,
            speed_mps: None,
        };
        context.port_vehicle()?.set_goals(vec![goal]);
    }
    Ok(Ack)
}

fn drive_using_path(context: &mut Context, args: DriveUsingPathArgs) -> Result<Ack, Failure> {
    let lap = &args.waypoints;
    // The game drives laps only on a route that ends where it starts (vehicle/ai.lua).
    let is_loop = lap.len() > 1 && lap.first() == lap.last();
    let lap_count = match args.lap_count {
        Some(count) if is_loop => count.0 as usize,
        _ => 1,
    };
    if lap.is_empty() || lap.len() * lap_count > MAX_GOALS {
        let rule = format!("must hold from 1 to {MAX_GOALS} waypoints, over all laps");
        return Err(context.bad_field("wpTargetList", &rule));
    }
    let speed_mode = match args.route_speed {
        Some(_) => parse_speed_mode(context, args.route_speed_mode)?,
        None => SpeedMode::Off,
    };
    let can_drive = prepare_waypoints(context, lap)?;

    let vehicle = context.port_vehicle()?;
    vehicle.set_driver_mode(DriverMode::Manual);
    let old = &vehicle.driver.settings;
    vehicle.driver.settings = DriverSettings {
        speed_mps: args.route_speed.map_or(0.0, |speed| speed.0),
        speed_mode,
        aggression: args.aggression.map_or(old.aggression, |new| new.0),
        keeps_lane: args.drive_in_lane,
        avoids_cars: args.avoid_cars,
        target: old.target,
    };

    if can_drive {
        // Each further lap starts where the last one has ended, so it skips its first waypoint.
        let mut route = lap.clone();
        for _ in 1..lap_count {
            route.extend(&lap[1..]);
        }
        let speed_at = |name: &str| Some(args.waypoint_speeds.as_ref()?.get(name)?.0);
        let goals = route.into_iter().map(|name| Goal {
            name: name.to_owned(),
            speed_mps: speed_at(name),
        });
        vehicle.set_goals(goals.collect());
    }
    Ok(Ack)
}
