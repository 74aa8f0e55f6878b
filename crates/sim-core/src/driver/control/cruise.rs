//! Adaptive cruise control on a vehicle that no AI drives. It never steers.

use crate::driver::behaviour::behind;
use crate::driver::{Scene, Sighting};
use crate::vehicle::Pedals;
use crate::{DEFAULT_GRAVITY_MPS2, Vehicle};

const RANGE_M: f64 = 150.0;
const GAP_M: f64 = 10.0;
const PLANNED_BRAKING_MPS2: f64 = 2.5;
const MOST_BRAKE: f64 = 0.5;
/// Any more would put an arcade gearbox into reverse.
const HOLDING_BRAKE: f64 = 0.1;
/// Below this speed an arcade gearbox would soon take the brake for reverse.
const CRAWL_MPS: f64 = 0.8;

pub(in crate::driver) fn pedals(set_mps: f64, vehicle: &Vehicle, scene: &Scene) -> Pedals {
    let (own, speed_mps) = (scene.own, vehicle.body.forward_speed_mps());
    let allows_mps = |other: &Sighting| {
        let (offset, left) = (other.place - own.place, own.heading.perp());
        let ahead_m = offset.dot(own.heading);
        // The lane bends as the vehicle does.
        let bend_m = vehicle.body.yaw_rate_rad_per_s / speed_mps.max(1.0) * ahead_m * ahead_m / 2.0;
        let is_in_lane =
            (offset.dot(left) - bend_m).abs() < own.half_m.y + other.extent_m(left) + 0.3;
        let room_m = ahead_m - own.half_m.x - other.extent_m(own.heading) - GAP_M;
        (ahead_m > 0.0 && is_in_lane && other.heading.dot(own.heading) > 0.0).then(|| {
            behind(
                room_m,
                other.velocity_mps.dot(own.heading),
                PLANNED_BRAKING_MPS2,
            )
        })
    };
    let wanted_mps = scene
        .around(RANGE_M)
        .filter_map(allows_mps)
        .fold(set_mps, f64::min);
    if wanted_mps < CRAWL_MPS && speed_mps < CRAWL_MPS {
        return Pedals {
            throttle: 0.0,
            brake: HOLDING_BRAKE,
        };
    }
    hold(vehicle, wanted_mps)
}

/// The pedals that pull a vehicle towards `wanted_mps`.
fn hold(vehicle: &Vehicle, wanted_mps: f64) -> Pedals {
    const THROTTLE_PER_MPS: f64 = 1.5;
    /// The deceleration for each m/s of error.
    const BRAKING_PER_S: f64 = 5.0;
    /// The throttle that a climb takes, for each unit of its sine and each m/s.
    const CLIMBING_S_PER_M: f64 = 0.08;
    let (speed_mps, climb) = (
        vehicle.body.forward_speed_mps(),
        vehicle.body.pose.forward().z,
    );
    let (error_mps, g_mps2) = (wanted_mps - speed_mps, -DEFAULT_GRAVITY_MPS2);
    let braking_mps2 = -error_mps * BRAKING_PER_S - climb * g_mps2;
    let brake = if speed_mps > CRAWL_MPS {
        braking_mps2 / (vehicle.spec.brake_g * g_mps2).max(1.0)
    } else {
        0.0
    };
    let throttle =
        error_mps * THROTTLE_PER_MPS + climb.max(0.0) * CLIMBING_S_PER_M * (speed_mps + 10.0);
    Pedals {
        throttle: if brake > 0.0 {
            0.0
        } else {
            throttle.clamp(0.0, 1.0)
        },
        brake: brake.clamp(0.0, MOST_BRAKE),
    }
}
