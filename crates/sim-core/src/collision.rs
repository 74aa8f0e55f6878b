//! Vehicles against each other and against walls, as upright boxes that exchange momentum.
//!
//! Each pair is tested by separating axes over its whole way in the step, so nothing passes through
//! a thin wall.

use glam::{DVec2, DVec3};

use crate::grid::Grid;
use crate::land::{KERB_M, Solid};
use crate::{Land, Pose, Vehicle, VehicleId, VehicleSpec};

/// Sheet metal gives little back.
const RESTITUTION: f64 = 0.15;
const FRICTION: f64 = 0.3;
/// Bumpers take this without damage.
const HARMLESS_MPS: f64 = 0.7;
/// Bodies that were put into each other part at this speed.
const PARTING_MPS: f64 = 1.0;
/// An overlap up to this deep comes from turning or from rounding, and is undone at once.
const TOUCHING_M: f64 = 0.1;

/// One party to a collision.
#[derive(Debug, Clone, Copy, Default)]
struct Party {
    centre: DVec3,
    axis: DVec2,
    half_m: DVec3,
    centre_of_mass: DVec2,
    velocity_mps: DVec2,
    rising_mps: f64,
    yaw_rate: f64,
    /// Both are zero for what cannot move.
    per_kg: f64,
    per_kg_m2: f64,
}

impl Party {
    /// One that cannot move, with its centre of gravity at `pose`.
    fn at_rest(spec: &VehicleSpec, pose: Pose) -> Self {
        let (least, greatest) = spec.hull_m();
        let (half_m, axis) = ((greatest - least) / 2.0, pose.heading().perp());
        // The upright box around the hull, which may be tilted.
        let extent = |direction: DVec3| (pose.rotation.inverse() * direction).abs().dot(half_m);
        Self {
            centre: pose.to_world(least + half_m),
            axis,
            half_m: DVec3::new(
                extent(axis.extend(0.0)),
                extent(axis.perp().extend(0.0)),
                extent(DVec3::Z),
            ),
            centre_of_mass: pose.position.truncate(),
            ..Self::default()
        }
    }

    fn of_vehicle(
        Vehicle {
            spec,
            body,
            is_frozen,
            ..
        }: &Vehicle,
    ) -> Self {
        let per_kg = if *is_frozen { 0.0 } else { 1.0 / spec.mass_kg };
        Self {
            velocity_mps: body.velocity_mps.truncate(),
            rising_mps: body.velocity_mps.z,
            yaw_rate: body.yaw_rate_rad_per_s,
            per_kg,
            per_kg_m2: per_kg * 12.0 / DVec2::new(spec.length_m, spec.width_m).length_squared(),
            ..Self::at_rest(spec, body.pose)
        }
    }

    /// The solid as a wall, unless the vehicle at `pose` passes under it or drives onto it.
    fn of_wall(
        solid: &Solid,
        spec: &VehicleSpec,
        pose: Pose,
        own: &Self,
        dt_s: f64,
    ) -> Option<Self> {
        /// The crest of a bump may reach this far into a body that is already over it.
        const CREST_M: f64 = 1.0;
        let start = own.centre.truncate() - own.velocity_mps * dt_s;
        let (edge, up) = (solid.nearest(start), pose.up());
        let floor = pose.to_world(DVec3::NEG_Z * spec.cog_height_m());
        let rise_m = if up.z > 0.5 {
            -up.truncate().dot(edge - floor.truncate()) / up.z
        } else {
            0.0
        };
        let step_m = solid.top(edge).0 - floor.z - rise_m.max(0.0);
        let is_wall =
            !solid.is_surveyed && step_m > if solid.covers(start) { CREST_M } else { KERB_M };
        // A cylinder is a box that turns a face to the nearest point of whoever comes.
        let from_own = solid.centre.truncate() - start;
        let facing = || (from_own - own.clamp(from_own)).normalize_or(own.axis);
        let Solid {
            centre,
            axis,
            half_m,
            ..
        } = *solid;
        is_wall.then(|| Self {
            centre,
            axis: axis.unwrap_or_else(facing),
            half_m,
            centre_of_mass: centre.truncate(),
            ..Self::default()
        })
    }

    fn reach_m(&self, dt_s: f64) -> f64 {
        self.half_m.truncate().length() + self.velocity_mps.length() * dt_s
    }

    /// The point of the box that is nearest to one at `offset` from its middle, as an offset too.
    fn clamp(&self, offset: DVec2) -> DVec2 {
        let local = DVec2::new(offset.dot(self.axis), offset.dot(self.axis.perp()));
        self.axis
            .rotate(local.clamp(-self.half_m.truncate(), self.half_m.truncate()))
    }

    fn radius_m(&self, along: DVec2) -> f64 {
        self.half_m.x * self.axis.dot(along).abs()
            + self.half_m.y * self.axis.perp().dot(along).abs()
    }

