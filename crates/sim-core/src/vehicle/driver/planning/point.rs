//! A point of the planned path, and how a new one is placed in its lane.

use glam::DVec2;

use super::corridor::{Corridor, LateralRange};
use super::route::Corner;
use super::{PlanParameters, Route};
use crate::math::fraction_along_2d;
use crate::roads::Link;
use crate::vehicle::driver::CarState;

/// A point of the planned path. Forces can only move a point across the road.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::vehicle::driver) struct PathPoint {
    pub position: DVec2,
    /// The unit vector from the previous point to this one.
    pub direction: DVec2,
    /// The distance to the next point.
    pub length_m: f64,
    /// The unit vector across the road, to the right.
    pub right: DVec2,
    /// The limits of the point's lane.
    pub lane_limits_m: LateralRange,
    /// The sideways force on the point in this frame, as the distance that it pushes the point to
    /// the right.
    pub force_m: f64,
    /// The index of the route's node at this point, or of the next node if the point lies between
    /// two.
    pub(super) route_index: usize,
    pub(super) road_middle: DVec2,
    pub(super) height_m: f64,
    /// Half the road's width, measured at right angles to the road.
    pub(super) radius_m: f64,
    /// The distance from the road's middle to its edges along `right`. It exceeds the radius in a
    /// corner.
    pub(super) half_width_m: f64,
    /// The distance of the point to the right of the road's middle.
    pub(super) offset_m: f64,
    pub(super) corridor: Corridor,
    /// The move to the right that the forces asked for in the last frame.
    pub(super) last_move_m: f64,
    /// The vector from the previous point to this one.
    pub(super) incoming: DVec2,
    /// The smoothed curvature of the path. Only the laws of release 0.39 give it a sign, which is
    /// positive to the right.
    pub(super) curvature_per_m: f64,
    /// The speed that a client has asked for at this point.
    pub(super) given_speed_mps: Option<f64>,
    /// The road's speed limit.
    pub(super) speed_limit_mps: f64,
    /// The planned speed.
    pub(super) speed_mps: f64,
    /// The speed above which `legal` mode closes the throttle in release 0.33.
    pub(super) legal_speed_mps: f64,
}

/// The unit vector to the right of `direction`, or zero if `direction` is zero.
fn right_of(direction: DVec2) -> DVec2 {
    -direction.normalize_or_zero().perp()
}

/// The cut across the road at a corner, which halves the corner's angle.
struct Mitre {
    /// The unit vector along the cut, to the right.
    right: DVec2,
    /// The factor by which the road counts as wider along the cut.
    widening: f64,
}

impl Mitre {
    fn new(right_before: DVec2, right_after: DVec2) -> Self {
        let sum = right_before + right_after;
        let exact = 2.0 / sum.length();
        // The exact factor grows without bound in a hairpin, so it is capped.
        let cap = (1.0 - right_before.dot(right_after) / 2.0) * sum.length();
        Self {
            right: sum.normalize_or_zero(),
            widening: exact.min(cap),
        }
    }
}

impl PathPoint {
    /// Creates the first point of a plan, which lies at the car's front.
    pub(super) fn at_car(route: &Route, car: &CarState, keeps_lane: bool) -> Self {
        /// The game takes the car to have come straight for this far (`planAhead` in
        /// `vehicle/ai.lua`).
        const INCOMING_LENGTH_M: f64 = 8.0;
        const OFF_ROAD_RADIUS_M: f64 = 2.0;
        let mut point = Self {
            position: car.position(),
            direction: car.heading,
            length_m: 0.0,
            right: DVec2::ZERO,
            lane_limits_m: LateralRange {
                left: -car.width_m / 2.0,
                right: car.width_m / 2.0,
            },
            force_m: 0.0,
            route_index: 0,
            road_middle: car.position(),
            height_m: car.front.z,
            radius_m: OFF_ROAD_RADIUS_M,
            half_width_m: OFF_ROAD_RADIUS_M,
            offset_m: 0.0,
            corridor: Corridor::WHOLE_ROAD,
            last_move_m: 0.0,
            incoming: car.heading * INCOMING_LENGTH_M,
            curvature_per_m: 0.0,
            given_speed_mps: None,
            speed_limit_mps: f64::INFINITY,
            speed_mps: 0.0,
            legal_speed_mps: 0.0,
        };
        let Some(link) = route.nodes[0].link else {
            return point;
        };

        let fraction = fraction_along_2d(
            car.position(),
            link.from.position.truncate(),
            link.to.position.truncate(),
        );
        let (middle, radius_m) = link.middle_and_radius_at(fraction.clamp(0.0, 1.0));
        point.road_middle = middle.truncate();
        point.right = right_of(link.heading());
        point.radius_m = radius_m;
        point.half_width_m = radius_m;
        point.speed_limit_mps = link.speed_limit_mps;
        point.offset_m = point.right.dot(car.position() - point.road_middle);

        if keeps_lane {
            // The driver takes the permitted lane that is nearest to the car.
            let corridor = Corridor::from_link(&link);
            let relative_offset = point.offset_m / radius_m.max(1e-9);
            let corridor_fraction =
                (relative_offset - corridor.limits.left) / corridor.limits.width();
            point.corridor = corridor.with_lane_at(corridor_fraction);
            point.lane_limits_m = point.corridor.lane_limits_m(radius_m);
            point.offset_m = point.lane_limits_m.middle();
        }
        point
    }

