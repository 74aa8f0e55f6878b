//! Behaviour: where each mode drives to, and how a driver reacts to other vehicles.
//!
//! Before planning, `modes` chooses the frame's [`DrivingTask`]. It gets a route from `goals` for
//! given waypoints or a given line, from `wandering` for the modes without a goal, or from
//! `pursuit` for the modes that go after another vehicle.
//!
//! During planning, `swerving` pushes the path away from other vehicles where the lane is wide
//! enough.
//!
//! After planning, `perception` finds the first vehicle on the path, asks `junction` who has the
//! right of way, and limits the speed for both. If a vehicle blocks the path of a driver in
//! `traffic` mode, `passing` finds a way around it.

mod goals;
mod junction;
mod modes;
mod passing;
mod perception;
mod pursuit;
mod swerving;
#[cfg(test)]
mod tests;
mod wandering;

pub(super) use goals::ManualCommand;
pub use goals::{Goal, LinePoint};
pub(crate) use junction::ClaimIndex;
pub(super) use junction::JunctionClaim;
pub(super) use modes::DrivingTask;
pub(super) use passing::PassingManoeuvre;
pub(super) use perception::Perception;
pub(super) use pursuit::PursuitState;
pub(super) use swerving::add_swerving_forces;
pub(super) use wandering::WanderState;

/// The speed at which to close up on a vehicle ahead. `spare_gap_m` is the gap to that vehicle
/// minus the gap to keep.
pub(super) fn following_speed_mps(spare_gap_m: f64, lead_speed_mps: f64, braking_mps2: f64) -> f64 {
    /// The closing speed for each metre of spare gap.
    const CLOSING_PER_S: f64 = 0.6;
    let lead_speed_mps = lead_speed_mps.max(0.0);
    // From this speed, braking gets the car down to the lead's speed within the spare gap.
    let braking_limit_mps = (lead_speed_mps * lead_speed_mps + 2.0 * braking_mps2 * spare_gap_m)
        .max(0.0)
        .sqrt();
    // The linear limit softens the last metres, and its constant term makes the car arrive at all.
    let closing_limit_mps = lead_speed_mps + CLOSING_PER_S * spare_gap_m + 0.3;
    braking_limit_mps.min(closing_limit_mps).max(0.0)
}
