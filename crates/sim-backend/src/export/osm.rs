//! Exports OpenStreetMap XML, with the level's origin at latitude and longitude 0.

use glam::DVec2;
use sim_core::StaticScene;
use sim_core::roads::Link;

use super::{Files, XML_DECLARATION, escape_attribute, find_stretches, has_links};

/// The length of a degree at the equator.
const METRES_PER_DEGREE: f64 = 111_320.0;

/// Exports the scene's roads as one `.osm` file, with a way for each stretch.
pub fn osm(scene: &StaticScene) -> Files {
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

    let mut lines = vec![
        XML_DECLARATION.to_owned(),
        r#"<osm version="0.6" generator="beamng-mock">"#.to_owned(),
        format!(
            r#"<bounds minlat="{:.9}" minlon="{:.9}" maxlat="{:.9}" maxlon="{:.9}"/>"#,
            min.y, min.x, max.y, max.x
        ),
    ];

    // OpenStreetMap's ids start at 1, and the graph's at 0.
    for ((id, node), DVec2 { x: lon, y: lat }) in nodes.iter().zip(positions_deg) {
        let osm_id = id + 1;
        let elevation = format!(r#"<tag k="ele" v="{:.3}"/>"#, node.position.z);
        lines.push(format!(
            r#"<node id="{osm_id}" version="1" lat="{lat:.9}" lon="{lon:.9}">{elevation}</node>"#
        ));
    }

    for (way_id, links) in (1..).zip(find_stretches(graph)) {
        lines.push(format!(r#"<way id="{way_id}" version="1">"#));
        let later_nodes = links.iter().map(|link| link.to.node);
        for id in std::iter::once(links[0].from.node).chain(later_nodes) {
            lines.push(format!(r#"  <nd ref="{}"/>"#, id + 1));
        }
        for (key, value) in way_tags(scene, &links) {
            if !value.is_empty() {
                lines.push(format!(r#"  <tag k="{key}" v="{value}"/>"#));
            }
        }
        lines.push("</way>".to_owned());
    }
    vec![(".osm", lines.join("\n") + "\n</osm>\n")]
}

/// Returns the keys and the escaped values of the tags for the way along a stretch.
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
        (
            "name",
            escape_attribute(&scene.road_map().roads()[road].name),
        ),
        ("width", format!("{mean_width_m:.2}")),
        ("maxspeed", format!("{:.0}", speed_limit_mps * 3.6)),
        ("oneway", one_way.to_owned()),
        ("lanes", lanes.count().to_string()),
        ("lanes:forward", lanes.forward.to_string()),
    ]
}
