//! The roads of a level as one graph. Each section is a node, and can be passed in two ways.

use std::collections::BTreeSet;

use glam::{DVec2, DVec3};
use petgraph::graph::{DiGraph, EdgeReference, NodeIndex};
use petgraph::visit::EdgeRef;
use rstar::RTree;
use rstar::primitives::GeomWithData;

use super::{Road, Section, Surface};

/// How much longer a route may be, to avoid driving against a one-way road.
const WRONG_WAY_FACTOR: f64 = 50.0;
/// What turning around counts for in a route.
const TURN_AROUND_M: f64 = 300.0;
/// A turn is one only while its cosine is above this; beyond, it is turning around.
const SHARPEST_TURN: f64 = -0.6;
/// Searches look at no more nodes than this, so that roads heaped on one spot cost no more than others.
pub(super) const NEIGHBOURS: usize = 48;

/// A node's number.
pub type NodeId = usize;

/// A section of a drivable road.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Node {
    /// Where it is.
    pub section: Section,
    /// The direction in which its road runs.
    pub tangent: DVec2,
    /// Its road's index in [`RoadMap::roads`].
    pub road: usize,
    /// Its own in that road.
    pub index: usize,
    /// The number of the junction that it lies in.
    pub junction: Option<usize>,
}

/// A node, and the direction in which it is passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Way {
    pub node: NodeId,
    pub is_backwards: bool,
}

impl Way {
    pub fn both(node: NodeId) -> [Self; 2] {
        [false, true].map(|is_backwards| Self { node, is_backwards })
    }

    pub fn turned(self) -> Self {
        Self { is_backwards: !self.is_backwards, ..self }
    }

    fn index(self) -> NodeIndex {
        NodeIndex::new(2 * self.node + usize::from(self.is_backwards))
    }

    fn at(index: NodeIndex) -> Self {
        Self { node: index.index() / 2, is_backwards: index.index() % 2 == 1 }
    }
}

/// From one way to the next.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Step {
    pub cost_m: f64,
    /// Neither turning around nor against a one-way road.
    pub is_proper: bool,
}

/// All roads.
#[derive(Debug, Clone, Default)]
pub struct RoadMap {
    roads: Vec<Road>,
    pub(super) nodes: Vec<Node>,
    /// The pairs of nodes where one road crosses another, or ends on it. The lower number comes first.
    pub(super) joins: BTreeSet<[NodeId; 2]>,
    graph: DiGraph<(), Step>,
    places: RTree<GeomWithData<[f64; 2], NodeId>>,
}

impl RoadMap {
    /// The numbers of the nodes that there are stay as they are.
    pub(crate) fn extend(&mut self, roads: Vec<Road>) {
        let first = self.nodes.len();
        for road in roads {
            let drivable = road.sections.iter().enumerate().filter(|_| road.is_drivable());
            self.nodes.extend(drivable.map(|(index, &section)| Node {
                section,
                tangent: road.tangent(index),
                road: self.roads.len(),
                index,
                junction: None,
            }));
            self.roads.push(road);
        }
        let new = first..self.nodes.len();
        let entries =
            |ids: std::ops::Range<NodeId>| ids.map(|id| GeomWithData::new(self.nodes[id].section.middle.into(), id));
        if new.len() > first / 8 {
            self.places = RTree::bulk_load(entries(0..new.end).collect());
        } else {
            entries(new.clone()).for_each(|entry| self.places.insert(entry));
        }
        (2 * new.start..2 * new.end).for_each(|_| _ = self.graph.add_node(()));
        for way in new.clone().flat_map(Way::both) {
            self.connect(way, way);
            self.connect(way, way.turned());
        }
        for [one, other] in self.join(new) {
            for (from, onto) in Way::both(one).into_iter().flat_map(|from| Way::both(other).map(|onto| (from, onto))) {
                self.connect(from, onto);
                self.connect(onto, from);
            }
        }
    }

    /// A step leads to the way after `onto`, so that no route changes roads twice on one spot.
    fn connect(&mut self, from: Way, onto: Way) {
        let Some(to) = self.next(onto) else { return };
        let is_turning_around = self.heading(from).dot(self.heading(onto)) < SHARPEST_TURN;
        let length_m = self.place(from.node).distance(self.place(to.node)) / self.road_of(to.node).drivability.min(1.0);
        let cost_m = length_m * if self.is_wrong(to) { WRONG_WAY_FACTOR } else { 1.0 }
            + if is_turning_around { TURN_AROUND_M } else { 0.0 };
        self.graph.add_edge(
            from.index(),
            to.index(),
            Step { cost_m, is_proper: !is_turning_around && !self.is_wrong(to) },
        );
    }

    /// All roads, those that are only decoration too.
    pub fn roads(&self) -> &[Road] {
        &self.roads
    }

