//! The response to a collision: impulse, separation and damage.

use glam::{DVec2, DVec3};

use super::body::CollisionBody;
use super::sweep::{Overlap, sweep};
use crate::Vehicle;

/// The coefficient of restitution. Sheet metal rebounds little.
const RESTITUTION: f64 = 0.15;
/// The coefficient of friction between two bodies.
const FRICTION: f64 = 0.3;
/// The impact speed that bumpers take without damage or rebound.
const HARMLESS_SPEED_MPS: f64 = 0.7;

/// The effects of a collision on its two bodies.
pub(super) struct Contact {
    /// The direction from the first body to the second.
    normal: DVec3,
    /// The point at which the impulse acts.
    point: DVec2,
    /// The impulse on the second body, in N·s. The first gets the opposite.
    impulse: DVec3,
    /// The distance that each body moves back, once multiplied by that body's inverse mass.
    separation_m_kg: f64,
    /// The energy that each movable body absorbs as damage.
    energy_per_body_j: f64,
}

impl Contact {
    /// The contact between two bodies, if they met during the last `dt_s` and either can move.
    pub fn between(first: &CollisionBody, second: &CollisionBody, dt_s: f64) -> Option<Self> {
        let vertical_gap_m = first.vertical_gap_m(second);
        let inv_mass = first.inv_mass + second.inv_mass;
        if vertical_gap_m >= 0.0 || inv_mass == 0.0 {
            return None;
        }
        let Overlap { normal, depth_m } = sweep(first, second, dt_s)?;
        let movable_count = [first, second]
            .iter()
            .filter(|body| body.inv_mass > 0.0)
            .count() as f64;

        // A body that lands on the other is stopped vertically. In later steps it slides off, as
        // from any overlap.
        let vertical_sign = (second.centre.z - first.centre.z).signum();
        let landing_mps = (first.vertical_speed_mps - second.vertical_speed_mps) * vertical_sign;
        if landing_mps > HARMLESS_SPEED_MPS && landing_mps * dt_s > -vertical_gap_m {
            let normal = DVec3::Z * vertical_sign;
            return Some(Self {
                normal,
                point: first.centre_of_mass,
                impulse: normal * landing_mps / inv_mass,
                separation_m_kg: 0.0,
                energy_per_body_j: absorbed_energy_j(1.0 / inv_mass, landing_mps) / movable_count,
            });
        }

        // The impulse acts in the middle of the overlap. The second body's span is measured along
        // the opposite tangent, so negating it also swaps its ends.
        let tangent = normal.perp();
        let [first_min_m, first_max_m] = first.leading_span_m(normal);
        let [second_max_m, second_min_m] = second.leading_span_m(-normal).map(|end_m| -end_m);
        let across_m = (first_min_m.max(second_min_m) + first_max_m.min(second_max_m)) / 2.0;
        let along_m =
            first.centre.truncate().dot(normal) + first.extent_along_m(normal) - depth_m / 2.0;
        let point = normal * along_m + tangent * across_m;

        let effective_mass_kg = |direction| {
            1.0 / (first.inv_effective_mass(point, direction)
                + second.inv_effective_mass(point, direction))
        };
        let relative_velocity_mps = first.velocity_at(point) - second.velocity_at(point);
        let closing_speed_mps = relative_velocity_mps.dot(normal).max(0.0);
        let restitution = if closing_speed_mps > HARMLESS_SPEED_MPS {
            RESTITUTION
        } else {
            0.0
        };
        let normal_impulse = (1.0 + restitution) * closing_speed_mps * effective_mass_kg(normal);
        // Friction stops the sliding, as far as Coulomb's law allows.
        let friction_impulse = (relative_velocity_mps.dot(tangent) * effective_mass_kg(tangent))
            .clamp(-FRICTION * normal_impulse, FRICTION * normal_impulse);
        let energy_j = absorbed_energy_j(effective_mass_kg(normal), closing_speed_mps);
        Some(Self {
            normal: normal.extend(0.0),
            point,
            impulse: (normal * normal_impulse + tangent * friction_impulse).extend(0.0),
            separation_m_kg: depth_m / inv_mass,
            energy_per_body_j: energy_j / movable_count,
        })
    }

    /// Applies the contact to a vehicle, and updates `collision_body` to match.
    ///
    /// `sign` is -1 for the first body of the contact, and 1 for the second.
    pub fn apply(&self, vehicle: &mut Vehicle, collision_body: &mut CollisionBody, sign: f64) {
        let CollisionBody {
            inv_mass,
            inv_inertia,
            centre_of_mass,
            ..
        } = *collision_body;
        if inv_mass > 0.0 {
            let body = &mut vehicle.body;
            let angular_impulse = (self.point - centre_of_mass).perp_dot(self.impulse.truncate());
            body.pose.position += self.normal * sign * self.separation_m_kg * inv_mass;
            body.velocity_mps += self.impulse * sign * inv_mass;
            body.yaw_rate_rad_per_s += angular_impulse * sign * inv_inertia;

            let towards_other = body.pose.rotation.inverse() * (self.normal * -sign);
            vehicle.damage.absorb(self.energy_per_body_j, towards_other);
            *collision_body = CollisionBody::from_vehicle(vehicle);
        }
    }
}

/// The energy that becomes damage when `mass_kg` is stopped from `speed_mps`.
fn absorbed_energy_j(mass_kg: f64, speed_mps: f64) -> f64 {
    0.5 * mass_kg
        * (speed_mps * speed_mps - HARMLESS_SPEED_MPS * HARMLESS_SPEED_MPS).max(0.0)
        * (1.0 - RESTITUTION * RESTITUTION)
}
