//! Makes up roads for a level whose map cannot be shipped. Nothing here is random, and no road is
//! ever changed.
//!
//! A place that lacks a road gets a town if there is room for one, and otherwise a side road into
//! the network.

use std::f64::consts::FRAC_PI_2;

use glam::{DVec2, DVec3};

use super::{Land, Object, Shape};
use crate::Pose;
use crate::math::direction;
use crate::roads::{MAIN_ROAD_DRIVABILITY, Road, RoadGraph, Section, SectionId, Source, Spline};

const WIDTH_M: f64 = 10.0;
const SPEED_LIMIT_MPS: f64 = 50.0 / 3.6;
/// A town is three blocks long and two deep. The smaller one is tried if the larger has no room.
const BLOCKS_M: [f64; 2] = [240.0, 120.0];
const CORNER_RADIUS_M: f64 = 40.0;
const SIDE_ROAD_RADIUS_M: f64 = 20.0;
/// Towns farther apart than this stay unconnected.
const LONGEST_LINK_M: f64 = 20_000.0;
const MAX_INVENTED_STREETS: usize = 256;

impl Land {
    /// Whether [`Self::invent_street`] would add anything.
    pub fn lacks_street(&self, place: DVec2, heading: DVec2) -> bool {
        /// The cosine of the largest angle between a vehicle and its road.
        const ALONG: f64 = 0.85;
        let is_along = |id| self.map.tangent(id).dot(heading).abs() > ALONG;
        self.invents_roads
            && self.invented_streets < MAX_INVENTED_STREETS
            && !self.map.under(place, 0.0).any(is_along)
    }

    /// Lays a road whose right lane runs through `place` along `heading`, unless one is there.
    pub fn invent_street(&mut self, place: DVec2, heading: DVec2) {
        if !self.lacks_street(place, heading) {
            return;
        }
        self.invented_streets += 1;
        let (origin, first_road) = (
            place + heading.perp() * WIDTH_M / 4.0,
            self.map.roads().len(),
        );
        let mut towns = BLOCKS_M.into_iter().flat_map(|block_m| {
            [1.0, -1.0].map(|side| Town {
                origin,
                along: heading,
                inwards: heading.perp() * side,
                block_m,
            })
        });
        match towns.find(|town| !self.road_places().any(|place| town.needs(place))) {
            Some(town) => self.build_town(&town),
            None => self.build_side_road(origin, heading),
        }
        (first_road..self.map.roads().len()).for_each(|road| self.line_road(road));
        self.clear_roads();
    }

    fn road_places(&self) -> impl Iterator<Item = DVec2> {
        let drivable = self.map.roads().iter().filter(|road| road.is_drivable());
        drivable
            .flat_map(|road| &road.sections)
            .map(|section| section.middle)
    }

    fn build_town(&mut self, town: &Town) {
        let Town { block_m, .. } = *town;
        let neighbour = self.nearest_main_road(town.at(0.0, block_m));
        let corners = [(1.0, 0.0), (1.0, 1.0), (-1.0, 1.0), (-1.0, 0.0)]
            .into_iter()
            .zip(-1..);
        let ring = corners.flat_map(|((end, row), quarter)| {
            let centre = DVec2::new(
                end * (1.5 * block_m - CORNER_RADIUS_M),
                CORNER_RADIUS_M + row * 2.0 * (block_m - CORNER_RADIUS_M),
            );
            let bend =
                (0..=16).map(move |step| (f64::from(quarter) + f64::from(step) / 16.0) * FRAC_PI_2);
            bend.map(move |angle_rad| centre + direction(angle_rad) * CORNER_RADIUS_M)
        });
        let ring: Vec<_> = ring.map(|local| town.at(local.x, local.y)).collect();
        let mut roads = vec![street(&ring, true, 1.0)];
        let crossings = [-0.5, 0.5].map(|column| column * block_m);
        roads.extend(crossings.map(|along_m| {
            street(
                &[town.at(along_m, 0.0), town.at(along_m, 2.0 * block_m)],
                false,
                1.0,
            )
        }));
        roads.push(street(
            &[
                town.at(-1.5 * block_m, block_m),
                town.at(1.5 * block_m, block_m),
            ],
            false,
            1.0,
        ));
        if let Some(there) = neighbour {
            // Halfway along a block, to keep clear of the town's own junctions and bends.
            let gates = [(-1.0, 0.0), (1.0, 0.0), (-1.0, 2.0), (1.0, 2.0)]
                .map(|gate| (gate, town.inwards * (gate.1 - 1.0)));
            let ends = [(-1.5, 0.5), (-1.5, 1.5), (1.5, 0.5), (1.5, 1.5)]
                .map(|gate| (gate, town.along * f64::signum(gate.0)));
            let gates = gates
                .into_iter()
                .chain(ends)
                .map(|((x, y), out)| (town.at(x * block_m, y * block_m), out));
            let distance =
                |(gate, out): &(DVec2, DVec2)| (*gate + *out * CORNER_RADIUS_M).distance(there);
            let (gate, out) = gates
                .min_by(|one, other| distance(one).total_cmp(&distance(other)))
                .expect("it has gates");
            if gate.distance(there) < LONGEST_LINK_M {
                let places: Vec<_> = [gate]
                    .into_iter()
                    .chain(self.way_into_network(gate + out * 15.0, out, 0.0))
                    .collect();
                roads.push(street(&places, false, 1.0));
            }
        }
        // The town's own graph is enough for its lights, and far cheaper than the level's.
        let graph = RoadGraph::build(&roads, &[], &|_, _| 0.0);
        for along_m in crossings {
            self.signals.add(&graph, town.at(along_m, block_m));
        }
        self.add_roads(roads);
    }

