//! Adaptive cruise control on a vehicle that no AI drives. It never steers.

use super::pilot::{self, CRAWL_MPS};
use super::speed::behind;
use super::{Scene, Sighting};
use crate::Vehicle;
use crate::vehicle::Pedals;

const RANGE_M: f64 = 150.0;
const GAP_M: f64 = 10.0;
const PLANNED_BRAKING_MPS2: f64 = 2.5;
const MOST_BRAKE: f64 = 0.5;
/// Any more would put an arcade gearbox into reverse.
const HOLDING_BRAKE: f64 = 0.1;

pub(super) fn pedals(set_mps: f64, vehicle: &Vehicle, scene: &Scene) -> Pedals {
    let (own, speed_mps) = (scene.own, vehicle.body.forward_speed_mps());
    let allows_mps = |other: &Sighting| {
        let (offset, left) = (other.place - own.place, own.heading.perp());
        let ahead_m = offset.dot(own.heading);
        // The lane bends as the vehicle does.
        let bend_m = vehicle.body.yaw_rate_rad_per_s / speed_mps.max(1.0) * ahead_m * ahead_m / 2.0;
        let is_in_lane = (offset.dot(left) - bend_m).abs() < own.half_m.y + other.extent_m(left) + 0.3;
        let room_m = ahead_m - own.half_m.x - other.extent_m(own.heading) - GAP_M;
        (ahead_m > 0.0 && is_in_lane && other.heading.dot(own.heading) > 0.0)
            .then(|| behind(room_m, other.velocity_mps.dot(own.heading), PLANNED_BRAKING_MPS2))
    };
    let wanted_mps = scene.around(RANGE_M).filter_map(allows_mps).fold(set_mps, f64::min);
    if wanted_mps < CRAWL_MPS && speed_mps < CRAWL_MPS {
        return Pedals { throttle: 0.0, brake: HOLDING_BRAKE };
    }
    let Pedals { throttle, brake } = pilot::pedals(vehicle, 1.0, wanted_mps, 6.0);
    Pedals { throttle, brake: brake.min(MOST_BRAKE) }
}
