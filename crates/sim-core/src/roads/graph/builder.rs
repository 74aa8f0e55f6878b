//! The navigation graph while it is being built.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use glam::DVec3;

use super::{GraphNode, Link, LinkEnd, NodeId, Waypoint};

/// The most comparisons that building a graph may take. Roads heaped on one spot need the square of
/// their number.
const MAX_WORK: usize = 30_000_000;
/// A new node takes memory, so it counts for this many comparisons.
const WORK_PER_NODE: usize = 30;

/// The error of a graph that would take more than [`MAX_WORK`] to build.
#[derive(Debug)]
pub(super) struct WorkLimitExceeded;

/// A node with the flags that only building needs.
#[derive(Debug, Clone)]
pub(super) struct BuilderNode {
    pub name: String,
    pub position: DVec3,
    pub radius_m: f64,
    /// Whether the node is a waypoint, whose name survives when the node is merged with others.
    pub is_waypoint: bool,
    /// Whether the node is an end of a road, and has not been merged yet.
    pub is_road_end: bool,
    /// The number that the node shares with the ends of the other roads which a map links it to.
    pub joint: Option<usize>,
    /// Whether the node takes part in merging and joining.
    pub can_join: bool,
    /// Whether simplifying has to leave the node.
    pub is_kept: bool,
    /// Whether the node is gone. It stays in the list, so that the ids of the others hold.
    pub is_removed: bool,
}

/// The work that building a graph may still take, in comparisons.
pub(super) struct WorkBudget(usize);

impl WorkBudget {
    pub fn spend(&mut self, work: usize) -> Result<(), WorkLimitExceeded> {
        self.0 = self.0.checked_sub(work).ok_or(WorkLimitExceeded)?;
        Ok(())
    }
}

/// The nodes and links of a graph under construction. Each step of the construction is a method.
pub(super) struct GraphBuilder {
    pub nodes: Vec<BuilderNode>,
    pub links: Vec<Link>,
    pub budget: WorkBudget,
    /// The names in use, each with the last suffix that was given to a node that asked for the same
    /// name.
    names: BTreeMap<String, u32>,
}

/// Orders points by x, then y, then z, as the game does (`nodeCompare` in `ge/map.lua`).
pub(super) fn compare_points(a: DVec3, b: DVec3) -> Ordering {
    a.to_array()
        .partial_cmp(&b.to_array())
        .unwrap_or(Ordering::Equal)
}

/// The key by which the game sorts links, whatever their direction (`edgeCompare` in `ge/map.lua`).
/// Earlier fields count first.
#[derive(PartialEq, PartialOrd)]
struct LinkSortKey {
    /// The x, y, z and radius of each end, the lesser end first.
    ends: [[f64; 4]; 2],
    drivability: f64,
    is_one_way: bool,
    speed_limit_mps: f64,
}

impl LinkSortKey {
    fn new(link: &Link) -> Self {
        let is_in_order = compare_points(link.from.position, link.to.position).is_le();
        let ends = if is_in_order {
            [link.from, link.to]
        } else {
            [link.to, link.from]
        };
        Self {
            ends: ends.map(|end| end.position.extend(end.radius_m).to_array()),
            drivability: link.drivability,
            is_one_way: link.lanes.is_one_way(),
            speed_limit_mps: link.speed_limit_mps,
        }
    }
}

impl GraphBuilder {
    /// Starts a graph that has a node for each waypoint.
    pub fn new(waypoints: &[Waypoint]) -> Self {
        let mut builder = Self {
            nodes: Vec::new(),
            links: Vec::new(),
            budget: WorkBudget(MAX_WORK),
            names: BTreeMap::new(),
        };
        for waypoint in waypoints {
            let id = builder.push_node(waypoint.name.clone(), waypoint.position, waypoint.radius_m);
            builder.nodes[id].is_waypoint = true;
            builder.nodes[id].is_kept = waypoint.is_kept;
        }
        builder
    }

