//! What vehicles look like. Each fills its bounding box, and has its origin under the middle of
//! that, on the ground.

use std::collections::BTreeMap;

use glam::{DVec2, DVec3, Vec3};

use super::Class;
use super::class::instance_colour;
use super::form::{Finish, Form, circle, matt, rectangle};
use crate::{BodyStyle, Vehicle, VehicleSpec};

/// The parts that are wheels, in the order of the game's wheel numbers.
pub(crate) const WHEELS: [&str; 4] = ["wheel_RR", "wheel_RL", "wheel_FR", "wheel_FL"];
const GLASS: Finish = matt(0.13, 0.18, 0.24);
const RUBBER: Finish = matt(0.09, 0.09, 0.1);
const STEEL: Finish = matt(0.7, 0.71, 0.73);
/// How far a lamp stands out of the body, which is as much shorter than the box.
const TRIM_M: f64 = 0.004;
/// For vehicles that were given none.
const PAINTS: [[f32; 3]; 6] = [
    [0.8, 0.1, 0.1],
    [0.12, 0.3, 0.75],
    [0.9, 0.9, 0.9],
    [0.95, 0.7, 0.1],
    [0.1, 0.5, 0.4],
    [0.55, 0.57, 0.6],
];

/// What changes in a vehicle's looks.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Livery {
    paint: Vec3,
    has_lamps_on: bool,
    is_braking: bool,
    /// The right indicator, and the left.
    blinks: [bool; 2],
    pub(super) shows_parts: bool,
}

impl Livery {
    pub fn of(vehicle: &Vehicle) -> Self {
        let name = vehicle
            .identity
            .name
            .bytes()
            .map(usize::from)
            .sum::<usize>();
        let given = vehicle
            .identity
            .paint
            .map(|paint| DVec3::from_slice(&paint).clamp(DVec3::ZERO, DVec3::ONE));
        let (switches, is_lit) = (vehicle.lights.switches, vehicle.lights.is_blink_lit());
        Self {
            paint: given.map_or(PAINTS[name % PAINTS.len()].into(), |paint| paint.as_vec3()),
            has_lamps_on: switches.headlights > 0,
            is_braking: vehicle.gearbox.pedals.brake > 0.0,
            blinks: [
                switches.signal.right() && is_lit,
                switches.signal.left() && is_lit,
            ],
            shows_parts: vehicle.identity.shows_parts,
        }
    }
}

pub(super) fn part_colour(part: &str) -> [u8; 3] {
    instance_colour(part.bytes().fold(0_u32, |number, byte| {
        number.wrapping_mul(257).wrapping_add(byte.into())
    }))
}

/// The visible parts of a kind of vehicle, each with its colour in a class image that shows parts.
pub fn part_colours(spec: &VehicleSpec) -> BTreeMap<&'static str, [u8; 3]> {
    form(spec, &Livery::default())
        .facets
        .iter()
        .map(|facet| (facet.part, part_colour(facet.part)))
        .collect()
}

pub(super) fn class(spec: &VehicleSpec) -> Class {
    match spec.body {
        _ if spec.trailer => Class::TruckTrailers,
        BodyStyle::Bus => Class::Truck,
        BodyStyle::Box | BodyStyle::Cone => Class::Obstacles,
        _ => Class::Car,
    }
}

