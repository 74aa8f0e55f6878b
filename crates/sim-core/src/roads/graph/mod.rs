//! The navigation graph: nodes with a radius, joined by straight links.
//!
//! [`RoadGraph::build`] follows the steps of `linkMap` in the game's `ge/map.lua`, on the mutable
//! lists of a `GraphBuilder`:
//!
//! 1. `chains` turns each road into a chain of nodes and links.
//! 2. `joining` merges the ends of roads that continue each other.
//! 3. `simplify` removes the nodes that add nothing to a road's shape.
//! 4. `joining` merges overlapping nodes, and makes junctions where roads touch or cross.
//! 5. `builder` marks the gates of private roads, and `simplify` runs once more.
//!
//! The finished graph does not change. It finds nodes by name, links by position with the help of
//! `boxes`, and the cheapest path between two nodes.

mod boxes;
mod builder;
mod chains;
mod joining;
mod link;
mod simplify;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use glam::{DVec2, DVec3};
use petgraph::graph::{EdgeReference, NodeIndex, UnGraph};
use petgraph::visit::{Dfs, EdgeRef};

use super::Road;
use crate::math::fraction_along;
use boxes::{BoundingBox, BoxIndex};
use builder::{GraphBuilder, WorkLimitExceeded};
pub use link::{Link, LinkEnd};

/// The index of a node, which is valid until the graph is built anew.
pub type NodeId = usize;

/// The weight of a squared difference in height when a vehicle looks for a road
/// (`vehicle/mapmgr.lua`).
pub const HEIGHT_WEIGHT: f64 = 1.85;

/// A named position that becomes a node of the graph.
#[derive(Debug, Clone)]
pub(crate) struct Waypoint {
    pub name: String,
    pub position: DVec3,
    pub radius_m: f64,
    /// Whether the node stays even where it adds nothing to its road's shape.
    pub is_kept: bool,
}

/// A node of the navigation graph.
#[derive(Debug, Clone, PartialEq)]
pub struct GraphNode {
    /// The name of a waypoint, or the name of a road followed by a number.
    pub name: String,
    /// The middle of the road.
    pub position: DVec3,
    /// Half the road's width.
    pub radius_m: f64,
    /// How far from the node its roads overlap, or `None` if the node is not a junction.
    pub overlap_m: Option<f64>,
}

impl GraphNode {
    /// How far before this node vehicles wait, which leaves others room to turn. Returns `None` if
    /// the node is not a junction.
    pub fn stop_line_m(&self) -> Option<f64> {
        const TURNING_ROOM_M: f64 = 8.0;
        self.overlap_m.map(|overlap_m| overlap_m + TURNING_ROOM_M)
    }
}

/// The navigation graph of a level, which drivers and map exports use.
#[derive(Debug, Clone, Default)]
pub struct RoadGraph {
    graph: UnGraph<GraphNode, Link>,
    /// The node that each name leads to. The name of a waypoint that is on no road may lead to a
    /// node beside that waypoint.
    nodes_by_name: BTreeMap<String, NodeId>,
    node_boxes: BoxIndex,
    link_boxes: BoxIndex,
    max_radius_m: f64,
    exceeded_work_limit: bool,
}

impl RoadGraph {
    /// Builds the graph. `height_m` gives the height of a road's surface at a point that has the
    /// road's own height.
    pub(crate) fn build(
        roads: &[Road],
        waypoints: &[Waypoint],
        height_m: &dyn Fn(&Road, DVec3) -> f64,
    ) -> Self {
        match Self::link_roads(roads, waypoints, height_m) {
            Ok(builder) => Self::from_builder(builder, waypoints),
            Err(WorkLimitExceeded) => Self {
                exceeded_work_limit: true,
                ..Self::default()
            },
        }
    }

