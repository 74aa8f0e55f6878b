//! The world from above, and what its sensors see, for the viewer.

use std::sync::Arc;

use glam::DVec2;
use sim_core::optics::Snapshot;
use sim_core::roads::Road;
use sim_core::sensors::Layers;
use sim_core::{Object, Shape};
use tcom_protocol::scene::{Footprint, Scene, SensorSign, Sight, SightWork};

use crate::game::Game;
use crate::prefab;
use crate::sensors::{Device, Key, Kind, Threads};

const MAX_PICTURE_SIDE: usize = 480;

pub fn scene<'a>(roads: &[Road], objects: impl Iterator<Item = &'a Object>) -> Scene {
    let line = |road: &Road| {
        let sections = road
            .sections
            .iter()
            .chain(road.sections.first().filter(|_| road.is_looped));
        sections
            .map(|section| section.middle.extend(section.width_m).as_vec3().into())
            .collect()
    };
    let mut scene = Scene {
        roads: roads.iter().map(line).collect(),
        ..Scene::default()
    };
    for object in objects {
        let at = object.pose.position.truncate().as_vec2().into();
        scene
            .waypoints
            .extend((object.class == Object::WAYPOINT).then(|| (object.name.clone(), at)));
        let (size_m, round) = match object.shape {
            Some(Shape::Block { foot_m, .. }) => (foot_m, false),
            Some(Shape::Standing(size_m)) => (size_m.truncate(), false),
            Some(Shape::Round { foot_m, top_m, .. }) => {
                (DVec2::splat(2.0 * foot_m.max(top_m)), true)
            }
            Some(Shape::Ring {
                radius_m,
                thickness_m,
            }) => (DVec2::new(thickness_m, 2.0 * radius_m + thickness_m), false),
            None => continue,
        };
        let turn = (object.pose.rotation * glam::DVec3::X)
            .truncate()
            .to_angle() as f32;
        scene.objects.push(Footprint {
            at,
            size: size_m.as_vec2().into(),
            turn,
            round,
            roadside: object.is_roadside,
        });
    }
    scene
}

/// What a `CreateScenario` adds to its level; nothing if it cannot be read.
pub fn scene_of_prefab(text: &str) -> Scene {
    prefab::read(text)
        .map(|read| scene(&read.scenery.roads, read.scenery.objects.iter()))
        .unwrap_or_default()
}

fn name_of((kind, name): &Key) -> Option<String> {
    matches!(kind, Kind::Camera | Kind::Lidar).then(|| format!("{kind}/{name}"))
}

pub fn sensors(Game { world, sensors, .. }: &Game) -> Vec<SensorSign> {
    let signs = sensors.rendered.iter().filter_map(|(key, sensor)| {
        let vehicle = sensor
            .placing
            .carrier
            .and_then(|id| Some(world.vehicle(id)?.identity.name.clone()));
        Some(SensorSign {
            name: name_of(key)?,
            vehicle,
            revision: sensor.latest.number,
        })
    });
    signs.collect()
}

pub fn sight(
    Game { world, sensors, .. }: &Game,
    name: &str,
    threads: Threads,
) -> Option<SightWork> {
    let (_, sensor) = sensors
        .rendered
        .iter()
        .find(|(key, _)| name_of(key).is_some_and(|own| own == name))?;
    let mut copy = sensor.clone();
    copy.catch_up(world, &Arc::new(Snapshot::of(world)));
    let (device, shot) = (copy.latest.device, copy.latest.shot?);
    let see = move || match device {
        Device::Camera { mut camera, .. } => {
            let longer = camera.size[0].max(camera.size[1]).max(MAX_PICTURE_SIDE);
            camera.size = camera
                .size
                .map(|side| (side * MAX_PICTURE_SIDE / longer).max(1));
            let colour = camera
                .render(
                    &shot,
                    Layers {
                        colour: true,
                        ..Layers::default()
                    },
                )
                .colour;
            Some(Sight::Picture(
                camera.size.map(|side| side as u32),
                colour.into_flattened(),
            ))
        }
        Device::Lidar { lidar, .. } => Some(Sight::Points(
            lidar
                .render(&shot)
                .iter()
                .map(|([x, y, _], _)| [*x, *y])
                .collect(),
        )),
        _ => None,
    };
    Some(Box::new(move || threads.run(|| Ok(see())).ok()?))
}
