//! The looks of a level's objects, and the meshes of roadside objects and traffic lights.

use glam::{DVec3, Vec3};

use super::mesh::{Material, TriangleMesh, circle, matt, rectangle};
use crate::roads::LightColour;
use crate::{Class, SceneObject, Shape};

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

/// The material of the plain object, or of the walls of the house, that has this id.
pub(super) fn plain_material(id: u32) -> Material {
    PLAIN_MATERIALS[id as usize % PLAIN_MATERIALS.len()]
}

/// The meshes of houses, trees and lamp posts. Objects that look alike share one.
#[derive(Default)]
pub(super) struct RoadsideMeshes {
    meshes: Vec<((Shape, Class, Material), TriangleMesh)>,
}

impl RoadsideMeshes {
    /// The mesh of a roadside object, or `None` if there is none for its shape and class.
    pub fn get(&mut self, shape: Shape, class: Class, material: Material) -> Option<&TriangleMesh> {
        let key = (shape, class, material);
        if !self.meshes.iter().any(|(known, _)| *known == key) {
            let Shape::StandingBox(size_m) = shape else {
                return None;
            };
            let max = (size_m / 2.0).with_z(size_m.z);
            let mut mesh = TriangleMesh::default();
            match class {
                Class::Buildings => add_house(&mut mesh, max, material),
                Class::Nature => add_tree(&mut mesh, max),
                Class::Pole => add_lamp_post(&mut mesh, max),
                _ => return None,
            }
            self.meshes.push((key, mesh));
        }
        let (_, mesh) = self.meshes.iter().find(|(known, _)| *known == key)?;
        Some(mesh)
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
