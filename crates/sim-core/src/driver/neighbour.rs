//! What a driver knows of the world in one step.

use glam::{DVec2, DVec3};

use super::behaviour::{Claim, Claimants, Passing};
use crate::grid::Grid;
use crate::{DrivingLaws, Land, Vehicle, VehicleId};

/// A vehicle is taken to stand below this speed.
const STANDING_MPS: f64 = 0.3;

/// What a driver sees of a vehicle.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sighting {
    pub id: VehicleId,
    pub trailer: Option<VehicleId>,
    /// Of its centre of gravity.
    pub place: DVec2,
    /// The height of its underside.
    pub height_m: f64,
    pub velocity_mps: DVec2,
    pub heading: DVec2,
    /// Half its length, and half its width.
    pub half_m: DVec2,
    pub intent: Intent,
}

/// What other drivers can tell of a driver's plans.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Intent {
    /// If it stands, it is only waiting.
    pub(super) is_under_way: bool,
    pub(super) claim: Option<Claim>,
    pub(super) passing: Option<Passing>,
}

impl Sighting {
    pub fn of(
        id: VehicleId,
        Vehicle {
            body,
            spec,
            driver,
            coupler,
            ..
        }: &Vehicle,
    ) -> Self {
        let intent = driver.intent();
        Self {
            id,
            trailer: coupler.partner(),
            place: body.pose.position.truncate(),
            height_m: body.pose.position.z - spec.cog_height_m(),
            velocity_mps: body.velocity_mps.truncate(),
            heading: body.pose.heading(),
            half_m: DVec2::new(spec.length_m, spec.width_m) / 2.0,
            intent: Intent {
                is_under_way: intent.is_under_way || (spec.trailer && coupler.partner().is_some()),
                ..intent
            },
        }
    }

    /// The point on the ground under the vehicle's middle.
    pub fn foot(&self) -> DVec3 {
        self.place.extend(self.height_m)
    }

    /// The middle of the vehicle's front, seen from above.
    pub fn front(&self) -> DVec2 {
        self.place + self.heading * self.half_m.x
    }

    pub fn stands(&self) -> bool {
        self.velocity_mps.length_squared() < STANDING_MPS * STANDING_MPS
    }

    /// How far it reaches from its middle in a direction.
    pub fn extent_m(&self, direction: DVec2) -> f64 {
        self.half_m.x * self.heading.dot(direction).abs()
            + self.half_m.y * self.heading.perp_dot(direction).abs()
    }

    /// Whether a place lies within `margin_m` of its outline.
    pub fn covers(&self, place: DVec2, margin_m: f64) -> bool {
        let offset = place - self.place;
        offset.dot(self.heading).abs() < self.half_m.x + margin_m
            && offset.perp_dot(self.heading).abs() < self.half_m.y + margin_m
    }
}

pub(crate) struct Scene<'a> {
    pub own: &'a Sighting,
    /// All vehicles, by id.
    pub others: &'a [Sighting],
    /// Of `others`.
    pub grid: &'a Grid,
    pub claimants: &'a Claimants,
    pub land: &'a Land,
    pub laws: &'static DrivingLaws,
    /// The strength of gravity, which is positive.
    pub gravity_mps2: f64,
    pub seed: u64,
    /// Since the level was loaded.
    pub time_s: f64,
}

impl Scene<'_> {
    pub fn find(&self, id: Option<VehicleId>) -> Option<&Sighting> {
        self.others
            .binary_search_by_key(&id?, |other| other.id)
            .ok()
            .map(|index| &self.others[index])
    }

    /// At least all vehicles within that distance, its own too.
    pub fn near(&self, reach_m: f64) -> impl Iterator<Item = &Sighting> + Clone {
        let mut indexes = Vec::with_capacity(64);
        self.grid.find(self.own.place, reach_m, &mut indexes);
        indexes.into_iter().map(|index| &self.others[index])
    }

    /// The other vehicles within that distance, but for its own trailer and those on a bridge or
    /// under one.
    pub fn around(&self, reach_m: f64) -> impl Iterator<Item = &Sighting> + Clone {
        const HEADROOM_M: f64 = 3.5;
        const STEEPEST_ROAD: f64 = 0.4;
        let own = self.own;
        self.near(reach_m).filter(move |other| {
            other.place.distance_squared(own.place) < reach_m * reach_m
                && other.id != own.id
                && Some(other.id) != own.trailer
                && (other.height_m - own.height_m).abs()
                    < HEADROOM_M + STEEPEST_ROAD * other.place.distance(own.place)
        })
    }
}
