//! SUMO's plain nodes and edges, which `netconvert` makes a network of.

use glam::DVec3;
use sim_core::StaticScene;

use super::{Files, HEADER};

pub fn sumo(land: &StaticScene) -> Files {
    let (graph, mut nodes, mut edges) = (land.graph(), String::new(), String::new());
    for (id, node) in graph
        .nodes()
        .enumerate()
        .filter(|(id, _)| graph.links_from(*id).next().is_some())
    {
        let DVec3 { x, y, z } = node.position;
        nodes += &format!("<node id=\"n{id}\" x=\"{x:.3}\" y=\"{y:.3}\" z=\"{z:.3}\"/>\n");
    }
    for (number, link) in graph.links().enumerate() {
        let lane_m = (link.from.radius_m + link.to.radius_m) / f64::from(link.lanes.count());
        let spread = if link.lanes.is_one_way() {
            "center"
        } else {
            "right"
        };
        for (sign, way) in [("", *link), ("-", link.reversed())]
            .into_iter()
            .filter(|(_, way)| !way.is_wrong_way())
        {
            let (from, to, lanes, speed_mps) = (
                way.from.node,
                way.to.node,
                way.lanes.forward,
                way.speed_limit_mps,
            );
            edges += &format!(
                "<edge id=\"{sign}e{number}\" from=\"n{from}\" to=\"n{to}\" numLanes=\"{lanes}\" "
            );
            edges += &format!(
                "width=\"{lane_m:.2}\" speed=\"{speed_mps:.2}\" spreadType=\"{spread}\"/>\n"
            );
        }
    }
    vec![
        (".nod.xml", format!("{HEADER}\n<nodes>\n{nodes}</nodes>\n")),
        (".edg.xml", format!("{HEADER}\n<edges>\n{edges}</edges>\n")),
    ]
}
