//! `vehicles/<model>.toml`: shared figures under `[base]`, and what each configuration changes
//! under `[configs.*]`.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use sim_core::VehicleSpec;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::numbers::wrong_count;
use super::{ContentError, DataFile};

/// A vehicle model.
#[derive(Debug, Clone)]
pub struct Model {
    pub key: String,
    pub name: String,
    /// `Car`, `Truck`, `Trailer` or `Prop`.
    pub class: String,
    pub aliases: Vec<String>,
    /// One of `configs`.
    pub default_config: String,
    pub configs: BTreeMap<String, Arc<VehicleSpec>>,
}

/// A vehicle model of beamng-mock.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ModelFile {
    /// The name that the list of models shows.
    name: Option<String>,
    /// Car, Truck, Trailer or Prop. Traffic is made of cars.
    #[serde(rename = "type")]
    class: Option<String>,
    /// Other model names that it serves.
    #[serde(default)]
    aliases: Vec<String>,
    /// Needed if there are several configurations.
    #[schemars(with = "Option<String>")]
    default_config: Option<Spanned<String>>,
    // These two are read from the document itself, which knows the line of each figure.
    #[serde(rename = "base")]
    #[schemars(with = "Option<VehicleSpec>")]
    _base: Option<toml::Table>,
    #[serde(rename = "configs")]
    #[schemars(with = "Option<BTreeMap<String, VehicleSpec>>")]
    _configs: Option<BTreeMap<String, toml::Table>>,
}

pub(super) fn read(file: &DataFile) -> Result<Model, ContentError> {
    let document = file.parse()?;
    let header: ModelFile = file.deserialize(document.clone())?;
    let section = |key: &str| {
        document
            .get_ref()
            .get(key)
            .and_then(|value| value.get_ref().as_table())
    };
    let base = section("base").cloned().unwrap_or_default();

    let mut configs = BTreeMap::new();
    for (name, changes) in section("configs").into_iter().flatten() {
        let mut figures = base.clone();
        if let DeValue::Table(changes) = changes.get_ref() {
            figures.extend(changes.clone());
        }
        configs.insert(
            name.get_ref().to_string(),
            spec(file, Spanned::new(name.span(), figures))?,
        );
    }
    if configs.is_empty() {
        configs.insert("default".to_owned(), spec(file, Spanned::new(0..0, base))?);
    }

    let names = || configs.keys().cloned().collect::<Vec<_>>().join(", ");
    let default_config = match header.default_config {
        Some(name) if configs.contains_key(name.get_ref()) => name.into_inner(),
        None if configs.len() == 1 => names(),
        other => {
            let span = other.map(|name| name.span()).unwrap_or_default();
            return Err(file.error(
                span,
                format_args!("default_config must be one of {}", names()),
            ));
        }
    };
    Ok(Model {
        key: file.name.clone(),
        name: header.name.unwrap_or_else(|| file.name.clone()),
        class: header.class.unwrap_or_else(|| "Car".to_owned()),
        aliases: header.aliases,
        default_config,
        configs,
    })
}

fn spec(file: &DataFile, figures: Spanned<DeTable>) -> Result<Arc<VehicleSpec>, ContentError> {
    let curve = figures
        .get_ref()
        .get("torque_curve")
        .and_then(|curve| curve.get_ref().as_array());
    for point in curve.into_iter().flatten() {
        if let Some(numbers) = point
            .get_ref()
            .as_array()
            .filter(|numbers| numbers.len() != 2)
        {
            return Err(file.error(point.span(), wrong_count(2, numbers.len())));
        }
    }
    let spec: VehicleSpec = file.deserialize(figures.clone())?;
    spec.validate().map_err(|error| {
        let given = figures.get_ref().get(error.key).map(Spanned::span);
        let advice = if given.is_some() {
            ""
        } else {
            "; its default is not, so give it"
        };
        file.error(
            given.unwrap_or(figures.span()),
            format_args!("{} must be {}{advice}", error.key, error.requirement),
        )
    })?;
    Ok(Arc::new(spec))
}
