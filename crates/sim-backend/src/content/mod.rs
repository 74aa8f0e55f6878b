//! Vehicles, levels and scenarios as data: the files of `scenarios/`, and the user's own in the
//! same form.

mod file;
mod level;
mod model;
mod modules;
mod numbers;
mod scenario;
#[cfg(test)]
mod schema;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use include_dir::{Dir, include_dir};
use tcom_protocol::lint;

pub use file::ContentError;
use file::{DataFile, Source};
pub use level::Level;
pub use model::Model;
pub use modules::{Modules, Side};

use crate::scenario::Scenario;

static STOCK: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../scenarios");

/// Serves any model that has no data file.
const STAND_IN_MODEL: &str = "etk800";

const NO_SCENARIO_ADVICE: &str = "; each *.toml of this folder is read as a scenario, so move a level to levels/, a \
    vehicle to vehicles/, and any other file out";

/// All data files, each by its name in lower case.
#[derive(Debug, Clone, Default)]
pub struct Content {
    models: BTreeMap<String, Model>,
    levels: BTreeMap<String, Arc<Level>>,
    scenarios: BTreeMap<String, Scenario>,
    pub(crate) modules: Modules,
}

impl Content {
    /// The stock files, then those in `user_dir`, then those that were uploaded. Each replaces any
    /// of its name.
    pub fn load(user_dir: Option<&Path>, uploads: Option<&Path>) -> Result<Self, ContentError> {
        let mut content = Self::default();
        let dirs = || {
            [(user_dir, Source::User), (uploads, Source::Upload)]
                .into_iter()
                .filter_map(|(dir, source)| Some((dir?, source)))
        };
        dirs().try_for_each(|(dir, _)| content.modules.add_from(dir))?;
        let mut found_own = !content.modules.is_empty();
        for folder in ["vehicles", "levels", ""] {
            let stock = STOCK.get_dir(folder).unwrap_or(&STOCK).files();
            for file in stock.filter(|file| has_ending(file.path(), "toml")) {
                let text = file.contents_utf8().unwrap_or_default();
                content.add(folder, &DataFile::new(file.path(), text, Source::Stock))?;
            }
            for (dir, source) in dirs() {
                for path in own_files(dir, folder)? {
                    let file = DataFile::read(&path, source)?;
                    content
                        .add(folder, &file)
                        .map_err(|error| match advice(dir) {
                            _ if !folder.is_empty() => error,
                            "" if file.lacks("level") => error.with_advice(NO_SCENARIO_ADVICE),
                            advice => error.with_advice(advice),
                        })?;
                    found_own = true;
                }
            }
        }
        if let Some(dir) = user_dir.filter(|_| !found_own) {
            tracing::warn!(
                "{} holds no *.toml, vehicles/*.toml, levels/*.toml or lua/{}",
                dir.display(),
                advice(dir)
            );
        }
        Ok(content)
    }

    fn add(&mut self, folder: &str, file: &DataFile) -> Result<(), ContentError> {
        let key = file.name.to_lowercase();
        match folder {
            "vehicles" => drop(self.models.insert(key, model::read(file)?)),
            "levels" => drop(self.levels.insert(key, Arc::new(level::read(file)?))),
            _ => {
                let mut scenario = scenario::read(file)?;
                scenario.level = self.level_name(&scenario.level).to_owned();
                self.scenarios.insert(key, scenario);
            }
        }
        Ok(())
    }

    /// The model of that name or alias, in any case.
    pub(crate) fn model(&self, name: &str) -> Option<&Model> {
        let by_alias = || {
            self.models().find(|model| {
                model
                    .aliases
                    .iter()
                    .any(|alias| alias.eq_ignore_ascii_case(name))
            })
        };
        self.models.get(&name.to_lowercase()).or_else(by_alias)
    }

    /// That model, or else the one that stands in for it.
    pub(crate) fn serving_model(&self, name: &str) -> &Model {
        self.model(name)
            .unwrap_or_else(|| &self.models[STAND_IN_MODEL])
    }

    pub(crate) fn models(&self) -> impl Iterator<Item = &Model> {
        self.models.values()
    }

    /// The level of that name, in any case.
    pub(crate) fn level(&self, name: &str) -> Option<&Arc<Level>> {
        self.levels.get(&name.to_lowercase())
    }

    /// A level's name as its data file spells it, if it has one.
    pub(crate) fn level_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.level(name).map_or(name, |level| &level.name)
    }

    pub(crate) fn levels(&self) -> impl Iterator<Item = &Arc<Level>> {
        self.levels.values()
    }

    /// Says that a level has no data file.
    pub(crate) fn missing_level(&self, name: &str) -> String {
        missing(
            "level",
            name,
            self.levels().map(|level| level.name.as_str()),
        )
    }

    /// Says that a model has no data file.
    pub(crate) fn missing_model(&self, name: &str) -> String {
        missing("model", name, self.models().map(|model| model.key.as_str()))
    }

    /// The scenarios, each with the name of its file in lower case.
    pub(crate) fn scenarios(&self) -> impl Iterator<Item = (&String, &Scenario)> {
        self.scenarios.iter()
    }
}

fn missing<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let guess = lint::nearest_name(name, known)
        .map(|meant| format!(" (is it '{meant}'?)"))
        .unwrap_or_default();
    format!("{kind} '{name}' has no data file{guess}")
}

/// Hidden files are left out: editors and archivers drop their own beside the user's.
fn has_ending(path: &Path, ending: &str) -> bool {
    let is_hidden = path
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !is_hidden
        && path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case(ending))
}

fn list(dir: &Path) -> Result<Vec<PathBuf>, ContentError> {
    let paths =
        std::fs::read_dir(dir).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    paths.map_err(|error| {
        ContentError::in_file(dir, platform::with_path_hint(error)).with_advice(advice(dir))
    })
}

/// For a `--scenarios` that points one step too deep.
fn advice(dir: &Path) -> &'static str {
    match dir.file_name().map(|name| name.to_ascii_lowercase()) {
        _ if dir.is_file() => "; give the folder that holds this file, or its levels/ or vehicles/",
        Some(name) if ["levels", "vehicles", "lua"].iter().any(|own| name == *own) => {
            "; give --scenarios the folder above this one"
        }
        _ => "",
    }
}

fn own_files(dir: &Path, folder: &str) -> Result<Vec<PathBuf>, ContentError> {
    let mut paths = list(dir)?;
    if !folder.is_empty() {
        let found = paths.iter().find(|path| {
            path.file_name()
                .is_some_and(|name| name.eq_ignore_ascii_case(folder))
        });
        paths = found.map_or(Ok(Vec::new()), |folder| list(folder))?;
    }
    paths.retain(|path| has_ending(path, "toml"));
    paths.sort();
    Ok(paths)
}
