//! The route of `manual` mode: through named waypoints, or along a given line.

use glam::DVec3;

use crate::driver::planning::Route;
use crate::driver::{Car, Stall};
use crate::math::share_along;
use crate::roads::{Link, NodeId, RoadGraph};

/// With lane keeping, driving against a one-way road costs this many times as much.
const WRONG_WAY_FACTOR: f64 = 1e4;

/// A waypoint to drive through.
#[derive(Debug, Clone, PartialEq)]
pub struct Goal {
    /// The name of a waypoint, or of a node of the graph.
    pub name: String,
    /// The speed to pass it at.
    pub speed_mps: Option<f64>,
}

/// A point of a line that a client has given.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LinePoint {
    /// The place for the car's front.
    pub position: DVec3,
    /// The speed to pass it at.
    pub speed_mps: Option<f64>,
}

/// A client's waypoints or line. As in the game, they become a route in the next frame, from where
/// the car is then.
#[derive(Debug, Clone, PartialEq)]
pub(in crate::driver) enum Order {
    Goals(Vec<Goal>),
    Line(Vec<LinePoint>),
}

pub(super) fn direction_factor(link: &Link, keeps_lane: bool) -> f64 {
    if keeps_lane && link.is_wrong_way() {
        WRONG_WAY_FACTOR
    } else {
        1.0
    }
}

/// A route that begins with the end of `link`. The link counts as a part of it only if the car is
/// beside it.
pub(super) fn start_on(graph: &RoadGraph, link: Link, car: &Car) -> Route {
    let is_beside = (0.0..=1.0).contains(&share_along(
        car.front,
        link.from.position,
        link.to.position,
    ));
    let mut route = Route::default();
    route.push_node(graph, link.to.node, is_beside.then_some(link));
    route
}

/// The link nearest to the car, seen towards the node that the car heads for first, and whether the
/// car is off it.
pub(super) fn first_link(graph: &RoadGraph, car: &Car) -> Result<(Link, bool), Stall> {
    let (link, distance_m) = graph.closest_link(car.front).ok_or(Stall::NoRoad)?;
    let [from, to] = [link.from.node, link.to.node].map(|id| graph.node(id));
    let is_off_road = distance_m > 2.0 * from.radius_m.max(to.radius_m);
    let [to_start, to_end] = [from, to].map(|node| (node.position - car.front).truncate());
    if is_off_road && to_start.dot(car.heading) > 0.0 && to_end.dot(car.heading) > 0.0 {
        return Ok((
            if to_end.length_squared() <= to_start.length_squared() {
                link
            } else {
                link.reversed()
            },
            true,
        ));
    }
    Ok((link.along(car.heading), is_off_road))
}

/// The route along `links`, which begin at the end of `first`.
pub(super) fn route_along(
    graph: &RoadGraph,
    first: Link,
    is_off_road: bool,
    links: &[Link],
    car: &Car,
) -> Route {
    // The game turns around on the spot only if the route goes on beyond the node behind the car.
    // If it ends there, the car first drives to the node ahead.
    let goes_back = links
        .first()
        .is_some_and(|link| link.to.node == first.from.node);
    let (mut route, links) = if goes_back && links.len() > 1 && !is_off_road {
        (start_on(graph, first.reversed(), car), &links[1..])
    } else {
        (start_on(graph, first, car), links)
    };
    if goes_back && route.steps[0].node == first.to.node {
        route.steps[0].link = None;
    }
    for link in links {
        route.push_link(graph, *link);
    }
    route
}

impl Order {
    pub fn route(&self, graph: &RoadGraph, car: &Car, keeps_lane: bool) -> Result<Route, Stall> {
        match self {
            Self::Goals(goals) => through_goals(goals, graph, car, keeps_lane),
            Self::Line(points) => Ok(along_line(points, car)),
        }
    }
}

fn through_goals(
    goals: &[Goal],
    graph: &RoadGraph,
    car: &Car,
    keeps_lane: bool,
) -> Result<Route, Stall> {
    const MAX_LINKS: usize = 500_000;
    let find = |goal: &Goal| {
        graph
            .find(&goal.name)
            .ok_or_else(|| Stall::OffRoad(goal.name.clone()))
    };
    let nodes: Vec<NodeId> = goals.iter().map(find).collect::<Result<_, _>>()?;
    let (first, is_off_road) = first_link(graph, car)?;
    let (mut links, mut from) = (Vec::new(), first.to.node);
    for (goal, &node) in goals.iter().zip(&nodes) {
        let found = graph.route(from, node, &|link| direction_factor(link, keeps_lane));
        links.extend(
            found
                .filter(|_| links.len() < MAX_LINKS)
                .ok_or_else(|| Stall::NoRoute(goal.name.clone()))?,
        );
        from = node;
    }

    let mut route = route_along(graph, first, is_off_road, &links, car);
    let speeds_mps: std::collections::BTreeMap<_, _> = nodes
        .iter()
        .zip(goals)
        .filter_map(|(node, goal)| Some((*node, goal.speed_mps?)))
        .collect();
    for step in &mut route.steps {
        step.speed_mps = speeds_mps.get(&step.node).copied();
    }
    Ok(route)
}

fn along_line(points: &[LinePoint], car: &Car) -> Route {
    const SAME_PLACE_M: f64 = 0.01;
    let mut route = Route::default();
    for point in points {
        if route
            .steps
            .last()
            .is_none_or(|last| (last.position - point.position).truncate().length() >= SAME_PLACE_M)
        {
            route.push_point(point.position, car.width_m, point.speed_mps);
        }
    }
    route
}
