//! Levels, and the life cycle of a scenario.

use std::collections::BTreeMap;

use tcom_protocol::requests::{CreateScenario, DeleteScenario, GetScenarios, LoadScenario};
use tcom_protocol::{Failure, Notice, NoticeKind, Table, Value, table};

use super::{Context, Handler, Results};
use crate::content::Level;
use crate::game::Loaded;
use crate::scenario::Scenario;
use crate::{Content, Installation, scenario_store};

pub(super) const ALL: &[(&str, Handler)] = &[
    ("GetLevels", levels),
    ("GetScenarios", scenarios),
    ("GetCurrentScenario", current_scenario),
    ("GetScenarioName", scenario_name),
    ("GameStateRequest", game_state),
    ("CreateScenario", create),
    ("DeleteScenario", delete),
    ("LoadScenario", load),
    ("StartScenario", start),
    ("RestartScenario", restart),
    ("StopScenario", stop),
];

const NO_SCENARIO: &str = "No scenario loaded.";

fn describe_level(content: &Content, name: &str) -> Table {
    let stand_in = Level::stand_in(name);
    let level = content.level(name).map_or(&stand_in, AsRef::as_ref);
    let folder = format!("/levels/{}", level.name);
    table! {
        "levelName" => &level.name,
        "title" => &level.title,
        "size" => level.size_m,
        "official" => level.is_stock,
        "misFilePath" => format!("{folder}/"),
        "fullfilename" => format!("{folder}/main.level.json"),
        "dir" => folder,
    }
}

fn describe_scenario(scenario: &Scenario) -> Table {
    let (folder, file) = scenario.path.rsplit_once('/').unwrap_or_default();
    let mut described = scenario.info.clone();
    // The client passes unknown keys on as arguments, where these two would clash with its own.
    described.set("path", Value::Nil);
    described.set("level", Value::Nil);
    described.set("sourceFile", &scenario.path);
    described.set("levelName", &scenario.level);
    described.set("scenarioName", file.trim_end_matches(".json").to_owned());
    described.set("directory", folder.to_owned());
    described
}

fn levels(context: &mut Context) -> Results {
    let Installation {
        content,
        user_folder,
        ..
    } = &*context.installation;
    let names = scenario_store::created_levels(user_folder)
        .chain(content.levels().map(|level| level.name.clone()));
    let sorted: BTreeMap<_, _> = names.map(|name| (name.to_lowercase(), name)).collect();
    Ok(
        table! { "result" => sorted.values().map(|name| describe_level(content, name)).collect::<Value>() },
    )
}

fn scenarios(context: &mut Context) -> Results {
    let GetScenarios { levels } = context.parse()?;
    let all = scenario_store::list(
        &context.installation.content,
        &context.installation.user_folder,
    );
    let result: Value = match levels {
        // Clients that name no levels expect a list.
        None => all.iter().map(describe_scenario).collect(),
        Some(levels) if levels.is_empty() => {
            return Err(Failure::value_error("The levels field cannot be empty!"));
        }
        Some(levels) => {
            let wanted = all
                .iter()
                .filter(|scenario| levels.contains(&scenario.level.as_str()));
            wanted
                .map(|scenario| (&scenario.path, describe_scenario(scenario)))
                .collect::<Table>()
                .into()
        }
    };
    Ok(table! { "result" => result })
}

fn current_scenario(context: &mut Context) -> Results {
    let Loaded { scenario, .. } = context
        .game
        .scenario()
        .ok_or_else(|| Failure::value_error(NO_SCENARIO))?;
    let mut result = describe_scenario(scenario);
    if !context.call.dialect.level_by_name_only {
        result.set(
            "level",
            describe_level(&context.installation.content, &scenario.level),
        );
    }
    Ok(table! { "result" => result })
}

