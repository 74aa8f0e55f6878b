//! The roads and waypoints in a capture of the real game's replies. Of a capture with several
//! levels, the last counts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use glam::DVec3;
use sim_core::SceneObject;
use sim_core::roads::{Lanes, Road, RoadEdge, RoadSurface, Section, Spline};
use tcom_capture::{Capture, Exchanges, Progress};
use tcom_protocol::Value;

use super::{RoadBudget, RoadFields, Scenery, field_text, section};
use crate::geometry;
use crate::prefab::numbers;

/// A road's key in a reply, with its fields and its edges as far as they have been seen.
type Described = BTreeMap<String, [Option<Value>; 2]>;

#[derive(Default)]
struct Replies {
    roads: Described,
    graph: Option<Value>,
    waypoints: Vec<Value>,
}

pub fn read(path: &Path) -> Result<Scenery, String> {
    let Replies {
        roads,
        graph,
        waypoints,
    } = gather(path).map_err(|error| error.to_string())?;
    let (mut scenery, mut budget) = (Scenery::default(), RoadBudget::default());
    let mut ids = BTreeSet::new();
    for (key, [fields, edges]) in roads {
        let Some(edges) = edges else { continue };
        let mut road = described(&key, fields, &edges, &mut budget)
            .map_err(|cause| format!("road '{key}': {cause}"))?;
        road.id = if ids.insert(road.id) { road.id } else { 0 };
        scenery.roads.push(road);
    }
    if let Some(graph) = graph {
        for (name, xyz) in graph["coords"].entries() {
            scenery.places.extend(field_text(name).zip(point(xyz)));
        }
        if !scenery.roads.iter().any(Road::is_drivable) {
            scenery
                .roads
                .extend(chains(&graph, &scenery.places, &mut budget)?);
        }
    }
    let waypoint = |found: &Value| {
        Some(SceneObject::snapping_waypoint(
            found["name"].as_text()?,
            point(&found["position"])?,
        ))
    };
    scenery.objects = waypoints.iter().filter_map(waypoint).collect();
    if scenery.roads.is_empty() {
        return Err(
            "it holds no road; record get_road_network(), get_road_edges() or NavigraphData"
                .to_owned(),
        );
    }
    Ok(scenery)
}

fn gather(path: &Path) -> Result<Replies, tcom_capture::CaptureError> {
    let capture = Capture::open(&[path.to_owned()])?;
    let (mut replies, mut is_stale) = (Replies::default(), false);
    for exchange in Exchanges::new(
        capture.records(&Progress::default())?,
        capture.header.has_requests,
    ) {
        let exchange = exchange?;
        let Some(reply) = &exchange.reply else {
            continue;
        };
        let (kind, reply) = (reply.kind(), reply.table());
        is_stale |= kind == "MapLoaded";
        if matches!(
            kind,
            "RoadNetwork" | "DecalRoadData" | "DecalRoadEdges" | "GetRoadGraph" | "ClassObjects"
        ) && std::mem::take(&mut is_stale)
        {
            replies = Replies::default();
        }
        match kind {
            "RoadNetwork" | "DecalRoadData" => {
                for (key, fields) in reply["data"].entries() {
                    let [known, edges] = replies
                        .roads
                        .entry(field_text(key).unwrap_or_default())
                        .or_default();
                    *edges = fields["edges"]
                        .as_list()
                        .map(|_| fields["edges"].clone())
                        .or(edges.take());
                    *known = Some(fields.clone());
                }
            }
            "DecalRoadEdges" => {
                let asked = exchange
                    .request
                    .as_ref()
                    .and_then(|request| field_text(&request.table()["road"]));
                let key = asked.unwrap_or_else(|| format!("road_{}", replies.roads.len()));
                replies.roads.entry(key).or_default()[1] = Some(reply["edges"].clone());
            }
            "GetRoadGraph" => replies.graph = Some(reply["data"].clone()),
            "ClassObjects" => {
                let found = reply["objects"].as_list().unwrap_or_default();
                if found
                    .first()
                    .is_some_and(|first| first["type"].as_text() == Some(SceneObject::WAYPOINT))
                {
                    replies.waypoints = found.to_vec();
                }
            }
            _ => {}
        }
    }
    Ok(replies)
}

fn point(value: &Value) -> Option<DVec3> {
    geometry::position(numbers(value)?.try_into().ok()?).ok()
}

