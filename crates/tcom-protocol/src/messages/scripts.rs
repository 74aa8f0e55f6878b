//! AI lines and scripts.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter, setter_with_result};

messages! {
    pub enum ScriptsMessage: "AI lines and scripts";

    SetAiLine(NoArgs) -> Table = setter(Port::Vehicle)
        .keys(&["line"])
        .flags(&["cling"])
        .reply("AiLineSet");

    SetAiScript(NoArgs) -> Table = setter(Port::Vehicle)
        .keys(&["script"])
        .flags(&["cling"])
        .reply("AiScriptSet");

    ExecuteScript(NoArgs) -> Table = setter(Port::Vehicle)
        .since(21)
        .keys(&["script", "startDelay"])
        .flags(&["cling", "noReset"])
        .reply("CompletedExecuteScript");

    GetInitialSpawnPositionOrientation(NoArgs) -> Table = query(Port::Vehicle)
        .since(21)
        .keys(&["script"])
        .reply("GetInitialSpawnPositionOrientation");

    StartPathRecording(NoArgs) -> Table = setter(Port::Vehicle)
        .named("StartRecording")
        .since(21)
        .keys(&["quantities", "steps"])
        .reply("CompletedStartRecording");

    StopPathRecording(NoArgs) -> Table = setter_with_result(Port::Vehicle)
        .named("StopRecording")
        .when_set("filename")
        .since(21)
        .keys(&["filename"])
        .reply("CompletedStopRecording");
}
