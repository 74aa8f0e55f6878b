//! The cruise controls up to release 0.38, which override the pedals without changing the inputs.

use crate::vehicle::Pedals;
use crate::vehicle::driver::behaviour::following_speed_mps;
use crate::vehicle::driver::{Neighbour, WorldView};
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

/// The signed pedal of release 0.33, which is positive for the throttle and negative for the brake.
/// `None` means that the pedal stays as it is (`vehicle/extensions/tech/ACC.lua`).
///
/// That release knows no set speed and no lanes. The car closes up on the nearest vehicle ahead
/// that faces the same way, and brakes only once it is nearer than [`GAP_M`] to that one's middle.
pub(super) fn following_pedal(vehicle: &Vehicle, view: &WorldView) -> Option<f64> {
    const FOLLOWING_RANGE_M: f64 = 50.0;
    /// The shortfall in speed that opens the throttle fully.
    const FULL_THROTTLE_MPS: f64 = 5.0;
    let position = vehicle.pose().position.truncate();
    let heading = view.own.heading;
    let distance_m = |other: &Neighbour| other.position.distance(position);
    let lead = view
        .neighbours_within(FOLLOWING_RANGE_M)
        .filter(|other| other.heading.dot(heading) > 0.0)
        .filter(|other| (other.position - position).dot(heading) > 0.0)
        .min_by(|one, other| distance_m(one).total_cmp(&distance_m(other)))?;

    let lead_speed_mps = lead.velocity_mps.length();
    let spare_fraction = distance_m(lead) / GAP_M - 1.0;
    if spare_fraction > 0.1 {
        // A standing vehicle draws the car on as one at 1 m/s would.
        let pull_mps = if lead_speed_mps > 0.01 {
            lead_speed_mps
        } else {
            1.0
        };
        Some((spare_fraction * pull_mps / FULL_THROTTLE_MPS).min(1.0))
    } else if spare_fraction < -0.02 {
        let pedals = pedals_for_speed(vehicle, lead_speed_mps / 2.0);
        Some(pedals.throttle - pedals.brake)
    } else {
        None
    }
}

/// The pedals that hold `set_speed_mps`, or a lower speed behind a vehicle in the same lane.
pub(super) fn set_speed_pedals(set_speed_mps: f64, vehicle: &Vehicle, view: &WorldView) -> Pedals {
    let own = view.own;
    let left = own.heading.perp();
    let speed_mps = vehicle.body.forward_speed_mps();
    // The lane is taken to bend as the vehicle's own course does.
    let curvature_per_m = vehicle.body.yaw_rate_rad_per_s() / speed_mps.max(1.0);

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
