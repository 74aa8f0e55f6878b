//! A vehicle as a client or a file asks for it, and how that is matched to a data file.

use std::collections::BTreeMap;
use std::sync::Arc;

use backend_api::{Notice, NoticeKind};
use sim_core::VehicleSpec;
use sim_core::vehicle::VehicleIdentity;
use tcom_protocol::{Dialect, Table, Value};

use crate::content::Model;
use crate::{Content, UserFolder, lua, parts, prefab};

#[derive(Debug, Clone, Default)]
pub struct VehicleOrder {
    pub name: String,
    pub model: String,
    /// A configuration's name, the path of its `.pc` file, or a Lua table as text.
    pub config: Option<String>,
    /// Whether that needs no data file, since its parts are given.
    pub is_config_resolved: bool,
    pub parts: BTreeMap<String, String>,
    pub tuning: BTreeMap<String, f64>,
    pub license: Option<String>,
    pub paint: Option<[f64; 4]>,
}

impl VehicleOrder {
    /// The order for the same vehicle again.
    pub fn again(identity: &VehicleIdentity) -> Self {
        let VehicleIdentity {
            name,
            model,
            config,
            parts,
            tuning,
            license,
            paint,
            ..
        } = identity.clone();
        Self {
            name,
            model,
            config: Some(config),
            is_config_resolved: true,
            parts,
            tuning,
            license,
            paint,
        }
    }

    /// Takes a configuration in any form that clients send. The error says what is wrong with it.
    pub fn configure(&mut self, config: &Value, folder: &UserFolder) -> Result<(), String> {
        match (config, config.as_text().map(str::trim)) {
            (Value::Nil, _) | (_, Some("")) => Ok(()),
            (_, Some(table)) if table.starts_with('{') => {
                self.config.take_if(|config| config.trim() == table);
                self.take_table(
                    &lua::read_constructor(table)
                        .map_err(|cause| format!("is no Lua table: {cause}"))?,
                    folder,
                )
            }
            (_, Some(path)) => self.take_file(path, folder),
            (Value::Table(_) | Value::EmptyMap, _) => self.take_table(config, folder),
            (Value::List(items), _) if items.is_empty() => Ok(()),
            _ => Err("must be a map or the path of a .pc file".to_owned()),
        }
    }

    /// Reads what [`Self::config`] stands for.
    pub fn resolve(&mut self, folder: &UserFolder) -> Result<(), String> {
        let configured = self.configure(&self.config.clone().into(), folder);
        configured.map_err(|rule| format!("the part configuration of '{}' {rule}", self.name))
    }

    /// A file in the user folder wins over a data file's configuration of that name, as a mod's
    /// does in the game.
    fn take_file(&mut self, path: &str, folder: &UserFolder) -> Result<(), String> {
        (self.config, self.parts, self.tuning) =
            (Some(path.to_owned()), BTreeMap::new(), BTreeMap::new());
        let own = Some(path)
            .filter(|path| path.ends_with(".pc"))
            .and_then(|path| folder.locate(path));
        self.is_config_resolved = own.is_some();
        let Some(own) = own else { return Ok(()) };
        let text = folder.read(&own).map_err(|error| error.to_string());
        let file = text.and_then(|text| tcom_protocol::literal::read(text.as_bytes()));
        self.take_choices(
            &file
                .map_err(|cause| format!("cannot be read from {own}: {cause}"))?
                .into(),
        )
    }

    fn take_table(&mut self, config: &Value, folder: &UserFolder) -> Result<(), String> {
        let own = self.config.as_deref().map(config_name);
        if let Some(path) = config["partConfigFilename"]
            .as_text()
            .filter(|path| Some(config_name(path)) != own)
        {
            self.take_file(path, folder)?;
        }
        self.take_choices(config)
    }

    fn take_choices(&mut self, config: &Value) -> Result<(), String> {
        const MAX_VARIABLES: usize = 4096;
        self.parts = parts::chosen(config)?.unwrap_or(std::mem::take(&mut self.parts));
        if config["vars"].is_truthy() {
            let variable = |(name, value): &(Value, Value)| {
                Some((
                    name.as_text()?.to_owned(),
                    value.as_number().filter(|value| value.is_finite())?,
                ))
            };
            let all = Some(config["vars"].entries()).filter(|all| all.len() <= MAX_VARIABLES);
            self.tuning = all
                .and_then(|all| all.iter().map(variable).collect())
                .ok_or(format!(
                    "must have at most {MAX_VARIABLES} vars, each a finite number"
                ))?;
        }
        let paint = config["paints"].as_list().and_then(<[Value]>::first);
        self.paint = paint
            .and_then(|paint| prefab::paint(&paint["baseColor"]))
            .or(self.paint);
        self.license = config["licenseName"]
            .as_text()
            .map(str::to_owned)
            .or(self.license.take());
        Ok(())
    }

    /// The vehicle that serves this order, and notices of how it is not the one asked for.
    pub fn fill(&self, content: &Content) -> (VehicleIdentity, Arc<VehicleSpec>, Vec<Notice>) {
        let model = content.serving_model(&self.model);
        let asked = self
            .config
            .as_deref()
            .map(str::trim)
            .filter(|config| !config.is_empty());
        let wanted = asked.map_or(model.default_config.as_str(), config_name);
        let Self {
            name,
            parts,
            tuning,
            license,
            paint,
            ..
        } = self.clone();
        let (config, shows_parts) = (wanted.to_owned(), false);
        let identity = VehicleIdentity {
            name,
            model: self.model.clone(),
            config,
            parts,
            tuning,
            shows_parts,
            license,
            paint,
        };

        let served = served_config(model, wanted);
        let mut notices = Vec::new();
        if content.model(&self.model).is_none() {
            notices.push(Notice::new(
                NoticeKind::Model,
                content.missing_model(&self.model),
            ));
        } else if !self.is_config_resolved && !served.eq_ignore_ascii_case(wanted) {
            notices.push(Notice::new(
                NoticeKind::Config,
                format!("configuration '{wanted}' is in no data file"),
            ));
        }
        let (spec, vain) = parts::assemble(model, &model.configs[served], &identity);
        notices.extend(
            vain.iter().map(|vain| {
                Notice::new(NoticeKind::Config, format!("stored, to no effect: {vain}"))
            }),
        );
        (identity, spec, notices)
    }
}

/// A vehicle's configuration, as a client of that dialect reads it.
pub fn describe_config(identity: &VehicleIdentity, content: &Content, dialect: &Dialect) -> Table {
    let model = content.serving_model(&identity.model);
    parts::describe(
        model,
        &model.configs[served_config(model, &identity.config)],
        identity,
        dialect,
    )
}

fn served_config<'a>(model: &'a Model, wanted: &str) -> &'a String {
    let exact = model
        .configs
        .keys()
        .find(|name| name.eq_ignore_ascii_case(wanted));
    // Names end in the kind of gearbox, which decides what `gear` means.
    let suffix = wanted.rfind('_').map_or("\0", |start| &wanted[start..]);
    let alike = || {
        [&model.default_config]
            .into_iter()
            .chain(model.configs.keys())
            .find(|name| name.ends_with(suffix))
    };
    exact.or_else(alike).unwrap_or(&model.default_config)
}

/// `854_police_A` for `vehicles/etk800/854_police_A.pc`.
fn config_name(path: &str) -> &str {
    let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
    file.strip_suffix(".pc").unwrap_or(file)
}
