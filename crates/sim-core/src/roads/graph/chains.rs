//! Turns a road into a chain of nodes and links (`loadJsonDecalMap` in `ge/map.lua`).

use glam::DVec3;

use super::builder::{GraphBuilder, WorkLimitExceeded};
use super::simplify::{distance_to_segment_m, douglas_peucker};
use super::{Link, LinkEnd};
use crate::roads::{Road, RoadSource, Section};

/// A point on a road's centre line, with half the road's width there.
#[derive(Clone, Copy)]
struct CentrePoint {
    position: DVec3,
    radius_m: f64,
}

impl GraphBuilder {
    /// Adds the nodes and links of one road, which are not yet connected to any other road.
    pub(super) fn add_road(
        &mut self,
        road_index: usize,
        road: &Road,
        height_m: &dyn Fn(&Road, DVec3) -> f64,
    ) -> Result<(), WorkLimitExceeded> {
        // A way through a junction that leads back to its start is a U-turn, which a driver can
        // make anywhere.
        let [start_joint, end_joint] = road.joints;
        if !road.joins_midway && start_joint.is_some() && start_joint == end_joint {
            return Ok(());
        }

        let follows_edges = road.has_graph_from_edges
            && road.edges.len() > 2
            && road.edges.len() >= road.nodes.len();
        let mut points = if follows_edges {
            self.points_from_edges(road, height_m)?
        } else {
            points_from_nodes(road, height_m)
        };
        // The graph has one link between two nodes, so a one-way road needs a node of its own, or
        // the road that runs the other way between the same junctions would replace it.
        let needs_inner_node =
            road.source == RoadSource::OpenDrive && road.lanes_at(0.0).is_one_way();
        if needs_inner_node && let [from, to] = points[..] {
            let middle = CentrePoint {
                position: from.position.midpoint(to.position),
                radius_m: from.radius_m.midpoint(to.radius_m),
            };
            points.insert(1, middle);
        }

        // The game numbers a road's nodes from 1, after the road's name, or after `DR` and its id
        // if it has no name (`ge/map.lua`).
        let is_unnamed = road.name.is_empty() || road.name.parse::<u64>().is_ok();
        let prefix = if is_unnamed {
            format!("DR{}_", road.id)
        } else {
            road.name.clone()
        };
        let mut ends = Vec::new();
        for (number, point) in (1..).zip(&points) {
            let end = self.add_node(format!("{prefix}{number}"), point.position, point.radius_m)?;
            let node = &mut self.nodes[end.node];
            node.is_road_end = number == 1 || number == points.len();
            node.can_join = node.is_road_end || road.joins_midway;
            node.is_kept = needs_inner_node && number == points.len() / 2 + 1;
            ends.push(end);
        }
        self.nodes[ends[0].node].joint = start_joint;
        self.nodes[ends[ends.len() - 1].node].joint = end_joint;

        // The edges of a looped road end where they began, but its nodes need a closing link.
        if road.is_looped && !follows_edges && !road.nodes.is_empty() {
            ends.push(ends[0]);
        }
        for pair in ends.windows(2) {
            self.links
                .push(road_link(road_index, road, pair[0], pair[1]));
        }
        Ok(())
    }

    /// The middles of a road's edges, spaced at least a road's width apart and then simplified.
    fn points_from_edges(
        &mut self,
        road: &Road,
        height_m: &dyn Fn(&Road, DVec3) -> f64,
    ) -> Result<Vec<CentrePoint>, WorkLimitExceeded> {
        /// The square root of 0.005, with which the game compares squared distances (`ge/map.lua`).
        const TOLERANCE_PER_RADIUS: f64 = 0.070_710_678;
        const MIN_TOLERANCE_M: f64 = 0.2;
        let mut spaced: Vec<CentrePoint> = Vec::new();
        for (index, edge) in road.edges.iter().enumerate() {
            let position = edge.middle.with_z(height_m(road, edge.middle));
            let radius_m = edge
                .middle
                .distance(edge.left)
                .min(edge.middle.distance(edge.right));
            let is_last = index + 1 == road.edges.len();
            let is_far_enough = spaced.last().is_none_or(|previous| {
                previous.position.distance(position) >= 2.0 * previous.radius_m.min(radius_m)
            });
            if is_last || is_far_enough {
                spaced.push(CentrePoint { position, radius_m });
            }
        }

        let error_m = |first: usize, index: usize, last: usize| {
            distance_to_segment_m(
                spaced[index].position,
                spaced[first].position,
                spaced[last].position,
            )
        };
        let tolerance_m =
            |index: usize| (TOLERANCE_PER_RADIUS * spaced[index].radius_m).max(MIN_TOLERANCE_M);
        let mut is_kept = vec![false; spaced.len()];
        douglas_peucker(&mut is_kept, &error_m, &tolerance_m, &mut self.budget)?;

        let mut kept = Vec::new();
        for (point, is_kept) in spaced.into_iter().zip(is_kept) {
            if is_kept {
                kept.push(point);
            }
        }
        Ok(kept)
    }
}

/// One point for each node of a road. A road that was laid along recorded edges has no nodes, so
/// its edges stand in for them.
fn points_from_nodes(road: &Road, height_m: &dyn Fn(&Road, DVec3) -> f64) -> Vec<CentrePoint> {
    let centre_point = |section: Section| {
        let position = section.middle.extend(section.height_m);
        CentrePoint {
            position: position.with_z(height_m(road, position)),
            radius_m: section.width_m / 2.0,
        }
    };
    if road.nodes.is_empty() {
        road.edges
            .iter()
            .map(|edge| centre_point(edge.section()))
            .collect()
    } else {
        road.nodes.iter().copied().map(centre_point).collect()
    }
}

/// The link between two consecutive nodes of a road, in the road's forward direction.
fn road_link(road_index: usize, road: &Road, mut from: LinkEnd, mut to: LinkEnd) -> Link {
    if road.is_flipped {
        std::mem::swap(&mut from, &mut to);
    }
    let lanes = road.lanes_at(2.0 * from.radius_m.min(to.radius_m));
    let speed_limit_mps = road.speed_limit_mps.unwrap_or_else(|| {
        let radius_m = from.radius_m.midpoint(to.radius_m);
        default_speed_limit_mps(radius_m, lanes.is_one_way(), road.drivability)
    });
    Link {
        from,
        to,
        lanes,
        keeps_left: road.keeps_left,
        speed_limit_mps,
        drivability: road.drivability,
        is_gate: false,
        road: road_index,
        is_private: road.is_private,
        joins_midway: road.joins_midway,
    }
}

/// The speed limit of a link whose road has none. The game derives it from the width, and rounds it
/// down to a usual metric sign in every country (`createSpeedLimits` in `ge/map.lua`).
fn default_speed_limit_mps(radius_m: f64, is_one_way: bool, drivability: f64) -> f64 {
    /// The speed, 70 km/h, for 3 m of width in the direction of travel.
    const BASE_MPS: f64 = 19.444;
    const SIGNS_KMH: [f64; 6] = [30.0, 50.0, 60.0, 80.0, 100.0, 120.0];
    let forward_width_m = if is_one_way { 2.0 * radius_m } else { radius_m };
    let speed_kmh = 3.6 * BASE_MPS * ((forward_width_m + 5.0) / 8.0 * drivability).clamp(0.4, 2.0);
    let sign_kmh = SIGNS_KMH
        .into_iter()
        .rfind(|sign_kmh| *sign_kmh <= speed_kmh);
    sign_kmh.unwrap_or(SIGNS_KMH[0]) / 3.6
}
