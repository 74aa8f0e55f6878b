//! Finds scenarios: those that clients created, kept in the user folder as the game keeps them, and
//! the data files.

use std::io;

use backend_api::{Notice, NoticeKind};
use platform::FolderEntry;
use tcom_protocol::serde_value::{Plain, read_value};
use tcom_protocol::{Table, Value};

use crate::maps::Scenery;
use crate::scenario::{Scenario, check_names};
use crate::{Content, UserFolder, prefab};

const JSON_PREFAB: &str = ".prefab.json";
const TORQUE_PREFAB: &str = ".prefab";
/// How deep below a level's `scenarios` folder scenarios are looked for.
const MAX_FOLDER_DEPTH: usize = 4;

/// Where the game puts a scenario.
pub fn info_path(level: &str, name: &str) -> String {
    format!("/levels/{level}/scenarios/{name}.json")
}

/// The level of an info file's path, and the path without its extension.
fn split(path: &str) -> Option<(&str, &str)> {
    let mut parts = path.trim_start_matches('/').splitn(4, '/');
    let (levels, level, scenarios) = (parts.next()?, parts.next()?, parts.next()?);
    let is_info =
        levels.eq_ignore_ascii_case("levels") && scenarios.eq_ignore_ascii_case("scenarios");
    Some((level, path.strip_suffix(".json")?)).filter(|_| is_info && !path.ends_with(JSON_PREFAB))
}

/// Stores a scenario under `path`, replacing any that is there.
pub fn save(
    folder: &UserFolder,
    path: &str,
    info: &Value,
    prefab: Option<&str>,
    is_json: bool,
) -> io::Result<()> {
    let rule = "that is no name for a level or a scenario; a level's has no '/', and a scenario's does not end in .prefab";
    let (_, stem) = split(path).ok_or_else(|| io::Error::other(rule))?;
    let info = serde_json::to_string(&[Plain(info)])?;
    let Some(prefab) = prefab else {
        return folder.write(&[(path, &info)]);
    };
    let (own, other) = if is_json {
        (JSON_PREFAB, TORQUE_PREFAB)
    } else {
        (TORQUE_PREFAB, JSON_PREFAB)
    };
    folder.write(&[(&format!("{stem}{own}"), prefab), (path, &info)])?;
    folder.remove(&format!("{stem}{other}"))
}

/// The text of the prefab that lies beside an info file.
pub fn stored_prefab(folder: &UserFolder, path: &str) -> Option<String> {
    folder
        .read(&prefabs_beside(path).find_map(|prefab| folder.locate(&prefab))?)
        .ok()
}

fn prefabs_beside(path: &str) -> impl Iterator<Item = String> {
    let stem = split(path).map(|(_, stem)| stem);
    stem.into_iter()
        .flat_map(|stem| [JSON_PREFAB, TORQUE_PREFAB].map(|extension| format!("{stem}{extension}")))
}

/// Removes a created scenario, and says whether there was one.
pub fn delete(folder: &UserFolder, path: &str) -> io::Result<bool> {
    let Some(path) = locate(folder, path) else {
        return Ok(false);
    };
    folder.remove(&path)?;
    prefabs_beside(&path)
        .try_for_each(|prefab| folder.remove(&prefab))
        .map(|()| true)
}

/// Newer games put a scenario into a folder of its own name, so `<name>/<name>.json` also finds
/// `<name>.json`.
fn locate(folder: &UserFolder, path: &str) -> Option<String> {
    let without_own_folder = || {
        let (outer, file) = path.rsplit_once('/')?;
        let flat = format!("{outer}.json");
        folder
            .locate(&flat)
            .filter(|_| flat.ends_with(&format!("/{file}")))
    };
    folder
        .locate(path)
        .or_else(without_own_folder)
        .filter(|path| split(path).is_some())
}

/// The scenario of a data file that is listed under `path`.
pub fn stock<'a>(content: &'a Content, path: &str) -> Option<&'a Scenario> {
    let is_at_path = |scenario: &&Scenario| {
        scenario.path[1..].eq_ignore_ascii_case(path.trim_start_matches('/'))
    };
    listed_stock(content).find(is_at_path)
}

fn listed_stock(content: &Content) -> impl Iterator<Item = &Scenario> {
    content
        .scenarios()
        .map(|(_, scenario)| scenario)
        .filter(|scenario| !scenario.is_freeroam)
}

/// The whole scenario at `path`, or why it cannot be read. `None` if there is none.
pub fn open(
    content: &Content,
    folder: &UserFolder,
    path: &str,
) -> Option<Result<Scenario, String>> {
    let Some(path) = locate(folder, path) else {
        return stock(content, path).cloned().map(Ok);
    };
    Some(read_info(content, folder, &path).and_then(|scenario| with_prefabs(folder, scenario)))
}

/// Every scenario, by path. Created ones come without their vehicles.
pub fn list(content: &Content, folder: &UserFolder) -> Vec<Scenario> {
    let mut paths = Vec::new();
    for level in created_levels(folder) {
        collect_info_paths(
            folder,
            &format!("/levels/{level}/scenarios"),
            MAX_FOLDER_DEPTH,
            &mut paths,
        );
    }
    let readable = |path: &String| {
        let skipped = |cause: &String| {
            tracing::warn!("left out of the list: {}", tcom_protocol::printable(cause))
        };
        read_info(content, folder, path).inspect_err(skipped).ok()
    };
    let mut scenarios: Vec<_> = paths
        .iter()
        .filter_map(readable)
        .chain(listed_stock(content).cloned())
        .collect();
    scenarios.sort_by(|one, other| one.path.cmp(&other.path));
    scenarios.dedup_by(|later, earlier| later.path == earlier.path);
    scenarios
}

