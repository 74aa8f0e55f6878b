//! Where each mode goes next.

use rand::Rng;
use rand::seq::IndexedRandom;

use super::lane::Leg;
use super::path::Path;
use super::{Driver, Mode, Scene, Sighting, Stall, Stop};
use crate::math::dice;
use crate::roads::{MAIN_ROAD_DRIVABILITY, RoadMap, Way};

/// A wandering driver adds to its route when less than this is left beyond its braking distance.
const HORIZON_M: f64 = 150.0;
/// How often a route to or from a moving target is made anew.
const REPLAN_S: f64 = 0.25;
/// A pursuer this near to its target minds no roads.
const SIGHT_M: f64 = 45.0;
/// Farther than this from any road, a vehicle is off the roads.
const OFF_ROAD_M: f64 = 15.0;

impl Driver {
    pub(super) fn plan(&mut self, scene: &Scene, dt_s: f64) {
        let (own, map, target) = (scene.own, scene.land.map(), scene.find(self.settings.target));
        let keeps_lane = self.settings.keeps_lane || self.trip.gives_way;
        self.trip.path_s += dt_s;
        self.trip.target_stood_s =
            if target.is_some_and(Sighting::stands) { self.trip.target_stood_s + dt_s } else { 0.0 };
        self.mind_lack_of_path(dt_s);
        let old = self.trip.path.as_ref();
        let mut path = match self.mode {
            Mode::Disabled | Mode::Marks | Mode::Stop => return,
            Mode::Chase | Mode::Follow | Mode::Flee if old.is_none() || self.trip.path_s >= REPLAN_S => match target {
                Some(target) if self.mode == Mode::Flee => Some(self.flee(own, target, map, keeps_lane)),
                Some(target) => Some(self.pursue(own, target, map, keeps_lane)),
                None => None,
            },
            // A new path would lose the way around the obstacle.
            _ if self.trip.outlook.passing.is_some() => return,
            _ if old.is_some_and(|old| !old.route.is_empty() && old.keeps_lane != keeps_lane) => {
                old.map(|old| old.relaid(map, keeps_lane, |_| {}))
            }
            Mode::Manual if old.is_none() && !self.trip.stops.is_empty() => {
                let route = through(&self.trip.stops, own, map);
                if route.is_none() {
                    self.trip.stops.clear();
                    self.stall(Stall::NoRoute);
                }
                route.map(|route| Path::along_roads(route, map, keeps_lane))
            }
            _ if self.mode.wanders() && old.is_some_and(goes_nowhere) => {
                self.stall(Stall::DeadEnd);
                self.mode = Mode::Stop;
                None
            }
            _ if self.mode.wanders() && old.is_none_or(|old| old.end_m.is_none() && is_running_out(old, own)) => {
                self.trip.stops.clear();
                let old = self
                    .trip
                    .path
                    .take()
                    .or_else(|| Some(Path::along_roads(vec![start(own, map)?.into()], map, keeps_lane)));
                old.map(|old| old.relaid(map, keeps_lane, |route| self.wander(route, scene)))
            }
            _ => return,
        };
        if let Some((path, goal)) = path.as_mut().zip(self.trip.stops.last()) {
            // The middle of the vehicle comes to rest at the goal.
            let last = path.points[path.points.len() - 1];
            let beyond_m =
                last.tangent.dot(goal.place.truncate() - last.mark.place).clamp(-2.0 * own.half_m.x, own.half_m.x);
            path.end_m = Some(last.along_m + beyond_m + own.half_m.x);
        }
        (self.trip.path, self.trip.path_s) = (path, 0.0);
        self.trip.outlook.look_again();
    }

    /// Orders come in several requests, so it waits a little before it complains.
    fn mind_lack_of_path(&mut self, dt_s: f64) {
        const PATIENCE_S: f64 = 2.0;
        let pursues = matches!(self.mode, Mode::Chase | Mode::Follow | Mode::Flee);
        let is_lost = self.trip.path.is_none() && (pursues || self.mode.wanders());
        self.trip.lost_s = if is_lost { self.trip.lost_s + dt_s } else { 0.0 };
        if self.trip.lost_s > PATIENCE_S {
            self.stall(if pursues { Stall::NoTarget } else { Stall::NoRoad });
        }
    }

