//! Trailers.
//!
//! A coupled trailer follows its hitch without sliding, and adds its mass to its *tractor*, the
//! vehicle that tows it.

use glam::{DVec2, DVec3};

use super::World;
use crate::vehicle::{Body, Coupler};
use crate::{Drive, Pose, Vehicle, VehicleId};

/// The distance within which two couplers latch.
///
/// The game's couplers reach 0.2 m by default (`vehicle/beamstate.lua`), but a program that lines
/// them up by the game's dimensions would miss the mock's by more than that.
const LATCH_DISTANCE_M: f64 = 1.0;

/// A coupled trailer and the vehicle that tows it.
#[derive(Clone, Copy)]
pub(super) struct Rig {
    trailer: VehicleId,
    tractor: VehicleId,
}

/// The state of a [`Rig`] before collisions are resolved, from which their effects are worked out.
pub(super) struct RigState {
    trailer_position: DVec3,
    trailer_velocity_mps: DVec3,
    tractor_velocity_mps: DVec3,
}

/// The position of a vehicle's coupler, seen from above: the front end of a trailer, or the rear
/// end of any other vehicle.
fn coupler_position(vehicle: &Vehicle) -> DVec2 {
    let (min, max) = vehicle.spec.bounding_box_m();
    let end_m = if vehicle.spec.trailer { min.y } else { max.y };
    vehicle.body.pose.to_world(DVec3::Y * end_m).truncate()
}

/// Whether two vehicles are an uncoupled trailer and tractor whose couplers are within reach.
fn can_latch(first: &Vehicle, second: &Vehicle) -> bool {
    let can_tow = |tractor: &Vehicle, trailer: &Vehicle| {
        tractor.spec.drive != Drive::None && trailer.spec.trailer
    };
    (can_tow(first, second) || can_tow(second, first))
        && first.coupler.partner().is_none()
        && second.coupler.partner().is_none()
        && coupler_position(first).distance(coupler_position(second)) < LATCH_DISTANCE_M
        && (first.pose().position.z - second.pose().position.z).abs() < 2.0 * LATCH_DISTANCE_M
}

impl World {
    /// Uncouples a vehicle from its partner, or ends its search for one.
    pub fn uncouple(&mut self, id: VehicleId) {
        let partner = self
            .vehicle(id)
            .and_then(|vehicle| vehicle.coupler.partner());
        if let Some(partner) = partner {
            self.set_coupler(partner, Coupler::Idle);
        }
        self.set_coupler(id, Coupler::Idle);
    }

    fn set_coupler(&mut self, id: VehicleId, coupler: Coupler) {
        if let Some(vehicle) = self.vehicles.get_mut(&id) {
            vehicle.coupler = coupler;
        }
    }

    /// Counts down the couplers' searches, and latches each that finds a partner within reach.
    pub(super) fn latch_couplers(&mut self, dt_s: f64) {
        let mut searching = Vec::new();
        for (id, vehicle) in &mut self.vehicles {
            if let Coupler::Searching { remaining_s } = vehicle.coupler {
                vehicle.coupler = if remaining_s > dt_s {
                    Coupler::Searching {
                        remaining_s: remaining_s - dt_s,
                    }
                } else {
                    Coupler::Idle
                };
                searching.push(*id);
            }
        }

        for id in searching {
            let vehicle = &self.vehicles[&id];
            let found = self.vehicles().find(|(_, other)| can_latch(vehicle, other));
            let Some((other_id, other)) = found else {
                continue;
            };
            let to_other = Coupler::Latched {
                partner: other_id,
                partner_mass_kg: other.spec.mass_kg,
            };
            let to_vehicle = Coupler::Latched {
                partner: id,
                partner_mass_kg: vehicle.spec.mass_kg,
            };
            self.set_coupler(id, to_other);
            self.set_coupler(other_id, to_vehicle);
        }
    }

    /// All pairs of a coupled trailer and its tractor.
    pub(super) fn rigs(&self) -> Vec<Rig> {
        self.vehicles()
            .filter(|(_, vehicle)| vehicle.spec.trailer)
            .filter_map(|(trailer, vehicle)| {
                let tractor = vehicle.coupler.partner()?;
                Some(Rig { trailer, tractor })
            })
            .collect()
    }

    /// Swings a trailer about its axle, and draws its coupler to the tractor's hitch.
    pub(super) fn tow(&mut self, rig: Rig, dt_s: f64) {
        /// A trailer that was coupled from a distance is drawn in at this speed.
        const DRAW_IN_SPEED_MPS: f64 = 1.0;
        let tractor = &self.vehicles[&rig.tractor];
        let hitch = coupler_position(tractor);
        let max_speed_mps = 2.0 * tractor.body.velocity_mps.length() + DRAW_IN_SPEED_MPS;
        let Some(trailer) = self.vehicles.get_mut(&rig.trailer) else {
            return;
        };

        // The trailer ends up on the line from its old axle to its new coupler position.
        let pose = trailer.body.pose;
        let coupler = coupler_position(trailer);
        let axle = pose.position.truncate() - pose.heading() * trailer.spec.cog_to_rear_axle_m();
        let new_coupler = coupler.move_towards(hitch, max_speed_mps * dt_s);
        let heading = (new_coupler - axle).normalize_or(pose.heading());
        let cog = new_coupler - heading * coupler.distance(pose.position.truncate());

        let cog_pose = Pose::facing(cog.extend(pose.position.z), heading);
        let reference_pose = Pose {
            position: cog_pose.to_world(trailer.spec.reference_offset_m()),
            ..cog_pose
        };
        let grounded = Body::grounded_pose(&trailer.spec, reference_pose, &self.scene);
        trailer.drag_to(grounded, &self.scene, dt_s);
    }

    /// Records the state that [`Self::share_collision_response`] compares with.
    pub(super) fn rig_state(&self, rig: Rig) -> RigState {
        let trailer = &self.vehicles[&rig.trailer].body;
        RigState {
            trailer_position: trailer.pose.position,
            trailer_velocity_mps: trailer.velocity_mps,
            tractor_velocity_mps: self.vehicles[&rig.tractor].body.velocity_mps,
        }
    }

    /// Spreads the effects of collisions on either part of a rig over the whole rig.
    ///
    /// Only the tractor is changed, since the trailer follows it in the next step.
    pub(super) fn share_collision_response(&mut self, rig: Rig, before: RigState) {
        let trailer = &self.vehicles[&rig.trailer];
        let tractor = &self.vehicles[&rig.tractor];
        // Weighting the two changes of velocity by mass conserves momentum.
        let trailer_fraction = trailer.spec.mass_kg / (trailer.spec.mass_kg + tractor.spec.mass_kg);
        let tractor_change_mps = tractor.body.velocity_mps - before.tractor_velocity_mps;
        let trailer_change_mps = trailer.body.velocity_mps - before.trailer_velocity_mps;
        let change_mps = tractor_change_mps.lerp(trailer_change_mps, trailer_fraction);
        let shift_m = trailer.body.pose.position - before.trailer_position;

        if let Some(tractor) = self.vehicles.get_mut(&rig.tractor) {
            tractor.body.velocity_mps = before.tractor_velocity_mps + change_mps;
            tractor.body.pose.position += shift_m;
        }
    }
}
