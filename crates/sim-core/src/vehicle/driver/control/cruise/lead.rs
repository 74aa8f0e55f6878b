//! The vehicle that the cruise control of release 0.39 keeps behind
//! (`vehicle/extensions/tech/ACC.lua`).

use glam::DVec2;

use super::adaptive::{FULL_BRAKE_MPS2, GapTuning, MIN_DIFFERENCING_S};
use crate::VehicleId;
use crate::math::smooth;
use crate::vehicle::driver::{Neighbour, WorldView};

const RANGE_M: f64 = 100.0;
/// The length of the strips ahead of the car and behind another vehicle, which must overlap.
const STRIP_LENGTH_M: f64 = 55.0;
/// A lead that has gone out of sight, as in a bend, is remembered for this long.
const MEMORY_S: f64 = 3.0;
/// Another vehicle replaces the lead only if it leaves this much less room.
const SWITCHING_MARGIN_M: f64 = 2.5;

/// The vehicle ahead, as the cruise control knows it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Lead {
    id: VehicleId,
    /// The distance from the car's front to the lead's rear.
    pub gap_m: f64,
    pub speed_mps: f64,
    pub acceleration_mps2: f64,
    /// The speed at which the gap shrinks, or 0 if it grows.
    pub closing_mps: f64,
    unseen_s: f64,
}

/// Returns the lead in this frame, given the one of the last frame. A platoon's follower has eyes
/// only for its `predecessor`.
pub(super) fn track(
    last: Option<Lead>,
    predecessor: Option<VehicleId>,
    view: &WorldView,
    dt_s: f64,
) -> Option<Lead> {
    let seen = match predecessor {
        Some(_) => sight(view.own, view.vehicle(predecessor)?),
        None => most_pressing(last, view),
    };
    let Some(mut lead) = seen else {
        return remember(last?, view, dt_s);
    };
    let Some(last) = last.filter(|last| last.id == lead.id) else {
        return Some(lead);
    };

    let change_mps = lead.speed_mps - last.speed_mps;
    if predecessor.is_some() {
        // A predecessor reports its exact speed, and its acceleration after a lag.
        const REPORT_LAG_S: f64 = 0.2;
        let raw_mps2 = change_mps / (dt_s + last.unseen_s);
        lead.acceleration_mps2 = smooth(last.acceleration_mps2, raw_mps2, 1.0 / REPORT_LAG_S, dt_s);
    } else {
        const SPEED_LAG_S: f64 = 0.2;
        let raw_mps2 = change_mps / dt_s.max(MIN_DIFFERENCING_S);
        // Braking is noticed sooner than speeding up.
        let lag_s = if raw_mps2 < last.acceleration_mps2 {
            0.15
        } else {
            0.4
        };
        lead.acceleration_mps2 = smooth(last.acceleration_mps2, raw_mps2, 1.0 / lag_s, dt_s);
        lead.speed_mps = smooth(last.speed_mps, lead.speed_mps, 1.0 / SPEED_LAG_S, dt_s);
    }
    Some(lead)
}

/// The vehicle in sight that leaves the least room, allowing for the distance needed to brake.
fn most_pressing(last: Option<Lead>, view: &WorldView) -> Option<Lead> {
    let room_m = |lead: &Lead| {
        let braking_m = lead.closing_mps * lead.closing_mps / (2.0 * FULL_BRAKE_MPS2);
        let is_current = last.is_some_and(|last| last.id == lead.id);
        let preference_m = if is_current { SWITCHING_MARGIN_M } else { 0.0 };
        lead.gap_m - GapTuning::ALONE.gap_m(lead.speed_mps) - braking_m - preference_m
    };
    view.neighbours_within(RANGE_M)
        .filter_map(|other| sight(view.own, other))
        .min_by(|one, other| room_m(one).total_cmp(&room_m(other)))
}

/// Carries a lead that is out of sight forward at its last speed, until it is forgotten.
fn remember(last: Lead, view: &WorldView, dt_s: f64) -> Option<Lead> {
    if last.unseen_s >= MEMORY_S || view.vehicle(Some(last.id)).is_none() {
        return None;
    }
    let closing_mps = (view.own.velocity_mps.length() - last.speed_mps).max(0.0);
    Some(Lead {
        gap_m: (last.gap_m - closing_mps * dt_s).max(0.0),
        closing_mps,
        unseen_s: last.unseen_s + dt_s,
        ..last
    })
}

/// Measures `other`, if it is ahead of the car, faces the same way and shares its lane.
fn sight(own: &Neighbour, other: &Neighbour) -> Option<Lead> {
    let offset = other.position - own.position;
    let ahead_m = offset.dot(own.heading);
    let max_sideways_m = 2.0 + (0.2 * ahead_m).clamp(0.0, 10.0);
    // A near vehicle may face further aside, since it may be turning a corner.
    let min_alignment = if ahead_m > 8.0 { 0.45 } else { 0.05 };
    let is_ahead = ahead_m > -2.5
        && offset.length() < RANGE_M
        && offset.perp_dot(own.heading).abs() <= max_sideways_m
        && own.heading.dot(other.heading) > min_alignment;
    if !is_ahead {
        return None;
    }

    let rear = other.position - other.heading * other.half_length_m;
    let strip_ahead = Strip::new(own.front(), own.heading, own.half_width_m);
    let strip_behind = Strip::new(rear, -other.heading, other.half_width_m);
    if !strip_ahead.overlaps(&strip_behind) {
        return None;
    }
    Some(Lead {
        id: other.id,
        gap_m: rear.distance(own.front()),
        speed_mps: other.velocity_mps.length(),
        acceleration_mps2: 0.0,
        closing_mps: (own.velocity_mps - other.velocity_mps)
            .dot(own.heading)
            .max(0.0),
        unseen_s: 0.0,
    })
}

/// A rectangle of [`STRIP_LENGTH_M`] that is as wide as a vehicle, seen from above.
struct Strip {
    centre: DVec2,
    direction: DVec2,
    half_width_m: f64,
}

impl Strip {
    fn new(start: DVec2, direction: DVec2, half_width_m: f64) -> Self {
        Self {
            centre: start + direction * STRIP_LENGTH_M / 2.0,
            direction,
            half_width_m,
        }
    }

    /// How far the strip reaches from its centre along the unit vector `axis`.
    fn extent_m(&self, axis: DVec2) -> f64 {
        STRIP_LENGTH_M / 2.0 * self.direction.dot(axis).abs()
            + self.half_width_m * self.direction.perp_dot(axis).abs()
    }

    /// Two rectangles overlap unless the direction of one of their sides separates them.
    fn overlaps(&self, other: &Self) -> bool {
        let offset = other.centre - self.centre;
        [self.direction, other.direction]
            .into_iter()
            .flat_map(|direction| [direction, direction.perp()])
            .all(|axis| offset.dot(axis).abs() <= self.extent_m(axis) + other.extent_m(axis))
    }
}