    /// Adds to a route. Where a one-way road ends, that gets a stop.
    fn wander(&mut self, route: &mut Vec<Leg>, scene: &Scene) {
        let (map, visited) = (scene.land.map(), &mut self.trip.visited);
        self.draws += 1;
        let mut dice = dice(scene.seed, self.name_key.unwrap_or_default() << 32 | self.draws);
        let goal = match self.mode {
            Mode::Random => Some(dice.random_range(0..map.nodes().len() as u32) as usize),
            Mode::Span => {
                let distance = |id: &usize| map.place(*id).distance_squared(scene.own.place);
                let undriven = (0..map.nodes().len()).filter(|id| !visited.contains(id));
                undriven.max_by(|one, other| distance(one).total_cmp(&distance(other)))
            }
            _ => None,
        };
        match goal.and_then(|goal| map.route(route.last()?.way, goal, true)).filter(|ways| ways.len() > 1) {
            Some(ways) => route.extend(ways[1..].iter().copied().map(Leg::from)),
            None => {
                let first = route.len();
                walk(route, map, |ways| ways.choose(&mut dice).copied());
                let turns_back = |index: &usize| map.is_wrong(route[*index].way) && !map.is_wrong(route[index - 1].way);
                if let Some(end) = (first.max(1)..route.len()).find(turns_back) {
                    route.truncate(end);
                    let place = scene.land.node_position(route[end - 1].way.node);
                    self.trip.stops.push(Stop { place, speed_mps: None });
                }
            }
        }
        if self.mode == Mode::Span {
            visited.extend(route.iter().map(|leg| leg.way.node).chain(goal));
            visited.retain(|_| goal.is_some());
        }
    }

    fn flee(&self, own: &Sighting, target: &Sighting, map: &RoadMap, keeps_lane: bool) -> Path {
        let away = (own.place - target.place).normalize_or(own.heading);
        let onwards = |route: &mut Vec<Leg>| {
            let gain = |way: &Way| map.heading(*way).dot(map.place(way.node) - target.place);
            walk(route, map, |ways| ways.iter().max_by(|one, other| gain(one).total_cmp(&gain(other))).copied());
        };
        match (&self.trip.path, start(own, map).filter(|_| is_on_road(own, map))) {
            (Some(old), _) if !old.route.is_empty() => old.relaid(map, keeps_lane, |route| {
                if is_running_out(old, own) {
                    onwards(route)
                }
            }),
            (_, Some(way)) => {
                let back = map.next(way.turned()).filter(|_| own.heading.dot(away) < -0.5);
                let mut route = [way].into_iter().chain(back).map(Leg::from).collect();
                onwards(&mut route);
                Path::along_roads(route, map, keeps_lane)
            }
            _ => Path::through([own.place, own.place + away * 2.0 * HORIZON_M]),
        }
    }

    fn pursue(&mut self, own: &Sighting, target: &Sighting, map: &RoadMap, keeps_lane: bool) -> Path {
        const TRAIL_STEP_M: f64 = 2.0;
        /// The vehicle is past changing its mind about this much of its route.
        const COMMITTED_LEGS: usize = 14;
        let goal = map.nearest(target.place.extend(target.height_m));
        let is_far = own.place.distance(target.place) > SIGHT_M && is_on_road(own, map) && is_on_road(target, map);
        let extend = |route: &mut Vec<Leg>| {
            route.truncate(COMMITTED_LEGS);
            let ways = goal.and_then(|goal| map.route(route.last()?.way, goal, false)).unwrap_or_default();
            route.extend(ways.into_iter().skip(1).map(Leg::from));
        };
        let by_road = is_far.then(|| match self.trip.path.as_ref().filter(|old| !old.route.is_empty()) {
            Some(old) => Some(old.relaid(map, keeps_lane, extend)),
            None => {
                Some(Path::along_roads(vec![start(own, map)?.into()], map, keeps_lane).relaid(map, keeps_lane, extend))
            }
        });
        let leads_there = |path: &Path| path.place_at(path.length_m).distance(target.place) < SIGHT_M;
        let trail = &mut self.trip.trail;
        if let Some(path) = by_road.flatten().filter(leads_there) {
            trail.clear();
            return path;
        }
        if self.mode == Mode::Chase || own.place.distance(target.place) > 2.0 * SIGHT_M {
            trail.clear();
            let lead_s = (own.place.distance(target.place) / own.velocity_mps.length().max(1.0)).min(1.0);
            return Path::through([own.place, target.place + target.velocity_mps * lead_s]);
        }
        // In the target's tracks, which cuts no corners.
        if trail.is_empty() {
            trail.push_back(own.place);
        }
        trail.extend(Some(target.place).filter(|place| place.distance(trail[trail.len() - 1]) > TRAIL_STEP_M));
        let rear = own.place - own.heading * own.half_m.x;
        let distance = |index: &usize| trail[*index].distance(rear);
        let passed = (0..trail.len())
            .filter(|index| distance(index) < 2.0 * own.half_m.x)
            .min_by(|one, other| distance(one).total_cmp(&distance(other)));
        trail.drain(..passed.unwrap_or(0).saturating_sub(1));
        let mut path = Path::through(trail.iter().copied().chain([target.place + target.heading * TRAIL_STEP_M]));
        let distance = |index: &usize| path.points[*index].mark.place.distance(rear);
        path.passed = (0..path.points.len() - 1)
            .min_by(|one, other| distance(one).total_cmp(&distance(other)))
            .unwrap_or(0)
            .saturating_sub(1);
        path
    }
}

