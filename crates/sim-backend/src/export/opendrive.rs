//! OpenDRIVE 1.5. Each stretch of the graph is a road that stops short of its junctions, and each
//! way through a junction is a connecting road with one lane.

use std::collections::BTreeMap;

use glam::DVec2;
use sim_core::StaticScene;
use sim_core::roads::{Lanes, Link, NodeId, RoadGraph};

use super::curve::{self, Corner, Piece};
use super::{Files, HEADER, escaped, stretches};

/// The number of ways through a junction grows with the square of its roads.
const MOST_ARMS: usize = 16;

/// A road's end at a junction.
struct Arm {
    road: usize,
    is_start: bool,
    corner: Corner,
    /// The direction into the junction.
    inwards: DVec2,
    /// The lanes, where forward means into the junction.
    lanes: Lanes,
    keeps_left: bool,
    speed_limit_mps: f64,
}

impl Arm {
    fn contact_point(&self) -> &'static str {
        if self.is_start { "start" } else { "end" }
    }

    /// The id and the middle of a lane, which is counted from 0 at the middle of the road.
    fn lane(&self, index: u16, runs_inwards: bool) -> (i32, Corner) {
        let width_m = self.corner.width_m / f64::from(self.lanes.count());
        let count = if runs_inwards {
            self.lanes.forward
        } else {
            self.lanes.backward
        };
        let is_on_left = runs_inwards == self.keeps_left;
        let out_m = self.corner.width_m / 2.0 - (f64::from(count - index) - 0.5) * width_m;
        let offset = self.inwards.perp() * if is_on_left { out_m } else { -out_m };
        // Lanes on the left of a road, as seen from its start, have positive ids.
        let id = i32::from(index + 1) * if is_on_left != self.is_start { 1 } else { -1 };
        (
            id,
            Corner {
                position: self.corner.position + offset.extend(0.0),
                width_m,
            },
        )
    }
}

/// The shape, the lanes and the links of one `<road>` element.
struct Road {
    attributes: String,
    links: String,
    lane_links: String,
    pieces: Vec<Piece>,
    /// The number of lanes on the left and on the right.
    lanes: [u16; 2],
    speed_limit_mps: f64,
}

pub fn opendrive(land: &StaticScene) -> Result<Files, String> {
    let (graph, mut roads, mut arms) = (
        land.graph(),
        Vec::new(),
        BTreeMap::<NodeId, Vec<Arm>>::new(),
    );
    for links in stretches(graph) {
        let name = &land.road_map().roads()[links[0].road].name;
        roads.extend(stretch_road(
            graph,
            &links,
            name,
            roads.len() + 1,
            &mut arms,
        ));
    }
    if let Some((node, _)) = arms.iter().find(|(_, arms)| arms.len() > MOST_ARMS) {
        let name = &graph.node(*node).name;
        return Err(format!(
            "An OpenDRIVE junction may join {MOST_ARMS} roads, and more meet at node '{name}'."
        ));
    }
    let junctions: String = arms
        .iter()
        .map(|(node, arms)| junction(*node, arms, &mut roads))
        .collect();
    let roads: String = (1..)
        .zip(&roads)
        .map(|(id, road)| element(id, road))
        .collect();
    let header = r#"<header revMajor="1" revMinor="5"/>"#;
    Ok(vec![(
        ".xodr",
        format!("{HEADER}\n<OpenDRIVE>\n{header}\n{roads}{junctions}</OpenDRIVE>\n"),
    )])
}

