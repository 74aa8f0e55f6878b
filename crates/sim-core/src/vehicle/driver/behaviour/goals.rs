//! The route of `manual` mode: through named waypoints, or along a given line. The other modes
//! share the functions that begin a route at the car.

use std::collections::BTreeMap;

use glam::DVec3;

use crate::math::fraction_along;
use crate::roads::{Link, RoadGraph};
use crate::vehicle::driver::planning::Route;
use crate::vehicle::driver::{CarState, StallReason};

/// With lane keeping, driving against a one-way road costs this many times as much (`newManualPath`
/// in `vehicle/ai.lua`).
const WRONG_WAY_FACTOR: f64 = 1e4;

/// A waypoint to drive through.
#[derive(Debug, Clone, PartialEq)]
pub struct Goal {
    /// The name of a waypoint, or of a node of the graph.
    pub name: String,
    /// The speed at which to pass the waypoint.
    pub speed_mps: Option<f64>,
}

/// A point of a line that a client has given.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LinePoint {
    /// The position for the car's front.
    pub position: DVec3,
    /// The speed at which to pass the point.
    pub speed_mps: Option<f64>,
}

/// A client's waypoints or line. As in the game, a command becomes a route in the next frame, from
/// where the car is then (`updateGFX` in `vehicle/ai.lua`).
#[derive(Debug, Clone, PartialEq)]
pub(in crate::vehicle::driver) enum ManualCommand {
    Goals(Vec<Goal>),
    Line(Vec<LinePoint>),
}

/// The link from which a route starts.
#[derive(Clone, Copy)]
pub(super) struct StartLink {
    /// The link, directed towards the node that the car heads for first.
    pub link: Link,
    /// Whether the car is more than a road's width away from the middle of the link.
    pub is_off_road: bool,
}

/// The factor on a link's cost for the direction in which it is driven.
pub(super) fn direction_cost_factor(link: &Link, keeps_lane: bool) -> f64 {
    if keeps_lane && link.is_wrong_way() {
        WRONG_WAY_FACTOR
    } else {
        1.0
    }
}

/// A route with the end of `link` as its only node. The link is a part of the route only if the car
/// is beside it.
pub(super) fn route_to_link_end(graph: &RoadGraph, link: Link, car: &CarState) -> Route {
    let fraction = fraction_along(car.front, link.from.position, link.to.position);
    let is_beside = (0.0..=1.0).contains(&fraction);
    let mut route = Route::default();
    route.push_node(graph, link.to.node, is_beside.then_some(link));
    route
}

/// Finds the link nearest to the car, and the direction in which to take it (`newManualPath` in
/// `vehicle/ai.lua`).
pub(super) fn find_start_link(graph: &RoadGraph, car: &CarState) -> Result<StartLink, StallReason> {
    let (link, distance_m) = graph.closest_link(car.front).ok_or(StallReason::NoRoad)?;
    let from = graph.node(link.from.node);
    let to = graph.node(link.to.node);
    let is_off_road = distance_m > 2.0 * from.radius_m.max(to.radius_m);
    let to_start = (from.position - car.front).truncate();
    let to_end = (to.position - car.front).truncate();
    let are_both_ends_ahead = to_start.dot(car.heading) > 0.0 && to_end.dot(car.heading) > 0.0;

    let link = if is_off_road && are_both_ends_ahead {
        // The car heads for the nearer end.
        if to_end.length_squared() <= to_start.length_squared() {
            link
        } else {
            link.reversed()
        }
    } else {
        link.aligned_with(car.heading)
    };
    Ok(StartLink { link, is_off_road })
}

/// The route along `links`, which begin at the end of `first`.
pub(super) fn route_along(
    graph: &RoadGraph,
    first: Link,
    is_off_road: bool,
    mut links: &[Link],
    car: &CarState,
) -> Route {
    // The game turns around on the spot only if the route goes on beyond the node behind the car.
    // If the route ends there, the car first drives to the node ahead (`newManualPath` in
    // `vehicle/ai.lua`).
    let doubles_back = links
        .first()
        .is_some_and(|link| link.to.node == first.from.node);
    let mut start = first;
    if doubles_back && links.len() > 1 && !is_off_road {
        start = first.reversed();
        links = &links[1..];
    }

    let mut route = route_to_link_end(graph, start, car);
    // The game ignores the link under the car if the route returns along it (`planAhead` in
    // `vehicle/ai.lua`).
    if doubles_back && route.nodes[0].id == first.to.node {
        route.nodes[0].link = None;
    }
    for link in links {
        route.push_link(graph, *link);
    }
    route
}

impl ManualCommand {
    /// Builds the route that carries out this command, from where the car is.
    pub fn route(
        &self,
        graph: &RoadGraph,
        car: &CarState,
        keeps_lane: bool,
    ) -> Result<Route, StallReason> {
        match self {
            Self::Goals(goals) => route_through_goals(goals, graph, car, keeps_lane),
            Self::Line(points) => Ok(route_from_line(points, car)),
        }
    }
}

/// The cheapest route from the car through each goal in turn.
fn route_through_goals(
    goals: &[Goal],
    graph: &RoadGraph,
    car: &CarState,
    keeps_lane: bool,
) -> Result<Route, StallReason> {
    const MAX_LINKS: usize = 500_000;
    let mut goal_nodes = Vec::with_capacity(goals.len());
    let mut speeds_mps = BTreeMap::new();
    for goal in goals {
        let Some(node) = graph.find_node(&goal.name) else {
            return Err(StallReason::OffRoad(goal.name.clone()));
        };
        goal_nodes.push(node);
        if let Some(speed_mps) = goal.speed_mps {
            speeds_mps.insert(node, speed_mps);
        }
    }

    let start = find_start_link(graph, car)?;
    let mut links = Vec::new();
    let mut from = start.link.to.node;
    for (goal, node) in goals.iter().zip(goal_nodes) {
        match graph.shortest_path(from, node, &|link| direction_cost_factor(link, keeps_lane)) {
            Some(leg) if links.len() < MAX_LINKS => links.extend(leg),
            _ => return Err(StallReason::NoRoute(goal.name.clone())),
        }
        from = node;
    }

    // A goal's speed holds whenever the route passes its node.
    let mut route = route_along(graph, start.link, start.is_off_road, &links, car);
    for node in &mut route.nodes {
        node.speed_mps = speeds_mps.get(&node.id).copied();
    }
    Ok(route)
}

/// The route through the points of a client's line, without points that repeat the one before.
fn route_from_line(points: &[LinePoint], car: &CarState) -> Route {
    const MIN_SPACING_M: f64 = 0.01;
    let mut route = Route::default();
    for point in points {
        let is_distinct = route.nodes.last().is_none_or(|last| {
            (last.position - point.position).truncate().length() >= MIN_SPACING_M
        });
        if is_distinct {
            route.push_point(point.position, car.width_m, point.speed_mps);
        }
    }
    route
}
