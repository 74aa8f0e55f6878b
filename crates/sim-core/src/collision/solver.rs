//! The impulses that satisfy the constraints for one substep, and the damage that they do.
//!
//! The solver visits the constraints in turn, again and again, and each time corrects one of them
//! (sequential impulses). Overlaps are undone in a second pass of the same kind, which moves the
//! bodies but gives them no speed, and so adds no kinetic energy.

use std::collections::BTreeMap;

use glam::{DMat3, DVec3};

use super::constraint::{Anchor, Constraint, Kind};
use crate::vehicle::Mobility;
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

/// The linear and angular velocity of a body.
#[derive(Debug, Clone, Copy, Default)]
struct Velocity {
    linear_mps: DVec3,
    angular_rad_per_s: DVec3,
}

/// The velocities of the vehicles, by index. One more entry at the end stands for the scene.
type Velocities = [Velocity];

/// One end of a constraint, as it lies in this substep.
struct End {
    /// The index in [`Velocities`].
    index: usize,
    position: DVec3,
    /// The offset from the centre of gravity.
    arm_m: DVec3,
    mobility: Mobility,
}

impl End {
    fn new(
        anchor: Anchor,
        vehicles: &[(&VehicleId, &mut Vehicle)],
        is_held_if_frozen: bool,
    ) -> Self {
        let Some(index) = anchor.vehicle else {
            return Self {
                index: vehicles.len(),
                position: anchor.point_m,
                arm_m: DVec3::ZERO,
                mobility: Mobility::FIXED,
            };
        };
        let vehicle = &vehicles[index].1;
        let arm_m = vehicle.body.pose.rotation * anchor.point_m;
        Self {
            index,
            position: vehicle.body.pose.position + arm_m,
            arm_m,
            mobility: if vehicle.is_frozen && is_held_if_frozen {
                Mobility::FIXED
            } else {
                vehicle.mobility()
            },
        }
    }

    fn is_movable(&self) -> bool {
        self.mobility.inverse_mass != DVec3::ZERO
    }

    fn velocity_mps(&self, velocities: &Velocities) -> DVec3 {
        let velocity = velocities[self.index];
        velocity.linear_mps + velocity.angular_rad_per_s.cross(self.arm_m)
    }

    fn push(&self, velocities: &mut Velocities, impulse_ns: DVec3) {
        let velocity = &mut velocities[self.index];
        velocity.linear_mps += self.mobility.inverse_mass * impulse_ns;
        velocity.angular_rad_per_s += self.mobility.inverse_inertia * self.arm_m.cross(impulse_ns);
    }

    /// The change of this end's velocity that `impulse_ns` causes.
    fn response_mps(&self, impulse_ns: DVec3) -> DVec3 {
        let spin_rad_per_s = self.mobility.inverse_inertia * self.arm_m.cross(impulse_ns);
        self.mobility.inverse_mass * impulse_ns + spin_rad_per_s.cross(self.arm_m)
    }
}

/// A constraint as it lies in this substep.
struct Row {
    first: End,
    second: End,
    kind: Kind,
    /// The change of the relative velocity for each unit of impulse on the first end.
    response: DMat3,
    /// The relative velocity that is wanted. A contact wants at least its part along the normal.
    target_mps: DVec3,
    /// The impulses on the first end so far: along a contact's normal, and across it.
    normal_impulse_ns: f64,
    friction_impulse_ns: DVec3,
}

impl Row {
    fn new(constraint: &Constraint, vehicles: &[(&VehicleId, &mut Vehicle)]) -> Self {
        // Another vehicle cannot push a frozen one, but the scene still has to carry it.
        let is_crash =
            matches!(constraint.kind, Kind::Contact { .. }) && constraint.second.vehicle.is_some();
        let first = End::new(constraint.first, vehicles, is_crash);
        let second = End::new(constraint.second, vehicles, is_crash);
        let [x, y, z] =
            DVec3::AXES.map(|axis| first.response_mps(axis) + second.response_mps(axis));
        Self {
            first,
            second,
            kind: constraint.kind,
            response: DMat3::from_cols(x, y, z),
            target_mps: DVec3::ZERO,
            normal_impulse_ns: 0.0,
            friction_impulse_ns: DVec3::ZERO,
        }
    }

    fn offset_m(&self) -> DVec3 {
        self.first.position - self.second.position
    }

    fn relative_velocity_mps(&self, velocities: &Velocities) -> DVec3 {
        self.first.velocity_mps(velocities) - self.second.velocity_mps(velocities)
    }

    fn ends(&self) -> [usize; 2] {
        [self.first.index, self.second.index]
    }

    /// A contact's normal, its gap in metres, and the speed at which that gap closes.
    fn approach(&self, velocities: &Velocities) -> Option<(DVec3, f64, f64)> {
        let Kind::Contact { normal, .. } = self.kind else {
            return None;
        };
        let gap_m = self.offset_m().dot(normal).max(0.0);
        Some((
            normal,
            gap_m,
            -self.relative_velocity_mps(velocities).dot(normal),
        ))
    }

    /// The impulse for each m/s of change along `direction`. Zero where neither body can give way.
    fn mass_along_kg(&self, direction: DVec3) -> f64 {
        let response = direction.dot(self.response * direction);
        let inverse_mass = self.first.mobility.inverse_mass + self.second.mobility.inverse_mass;
        if response > 1e-3 * inverse_mass.x {
            response.recip()
        } else {
            0.0
        }
    }

    /// Applies an impulse, and returns the size of the change in the relative velocity.
    fn push(&self, velocities: &mut Velocities, impulse_ns: DVec3) -> f64 {
        self.first.push(velocities, impulse_ns);
        self.second.push(velocities, -impulse_ns);
        (self.response * impulse_ns).abs().max_element()
    }

    /// Corrects this constraint alone, and returns the size of the change in its velocity.
    fn correct(&mut self, velocities: &mut Velocities, has_friction: bool) -> f64 {
        let error_mps = self.target_mps - self.relative_velocity_mps(velocities);
        match self.kind {
            Kind::BallJoint => self.push(velocities, self.response.inverse() * error_mps),
            Kind::PinJoint => {
                let level = glam::DMat2::from_mat3(self.response);
                let impulse_ns = level.inverse() * error_mps.truncate();
                self.push(velocities, impulse_ns.extend(0.0))
            }
            Kind::Contact { normal, friction } => {
                // A contact can take back an earlier push, but can never pull.
                let wanted_ns = error_mps.dot(normal) * self.mass_along_kg(normal);
                let added_ns = wanted_ns.max(-self.normal_impulse_ns);
                self.normal_impulse_ns += added_ns;
                let change_mps = self.push(velocities, normal * added_ns);
                if has_friction {
                    change_mps + self.resist_sliding(velocities, normal, friction)
                } else {
                    change_mps
                }
            }
        }
    }

    /// Stops a contact's sliding, as far as Coulomb's law allows.
    fn resist_sliding(&mut self, velocities: &mut Velocities, normal: DVec3, friction: f64) -> f64 {
        let sliding_mps = self
            .relative_velocity_mps(velocities)
            .reject_from_normalized(normal);
        let stopping_ns = -sliding_mps * self.mass_along_kg(sliding_mps.normalize_or_zero());
        let total_ns = (self.friction_impulse_ns + stopping_ns)
            .clamp_length_max(friction * self.normal_impulse_ns);
        let added_ns = total_ns - self.friction_impulse_ns;
        self.friction_impulse_ns = total_ns;
        self.push(velocities, added_ns)
    }
}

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