/// The road along some links, unless they have no length. Its ends at junctions are added to
/// `arms`.
fn stretch_road(
    graph: &RoadGraph,
    links: &[Link],
    name: &str,
    id: usize,
    arms: &mut BTreeMap<NodeId, Vec<Arm>>,
) -> Option<Road> {
    /// A road stops this far beyond where it overlaps others, which leaves room to turn.
    const APRON_M: f64 = 2.0;
    let (first, last) = (links[0], links[links.len() - 1]);
    let ends = [first.from]
        .into_iter()
        .chain(links.iter().map(|link| link.to));
    let mut corners: Vec<_> = ends
        .map(|end| Corner {
            position: end.position,
            width_m: 2.0 * end.radius_m,
        })
        .collect();
    corners.dedup_by(|later, earlier| later.place().distance(earlier.place()) < 0.1);
    if corners.len() < 2 {
        return None;
    }

    let (length_m, mut road_links) = (curve::length_m(&corners), String::new());
    for (node, is_start) in [(first.from.node, true), (last.to.node, false)] {
        if graph.links_from(node).count() > 1 {
            let overlap_m = graph
                .node(node)
                .overlap_m
                .unwrap_or(graph.node(node).radius_m);
            curve::shorten(&mut corners, (overlap_m + APRON_M).min(0.4 * length_m));
            arms.entry(node).or_default().push(Arm {
                road: id,
                is_start,
                corner: corners[0],
                inwards: (corners[0].place() - corners[1].place()).normalize(),
                lanes: if is_start {
                    first.lanes.reversed()
                } else {
                    first.lanes
                },
                keeps_left: first.keeps_left,
                speed_limit_mps: first.speed_limit_mps,
            });
            let tag = if is_start { "predecessor" } else { "successor" };
            road_links += &format!(
                r#"<{tag} elementType="junction" elementId="{}"/>"#,
                junction_id(node)
            );
        }
        corners.reverse();
    }
    let Lanes { forward, backward } = first.lanes;
    Some(Road {
        attributes: format!(
            r#"name="{}" junction="-1" rule="{}""#,
            escaped(name),
            if first.keeps_left { "LHT" } else { "RHT" }
        ),
        links: road_links,
        lane_links: String::new(),
        pieces: curve::pieces(&corners, |corner| corner.width_m.max(1.0)),
        lanes: if first.keeps_left {
            [forward, backward]
        } else {
            [backward, forward]
        },
        speed_limit_mps: first.speed_limit_mps,
    })
}

/// Some tools keep roads and junctions under one set of ids.
fn junction_id(node: NodeId) -> usize {
    100_000_000 + node
}

/// The `<junction>` element for a node. Its connecting roads are added to `roads`.
fn junction(node: NodeId, arms: &[Arm], roads: &mut Vec<Road>) -> String {
    let (id, mut connections) = (junction_id(node), Vec::new());
    for (from_index, from) in arms
        .iter()
        .enumerate()
        .filter(|(_, arm)| arm.lanes.forward > 0)
    {
        for (to_index, to) in arms
            .iter()
            .enumerate()
            .filter(|(_, arm)| arm.lanes.backward > 0)
        {
            if from_index == to_index {
                continue;
            }
            // Where the number of lanes changes, the outer ones merge or fan out.
            for index in 0..from.lanes.forward.max(to.lanes.backward) {
                let entry = from.lane(index.min(from.lanes.forward - 1), true);
                let exit = to.lane(index.min(to.lanes.backward - 1), false);
                roads.push(connecting_road(id, [from, to], [entry, exit]));
                connections.push(format!(
                    "<connection id=\"{}\" incomingRoad=\"{}\" connectingRoad=\"{}\" contactPoint=\"start\">\
                     <laneLink from=\"{}\" to=\"-1\"/></connection>\n",
                    connections.len(),
                    from.road,
                    roads.len(),
                    entry.0
                ));
            }
        }
    }
    format!(
        "<junction id=\"{id}\">\n{}</junction>\n",
        connections.concat()
    )
}

