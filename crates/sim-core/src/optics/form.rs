//! Builds the triangles of a thing in its own axes.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3, Vec3};

use crate::math::direction;

/// What a surface looks like.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Finish {
    /// Red, green and blue, from 0 to 1.
    Matt(Vec3),
    /// The same, whatever the daylight.
    Glowing(Vec3),
}

pub(crate) const fn matt(red: f32, green: f32, blue: f32) -> Finish {
    Finish::Matt(Vec3::new(red, green, blue))
}

/// Its corners run anticlockwise, seen from outside.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Facet {
    pub corners: [DVec3; 3],
    pub finish: Finish,
    pub part: &'static str,
}

#[derive(Debug, Default)]
pub(crate) struct Form {
    pub facets: Vec<Facet>,
    /// What the next facets belong to.
    pub part: &'static str,
}

impl Form {
    /// A convex polygon. Corners that coincide are fine.
    pub fn polygon(&mut self, corners: &[DVec3], finish: Finish) {
        let triangles = corners[1..]
            .windows(2)
            .map(|pair| [corners[0], pair[0], pair[1]]);
        let triangles = triangles.filter(|[a, b, c]| a != b && b != c && c != a);
        self.facets.extend(triangles.map(|corners| Facet {
            corners,
            finish,
            part: self.part,
        }));
    }

    /// The sides between two outlines, which run anticlockwise when seen from beyond the second.
    pub fn tube(&mut self, foot: &[DVec3], top: &[DVec3], finish: Finish) {
        for (this, next) in (0..foot.len()).map(|index| (index, (index + 1) % foot.len())) {
            self.polygon(&[foot[this], foot[next], top[next], top[this]], finish);
        }
    }

    /// A tube with both ends closed.
    pub fn solid(&mut self, foot: &[DVec3], top: &[DVec3], sides: Finish, ends: Finish) {
        self.tube(foot, top, sides);
        self.polygon(top, ends);
        self.polygon(&foot.iter().rev().copied().collect::<Vec<_>>(), ends);
    }

    pub fn cuboid(&mut self, least: DVec3, most: DVec3, finish: Finish) {
        let [foot, top] =
            [least.z, most.z].map(|z| rectangle(least.truncate(), most.truncate(), z));
        self.solid(&foot, &top, finish, finish);
    }

    /// A body around Z, through pairs of a radius and a height from the bottom up.
    pub fn turned(&mut self, sides: u32, profile: &[[f64; 2]], finish: Finish) {
        let rings: Vec<_> = profile
            .iter()
            .map(|&[radius_m, z]| circle(sides, radius_m, z))
            .collect();
        rings
            .windows(2)
            .for_each(|pair| self.tube(&pair[0], &pair[1], finish));
        self.polygon(&rings[rings.len() - 1], finish);
        self.polygon(&rings[0].iter().rev().copied().collect::<Vec<_>>(), finish);
    }
}

pub(super) fn rectangle(least: DVec2, most: DVec2, z: f64) -> [DVec3; 4] {
    [least, least.with_x(most.x), most, most.with_x(least.x)].map(|corner| corner.extend(z))
}

pub(super) fn circle(sides: u32, radius_m: f64, z: f64) -> Vec<DVec3> {
    (0..sides)
        .map(|side| (direction(TAU * f64::from(side) / f64::from(sides)) * radius_m).extend(z))
        .collect()
}
