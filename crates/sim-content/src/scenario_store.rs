//! Stores and finds scenarios.
//!
//! A scenario comes from a data file, or a client has created it. A created scenario is kept in the
//! user folder as the game keeps it: an info file `/levels/<level>/scenarios/<name>.json`, with a
//! prefab of its objects beside it (`handleCreateScenario` in ge/extensions/tech/techCore.lua).
//! Release 0.39 puts both into a further folder `<name>`. A created scenario hides a data file's
//! scenario at the same path.

use std::io;

use backend_api::{Notice, NoticeKind};
use tcom_protocol::serde_value::{Plain, read_value};
use tcom_protocol::{Table, Value};

use crate::data_files::Content;
use crate::prefab;
use crate::scenario::{Scenario, check_vehicles};
use crate::scenery::Scenery;
use crate::user_folder::{LevelItemsFile, UserFolder};

const JSON_PREFAB_EXTENSION: &str = ".prefab.json";
const TORQUE_PREFAB_EXTENSION: &str = ".prefab";
/// How deep below a level's `scenarios` folder scenarios are looked for.
const MAX_FOLDER_DEPTH: usize = 4;
/// Maximum number of vehicles, objects and road edges in all the files of one scenario.
const MAX_ITEMS: usize = 1_000_000;

/// The parts of the path of a scenario's info file.
struct InfoPath<'a> {
    level: &'a str,
    /// The whole path without `.json`.
    stem: &'a str,
}

impl<'a> InfoPath<'a> {
    /// Splits `path`, or returns `None` if no info file can lie there.
    fn parse(path: &'a str) -> Option<Self> {
        let mut names = path.trim_start_matches('/').split('/');
        let levels_folder = names.next()?;
        let level = names.next()?;
        let scenarios_folder = names.next()?;
        if !levels_folder.eq_ignore_ascii_case("levels")
            || !scenarios_folder.eq_ignore_ascii_case("scenarios")
            || path.ends_with(JSON_PREFAB_EXTENSION)
        {
            return None;
        }
        let stem = path.strip_suffix(".json")?;
        Some(Self { level, stem })
    }
}

/// Stores a scenario under `path`, replacing any that is there. `is_json` gives the format of
/// `prefab`.
pub fn save(
    folder: &UserFolder,
    path: &str,
    info: &Value,
    prefab: Option<&str>,
    is_json: bool,
) -> io::Result<()> {
    let Some(InfoPath { stem, .. }) = InfoPath::parse(path) else {
        return Err(io::Error::other(
            "that is no name for a level or a scenario; a level's has no '/', and a scenario's \
            does not end in .prefab",
        ));
    };
    // The game wraps the info in a list (ge/extensions/tech/techCore.lua).
    let info = serde_json::to_string(&[Plain(info)])?;
    let Some(prefab) = prefab else {
        return folder.write(&[(path, &info)]);
    };

    // The game deletes an earlier prefab of the other format (ge/extensions/tech/techCore.lua).
    let (extension, other_extension) = if is_json {
        (JSON_PREFAB_EXTENSION, TORQUE_PREFAB_EXTENSION)
    } else {
        (TORQUE_PREFAB_EXTENSION, JSON_PREFAB_EXTENSION)
    };
    folder.write(&[(&format!("{stem}{extension}"), prefab), (path, &info)])?;
    folder.remove(&format!("{stem}{other_extension}"))
}

/// Returns the text of the prefab that lies beside the info file at `path`.
pub fn stored_prefab(folder: &UserFolder, path: &str) -> Option<String> {
    folder.read(&locate_prefab(folder, path)?).ok()
}

/// Returns the paths that the prefab of the info file at `path` may have, the preferred one first.
fn prefab_paths(path: &str) -> Vec<String> {
    let Some(InfoPath { stem, .. }) = InfoPath::parse(path) else {
        return Vec::new();
    };
    vec![
        format!("{stem}{JSON_PREFAB_EXTENSION}"),
        format!("{stem}{TORQUE_PREFAB_EXTENSION}"),
    ]
}

/// Finds the prefab that lies beside the info file at `path`.
fn locate_prefab(folder: &UserFolder, path: &str) -> Option<String> {
    prefab_paths(path)
        .iter()
        .find_map(|prefab_path| folder.locate(prefab_path))
}

/// Removes a created scenario, and returns whether there was one.
pub fn delete(folder: &UserFolder, path: &str) -> io::Result<bool> {
    let Some(path) = locate_info(folder, path) else {
        return Ok(false);
    };
    folder.remove(&path)?;
    for prefab_path in prefab_paths(&path) {
        folder.remove(&prefab_path)?;
    }
    Ok(true)
}

