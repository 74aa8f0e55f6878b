//! Roads, the navigation graph, and their export to other formats.

use serde::Deserialize;

use super::declaration::{Port, query, setter};
use super::{Ack, Data, FileArgs, Map, NameOrId, NoArgs};
use crate::Table;

messages! {
    /// A message about roads or the navigation graph.
    pub enum RoadsMessage: "Roads";

    /// Describes the decal roads, by id.
    GetRoadNetwork(GetRoadNetworkArgs) -> Data<Map<RoadDescription>> = query(Port::Ge)
        .since(23)
        .flags(&["drivableOnly", "includeEdges"])
        .reply("RoadNetwork")
        .has_numeric_keys();

    /// Describes the decal roads without their edges, by id or, in older releases, by name.
    GetDecalRoadData(NoArgs) -> Data<Map<RoadDescription>> = query(Port::Ge)
        .reply("DecalRoadData")
        .has_numeric_keys();

    /// Reads the edges of one decal road.
    GetDecalRoadEdges(GetDecalRoadEdgesArgs<'a>) -> DecalRoadEdgesReply = query(Port::Ge)
        .keys(&["road"])
        .reply("DecalRoadEdges");

    /// Reads the navigation graph on which the AI drives.
    GetRoadGraph(NoArgs) -> Data<RoadGraphDescription> = query(Port::Ge)
        .since(21)
        .reply("GetRoadGraph")
        .second_ack("CompletedGetRoadGraph");

    /// Builds the navigation graph anew.
    ResetNavgraph(NoArgs) -> Ack = setter(Port::Ge)
        .unused_by_beamngpy()
        .reply("ResetNavgraph")
        .acknowledged("the road graph follows every change by itself");

    /// Writes the roads into the user folder in the OpenDRIVE format.
    ExportOpenDrive(FileArgs<'a>) -> Ack = setter(Port::Ge)
        .since(23)
        .keys(&["filename"])
        .reply("ExportOpenDrive");

    /// Writes the roads into the user folder in the OpenStreetMap format.
    ExportOpenStreetMap(FileArgs<'a>) -> Ack = setter(Port::Ge)
        .since(23)
        .keys(&["filename"])
        .reply("ExportOpenStreetMap");

    /// Writes the roads into the user folder as SUMO's files of nodes and edges.
    ExportSumo(FileArgs<'a>) -> Ack = setter(Port::Ge)
        .since(23)
        .keys(&["filename"])
        .reply("ExportSumo");
}

/// The arguments of [`GetRoadNetwork`].
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GetRoadNetworkArgs {
    /// Whether each road comes with its edges.
    pub include_edges: bool,
    /// Whether to leave out the roads that the AI cannot drive on.
    pub drivable_only: bool,
}

/// The arguments of [`GetDecalRoadEdges`].
#[derive(Debug, Deserialize)]
pub struct GetDecalRoadEdgesArgs<'a> {
    /// The road's name or id.
    #[serde(borrow)]
    pub road: NameOrId<'a>,
}

wire_struct! {
    /// One road in the reply to [`GetRoadNetwork`] or [`GetDecalRoadData`].
    pub struct RoadDescription {
        name: String,
        class: &'static str,
        /// The fields of the road's scene object, each as text.
        fields as ..: Table,
        edges: Option<Vec<RoadEdgePoints>>,
    }
}

wire_struct! {
    /// Three points across a road, on its surface.
    pub struct RoadEdgePoints {
        left: [f64; 3],
        middle: [f64; 3],
        right: [f64; 3],
    }
}

wire_struct! {
    /// The reply to [`GetDecalRoadEdges`].
    pub struct DecalRoadEdgesReply {
        edges: Vec<RoadEdgePoints>,
    }
}

wire_struct! {
    /// The navigation graph in the game's layout (ge/extensions/tech/sensors.lua). Every map has
    /// the names of nodes for keys.
    pub struct RoadGraphDescription {
        /// The links of each node that has any, by the node at their other end.
        links as "graph": Map<Map<RoadGraphLink>>,
        positions as "coords": Map<[f64; 3]>,
        /// Half the road's width at each node, despite the key.
        radii_m as "widths": Map<f64>,
        /// The normal of the ground at each node.
        normals: Map<[f64; 3]>,
    }
}

wire_struct! {
    /// A link of the navigation graph, with the keys of common/graphpath.lua.
    pub struct RoadGraphLink {
        /// The cost of the link in a search for a route.
        cost_m as "len": f64,
        drivability: f64,
        speed_limit_mps as "speedLimit": f64,
        from_node as "inNode": String,
        to_node as "outNode": String,
        is_one_way as "oneWay": bool,
        /// The lanes from left to right: `+` for one that runs forward, and `-` for one that runs
        /// backward.
        lanes: String,
        /// The extra cost of a link that leads to a private road, or else 0.
        gate_cost_m as "gated": f64,
    }
}
