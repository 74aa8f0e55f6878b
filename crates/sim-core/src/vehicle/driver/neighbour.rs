//! A vehicle as drivers see it.

use glam::{DVec2, DVec3};

use super::behaviour::{JunctionClaim, PassingManoeuvre};
use crate::{Vehicle, VehicleId};

/// A vehicle counts as stationary below this speed.
const STATIONARY_MPS: f64 = 0.3;

/// A snapshot of a vehicle as drivers see it: a moving rectangle with an [`Intent`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Neighbour {
    pub id: VehicleId,
    /// The trailer or the towing vehicle that this vehicle is coupled to.
    pub coupled_to: Option<VehicleId>,
    /// The position of the centre of gravity, seen from above.
    pub position: DVec2,
    /// The height of the vehicle's underside.
    pub height_m: f64,
    pub velocity_mps: DVec2,
    pub heading: DVec2,
    pub half_length_m: f64,
    pub half_width_m: f64,
    pub intent: Intent,
}

/// The part of a driver's plans that other drivers can see.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Intent {
    /// Whether the vehicle is going somewhere. If such a vehicle is stationary, it is waiting and
    /// not parked.
    pub(super) is_en_route: bool,
    pub(super) claim: Option<JunctionClaim>,
    pub(super) passing: Option<PassingManoeuvre>,
}

impl Neighbour {
    /// Takes a snapshot of a vehicle.
    pub fn from_vehicle(id: VehicleId, vehicle: &Vehicle) -> Self {
        let body = &vehicle.body;
        let spec = &vehicle.spec;
        let coupled_to = vehicle.coupler.partner();
        let mut intent = vehicle.driver.intent();
        // A trailer in tow has no driver, but must not be taken for a parked vehicle.
        intent.is_en_route |= spec.trailer && coupled_to.is_some();
        Self {
            id,
            coupled_to,
            position: body.pose.position.truncate(),
            height_m: body.pose.position.z - spec.cog_height_m(),
            velocity_mps: body.velocity_mps.truncate(),
            heading: body.pose.heading(),
            half_length_m: spec.length_m / 2.0,
            half_width_m: spec.width_m / 2.0,
            intent,
        }
    }

    /// The point on the ground under the vehicle's middle.
    pub fn ground_point(&self) -> DVec3 {
        self.position.extend(self.height_m)
    }

    /// The middle of the vehicle's front, seen from above.
    pub fn front(&self) -> DVec2 {
        self.position + self.heading * self.half_length_m
    }

    pub fn is_stationary(&self) -> bool {
        self.velocity_mps.length_squared() < STATIONARY_MPS * STATIONARY_MPS
    }

    /// How far the vehicle reaches from its middle along the unit vector `direction`.
    pub fn extent_m(&self, direction: DVec2) -> f64 {
        self.half_length_m * self.heading.dot(direction).abs()
            + self.half_width_m * self.heading.perp_dot(direction).abs()
    }

    /// Whether `point` lies inside the vehicle's outline, grown by `margin_m`.
    pub fn contains(&self, point: DVec2, margin_m: f64) -> bool {
        let offset = point - self.position;
        offset.dot(self.heading).abs() < self.half_length_m + margin_m
            && offset.perp_dot(self.heading).abs() < self.half_width_m + margin_m
    }
}
