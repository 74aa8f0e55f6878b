//! Collisions of vehicles with each other and with the scene, and the joints between vehicles.
//!
//! [`move_vehicles`] carries all vehicles through one step. First, `detection` sweeps each vehicle's
//! `hull` along the way that it is about to go, so that nothing passes through a thin wall. Each
//! place at which a hull would meet something becomes a [`Constraint`]. In each substep, the dynamic
//! vehicles then feel their forces, the `solver` applies the impulses that keep the constraints, and
//! the bodies move. All tests of one shape against another are parry's.
//!
//! `clearance` uses the same hulls to tell whether a vehicle has room.

mod clearance;
mod constraint;
mod detection;
mod hull;
mod row;
mod solver;
mod sweep;

use std::collections::BTreeMap;

use glam::DVec3;

pub(crate) use clearance::{distance_to_obstacle_m, is_free};
pub(crate) use constraint::{Anchor, Constraint, Kind};
use detection::find_contacts;
use solver::{solve_positions, solve_velocities};

use crate::vehicle::{Environment, Physics};
use crate::{Vehicle, VehicleId};

/// The longest substep. The tyres and the bump stops need one this short to stay stable.
const MAX_SUBSTEP_S: f64 = 0.00503;
/// An impact that changes a velocity by more than this may send its vehicle towards something else.
const DEFLECTION_MPS: f64 = 0.5;
/// The number of impacts in a row that one substep follows.
const MAX_IMPACTS: u32 = 4;

/// Moves `vehicles`, which have begun a step of `dt_s`, to the end of that step.
pub(crate) fn move_vehicles(
    vehicles: &mut [(&VehicleId, &mut Vehicle)],
    joints: &[Constraint],
    environment: Environment,
    dt_s: f64,
) {
    let contacts = find_contacts(vehicles, joints, environment.scene, dt_s);
    let mut shell_normals = BTreeMap::new();
    if contacts.constraints.is_empty() {
        for (_, vehicle) in vehicles.iter_mut() {
            move_freely(vehicle, environment, dt_s);
        }
    } else {
        shell_normals = move_together(vehicles, joints, contacts.constraints, environment, dt_s);
    }

    for (index, (_, vehicle)) in vehicles.iter_mut().enumerate() {
        if contacts.overlapping.contains(&index) {
            vehicle.overlapping_s += dt_s;
        } else {
            // Between walls, an overlap can seem to be gone for a moment.
            vehicle.overlapping_s = (vehicle.overlapping_s - dt_s).max(0.0);
        }
        vehicle.finish_step(environment, shell_normals.get(&index).copied(), dt_s);
    }
}

/// The number and the length of the substeps of a step of `dt_s`.
fn substeps(dt_s: f64) -> (u32, f64) {
    let count = (dt_s / MAX_SUBSTEP_S).ceil();
    (count as u32, dt_s / count)
}

/// Moves a vehicle that nothing touches.
fn move_freely(vehicle: &mut Vehicle, environment: Environment, dt_s: f64) {
    match vehicle.physics() {
        Physics::Kinematic => vehicle.body.advance(dt_s),
        Physics::Dynamic => {
            let (substep_count, substep_s) = substeps(dt_s);
            for _ in 0..substep_count {
                vehicle.apply_forces(environment, substep_s);
                vehicle.body.advance(substep_s);
            }
        }
    }
}

/// Moves all vehicles substep by substep, within their constraints. Returns the normal of the
/// surface on which each vehicle's body has rested, by the vehicle's index.
fn move_together(
    vehicles: &mut [(&VehicleId, &mut Vehicle)],
    joints: &[Constraint],
    mut constraints: Vec<Constraint>,
    environment: Environment,
    dt_s: f64,
) -> BTreeMap<usize, DVec3> {
    let (substep_count, substep_s) = substeps(dt_s);
    let mut shell_normals = BTreeMap::new();
    for substeps_left in (1..=substep_count).rev() {
        for (_, vehicle) in vehicles.iter_mut() {
            if vehicle.physics() == Physics::Dynamic {
                vehicle.apply_forces(environment, substep_s);
            }
        }
        for impact in 1..=MAX_IMPACTS {
            let change_mps =
                solve_velocities(&constraints, vehicles, &mut shell_normals, substep_s);
            if change_mps < DEFLECTION_MPS || impact == MAX_IMPACTS {
                break;
            }
            let remaining_s = f64::from(substeps_left) * substep_s;
            constraints =
                find_contacts(vehicles, joints, environment.scene, remaining_s).constraints;
        }
        for (_, vehicle) in vehicles.iter_mut() {
            vehicle.body.advance(substep_s);
        }
    }
    solve_positions(&constraints, vehicles, dt_s);
    shell_normals
}