/// Finds the info file of a created scenario, and returns its path as it is spelt on disk.
///
/// Newer games put a scenario into a folder of its own name, so `<name>/<name>.json` also finds
/// `<name>.json`.
fn locate_info(folder: &UserFolder, path: &str) -> Option<String> {
    let found = folder
        .locate(path)
        .or_else(|| folder.locate(&without_own_folder(path)?))?;
    InfoPath::parse(&found).is_some().then_some(found)
}

/// Turns `.../<name>/<name>.json` into `.../<name>.json`. Returns `None` for any other path.
fn without_own_folder(path: &str) -> Option<String> {
    let (parent, file_name) = path.rsplit_once('/')?;
    let flat = format!("{parent}.json");
    flat.ends_with(&format!("/{file_name}")).then_some(flat)
}

/// Finds the scenario of a data file by the path under which it is listed.
pub fn find_in_data_files<'a>(content: &'a Content, path: &str) -> Option<&'a Scenario> {
    let relative_path = path.trim_start_matches('/');
    // The path of a data file's scenario always starts with a slash.
    listed_data_files(content)
        .find(|scenario| scenario.path[1..].eq_ignore_ascii_case(relative_path))
}

/// Returns the data files' scenarios that clients can see.
fn listed_data_files(content: &Content) -> impl Iterator<Item = &Scenario> {
    content
        .scenarios()
        .map(|(_, scenario)| scenario)
        .filter(|scenario| !scenario.is_freeroam)
}

/// Reads the scenario at `path` with its prefabs. Returns `None` if there is no such scenario.
pub fn open(
    content: &Content,
    folder: &UserFolder,
    path: &str,
) -> Option<Result<Scenario, String>> {
    let Some(path) = locate_info(folder, path) else {
        return find_in_data_files(content, path).cloned().map(Ok);
    };
    Some(read_info(content, folder, &path).and_then(|scenario| with_prefabs(folder, scenario)))
}

/// Lists every scenario, sorted by path. Created scenarios come without their prefabs, and so
/// without vehicles.
pub fn list(content: &Content, folder: &UserFolder) -> Vec<Scenario> {
    let mut paths = Vec::new();
    for level in created_levels(folder) {
        let scenarios_folder = format!("/levels/{level}/scenarios");
        collect_info_paths(folder, &scenarios_folder, MAX_FOLDER_DEPTH, &mut paths);
    }

    let mut scenarios = Vec::new();
    for path in &paths {
        match read_info(content, folder, path) {
            Ok(scenario) => scenarios.push(scenario),
            Err(cause) => {
                tracing::warn!("left out of the list: {}", tcom_protocol::printable(&cause));
            }
        }
    }
    scenarios.extend(listed_data_files(content).cloned());

    // The sort is stable, so a created scenario wins over a data file's at the same path.
    scenarios.sort_by(|one, other| one.path.cmp(&other.path));
    scenarios.dedup_by(|later, earlier| later.path == earlier.path);
    scenarios
}

/// Returns the names of the levels that have a folder in the user folder.
pub fn created_levels(folder: &UserFolder) -> impl Iterator<Item = String> {
    folder
        .list("/levels")
        .into_iter()
        .filter(|entry| entry.is_folder)
        .map(|entry| entry.name)
}

/// Reads the scenario that a user means by `name`, which may be a data file's name, the name of a
/// created scenario, or a path.
pub fn find(content: &Content, folder: &UserFolder, name: &str) -> Result<Scenario, String> {
    let lower_name = name.to_lowercase();
    if let Some((_, scenario)) = content.scenarios().find(|(key, _)| **key == lower_name) {
        return Ok(scenario.clone());
    }

    let suffix = format!("/{name}.json");
    let matching_paths: Vec<_> = list(content, folder)
        .into_iter()
        .map(|scenario| scenario.path)
        .filter(|path| path.ends_with(&suffix))
        .collect();
    let path = match matching_paths.as_slice() {
        [] => name,
        [path] => path,
        several => {
            return Err(format!(
                "several scenarios have that name; give one of {}",
                several.join(", ")
            ));
        }
    };

    let Some(opened) = open(content, folder, path) else {
        let names: Vec<_> = content.scenarios().map(|(key, _)| key.as_str()).collect();
        return Err(format!(
            "there is no such scenario; the data files are {}",
            names.join(", ")
        ));
    };
    opened
}