fn scenario_name(context: &mut Context) -> Results {
    let loaded = context
        .game
        .scenario()
        .ok_or_else(|| Failure::error(NO_SCENARIO))?;
    Ok(table! { "name" => loaded.scenario.info["name"].clone() })
}

fn game_state(context: &mut Context) -> Results {
    Ok(match &context.game.loaded {
        None => table! { "state" => "menu" },
        Some(loaded) if loaded.scenario.is_freeroam => table! { "state" => "freeroam" },
        Some(loaded) => table! {
            "state" => "scenario",
            "scenario_state" => if loaded.started_at_s.is_some() { "running" } else { "pre-running" },
            "level" => &loaded.scenario.level,
        },
    })
}

fn create(context: &mut Context) -> Results {
    let CreateScenario {
        name,
        level,
        prefab,
        info,
        json,
    } = context.parse()?;
    let needs = |what: &str| Failure::value_error(format!("Scenario needs {what}."));
    let name = name
        .filter(|name| !name.is_empty())
        .ok_or_else(|| needs("a name"))?;
    let level = level
        .filter(|level| !level.is_empty())
        .ok_or_else(|| needs("an associated level"))?;
    info.ok_or_else(|| needs("an info file definition"))?;

    let path = scenario_store::info_path(level, name);
    let folder = &context.installation.user_folder;
    let is_loaded = context
        .game
        .scenario()
        .is_some_and(|loaded| loaded.scenario.path == path);
    let changes_loaded = is_loaded
        && prefab.is_some()
        && scenario_store::stored_prefab(folder, &path).as_deref() != prefab;
    scenario_store::save(folder, &path, context.finite("info")?, prefab, json).map_err(
        |error| Failure::value_error(format!("Could not write scenario \"{path}\": {error}")),
    )?;
    if changes_loaded {
        stop(context)?;
    }
    Ok(table! { "result" => path })
}

fn delete(context: &mut Context) -> Results {
    let DeleteScenario { path } = context.parse()?;
    let deleted =
        scenario_store::delete(&context.installation.user_folder, path).map_err(|error| {
            Failure::error(format!("Could not delete scenario \"{path}\": {error}"))
        })?;
    if !deleted && scenario_store::stock(&context.installation.content, path).is_some() {
        context.raise([Notice::new(
            NoticeKind::Message,
            format!("scenario '{path}' is a data file, and is not deleted"),
        )])?;
    }
    Ok(table! {})
}

fn load(context: &mut Context) -> Results {
    let LoadScenario { path } = context.parse()?;
    let no_path =
        "Scenario not found, empty path was provided. Call Scenario.make before loading it.";
    let path = path
        .filter(|path| !path.is_empty())
        .ok_or_else(|| Failure::value_error(no_path))?;
    let Installation {
        content,
        user_folder,
        ..
    } = &*context.installation;
    let scenario = scenario_store::open(content, user_folder, path)
        .ok_or_else(|| Failure::value_error(format!("Scenario not found: \"{path}\"")))?
        .and_then(|scenario| scenario_store::with_level_items(user_folder, scenario))
        .map_err(|cause| Failure::error(format!("Could not load the scenario: {cause}")))?;

    let level = scenario.level.clone();
    let mut next = context.game.clone();
    let notices = next.load(scenario, content);
    context.raise(notices)?;
    context.installation.introduce_level(&level);
    context.close_all_vehicle_ports();
    *context.game = next;
    Ok(table! {})
}

fn start(context: &mut Context) -> Results {
    context
        .game
        .scenario()
        .ok_or_else(|| Failure::error("No scenario is running."))?;
    context.game.start();
    Ok(table! {})
}

fn restart(context: &mut Context) -> Results {
    context
        .game
        .scenario()
        .ok_or_else(|| Failure::error(NO_SCENARIO))?;
    context.game.restart();
    Ok(table! {})
}

fn stop(context: &mut Context) -> Results {
    context.close_all_vehicle_ports();
    context.game.unload();
    Ok(table! {})
}
