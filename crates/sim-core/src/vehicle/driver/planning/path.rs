//! Extends, subdivides and straightens the planned path in each frame.

use super::{PathPoint, Plan, PlanParameters};
use crate::math::fraction_along_2d;
use crate::vehicle::driver::CarState;

/// No more points are appended to a path of this length (`getMinPlanLen` in `vehicle/ai.lua`).
pub(super) const MAX_PATH_LENGTH_M: f64 = 550.0;
/// The most points in a path. Without a limit, points that lie millimetres apart would make each
/// frame slow.
const MAX_POINTS: usize = 4096;
/// The length that a segment near the car may have.
const NEAR_SEGMENT_M: f64 = 6.0;

impl Plan {
    /// Appends points until the path is long enough to stop in at 0.2 g (`getMinPlanLen` in
    /// `vehicle/ai.lua`).
    pub(super) fn extend_path(&mut self, car: &CarState, parameters: &PlanParameters) {
        let min_length_m = if parameters.is_traffic { 20.0 } else { 40.0 };
        let braking_g = if parameters.is_traffic {
            0.2 * car.usable_grip().max(1.0)
        } else {
            0.2
        };
        let braking_distance_m =
            car.speed_mps * car.speed_mps / (2.0 * braking_g * parameters.gravity_mps2);
        let needed_m = braking_distance_m.clamp(min_length_m, MAX_PATH_LENGTH_M);
        // Release 0.39 does not count the part of the first segment that lies behind the car.
        let behind_m = if parameters.laws.splits_by_speed {
            self.car_fraction * self.points[0].length_m
        } else {
            0.0
        };

        let mut planned_m: f64 = self.points.iter().map(|point| point.length_m).sum();
        // A new plan has only the point at the car, which stands for no node.
        let mut route_index = if self.points.len() == 1 {
            0
        } else {
            self.planned_node_count()
        };
        while route_index < self.route.nodes.len() && self.points.len() < MAX_POINTS {
            if self.points.len() >= 3 && planned_m - behind_m >= needed_m {
                break;
            }
            let last = self.points.len() - 1;
            let previous = &mut self.points[last];
            let point =
                PathPoint::at_route_node(&self.route, route_index, previous, planned_m, parameters);
            previous.length_m = point.incoming.length();
            planned_m += previous.length_m;
            self.points.push(point);
            route_index += 1;
        }
        self.remove_passed_nodes();
    }

    /// Removes the route's nodes that lie well behind the car, once they are more than half of it.
    fn remove_passed_nodes(&mut self) {
        /// The junction that a car is crossing may lie this many nodes behind it.
        const KEPT_NODES: usize = 8;
        let passed = self.points[0].route_index.saturating_sub(KEPT_NODES);
        if passed > self.route.nodes.len() / 2 {
            self.route.nodes.drain(..passed);
            for point in &mut self.points {
                point.route_index -= passed;
            }
        }
    }

    /// Halves the first segment that is too long for its distance from the car.
    pub(super) fn split_first_long_segment(&mut self, car: &CarState, parameters: &PlanParameters) {
        if self.points.len() >= MAX_POINTS {
            return;
        }
        let first_long_segment = if parameters.laws.splits_by_speed {
            self.first_long_segment_by_speed(car.speed_mps)
        } else {
            self.first_long_segment_by_distance()
        };
        let Some(index) = first_long_segment else {
            return;
        };
        if self.frames_until_split > 0 {
            self.frames_until_split -= 1;
            return;
        }

        let from = &self.points[index];
        let to = &self.points[index + 1];
        let link = self.route.nodes[to.route_index].link;
        let speed_limit_mps = link.map_or(to.speed_limit_mps, |link| link.speed_limit_mps);
        let mut point = PathPoint::midway(from, to, speed_limit_mps);
        if parameters.laws.splits_by_speed {
            point.curvature_per_m = from.curvature_per_m.midpoint(to.curvature_per_m);
        } else if !parameters.is_traffic {
            // Release 0.33 waits up to five frames between splits (`planAhead` in
            // `vehicle/ai.lua`).
            self.frames_until_split = (90.0 / car.speed_mps).min(5.0) as u32;
        }
        self.points[index].length_m = point.length_m;
        self.points[index + 1].incoming = point.incoming;
        self.points[index + 1].direction = point.direction;
        self.points.insert(index + 1, point);
    }

