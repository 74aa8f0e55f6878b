//! The user's own Lua, under `lua/`, laid out as in a mod.

use std::collections::BTreeMap;
use std::path::Path;

use tcom_capture::text;

use super::ContentError;
use crate::lua;

/// The two kinds of Lua state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Engine,
    Vehicle,
}

impl Side {
    pub fn of(owner: lua::Owner) -> Self {
        if owner.is_some() {
            Self::Vehicle
        } else {
            Self::Engine
        }
    }

    fn folders(self) -> [&'static str; 2] {
        [
            if self == Self::Engine {
                "lua/ge/"
            } else {
                "lua/vehicle/"
            },
            "lua/common/",
        ]
    }
}

/// Sources by their paths, such as `lua/ge/extensions/my/mod`, without the ending.
#[derive(Debug, Clone, Default)]
pub struct Modules(BTreeMap<String, String>);

impl Modules {
    pub(super) fn add_from(&mut self, user_dir: &Path) -> Result<(), ContentError> {
        const MAX_DEPTH: usize = 16;
        let mut folders = vec!["lua".to_owned()];
        while let Some(folder) = folders
            .pop()
            .filter(|folder| user_dir.join(folder).is_dir())
        {
            for path in super::list(&user_dir.join(&folder))? {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                if path.is_dir()
                    && folder.matches('/').count() < MAX_DEPTH
                    && !name.starts_with('.')
                {
                    folders.push(format!("{folder}/{name}"));
                } else if super::has_ending(&path, "lua") {
                    let key = format!(
                        "{folder}/{}",
                        path.file_stem().unwrap_or_default().to_string_lossy()
                    );
                    self.0.insert(key, read(&path)?);
                }
            }
        }
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The path and the source of what `require` means by that name.
    pub fn required(&self, side: Side, name: &str) -> Option<(&String, &String)> {
        let name = name.trim_start_matches('/').replace('.', "/");
        side.folders()
            .into_iter()
            .chain(["lua/", ""])
            .find_map(|folder| self.0.get_key_value(&format!("{folder}{name}")))
    }

    /// Each with its path below its `extensions` folder, its whole path and its source.
    fn extensions(&self, side: Side) -> impl Iterator<Item = (&str, (&String, &String))> {
        side.folders().into_iter().flat_map(|folder| {
            self.0.iter().filter_map(move |module| {
                Some((
                    module.0.strip_prefix(folder)?.strip_prefix("extensions/")?,
                    module,
                ))
            })
        })
    }

    /// The path and the source of the extension that is the global of that name.
    pub fn extension(&self, side: Side, global: &str) -> Option<(&String, &String)> {
        self.extensions(side)
            .find(|(path, _)| global_name(path) == global)
            .map(|(_, module)| module)
    }

    /// The globals of those that are loaded without being asked for.
    pub fn automatic(&self, side: Side) -> impl Iterator<Item = String> {
        self.extensions(side)
            .filter(|(path, _)| path.starts_with("auto/"))
            .map(|(path, _)| global_name(path))
    }

    pub fn has_automatic(&self, side: Side) -> bool {
        // Each frame asks, and most worlds have no module at all.
        !self.0.is_empty() && self.automatic(side).next().is_some()
    }
}

fn global_name(path: &str) -> String {
    path.strip_prefix("auto/").unwrap_or(path).replace('/', "_")
}

fn read(path: &Path) -> Result<String, ContentError> {
    const MAX_BYTES: u64 = 4 << 20;
    let source = text::read(path, MAX_BYTES).map_err(|cause| ContentError::in_file(path, cause))?;
    // Lua cuts a long name short, so the path is put in afterwards.
    lua::check_syntax("", &source)
        .map(|()| source)
        .map_err(|cause| ContentError::at_line(path, cause))
}
