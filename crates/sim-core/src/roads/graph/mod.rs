//! The navigation graph: nodes with a radius, joined by straight links.
//!
//! The graph is built by the steps of the game's `ge/map.lua`. `chains` turns each road into nodes
//! and links, `thinning` drops the nodes that add nothing, and `joining` connects the roads.
//! `draft` holds the graph meanwhile.

mod boxes;
mod chains;
mod draft;
mod joining;
#[cfg(test)]
mod tests;
mod thinning;

use std::collections::BTreeMap;

use glam::{DVec2, DVec3};
use petgraph::graph::{EdgeReference, NodeIndex, UnGraph};
use petgraph::visit::EdgeRef;

use super::{Lanes, Road};
use crate::math::share_along;
use boxes::BoxIndex;
use draft::{Draft, TooTangled};

/// A node's number, which holds until the graph is built anew.
pub type NodeId = usize;

/// A named place that becomes a node.
#[derive(Debug, Clone)]
pub(crate) struct Waypoint {
    pub name: String,
    pub position: DVec3,
    pub radius_m: f64,
    /// Whether the node stays even where it adds nothing to its road's shape.
    pub is_kept: bool,
}

/// A node of the graph.
#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    /// The name of a waypoint, or that of a road with a number.
    pub name: String,
    /// The middle of the road.
    pub position: DVec3,
    /// Half the road's width.
    pub radius_m: f64,
    /// At a junction, how far from the node its roads overlap. Elsewhere it is `None`.
    pub overlap_m: Option<f64>,
}

impl Node {
    /// How far before a junction vehicles wait, which leaves others room to turn.
    pub fn stop_line_m(&self) -> Option<f64> {
        const TURNING_ROOM_M: f64 = 8.0;
        self.overlap_m.map(|overlap_m| overlap_m + TURNING_ROOM_M)
    }
}

/// One end of a link. A link keeps its own points and radii when its nodes are fused with others.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LinkEnd {
    /// The node at this end.
    pub node: NodeId,
    /// The middle of the road.
    pub position: DVec3,
    /// Half the road's width.
    pub radius_m: f64,
}

/// A straight piece of road between two nodes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Link {
    /// The start.
    pub from: LinkEnd,
    /// The end.
    pub to: LinkEnd,
    /// The lanes, as seen from the start.
    pub lanes: Lanes,
    /// Whether traffic drives on the left.
    pub keeps_left: bool,
    /// The speed that traffic keeps to.
    pub speed_limit_mps: f64,
    /// The drivability of the link's road.
    pub drivability: f64,
    /// Whether the link is the entrance to a private road.
    pub is_gate: bool,
    /// The index of the link's road in [`super::RoadMap::roads`].
    pub road: usize,
    is_private: bool,
    joins_midway: bool,
}

impl Link {
    /// The length that a gate adds to a route.
    pub const GATE_COST_M: f64 = 10_000.0;

    /// A one-way link that belongs to no road, for a line that a client has given.
    pub(crate) fn between(from: DVec3, to: DVec3, radius_m: f64) -> Self {
        let end = |position| LinkEnd {
            node: NodeId::MAX,
            position,
            radius_m,
        };
        Self {
            from: end(from),
            to: end(to),
            lanes: Lanes {
                forward: 1,
                backward: 0,
            },
            keeps_left: false,
            speed_limit_mps: 100.0,
            drivability: 1.0,
            is_gate: false,
            road: usize::MAX,
            is_private: false,
            joins_midway: false,
        }
    }

    /// The same link, seen from its other end.
    pub fn reversed(self) -> Self {
        Self {
            from: self.to,
            to: self.from,
            lanes: self.lanes.reversed(),
            ..self
        }
    }

    /// The same link, seen from one of its nodes.
    pub fn leaving(self, node: NodeId) -> Self {
        if self.from.node == node {
            self
        } else {
            self.reversed()
        }
    }

    /// The same link, seen in the direction that is nearer to `heading`.
    pub fn along(self, heading: DVec2) -> Self {
        if self.heading().dot(heading) >= 0.0 {
            self
        } else {
            self.reversed()
        }
    }

