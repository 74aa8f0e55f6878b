//! Makes a path that can be driven out of a route through the road graph.

use glam::DVec2;

use super::path::{Mark, Path, Point};
use crate::math::{curve, direction};
use crate::roads::{RoadMap, Way};

const SMOOTHING_PASSES: usize = 3;
/// This much of a route is kept behind the vehicle, so that a path made of the rest is the same under it.
const KEPT_BEHIND: usize = 8;
const TURNING_CIRCLE_M: f64 = 7.0;

/// One step of a route.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Leg {
    pub way: Way,
    pub speed_mps: Option<f64>,
    /// How many of the driver's stops lie here.
    pub stops: usize,
}

impl From<Way> for Leg {
    fn from(way: Way) -> Self {
        Self { way, speed_mps: None, stops: 0 }
    }
}

impl Path {
    /// The route must not be empty.
    pub fn along_roads(route: Vec<Leg>, map: &RoadMap, keeps_lane: bool) -> Self {
        let corner = |source: usize| {
            let Leg { way, speed_mps, .. } = route[source];
            let place = if keeps_lane { map.lane(way) } else { map.place(way.node) };
            Point {
                mark: Mark { place, time_s: None, speed_mps },
                tangent: map.heading(way),
                source,
                junction: map.node(way.node).junction,
                limit_mps: Some(map.road_of(way.node).speed_limit_mps),
                keeps_left: map.road_of(way.node).keeps_left,
                ..Point::default()
            }
        };
        let (mut corners, mut source) = (vec![corner(0)], 1);
        while source < route.len() {
            let (from, to) = (route[source - 1].way, route[source].way);
            if map.next(from) == Some(to) {
                corners.push(corner(source));
            } else if map.heading(from).dot(map.heading(to)) < -0.8 {
                corners.extend(turn_around(corner(source - 1), map.place(from.node)));
            } else {
                // The two lanes cross before the middles of their roads do, so the bend starts early and ends late.
                let width_m = map.node(from.node).section.width_m.max(map.node(to.node).section.width_m);
                let radius_m = (width_m / 2.0).max(3.0) + 3.0 * (1.0 - map.heading(from).dot(map.heading(to)));
                let is_cut = |point: &Point| point.mark.place.distance(map.place(from.node)) < radius_m;
                while corners.len() > 1 && corners.last().is_some_and(is_cut) {
                    corners.pop();
                }
                let turn = corner(source - 1);
                source = (source..route.len() - 1).find(|later| !is_cut(&corner(*later))).unwrap_or(route.len() - 1);
                let (start, end) = (corners[corners.len() - 1], corner(source));
                let cut_speeds = route[start.source..source].iter().filter_map(|leg| leg.speed_mps);
                let speed_mps = cut_speeds.reduce(f64::min);
                corners.extend((1..6).map(|step| {
                    let place =
                        curve([start.mark.place, end.mark.place], [start.tangent, end.tangent], f64::from(step) / 6.0);
                    Point { mark: Mark { place, time_s: None, speed_mps }, ..turn }
                }));
                corners.push(end);
            }
            source += 1;
        }
        Self { route, keeps_lane, ..Self::new(corners, SMOOTHING_PASSES) }
    }

    /// The same path under the vehicle, with `change` made to the rest of its route.
    pub fn relaid(&self, map: &RoadMap, keeps_lane: bool, change: impl FnOnce(&mut Vec<Leg>)) -> Self {
        let passed = self.points[self.passed];
        let first = passed.source.saturating_sub(KEPT_BEHIND);
        let mut route = self.route[first..].to_vec();
        change(&mut route);
        let path = Self::along_roads(route, map, keeps_lane);
        let distance = |index: &usize| path.points[*index].mark.place.distance(passed.mark.place);
        let alike = (0..path.points.len()).take_while(|index| path.points[*index].source + first <= passed.source);
        let nearest = alike.filter(|index| path.points[*index].tangent.dot(passed.tangent) > 0.0);
        Self { passed: nearest.min_by(|one, other| distance(one).total_cmp(&distance(other))).unwrap_or(0), ..path }
    }
}

/// A loop across the road that begins at `start`, and ends beside it facing back.
fn turn_around(start: Point, middle: DVec2) -> impl Iterator<Item = Point> {
    let centre = middle + start.tangent * 1.5 * TURNING_CIRCLE_M;
    (-4..=4).map(move |step| {
        let place = centre
            + start.tangent.rotate(direction(f64::from(step) * if start.keeps_left { -0.48 } else { 0.48 }))
                * TURNING_CIRCLE_M;
        Point { mark: Mark { place, ..Mark::default() }, ..start }
    })
}
