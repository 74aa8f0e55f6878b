//! Queries about roads and the navigation graph, and their export to other formats.

use std::collections::BTreeSet;

use sim_core::StaticScene;
use sim_core::roads::{GraphNode, Lanes, Link, Road, RoadEdge, RoadGraph, RoadSurface};
use tcom_protocol::messages::RoadsMessage;
use tcom_protocol::requests::{Filename, GetDecalRoadEdges, GetRoadNetwork};
use tcom_protocol::{Failure, Table, Value, table};

use super::{Context, Handled, Handler, HandlerResult};
use crate::export;
use crate::export::Files;
use crate::geometry::vector;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("GetRoadNetwork", get_road_network),
    ("GetDecalRoadData", get_road_data),
    ("GetDecalRoadEdges", get_road_edges),
    ("GetRoadGraph", get_road_graph),
    ("ExportOpenDrive", |context| {
        export_roads(context, export::opendrive)
    }),
    ("ExportOpenStreetMap", |context| {
        export_roads(context, |scene| Ok(export::osm(scene)))
    }),
    ("ExportSumo", |context| {
        export_roads(context, |scene| Ok(export::sumo(scene)))
    }),
];

/// Returns the class that a road has in the scene tree.
pub(super) fn class_name(road: &Road) -> &'static str {
    if matches!(road.surface, RoadSurface::Mesh { .. }) {
        "MeshRoad"
    } else {
        "DecalRoad"
    }
}

/// Returns the roads that the game's road queries list, which leave out mesh roads
/// (ge/extensions/tech/techCore.lua).
fn decal_roads(scene: &StaticScene) -> impl Iterator<Item = &Road> {
    let roads = scene.road_map().roads();
    roads.iter().filter(|road| class_name(road) == "DecalRoad")
}

/// Describes the edges of a road, with each point at the height of the road's surface.
pub(super) fn describe_edges(scene: &StaticScene, road: &Road) -> Value {
    let describe = |edge: &RoadEdge| {
        table! {
            "left" => vector(scene.project_onto_road(road, edge.left)),
            "middle" => vector(scene.project_onto_road(road, edge.middle)),
            "right" => vector(scene.project_onto_road(road, edge.right)),
        }
    };
    road.edges.iter().map(describe).collect()
}

/// Returns the fields that a road was given, and the game's usual values for the others. The game
/// sends every field as text (ge/extensions/tech/techCore.lua).
pub(super) fn road_fields(road: &Road) -> Table {
    let flag = |is_on: bool| if is_on { "1" } else { "0" };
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
        "overObjects" => flag(road.surface == RoadSurface::PaintOverObjects),
        "speedLimit" => road.speed_limit_mps.map(|limit_mps| limit_mps.to_string()),
        "improvedSpline" => "0",
        "smoothness" => "0.5",
        "detail" => "0.1",
        "breakAngle" => "3",
        "renderPriority" => "10",
        "textureLength" => "5",
    };

    // A field that the road was given replaces the usual one, whatever the case of its name.
    for (name, text) in &road.fields {
        fields.retain(|key| {
            key.as_text()
                .is_none_or(|key| !key.eq_ignore_ascii_case(name))
        });
        fields.push(name, text);
    }
    fields
}

fn describe_road(road: &Road) -> Table {
    let mut description = table! { "name" => &road.name, "class" => class_name(road) };
    description.extend(road_fields(road));
    description
}

/// Converts a table into a value that stays a map when it is empty, if the client needs that. An
/// empty table otherwise leaves as an empty list, as in the game.
fn as_map(context: &Context, table: Table) -> Value {
    if table.is_empty() && context.call.dialect.needs_empty_maps {
        Value::EmptyMap
    } else {
        table.into()
    }
}

fn get_road_network(context: &mut Context) -> HandlerResult {
    let GetRoadNetwork {
        include_edges,
        drivable_only,
    } = context.parse()?;
    let scene = context.game.world.scene();
    let mut data = Table::default();
    for road in decal_roads(scene) {
        if road.drivability > 0.0 || !drivable_only {
            let mut description = describe_road(road);
            if include_edges {
                description.push("edges", describe_edges(scene, road));
            }
            data.push(road.id, description);
        }
    }
    Ok(table! { "data" => data })
}

fn get_road_data(context: &mut Context) -> HandlerResult {
    let world = &context.game.world;
    let mut used_names = BTreeSet::new();
    let mut data = Table::default();
    for road in decal_roads(world.scene()) {
        // Where the release lists roads by name, the id stands in for a missing or repeated name.
        let key: Value = if world.release.lists_roads_by_id {
            road.id.into()
        } else if !road.name.is_empty() && used_names.insert(&road.name) {
            (&road.name).into()
        } else {
            road.id.to_string().into()
        };
        data.push(key, describe_road(road));
    }
    Ok(table! { "data" => as_map(context, data) })
}

