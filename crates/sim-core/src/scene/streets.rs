//! Invents roads for a level whose map cannot be shipped.
//!
//! A position that lacks a road gets a small town if there is room for one, and otherwise a side
//! road into the existing network. Nothing here is random, and no existing road is ever changed.

use std::f64::consts::FRAC_PI_2;

use glam::{DVec2, DVec3};

use super::{CollisionType, SceneObject, Shape, StaticScene};
use crate::Pose;
use crate::math::direction;
use crate::roads::{
    MAIN_ROAD_DRIVABILITY, Road, RoadGraph, RoadSource, Section, SectionId, Spline,
};

const STREET_WIDTH_M: f64 = 10.0;
const SPEED_LIMIT_MPS: f64 = 50.0 / 3.6;
/// The side lengths of a town's blocks. The smaller is tried if there is no room for the larger.
const BLOCK_SIZES_M: [f64; 2] = [240.0, 120.0];
/// The radius of the corners of a town's ring road.
const CORNER_RADIUS_M: f64 = 40.0;
/// The radius of the bend with which a road turns towards the existing network.
const SIDE_ROAD_RADIUS_M: f64 = 20.0;
/// Towns farther apart than this stay unconnected.
const MAX_LINK_LENGTH_M: f64 = 20_000.0;
const MAX_INVENTED_STREETS: usize = 256;

impl StaticScene {
    /// Whether [`Self::invent_street`] would add anything.
    pub fn lacks_street(&self, position: DVec2, heading: DVec2) -> bool {
        /// The cosine of the largest angle between a vehicle and a road that it counts as being on.
        const MIN_ALIGNMENT: f64 = 0.85;
        let is_aligned = |id| self.road_map.tangent(id).dot(heading).abs() > MIN_ALIGNMENT;
        self.invents_roads
            && self.invented_street_count < MAX_INVENTED_STREETS
            && !self.road_map.sections_under(position, 0.0).any(is_aligned)
    }

    /// Lays a road whose right lane runs through `position` along `heading`, unless there is one.
    pub fn invent_street(&mut self, position: DVec2, heading: DVec2) {
        if !self.lacks_street(position, heading) {
            return;
        }
        self.invented_street_count += 1;
        // The centre line runs half a lane to the left of the vehicle.
        let origin = position + heading.perp() * STREET_WIDTH_M / 4.0;
        let first_new_road = self.road_map.roads().len();

        match self.find_town_site(origin, heading) {
            Some(town) => self.build_town(&town),
            None => self.build_side_road(origin, heading),
        }
        for road_index in first_new_road..self.road_map.roads().len() {
            self.add_roadside_objects(road_index);
        }
        self.remove_objects_on_roads();
    }

    /// Finds a town to the left or the right of `origin` that keeps clear of all drivable roads.
    fn find_town_site(&self, origin: DVec2, heading: DVec2) -> Option<Town> {
        for block_m in BLOCK_SIZES_M {
            for side in [1.0, -1.0] {
                let town = Town {
                    origin,
                    along: heading,
                    inwards: heading.perp() * side,
                    block_m,
                };
                let roads = self
                    .road_map
                    .roads()
                    .iter()
                    .filter(|road| road.is_drivable());
                let mut sections = roads.flat_map(|road| &road.sections);
                if !sections.any(|section| town.occupies(section.middle)) {
                    return Some(town);
                }
            }
        }
        None
    }

    /// Adds a town's streets and traffic lights, and a link to the nearest existing road.
    fn build_town(&mut self, town: &Town) {
        let block_m = town.block_m;
        let mut roads = vec![street(&town.ring_road(), true, 1.0)];
        let cross_streets_m = [-0.5 * block_m, 0.5 * block_m];
        for along_m in cross_streets_m {
            let ends = [town.point(along_m, 0.0), town.point(along_m, 2.0 * block_m)];
            roads.push(street(&ends, false, 1.0));
        }
        let middle_street = [
            town.point(-1.5 * block_m, block_m),
            town.point(1.5 * block_m, block_m),
        ];
        roads.push(street(&middle_street, false, 1.0));

        if let Some(target) = self.nearest_main_road_point(town.centre()) {
            let exit = town.exit_towards(target);
            if exit.position.distance(target) < MAX_LINK_LENGTH_M {
                // The link runs straight at first, so that it leaves the ring at a right angle.
                let bend_start = exit.position + exit.outwards * 15.0;
                let mut points = vec![exit.position];
                points.extend(self.path_into_network(bend_start, exit.outwards, 0.0));
                roads.push(street(&points, false, 1.0));
            }
        }

        // The town's own graph is enough for its lights, and far cheaper than the level's.
        let graph = RoadGraph::build(&roads, &[], &|_, _| 0.0);
        for along_m in cross_streets_m {
            self.signals
                .add_at_junction(&graph, town.point(along_m, block_m));
        }
        self.add_roads(roads);
    }