/// Adds the paths of the info files in and below the folder at `path` to `found`.
fn collect_info_paths(folder: &UserFolder, path: &str, depth_left: usize, found: &mut Vec<String>) {
    for entry in folder.list(path) {
        let entry_path = format!("{path}/{}", entry.name);
        if entry.is_folder && depth_left > 0 {
            collect_info_paths(folder, &entry_path, depth_left - 1, found);
        } else if !entry.is_folder && InfoPath::parse(&entry_path).is_some() {
            found.push(entry_path);
        }
    }
}

/// Reads a created scenario's info file, but not its prefabs.
fn read_info(content: &Content, folder: &UserFolder, path: &str) -> Result<Scenario, String> {
    let text = folder
        .read(path)
        .map_err(|error| format!("{path}: {error}"))?;
    let value = read_value(&mut serde_json::Deserializer::from_str(&text))
        .map_err(|error| format!("{path}: {error}"))?;
    let info = match value.as_list().and_then(<[Value]>::first) {
        Some(Value::Table(info)) => info.clone(),
        // Lua does not tell an empty map from an empty list.
        Some(Value::List(items)) if items.is_empty() => Table::default(),
        _ => return Err(format!("{path}: it is not a list that holds one object")),
    };

    let level = InfoPath::parse(path).map_or("", |parsed| parsed.level);
    Ok(Scenario {
        path: path.to_owned(),
        level: content.canonical_level_name(level).to_owned(),
        info,
        ..Scenario::default()
    })
}

/// Adds the prefab beside the info file or, if there is none, the prefabs that the info file lists.
fn with_prefabs(folder: &UserFolder, mut scenario: Scenario) -> Result<Scenario, String> {
    let paths: Vec<String> = match locate_prefab(folder, &scenario.path) {
        Some(path) => vec![path],
        None => {
            let listed = scenario.info["prefabs"].as_list().unwrap_or_default();
            let texts = listed.iter().filter_map(Value::as_text);
            texts.map(str::to_owned).collect()
        }
    };

    for path in paths {
        let Some(path) = folder.locate(&path) else {
            scenario.notices.push(Notice::new(
                NoticeKind::Object,
                format!("prefab '{path}' is missing, and left out"),
            ));
            continue;
        };
        let text = folder
            .read(&path)
            .map_err(|error| format!("{path}: {error}"))?;
        let scenery = read_prefab_into(&mut scenario, &path, &text)?;
        scenario.scenery.append(scenery);
    }
    check_vehicles(&scenario.vehicles)
        .map_err(|error| format!("{}: {}", scenario.path, error.cause))?;
    Ok(scenario)
}

/// Completes a scenario for loading. Adds the items that programs have written into its level,
/// which the game reads at every load, and reads each vehicle's part configuration.
pub fn prepare_for_loading(
    folder: &UserFolder,
    mut scenario: Scenario,
) -> Result<Scenario, String> {
    if scenario.info["flowgraph"].is_truthy() {
        let message = format!(
            "the flowgraph of scenario '{}' is not run, so nothing that it would spawn or do is \
             simulated",
            scenario.path
        );
        scenario.notices.push(Notice::new(NoticeKind::Lua, message));
    }

    for LevelItemsFile { path, text } in folder.read_level_items(&scenario.level) {
        let text = text.map_err(|error| format!("{path}: {error}"))?;
        let scenery = read_prefab_into(&mut scenario, &path, &text)?;
        scenario.level_items.append(scenery);
    }
    check_vehicles(&scenario.vehicles)
        .map_err(|error| format!("{}: {}", scenario.path, error.cause))?;

    for vehicle in &mut scenario.vehicles {
        vehicle
            .request
            .resolve_config(folder)
            .map_err(|cause| format!("{}: {cause}", scenario.path))?;
    }
    Ok(scenario)
}

/// Parses a prefab, and adds its vehicles and notices to `scenario`. Returns its roads and objects,
/// which the caller adds to the scenario's scenery or to its level items.
fn read_prefab_into(scenario: &mut Scenario, path: &str, text: &str) -> Result<Scenery, String> {
    let prefab = prefab::read(text).map_err(|error| format!("{path}:{error}"))?;
    scenario.vehicles.extend(prefab.vehicles);
    scenario.notices.extend(prefab.notices);

    let item_count = scenario.vehicles.len()
        + scenario.scenery.item_count()
        + scenario.level_items.item_count()
        + prefab.scenery.item_count();
    if item_count > MAX_ITEMS {
        return Err(format!(
            "{path}: the files of a scenario may hold {MAX_ITEMS} objects and road edges in all"
        ));
    }
    Ok(prefab.scenery)
}