fn get_road_edges(context: &mut Context) -> HandlerResult {
    let GetDecalRoadEdges { road: wanted } = context.parse()?;
    let scene = context.game.world.scene();
    let road = decal_roads(scene)
        .find(|road| wanted.names(&road.name, road.id))
        .ok_or_else(|| Failure::error(format!("Road not found: \"{wanted}\"")))?;
    Ok(table! { "edges" => describe_edges(scene, road) })
}

/// Returns the level's navigation graph. Fails if the roads overlap too often to build it.
pub(super) fn checked_graph(scene: &StaticScene) -> Result<&RoadGraph, Failure> {
    if scene.graph().exceeded_work_limit() {
        return Err(Failure::error(
            "The roads overlap too often to be joined into a navigation graph.",
        ));
    }
    Ok(scene.graph())
}

/// Spells a link's lanes from left to right: `+` for one that runs forward, and `-` for one that
/// runs backward.
fn lane_directions(link: &Link) -> String {
    let forward = "+".repeat(link.lanes.forward.into());
    let backward = "-".repeat(link.lanes.backward.into());
    if link.keeps_left {
        forward + &backward
    } else {
        backward + &forward
    }
}

/// Replies with the navigation graph in the game's layout (ge/extensions/tech/sensors.lua).
fn get_road_graph(context: &mut Context) -> HandlerResult {
    /// The maximum number of nodes in a reply. A node takes some 5 kB while the reply is made.
    const MAX_NODES: usize = 100_000;
    let scene = context.game.world.scene();
    let graph = checked_graph(scene)?;
    if graph.nodes().len() > MAX_NODES {
        return Err(Failure::error(format!(
            "The road graph is sent only while it has at most {MAX_NODES} nodes."
        )));
    }

    // Each link is listed under both of its nodes, with the keys of common/graphpath.lua.
    let mut links_by_node = vec![Table::default(); graph.nodes().len()];
    for link in graph.links() {
        let from = graph.node(link.from.node);
        let to = graph.node(link.to.node);
        let description = table! {
            "len" => graph.cost_m(link),
            "drivability" => link.drivability,
            "speedLimit" => link.speed_limit_mps,
            "inNode" => &from.name,
            "outNode" => &to.name,
            "oneWay" => link.lanes.is_one_way(),
            "lanes" => lane_directions(link),
            "gated" => if link.is_gate { Link::GATE_COST_M } else { 0.0 },
        };
        links_by_node[link.from.node].push(&to.name, description.clone());
        links_by_node[link.to.node].push(&from.name, description);
    }

    // A waypoint that is on no road has coordinates, but no entry among the links.
    let linked_nodes: Table = graph
        .nodes()
        .zip(links_by_node)
        .filter(|(_, links)| !links.is_empty())
        .map(|(node, links)| (&node.name, links))
        .collect();
    let by_node_name = |value_of: &dyn Fn(&GraphNode) -> Value| {
        let values = graph.nodes().map(|node| (&node.name, value_of(node)));
        as_map(context, values.collect())
    };
    let data = table! {
        "graph" => as_map(context, linked_nodes),
        "coords" => by_node_name(&|node| vector(node.position)),
        // Despite their name, the game's widths are radii (ge/extensions/tech/sensors.lua).
        "widths" => by_node_name(&|node| node.radius_m.into()),
        "normals" => by_node_name(&|node| vector(scene.ground().normal(node.position.truncate()))),
    };
    Ok(table! { "data" => data })
}

/// Writes the files that `export` makes into the user folder, each under the request's file name
/// and its own suffix.
fn export_roads(
    context: &mut Context,
    export: fn(&StaticScene) -> Result<Files, String>,
) -> HandlerResult {
    let Filename { filename } = context.parse()?;
    context.loaded()?;
    let scene = context.game.world.scene();
    checked_graph(scene)?;

    let files: Vec<_> = export(scene)
        .map_err(Failure::error)?
        .into_iter()
        .map(|(suffix, text)| (format!("{filename}{suffix}"), text))
        .collect();
    let borrowed_files: Vec<_> = files
        .iter()
        .map(|(path, text)| (path.as_str(), text.as_str()))
        .collect();
    context.write_files(&borrowed_files)?;
    Ok(table! {})
}

pub(super) fn handle(context: &mut Context, _: RoadsMessage) -> Handled {
    super::serve_by_name(context, ALL)
}
