//! The graph while it is being built.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use glam::DVec3;

use super::{Link, LinkEnd, Node, NodeId, Waypoint};

/// The most comparisons that building a graph may take. Roads heaped on one spot need the square of
/// their number.
const MAX_WORK: usize = 30_000_000;
/// A new node takes memory, so it counts for this many comparisons.
const WORK_PER_NODE: usize = 30;

/// Building the graph would take more than [`MAX_WORK`].
#[derive(Debug)]
pub(super) struct TooTangled;

#[derive(Debug, Clone)]
pub(super) struct DraftNode {
    pub name: String,
    pub position: DVec3,
    pub radius_m: f64,
    /// A waypoint's name survives when its node is fused with others.
    pub is_waypoint: bool,
    /// Whether the node is an end of a road, and has not been fused yet.
    pub is_road_end: bool,
    /// The number that the node shares with the ends of other roads which a map links it to.
    pub joint: Option<usize>,
    /// Whether the node takes part in fusing and joining.
    pub can_join: bool,
    /// Whether thinning has to leave the node.
    pub is_kept: bool,
    pub is_removed: bool,
}

/// Counts the work that is left.
pub(super) struct Budget(usize);

impl Budget {
    pub fn spend(&mut self, work: usize) -> Result<(), TooTangled> {
        self.0 = self.0.checked_sub(work).ok_or(TooTangled)?;
        Ok(())
    }
}

pub(super) struct Draft {
    pub nodes: Vec<DraftNode>,
    pub links: Vec<Link>,
    pub budget: Budget,
    /// The names in use, each with the last suffix that a namesake has got.
    names: BTreeMap<String, u32>,
}

/// The game orders points by x, then y, then z.
pub(super) fn compare_points(one: DVec3, other: DVec3) -> Ordering {
    one.to_array()
        .partial_cmp(&other.to_array())
        .unwrap_or(Ordering::Equal)
}

impl Draft {
    pub fn new(waypoints: &[Waypoint]) -> Self {
        let mut draft = Self {
            nodes: Vec::new(),
            links: Vec::new(),
            budget: Budget(MAX_WORK),
            names: BTreeMap::new(),
        };
        for Waypoint {
            name,
            position,
            radius_m,
            is_kept,
        } in waypoints
        {
            let id = draft.push_node(name.clone(), *position, *radius_m);
            draft.nodes[id].is_waypoint = true;
            draft.nodes[id].is_kept = *is_kept;
        }
        draft
    }

    /// Adds a node, and gives an end for its links.
    pub fn add_node(
        &mut self,
        name: String,
        position: DVec3,
        radius_m: f64,
    ) -> Result<LinkEnd, TooTangled> {
        self.budget.spend(WORK_PER_NODE.max(name.len()))?;
        Ok(LinkEnd {
            node: self.push_node(name, position, radius_m),
            position,
            radius_m,
        })
    }

    /// A name that is taken gets a suffix such as `_1`.
    fn push_node(&mut self, wanted: String, position: DVec3, radius_m: f64) -> NodeId {
        let mut name = wanted.clone();
        while self.names.contains_key(&name) {
            let suffix = self.names.entry(wanted.clone()).or_default();
            *suffix += 1;
            name = format!("{wanted}_{suffix}");
        }
        self.names.insert(name.clone(), 0);
        self.nodes.push(DraftNode {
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

    /// Removes the links from a node to itself. Of several between two nodes, the game keeps the
    /// one that sorts first.
    pub fn remove_redundant_links(&mut self) {
        let order = |link: &Link| {
            let is_sorted = compare_points(link.from.position, link.to.position).is_le();
            let Link { from, to, .. } = if is_sorted { *link } else { link.reversed() };
            let ends = [from, to].map(|end| end.position.extend(end.radius_m).to_array());
            (
                ends,
                link.drivability,
                link.lanes.is_one_way(),
                link.speed_limit_mps,
            )
        };
        let mut kept: Vec<Link> = Vec::new();
        let mut by_nodes = BTreeMap::new();
        for link in self
            .links
            .iter()
            .filter(|link| link.from.node != link.to.node)
        {
            let nodes = (
                link.from.node.min(link.to.node),
                link.from.node.max(link.to.node),
            );
            let index = *by_nodes.entry(nodes).or_insert(kept.len());
            if index == kept.len() {
                kept.push(*link);
            } else if order(link) < order(&kept[index]) {
                kept[index] = *link;
            }
        }
        self.links = kept;
    }

    /// Marks the links at which routes enter private roads.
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
                // A lone public link is the gate to all the private ones.
                let link = &mut self.links[index];
                link.is_gate |= link.is_private != (public_count == 1);
            }
        }
    }

    /// The nodes that are left and the links between them, numbered without gaps.
    pub fn into_parts(self) -> (Vec<Node>, Vec<Link>) {
        let (mut nodes, mut new_ids, mut links) = (Vec::new(), Vec::new(), self.links);
        for DraftNode {
            name,
            position,
            radius_m,
            is_removed,
            ..
        } in self.nodes
        {
            new_ids.push(nodes.len());
            if !is_removed {
                nodes.push(Node {
                    name,
                    position,
                    radius_m,
                    overlap_m: None,
                });
            }
        }
        for link in &mut links {
            link.from.node = new_ids[link.from.node];
            link.to.node = new_ids[link.to.node];
        }
        (nodes, links)
    }
}
