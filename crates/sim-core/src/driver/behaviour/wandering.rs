//! The routes of the modes without a goal: `random`, `traffic`, `span` and `flee`.

use std::collections::BTreeSet;

use glam::DVec2;
use rand::Rng;

use super::goals::{direction_factor, first_link, route_along, start_on};
use crate::driver::planning::{Plan, Route};
use crate::driver::{Car, Stall};
use crate::math::dice;
use crate::roads::{Link, MAIN_ROAD_DRIVABILITY, NodeId, RoadGraph};

/// How a wandering driver picks its way.
#[derive(Debug, Clone, Copy)]
pub(in crate::driver) struct Taste {
    pub keeps_lane: bool,
    /// The place that the driver flees from.
    pub threat: Option<DVec2>,
    /// The world's seed, and a number that stands for the vehicle.
    pub seed: [u64; 2],
}

/// The memory of a wandering driver.
#[derive(Debug, Clone, Default, PartialEq)]
pub(in crate::driver) struct Wandering {
    /// How often the driver has drawn a way.
    pub draws: u64,
    /// The revision of the graph that the route's nodes are numbered by.
    pub graph_revision: u64,
    /// The links that `span` has sent the car along, each with its lower node first.
    pub driven: BTreeSet<[NodeId; 2]>,
}

fn key(link: &Link) -> [NodeId; 2] {
    [
        link.from.node.min(link.to.node),
        link.from.node.max(link.to.node),
    ]
}

/// The links that a driver may take after arriving along `arriving`.
fn onward_links(graph: &RoadGraph, arriving: Link, keeps_lane: bool) -> impl Iterator<Item = Link> {
    let onward = graph
        .links_from(arriving.to.node)
        .filter(move |link| link.to.node != arriving.from.node);
    onward.filter(move |link| !(keeps_lane && link.is_wrong_way()))
}

impl Wandering {
    /// A route that begins on the road under the car, and has yet to be extended.
    pub fn start(graph: &RoadGraph, car: &Car, taste: &Taste) -> Result<Route, Stall> {
        /// A car this near to the end of a road has reached it.
        const END_M: f64 = 10.0;
        let (link, _) = graph
            .best_link(car.front, car.heading)
            .ok_or(Stall::NoRoad)?;
        let ahead = link.along(car.heading);
        let is_usable = |link: &Link| {
            let is_at_end = (link.to.position - car.front)
                .truncate()
                .dot(link.heading())
                < END_M;
            let is_dead_end = is_at_end
                && onward_links(graph, *link, taste.keeps_lane)
                    .next()
                    .is_none();
            let is_forbidden = taste.keeps_lane && link.is_wrong_way();
            !is_dead_end && !is_forbidden
        };
        let faces_threat = taste.threat.is_some_and(|threat| {
            (threat - car.place())
                .normalize_or_zero()
                .dot(ahead.heading())
                > 0.5
        });
        let choices = if faces_threat {
            [ahead.reversed(), ahead]
        } else {
            [ahead, ahead.reversed()]
        };
        let link = choices.into_iter().find(is_usable).ok_or(Stall::DeadEnd)?;
        let mut route = start_on(graph, link, car);
        route.steps[0].link = Some(link);
        route.is_open = true;
        Ok(route)
    }

    /// Whether a plan's route is about to run out.
    pub fn is_running_out(plan: &Plan) -> bool {
        /// Junctions are looked for this far beyond the plan.
        const SPARE_M: f64 = 150.0;
        let (route, planned) = (&plan.route, plan.planned_steps());
        route.is_open
            && (route.steps.len() < planned + 2
                || route.last().along_m < route.steps[planned - 1].along_m + SPARE_M)
    }

