//! Connects roads: fuses nodes that overlap, and splits links where other roads meet them.

use std::collections::BTreeMap;

use glam::DVec3;
use petgraph::unionfind::UnionFind;

use super::boxes::{self, BoxIndex};
use super::draft::{Draft, DraftNode, TooTangled};
use super::{Link, LinkEnd, NodeId};
use crate::math::{closest_shares, share_along};

/// The places at which links are to be split, by the links' indexes. Each is a share of its link,
/// and a node.
type Splits = BTreeMap<usize, Vec<(f64, Option<NodeId>)>>;

fn share_a_node(one: &Link, other: &Link) -> bool {
    [one.from.node, one.to.node]
        .iter()
        .any(|node| [other.from.node, other.to.node].contains(node))
}

fn ends(link: &Link) -> [DVec3; 2] {
    [link.from.position, link.to.position]
}

impl Draft {
    /// Fuses the ends of roads that their map links. The game has no such step, since it does not
    /// read such maps.
    pub(super) fn fuse_joints(&mut self) {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (id, node) in self.nodes.iter().enumerate() {
            if let Some(joint) = node.joint {
                groups.entry(joint).or_default().push(id);
            }
        }
        if !groups.is_empty() {
            self.fuse_groups(groups);
        }
    }

    /// Fuses the ends of roads that continue each other exactly.
    pub(super) fn fuse_matching_ends(&mut self) -> Result<(), TooTangled> {
        const TOLERANCE_M: f64 = 0.1;
        let reach_m = |node: &DraftNode| node.is_road_end.then_some(TOLERANCE_M);
        self.fuse(&reach_m, TOLERANCE_M)
    }

    /// Fuses the nodes that are closer than the larger of their radii.
    pub(super) fn fuse_overlapping_nodes(&mut self) -> Result<(), TooTangled> {
        self.fuse(
            &|node| node.can_join.then_some(node.radius_m),
            f64::INFINITY,
        )
    }

    /// Fuses each node that has a reach with the others within it, and those with theirs.
    fn fuse(
        &mut self,
        reach_m: &dyn Fn(&DraftNode) -> Option<f64>,
        radius_gap_m: f64,
    ) -> Result<(), TooTangled> {
        let takes_part =
            |id: &NodeId| !self.nodes[*id].is_removed && reach_m(&self.nodes[*id]).is_some();
        let ids: Vec<_> = (0..self.nodes.len()).filter(takes_part).collect();
        let index = BoxIndex::new(
            ids.iter()
                .map(|id| boxes::around(self.nodes[*id].position, 0.0))
                .collect(),
        );
        let mut groups = UnionFind::new(self.nodes.len());
        for &id in &ids {
            let node = &self.nodes[id];
            let reach_m = reach_m(node).unwrap_or(0.0);
            for found in index.overlapping(boxes::around(node.position, reach_m)) {
                self.budget.spend(1)?;
                let other = &self.nodes[ids[found]];
                if node.position.distance(other.position) < reach_m
                    && (node.radius_m - other.radius_m).abs() < radius_gap_m
                {
                    groups.union(id, ids[found]);
                }
            }
        }

        let mut members = BTreeMap::<_, Vec<_>>::new();
        for id in ids {
            members.entry(groups.find_mut(id)).or_default().push(id);
        }
        self.fuse_groups(members);
        Ok(())
    }

    fn fuse_groups(&mut self, groups: BTreeMap<usize, Vec<NodeId>>) {
        let mut new_ids: Vec<_> = (0..self.nodes.len()).collect();
        for group in groups.into_values().filter(|group| group.len() > 1) {
            let survivor = self.fuse_group(&group);
            for id in group {
                new_ids[id] = survivor;
            }
        }
        for link in &mut self.links {
            link.from.node = new_ids[link.from.node];
            link.to.node = new_ids[link.to.node];
        }
        self.remove_redundant_links();
    }

    /// Puts one node at the mean of a group, and gives that node.
    fn fuse_group(&mut self, group: &[NodeId]) -> NodeId {
        let survivor = group
            .iter()
            .copied()
            .find(|id| self.nodes[*id].is_waypoint)
            .unwrap_or(group[0]);
        let (nodes, count) = (group.iter().map(|id| &self.nodes[*id]), group.len() as f64);
        self.nodes[survivor] = DraftNode {
            position: nodes.clone().map(|node| node.position).sum::<DVec3>() / count,
            radius_m: nodes.clone().map(|node| node.radius_m).sum::<f64>() / count,
            is_kept: nodes.clone().any(|node| node.is_kept),
            is_road_end: false,
            ..self.nodes[survivor].clone()
        };
        for &id in group.iter().filter(|id| **id != survivor) {
            self.remove_node(id);
        }
        survivor
    }

    fn link_index(&self) -> BoxIndex {
        BoxIndex::new(self.links.iter().map(Link::bounds).collect())
    }