    /// Adds a node at the cost of some of the budget, and returns an end for its links.
    pub fn add_node(
        &mut self,
        name: String,
        position: DVec3,
        radius_m: f64,
    ) -> Result<LinkEnd, WorkLimitExceeded> {
        self.budget.spend(WORK_PER_NODE.max(name.len()))?;
        let node = self.push_node(name, position, radius_m);
        Ok(LinkEnd {
            node,
            position,
            radius_m,
        })
    }

    /// Appends a node. A name that is taken gets a suffix such as `_1` (`nameNode` in
    /// `ge/map.lua`).
    fn push_node(&mut self, base_name: String, position: DVec3, radius_m: f64) -> NodeId {
        let mut name = base_name.clone();
        while self.names.contains_key(&name) {
            let suffix = self.names.entry(base_name.clone()).or_default();
            *suffix += 1;
            name = format!("{base_name}_{suffix}");
        }
        self.names.insert(name.clone(), 0);
        self.nodes.push(BuilderNode {
            name,
            position,
            radius_m,
            is_waypoint: false,
            is_road_end: false,
            joint: None,
            can_join: true,
            is_kept: false,
            is_removed: false,
        });
        self.nodes.len() - 1
    }

    /// Marks a node as removed, and frees its name. The caller has to see to its links.
    pub fn remove_node(&mut self, id: NodeId) {
        self.nodes[id].is_removed = true;
        self.names.remove(&self.nodes[id].name);
    }

    /// The indexes of each node's links.
    pub fn links_by_node(&self) -> Vec<Vec<usize>> {
        let mut by_node = vec![Vec::new(); self.nodes.len()];
        for (index, link) in self.links.iter().enumerate() {
            by_node[link.from.node].push(index);
            by_node[link.to.node].push(index);
        }
        by_node
    }

    /// Removes each link from a node to itself, and all but one of the links between two nodes. The
    /// game keeps the link that sorts first (`mergeLinks` in `ge/map.lua`).
    pub fn remove_redundant_links(&mut self) {
        let mut kept: Vec<Link> = Vec::new();
        let mut index_by_nodes = BTreeMap::new();
        for link in &self.links {
            if link.from.node == link.to.node {
                continue;
            }
            let index = *index_by_nodes.entry(link.node_pair()).or_insert(kept.len());
            if index == kept.len() {
                kept.push(*link);
            } else if LinkSortKey::new(link) < LinkSortKey::new(&kept[index]) {
                kept[index] = *link;
            }
        }
        self.links = kept;
    }

    /// Marks the links at which routes enter private roads (`processPrivateRoads` in `ge/map.lua`).
    pub fn mark_gates(&mut self) {
        for indexes in self.links_by_node() {
            let public_count = indexes
                .iter()
                .filter(|index| !self.links[**index].is_private)
                .count();
            if public_count == 0 || public_count == indexes.len() {
                continue;
            }
            for index in indexes {
                // A lone public link is the gate to all the private ones. Otherwise each private
                // link is a gate.
                let link = &mut self.links[index];
                link.is_gate |= if public_count == 1 {
                    !link.is_private
                } else {
                    link.is_private
                };
            }
        }
    }

    /// Returns the remaining nodes and the links between them, with ids that have no gaps.
    pub fn into_parts(self) -> (Vec<GraphNode>, Vec<Link>) {
        let mut nodes = Vec::new();
        let mut new_ids = Vec::new();
        for node in self.nodes {
            new_ids.push(nodes.len());
            if !node.is_removed {
                nodes.push(GraphNode {
                    name: node.name,
                    position: node.position,
                    radius_m: node.radius_m,
                    overlap_m: None,
                });
            }
        }

        let mut links = self.links;
        for link in &mut links {
            link.from.node = new_ids[link.from.node];
            link.to.node = new_ids[link.to.node];
        }
        (nodes, links)
    }
}
