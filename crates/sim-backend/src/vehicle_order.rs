//! A vehicle as a client or a file asks for it, and how that is matched to a data file.

use std::collections::BTreeMap;
use std::sync::Arc;

use backend_api::{Notice, NoticeKind};
use sim_core::VehicleSpec;
use sim_core::vehicle::VehicleIdentity;
use tcom_protocol::{Dialect, Table, Value};

use crate::content::Model;
use crate::{Content, UserFolder, parts, prefab};

const MAX_TUNING_VARIABLES: usize = 4096;

/// A vehicle to spawn, as a client or a file describes it. Its model, configuration and parts need
/// not exist in any data file.
#[derive(Debug, Clone, Default)]
pub struct VehicleOrder {
    pub name: String,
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

impl VehicleOrder {
    /// Creates the request that would spawn an existing vehicle again.
    pub fn again(identity: &VehicleIdentity) -> Self {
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
    pub fn configure(&mut self, config: &Value, folder: &UserFolder) -> Result<(), String> {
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
    pub fn resolve_config(&mut self, folder: &UserFolder) -> Result<(), String> {
        let config = self.config.clone().into();
        self.configure(&config, folder)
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
        if let Some(parts) = parts::parse_chosen_parts(config)? {
            self.parts = parts;
        }
        if config["vars"].is_truthy() {
            self.tuning = parse_tuning(&config["vars"]).ok_or_else(|| {
                format!("must have at most {MAX_TUNING_VARIABLES} vars, each a finite number")
            })?;
        }
        if let Some([first_paint, ..]) = config["paints"].as_list()
            && let Some(paint) = prefab::paint(&first_paint["baseColor"])
        {
            self.paint = Some(paint);
        }
        if let Some(license) = config["licenseName"].as_text() {
            self.license = Some(license.to_owned());
        }
        Ok(())
    }

    /// Matches the request to the data files. Returns the vehicle's identity and parameters, and a
    /// notice for each way in which it differs from the vehicle that was asked for.
    pub fn fill(&self, content: &Content) -> (VehicleIdentity, Arc<VehicleSpec>, Vec<Notice>) {
        let model = content.serving_model(&self.model);
        let wanted_config = match self.config.as_deref().map(str::trim) {
            None | Some("") => model.default_config.as_str(),
            Some(config) => config_name(config),
        };
        let identity = VehicleIdentity {
            name: self.name.clone(),
            model: self.model.clone(),
            config: wanted_config.to_owned(),
            parts: self.parts.clone(),
            tuning: self.tuning.clone(),
            shows_parts: false,
            license: self.license.clone(),
            paint: self.paint,
        };

        let used_config = closest_config(model, wanted_config);
        let mut notices = Vec::new();
        if content.model(&self.model).is_none() {
            let message = content.missing_model_message(&self.model);
            notices.push(Notice::new(NoticeKind::Model, message));
        } else if !self.is_config_resolved && !used_config.eq_ignore_ascii_case(wanted_config) {
            let message = format!("configuration '{wanted_config}' is in no data file");
            notices.push(Notice::new(NoticeKind::Config, message));
        }

        let assembly = parts::assemble(model, &model.configs[used_config], &identity);
        for warning in assembly.warnings {
            let message = format!("stored, to no effect: {warning}");
            notices.push(Notice::new(NoticeKind::Config, message));
        }
        (identity, assembly.spec, notices)
    }
}

/// Returns a vehicle's part configuration in the form that a client of `dialect` expects.
pub fn describe_config(identity: &VehicleIdentity, content: &Content, dialect: &Dialect) -> Table {
    let model = content.serving_model(&identity.model);
    let base = &model.configs[closest_config(model, &identity.config)];
    parts::describe(model, base, identity, dialect)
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

/// Returns the name of the model's configuration that serves `wanted`: the one of that name, or
/// else one with the same kind of gearbox, or else the default.
fn closest_config<'a>(model: &'a Model, wanted: &str) -> &'a String {
    let mut names = model.configs.keys();
    if let Some(exact) = names.find(|name| name.eq_ignore_ascii_case(wanted)) {
        return exact;
    }
    // Names end in the kind of gearbox, such as `_M` or `_A`, which decides what `gear` means.
    let Some(suffix_start) = wanted.rfind('_') else {
        return &model.default_config;
    };
    model
        .config_names_default_first()
        .find(|name| name.ends_with(&wanted[suffix_start..]))
        .unwrap_or(&model.default_config)
}

/// Returns the name in a configuration's path: `854_police_A` for
/// `vehicles/etk800/854_police_A.pc`.
fn config_name(path: &str) -> &str {
    let file_name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    file_name.strip_suffix(".pc").unwrap_or(file_name)
}
