//! Levels, and the life cycle of a scenario.

use std::collections::BTreeMap;

use backend_api::{Notice, NoticeKind};
use sim_content::{Content, Level, Scenario, scenario_store};
use tcom_protocol::messages::{
    Ack, CreateScenarioArgs, CreateScenarioReply, CurrentScenarioReply, DeleteScenarioArgs,
    GameStateReply, GetScenariosArgs, LevelInfo, LevelsReply, LoadScenarioArgs, NoArgs,
    ScenarioListing, ScenarioNameReply, ScenariosMessage, ScenariosReply, StartScenarioArgs,
};
use tcom_protocol::{Failure, Table, Value};

use super::{Context, Handled, compat};
use crate::race::Race;

/// The game's error text when no scenario is loaded (ge/extensions/tech/techCore.lua).
const NO_SCENARIO: &str = "No scenario loaded.";

pub(super) fn handle(context: &mut Context, message: ScenariosMessage) -> Handled {
    use ScenariosMessage::*;
    match message {
        GameStateRequest(message) => context.serve(message, get_game_state),
        GetLevels(message) => context.serve(message, get_levels),
        GetScenarios(message) => context.serve(message, get_scenarios),
        GetCurrentScenario(message) => context.serve(message, get_current_scenario),
        GetScenarioName(message) => context.serve(message, get_scenario_name),
        CreateScenario(message) => context.serve(message, create),
        DeleteScenario(message) => context.serve(message, delete),
        LoadScenario(message) => context.serve(message, load),
        StartScenario(message) => context.serve(message, start),
        RestartScenario(message) => context.serve(message, restart),
        StopScenario(message) => context.serve(message, stop),
    }
}

/// Describes a level. One that has no data file is described as the stand-in that would be loaded.
fn describe_level(content: &Content, name: &str) -> LevelInfo {
    let stand_in = Level::stand_in(name);
    let level = content.level(name).map_or(&stand_in, AsRef::as_ref);
    let folder = format!("/levels/{}", level.name);
    LevelInfo {
        name: level.name.clone(),
        title: level.title.clone(),
        size_m: level.size_m.into(),
        is_stock: level.is_stock,
        mission_folder: format!("{folder}/"),
        main_file: format!("{folder}/main.level.json"),
        folder,
    }
}

pub(super) fn describe_scenario(scenario: &Scenario) -> Table {
    let (folder, file) = scenario.path.rsplit_once('/').unwrap_or_default();
    let mut description = scenario.info.clone();
    // The client passes the keys on as arguments, where `path` and `level` would clash with its
    // own (beamngpy/scenario/scenario.py).
    description.set("path", Value::Nil);
    description.set("level", Value::Nil);

    description.set("sourceFile", &scenario.path);
    description.set("levelName", &scenario.level);
    description.set("scenarioName", file.trim_end_matches(".json").to_owned());
    description.set("directory", folder.to_owned());
    description
}

fn get_levels(context: &mut Context, _: NoArgs) -> Result<LevelsReply, Failure> {
    let content = &context.installation.content;
    let names = scenario_store::created_levels(&context.installation.user_folder)
        .chain(content.levels().map(|level| level.name.clone()));
    // The map sorts the names, and merges those that differ only in case.
    let sorted_names: BTreeMap<_, _> = names.map(|name| (name.to_lowercase(), name)).collect();
    let levels = sorted_names
        .values()
        .map(|name| describe_level(content, name))
        .collect();
    Ok(LevelsReply { levels })
}

fn get_scenarios(context: &mut Context, args: GetScenariosArgs) -> Result<ScenariosReply, Failure> {
    let installation = &context.installation;
    let scenarios = scenario_store::list(&installation.content, &installation.user_folder);
    let Some(levels) = args.levels else {
        return Ok(compat::scenarios::list_all(&scenarios));
    };

    // The game refuses an empty list, and otherwise replies with a map by path
    // (ge/extensions/tech/techCore.lua).
    if levels.is_empty() {
        return Err(Failure::value_error("The levels field cannot be empty!"));
    }
    let by_path = scenarios
        .iter()
        .filter(|scenario| levels.contains(&scenario.level.as_str()))
        .map(|scenario| (&scenario.path, describe_scenario(scenario)))
        .collect();
    Ok(ScenariosReply {
        scenarios: ScenarioListing::ByPath(by_path),
    })
}

fn get_current_scenario(context: &mut Context, _: NoArgs) -> Result<CurrentScenarioReply, Failure> {
    let Some(loaded) = context.game.scenario() else {
        return Err(Failure::value_error(NO_SCENARIO));
    };
    let mut description = describe_scenario(&loaded.scenario);
    if !context.call.dialect.level_by_name_only {
        let level = describe_level(&context.installation.content, &loaded.scenario.level);
        description.set("level", level);
    }
    Ok(CurrentScenarioReply {
        scenario: description,
    })
}

fn get_scenario_name(context: &mut Context, _: NoArgs) -> Result<ScenarioNameReply, Failure> {
    let Some(loaded) = context.game.scenario() else {
        return Err(Failure::error(NO_SCENARIO));
    };
    Ok(ScenarioNameReply {
        name: loaded.scenario.info["name"].clone(),
    })
}

