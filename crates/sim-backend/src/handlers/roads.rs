//! What clients ask about the roads.

use std::collections::BTreeSet;

use petgraph::unionfind::UnionFind;
use sim_core::roads::{NodeId, Road, Surface};
use sim_core::{Land, Object};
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
    ("ExportOpenDrive", |context| write(context, export::opendrive)),
    ("ExportOpenStreetMap", |context| write(context, export::osm)),
    ("ExportSumo", |context| write(context, export::sumo)),
];

pub(super) fn class(road: &Road) -> &'static str {
    if matches!(road.surface, Surface::Mesh { .. }) { "MeshRoad" } else { "DecalRoad" }
}

fn decal_roads(land: &Land) -> impl Iterator<Item = &Road> {
    land.map().roads().iter().filter(|road| class(road) == "DecalRoad")
}

/// The name of each node of the graph: that of a waypoint on it, or else its road's and its number there.
pub(super) fn node_names(land: &Land) -> Vec<String> {
    let (map, mut taken) = (land.map(), BTreeSet::new());
    let mut names = vec![None; map.nodes().len()];
    for (_, waypoint) in
        land.objects().filter(|(_, object)| object.class == Object::WAYPOINT && !object.name.is_empty())
    {
        let is_on_road = map.under(waypoint.pose.position.truncate(), 0.0).next().is_some();
        if let Some(id) = map.nearest(waypoint.pose.position).filter(|id| is_on_road && names[*id].is_none()) {
            names[id] = Some(waypoint.name.clone()).filter(|name| taken.insert(name.clone()));
        }
    }
    let name = |(id, given): (NodeId, Option<String>)| {
        let (road, number) = (map.road_of(id), map.node(id).index + 1);
        let by_road = || {
            Some(format!("{}{number}", road.name)).filter(|name| !road.name.is_empty() && taken.insert(name.clone()))
        };
        given.or_else(by_road).unwrap_or_else(|| format!("DR{}_{number}", road.id))
    };
    names.into_iter().enumerate().map(name).collect()
}

/// Those of a looped road end where they began.
pub(super) fn edges(land: &Land, road: &Road) -> Value {
    let edge = |index: usize| {
        let points = road.edges(index).map(|place| vector(land.on_road(road, road.sections[index], place)));
        ["left", "middle", "right"].into_iter().zip(points).collect::<Table>()
    };
    (0..road.sections.len()).chain(road.is_looped.then_some(0)).map(edge).collect()
}

/// The game gives every field as text.
pub(super) fn fields(road: &Road) -> Table {
    let flag = |on: bool| if on { "1" } else { "0" };
    let mut fields = table! {
        "material" => "road_asphalt_2lane",
        "persistentId" => format!("00000000-0000-4000-8000-{:012}", road.id),
        "lanesLeft" => flag(!road.is_one_way),
        "lanesRight" => "1",
    };
    // These follow the road as it is driven, which is already flipped.
    let own = table! {
        "drivability" => road.drivability.to_string(),
        "oneWay" => flag(road.is_one_way),
        "flipDirection" => "0",
        "looped" => flag(road.is_looped),
    };
    for (key, value) in road.fields.iter().map(|(key, text)| (key.into(), text.into())).chain(own) {
        let key: Value = key;
        fields.retain(|other| {
            other.as_text().zip(key.as_text()).is_none_or(|(one, other)| !one.eq_ignore_ascii_case(other))
        });
        fields.push(key, value);
    }
    fields
}

fn describe(road: &Road) -> Table {
    table! { "name" => &road.name, "class" => class(road) }.into_iter().chain(fields(road)).collect()
}

fn map_of(context: &Context, table: Table) -> Value {
    if table.is_empty() && context.call.dialect.needs_empty_maps { Value::EmptyMap } else { table.into() }
}

fn network(context: &mut Context) -> Results {
    let GetRoadNetwork { include_edges, drivable_only } = context.parse()?;
    let land = context.game.world.land();
    let listed = decal_roads(land).filter(|road| road.drivability > 0.0 || !drivable_only).map(|road| {
        let mut described = describe(road);
        described.push("edges", include_edges.then(|| edges(land, road)));
        (road.id, described)
    });
    Ok(table! { "data" => listed.collect::<Table>() })
}

