//! A vehicle as a client or a file asks for it, and the forms in which they give its part
//! configuration.

use std::collections::BTreeMap;

use sim_core::vehicle::VehicleIdentity;
use tcom_protocol::Value;

use crate::field_values::parse_paint;
use crate::user_folder::UserFolder;

/// Maximum number of slots that a client's configuration may name.
const MAX_SLOTS: usize = 4096;
const MAX_TUNING_VARIABLES: usize = 4096;

/// A vehicle to spawn, as a client or a file describes it. Its model, configuration and parts need
/// not exist in any data file.
#[derive(Debug, Clone, Default)]
pub struct SpawnRequest {
    /// The name by which clients address the vehicle.
    pub name: String,
    /// The name of the model, such as `etk800`.
    pub model: String,
    /// A configuration's name, the path of its `.pc` file, or a Lua table as text.
    pub config: Option<String>,
    /// Whether the parts of `config` are known, so that it need not be in a data file.
    pub is_config_resolved: bool,
    /// The chosen part for each slot. An empty name leaves the slot empty.
    pub parts: BTreeMap<String, String>,
    /// The values of tuning variables, by name.
    pub tuning: BTreeMap<String, f64>,
    /// The text of the licence plate.
    pub license: Option<String>,
    /// The paint's red, green, blue and gloss.
    pub paint: Option<[f64; 4]>,
}

impl SpawnRequest {
    /// Creates the request that would spawn an existing vehicle again.
    pub fn from_identity(identity: &VehicleIdentity) -> Self {
        Self {
            name: identity.name.clone(),
            model: identity.model.clone(),
            config: Some(identity.config.clone()),
            is_config_resolved: true,
            parts: identity.parts.clone(),
            tuning: identity.tuning.clone(),
            license: identity.license.clone(),
            paint: identity.paint,
        }
    }

    /// Applies a part configuration in any form that clients send: a map, a Lua table as text, or a
    /// name or path. The error says what is wrong with the configuration.
    pub fn apply_config(&mut self, config: &Value, folder: &UserFolder) -> Result<(), String> {
        if let Some(text) = config.as_text() {
            return self.apply_config_text(text.trim(), folder);
        }
        match config {
            Value::Nil => Ok(()),
            Value::Table(_) | Value::EmptyMap => self.apply_config_table(config, folder),
            Value::List(items) if items.is_empty() => Ok(()),
            _ => Err("must be a map or the path of a .pc file".to_owned()),
        }
    }

    /// Reads the file or the Lua table that [`Self::config`] holds, and applies it.
    pub(crate) fn resolve_config(&mut self, folder: &UserFolder) -> Result<(), String> {
        let config = self.config.clone().into();
        self.apply_config(&config, folder)
            .map_err(|cause| format!("the part configuration of '{}' {cause}", self.name))
    }

    fn apply_config_text(&mut self, text: &str, folder: &UserFolder) -> Result<(), String> {
        if text.is_empty() {
            return Ok(());
        }
        // The game takes text that starts with a brace for a Lua table, and any other text for a
        // path (ge/extensions/core/vehicle/partmgmt.lua).
        if !text.starts_with('{') {
            return self.apply_config_file(text, folder);
        }

        // The table's text must not stay behind as the name of a configuration.
        if self.config.as_deref().map(str::trim) == Some(text) {
            self.config = None;
        }
        let table = sim_lua::eval_table_constructor(text)
            .map_err(|cause| format!("is no Lua table: {cause}"))?;
        self.apply_config_table(&table, folder)
    }

