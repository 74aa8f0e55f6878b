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
    let find_constraints = |vehicles: &mut [(&VehicleId, &mut Vehicle)], duration_s: f64| {
        let mut contacts = find_contacts(vehicles, environment.scene, duration_s);
        contacts.constraints.splice(..0, joints.iter().copied());
        contacts
    };
    let first_contacts = find_constraints(vehicles, dt_s);
    let mut constraints = first_contacts.constraints;

    let is_dynamic = |vehicle: &Vehicle| vehicle.physics() == Physics::Dynamic;
    let needs_substeps =
        !constraints.is_empty() || vehicles.iter().any(|(_, vehicle)| is_dynamic(vehicle));
    let substep_count = if needs_substeps {
        (dt_s / MAX_SUBSTEP_S).ceil() as u32
    } else {
        1
    };
    let substep_s = dt_s / f64::from(substep_count);
    let mut shell_normals = BTreeMap::new();
    for substeps_left in (1..=substep_count).rev() {
        for (_, vehicle) in vehicles.iter_mut() {
            if is_dynamic(vehicle) {
                vehicle.apply_forces(environment, substep_s);
            }
        }
        for impact in 1..=MAX_IMPACTS {
            if constraints.is_empty() {
                break;
            }
            let change_mps =
                solve_velocities(&constraints, vehicles, &mut shell_normals, substep_s);
            if change_mps < DEFLECTION_MPS || impact == MAX_IMPACTS {
                break;
            }
            let remaining_s = f64::from(substeps_left) * substep_s;
            constraints = find_constraints(vehicles, remaining_s).constraints;
        }
        for (_, vehicle) in vehicles.iter_mut() {
            vehicle.body.advance(substep_s);
        }
    }
    if !constraints.is_empty() {
        solve_positions(&constraints, vehicles, dt_s);
    }

    for (index, (_, vehicle)) in vehicles.iter_mut().enumerate() {
        if first_contacts.overlapping.contains(&index) {
            vehicle.overlapping_s += dt_s;
        } else {
            // Between walls, an overlap can seem to be gone for a moment.
            vehicle.overlapping_s = (vehicle.overlapping_s - dt_s).max(0.0);
        }
        vehicle.finish_step(environment, shell_normals.get(&index).copied(), dt_s);
    }
}
