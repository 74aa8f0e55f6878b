//! Sending the AI to named places.

use std::collections::BTreeMap;

use glam::{DVec2, DVec3};
use rand::seq::IndexedRandom;
use sim_core::driver::{Settings, SpeedMode, Stop};
use sim_core::{Land, Object, Pose, Vehicle, World, dice, name_key};
use tcom_protocol::requests::{DriveUsingPath, SetAiTarget};
use tcom_protocol::{Failure, Notice, NoticeKind, table};

use super::ai::{NO_ROADS, cannot_drive, speed_mode};
use super::roads::node_names;
use super::{Context, Handler, Results};
use crate::content::Level;

/// Each stop is a search through all roads.
const MAX_STOPS: usize = 2000;
/// A waypoint this far beside a road still counts as on it.
const ROADSIDE_M: f64 = 10.0;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("SetAiWaypoint", |context| {
        let name = context.parse::<SetAiTarget>()?.target.to_string();
        drive_to(context, &[(&name, None)]).map(|_| table! {})
    }),
    ("DriveUsingPath", drive_using_path),
];

/// A node in the farthest quarter of the roads that lead on from `start`, picked by the name alone.
fn distant_node(land: &Land, start: DVec3, name: &str) -> Option<DVec3> {
    let map = land.map();
    let distance_m = |id: &usize| map.place(*id).distance(start.truncate());
    let reachable = map.reachable(map.nearest(start)?);
    let farthest_m = reachable.iter().map(distance_m).fold(0.0, f64::max);
    let far: Vec<_> = reachable.into_iter().filter(|id| distance_m(id) >= 0.75 * farthest_m).collect();
    far.choose(&mut dice(0, name_key(name))).map(|id| land.node_position(*id))
}

/// A name, and the speed at which to pass it if one is given.
type Order<'a> = (&'a str, Option<f64>);

/// The stops; `notices` gets what had to be made up for them. A stand-in level gains the waypoints and the roads that they need.
/// The error says why the vehicle cannot drive there.
fn find_stops(
    world: &mut World,
    level: &Level,
    vehicle: &Vehicle,
    orders: &[Order],
    notices: &mut Vec<Notice>,
) -> Result<Vec<Stop>, String> {
    let (start, invents, mut nodes) = (vehicle.pose().position, world.land().invents_roads, None);
    let has_roads = world.land().map().nodes().len() > 0;
    let mut stops = Vec::<Stop>::new();
    for &(name, speed_mps) in orders {
        let land = world.land();
        let waypoint = land.object_named(Object::WAYPOINT, name);
        let known =
            waypoint.map(|(_, object)| object.pose.position).or(level.places().get(name).copied()).or_else(|| {
                let by_name =
                    nodes.get_or_insert_with(|| node_names(land).into_iter().zip(0..).collect::<BTreeMap<_, _>>());
                by_name.get(name).map(|id| land.node_position(*id))
            });
        if known.is_none() {
            notices.push(Notice::new(NoticeKind::Waypoint, format!("level '{}' has no waypoint '{name}'", level.name)));
        }
        if !has_roads {
            return Err(NO_ROADS.to_owned());
        }
        let place = known.or_else(|| distant_node(land, start, name).filter(|_| invents));
        let place = place.ok_or_else(|| format!("there is no waypoint '{name}'"))?;
        if known.is_none() {
            world.land_mut().add_object(Object::new(name, Object::WAYPOINT, Pose::at(place)));
        }
        let is_by_road = |world: &World| world.land().map().under(place.truncate(), ROADSIDE_M).next().is_some();
        if invents && !is_by_road(world) {
            let from = stops.last().map_or(start, |stop| stop.place);
            world.land_mut().invent_street(place.truncate(), (place - from).truncate().normalize_or(DVec2::X));
        }
        if !is_by_road(world) {
            return Err(format!("waypoint '{name}' lies on no road"));
        }
        stops.push(Stop { place, speed_mps });
    }
    let names = || orders.iter().map(|(name, _)| *name).collect::<Vec<_>>().join("', '");
    if vehicle.can_reach(&stops, world.land().map()) {
        Ok(stops)
    } else {
        Err(format!("no road leads to '{}'", names()))
    }
}

/// False if it cannot drive there.
fn drive_to(context: &mut Context, orders: &[Order]) -> Result<bool, Failure> {
    let (level, mut next) = (context.loaded()?.level.clone(), context.game.world.clone());
    let mut notices = Vec::new();
    let stops = find_stops(&mut next, &level, context.own_vehicle()?.1, orders, &mut notices);
    context.raise(notices)?;
    match stops {
        Ok(stops) => {
            context.game.world = next;
            context.own_vehicle()?.1.drive_to(stops);
            Ok(true)
        }
        Err(cause) => cannot_drive(context, &cause).map(|_| false),
    }
}

fn drive_using_path(context: &mut Context) -> Results {
    let request: DriveUsingPath = context.parse()?;
    let lap = &request.wp_target_list;
    let laps =
        request.no_of_laps.filter(|_| lap.len() > 1 && lap.first() == lap.last()).map_or(1, |laps| laps.0 as usize);
    if lap.is_empty() || lap.len() * laps > MAX_STOPS {
        return Err(
            context.bad_field("wpTargetList", &format!("must hold from 1 to {MAX_STOPS} waypoints, over all laps"))
        );
    }
    let names = lap.iter().chain(lap[1..].iter().cycle().take((lap.len() - 1) * (laps - 1)));
    let speed_mps = |name: &str| Some(request.wp_speeds.as_ref()?.get(name)?.0);
    let speed_mode =
        request.route_speed.map_or(Ok(SpeedMode::Off), |_| speed_mode(context, request.route_speed_mode))?;
    if drive_to(context, &names.map(|name| (*name, speed_mps(name))).collect::<Vec<_>>())? {
        let settings = &mut context.own_vehicle()?.1.driver.settings;
        *settings = Settings {
            speed_mps: request.route_speed.map_or(0.0, |speed| speed.0),
            speed_mode,
            aggression: request.aggression.map_or(Settings::default().aggression, |aggression| aggression.0),
            keeps_lane: request.drive_in_lane,
            avoids_cars: request.avoid_cars,
            target: settings.target,
        };
    }
    Ok(table! {})
}
