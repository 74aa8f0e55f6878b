//! The user's own Lua, which lies under `lua/` and is laid out as in a mod.

use std::collections::BTreeMap;
use std::path::Path;

use sim_core::VehicleId;
use tcom_capture::text;

use super::{ContentError, is_visible_with_extension, list_dir};

/// How many folders deep below `lua/` modules are looked for.
const MAX_FOLDER_DEPTH: usize = 16;
const MAX_SOURCE_BYTES: u64 = 4 << 20;

/// The two kinds of Lua state, which load their modules from different folders.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LuaStateKind {
    /// The game engine's state.
    Engine,
    /// The state of any vehicle.
    Vehicle,
}

impl LuaStateKind {
    /// Returns the kind of the state of a vehicle, or of the game engine if `owner` is `None`.
    pub fn for_owner(owner: Option<VehicleId>) -> Self {
        if owner.is_some() {
            Self::Vehicle
        } else {
            Self::Engine
        }
    }

    /// Returns the folders that this kind of state searches, in order.
    fn search_folders(self) -> [&'static str; 2] {
        match self {
            Self::Engine => ["lua/ge/", "lua/common/"],
            Self::Vehicle => ["lua/vehicle/", "lua/common/"],
        }
    }
}

/// The sources of the user's Lua modules, by their paths without `.lua`, such as
/// `lua/ge/extensions/my/mod`.
#[derive(Debug, Clone, Default)]
pub struct LuaModules(BTreeMap<String, String>);

/// A module that lies in an `extensions` folder.
struct Extension<'a> {
    /// The path below the `extensions` folder, such as `my/mod`.
    name: &'a str,
    path: &'a String,
    source: &'a String,
}

impl Extension<'_> {
    /// Returns the name of the global that holds the extension once it is loaded.
    fn global_name(&self) -> String {
        // The game doubles a path's own underscores, except in `auto/` (common/extensions.lua).
        match self.name.strip_prefix("auto/") {
            Some(name) => name.replace('/', "_"),
            None => self.name.replace('_', "__").replace('/', "_"),
        }
    }
}

impl LuaModules {
    /// Reads every module below `lua/` in `user_dir`, and checks that it compiles.
    pub(super) fn add_from(&mut self, user_dir: &Path) -> Result<(), ContentError> {
        let mut pending_folders = vec!["lua".to_owned()];
        while let Some(folder) = pending_folders.pop() {
            let dir = user_dir.join(&folder);
            if !dir.is_dir() {
                break;
            }
            let may_descend = folder.matches('/').count() < MAX_FOLDER_DEPTH;
            for path in list_dir(&dir)? {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                if path.is_dir() && may_descend && !name.starts_with('.') {
                    pending_folders.push(format!("{folder}/{name}"));
                } else if is_visible_with_extension(&path, "lua") {
                    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
                    self.0
                        .insert(format!("{folder}/{stem}"), read_source(&path)?);
                }
            }
        }
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the path and the source of the module that `require(name)` loads.
    pub fn find_module(&self, kind: LuaStateKind, name: &str) -> Option<(&String, &String)> {
        let name = name.trim_start_matches('/').replace('.', "/");
        kind.search_folders()
            .into_iter()
            .chain(["lua/", ""])
            .find_map(|folder| self.0.get_key_value(&format!("{folder}{name}")))
    }

    fn extensions(&self, kind: LuaStateKind) -> impl Iterator<Item = Extension<'_>> {
        kind.search_folders().into_iter().flat_map(|folder| {
            self.0.iter().filter_map(move |(path, source)| {
                let name = path.strip_prefix(folder)?.strip_prefix("extensions/")?;
                Some(Extension { name, path, source })
            })
        })
    }

    /// Returns the path and the source of the extension that is loaded into the named global.
    pub fn find_extension(&self, kind: LuaStateKind, global: &str) -> Option<(&String, &String)> {
        self.extensions(kind)
            .find(|found| found.global_name() == global)
            .map(|found| (found.path, found.source))
    }

    /// Returns the global names of the extensions in `auto/`, which a state loads without being
    /// asked (vehicle/main.lua).
    pub fn auto_extension_names(&self, kind: LuaStateKind) -> impl Iterator<Item = String> {
        self.extensions(kind)
            .filter(|found| found.name.starts_with("auto/"))
            .map(|found| found.global_name())
    }

    /// Returns whether a kind of state has any extension in `auto/`.
    pub fn has_auto_extensions(&self, kind: LuaStateKind) -> bool {
        // This runs in every frame, and most worlds have no module at all.
        !self.0.is_empty() && self.auto_extension_names(kind).next().is_some()
    }
}

fn read_source(path: &Path) -> Result<String, ContentError> {
    let source =
        text::read(path, MAX_SOURCE_BYTES).map_err(|cause| ContentError::in_file(path, cause))?;
    // Lua cuts a long chunk name short, so the path is added to its error afterwards.
    sim_lua::check_syntax("", &source).map_err(|cause| ContentError::at_line(path, cause))?;
    Ok(source)
}
