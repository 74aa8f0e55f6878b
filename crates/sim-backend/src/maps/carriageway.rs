//! Lanes of an OpenDRIVE road that lie side by side, and the roads that they become.

use std::collections::HashMap;

use glam::DVec3;
use petgraph::unionfind::UnionFind;
use sim_core::roads::{Lanes, Road, RoadEdge, RoadSource, RoadSurface};
use xodr::{Direction, Lane, LaneType, RoadNetwork, SpeedLimit};

use super::{RoadBudget, section};

/// The lanes for vehicles that lie side by side in one lane section.
pub struct Carriageway<'a> {
    pub name: String,
    /// The lanes from the right to the left, looking along the reference line.
    pub lanes: Vec<&'a Lane>,
    pub is_in_junction: bool,
}

/// A number for the start and the end of each carriageway. The ends that the file links get the
/// same number.
pub fn joints(network: &RoadNetwork, carriageways: &[Carriageway]) -> Vec<[usize; 2]> {
    /// A link between lanes that end farther apart than this is a mistake, and would tear the
    /// graph.
    const LARGEST_GAP_M: f64 = 10.0;
    let mut owners = HashMap::new();
    for (index, carriageway) in carriageways.iter().enumerate() {
        owners.extend(carriageway.lanes.iter().map(|lane| (lane.id, index)));
    }
    // The start is end 0, and traffic leaves a forward lane at end 1.
    let exit = |lane: &Lane| usize::from(lane.direction == Direction::Forward);
    let mut ends = UnionFind::new(2 * carriageways.len());
    for (index, carriageway) in carriageways.iter().enumerate() {
        for lane in &carriageway.lanes {
            for next in network.successors(lane.id) {
                let Some(next_index) = owners.get(&next.id) else {
                    continue;
                };
                let (exit, entry) = (exit(lane), 1 - exit(next));
                if border(lane, exit as f32, 0.0).distance(border(next, entry as f32, 0.0))
                    <= LARGEST_GAP_M
                {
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
    /// One road for each stretch that has one speed limit.
    pub fn roads(
        &self,
        network: &RoadNetwork,
        joints: [usize; 2],
        budget: &mut RoadBudget,
    ) -> Result<Vec<Road>, String> {
        let edges = self.edges(budget)?;
        let limits_mps = self.speed_limits_mps(network, edges.len() - 1);
        let (mut roads, mut start) = (Vec::new(), 0);
        for stretch in limits_mps.chunk_by(|one, other| one == other) {
            let end = start + stretch.len();
            let own_joints = [
                (start == 0).then_some(joints[0]),
                (end == limits_mps.len()).then_some(joints[1]),
            ];
            let mut road = self.road(edges[start..=end].to_vec(), own_joints);
            road.speed_limit_mps = stretch[0];
            if start > 0 {
                road.name = format!("{}_limit{}", self.name, roads.len() + 1);
            }
            roads.push(road);
            start = end;
        }
        Ok(roads)
    }

    fn edges(&self, budget: &mut RoadBudget) -> Result<Vec<RoadEdge>, String> {
        const SPACING_M: f32 = 2.0;
        let (right, left) = (self.lanes[0], self.lanes[self.lanes.len() - 1]);
        let cuts = (right.center.length() / SPACING_M).ceil().clamp(1.0, 1e6) as u32;
        let mut edges = Vec::new();
        for cut in 0..=cuts {
            let share = cut as f32 / cuts as f32;
            let (left, right) = (border(left, share, 1.0), border(right, share, -1.0));
            section(left.midpoint(right).into(), left.distance(right))
                .map_err(|rule| format!("it {rule}"))?;
            edges.push(RoadEdge {
                left,
                middle: left.midpoint(right),
                right,
            });
        }
        budget.spend(&edges.iter().map(RoadEdge::section).collect::<Vec<_>>())?;
        Ok(edges)
    }

    /// The limit on each of `count` equal pieces. A link of the game's graph has one limit, so the
    /// lowest lane's holds.
    fn speed_limits_mps(&self, network: &RoadNetwork, count: usize) -> Vec<Option<f64>> {
        let (mut limits_mps, mut lanes_differ) = (Vec::new(), false);
        for piece in 0..count {
            let share = (piece as f32 + 0.5) / count as f32;
            let mut lowest_mps: Option<f32> = None;
            for lane in &self.lanes {
                if let Some(SpeedLimit::Max(limit_mps)) =
                    network.speed_limit_at(lane.id, share * lane.center.length())
                {
                    lanes_differ |= lowest_mps.is_some_and(|lowest_mps| lowest_mps != limit_mps);
                    lowest_mps =
                        Some(lowest_mps.map_or(limit_mps, |lowest_mps| lowest_mps.min(limit_mps)));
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

    /// The road along some edges. A one-way road runs the way of its traffic.
    fn road(&self, mut edges: Vec<RoadEdge>, mut joints: [Option<usize>; 2]) -> Road {
        let mut counts = Lanes {
            forward: self.count(Direction::Forward),
            backward: self.count(Direction::Backward),
        };
        if counts.forward == 0 {
            edges = edges
                .into_iter()
                .rev()
                .map(|edge| RoadEdge {
                    left: edge.right,
                    right: edge.left,
                    ..edge
                })
                .collect();
            joints.reverse();
            counts = counts.reversed();
        }
        let (right, left) = (self.lanes[0], self.lanes[self.lanes.len() - 1]);
        let mut road = Road {
            name: self.name.clone(),
            surface: RoadSurface::Surveyed,
            source: RoadSource::OpenDrive,
            is_one_way: counts.is_one_way(),
            lanes: Some(counts),
            keeps_left: right.direction == Direction::Backward
                && left.direction == Direction::Forward,
            // The ways through a junction cross each other, and join only the roads at their ends.
            joins_midway: !self.is_in_junction,
            joints,
            ..Road::default()
        };
        road.set_edges(edges);
        road
    }

    fn count(&self, direction: Direction) -> u16 {
        let is_usable =
            |lane: &&&Lane| lane.direction == direction || lane.kind == LaneType::Bidirectional;
        self.lanes.iter().filter(is_usable).count() as u16
    }
}

/// A point on a lane's border, at that share of its length. `side` is 1 for the left border, and -1
/// for the right.
fn border(lane: &Lane, share: f32, side: f64) -> DVec3 {
    let along_m = lane.center.length() * share;
    let (xodr::Point { x, y, z }, ahead) = (
        lane.center.point_at(along_m),
        lane.center.pose_at(along_m).heading,
    );
    let to_left = glam::Vec2::new(-ahead.y, ahead.x)
        .as_dvec2()
        .normalize_or_zero();
    let bank = glam::DVec2::from_angle(lane.bank_at(along_m).into());
    let across = (to_left * bank.x).extend(bank.y);
    DVec3::new(x.into(), y.into(), z.into())
        + across * side * f64::from(lane.width_at(along_m)) / 2.0
}
