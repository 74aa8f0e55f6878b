//! What clients ask about the roads.

use std::collections::BTreeSet;

use sim_core::Land;
use sim_core::roads::{Edge, Lanes, Link, Node, Road, RoadGraph, Surface};
use tcom_protocol::requests::{Filename, GetDecalRoadEdges, GetRoadNetwork, NameOrId};
use tcom_protocol::{Failure, Table, Value, table};

use super::{Context, Handler, Results};
use crate::export::{self, Files};
use crate::geometry::vector;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("GetRoadNetwork", network),
    ("GetDecalRoadData", road_data),
    ("GetDecalRoadEdges", road_edges),
    ("GetRoadGraph", graph),
    ("ExportOpenDrive", |context| {
        write(context, export::opendrive)
    }),
    ("ExportOpenStreetMap", |context| {
        write(context, |land| Ok(export::osm(land)))
    }),
    ("ExportSumo", |context| {
        write(context, |land| Ok(export::sumo(land)))
    }),
];

pub(super) fn class(road: &Road) -> &'static str {
    if matches!(road.surface, Surface::Mesh { .. }) {
        "MeshRoad"
    } else {
        "DecalRoad"
    }
}

fn decal_roads(land: &Land) -> impl Iterator<Item = &Road> {
    land.map()
        .roads()
        .iter()
        .filter(|road| class(road) == "DecalRoad")
}

/// The edges of a road, each point at the height of the road's surface.
pub(super) fn edges(land: &Land, road: &Road) -> Value {
    let edge = |&Edge {
                    left,
                    middle,
                    right,
                }: &Edge| {
        let points = [left, middle, right].map(|point| vector(land.on_road(road, point)));
        ["left", "middle", "right"]
            .into_iter()
            .zip(points)
            .collect::<Table>()
    };
    road.edges.iter().map(edge).collect()
}

/// The fields that a road was given, and the game's usual ones that it was not. The game gives
/// every field as text.
pub(super) fn fields(road: &Road) -> Table {
    let flag = |on: bool| if on { "1" } else { "0" };
    let lanes = road.lanes.unwrap_or(Lanes {
        forward: 1,
        backward: 1,
    });
    let mut fields = table! {
        "material" => "road_asphalt_2lane",
        "persistentId" => format!("00000000-0000-4000-8000-{:012}", road.id),
        "drivability" => road.drivability.to_string(),
        "oneWay" => flag(road.is_one_way),
        "flipDirection" => flag(road.is_flipped),
        "looped" => flag(road.is_looped),
        "autoLanes" => flag(road.lanes.is_none()),
        "lanesLeft" => lanes.backward.to_string(),
        "lanesRight" => lanes.forward.to_string(),
        "autoJunction" => flag(road.joins_midway),
        "useSubdivisions" => flag(road.has_graph_from_edges),
        "gatedRoad" => flag(road.is_private),
        "overObjects" => flag(road.surface == Surface::PaintOverObjects),
        "speedLimit" => road.speed_limit_mps.map(|limit_mps| limit_mps.to_string()),
        "improvedSpline" => "0",
        "smoothness" => "0.5",
        "detail" => "0.1",
        "breakAngle" => "3",
        "renderPriority" => "10",
        "textureLength" => "5",
    };
    for (key, text) in &road.fields {
        fields.retain(|other| {
            other
                .as_text()
                .is_none_or(|other| !other.eq_ignore_ascii_case(key))
        });
        fields.push(key, text);
    }
    fields
}

fn describe(road: &Road) -> Table {
    table! { "name" => &road.name, "class" => class(road) }
        .into_iter()
        .chain(fields(road))
        .collect()
}

fn map_of(context: &Context, table: Table) -> Value {
    if table.is_empty() && context.call.dialect.needs_empty_maps {
        Value::EmptyMap
    } else {
        table.into()
    }
}

fn network(context: &mut Context) -> Results {
    let GetRoadNetwork {
        include_edges,
        drivable_only,
    } = context.parse()?;
    let land = context.game.world.land();
    let listed = decal_roads(land)
        .filter(|road| road.drivability > 0.0 || !drivable_only)
        .map(|road| {
            let mut described = describe(road);
            described.push("edges", include_edges.then(|| edges(land, road)));
            (road.id, described)
        });
    Ok(table! { "data" => listed.collect::<Table>() })
}

