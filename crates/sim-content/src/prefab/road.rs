//! Converts a `DecalRoad` or a `MeshRoad` of either prefab format.
//!
//! A road's node is a list of numbers: x, y, z, the width and, for a `MeshRoad`, the depth.

use sim_core::roads::{Road, RoadSurface, Section};
use tcom_protocol::Value;

use super::{MAX_FIELDS, PrefabError, PrefabObject};
use crate::field_values::parse_numbers;
use crate::scenery::{self, RoadBudget, RoadFields};

const WIDTH_INDEX: usize = 3;
const DEPTH_INDEX: usize = 4;

/// How far below zero a width may lie and still count as zero. BeamNGpy's OpenDRIVE importer ends a
/// tapering lane with a width that a rounding error has made negative.
const WIDTH_TOLERANCE_M: f64 = 0.01;
/// The width of a node whose width is a list without a number.
const FALLBACK_WIDTH_M: f64 = 1.0;

/// Returns the width of a node whose width is a list, and `None` for any other node.
///
/// The client's OpenStreetMap importer writes a width such as `4 m` as the list of the numbers in
/// it (beamngpy/tools/osm_import.py).
fn width_from_list_m(node: &Value) -> Option<f64> {
    let list = node.as_list()?.get(WIDTH_INDEX)?.as_list()?;
    let first_number = list.first().and_then(Value::as_number);
    Some(first_number.unwrap_or(FALLBACK_WIDTH_M))
}

fn node_numbers(node: &Value) -> Option<Vec<f64>> {
    let Some(width_m) = width_from_list_m(node) else {
        return parse_numbers(node);
    };
    let mut numbers = Vec::new();
    for (index, item) in node.as_list()?.iter().enumerate() {
        if index == WIDTH_INDEX {
            numbers.push(width_m);
        } else {
            numbers.push(item.as_number()?);
        }
    }
    Some(numbers)
}

/// Returns the cross-section at a node, or the requirement that the node's numbers fail.
fn node_section(numbers: &[f64]) -> Result<Section, String> {
    let &[x, y, z, mut width_m, ..] = numbers else {
        return Err("must be x, y, z and a width".to_owned());
    };
    if (-WIDTH_TOLERANCE_M..0.0).contains(&width_m) {
        width_m = 0.0;
    }
    scenery::checked_section([x, y, z], width_m)
}

impl PrefabObject {
    /// Returns a road's nodes. The JSON format has one list, `nodes`, and the TorqueScript format
    /// repeats the field `Node`.
    fn nodes(&self) -> impl Iterator<Item = &Value> {
        let listed = self.field("nodes").as_list().unwrap_or_default();
        listed.iter().chain(self.values_of("node"))
    }

    pub(super) fn has_list_as_width(&self) -> bool {
        self.nodes().any(|node| width_from_list_m(node).is_some())
    }

    /// Builds the road. Also returns a warning for each field that cannot be used.
    pub(super) fn to_road(
        &self,
        is_mesh: bool,
        budget: &mut RoadBudget,
    ) -> Result<(Road, Vec<String>), PrefabError> {
        let mut nodes = Vec::new();
        let mut max_depth_m: f64 = 0.0;
        for node in self.nodes() {
            let numbers = node_numbers(node).unwrap_or_default();
            let section = node_section(&numbers)
                .map_err(|requirement| self.error(&format!("a node {requirement}")))?;
            nodes.push(section);
            if let Some(&depth_m) = numbers.get(DEPTH_INDEX)
                && depth_m.is_finite()
            {
                max_depth_m = max_depth_m.max(depth_m);
            }
        }

        let texts: Vec<_> = self
            .field_texts(&["name", "class", "position", "nodes", "node"])
            .collect();
        if texts.len() > MAX_FIELDS {
            return Err(self.error(&format!("a road may have {MAX_FIELDS} fields")));
        }
        let mut fields = RoadFields::new(texts);
        let mut road = fields.read_road();
        road.name = self.name().to_owned();
        if is_mesh {
            road.surface = RoadSurface::Mesh {
                depth_m: max_depth_m,
            };
            // A mesh road is no part of the navigation graph.
            road.drivability = -1.0;
        } else if fields.read_flag("overObjects", false) {
            road.surface = RoadSurface::PaintOverObjects;
        }
        budget
            .shape_road(&mut road, nodes, fields.read_spline(is_mesh))
            .map_err(|cause| self.error(&cause))?;

        for name in ["startTangent", "endTangent"] {
            if fields.read_flag(name, false) {
                fields.warnings.push(format!(
                    "{name} has no effect, so the road runs through all its nodes"
                ));
            }
        }
        Ok((road, fields.warnings))
    }
}
