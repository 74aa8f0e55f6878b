//! Exports SUMO's plain nodes and edges, from which `netconvert` makes a network.

use glam::DVec3;
use sim_core::StaticScene;
use sim_core::roads::{Link, NodeId, RoadGraph};

use super::xml::XmlWriter;
use super::{ExportedFiles, has_links};

/// Exports the scene's roads as a `.nod.xml` and an `.edg.xml` file.
pub fn to_sumo(scene: &StaticScene) -> ExportedFiles {
    let graph = scene.graph();
    vec![
        (".nod.xml", node_file(graph)),
        (".edg.xml", edge_file(graph)),
    ]
}

fn node_name(id: NodeId) -> String {
    format!("n{id}")
}

fn node_file(graph: &RoadGraph) -> String {
    let mut xml = XmlWriter::new();
    xml.start("nodes", &[]).newline();
    for (id, node) in graph.nodes().enumerate() {
        if !has_links(graph, id) {
            continue;
        }
        let DVec3 { x, y, z } = node.position;
        xml.empty(
            "node",
            &[
                ("id", &node_name(id)),
                ("x", &format!("{x:.3}")),
                ("y", &format!("{y:.3}")),
                ("z", &format!("{z:.3}")),
            ],
        )
        .newline();
    }
    xml.end("nodes").newline();
    xml.into_string()
}

fn edge_file(graph: &RoadGraph) -> String {
    let mut xml = XmlWriter::new();
    xml.start("edges", &[]).newline();
    for (index, link) in graph.links().enumerate() {
        // A SUMO edge runs one way, and the id of the opposite edge starts with a minus sign.
        for (sign, directed) in [("", *link), ("-", link.reversed())] {
            if !directed.is_wrong_way() {
                write_edge(&mut xml, &format!("{sign}e{index}"), &directed);
            }
        }
    }
    xml.end("edges").newline();
    xml.into_string()
}

/// Writes the edge that holds the forward lanes of `link`.
fn write_edge(xml: &mut XmlWriter, id: &str, link: &Link) {
    let lane_width_m = (link.from.radius_m + link.to.radius_m) / f64::from(link.lanes.count());
    let spread = if link.lanes.is_one_way() {
        "center"
    } else {
        "right"
    };
    xml.empty(
        "edge",
        &[
            ("id", id),
            ("from", &node_name(link.from.node)),
            ("to", &node_name(link.to.node)),
            ("numLanes", &link.lanes.forward.to_string()),
            ("width", &format!("{lane_width_m:.2}")),
            ("speed", &format!("{:.2}", link.speed_limit_mps)),
            ("spreadType", spread),
        ],
    )
    .newline();
}
