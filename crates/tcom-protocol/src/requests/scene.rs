//! Roads, terrain and scene objects.

use serde::Deserialize;

use super::{Count, NameOrId, Within};

pub type Size = Within<0, 100_000>;
pub type Height = Within<-100_000, 100_000>;
pub type Coordinate = Within<-10_000_000, 10_000_000>;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GetRoadNetwork {
    pub include_edges: bool,
    pub drivable_only: bool,
}

#[derive(Debug, Deserialize)]
pub struct GetDecalRoadEdges<'a> {
    #[serde(borrow)]
    pub road: NameOrId<'a>,
}

/// What every procedural mesh has.
#[derive(Debug, Deserialize)]
pub struct CreateMesh<'a> {
    pub name: Option<&'a str>,
    pub pos: [f64; 3],
    pub rot: Option<[f64; 4]>,
    pub material: Option<&'a str>,
    pub annotation: Option<&'a str>,
}

#[derive(Debug, Deserialize)]
pub struct CreateCube {
    /// Along its Y, X and Z.
    pub size: [Size; 3],
}

/// Also `CreateCone`.
#[derive(Debug, Deserialize)]
pub struct CreateCylinder {
    pub radius: Size,
    pub height: Size,
}

#[derive(Debug, Deserialize)]
pub struct CreateRing {
    pub radius: Size,
    pub thickness: Size,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CreateBump {
    pub width: Size,
    pub length: Size,
    pub height: Size,
    pub upper_width: Size,
    pub upper_length: Size,
}

#[derive(Debug, Deserialize)]
pub struct FindObjectsClass<'a> {
    pub class: &'a str,
}

#[derive(Debug, Deserialize)]
pub struct GetObject<'a> {
    #[serde(borrow)]
    pub id: NameOrId<'a>,
}

#[derive(Debug, Deserialize)]
pub struct RemoveObject<'a> {
    #[serde(borrow)]
    pub name: NameOrId<'a>,
}

#[derive(Debug, Deserialize)]
pub struct TeleportScenarioObject<'a> {
    #[serde(borrow)]
    pub id: NameOrId<'a>,
    pub pos: [f64; 3],
    pub rot: Option<[f64; 4]>,
    #[serde(default)]
    pub cling: bool,
    pub offset: Option<Height>,
}

/// Without its `data`, which is a map with numbers for keys.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ImportHeightmap {
    pub w: Count<1, 8192>,
    pub h: Count<1, 8192>,
    pub scale: Option<Within<0, 1000>>,
    pub z_min: Height,
    pub z_max: Height,
    pub is_y_flipped: Option<bool>,
}

/// What `TerrainAndRoadImport` and `PeaksAndRoadImport` share.
#[derive(Debug, Deserialize)]
pub struct ImportedRoads {
    pub roads: Vec<Vec<ImportedNode>>,
    #[serde(rename = "DOI")]
    pub influence: Size,
    pub margin: Size,
}

#[derive(Debug, Deserialize)]
pub struct ImportedNode {
    pub x: Coordinate,
    pub y: Coordinate,
    pub width: Within<0, 1000>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TerrainAndRoadImport<'a> {
    pub png_path: &'a str,
    pub z_max: Height,
}

#[derive(Debug, Deserialize)]
pub struct PeaksAndRoadImport {
    pub peaks: Vec<Peak>,
}

#[derive(Debug, Deserialize)]
pub struct Peak {
    pub x: Coordinate,
    pub y: Coordinate,
    pub z: Height,
}
