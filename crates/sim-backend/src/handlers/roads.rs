//! Queries about roads and the navigation graph, and their export to other formats.

use sim_content::export;
use sim_content::export::ExportedFiles;
use sim_core::StaticScene;
use sim_core::roads::{GraphNode, Lanes, Link, Road, RoadEdge, RoadGraph, RoadSurface};
use tcom_protocol::messages::{
    Ack, Data, DecalRoadEdgesReply, FileArgs, GetDecalRoadEdgesArgs, GetRoadNetworkArgs, Map,
    NoArgs, RoadDescription, RoadEdgePoints, RoadGraphDescription, RoadGraphLink, RoadsMessage,
};
use tcom_protocol::{Failure, Table, Value, table};

use super::context::acknowledge;
use super::{Context, Handled, compat};

pub(super) fn handle(context: &mut Context, message: RoadsMessage) -> Handled {
    use RoadsMessage::*;
    match message {
        GetRoadNetwork(message) => context.serve(message, get_road_network),
        GetDecalRoadData(message) => context.serve(message, get_road_data),
        GetDecalRoadEdges(message) => context.serve(message, get_road_edges),
        GetRoadGraph(message) => context.serve(message, get_road_graph),
        ResetNavgraph(message) => context.serve(message, acknowledge),
        ExportOpenDrive(message) => context.serve(message, export_opendrive),
        ExportOpenStreetMap(message) => context.serve(message, export_osm),
        ExportSumo(message) => context.serve(message, export_sumo),
    }
}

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
pub(super) fn describe_edges(scene: &StaticScene, road: &Road) -> Vec<RoadEdgePoints> {
    let describe = |edge: &RoadEdge| RoadEdgePoints {
        left: scene.project_onto_road(road, edge.left).into(),
        middle: scene.project_onto_road(road, edge.middle).into(),
        right: scene.project_onto_road(road, edge.right).into(),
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

/// Describes a road without its edges.
fn describe_road(road: &Road) -> RoadDescription {
    RoadDescription {
        name: road.name.clone(),
        class: class_name(road),
        fields: road_fields(road),
        edges: None,
    }
}

fn get_road_network(
    context: &mut Context,
    args: GetRoadNetworkArgs,
) -> Result<Data<Map<RoadDescription>>, Failure> {
    let scene = context.game.world.scene();
    // The game leaves out only the roads with the default drivability of -1, and so lists some that
    // no driver uses (ge/extensions/tech/techCore.lua).
    let roads = decal_roads(scene).filter(|road| road.drivability != -1.0 || !args.drivable_only);
    let descriptions = roads.map(|road| {
        let mut description = describe_road(road);
        if args.include_edges {
            description.edges = Some(describe_edges(scene, road));
        }
        (road.id, description)
    });
    Ok(Data(descriptions.collect()))
}

fn get_road_data(context: &mut Context, _: NoArgs) -> Result<Data<Map<RoadDescription>>, Failure> {
    let world = &context.game.world;
    let roads = decal_roads(world.scene());
    let descriptions: Map<_> = if world.release.lists_roads_by_id {
        roads.map(|road| (road.id, describe_road(road))).collect()
    } else {
        compat::roads::describe_by_name(roads, describe_road)
    };
    let needs_empty_maps = context.call.dialect.needs_empty_maps;
    Ok(Data(descriptions.keep_empty_map(needs_empty_maps)))
}

fn get_road_edges(
    context: &mut Context,
    args: GetDecalRoadEdgesArgs,
) -> Result<DecalRoadEdgesReply, Failure> {
    let wanted = args.road;
    let scene = context.game.world.scene();
    let road = decal_roads(scene)
        .find(|road| wanted.names(&road.name, road.id))
        .ok_or_else(|| Failure::error(format!("Road not found: \"{wanted}\"")))?;
    Ok(DecalRoadEdgesReply {
        edges: describe_edges(scene, road),
    })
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

/// Spells a link's lanes as [`RoadGraphLink::lanes`] has them.
fn lane_directions(link: &Link) -> String {
    let forward = "+".repeat(link.lanes.forward.into());
    let backward = "-".repeat(link.lanes.backward.into());
    if link.keeps_left {
        forward + &backward
    } else {
        backward + &forward
    }
}

fn describe_link(graph: &RoadGraph, link: &Link) -> RoadGraphLink {
    RoadGraphLink {
        cost_m: graph.cost_m(link),
        drivability: link.drivability,
        speed_limit_mps: link.speed_limit_mps,
        from_node: graph.node(link.from.node).name.clone(),
        to_node: graph.node(link.to.node).name.clone(),
        is_one_way: link.lanes.is_one_way(),
        lanes: lane_directions(link),
        gate_cost_m: if link.is_gate { Link::GATE_COST_M } else { 0.0 },
    }
}

/// Returns a map from the name of each node to `value_of` that node.
fn by_node_name<T: Into<Value>>(graph: &RoadGraph, value_of: impl Fn(&GraphNode) -> T) -> Map<T> {
    let nodes = graph.nodes();
    nodes.map(|node| (&node.name, value_of(node))).collect()
}

fn get_road_graph(context: &mut Context, _: NoArgs) -> Result<Data<RoadGraphDescription>, Failure> {
    /// The maximum number of nodes in a reply. A node takes some 5 kB while the reply is made.
    const MAX_NODES: usize = 100_000;
    let scene = context.game.world.scene();
    let graph = checked_graph(scene)?;
    if graph.nodes().len() > MAX_NODES {
        return Err(Failure::error(format!(
            "The road graph is sent only while it has at most {MAX_NODES} nodes."
        )));
    }

    // Each link is listed under both of its nodes, by the name of the other one.
    let mut links_by_node = vec![Vec::new(); graph.nodes().len()];
    for link in graph.links() {
        links_by_node[link.from.node].push((&graph.node(link.to.node).name, link));
        links_by_node[link.to.node].push((&graph.node(link.from.node).name, link));
    }
    let describe_links = |links: Vec<(&String, &Link)>| -> Map<RoadGraphLink> {
        links
            .into_iter()
            .map(|(other_node, link)| (other_node, describe_link(graph, link)))
            .collect()
    };
    // A waypoint that is on no road has coordinates, but no entry among the links.
    let links: Map<_> = graph
        .nodes()
        .zip(links_by_node)
        .filter(|(_, links)| !links.is_empty())
        .map(|(node, links)| (&node.name, describe_links(links)))
        .collect();

    let positions = by_node_name(graph, |node| node.position.to_array());
    let radii_m = by_node_name(graph, |node| node.radius_m);
    let normals = by_node_name(graph, |node| {
        scene.ground().normal(node.position.truncate()).to_array()
    });
    let needs_empty_maps = context.call.dialect.needs_empty_maps;
    Ok(Data(RoadGraphDescription {
        links: links.keep_empty_map(needs_empty_maps),
        positions: positions.keep_empty_map(needs_empty_maps),
        radii_m: radii_m.keep_empty_map(needs_empty_maps),
        normals: normals.keep_empty_map(needs_empty_maps),
    }))
}

fn export_opendrive(context: &mut Context, args: FileArgs) -> Result<Ack, Failure> {
    export_roads(context, args, export::to_opendrive)
}

fn export_osm(context: &mut Context, args: FileArgs) -> Result<Ack, Failure> {
    export_roads(context, args, |scene| Ok(export::to_osm(scene)))
}

fn export_sumo(context: &mut Context, args: FileArgs) -> Result<Ack, Failure> {
    export_roads(context, args, |scene| Ok(export::to_sumo(scene)))
}

/// Writes the files that `export` makes into the user folder, each under the request's file name
/// and its own suffix.
fn export_roads(
    context: &mut Context,
    FileArgs { filename }: FileArgs,
    export: fn(&StaticScene) -> Result<ExportedFiles, String>,
) -> Result<Ack, Failure> {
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
    Ok(Ack)
}
