//! The division of the engine's force among the driven wheels.

use crate::vehicle::WheelPlace;
use crate::{Drive, VehicleSpec};

/// The share of the torque that the centre differential of an all-wheel drive can move to the
/// slower axle.
const CENTRE_LOCK: f64 = 0.5;
/// The difference in speed at which a limited-slip differential moves all the torque that it can.
const FULL_LOCK_MPS: f64 = 2.0;

/// The mean speed of the driven treads, which is the speed that the gearbox turns with.
pub(super) fn driven_speed_mps(spec: &VehicleSpec, tread_speeds_mps: [f64; 4]) -> f64 {
    let wheels = WheelPlace::ALL.into_iter().zip(tread_speeds_mps);
    wheels
        .map(|(place, speed_mps)| place.drive_share(spec) * speed_mps)
        .sum()
}

/// The force at each wheel, if the engine gives `drive_n` in all.
pub(super) fn divide(spec: &VehicleSpec, drive_n: f64, tread_speeds_mps: [f64; 4]) -> [f64; 4] {
    let [rear_right, rear_left, front_right, front_left] = tread_speeds_mps;
    let [front_n, rear_n] = match spec.drive {
        Drive::None => [0.0, 0.0],
        Drive::Front => [drive_n, 0.0],
        Drive::Rear => [0.0, drive_n],
        Drive::All => {
            let front_mps = front_left.midpoint(front_right);
            let rear_mps = rear_left.midpoint(rear_right);
            split(drive_n, CENTRE_LOCK, front_mps - rear_mps)
        }
    };
    let front = split(front_n, spec.differential_lock, front_right - front_left);
    let rear = split(rear_n, spec.differential_lock, rear_right - rear_left);
    [rear[0], rear[1], front[0], front[1]]
}

/// The forces at the two outputs of one differential, the first of which is `lead_mps` faster.
fn split(input_n: f64, lock: f64, lead_mps: f64) -> [f64; 2] {
    let moved_n = lock * input_n.abs() / 2.0 * (lead_mps / FULL_LOCK_MPS).clamp(-1.0, 1.0);
    [input_n / 2.0 - moved_n, input_n / 2.0 + moved_n]
}
