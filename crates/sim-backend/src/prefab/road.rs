//! A `DecalRoad` or a `MeshRoad`, in either dialect.

use sim_core::roads::{Road, RoadSurface, Section};
use tcom_protocol::Value;

use super::{MAX_FIELDS, Object, PrefabError, numbers};
use crate::maps::{self, RoadBudget, RoadFields};

/// BeamNGpy's OpenDRIVE importer ends a tapering lane a rounding error below no width.
const ROUNDING_M: f64 = 0.01;

/// Its OpenStreetMap importer writes a width such as `4 m` as the list of the numbers in it.
fn listed_width_m(node: &Value) -> Option<f64> {
    const WITHOUT_NUMBER_M: f64 = 1.0;
    let listed = node.as_list()?.get(3)?.as_list()?;
    Some(
        listed
            .first()
            .and_then(Value::as_number)
            .unwrap_or(WITHOUT_NUMBER_M),
    )
}

fn node_numbers(node: &Value) -> Option<Vec<f64>> {
    let Some(width_m) = listed_width_m(node) else {
        return numbers(node);
    };
    node.as_list()?
        .iter()
        .enumerate()
        .map(|(at, item)| {
            if at == 3 {
                Some(width_m)
            } else {
                item.as_number()
            }
        })
        .collect()
}

impl Object {
    fn nodes(&self) -> impl Iterator<Item = &Value> {
        let is_node = |key: &Value| {
            key.as_text()
                .is_some_and(|key| key.eq_ignore_ascii_case("node"))
        };
        let repeated = self
            .fields
            .entries()
            .iter()
            .filter(move |(key, _)| is_node(key))
            .map(|(_, node)| node);
        self.field("nodes")
            .as_list()
            .unwrap_or_default()
            .iter()
            .chain(repeated)
    }

    pub(super) fn has_listed_width(&self) -> bool {
        self.nodes().any(|node| listed_width_m(node).is_some())
    }

    /// The road, and what is wrong with its fields.
    pub(super) fn road(
        &self,
        is_mesh: bool,
        budget: &mut RoadBudget,
    ) -> Result<(Road, Vec<String>), PrefabError> {
        let given: Vec<_> = self.nodes().map(node_numbers).collect();
        let section = |node: &Option<Vec<f64>>| match node.as_deref() {
            Some(&[x, y, z, width_m, ..]) if (-ROUNDING_M..0.0).contains(&width_m) => {
                maps::section([x, y, z], 0.0)
            }
            Some(&[x, y, z, width_m, ..]) => maps::section([x, y, z], width_m),
            _ => Err("must be x, y, z and a width".to_owned()),
        };
        let nodes: Vec<Section> = given
            .iter()
            .map(section)
            .collect::<Result<_, _>>()
            .map_err(|rule| self.error(&format!("a node {rule}")))?;

        let texts: Vec<_> = self
            .texts(&["name", "class", "position", "nodes", "node"])
            .collect();
        if texts.len() > MAX_FIELDS {
            return Err(self.error(&format!("a road may have {MAX_FIELDS} fields")));
        }
        let mut fields = RoadFields::new(texts);
        let mut road = fields.road();
        road.name = self.text("name").unwrap_or_default().to_owned();
        if is_mesh {
            let depths_m = given
                .iter()
                .filter_map(|node| node.as_ref()?.get(4).copied())
                .filter(|depth_m| depth_m.is_finite());
            (road.surface, road.drivability) = (
                RoadSurface::Mesh {
                    depth_m: depths_m.fold(0.0, f64::max),
                },
                -1.0,
            );
        } else if fields.flag("overObjects", false) {
            road.surface = RoadSurface::PaintOverObjects;
        }
        budget
            .shape(&mut road, nodes, fields.spline(is_mesh))
            .map_err(|cause| self.error(&cause))?;
        for name in ["startTangent", "endTangent"] {
            if fields.flag(name, false) {
                fields.complaints.push(format!(
                    "{name} has no effect, so the road runs through all its nodes"
                ));
            }
        }
        Ok((road, fields.complaints))
    }
}
