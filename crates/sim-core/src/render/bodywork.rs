//! The meshes of vehicles.
//!
//! Each mesh is in vehicle space, and fills its vehicle's bounding box.

use std::collections::BTreeMap;

use glam::{DVec2, DVec3, Vec3};

use super::mesh::{Material, TriangleMesh, circle, matt, rectangle};
use crate::scene::instance_colour;
use crate::{BodyStyle, Class, Vehicle, VehicleSpec};

/// The names of the parts that are wheels, in the order of the game's wheel numbers.
pub(crate) const WHEEL_PARTS: [&str; 4] = ["wheel_RR", "wheel_RL", "wheel_FR", "wheel_FL"];
const GLASS: Material = matt(0.13, 0.18, 0.24);
const RUBBER: Material = matt(0.09, 0.09, 0.1);
const STEEL: Material = matt(0.7, 0.71, 0.73);
/// How far a lamp stands out of the body. At each end, the body is this much short of the bounding
/// box.
const LAMP_DEPTH_M: f64 = 0.004;
/// The colours of vehicles that were given no paint. A vehicle's name picks one.
const DEFAULT_PAINTS: [[f32; 3]; 6] = [
    [0.8, 0.1, 0.1],
    [0.12, 0.3, 0.75],
    [0.9, 0.9, 0.9],
    [0.95, 0.7, 0.1],
    [0.1, 0.5, 0.4],
    [0.55, 0.57, 0.6],
];

/// The aspects of a vehicle's looks that its [`VehicleSpec`] does not fix.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Appearance {
    paint: Vec3,
    has_lamps_on: bool,
    is_braking: bool,
    is_left_indicator_lit: bool,
    is_right_indicator_lit: bool,
    /// Whether each part has a colour of its own in a class image.
    pub(super) shows_parts: bool,
}

impl Appearance {
    /// The current appearance of a vehicle.
    pub fn of(vehicle: &Vehicle) -> Self {
        let identity = &vehicle.identity;
        let paint = match identity.paint {
            Some(paint) => DVec3::from_slice(&paint)
                .clamp(DVec3::ZERO, DVec3::ONE)
                .as_vec3(),
            None => {
                let name_hash: usize = identity.name.bytes().map(usize::from).sum();
                DEFAULT_PAINTS[name_hash % DEFAULT_PAINTS.len()].into()
            }
        };
        let switches = vehicle.lights.switches;
        let is_blink_lit = vehicle.lights.is_blink_lit();
        Self {
            paint,
            has_lamps_on: switches.headlights > 0,
            is_braking: vehicle.gearbox.pedals.brake > 0.0,
            is_left_indicator_lit: switches.signal.left() && is_blink_lit,
            is_right_indicator_lit: switches.signal.right() && is_blink_lit,
            shows_parts: identity.shows_parts,
        }
    }
}

/// The outline of a cabin's windows, seen from the side.
struct CabinProfile {
    /// The front and the rear of the windows' lower edge, as fractions of the vehicle's length.
    base: [f64; 2],
    /// The front and the rear of the windows' upper edge, as fractions of the vehicle's length.
    roof: [f64; 2],
    /// The height of the windows' lower edge, as a fraction of the vehicle's height.
    beltline: f64,
}

/// The colour of a part in a class image that shows parts.
pub(super) fn part_colour(part: &str) -> [u8; 3] {
    let hash = part.bytes().fold(0_u32, |hash, byte| {
        hash.wrapping_mul(257).wrapping_add(byte.into())
    });
    instance_colour(hash)
}

/// The visible parts of a kind of vehicle, each with its colour in a class image that shows parts.
pub fn part_colours(spec: &VehicleSpec) -> BTreeMap<&'static str, [u8; 3]> {
    mesh(spec, &Appearance::default())
        .triangles
        .iter()
        .map(|triangle| (triangle.part, part_colour(triangle.part)))
        .collect()
}

/// The annotation class of a kind of vehicle.
pub(super) fn class(spec: &VehicleSpec) -> Class {
    match spec.body {
        _ if spec.trailer => Class::TruckTrailers,
        BodyStyle::Bus => Class::Truck,
        BodyStyle::Box | BodyStyle::Cone => Class::Obstacles,
        _ => Class::Car,
    }
}

