//! The impulses that satisfy the constraints for one substep, and the damage that they do.
//!
//! The solver visits the constraints in turn, again and again, and each time corrects one of them
//! (sequential impulses). Overlaps are undone in a second pass of the same kind, which moves the
//! bodies but gives them no speed, and so adds no kinetic energy.

use std::collections::BTreeMap;

use glam::DVec3;

use super::constraint::{Constraint, Kind};
use super::row::{Row, Velocities, Velocity};
use crate::{Vehicle, VehicleId};

/// The coefficient of restitution. Sheet metal rebounds little.
const RESTITUTION: f64 = 0.15;
/// The impact speed that bumpers take without damage or rebound.
const HARMLESS_SPEED_MPS: f64 = 0.7;
/// The speed at which overlapping bodies part, and at which a hitch draws its trailer in.
const CORRECTION_SPEED_MPS: f64 = 1.0;
/// An overlap up to this deep is left alone, so that resting bodies do not tremble.
const ALLOWED_OVERLAP_M: f64 = 0.001;
const MAX_ITERATIONS: u32 = 40;
/// The iterations end once none changes a speed by more than this.
const TOLERANCE_MPS: f64 = 1e-5;

fn iterate(rows: &mut [Row], velocities: &mut Velocities, has_friction: bool) {
    for _ in 0..MAX_ITERATIONS {
        let mut largest_change_mps = 0.0_f64;
        for row in rows.iter_mut() {
            largest_change_mps = largest_change_mps.max(row.correct(velocities, has_friction));
        }
        if largest_change_mps < TOLERANCE_MPS {
            return;
        }
    }
}

/// Changes the vehicles' velocities so that no constraint is broken in the next `dt_s`, and returns
/// the largest change of a vehicle's velocity.
///
/// Each vehicle whose body rests on something gets that surface's normal in `shell_normals`.
pub(super) fn solve_velocities(
    constraints: &[Constraint],
    vehicles: &mut [(&VehicleId, &mut Vehicle)],
    shell_normals: &mut BTreeMap<usize, DVec3>,
    dt_s: f64,
) -> f64 {
    let before: Vec<_> = vehicles
        .iter()
        .map(|(_, vehicle)| Velocity {
            linear_mps: vehicle.body.velocity_mps,
            angular_rad_per_s: vehicle.body.angular_velocity_rad_per_s,
        })
        .chain([Velocity::default()])
        .collect();
    let mut rows: Vec<_> = constraints
        .iter()
        .map(|constraint| Row::new(constraint, vehicles))
        .collect();
    set_contact_targets(&mut rows, &before, dt_s);
    let mut after = before.clone();
    iterate(&mut rows, &mut after, true);

    let mut largest_change_mps = 0.0_f64;
    for (row, constraint) in rows.iter().zip(constraints) {
        for end in [&row.first, &row.second] {
            if let Some((_, vehicle)) = vehicles.get_mut(end.index) {
                let velocity = after[end.index];
                let change_mps = velocity.linear_mps.distance(before[end.index].linear_mps);
                largest_change_mps = largest_change_mps.max(change_mps);
                vehicle.body.velocity_mps = velocity.linear_mps;
                vehicle.body.angular_velocity_rad_per_s = velocity.angular_rad_per_s;
            }
        }
        if let Kind::Contact { normal, .. } = row.kind
            && row.normal_impulse_ns > 0.0
        {
            let [closing_before_mps, closing_after_mps] = [&before, &after]
                .map(|velocities| -row.relative_velocity_mps(velocities).dot(normal));
            let energy_j =
                impact_energy_j(row.normal_impulse_ns, closing_before_mps, closing_after_mps);
            record_contact(row, constraint, normal, energy_j, vehicles, shell_normals);
        }
    }
    largest_change_mps
}

/// A contact that closes within this substep, fast enough to rebound.
struct Impact {
    ends: [usize; 2],
    normal: DVec3,
    gap_m: f64,
}

