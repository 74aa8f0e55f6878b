//! The routes of the modes without a goal: `random`, `traffic`, `span` and `flee`.

use std::collections::BTreeSet;

use glam::DVec2;
use rand::Rng;

use super::goals::{
    StartLink, direction_cost_factor, find_start_link, route_along, route_to_link_end,
};
use crate::math::derive_rng;
use crate::roads::{Link, MAIN_ROAD_DRIVABILITY, NodeId, RoadGraph};
use crate::vehicle::driver::planning::{Plan, Route};
use crate::vehicle::driver::{CarState, StallReason};

/// The inputs by which a wandering driver chooses its way.
#[derive(Debug, Clone, Copy)]
pub(in crate::vehicle::driver) struct WanderOptions {
    pub keeps_lane: bool,
    /// The position that the driver flees from.
    pub threat: Option<DVec2>,
    pub world_seed: u64,
    /// A hash of the vehicle's name, which gives each driver its own random numbers.
    pub name_hash: u64,
}

/// The state that a wandering driver keeps between routes.
#[derive(Debug, Clone, Default, PartialEq)]
pub(in crate::vehicle::driver) struct WanderState {
    /// How often a route has been extended. Each extension draws from a new stream of random
    /// numbers.
    pub extension_count: u64,
    /// The revision of the graph that the route's node ids refer to.
    pub graph_revision: u64,
    /// The links that `span` mode has sent the car along, each as its [`Link::node_pair`].
    pub driven_links: BTreeSet<[NodeId; 2]>,
}

/// How attractive a link is to a wandering driver. Greater is better, and earlier fields count
/// first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LinkRank {
    is_ungated: bool,
    is_gentle_turn: bool,
    is_right_way: bool,
    /// Whether the link is long, or has a continuation.
    leads_on: bool,
    is_main_road: bool,
}

impl LinkRank {
    /// Ranks `link` as a continuation of `arriving`.
    fn new(graph: &RoadGraph, arriving: &Link, link: &Link, keeps_lane: bool) -> Self {
        /// The cosine of the sharpest turn that a driver takes if it has a choice.
        const MIN_TURN_COSINE: f64 = -0.6;
        Self {
            is_ungated: !link.is_gate,
            is_gentle_turn: link.heading().dot(arriving.heading()) > MIN_TURN_COSINE,
            is_right_way: !link.is_wrong_way(),
            leads_on: link.length_m() > 20.0 || has_onward_link(graph, *link, keeps_lane),
            is_main_road: link.drivability >= MAIN_ROAD_DRIVABILITY,
        }
    }
}

/// Whether a driver may take a link in its direction. Only lane keeping rules out the wrong way of
/// a one-way road.
fn is_permitted(link: &Link, keeps_lane: bool) -> bool {
    !(keeps_lane && link.is_wrong_way())
}

/// The links that a driver may take after arriving along `arriving`.
fn onward_links(graph: &RoadGraph, arriving: Link, keeps_lane: bool) -> impl Iterator<Item = Link> {
    graph
        .links_from(arriving.to.node)
        .filter(move |link| link.to.node != arriving.from.node && is_permitted(link, keeps_lane))
}

fn has_onward_link(graph: &RoadGraph, arriving: Link, keeps_lane: bool) -> bool {
    onward_links(graph, arriving, keeps_lane).next().is_some()
}

/// Chooses among the best-ranked links after `arriving`: the one that leads away from the threat,
/// or else a random one. Returns `None` at a dead end.
fn choose_next_link(
    graph: &RoadGraph,
    arriving: Link,
    options: &WanderOptions,
    rng: &mut impl Rng,
) -> Option<Link> {
    let rank = |link: &Link| LinkRank::new(graph, &arriving, link, options.keeps_lane);
    let mut choices: Vec<_> = onward_links(graph, arriving, options.keeps_lane).collect();
    let best_rank = choices.iter().map(rank).max()?;
    choices.retain(|link| rank(link) == best_rank);

    if let Some(threat) = options.threat {
        let away_m = |link: &Link| link.heading().dot(link.from.position.truncate() - threat);
        choices
            .into_iter()
            .max_by(|a, b| away_m(a).total_cmp(&away_m(b)))
    } else if choices.len() > 1 {
        Some(choices[rng.random_range(0..choices.len() as u32) as usize])
    } else {
        choices.pop()
    }
}

impl WanderState {
    /// Starts an open-ended route on the road under the car. The route has yet to be extended.
    pub fn start_route(
        graph: &RoadGraph,
        car: &CarState,
        options: &WanderOptions,
    ) -> Result<Route, StallReason> {
        /// A car this near to the end of a road has reached it.
        const END_DISTANCE_M: f64 = 10.0;
        let (link, _) = graph
            .best_link(car.front, car.heading)
            .ok_or(StallReason::NoRoad)?;
        let ahead = link.aligned_with(car.heading);
        let faces_threat = options.threat.is_some_and(|threat| {
            let to_threat = (threat - car.position()).normalize_or_zero();
            to_threat.dot(ahead.heading()) > 0.5
        });
        let choices = if faces_threat {
            [ahead.reversed(), ahead]
        } else {
            [ahead, ahead.reversed()]
        };

        let is_usable = |link: &Link| {
            let to_end_m = (link.to.position - car.front)
                .truncate()
                .dot(link.heading());
            let is_at_dead_end =
                to_end_m < END_DISTANCE_M && !has_onward_link(graph, *link, options.keeps_lane);
            !is_at_dead_end && is_permitted(link, options.keeps_lane)
        };
        let link = choices
            .into_iter()
            .find(is_usable)
            .ok_or(StallReason::DeadEnd)?;
        let mut route = route_to_link_end(graph, link, car);
        // Extending the route needs its last link, even if the car is not beside that link.
        route.nodes[0].link = Some(link);
        route.is_open_ended = true;
        Ok(route)
    }