    /// From where to where, across `normal`, the corner or the face lies that is farthest along it.
    fn face(&self, normal: DVec2) -> [f64; 2] {
        const FLAT_M: f64 = 0.1;
        let corners = [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)].map(|signs| {
            self.axis
                .rotate(self.half_m.truncate() * DVec2::from(signs))
        });
        let leading = corners
            .into_iter()
            .filter(|corner| corner.dot(normal) > self.radius_m(normal) - FLAT_M);
        let across = leading.map(|corner| (self.centre.truncate() + corner).dot(normal.perp()));
        across.fold([f64::MAX, f64::MIN], |[least, most], place| {
            [least.min(place), most.max(place)]
        })
    }

    fn velocity_at(&self, point: DVec2) -> DVec2 {
        self.velocity_mps + (point - self.centre_of_mass).perp() * self.yaw_rate
    }

    /// The change of speed at `point` along `direction`, for each unit of impulse.
    fn give(&self, point: DVec2, direction: DVec2) -> f64 {
        let arm_m = (point - self.centre_of_mass).perp_dot(direction);
        self.per_kg + self.per_kg_m2 * arm_m * arm_m
    }
}

/// Whether a vehicle with its reference point at `pose` would touch nothing.
pub(crate) fn is_free(spec: &VehicleSpec, pose: Pose, others: &[&Vehicle], land: &Land) -> bool {
    let pose = Pose {
        position: pose.to_world(-spec.reference_m()),
        ..pose
    };
    let own = Party::at_rest(spec, pose);
    let solids = land.solids_near(own.centre.truncate(), own.reach_m(0.0));
    let walls = solids.filter_map(|solid| Party::of_wall(solid, spec, pose, &own, 0.0));
    let mut parties = others
        .iter()
        .map(|other| Party::at_rest(&other.spec, other.body.pose))
        .chain(walls);
    parties.all(|other| gap_above_m(&own, &other) >= 0.0 || entry(&own, &other, 0.0).is_none())
}

pub(crate) fn collide(vehicles: &mut [(&VehicleId, &mut Vehicle)], land: &Land, dt_s: f64) {
    let mut parties: Vec<_> = vehicles
        .iter()
        .map(|(_, vehicle)| Party::of_vehicle(vehicle))
        .collect();
    let reaches_m: Vec<_> = parties.iter().map(|party| party.reach_m(dt_s)).collect();
    let widest_m = reaches_m.iter().copied().fold(1.0, f64::max);
    let (grid, mut near) = (
        Grid::new(
            parties.iter().map(|party| party.centre.truncate()),
            8.0 * widest_m,
        ),
        Vec::new(),
    );
    for first in 0..parties.len().saturating_sub(1) {
        grid.find(
            parties[first].centre.truncate(),
            reaches_m[first] + widest_m,
            &mut near,
        );
        for &second in near.iter().filter(|second| **second > first) {
            if (parties[first].centre - parties[second].centre)
                .truncate()
                .abs()
                .max_element()
                < reaches_m[first] + reaches_m[second]
                && vehicles[first].1.coupler.partner() != Some(*vehicles[second].0)
                && let Some(hit) = Hit::between(&parties[first], &parties[second], dt_s)
            {
                hit.apply(vehicles[first].1, &mut parties[first], -1.0);
                hit.apply(vehicles[second].1, &mut parties[second], 1.0);
            }
        }
    }
    // Last, so that no other vehicle leaves one pushed into a wall.
    for ((_, vehicle), party) in vehicles.iter_mut().zip(&mut parties) {
        for solid in land.solids_near(party.centre.truncate(), party.reach_m(dt_s)) {
            if let Some(wall) = Party::of_wall(solid, &vehicle.spec, vehicle.body.pose, party, dt_s)
                && let Some(hit) = Hit::between(party, &wall, dt_s)
            {
                hit.apply(vehicle, party, -1.0);
            }
        }
    }
}

/// Negative if the two share some height.
fn gap_above_m(first: &Party, second: &Party) -> f64 {
    (second.centre.z - first.centre.z).abs() - first.half_m.z - second.half_m.z
}

struct Hit {
    /// From the first party to the second, on which `impulse` acts as it is.
    normal: DVec3,
    point: DVec2,
    impulse: DVec3,
    /// Times the inverse of its mass, this is how far each party moves back.
    shift_m_kg: f64,
    energy_each_j: f64,
}