pub(crate) fn form(spec: &VehicleSpec, livery: &Livery) -> Form {
    let mut form = Form {
        part: "body",
        ..Form::default()
    };
    let (most, paint) = (
        DVec3::new(spec.width_m / 2.0, spec.length_m / 2.0, spec.height_m),
        Finish::Matt(livery.paint),
    );
    // Where the glass begins and ends, at its foot and at the roof, and the height of its foot. All
    // are shares.
    let (foot, roof, belt) = match spec.body {
        BodyStyle::Saloon => ([0.27, 0.86], [0.42, 0.73], 0.64),
        BodyStyle::Estate => ([0.27, 0.985], [0.42, 0.91], 0.64),
        BodyStyle::Pickup => ([0.25, 0.6], [0.34, 0.58], 0.62),
        BodyStyle::Bus => ([0.004, 0.996], [0.015, 0.99], 0.45),
        BodyStyle::Cone => {
            let radius_m = most.x.min(most.y);
            form.turned(
                12,
                &[[radius_m, 0.0], [0.15 * radius_m, most.z]],
                matt(1.0, 0.4, 0.05),
            );
            return form;
        }
        BodyStyle::Box => {
            let floor_m = if spec.trailer {
                spec.tyre_radius_m.min(most.z / 2.0)
            } else {
                0.0
            };
            form.cuboid((-most).with_z(floor_m), most, paint);
            spec.trailer.then(|| wheels(&mut form, spec, &[0.0]));
            return form;
        }
    };
    let outline = |[from, to]: [f64; 2], half_width: f64, z: f64| {
        let [front_m, rear_m] = [from, to].map(|share| (2.0 * share - 1.0) * (most.y - TRIM_M));
        rectangle(
            DVec2::new(-half_width * most.x, front_m),
            DVec2::new(half_width * most.x, rear_m),
            z,
        )
    };
    let (sill_m, belt_m) = ((0.6 * spec.tyre_radius_m).min(0.15 * most.z), belt * most.z);
    let (bumper_m, shoulder_m) = (sill_m + 0.2 * (belt_m - sill_m), 0.86 * belt_m);
    let flank = |z| outline([0.0, 1.0], 0.98, z);
    form.solid(&flank(sill_m), &flank(bumper_m), RUBBER, RUBBER);
    form.tube(&flank(bumper_m), &flank(shoulder_m), paint);
    let deck = outline([0.4 * foot[0], 0.6 + 0.4 * foot[1]], 0.93, belt_m);
    form.tube(&flank(shoulder_m), &deck, paint);
    form.polygon(&deck, paint);
    form.part = "cabin";
    let eaves = outline(roof, 0.78, most.z - 0.1 * (most.z - belt_m));
    form.tube(&outline(foot, 0.9, belt_m), &eaves, GLASS);
    let top = outline([roof[0] + 0.02, roof[1] - 0.02], 0.72, most.z);
    form.tube(&eaves, &top, paint);
    form.polygon(&top, paint);
    lamps(
        &mut form,
        most,
        [0.76 * shoulder_m, 0.94 * shoulder_m],
        livery,
    );
    let front_axle_m = spec.front_axle_m();
    wheels(
        &mut form,
        spec,
        &[front_axle_m + spec.wheelbase_m, front_axle_m],
    );
    form
}

fn lamps(form: &mut Form, most: DVec3, [low_m, high_m]: [f64; 2], livery: &Livery) {
    let lamp = |is_on: bool, on: [f32; 3], off: Finish| {
        if is_on {
            Finish::Glowing(on.into())
        } else {
            off
        }
    };
    let head = lamp(livery.has_lamps_on, [1.0, 1.0, 0.85], matt(0.9, 0.92, 0.95));
    let tail = lamp(
        livery.is_braking,
        [1.0, 0.1, 0.08],
        lamp(livery.has_lamps_on, [0.7, 0.0, 0.0], matt(0.5, 0.0, 0.0)),
    );
    form.part = "lamps";
    for (end, main, middle) in [(-1.0, head, RUBBER), (1.0, tail, STEEL)] {
        let mut panel = |[from, to]: [f64; 2], finish| {
            let [from, to] = if (to - from) * end < 0.0 {
                [from, to]
            } else {
                [to, from]
            };
            let corners = [(from, low_m), (to, low_m), (to, high_m), (from, high_m)];
            form.polygon(
                &corners.map(|(x, z)| DVec3::new(x * most.x, end * most.y, z)),
                finish,
            );
        };
        panel([-0.28, 0.28], middle);
        for (side, blinks) in [-1.0, 1.0].into_iter().zip(livery.blinks) {
            panel([0.45 * side, 0.82 * side], main);
            panel(
                [0.82 * side, 0.94 * side],
                lamp(blinks, [1.0, 0.7, 0.0], matt(0.65, 0.35, 0.05)),
            );
        }
    }
}

fn wheels(form: &mut Form, spec: &VehicleSpec, axles_m: &[f64]) {
    let radius_m = spec
        .tyre_radius_m
        .min(0.3 * spec.height_m)
        .min(spec.length_m / 2.0);
    let places = axles_m
        .iter()
        .flat_map(|axle_m| [(-1.0, *axle_m), (1.0, *axle_m)]);
    for (part, (side, axle_m)) in WHEELS.into_iter().zip(places) {
        form.part = part;
        let axle_m = axle_m.clamp(
            radius_m - spec.length_m / 2.0,
            spec.length_m / 2.0 - radius_m,
        );
        let ring = |share: f64, x: f64| -> Vec<_> {
            let stand = |at: DVec3| {
                DVec3::new(
                    side * x * spec.width_m,
                    axle_m + side * at.x,
                    radius_m + at.y,
                )
            };
            circle(12, share * radius_m, 0.0)
                .into_iter()
                .map(stand)
                .collect()
        };
        form.solid(&ring(1.0, 0.38), &ring(1.0, 0.498), RUBBER, RUBBER);
        form.polygon(&ring(0.6, 0.5), STEEL);
    }
}