    /// The nodes of all drivable roads.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = (NodeId, &Node)> {
        self.nodes.iter().enumerate()
    }

    /// That node.
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }

    /// The road that a node lies on.
    pub fn road_of(&self, id: NodeId) -> &Road {
        &self.roads[self.nodes[id].road]
    }

    /// Where that node is.
    pub fn place(&self, id: NodeId) -> DVec2 {
        self.nodes[id].section.middle
    }

    /// Each node with the next on its road.
    pub fn stretches(&self) -> impl Iterator<Item = [NodeId; 2]> {
        (0..self.nodes.len()).filter_map(|node| Some([node, self.next(Way { node, is_backwards: false })?.node]))
    }

    /// The pairs of nodes at which roads meet, each with the lower number first.
    pub fn joins(&self) -> impl Iterator<Item = [NodeId; 2]> {
        self.joins.iter().copied()
    }

    /// All nodes, from the nearest on.
    pub fn by_distance(&self, place: DVec2) -> impl Iterator<Item = NodeId> {
        self.places.nearest_neighbor_iter(place.into()).map(|entry| entry.data)
    }

    /// The nodes whose piece of road lies within `margin_m` of a place.
    pub fn under(&self, place: DVec2, margin_m: f64) -> impl Iterator<Item = NodeId> {
        const FARTHEST_M: f64 = 30.0;
        let near = self.places.locate_within_distance(place.into(), (FARTHEST_M + margin_m).powi(2));
        near.map(|entry| entry.data).filter(move |id| {
            let (node, offset) = (&self.nodes[*id], place - self.place(*id));
            offset.dot(node.tangent).abs() <= super::road::SPACING_M + margin_m
                && offset.perp_dot(node.tangent).abs() <= node.section.width_m / 2.0 + margin_m
        })
    }

    /// The node nearest to a point. Height counts only on roads that have their own.
    pub fn nearest(&self, point: DVec3) -> Option<NodeId> {
        let near = self.by_distance(point.truncate()).take(NEIGHBOURS);
        near.min_by(|one, other| self.distance_m(*one, point).total_cmp(&self.distance_m(*other, point)))
    }

    fn distance_m(&self, id: NodeId, point: DVec3) -> f64 {
        let Section { middle, height_m, .. } = self.nodes[id].section;
        middle.extend(if self.road_of(id).surface == Surface::Surveyed { height_m } else { point.z }).distance(point)
    }

    pub(crate) fn heading(&self, way: Way) -> DVec2 {
        self.nodes[way.node].tangent * if way.is_backwards { -1.0 } else { 1.0 }
    }

    pub(crate) fn is_wrong(&self, way: Way) -> bool {
        way.is_backwards && self.road_of(way.node).is_one_way
    }

    /// The middle of the lane for that way.
    pub(crate) fn lane(&self, way: Way) -> DVec2 {
        let share = if self.road_of(way.node).is_one_way { 0.0 } else { 0.25 };
        self.place(way.node) + self.outwards_across(way) * share * self.nodes[way.node].section.width_m
    }

    /// From the middle of the road towards the kerb that this way keeps to.
    pub(crate) fn outwards_across(&self, way: Way) -> DVec2 {
        self.heading(way).perp() * if self.road_of(way.node).keeps_left { 1.0 } else { -1.0 }
    }

    /// The next way on the same road.
    pub(crate) fn next(&self, way: Way) -> Option<Way> {
        let index = self.nodes[way.node].index;
        Some(Way { node: way.node - index + self.road_of(way.node).after(index, way.is_backwards)?, ..way })
    }

    pub(crate) fn steps(&self, from: Way) -> impl Iterator<Item = (Way, Step)> {
        self.graph.edges(from.index()).map(|edge| (Way::at(edge.target()), *edge.weight()))
    }

    /// The way that suits a vehicle best.
    pub(crate) fn way_under(&self, point: DVec3, heading: DVec2) -> Option<Way> {
        const CROSSWISE_M: f64 = 10.0;
        let misfit_m =
            |way: &Way| self.distance_m(way.node, point) + CROSSWISE_M * (1.0 - self.heading(*way).dot(heading));
        let near = self.by_distance(point.truncate()).take(NEIGHBOURS).flat_map(Way::both);
        near.min_by(|one, other| misfit_m(one).total_cmp(&misfit_m(other)))
    }

    /// The cheapest route from `start` to `goal`, or to just past it where a turn skips it. A driver `in_no_hurry`
    /// turns around only where it must.
    pub(crate) fn route(&self, start: Way, goal: NodeId, in_no_hurry: bool) -> Option<Vec<Way>> {
        let is_there = |index| {
            let way = Way::at(index);
            way.node == goal || self.next(way.turned()).is_some_and(|behind| behind.node == goal)
        };
        let least_m = |index| self.place(Way::at(index).node).distance(self.place(goal));
        let cost_m = |edge: EdgeReference<Step>| {
            let Step { cost_m, is_proper } = *edge.weight();
            if in_no_hurry && !is_proper { cost_m * WRONG_WAY_FACTOR } else { cost_m }
        };
        let (_, route) = petgraph::algo::astar(&self.graph, start.index(), is_there, cost_m, least_m)?;
        Some(route.into_iter().map(Way::at).collect())
    }

    /// The nodes that roads lead to from `start`, by number.
    pub fn reachable(&self, start: NodeId) -> BTreeSet<NodeId> {
        let mut search = petgraph::visit::Dfs::new(&self.graph, Way { node: start, is_backwards: false }.index());
        std::iter::from_fn(|| search.next(&self.graph)).map(|index| Way::at(index).node).collect()
    }
}
