//! The roads sensor: a vehicle's position on its road, and the shape of the road ahead.

use glam::{DVec2, DVec3};

use super::{SampleInput, SensorModel};
use crate::roads::{DirectedSection, RoadEdge, RoadMap};
use crate::vehicle::Motion;
use crate::{StaticScene, VehicleSpec};

/// The radius that is reported for a straight road.
const STRAIGHT_RADIUS_M: f64 = 1e9;

/// A roads sensor, which has no settings.
#[derive(Debug, Clone, Copy)]
pub struct LaneSensor;

impl SensorModel for LaneSensor {
    type Reading = Box<LaneReading>;

    fn measure(&mut self, input: &SampleInput) -> Option<Self::Reading> {
        read(input.world.scene(), &input.vehicle.spec, input.motion).map(Box::new)
    }
}

/// One reading of the roads sensor. Distances are measured from the middle of the front axle.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LaneReading {
    /// The distance from the centre line, negative to the left of it.
    pub from_centre_m: f64,
    /// The distances to the left edge and to the right edge, which are positive on either side of
    /// an edge.
    pub from_edges_m: [f64; 2],
    /// Half the width of the road.
    pub half_width_m: f64,
    /// The radius of curvature of the centre line.
    pub radius_m: f64,
    /// The angle between the vehicle and the road, without a sign.
    pub heading_rad: f64,
    /// Four nodes of the centre line, starting with the one at the rear axle. At a dead end, the
    /// last node repeats.
    pub nodes: [DVec3; 4],
    /// The left edge, the centre line and the right edge, from the second node to the third.
    pub lines: [Cubic; 3],
    /// The road's drivability.
    pub drivability: f64,
    /// The road's speed limit.
    pub speed_limit_mps: f64,
    /// Whether the road is one-way.
    pub is_one_way: bool,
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

/// Reads the roads sensor of a vehicle. Returns `None` on a level without roads.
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
    let link = scene.graph().best_link(centre_on_surface, road_heading);
    Some(LaneReading {
        from_centre_m,
        from_edges_m: [
            (half_width_m + from_centre_m).abs(),
            (half_width_m - from_centre_m).abs(),
        ],
        half_width_m,
        radius_m: radius_m.min(STRAIGHT_RADIUS_M),
        heading_rad: libm::atan2(
            heading.perp_dot(road_heading).abs(),
            heading.dot(road_heading),
        ),
        nodes,
        lines: [0, 1, 2].map(|line| Cubic::catmull_rom(cross_sections.map(|points| points[line]))),
        drivability: road.drivability,
        speed_limit_mps: link.map_or(0.0, |(link, _)| link.speed_limit_mps),
        is_one_way: road.lanes_at(from.width_m).is_one_way(),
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
