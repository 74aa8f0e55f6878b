//! SUMO's plain nodes and edges, which `netconvert` makes a network of.

use glam::DVec3;
use sim_core::Land;

use super::{Files, HEADER, Network};

pub fn sumo(land: &Land) -> Files {
    let Network { points, roads } = Network::of(land);
    let node =
        |(id, DVec3 { x, y, z }): (_, &DVec3)| format!("<node id=\"n{id}\" x=\"{x:.3}\" y=\"{y:.3}\" z=\"{z:.3}\"/>\n");
    let mut edges = String::new();
    for (road, points) in roads {
        let (id, speed_mps) = (road.id, road.speed_limit_mps);
        for (index, pair) in points.windows(2).enumerate() {
            let ((from, width_m), (to, _)) = (pair[0], pair[1]);
            let (ways, spread) = if road.is_one_way { (1, "center") } else { (2, "right") };
            let lane_m = width_m / ways as f64;
            edges.extend([("", from, to), ("-", to, from)].into_iter().take(ways).map(|(sign, from, to)| {
                format!("<edge id=\"{sign}{id}_{index}\" from=\"n{from}\" to=\"n{to}\" numLanes=\"1\" ")
                    + &format!("width=\"{lane_m:.2}\" speed=\"{speed_mps:.2}\" spreadType=\"{spread}\"/>\n")
            }));
        }
    }
    vec![
        (".nod.xml", format!("{HEADER}\n<nodes>\n{}</nodes>\n", points.iter().map(node).collect::<String>())),
        (".edg.xml", format!("{HEADER}\n<edges>\n{edges}</edges>\n")),
    ]
}
