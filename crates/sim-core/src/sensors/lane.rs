//! The roads sensor: a vehicle's position on its road, and the shape of the road ahead.

use glam::{DVec2, DVec3};

use super::{SampleInput, SensorModel};
use crate::roads::{DirectedSection, RoadEdge, RoadMap};
use crate::vehicle::Motion;
use crate::{GameRelease, StaticScene, VehicleSpec};

/// The radius that is reported for a straight road.
const STRAIGHT_RADIUS_M: f64 = 1e9;
/// The speed that a vehicle must pass before the sensor of the newer releases looks for its road.
const MIN_SPEED_MPS: f64 = 2.0;
/// A smoothed heading below this angle is reported as 0.
const MIN_HEADING_RAD: f64 = 1.5_f64.to_radians();

/// A roads sensor, with the values that it carries from one sample to the next
/// (`vehicle/controller/tech/roadsSensor.lua`). It has no settings.
#[derive(Debug, Clone, Copy, Default)]
pub struct LaneSensor {
    /// The last place that was measured, which is repeated while none can be measured.
    last_place: LanePlace,
    /// The radius at the last place that was measured.
    last_radius_m: Option<f64>,
    has_moved: bool,
}

impl SensorModel for LaneSensor {
    type Reading = Box<LaneReading>;

    /// The game waits 5,000 physics steps for the road graph.
    const WARM_UP_S: f64 = 2.5;

    fn measure(&mut self, input: &SampleInput) -> Option<Self::Reading> {
        let release = input.world.release;
        let mut reading = read(input.world.scene(), &input.vehicle.spec, input.motion)?;

        self.has_moved |= input.motion.velocity_mps.length() > MIN_SPEED_MPS;
        if release.roads_sensor_waits_for_motion && !self.has_moved {
            reading.rules = None;
            reading.is_on_dead_end = false;
        } else if !reading.is_on_dead_end {
            self.last_place = self.reported_place(reading.place, release);
            self.last_radius_m = Some(reading.radius_m);
        }

        reading.place = self.last_place;
        if release.roads_sensor_waits_for_motion {
            // Releases that wait for motion also measure the radius together with the place.
            reading.radius_m = self.last_radius_m.unwrap_or(f64::NAN);
        }
        if !release.roads_sensor_counts_lanes {
            reading.lane_count = None;
        }
        Some(Box::new(reading))
    }
}

impl LaneSensor {
    /// Turns the vehicle's true place into the one that `release` reports.
    fn reported_place(&self, mut place: LanePlace, release: &GameRelease) -> LanePlace {
        if release.roads_sensor_squares_offset {
            place.from_centre_m *= place.from_centre_m;
            place.half_width_m = 0.0;
        }
        if release.roads_sensor_smooths_heading {
            place.heading_rad = place.heading_rad.midpoint(self.last_place.heading_rad);
            if place.heading_rad < MIN_HEADING_RAD {
                place.heading_rad = 0.0;
            }
        }
        place
    }
}

/// A vehicle's place across its road. Distances are measured from the middle of the front axle.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct LanePlace {
    /// The distance from the centre line, negative to the left of it.
    pub from_centre_m: f64,
    /// The distances to the left edge and to the right edge, which are positive on either side of
    /// an edge.
    pub from_edges_m: [f64; 2],
    /// Half the width of the road.
    pub half_width_m: f64,
    /// The angle between the vehicle and the road, without a sign.
    pub heading_rad: f64,
}

/// The properties of a road that bear on who drives there, and how.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RoadRules {
    /// The road's drivability.
    pub drivability: f64,
    /// The road's speed limit.
    pub speed_limit_mps: f64,
    /// Whether the road is one-way.
    pub is_one_way: bool,
}

/// One reading of the roads sensor.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LaneReading {
    /// The vehicle's place across the road.
    pub place: LanePlace,
    /// Whether the vehicle is on a link of the road graph that has a dead end. The game measures
    /// no place there, because it lacks the four nodes for a spline.
    pub is_on_dead_end: bool,
    /// The radius of curvature of the centre line, or NaN if none has been measured.
    pub radius_m: f64,
    /// Four nodes of the centre line, starting with the one at the rear axle. At a dead end, the
    /// last node repeats.
    pub nodes: [DVec3; 4],
    /// The left edge, the centre line and the right edge, from the second node to the third.
    pub lines: [Cubic; 3],
    /// The road's rules, or `None` if the sensor has found no road.
    pub rules: Option<RoadRules>,
    /// The number of lanes in the vehicle's direction, in the releases that report it.
    pub lane_count: Option<u16>,
}

/// The curve `start + b·p + c·p² + d·p³`, for `p` from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cubic {
    /// The world position at which the curve begins.
    pub start: DVec3,
    /// The coefficients `b`, `c` and `d`.
    pub coefficients: [DVec2; 3],
}

impl Cubic {
    /// The middle piece of the centripetal Catmull-Rom spline through four points.
    fn catmull_rom(points: [DVec3; 4]) -> Self {
        let [before, chord, after] =
            [0, 1, 2].map(|index| (points[index + 1] - points[index]).truncate());
        // The centripetal form spaces its knots by the square roots of the chords' lengths.
        let knot_interval = |step: DVec2| step.length().sqrt().max(1e-6);
        let tangent = |neighbour: DVec2| {
            let both_intervals = knot_interval(neighbour) + knot_interval(chord);
            let correction =
                neighbour / knot_interval(neighbour) - (neighbour + chord) / both_intervals;
            chord + correction * knot_interval(chord)
        };
        let start_tangent = tangent(before);
        let end_tangent = tangent(after);
        Self {
            start: points[1],
            coefficients: [
                start_tangent,
                3.0 * chord - 2.0 * start_tangent - end_tangent,
                start_tangent + end_tangent - 2.0 * chord,
            ],
        }
    }
}

