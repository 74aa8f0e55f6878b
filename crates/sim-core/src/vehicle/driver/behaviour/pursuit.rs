//! The routes of the modes `chase` and `follow`: by road while the target is far, and straight at
//! it or along its trail when it is near.

use super::following_speed_mps;
use super::goals::{direction_cost_factor, find_start_link, route_along};
use crate::roads::{Link, RoadGraph};
use crate::vehicle::driver::planning::{Plan, Route};
use crate::vehicle::driver::{CarState, Neighbour};

/// A pursuer within this distance of its target ignores the roads.
pub(super) const DIRECT_PURSUIT_RANGE_M: f64 = 45.0;
/// The gap that a follower keeps to its target at rest.
const STANDSTILL_GAP_M: f64 = 5.0;
/// The time gap that a follower keeps, on top of [`STANDSTILL_GAP_M`].
const HEADWAY_S: f64 = 0.5;
/// The deceleration that a follower plans with.
const BRAKING_MPS2: f64 = 4.0;

/// The state of a driver whose mode has another vehicle as its target.
#[derive(Debug, Clone, Default, PartialEq)]
pub(in crate::vehicle::driver) struct PursuitState {
    /// How long the target has been stationary.
    pub target_stationary_s: f64,
    /// How long the driver has had no target.
    pub without_target_s: f64,
    /// The time until the route to the target is checked again.
    pub until_replan_s: f64,
    /// Whether the plan follows the target's trail, which is the positions that the target has
    /// passed. Otherwise the plan follows the roads.
    pub follows_trail: bool,
}

/// The link that a vehicle drives on, in the direction in which the vehicle faces.
pub(super) fn link_under(graph: &RoadGraph, vehicle: &Neighbour) -> Option<Link> {
    /// A vehicle is off the roads if it is farther than this beyond a road's edge.
    const VERGE_M: f64 = 10.0;
    let (link, distance_m) = graph.best_link(vehicle.ground_point(), vehicle.heading)?;
    let is_on_road = distance_m < link.max_radius_m() + VERGE_M;
    is_on_road.then(|| link.aligned_with(vehicle.heading))
}

/// The links from the end of `first` to the far end of `goal`, in whichever direction they meet
/// `goal`.
fn links_to_goal(
    graph: &RoadGraph,
    first: &Link,
    goal: Link,
    keeps_lane: bool,
) -> Option<Vec<Link>> {
    let cost_factor = |link: &Link| direction_cost_factor(link, keeps_lane);
    let mut links = graph.shortest_path(first.to.node, goal.from.node, &cost_factor)?;
    let arrives_along_goal = links.last().unwrap_or(first).from.node == goal.to.node;
    if !arrives_along_goal {
        links.push(goal);
    }
    Some(links)
}

/// A new route to `goal`, which is the link that the target is on.
pub(super) fn route_to_target(
    graph: &RoadGraph,
    car: &CarState,
    target: &Neighbour,
    goal: Link,
    keeps_lane: bool,
) -> Option<Route> {
    let first = find_start_link(graph, car).ok()?.link;
    let goal_nodes = [goal.from.node, goal.to.node];
    let is_on_goal = goal_nodes.contains(&first.from.node) && goal_nodes.contains(&first.to.node);
    if is_on_goal {
        let towards_target = first.aligned_with(target.position - car.position());
        return Some(route_along(graph, towards_target, false, &[], car));
    }

    // If the route begins by doubling back, the car turns around on the spot.
    let links = links_to_goal(graph, &first, goal, keeps_lane)?;
    match links.split_first() {
        Some((back, rest)) if back.to.node == first.from.node => {
            Some(route_along(graph, *back, false, rest, car))
        }
        _ => Some(route_along(graph, first, false, &links, car)),
    }
}

/// Leads the unplanned rest of a plan's route to `goal`. Returns false if that takes a new plan.
pub(super) fn try_redirect(
    plan: &mut Plan,
    graph: &RoadGraph,
    goal: Link,
    keeps_lane: bool,
) -> bool {
    let is_goal = |link: Link| link == goal || link == goal.reversed();
    let nodes_ahead = &plan.route.nodes[plan.next_route_index()..];
    if nodes_ahead
        .iter()
        .any(|node| node.link.is_some_and(is_goal))
    {
        return true;
    }

    // The path's last point was shaped for the node after it, so that node stays too.
    let kept_count = plan.planned_node_count() + 1;
    plan.route.nodes.truncate(kept_count);
    let Some(last) = plan.route.last().link else {
        return false;
    };
    let Some(links) = links_to_goal(graph, &last, goal, keeps_lane) else {
        return false;
    };
    let doubles_back = links
        .first()
        .is_some_and(|link| link.to.node == last.from.node);
    if doubles_back {
        return false;
    }
    for link in links {
        plan.route.push_link(graph, link);
    }
    true
}

/// Appends the position of the target's front to a route that follows its trail, if the target has
/// moved far enough.
pub(super) fn extend_trail(route: &mut Route, target: &Neighbour) {
    const SPACING_M: f64 = 2.0;
    let front = target.front();
    let has_moved = route
        .nodes
        .last()
        .is_none_or(|last| last.position.truncate().distance(front) > SPACING_M);
    if has_moved {
        route.push_point(
            front.extend(target.height_m),
            2.0 * target.half_width_m,
            None,
        );
    }
    route.is_open_ended = true;
}

/// The speed at which a pursuer keeps its distance from its target.
pub(super) fn distance_keeping_speed_mps(car: &CarState, target: &Neighbour) -> f64 {
    let (to_target, distance_m) = (target.position - car.position()).normalize_and_length();
    let spare_gap_m =
        distance_m - target.half_length_m - STANDSTILL_GAP_M - HEADWAY_S * car.speed_mps;
    following_speed_mps(
        spare_gap_m,
        target.velocity_mps.dot(to_target),
        BRAKING_MPS2,
    )
}
