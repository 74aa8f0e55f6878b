//! Trailers.
//!
//! A coupled trailer hangs on a joint at the hitch of its *tractor*, the vehicle that tows it.

use glam::DVec3;

use super::World;
use crate::collision::{Anchor, Constraint, Kind};
use crate::vehicle::{Coupler, Physics};
use crate::{Drive, Vehicle, VehicleId, VehicleSpec};

/// The distance within which two couplers latch.
///
/// The game's couplers reach 0.2 m by default (`vehicle/beamstate.lua`), but a program that lines
/// them up by the game's dimensions would miss the mock's by more than that.
const LATCH_DISTANCE_M: f64 = 1.0;
/// The height of every coupler above the ground.
const COUPLER_HEIGHT_M: f64 = 0.45;

/// The place of a vehicle's coupler, relative to its centre of gravity, in body axes: the front end
/// of a trailer, or the rear end of any other vehicle.
fn coupler_point_m(spec: &VehicleSpec) -> DVec3 {
    let (min, max) = spec.bounding_box_m();
    let end_m = if spec.trailer { min.y } else { max.y };
    DVec3::new(0.0, end_m, min.z + COUPLER_HEIGHT_M)
}

fn coupler_position(vehicle: &Vehicle) -> DVec3 {
    vehicle.body.pose.to_world(coupler_point_m(&vehicle.spec))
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
            if let Some((other_id, _)) = found {
                self.set_coupler(id, Coupler::Latched { partner: other_id });
                self.set_coupler(other_id, Coupler::Latched { partner: id });
            }
        }
    }
}

/// The constraints that hold each coupled trailer to its tractor. Wakes the coupled vehicles.
pub(super) fn hitch_joints(vehicles: &mut [(&VehicleId, &mut Vehicle)]) -> Vec<Constraint> {
    let mut joints = Vec::new();
    for trailer_index in 0..vehicles.len() {
        let trailer = &*vehicles[trailer_index].1;
        let Some(partner) = trailer.coupler.partner().filter(|_| trailer.spec.trailer) else {
            continue;
        };
        let Ok(tractor_index) = vehicles.binary_search_by_key(&partner, |(id, _)| **id) else {
            continue;
        };
        let tractor = &*vehicles[tractor_index].1;
        let hitch = Anchor {
            vehicle: Some(tractor_index),
            point_m: coupler_point_m(&tractor.spec),
        };
        let on_trailer = |point_m| Anchor {
            vehicle: Some(trailer_index),
            point_m,
        };
        joints.push(Constraint {
            first: on_trailer(coupler_point_m(&trailer.spec)),
            second: hitch,
            // A kinematic trailer takes its height from the ground.
            kind: match trailer.physics() {
                Physics::Dynamic => Kind::BallJoint,
                Physics::Kinematic => Kind::PinJoint,
            },
        });
        // A trailer that jackknifes hits its tractor once it stands at right angles to it.
        let backward = -tractor.body.pose.forward();
        let centre = trailer.body.pose.position;
        let behind_hitch_m = (centre - coupler_position(tractor)).dot(backward);
        joints.push(Constraint {
            first: on_trailer(DVec3::ZERO),
            second: Anchor::on(tractor_index, tractor, centre - backward * behind_hitch_m),
            kind: Kind::Contact {
                normal: backward,
                friction: 0.0,
            },
        });
        vehicles[trailer_index].1.wake();
        vehicles[tractor_index].1.wake();
    }
    joints
}
