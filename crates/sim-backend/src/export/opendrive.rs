//! Exports OpenDRIVE 1.5. Each stretch of the graph is a road that stops short of its junctions,
//! and each way through a junction is a connecting road with one lane.

use std::collections::BTreeMap;

use glam::DVec2;
use sim_core::StaticScene;
use sim_core::roads::{Lanes, Link, NodeId, RoadGraph};

use super::curve::{self, Segment, Vertex};
use super::{Files, XML_DECLARATION, escape_attribute, find_stretches};

/// Maximum number of roads at one junction. The number of ways through a junction grows with the
/// square of this.
const MAX_ARMS: usize = 16;
/// How far a road stops before it would overlap the others at a junction, to leave room to turn.
const JUNCTION_MARGIN_M: f64 = 2.0;

/// The end of a road at a junction.
struct Arm {
    road_id: usize,
    /// Whether this is the start of the road, and not its end.
    is_start: bool,
    center: Vertex,
    /// The unit direction into the junction.
    inwards: DVec2,
    /// The road's lanes, where forward means into the junction.
    lanes: Lanes,
    keeps_left: bool,
    speed_limit_mps: f64,
}

/// The end of one lane at a junction.
struct LaneEnd<'a> {
    arm: &'a Arm,
    /// The lane's OpenDRIVE id within its road.
    id: i32,
    /// The middle of the lane, with the lane's width.
    center: Vertex,
}

impl Arm {
    /// Returns the end of one of the lanes that run into or out of the junction. `index` counts
    /// outwards from 0, which is the lane next to the oncoming traffic.
    fn lane_end(&self, index: u16, runs_inwards: bool) -> LaneEnd<'_> {
        let width_m = self.center.width_m / f64::from(self.lanes.count());
        let count = if runs_inwards {
            self.lanes.forward
        } else {
            self.lanes.backward
        };
        // The side is that of a driver who looks into the junction.
        let is_on_left = runs_inwards == self.keeps_left;
        let outwards_m = self.center.width_m / 2.0 - (f64::from(count - index) - 0.5) * width_m;
        let leftwards_m = if is_on_left { outwards_m } else { -outwards_m };
        let offset = self.inwards.perp() * leftwards_m;

        // Lanes on the left of a road, as seen from its start, have positive ids.
        let sign = if is_on_left != self.is_start { 1 } else { -1 };
        LaneEnd {
            arm: self,
            id: i32::from(index + 1) * sign,
            center: Vertex {
                position: self.center.position + offset.extend(0.0),
                width_m,
            },
        }
    }

    /// Returns the `<predecessor>` or `<successor>` element that links a connecting road to this
    /// arm.
    fn link_xml(&self, tag: &str) -> String {
        let contact_point = if self.is_start { "start" } else { "end" };
        format!(
            r#"<{tag} elementType="road" elementId="{}" contactPoint="{contact_point}"/>"#,
            self.road_id
        )
    }
}

/// The contents of one `<road>` element. Its id is its position in the list of roads, from 1.
struct RoadElement {
    /// The element's attributes other than its id and its length.
    attributes_xml: String,
    /// The contents of the road's `<link>` element.
    links_xml: String,
    /// The contents of each lane's `<link>` element.
    lane_links_xml: String,
    segments: Vec<Segment>,
    left_lanes: u16,
    right_lanes: u16,
    speed_limit_mps: f64,
}

/// Exports the scene's roads as one `.xodr` file. Fails if a junction joins too many roads.
pub fn opendrive(scene: &StaticScene) -> Result<Files, String> {
    let graph = scene.graph();
    let mut roads = Vec::new();
    let mut arms_by_node = BTreeMap::<NodeId, Vec<Arm>>::new();
    for links in find_stretches(graph) {
        let name = &scene.road_map().roads()[links[0].road].name;
        let id = roads.len() + 1;
        if let Some(road) = stretch_road(graph, &links, name, id, &mut arms_by_node) {
            roads.push(road);
        }
    }

    if let Some((node, _)) = arms_by_node.iter().find(|(_, arms)| arms.len() > MAX_ARMS) {
        let name = &graph.node(*node).name;
        return Err(format!(
            "An OpenDRIVE junction may join {MAX_ARMS} roads, and more meet at node '{name}'."
        ));
    }
    let mut junctions_xml = String::new();
    for (node, arms) in &arms_by_node {
        junctions_xml += &add_junction(*node, arms, &mut roads);
    }

    let mut xml = format!("{XML_DECLARATION}\n<OpenDRIVE>\n");
    xml += "<header revMajor=\"1\" revMinor=\"5\"/>\n";
    for (id, road) in (1..).zip(&roads) {
        xml += &road.to_xml(id);
    }
    xml += &junctions_xml;
    xml += "</OpenDRIVE>\n";
    Ok(vec![(".xodr", xml)])
}