/// Sets the least speed at which each contact has to part.
///
/// Bodies that are still apart may close their gap. An impact rebounds at once, from the gap that is
/// left. The corners of that face that are less than a substep behind rebound with it, or the body
/// would be thrown round by a corner that only just leads.
fn set_contact_targets(rows: &mut [Row], velocities: &Velocities, dt_s: f64) {
    let impacts: Vec<_> = rows
        .iter()
        .filter_map(|row| {
            let (normal, gap_m, closing_mps) = row.approach(velocities)?;
            let rebounds = closing_mps > HARMLESS_SPEED_MPS && closing_mps * dt_s > gap_m;
            rebounds.then_some(Impact {
                ends: row.ends(),
                normal,
                gap_m,
            })
        })
        .collect();
    for row in rows {
        let Some((normal, gap_m, closing_mps)) = row.approach(velocities) else {
            continue;
        };
        let leading_gap_m = impacts
            .iter()
            .filter(|impact| impact.ends == row.ends() && impact.normal.dot(normal) > 0.99)
            .map(|impact| impact.gap_m)
            .reduce(f64::min);
        let behind_m = gap_m - leading_gap_m.unwrap_or(0.0);
        let parting_mps = if leading_gap_m.is_some() && closing_mps * dt_s > behind_m {
            RESTITUTION * closing_mps.max(0.0)
        } else {
            -behind_m.max(0.0) / dt_s
        };
        row.target_mps = normal * parting_mps;
    }
}

/// The energy that becomes damage when an impulse changes the speed at which two bodies close.
fn impact_energy_j(impulse_ns: f64, before_mps: f64, after_mps: f64) -> f64 {
    if before_mps <= HARMLESS_SPEED_MPS {
        return 0.0;
    }
    let harmless_fraction = HARMLESS_SPEED_MPS * HARMLESS_SPEED_MPS / (before_mps * before_mps);
    (impulse_ns * before_mps.midpoint(after_mps) * (1.0 - harmless_fraction)).max(0.0)
}

/// Shares a contact's energy among its movable bodies, and notes which of them it carries.
fn record_contact(
    row: &Row,
    constraint: &Constraint,
    normal: DVec3,
    energy_j: f64,
    vehicles: &mut [(&VehicleId, &mut Vehicle)],
    shell_normals: &mut BTreeMap<usize, DVec3>,
) {
    let are_both_movable = row.first.is_movable() && row.second.is_movable();
    let share_j = if are_both_movable {
        energy_j / 2.0
    } else {
        energy_j
    };
    let ends = [
        (&row.first, constraint.first, normal),
        (&row.second, constraint.second, -normal),
    ];
    for (end, anchor, push) in ends {
        if !end.is_movable() {
            continue;
        }
        if push.z > 0.5 {
            shell_normals.insert(end.index, push);
        }
        if share_j > 0.0 {
            let vehicle = &mut *vehicles[end.index].1;
            let towards = vehicle.body.pose.rotation.inverse() * -push;
            vehicle
                .damage
                .absorb_at(&vehicle.spec, share_j, towards, anchor.point_m);
        }
    }
}

/// Moves the vehicles out of their overlaps and their joints together, as far as `dt_s` allows.
pub(super) fn solve_positions(
    constraints: &[Constraint],
    vehicles: &mut [(&VehicleId, &mut Vehicle)],
    dt_s: f64,
) {
    let mut rows: Vec<_> = constraints
        .iter()
        .map(|constraint| Row::new(constraint, vehicles))
        .collect();
    for row in &mut rows {
        row.target_mps = match row.kind {
            Kind::Contact { normal, .. } => {
                let overlap_m = -row.offset_m().dot(normal) - ALLOWED_OVERLAP_M;
                normal * (overlap_m / dt_s).min(CORRECTION_SPEED_MPS)
            }
            Kind::BallJoint => (-row.offset_m() / dt_s).clamp_length_max(CORRECTION_SPEED_MPS),
            Kind::PinJoint => {
                (-row.offset_m().with_z(0.0) / dt_s).clamp_length_max(CORRECTION_SPEED_MPS)
            }
        };
    }
    let mut corrections = vec![Velocity::default(); vehicles.len() + 1];
    iterate(&mut rows, &mut corrections, false);
    for ((_, vehicle), correction) in vehicles.iter_mut().zip(corrections) {
        vehicle.body.displace(
            correction.linear_mps * dt_s,
            correction.angular_rad_per_s * dt_s,
        );
    }
}