    /// Finds the segment to split in release 0.33, where the allowed length grows with the distance
    /// ahead (`planAhead` in `vehicle/ai.lua`).
    fn first_long_segment_by_distance(&self) -> Option<usize> {
        const MAX_SEGMENT_M: f64 = 220.0;
        let mut ahead_m = 0.0;
        for (index, pair) in self.points.windows(2).enumerate() {
            let from = &pair[0];
            let to = &pair[1];
            let ahead_squared = ahead_m * ahead_m;
            let allowed_m =
                (NEAR_SEGMENT_M + 1e-5 * ahead_squared + 2.5e-7 * ahead_squared * ahead_squared)
                    .min(MAX_SEGMENT_M);
            if from.length_m > allowed_m && from.road_middle.distance(to.road_middle) > allowed_m {
                return Some(index);
            }
            ahead_m += from.length_m;
            if ahead_m > MAX_PATH_LENGTH_M {
                break;
            }
        }
        None
    }

    /// Finds the segment to split in release 0.39, which allows half a second of driving, more far
    /// ahead, and less in a bend near the car.
    fn first_long_segment_by_speed(&self, speed_mps: f64) -> Option<usize> {
        const NEAR_M: f64 = 20.0;
        const MAX_SPLIT_DISTANCE_M: f64 = 400.0;
        /// A chord of this many radii misses its arc by 4.5 % of the radius.
        const MAX_CHORD_RADII: f64 = 0.593;
        let mut ahead_m = -self.car_fraction * self.points[0].length_m;
        for (index, pair) in self.points.windows(2).enumerate() {
            let from = &pair[0];
            let to = &pair[1];
            // The allowance grows beyond one second of driving.
            let beyond_m = (ahead_m - speed_mps.max(NEAR_M)).max(0.0);
            let is_long = from.length_m > (0.5 * speed_mps).max(NEAR_SEGMENT_M) + 0.5 * beyond_m;
            let chord_radii = from.length_m * from.curvature_per_m.max(to.curvature_per_m);
            let cuts_bend =
                ahead_m < NEAR_M && from.length_m > 4.0 && chord_radii > MAX_CHORD_RADII;
            // A segment that leads across the road into a lane gets no shorter by halving.
            if (is_long || cuts_bend)
                && from.road_middle.distance(to.road_middle) > NEAR_SEGMENT_M / 2.0
            {
                return Some(index);
            }
            ahead_m += from.length_m;
            if ahead_m > MAX_SPLIT_DISTANCE_M {
                break;
            }
        }
        None
    }

    /// Sets the forces that straighten the path. Each corner pulls its point towards the inside,
    /// and pushes both adjacent points outwards by half as much.
    pub(super) fn compute_straightening_forces(&mut self) {
        const STIFFNESS_M: f64 = 2.0;
        let points = &mut self.points;
        for point in points.iter_mut() {
            point.force_m = 0.0;
        }
        for index in 0..points.len() - 1 {
            let arriving = points[index].direction;
            let leaving = points[index + 1].direction;
            let bend = 1.0 - arriving.dot(leaving);
            if bend <= 1e-12 {
                continue;
            }
            let inwards = (leaving - arriving).normalize_or_zero() * STIFFNESS_M * bend;
            points[index].force_m += 2.0 * inwards.dot(points[index].right);
            points[index + 1].force_m -= inwards.dot(points[index + 1].right);
            if index > 0 {
                points[index - 1].force_m -= inwards.dot(points[index - 1].right);
            }
        }
    }

