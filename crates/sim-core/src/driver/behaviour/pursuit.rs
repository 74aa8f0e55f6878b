//! The modes `chase` and `follow`: by road while the target is far, and straight at it or in its
//! tracks when near.

use glam::DVec3;

use super::behind;
use super::goals::{direction_factor, first_link, route_along};
use crate::driver::planning::{Plan, Route};
use crate::driver::{Car, Sighting};
use crate::roads::{Link, RoadGraph};

/// A pursuer this near to its target minds no roads.
pub(super) const SIGHT_M: f64 = 45.0;
/// The gap at which a follower stays behind its target: at rest, and further in time.
const GAP_M: f64 = 5.0;
const HEADWAY_S: f64 = 0.5;
const BRAKING_MPS2: f64 = 4.0;

/// The memory of a pursuer.
#[derive(Debug, Clone, Default, PartialEq)]
pub(in crate::driver) struct Pursuit {
    /// How long the target has been standing.
    pub target_stood_s: f64,
    /// How long the driver has had no target.
    pub lost_s: f64,
    /// The time until the route to the target is looked at again.
    pub replan_in_s: f64,
    /// Whether the plan follows the target's tracks. Otherwise it follows the roads.
    pub is_on_trail: bool,
}

/// The link that a vehicle drives on, seen in the direction in which it faces.
pub(super) fn link_under(graph: &RoadGraph, vehicle: &Sighting) -> Option<Link> {
    /// Farther than this beyond a road's edge, a vehicle is off the roads.
    const VERGE_M: f64 = 10.0;
    let (link, distance_m) = graph.best_link(vehicle.foot(), vehicle.heading)?;
    (distance_m < link.from.radius_m.max(link.to.radius_m) + VERGE_M)
        .then(|| link.along(vehicle.heading))
}

/// The links from the end of `first` to the far end of the target's link, whichever way they meet
/// it.
fn links_to(graph: &RoadGraph, first: &Link, goal: Link, keeps_lane: bool) -> Option<Vec<Link>> {
    let mut links = graph.route(first.to.node, goal.from.node, &|link| {
        direction_factor(link, keeps_lane)
    })?;
    if links.last().unwrap_or(first).from.node != goal.to.node {
        links.push(goal);
    }
    Some(links)
}

/// A new route to the link that the target is on.
pub(super) fn route_to(
    graph: &RoadGraph,
    car: &Car,
    target: &Sighting,
    goal: Link,
    keeps_lane: bool,
) -> Option<Route> {
    let (first, _) = first_link(graph, car).ok()?;
    if [goal.from.node, goal.to.node].contains(&first.from.node)
        && [goal.from.node, goal.to.node].contains(&first.to.node)
    {
        return Some(route_along(
            graph,
            first.along(target.place - car.place()),
            false,
            &[],
            car,
        ));
    }
    let links = links_to(graph, &first, goal, keeps_lane)?;
    match links.first().filter(|link| link.to.node == first.from.node) {
        Some(back) => Some(route_along(graph, *back, false, &links[1..], car)),
        None => Some(route_along(graph, first, false, &links, car)),
    }
}

/// Leads the rest of a plan's route to the target's link. False if that takes a new plan.
pub(super) fn redirect(plan: &mut Plan, graph: &RoadGraph, goal: Link, keeps_lane: bool) -> bool {
    let is_goal = |link: Link| link == goal || link == goal.reversed();
    if plan.route.steps[plan.next_step()..]
        .iter()
        .any(|step| step.link.is_some_and(is_goal))
    {
        return true;
    }
    // The last planned point was shaped for the step after it, so that step stays too.
    let kept = plan.planned_steps() + 1;
    plan.route.steps.truncate(kept);
    let Some(last) = plan.route.last().link else {
        return false;
    };
    let Some(links) = links_to(graph, &last, goal, keeps_lane) else {
        return false;
    };
    if links
        .first()
        .is_some_and(|link| link.to.node == last.from.node)
    {
        return false;
    }
    for link in links {
        plan.route.push_link(graph, link);
    }
    true
}

/// Adds the place of the target's front to a route that follows its tracks.
pub(super) fn extend_trail(route: &mut Route, target: &Sighting) {
    const SPACING_M: f64 = 2.0;
    let is_far_enough = |last: DVec3| last.truncate().distance(target.front()) > SPACING_M;
    if route
        .steps
        .last()
        .is_none_or(|last| is_far_enough(last.position))
    {
        route.push_point(
            target.front().extend(target.height_m),
            2.0 * target.half_m.y,
            None,
        );
    }
    route.is_open = true;
}

/// The speed that keeps a pursuer's distance from its target.
pub(super) fn keeping_distance_mps(car: &Car, target: &Sighting) -> f64 {
    let (towards, distance_m) = (target.place - car.place()).normalize_and_length();
    let room_m = distance_m - target.half_m.x - GAP_M - HEADWAY_S * car.speed_mps;
    behind(room_m, target.velocity_mps.dot(towards), BRAKING_MPS2)
}