    /// Extends each dead end to the first link ahead, if the two roads touch.
    pub(super) fn join_dead_ends(&mut self) -> Result<(), TooTangled> {
        let (index, mut splits) = (self.link_index(), Splits::new());
        for (id, links) in self.links_by_node().into_iter().enumerate() {
            let [only] = links[..] else { continue };
            let own = self.links[only].leaving(id);
            let mut first: Option<(usize, [f64; 2])> = None;
            for found in index.overlapping(boxes::around(own.from.position, own.from.radius_m)) {
                self.budget.spend(1)?;
                let other = &self.links[found];
                let [own_share, other_share] = closest_shares(ends(&own), ends(other));
                let is_ahead = own_share <= 0.0 && (0.0..=1.0).contains(&other_share);
                let is_first = first.is_none_or(|(_, [best_share, _])| own_share > best_share);
                if other.joins_midway && !share_a_node(&own, other) && is_ahead && is_first {
                    first = Some((found, [own_share, other_share]));
                }
            }
            let Some((found, [_, share])) = first else {
                continue;
            };
            let other = &self.links[found];
            let (foot, _) = other.at(share_along(
                own.from.position,
                other.from.position,
                other.to.position,
            ));
            let (direction, distance_m) = (foot - own.from.position).normalize_and_length();
            // The reach is flat, so a road that ends above or below another does not join it.
            let reach_m = (other.at(share).1 + own.from.radius_m) * direction.truncate().length();
            if distance_m < reach_m {
                (self.nodes[id].position, self.nodes[id].radius_m) = other.at(share);
                splits.entry(found).or_default().push((share, Some(id)));
            }
        }
        self.split(splits)
    }

    /// Splits links that cross at about the same height.
    pub(super) fn join_crossings(&mut self) -> Result<(), TooTangled> {
        let (index, mut splits, mut count) = (self.link_index(), Splits::new(), 0);
        for first in 0..self.links.len() {
            let one = self.links[first];
            for second in index.overlapping(one.bounds()) {
                self.budget.spend(1)?;
                let other = self.links[second];
                if second <= first
                    || !one.joins_midway
                    || !other.joins_midway
                    || share_a_node(&one, &other)
                {
                    continue;
                }
                let shares = closest_shares(ends(&one), ends(&other));
                let ((point, radius_m), (other_point, other_radius_m)) =
                    (one.at(shares[0]), other.at(shares[1]));
                let is_inside = shares.iter().all(|share| 0.0 < *share && *share < 1.0);
                if is_inside && point.distance(other_point) < radius_m.min(other_radius_m) / 2.0 {
                    count += 1;
                    let name = format!("autojunction_{count}");
                    let junction = self.add_node(
                        name,
                        point.midpoint(other_point),
                        radius_m.midpoint(other_radius_m),
                    )?;
                    splits
                        .entry(first)
                        .or_default()
                        .push((shares[0], Some(junction.node)));
                    splits
                        .entry(second)
                        .or_default()
                        .push((shares[1], Some(junction.node)));
                }
            }
        }
        self.split(splits)
    }

    /// Gives a link a new node wherever another node lies closer to it than both their radii.
    /// Fusing joins the two.
    pub(super) fn split_beside_nodes(&mut self) -> Result<(), TooTangled> {
        let (index, mut splits) = (self.link_index(), Splits::new());
        for (id, node) in self
            .nodes
            .iter()
            .enumerate()
            .filter(|(_, node)| node.can_join && !node.is_removed)
        {
            let (mut nearest, mut nearest_m) = (None, node.radius_m);
            for found in index.overlapping(boxes::around(node.position, node.radius_m)) {
                self.budget.spend(1)?;
                let link = &self.links[found];
                let share = share_along(node.position, link.from.position, link.to.position);
                let (foot, radius_m) = link.at(share);
                let is_beside =
                    0.0 < share && share < 1.0 && link.from.node != id && link.to.node != id;
                if link.joins_midway
                    && is_beside
                    && foot.distance(node.position) < nearest_m.min(radius_m)
                {
                    (nearest, nearest_m) = (Some((found, share)), foot.distance(node.position));
                }
            }
            if let Some((found, share)) = nearest {
                splits.entry(found).or_default().push((share, None));
            }
        }
        self.split(splits)
    }

    /// A split without a node gets a new one, named after the node before it.
    fn split(&mut self, splits: Splits) -> Result<(), TooTangled> {
        for (index, mut places) in splits {
            places.sort_by(|one, other| one.0.total_cmp(&other.0));
            let whole = self.links[index];
            let mut from = whole.from;
            for (number, (share, node)) in (1..).zip(places) {
                let (position, radius_m) = whole.at(share);
                let to = match node {
                    Some(node) => LinkEnd {
                        node,
                        position,
                        radius_m,
                    },
                    None => self.add_node(
                        format!("{}{number}", self.nodes[from.node].name),
                        position,
                        radius_m,
                    )?,
                };
                self.links.push(Link { from, to, ..whole });
                from = to;
            }
            self.links[index].from = from;
        }
        self.remove_redundant_links();
        Ok(())
    }
}
