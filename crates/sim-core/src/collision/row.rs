//! One constraint as it lies in one substep, and the impulse that corrects it.

use glam::{DMat3, DVec3};

use super::constraint::{Anchor, Constraint, Kind};
use crate::vehicle::Mobility;
use crate::{Vehicle, VehicleId};

/// The linear and angular velocity of a body.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Velocity {
    pub linear_mps: DVec3,
    pub angular_rad_per_s: DVec3,
}

/// The velocities of the vehicles, by index. One more entry at the end stands for the scene.
pub(super) type Velocities = [Velocity];

/// One end of a constraint, as it lies in this substep.
pub(super) struct End {
    /// The index in [`Velocities`].
    pub index: usize,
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

    pub fn is_movable(&self) -> bool {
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
pub(super) struct Row {
    pub first: End,
    pub second: End,
    pub kind: Kind,
    /// The change of the relative velocity for each unit of impulse on the first end.
    response: DMat3,
    /// The relative velocity that is wanted. A contact wants at least its part along the normal.
    pub target_mps: DVec3,
    /// The impulses on the first end so far: along a contact's normal, and across it.
    pub normal_impulse_ns: f64,
    friction_impulse_ns: DVec3,
}

impl Row {
    pub fn new(constraint: &Constraint, vehicles: &[(&VehicleId, &mut Vehicle)]) -> Self {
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

    pub fn offset_m(&self) -> DVec3 {
        self.first.position - self.second.position
    }

    pub fn relative_velocity_mps(&self, velocities: &Velocities) -> DVec3 {
        self.first.velocity_mps(velocities) - self.second.velocity_mps(velocities)
    }

    pub fn ends(&self) -> [usize; 2] {
        [self.first.index, self.second.index]
    }

    /// A contact's normal, its gap in metres, and the speed at which that gap closes.
    pub fn approach(&self, velocities: &Velocities) -> Option<(DVec3, f64, f64)> {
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
    pub fn correct(&mut self, velocities: &mut Velocities, has_friction: bool) -> f64 {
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