    /// Adds some way to an open route. At a dead end the route closes, so the car stops there.
    pub fn extend(&mut self, route: &mut Route, graph: &RoadGraph, taste: &Taste) {
        const ADDED_M: f64 = 700.0;
        const MOST_STEPS: usize = 200;
        /// The cosine of the sharpest turn that a driver takes if it has a choice.
        const SHARPEST_TURN: f64 = -0.6;
        self.draws += 1;
        let mut dice = dice(taste.seed[0], taste.seed[1] << 32 | self.draws);
        let end_m = route.last().along_m + ADDED_M;
        for added in 0..MOST_STEPS {
            let Some(arriving) = route
                .last()
                .link
                .filter(|_| added < 3 || route.last().along_m < end_m)
            else {
                return;
            };
            let rank = |link: &Link| {
                let is_gentle = link.heading().dot(arriving.heading()) > SHARPEST_TURN;
                let leads_on = link.length_m() > 20.0
                    || onward_links(graph, *link, taste.keeps_lane)
                        .next()
                        .is_some();
                (
                    !link.is_gate,
                    is_gentle,
                    !link.is_wrong_way(),
                    leads_on,
                    link.drivability >= MAIN_ROAD_DRIVABILITY,
                )
            };
            let mut choices: Vec<_> = onward_links(graph, arriving, taste.keeps_lane).collect();
            let best = choices.iter().map(rank).max();
            choices.retain(|link| Some(rank(link)) == best);
            let gain = |link: &&Link| {
                taste.threat.map_or(0.0, |threat| {
                    link.heading().dot(link.from.position.truncate() - threat)
                })
            };
            let chosen = if taste.threat.is_none() && choices.len() > 1 {
                choices.get(dice.random_range(0..choices.len() as u32) as usize)
            } else {
                choices
                    .iter()
                    .max_by(|one, other| gain(one).total_cmp(&gain(other)))
            };
            match chosen {
                Some(link) => route.push_link(graph, *link),
                None => {
                    route.is_open = false;
                    return;
                }
            }
        }
    }

    /// The route of `span`: to the farthest link that has not been driven, by way of as many others
    /// as lie near.
    pub fn span(&mut self, graph: &RoadGraph, car: &Car, keeps_lane: bool) -> Result<Route, Stall> {
        /// The game counts a link that has been driven as this many times as long.
        const DRIVEN_FACTOR: f64 = 20.0;
        let (first, is_off_road) = first_link(graph, car)?;
        let mut links: Vec<_> = graph
            .reachable(first.to.node)
            .into_iter()
            .flat_map(|id| graph.links_from(id))
            .collect();
        links.retain(|link| !(keeps_lane && link.is_wrong_way()));
        if links.iter().all(|link| self.driven.contains(&key(link))) {
            self.driven.clear();
        }
        let distance = |link: &&Link| link.to.position.distance_squared(car.front);
        let undriven = links
            .iter()
            .filter(|link| !self.driven.contains(&key(link)));
        let goal = *undriven
            .max_by(|one, other| distance(one).total_cmp(&distance(other)))
            .ok_or(Stall::DeadEnd)?;

        let factor = |link: &Link| {
            let is_known = self.driven.contains(&key(link)) || key(link) == key(&first);
            direction_factor(link, keeps_lane) * if is_known { DRIVEN_FACTOR } else { 1.0 }
        };
        let mut path = Vec::new();
        if goal != first {
            path = graph
                .route(first.to.node, goal.from.node, &factor)
                .ok_or(Stall::DeadEnd)?;
            if path.last().is_none_or(|last| key(last) != key(&goal)) {
                path.push(goal);
            }
        }
        self.driven.extend(path.iter().chain([&first]).map(key));
        if keeps_lane && path.iter().any(Link::is_wrong_way) {
            return Err(Stall::DeadEnd);
        }
        // Unlike a route to a waypoint, this one always turns around on the spot.
        match path.first().filter(|link| key(link) == key(&first)) {
            Some(back) => Ok(route_along(graph, *back, is_off_road, &path[1..], car)),
            None => Ok(route_along(graph, first, is_off_road, &path, car)),
        }
    }
}
