//! Removes the nodes between junctions that change neither the course of a road nor its width
//! (`optimizeNodes` in `ge/map.lua`).

use glam::DVec3;

use super::builder::{GraphBuilder, WorkBudget, WorkLimitExceeded, compare_points};
use super::{Link, NodeId};
use crate::math::fraction_along;

/// A node stays if it lies off the straight line by more than this fraction of its radius.
const POSITION_TOLERANCE: f64 = 0.05;
/// A node stays if its radius differs from the interpolated one by more than this fraction.
const RADIUS_TOLERANCE: f64 = 0.1;

pub(super) fn distance_to_segment_m(point: DVec3, from: DVec3, to: DVec3) -> f64 {
    point.distance(from.lerp(to, fraction_along(point, from, to).clamp(0.0, 1.0)))
}

/// Marks the points of a polyline that the Douglas-Peucker algorithm keeps, which always include
/// both ends.
///
/// `error(first, index, last)` is the error at point `index` if only `first` and `last` are kept,
/// and `tolerance(index)` is the error that the point may have.
pub(super) fn douglas_peucker(
    is_kept: &mut [bool],
    error: &dyn Fn(usize, usize, usize) -> f64,
    tolerance: &dyn Fn(usize) -> f64,
    budget: &mut WorkBudget,
) -> Result<(), WorkLimitExceeded> {
    let mut ranges = vec![(0, is_kept.len() - 1)];
    while let Some((first, last)) = ranges.pop() {
        is_kept[first] = true;
        is_kept[last] = true;
        budget.spend(last - first)?;

        let mut worst = first;
        let mut worst_error = 0.0;
        for index in first + 1..last {
            let error = error(first, index, last);
            if error > worst_error {
                worst = index;
                worst_error = error;
            }
        }
        if worst_error > tolerance(worst) {
            ranges.push((first, worst));
            ranges.push((worst, last));
        }
    }
    Ok(())
}

/// A link of a chain, which is a run of links without a junction between them.
#[derive(Clone, Copy)]
struct ChainLink {
    /// The link, in the direction of the chain.
    link: Link,
    /// Whether the graph holds the link in the other direction.
    is_reversed: bool,
}

impl GraphBuilder {
    /// Splits the graph into chains between junctions, and simplifies each chain.
    pub(super) fn simplify(&mut self) -> Result<(), WorkLimitExceeded> {
        let links_by_node = self.links_by_node();
        let mut is_chain_end = Vec::with_capacity(self.nodes.len());
        for (id, links) in links_by_node.iter().enumerate() {
            is_chain_end.push(self.is_chain_end(id, links));
        }

        // The ends of chains come first. Only loops without a junction are left after them, and
        // each starts at its least point.
        let mut starts: Vec<_> = (0..self.nodes.len())
            .filter(|id| !links_by_node[*id].is_empty())
            .collect();
        starts.sort_by(|&a, &b| {
            let ends_first = is_chain_end[b].cmp(&is_chain_end[a]);
            ends_first.then_with(|| compare_points(self.nodes[a].position, self.nodes[b].position))
        });

        let mut is_visited = vec![false; self.links.len()];
        let mut simplified = Vec::new();
        for start in starts {
            for &first_link in &links_by_node[start] {
                let mut chain = Vec::new();
                let mut node = start;
                let mut index = first_link;
                while !is_visited[index] {
                    is_visited[index] = true;
                    let link = self.links[index].leaving(node);
                    chain.push(ChainLink {
                        link,
                        is_reversed: self.links[index].from.node != node,
                    });
                    node = link.to.node;
                    if is_chain_end[node] {
                        break;
                    }
                    // A node inside a chain has two links, and the walk goes on along the other.
                    let pair = &links_by_node[node];
                    index = if pair[0] == index { pair[1] } else { pair[0] };
                }
                if !chain.is_empty() {
                    self.simplify_chain(&chain, &mut simplified)?;
                }
            }
        }
        self.links = simplified;
        self.remove_redundant_links();
        Ok(())
    }

    /// Whether a node with the given links ends a chain. As in the game, a change of lanes, speed
    /// limit, drivability or privacy counts as a junction (`isJunction` in `ge/map.lua`).
    fn is_chain_end(&self, id: NodeId, links: &[usize]) -> bool {
        let &[first, second] = links else { return true };
        let arriving = self.links[first].leaving(id).reversed();
        let leaving = self.links[second].leaving(id);
        self.nodes[id].is_kept
            || arriving.lanes != leaving.lanes
            || arriving.keeps_left != leaving.keeps_left
            || arriving.speed_limit_mps != leaving.speed_limit_mps
            || arriving.drivability != leaving.drivability
            || arriving.is_private != leaving.is_private
    }

    /// Removes the needless nodes of one chain, and appends the links that remain to `simplified`.
    fn simplify_chain(
        &mut self,
        chain: &[ChainLink],
        simplified: &mut Vec<Link>,
    ) -> Result<(), WorkLimitExceeded> {
        let mut ids = vec![chain[0].link.from.node];
        ids.extend(chain.iter().map(|part| part.link.to.node));
        let position = |index: usize| self.nodes[ids[index]].position;
        let radius_m = |index: usize| self.nodes[ids[index]].radius_m;
        let mut along_m = vec![0.0];
        for index in 1..ids.len() {
            along_m.push(along_m[index - 1] + position(index - 1).distance(position(index)));
        }

        // A node stays if either the road's course or its width needs it.
        let position_error = |first, index, last| {
            distance_to_segment_m(position(index), position(first), position(last))
        };
        let radius_error = |first: usize, index: usize, last: usize| {
            let fraction =
                (along_m[index] - along_m[first]) / (along_m[last] - along_m[first]).max(1e-30);
            (radius_m(index) - radius_m(first) - (radius_m(last) - radius_m(first)) * fraction)
                .abs()
        };
        let position_tolerance = |index| POSITION_TOLERANCE * radius_m(index);
        let radius_tolerance = |index| RADIUS_TOLERANCE * radius_m(index);
        let mut is_kept = vec![false; ids.len()];
        douglas_peucker(
            &mut is_kept,
            &position_error,
            &position_tolerance,
            &mut self.budget,
        )?;
        douglas_peucker(
            &mut is_kept,
            &radius_error,
            &radius_tolerance,
            &mut self.budget,
        )?;

        // The first link after a kept node is stretched to the next kept node.
        let mut unfinished: Option<ChainLink> = None;
        for (end_index, part) in (1..).zip(chain) {
            let mut merged = unfinished.take().unwrap_or(*part);
            merged.link.to = part.link.to;
            merged.link.is_gate |= part.link.is_gate;
            if !is_kept[end_index] {
                self.remove_node(ids[end_index]);
                unfinished = Some(merged);
            } else if merged.is_reversed {
                simplified.push(merged.link.reversed());
            } else {
                simplified.push(merged.link);
            }
        }
        Ok(())
    }
}
