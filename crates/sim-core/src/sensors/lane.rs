//! Where a vehicle is on its road, and how that goes on.

use glam::{DVec2, DVec3};

use crate::roads::{Edge, RoadMap, Way};
use crate::vehicle::Motion;
use crate::{Land, VehicleSpec};

/// The radius of a straight road.
const STRAIGHT_M: f64 = 1e9;

/// Measured from the middle of the front axle.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Lane {
    /// Negative left of the centre line.
    pub from_centre_m: f64,
    /// To the left edge and to the right, on whichever side of them.
    pub from_edges_m: [f64; 2],
    /// Of the road.
    pub half_width_m: f64,
    /// Of the centre line.
    pub radius_m: f64,
    /// Between the vehicle and the road, without a sign.
    pub heading_rad: f64,
    /// Four nodes of the centre line, from the one at the rear axle on. At a dead end the last
    /// repeats.
    pub nodes: [DVec3; 4],
    /// The left edge, the centre line and the right edge, from the second node to the third.
    pub lines: [Cubic; 3],
    /// Of the road.
    pub drivability: f64,
    /// Of the road.
    pub speed_limit_mps: f64,
    /// Of the road.
    pub is_one_way: bool,
}

/// The curve `start + b·p + c·p² + d·p³`, for `p` from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cubic {
    /// In the world.
    pub start: DVec3,
    /// `b`, `c` and `d`.
    pub terms: [DVec2; 3],
}

impl Cubic {
    /// The middle piece of a centripetal Catmull-Rom spline.
    fn through(points: [DVec3; 4]) -> Self {
        let [before, chord, after] =
            [0, 1, 2].map(|index| (points[index + 1] - points[index]).truncate());
        let knots = |step: DVec2| step.length().sqrt().max(1e-6);
        let tangent = |beside: DVec2| {
            chord
                + (beside / knots(beside) - (beside + chord) / (knots(beside) + knots(chord)))
                    * knots(chord)
        };
        let (first, last) = (tangent(before), tangent(after));
        Self {
            start: points[1],
            terms: [
                first,
                3.0 * chord - 2.0 * first - last,
                first + last - 2.0 * chord,
            ],
        }
    }
}

/// `None` on a level without roads.
pub(super) fn lane(land: &Land, spec: &VehicleSpec, motion: &Motion) -> Option<Lane> {
    let (map, heading) = (land.map(), motion.pose.heading());
    let [front, rear] = [0.0, spec.wheelbase_m].map(|back_m| {
        motion
            .pose
            .to_world(DVec3::Y * (spec.front_axle_m() + back_m))
    });
    let (way, mut ahead) = (
        map.way_under(front, heading)?,
        map.way_under(rear, heading)?,
    );
    let ways: [_; 4] = std::array::from_fn(|_| {
        let next = onwards(map, ahead);
        std::mem::replace(&mut ahead, next)
    });
    let points = ways.map(|way| {
        let road = map.road_of(way.section);
        let Edge {
            left,
            middle,
            right,
        } = road.edge_at(way.section.index);
        let points = if way.is_backwards {
            [right, middle, left]
        } else {
            [left, middle, right]
        };
        points.map(|point| land.on_road(road, point))
    });
    let nodes = points.map(|[_, middle, _]| middle);
    let [first, second, third] = [0, 1, 2].map(|index| nodes[index].truncate());
    let sides_m3 = first.distance(second) * second.distance(third) * third.distance(first);
    let radius_m = sides_m3 / (2.0 * (second - first).perp_dot(third - second).abs());

    // The stretch that the axle is on may begin at the nearest node, or end there.
    let place = front.truncate();
    let is_past = (place - map.section(way.section).middle).dot(map.heading(way)) >= 0.0;
    let other = if is_past {
        map.next(way)
    } else {
        map.next(way.turned()).map(Way::turned)
    }
    .unwrap_or(way);
    let (from, to) = (map.section(way.section), map.section(other.section));
    let step = to.middle - from.middle;
    let share =
        ((place - from.middle).dot(step) / step.length_squared().max(1e-12)).clamp(0.0, 1.0);
    let along = map
        .heading(way)
        .lerp(map.heading(other), share)
        .normalize_or(heading);
    let offset = place - from.middle.lerp(to.middle, share);
    let from_centre_m = offset.length().copysign(offset.perp_dot(along));
    let (half_width_m, road) = (
        (from.width_m + (to.width_m - from.width_m) * share) / 2.0,
        map.road_of(way.section),
    );
    let on_road = land.on_road(
        road,
        from.middle.lerp(to.middle, share).extend(from.height_m),
    );
    let link = land.graph().best_link(on_road, along);
    Some(Lane {
        from_centre_m,
        from_edges_m: [
            (half_width_m + from_centre_m).abs(),
            (half_width_m - from_centre_m).abs(),
        ],
        half_width_m,
        radius_m: radius_m.min(STRAIGHT_M),
        heading_rad: libm::atan2(heading.perp_dot(along).abs(), heading.dot(along)),
        nodes,
        lines: [0, 1, 2].map(|line| Cubic::through(points.map(|cut| cut[line]))),
        drivability: road.drivability,
        speed_limit_mps: link.map_or(0.0, |(link, _)| link.speed_limit_mps),
        is_one_way: road.lanes_at(from.width_m).is_one_way(),
    })
}

/// Along the same road, or where that ends onto the one that goes on from there.
fn onwards(map: &RoadMap, way: Way) -> Way {
    const STEP_M: f64 = 6.0;
    let onto_next_road = || {
        let (end, heading) = (map.section(way.section), map.heading(way));
        let ahead = end.middle + heading * STEP_M;
        let next = map.way_under(ahead.extend(end.height_m), heading)?;
        let goes_on = (map.section(next.section).middle - end.middle).dot(heading) > 1.0;
        goes_on
            .then_some(next)
            .filter(|_| map.under(ahead, 0.0).any(|id| id == next.section))
    };
    map.next(way).or_else(onto_next_road).unwrap_or(way)
}
