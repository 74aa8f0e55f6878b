//! Terrain.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, setter};

messages! {
    pub enum TerrainMessage: "Terrain";

    ImportHeightmap(NoArgs) -> Table = setter(Port::Ge)
        .since(22)
        .allocates()
        .keys(&["data", "h", "isYFlipped", "scale", "w", "zMax", "zMin"])
        .reply("CompletedImportHeightmap");

    TerrainAndRoadImport(NoArgs) -> Table = setter(Port::Ge)
        .since(22)
        .allocates()
        .keys(&["DOI", "margin", "pngPath", "roads", "zMax"])
        .reply("CompletedTerrainAndRoadImport");

    PeaksAndRoadImport(NoArgs) -> Table = setter(Port::Ge)
        .since(22)
        .allocates()
        .keys(&["DOI", "margin", "peaks", "roads"])
        .reply("CompletedPeaksAndRoadImport");

    ResetTerrain(NoArgs) -> Table = setter(Port::Ge)
        .since(22)
        .keys(&["data"])
        .reply("CompletedResetTerrain");

    OpenCloseWorldEditor(NoArgs) -> Table = setter(Port::Ge)
        .since(22)
        .allocates()
        .keys(&["isOpen"])
        .reply("CompletedOpenCloseWorldEditor")
        .acknowledged("it changes only the game's window");
}
