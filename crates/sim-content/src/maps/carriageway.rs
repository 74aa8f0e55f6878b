//! Lanes of an OpenDRIVE road that lie side by side, and the roads that they become.

use std::collections::HashMap;

use glam::{DVec2, DVec3, Vec2};
use petgraph::unionfind::UnionFind;
use sim_core::roads::{Lanes, Road, RoadEdge, RoadSource, RoadSurface};
use xodr::{Direction, Lane, LaneType, RoadNetwork, SpeedLimit};

use crate::scenery::{RoadBudget, checked_section};

/// Maximum distance between the ends of two linked lanes. A link across a wider gap is a mistake in
/// the file, and following it would tear the graph.
const MAX_LINK_GAP_M: f64 = 10.0;
/// The distance between the edges that are sampled along a carriageway.
const EDGE_SPACING_M: f32 = 2.0;

/// The `across` of [`lane_point`] for a lane's left border.
const LEFT_BORDER: f64 = 1.0;
/// The `across` of [`lane_point`] for a lane's centre line.
const CENTER_LINE: f64 = 0.0;
/// The `across` of [`lane_point`] for a lane's right border.
const RIGHT_BORDER: f64 = -1.0;

/// The lanes for vehicles that lie side by side in one lane section.
pub struct Carriageway<'a> {
    pub name: String,
    /// The lanes from the right to the left, looking along the reference line. There is at least
    /// one.
    pub lanes: Vec<&'a Lane>,
    pub is_in_junction: bool,
}

/// Returns the joint ids of the start and the end of each carriageway. Ends that the file links get
/// the same id.
pub fn joint_ids(network: &RoadNetwork, carriageways: &[Carriageway]) -> Vec<[usize; 2]> {
    let mut carriageway_of_lane = HashMap::new();
    for (index, carriageway) in carriageways.iter().enumerate() {
        for lane in &carriageway.lanes {
            carriageway_of_lane.insert(lane.id, index);
        }
    }

    // The start of a carriageway is its end 0, and traffic leaves a forward lane at end 1. The
    // number of an end is thus also the fraction of the lane's length at which it lies.
    let exit_end = |lane: &Lane| usize::from(lane.direction == Direction::Forward);
    let mut ends = UnionFind::new(2 * carriageways.len());
    for (index, carriageway) in carriageways.iter().enumerate() {
        for lane in &carriageway.lanes {
            for next in network.successors(lane.id) {
                let Some(next_index) = carriageway_of_lane.get(&next.id) else {
                    continue;
                };
                let exit = exit_end(lane);
                let entry = 1 - exit_end(next);
                let exit_point = lane_point(lane, exit as f32, CENTER_LINE);
                let entry_point = lane_point(next, entry as f32, CENTER_LINE);
                if exit_point.distance(entry_point) <= MAX_LINK_GAP_M {
                    ends.union(2 * index + exit, 2 * next_index + entry);
                }
            }
        }
    }

    (0..carriageways.len())
        .map(|index| [ends.find_mut(2 * index), ends.find_mut(2 * index + 1)])
        .collect()
}

