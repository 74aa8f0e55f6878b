//! Sending the AI to named places.

use std::collections::BTreeSet;

use glam::{DVec2, DVec3};
use rand::seq::IndexedRandom;
use sim_core::driver::{Goal, Mode, Settings, SpeedMode};
use sim_core::{Land, Object, ROADSIDE_M, World, dice, name_key};
use tcom_protocol::requests::{DriveUsingPath, SetAiTarget};
use tcom_protocol::{Failure, Notice, NoticeKind, table};

use super::ai::{NO_ROADS, cannot_drive, off_road, speed_mode};
use super::roads::checked_graph;
use super::{Context, Handler, Results};

/// Each goal is a search through all roads.
const MAX_GOALS: usize = 2000;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("SetAiWaypoint", |context| {
        let name = context.parse::<SetAiTarget>()?.target.to_string();
        if prepare(context, &[&name])? {
            context.own_vehicle()?.1.set_goals(vec![Goal {
                name,
                speed_mps: None,
            }]);
        }
        Ok(table! {})
    }),
    ("DriveUsingPath", drive_using_path),
];

/// A node in the farthest quarter of the roads that lead on from `start`, picked by the name alone.
fn distant_node(land: &Land, start: DVec3, name: &str) -> Option<DVec3> {
    let graph = land.graph();
    let (link, _) = graph.closest_link(start)?;
    let places: Vec<_> = graph
        .reachable(link.to.node)
        .into_iter()
        .map(|id| graph.node(id).position)
        .collect();
    let farthest_m = places
        .iter()
        .map(|place| place.distance(start))
        .fold(0.0, f64::max);
    let far: Vec<_> = places
        .into_iter()
        .filter(|place| place.distance(start) >= 0.75 * farthest_m)
        .collect();
    far.choose(&mut dice(0, name_key(name))).copied()
}

/// Gives a stand-in level the waypoints that it lacks, and streets to those that lie on no road.
fn complete_stand_in(world: &mut World, start: DVec3, names: &[&str], unknown: &BTreeSet<&str>) {
    let places: Vec<_> = unknown
        .iter()
        .filter_map(|name| Some((name, distant_node(world.land(), start, name)?)))
        .collect();
    for (name, place) in places {
        world
            .land_mut()
            .add_object(Object::snapping_waypoint(name, place));
    }
    let mut from = start.truncate();
    for name in names {
        let land = world.land();
        let Some((_, waypoint)) = land.object_named(Object::WAYPOINT, name) else {
            continue;
        };
        let place = waypoint.pose.position.truncate();
        // Beside a scenario's own road the game's rule holds. Anywhere else the real map may well
        // have a road.
        let is_by_road = land.map().under(place, ROADSIDE_M).next().is_some();
        if !is_by_road {
            world
                .land_mut()
                .invent_street(place, (place - from).normalize_or(DVec2::X));
        }
        from = place;
    }
}

/// Raises notices about the names that the AI cannot be sent to. False if there are any.
fn prepare(context: &mut Context, names: &[&str]) -> Result<bool, Failure> {
    let start = context.own_vehicle()?.1.pose().position;
    let (land, level) = (context.game.world.land(), &context.loaded()?.level);
    let graph = checked_graph(land)?;
    let is_known =
        |name: &str| graph.has_name(name) || land.object_named(Object::WAYPOINT, name).is_some();
    let unknown: BTreeSet<_> = names
        .iter()
        .copied()
        .filter(|name| !is_known(name))
        .collect();
    let lacks = |name| {
        Notice::new(
            NoticeKind::Waypoint,
            format!("level '{}' has no waypoint '{name}'", level.name),
        )
    };
    context.raise(unknown.iter().map(lacks).collect::<Vec<_>>())?;
    if context.game.world.land().invents_roads {
        complete_stand_in(&mut context.game.world, start, names, &unknown);
    }

    let land = context.game.world.land();
    let cause = match names.iter().find(|name| land.graph().find(name).is_none()) {
        None => return Ok(true),
        Some(_) if !land.map().has_drivable_road() => NO_ROADS.to_owned(),
        Some(name) if unknown.contains(name) => format!("there is no waypoint '{name}'"),
        Some(name) => off_road(name),
    };
    cannot_drive(context, &cause).map(|_| false)
}

fn drive_using_path(context: &mut Context) -> Results {
    let request: DriveUsingPath = context.parse()?;
    let lap = &request.wp_target_list;
    let laps = request
        .no_of_laps
        .filter(|_| lap.len() > 1 && lap.first() == lap.last())
        .map_or(1, |laps| laps.0 as usize);
    if lap.is_empty() || lap.len() * laps > MAX_GOALS {
        return Err(context.bad_field(
            "wpTargetList",
            &format!("must hold from 1 to {MAX_GOALS} waypoints, over all laps"),
        ));
    }
    let speed_mode = request.route_speed.map_or(Ok(SpeedMode::Off), |_| {
        speed_mode(context, request.route_speed_mode)
    })?;
    let can_drive = prepare(context, lap)?;

    let (_, vehicle) = context.own_vehicle()?;
    vehicle.set_driver_mode(Mode::Manual);
    vehicle.driver.settings = Settings {
        speed_mps: request.route_speed.map_or(0.0, |speed| speed.0),
        speed_mode,
        aggression: request
            .aggression
            .map_or(vehicle.driver.settings.aggression, |aggression| {
                aggression.0
            }),
        keeps_lane: request.drive_in_lane,
        avoids_cars: request.avoid_cars,
        target: vehicle.driver.settings.target,
    };
    if can_drive {
        let names = lap
            .iter()
            .chain(lap[1..].iter().cycle().take((lap.len() - 1) * (laps - 1)));
        let speed_mps = |name: &str| Some(request.wp_speeds.as_ref()?.get(name)?.0);
        vehicle.set_goals(
            names
                .map(|name| Goal {
                    name: (*name).to_owned(),
                    speed_mps: speed_mps(name),
                })
                .collect(),
        );
    }
    Ok(table! {})
}
