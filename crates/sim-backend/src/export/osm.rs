//! OpenStreetMap XML, with the level's origin on the equator at Greenwich.

use glam::DVec2;
use sim_core::Land;

use super::{Files, HEADER, Network, escaped};

const METRES_PER_DEGREE: f64 = 111_320.0;

pub fn osm(land: &Land) -> Files {
    let Network { points, roads } = Network::of(land);
    let degrees = || points.values().map(|point| point.truncate() / METRES_PER_DEGREE);
    let [least, most] = [DVec2::min, DVec2::max].map(|pick| degrees().reduce(pick).unwrap_or_default());
    let mut lines = vec![
        HEADER.to_owned(),
        r#"<osm version="0.6" generator="beamng-mock">"#.to_owned(),
        format!(
            r#"<bounds minlat="{:.9}" minlon="{:.9}" maxlat="{:.9}" maxlon="{:.9}"/>"#,
            least.y, least.x, most.y, most.x
        ),
    ];
    lines.extend(points.iter().zip(degrees()).map(|((id, point), DVec2 { x: lon, y: lat })| {
        format!(
            r#"<node id="{}" version="1" lat="{lat:.9}" lon="{lon:.9}"><tag k="ele" v="{:.3}"/></node>"#,
            id + 1,
            point.z
        )
    }));
    for (road, points) in roads {
        let width_m = points.iter().map(|(_, width_m)| width_m).sum::<f64>() / points.len() as f64;
        lines.push(format!(r#"<way id="{}" version="1">"#, road.id));
        lines.extend(points.iter().map(|(id, _)| format!(r#"  <nd ref="{}"/>"#, id + 1)));
        let tags = [
            ("highway", "unclassified".to_owned()),
            ("name", escaped(&road.name)),
            ("width", format!("{width_m:.2}")),
            ("maxspeed", format!("{:.0}", road.speed_limit_mps * 3.6)),
            ("oneway", if road.is_one_way { "yes" } else { "no" }.to_owned()),
        ];
        lines.extend(
            tags.iter()
                .filter(|(_, value)| !value.is_empty())
                .map(|(key, value)| format!(r#"  <tag k="{key}" v="{value}"/>"#)),
        );
        lines.push("</way>".to_owned());
    }
    vec![(".osm", lines.join("\n") + "\n</osm>\n")]
}