    /// Adds a road that runs straight through `origin`, and joins the network at both ends.
    fn build_side_road(&mut self, origin: DVec2, heading: DVec2) {
        const STRAIGHT_BEHIND_M: f64 = 40.0;
        const STRAIGHT_AHEAD_M: f64 = 120.0;
        const LOOK_AHEAD_M: f64 = 60.0;
        let start = origin - heading * STRAIGHT_BEHIND_M;
        let end = origin + heading * STRAIGHT_AHEAD_M;
        let mut points = self.path_into_network(start, -heading, LOOK_AHEAD_M);
        points.reverse();
        points.extend(self.path_into_network(end, heading, LOOK_AHEAD_M));
        // The road may run into others at any angle, so a low drivability keeps wandering drivers
        // off it.
        self.add_roads([street(&points, false, MAIN_ROAD_DRIVABILITY / 2.0)]);
    }

    /// The middle of the nearest section of a main road, or failing that, of any drivable road.
    fn nearest_main_road_point(&self, point: DVec2) -> Option<DVec2> {
        let map = &self.road_map;
        let is_main = |id: &SectionId| map.road_of(*id).drivability >= MAIN_ROAD_DRIVABILITY;
        let nearest_main = map.sections_by_distance(point).find(is_main);
        let nearest = nearest_main.or_else(|| map.sections_by_distance(point).next())?;
        Some(map.section(nearest).middle)
    }

    /// The points of a bend and a straight, from `start` to the road that is nearest to the point
    /// `look_ahead_m` along `heading`.
    fn path_into_network(&self, start: DVec2, mut heading: DVec2, look_ahead_m: f64) -> Vec<DVec2> {
        const STEP_M: f64 = 3.0;
        /// Enough points for a full circle.
        const MAX_BEND_POINTS: usize = 50;
        let mut points = vec![start];
        let Some(goal) = self.nearest_main_road_point(start + heading * look_ahead_m) else {
            return points;
        };

        // Turn towards the goal, unless it lies inside that bend and can be reached only the long
        // way round.
        let mut side = heading.perp_dot(goal - start).signum();
        let bend_centre = start + heading.perp() * side * SIDE_ROAD_RADIUS_M;
        if bend_centre.distance(goal) < 1.1 * SIDE_ROAD_RADIUS_M {
            side = -side;
        }

        // The bend ends once the goal lies less than one step's turn away from the heading.
        let turn = direction(side * STEP_M / SIDE_ROAD_RADIUS_M);
        let mut point = start;
        while (goal - point).normalize_or(heading).dot(heading) < turn.x
            && points.len() < MAX_BEND_POINTS
        {
            heading = turn.rotate(heading);
            point += heading * STEP_M;
            points.push(point);
        }
        points.push(goal);
        points
    }

    /// Puts traffic lights at the junction nearest to `point`. Returns false if there is none.
    pub fn add_signals(&mut self, point: DVec2) -> bool {
        // The graph borrows the whole scene, so the signals are moved out of it meanwhile.
        let mut signals = std::mem::take(&mut self.signals);
        let has_junction = signals.add_at_junction(self.graph(), point);
        self.signals = signals;
        has_junction
    }

    /// Adds houses, lamp posts and trees along a road, on alternate sides.
    pub fn add_roadside_objects(&mut self, road_index: usize) {
        const SECTIONS_PER_OBJECT: usize = 8;
        /// The name, the distance from the road's edge and the size of each kind of object.
        const KINDS: [(&str, f64, DVec3); 3] = [
            ("building", 14.0, DVec3::new(10.0, 14.0, 8.0)),
            ("pole", 3.0, DVec3::new(0.3, 0.3, 6.0)),
            ("tree", 7.0, DVec3::new(3.0, 3.0, 7.0)),
        ];
        let road = self.road_map.roads()[road_index].clone();
        for (count, index) in (0..road.sections.len())
            .step_by(SECTIONS_PER_OBJECT)
            .enumerate()
        {
            let (kind, from_edge_m, size_m) = KINDS[count % KINDS.len()];
            let section = road.sections[index];
            let side = if count % 2 == 0 { 1.0 } else { -1.0 };
            let outwards = road.tangent(index).perp() * side;
            let position = section.middle + outwards * (section.width_m / 2.0 + from_edge_m);
            let pose = Pose::facing(position.extend(0.0), road.tangent(index));
            self.add_object(SceneObject {
                scale: size_m,
                shape: Some(Shape::StandingBox(size_m)),
                fields: vec![("shapeName".to_owned(), kind.to_owned())],
                collision_type: CollisionType::None,
                is_roadside: true,
                ..SceneObject::new(&format!("{kind}_{}", self.next_id), "TSStatic", pose)
            });
        }
    }

    /// Removes the roadside objects that have come to stand on a road.
    pub fn remove_objects_on_roads(&mut self) {
        let is_on_road = |object: &SceneObject| {
            let position = object.pose.position.truncate();
            let radius_m = object.scale.truncate().length() / 2.0;
            self.road_map
                .sections_under(position, radius_m)
                .next()
                .is_some()
        };
        let in_the_way: Vec<u32> = self
            .objects()
            .filter(|(_, object)| object.is_roadside && is_on_road(object))
            .map(|(id, _)| id)
            .collect();
        for id in in_the_way {
            self.remove_object(id);
        }
    }
}