fn described(
    key: &str,
    fields: Option<Value>,
    edges: &Value,
    budget: &mut RoadBudget,
) -> Result<Road, String> {
    const MAX_ID: f64 = 1e9;
    let cut = |edge: &Value| {
        let [Some(left), Some(middle), Some(right)] =
            ["left", "middle", "right"].map(|side| point(&edge[side]))
        else {
            return Err("an edge must have a left, a middle and a right point".to_owned());
        };
        section(middle.into(), left.distance(right)).map(|_| RoadEdge {
            left,
            middle,
            right,
        })
    };
    let edges = edges
        .as_list()
        .unwrap_or_default()
        .iter()
        .map(cut)
        .collect::<Result<Vec<_>, _>>()?;
    budget.spend(&edges.iter().map(RoadEdge::section).collect::<Vec<_>>())?;
    let mut road = Road::default();
    if let Some(fields) = &fields {
        let texts = fields
            .entries()
            .iter()
            .filter(|(name, _)| !matches!(name.as_text(), Some("edges" | "name" | "class")));
        let mut fields = RoadFields::new(
            texts
                .filter_map(|(name, value)| field_text(name).zip(field_text(value)))
                .collect(),
        );
        road = fields.road();
        for complaint in fields.complaints {
            tracing::warn!("recorded road '{key}': {complaint}, so the default holds");
        }
    }
    let id = key.parse().ok().filter(|id| (1.0..MAX_ID).contains(id));
    let name = fields
        .as_ref()
        .and_then(|fields| fields["name"].as_text())
        .or(id.is_none().then_some(key));
    (road.id, road.name) = (
        id.map_or(0, |id: f64| id as u32),
        name.unwrap_or_default().to_owned(),
    );
    // Markings and dirt lie on the roads, and must not carry anything.
    road.surface = if road.drivability > 0.0 {
        RoadSurface::Surveyed
    } else {
        RoadSurface::PaintOverObjects
    };
    road.set_edges(edges);
    Ok(road)
}

/// A road for each run of the graph from one fork or end to the next.
fn chains(
    graph: &Value,
    places: &BTreeMap<String, DVec3>,
    budget: &mut RoadBudget,
) -> Result<Vec<Road>, String> {
    fn by_name(table: &Value) -> BTreeMap<&str, &Value> {
        table
            .entries()
            .iter()
            .filter_map(|(name, value)| Some((name.as_text()?, value)))
            .collect()
    }
    let half_widths = by_name(&graph["widths"]);
    let links: BTreeMap<_, _> = by_name(&graph["graph"])
        .into_iter()
        .map(|(name, links)| (name, by_name(links)))
        .collect();
    let node = |name: &&str| -> Result<Section, String> {
        let found = places
            .get(*name)
            .zip(half_widths.get(name).and_then(|half_m| half_m.as_number()));
        let (place, half_m) =
            found.ok_or_else(|| format!("graph node '{name}' lacks its place or its width"))?;
        section((*place).into(), 2.0 * half_m).map_err(|rule| format!("graph node '{name}' {rule}"))
    };
    let (mut roads, mut taken) = (Vec::new(), BTreeSet::new());
    // Closed loops have no fork, so they come last and start anywhere.
    let (plain, forks): (Vec<_>, Vec<_>) = links.iter().partition(|(_, next)| next.len() == 2);
    for (start, (second, link)) in forks
        .into_iter()
        .chain(plain)
        .flat_map(|(start, next)| next.iter().map(move |next| (*start, next)))
    {
        let (mut chain, mut next) = (vec![start], Some(*second));
        while let Some(name) = next.filter(|name| {
            taken.insert([
                chain[chain.len() - 1].min(name),
                chain[chain.len() - 1].max(name),
            ])
        }) {
            let onward = links.get(name).filter(|next| next.len() == 2);
            next = onward.and_then(|next| {
                next.keys()
                    .copied()
                    .find(|other| Some(other) != chain.last())
            });
            chain.push(name);
        }
        if chain.len() > 1 {
            let fields = ["drivability", "speedLimit", "oneWay"]
                .map(|key| Some(key.to_owned()).zip(field_text(&link[key])));
            let drivable = [("drivability".to_owned(), "1".to_owned())];
            let mut road = RoadFields::new(
                drivable
                    .into_iter()
                    .chain(fields.into_iter().flatten())
                    .collect(),
            )
            .road();
            let count = |sign| {
                link["lanes"]
                    .as_text()
                    .unwrap_or_default()
                    .matches(sign)
                    .take(100)
                    .count() as u16
            };
            road.lanes = Some(Lanes {
                forward: count('+'),
                backward: count('-'),
            })
            .filter(|lanes| lanes.count() > 0);
            let mut nodes = chain.iter().map(node).collect::<Result<Vec<_>, _>>()?;
            if link["inNode"].as_text() == Some(*second) {
                nodes.reverse();
            }
            road.surface = RoadSurface::Surveyed;
            road.has_graph_from_edges = false;
            budget.shape(&mut road, nodes, Spline::Rounded)?;
            roads.push(road);
        }
    }
    Ok(roads)
}
