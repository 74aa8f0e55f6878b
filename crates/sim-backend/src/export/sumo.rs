//! Exports SUMO's plain nodes and edges, from which `netconvert` makes a network.

use glam::DVec3;
use sim_core::StaticScene;

use super::{Files, XML_DECLARATION, has_links};

/// Exports the scene's roads as a `.nod.xml` and an `.edg.xml` file.
pub fn sumo(scene: &StaticScene) -> Files {
    let graph = scene.graph();
    let mut nodes = String::new();
    for (id, node) in graph.nodes().enumerate() {
        if has_links(graph, id) {
            let DVec3 { x, y, z } = node.position;
            nodes += &format!("<node id=\"n{id}\" x=\"{x:.3}\" y=\"{y:.3}\" z=\"{z:.3}\"/>\n");
        }
    }

    let mut edges = String::new();
    for (index, link) in graph.links().enumerate() {
        let lane_width_m = (link.from.radius_m + link.to.radius_m) / f64::from(link.lanes.count());
        let spread = if link.lanes.is_one_way() {
            "center"
        } else {
            "right"
        };
        // A SUMO edge runs one way, and the id of the opposite edge starts with a minus sign.
        for (sign, directed) in [("", *link), ("-", link.reversed())] {
            if directed.is_wrong_way() {
                continue;
            }
            edges += &format!(
                "<edge id=\"{sign}e{index}\" from=\"n{}\" to=\"n{}\" numLanes=\"{}\" \
                 width=\"{lane_width_m:.2}\" speed=\"{:.2}\" spreadType=\"{spread}\"/>\n",
                directed.from.node,
                directed.to.node,
                directed.lanes.forward,
                directed.speed_limit_mps
            );
        }
    }

    let node_file = format!("{XML_DECLARATION}\n<nodes>\n{nodes}</nodes>\n");
    let edge_file = format!("{XML_DECLARATION}\n<edges>\n{edges}</edges>\n");
    vec![(".nod.xml", node_file), (".edg.xml", edge_file)]
}