/// Builds the mesh of a vehicle.
pub(crate) fn mesh(spec: &VehicleSpec, appearance: &Appearance) -> TriangleMesh {
    let mut mesh = TriangleMesh {
        current_part: "body",
        ..TriangleMesh::default()
    };
    let max = max_corner(spec);
    let cabin = match spec.body {
        BodyStyle::Saloon => CabinProfile {
            base: [0.27, 0.86],
            roof: [0.42, 0.73],
            beltline: 0.64,
        },
        BodyStyle::Estate => CabinProfile {
            base: [0.27, 0.985],
            roof: [0.42, 0.91],
            beltline: 0.64,
        },
        BodyStyle::Pickup => CabinProfile {
            base: [0.25, 0.6],
            roof: [0.34, 0.58],
            beltline: 0.62,
        },
        BodyStyle::Bus => CabinProfile {
            base: [0.004, 0.996],
            roof: [0.015, 0.99],
            beltline: 0.45,
        },
        BodyStyle::Cone => {
            let radius_m = max.x.min(max.y);
            let profile = [[radius_m, 0.0], [0.15 * radius_m, max.z]];
            mesh.add_revolved(12, &profile, matt(1.0, 0.4, 0.05));
            return mesh;
        }
        BodyStyle::Box => {
            let floor_m = if spec.trailer {
                spec.tyre_radius_m.min(max.z / 2.0)
            } else {
                0.0
            };
            mesh.add_cuboid(
                (-max).with_z(floor_m),
                max,
                Material::Matt(appearance.paint),
            );
            if spec.trailer {
                add_wheels(&mut mesh, spec, &[0.0]);
            }
            return mesh;
        }
    };
    add_car(&mut mesh, spec, &cabin, appearance);
    mesh
}

/// The maximum corner of the bounding box, in vehicle space.
fn max_corner(spec: &VehicleSpec) -> DVec3 {
    DVec3::new(spec.width_m / 2.0, spec.length_m / 2.0, spec.height_m)
}

/// Adds a car or a bus as a stack of rectangular slices, and then its lamps and its wheels.
fn add_car(
    mesh: &mut TriangleMesh,
    spec: &VehicleSpec,
    cabin: &CabinProfile,
    appearance: &Appearance,
) {
    let max = max_corner(spec);
    let paint = Material::Matt(appearance.paint);
    // A slice is given by fractions of the length and of the width, and by its height.
    let slice = |front_and_rear: [f64; 2], width_fraction: f64, z: f64| {
        let [front_m, rear_m] =
            front_and_rear.map(|fraction| (2.0 * fraction - 1.0) * (max.y - LAMP_DEPTH_M));
        rectangle(
            DVec2::new(-width_fraction * max.x, front_m),
            DVec2::new(width_fraction * max.x, rear_m),
            z,
        )
    };
    let full_slice = |z| slice([0.0, 1.0], 0.98, z);
    let sill_m = (0.6 * spec.tyre_radius_m).min(0.15 * max.z);
    let beltline_m = cabin.beltline * max.z;
    let bumper_m = sill_m + 0.2 * (beltline_m - sill_m);
    let shoulder_m = 0.86 * beltline_m;

    // The bumpers, the sides, and the deck that forms the bonnet and the boot lid.
    mesh.add_prism(&full_slice(sill_m), &full_slice(bumper_m), RUBBER);
    mesh.add_tube(&full_slice(bumper_m), &full_slice(shoulder_m), paint);
    let deck = slice(
        [0.4 * cabin.base[0], 0.6 + 0.4 * cabin.base[1]],
        0.93,
        beltline_m,
    );
    mesh.add_tube(&full_slice(shoulder_m), &deck, paint);
    mesh.add_polygon(&deck, paint);

    mesh.current_part = "cabin";
    let window_top = slice(cabin.roof, 0.78, max.z - 0.1 * (max.z - beltline_m));
    mesh.add_tube(&slice(cabin.base, 0.9, beltline_m), &window_top, GLASS);
    let roof = slice([cabin.roof[0] + 0.02, cabin.roof[1] - 0.02], 0.72, max.z);
    mesh.add_tube(&window_top, &roof, paint);
    mesh.add_polygon(&roof, paint);

    add_lamps(
        mesh,
        max,
        [0.76 * shoulder_m, 0.94 * shoulder_m],
        appearance,
    );
    let front_axle_m = spec.front_axle_y_m();
    add_wheels(mesh, spec, &[front_axle_m + spec.wheelbase_m, front_axle_m]);
}