    /// Whether no lane runs from the start to the end.
    pub fn is_wrong_way(&self) -> bool {
        self.lanes.forward == 0
    }

    /// The direction from the start to the end, seen from above.
    pub fn heading(&self) -> DVec2 {
        (self.to.position - self.from.position)
            .truncate()
            .normalize_or_zero()
    }

    /// The distance between the link's own ends.
    pub fn length_m(&self) -> f64 {
        self.from.position.distance(self.to.position)
    }

    /// The middle of the road and its radius, at that share of the way from the start to the end.
    pub fn at(&self, share: f64) -> (DVec3, f64) {
        let radius_m = self.from.radius_m + (self.to.radius_m - self.from.radius_m) * share;
        (self.from.position.lerp(self.to.position, share), radius_m)
    }

    /// The direction from the middle of the road to the kerb that forward traffic keeps to.
    pub fn towards_kerb(&self) -> DVec2 {
        self.heading().perp() * if self.keeps_left { 1.0 } else { -1.0 }
    }

    /// The middle of the forward lane that is next to the kerb.
    pub fn kerb_lane(&self, share: f64) -> DVec3 {
        let (middle, radius_m) = self.at(share);
        middle
            + (self.towards_kerb() * radius_m * (1.0 - 1.0 / f64::from(self.lanes.count())))
                .extend(0.0)
    }

    /// The least and the greatest corner of a box around the link's road.
    fn bounds(&self) -> [DVec2; 2] {
        let (from, to) = (self.from.position.truncate(), self.to.position.truncate());
        let radius_m = self.from.radius_m.max(self.to.radius_m);
        [from.min(to) - radius_m, from.max(to) + radius_m]
    }
}

/// The navigation graph.
#[derive(Debug, Clone, Default)]
pub struct RoadGraph {
    graph: UnGraph<Node, Link>,
    /// The node that each name leads to. A waypoint that is on no road may lead to a node beside
    /// it.
    by_name: BTreeMap<String, NodeId>,
    node_boxes: BoxIndex,
    link_boxes: BoxIndex,
    largest_radius_m: f64,
    is_too_tangled: bool,
}

impl RoadGraph {
    /// Builds the graph. `height_m` gives the height of a road's surface at a point that has the
    /// road's own height.
    pub(crate) fn build(
        roads: &[Road],
        waypoints: &[Waypoint],
        height_m: &dyn Fn(&Road, DVec3) -> f64,
    ) -> Self {
        let linked = || -> Result<Draft, TooTangled> {
            let mut draft = Draft::new(waypoints);
            for (index, road) in roads
                .iter()
                .enumerate()
                .filter(|(_, road)| road.is_drivable())
            {
                draft.add_road(index, road, height_m)?;
            }
            draft.fuse_joints();
            draft.fuse_matching_ends()?;
            draft.thin()?;
            draft.fuse_overlapping_nodes()?;
            draft.join_dead_ends()?;
            draft.join_crossings()?;
            draft.split_beside_nodes()?;
            draft.fuse_overlapping_nodes()?;
            draft.mark_gates();
            draft.thin()?;
            Ok(draft)
        };
        match linked() {
            Ok(draft) => Self::finish(draft, waypoints),
            Err(TooTangled) => Self {
                is_too_tangled: true,
                ..Self::default()
            },
        }
    }

    fn finish(draft: Draft, waypoints: &[Waypoint]) -> Self {
        let (nodes, links) = draft.into_parts();
        let mut built = Self {
            node_boxes: BoxIndex::new(
                nodes
                    .iter()
                    .map(|node| boxes::around(node.position, node.radius_m))
                    .collect(),
            ),
            link_boxes: BoxIndex::new(links.iter().map(Link::bounds).collect()),
            largest_radius_m: nodes.iter().map(|node| node.radius_m).fold(0.0, f64::max),
            ..Self::default()
        };
        for node in nodes {
            built
                .by_name
                .insert(node.name.clone(), built.graph.node_count());
            built.graph.add_node(node);
        }
        for link in links {
            built.graph.add_edge(
                NodeIndex::new(link.from.node),
                NodeIndex::new(link.to.node),
                link,
            );
        }
        for id in 0..built.graph.node_count() {
            built.graph[NodeIndex::new(id)].overlap_m = built.overlap_m(id);
        }
        for waypoint in waypoints {
            if let Some(alias) = built.alias(waypoint) {
                built.by_name.insert(waypoint.name.clone(), alias);
            }
        }
        built
    }

