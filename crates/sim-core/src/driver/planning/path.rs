//! Shapes the planned line in each frame, and finds the steering target on it.

use glam::DVec2;

use super::{Plan, Point, Rules};
use crate::driver::Car;
use crate::math::flat_share_along;

/// The plan reaches at most this far.
pub(super) const LONGEST_PLAN_M: f64 = 550.0;
/// A line whose points lie millimetres apart would otherwise make each frame slow.
const MAX_POINTS: usize = 4096;
/// The length that a piece near the car may have.
const NEAR_PIECE_M: f64 = 6.0;
const LOOK_AHEAD_S: f64 = 0.6;
const LEAST_LOOK_AHEAD_M: f64 = 4.5;

impl Plan {
    /// Adds points until the plan is long enough to stop in at 0.2 g.
    pub(super) fn extend(&mut self, car: &Car, rules: &Rules) {
        let (least_m, braking_g) = if rules.is_traffic {
            (20.0, 0.2 * car.usable_grip().max(1.0))
        } else {
            (40.0, 0.2)
        };
        let braking_m = car.speed_mps * car.speed_mps / (2.0 * braking_g * rules.gravity_mps2);
        let reach_m = braking_m.clamp(least_m, LONGEST_PLAN_M);
        let behind_m = if rules.laws.splits_by_speed {
            self.share * self.points[0].length_m
        } else {
            0.0
        };
        let mut planned_m: f64 = self.points.iter().map(|point| point.length_m).sum();
        let mut step = if self.points.len() == 1 {
            0
        } else {
            self.planned_steps()
        };
        while step < self.route.steps.len() && self.points.len() < MAX_POINTS {
            if self.points.len() >= 3 && planned_m - behind_m >= reach_m {
                break;
            }
            let last = self.points.len() - 1;
            let point = Point::at_step(&self.route, step, &mut self.points[last], planned_m, rules);
            self.points[last].length_m = point.arrival.length();
            planned_m += self.points[last].length_m;
            self.points.push(point);
            step += 1;
        }
        self.forget_passed_steps();
    }

    fn forget_passed_steps(&mut self) {
        /// The junction that a car is crossing may lie this many steps behind it.
        const KEPT_STEPS: usize = 8;
        let passed = self.points[0].step.saturating_sub(KEPT_STEPS);
        if passed > self.route.steps.len() / 2 {
            self.route.steps.drain(..passed);
            for point in &mut self.points {
                point.step -= passed;
            }
        }
    }

    /// Halves the first piece that is too long for its distance from the car.
    pub(super) fn split_a_piece(&mut self, car: &Car, rules: &Rules) {
        let first_long_piece = if rules.laws.splits_by_speed {
            self.first_long_piece_by_speed(car.speed_mps)
        } else {
            self.first_long_piece_by_distance()
        };
        let Some(index) = first_long_piece.filter(|_| self.points.len() < MAX_POINTS) else {
            return;
        };
        if self.frames_until_split > 0 {
            self.frames_until_split -= 1;
            return;
        }
        let (from, to) = (&self.points[index], &self.points[index + 1]);
        let speed_limit_mps = self.route.steps[to.step]
            .link
            .map_or(to.speed_limit_mps, |link| link.speed_limit_mps);
        let mut point = Point::between(from, to, speed_limit_mps);
        if rules.laws.splits_by_speed {
            point.curvature_per_m = from.curvature_per_m.midpoint(to.curvature_per_m);
        } else if !rules.is_traffic {
            self.frames_until_split = (90.0 / car.speed_mps).min(5.0) as u32;
        }
        self.points[index].length_m = point.length_m;
        self.points[index + 1].arrival = point.arrival;
        self.points[index + 1].direction = point.direction;
        self.points.insert(index + 1, point);
    }

    /// The older script allows a piece a length that grows with its distance ahead.
    fn first_long_piece_by_distance(&self) -> Option<usize> {
        const LONGEST_PIECE_M: f64 = 220.0;
        let mut ahead_m = 0.0;
        for (index, pair) in self.points.windows(2).enumerate() {
            let squared = ahead_m * ahead_m;
            let limit_m =
                (NEAR_PIECE_M + 1e-5 * squared + 2.5e-7 * squared * squared).min(LONGEST_PIECE_M);
            if pair[0].length_m > limit_m
                && pair[0].road_middle.distance(pair[1].road_middle) > limit_m
            {
                return Some(index);
            }
            ahead_m += pair[0].length_m;
            if ahead_m > LONGEST_PLAN_M {
                break;
            }
        }
        None
    }

