//! The meshes of a level's objects and traffic lights.

use std::f64::consts::TAU;

use glam::{DQuat, DVec3, Vec3};

use super::mesh::{Material, TriangleMesh, circle, matt, rectangle};
use crate::roads::LightColour;
use crate::{Class, SceneObject, Shape};

/// The number of sides that stand for a circle. With this many, the error is under 0.3 % of the
/// radius.
const CIRCLE_SIDES: u32 = 48;
const METAL: Material = matt(0.5, 0.52, 0.55);
const DARK_PLASTIC: Material = matt(0.12, 0.13, 0.15);
/// The materials of plain objects and of the walls of houses. An object's id picks one.
const PLAIN_MATERIALS: [Material; 4] = [
    matt(0.85, 0.76, 0.62),
    matt(0.75, 0.5, 0.4),
    matt(0.72, 0.75, 0.8),
    matt(0.88, 0.86, 0.8),
];
/// Words in the name of a shape's file, and the classes that they imply. The first match wins.
const CLASSES_BY_WORD: [(&str, Class); 9] = [
    ("building", Class::Buildings),
    ("house", Class::Buildings),
    ("pole", Class::Pole),
    ("street", Class::Obstacles),
    ("tree", Class::Nature),
    ("bush", Class::Nature),
    ("rock", Class::Rock),
    ("guardrail", Class::GuardRail),
    ("sign", Class::TrafficSigns),
];

/// The annotation class of an object: the one in its `annotation` field, or else a guess from the
/// name of its shape's file.
pub(super) fn class(object: &SceneObject) -> Class {
    let field = |name: &str| {
        let (_, value) = object.fields.iter().find(|(key, _)| key == name)?;
        Some(value.as_str())
    };
    field("annotation")
        .and_then(Class::named)
        .or_else(|| field("shapeName").and_then(class_from_path))
        .unwrap_or(Class::Obstacles)
}

fn class_from_path(path: &str) -> Option<Class> {
    let file_name = path.rsplit('/').next()?.to_lowercase();
    let (_, class) = CLASSES_BY_WORD
        .iter()
        .find(|(word, _)| file_name.contains(word))?;
    Some(*class)
}

/// A distance from an object's position within which the whole of its shape lies.
pub(super) fn bounding_radius_m(shape: Shape) -> f64 {
    match shape {
        Shape::Block {
            bottom_size_m,
            top_size_m,
            height_m,
        } => bottom_size_m.max(top_size_m).extend(height_m).length(),
        Shape::StandingBox(size_m) => size_m.length(),
        Shape::Cylinder {
            bottom_radius_m,
            top_radius_m,
            height_m,
        } => bottom_radius_m.max(top_radius_m) + height_m,
        Shape::Ring {
            radius_m,
            thickness_m,
        } => radius_m + thickness_m,
    }
}

/// Builds the mesh of an object.
///
/// Only an invented object is drawn as a house, a tree or a lamp post. An object that a client made
/// has exactly the shape that the client asked for.
pub(super) fn mesh(id: u32, shape: Shape, class: Class, is_invented: bool) -> TriangleMesh {
    let mut mesh = TriangleMesh::default();
    let material = PLAIN_MATERIALS[id as usize % PLAIN_MATERIALS.len()];
    match shape {
        Shape::StandingBox(size_m) => {
            let max = (size_m / 2.0).with_z(size_m.z);
            match class {
                Class::Buildings if is_invented => add_house(&mut mesh, max, material),
                Class::Nature if is_invented => add_tree(&mut mesh, max),
                Class::Pole if is_invented => add_lamp_post(&mut mesh, max),
                _ => mesh.add_cuboid((-max).with_z(0.0), max, material),
            }
        }
        Shape::Block {
            bottom_size_m,
            top_size_m,
            height_m,
        } => {
            let bottom = rectangle(-bottom_size_m / 2.0, bottom_size_m / 2.0, -height_m / 2.0);
            let top = rectangle(-top_size_m / 2.0, top_size_m / 2.0, height_m / 2.0);
            mesh.add_prism(&bottom, &top, material);
        }
        Shape::Cylinder {
            bottom_radius_m,
            top_radius_m,
            height_m,
        } => {
            let profile = [
                [bottom_radius_m, -height_m / 2.0],
                [top_radius_m, height_m / 2.0],
            ];
            mesh.add_revolved(CIRCLE_SIDES, &profile, material);
        }
        Shape::Ring {
            radius_m,
            thickness_m,
        } => add_ring(&mut mesh, radius_m, thickness_m, material),
    }
    mesh
}

