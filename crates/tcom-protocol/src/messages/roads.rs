//! Roads.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter};

messages! {
    pub enum RoadsMessage: "Roads";

    GetRoadNetwork(NoArgs) -> Table = query(Port::Ge)
        .since(23)
        .flags(&["drivableOnly", "includeEdges"])
        .reply("RoadNetwork");

    GetDecalRoadData(NoArgs) -> Table = query(Port::Ge)
        .reply("DecalRoadData");

    GetDecalRoadEdges(NoArgs) -> Table = query(Port::Ge)
        .keys(&["road"])
        .reply("DecalRoadEdges");

    GetRoadGraph(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .reply("GetRoadGraph")
        .second_ack("CompletedGetRoadGraph");

    ResetNavgraph(NoArgs) -> Table = setter(Port::Ge)
        .unused_by_beamngpy()
        .reply("ResetNavgraph")
        .acknowledged("the road graph follows every change by itself");

    ExportOpenDrive(NoArgs) -> Table = setter(Port::Ge)
        .since(23)
        .keys(&["filename"])
        .reply("ExportOpenDrive");

    ExportOpenStreetMap(NoArgs) -> Table = setter(Port::Ge)
        .since(23)
        .keys(&["filename"])
        .reply("ExportOpenStreetMap");

    ExportSumo(NoArgs) -> Table = setter(Port::Ge)
        .since(23)
        .keys(&["filename"])
        .reply("ExportSumo");
}
