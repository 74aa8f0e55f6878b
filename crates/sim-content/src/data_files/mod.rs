//! Vehicles, levels and scenarios as data: the stock files of `scenarios/`, and the user's own
//! files in the same format.
//!
//! [`Content::load`] first reads the user's Lua (`lua_modules`). It then reads the vehicles
//! (`vehicle_model`), the levels (`level_file`) and last the scenarios (`scenario_file`), which
//! refer to levels by name. Each reader gets a `DataFile`, which parses the TOML and turns a span
//! in it into an error with a line number. A [`Level`] builds its static scene when it is first
//! needed.
//!
//! The doc comments of the types that derive `JsonSchema` are published in `docs/schemas`, and the
//! test in `schema` keeps those files up to date.

mod file;
mod ground_model;
mod level;
mod level_file;
mod lua_modules;
mod numbers;
mod scenario_file;
#[cfg(test)]
mod schema;
mod vehicle_model;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use include_dir::{Dir, include_dir};
use tcom_protocol::lint;

pub use file::ContentError;
use file::{DataFile, FileOrigin};
pub use level::Level;
pub use lua_modules::{LuaModules, LuaStateKind};
pub use vehicle_model::VehicleModel;

use crate::scenario::Scenario;

static STOCK_FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../scenarios");

/// The model that serves any model without a data file.
const STAND_IN_MODEL: &str = "etk800";

const NOT_A_SCENARIO_HINT: &str = "; each *.toml of this folder is read as a scenario, so move a \
    level to levels/, a vehicle to vehicles/, and any other file out";

/// The kinds of TOML data file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FileKind {
    Vehicle,
    Level,
    Scenario,
}

impl FileKind {
    /// Returns the folder that holds the files of this kind. Scenarios lie at the top.
    fn subfolder(self) -> Option<&'static str> {
        match self {
            Self::Vehicle => Some("vehicles"),
            Self::Level => Some("levels"),
            Self::Scenario => None,
        }
    }
}

/// All data files, each stored under its name in lower case.
#[derive(Debug, Clone, Default)]
pub struct Content {
    models: BTreeMap<String, VehicleModel>,
    levels: BTreeMap<String, Arc<Level>>,
    scenarios: BTreeMap<String, Scenario>,
    /// The user's own Lua.
    pub lua_modules: LuaModules,
}

impl Content {
    /// Loads the stock files, then the files in `user_dir`, and then the files in `uploads`. A file
    /// replaces any earlier one of the same name.
    pub fn load(user_dir: Option<&Path>, uploads: Option<&Path>) -> Result<Self, ContentError> {
        let mut dirs = Vec::new();
        if let Some(dir) = user_dir {
            dirs.push((dir, FileOrigin::User));
        }
        if let Some(dir) = uploads {
            dirs.push((dir, FileOrigin::Upload));
        }

        let mut content = Self::default();
        for (dir, _) in &dirs {
            content.lua_modules.add_from(dir)?;
        }
        let mut has_user_files = !content.lua_modules.is_empty();
        for kind in [FileKind::Vehicle, FileKind::Level, FileKind::Scenario] {
            content.add_stock_files(kind)?;
            for &(dir, origin) in &dirs {
                for path in list_data_files(dir, kind)? {
                    let file = DataFile::read(&path, origin)?;
                    content
                        .add(kind, &file)
                        .map_err(|error| with_wrong_folder_hint(error, kind, dir, &file))?;
                    has_user_files = true;
                }
            }
        }

        if let Some(dir) = user_dir
            && !has_user_files
        {
            tracing::warn!(
                "{} holds no *.toml, vehicles/*.toml, levels/*.toml or lua/{}",
                dir.display(),
                too_deep_hint(dir)
            );
        }
        Ok(content)
    }

    fn add_stock_files(&mut self, kind: FileKind) -> Result<(), ContentError> {
        let subfolder = kind.subfolder().and_then(|name| STOCK_FILES.get_dir(name));
        for file in subfolder.unwrap_or(&STOCK_FILES).files() {
            if is_visible_with_extension(file.path(), "toml") {
                let text = file.contents_utf8().unwrap_or_default();
                self.add(kind, &DataFile::new(file.path(), text, FileOrigin::Stock))?;
            }
        }
        Ok(())
    }

    fn add(&mut self, kind: FileKind, file: &DataFile) -> Result<(), ContentError> {
        let key = file.name.to_lowercase();
        match kind {
            FileKind::Vehicle => {
                self.models.insert(key, vehicle_model::read(file)?);
            }
            FileKind::Level => {
                self.levels.insert(key, Arc::new(level_file::read(file)?));
            }
            FileKind::Scenario => {
                let mut scenario = scenario_file::read(file)?;
                scenario.level = self.canonical_level_name(&scenario.level).to_owned();
                self.scenarios.insert(key, scenario);
            }
        }
        Ok(())
    }

