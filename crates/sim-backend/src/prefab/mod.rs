//! Prefabs: the list of a scenario's objects, which the client writes by filling in a text
//! template.

mod json;
mod road;
mod torque;

use std::collections::BTreeMap;

use backend_api::{Notice, NoticeKind};
use glam::DVec3;
use sim_core::{Placement, Pose, Shape};
use tcom_protocol::{Table, Value};

use crate::geometry;
use crate::maps::{RoadBudget, Scenery, field_text};
use crate::scenario::VehiclePlan;
use crate::vehicle_order::VehicleOrder;

/// What a prefab adds to the world.
#[derive(Debug, Default)]
pub struct Prefab {
    pub vehicles: Vec<VehiclePlan>,
    pub scenery: Scenery,
    /// About the objects that are not what they are in the game.
    pub notices: Vec<Notice>,
}

/// Why a prefab cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{line}: {cause}")]
pub struct PrefabError {
    line: usize,
    cause: String,
}

/// One object. The game ignores the case of field names.
#[derive(Debug)]
struct Object {
    line: usize,
    fields: Table,
}

/// The most fields that an object keeps, and that a road may have.
const MAX_FIELDS: usize = 256;

/// The classes that make no difference to a vehicle, beside the ground that the level has anyway.
const HARMLESS: [&str; 13] = [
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

/// The classes that only sound or shine in the game. They get a notice, but one that fails nothing.
const DECORATIVE: [&str; 8] = [
    "BasicClouds",
    "ForestWindEmitter",
    "Lightning",
    "ParticleEmitterNode",
    "Precipitation",
    "SFXEmitter",
    "SFXSpace",
    "SimPath",
];

/// Reads either dialect.
pub fn read(text: &str) -> Result<Prefab, PrefabError> {
    let first_line = text
        .lines()
        .map(str::trim)
        .find(|line| !line.is_empty() && !line.starts_with("//"));
    let objects = if first_line.is_some_and(|line| line.starts_with(['{', '['])) {
        json::parse(text)?
    } else {
        torque::parse(text)?
    };
    let (mut prefab, mut budget, mut inexact) =
        (Prefab::default(), RoadBudget::default(), BTreeMap::new());
    let mut unused = BTreeMap::new();
    for object in &objects {
        match object.text("class").unwrap_or_default() {
            class if class.eq_ignore_ascii_case("BeamNGVehicle") => {
                prefab.vehicles.push(object.vehicle()?)
            }
            class @ ("DecalRoad" | "MeshRoad") => {
                let (road, complaints) = object.road(class == "MeshRoad", &mut budget)?;
                for complaint in complaints {
                    // One notice for each kind of field, since a level may have thousands of roads.
                    let field = complaint.split(' ').next().unwrap_or_default().to_owned();
                    unused.entry(field).or_insert_with(|| {
                        format!("a field of road '{}' is not used: {complaint}", road.name)
                    });
                }
                prefab.scenery.roads.push(road);
            }
            "SimGroup" => {}
            class => {
                prefab.scenery.objects.push(object.placed(class)?);
                inexact
                    .entry(class)
                    .or_insert(object.text("name").unwrap_or_default());
            }
        }
    }
    for (class, first) in inexact
        .into_iter()
        .filter(|(class, _)| !HARMLESS.contains(class))
    {
        let fate = if class == "TSStatic" {
            "are boxes of 1 m times their scale, since their meshes are the game's"
        } else {
            "are listed, but have no effect"
        };
        let notice = Notice::new(
            NoticeKind::Object,
            format!("{class} objects, such as '{first}', {fate}"),
        );
        prefab.notices.push(Notice {
            is_harmless: DECORATIVE.contains(&class),
            ..notice
        });
    }
    prefab.notices.extend(
        unused
            .into_values()
            .map(|message| Notice::new(NoticeKind::Object, message)),
    );
    if let Some(road) = objects.iter().find(|object| object.has_listed_width()) {
        let name = road.text("name").unwrap_or_default();
        let message = format!(
            "roads such as '{name}' have a list for a width; its first number is taken, or else 1 m"
        );
        prefab
            .notices
            .push(Notice::new(NoticeKind::Object, message));
    }
    Ok(prefab)
}

/// The numbers in a list, or in a text such as `1 0 0` or `(1, 0, 0)`.
pub fn numbers(value: &Value) -> Option<Vec<f64>> {
    match value {
        Value::List(items) => items.iter().map(Value::as_number).collect(),
        Value::Text(text) => {
            let words = text
                .split([' ', ',', '(', ')', '[', ']'])
                .filter(|word| !word.is_empty());
            words.map(|word| word.parse().ok()).collect()
        }
        _ => None,
    }
}

/// A paint of three or four numbers. Old clients also send names, which the game does not know
/// either.
pub fn paint(value: &Value) -> Option<[f64; 4]> {
    match numbers(value).filter(|numbers| numbers.iter().all(|number| number.is_finite()))?[..] {
        [red, green, blue] => Some([red, green, blue, 0.0]),
        [red, green, blue, gloss] => Some([red, green, blue, gloss]),
        _ => None,
    }
}

impl Object {
    fn field(&self, name: &str) -> &Value {
        let is_it = |key: &Value| {
            key.as_text()
                .is_some_and(|key| key.eq_ignore_ascii_case(name))
        };
        self.fields
            .entries()
            .iter()
            .rfind(|(key, _)| is_it(key))
            .map_or(&Value::Nil, |(_, value)| value)
    }

    /// The object's other fields, as text.
    fn texts(&self, without: &[&str]) -> impl Iterator<Item = (String, String)> {
        let texts = self
            .fields
            .entries()
            .iter()
            .filter_map(|(key, value)| Some((key.as_text()?, value)));
        let kept = texts.filter(|(key, _)| {
            !key.starts_with("__") && !without.iter().any(|other| other.eq_ignore_ascii_case(key))
        });
        kept.filter_map(|(key, value)| Some((key.to_owned(), field_text(value)?)))
    }

    fn pose(&self) -> Result<Pose, PrefabError> {
        Ok(Pose {
            position: self
                .parsed("position", geometry::position)?
                .unwrap_or_default(),
            rotation: self
                .parsed("rotationMatrix", geometry::rotation_from_rows)?
                .unwrap_or_default(),
        })
    }

    fn placed(&self, class: &str) -> Result<sim_core::SceneObject, PrefabError> {
        // A negative scale mirrors.
        let scale = self
            .parsed("scale", |xyz: [f64; 3]| geometry::size(xyz.map(f64::abs)))?
            .unwrap_or(DVec3::ONE);
        let is_solid = class == "TSStatic" && self.text("collisionType") != Some("None");
        Ok(sim_core::SceneObject {
            scale,
            fields: self
                .texts(&["name", "class", "position", "rotationMatrix", "scale"])
                .take(MAX_FIELDS)
                .collect(),
            shape: is_solid.then_some(Shape::StandingBox(scale)),
            ..sim_core::SceneObject::new(self.text("name").unwrap_or_default(), class, self.pose()?)
        })
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.field(key).as_text()
    }

    fn flag(&self, key: &str) -> bool {
        matches!(*self.field(key), Value::Bool(true) | Value::Number(1.0))
            || matches!(self.text(key), Some("true" | "True" | "1"))
    }

    /// A field of `N` numbers, as `convert` reads it.
    fn parsed<const N: usize, T>(
        &self,
        key: &str,
        convert: fn([f64; N]) -> Result<T, String>,
    ) -> Result<Option<T>, PrefabError> {
        let Some(value) = Some(self.field(key)).filter(|value| **value != Value::Nil) else {
            return Ok(None);
        };
        let numbers = numbers(value).and_then(|numbers| numbers.try_into().ok());
        let converted = numbers
            .ok_or_else(|| format!("must be {N} numbers"))
            .and_then(convert);
        converted
            .map(Some)
            .map_err(|rule| self.error(&format!("{key} {rule}")))
    }

    fn error(&self, cause: &str) -> PrefabError {
        PrefabError {
            line: self.line,
            cause: format!(
                "object '{}': {cause}",
                self.text("name").unwrap_or_default()
            ),
        }
    }

    fn vehicle(&self) -> Result<VehiclePlan, PrefabError> {
        let order = VehicleOrder {
            name: self.text("name").unwrap_or_default().to_owned(),
            model: self
                .text("jbeam")
                .ok_or_else(|| self.error("jBeam, its model, is missing"))?
                .to_owned(),
            config: self.text("partconfig").map(str::to_owned),
            license: self.text("licensetext").map(str::to_owned),
            paint: paint(self.field("color")),
            ..VehicleOrder::default()
        };
        let pose = self.pose()?;
        let is_placed = self.flag("spawnautoplace");
        Ok(VehiclePlan {
            order,
            pose,
            placement: if is_placed {
                Placement::OnNearGround
            } else {
                Placement::Exact
            },
        })
    }
}

#[cfg(test)]
mod tests;