    /// Starts afresh from the configuration at `path`.
    ///
    /// A file in the user folder wins over a data file's configuration of the same name, as a mod's
    /// does in the game.
    fn apply_config_file(&mut self, path: &str, folder: &UserFolder) -> Result<(), String> {
        self.config = Some(path.to_owned());
        self.parts.clear();
        self.tuning.clear();

        let user_file = if path.ends_with(".pc") {
            folder.locate(path)
        } else {
            None
        };
        self.is_config_resolved = user_file.is_some();
        let Some(user_file) = user_file else {
            return Ok(());
        };

        let unreadable = |cause: String| format!("cannot be read from {user_file}: {cause}");
        let text = folder
            .read(&user_file)
            .map_err(|error| unreadable(error.to_string()))?;
        let config = tcom_protocol::literal::read(text.as_bytes()).map_err(unreadable)?;
        self.apply_config_fields(&config.into())
    }

    /// Applies a table, on top of the file that it names if that is not the current configuration.
    fn apply_config_table(&mut self, config: &Value, folder: &UserFolder) -> Result<(), String> {
        let current_name = self.config.as_deref().map(config_name);
        if let Some(path) = config["partConfigFilename"].as_text()
            && Some(config_name(path)) != current_name
        {
            self.apply_config_file(path, folder)?;
        }
        self.apply_config_fields(config)
    }

    /// Takes over the parts, tuning, paint and licence plate, as far as `config` gives them.
    fn apply_config_fields(&mut self, config: &Value) -> Result<(), String> {
        if let Some(parts) = parse_chosen_parts(config)? {
            self.parts = parts;
        }
        if config["vars"].is_truthy() {
            self.tuning = parse_tuning(&config["vars"]).ok_or_else(|| {
                format!("must have at most {MAX_TUNING_VARIABLES} vars, each a finite number")
            })?;
        }
        if let Some([first_paint, ..]) = config["paints"].as_list()
            && let Some(paint) = parse_paint(&first_paint["baseColor"])
        {
            self.paint = Some(paint);
        }
        if let Some(license) = config["licenseName"].as_text() {
            self.license = Some(license.to_owned());
        }
        Ok(())
    }
}

/// Reads the part for each slot from a configuration's flat `parts` and from its `partsTree`.
///
/// Returns `None` if the configuration has neither. The error says what is wrong with it.
fn parse_chosen_parts(config: &Value) -> Result<Option<BTreeMap<String, String>>, String> {
    let mut choices = Vec::new();
    for (slot, part) in config["parts"].entries() {
        choices.push((slot, part));
    }
    let mut pending_nodes = vec![&config["partsTree"]];
    while let Some(node) = pending_nodes.pop() {
        for (slot, child) in node["children"].entries() {
            choices.push((slot, &child["chosenPartName"]));
            pending_nodes.push(child);
        }
    }
    if choices.len() > MAX_SLOTS {
        return Err(format!("must name at most {MAX_SLOTS} slots"));
    }

    let mut parts = BTreeMap::new();
    for (slot, part) in choices {
        if *part == Value::Nil {
            continue;
        }
        let (Some(slot), Some(part)) = (slot.as_text(), part.as_text()) else {
            return Err("must name its slots and parts by text".to_owned());
        };
        parts.insert(slot.to_owned(), part.to_owned());
    }
    let names_parts = config["parts"].is_truthy() || config["partsTree"].is_truthy();
    Ok(names_parts.then_some(parts))
}

/// Reads a configuration's `vars`. Returns `None` if there are too many, or if one is not a finite
/// number under a name.
fn parse_tuning(vars: &Value) -> Option<BTreeMap<String, f64>> {
    if vars.entries().len() > MAX_TUNING_VARIABLES {
        return None;
    }
    let mut tuning = BTreeMap::new();
    for (name, value) in vars.entries() {
        let value = value.as_number().filter(|value| value.is_finite())?;
        tuning.insert(name.as_text()?.to_owned(), value);
    }
    Some(tuning)
}

/// Returns the name in a configuration's path: `854_police_A` for
/// `vehicles/etk800/854_police_A.pc`.
pub(crate) fn config_name(path: &str) -> &str {
    let file_name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    file_name.strip_suffix(".pc").unwrap_or(file_name)
}
