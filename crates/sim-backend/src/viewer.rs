//! Data for the viewer: the world from above, and previews of cameras and lidars.

use std::sync::Arc;

use backend_api::map_view::{Footprint, MapView, PreviewJob, SensorInfo, SensorPreview};
use glam::{DVec2, DVec3};
use sim_core::render::WorldSnapshot;
use sim_core::roads::Road;
use sim_core::sensors::{Camera, ImageLayers, Lidar, RenderInput};
use sim_core::{SceneObject, Shape};

use crate::game::Game;
use crate::prefab;
use crate::sensors::{DeviceSettings, RenderPool, SensorKey, SensorKind};

/// The maximum width and height of a camera's preview.
const MAX_PREVIEW_PIXELS: usize = 480;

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
fn preview_name(SensorKey { kind, name }: &SensorKey) -> Option<String> {
    matches!(kind, SensorKind::Camera | SensorKind::Lidar).then(|| format!("{kind}/{name}"))
}

/// Lists the sensors that have a preview.
pub fn list_sensors(game: &Game) -> Vec<SensorInfo> {
    let mut listed = Vec::new();
    for (key, sensor) in &game.sensors.rendered {
        let Some(name) = preview_name(key) else {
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
        .find(|(key, _)| preview_name(key).as_deref() == Some(name))?;
    // Looking at a sensor must not change it, so a copy is brought up to date.
    let mut sensor = sensor.clone();
    sensor.refresh_if_stale(&game.world, &Arc::new(WorldSnapshot::of(&game.world)));

    let device = sensor.latest.device;
    let input = sensor.latest.input?;
    let render = move || match device {
        DeviceSettings::Camera(settings) => Some(camera_preview(settings.camera, &input)),
        DeviceSettings::Lidar(settings) => Some(lidar_preview(&settings.lidar, &input)),
        DeviceSettings::Radar(..) | DeviceSettings::Ultrasonic(_) => None,
    };
    Some(Box::new(move || pool.run(|| Ok(render())).ok()?))
}

/// Renders a camera's colour image, scaled down to fit [`MAX_PREVIEW_PIXELS`].
fn camera_preview(mut camera: Camera, input: &RenderInput) -> SensorPreview {
    let longer_side = camera.size[0].max(camera.size[1]).max(MAX_PREVIEW_PIXELS);
    camera.size = camera
        .size
        .map(|side| (side * MAX_PREVIEW_PIXELS / longer_side).max(1));
    let colour_only = ImageLayers {
        colour: true,
        ..ImageLayers::default()
    };
    let pixels = camera.render(input, colour_only).colour;
    SensorPreview::Picture(camera.size.map(|side| side as u32), pixels.into_flattened())
}

/// Renders a lidar's point cloud, as seen from above.
fn lidar_preview(lidar: &Lidar, input: &RenderInput) -> SensorPreview {
    let cloud = lidar.render(input);
    SensorPreview::Points(cloud.iter().map(|([x, y, _], _)| [*x, *y]).collect())
}
