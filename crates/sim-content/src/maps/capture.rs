//! Reads roads and waypoints from a capture of the real game's replies. If the capture covers
//! several levels, the last one with such replies is used.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use glam::DVec3;
use sim_core::SceneObject;
use sim_core::roads::{Road, RoadEdge, RoadSurface};
use tcom_capture::{Capture, Exchanges, Message, Progress};
use tcom_protocol::observer::{self, FoundObject, RoadEdges, RoadGraph, Vector, WorldEvent};

use super::navigraph;
use crate::field_values::{field_text, parse_numbers};
use crate::geometry;
use crate::scenery::{RoadBudget, RoadFields, Scenery, checked_section};

/// A road's key that is a number from 1 to below this is the road's id. Any other key is its name.
const ID_LIMIT: f64 = 1e9;

/// The parts of a road that the replies have described so far.
#[derive(Default)]
struct RecordedRoad {
    name: Option<String>,
    /// The road's other fields, as the texts that a prefab would have.
    fields: Option<Vec<(String, String)>>,
    /// The edges, or what is wrong with them. A later reply can still replace bad edges.
    edges: Option<Result<Vec<RoadEdge>, String>>,
}

/// The replies that describe one level.
#[derive(Default)]
struct RecordedMap {
    /// The roads, by their keys in the replies.
    roads: BTreeMap<String, RecordedRoad>,
    /// The reply that lists the navigation graph.
    graph_reply: Option<Message>,
    waypoints: Vec<SceneObject>,
    /// Whether another level has been loaded since the replies above.
    is_outdated: bool,
}

impl RecordedMap {
    /// Takes in an event. `reply` is the reply that shows it.
    fn apply(&mut self, event: WorldEvent, reply: &Message) {
        match event {
            WorldEvent::LevelLoaded(_) => self.is_outdated = true,
            WorldEvent::RoadNetworkListed(roads) | WorldEvent::RoadFieldsListed(roads) => {
                self.forget_if_outdated();
                for road in roads.iter() {
                    self.add_road(road);
                }
            }
            WorldEvent::RoadEdgesListed { road, edges } => {
                self.forget_if_outdated();
                let key = road.and_then(field_text);
                let key = key.unwrap_or_else(|| format!("road_{}", self.roads.len()));
                self.roads.entry(key).or_default().edges = Some(parse_edges(edges));
            }
            WorldEvent::RoadGraphListed(_) => {
                self.forget_if_outdated();
                self.graph_reply = Some(reply.clone());
            }
            WorldEvent::ObjectsFound(objects) => {
                self.forget_if_outdated();
                if objects.iter().next().is_some_and(|first| first.is_waypoint) {
                    self.waypoints = objects.iter().filter_map(parse_waypoint).collect();
                }
            }
            _ => {}
        }
    }

    /// The replies about a level are kept until a later level has replies of its own.
    fn forget_if_outdated(&mut self) {
        if self.is_outdated {
            *self = Self::default();
        }
    }

    fn add_road(&mut self, listed: observer::Road) {
        let key = field_text(listed.key).unwrap_or_default();
        let road = self.roads.entry(key).or_default();
        let texts = listed
            .properties()
            .filter_map(|(name, value)| field_text(name).zip(field_text(value)));
        road.fields = Some(texts.collect());
        road.name = listed.name().map(str::to_owned);
        if let Some(edges) = listed.edges() {
            road.edges = Some(parse_edges(edges));
        }
    }
}

/// Reads the map in the capture at `path`. Fails if the capture holds no road.
pub fn read(path: &Path) -> Result<Scenery, String> {
    let recorded = collect_replies(path).map_err(|error| error.to_string())?;
    let mut scenery = Scenery::default();
    let mut budget = RoadBudget::default();

    let mut used_ids = BTreeSet::new();
    for (
        key,
        RecordedRoad {
            name,
            fields,
            edges,
        },
    ) in recorded.roads
    {
        let Some(edges) = edges else { continue };
        let mut road = edges
            .and_then(|edges| build_road(&key, name, fields, edges, &mut budget))
            .map_err(|cause| format!("road '{key}': {cause}"))?;
        // A road with the id 0 gets a new id from the level.
        if !used_ids.insert(road.id) {
            road.id = 0;
        }
        scenery.roads.push(road);
    }

    if let Some(reply) = &recorded.graph_reply
        && let Some(graph) = RoadGraph::read(reply.table())
    {
        for (name, xyz) in graph.positions() {
            if let (Some(name), Some(position)) = (field_text(name), parse_point(xyz)) {
                scenery.named_points.insert(name, position);
            }
        }
        if !scenery.roads.iter().any(Road::is_drivable) {
            let roads = navigraph::build_roads(graph, &scenery.named_points, &mut budget)?;
            scenery.roads.extend(roads);
        }
    }

    scenery.objects = recorded.waypoints;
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
    for exchange in Exchanges::new(records, capture.header.has_requests) {
        let exchange = exchange?;
        let Some(reply) = &exchange.reply else {
            continue;
        };
        for event in exchange.events() {
            map.apply(event, reply);
        }
    }
    Ok(map)
}

fn parse_point(point: Vector) -> Option<DVec3> {
    let xyz = parse_numbers(point.0)?.try_into().ok()?;
    geometry::checked_position(xyz).ok()
}

fn parse_waypoint(object: FoundObject) -> Option<SceneObject> {
    let name = object.name.as_text()?;
    let position = parse_point(object.position)?;
    Some(SceneObject::snapping_waypoint(name, position))
}

fn parse_edges(edges: RoadEdges) -> Result<Vec<RoadEdge>, String> {
    edges.iter().map(parse_edge).collect()
}

fn parse_edge(edge: observer::RoadEdge) -> Result<RoadEdge, String> {
    let points = [edge.left, edge.middle, edge.right].map(parse_point);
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
    name: Option<String>,
    fields: Option<Vec<(String, String)>>,
    edges: Vec<RoadEdge>,
    budget: &mut RoadBudget,
) -> Result<Road, String> {
    let sections: Vec<_> = edges.iter().map(RoadEdge::section).collect();
    budget.charge(&sections)?;

    let mut road = match fields {
        Some(fields) => road_from_fields(key, fields),
        None => Road::default(),
    };
    let id: Option<f64> = key.parse().ok().filter(|id| (1.0..ID_LIMIT).contains(id));
    let default_name = if id.is_some() { "" } else { key };
    road.id = id.map_or(0, |id| id as u32);
    road.name = name.unwrap_or_else(|| default_name.to_owned());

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
fn road_from_fields(key: &str, texts: Vec<(String, String)>) -> Road {
    let mut fields = RoadFields::new(texts);
    let road = fields.read_road();
    for warning in fields.warnings {
        tracing::warn!("recorded road '{key}': {warning}, so the default holds");
    }
    road
}