impl Carriageway<'_> {
    /// Builds one road for each stretch of the carriageway that has one speed limit.
    pub fn build_roads(
        &self,
        network: &RoadNetwork,
        [start_joint, end_joint]: [usize; 2],
        budget: &mut RoadBudget,
    ) -> Result<Vec<Road>, String> {
        let edges = self.sample_edges(budget)?;
        let span_count = edges.len() - 1;
        let limits_mps = self.speed_limits_mps(network, span_count);

        let mut roads = Vec::new();
        let mut start = 0;
        for stretch in limits_mps.chunk_by(|one, other| one == other) {
            let end = start + stretch.len();
            let joints = [
                (start == 0).then_some(start_joint),
                (end == span_count).then_some(end_joint),
            ];
            let mut road = self.road_along(edges[start..=end].to_vec(), joints);
            road.speed_limit_mps = stretch[0];
            if start > 0 {
                road.name = format!("{}_limit{}", self.name, roads.len() + 1);
            }
            roads.push(road);
            start = end;
        }
        Ok(roads)
    }

    fn rightmost_lane(&self) -> &Lane {
        self.lanes[0]
    }

    fn leftmost_lane(&self) -> &Lane {
        self.lanes[self.lanes.len() - 1]
    }

    /// Returns evenly spaced edges from the start of the carriageway to its end.
    fn sample_edges(&self, budget: &mut RoadBudget) -> Result<Vec<RoadEdge>, String> {
        let length_m = self.rightmost_lane().center.length();
        let span_count = (length_m / EDGE_SPACING_M).ceil().clamp(1.0, 1e6) as u32;
        let mut edges = Vec::new();
        for index in 0..=span_count {
            let fraction = index as f32 / span_count as f32;
            let left = lane_point(self.leftmost_lane(), fraction, LEFT_BORDER);
            let right = lane_point(self.rightmost_lane(), fraction, RIGHT_BORDER);
            let middle = left.midpoint(right);
            checked_section(middle.into(), left.distance(right))
                .map_err(|requirement| format!("it {requirement}"))?;
            edges.push(RoadEdge {
                left,
                middle,
                right,
            });
        }

        let sections: Vec<_> = edges.iter().map(RoadEdge::section).collect();
        budget.charge(&sections)?;
        Ok(edges)
    }

    /// Returns the speed limit in the middle of each of `span_count` equal spans.
    ///
    /// A link of the game's graph has only one limit, so the lowest of the lanes' limits is used.
    fn speed_limits_mps(&self, network: &RoadNetwork, span_count: usize) -> Vec<Option<f64>> {
        let mut limits_mps = Vec::new();
        let mut lanes_differ = false;
        for span in 0..span_count {
            let fraction = (span as f32 + 0.5) / span_count as f32;
            let mut lowest_mps: Option<f32> = None;
            for lane in &self.lanes {
                let limit = network.speed_limit_at(lane.id, fraction * lane.center.length());
                let Some(SpeedLimit::Max(limit_mps)) = limit else {
                    continue;
                };
                if let Some(known_mps) = lowest_mps {
                    lanes_differ |= known_mps != limit_mps;
                    lowest_mps = Some(known_mps.min(limit_mps));
                } else {
                    lowest_mps = Some(limit_mps);
                }
            }
            limits_mps.push(lowest_mps.map(f64::from));
        }

        if lanes_differ {
            tracing::warn!(
                "the lanes of {:?} have different speed limits, and the lowest holds for all",
                self.name
            );
        }
        limits_mps
    }

    /// Builds the road along `edges`. A one-way road is made to run the way of its traffic.
    fn road_along(&self, mut edges: Vec<RoadEdge>, mut joints: [Option<usize>; 2]) -> Road {
        let mut lanes = Lanes {
            forward: self.lane_count(Direction::Forward),
            backward: self.lane_count(Direction::Backward),
        };
        if lanes.forward == 0 {
            edges.reverse();
            for edge in &mut edges {
                std::mem::swap(&mut edge.left, &mut edge.right);
            }
            joints.reverse();
            lanes = lanes.reversed();
        }

        let mut road = Road {
            name: self.name.clone(),
            surface: RoadSurface::Surveyed,
            source: RoadSource::OpenDrive,
            is_one_way: lanes.is_one_way(),
            lanes: Some(lanes),
            keeps_left: self.rightmost_lane().direction == Direction::Backward
                && self.leftmost_lane().direction == Direction::Forward,
            // The ways through a junction cross each other, and join only the roads at their ends.
            joins_midway: !self.is_in_junction,
            joints,
            ..Road::default()
        };
        road.set_edges(edges);
        road
    }

    /// Counts the lanes that traffic may use in `direction`.
    fn lane_count(&self, direction: Direction) -> u16 {
        let usable_lanes = self
            .lanes
            .iter()
            .filter(|lane| lane.direction == direction || lane.kind == LaneType::Bidirectional);
        usable_lanes.count() as u16
    }
}

/// Returns the point of a lane at `fraction` of its length. `across` runs from -1 at the lane's
/// right border to 1 at its left border.
fn lane_point(lane: &Lane, fraction: f32, across: f64) -> DVec3 {
    let along_m = lane.center.length() * fraction;
    let xodr::Point { x, y, z } = lane.center.point_at(along_m);
    let center = DVec3::new(x.into(), y.into(), z.into());

    let heading = lane.center.pose_at(along_m).heading;
    let level_left = Vec2::new(-heading.y, heading.x)
        .as_dvec2()
        .normalize_or_zero();
    let [bank_cos, bank_sin] = DVec2::from_angle(lane.bank_at(along_m).into()).to_array();
    let banked_left = (level_left * bank_cos).extend(bank_sin);
    center + banked_left * across * f64::from(lane.width_at(along_m)) / 2.0
}
