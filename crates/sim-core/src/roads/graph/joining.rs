//! Connects roads: merges nodes that overlap, and splits links where other roads meet them.

use std::collections::BTreeMap;

use glam::DVec3;
use petgraph::unionfind::UnionFind;

use super::boxes::{BoundingBox, BoxIndex};
use super::builder::{BuilderNode, GraphBuilder, WorkLimitExceeded};
use super::{Link, LinkEnd, NodeId};
use crate::math::{closest_fractions, fraction_along};

/// A place at which a link is to be split.
struct Split {
    /// The place, as a fraction of the link.
    fraction: f64,
    /// The node at which the two parts meet, or `None` for a new node.
    node: Option<NodeId>,
}

/// The splits that one step has found, by the indexes of their links. They are applied together, so
/// that the step sees unchanged links.
#[derive(Default)]
struct PendingSplits(BTreeMap<usize, Vec<Split>>);

impl PendingSplits {
    fn add(&mut self, link_index: usize, fraction: f64, node: Option<NodeId>) {
        self.0
            .entry(link_index)
            .or_default()
            .push(Split { fraction, node });
    }
}

/// The place at which the extension of a dead end meets another link.
#[derive(Clone, Copy)]
struct DeadEndHit {
    link_index: usize,
    /// The place as a fraction of the dead end's own link, which is negative beyond the dead end.
    own_fraction: f64,
    /// The place as a fraction of the other link.
    other_fraction: f64,
}

fn have_common_node(a: &Link, b: &Link) -> bool {
    let b_nodes = [b.from.node, b.to.node];
    b_nodes.contains(&a.from.node) || b_nodes.contains(&a.to.node)
}

fn end_positions(link: &Link) -> [DVec3; 2] {
    [link.from.position, link.to.position]
}

impl GraphBuilder {
    /// Merges the ends of roads that their map links by a common joint. The game has no such step,
    /// since it does not read such maps.
    pub(super) fn merge_joints(&mut self) {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (id, node) in self.nodes.iter().enumerate() {
            if let Some(joint) = node.joint {
                groups.entry(joint).or_default().push(id);
            }
        }
        if !groups.is_empty() {
            self.merge_groups(groups);
        }
    }

    /// Merges the ends of roads that continue each other exactly (`mergeOverlappingNodes` in
    /// `ge/map.lua`).
    pub(super) fn merge_matching_ends(&mut self) -> Result<(), WorkLimitExceeded> {
        const TOLERANCE_M: f64 = 0.1;
        let range_m = |node: &BuilderNode| node.is_road_end.then_some(TOLERANCE_M);
        self.merge_nearby_nodes(&range_m, TOLERANCE_M)
    }

    /// Merges the nodes that are closer than the larger of their radii (`mergeOverlappingNodes` in
    /// `ge/map.lua`).
    pub(super) fn merge_overlapping_nodes(&mut self) -> Result<(), WorkLimitExceeded> {
        let range_m = |node: &BuilderNode| node.can_join.then_some(node.radius_m);
        self.merge_nearby_nodes(&range_m, f64::INFINITY)
    }

    /// Merges each node with the others that lie within its range and have a similar radius,
    /// transitively. A node for which `range_m` returns `None` takes no part.
    fn merge_nearby_nodes(
        &mut self,
        range_m: &dyn Fn(&BuilderNode) -> Option<f64>,
        max_radius_difference_m: f64,
    ) -> Result<(), WorkLimitExceeded> {
        let mut ids = Vec::new();
        let mut boxes = Vec::new();
        for (id, node) in self.nodes.iter().enumerate() {
            if !node.is_removed && range_m(node).is_some() {
                ids.push(id);
                boxes.push(BoundingBox::around(node.position.truncate(), 0.0));
            }
        }
        let node_boxes = BoxIndex::new(boxes);

        let mut sets = UnionFind::new(self.nodes.len());
        for &id in &ids {
            let node = &self.nodes[id];
            let range_m = range_m(node).unwrap_or(0.0);
            for index in
                node_boxes.overlapping(BoundingBox::around(node.position.truncate(), range_m))
            {
                self.budget.spend(1)?;
                let other = &self.nodes[ids[index]];
                if node.position.distance(other.position) < range_m
                    && (node.radius_m - other.radius_m).abs() < max_radius_difference_m
                {
                    sets.union(id, ids[index]);
                }
            }
        }

        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for id in ids {
            groups.entry(sets.find_mut(id)).or_default().push(id);
        }
        self.merge_groups(groups);
        Ok(())
    }

