//! Adaptive cruise control for a vehicle that no AI drives. The cruise control never steers.

use crate::vehicle::Pedals;
use crate::vehicle::driver::WorldView;
use crate::vehicle::driver::behaviour::following_speed_mps;
use crate::{DEFAULT_GRAVITY_MPS2, Vehicle};

/// How far the cruise control sees other vehicles.
const RANGE_M: f64 = 150.0;
/// The gap to keep to the vehicle ahead.
const GAP_M: f64 = 10.0;
const PLANNED_BRAKING_MPS2: f64 = 2.5;
const MAX_BRAKE: f64 = 0.5;
/// The brake input that holds a stopped vehicle. Any more would put an arcade gearbox into reverse.
const HOLDING_BRAKE: f64 = 0.1;
/// Below this speed an arcade gearbox would soon take the brake for reverse.
const CRAWL_MPS: f64 = 0.8;

/// The pedals that hold `set_speed_mps`, or a lower speed behind a vehicle in the same lane.
pub(in crate::vehicle::driver) fn pedals(
    set_speed_mps: f64,
    vehicle: &Vehicle,
    view: &WorldView,
) -> Pedals {
    let own = view.own;
    let left = own.heading.perp();
    let speed_mps = vehicle.body.forward_speed_mps();
    // The lane is taken to bend as the vehicle's own course does.
    let curvature_per_m = vehicle.body.yaw_rate_rad_per_s / speed_mps.max(1.0);

    let mut desired_mps = set_speed_mps;
    for other in view.neighbours_within(RANGE_M) {
        let offset = other.position - own.position;
        let ahead_m = offset.dot(own.heading);
        let lane_left_m = curvature_per_m * ahead_m * ahead_m / 2.0;
        let is_in_lane =
            (offset.dot(left) - lane_left_m).abs() < own.half_width_m + other.extent_m(left) + 0.3;
        if ahead_m > 0.0 && is_in_lane && other.heading.dot(own.heading) > 0.0 {
            let spare_gap_m = ahead_m - own.half_length_m - other.extent_m(own.heading) - GAP_M;
            let lead_speed_mps = other.velocity_mps.dot(own.heading);
            desired_mps = desired_mps.min(following_speed_mps(
                spare_gap_m,
                lead_speed_mps,
                PLANNED_BRAKING_MPS2,
            ));
        }
    }

    if desired_mps < CRAWL_MPS && speed_mps < CRAWL_MPS {
        return Pedals {
            throttle: 0.0,
            brake: HOLDING_BRAKE,
        };
    }
    pedals_for_speed(vehicle, desired_mps)
}

/// A proportional controller that pulls a vehicle towards `desired_mps`, and allows for the slope.
fn pedals_for_speed(vehicle: &Vehicle, desired_mps: f64) -> Pedals {
    /// The throttle for each m/s of error.
    const THROTTLE_PER_MPS: f64 = 1.5;
    /// The deceleration for each m/s of error.
    const BRAKING_PER_S: f64 = 5.0;
    /// The throttle that a climb takes, for each unit of its sine and each m/s.
    const CLIMBING_S_PER_M: f64 = 0.08;
    let speed_mps = vehicle.body.forward_speed_mps();
    let sin_pitch = vehicle.body.pose.forward().z;
    let error_mps = desired_mps - speed_mps;
    let gravity_mps2 = -DEFAULT_GRAVITY_MPS2;

    let braking_mps2 = -error_mps * BRAKING_PER_S - sin_pitch * gravity_mps2;
    let brake = if speed_mps > CRAWL_MPS {
        braking_mps2 / (vehicle.spec.brake_g * gravity_mps2).max(1.0)
    } else {
        0.0
    };
    let throttle = if brake > 0.0 {
        0.0
    } else {
        error_mps * THROTTLE_PER_MPS + sin_pitch.max(0.0) * CLIMBING_S_PER_M * (speed_mps + 10.0)
    };
    Pedals {
        throttle: throttle.clamp(0.0, 1.0),
        brake: brake.clamp(0.0, MAX_BRAKE),
    }
}
