//! Exports OpenStreetMap XML, with the level's origin at latitude and longitude 0.

use glam::DVec2;
use sim_core::StaticScene;
use sim_core::roads::{Link, NodeId};

use super::xml::XmlWriter;
use super::{ExportedFiles, find_stretches, has_links};

/// The length of a degree at the equator.
const METRES_PER_DEGREE: f64 = 111_320.0;

/// Exports the scene's roads as one `.osm` file, with a way for each stretch.
pub fn to_osm(scene: &StaticScene) -> ExportedFiles {
    let graph = scene.graph();
    let nodes: Vec<_> = graph
        .nodes()
        .enumerate()
        .filter(|(id, _)| has_links(graph, *id))
        .collect();
    let positions_deg = nodes
        .iter()
        .map(|(_, node)| node.position.truncate() / METRES_PER_DEGREE);
    let min = positions_deg.clone().reduce(DVec2::min).unwrap_or_default();
    let max = positions_deg.clone().reduce(DVec2::max).unwrap_or_default();

    let mut xml = XmlWriter::new();
    xml.start("osm", &[("version", "0.6"), ("generator", "beamng-mock")])
        .newline();
    xml.empty(
        "bounds",
        &[
            ("minlat", &format!("{:.9}", min.y)),
            ("minlon", &format!("{:.9}", min.x)),
            ("maxlat", &format!("{:.9}", max.y)),
            ("maxlon", &format!("{:.9}", max.x)),
        ],
    )
    .newline();
    for ((id, node), position_deg) in nodes.iter().zip(positions_deg) {
        write_node(&mut xml, *id, position_deg, node.position.z);
    }
    for (way_id, links) in (1..).zip(find_stretches(graph)) {
        write_way(&mut xml, scene, way_id, &links);
    }
    xml.end("osm").newline();
    vec![(".osm", xml.into_string())]
}

/// Returns a node's id in the file. OpenStreetMap's ids start at 1, and the graph's at 0.
fn osm_node_id(id: NodeId) -> String {
    (id + 1).to_string()
}

fn write_node(xml: &mut XmlWriter, id: NodeId, position_deg: DVec2, height_m: f64) {
    xml.start(
        "node",
        &[
            ("id", &osm_node_id(id)),
            ("version", "1"),
            ("lat", &format!("{:.9}", position_deg.y)),
            ("lon", &format!("{:.9}", position_deg.x)),
        ],
    );
    xml.empty("tag", &[("k", "ele"), ("v", &format!("{height_m:.3}"))]);
    xml.end("node").newline();
}

/// Writes the way along a stretch.
fn write_way(xml: &mut XmlWriter, scene: &StaticScene, id: usize, links: &[Link]) {
    xml.start("way", &[("id", &id.to_string()), ("version", "1")])
        .newline();
    let later_nodes = links.iter().map(|link| link.to.node);
    for node in std::iter::once(links[0].from.node).chain(later_nodes) {
        xml.indent()
            .empty("nd", &[("ref", &osm_node_id(node))])
            .newline();
    }
    for (key, value) in way_tags(scene, links) {
        if !value.is_empty() {
            xml.indent()
                .empty("tag", &[("k", key), ("v", &value)])
                .newline();
        }
    }
    xml.end("way").newline();
}

/// Returns the keys and the values of the tags for the way along a stretch.
fn way_tags(scene: &StaticScene, links: &[Link]) -> [(&'static str, String); 7] {
    let Link {
        lanes,
        speed_limit_mps,
        road,
        ..
    } = links[0];
    let widths_m = links
        .iter()
        .map(|link| link.from.radius_m + link.to.radius_m);
    let mean_width_m = widths_m.sum::<f64>() / links.len() as f64;
    let one_way = if lanes.is_one_way() { "yes" } else { "no" };
    [
        ("highway", "unclassified".to_owned()),
        ("name", scene.road_map().roads()[road].name.clone()),
        ("width", format!("{mean_width_m:.2}")),
        ("maxspeed", format!("{:.0}", speed_limit_mps * 3.6)),
        ("oneway", one_way.to_owned()),
        ("lanes", lanes.count().to_string()),
        ("lanes:forward", lanes.forward.to_string()),
    ]
}