    fn overlap_m(&self, id: NodeId) -> Option<f64> {
        /// Roads that part at a small angle overlap for long, but only the start of that counts as
        /// the junction.
        const MOST_RADII: f64 = 3.0;
        const MOST_LINKS: usize = 16;
        let links: Vec<_> = self.links_from(id).take(MOST_LINKS).collect();
        if links.len() < 3 {
            return None;
        }
        let mut overlap_m: f64 = 0.0;
        for (index, one) in links.iter().enumerate() {
            for other in &links[..index] {
                let (cosine, sine) = (
                    one.heading().dot(other.heading()),
                    one.heading().perp_dot(other.heading()),
                );
                let radii = ((1.0 + cosine) / sine.abs().max(1e-3)).min(MOST_RADII);
                overlap_m = overlap_m.max(radii * one.from.radius_m.max(other.from.radius_m));
            }
        }
        Some(overlap_m)
    }

    /// The node that stands for a waypoint which has no link. The game compares boxes, so height
    /// does not matter.
    fn alias(&self, waypoint: &Waypoint) -> Option<NodeId> {
        const MOST_CANDIDATES: usize = 256;
        if self.find(&waypoint.name).is_some() {
            return None;
        }
        let near = self
            .node_boxes
            .overlapping(boxes::around(waypoint.position, waypoint.radius_m));
        let distance = |id: &NodeId| self.node(*id).position.distance_squared(waypoint.position);
        let others = near
            .take(MOST_CANDIDATES)
            .filter(|id| self.node(*id).name != waypoint.name);
        others.min_by(|one, other| distance(one).total_cmp(&distance(other)))
    }

    /// Whether the roads overlap so often that building the graph was given up. The graph is then
    /// empty.
    pub fn is_too_tangled(&self) -> bool {
        self.is_too_tangled
    }