fn is_running_out(path: &Path, own: &Sighting) -> bool {
    const GENTLEST_BRAKING_MPS2: f64 = 2.0;
    let braking_m = own.velocity_mps.length_squared() / (2.0 * GENTLEST_BRAKING_MPS2);
    path.length_m - path.stakes[path.passed].along_m < HORIZON_M + braking_m
}

/// A loop that is smaller than a path's steps adds legs, and no length.
fn goes_nowhere(path: &Path) -> bool {
    const LEGS: usize = 1000;
    path.route.len() > LEGS && path.length_m < HORIZON_M / 10.0
}

pub(super) fn is_on_road(vehicle: &Sighting, map: &RoadMap) -> bool {
    map.by_distance(vehicle.place).next().is_some_and(|id| map.place(id).distance(vehicle.place) < OFF_ROAD_M)
}

fn start(own: &Sighting, map: &RoadMap) -> Option<Way> {
    map.way_under((own.place - own.heading * own.half_m.x).extend(own.height_m), own.heading)
}

/// The route through all stops, if there is one.
pub(super) fn through(stops: &[Stop], own: &Sighting, map: &RoadMap) -> Option<Vec<Leg>> {
    /// Each 4 m of a route takes memory.
    const MAX_LEGS: usize = 500_000;
    let mut route = vec![Leg::from(start(own, map)?)];
    for stop in stops {
        let ways = map.route(route.last()?.way, map.nearest(stop.place)?, false).filter(|_| route.len() < MAX_LEGS)?;
        route.extend(ways[1..].iter().copied().map(Leg::from));
        let last = route.last_mut()?;
        (last.speed_mps, last.stops) = (stop.speed_mps, last.stops + 1);
    }
    Some(route)
}

/// Drives on for twice the horizon. `choose` picks among the best ways at each junction.
fn walk(route: &mut Vec<Leg>, map: &RoadMap, mut choose: impl FnMut(&[Way]) -> Option<Way>) {
    const STEPS: usize = 2 * HORIZON_M as usize / 4;
    /// A road that ends within this many sections is not worth turning into, nor is another turn that soon.
    const SHORTEST_SECTIONS: usize = 5;
    for _ in 0..STEPS {
        let Some(from) = route.last().map(|leg| leg.way) else { return };
        let has_turned =
            route.windows(2).rev().take(SHORTEST_SECTIONS).any(|pair| map.next(pair[0].way) != Some(pair[1].way));
        let steps: Vec<_> = map.steps(from).collect();
        let rank = |way: Way, is_proper: bool| {
            let is_turn = map.next(from) != Some(way);
            let is_main = map.road_of(way.node).drivability >= MAIN_ROAD_DRIVABILITY;
            (
                is_proper,
                !map.is_wrong(way),
                steps.len() > 2 && leads_on(way, map, SHORTEST_SECTIONS),
                is_main,
                !(is_turn && has_turned),
            )
        };
        let best = steps.iter().map(|(way, step)| rank(*way, step.is_proper)).max();
        let ways: Vec<_> =
            steps.iter().filter(|(way, step)| Some(rank(*way, step.is_proper)) == best).map(|(way, _)| *way).collect();
        route.extend(if ways.len() > 1 { choose(&ways) } else { ways.first().copied() }.map(Leg::from));
    }
}

fn leads_on(way: Way, map: &RoadMap, steps: usize) -> bool {
    steps == 0 || map.steps(way).any(|(next, step)| step.is_proper && leads_on(next, map, steps - 1))
}
