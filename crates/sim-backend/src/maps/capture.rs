//! Reads roads and waypoints from a capture of the real game's replies. If the capture covers
//! several levels, the last one with such replies is used.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use glam::DVec3;
use sim_core::SceneObject;
use sim_core::roads::{Road, RoadEdge, RoadSurface};
use tcom_capture::{Capture, Exchanges, Progress};
use tcom_protocol::Value;

use super::{RoadBudget, RoadFields, Scenery, checked_section, field_text, navigraph};
use crate::geometry;
use crate::prefab::parse_numbers;

/// A road's key that is a number from 1 to below this is the road's id. Any other key is its name.
const ID_LIMIT: f64 = 1e9;

/// The parts of a road that the replies have described so far.
#[derive(Default)]
struct RecordedRoad {
    fields: Option<Value>,
    edges: Option<Value>,
}

/// The replies that describe one level.
#[derive(Default)]
struct RecordedMap {
    /// The roads, by their keys in the replies.
    roads: BTreeMap<String, RecordedRoad>,
    /// The navigation graph.
    graph: Option<Value>,
    waypoints: Vec<Value>,
}

/// Reads the map in the capture at `path`. Fails if the capture holds no road.
pub fn read(path: &Path) -> Result<Scenery, String> {
    let recorded = collect_replies(path).map_err(|error| error.to_string())?;
    let mut scenery = Scenery::default();
    let mut budget = RoadBudget::default();

    let mut used_ids = BTreeSet::new();
    for (key, RecordedRoad { fields, edges }) in recorded.roads {
        let Some(edges) = edges else { continue };
        let mut road = build_road(&key, fields.as_ref(), &edges, &mut budget)
            .map_err(|cause| format!("road '{key}': {cause}"))?;
        // A road with the id 0 gets a new id from the level.
        if !used_ids.insert(road.id) {
            road.id = 0;
        }
        scenery.roads.push(road);
    }

    if let Some(graph) = recorded.graph {
        for (name, xyz) in graph["coords"].entries() {
            if let (Some(name), Some(position)) = (field_text(name), parse_point(xyz)) {
                scenery.named_points.insert(name, position);
            }
        }
        if !scenery.roads.iter().any(Road::is_drivable) {
            let roads = navigraph::build_roads(&graph, &scenery.named_points, &mut budget)?;
            scenery.roads.extend(roads);
        }
    }

    scenery.objects = recorded
        .waypoints
        .iter()
        .filter_map(parse_waypoint)
        .collect();
    if scenery.roads.is_empty() {
        return Err(
            "it holds no road; record get_road_network(), get_road_edges() or NavigraphData"
                .to_owned(),
        );
    }
    Ok(scenery)
}

fn collect_replies(path: &Path) -> Result<RecordedMap, tcom_capture::CaptureError> {
    let capture = Capture::open(&[path.to_owned()])?;
    let records = capture.records(&Progress::default())?;
    let mut map = RecordedMap::default();
    let mut has_new_level = false;
    for exchange in Exchanges::new(records, capture.header.has_requests) {
        let exchange = exchange?;
        let Some(reply) = &exchange.reply else {
            continue;
        };
        let reply_type = reply.kind();
        let reply = reply.table();

        // The replies about a level are kept until a later level has replies of its own.
        let describes_map = matches!(
            reply_type,
            "RoadNetwork" | "DecalRoadData" | "DecalRoadEdges" | "GetRoadGraph" | "ClassObjects"
        );
        if describes_map && has_new_level {
            map = RecordedMap::default();
            has_new_level = false;
        }

        match reply_type {
            "MapLoaded" => has_new_level = true,
            "RoadNetwork" | "DecalRoadData" => {
                for (key, fields) in reply["data"].entries() {
                    let key = field_text(key).unwrap_or_default();
                    let road = map.roads.entry(key).or_default();
                    if fields["edges"].as_list().is_some() {
                        road.edges = Some(fields["edges"].clone());
                    }
                    road.fields = Some(fields.clone());
                }
            }
            "DecalRoadEdges" => {
                // Only the request names the road, and a capture of replies has no requests.
                let requested_key = exchange
                    .request
                    .as_ref()
                    .and_then(|request| field_text(&request.table()["road"]));
                let key = requested_key.unwrap_or_else(|| format!("road_{}", map.roads.len()));
                map.roads.entry(key).or_default().edges = Some(reply["edges"].clone());
            }
            "GetRoadGraph" => map.graph = Some(reply["data"].clone()),
            "ClassObjects" => {
                let objects = reply["objects"].as_list().unwrap_or_default();
                if let Some(first) = objects.first()
                    && first["type"].as_text() == Some(SceneObject::WAYPOINT)
                {
                    map.waypoints = objects.to_vec();
                }
            }
            _ => {}
        }
    }
    Ok(map)
}

fn parse_point(value: &Value) -> Option<DVec3> {
    let xyz = parse_numbers(value)?.try_into().ok()?;
    geometry::position(xyz).ok()
}

fn parse_waypoint(object: &Value) -> Option<SceneObject> {
    let name = object["name"].as_text()?;
    let position = parse_point(&object["position"])?;
    Some(SceneObject::snapping_waypoint(name, position))
}

fn parse_edge(edge: &Value) -> Result<RoadEdge, String> {
    let points = ["left", "middle", "right"].map(|key| parse_point(&edge[key]));
    let [Some(left), Some(middle), Some(right)] = points else {
        return Err("an edge must have a left, a middle and a right point".to_owned());
    };
    checked_section(middle.into(), left.distance(right))?;
    Ok(RoadEdge {
        left,
        middle,
        right,
    })
}

/// Builds the road that the replies describe under `key`.
fn build_road(
    key: &str,
    fields: Option<&Value>,
    recorded_edges: &Value,
    budget: &mut RoadBudget,
) -> Result<Road, String> {
    let mut edges = Vec::new();
    for edge in recorded_edges.as_list().unwrap_or_default() {
        edges.push(parse_edge(edge)?);
    }
    let sections: Vec<_> = edges.iter().map(RoadEdge::section).collect();
    budget.charge(&sections)?;

    let mut road = match fields {
        Some(fields) => road_from_fields(key, fields),
        None => Road::default(),
    };
    let id: Option<f64> = key.parse().ok().filter(|id| (1.0..ID_LIMIT).contains(id));
    let default_name = if id.is_some() { "" } else { key };
    let recorded_name = fields.and_then(|fields| fields["name"].as_text());
    road.id = id.map_or(0, |id| id as u32);
    road.name = recorded_name.unwrap_or(default_name).to_owned();

    // Markings and dirt lie on the roads, and must not carry anything.
    road.surface = if road.drivability > 0.0 {
        RoadSurface::Surveyed
    } else {
        RoadSurface::PaintOverObjects
    };
    road.set_edges(edges);
    Ok(road)
}

/// Creates a road without a shape from its recorded fields, and logs those that cannot be used.
fn road_from_fields(key: &str, recorded_fields: &Value) -> Road {
    let mut texts = Vec::new();
    for (name, value) in recorded_fields.entries() {
        if matches!(name.as_text(), Some("edges" | "name" | "class")) {
            continue;
        }
        if let (Some(name), Some(text)) = (field_text(name), field_text(value)) {
            texts.push((name, text));
        }
    }

    let mut fields = RoadFields::new(texts);
    let road = fields.read_road();
    for warning in fields.warnings {
        tracing::warn!("recorded road '{key}': {warning}, so the default holds");
    }
    road
}