    /// All nodes, by their numbers. A waypoint that is on no road is a node without links.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = &Node> {
        self.graph.raw_nodes().iter().map(|node| &node.weight)
    }

    /// All links, each once.
    pub fn links(&self) -> impl ExactSizeIterator<Item = &Link> {
        self.graph.raw_edges().iter().map(|edge| &edge.weight)
    }

    /// The node of that number.
    pub fn node(&self, id: NodeId) -> &Node {
        &self.graph[NodeIndex::new(id)]
    }

    /// The links of a node, each as seen from that node.
    pub fn links_from(&self, id: NodeId) -> impl Iterator<Item = Link> {
        self.graph
            .edges(NodeIndex::new(id))
            .map(move |edge| edge.weight().leaving(id))
    }

    /// Whether a node or a waypoint has that name.
    pub fn has_name(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// The node on a road that a name leads to.
    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.by_name
            .get(name)
            .copied()
            .filter(|id| self.links_from(*id).next().is_some())
    }

    /// The junctions whose nodes lie within about `reach_m` of a place.
    pub fn junctions_near(&self, place: DVec2, reach_m: f64) -> impl Iterator<Item = NodeId> {
        let near = self
            .node_boxes
            .overlapping([place - reach_m, place + reach_m]);
        near.filter(|id| self.node(*id).overlap_m.is_some())
    }

    /// Whether a place lies within `margin_m` of the area between a junction's stop lines.
    pub fn is_in_junction(&self, place: DVec2, margin_m: f64) -> bool {
        const LARGEST_JUNCTION_M: f64 = 40.0;
        self.junctions_near(place, LARGEST_JUNCTION_M + margin_m)
            .any(|id| {
                let node = self.node(id);
                node.position.truncate().distance(place)
                    < node.stop_line_m().unwrap_or(0.0) + margin_m
            })
    }

    /// How far the AI looks for a road. The game doubles its search while that is at most 200 m
    /// (`vehicle/mapmgr.lua`).
    pub fn search_reach_m(&self) -> f64 {
        let mut reach_m = self.largest_radius_m.clamp(4.0, 15.0);
        while 2.0 * reach_m <= 200.0 {
            reach_m *= 2.0;
        }
        reach_m
    }

    /// The links within `reach_m` of a point, each with its distance. The game gives heights more
    /// weight.
    fn links_within(&self, point: DVec3, reach_m: f64) -> impl Iterator<Item = (Link, f64)> {
        const HEIGHT_WEIGHT: f64 = 1.85;
        let with_distance = move |index: usize| {
            let link = self.graph.raw_edges()[index].weight;
            let (foot, _) =
                link.at(share_along(point, link.from.position, link.to.position).clamp(0.0, 1.0));
            let gap = point - foot;
            (
                link,
                (gap.truncate().length_squared() + HEIGHT_WEIGHT * gap.z * gap.z).sqrt(),
            )
        };
        let near = self.link_boxes.overlapping(boxes::around(point, reach_m));
        near.map(with_distance)
            .filter(move |(_, distance_m)| *distance_m <= reach_m)
    }

    /// The link nearest to a point and its distance, if one lies within [`Self::search_reach_m`].
    pub fn closest_link(&self, point: DVec3) -> Option<(Link, f64)> {
        const FIRST_REACH_M: f64 = 15.0;
        let closest = |reach_m| {
            self.links_within(point, reach_m)
                .min_by(|one, other| one.1.total_cmp(&other.1))
        };
        closest(FIRST_REACH_M).or_else(|| closest(self.search_reach_m()))
    }

    /// Of the links under a point, the one that runs most nearly along `heading`. Without any, the
    /// closest link.
    pub fn best_link(&self, point: DVec3, heading: DVec2) -> Option<(Link, f64)> {
        const REACH_M: f64 = 20.0;
        let is_under = |(link, distance_m): &(Link, f64)| {
            *distance_m <= link.from.radius_m.max(link.to.radius_m)
                && (0.0..=1.0).contains(&share_along(point, link.from.position, link.to.position))
        };
        let alignment = |(link, _): &(Link, f64)| link.heading().dot(heading).abs();
        let under = self.links_within(point, REACH_M).filter(is_under);
        under
            .max_by(|one, other| alignment(one).total_cmp(&alignment(other)))
            .or_else(|| self.closest_link(point))
    }

    /// The length that a link counts for in a route.
    pub fn cost_m(&self, link: &Link) -> f64 {
        let length_m = self
            .node(link.from.node)
            .position
            .distance(self.node(link.to.node).position);
        length_m / link.drivability.min(1.0) + if link.is_gate { Link::GATE_COST_M } else { 0.0 }
    }

    /// The links of the cheapest route. `factor` multiplies the cost of each link, and must be at
    /// least 1.
    pub(crate) fn route(
        &self,
        start: NodeId,
        goal: NodeId,
        factor: &dyn Fn(&Link) -> f64,
    ) -> Option<Vec<Link>> {
        let cost_m = |link: &Link| self.cost_m(link) * factor(link);
        let edge_cost_m =
            |edge: EdgeReference<Link>| cost_m(&edge.weight().leaving(edge.source().index()));
        let least_m = |index: NodeIndex| {
            self.graph[index]
                .position
                .distance(self.node(goal).position)
        };
        let is_goal = |index: NodeIndex| index.index() == goal;
        let (_, nodes) = petgraph::algo::astar(
            &self.graph,
            NodeIndex::new(start),
            is_goal,
            edge_cost_m,
            least_m,
        )?;
        let link = |pair: &[NodeIndex]| {
            self.links_from(pair[0].index())
                .find(|link| link.to.node == pair[1].index())
        };
        nodes.windows(2).map(link).collect()
    }

    /// The nodes that links lead to from `start`, whatever their direction.
    pub fn reachable(&self, start: NodeId) -> Vec<NodeId> {
        let mut search = petgraph::visit::Dfs::new(&self.graph, NodeIndex::new(start));
        std::iter::from_fn(|| search.next(&self.graph))
            .map(NodeIndex::index)
            .collect()
    }
}
