//! Exports OpenDRIVE 1.5. Each stretch of the graph is a road that stops short of its junctions,
//! and each way through a junction is a connecting road with one lane.
//!
//! This module lays out the roads and junctions, and `document` writes them as XML.

mod document;

use std::collections::BTreeMap;

use document::{
    Connection, ContactPoint, JunctionElement, LaneLink, RoadElement, RoadKind, TrafficRule,
};
use glam::DVec2;
use sim_core::StaticScene;
use sim_core::roads::{Lanes, Link, NodeId, RoadGraph};

use super::curve::{self, Vertex};
use super::{ExportedFiles, find_stretches};

/// Maximum number of roads at one junction. The number of ways through a junction grows with the
/// square of this.
const MAX_ARMS: usize = 16;
/// How far a road stops before it would overlap the others at a junction, to leave room to turn.
const JUNCTION_MARGIN_M: f64 = 2.0;

/// The end of a road at a junction.
struct Arm {
    road_id: usize,
    /// Which end of the road this is.
    contact_point: ContactPoint,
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
        let is_start = self.contact_point == ContactPoint::Start;
        let sign = if is_on_left != is_start { 1 } else { -1 };
        LaneEnd {
            arm: self,
            id: i32::from(index + 1) * sign,
            center: Vertex {
                position: self.center.position + offset.extend(0.0),
                width_m,
            },
        }
    }
}

impl LaneEnd<'_> {
    /// Returns the link from a connecting road to this lane.
    fn link(&self) -> LaneLink {
        LaneLink {
            road_id: self.arm.road_id,
            contact_point: self.arm.contact_point,
            lane_id: self.id,
        }
    }
}

/// Exports the scene's roads as one `.xodr` file. Fails if a junction joins too many roads.
pub fn to_opendrive(scene: &StaticScene) -> Result<ExportedFiles, String> {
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
    let mut junctions = Vec::new();
    for (node, arms) in &arms_by_node {
        junctions.push(build_junction(*node, arms, &mut roads));
    }
    Ok(vec![(".xodr", document::to_xml(&roads, &junctions))])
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
    let mut start_junction = None;
    let mut end_junction = None;
    for (node_id, contact_point, junction) in [
        (first.from.node, ContactPoint::Start, &mut start_junction),
        (last.to.node, ContactPoint::End, &mut end_junction),
    ] {
        if graph.links_from(node_id).count() > 1 {
            let node = graph.node(node_id);
            let overlap_m = node.overlap_m.unwrap_or(node.radius_m);
            // Some of a short road must be left after both its ends are trimmed.
            let trim_m = (overlap_m + JUNCTION_MARGIN_M).min(0.4 * length_m);
            curve::trim_start(&mut polyline, trim_m);

            let lanes = match contact_point {
                ContactPoint::Start => first.lanes.reversed(),
                ContactPoint::End => first.lanes,
            };
            arms_by_node.entry(node_id).or_default().push(Arm {
                road_id: id,
                contact_point,
                center: polyline[0],
                inwards: (polyline[0].xy() - polyline[1].xy()).normalize(),
                lanes,
                keeps_left: first.keeps_left,
                speed_limit_mps: first.speed_limit_mps,
            });
            *junction = Some(junction_id(node_id));
        }
        polyline.reverse();
    }

    let Lanes { forward, backward } = first.lanes;
    Some(RoadElement {
        kind: RoadKind::Stretch {
            name: name.to_owned(),
            rule: if first.keeps_left {
                TrafficRule::LeftHand
            } else {
                TrafficRule::RightHand
            },
            start_junction,
            end_junction,
        },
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

/// Builds the junction at `node`, and adds its connecting roads to `roads`.
fn build_junction(node: NodeId, arms: &[Arm], roads: &mut Vec<RoadElement>) -> JunctionElement {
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
                connections.push(Connection {
                    incoming: entry.link(),
                    connecting_road_id: roads.len(),
                });
            }
        }
    }
    JunctionElement { id, connections }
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
        kind: RoadKind::Connecting {
            junction_id,
            entry: entry.link(),
            exit: exit.link(),
        },
        segments: curve::round_corners(&polyline, |_| f64::INFINITY),
        left_lanes: 0,
        right_lanes: 1,
        speed_limit_mps: entry.arm.speed_limit_mps.min(exit.arm.speed_limit_mps),
    }
}