fn get_game_state(context: &mut Context, _: NoArgs) -> Result<GameStateReply, Failure> {
    let plain_reply = |state| GameStateReply {
        state,
        scenario_state: None,
        level: None,
    };
    let Some(loaded) = &context.game.loaded else {
        return Ok(plain_reply("menu"));
    };

    // The game's handler reports a state that it does not know as the menu
    // (ge/extensions/tech/techCore.lua). Lua can always read the scenario's own state.
    if !context.is_from_lua {
        match loaded.game_state.as_deref() {
            None | Some("scenario") => {}
            Some("freeroam") => return Ok(plain_reply("freeroam")),
            Some("garage") => return Ok(plain_reply("garage")),
            Some(_) => return Ok(plain_reply("menu")),
        }
    }
    if context.game.scenario().is_none() {
        return Ok(plain_reply("freeroam"));
    }
    Ok(GameStateReply {
        state: "scenario",
        scenario_state: Some(loaded.race.as_ref().map_or("pre-running", Race::state_name)),
        level: Some(loaded.scenario.level.clone()),
    })
}

fn create(context: &mut Context, args: CreateScenarioArgs) -> Result<CreateScenarioReply, Failure> {
    let CreateScenarioArgs {
        name,
        level,
        prefab,
        info,
        is_json,
        keeps_loaded,
    } = args;
    // The error texts are the game's own (ge/extensions/tech/techCore.lua).
    let missing = |what: &str| Failure::value_error(format!("Scenario needs {what}."));
    let name = name
        .filter(|name| !name.is_empty())
        .ok_or_else(|| missing("a name"))?;
    let level = level
        .filter(|level| !level.is_empty())
        .ok_or_else(|| missing("an associated level"))?;
    let info = info.ok_or_else(|| missing("an info file definition"))?;

    let path = if context.game.world.release.gives_scenarios_own_folders {
        Scenario::info_path_in_own_folder(level, name)
    } else {
        Scenario::info_path(level, name)
    };
    let folder = &context.installation.user_folder;
    let is_loaded = context
        .game
        .scenario()
        .is_some_and(|loaded| loaded.scenario.path == path);
    let changes_loaded_prefab = is_loaded
        && prefab.is_some()
        && scenario_store::stored_prefab(folder, &path).as_deref() != prefab;

    scenario_store::save(folder, &path, info, prefab, is_json).map_err(|error| {
        Failure::value_error(format!("Could not write scenario \"{path}\": {error}"))
    })?;
    // The game returns to the main menu when the prefab of the loaded scenario is overwritten
    // (ge/extensions/tech/techCore.lua).
    if changes_loaded_prefab && !keeps_loaded {
        stop(context, NoArgs)?;
    }
    Ok(CreateScenarioReply { path })
}

fn delete(context: &mut Context, args: DeleteScenarioArgs) -> Result<Ack, Failure> {
    let path = args.path;
    let installation = &context.installation;
    let is_deleted = scenario_store::delete(&installation.user_folder, path).map_err(|error| {
        Failure::error(format!("Could not delete scenario \"{path}\": {error}"))
    })?;
    if !is_deleted && scenario_store::find_in_data_files(&installation.content, path).is_some() {
        let message = format!("scenario '{path}' is a data file, and is not deleted");
        context.raise_notices([Notice::new(NoticeKind::Message, message)])?;
    }
    Ok(Ack)
}

fn load(context: &mut Context, args: LoadScenarioArgs) -> Result<Ack, Failure> {
    let Some(path) = args.path.filter(|path| !path.is_empty()) else {
        return Err(Failure::value_error(
            "Scenario not found, empty path was provided. Call Scenario.make before loading it.",
        ));
    };
    let content = &context.installation.content;
    let user_folder = &context.installation.user_folder;
    let Some(opened) = scenario_store::open(content, user_folder, path) else {
        return Err(Failure::value_error(format!(
            "Scenario not found: \"{path}\""
        )));
    };
    let scenario = opened
        .and_then(|scenario| scenario_store::prepare_for_loading(user_folder, scenario))
        .map_err(|cause| Failure::error(format!("Could not load the scenario: {cause}")))?;

    // The scenario is loaded into a copy of the game, since a notice may yet refuse the request.
    let level_name = scenario.level.clone();
    let mut new_game = context.game.clone();
    let notices = new_game.load(scenario, content);
    context.raise_notices(notices)?;

    context.installation.log_if_stand_in(&level_name);
    context.close_all_vehicle_ports();
    *context.game = new_game;
    Ok(Ack)
}

fn start(context: &mut Context, args: StartScenarioArgs) -> Result<Ack, Failure> {
    if context.game.scenario().is_none() {
        return Err(Failure::error("No scenario is running."));
    }

    // The game replies when the countdown ends, and a running scenario has none
    // (ge/extensions/tech/techCore.lua). A script's own start waits for nothing.
    if context.game.world.release.hangs_on_second_start && !context.is_from_lua {
        let loaded = context.loaded_mut()?;
        if loaded.has_awaited_countdown {
            return Err(Failure::error(
                "The scenario has been started already. This release of the game would hang; \
                use restart().",
            ));
        }
        loaded.has_awaited_countdown = true;
    }

    context.game.start_scenario();
    apply_restriction(context, &args)
}

fn restart(context: &mut Context, args: StartScenarioArgs) -> Result<Ack, Failure> {
    if context.game.scenario().is_none() {
        return Err(Failure::error(NO_SCENARIO));
    }
    context.game.restart_scenario();
    apply_restriction(context, &args)
}

/// Sets the game state in which a start or a restart leaves the scenario.
fn apply_restriction(context: &mut Context, args: &StartScenarioArgs) -> Result<Ack, Failure> {
    let release = context.game.world.release;
    // A script's own start does not pass through the game's request handler.
    let is_exploring = release.reports_unrestricted_scenario_as_menu
        && !args.restrict_actions
        && !context.is_from_lua;
    context.loaded_mut()?.game_state = is_exploring.then(|| "exploration".to_owned());
    Ok(Ack)
}

fn stop(context: &mut Context, _: NoArgs) -> Result<Ack, Failure> {
    context.close_all_vehicle_ports();
    context.game.unload();
    Ok(Ack)
}
