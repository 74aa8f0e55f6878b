//! Turns a road into a chain of nodes and links.

use glam::DVec3;

use super::draft::{Draft, TooTangled};
use super::thinning::{distance_to_segment_m, douglas_peucker};
use super::{Link, LinkEnd};
use crate::roads::{Road, Source};

/// The middle of a road and half its width.
#[derive(Clone, Copy)]
struct Point {
    position: DVec3,
    radius_m: f64,
}

impl Draft {
    pub(super) fn add_road(
        &mut self,
        index: usize,
        road: &Road,
        height_m: &dyn Fn(&Road, DVec3) -> f64,
    ) -> Result<(), TooTangled> {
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
        let needs_inner_node = road.source == Source::OpenDrive && road.lanes_at(0.0).is_one_way();
        if needs_inner_node && let [from, to] = points[..] {
            let radius_m = from.radius_m.midpoint(to.radius_m);
            points.insert(
                1,
                Point {
                    position: from.position.midpoint(to.position),
                    radius_m,
                },
            );
        }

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
        if road.is_looped && !follows_edges && !road.nodes.is_empty() {
            ends.push(ends[0]);
        }
        self.links.extend(
            ends.windows(2)
                .map(|pair| link(index, road, pair[0], pair[1])),
        );
        Ok(())
    }

    /// The edges' middles, at least a road's width apart and thinned.
    fn points_from_edges(
        &mut self,
        road: &Road,
        height_m: &dyn Fn(&Road, DVec3) -> f64,
    ) -> Result<Vec<Point>, TooTangled> {
        const TOLERANCE_PER_RADIUS: f64 = 0.070_710_678;
        const LEAST_TOLERANCE_M: f64 = 0.2;
        let mut spaced: Vec<Point> = Vec::new();
        for (index, edge) in road.edges.iter().enumerate() {
            let position = edge.middle.with_z(height_m(road, edge.middle));
            let radius_m = edge
                .middle
                .distance(edge.left)
                .min(edge.middle.distance(edge.right));
            let is_far_enough = |last: &Point| {
                last.position.distance(position) >= 2.0 * last.radius_m.min(radius_m)
            };
            if index + 1 == road.edges.len() || spaced.last().is_none_or(is_far_enough) {
                spaced.push(Point { position, radius_m });
            }
        }
        let mut is_kept = vec![false; spaced.len()];
        douglas_peucker(
            &mut is_kept,
            &|first, at, last| {
                distance_to_segment_m(
                    spaced[at].position,
                    spaced[first].position,
                    spaced[last].position,
                )
            },
            &|at| (TOLERANCE_PER_RADIUS * spaced[at].radius_m).max(LEAST_TOLERANCE_M),
            &mut self.budget,
        )?;
        Ok(spaced
            .into_iter()
            .zip(is_kept)
            .filter(|(_, is_kept)| *is_kept)
            .map(|(point, _)| point)
            .collect())
    }
}

/// A road that was laid along recorded edges has no nodes, and its edges stand in for them.
fn points_from_nodes(road: &Road, height_m: &dyn Fn(&Road, DVec3) -> f64) -> Vec<Point> {
    let point = |node: crate::roads::Section| {
        let position = node.middle.extend(node.height_m);
        Point {
            position: position.with_z(height_m(road, position)),
            radius_m: node.width_m / 2.0,
        }
    };
    if road.nodes.is_empty() {
        road.edges
            .iter()
            .map(|edge| point(edge.section()))
            .collect()
    } else {
        road.nodes.iter().copied().map(point).collect()
    }
}

fn link(index: usize, road: &Road, earlier: LinkEnd, later: LinkEnd) -> Link {
    let (from, to) = if road.is_flipped {
        (later, earlier)
    } else {
        (earlier, later)
    };
    let lanes = road.lanes_at(2.0 * from.radius_m.min(to.radius_m));
    let by_width = || {
        usual_speed_limit_mps(
            from.radius_m.midpoint(to.radius_m),
            lanes.is_one_way(),
            road.drivability,
        )
    };
    Link {
        from,
        to,
        lanes,
        keeps_left: road.keeps_left,
        speed_limit_mps: road.speed_limit_mps.unwrap_or_else(by_width),
        drivability: road.drivability,
        is_gate: false,
        road: index,
        is_private: road.is_private,
        joins_midway: road.joins_midway,
    }
}

/// The limit of a link whose road has none. The game rounds it down to a usual sign, in every
/// country.
fn usual_speed_limit_mps(radius_m: f64, is_one_way: bool, drivability: f64) -> f64 {
    const BASE_MPS: f64 = 19.444;
    const SIGNS_KMH: [f64; 6] = [30.0, 50.0, 60.0, 80.0, 100.0, 120.0];
    let room_m = if is_one_way { 2.0 * radius_m } else { radius_m };
    let speed_kmh = 3.6 * BASE_MPS * ((room_m + 5.0) / 8.0 * drivability).clamp(0.4, 2.0);
    SIGNS_KMH
        .into_iter()
        .rfind(|sign_kmh| *sign_kmh <= speed_kmh)
        .unwrap_or(SIGNS_KMH[0])
        / 3.6
}
