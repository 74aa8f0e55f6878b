//! The scene tree, which holds vehicles, roads and objects under one set of names and ids.

use serde::Deserialize;

use super::declaration::{Port, query, setter, setter_with_result};
use super::{Ack, NameOrId, NoArgs, RoadEdgePoints, Within};
use crate::{Table, Value};

/// A height in the scene, in metres.
pub type SceneHeight = Within<-100_000, 100_000>;

messages! {
    /// A message about the objects of the scene tree.
    pub enum SceneTreeMessage: "Scene objects";

    /// Describes all objects of one class.
    FindObjectsClass(FindObjectsClassArgs<'a>) -> ClassObjectsReply = query(Port::Ge)
        .keys(&["class"])
        .reply("ClassObjects");

    /// Moves an object or a vehicle.
    TeleportScenarioObject(TeleportScenarioObjectArgs<'a>) -> Ack = setter_with_result(Port::Ge)
        .keys(&["id", "offset", "pos", "rot"])
        .flags(&["cling"])
        .reply("ScenarioObjectTeleported");

    /// Removes an object, a road or a vehicle.
    RemoveObject(RemoveObjectArgs<'a>) -> Ack = setter(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("RemovedObject");

    /// Reads the whole tree, with only the id, the name and the class of each node.
    GetSceneTree(NoArgs) -> SceneNodeReply = query(Port::Ge)
        .between(19, 22)
        .kept_by_games()
        .reply("GetSceneTree");

    /// Describes one node in full, without its children.
    GetObject(GetObjectArgs<'a>) -> SceneNodeReply = query(Port::Ge)
        .between(19, 22)
        .kept_by_games()
        .keys(&["id"])
        .reply("GetObject");

    /// Reads the whole tree, with each node described in full.
    SyncScene(NoArgs) -> SceneNodeReply = query(Port::Ge)
        .since(23)
        .reply("SyncScene");
}

/// The arguments of [`FindObjectsClass`].
#[derive(Debug, Deserialize)]
pub struct FindObjectsClassArgs<'a> {
    /// The name of the class, whose case does not matter.
    pub class: &'a str,
}

/// The arguments of [`TeleportScenarioObject`].
#[derive(Debug, Deserialize)]
pub struct TeleportScenarioObjectArgs<'a> {
    /// The object's name or id.
    #[serde(borrow)]
    pub id: NameOrId<'a>,
    /// The new position.
    pub pos: [f64; 3],
    /// The new rotation, as a quaternion. Without one, the object keeps its rotation.
    pub rot: Option<[f64; 4]>,
    /// Whether the object takes its height from the surface at `pos`.
    #[serde(default)]
    pub cling: bool,
    /// The height of a clinging object above that surface, in metres.
    pub offset: Option<SceneHeight>,
}

/// The arguments of [`RemoveObject`].
#[derive(Debug, Deserialize)]
pub struct RemoveObjectArgs<'a> {
    /// The object's name or id.
    #[serde(borrow)]
    pub name: NameOrId<'a>,
}

/// The arguments of [`GetObject`].
#[derive(Debug, Deserialize)]
pub struct GetObjectArgs<'a> {
    /// The object's name or id.
    #[serde(borrow)]
    pub id: NameOrId<'a>,
}

wire_struct! {
    /// The reply to [`FindObjectsClass`].
    pub struct ClassObjectsReply {
        objects: Vec<ClassObject>,
    }
}

wire_struct! {
    /// One object in the reply to [`FindObjectsClass`].
    pub struct ClassObject {
        position: [f64; 3],
        rotation: [f64; 4],
        scale: [f64; 3],
        id: u32,
        name: String,
        /// The class as the request has spelt it.
        class as "type": String,
        /// A map of the fields that depend on the class, each as text.
        options: Value,
    }
}

wire_struct! {
    /// The reply to [`GetSceneTree`], [`GetObject`] or [`SyncScene`].
    pub struct SceneNodeReply {
        node as "result": SceneNode,
    }
}

wire_struct! {
    /// A node of the scene tree.
    #[derive(Default)]
    pub struct SceneNode {
        id: u32,
        name: String,
        class: String,
        position: Option<[f64; 3]>,
        rotation: Option<[f64; 4]>,
        scale: Option<[f64; 3]>,
        /// The fields that depend on the class, each as text.
        fields as ..: Table,
        /// The edges of a decal road.
        edges as "lines": Option<Vec<RoadEdgePoints>>,
        /// The members of a group.
        children: Option<Vec<SceneNode>>,
    }
}