    /// Creates the point for a node of the route. `previous` is the last point so far, and
    /// `planned_m` is the length of the path up to it.
    pub(super) fn at_route_node(
        route: &Route,
        route_index: usize,
        previous: &mut Self,
        planned_m: f64,
        parameters: &PlanParameters,
    ) -> Self {
        let Corner { middle, radius_m } = route.corner(route_index);
        let road_middle = middle.truncate();
        let arriving = route.nodes[route_index].link;
        let leaving = route.link_after(route_index);
        if route_index == 0 {
            // The point at the car learns only here in which direction its path runs.
            previous.right = right_of(road_middle - previous.road_middle);
        }
        let corridor = if parameters.keeps_lane {
            Corridor::at_route_node(route, route_index, &previous.corridor)
        } else {
            Corridor::WHOLE_ROAD
        };

        // A first guess at the point gives the direction from which the car arrives, and that
        // direction gives the final mitre.
        let right_of_link =
            |link: Option<Link>| link.map_or(DVec2::ZERO, |link| right_of(link.heading()));
        let road_mitre = Mitre::new(right_of_link(arriving), right_of_link(leaving));
        let guessed_offset_m = corridor
            .lane_limits_m(radius_m * road_mitre.widening)
            .middle();
        let guess = road_middle + road_mitre.right * guessed_offset_m;
        let Mitre { right, widening } =
            Mitre::new(right_of(guess - previous.position), right_of_link(leaving));
        let half_width_m = radius_m * widening;

        let mut lane_limits_m = corridor.lane_limits_m(half_width_m);
        let mut offset_m = lane_limits_m.middle();
        let has_several_lanes = corridor.lane_width() < 2.0;
        if has_several_lanes && let (Some(arriving), Some(leaving)) = (arriving, leaving) {
            let inwards = leaving.to.position + arriving.from.position - 2.0 * middle;
            let turns_left = inwards.truncate().dot(right) < 0.0;
            let lane = corridor.lane_in_corner(radius_m, half_width_m, turns_left);
            lane_limits_m = lane.limits_m;
            offset_m = lane.offset_m;
        }
        if !parameters.keeps_lane
            && let Some(centring_m) = parameters.laws.centring_distance_m
        {
            // The point takes over the previous point's offset, which fades out along the path.
            let relative_offset =
                (previous.offset_m / previous.half_width_m.max(1e-9)).clamp(-1.0, 1.0);
            offset_m = relative_offset * half_width_m * (1.0 - planned_m / centring_m).max(0.0);
        }

        let position = road_middle + right * offset_m;
        let speed_limits_mps = [arriving, leaving]
            .into_iter()
            .flatten()
            .map(|link| link.speed_limit_mps);
        Self {
            position,
            direction: (position - previous.position).normalize_or_zero(),
            length_m: 0.0,
            right,
            lane_limits_m,
            force_m: 0.0,
            route_index,
            road_middle,
            height_m: middle.z,
            radius_m,
            half_width_m,
            offset_m,
            corridor,
            last_move_m: 0.0,
            incoming: position - previous.position,
            curvature_per_m: 0.0,
            given_speed_mps: route.nodes[route_index].speed_mps,
            speed_limit_mps: speed_limits_mps.fold(f64::INFINITY, f64::min),
            speed_mps: 0.0,
            legal_speed_mps: 0.0,
        }
    }

    /// Creates the point halfway between two others (`planAhead` in `vehicle/ai.lua`).
    pub(super) fn midway(from: &Self, to: &Self, speed_limit_mps: f64) -> Self {
        let position = from.position.midpoint(to.position);
        let radius_m = from.radius_m.midpoint(to.radius_m);
        let along_road = to.road_middle - from.road_middle;
        let is_long = along_road.length() > 4.0 * radius_m;
        let right = if is_long {
            right_of(to.position - from.position)
        } else {
            (from.right + to.right).normalize_or_zero()
        };

        // The point slides along `right`, which crosses the road's middle and its edge at a slant.
        // This closure finds the crossing with a line, as a fraction of that line.
        let crossing_fraction = |start: DVec2, line: DVec2| {
            let determinant = line.perp_dot(right);
            if determinant.abs() < 1e-9 {
                0.5
            } else {
                (position - start).perp_dot(right) / determinant
            }
        };
        let road_middle =
            from.road_middle + along_road * crossing_fraction(from.road_middle, along_road);
        let edge_start = from.road_middle + right_of(along_road) * from.radius_m;
        let edge_end = to.road_middle + right_of(along_road) * to.radius_m;
        let edge_fraction = crossing_fraction(edge_start, edge_end - edge_start).clamp(0.0, 1.0);
        let right_edge = edge_start.lerp(edge_end, edge_fraction);
        let half_width_m = road_middle.distance(right_edge);

        let corridor = from.corridor.midpoint(&to.corridor);
        let given_speed_mps = match (from.given_speed_mps, to.given_speed_mps) {
            (Some(from_mps), Some(to_mps)) => Some(from_mps.midpoint(to_mps)),
            _ => None,
        };
        Self {
            position,
            direction: (position - from.position).normalize_or_zero(),
            length_m: from.length_m / 2.0,
            right,
            lane_limits_m: corridor.lane_limits_m(half_width_m),
            road_middle,
            height_m: from.height_m.midpoint(to.height_m),
            radius_m,
            half_width_m,
            offset_m: (position - road_middle).dot((right_edge - road_middle).normalize_or_zero()),
            corridor,
            last_move_m: 0.0,
            incoming: position - from.position,
            curvature_per_m: 0.0,
            given_speed_mps,
            speed_limit_mps,
            ..*to
        }
    }
}