fn connecting_road(
    junction: usize,
    [from, to]: [&Arm; 2],
    [(entry_id, entry), (exit_id, exit)]: [(i32, Corner); 2],
) -> Road {
    let handle_m = (entry.place().distance(exit.place()) / 3.0).max(0.1);
    let handle = |end: Corner, arm: &Arm| Corner {
        position: end.position + (arm.inwards * handle_m).extend(0.0),
        ..end
    };
    let mut corners = vec![entry, handle(entry, from), handle(exit, to), exit];
    corners.dedup_by(|later, earlier| later.place().distance(earlier.place()) < 1e-3);
    let link = |tag: &str, arm: &Arm| {
        format!(
            r#"<{tag} elementType="road" elementId="{}" contactPoint="{}"/>"#,
            arm.road,
            arm.contact_point()
        )
    };
    Road {
        attributes: format!(r#"junction="{junction}" rule="RHT""#),
        links: link("predecessor", from) + &link("successor", to),
        lane_links: format!(r#"<predecessor id="{entry_id}"/><successor id="{exit_id}"/>"#),
        pieces: curve::pieces(&corners, |_| f64::INFINITY),
        lanes: [0, 1],
        speed_limit_mps: from.speed_limit_mps.min(to.speed_limit_mps),
    }
}

fn element(id: usize, road: &Road) -> String {
    let [mut plan, mut heights, mut offsets, mut widths] = [const { String::new() }; 4];
    let [left, right] = road.lanes;
    let lane_share = 1.0 / f64::from(left + right);
    // The reference line is the middle of the road, and the lanes begin where the two directions
    // meet.
    let offset_share = (f64::from(right) - f64::from(left)) / 2.0 * lane_share;
    let mut s = 0.0;
    for Piece {
        from,
        to,
        heading_rad,
        length_m,
        curvature_per_m,
    } in &road.pieces
    {
        let linear = |from: f64, to: f64| {
            format!(
                r#"a="{from:.4}" b="{:.8}" c="0" d="0"/>"#,
                (to - from) / length_m
            )
        };
        let DVec2 { x, y } = from.place();
        let shape = if curvature_per_m.abs() < 1e-9 {
            "<line/>".to_owned()
        } else {
            format!(r#"<arc curvature="{curvature_per_m:.10}"/>"#)
        };
        plan += &format!(
            "<geometry s=\"{s:.6}\" x=\"{x:.6}\" y=\"{y:.6}\" hdg=\"{heading_rad:.10}\" length=\"{length_m:.6}\">{shape}</geometry>\n"
        );
        heights += &format!(
            "<elevation s=\"{s:.6}\" {}\n",
            linear(from.position.z, to.position.z)
        );
        widths += &format!(
            "<width sOffset=\"{s:.6}\" {}\n",
            linear(from.width_m * lane_share, to.width_m * lane_share)
        );
        if left != right {
            offsets += &format!(
                "<laneOffset s=\"{s:.6}\" {}\n",
                linear(from.width_m * offset_share, to.width_m * offset_share)
            );
        }
        s += length_m;
    }
    let side = |tag: &str, ids: Vec<i32>| {
        let lane = |id: &i32| {
            format!(
                "<lane id=\"{id}\" type=\"driving\"><link>{}</link>\n{widths}</lane>\n",
                road.lane_links
            )
        };
        if ids.is_empty() {
            String::new()
        } else {
            format!(
                "<{tag}>{}</{tag}>\n",
                ids.iter().map(lane).collect::<String>()
            )
        }
    };
    [
        format!(
            "<road id=\"{id}\" length=\"{s:.6}\" {}>\n<link>{}</link>\n",
            road.attributes, road.links
        ),
        format!(
            "<type s=\"0\" type=\"town\"><speed max=\"{:.2}\" unit=\"m/s\"/></type>\n",
            road.speed_limit_mps
        ),
        format!(
            "<planView>\n{plan}</planView>\n<elevationProfile>\n{heights}</elevationProfile>\n"
        ),
        format!("<lanes>\n{offsets}<laneSection s=\"0\">\n"),
        side("left", (1..=i32::from(left)).rev().collect()),
        "<center><lane id=\"0\" type=\"none\"/></center>\n".to_owned(),
        side(
            "right",
            (1..=i32::from(right)).map(|index| -index).collect(),
        ),
        "</laneSection>\n</lanes>\n</road>\n".to_owned(),
    ]
    .concat()
}
