//! Levels and scenarios.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter, setter_with_result};

messages! {
    pub enum ScenariosMessage: "Levels and scenarios";

    GameStateRequest(NoArgs) -> Table = query(Port::Ge)
        .reply("GameState");

    GetLevels(NoArgs) -> Table = query(Port::Ge)
        .reply("GetLevels");

    GetScenarios(NoArgs) -> Table = query(Port::Ge)
        .keys(&["levels"])
        .reply("GetScenarios");

    GetCurrentScenario(NoArgs) -> Table = query(Port::Ge)
        .reply("GetCurrentScenario");

    GetScenarioName(NoArgs) -> Table = query(Port::Ge)
        .reply("ScenarioName");

    CreateScenario(NoArgs) -> Table = setter_with_result(Port::Ge)
        .allocates()
        .keys(&["info", "level", "name", "prefab"])
        .flags(&["json", "noAutoReload"])
        .reply("CreateScenario");

    DeleteScenario(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["path"])
        .reply("DeleteScenario");

    LoadScenario(NoArgs) -> Table = setter(Port::Ge)
        .allocates()
        .keys(&["path"])
        .flags(&["precompileShaders"])
        .reply("MapLoaded");

    StartScenario(NoArgs) -> Table = setter(Port::Ge)
        .flags(&["restrict_actions"])
        .reply("ScenarioStarted");

    RestartScenario(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["restrict_actions"])
        .reply("ScenarioRestarted");

    StopScenario(NoArgs) -> Table = setter(Port::Ge)
        .reply("ScenarioStopped");
}