fn road_data(context: &mut Context) -> Results {
    let mut taken = BTreeSet::new();
    let listed = decal_roads(context.game.world.land()).map(|road| {
        let key: Value = if context.game.world.release.lists_roads_by_id {
            road.id.into()
        } else if !road.name.is_empty() && taken.insert(&road.name) {
            (&road.name).into()
        } else {
            road.id.to_string().into()
        };
        (key, describe(road))
    });
    Ok(table! { "data" => map_of(context, listed.collect()) })
}

fn road_edges(context: &mut Context) -> Results {
    let GetDecalRoadEdges { road: wanted } = context.parse()?;
    let land = context.game.world.land();
    let road = decal_roads(land).find(|road| NameOrId::names(wanted, &road.name, road.id));
    Ok(
        table! { "edges" => edges(land, road.ok_or_else(|| Failure::error(format!("Road not found: \"{wanted}\"")))?) },
    )
}

/// The level's navigation graph, unless building it was given up.
pub(super) fn checked_graph(land: &Land) -> Result<&RoadGraph, Failure> {
    if land.graph().is_too_tangled() {
        return Err(Failure::error(
            "The roads overlap too often to be joined into a navigation graph.",
        ));
    }
    Ok(land.graph())
}

/// The lanes from left to right, with `+` for one that runs forward.
fn lane_signs(link: &Link) -> String {
    let (forward, backward) = (
        "+".repeat(link.lanes.forward.into()),
        "-".repeat(link.lanes.backward.into()),
    );
    if link.keeps_left {
        forward + &backward
    } else {
        backward + &forward
    }
}

fn graph(context: &mut Context) -> Results {
    /// Each takes some 5 kB while the reply is made.
    const MAX_NODES: usize = 100_000;
    let land = context.game.world.land();
    let graph = checked_graph(land)?;
    if graph.nodes().len() > MAX_NODES {
        return Err(Failure::error(format!(
            "The road graph is sent only while it has at most {MAX_NODES} nodes."
        )));
    }
    let mut links = vec![Table::default(); graph.nodes().len()];
    for link in graph.links() {
        let (from, to) = (graph.node(link.from.node), graph.node(link.to.node));
        let described = table! {
            "len" => graph.cost_m(link),
            "drivability" => link.drivability,
            "speedLimit" => link.speed_limit_mps,
            "inNode" => &from.name,
            "outNode" => &to.name,
            "oneWay" => link.lanes.is_one_way(),
            "lanes" => lane_signs(link),
            "gated" => if link.is_gate { Link::GATE_COST_M } else { 0.0 },
        };
        links[link.from.node].push(&to.name, described.clone());
        links[link.to.node].push(&from.name, described);
    }
    // A waypoint that is on no road has a place, but no entry among the links.
    let linked = graph
        .nodes()
        .zip(links)
        .filter(|(_, links)| !links.is_empty())
        .map(|(node, links)| (&node.name, links));
    let by_node = |value: &dyn Fn(&Node) -> Value| {
        map_of(
            context,
            graph
                .nodes()
                .map(|node| (&node.name, value(node)))
                .collect(),
        )
    };
    let data = table! {
        "graph" => map_of(context, linked.collect()),
        "coords" => by_node(&|node| vector(node.position)),
        "widths" => by_node(&|node| node.radius_m.into()),
        "normals" => by_node(&|node| vector(land.ground().normal(node.position.truncate()))),
    };
    Ok(table! { "data" => data })
}

fn write(context: &mut Context, export: fn(&Land) -> Result<Files, String>) -> Results {
    let Filename { filename } = context.parse()?;
    context.loaded()?;
    checked_graph(context.game.world.land())?;
    let files: Vec<_> = export(context.game.world.land())
        .map_err(Failure::error)?
        .into_iter()
        .map(|(ending, text)| (format!("{filename}{ending}"), text))
        .collect();
    let files: Vec<_> = files
        .iter()
        .map(|(path, text)| (path.as_str(), text.as_str()))
        .collect();
    context.write_files(&files)
}