/// Builds the road along a stretch, and adds its ends at junctions to `arms_by_node`. Returns
/// `None` if the stretch has no length.
fn stretch_road(
    graph: &RoadGraph,
    links: &[Link],
    name: &str,
    id: usize,
    arms_by_node: &mut BTreeMap<NodeId, Vec<Arm>>,
) -> Option<RoadElement> {
    let first = links[0];
    let last = links[links.len() - 1];
    let link_ends = std::iter::once(first.from).chain(links.iter().map(|link| link.to));
    let mut polyline: Vec<_> = link_ends
        .map(|end| Vertex {
            position: end.position,
            width_m: 2.0 * end.radius_m,
        })
        .collect();
    polyline.dedup_by(|later, earlier| later.distance_m(earlier) < 0.1);
    if polyline.len() < 2 {
        return None;
    }

    // Each pass handles the front of the polyline and then reverses it, so that two passes handle
    // both ends and restore its direction.
    let length_m = curve::length_m(&polyline);
    let mut links_xml = String::new();
    for (node_id, is_start) in [(first.from.node, true), (last.to.node, false)] {
        if graph.links_from(node_id).count() > 1 {
            let node = graph.node(node_id);
            let overlap_m = node.overlap_m.unwrap_or(node.radius_m);
            // Some of a short road must be left after both its ends are trimmed.
            let trim_m = (overlap_m + JUNCTION_MARGIN_M).min(0.4 * length_m);
            curve::trim_start(&mut polyline, trim_m);

            let lanes = if is_start {
                first.lanes.reversed()
            } else {
                first.lanes
            };
            arms_by_node.entry(node_id).or_default().push(Arm {
                road_id: id,
                is_start,
                center: polyline[0],
                inwards: (polyline[0].xy() - polyline[1].xy()).normalize(),
                lanes,
                keeps_left: first.keeps_left,
                speed_limit_mps: first.speed_limit_mps,
            });
            let tag = if is_start { "predecessor" } else { "successor" };
            links_xml += &format!(
                r#"<{tag} elementType="junction" elementId="{}"/>"#,
                junction_id(node_id)
            );
        }
        polyline.reverse();
    }

    let Lanes { forward, backward } = first.lanes;
    let traffic_rule = if first.keeps_left { "LHT" } else { "RHT" };
    let name = escape_attribute(name);
    Some(RoadElement {
        attributes_xml: format!(r#"name="{name}" junction="-1" rule="{traffic_rule}""#),
        links_xml,
        lane_links_xml: String::new(),
        segments: curve::round_corners(&polyline, |corner| corner.width_m.max(1.0)),
        left_lanes: if first.keeps_left { forward } else { backward },
        right_lanes: if first.keeps_left { backward } else { forward },
        speed_limit_mps: first.speed_limit_mps,
    })
}

/// Returns the id of the junction at a node. It lies far above the roads' ids, because some tools
/// keep roads and junctions under one set of ids.
fn junction_id(node: NodeId) -> usize {
    100_000_000 + node
}

/// Adds the connecting roads of the junction at `node` to `roads`, and returns its `<junction>`
/// element.
fn add_junction(node: NodeId, arms: &[Arm], roads: &mut Vec<RoadElement>) -> String {
    let id = junction_id(node);
    let mut connections = Vec::new();
    for (from_index, from) in arms.iter().enumerate() {
        for (to_index, to) in arms.iter().enumerate() {
            let entry_lanes = from.lanes.forward;
            let exit_lanes = to.lanes.backward;
            if from_index == to_index || entry_lanes == 0 || exit_lanes == 0 {
                continue;
            }
            // Where the number of lanes changes, the outer ones merge or fan out.
            for lane in 0..entry_lanes.max(exit_lanes) {
                let entry = from.lane_end(lane.min(entry_lanes - 1), true);
                let exit = to.lane_end(lane.min(exit_lanes - 1), false);
                roads.push(connecting_road(id, &entry, &exit));
                connections.push(format!(
                    "<connection id=\"{}\" incomingRoad=\"{}\" connectingRoad=\"{}\" \
                     contactPoint=\"start\"><laneLink from=\"{}\" to=\"-1\"/></connection>\n",
                    connections.len(),
                    from.road_id,
                    roads.len(),
                    entry.id
                ));
            }
        }
    }
    format!(
        "<junction id=\"{id}\">\n{}</junction>\n",
        connections.concat()
    )
}

/// Builds the road of one lane that leads through a junction from `entry` to `exit`.
fn connecting_road(junction_id: usize, entry: &LaneEnd, exit: &LaneEnd) -> RoadElement {
    // A control point straight ahead of each lane makes the road meet that lane without a kink.
    let reach_m = (entry.center.distance_m(&exit.center) / 3.0).max(0.1);
    let control_point = |lane: &LaneEnd| Vertex {
        position: lane.center.position + (lane.arm.inwards * reach_m).extend(0.0),
        ..lane.center
    };
    let mut polyline = vec![
        entry.center,
        control_point(entry),
        control_point(exit),
        exit.center,
    ];
    polyline.dedup_by(|later, earlier| later.distance_m(earlier) < 1e-3);

    RoadElement {
        attributes_xml: format!(r#"junction="{junction_id}" rule="RHT""#),
        links_xml: entry.arm.link_xml("predecessor") + &exit.arm.link_xml("successor"),
        lane_links_xml: format!(
            r#"<predecessor id="{}"/><successor id="{}"/>"#,
            entry.id, exit.id
        ),
        segments: curve::round_corners(&polyline, |_| f64::INFINITY),
        left_lanes: 0,
        right_lanes: 1,
        speed_limit_mps: entry.arm.speed_limit_mps.min(exit.arm.speed_limit_mps),
    }
}

impl RoadElement {
    fn to_xml(&self, id: usize) -> String {
        let lane_fraction = 1.0 / f64::from(self.left_lanes + self.right_lanes);
        // The reference line is the middle of the road, and the lanes begin where the two
        // directions meet.
        let offset_fraction =
            (f64::from(self.right_lanes) - f64::from(self.left_lanes)) / 2.0 * lane_fraction;

        let mut geometries = String::new();
        let mut elevations = String::new();
        let mut lane_offsets = String::new();
        let mut lane_widths = String::new();
        // OpenDRIVE calls the distance along the reference line `s`.
        let mut s_m = 0.0;
        for segment in &self.segments {
            let Segment { from, to, .. } = segment;
            geometries += &geometry_xml(segment, s_m);

            let elevation = linear_polynomial_xml(segment, from.position.z, to.position.z);
            elevations += &format!("<elevation s=\"{s_m:.6}\" {elevation}/>\n");

            let fraction_of_width = |fraction: f64| {
                linear_polynomial_xml(segment, from.width_m * fraction, to.width_m * fraction)
            };
            let width = fraction_of_width(lane_fraction);
            lane_widths += &format!("<width sOffset=\"{s_m:.6}\" {width}/>\n");
            if self.left_lanes != self.right_lanes {
                let offset = fraction_of_width(offset_fraction);
                lane_offsets += &format!("<laneOffset s=\"{s_m:.6}\" {offset}/>\n");
            }
            s_m += segment.length_m;
        }

        // Lanes are listed from left to right.
        let left_ids: Vec<_> = (1..=i32::from(self.left_lanes)).rev().collect();
        let right_ids: Vec<_> = (-i32::from(self.right_lanes)..=-1).rev().collect();
        let mut xml = format!(
            "<road id=\"{id}\" length=\"{s_m:.6}\" {}>\n<link>{}</link>\n",
            self.attributes_xml, self.links_xml
        );
        xml += &format!(
            "<type s=\"0\" type=\"town\"><speed max=\"{:.2}\" unit=\"m/s\"/></type>\n",
            self.speed_limit_mps
        );
        xml += &format!("<planView>\n{geometries}</planView>\n");
        xml += &format!("<elevationProfile>\n{elevations}</elevationProfile>\n");
        xml += &format!("<lanes>\n{lane_offsets}<laneSection s=\"0\">\n");
        xml += &self.lane_group_xml("left", &left_ids, &lane_widths);
        xml += "<center><lane id=\"0\" type=\"none\"/></center>\n";
        xml += &self.lane_group_xml("right", &right_ids, &lane_widths);
        xml += "</laneSection>\n</lanes>\n</road>\n";
        xml
    }

    /// Returns the `<left>` or `<right>` element, or an empty string if that side has no lanes.
    fn lane_group_xml(&self, tag: &str, lane_ids: &[i32], widths_xml: &str) -> String {
        if lane_ids.is_empty() {
            return String::new();
        }
        let mut lanes = String::new();
        for id in lane_ids {
            lanes += &format!(
                "<lane id=\"{id}\" type=\"driving\"><link>{}</link>\n{widths_xml}</lane>\n",
                self.lane_links_xml
            );
        }
        format!("<{tag}>{lanes}</{tag}>\n")
    }
}

/// Returns the `<geometry>` element of a segment that starts `s_m` along its road.
fn geometry_xml(segment: &Segment, s_m: f64) -> String {
    let DVec2 { x, y } = segment.from.xy();
    let shape = if segment.curvature_per_m.abs() < 1e-9 {
        "<line/>".to_owned()
    } else {
        format!(r#"<arc curvature="{:.10}"/>"#, segment.curvature_per_m)
    };
    format!(
        "<geometry s=\"{s_m:.6}\" x=\"{x:.6}\" y=\"{y:.6}\" hdg=\"{:.10}\" length=\"{:.6}\">\
         {shape}</geometry>\n",
        segment.heading_rad, segment.length_m
    )
}

/// Returns the attributes of the cubic that changes evenly from `start` to `end` along a segment.
fn linear_polynomial_xml(segment: &Segment, start: f64, end: f64) -> String {
    let slope = (end - start) / segment.length_m;
    format!(r#"a="{start:.4}" b="{slope:.8}" c="0" d="0""#)
}