/// Measures the true road at a vehicle. Returns `None` on a level without roads.
fn read(scene: &StaticScene, spec: &VehicleSpec, motion: &Motion) -> Option<LaneReading> {
    let map = scene.road_map();
    let heading = motion.pose.heading();
    let [front_axle, rear_axle] = [0.0, spec.wheelbase_m].map(|behind_m| {
        motion
            .pose
            .to_world(DVec3::Y * (spec.front_axle_y_m() + behind_m))
    });
    let current = map.best_matching_section(front_axle, heading)?;

    // The shape of the road comes from four cross-sections, starting at the rear axle.
    let mut sections_ahead = [map.best_matching_section(rear_axle, heading)?; 4];
    for index in 1..sections_ahead.len() {
        sections_ahead[index] = section_after(map, sections_ahead[index - 1]);
    }
    let cross_sections = sections_ahead.map(|section| cross_section(scene, section));
    let nodes = cross_sections.map(|[_, middle, _]| middle);
    let radius_m = circumradius_m([0, 1, 2].map(|index| nodes[index].truncate()));

    // The stretch that the front axle is on may begin at the nearest section, or end there.
    let position = front_axle.truncate();
    let from = map.section(current.section);
    let is_past_section = (position - from.middle).dot(map.heading(current)) >= 0.0;
    let neighbour = if is_past_section {
        map.next_section(current)
    } else {
        map.next_section(current.reversed())
            .map(DirectedSection::reversed)
    };
    let neighbour = neighbour.unwrap_or(current);
    let to = map.section(neighbour.section);

    // Project the front axle onto the centre line of that stretch.
    let chord = to.middle - from.middle;
    let fraction =
        ((position - from.middle).dot(chord) / chord.length_squared().max(1e-12)).clamp(0.0, 1.0);
    let centre = from.middle.lerp(to.middle, fraction);
    let road_heading = map
        .heading(current)
        .lerp(map.heading(neighbour), fraction)
        .normalize_or(heading);
    let offset = position - centre;
    let from_centre_m = offset.length().copysign(offset.perp_dot(road_heading));
    let half_width_m = (from.width_m + (to.width_m - from.width_m) * fraction) / 2.0;

    let road = map.road_of(current.section);
    let centre_on_surface = scene.project_onto_road(road, centre.extend(from.height_m));
    let graph = scene.graph();
    let link = graph
        .best_link(centre_on_surface, road_heading)
        .map(|(link, _)| link.aligned_with(road_heading));
    let is_dead_end = |node| graph.links_from(node).count() < 2;
    Some(LaneReading {
        place: LanePlace {
            from_centre_m,
            from_edges_m: [
                (half_width_m + from_centre_m).abs(),
                (half_width_m - from_centre_m).abs(),
            ],
            half_width_m,
            heading_rad: libm::atan2(
                heading.perp_dot(road_heading).abs(),
                heading.dot(road_heading),
            ),
        },
        is_on_dead_end: link
            .is_some_and(|link| is_dead_end(link.from.node) || is_dead_end(link.to.node)),
        radius_m: radius_m.min(STRAIGHT_RADIUS_M),
        nodes,
        lines: [0, 1, 2].map(|line| Cubic::catmull_rom(cross_sections.map(|points| points[line]))),
        rules: link.map(|link| RoadRules {
            drivability: road.drivability,
            speed_limit_mps: link.speed_limit_mps,
            is_one_way: road.lanes_at(from.width_m).is_one_way(),
        }),
        lane_count: Some(link.map_or(0, |link| link.lanes.forward)),
    })
}

/// The left, middle and right points of the road's surface at `current`, as its traffic sees them.
fn cross_section(scene: &StaticScene, current: DirectedSection) -> [DVec3; 3] {
    let road = scene.road_map().road_of(current.section);
    let RoadEdge {
        left,
        middle,
        right,
    } = road.edge_at(current.section.index);
    let points = if current.is_backwards {
        [right, middle, left]
    } else {
        [left, middle, right]
    };
    points.map(|point| scene.project_onto_road(road, point))
}

/// The radius of the circle through three points, which is not finite if they lie on a line.
fn circumradius_m([a, b, c]: [DVec2; 3]) -> f64 {
    let side_product_m3 = a.distance(b) * b.distance(c) * c.distance(a);
    side_product_m3 / (2.0 * (b - a).perp_dot(c - b).abs())
}

/// The section after `current`, on the same road or on one that continues it. At a dead end, the
/// result is `current` itself.
fn section_after(map: &RoadMap, current: DirectedSection) -> DirectedSection {
    map.next_section(current)
        .or_else(|| section_on_next_road(map, current))
        .unwrap_or(current)
}

/// The first section of a road that continues straight on from the road that ends at `current`.
fn section_on_next_road(map: &RoadMap, current: DirectedSection) -> Option<DirectedSection> {
    const LOOK_AHEAD_M: f64 = 6.0;
    let end = map.section(current.section);
    let heading = map.heading(current);
    let ahead = end.middle + heading * LOOK_AHEAD_M;
    let next = map.best_matching_section(ahead.extend(end.height_m), heading)?;
    let lies_ahead = (map.section(next.section).middle - end.middle).dot(heading) > 1.0;
    let is_continuation = lies_ahead && map.sections_under(ahead, 0.0).any(|id| id == next.section);
    is_continuation.then_some(next)
}
