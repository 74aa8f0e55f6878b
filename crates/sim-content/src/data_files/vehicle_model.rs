//! Reads `vehicles/<model>.toml`. The parameters that all configurations share are under `[base]`,
//! and each configuration's changes to them are under `[configs.*]`.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use sim_core::VehicleSpec;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::numbers::wrong_count_message;
use super::{ContentError, DataFile};

/// A vehicle model with all its configurations.
#[derive(Debug, Clone)]
pub struct VehicleModel {
    /// The name by which clients ask for the model, such as `etk800`.
    pub key: String,
    /// The name that the list of models shows.
    pub name: String,
    /// `Car`, `Truck`, `Trailer` or `Prop`.
    pub class: String,
    /// Other model names that this model serves.
    pub aliases: Vec<String>,
    /// The key in `configs` of the configuration that is used if none is asked for.
    pub default_config: String,
    /// The parameters of each configuration, by its name.
    pub configs: BTreeMap<String, Arc<VehicleSpec>>,
}

impl VehicleModel {
    pub(super) fn has_alias(&self, name: &str) -> bool {
        self.aliases
            .iter()
            .any(|alias| alias.eq_ignore_ascii_case(name))
    }

    /// Returns the name of the default configuration, and then the names of all configurations,
    /// among which the default one comes again.
    pub(crate) fn config_names_default_first(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.default_config).chain(self.configs.keys())
    }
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
    /// Other model names that this model serves.
    #[serde(default)]
    aliases: Vec<String>,
    /// The configuration to use if none is asked for. Needed if there are several.
    #[schemars(with = "Option<String>")]
    default_config: Option<Spanned<String>>,
    // `base` and `configs` are read from the document itself, which knows the line of each value.
    #[serde(rename = "base")]
    #[schemars(with = "Option<VehicleSpec>")]
    _base: Option<toml::Table>,
    #[serde(rename = "configs")]
    #[schemars(with = "Option<BTreeMap<String, VehicleSpec>>")]
    _configs: Option<BTreeMap<String, toml::Table>>,
}

pub(super) fn read(file: &DataFile) -> Result<VehicleModel, ContentError> {
    let document = file.parse()?;
    let header: ModelFile = file.deserialize(document.clone())?;
    let section = |key: &str| document.get_ref().get(key)?.get_ref().as_table();
    let base = section("base").cloned().unwrap_or_default();

    let mut configs = BTreeMap::new();
    for (name, changes) in section("configs").into_iter().flatten() {
        let mut parameters = base.clone();
        if let DeValue::Table(changes) = changes.get_ref() {
            parameters.extend(changes.clone());
        }
        let spec = read_spec(file, Spanned::new(name.span(), parameters))?;
        configs.insert(name.get_ref().to_string(), spec);
    }
    if configs.is_empty() {
        let spec = read_spec(file, Spanned::new(0..0, base))?;
        configs.insert("default".to_owned(), spec);
    }

    let config_names: Vec<_> = configs.keys().map(String::as_str).collect();
    let default_config = match header.default_config {
        Some(name) if configs.contains_key(name.get_ref()) => name.into_inner(),
        None if config_names.len() == 1 => config_names[0].to_owned(),
        unusable => {
            let span = unusable.map(|name| name.span()).unwrap_or_default();
            let cause = format!("default_config must be one of {}", config_names.join(", "));
            return Err(file.error(span, cause));
        }
    };
    Ok(VehicleModel {
        key: file.name.clone(),
        name: header.name.unwrap_or_else(|| file.name.clone()),
        class: header.class.unwrap_or_else(|| "Car".to_owned()),
        aliases: header.aliases,
        default_config,
        configs,
    })
}

/// Reads and validates the parameters of one configuration.
fn read_spec(
    file: &DataFile,
    parameters: Spanned<DeTable>,
) -> Result<Arc<VehicleSpec>, ContentError> {
    // Deserializing a point of the curve would silently drop any numbers after its second.
    let torque_curve = parameters
        .get_ref()
        .get("torque_curve")
        .and_then(|curve| curve.get_ref().as_array());
    for point in torque_curve.into_iter().flatten() {
        if let Some(numbers) = point.get_ref().as_array()
            && numbers.len() != 2
        {
            return Err(file.error(point.span(), wrong_count_message(2, numbers.len())));
        }
    }

    let spec: VehicleSpec = file.deserialize(parameters.clone())?;
    if let Err(error) = spec.validate() {
        let cause = format!("{} must be {}", error.key, error.requirement);
        return Err(match parameters.get_ref().get(error.key) {
            Some(value) => file.error(value.span(), cause),
            None => file
                .error(parameters.span(), cause)
                .with_hint("; its default is not, so give it"),
        });
    }
    Ok(Arc::new(spec))
}
