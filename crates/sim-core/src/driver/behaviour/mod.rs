//! Behaviour: where each mode goes, and how a driver minds other vehicles.
//!
//! `modes` picks the route for the mode: `goals` finds the route to given waypoints, `wandering`
//! makes one up, and `pursuit` aims at another vehicle. `lookout` watches for vehicles on the line,
//! with `junction` for the right of way and `passing` for a way around.

mod goals;
mod junction;
mod lookout;
mod modes;
mod passing;
mod pursuit;
#[cfg(test)]
mod tests;
mod wandering;

pub(super) use goals::Order;
pub use goals::{Goal, LinePoint};
pub(super) use junction::Claim;
pub(crate) use junction::Claimants;
pub(super) use lookout::{Outlook, swerve};
pub(super) use modes::Course;
pub(super) use passing::Passing;
pub(super) use pursuit::Pursuit;
pub(super) use wandering::Wandering;

/// The speed that closes up to a vehicle that is `room_m` further ahead than it should be, and no
/// nearer.
pub(super) fn behind(room_m: f64, other_mps: f64, braking_mps2: f64) -> f64 {
    const CLOSING_PER_S: f64 = 0.6;
    let other_mps = other_mps.max(0.0);
    let braking_from_mps = (other_mps * other_mps + 2.0 * braking_mps2 * room_m)
        .max(0.0)
        .sqrt();
    braking_from_mps
        .min(other_mps + CLOSING_PER_S * room_m + 0.3)
        .max(0.0)
}
