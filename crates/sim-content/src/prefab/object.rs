//! One object of a prefab, and its conversion to a vehicle or to an object of the static scene.

use glam::DVec3;
use sim_core::{CollisionType, Placement, Pose, SceneObject, Shape};
use tcom_protocol::{Table, Value};

use super::{MAX_FIELDS, PrefabError};
use crate::field_values::{field_text, parse_numbers, parse_paint};
use crate::geometry;
use crate::scenario::ScenarioVehicle;
use crate::spawn_request::SpawnRequest;

/// An object of a prefab, as either format's parser reads it.
#[derive(Debug)]
pub(super) struct PrefabObject {
    /// The line on which the object starts, counted from 1.
    pub line: usize,
    /// The fields in the order of the text. A name may occur more than once.
    pub fields: Table,
}

impl PrefabObject {
    /// Returns the value of each field called `name`. The game ignores the case of field names.
    pub fn values_of(&self, name: &'static str) -> impl DoubleEndedIterator<Item = &Value> {
        let is_named = move |key: &Value| {
            key.as_text()
                .is_some_and(|key| key.eq_ignore_ascii_case(name))
        };
        self.fields
            .entries()
            .iter()
            .filter(move |(key, _)| is_named(key))
            .map(|(_, value)| value)
    }

    /// Returns the value of the last field called `name`, or nil if there is none.
    pub fn field(&self, name: &'static str) -> &Value {
        self.values_of(name).next_back().unwrap_or(&Value::Nil)
    }

    pub fn text(&self, name: &'static str) -> Option<&str> {
        self.field(name).as_text()
    }

    /// Returns the object's name, which is empty if it has none.
    pub fn name(&self) -> &str {
        self.text("name").unwrap_or_default()
    }

    fn flag(&self, name: &'static str) -> bool {
        matches!(*self.field(name), Value::Bool(true) | Value::Number(1.0))
            || matches!(self.text(name), Some("true" | "True" | "1"))
    }

    /// Returns each field's name and text, except for the `excluded` fields and for internal ones
    /// such as `__parent`.
    pub fn field_texts(&self, excluded: &[&str]) -> impl Iterator<Item = (String, String)> {
        self.fields.entries().iter().filter_map(|(key, value)| {
            let key = key.as_text()?;
            let is_excluded = excluded.iter().any(|name| name.eq_ignore_ascii_case(key));
            if is_excluded || key.starts_with("__") {
                return None;
            }
            Some((key.to_owned(), field_text(value)?))
        })
    }

    /// Reads a field of `N` numbers, and passes them to `convert`. Returns `None` if the field is
    /// missing.
    fn read_numbers<const N: usize, T>(
        &self,
        name: &'static str,
        convert: fn([f64; N]) -> Result<T, String>,
    ) -> Result<Option<T>, PrefabError> {
        let value = self.field(name);
        if *value == Value::Nil {
            return Ok(None);
        }
        let Some(numbers) = parse_numbers(value).and_then(|numbers| numbers.try_into().ok()) else {
            return Err(self.error(&format!("{name} must be {N} numbers")));
        };
        match convert(numbers) {
            Ok(converted) => Ok(Some(converted)),
            Err(requirement) => Err(self.error(&format!("{name} {requirement}"))),
        }
    }

    fn pose(&self) -> Result<Pose, PrefabError> {
        let position = self.read_numbers("position", geometry::checked_position)?;
        let rotation = self.read_numbers("rotationMatrix", geometry::rotation_from_rows)?;
        Ok(Pose {
            position: position.unwrap_or_default(),
            rotation: rotation.unwrap_or_default(),
        })
    }

    /// Creates an error that gives this object's line and name.
    pub fn error(&self, cause: &str) -> PrefabError {
        PrefabError {
            line: self.line,
            cause: format!("object '{}': {cause}", self.name()),
        }
    }

    /// Converts any object that is neither a vehicle nor a road.
    pub fn to_scene_object(&self, class: &str) -> Result<SceneObject, PrefabError> {
        // A negative scale only mirrors the object, so its size is the absolute value.
        let scale = self
            .read_numbers("scale", |xyz: [f64; 3]| {
                geometry::checked_size(xyz.map(f64::abs))
            })?
            .unwrap_or(DVec3::ONE);
        let pose = self.pose()?;
        let fields = self.field_texts(&["name", "class", "position", "rotationMatrix", "scale"]);
        let collision_type = match self.text("collisionType") {
            Some(name) if name.eq_ignore_ascii_case("None") => CollisionType::None,
            _ => CollisionType::VisibleShape,
        };
        Ok(SceneObject {
            scale,
            fields: fields.take(MAX_FIELDS).collect(),
            shape: (class == "TSStatic").then_some(Shape::StandingBox(scale)),
            collision_type,
            ..SceneObject::new(self.name(), class, pose)
        })
    }

    /// Converts a `BeamNGVehicle`.
    pub fn to_vehicle(&self) -> Result<ScenarioVehicle, PrefabError> {
        let Some(model) = self.text("jbeam") else {
            return Err(self.error("jBeam, its model, is missing"));
        };
        let placement = if self.flag("spawnautoplace") {
            Placement::OnNearGround
        } else {
            Placement::Exact
        };
        Ok(ScenarioVehicle {
            request: SpawnRequest {
                name: self.name().to_owned(),
                model: model.to_owned(),
                config: self.text("partconfig").map(str::to_owned),
                license: self.text("licensetext").map(str::to_owned),
                paint: parse_paint(self.field("color")),
                ..SpawnRequest::default()
            },
            pose: self.pose()?,
            placement,
        })
    }
}
