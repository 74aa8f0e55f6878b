//! A point of the planned line, and how a new one is placed in its lane.

use glam::DVec2;

use super::{Route, Rules};
use crate::driver::Car;
use crate::math::flat_share_along;
use crate::roads::Link;

/// The lanes that a driver may use at a point, and the one that it has chosen. Between two nodes
/// the values blend.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Corridor {
    /// The left and the right limit of those lanes, from -1 at the road's left edge to 1 at its
    /// right edge.
    pub limits: [f64; 2],
    lane_count: f64,
    /// The chosen lane, counted from 0 on the left.
    lane: f64,
}

impl Corridor {
    const WHOLE_ROAD: Self = Self {
        limits: [-1.0, 1.0],
        lane_count: 1.0,
        lane: 0.0,
    };

    /// The forward lanes of a link. Against a one-way road, all lanes count.
    fn of(link: &Link) -> Self {
        let total = f64::from(link.lanes.count());
        let lane_count = if link.is_wrong_way() {
            total
        } else {
            f64::from(link.lanes.forward)
        };
        let width = 2.0 * lane_count / total;
        let limits = if link.keeps_left {
            [-1.0, width - 1.0]
        } else {
            [1.0 - width, 1.0]
        };
        Self {
            limits,
            lane_count,
            lane: 0.0,
        }
    }

    fn lane_width(&self) -> f64 {
        (self.limits[1] - self.limits[0]) / self.lane_count
    }

    /// Chooses the lane that lies at that share of the corridor's width. On a lane's edge the right
    /// one is taken.
    fn with_lane_at(self, share: f64) -> Self {
        Self {
            lane: (share * self.lane_count + 1e-6)
                .floor()
                .min(self.lane_count - 1.0)
                .max(0.0),
            ..self
        }
    }

    /// Where the middle of the chosen lane lies, as a share of the corridor's width.
    fn lane_share(&self) -> f64 {
        (self.lane + 0.5) / self.lane_count
    }

    /// The limits of the chosen lane, to the right of the road's middle.
    fn lane_m(&self, half_width_m: f64) -> [f64; 2] {
        [self.lane, self.lane + 1.0]
            .map(|lanes| (self.limits[0] + lanes * self.lane_width()) * half_width_m)
    }

    fn midpoint(&self, other: &Self) -> Self {
        Self {
            limits: [0, 1].map(|side| self.limits[side].midpoint(other.limits[side])),
            lane_count: self.lane_count.midpoint(other.lane_count),
            lane: self.lane.midpoint(other.lane),
        }
    }
}

/// A point of the line. It can only move across the road.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::driver) struct Point {
    pub place: DVec2,
    /// The direction from the point before to this one.
    pub direction: DVec2,
    /// The distance to the next point.
    pub length_m: f64,
    /// The unit vector across the road, to the right.
    pub right: DVec2,
    /// The limits of the point's lane, to the right of the road's middle.
    pub lane_m: [f64; 2],
    /// How far the point is pushed to the right in this frame.
    pub force_m: f64,
    /// The index of the route's step at this point, or of the next one.
    pub(super) step: usize,
    pub(super) road_middle: DVec2,
    pub(super) height_m: f64,
    pub(super) radius_m: f64,
    /// The distance from the road's middle to its edges along `right`, which is above the radius in
    /// a corner.
    pub(super) half_width_m: f64,
    /// The distance of the point to the right of the road's middle.
    pub(super) offset_m: f64,
    pub(super) corridor: Corridor,
    pub(super) last_move_m: f64,
    /// The vector from the point before to this one.
    pub(super) arrival: DVec2,
    pub(super) curvature_per_m: f64,
    pub(super) given_mps: Option<f64>,
    pub(super) speed_limit_mps: f64,
    pub(super) speed_mps: f64,
    pub(super) legal_mps: f64,
}

fn right_of(direction: DVec2) -> DVec2 {
    -direction.normalize_or_zero().perp()
}

/// The direction across a corner, and how much wider than its radius the road counts there.
fn across_corner(right_before: DVec2, right_after: DVec2) -> (DVec2, f64) {
    let sum = right_before + right_after;
    let widening =
        (2.0 / sum.length()).min((1.0 - right_before.dot(right_after) / 2.0) * sum.length());
    (sum.normalize_or_zero(), widening)
}

