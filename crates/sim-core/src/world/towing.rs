//! Trailers. A coupled one follows its hitch without sliding, and adds its mass to the vehicle that
//! tows it.

use glam::{DVec2, DVec3};

use super::{VehicleId, World};
use crate::vehicle::Coupler;
use crate::{Drive, Pose, Vehicle};

/// The game's couplers reach 0.2 m, but a program that lines them up by its dimensions would miss
/// ours by more.
const REACH_M: f64 = 1.0;

/// Seen from above: a trailer's front end, or any other vehicle's rear end.
fn coupling_point(vehicle: &Vehicle) -> DVec2 {
    let (least, greatest) = vehicle.spec.hull_m();
    vehicle
        .body
        .pose
        .to_world(
            DVec3::Y
                * if vehicle.spec.trailer {
                    least.y
                } else {
                    greatest.y
                },
        )
        .truncate()
}

impl World {
    /// Parts a vehicle from the one that it is coupled to, and ends its search for one.
    pub fn uncouple(&mut self, id: VehicleId) {
        let partner = self
            .vehicle(id)
            .and_then(|vehicle| vehicle.coupler.partner());
        for id in partner.into_iter().chain([id]) {
            self.vehicles
                .entry(id)
                .and_modify(|vehicle| vehicle.coupler = Coupler::Idle);
        }
    }

    /// Couples each searching vehicle that has a partner within reach.
    pub(super) fn latch_couplers(&mut self, dt_s: f64) {
        let mut searching = Vec::new();
        for (id, vehicle) in &mut self.vehicles {
            if let Coupler::Searching { left_s } = vehicle.coupler {
                vehicle.coupler = if left_s > dt_s {
                    Coupler::Searching {
                        left_s: left_s - dt_s,
                    }
                } else {
                    Coupler::Idle
                };
                searching.push(*id);
            }
        }
        for id in searching {
            let own = &self.vehicles[&id];
            let fits = |tower: &Vehicle, trailer: &Vehicle| {
                tower.spec.drive != Drive::None && trailer.spec.trailer
            };
            let partner = self.vehicles().find(|(_, other)| {
                (fits(own, other) || fits(other, own))
                    && own.coupler.partner().or(other.coupler.partner()).is_none()
                    && coupling_point(own).distance(coupling_point(other)) < REACH_M
                    && (own.pose().position.z - other.pose().position.z).abs() < 2.0 * REACH_M
            });
            let Some((other_id, other)) = partner else {
                continue;
            };
            for (id, partner, partner_kg) in [
                (id, other_id, other.spec.mass_kg),
                (other_id, id, own.spec.mass_kg),
            ] {
                self.vehicles.entry(id).and_modify(|vehicle| {
                    vehicle.coupler = Coupler::Latched {
                        partner,
                        partner_kg,
                    }
                });
            }
        }
    }

    /// Each coupled trailer, and the vehicle that tows it.
    pub(super) fn rigs(&self) -> Vec<[VehicleId; 2]> {
        let trailers = self.vehicles().filter(|(_, vehicle)| vehicle.spec.trailer);
        trailers
            .filter_map(|(id, trailer)| Some([id, trailer.coupler.partner()?]))
            .collect()
    }

    /// Swings a trailer about its axle, and draws it to the hitch.
    pub(super) fn tow(&mut self, [trailer, tower]: [VehicleId; 2], dt_s: f64) {
        /// A trailer that was coupled from a distance is drawn in at this speed.
        const DRAWING_MPS: f64 = 1.0;
        let (hitch, tower_mps) = (
            coupling_point(&self.vehicles[&tower]),
            self.vehicles[&tower].body.velocity_mps.length(),
        );
        let Some(vehicle) = self.vehicles.get_mut(&trailer) else {
            return;
        };
        let (pose, eye) = (vehicle.body.pose, coupling_point(vehicle));
        let axle = pose.position.truncate() - pose.heading() * vehicle.spec.cog_to_rear_axle_m();
        let new_eye = eye.move_towards(hitch, (2.0 * tower_mps + DRAWING_MPS) * dt_s);
        let heading = (new_eye - axle).normalize_or(pose.heading());
        let middle = new_eye - heading * eye.distance(pose.position.truncate());
        let level = Pose::facing(middle.extend(pose.position.z), heading);
        let reference = Pose {
            position: level.to_world(vehicle.spec.reference_m()),
            ..level
        };
        vehicle.drag_to(
            Vehicle::grounded(&vehicle.spec, reference, &self.land),
            &self.land,
            dt_s,
        );
    }

    /// Passes what collisions have done to either part of a rig on to the whole. `before` is how
    /// they were.
    pub(super) fn share_blows(&mut self, rig: [VehicleId; 2], before: [(DVec3, DVec3); 2]) {
        let [trailer, tower] = rig.map(|id| &self.vehicles[&id]);
        let trailer_share = trailer.spec.mass_kg / (trailer.spec.mass_kg + tower.spec.mass_kg);
        let change_mps = (tower.body.velocity_mps - before[1].1)
            .lerp(trailer.body.velocity_mps - before[0].1, trailer_share);
        let shift_m = trailer.body.pose.position - before[0].0;
        self.vehicles.entry(rig[1]).and_modify(|tower| {
            tower.body.velocity_mps = before[1].1 + change_mps;
            tower.body.pose.position += shift_m;
        });
    }
}