    /// The newer script allows a piece half a second of driving, more far ahead, and less in a bend
    /// near the car.
    fn first_long_piece_by_speed(&self, speed_mps: f64) -> Option<usize> {
        const NEAR_M: f64 = 20.0;
        const FARTHEST_SPLIT_M: f64 = 400.0;
        /// A chord of this many radii misses its arc by 4.5 % of the radius.
        const LONGEST_CHORD_RADII: f64 = 0.593;
        let mut ahead_m = -self.share * self.points[0].length_m;
        for (index, pair) in self.points.windows(2).enumerate() {
            let length_m = pair[0].length_m;
            let beyond_m = (ahead_m - speed_mps.max(NEAR_M)).max(0.0);
            let is_long = length_m > (0.5 * speed_mps).max(NEAR_PIECE_M) + 0.5 * beyond_m;
            let radii = length_m * pair[0].curvature_per_m.max(pair[1].curvature_per_m);
            let cuts_bend = ahead_m < NEAR_M && length_m > 4.0 && radii > LONGEST_CHORD_RADII;
            // A piece that leads across the road into a lane gets no shorter by halving.
            if (is_long || cuts_bend)
                && pair[0].road_middle.distance(pair[1].road_middle) > NEAR_PIECE_M / 2.0
            {
                return Some(index);
            }
            ahead_m += length_m;
            if ahead_m > FARTHEST_SPLIT_M {
                break;
            }
        }
        None
    }

