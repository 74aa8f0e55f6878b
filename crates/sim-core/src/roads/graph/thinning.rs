//! Drops the nodes between junctions that change neither the course of a road nor its width.

use glam::DVec3;

use super::draft::{Budget, Draft, TooTangled, compare_points};
use super::{Link, NodeId};
use crate::math::share_along;

/// A node stays if it lies off the straight line by more than this share of its radius.
const POSITION_TOLERANCE: f64 = 0.05;
/// A node stays if its radius is off the interpolated one by more than this share.
const RADIUS_TOLERANCE: f64 = 0.1;

pub(super) fn distance_to_segment_m(point: DVec3, from: DVec3, to: DVec3) -> f64 {
    point.distance(from.lerp(to, share_along(point, from, to).clamp(0.0, 1.0)))
}

/// Marks the ends of a line, and each point whose `error` between a first and a last point is above
/// its `tolerance`.
pub(super) fn douglas_peucker(
    is_kept: &mut [bool],
    error: &dyn Fn(usize, usize, usize) -> f64,
    tolerance: &dyn Fn(usize) -> f64,
    budget: &mut Budget,
) -> Result<(), TooTangled> {
    let mut ranges = vec![(0, is_kept.len() - 1)];
    while let Some((first, last)) = ranges.pop() {
        (is_kept[first], is_kept[last]) = (true, true);
        budget.spend(last - first)?;
        let (mut worst, mut worst_error) = (first, 0.0);
        for at in first + 1..last {
            let error = error(first, at, last);
            if error > worst_error {
                (worst, worst_error) = (at, error);
            }
        }
        if worst_error > tolerance(worst) {
            ranges.extend([(first, worst), (worst, last)]);
        }
    }
    Ok(())
}

/// A link of a stretch, as seen in the direction of the stretch.
#[derive(Clone, Copy)]
struct Step {
    link: Link,
    is_reversed: bool,
}

impl Draft {
    pub(super) fn thin(&mut self) -> Result<(), TooTangled> {
        let by_node = self.links_by_node();
        let is_junction: Vec<_> = by_node
            .iter()
            .enumerate()
            .map(|(id, links)| self.ends_stretch(id, links))
            .collect();
        // A loop without a junction starts at its least point.
        let mut starts: Vec<_> = (0..self.nodes.len())
            .filter(|id| !by_node[*id].is_empty())
            .collect();
        starts.sort_by(|one, other| {
            let by_place =
                || compare_points(self.nodes[*one].position, self.nodes[*other].position);
            is_junction[*other]
                .cmp(&is_junction[*one])
                .then_with(by_place)
        });

        let (mut is_walked, mut thinned) = (vec![false; self.links.len()], Vec::new());
        for start in starts {
            for &first in &by_node[start] {
                let (mut stretch, mut node, mut index) = (Vec::new(), start, first);
                while !std::mem::replace(&mut is_walked[index], true) {
                    let link = self.links[index].leaving(node);
                    stretch.push(Step {
                        link,
                        is_reversed: self.links[index].from.node != node,
                    });
                    node = link.to.node;
                    if is_junction[node] {
                        break;
                    }
                    index = if by_node[node][0] == index {
                        by_node[node][1]
                    } else {
                        by_node[node][0]
                    };
                }
                if !stretch.is_empty() {
                    self.thin_stretch(&stretch, &mut thinned)?;
                }
            }
        }
        self.links = thinned;
        self.remove_redundant_links();
        Ok(())
    }

    /// A change of lanes, limit, drivability or privacy counts as a junction.
    fn ends_stretch(&self, id: NodeId, links: &[usize]) -> bool {
        let &[one, other] = links else { return true };
        let traits = |link: Link| {
            (
                link.lanes,
                link.keeps_left,
                link.speed_limit_mps,
                link.drivability,
                link.is_private,
            )
        };
        self.nodes[id].is_kept
            || traits(self.links[one].leaving(id).reversed())
                != traits(self.links[other].leaving(id))
    }

    fn thin_stretch(
        &mut self,
        stretch: &[Step],
        thinned: &mut Vec<Link>,
    ) -> Result<(), TooTangled> {
        let mut ids = vec![stretch[0].link.from.node];
        ids.extend(stretch.iter().map(|step| step.link.to.node));
        let position = |at: usize| self.nodes[ids[at]].position;
        let radius_m = |at: usize| self.nodes[ids[at]].radius_m;
        let mut along_m = vec![0.0];
        for at in 1..ids.len() {
            along_m.push(along_m[at - 1] + position(at - 1).distance(position(at)));
        }
        let position_error =
            |first, at, last| distance_to_segment_m(position(at), position(first), position(last));
        let radius_error = |first: usize, at: usize, last: usize| {
            let share =
                (along_m[at] - along_m[first]) / (along_m[last] - along_m[first]).max(1e-30);
            (radius_m(at) - radius_m(first) - (radius_m(last) - radius_m(first)) * share).abs()
        };
        let mut is_kept = vec![false; ids.len()];
        douglas_peucker(
            &mut is_kept,
            &position_error,
            &|at| POSITION_TOLERANCE * radius_m(at),
            &mut self.budget,
        )?;
        douglas_peucker(
            &mut is_kept,
            &radius_error,
            &|at| RADIUS_TOLERANCE * radius_m(at),
            &mut self.budget,
        )?;

        let mut merged: Option<Step> = None;
        for (at, step) in (1..).zip(stretch) {
            let mut whole = merged.take().unwrap_or(*step);
            whole.link.to = step.link.to;
            whole.link.is_gate |= step.link.is_gate;
            if is_kept[at] {
                thinned.push(if whole.is_reversed {
                    whole.link.reversed()
                } else {
                    whole.link
                });
            } else {
                self.remove_node(ids[at]);
                merged = Some(whole);
            }
        }
        Ok(())
    }
}