    /// Finds a model by its name or by an alias, ignoring case.
    pub(crate) fn model(&self, name: &str) -> Option<&VehicleModel> {
        self.models
            .get(&name.to_lowercase())
            .or_else(|| self.models().find(|model| model.has_alias(name)))
    }

    /// Returns the named model, or the stand-in model if the name has no data file.
    pub fn model_or_stand_in(&self, name: &str) -> &VehicleModel {
        self.model(name)
            .unwrap_or_else(|| &self.models[STAND_IN_MODEL])
    }

    /// Returns all models, sorted by their names in lower case.
    pub fn models(&self) -> impl Iterator<Item = &VehicleModel> {
        self.models.values()
    }

    /// Finds a level by its name, ignoring case.
    pub fn level(&self, name: &str) -> Option<&Arc<Level>> {
        self.levels.get(&name.to_lowercase())
    }

    /// Returns a level's name as its data file spells it, or `name` if it has no data file.
    pub(crate) fn canonical_level_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.level(name).map_or(name, |level| &level.name)
    }

    /// Returns all levels, sorted by their names in lower case.
    pub fn levels(&self) -> impl Iterator<Item = &Arc<Level>> {
        self.levels.values()
    }

    /// Returns the message that a level has no data file.
    pub fn missing_level_message(&self, name: &str) -> String {
        let known_names = self.levels().map(|level| level.name.as_str());
        missing_file_message("level", name, known_names)
    }

    /// Returns the message that a model has no data file.
    pub(crate) fn missing_model_message(&self, name: &str) -> String {
        let known_names = self.models().map(|model| model.key.as_str());
        missing_file_message("model", name, known_names)
    }

    /// Returns each scenario with the name of its file in lower case.
    pub(crate) fn scenarios(&self) -> impl Iterator<Item = (&String, &Scenario)> {
        self.scenarios.iter()
    }
}

/// Says that `name` has no data file, and suggests a known name that is close to it.
fn missing_file_message<'a>(
    kind: &str,
    name: &str,
    known_names: impl Iterator<Item = &'a str>,
) -> String {
    let suggestion = match lint::nearest_name(name, known_names) {
        Some(nearest) => format!(" (is it '{nearest}'?)"),
        None => String::new(),
    };
    format!("{kind} '{name}' has no data file{suggestion}")
}

/// Returns whether a file has `extension`, in any case, and is not hidden. Editors and archivers
/// leave hidden files beside the user's.
fn is_visible_with_extension(path: &Path, extension: &str) -> bool {
    let is_hidden = path
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let has_extension = path
        .extension()
        .is_some_and(|actual| actual.eq_ignore_ascii_case(extension));
    has_extension && !is_hidden
}

fn list_dir(dir: &Path) -> Result<Vec<PathBuf>, ContentError> {
    let unreadable = |error| {
        ContentError::in_file(dir, platform::with_path_hint(error)).with_hint(too_deep_hint(dir))
    };
    let mut paths = Vec::new();
    for entry in std::fs::read_dir(dir).map_err(unreadable)? {
        paths.push(entry.map_err(unreadable)?.path());
    }
    Ok(paths)
}

/// Lists the user's files of one kind, sorted. The name of their subfolder may be in any case.
fn list_data_files(dir: &Path, kind: FileKind) -> Result<Vec<PathBuf>, ContentError> {
    let mut paths = list_dir(dir)?;
    if let Some(subfolder) = kind.subfolder() {
        let found = paths.iter().find(|path| {
            path.file_name()
                .is_some_and(|name| name.eq_ignore_ascii_case(subfolder))
        });
        let Some(found) = found else {
            return Ok(Vec::new());
        };
        paths = list_dir(found)?;
    }
    paths.retain(|path| is_visible_with_extension(path, "toml"));
    paths.sort();
    Ok(paths)
}

/// Adds a hint to the error of a file that was read as a scenario, but may be something else.
fn with_wrong_folder_hint(
    error: ContentError,
    kind: FileKind,
    dir: &Path,
    file: &DataFile,
) -> ContentError {
    if kind != FileKind::Scenario {
        return error;
    }
    let hint = too_deep_hint(dir);
    if hint.is_empty() && file.lacks_key("level") {
        error.with_hint(NOT_A_SCENARIO_HINT)
    } else {
        error.with_hint(hint)
    }
}

/// Returns the hint for a `--scenarios` that points one step too deep, or else an empty string.
fn too_deep_hint(dir: &Path) -> &'static str {
    let name = dir.file_name().unwrap_or_default().to_ascii_lowercase();
    if dir.is_file() {
        "; give the folder that holds this file, or its levels/ or vehicles/"
    } else if matches!(name.to_str(), Some("levels" | "vehicles" | "lua")) {
        "; give --scenarios the folder above this one"
    } else {
        ""
    }
}