impl Point {
    /// The first point of a plan, which lies at the car's front.
    pub(super) fn at_car(route: &Route, car: &Car, keeps_lane: bool) -> Self {
        /// The game takes the car to have come straight for this far.
        const ARRIVAL_M: f64 = 8.0;
        const OFF_ROAD_RADIUS_M: f64 = 2.0;
        let mut point = Self {
            place: car.place(),
            direction: car.heading,
            length_m: 0.0,
            right: DVec2::ZERO,
            lane_m: [-car.width_m / 2.0, car.width_m / 2.0],
            force_m: 0.0,
            step: 0,
            road_middle: car.place(),
            height_m: car.front.z,
            radius_m: OFF_ROAD_RADIUS_M,
            half_width_m: OFF_ROAD_RADIUS_M,
            offset_m: 0.0,
            corridor: Corridor::WHOLE_ROAD,
            last_move_m: 0.0,
            arrival: car.heading * ARRIVAL_M,
            curvature_per_m: 0.0,
            given_mps: None,
            speed_limit_mps: f64::INFINITY,
            speed_mps: 0.0,
            legal_mps: 0.0,
        };
        let Some(link) = route.steps[0].link else {
            return point;
        };
        let share = flat_share_along(
            car.place(),
            link.from.position.truncate(),
            link.to.position.truncate(),
        );
        let (middle, radius_m) = link.at(share.clamp(0.0, 1.0));
        point.road_middle = middle.truncate();
        point.right = right_of(link.heading());
        point.radius_m = radius_m;
        point.half_width_m = radius_m;
        point.speed_limit_mps = link.speed_limit_mps;
        point.offset_m = point.right.dot(car.place() - point.road_middle);
        if keeps_lane {
            let corridor = Corridor::of(&link);
            let [left, right] = corridor.limits;
            point.corridor = corridor
                .with_lane_at((point.offset_m / radius_m.max(1e-9) - left) / (right - left));
            point.lane_m = point.corridor.lane_m(radius_m);
            point.offset_m = point.lane_m[0].midpoint(point.lane_m[1]);
        }
        point
    }

    /// The point for a step of the route, which follows `previous`. `planned_m` is the length of
    /// the plan so far.
    pub(super) fn at_step(
        route: &Route,
        step: usize,
        previous: &mut Self,
        planned_m: f64,
        rules: &Rules,
    ) -> Self {
        let (middle, radius_m) = route.corner(step);
        let road_middle = middle.truncate();
        let (arriving, leaving) = (route.steps[step].link, route.link_after(step));
        if step == 0 {
            previous.right = right_of(road_middle - previous.road_middle);
        }
        let corridor = if rules.keeps_lane {
            corridor_at(route, step, previous)
        } else {
            Corridor::WHOLE_ROAD
        };

        // A first guess at the point gives the direction from which the car arrives, and with that
        // the final corner.
        let right_of_link =
            |link: Option<Link>| link.map_or(DVec2::ZERO, |link| right_of(link.heading()));
        let (right, widening) = across_corner(right_of_link(arriving), right_of_link(leaving));
        let [left_m, right_m] = corridor.lane_m(radius_m * widening);
        let guess = road_middle + right * left_m.midpoint(right_m);
        let (right, widening) =
            across_corner(right_of(guess - previous.place), right_of_link(leaving));
        let half_width_m = radius_m * widening;

        let mut lane_m = corridor.lane_m(half_width_m);
        let mut offset_m = lane_m[0].midpoint(lane_m[1]);
        if let (Some(arriving), Some(leaving)) = (arriving, leaving)
            && corridor.lane_width() < 2.0
        {
            // Lanes keep their width in a corner and lie towards its inside. The outermost lane
            // gets the rest.
            let width_m = corridor.lane_width() * radius_m;
            let [left_limit_m, right_limit_m] = corridor.limits.map(|limit| limit * half_width_m);
            let lanes_to_the_right = corridor.lane_count - 1.0 - corridor.lane;
            if (leaving.to.position + arriving.from.position - 2.0 * middle)
                .truncate()
                .dot(right)
                < 0.0
            {
                let left_m = left_limit_m + corridor.lane * width_m;
                let is_outermost = lanes_to_the_right == 0.0 && corridor.limits[1] == 1.0;
                lane_m = [
                    left_m,
                    if is_outermost {
                        half_width_m
                    } else {
                        left_m + width_m
                    },
                ];
                offset_m = left_m + width_m / 2.0;
            } else {
                let right_m = right_limit_m - lanes_to_the_right * width_m;
                let is_outermost = corridor.lane == 0.0 && corridor.limits[0] == -1.0;
                lane_m = [
                    if is_outermost {
                        -half_width_m
                    } else {
                        right_m - width_m
                    },
                    right_m,
                ];
                offset_m = right_m - width_m / 2.0;
            }
        }
        if let Some(centring_m) = rules.laws.centring_m.filter(|_| !rules.keeps_lane) {
            let kept = (previous.offset_m / previous.half_width_m.max(1e-9)).clamp(-1.0, 1.0);
            offset_m = kept * half_width_m * (1.0 - planned_m / centring_m).max(0.0);
        }

        let place = road_middle + right * offset_m;
        let limits_mps = [arriving, leaving]
            .into_iter()
            .flatten()
            .map(|link| link.speed_limit_mps);
        Self {
            place,
            direction: (place - previous.place).normalize_or_zero(),
            length_m: 0.0,
            right,
            lane_m,
            force_m: 0.0,
            step,
            road_middle,
            height_m: middle.z,
            radius_m,
            half_width_m,
            offset_m,
            corridor,
            last_move_m: 0.0,
            arrival: place - previous.place,
            curvature_per_m: 0.0,
            given_mps: route.steps[step].speed_mps,
            speed_limit_mps: limits_mps.fold(f64::INFINITY, f64::min),
            speed_mps: 0.0,
            legal_mps: 0.0,
        }
    }