/// The levels that have a folder in the user folder.
pub fn created_levels(folder: &UserFolder) -> impl Iterator<Item = String> {
    folder
        .list("/levels")
        .into_iter()
        .filter(|entry| entry.is_folder)
        .map(|entry| entry.name)
}

/// The scenario that a user means by `name`: a data file's name, a path, or the name of a created
/// scenario.
pub fn find(content: &Content, folder: &UserFolder, name: &str) -> Result<Scenario, String> {
    if let Some((_, scenario)) = content
        .scenarios()
        .find(|(key, _)| **key == name.to_lowercase())
    {
        return Ok(scenario.clone());
    }
    let created = list(content, folder)
        .into_iter()
        .map(|scenario| scenario.path);
    let paths: Vec<_> = created
        .filter(|path| path.ends_with(&format!("/{name}.json")))
        .collect();
    if paths.len() > 1 {
        return Err(format!(
            "several scenarios have that name; give one of {}",
            paths.join(", ")
        ));
    }
    open(content, folder, paths.first().map_or(name, String::as_str)).unwrap_or_else(|| {
        let names: Vec<_> = content.scenarios().map(|(key, _)| key.as_str()).collect();
        Err(format!(
            "there is no such scenario; the data files are {}",
            names.join(", ")
        ))
    })
}

fn collect_info_paths(folder: &UserFolder, path: &str, depth_left: usize, found: &mut Vec<String>) {
    for FolderEntry {
        name, is_folder, ..
    } in folder.list(path)
    {
        let path = format!("{path}/{name}");
        if is_folder && depth_left > 0 {
            collect_info_paths(folder, &path, depth_left - 1, found);
        } else if !is_folder && split(&path).is_some() {
            found.push(path);
        }
    }
}

fn read_info(content: &Content, folder: &UserFolder, path: &str) -> Result<Scenario, String> {
    let text = folder
        .read(path)
        .map_err(|error| format!("{path}: {error}"))?;
    let value = read_value(&mut serde_json::Deserializer::from_str(&text))
        .map_err(|error| format!("{path}: {error}"))?;
    let info = match value.as_list().and_then(<[Value]>::first) {
        Some(Value::Table(info)) => info.clone(),
        Some(Value::List(empty)) if empty.is_empty() => Table::default(),
        _ => return Err(format!("{path}: it is not a list that holds one object")),
    };
    let level = content
        .level_name(split(path).map_or("", |(level, _)| level))
        .to_owned();
    Ok(Scenario {
        path: path.to_owned(),
        level,
        info,
        ..Scenario::default()
    })
}

/// Adds the prefab beside the info file or, if there is none, those that the info file lists.
fn with_prefabs(folder: &UserFolder, mut scenario: Scenario) -> Result<Scenario, String> {
    let listed = scenario.info["prefabs"]
        .as_list()
        .unwrap_or_default()
        .iter()
        .filter_map(Value::as_text);
    let paths: Vec<String> =
        match prefabs_beside(&scenario.path).find_map(|path| folder.locate(&path)) {
            Some(beside) => vec![beside],
            None => listed.map(str::to_owned).collect(),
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
        let scenery = add_vehicles(&mut scenario, &path, &text)?;
        scenario.scenery.append(scenery);
    }
    check_names(&scenario.vehicles).map_err(|(_, cause)| format!("{}: {cause}", scenario.path))?;
    Ok(scenario)
}

/// Adds what programs have written into the level itself, which the game reads at every load.
pub fn with_level_items(folder: &UserFolder, mut scenario: Scenario) -> Result<Scenario, String> {
    for (path, text) in folder.level_items(&scenario.level) {
        let scenery = add_vehicles(
            &mut scenario,
            &path,
            &text.map_err(|error| format!("{path}: {error}"))?,
        )?;
        scenario.level_items.append(scenery);
    }
    check_names(&scenario.vehicles).map_err(|(_, cause)| format!("{}: {cause}", scenario.path))?;
    let resolved = scenario
        .vehicles
        .iter_mut()
        .try_for_each(|plan| plan.order.resolve(folder));
    resolved.map_err(|cause| format!("{}: {cause}", scenario.path))?;
    Ok(scenario)
}

/// Gives the rest of the prefab.
fn add_vehicles(scenario: &mut Scenario, path: &str, text: &str) -> Result<Scenery, String> {
    const MAX_ITEMS: usize = 1_000_000;
    let prefab = prefab::read(text).map_err(|error| format!("{path}:{error}"))?;
    scenario.vehicles.extend(prefab.vehicles);
    scenario.notices.extend(prefab.notices);
    let items: usize = [&scenario.scenery, &scenario.level_items, &prefab.scenery]
        .map(Scenery::items)
        .iter()
        .sum();
    if items + scenario.vehicles.len() > MAX_ITEMS {
        return Err(format!(
            "{path}: the files of a scenario may hold {MAX_ITEMS} objects and road edges in all"
        ));
    }
    Ok(prefab.scenery)
}
