//! The names of ground models in data files.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use sim_core::GroundModel;
use tcom_protocol::lint::nearest_name;
use tcom_protocol::printable;

/// A ground model, given by its name or an alias in any letter case.
#[derive(Debug, Clone, Copy)]
pub(super) struct GroundModelName(pub GroundModel);

/// The names of the ground models, without their aliases.
fn main_names() -> Vec<&'static str> {
    let mut names: Vec<_> = GroundModel::names()
        .map(|(_, model)| model.name())
        .collect();
    names.dedup();
    names
}

impl<'de> Deserialize<'de> for GroundModelName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        if let Some(model) = GroundModel::named(&name) {
            return Ok(Self(model));
        }
        let hint = match nearest_name(&name, GroundModel::names().map(|(known, _)| known)) {
            Some(nearest) => format!("is it '{nearest}'?"),
            None => format!("the ground models are {}", main_names().join(", ")),
        };
        let name = printable(&name);
        Err(D::Error::custom(format!(
            "there is no ground model '{name}'; {hint}"
        )))
    }
}

impl JsonSchema for GroundModelName {
    fn schema_name() -> Cow<'static, str> {
        "GroundModel".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "The name of one of the game's ground models, or an alias, in any letter case.",
            "type": "string",
            "examples": main_names(),
        })
    }
}