    /// The point halfway between two others.
    pub(super) fn between(from: &Self, to: &Self, speed_limit_mps: f64) -> Self {
        let (place, radius_m) = (
            from.place.midpoint(to.place),
            from.radius_m.midpoint(to.radius_m),
        );
        let road = to.road_middle - from.road_middle;
        let is_long = road.length() > 4.0 * radius_m;
        let right = if is_long {
            right_of(to.place - from.place)
        } else {
            (from.right + to.right).normalize_or_zero()
        };

        // The point slides along `right`, which crosses the road's middle and its edge at a slant.
        let crossing = |start: DVec2, line: DVec2| {
            let sine = line.perp_dot(right);
            if sine.abs() < 1e-9 {
                0.5
            } else {
                (place - start).perp_dot(right) / sine
            }
        };
        let road_middle = from.road_middle + road * crossing(from.road_middle, road);
        let [edge_from, edge_to] =
            [from, to].map(|end| end.road_middle + right_of(road) * end.radius_m);
        let edge = edge_from.lerp(
            edge_to,
            crossing(edge_from, edge_to - edge_from).clamp(0.0, 1.0),
        );
        let half_width_m = road_middle.distance(edge);
        let corridor = from.corridor.midpoint(&to.corridor);
        Self {
            place,
            direction: (place - from.place).normalize_or_zero(),
            length_m: from.length_m / 2.0,
            right,
            lane_m: corridor.lane_m(half_width_m),
            road_middle,
            height_m: from.height_m.midpoint(to.height_m),
            radius_m,
            half_width_m,
            offset_m: (place - road_middle).dot((edge - road_middle).normalize_or_zero()),
            corridor,
            last_move_m: 0.0,
            arrival: place - from.place,
            curvature_per_m: 0.0,
            given_mps: from
                .given_mps
                .zip(to.given_mps)
                .map(|(from_mps, to_mps)| from_mps.midpoint(to_mps)),
            speed_limit_mps,
            ..*to
        }
    }
}

/// The narrower lanes of the two links at a step, and of those the lane that continues the
/// driver's.
fn corridor_at(route: &Route, step: usize, previous: &Point) -> Corridor {
    /// The sine of the smallest turn for which a driver takes the lane on that side.
    const TURN: f64 = 0.5;
    let (arriving, leaving) = (route.steps[step].link, route.link_after(step));
    let corridors = [leaving, arriving]
        .into_iter()
        .flatten()
        .map(|link| Corridor::of(&link));
    let corridor = corridors.min_by(|one, other| one.lane_width().total_cmp(&other.lane_width()));
    let turn = arriving.zip(leaving).map_or(0.0, |(arriving, leaving)| {
        arriving.heading().perp_dot(leaving.heading())
    });
    let keeps_left = leaving.is_some_and(|link| link.keeps_left);
    let share = if route.steps[step].stop_line_m.is_some() && turn.abs() > TURN {
        if turn > 0.0 { 0.0 } else { 1.0 }
    } else if previous.corridor.lane_count > 1.0 {
        previous.corridor.lane_share()
    } else if keeps_left {
        0.0
    } else {
        1.0
    };
    corridor.map_or(Corridor::WHOLE_ROAD, |corridor| {
        corridor.with_lane_at(share)
    })
}
