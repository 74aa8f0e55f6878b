//! Data for the viewer: the world from above, and previews of cameras and lidars.

use std::sync::Arc;

use backend_api::map_view::{Footprint, MapView, PreviewJob, SensorInfo};
use glam::{DVec2, DVec3};
use sim_content::prefab;
use sim_core::render::WorldSnapshot;
use sim_core::roads::Road;
use sim_core::{SceneObject, Shape};

use crate::game::Game;
use crate::sensors::{RenderPool, RenderedSensor, SensorKey};

/// Returns roads and objects as seen from above.
pub fn map_view<'a>(roads: &[Road], objects: impl Iterator<Item = &'a SceneObject>) -> MapView {
    let centre_line = |road: &Road| {
        let closing_section = road.sections.first().filter(|_| road.is_looped);
        road.sections
            .iter()
            .chain(closing_section)
            .map(|section| section.middle.extend(section.width_m).as_vec3().into())
            .collect()
    };
    let mut view = MapView {
        roads: roads.iter().map(centre_line).collect(),
        ..MapView::default()
    };

    for object in objects {
        let position = object.pose.position.truncate().as_vec2().into();
        if object.class == SceneObject::WAYPOINT {
            view.waypoints.push((object.name.clone(), position));
        }
        let Some(shape) = object.shape else { continue };
        let x_axis = object.pose.rotation * DVec3::X;
        view.objects.push(Footprint {
            at: position,
            size: footprint_size_m(shape).as_vec2().into(),
            turn: x_axis.truncate().to_angle() as f32,
            round: matches!(shape, Shape::Cylinder { .. }),
            roadside: object.is_roadside,
        });
    }
    view
}

/// Returns the extent of a shape along its own X and Y axes.
fn footprint_size_m(shape: Shape) -> DVec2 {
    match shape {
        Shape::Block {
            bottom_size_m: foot_m,
            ..
        } => foot_m,
        Shape::StandingBox(size_m) => size_m.truncate(),
        Shape::Cylinder {
            bottom_radius_m: foot_m,
            top_radius_m: top_m,
            ..
        } => DVec2::splat(2.0 * foot_m.max(top_m)),
        Shape::Ring {
            radius_m,
            thickness_m,
        } => DVec2::new(thickness_m, 2.0 * radius_m + thickness_m),
    }
}

/// Returns the roads and objects that the prefab of a `CreateScenario` adds to its level, as seen
/// from above. The view is empty if the prefab cannot be read.
pub fn map_view_of_prefab(text: &str) -> MapView {
    match prefab::read(text) {
        Ok(prefab) => map_view(&prefab.scenery.roads, prefab.scenery.objects.iter()),
        Err(_) => MapView::default(),
    }
}

/// Returns the viewer's name for a sensor, or `None` for a kind that has no preview.
fn preview_name(SensorKey { kind, name }: &SensorKey, sensor: &RenderedSensor) -> Option<String> {
    sensor
        .latest
        .device
        .has_preview()
        .then(|| format!("{kind}/{name}"))
}

/// Lists the sensors that have a preview.
pub fn list_sensors(game: &Game) -> Vec<SensorInfo> {
    let mut listed = Vec::new();
    for (key, sensor) in &game.sensors.rendered {
        let Some(name) = preview_name(key, sensor) else {
            continue;
        };
        let vehicle_id = sensor.attachment.vehicle;
        let vehicle = vehicle_id.and_then(|id| game.world.vehicle(id));
        listed.push(SensorInfo {
            name,
            vehicle: vehicle.map(|vehicle| vehicle.identity.name.clone()),
            revision: sensor.latest.sequence,
        });
    }
    listed
}

/// Returns a job that renders a preview of a sensor's latest reading, or `None` if there is no such
/// sensor or it has no reading.
pub fn preview_job(game: &Game, name: &str, pool: RenderPool) -> Option<PreviewJob> {
    let (_, sensor) = game
        .sensors
        .rendered
        .iter()
        .find(|(key, sensor)| preview_name(key, sensor).as_deref() == Some(name))?;
    // Looking at a sensor must not change it, so a copy is brought up to date.
    let mut sensor = sensor.clone();
    sensor.refresh_if_stale(&game.world, &Arc::new(WorldSnapshot::of(&game.world)));

    let device = sensor.latest.device;
    let input = sensor.latest.input?;
    Some(Box::new(move || {
        pool.run(|| Ok(device.preview(&input))).ok()?
    }))
}
