//! Prefabs: the list of a scenario's objects, which the client writes by filling in a text template.

mod json;
mod torque;

use std::collections::BTreeMap;

use sim_core::{Placement, Pose};
use tcom_protocol::{Notice, NoticeKind, Table, Value};

use crate::geometry;
use crate::scenario::{VehicleOrder, VehiclePlan};

/// What a prefab adds to the world.
#[derive(Debug, Default)]
pub struct Prefab {
    pub vehicles: Vec<VehiclePlan>,
    /// About the objects that are left out.
    pub notices: Vec<Notice>,
}

/// Why a prefab cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{line}: {cause}")]
pub struct PrefabError {
    line: usize,
    cause: String,
}

/// One object. The game ignores the case of field names, so they are in lower case.
#[derive(Debug)]
struct Object {
    line: usize,
    fields: Table,
}

/// Reads either dialect.
pub fn read(text: &str) -> Result<Prefab, PrefabError> {
    let objects = if text.trim_start().starts_with('{') { json::parse(text)? } else { torque::parse(text)? };
    let mut prefab = Prefab::default();
    let mut left_out = BTreeMap::new();
    for object in &objects {
        match object.text("class").unwrap_or_default() {
            class if class.eq_ignore_ascii_case("BeamNGVehicle") => prefab.vehicles.push(object.vehicle()?),
            "SimGroup" => {}
            class => drop(left_out.entry(class).or_insert(object.text("name").unwrap_or_default())),
        }
    }
    for (class, first) in left_out {
        let message = format!("{class} objects, such as '{first}', are not simulated and are left out of the world");
        prefab.notices.push(Notice::new(NoticeKind::Object, message));
    }
    Ok(prefab)
}

/// The numbers in a list, or in a text such as `1 0 0` or `(1, 0, 0)`.
pub fn numbers(value: &Value) -> Option<Vec<f64>> {
    match value {
        Value::List(items) => items.iter().map(Value::as_number).collect(),
        Value::Text(text) => {
            let words = text.split([' ', ',', '(', ')', '[', ']']).filter(|word| !word.is_empty());
            words.map(|word| word.parse().ok()).collect()
        }
        _ => None,
    }
}

/// A paint of three or four numbers. Old clients also send names, which the game does not know either.
pub fn paint(value: &Value) -> Option<[f64; 4]> {
    match numbers(value).filter(|numbers| numbers.iter().all(|number| number.is_finite()))?[..] {
        [red, green, blue] => Some([red, green, blue, 0.0]),
        [red, green, blue, gloss] => Some([red, green, blue, gloss]),
        _ => None,
    }
}

impl Object {
    fn text(&self, key: &str) -> Option<&str> {
        self.fields[key].as_text()
    }

    /// A field of `N` numbers, as `convert` reads it.
    fn parsed<const N: usize, T>(
        &self,
        key: &str,
        convert: fn([f64; N]) -> Result<T, String>,
    ) -> Result<Option<T>, PrefabError> {
        let Some(value) = self.fields.get(key) else { return Ok(None) };
        let numbers = numbers(value).and_then(|numbers| numbers.try_into().ok());
        let converted = numbers.ok_or_else(|| format!("must be {N} numbers")).and_then(convert);
        converted.map(Some).map_err(|rule| self.error(&format!("{key} {rule}")))
    }

    fn error(&self, cause: &str) -> PrefabError {
        PrefabError { line: self.line, cause: format!("object '{}': {cause}", self.text("name").unwrap_or_default()) }
    }

    fn vehicle(&self) -> Result<VehiclePlan, PrefabError> {
        let order = VehicleOrder {
            name: self.text("name").unwrap_or_default().to_owned(),
            model: self.text("jbeam").ok_or_else(|| self.error("jBeam, its model, is missing"))?.to_owned(),
            config: self.text("partconfig").map(str::to_owned),
            license: self.text("licensetext").map(str::to_owned),
            paint: paint(&self.fields["color"]),
        };
        let pose = Pose {
            position: self.parsed("position", geometry::position)?.unwrap_or_default(),
            rotation: self.parsed("rotationmatrix", geometry::rotation_from_rows)?.unwrap_or_default(),
        };
        let autoplace = &self.fields["spawnautoplace"];
        let is_placed = *autoplace == Value::Bool(true) || matches!(autoplace.as_text(), Some("true" | "True" | "1"));
        Ok(VehiclePlan { order, pose, placement: if is_placed { Placement::OnNearGround } else { Placement::Exact } })
    }
}

#[cfg(test)]
mod tests;