/// Adds a row of panels across each end of a car: the lamps, and the grille or the licence plate.
fn add_lamps(
    mesh: &mut TriangleMesh,
    max: DVec3,
    [bottom_m, top_m]: [f64; 2],
    appearance: &Appearance,
) {
    let lamp = |is_lit: bool, lit_colour: [f32; 3], unlit: Material| {
        if is_lit {
            Material::Emissive(lit_colour.into())
        } else {
            unlit
        }
    };
    let headlight = lamp(
        appearance.has_lamps_on,
        [1.0, 1.0, 0.85],
        matt(0.9, 0.92, 0.95),
    );
    let unbraked_tail_light = lamp(
        appearance.has_lamps_on,
        [0.7, 0.0, 0.0],
        matt(0.5, 0.0, 0.0),
    );
    let tail_light = lamp(appearance.is_braking, [1.0, 0.1, 0.08], unbraked_tail_light);
    let indicators = [
        (-1.0, appearance.is_right_indicator_lit),
        (1.0, appearance.is_left_indicator_lit),
    ];

    mesh.current_part = "lamps";
    for (end, main_lamp, middle_panel) in [(-1.0, headlight, RUBBER), (1.0, tail_light, STEEL)] {
        // A panel's edges are fractions of half the width.
        let mut add_panel = |[mut from, mut to]: [f64; 2], material| {
            let faces_outwards = (to - from) * end < 0.0;
            if !faces_outwards {
                std::mem::swap(&mut from, &mut to);
            }
            let corners = [(from, bottom_m), (to, bottom_m), (to, top_m), (from, top_m)]
                .map(|(x, z)| DVec3::new(x * max.x, end * max.y, z));
            mesh.add_polygon(&corners, material);
        };
        add_panel([-0.28, 0.28], middle_panel);
        for (side, is_lit) in indicators {
            let indicator = lamp(is_lit, [1.0, 0.7, 0.0], matt(0.65, 0.35, 0.05));
            add_panel([0.45 * side, 0.82 * side], main_lamp);
            add_panel([0.82 * side, 0.94 * side], indicator);
        }
    }
}

/// Adds two wheels for each Y coordinate in `axles_m`, which lists the rear axle first.
fn add_wheels(mesh: &mut TriangleMesh, spec: &VehicleSpec, axles_m: &[f64]) {
    // The size and the position of a wheel are limited, to keep it inside the bounding box.
    let half_length_m = spec.length_m / 2.0;
    let radius_m = spec
        .tyre_radius_m
        .min(0.3 * spec.height_m)
        .min(half_length_m);
    let wheels = axles_m
        .iter()
        .flat_map(|axle_m| [(-1.0, *axle_m), (1.0, *axle_m)]);
    for (part, (side, axle_m)) in WHEEL_PARTS.into_iter().zip(wheels) {
        let axle_m = axle_m.clamp(radius_m - half_length_m, half_length_m - radius_m);
        // An upright circle about the axle, at a fraction of the width from the centre line.
        let ring = |radius_fraction: f64, width_fraction: f64| -> Vec<_> {
            let x = side * width_fraction * spec.width_m;
            circle(12, radius_fraction * radius_m, 0.0)
                .into_iter()
                .map(|point| DVec3::new(x, axle_m + side * point.x, radius_m + point.y))
                .collect()
        };
        mesh.current_part = part;
        mesh.add_prism(&ring(1.0, 0.38), &ring(1.0, 0.498), RUBBER);
        mesh.add_polygon(&ring(0.6, 0.5), STEEL);
    }
}
