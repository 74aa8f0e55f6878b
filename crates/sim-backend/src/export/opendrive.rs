//! OpenDRIVE 1.5. Each road is a run of straight lines with a lane each way. Roads meet by their geometry alone.

use sim_core::Land;
use sim_core::roads::Road;

use super::{Files, HEADER, escaped};

pub fn opendrive(land: &Land) -> Files {
    let roads: String =
        land.map().roads().iter().filter(|road| road.is_drivable()).map(|road| element(land, road)).collect();
    vec![(".xodr", format!("{HEADER}\n<OpenDRIVE>\n<header revMajor=\"1\" revMinor=\"5\"/>\n{roads}</OpenDRIVE>\n"))]
}

fn element(land: &Land, road: &Road) -> String {
    let sections = road.sections.iter().chain(road.sections.first().filter(|_| road.is_looped));
    let cuts: Vec<_> = sections.map(|cut| (land.on_road(road, *cut, cut.middle), cut.width_m)).collect();
    let [mut plan, mut heights, mut offsets, mut widths] = [const { String::new() }; 4];
    let (mut s, lane_share) = (0.0, if road.is_one_way { 1.0 } else { 0.5 });
    for pair in cuts.windows(2) {
        let ((from, from_width_m), (to, to_width_m)) = (pair[0], pair[1]);
        let (step, x, y) = ((to - from).truncate(), from.x, from.y);
        let (heading_rad, length_m) = (step.to_angle(), step.length());
        let linear = |from: f64, to: f64| format!(r#"a="{from:.4}" b="{:.6}" c="0" d="0"/>"#, (to - from) / length_m);
        plan += &format!(
            "<geometry s=\"{s:.6}\" x=\"{x:.4}\" y=\"{y:.4}\" hdg=\"{heading_rad:.8}\" length=\"{length_m:.6}\"><line/></geometry>\n"
        );
        heights += &format!("<elevation s=\"{s:.6}\" {}\n", linear(from.z, to.z));
        widths +=
            &format!("<width sOffset=\"{s:.6}\" {}\n", linear(from_width_m * lane_share, to_width_m * lane_share));
        if road.is_one_way {
            offsets += &format!("<laneOffset s=\"{s:.6}\" {}\n", linear(from_width_m / 2.0, to_width_m / 2.0));
        }
        s += length_m;
    }
    let lane = |side: &str, id: i32| format!("<{side}><lane id=\"{id}\" type=\"driving\">\n{widths}</lane></{side}>\n");
    let rule = if road.keeps_left { r#" rule="LHT""# } else { "" };
    let left = if road.is_one_way { String::new() } else { lane("left", 1) };
    [
        format!("<road name=\"{}\" length=\"{s:.6}\" id=\"{}\" junction=\"-1\"{rule}>\n", escaped(&road.name), road.id),
        format!("<type s=\"0\" type=\"town\"><speed max=\"{:.2}\" unit=\"m/s\"/></type>\n", road.speed_limit_mps),
        format!("<planView>\n{plan}</planView>\n<elevationProfile>\n{heights}</elevationProfile>\n"),
        format!("<lanes>\n{offsets}<laneSection s=\"0\">\n{left}<center><lane id=\"0\" type=\"none\"/></center>\n"),
        format!("{}</laneSection>\n</lanes>\n</road>\n", lane("right", -1)),
    ]
    .concat()
}