impl Hit {
    fn between(first: &Party, second: &Party, dt_s: f64) -> Option<Self> {
        let (gap_m, per_kg) = (gap_above_m(first, second), first.per_kg + second.per_kg);
        if gap_m >= 0.0 || per_kg == 0.0 {
            return None;
        }
        let (normal, depth_m) = entry(first, second, dt_s)?;
        let yielding = [first, second]
            .iter()
            .filter(|party| party.per_kg > 0.0)
            .count() as f64;
        let up = (second.centre.z - first.centre.z).signum();
        let falling_mps = (first.rising_mps - second.rising_mps) * up;
        if falling_mps > HARMLESS_MPS && falling_mps * dt_s > -gap_m {
            // One has landed on the other. It then slides off, as from any overlap.
            let (normal, point) = (DVec3::Z * up, first.centre_of_mass);
            let energy_each_j = lost_j(1.0 / per_kg, falling_mps) / yielding;
            return Some(Self {
                normal,
                point,
                impulse: normal * falling_mps / per_kg,
                shift_m_kg: 0.0,
                energy_each_j,
            });
        }
        let ([least, most], [other_least, other_most]) =
            (first.face(normal), second.face(-normal).map(|place| -place));
        let across_m = (least.max(other_most) + most.min(other_least)) / 2.0;
        let along_m = first.centre.truncate().dot(normal) + first.radius_m(normal) - depth_m / 2.0;
        let point = normal * along_m + normal.perp() * across_m;

        let closing_mps = first.velocity_at(point) - second.velocity_at(point);
        let mass_kg =
            |direction| 1.0 / (first.give(point, direction) + second.give(point, direction));
        let speed_mps = closing_mps.dot(normal).max(0.0);
        let push =
            (1.0 + if speed_mps > HARMLESS_MPS {
                RESTITUTION
            } else {
                0.0
            }) * speed_mps
                * mass_kg(normal);
        let rub = (closing_mps.dot(normal.perp()) * mass_kg(normal.perp()))
            .clamp(-FRICTION * push, FRICTION * push);
        Some(Self {
            normal: normal.extend(0.0),
            point,
            impulse: (normal * push + normal.perp() * rub).extend(0.0),
            shift_m_kg: depth_m / per_kg,
            energy_each_j: lost_j(mass_kg(normal), speed_mps) / yielding,
        })
    }

    /// `sign` is -1 for the first party, and 1 for the second.
    fn apply(&self, vehicle: &mut Vehicle, party: &mut Party, sign: f64) {
        if party.per_kg > 0.0 {
            let body = &mut vehicle.body;
            body.pose.position += self.normal * sign * self.shift_m_kg * party.per_kg;
            body.velocity_mps += self.impulse * sign * party.per_kg;
            body.yaw_rate_rad_per_s += (self.point - party.centre_of_mass)
                .perp_dot(self.impulse.truncate())
                * sign
                * party.per_kg_m2;
            vehicle.damage.absorb(
                self.energy_each_j,
                body.pose.rotation.inverse() * (self.normal * -sign),
            );
            *party = Party::of_vehicle(vehicle);
        }
    }
}

/// What is absorbed when that mass is stopped from that speed.
fn lost_j(mass_kg: f64, speed_mps: f64) -> f64 {
    0.5 * mass_kg
        * (speed_mps * speed_mps - HARMLESS_MPS * HARMLESS_MPS).max(0.0)
        * (1.0 - RESTITUTION * RESTITUTION)
}

/// The direction in which `second` has met `first` during the step, and how far they have to part
/// along it.
fn entry(first: &Party, second: &Party, dt_s: f64) -> Option<(DVec2, f64)> {
    let (now, travel) = (
        (second.centre - first.centre).truncate(),
        (second.velocity_mps - first.velocity_mps) * dt_s,
    );
    // Each axis points to the side on which `second` began the step. Its gap then was negative if
    // they overlapped.
    let axes = [
        first.axis,
        first.axis.perp(),
        second.axis,
        second.axis.perp(),
    ]
    .map(|axis| {
        let normal = axis * (now - travel).dot(axis).signum();
        let reach_m = first.radius_m(normal) + second.radius_m(normal);
        (
            normal,
            (now - travel).dot(normal) - reach_m,
            -travel.dot(normal),
            reach_m,
        )
    });
    let (mut entered, mut left, mut met) = (0.0, 1.0_f64, None);
    for (normal, gap_m, closing_m, reach_m) in axes {
        if gap_m > 0.0 && closing_m <= gap_m {
            return None;
        }
        if gap_m > 0.0 && gap_m / closing_m > entered {
            (entered, met) = (gap_m / closing_m, Some((normal, closing_m - gap_m)));
        }
        if closing_m != 0.0 {
            left =
                left.min((gap_m + if closing_m > 0.0 { 2.0 * reach_m } else { 0.0 }) / closing_m);
        }
    }
    if met.is_some() {
        return met.filter(|_| entered <= left);
    }
    let (normal, gap_m, closing_m, _) = axes
        .into_iter()
        .max_by(|one, other| one.1.total_cmp(&other.1))?;
    let undone_m = if -gap_m < TOUCHING_M {
        -gap_m
    } else {
        PARTING_MPS * dt_s
    };
    Some((normal, (undone_m + closing_m).max(0.0))).filter(|_| closing_m > gap_m)
}