    /// Whether a plan's route is open-ended and about to run out.
    pub fn needs_extension(plan: &Plan) -> bool {
        /// The route has to reach this far beyond the path, since junctions are looked for there.
        const RESERVE_M: f64 = 150.0;
        let route = &plan.route;
        let planned_count = plan.planned_node_count();
        route.is_open_ended
            && (route.nodes.len() < planned_count + 2
                || route.last().along_m < route.nodes[planned_count - 1].along_m + RESERVE_M)
    }

    /// Appends links to an open-ended route. At a dead end the route is closed, so the car stops
    /// there.
    pub fn extend_route(&mut self, route: &mut Route, graph: &RoadGraph, options: &WanderOptions) {
        const EXTENSION_M: f64 = 700.0;
        const MIN_LINKS: usize = 3;
        const MAX_LINKS: usize = 200;
        self.extension_count += 1;
        let stream_id = options.name_hash << 32 | self.extension_count;
        let mut rng = derive_rng(options.world_seed, stream_id);
        let end_m = route.last().along_m + EXTENSION_M;

        let mut added = 0;
        while added < MAX_LINKS && (added < MIN_LINKS || route.last().along_m < end_m) {
            let Some(arriving) = route.last().link else {
                return;
            };
            let Some(link) = choose_next_link(graph, arriving, options, &mut rng) else {
                route.is_open_ended = false;
                return;
            };
            route.push_link(graph, link);
            added += 1;
        }
    }

    /// The next route of `span` mode. It leads to the farthest link that has not been driven, and
    /// prefers other such links on the way.
    pub fn span_route(
        &mut self,
        graph: &RoadGraph,
        car: &CarState,
        keeps_lane: bool,
    ) -> Result<Route, StallReason> {
        /// The game counts a link that has been driven as this many times as long (`updateGFX` in
        /// `vehicle/ai.lua`).
        const DRIVEN_FACTOR: f64 = 20.0;
        let StartLink {
            link: first,
            is_off_road,
        } = find_start_link(graph, car)?;
        let goal = self
            .farthest_undriven_link(graph, first.to.node, car, keeps_lane)
            .ok_or(StallReason::DeadEnd)?;

        let cost_factor = |link: &Link| {
            let is_driven = self.is_driven(link) || link.node_pair() == first.node_pair();
            let driven_factor = if is_driven { DRIVEN_FACTOR } else { 1.0 };
            direction_cost_factor(link, keeps_lane) * driven_factor
        };
        let mut links = Vec::new();
        if goal != first {
            links = graph
                .shortest_path(first.to.node, goal.from.node, &cost_factor)
                .ok_or(StallReason::DeadEnd)?;
            if links
                .last()
                .is_none_or(|last| last.node_pair() != goal.node_pair())
            {
                links.push(goal);
            }
        }
        self.driven_links.extend(links.iter().map(Link::node_pair));
        self.driven_links.insert(first.node_pair());
        if keeps_lane && links.iter().any(Link::is_wrong_way) {
            return Err(StallReason::DeadEnd);
        }

        // Unlike a route to a waypoint, this route always turns around on the spot.
        match links.split_first() {
            Some((back, rest)) if back.node_pair() == first.node_pair() => {
                Ok(route_along(graph, *back, is_off_road, rest, car))
            }
            _ => Ok(route_along(graph, first, is_off_road, &links, car)),
        }
    }

    fn is_driven(&self, link: &Link) -> bool {
        self.driven_links.contains(&link.node_pair())
    }

    /// Finds the undriven link, connected to `start`, whose end is farthest from the car. Once all
    /// links have been driven, they all count as undriven again.
    fn farthest_undriven_link(
        &mut self,
        graph: &RoadGraph,
        start: NodeId,
        car: &CarState,
        keeps_lane: bool,
    ) -> Option<Link> {
        let mut links = Vec::new();
        for node in graph.reachable_nodes(start) {
            links.extend(
                graph
                    .links_from(node)
                    .filter(|link| is_permitted(link, keeps_lane)),
            );
        }
        if links.iter().all(|link| self.is_driven(link)) {
            self.driven_links.clear();
        }
        let distance_squared = |link: &Link| link.to.position.distance_squared(car.front);
        let undriven = links.into_iter().filter(|link| !self.is_driven(link));
        undriven.max_by(|a, b| distance_squared(a).total_cmp(&distance_squared(b)))
    }
}
