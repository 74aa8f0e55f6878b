//! What a level's objects and traffic lights look like.

use std::f64::consts::TAU;

use glam::{DQuat, DVec3, Vec3};

use super::Class;
use super::form::{Finish, Form, circle, matt, rectangle};
use crate::roads::Light;
use crate::{Object, Shape};

/// Enough that a circle is off by less than 0.3 % of its radius.
const ROUND_SIDES: u32 = 48;
const METAL: Finish = matt(0.5, 0.52, 0.55);
const DARK: Finish = matt(0.12, 0.13, 0.15);
/// Words in the name of a shape's file.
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

pub(super) fn class(object: &Object) -> Class {
    let field = |wanted: &str| {
        object
            .fields
            .iter()
            .find(|(key, _)| key == wanted)
            .map(|(_, value)| value)
    };
    let by_file = || {
        let file = field("shapeName")?.rsplit('/').next()?.to_lowercase();
        CLASSES_BY_WORD
            .iter()
            .find(|(word, _)| file.contains(word))
            .map(|(_, class)| *class)
    };
    field("annotation")
        .and_then(|name| Class::named(name))
        .or_else(by_file)
        .unwrap_or(Class::Obstacles)
}

/// No part of it lies farther from its position.
pub(super) fn reach_m(shape: Shape) -> f64 {
    match shape {
        Shape::Block {
            foot_m,
            top_m,
            height_m,
        } => foot_m.max(top_m).extend(height_m).length(),
        Shape::Standing(size_m) => size_m.length(),
        Shape::Round {
            foot_m,
            top_m,
            height_m,
        } => foot_m.max(top_m) + height_m,
        Shape::Ring {
            radius_m,
            thickness_m,
        } => radius_m + thickness_m,
    }
}

/// Only invented objects are adorned. One that a client made has exactly the shape that it asked
/// for.
pub(super) fn form(id: u32, shape: Shape, class: Class, is_invented: bool) -> Form {
    const COLOURS: [Finish; 4] = [
        matt(0.85, 0.76, 0.62),
        matt(0.75, 0.5, 0.4),
        matt(0.72, 0.75, 0.8),
        matt(0.88, 0.86, 0.8),
    ];
    let (mut form, colour) = (Form::default(), COLOURS[id as usize % COLOURS.len()]);
    match shape {
        Shape::Standing(size_m) => {
            let most = (size_m / 2.0).with_z(size_m.z);
            match class {
                Class::Buildings if is_invented => house(&mut form, most, colour),
                Class::Nature if is_invented => {
                    let crown = [[0.3, 0.28], [1.0, 0.45], [0.8, 0.75], [0.0, 1.0]];
                    form.turned(
                        7,
                        &crown.map(|[radius, z]| [radius * most.x, z * most.z]),
                        matt(0.17, 0.42, 0.16),
                    );
                    form.turned(
                        5,
                        &[[0.14 * most.x, -1.0], [0.1 * most.x, 0.3 * most.z]],
                        matt(0.36, 0.25, 0.16),
                    );
                }
                Class::Pole if is_invented => {
                    form.turned(6, &[[0.7 * most.x, -1.0], [0.4 * most.x, most.z]], METAL);
                    form.cuboid(
                        (-most).with_z(0.95 * most.z),
                        most,
                        Finish::Glowing(Vec3::new(1.0, 0.95, 0.75)),
                    );
                }
                _ => form.cuboid((-most).with_z(0.0), most, colour),
            }
        }
        Shape::Block {
            foot_m,
            top_m,
            height_m,
        } => {
            let outline =
                |size_m: glam::DVec2, z: f64| rectangle(-size_m / 2.0, size_m / 2.0, z / 2.0);
            form.solid(
                &outline(foot_m, -height_m),
                &outline(top_m, height_m),
                colour,
                colour,
            );
        }
        Shape::Round {
            foot_m,
            top_m,
            height_m,
        } => {
            form.turned(
                ROUND_SIDES,
                &[[foot_m, -height_m / 2.0], [top_m, height_m / 2.0]],
                colour,
            );
        }
        Shape::Ring {
            radius_m,
            thickness_m,
        } => {
            let section = |side: u32| -> Vec<_> {
                let turn = DQuat::from_rotation_x(
                    -TAU * f64::from(side % ROUND_SIDES) / f64::from(ROUND_SIDES),
                );
                let place = |at: DVec3| turn * DVec3::new(at.y, 0.0, radius_m + at.x);
                circle(8, thickness_m / 2.0, 0.0)
                    .into_iter()
                    .map(place)
                    .collect()
            };
            (0..ROUND_SIDES).for_each(|side| form.tube(&section(side), &section(side + 1), colour));
        }
    }
    form
}

/// Its walls reach into the ground, which may slope.
fn house(form: &mut Form, most: DVec3, walls: Finish) {
    let (plan, eaves_m) = (most.truncate(), 0.75 * most.z);
    form.tube(
        &rectangle(-plan, plan, -3.0),
        &rectangle(-plan, plan, eaves_m),
        walls,
    );
    let ridge = plan.with_x(0.0) * 0.6;
    form.tube(
        &rectangle(-plan, plan, eaves_m),
        &rectangle(-ridge, ridge, most.z),
        matt(0.5, 0.22, 0.16),
    );
    let corners = rectangle(-plan - 0.02, plan + 0.02, 0.0);
    for (from, to) in (0..4).map(|wall| (corners[wall], corners[(wall + 1) % 4])) {
        for (along, up) in [0.12, 0.42, 0.72]
            .into_iter()
            .flat_map(|along| [(along, 0.18), (along, 0.62)])
        {
            let pane = [(0.0, 0.0), (0.16, 0.0), (0.16, 0.24), (0.0, 0.24)];
            let pane = pane.map(|(x, z)| from.lerp(to, along + x).with_z((up + z) * eaves_m));
            form.polygon(&pane, matt(0.2, 0.27, 0.35));
        }
    }
}

/// It stands on its origin, and shows its lamps towards +Y.
pub(super) fn traffic_light(shown: Light) -> Form {
    let mut form = Form::default();
    form.turned(6, &[[0.07, -1.0], [0.07, 2.6]], METAL);
    form.cuboid(
        DVec3::new(-0.25, -0.15, 2.6),
        DVec3::new(0.25, 0.15, 3.9),
        DARK,
    );
    let colours = [
        Vec3::new(0.1, 1.0, 0.3),
        Vec3::new(1.0, 0.8, 0.0),
        Vec3::new(1.0, 0.05, 0.05),
    ];
    for ((light, colour), height_m) in Light::CYCLE
        .into_iter()
        .zip(colours)
        .zip([2.85, 3.25, 3.65])
    {
        let lens: Vec<_> = circle(10, 0.17, 0.0)
            .iter()
            .map(|at| DVec3::new(-at.x, 0.16, height_m + at.y))
            .collect();
        form.polygon(
            &lens,
            if light == shown {
                Finish::Glowing(colour)
            } else {
                Finish::Matt(colour * 0.2)
            },
        );
    }
    form
}