    /// Runs the steps that turn roads into connected nodes and links, in the game's order.
    fn link_roads(
        roads: &[Road],
        waypoints: &[Waypoint],
        height_m: &dyn Fn(&Road, DVec3) -> f64,
    ) -> Result<GraphBuilder, WorkLimitExceeded> {
        let mut builder = GraphBuilder::new(waypoints);
        for (index, road) in roads.iter().enumerate() {
            if road.is_drivable() {
                builder.add_road(index, road, height_m)?;
            }
        }
        builder.merge_joints();
        builder.merge_matching_ends()?;
        builder.simplify()?;
        builder.merge_overlapping_nodes()?;
        builder.join_dead_ends()?;
        builder.join_crossings()?;
        builder.split_beside_nodes()?;
        builder.merge_overlapping_nodes()?;
        builder.mark_gates();
        builder.simplify()?;
        Ok(builder)
    }

    /// Indexes the builder's nodes and links, and derives the sizes of junctions and the aliases of
    /// waypoints.
    fn from_builder(builder: GraphBuilder, waypoints: &[Waypoint]) -> Self {
        let (nodes, links) = builder.into_parts();
        let node_bounds =
            |node: &GraphNode| BoundingBox::around(node.position.truncate(), node.radius_m);
        let mut built = Self {
            node_boxes: BoxIndex::new(nodes.iter().map(node_bounds).collect()),
            link_boxes: BoxIndex::new(links.iter().map(Link::bounds).collect()),
            max_radius_m: nodes.iter().map(|node| node.radius_m).fold(0.0, f64::max),
            ..Self::default()
        };
        for (id, node) in nodes.into_iter().enumerate() {
            built.nodes_by_name.insert(node.name.clone(), id);
            built.graph.add_node(node);
        }
        for link in links {
            let from = NodeIndex::new(link.from.node);
            let to = NodeIndex::new(link.to.node);
            built.graph.add_edge(from, to, link);
        }

        for id in 0..built.graph.node_count() {
            built.graph[NodeIndex::new(id)].overlap_m = built.junction_overlap_m(id);
        }
        for waypoint in waypoints {
            if let Some(alias) = built.find_alias(waypoint) {
                built.nodes_by_name.insert(waypoint.name.clone(), alias);
            }
        }
        built
    }

    /// Computes [`GraphNode::overlap_m`]: the greatest distance from the node at which two of its
    /// roads still overlap.
    fn junction_overlap_m(&self, id: NodeId) -> Option<f64> {
        /// The longest overlap, in radii. Roads that part at a small angle overlap for long, but
        /// only the start counts as the junction.
        const MAX_RADII: f64 = 3.0;
        const MAX_LINKS: usize = 16;
        let links: Vec<_> = self.links_from(id).take(MAX_LINKS).collect();
        if links.len() < 3 {
            return None;
        }
        let mut overlap_m: f64 = 0.0;
        for (index, link) in links.iter().enumerate() {
            for other in &links[..index] {
                // The kerbs of two roads meet at the radius times the cotangent of half their
                // angle.
                let cosine = link.heading().dot(other.heading());
                let sine = link.heading().perp_dot(other.heading());
                let radii = ((1.0 + cosine) / sine.abs().max(1e-3)).min(MAX_RADII);
                overlap_m = overlap_m.max(radii * link.from.radius_m.max(other.from.radius_m));
            }
        }
        Some(overlap_m)
    }

    /// Finds the node that stands for a waypoint which has no link. The game looks for it by flat
    /// boxes, so any height will do (`loadMap` in `ge/map.lua`).
    fn find_alias(&self, waypoint: &Waypoint) -> Option<NodeId> {
        const MAX_CANDIDATES: usize = 256;
        if self.find_node(&waypoint.name).is_some() {
            return None;
        }
        let bounds = BoundingBox::around(waypoint.position.truncate(), waypoint.radius_m);
        let candidates = self.node_boxes.overlapping(bounds).take(MAX_CANDIDATES);
        let others = candidates.filter(|id| self.node(*id).name != waypoint.name);
        let distance_squared =
            |id: &NodeId| self.node(*id).position.distance_squared(waypoint.position);
        others.min_by(|a, b| distance_squared(a).total_cmp(&distance_squared(b)))
    }

    /// Whether the roads overlap so often that building the graph was given up. The graph is then
    /// empty.
    pub fn exceeded_work_limit(&self) -> bool {
        self.exceeded_work_limit
    }

