//! A builder for the triangles of a vehicle or an object, in its own axes.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3, Vec3};

use crate::math::direction;

/// The look of a surface. Colours are red, green and blue, from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Material {
    /// A colour that the daylight shades.
    Matt(Vec3),
    /// A colour that stays the same whatever the daylight, such as that of a lamp.
    Emissive(Vec3),
}

pub(crate) const fn matt(red: f32, green: f32, blue: f32) -> Material {
    Material::Matt(Vec3::new(red, green, blue))
}

/// One triangle of a [`TriangleMesh`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Triangle {
    /// The corners, which run anticlockwise when seen from outside.
    pub corners: [DVec3; 3],
    pub material: Material,
    /// The name of the vehicle part that the triangle belongs to. It is empty for an object.
    pub part: &'static str,
}

/// A list of triangles, with methods that append simple shapes.
#[derive(Debug, Default)]
pub(crate) struct TriangleMesh {
    pub triangles: Vec<Triangle>,
    /// The part to which newly added triangles belong.
    pub current_part: &'static str,
}

impl TriangleMesh {
    /// Adds a convex polygon. Corners may coincide.
    pub fn add_polygon(&mut self, outline: &[DVec3], material: Material) {
        for pair in outline[1..].windows(2) {
            let corners @ [a, b, c] = [outline[0], pair[0], pair[1]];
            if a != b && b != c && c != a {
                self.triangles.push(Triangle {
                    corners,
                    material,
                    part: self.current_part,
                });
            }
        }
    }

    /// Adds the sides between two outlines, which run anticlockwise when seen from beyond `top`.
    pub fn add_tube(&mut self, bottom: &[DVec3], top: &[DVec3], material: Material) {
        for index in 0..bottom.len() {
            let next = (index + 1) % bottom.len();
            self.add_polygon(
                &[bottom[index], bottom[next], top[next], top[index]],
                material,
            );
        }
    }

    /// Adds a tube whose ends are closed.
    pub fn add_prism(&mut self, bottom: &[DVec3], top: &[DVec3], material: Material) {
        self.add_tube(bottom, top, material);
        self.add_caps(bottom, top, material);
    }

    /// Adds an axis-aligned box.
    pub fn add_cuboid(&mut self, min: DVec3, max: DVec3, material: Material) {
        let [bottom, top] = [min.z, max.z].map(|z| rectangle(min.truncate(), max.truncate(), z));
        self.add_prism(&bottom, &top, material);
    }

    /// Adds a solid of revolution around Z. `profile` lists pairs of a radius and a height, from
    /// the bottom up.
    pub fn add_revolved(&mut self, side_count: u32, profile: &[[f64; 2]], material: Material) {
        let rings: Vec<_> = profile
            .iter()
            .map(|&[radius_m, z]| circle(side_count, radius_m, z))
            .collect();
        for pair in rings.windows(2) {
            self.add_tube(&pair[0], &pair[1], material);
        }
        self.add_caps(&rings[0], &rings[rings.len() - 1], material);
    }

    /// Closes both ends of a tube.
    fn add_caps(&mut self, bottom: &[DVec3], top: &[DVec3], material: Material) {
        self.add_polygon(top, material);
        // The bottom is seen from the other side, so its corners run the other way.
        let reversed: Vec<_> = bottom.iter().rev().copied().collect();
        self.add_polygon(&reversed, material);
    }
}

/// The anticlockwise outline of a level rectangle at the height `z`.
pub(super) fn rectangle(min: DVec2, max: DVec2, z: f64) -> [DVec3; 4] {
    [min, min.with_x(max.x), max, max.with_x(min.x)].map(|corner| corner.extend(z))
}

/// The anticlockwise outline of a regular polygon around Z, at the height `z`.
pub(super) fn circle(side_count: u32, radius_m: f64, z: f64) -> Vec<DVec3> {
    (0..side_count)
        .map(|side| (direction(TAU * f64::from(side) / f64::from(side_count)) * radius_m).extend(z))
        .collect()
}
