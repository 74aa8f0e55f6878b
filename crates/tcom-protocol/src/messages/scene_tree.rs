//! Scene objects.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter, setter_with_result};

messages! {
    pub enum SceneMessage: "Scene objects";

    FindObjectsClass(NoArgs) -> Table = query(Port::Ge)
        .keys(&["class"])
        .reply("ClassObjects");

    TeleportScenarioObject(NoArgs) -> Table = setter_with_result(Port::Ge)
        .keys(&["id", "offset", "pos", "rot"])
        .flags(&["cling"])
        .reply("ScenarioObjectTeleported");

    RemoveObject(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("RemovedObject");

    GetSceneTree(NoArgs) -> Table = query(Port::Ge)
        .between(19, 22)
        .reply("GetSceneTree");

    GetObject(NoArgs) -> Table = query(Port::Ge)
        .between(19, 22)
        .keys(&["id"])
        .reply("GetObject");

    SyncScene(NoArgs) -> Table = query(Port::Ge)
        .since(23)
        .reply("SyncScene");
}