    /// Each corner pulls its point towards the inside, and pushes both neighbours outwards by half
    /// as much.
    pub(super) fn add_straightening_forces(&mut self) {
        const STIFFNESS_M: f64 = 2.0;
        let points = &mut self.points;
        for point in points.iter_mut() {
            point.force_m = 0.0;
        }
        for index in 0..points.len() - 1 {
            let (arriving, leaving) = (points[index].direction, points[index + 1].direction);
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

    /// Moves the inner points across the road by their forces, and keeps them in their lanes.
    pub(super) fn apply_forces(&mut self, car: &Car, rules: &Rules) {
        const MOST_FORCE_M: f64 = 0.1;
        const MOST_CENTRING_M: f64 = 0.15;
        let last = self.points.len() - 1;
        for point in &mut self.points[1..last] {
            let mut move_m = point.force_m.clamp(-MOST_FORCE_M, MOST_FORCE_M);
            if rules.keeps_lane {
                let [left_m, right_m] = point
                    .corridor
                    .limits
                    .map(|limit| limit * point.half_width_m);
                let half_lane_m = ((point.lane_m[1] - point.lane_m[0]) / 2.0).max(1e-30);
                let nearness = |distance_m: f64| (1.0 - distance_m / half_lane_m).clamp(0.0, 1.0);
                move_m += MOST_CENTRING_M
                    * (nearness(point.offset_m - left_m) - nearness(right_m - point.offset_m));
            }
            // A point rests for a frame before it turns back, which keeps the line from shaking.
            if move_m * point.last_move_m < 0.0 {
                move_m = 0.0;
            }
            point.last_move_m = move_m;

            let road_m = (point.half_width_m - car.width_m / 2.0).max(0.0);
            let least_m = (point.lane_m[0] + 0.4 * car.width_m).max(-road_m);
            let most_m = (point.lane_m[1] - 0.4 * car.width_m).min(road_m);
            let offset_m = (point.offset_m + move_m).max(least_m).min(most_m);
            point.place += point.right * (offset_m - point.offset_m);
            point.offset_m = offset_m;
        }
    }

    /// Lets the points before the target drift towards the car, at half the gap a second and less
    /// farther ahead.
    pub(super) fn give_way(&mut self, car: &Car, dt_s: f64) {
        let (first, second) = (self.points[0].place, self.points[1].place);
        let drift = (car.place()
            - first.lerp(second, flat_share_along(car.place(), first, second)))
            * 0.5
            * dt_s;
        let count = self.target_piece;
        let to_target_m = self.points[..count]
            .iter()
            .skip(1)
            .map(|point| point.length_m)
            .sum::<f64>()
            + self.target.distance(self.points[count].place);
        let mut ahead_m = 0.0;
        for (index, point) in self.points[..count].iter_mut().enumerate() {
            point.place += drift * (1.0 - ahead_m / to_target_m.max(1.0));
            let offset_m = point.right.dot(point.place - point.road_middle);
            point.offset_m = offset_m.max(-point.half_width_m).min(point.half_width_m);
            if index > 0 {
                ahead_m += point.length_m;
            }
        }
    }

    pub(super) fn measure(&mut self) {
        for index in 1..self.points.len() {
            let arrival = self.points[index].place - self.points[index - 1].place;
            let length_m = arrival.length();
            self.points[index - 1].length_m = length_m;
            // The game leaves the direction into the last point as it was when that piece was made.
            if index + 1 < self.points.len() {
                self.points[index].arrival = arrival;
                self.points[index].direction = arrival * (1.0 / (length_m + 1e-30));
            }
        }
    }

    /// Drops the points that the car has passed.
    fn advance(&mut self, car: &Car) {
        let share_of = |piece: usize| {
            flat_share_along(
                car.place(),
                self.points[piece].place,
                self.points[piece + 1].place,
            )
        };
        let Some(mut piece) = (0..self.points.len() - 1).find(|piece| share_of(*piece) < 1.0)
        else {
            self.share = 0.0;
            return;
        };
        // Inside a corner the car is beside two pieces at once, and the later one counts.
        if piece + 3 < self.points.len() && share_of(piece + 1) >= 0.0 {
            let (from, to, share) = (
                &self.points[piece + 1],
                &self.points[piece + 2],
                share_of(piece + 1),
            );
            let radius_m = from.radius_m + (to.radius_m - from.radius_m) * share.min(1.0);
            if car.place().distance(from.place.lerp(to.place, share)) < car.width_m + radius_m {
                piece += 1;
            }
        }
        self.share = share_of(piece);
        if piece > 0 {
            self.passed_m += self
                .points
                .drain(..piece)
                .map(|point| point.length_m)
                .sum::<f64>();
        }
    }

    /// Finds the target, which lies ahead of the car's foot on the line.
    pub(super) fn aim(&mut self, car: &Car, rules: &Rules) {
        self.advance(car);
        let points = &self.points;
        let least_m = if rules.is_traffic {
            rules.laws.traffic_look_ahead_m
        } else {
            LEAST_LOOK_AHEAD_M
        };
        let mut left_m = (LOOK_AHEAD_S * car.speed_mps).max(least_m);
        if points.len() >= 3 {
            let share = self.share.clamp(0.0, 1.0);
            left_m = left_m
                .max(points[0].length_m * (1.0 - share))
                .max(points[1].length_m * share);
        }

        let mut from = points[0].place.lerp(points[1].place, self.share);
        for end in 1..points.len() {
            let length_m = if end == 1 {
                points[0].length_m * (1.0 - self.share)
            } else {
                points[end - 1].length_m
            };
            if left_m <= length_m {
                self.target = rounded(points, from, end, left_m / (length_m + 1e-30));
                self.target_piece = end - 1;
                return;
            }
            left_m -= length_m;
            from = points[end].place;
        }
        self.target = points[points.len() - 1].place;
        self.target_piece = points.len() - 2;
    }
}

/// The place at that share of the way from `from` to the point `end`, on a parabola around the
/// nearer corner.
fn rounded(points: &[Point], from: DVec2, end: usize, share: f64) -> DVec2 {
    let to = points[end].place;
    let on_piece = from.lerp(to, share / 2.0 + 0.25);
    if share <= 0.5 && end >= 2 {
        points[end - 2]
            .place
            .lerp(from, share / 2.0 + 0.75)
            .lerp(on_piece, share + 0.5)
    } else if share > 0.5 && end + 3 <= points.len() {
        on_piece.lerp(
            to.lerp(points[end + 1].place, share / 2.0 - 0.25),
            share - 0.5,
        )
    } else {
        from.lerp(to, share)
    }
}