/// Adds a torus around X.
fn add_ring(mesh: &mut TriangleMesh, radius_m: f64, thickness_m: f64, material: Material) {
    let cross_section = |side: u32| -> Vec<_> {
        // The remainder makes the last cross-section exactly the first, which closes the ring.
        let angle_rad = -TAU * f64::from(side % CIRCLE_SIDES) / f64::from(CIRCLE_SIDES);
        let rotation = DQuat::from_rotation_x(angle_rad);
        circle(8, thickness_m / 2.0, 0.0)
            .into_iter()
            .map(|point| rotation * DVec3::new(point.y, 0.0, radius_m + point.x))
            .collect()
    };
    for side in 0..CIRCLE_SIDES {
        mesh.add_tube(&cross_section(side), &cross_section(side + 1), material);
    }
}

/// Adds a tree that stands on the origin, in a box whose maximum corner is `max`.
fn add_tree(mesh: &mut TriangleMesh, max: DVec3) {
    let crown = [[0.3, 0.28], [1.0, 0.45], [0.8, 0.75], [0.0, 1.0]]
        .map(|[radius, height]| [radius * max.x, height * max.z]);
    mesh.add_revolved(7, &crown, matt(0.17, 0.42, 0.16));
    let trunk = [[0.14 * max.x, -1.0], [0.1 * max.x, 0.3 * max.z]];
    mesh.add_revolved(5, &trunk, matt(0.36, 0.25, 0.16));
}

/// Adds a lamp post that stands on the origin, in a box whose maximum corner is `max`.
fn add_lamp_post(mesh: &mut TriangleMesh, max: DVec3) {
    mesh.add_revolved(6, &[[0.7 * max.x, -1.0], [0.4 * max.x, max.z]], METAL);
    let lamp = Material::Emissive(Vec3::new(1.0, 0.95, 0.75));
    mesh.add_cuboid((-max).with_z(0.95 * max.z), max, lamp);
}

/// Adds a house that stands on the origin, in a box whose maximum corner is `max`.
fn add_house(mesh: &mut TriangleMesh, max: DVec3, wall_material: Material) {
    let half_size_m = max.truncate();
    let eaves_m = 0.75 * max.z;
    let eaves = rectangle(-half_size_m, half_size_m, eaves_m);
    // The walls reach into the ground, which may slope.
    mesh.add_tube(
        &rectangle(-half_size_m, half_size_m, -3.0),
        &eaves,
        wall_material,
    );
    let ridge_end = half_size_m.with_x(0.0) * 0.6;
    mesh.add_tube(
        &eaves,
        &rectangle(-ridge_end, ridge_end, max.z),
        matt(0.5, 0.22, 0.16),
    );

    // Each wall has two rows of three windows, just outside it. Their positions and sizes are
    // fractions of the wall's.
    let corners = rectangle(-half_size_m - 0.02, half_size_m + 0.02, 0.0);
    for wall in 0..4 {
        let from = corners[wall];
        let to = corners[(wall + 1) % 4];
        for left in [0.12, 0.42, 0.72] {
            for bottom in [0.18, 0.62] {
                let window = [(0.0, 0.0), (0.16, 0.0), (0.16, 0.24), (0.0, 0.24)]
                    .map(|(x, z)| from.lerp(to, left + x).with_z((bottom + z) * eaves_m));
                mesh.add_polygon(&window, matt(0.2, 0.27, 0.35));
            }
        }
    }
}

/// Builds the mesh of a traffic light that stands on the origin and shows `lit` towards +Y.
pub(super) fn traffic_light_mesh(lit: Option<LightColour>) -> TriangleMesh {
    /// The colour and the height of each lamp, in the order of [`LightColour::CYCLE`].
    const LAMPS: [(Vec3, f64); 3] = [
        (Vec3::new(0.1, 1.0, 0.3), 2.85),
        (Vec3::new(1.0, 0.8, 0.0), 3.25),
        (Vec3::new(1.0, 0.05, 0.05), 3.65),
    ];
    let mut mesh = TriangleMesh::default();
    mesh.add_revolved(6, &[[0.07, -1.0], [0.07, 2.6]], METAL);
    mesh.add_cuboid(
        DVec3::new(-0.25, -0.15, 2.6),
        DVec3::new(0.25, 0.15, 3.9),
        DARK_PLASTIC,
    );
    for (light, (colour, height_m)) in LightColour::CYCLE.into_iter().zip(LAMPS) {
        let lens: Vec<_> = circle(10, 0.17, 0.0)
            .iter()
            .map(|point| DVec3::new(-point.x, 0.16, height_m + point.y))
            .collect();
        let material = if Some(light) == lit {
            Material::Emissive(colour)
        } else {
            Material::Matt(colour * 0.2)
        };
        mesh.add_polygon(&lens, material);
    }
    mesh
}