fn road_data(context: &mut Context) -> Results {
    let mut taken = BTreeSet::new();
    let listed = decal_roads(context.game.world.land()).map(|road| {
        let is_named = !road.name.is_empty() && taken.insert(&road.name);
        (if is_named { road.name.clone() } else { road.id.to_string() }, describe(road))
    });
    Ok(table! { "data" => map_of(context, listed.collect()) })
}

fn road_edges(context: &mut Context) -> Results {
    let GetDecalRoadEdges { road: wanted } = context.parse()?;
    let land = context.game.world.land();
    let road = decal_roads(land).find(|road| NameOrId::names(wanted, &road.name, road.id));
    Ok(table! { "edges" => edges(land, road.ok_or_else(|| Failure::error(format!("Road not found: \"{wanted}\"")))?) })
}

/// The node that stands for each. The game makes one of those that lie on each other, and clients divide by the
/// length of a link.
fn merged_nodes(land: &Land, names: &[String]) -> Vec<NodeId> {
    const SAME_PLACE_M: f64 = 0.01;
    let (map, mut groups) = (land.map(), UnionFind::new(names.len()));
    for [one, other] in map.stretches().chain(map.joins()) {
        if map.place(one).distance(map.place(other)) < SAME_PLACE_M {
            groups.union(one, other);
        }
    }
    let mut chosen: Vec<_> = (0..names.len()).collect();
    for id in (0..names.len()).filter(|id| land.object_named(Object::WAYPOINT, &names[*id]).is_some()) {
        chosen[groups.find(id)] = id;
    }
    (0..names.len()).map(|id| chosen[groups.find(id)]).collect()
}

fn graph(context: &mut Context) -> Results {
    /// Each takes some 5 kB while the reply is made.
    const MAX_NODES: usize = 100_000;
    let land = context.game.world.land();
    if land.map().nodes().len() > MAX_NODES {
        return Err(Failure::error(format!("The road graph is sent only while it has at most {MAX_NODES} nodes.")));
    }
    let (map, names) = (land.map(), node_names(land));
    let (merged, mut links, mut linked) =
        (merged_nodes(land, &names), vec![Table::default(); names.len()], BTreeSet::new());
    let ways = |[from, to]: [NodeId; 2]| {
        let is_one_way = map.road_of(from).is_one_way && map.node(from).road == map.node(to).road;
        [[merged[from], merged[to]], [merged[to], merged[from]]].into_iter().take(if is_one_way { 1 } else { 2 })
    };
    // Roads between the same two nodes make one link, which goes each way that one of them does.
    let passable: BTreeSet<_> = map.stretches().chain(map.joins()).flat_map(ways).collect();
    for [from, to] in map.stretches().chain(map.joins()) {
        let (road, [from, to]) = (map.road_of(from), [merged[from], merged[to]]);
        let is_one_way = !passable.contains(&[to, from]);
        if from == to || !linked.insert([from.min(to), from.max(to)]) {
            continue;
        }
        let link = table! {
            "len" => map.place(from).distance(map.place(to)) / road.drivability,
            "drivability" => road.drivability,
            "speedLimit" => road.speed_limit_mps,
            "inNode" => &names[from],
            "outNode" => &names[to],
            "oneWay" => is_one_way,
            "lanes" => if is_one_way { "+" } else { "-+" },
            "gated" => 0,
        };
        links[from].push(&names[to], link.clone());
        links[to].push(&names[from], link);
    }
    let by_node = |value: &dyn Fn(NodeId) -> Value| {
        map_of(context, (0..names.len()).filter(|id| merged[*id] == *id).map(|id| (&names[id], value(id))).collect())
    };
    let data = table! {
        "graph" => by_node(&|id| links[id].clone().into()),
        "coords" => by_node(&|id| vector(land.node_position(id))),
        "widths" => by_node(&|id| (map.node(id).section.width_m / 2.0).into()),
        "normals" => by_node(&|id| vector(land.ground.normal(map.place(id)))),
    };
    Ok(table! { "data" => data })
}

fn write(context: &mut Context, export: fn(&Land) -> Files) -> Results {
    let Filename { filename } = context.parse()?;
    context.loaded()?;
    let files: Vec<_> = export(context.game.world.land())
        .into_iter()
        .map(|(ending, text)| (format!("{filename}{ending}"), text))
        .collect();
    let files: Vec<_> = files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    context.write_files(&files)
}