    /// Moves the inner points across the road by their forces, and keeps them in their lanes
    /// (`planAhead` in `vehicle/ai.lua`).
    pub(super) fn apply_forces(&mut self, car: &CarState, parameters: &PlanParameters) {
        const MAX_FORCE_M: f64 = 0.1;
        const MAX_CENTRING_FORCE_M: f64 = 0.15;
        let last = self.points.len() - 1;
        for point in &mut self.points[1..last] {
            let mut move_m = point.force_m.clamp(-MAX_FORCE_M, MAX_FORCE_M);
            if parameters.keeps_lane {
                // Each limit of the corridor repels a point that is within half a lane of it.
                let corridor_m = point.corridor.limits.scaled(point.half_width_m);
                let half_lane_m = (point.lane_limits_m.width() / 2.0).max(1e-30);
                let repulsion = |distance_m: f64| (1.0 - distance_m / half_lane_m).clamp(0.0, 1.0);
                let from_left = repulsion(point.offset_m - corridor_m.left);
                let from_right = repulsion(corridor_m.right - point.offset_m);
                move_m += MAX_CENTRING_FORCE_M * (from_left - from_right);
            }
            // A point rests for a frame before it turns back, which keeps the path from shaking.
            if move_m * point.last_move_m < 0.0 {
                move_m = 0.0;
            }
            point.last_move_m = move_m;

            // A point stays half a car width inside the road, and 0.4 car widths inside its lane.
            let road_limit_m = (point.half_width_m - car.width_m / 2.0).max(0.0);
            let min_offset_m = (point.lane_limits_m.left + 0.4 * car.width_m).max(-road_limit_m);
            let max_offset_m = (point.lane_limits_m.right - 0.4 * car.width_m).min(road_limit_m);
            // The limits cross in a narrow lane, where `clamp` would panic.
            let offset_m = (point.offset_m + move_m)
                .max(min_offset_m)
                .min(max_offset_m);
            point.position += point.right * (offset_m - point.offset_m);
            point.offset_m = offset_m;
        }
    }

    /// Moves the points before the target towards the car: by half the gap each second at the car,
    /// and by less farther ahead (`planAhead` in `vehicle/ai.lua`).
    pub(super) fn drift_towards_car(&mut self, car: &CarState, dt_s: f64) {
        let first = self.points[0].position;
        let second = self.points[1].position;
        let car_on_path = first.lerp(second, fraction_along_2d(car.position(), first, second));
        let drift = (car.position() - car_on_path) * 0.5 * dt_s;

        // Distances count from the second point, so the first two points drift alike.
        let count = self.target_segment;
        let whole_segments_m: f64 = self.points[..count]
            .iter()
            .skip(1)
            .map(|point| point.length_m)
            .sum();
        let to_target_m = whole_segments_m + self.target.distance(self.points[count].position);
        let mut ahead_m = 0.0;
        for (index, point) in self.points[..count].iter_mut().enumerate() {
            point.position += drift * (1.0 - ahead_m / to_target_m.max(1.0));
            let offset_m = point.right.dot(point.position - point.road_middle);
            point.offset_m = offset_m.max(-point.half_width_m).min(point.half_width_m);
            if index > 0 {
                ahead_m += point.length_m;
            }
        }
    }

    /// Recomputes the lengths and directions of the segments after their points have moved.
    pub(super) fn update_segments(&mut self) {
        for index in 1..self.points.len() {
            let incoming = self.points[index].position - self.points[index - 1].position;
            let length_m = incoming.length();
            self.points[index - 1].length_m = length_m;
            // The game leaves the direction into the last point as it was when that segment was
            // made (`planAhead` in `vehicle/ai.lua`).
            if index + 1 < self.points.len() {
                self.points[index].incoming = incoming;
                self.points[index].direction = incoming * (1.0 / (length_m + 1e-30));
            }
        }
    }
}