    /// Wandering drivers leave it alone, since it may run into other roads at any angle.
    fn build_side_road(&mut self, origin: DVec2, heading: DVec2) {
        const BEHIND_M: f64 = 40.0;
        const AHEAD_M: f64 = 120.0;
        const AIM_M: f64 = 60.0;
        let mut places = self.way_into_network(origin - heading * BEHIND_M, -heading, AIM_M);
        places.reverse();
        places.extend(self.way_into_network(origin + heading * AHEAD_M, heading, AIM_M));
        self.add_roads([street(&places, false, MAIN_ROAD_DRIVABILITY / 2.0)]);
    }

    fn nearest_main_road(&self, place: DVec2) -> Option<DVec2> {
        let is_main = |id: &SectionId| self.map.road_of(*id).drivability >= MAIN_ROAD_DRIVABILITY;
        let found = self
            .map
            .by_distance(place)
            .find(is_main)
            .or_else(|| self.map.by_distance(place).next());
        found.map(|id| self.map.section(id).middle)
    }

    /// A bend and then a straight, to the road that is nearest to a point `aim_m` ahead.
    fn way_into_network(&self, start: DVec2, mut heading: DVec2, aim_m: f64) -> Vec<DVec2> {
        const STEP_M: f64 = 3.0;
        let mut places = vec![start];
        let Some(goal) = self.nearest_main_road(start + heading * aim_m) else {
            return places;
        };
        let mut side = heading.perp_dot(goal - start).signum();
        // A goal inside the bend is reached only the long way round.
        if (start + heading.perp() * side * SIDE_ROAD_RADIUS_M).distance(goal)
            < 1.1 * SIDE_ROAD_RADIUS_M
        {
            side = -side;
        }
        let (turn, mut place) = (direction(side * STEP_M / SIDE_ROAD_RADIUS_M), start);
        while (goal - place).normalize_or(heading).dot(heading) < turn.x && places.len() < 50 {
            heading = turn.rotate(heading);
            place += heading * STEP_M;
            places.push(place);
        }
        places.push(goal);
        places
    }

    /// Puts lights at the junction nearest to `place`. False if there is none.
    pub fn add_signals(&mut self, place: DVec2) -> bool {
        let mut signals = std::mem::take(&mut self.signals);
        let has_junction = signals.add(self.graph(), place);
        self.signals = signals;
        has_junction
    }

    /// Houses, trees and lamp posts, on either side in turn.
    pub fn line_road(&mut self, road: usize) {
        const EVERY_SECTIONS: usize = 8;
        const KINDS: [(&str, f64, DVec3); 3] = [
            ("building", 14.0, DVec3::new(10.0, 14.0, 8.0)),
            ("pole", 3.0, DVec3::new(0.3, 0.3, 6.0)),
            ("tree", 7.0, DVec3::new(3.0, 3.0, 7.0)),
        ];
        let road = self.map.roads()[road].clone();
        for (count, index) in (0..road.sections.len()).step_by(EVERY_SECTIONS).enumerate() {
            let ((kind, from_edge_m, size_m), section) =
                (KINDS[count % KINDS.len()], road.sections[index]);
            let side = road.tangent(index).perp() * if count % 2 == 0 { 1.0 } else { -1.0 };
            let place = section.middle + side * (section.width_m / 2.0 + from_edge_m);
            let pose = Pose::facing(place.extend(0.0), road.tangent(index));
            self.add_object(Object {
                scale: size_m,
                shape: Some(Shape::Standing(size_m)),
                fields: vec![("shapeName".to_owned(), kind.to_owned())],
                is_roadside: true,
                ..Object::new(&format!("{kind}_{}", self.next_id), "TSStatic", pose)
            });
        }
    }

    /// Takes away the roadside objects that have come to stand on a road.
    pub fn clear_roads(&mut self) {
        let Self { objects, map, .. } = self;
        objects.retain(|_, object| {
            let reach_m = object.scale.truncate().length() / 2.0;
            !object.is_roadside
                || map
                    .under(object.pose.position.truncate(), reach_m)
                    .next()
                    .is_none()
        });
    }
}

/// `origin` is the middle of one long side.
struct Town {
    origin: DVec2,
    along: DVec2,
    inwards: DVec2,
    block_m: f64,
}

impl Town {
    fn at(&self, along_m: f64, inwards_m: f64) -> DVec2 {
        self.origin + self.along * along_m + self.inwards * inwards_m
    }

    fn needs(&self, place: DVec2) -> bool {
        const MARGIN_M: f64 = 60.0;
        let offset = place - self.at(0.0, self.block_m);
        offset.dot(self.along).abs() < 1.5 * self.block_m + MARGIN_M
            && offset.dot(self.inwards).abs() < self.block_m + MARGIN_M
    }
}

fn street(places: &[DVec2], is_looped: bool, drivability: f64) -> Road {
    let speed_limit_mps = Some(SPEED_LIMIT_MPS);
    let mut road = Road {
        source: Source::StandIn,
        speed_limit_mps,
        is_looped,
        drivability,
        ..Road::default()
    };
    road.shape(
        places
            .iter()
            .map(|place| Section::level(place.extend(0.0), WIDTH_M))
            .collect(),
        Spline::Straight,
    );
    road
}
