//! Locates the car on the planned path, and finds the steering target ahead of it.

use glam::DVec2;

use super::{PathPoint, Plan, PlanParameters};
use crate::math::fraction_along_2d;
use crate::vehicle::driver::CarState;

/// The target lies as far ahead as the car drives in this time.
const LOOK_AHEAD_S: f64 = 0.6;
const MIN_LOOK_AHEAD_M: f64 = 4.5;

impl Plan {
    /// Finds the segment beside the car, and removes the points before it (`aiPosOnPlan` in
    /// `vehicle/ai.lua`).
    fn locate_car(&mut self, car: &CarState) {
        let fraction_on = |segment: usize| {
            fraction_along_2d(
                car.position(),
                self.points[segment].position,
                self.points[segment + 1].position,
            )
        };
        let first_unpassed = (0..self.points.len() - 1).find(|segment| fraction_on(*segment) < 1.0);
        let Some(mut segment) = first_unpassed else {
            self.car_fraction = 0.0;
            return;
        };

        // Inside a corner the car is beside two segments at once, and the later one counts.
        if segment + 3 < self.points.len() && fraction_on(segment + 1) >= 0.0 {
            let from = &self.points[segment + 1];
            let to = &self.points[segment + 2];
            let fraction = fraction_on(segment + 1);
            let radius_m = from.radius_m + (to.radius_m - from.radius_m) * fraction.min(1.0);
            let car_on_segment = from.position.lerp(to.position, fraction);
            if car.position().distance(car_on_segment) < car.width_m + radius_m {
                segment += 1;
            }
        }

        self.car_fraction = fraction_on(segment);
        if segment > 0 {
            let passed_points = self.points.drain(..segment);
            self.passed_m += passed_points.map(|point| point.length_m).sum::<f64>();
        }
    }

    /// Moves the steering target to the look-ahead distance beyond the car's projection onto the
    /// path (`calculateTarget` in `vehicle/ai.lua`).
    pub(super) fn update_target(&mut self, car: &CarState, parameters: &PlanParameters) {
        self.locate_car(car);
        let points = &self.points;
        let min_look_ahead_m = if parameters.is_traffic {
            parameters.laws.min_traffic_look_ahead_m
        } else {
            MIN_LOOK_AHEAD_M
        };
        let mut look_ahead_m = (LOOK_AHEAD_S * car.speed_mps).max(min_look_ahead_m);
        if points.len() >= 3 {
            // Long segments lengthen the look-ahead, so that the target never lies before the next
            // point.
            let fraction = self.car_fraction.clamp(0.0, 1.0);
            look_ahead_m = look_ahead_m
                .max(points[0].length_m * (1.0 - fraction))
                .max(points[1].length_m * fraction);
        }

        let mut remaining_m = look_ahead_m;
        let mut from = points[0]
            .position
            .lerp(points[1].position, self.car_fraction);
        for end in 1..points.len() {
            let length_m = if end == 1 {
                points[0].length_m * (1.0 - self.car_fraction)
            } else {
                points[end - 1].length_m
            };
            if remaining_m <= length_m {
                let fraction = remaining_m / (length_m + 1e-30);
                self.target = position_on_rounded_path(points, from, end, fraction);
                self.target_segment = end - 1;
                return;
            }
            remaining_m -= length_m;
            from = points[end].position;
        }
        self.target = points[points.len() - 1].position;
        self.target_segment = points.len() - 2;
    }
}

/// The position at `fraction` of the way from `from` to the point at index `end`. The nearer corner
/// is rounded by a parabola through the middles of its two segments.
fn position_on_rounded_path(points: &[PathPoint], from: DVec2, end: usize, fraction: f64) -> DVec2 {
    let to = points[end].position;
    let on_this_segment = from.lerp(to, fraction / 2.0 + 0.25);
    if fraction <= 0.5 && end >= 2 {
        let on_previous_segment = points[end - 2].position.lerp(from, fraction / 2.0 + 0.75);
        on_previous_segment.lerp(on_this_segment, fraction + 0.5)
    } else if fraction > 0.5 && end + 3 <= points.len() {
        let on_next_segment = to.lerp(points[end + 1].position, fraction / 2.0 - 0.25);
        on_this_segment.lerp(on_next_segment, fraction - 0.5)
    } else {
        from.lerp(to, fraction)
    }
}
