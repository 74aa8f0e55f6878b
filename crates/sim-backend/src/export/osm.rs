//! OpenStreetMap XML, with the level's origin on the equator at Greenwich.

use glam::DVec2;
use sim_core::StaticScene;
use sim_core::roads::Link;

use super::{Files, HEADER, escaped, stretches};

const METRES_PER_DEGREE: f64 = 111_320.0;

pub fn osm(land: &StaticScene) -> Files {
    let graph = land.graph();
    let nodes: Vec<_> = graph
        .nodes()
        .enumerate()
        .filter(|(id, _)| graph.links_from(*id).next().is_some())
        .collect();
    let degrees = || {
        nodes
            .iter()
            .map(|(_, node)| node.position.truncate() / METRES_PER_DEGREE)
    };
    let [least, most] =
        [DVec2::min, DVec2::max].map(|pick| degrees().reduce(pick).unwrap_or_default());
    let mut lines = vec![
        HEADER.to_owned(),
        r#"<osm version="0.6" generator="beamng-mock">"#.to_owned(),
        format!(
            r#"<bounds minlat="{:.9}" minlon="{:.9}" maxlat="{:.9}" maxlon="{:.9}"/>"#,
            least.y, least.x, most.y, most.x
        ),
    ];
    for ((id, node), DVec2 { x: lon, y: lat }) in nodes.iter().zip(degrees()) {
        let (number, height_m) = (id + 1, node.position.z);
        lines.push(format!(
            r#"<node id="{number}" version="1" lat="{lat:.9}" lon="{lon:.9}"><tag k="ele" v="{height_m:.3}"/></node>"#
        ));
    }
    for (number, links) in (1..).zip(stretches(graph)) {
        lines.push(format!(r#"<way id="{number}" version="1">"#));
        for id in [links[0].from.node]
            .into_iter()
            .chain(links.iter().map(|link| link.to.node))
        {
            lines.push(format!(r#"  <nd ref="{}"/>"#, id + 1));
        }
        for (key, value) in tags(land, &links)
            .iter()
            .filter(|(_, value)| !value.is_empty())
        {
            lines.push(format!(r#"  <tag k="{key}" v="{value}"/>"#));
        }
        lines.push("</way>".to_owned());
    }
    vec![(".osm", lines.join("\n") + "\n</osm>\n")]
}

fn tags(land: &StaticScene, links: &[Link]) -> [(&'static str, String); 7] {
    let Link {
        lanes,
        speed_limit_mps,
        road,
        ..
    } = links[0];
    let width_m = links
        .iter()
        .map(|link| link.from.radius_m + link.to.radius_m)
        .sum::<f64>()
        / links.len() as f64;
    [
        ("highway", "unclassified".to_owned()),
        ("name", escaped(&land.road_map().roads()[road].name)),
        ("width", format!("{width_m:.2}")),
        ("maxspeed", format!("{:.0}", speed_limit_mps * 3.6)),
        (
            "oneway",
            if lanes.is_one_way() { "yes" } else { "no" }.to_owned(),
        ),
        ("lanes", lanes.count().to_string()),
        ("lanes:forward", lanes.forward.to_string()),
    ]
}
