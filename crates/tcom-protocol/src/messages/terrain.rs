//! Imports that replace the ground, with or without roads on it.

use serde::Deserialize;

use super::declaration::{Port, setter};
use super::{Ack, Arguments, Count, NoArgs, SceneHeight, Within};
use crate::{Failure, Request, Value};

/// An X or a Y in an import, in metres.
pub type ImportedCoordinate = Within<-10_000_000, 10_000_000>;

messages! {
    /// A message about the level's terrain.
    pub enum TerrainMessage: "Terrain";

    /// Replaces the ground by a grid of heights.
    ImportHeightmap(ImportHeightmapArgs<'a>) -> Ack = setter(Port::Ge)
        .since(22)
        .allocates()
        .keys(&["data", "h", "isYFlipped", "scale", "w", "zMax", "zMin"])
        .reply("CompletedImportHeightmap")
        .has_numeric_keys();

    /// Takes the ground from a PNG image, and lays roads on it.
    TerrainAndRoadImport(RoadImportArgs<ImportedImage<'a>>) -> Ack = setter(Port::Ge)
        .since(22)
        .allocates()
        .keys(&["DOI", "margin", "pngPath", "roads", "zMax"])
        .reply("CompletedTerrainAndRoadImport")
        .has_numeric_keys();

    /// Shapes the ground to pass through some peaks, and lays roads on it.
    PeaksAndRoadImport(RoadImportArgs<ImportedPeaks>) -> Ack = setter(Port::Ge)
        .since(22)
        .allocates()
        .keys(&["DOI", "margin", "peaks", "roads"])
        .reply("CompletedPeaksAndRoadImport")
        .has_numeric_keys();

    /// Undoes the last import of ground with roads, if there is one.
    ResetTerrain(NoArgs) -> Ack = setter(Port::Ge)
        .since(22)
        .keys(&["data"])
        .reply("CompletedResetTerrain");

    /// Opens or closes the game's world editor.
    OpenCloseWorldEditor(NoArgs) -> Ack = setter(Port::Ge)
        .since(22)
        .allocates()
        .keys(&["isOpen"])
        .reply("CompletedOpenCloseWorldEditor")
        .acknowledged("it changes only the game's window");
}

/// The arguments of [`ImportHeightmap`].
#[derive(Debug)]
pub struct ImportHeightmapArgs<'a> {
    /// The layout of the heights.
    pub grid: HeightmapGrid,
    /// The heights in metres, as a map of maps: by column and then by row, each counted from 0.
    pub data: &'a Value,
}

impl<'a> Arguments<'a> for ImportHeightmapArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self {
            grid: request.parse()?,
            data: &request["data"],
        })
    }
}

/// The layout of the heights in an [`ImportHeightmap`].
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HeightmapGrid {
    /// The number of heights along X.
    #[serde(rename = "w")]
    pub columns: Count<1, 8192>,
    /// The number of heights along Y.
    #[serde(rename = "h")]
    pub rows: Count<1, 8192>,
    /// The distance between neighbouring heights in metres, which is 1 by default.
    pub scale: Option<Within<0, 1000>>,
    /// The lowest height that is kept, which becomes 0 in the world.
    pub z_min: SceneHeight,
    /// The highest height that is kept.
    pub z_max: SceneHeight,
    /// Whether the client wants the rows to run against Y. In the game they always do.
    pub is_y_flipped: Option<bool>,
}

/// The arguments of a request that imports ground with roads on it.
#[derive(Debug)]
pub struct RoadImportArgs<Ground> {
    /// The fields that give the ground its shape.
    pub ground: Ground,
    /// The fields about the roads.
    pub roads: ImportedRoads,
}

impl<'a, Ground: Deserialize<'a>> Arguments<'a> for RoadImportArgs<Ground> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self {
            ground: request.parse()?,
            roads: request.parse()?,
        })
    }
}

/// The ground in a [`TerrainAndRoadImport`].
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ImportedImage<'a> {
    /// The image's path in the user folder.
    pub png_path: &'a str,
    /// The height of a white pixel. A black one is at 0.
    pub z_max: SceneHeight,
}

/// The ground in a [`PeaksAndRoadImport`].
#[derive(Debug, Deserialize)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct ImportedPeaks {
    pub peaks: Vec<ImportedPeak>,
}

/// A point that the ground passes through.
#[derive(Debug, Deserialize)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct ImportedPeak {
    pub x: ImportedCoordinate,
    pub y: ImportedCoordinate,
    pub z: SceneHeight,
}

/// The roads of an import, and how the ground is cut to fit them.
#[derive(Debug, Deserialize)]
pub struct ImportedRoads {
    /// The nodes of each road.
    pub roads: Vec<Vec<ImportedRoadNode>>,
    /// The distance in metres beyond `margin` over which the ground returns to its own height.
    #[serde(rename = "DOI")]
    pub influence: Within<0, 100_000>,
    /// The width in metres of the level strip beside a road.
    pub margin: Within<0, 100_000>,
}

/// A point in the middle of an imported road.
#[derive(Debug, Deserialize)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct ImportedRoadNode {
    pub x: ImportedCoordinate,
    pub y: ImportedCoordinate,
    /// The road's width in metres.
    pub width: Within<0, 1000>,
}