    /// Merges each group into one node, and attaches the group's links to that node.
    fn merge_groups(&mut self, groups: BTreeMap<usize, Vec<NodeId>>) {
        let mut new_ids: Vec<_> = (0..self.nodes.len()).collect();
        for group in groups.into_values().filter(|group| group.len() > 1) {
            let survivor = self.merge_group(&group);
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

    /// Moves one node of a group to the group's mean, removes the others, and returns the survivor.
    /// A waypoint survives in preference to other nodes (`mergeLinks` in `ge/map.lua`).
    fn merge_group(&mut self, group: &[NodeId]) -> NodeId {
        let waypoint = group.iter().copied().find(|id| self.nodes[*id].is_waypoint);
        let survivor = waypoint.unwrap_or(group[0]);
        let members = || group.iter().map(|id| &self.nodes[*id]);
        let count = group.len() as f64;
        self.nodes[survivor] = BuilderNode {
            position: members().map(|node| node.position).sum::<DVec3>() / count,
            radius_m: members().map(|node| node.radius_m).sum::<f64>() / count,
            is_kept: members().any(|node| node.is_kept),
            is_road_end: false,
            ..self.nodes[survivor].clone()
        };
        for &id in group {
            if id != survivor {
                self.remove_node(id);
            }
        }
        survivor
    }

    fn link_boxes(&self) -> BoxIndex {
        BoxIndex::new(self.links.iter().map(Link::bounds).collect())
    }

    /// Extends each dead end to the first link ahead, if the two roads touch (`resolveTJunctions`
    /// in `ge/map.lua`).
    pub(super) fn join_dead_ends(&mut self) -> Result<(), WorkLimitExceeded> {
        let link_boxes = self.link_boxes();
        let mut splits = PendingSplits::default();
        for (id, links) in self.links_by_node().into_iter().enumerate() {
            let [only_link] = links[..] else { continue };
            let own = self.links[only_link].leaving(id);
            let Some(hit) = self.first_link_beyond(&own, &link_boxes)? else {
                continue;
            };

            let other = &self.links[hit.link_index];
            let (junction, other_radius_m) = other.middle_and_radius_at(hit.other_fraction);
            let dead_end = own.from.position;
            let nearest = other.middle_at(fraction_along(
                dead_end,
                other.from.position,
                other.to.position,
            ));
            let (direction, distance_m) = (nearest - dead_end).normalize_and_length();
            // The radii reach only sideways, so a road that ends above or below another does not
            // join it.
            let touching_distance_m =
                (other_radius_m + own.from.radius_m) * direction.truncate().length();
            if distance_m < touching_distance_m {
                self.nodes[id].position = junction;
                self.nodes[id].radius_m = other_radius_m;
                splits.add(hit.link_index, hit.other_fraction, Some(id));
            }
        }
        self.apply_splits(splits)
    }

    /// Finds the first nearby link that `own` would meet if it were extended backwards, beyond its
    /// start.
    fn first_link_beyond(
        &mut self,
        own: &Link,
        link_boxes: &BoxIndex,
    ) -> Result<Option<DeadEndHit>, WorkLimitExceeded> {
        let bounds = BoundingBox::around(own.from.position.truncate(), own.from.radius_m);
        let mut first: Option<DeadEndHit> = None;
        for link_index in link_boxes.overlapping(bounds) {
            self.budget.spend(1)?;
            let other = &self.links[link_index];
            let [own_fraction, other_fraction] =
                closest_fractions(end_positions(own), end_positions(other));
            let is_beyond = own_fraction <= 0.0 && (0.0..=1.0).contains(&other_fraction);
            let is_nearest = first.is_none_or(|hit| own_fraction > hit.own_fraction);
            if other.joins_midway && !have_common_node(own, other) && is_beyond && is_nearest {
                first = Some(DeadEndHit {
                    link_index,
                    own_fraction,
                    other_fraction,
                });
            }
        }
        Ok(first)
    }

    /// Joins links that cross at about the same height, by a new node (`resolveXJunctions` in
    /// `ge/map.lua`).
    pub(super) fn join_crossings(&mut self) -> Result<(), WorkLimitExceeded> {
        let link_boxes = self.link_boxes();
        let mut splits = PendingSplits::default();
        let mut junction_count = 0;
        for index in 0..self.links.len() {
            let link = self.links[index];
            for other_index in link_boxes.overlapping(link.bounds()) {
                self.budget.spend(1)?;
                let other = self.links[other_index];
                if other_index <= index
                    || !link.joins_midway
                    || !other.joins_midway
                    || have_common_node(&link, &other)
                {
                    continue;
                }

                let [fraction, other_fraction] =
                    closest_fractions(end_positions(&link), end_positions(&other));
                let (point, radius_m) = link.middle_and_radius_at(fraction);
                let (other_point, other_radius_m) = other.middle_and_radius_at(other_fraction);
                let is_same_level =
                    point.distance(other_point) < radius_m.min(other_radius_m) / 2.0;
                if is_between_ends(fraction) && is_between_ends(other_fraction) && is_same_level {
                    junction_count += 1;
                    let name = format!("autojunction_{junction_count}");
                    let junction = self.add_node(
                        name,
                        point.midpoint(other_point),
                        radius_m.midpoint(other_radius_m),
                    )?;
                    splits.add(index, fraction, Some(junction.node));
                    splits.add(other_index, other_fraction, Some(junction.node));
                }
            }
        }
        self.apply_splits(splits)
    }

    /// Gives a link a new node wherever another node lies closer to it than both their radii
    /// (`mergeNodesToLines` in `ge/map.lua`). The next merge joins the two nodes.
    pub(super) fn split_beside_nodes(&mut self) -> Result<(), WorkLimitExceeded> {
        let link_boxes = self.link_boxes();
        let mut splits = PendingSplits::default();
        for (id, node) in self.nodes.iter().enumerate() {
            if !node.can_join || node.is_removed {
                continue;
            }
            let mut nearest = None;
            let mut nearest_m = node.radius_m;
            for index in
                link_boxes.overlapping(BoundingBox::around(node.position.truncate(), node.radius_m))
            {
                self.budget.spend(1)?;
                let link = &self.links[index];
                let fraction = fraction_along(node.position, link.from.position, link.to.position);
                let (point, radius_m) = link.middle_and_radius_at(fraction);
                let distance_m = point.distance(node.position);
                let is_beside =
                    is_between_ends(fraction) && link.from.node != id && link.to.node != id;
                if link.joins_midway && is_beside && distance_m < nearest_m.min(radius_m) {
                    nearest = Some((index, fraction));
                    nearest_m = distance_m;
                }
            }
            if let Some((index, fraction)) = nearest {
                splits.add(index, fraction, None);
            }
        }
        self.apply_splits(splits)
    }

    /// Splits the links. A split without a node gets a new one, which is named after the node
    /// before it.
    fn apply_splits(&mut self, pending: PendingSplits) -> Result<(), WorkLimitExceeded> {
        for (index, mut splits) in pending.0 {
            splits.sort_by(|a, b| a.fraction.total_cmp(&b.fraction));
            let whole = self.links[index];
            let mut from = whole.from;
            for (number, split) in (1..).zip(splits) {
                let (position, radius_m) = whole.middle_and_radius_at(split.fraction);
                let to = match split.node {
                    Some(node) => LinkEnd {
                        node,
                        position,
                        radius_m,
                    },
                    None => {
                        let name = format!("{}{number}", self.nodes[from.node].name);
                        self.add_node(name, position, radius_m)?
                    }
                };
                self.links.push(Link { from, to, ..whole });
                from = to;
            }
            // The original link becomes the last part.
            self.links[index].from = from;
        }
        self.remove_redundant_links();
        Ok(())
    }
}

/// Whether a fraction of a link lies strictly between the link's ends.
fn is_between_ends(fraction: f64) -> bool {
    0.0 < fraction && fraction < 1.0
}