/// The layout of an invented town: square blocks, three long and two deep, inside a ring road.
struct Town {
    /// The middle of one long side.
    origin: DVec2,
    /// The direction of the long sides.
    along: DVec2,
    /// The direction from `origin` into the town.
    inwards: DVec2,
    /// The side length of a block.
    block_m: f64,
}

/// A point of a town's ring road at which a link to other roads may begin.
struct TownExit {
    position: DVec2,
    /// The direction that leads straight out of the town.
    outwards: DVec2,
}

impl Town {
    /// Converts the town's own coordinates to the world's.
    fn point(&self, along_m: f64, inwards_m: f64) -> DVec2 {
        self.origin + self.along * along_m + self.inwards * inwards_m
    }

    fn centre(&self) -> DVec2 {
        self.point(0.0, self.block_m)
    }

    /// Whether `point` lies in the town, or in the margin that must stay free around it.
    fn occupies(&self, point: DVec2) -> bool {
        const MARGIN_M: f64 = 60.0;
        let offset = point - self.centre();
        offset.dot(self.along).abs() < 1.5 * self.block_m + MARGIN_M
            && offset.dot(self.inwards).abs() < self.block_m + MARGIN_M
    }

    /// The points of the ring road: a quarter circle at each corner of the town.
    fn ring_road(&self) -> Vec<DVec2> {
        const STEPS_PER_CORNER: u32 = 16;
        // Each corner is at the end -1 or 1 of the near (0) or the far (1) long side.
        let corners = [(1.0, 0.0), (1.0, 1.0), (-1.0, 1.0), (-1.0, 0.0)];
        let mut points = Vec::new();
        for ((end, side), first_quarter) in corners.into_iter().zip(-1..) {
            let centre = DVec2::new(
                end * (1.5 * self.block_m - CORNER_RADIUS_M),
                CORNER_RADIUS_M + side * 2.0 * (self.block_m - CORNER_RADIUS_M),
            );
            for step in 0..=STEPS_PER_CORNER {
                let quarters =
                    f64::from(first_quarter) + f64::from(step) / f64::from(STEPS_PER_CORNER);
                let local = centre + direction(quarters * FRAC_PI_2) * CORNER_RADIUS_M;
                points.push(self.point(local.x, local.y));
            }
        }
        points
    }

    /// The exit that leads most directly to `target`.
    fn exit_towards(&self, target: DVec2) -> TownExit {
        // The coordinates are in blocks. Exits lie halfway along a block, to keep clear of the
        // town's own junctions and bends.
        let exit_at = |x: f64, y: f64, outwards| TownExit {
            position: self.point(x * self.block_m, y * self.block_m),
            outwards,
        };
        let on_long_sides = [(-1.0, 0.0), (1.0, 0.0), (-1.0, 2.0), (1.0, 2.0)]
            .map(|(x, y)| exit_at(x, y, self.inwards * (y - 1.0)));
        let on_short_sides = [(-1.5, 0.5), (-1.5, 1.5), (1.5, 0.5), (1.5, 1.5)]
            .map(|(x, y)| exit_at(x, y, self.along * f64::signum(x)));
        let distance_m =
            |exit: &TownExit| (exit.position + exit.outwards * CORNER_RADIUS_M).distance(target);
        on_long_sides
            .into_iter()
            .chain(on_short_sides)
            .min_by(|a, b| distance_m(a).total_cmp(&distance_m(b)))
            .expect("a town has exits")
    }
}

/// An invented road that runs straight from each of `points` to the next.
fn street(points: &[DVec2], is_looped: bool, drivability: f64) -> Road {
    let mut road = Road {
        source: RoadSource::StandIn,
        speed_limit_mps: Some(SPEED_LIMIT_MPS),
        is_looped,
        drivability,
        ..Road::default()
    };
    let sections = points
        .iter()
        .map(|point| Section::unbanked(point.extend(0.0), STREET_WIDTH_M))
        .collect();
    road.set_nodes(sections, Spline::Straight);
    road
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Ground;

    #[test]
    fn an_object_that_makes_way_for_a_road_is_not_found_by_its_name() {
        let mut scene = StaticScene {
            invents_roads: true,
            ..StaticScene::from(Ground::flat(0.0))
        };
        let tree = |name, x_m| SceneObject {
            is_roadside: true,
            ..SceneObject::new(name, "TSStatic", Pose::at(DVec3::X * x_m))
        };
        scene.add_object(tree("on_road", 0.0));
        scene.add_object(tree("far_away", 5000.0));
        scene.invent_street(DVec2::ZERO, DVec2::X);

        assert!(scene.object_named("TSStatic", "on_road").is_none());
        assert!(scene.object_named("TSStatic", "far_away").is_some());
    }
}
