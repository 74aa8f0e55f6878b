//! Steers the planned path around other vehicles, within its lane.

use crate::vehicle::driver::planning::PathPoint;
use crate::vehicle::driver::{CarState, Neighbour};

/// Pushes the path away from where other vehicles will be when the car gets there, if the lane has
/// room for that (`planAhead` in `vehicle/ai.lua`).
pub(in crate::vehicle::driver) fn add_swerving_forces(
    points: &mut [PathPoint],
    car: &CarState,
    others: &[&Neighbour],
) {
    /// The width of one and a half lanes. The game swerves only in a wider lane (`vehicle/ai.lua`).
    const WIDE_LANE_M: f64 = 5.175;
    /// The force for each m/s of closing speed.
    const STRENGTH_S: f64 = 0.25;
    if points[1].lane_limits_m.width() <= WIDE_LANE_M {
        return;
    }

    for other in others {
        let is_ahead = (other.position - car.position()).dot(car.heading) > -other.half_length_m;
        let mut ahead_m = 0.0;
        // The first segment that comes near the vehicle decides the side for all others.
        let mut chosen_side = None;
        for index in 1..points.len() - 1 {
            let direction = points[index + 1].direction;
            let length_m = points[index].length_m;
            let arrival_s = if is_ahead {
                ahead_m / car.speed_mps.max(1.0)
            } else {
                0.0
            };
            let offset = other.position + other.velocity_mps * arrival_s - points[index].position;
            let along_m = offset.dot(direction);
            let left_m = direction.perp_dot(offset);

            let margin_m = other.extent_m(direction) + car.width_m;
            let is_beside_segment = (-margin_m..length_m + margin_m).contains(&along_m);
            // A vehicle that lies along the path has this gap at its centre line, and one at an
            // angle is nearer.
            let gap_m =
                (left_m.abs() - other.extent_m(direction.perp()) + other.half_width_m).max(0.0);
            if is_beside_segment && gap_m < 0.8 * (car.width_m + 2.0 * other.half_width_m) {
                let closing_mps =
                    (car.speed_mps - other.velocity_mps.dot(direction).max(0.0)).max(0.0);
                let urgency = 1.0 / (1.0 + ahead_m * (0.5 / closing_mps).min(0.1));
                // A side of 1 is the right, on which a vehicle dead ahead is passed.
                let side = *chosen_side.get_or_insert(if left_m > -0.05 { 1.0 } else { -1.0 });
                let force_m = side * STRENGTH_S * closing_mps * urgency / (1.0 + gap_m * gap_m);
                points[index].force_m += force_m;
                points[index + 1].force_m += force_m;
            }
            ahead_m += length_m;
        }
    }
}
