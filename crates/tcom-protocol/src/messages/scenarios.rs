//! Levels, and the life cycle of a scenario.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::declaration::{Port, query, setter, setter_with_result};
use super::{Ack, Arguments, Map, NoArgs, Readable};
use crate::{Failure, Request, Table, Value};

messages! {
    /// A message about levels or scenarios.
    pub enum ScenariosMessage: "Levels and scenarios";

    /// Reads whether the game is in the main menu, in free roam or in a scenario.
    GameStateRequest(NoArgs) -> GameStateReply = query(Port::Ge)
        .reply("GameState");

    /// Lists the levels.
    GetLevels(NoArgs) -> LevelsReply = query(Port::Ge)
        .reply("GetLevels");

    /// Lists the scenarios of some levels.
    GetScenarios(GetScenariosArgs<'a>) -> ScenariosReply = query(Port::Ge)
        .keys(&["levels"])
        .reply("GetScenarios");

    /// Describes the loaded scenario.
    GetCurrentScenario(NoArgs) -> CurrentScenarioReply = query(Port::Ge)
        .reply("GetCurrentScenario");

    /// Reads the name of the loaded scenario.
    GetScenarioName(NoArgs) -> ScenarioNameReply = query(Port::Ge)
        .reply("ScenarioName");

    /// Writes a scenario's files into the user folder.
    CreateScenario(CreateScenarioArgs<'a>) -> CreateScenarioReply = setter_with_result(Port::Ge)
        .allocates()
        .keys(&["info", "level", "name", "prefab"])
        .flags(&["json", "noAutoReload"])
        .reply("CreateScenario");

    /// Removes a scenario's files from the user folder.
    DeleteScenario(DeleteScenarioArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["path"])
        .reply("DeleteScenario");

    /// Replaces the world with a scenario, which waits for its start.
    LoadScenario(LoadScenarioArgs<'a>) -> Ack = setter(Port::Ge)
        .allocates()
        .keys(&["path"])
        .flags(&["precompileShaders"])
        .reply("MapLoaded");

    /// Lets the vehicles of the loaded scenario drive.
    StartScenario(StartScenarioArgs) -> Ack = setter(Port::Ge)
        .flags(&["restrict_actions"])
        .reply("ScenarioStarted");

    /// Puts the scenario's vehicles back where they began, and starts it again.
    RestartScenario(StartScenarioArgs) -> Ack = setter(Port::Ge)
        .flags(&["restrict_actions"])
        .reply("ScenarioRestarted");

    /// Unloads the scenario, and returns to the main menu.
    StopScenario(NoArgs) -> Ack = setter(Port::Ge)
        .reply("ScenarioStopped");
}

wire_struct! {
    /// The reply to [`GameStateRequest`].
    pub struct GameStateReply {
        /// The game's state: `menu`, `freeroam`, `garage` or `scenario`.
        state: &'static str,
        /// The state of the loaded scenario, if there is one: `pre-running`, `running`, `finished`
        /// or `post`.
        scenario_state: Option<&'static str>,
        /// The name of the level, if a scenario is loaded.
        level: Option<String>,
    }
}

wire_struct! {
    /// The reply to [`GetLevels`].
    pub struct LevelsReply {
        levels as "result": Vec<LevelInfo>,
    }
}

wire_struct! {
    /// The description of a level.
    pub struct LevelInfo {
        /// The name by which requests refer to the level.
        name as "levelName": String,
        /// The name that is shown to people.
        title: String,
        /// The lengths of the level's two sides.
        size_m as "size": Vec<u32>,
        /// Whether the level comes with the game.
        is_stock as "official": bool,
        /// The level's folder, with a slash at its end.
        mission_folder as "misFilePath": String,
        /// The path of the level's main file.
        main_file as "fullfilename": String,
        /// The level's folder, without a slash at its end.
        folder as "dir": String,
    }
}

/// The arguments of [`GetScenarios`].
#[derive(Debug, Deserialize)]
pub struct GetScenariosArgs<'a> {
    /// The names of the levels. Old clients name none, and get the scenarios of all levels.
    #[serde(borrow)]
    pub levels: Option<Vec<&'a str>>,
}

wire_struct! {
    /// The reply to [`GetScenarios`].
    pub struct ScenariosReply {
        scenarios as "result": ScenarioListing,
    }
}

/// Some scenarios. Each is described by the free-form fields of its info file, and by `sourceFile`,
/// `levelName`, `scenarioName` and `directory`.
pub enum ScenarioListing {
    /// The scenarios by the paths of their info files.
    ByPath(Map<Table>),
    /// The form for a request that names no levels.
    List(Vec<Table>),
}

impl From<ScenarioListing> for Value {
    fn from(listing: ScenarioListing) -> Self {
        match listing {
            ScenarioListing::ByPath(by_path) => by_path.into(),
            ScenarioListing::List(list) => list.into(),
        }
    }
}

impl Readable for ScenarioListing {
    type View<'a> = &'a Value;

    fn read(value: &Value) -> Option<&Value> {
        Value::read(value)
    }
}

wire_struct! {
    /// The reply to [`GetCurrentScenario`].
    pub struct CurrentScenarioReply {
        /// The scenario as a [`ScenarioListing`] describes it. Newer clients also get a
        /// [`LevelInfo`] under `level`.
        scenario as "result": Table,
    }
}

wire_struct! {
    /// The reply to [`GetScenarioName`].
    pub struct ScenarioNameReply {
        /// The `name` in the scenario's info file, whatever its type.
        name: Value,
    }
}

/// The arguments of [`CreateScenario`]. The game has an error text of its own for each required
/// field that is missing, so all are optional here.
#[derive(Debug)]
pub struct CreateScenarioArgs<'a> {
    /// The scenario's name, which its files are named after.
    pub name: Option<&'a str>,
    /// The name of the scenario's level.
    pub level: Option<&'a str>,
    /// The text of the prefab, which holds the scenario's vehicles, roads and objects.
    pub prefab: Option<&'a str>,
    /// The contents of the info file, which are a map.
    pub info: Option<&'a Value>,
    /// Whether the prefab is JSON, and not TorqueScript.
    pub is_json: bool,
    /// Whether a loaded scenario stays loaded when its prefab is overwritten.
    pub keeps_loaded: bool,
}

impl<'a> Arguments<'a> for CreateScenarioArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        #[derive(Deserialize)]
        struct Fields<'a> {
            name: Option<&'a str>,
            level: Option<&'a str>,
            prefab: Option<&'a str>,
            /// Parsed only to check that the field is a map with text keys.
            info: Option<BTreeMap<&'a str, IgnoredAny>>,
            #[serde(default)]
            json: bool,
            #[serde(default, rename = "noAutoReload")]
            no_auto_reload: bool,
        }

        let fields: Fields = request.parse()?;
        let info = request.finite_field("info")?;
        Ok(Self {
            name: fields.name,
            level: fields.level,
            prefab: fields.prefab,
            info: fields.info.is_some().then_some(info),
            is_json: fields.json,
            keeps_loaded: fields.no_auto_reload,
        })
    }
}

wire_struct! {
    /// The reply to [`CreateScenario`].
    pub struct CreateScenarioReply {
        /// The path of the scenario's info file, by which it can be loaded.
        path as "result": String,
    }
}

/// The arguments of [`DeleteScenario`].
#[derive(Debug, Deserialize)]
pub struct DeleteScenarioArgs<'a> {
    /// The path of the scenario's info file.
    pub path: &'a str,
}

/// The arguments of [`LoadScenario`].
#[derive(Debug, Deserialize)]
pub struct LoadScenarioArgs<'a> {
    /// The path of the scenario's info file. A client sends none for a scenario that it has not
    /// created yet.
    pub path: Option<&'a str>,
}

/// The arguments of [`StartScenario`] and [`RestartScenario`].
#[derive(Debug, Deserialize)]
pub struct StartScenarioArgs {
    /// Whether the player has only a scenario's controls, and not those of free roam.
    #[serde(default)]
    pub restrict_actions: bool,
}
