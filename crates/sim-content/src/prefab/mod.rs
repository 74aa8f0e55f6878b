//! Reads prefabs: the lists of a scenario's objects, which the client writes by filling in a text
//! template.
//!
//! [`read`] tells the two formats apart by their first line, and has `json` or `torque` parse the
//! text into a flat list of [`PrefabObject`]s. It then converts each object by its class: to a road
//! (`road`), or to a vehicle or an object of the static scene (`object`). Last, it adds a notice
//! for each kind of thing that the simulation treats differently from the game.

mod json;
mod object;
mod road;
#[cfg(test)]
mod tests;
mod torque;

use std::collections::BTreeMap;

use backend_api::{Notice, NoticeKind};
use object::PrefabObject;

use crate::scenario::ScenarioVehicle;
use crate::scenery::{RoadBudget, Scenery};

/// The vehicles, roads and objects that a prefab adds to the world.
#[derive(Debug, Default)]
pub struct Prefab {
    /// The vehicles, in the order of the text.
    pub vehicles: Vec<ScenarioVehicle>,
    /// The roads, and all objects other than vehicles.
    pub scenery: Scenery,
    /// Notices about the objects that the simulation treats differently from the game.
    pub notices: Vec<Notice>,
}

/// Why a prefab cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{line}: {cause}")]
pub struct PrefabError {
    line: usize,
    cause: String,
}

/// Maximum number of fields. An object loses any further fields, and a road with more is refused.
const MAX_FIELDS: usize = 256;

/// The classes that get no notice. They make no difference to a vehicle, apart from the ground that
/// the level has anyway.
const IGNORED_CLASSES: [&str; 13] = [
    "BeamNGWaypoint",
    "CameraBookmark",
    "CloudLayer",
    "GroundCover",
    "GroundPlane",
    "LevelInfo",
    "PointLight",
    "ScatterSky",
    "SkyBox",
    "SpawnSphere",
    "SpotLight",
    "Sun",
    "TimeOfDay",
];

/// The classes that only make sounds or visual effects in the game. Their notice does not fail a
/// run.
const DECORATIVE_CLASSES: [&str; 8] = [
    "BasicClouds",
    "ForestWindEmitter",
    "Lightning",
    "ParticleEmitterNode",
    "Precipitation",
    "SFXEmitter",
    "SFXSpace",
    "SimPath",
];

/// Reads a prefab in either format.
pub fn read(text: &str) -> Result<Prefab, PrefabError> {
    let first_line = text.lines().find(|line| !is_blank_or_comment(line));
    let is_json = first_line.is_some_and(|line| line.trim().starts_with(['{', '[']));
    let objects = if is_json {
        json::parse(text)?
    } else {
        torque::parse(text)?
    };

    let mut prefab = Prefab::default();
    let mut budget = RoadBudget::default();
    // A level may have thousands of objects, so each class and each road field gets one notice.
    let mut first_name_by_class = BTreeMap::new();
    let mut message_by_road_field = BTreeMap::new();
    for object in &objects {
        match object.text("class").unwrap_or_default() {
            class if class.eq_ignore_ascii_case("BeamNGVehicle") => {
                prefab.vehicles.push(object.to_vehicle()?);
            }
            class @ ("DecalRoad" | "MeshRoad") => {
                let (road, warnings) = object.to_road(class == "MeshRoad", &mut budget)?;
                for warning in warnings {
                    let field = warning.split(' ').next().unwrap_or_default().to_owned();
                    message_by_road_field.entry(field).or_insert_with(|| {
                        format!("a field of road '{}' is not used: {warning}", road.name)
                    });
                }
                prefab.scenery.roads.push(road);
            }
            "SimGroup" => {}
            class => {
                prefab.scenery.objects.push(object.to_scene_object(class)?);
                first_name_by_class.entry(class).or_insert(object.name());
            }
        }
    }

    for (class, first_name) in first_name_by_class {
        if !IGNORED_CLASSES.contains(&class) {
            prefab.notices.push(class_notice(class, first_name));
        }
    }
    for message in message_by_road_field.into_values() {
        prefab
            .notices
            .push(Notice::new(NoticeKind::Object, message));
    }
    if let Some(road) = objects.iter().find(|object| object.has_list_as_width()) {
        let name = road.name();
        let message = format!(
            "roads such as '{name}' have a list for a width; its first number is taken, or else 1 m"
        );
        prefab
            .notices
            .push(Notice::new(NoticeKind::Object, message));
    }
    Ok(prefab)
}

fn is_blank_or_comment(line: &str) -> bool {
    let line = line.trim();
    line.is_empty() || line.starts_with("//")
}

/// Returns the notice that says what becomes of the objects of a class.
fn class_notice(class: &str, example_name: &str) -> Notice {
    let treatment = if class == "TSStatic" {
        "are boxes of 1 m times their scale, since their meshes are the game's"
    } else {
        "are listed, but have no effect"
    };
    let message = format!("{class} objects, such as '{example_name}', {treatment}");
    Notice {
        is_harmless: DECORATIVE_CLASSES.contains(&class),
        ..Notice::new(NoticeKind::Object, message)
    }
}