    /// All nodes, in the order of their ids. A waypoint that is on no road is a node without links.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = &GraphNode> {
        self.graph.raw_nodes().iter().map(|node| &node.weight)
    }

    /// All links, each in one direction only.
    pub fn links(&self) -> impl ExactSizeIterator<Item = &Link> {
        self.graph.raw_edges().iter().map(|edge| &edge.weight)
    }

    /// The node with the given id.
    pub fn node(&self, id: NodeId) -> &GraphNode {
        &self.graph[NodeIndex::new(id)]
    }

    /// The links of a node, each directed away from that node.
    pub fn links_from(&self, id: NodeId) -> impl Iterator<Item = Link> {
        self.graph
            .edges(NodeIndex::new(id))
            .map(move |edge| edge.weight().leaving(id))
    }

    /// Whether a node or a waypoint has the given name.
    pub fn has_name(&self, name: &str) -> bool {
        self.nodes_by_name.contains_key(name)
    }

    /// Finds the node that a name leads to, if that node is on a road.
    pub fn find_node(&self, name: &str) -> Option<NodeId> {
        let id = *self.nodes_by_name.get(name)?;
        let has_link = self.links_from(id).next().is_some();
        has_link.then_some(id)
    }

    /// The junctions whose nodes lie within about `radius_m` of `position`.
    pub fn junctions_near(&self, position: DVec2, radius_m: f64) -> impl Iterator<Item = NodeId> {
        let nodes = self
            .node_boxes
            .overlapping(BoundingBox::around(position, radius_m));
        nodes.filter(|id| self.node(*id).overlap_m.is_some())
    }

    /// Whether `position` lies within `margin_m` of the area between a junction's stop lines.
    pub fn is_in_junction(&self, position: DVec2, margin_m: f64) -> bool {
        const MAX_JUNCTION_RADIUS_M: f64 = 40.0;
        let mut junctions = self.junctions_near(position, MAX_JUNCTION_RADIUS_M + margin_m);
        junctions.any(|id| {
            let node = self.node(id);
            node.position.truncate().distance(position)
                < node.stop_line_m().unwrap_or(0.0) + margin_m
        })
    }

    /// How far the AI looks for a road. The game starts with the largest radius of a node, and
    /// doubles it while the result is at most 200 m (`findClosestRoad` in `vehicle/mapmgr.lua`).
    pub fn search_radius_m(&self) -> f64 {
        self.search_radius_up_to_m(200.0)
    }

    /// The radius at which the search for a road ends under `limit_m`, which must be finite.
    pub fn search_radius_up_to_m(&self, limit_m: f64) -> f64 {
        let mut radius_m = self.max_radius_m.clamp(4.0, 15.0);
        while 2.0 * radius_m <= limit_m {
            radius_m *= 2.0;
        }
        radius_m.min(limit_m)
    }

    /// The link nearest to a point within `radius_m`, and its distance in metres. `height_weight`
    /// multiplies the square of the difference in height.
    pub fn closest_link_within(
        &self,
        point: DVec3,
        radius_m: f64,
        height_weight: f64,
    ) -> Option<(Link, f64)> {
        let bounds = BoundingBox::around(point.truncate(), radius_m);
        self.link_boxes
            .overlapping(bounds)
            .map(|index| self.graph.raw_edges()[index].weight)
            .map(|link| (link, weighted_distance_m(point, &link, height_weight)))
            .filter(|(_, distance_m)| *distance_m <= radius_m)
            .min_by(|(_, a_m), (_, b_m)| a_m.total_cmp(b_m))
    }

    /// The links within `radius_m` of a point, each with its distance in metres.
    fn links_within(&self, point: DVec3, radius_m: f64) -> impl Iterator<Item = (Link, f64)> {
        let bounds = BoundingBox::around(point.truncate(), radius_m);
        self.link_boxes
            .overlapping(bounds)
            .filter_map(move |index| {
                let link = self.graph.raw_edges()[index].weight;
                let distance_m = weighted_distance_m(point, &link, HEIGHT_WEIGHT);
                (distance_m <= radius_m).then_some((link, distance_m))
            })
    }

    /// The link nearest to a point and its distance in metres, if one lies within
    /// [`Self::search_radius_m`].
    pub fn closest_link(&self, point: DVec3) -> Option<(Link, f64)> {
        /// A small search comes first, since it is cheap and mostly enough.
        const FIRST_RADIUS_M: f64 = 15.0;
        let closest_within = |radius_m| {
            self.links_within(point, radius_m)
                .min_by(|(_, a_m), (_, b_m)| a_m.total_cmp(b_m))
        };
        closest_within(FIRST_RADIUS_M).or_else(|| closest_within(self.search_radius_m()))
    }

    /// The link under a point that runs most nearly along `heading`, and its distance in metres. A
    /// point that is on no link gets the closest one (`findBestRoad` in `vehicle/mapmgr.lua`).
    pub fn best_link(&self, point: DVec3, heading: DVec2) -> Option<(Link, f64)> {
        const SEARCH_RADIUS_M: f64 = 20.0;
        let links_under = self
            .links_within(point, SEARCH_RADIUS_M)
            .filter(|(link, distance_m)| {
                let fraction = fraction_along(point, link.from.position, link.to.position);
                *distance_m <= link.max_radius_m() && (0.0..=1.0).contains(&fraction)
            });
        let alignment = |link: &Link| link.heading().dot(heading).abs();
        let best = links_under.max_by(|(a, _), (b, _)| alignment(a).total_cmp(&alignment(b)));
        best.or_else(|| self.closest_link(point))
    }

    /// The length that a link counts for in a route: more on a less drivable road, and far more
    /// through a gate (`loadMap` in `ge/map.lua`).
    pub fn cost_m(&self, link: &Link) -> f64 {
        let from = self.node(link.from.node);
        let to = self.node(link.to.node);
        let gate_cost_m = if link.is_gate { Link::GATE_COST_M } else { 0.0 };
        from.position.distance(to.position) / link.drivability.min(1.0) + gate_cost_m
    }

    /// Finds the links of the cheapest path from `start` to `goal`, by A*. `cost_factor` multiplies
    /// the cost of each link. It must be at least 1, or the straight distance would overestimate
    /// the remaining cost.
    pub fn shortest_path(
        &self,
        start: NodeId,
        goal: NodeId,
        cost_factor: &dyn Fn(&Link) -> f64,
    ) -> Option<Vec<Link>> {
        let is_goal = |index: NodeIndex| index.index() == goal;
        let edge_cost_m = |edge: EdgeReference<Link>| {
            let link = edge.weight().leaving(edge.source().index());
            self.cost_m(&link) * cost_factor(&link)
        };
        let estimate_m = |index: NodeIndex| {
            self.graph[index]
                .position
                .distance(self.node(goal).position)
        };
        let (_, nodes) = petgraph::algo::astar(
            &self.graph,
            NodeIndex::new(start),
            is_goal,
            edge_cost_m,
            estimate_m,
        )?;

        let link_between = |pair: &[NodeIndex]| {
            self.links_from(pair[0].index())
                .find(|link| link.to.node == pair[1].index())
        };
        nodes.windows(2).map(link_between).collect()
    }

    /// The nodes that are connected to `start`, whatever the direction of the lanes.
    pub fn reachable_nodes(&self, start: NodeId) -> Vec<NodeId> {
        let mut search = Dfs::new(&self.graph, NodeIndex::new(start));
        let mut nodes = Vec::new();
        while let Some(index) = search.next(&self.graph) {
            nodes.push(index.index());
        }
        nodes
    }
}

/// The distance from a point to a link. The game gives the difference in height more weight
/// (`sqDistToLineSegmentZBias` in `vehicle/mapmgr.lua`).
fn weighted_distance_m(point: DVec3, link: &Link, height_weight: f64) -> f64 {
    let fraction = fraction_along(point, link.from.position, link.to.position).clamp(0.0, 1.0);
    let offset = point - link.middle_at(fraction);
    (offset.truncate().length_squared() + height_weight * offset.z * offset.z).sqrt()
}
